//! Checks on the controller's namespace, whose admins can act as Coppice.

use anyhow::{Result, bail};
use coppice_api::{Resource, json::text, keys};
use coppice_client::Cluster;

use crate::{helm, hnc::role_bindings, key_of, read, reference};

const BINDING: &str = "coppice-controller";

/// A Helm release that Coppice belongs to.
pub(crate) struct Release {
    pub namespace: String,
    pub name: String,
}

/// Fails if Coppice is installed in another namespace, which only its ClusterRoleBinding shows.
/// Returns the Helm release that owns that binding, if there is one.
pub(crate) async fn confirm(cluster: &Cluster, namespace: &str) -> Result<Option<Release>> {
    let binding = read(cluster, &reference(&role_bindings(), "", BINDING)).await?;
    let binding = binding.unwrap_or_default();
    let home = text(&binding, "/subjects/0/namespace");
    if !home.is_empty() && home != namespace {
        bail!("Coppice is installed in {home}; add --namespace={home}");
    }
    let release = helm::release_of(&binding);
    Ok(release.map(|(namespace, name)| Release { namespace: namespace.into(), name: name.into() }))
}

/// Fails if the namespace is in a tree or a tenant. A team can request any unused name, even this.
pub(crate) async fn check_is_no_teams(cluster: &Cluster, namespace: &str) -> Result<()> {
    let stored = read(cluster, &reference(&Resource::namespaces(), "", namespace)).await?;
    let record = reference(&Resource::hierarchies(), namespace, keys::HIERARCHY_NAME);
    let (stored, record) =
        (stored.unwrap_or_default(), read(cluster, &record).await?.unwrap_or_default());
    let anchored_in = key_of(&stored, "annotations", keys::SUBNAMESPACE_OF).unwrap_or_default();
    let relatives =
        [anchored_in, text(&record, "/spec/parent"), text(&record, "/status/children/0")];
    if let Some(relative) = relatives.iter().find(|name| !name.is_empty()) {
        bail!(
            "the namespace {namespace} is in a tree with {relative:?}, whose team would gain every \
             right in the cluster; choose another with --namespace"
        );
    }
    if let Some(tenant) = key_of(&stored, "labels", keys::TENANT) {
        bail!(
            "the namespace {namespace} is in the tenant {tenant:?}, whose owners would gain every \
             right in the cluster; choose another with --namespace"
        );
    }
    Ok(())
}
