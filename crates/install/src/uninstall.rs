//! `coppice uninstall`.
//!
//! The controller's permissions are revoked first. Wherever it runs, and however long it takes to
//! stop, it can then neither recreate nor delete anything. The cluster-wide permissions that it
//! granted are revoked next, while the admission rules still restrict their use.

use anyhow::{Context, Result, bail};
use coppice_api::{Name, Resource, json::text, keys};
use coppice_client::{ApiError, Cluster, Detail, Path};
use coppice_operator::{CERTIFICATE_SECRET, LEASE};
use coppice_policy::{Rule, controller_user};
use serde_json::{Value, json};

use crate::{
    Installation, Placement,
    definitions::is_definition,
    deployed_flags, flags,
    hnc::{self, Hnc},
    home::{self, Release},
    key_of, list, list_at, manifests, name_of, namespace_of, read,
    record::{Record, Takeover},
    reference, strings,
    writer::{Change, Writer},
};

/// What manages the trees after Coppice is uninstalled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successor {
    /// Nothing manages the trees, so the finalizers are removed from their objects.
    Nobody,
    /// The HNC that a takeover stopped is started again.
    Hnc,
}

/// Removes the controller in `namespace`, its permissions and its admission rules. Namespaces,
/// copies, the CRDs and their objects stay.
pub async fn uninstall(writer: &Writer<'_>, namespace: &Name, successor: Successor) -> Result<()> {
    let cluster = writer.cluster;
    let mut record = Record::read(cluster).await?;
    let hnc = Hnc::find(cluster, &record).await?;
    check_succession(successor, &hnc, &record)?;
    let (bindings, others): (Vec<Value>, Vec<Value>) = (controller_objects(namespace)?.into_iter())
        .partition(|object| text(object, "/kind") == hnc::role_bindings().kind);
    if let Some(Release { namespace, name }) = home::confirm(cluster, namespace).await? {
        writer.note(&format!("Helm's release stays; run `helm uninstall -n {namespace} {name}`"));
    }

    // Record the flags, since a reinstall with different ones would change copies.
    if let Some(deployed) = deployed_flags(cluster, namespace).await?
        && Record::can_be_kept(cluster).await?
    {
        let flags = flags::sort(&deployed).carried;
        record.update(writer, |record| record.flags = (!flags.is_empty()).then_some(flags)).await?;
    }
    for binding in &bindings {
        writer.delete(binding).await?;
    }
    writer.wait_while(async || remaining_rights(cluster, namespace).await).await?;
    revoke_provided_rights(writer).await?;

    // With the controller gone, the webhooks could only fail requests.
    for rule in Rule::all().filter(|rule| rule.is_webhook()) {
        writer.delete(&reference(&rule.resource(), "", rule.name())).await?;
    }
    for object in &others {
        writer.delete(object).await?;
    }
    remove_marker(writer, namespace).await?;
    // Restore HNC's webhooks before deleting the policies, so that copies stay protected.
    let takeover = record.takeover.clone().filter(|_| successor == Successor::Hnc);
    for configuration in takeover.iter().flat_map(|takeover| &takeover.webhooks) {
        if read(cluster, configuration).await?.is_none() {
            writer.apply(configuration).await?;
        }
    }
    let policies: Vec<Rule> = Rule::all().filter(|rule| !rule.is_webhook()).collect();
    for rule in policies.iter().rev() {
        writer.delete(&reference(&rule.resource(), "", rule.name())).await?;
    }

    // No successor handles Tenants, so always remove their finalizers.
    for finalizer in [keys::TENANT_FINALIZER, keys::TEMPLATE_FINALIZER] {
        release(writer, &Resource::tenants(), finalizer).await?;
    }
    if !list(cluster, &Resource::tenants(), None, Detail::Metadata).await?.is_empty() {
        writer.note(
            "tenants' owners keep their roles in their namespaces, and no guardrail or cordon \
             holds there any longer",
        );
    }
    leave_packages(writer).await?;
    match successor {
        Successor::Nobody => {
            release(writer, &Resource::anchors(), keys::ANCHOR_FINALIZER).await?;
            release(writer, &Resource::hierarchies(), keys::HIERARCHY_FINALIZER).await?;
            writer.note(
                "namespaces, copies, generated ResourceQuotas, the CRDs and their objects stay, \
                 and nothing protects or updates them",
            );
            Ok(())
        }
        // HNC uses the same finalizers, so leave them in place.
        Successor::Hnc => {
            restart(writer, &hnc, &takeover.unwrap_or_default()).await?;
            record.update(writer, |record| *record = Record::default()).await
        }
    }
}

fn check_succession(successor: Successor, hnc: &Hnc, record: &Record) -> Result<()> {
    match (successor, hnc.sign_of_life()) {
        (Successor::Nobody, Some(sign)) => bail!(
            "HNC is installed: {sign}; the finalizers are its own, and \
             `coppice uninstall --restore-hnc` leaves them"
        ),
        (Successor::Hnc, None) if record.takeover.is_none() || hnc.deployments.is_empty() => bail!(
            "there is no HNC that a takeover has stopped; run `coppice uninstall`, and then install HNC"
        ),
        _ => Ok(()),
    }
}

