//! Reads a namespace and its ancestors, as far as the caller's permissions allow.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use coppice_api::{Metadata, Name, Resource, json::text, keys};
use coppice_client::{ApiError, Cluster, Detail, Path};
use coppice_core::{Options, Settings, explain::Inquiry};
use coppice_forecast::Snapshot;
use coppice_install::deployed_config;
use coppice_operator::discover;
use serde_json::{Value, json};

use crate::{
    cli::{
        DEFAULT_NAMESPACE,
        read::{self, hierarchy_path, if_allowed, namespace_path},
    },
    commands::plan::installation,
};

pub struct Sight {
    pub snapshot: Snapshot,
    pub settings: Settings,
    pub inquiry: Inquiry,
    pub unseen: Vec<String>,
    /// The metadata of the namespace that is asked about.
    pub home: Metadata,
}

struct Reader<'a> {
    cluster: &'a Cluster,
    snapshot: Snapshot,
}

pub async fn around(
    cluster: &Cluster,
    resource: &Resource,
    namespace: &Name,
    name: &Name,
) -> Result<Sight> {
    let catalog = discover(cluster).await?;
    let find = |wanted: &Resource| {
        catalog
            .kinds
            .iter()
            .find(|it| it.resource.group_resource() == wanted.group_resource())
            .cloned()
    };
    find(&Resource::tenants()).context("this cluster has no Coppice; run `coppice install`")?;
    let kind = find(resource).context("the server no longer has this kind")?;
    let start = read::namespace(cluster, namespace)
        .await?
        .with_context(|| format!("you may not read namespace {namespace:?}"))?;
    let (mut reader, mut unseen) =
        (Reader { cluster, snapshot: Snapshot::unread(catalog) }, Vec::new());

    let (mut objects, mut closed) = (Vec::new(), BTreeSet::new());
    for home in reader.climb(&start).await? {
        match if_allowed(cluster.get(Path::of(&kind.resource, Some(&home)).join(name)).await)? {
            Some(found) => objects.extend(found),
            None => _ = closed.insert(home.clone()),
        }
        for resource in [
            Resource::anchors(),
            Resource::quotas(),
            Resource::resource_quotas(),
            Resource::package_installs(),
        ] {
            reader.list(resource, Some(&home)).await?;
        }
    }
    let places: Vec<String> = closed.iter().map(|it| format!("{it:?}")).collect();
    unseen.extend(
        (!closed.is_empty()).then(|| format!("{} in {}", resource.plural, places.join(", "))),
    );

    let is_tenants = name.starts_with(keys::TENANT_OBJECT_PREFIX);
    for (tenant, _) in keys::tenancies(&start.annotations) {
        let is_seen = reader.get(Resource::tenants(), tenant).await?;
        unseen.extend((is_tenants && !is_seen).then(|| format!("Tenant {tenant:?}")));
    }
    if is_tenants && !reader.list(Resource::tenant_owners(), None).await? {
        unseen.push("TenantOwners".into());
    }
    let knows_modes =
        reader.get(Resource::config(), keys::CONFIG_NAME).await? || reader.ask_for_modes().await;
    unseen.extend(
        (!knows_modes && resource.group != Resource::roles().group)
            .then(|| "the HNCConfiguration, which says which kinds propagate".into()),
    );
    let (settings, options) =
        if_allowed(deployed_config(cluster).await)?.flatten().unwrap_or_else(|| {
            unseen.push("the controller's flags".into());
            let is_excluded = !start.labels.contains_key(keys::INCLUDED_NAMESPACE);
            // A Tenant without a level has the one that its namespace shows.
            let mut options = Options::default();
            options.default_isolation = start
                .labels
                .get(keys::ISOLATION)
                .and_then(|it| it.parse().ok())
                .unwrap_or_default();
            let settings = Settings {
                excluded_namespaces: is_excluded.then(|| namespace.clone()).into_iter().collect(),
                ..Settings::new(DEFAULT_NAMESPACE.into())
            };
            (settings, options)
        });

    let mut snapshot = reader.snapshot.with_options(options);
    installation(&settings)?
        .into_iter()
        .filter(|it| text(it, "/kind") == Resource::definitions().kind)
        .for_each(|it| snapshot.restore(it));
    let inquiry = Inquiry {
        kind,
        namespace: namespace.clone(),
        name: name.clone(),
        objects,
        closed,
        knows_modes,
    };
    Ok(Sight { snapshot, settings, inquiry, unseen, home: start })
}

