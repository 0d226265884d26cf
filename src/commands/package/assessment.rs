//! Checks the stored objects and the installs against a new spec of a CRD, as the controller does.

use std::fmt;

use anyhow::Result;
use coppice_api::{
    Resource,
    json::{elements, text},
    package::{Install, Release},
};
use coppice_client::{Cluster, Detail, Path};
use coppice_core::packages::Upgrade;
use serde::Serialize;
use serde_json::Value;

use super::published::Published;
use crate::cli::read::list;

#[derive(Clone, Copy, PartialEq, Serialize)]
pub(super) enum Fate {
    Added,
    Dropped,
    Compatible,
    /// Something changes that could harm an object or a controller.
    Changed,
}

/// What an upgrade does to one CRD.
#[derive(Serialize)]
pub(super) struct Assessment {
    pub name: String,
    pub fate: Fate,
    changes: Vec<String>,
    /// Why no approval can make the upgrade possible.
    pub impossible: Option<String>,
    pub harmed: Vec<Harmed>,
    /// The installs that hold the CRD, and must ask for the new version first.
    pub holders: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Harmed {
    namespace: String,
    name: String,
    harms: Vec<String>,
}

pub(super) struct Assessor<'a> {
    cluster: &'a Cluster,
    /// The installs whose consent an upgrade needs.
    others: Vec<Install>,
}

impl<'a> Assessor<'a> {
    pub async fn new(cluster: &'a Cluster, target: &Published) -> Result<Self> {
        let mut others: Vec<Install> =
            list(cluster, Resource::package_installs(), None, Detail::Whole).await?;
        others.retain(|Install { spec, status, .. }| {
            let follows = status.served_by.is_some() && spec.package == *target.release.package();
            !follows
                && Release::new(&spec.package, &spec.version).ok().as_ref() != Some(&target.release)
        });
        Ok(Self { cluster, others })
    }

    pub async fn assess(
        &self,
        name: &str,
        old: Option<&Value>,
        new: Option<&Value>,
    ) -> Result<Assessment> {
        let (changes, harmed, holders) = Default::default();
        let mut found = Assessment {
            name: name.into(),
            fate: Fate::Added,
            changes,
            impossible: None,
            harmed,
            holders,
        };
        match (old, new) {
            (Some(old), Some(new)) => self.compare(&mut found, &Upgrade::between(old, new)).await?,
            (Some(old), None) => {
                found.fate = Fate::Dropped;
                let served = elements(old, "/versions")
                    .iter()
                    .find(|it| it.get("served") == Some(&Value::Bool(true)));
                let [group, plural] = ["/group", "/names/plural"].map(|at| text(old, at));
                let resource =
                    Resource::new(group, served.map_or("", |it| text(it, "/name")), plural, "");
                found.harmed =
                    self.harmed(&resource, |_| vec!["would have no controller".into()]).await?;
            }
            (None, _) => {}
        }
        Ok(found)
    }

    async fn compare(&self, found: &mut Assessment, upgrade: &Upgrade) -> Result<()> {
        let unserved = Vec::from_iter(upgrade.unserved());
        found.changes = unserved.iter().map(|version| format!("{version} is not served")).collect();
        found.changes.extend(upgrade.changes().map(str::to_owned));
        found.fate = if found.changes.is_empty() { Fate::Compatible } else { Fate::Changed };
        found.impossible = upgrade.impossibility();
        for check in upgrade.checks() {
            found
                .harmed
                .extend(self.harmed(&check.resource, |object| check.impact(object).harms).await?);
        }
        for Install { metadata, status, .. } in &self.others {
            let mut held = status
                .installed
                .iter()
                .flat_map(|it| &it.definitions)
                .filter(|it| *it.name == *found.name);
            if held.any(|it| {
                !upgrade.is_compatible() || it.versions.iter().any(|it| unserved.contains(&&**it))
            }) {
                found.holders.push(format!(
                    "{}/{}",
                    metadata.namespace.as_deref().unwrap_or_default(),
                    metadata.name
                ));
            }
        }
        Ok(())
    }

    async fn harmed(
        &self,
        resource: &Resource,
        harms: impl Fn(&Value) -> Vec<String>,
    ) -> Result<Vec<Harmed>> {
        let mut all = Vec::new();
        let each = |object: Value| {
            let [namespace, name] =
                ["/metadata/namespace", "/metadata/name"].map(|at| text(&object, at).to_owned());
            all.extend(
                Some(Harmed { namespace, name, harms: harms(&object) })
                    .filter(|it| !it.harms.is_empty()),
            );
        };
        match self.cluster.list(Path::of(resource, None), Detail::Whole, each).await {
            Err(error) if error.code() != Some(404) => Err(error.into()),
            _ => Ok(all),
        }
    }
}

impl Assessment {
    pub fn is_blocked(&self) -> bool {
        self.impossible.is_some() || !self.harmed.is_empty()
    }
}

impl fmt::Display for Assessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fate = match self.fate {
            Fate::Added => "is new",
            Fate::Dropped => "is no longer in the package",
            Fate::Compatible => "is compatible",
            Fate::Changed => "changes",
        };
        writeln!(f, "CRD {} {fate}", self.name)?;
        self.changes.iter().try_for_each(|change| writeln!(f, "  {change}"))?;
        self.impossible.iter().try_for_each(|why| writeln!(f, "  Impossible: {why}"))?;
        for Harmed { namespace, name, harms } in &self.harmed {
            let slash = if namespace.is_empty() { "" } else { "/" };
            writeln!(f, "  Harmed: {namespace}{slash}{name} {}", harms.join(" and "))?;
        }
        self.holders.iter().try_for_each(|install| {
            writeln!(f, "  Held by: {install}, which asks for another version")
        })?;
        if self.fate == Fate::Changed && self.harmed.is_empty() {
            writeln!(f, "  No stored object is harmed")?;
        }
        Ok(())
    }
}
