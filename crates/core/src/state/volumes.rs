//! PersistentVolumes, and the tenants that they belong to.

use std::collections::BTreeMap;

use coppice_api::{Metadata, Name, json::text, keys};
use serde_json::Value;

use super::tenants::Index;
use crate::types::Preconditions;

/// The label with which Capsule records the same thing.
const CAPSULES_LABEL: &str = "capsule.clastix.io/tenant";

#[derive(Debug)]
pub(crate) struct Volume {
    pub preconditions: Preconditions,
    /// The tenant that the volume is labelled with.
    pub tenant: Option<Name>,
    pub capsules_tenant: Option<Name>,
    /// The namespace in `spec.claimRef`, which stays after the claim is deleted.
    pub claimed_from: Option<Name>,
    pub is_bound: bool,
}

impl Volume {
    pub fn read(json: &Value, metadata: &Metadata, preconditions: Preconditions) -> Self {
        let label = |key: &str| Name::non_empty(metadata.labels.get(key)?);
        Self {
            preconditions,
            tenant: label(keys::TENANT),
            capsules_tenant: label(CAPSULES_LABEL),
            claimed_from: Name::non_empty(text(json, "/spec/claimRef/namespace")),
            is_bound: text(json, "/status/phase") == "Bound",
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Volumes {
    all: BTreeMap<Name, Box<Volume>>,
    pub by_namespace: Index<Name>,
    pub by_tenant: Index<Name>,
}

impl Volumes {
    pub fn get(&self, name: &str) -> Option<&Volume> {
        Some(self.all.get(name)?)
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.all.keys()
    }

    pub fn set(&mut self, name: &Name, to: Option<Box<Volume>>) {
        let old = self.all.remove(name);
        let [before, after] = [&old, &to].map(|it| it.as_ref()?.claimed_from.clone());
        self.by_namespace.refile(name, before, after);
        let [before, after] = [&old, &to].map(|it| it.as_ref()?.tenant.clone());
        self.by_tenant.refile(name, before, after);
        self.all.extend(to.map(|new| (name.clone(), new)));
    }
}