/// Returns the objects that `install` creates for the controller, and those that the controller
/// creates for itself. The namespace is left out, since it may contain other objects.
fn controller_objects(namespace: &Name) -> Result<Vec<Value>> {
    let placement = Placement::Deployment { image: String::new() };
    let mut objects = manifests::fixed(&Installation { namespace: namespace.clone(), placement })?;
    objects.retain(|o| !is_definition(o) && text(o, "/kind") != Resource::namespaces().kind);
    objects.reverse();
    objects.extend([
        reference(&Resource::leases(), namespace, LEASE),
        reference(&Resource::secrets(), namespace, CERTIFICATE_SECRET),
    ]);
    Ok(objects)
}

/// Deletes the generated ClusterRoles and their bindings. Without admission, an owner's permission
/// to create namespaces would be unrestricted.
async fn revoke_provided_rights(writer: &Writer<'_>) -> Result<()> {
    let selector = format!("{0},{0}!=installation,{0}!={1}", keys::PROVIDER, keys::TEMPLATE);
    for resource in [Resource::cluster_role_bindings(), Resource::cluster_roles()] {
        let provided = Path::of(&resource, None).with("labelSelector", &selector);
        for object in list_at(writer.cluster, &resource, provided, Detail::Metadata).await? {
            writer.delete(&object).await?;
        }
    }
    Ok(())
}

/// Removes the finalizers of PackageInstalls and Packages, and reopens each CRD that was being
/// removed or upgraded, which would otherwise reject new objects forever.
async fn leave_packages(writer: &Writer<'_>) -> Result<()> {
    let (cluster, resource) = (writer.cluster, Resource::definitions());
    for kind in [Resource::package_installs(), Resource::packages()] {
        release(writer, &kind, keys::INSTALL_FINALIZER).await?;
    }
    let selector = format!("{}={}", keys::MANAGED_BY, keys::COPPICE);
    let packaged = Path::of(&resource, None).with("labelSelector", &selector);
    let definitions = list_at(cluster, &resource, packaged, Detail::Whole).await?;
    for definition in &definitions {
        if let Some(patch) = coppice_core::packages::reopening(definition) {
            writer.patch(definition, &patch, Change::Configured).await?;
        }
    }
    if !list(cluster, &Resource::package_installs(), None, Detail::Metadata).await?.is_empty() {
        writer.note(
            "packages' CRDs and controllers stay, and the RoleBindings coppice.package.* no longer \
             follow who is admin, edit or view",
        );
    }
    Ok(())
}

/// Deletes the HierarchyConfiguration that holds the marker, unless it has a spec. On a rerun the
/// ClusterRoleBinding is gone, so `namespace` is unverified and could be a team's.
async fn remove_marker(writer: &Writer<'_>, namespace: &str) -> Result<()> {
    let record = reference(&Resource::hierarchies(), namespace, keys::HIERARCHY_NAME);
    let stored = read(writer.cluster, &record).await?.unwrap_or_default();
    let has_spec =
        stored.get("spec").and_then(Value::as_object).is_some_and(|spec| !spec.is_empty());
    if key_of(&stored, "annotations", keys::MARKER).is_some() && !has_spec {
        writer.delete(&record).await?;
    }
    Ok(())
}

async fn remaining_rights(cluster: &Cluster, namespace: &str) -> Result<Option<String>> {
    let user = controller_user(namespace);
    let attributes =
        json!({"verb": "patch", "group": keys::GROUP, "resource": Resource::anchors().plural});
    let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
    let reviews = Path::raw("/apis/authorization.k8s.io/v1/subjectaccessreviews");
    let review = (cluster.create(reviews, &review).await)
        .context("cannot learn whether the controller has lost its rights")?;
    let is_allowed = review.pointer("/status/allowed") == Some(&Value::Bool(true));
    let reason = text(&review, "/status/reason");
    Ok(is_allowed.then(|| format!("{user} can still write; take away its rights ({reason})")))
}

/// Removes one finalizer from every object of a kind, and relists after a conflict.
async fn release(writer: &Writer<'_>, resource: &Resource, finalizer: &str) -> Result<()> {
    let pass = async || {
        let mut obstacle = None;
        for object in list(writer.cluster, resource, None, Detail::Metadata).await? {
            let mut finalizers = strings(&object, "/metadata/finalizers");
            if finalizers.extract_if(.., |held| held == finalizer).count() == 0 {
                continue;
            }
            let version = text(&object, "/metadata/resourceVersion");
            let patch = json!({"metadata": {"resourceVersion": version, "finalizers": finalizers}});
            if let Err(error) = writer.patch(&object, &patch, Change::Released).await {
                match error.downcast_ref().and_then(ApiError::code) {
                    Some(404 | 409) => obstacle = Some(format!("{error:#}")),
                    _ => return Err(error),
                }
            }
        }
        Ok(obstacle)
    };
    if pass().await?.is_some() {
        writer.wait_while(pass).await?;
    }
    Ok(())
}

async fn restart(writer: &Writer<'_>, hnc: &Hnc, takeover: &Takeover) -> Result<()> {
    for deployment in hnc.deployments.iter().filter(|deployment| hnc::replicas(deployment) == 0) {
        let recorded = takeover.replicas.get(namespace_of(deployment));
        if let Some(&replicas) = recorded.and_then(|recorded| recorded.get(name_of(deployment))) {
            // HNC's webhooks are back and fail closed, so it needs at least one replica.
            writer.scale(deployment, replicas.max(1)).await?;
        }
    }
    Ok(())
}