impl Reader<'_> {
    /// Reads the namespace and its ancestors. Forbidden ones are inferred from its tree labels.
    async fn climb(&mut self, start: &Metadata) -> Result<Vec<Name>> {
        let (mut chain, mut next) = (Vec::new(), Some(start.name.clone()));
        while let Some(name) = next.take().filter(|name| !chain.contains(name)) {
            let stand_in = || {
                let tenant = keys::tenancies(&start.annotations)
                    .find(|(_, root)| **root == *name)
                    .map(|(tenant, _)| json!({keys::ROOT_OF: tenant}));
                let guardrails = start
                    .annotations
                    .iter()
                    .filter(|(key, _)| keys::guardrail_parts(key).is_some());
                let guardrails = tenant.is_some().then(|| BTreeMap::from_iter(guardrails));
                Some(
                    json!({"metadata": {"name": name, "labels": tenant,  "annotations": guardrails.unwrap_or_default()}}),
                )
            };
            let Some(namespace) =
                if_allowed(self.cluster.get(namespace_path(&name)).await)?.unwrap_or_else(stand_in)
            else {
                break;
            };
            let hierarchy = if_allowed(self.cluster.get(hierarchy_path(&name)).await)?.unwrap_or_else(|| {
                let depth = (chain.len() + 1).to_string();
                let parent = start.labels.iter().find_map(|(key, it)| keys::tree_label_ancestor(key).filter(|_| *it == depth));
                Some(json!({"metadata": {"namespace": name, "name": keys::HIERARCHY_NAME}, "spec": {"parent": parent}}))
            });
            let anchored = namespace
                .pointer("/metadata/annotations")
                .and_then(|it| it.get(keys::SUBNAMESPACE_OF));
            let parent = anchored.or(hierarchy.as_ref().and_then(|it| it.pointer("/spec/parent")));
            next = parent
                .and_then(Value::as_str)
                .filter(|it| coppice_api::is_dns_label(it))
                .map(Name::from);
            self.snapshot.add(&Resource::namespaces(), namespace);
            hierarchy.into_iter().for_each(|it| self.snapshot.add(&Resource::hierarchies(), it));
            chain.push(name);
        }
        Ok(chain)
    }

    /// A team may not read the HNCConfiguration, whose status names other teams' namespaces. Returns
    /// whether the controller has told the modes instead.
    async fn ask_for_modes(&mut self) -> bool {
        let Ok(review) = self.cluster.review_namespaces(None).await else { return false };
        let config = json!({"metadata": {"name": keys::CONFIG_NAME}, "spec": {"resources": review.resources}});
        self.snapshot.add(&Resource::config(), config);
        true
    }

    /// Adds a cluster-scoped object to the snapshot, and returns whether the caller may read it.
    async fn get(&mut self, resource: Resource, name: &str) -> Result<bool, ApiError> {
        let found = if_allowed(self.cluster.get(Path::of(&resource, None).join(name)).await)?;
        Ok(found
            .map(|found| found.into_iter().for_each(|it| self.snapshot.add(&resource, it)))
            .is_some())
    }

    async fn list(
        &mut self,
        resource: Resource,
        namespace: Option<&str>,
    ) -> Result<bool, ApiError> {
        let listed = self.cluster.list(Path::of(&resource, namespace), Detail::Whole, |it| {
            self.snapshot.add(&resource, it)
        });
        Ok(if_allowed(listed.await)?.is_some())
    }
}
