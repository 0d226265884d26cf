//! Asks the cluster about a Package before it is published, since it cannot be changed afterwards.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use coppice_api::{
    GroupResource, Name, Resource,
    discovery::{self, ApiResource},
    json::text,
    keys,
    rbac::RoleBinding,
};
use coppice_client::{Action, ApiError, Cluster, Detail, Path};
use serde_json::{Value, json};

use super::publish::Draft;
use crate::cli::{
    output::warn,
    read::{Named, get, list, namespace_path},
    writer::merged,
};

/// The names that a CRD takes within its group.
const NAMES: [&str; 2] = ["/spec/names/kind", "/spec/names/singular"];

pub(super) async fn check(cluster: &Cluster, draft: &Draft, has_parts: bool) -> Result<()> {
    let groups = cluster.api_groups().await?;
    let served: Vec<ApiResource<'_>> =
        discovery::versions(&groups).flat_map(|it| it.resources()).collect();
    let home = draft.spec.shared.as_ref().map(|it| &it.namespace);
    ensure!(
        home.is_none() && !has_parts
            || served.iter().any(|it| it.resource == Resource::package_parts()),
        "the cluster's Coppice is too old for a shared or a large package; run `coppice install`"
    );
    let everything = GroupResource { group: "*".into(), plural: "*".into() };
    let lacks_rights =
        home.is_some() && !cluster.allows(None, Action::new("*", &everything)).await?;
    let preflight = Preflight { cluster, draft, served, home, lacks_rights };

    let mut refused = String::new();
    for (object, origin) in draft.spec.objects.iter().zip(&draft.origins) {
        refused.extend(preflight.try_out(object).await?.map(|why| format!("\n{origin}: {why}")));
    }
    ensure!(
        !lacks_rights,
        "only a cluster administrator may publish a shared package, since Coppice creates its objects{refused}"
    );
    ensure!(refused.is_empty(), "some objects are refused:{refused}");
    let accounts = draft
        .spec
        .objects
        .iter()
        .filter(|it| home.is_some() && text(it, "/kind") == "ServiceAccount");
    let others = accounts.filter_map(|it| Name::non_empty(text(it, "/metadata/namespace")));
    for name in BTreeSet::from_iter(others.chain(home.cloned())) {
        if let Some(sign) = sign_of_a_team(cluster, &name).await? {
            let advice = if Some(&name) == home {
                "choose another with --namespace"
            } else {
                "render the release for another"
            };
            bail!(
                "namespace {name:?} {sign}, so a team could use the controller's rights; {advice}"
            );
        }
    }
    Ok(())
}

struct Preflight<'a> {
    cluster: &'a Cluster,
    draft: &'a Draft,
    served: Vec<ApiResource<'a>>,
    /// The namespace of the controller, if the package is shared.
    home: Option<&'a Name>,
    lacks_rights: bool,
}

impl Preflight<'_> {
    /// Dry-runs a create, and returns why the object is invalid, if it is.
    async fn try_out(&self, object: &Value) -> Result<Option<String>> {
        let [api_version, kind, name] =
            ["/apiVersion", "/kind", "/metadata/name"].map(|at| text(object, at));
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        let defines_it =
            |it: &Value| [text(it, "/spec/group"), text(it, "/spec/names/kind")] == [group, kind];
        if self.draft.spec.objects.iter().any(defines_it) {
            return Ok(None);
        }
        let is_its_kind = |it: &&ApiResource<'_>| {
            it.resource.api_version() == api_version && it.resource.kind == kind
        };
        let Some(ApiResource { resource, namespaced, .. }) = self.served.iter().find(is_its_kind)
        else {
            return Ok(Some(format!(
                "{kind} {name:?} is of {api_version}, which the cluster does not serve; install that first"
            )));
        };
        if *resource == Resource::definitions() {
            self.warn_of_clash(object);
        } else if let Some(home) =
            self.home.filter(|_| !self.lacks_rights && *resource != Resource::namespaces())
        {
            let namespace = Name::non_empty(text(object, "/metadata/namespace"))
                .unwrap_or_else(|| home.clone());
            self.warn_of_namesake(
                Path::of(resource, namespaced.then_some(&*namespace)).join(name),
                object,
            )
            .await?;
        }
        // The object's own namespace may not exist yet.
        let path = Path::of(resource, namespaced.then_some("default"));
        let path = path.with("dryRun", "All").with("fieldValidation", "Strict");
        match self
            .cluster
            .create(path, &merged(object.clone(), &json!({"metadata": {"namespace": null}})))
            .await
        {
            // An earlier version may hold the address or the port.
            Err(ApiError::Refused { message, .. }) if message.contains("already allocated") => {
                Ok(None)
            }
            Err(ApiError::Refused { code: 400 | 422, message }) => Ok(Some(message)),
            Err(ApiError::Refused { code: 403, message }) if self.lacks_rights => Ok(Some(message)),
            // Other errors say nothing of validity: the name may be taken, or the create forbidden.
            Ok(_) | Err(ApiError::Refused { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn warn_of_clash(&self, definition: &Value) {
        let [group, plural, name] =
            ["/spec/group", "/spec/names/plural", "/metadata/name"].map(|at| text(definition, at));
        let [kind, singular] = NAMES.map(|at| text(definition, at));
        let mut others = self
            .served
            .iter()
            .filter(|it| it.resource.group == group && it.resource.plural != plural);
        if let Some(other) = others
            .find(|it| it.resource.kind == kind || !singular.is_empty() && it.singular == singular)
        {
            warn(&format!(
                "CRD {name} cannot be installed while {} has the same kind name",
                other.resource.group_resource()
            ));
        }
    }

    async fn warn_of_namesake(&self, path: Path, object: &Value) -> Result<()> {
        let stored = get::<Named>(self.cluster, path).await?;
        if stored.is_some_and(|it| {
            it.metadata
                .labels
                .get(keys::SHARED_PACKAGE)
                .is_none_or(|it| **it != *self.draft.spec.package)
        }) {
            let [kind, name] = ["/kind", "/metadata/name"].map(|at| text(object, at));
            warn(&format!(
                "{kind} {name:?} exists already, and Coppice will not take it over; the controller waits until it is gone"
            ));
        }
        Ok(())
    }
}

/// Returns what shows that a namespace is a team's. The controller checks again at the first claim.
async fn sign_of_a_team(cluster: &Cluster, name: &Name) -> Result<Option<&'static str>> {
    let Some(Named { metadata }) = get(cluster, namespace_path(name)).await? else {
        return Ok(None);
    };
    let bindings: Vec<Value> =
        list(cluster, Resource::role_bindings(), Some(name), Detail::Whole).await?;
    let is_for_editors =
        |it: &Value| matches!(RoleBinding::read(it).cluster_role(), Some("admin" | "edit"));
    // Once a controller runs there, its administrators may have given each other such roles.
    let accounts =
        list::<Named>(cluster, Resource::service_accounts(), Some(name), Detail::Metadata).await?;
    let is_in_use = accounts.iter().any(|it| it.metadata.labels.contains_key(keys::SHARED_PACKAGE));
    let signs = [
        (metadata.labels.contains_key(keys::TENANT), "is in a tenant"),
        (keys::labelled_parent(&metadata.labels).is_some(), "has a parent"),
        (!is_in_use && bindings.iter().any(is_for_editors), "has a RoleBinding to admin or edit"),
    ];
    Ok(signs.into_iter().find_map(|(holds, sign)| holds.then_some(sign)))
}
