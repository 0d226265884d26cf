//! Works out the flags of an HNC whose Deployment is gone, from what it has left in the cluster.
//!
//! The goal is a set of flags under which nothing changes: no namespace becomes managed, and no
//! copy is created, deleted or given a new key. It is an error if the evidence is ambiguous.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Result, bail};
use coppice_api::{Metadata, Mode, Name, Resource, StringMap, keys};
use coppice_client::{Cluster, Detail};
use coppice_core::ApiKind;
use serde::Deserialize;

use crate::list;

/// What all of HNC's manifests pass to `--nopropagation-label`.
const RANCHER: (&str, &str) = ("cattle.io/creator", "norman");

pub(crate) struct Traces {
    namespaces: Vec<Metadata>,
    kinds: Vec<Objects>,
}

/// All objects of one propagated kind, by namespace and name.
struct Objects {
    kind: String,
    mode: Mode,
    all: BTreeMap<(Name, Name), Metadata>,
}

/// Selects either the labels or the annotations of an object.
type Field = fn(&Metadata) -> &StringMap;

impl Traces {
    pub async fn read(cluster: &Cluster, kinds: &[(Arc<ApiKind>, Mode)]) -> Result<Self> {
        let read = async |resource: &Resource| -> Result<Vec<Metadata>> {
            let items = list(cluster, resource, None, Detail::Metadata).await?;
            Ok(items
                .iter()
                .filter_map(|i| Metadata::deserialize(i.get("metadata")?).ok())
                .collect())
        };
        let mut traces =
            Self { namespaces: read(&Resource::namespaces()).await?, kinds: Vec::new() };
        for (kind, mode) in kinds {
            let address = |o: &Metadata| (o.namespace.clone().unwrap_or_default(), o.name.clone());
            let all = read(&kind.resource).await?.into_iter().map(|o| (address(&o), o)).collect();
            traces.kinds.push(Objects { kind: kind.resource.kind.clone(), mode: *mode, all });
        }
        Ok(traces)
    }

    pub fn flags(&self) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        // If no namespace is labelled as managed, HNC never reconciled, so infer no exclusions.
        if self.namespaces.iter().any(is_managed) {
            let unmanaged = self.namespaces.iter().filter(|namespace| !is_managed(namespace));
            flags.extend(unmanaged.map(|ns| format!("--excluded-namespace={}", ns.name)));
        }
        if !self.copies().any(|(copy, _)| is_ranchers(copy)) {
            flags.push(format!("--nopropagation-label={}={}", RANCHER.0, RANCHER.1));
        }
        let fields: [(&str, Field); 2] =
            [("label", |o| &o.labels), ("annotation", |o| &o.annotations)];
        for (flag, field) in fields {
            let left_off = self.left_off_copies(field).into_iter();
            flags.extend(left_off.map(|key| format!("--unpropagated-{flag}={key}")));
        }
        for objects in self.kinds.iter().filter(|objects| objects.mode == Mode::Propagate) {
            if let Some((namespace, name)) = objects.held_back(&self.namespaces) {
                bail!(
                    "{} {namespace}/{name} has no copies, perhaps because of a --nopropagation-label",
                    objects.kind
                );
            }
        }
        Ok(flags)
    }

    /// Each copy, with its source if that is still there.
    fn copies(&self) -> impl Iterator<Item = (&Metadata, Option<&Metadata>)> {
        self.kinds.iter().flat_map(|objects| {
            let source = |copy| Some((copy, objects.all.get(&source_of(copy)?)));
            objects.all.values().filter_map(source)
        })
    }

    /// The keys that some copied source has, and no copy.
    fn left_off_copies(&self, field: Field) -> BTreeSet<&String> {
        let copied: BTreeSet<&String> = self.copies().flat_map(|(c, _)| field(c).keys()).collect();
        let of_sources =
            self.copies().filter_map(|(_, source)| source).flat_map(|s| field(s).keys());
        of_sources.filter(|key| !copied.contains(key) && !keys::is_hnc_key(key)).collect()
    }
}

impl Objects {
    /// Finds a source with no copy in any child, where only one of its labels could explain that.
    fn held_back(&self, namespaces: &[Metadata]) -> Option<&(Name, Name)> {
        let mut children: BTreeMap<&str, Vec<&Name>> = BTreeMap::new();
        for child in
            namespaces.iter().filter(|ns| is_managed(ns) && ns.deletion_timestamp.is_none())
        {
            if let Some(parent) = keys::labelled_parent(&child.labels) {
                children.entry(parent).or_default().push(&child.name);
            }
        }
        let reached_none = |(namespace, name): &(Name, Name)| {
            let lacks_it = |&child: &&Name| !self.all.contains_key(&(child.clone(), name.clone()));
            children.get(namespace.as_str()).is_some_and(|children| children.iter().all(lacks_it))
        };
        let mut labelled = self.all.iter().filter(|(_, object)| !object.labels.is_empty());
        labelled.find(|(at, object)| !stays_anyway(object) && reached_none(at)).map(|(at, _)| at)
    }
}

fn is_managed(namespace: &Metadata) -> bool {
    namespace.labels.contains_key(keys::INCLUDED_NAMESPACE)
}

fn is_ranchers(object: &Metadata) -> bool {
    object.labels.get(RANCHER.0).is_some_and(|value| value == RANCHER.1)
}

fn source_of(copy: &Metadata) -> Option<(Name, Name)> {
    Some((copy.labels.get(keys::INHERITED_FROM)?.as_str().into(), copy.name.clone()))
}

/// Whether the metadata explains why the object has no copies, without any further flag.
fn stays_anyway(object: &Metadata) -> bool {
    let marks = [
        keys::SELECT,
        keys::TREE_SELECT,
        keys::NONE,
        "openshift.io/description",
        "kubernetes.io/service-account.name",
    ];
    source_of(object).is_some()
        || is_ranchers(object)
        || !object.finalizers.is_empty()
        || object.name.starts_with("sh.helm.release.")
        || marks.iter().any(|&key| object.annotations.contains_key(key))
}
