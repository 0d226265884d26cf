//! The labels and annotations that a namespace gets from its place in the tree.

use std::mem::take;

use coppice_api::{
    KeyValue, StringMap, is_label_value, is_qualified_name, keys, platforms, tenant::ExtraMetadata,
};

use crate::{
    query::tenancy::{self, Tenancy},
    state::{
        Model,
        deletion::Protect,
        forest::{Lineage, Node, Requested},
    },
    types::Settings,
};

/// Tree labels and managed keys, collected from a namespace up to its root.
#[derive(Debug, Default)]
pub(crate) struct Inherited {
    pub labels: StringMap,
    pub annotations: StringMap,
    depth: u64,
}

impl Inherited {
    /// Adds the next level up. Its managed keys win over those from below.
    pub fn add(&mut self, settings: &Settings, name: &str, requested: Requested<'_>) {
        let pair = |entry: &KeyValue| (entry.key.clone(), entry.value.clone());
        let labels = (requested.labels.iter()).filter(|e| label_fault(settings, e).is_none());
        self.labels.extend(labels.map(pair));
        let annotations = requested.annotations.iter();
        let annotations = annotations.filter(|e| annotation_fault(settings, e).is_none());
        self.annotations.extend(annotations.map(pair));
        (self.labels).insert(keys::tree_label(name), self.depth.to_string());
        self.depth += 1;
    }

    pub fn add_lineage(&mut self, model: &Model, lineage: &Lineage<'_>) {
        for node in lineage.chain() {
            if self.depth > 0 && node.deletion().safeguards.protect == Some(Protect::Subtree) {
                self.annotations.insert(keys::PROTECTED_BY.into(), node.name.to_string());
            }
            self.add(&model.settings, &node.name, model.forest.requested(node));
        }
        self.add_external(&model.settings, lineage.top());
        (self.labels).insert(keys::INCLUDED_NAMESPACE.into(), "true".into());
    }

    /// Adds the metadata that tenants give a new namespace by default.
    pub fn add_defaults(&mut self, model: &Model, name: &str, tenancies: &[Tenancy<'_>]) {
        let (labels, annotations) = (take(&mut self.labels), take(&mut self.annotations));
        let mut all = ExtraMetadata { labels, annotations };
        tenancy::rules::fill_in_namespace(model, tenancies, name, &mut all);
        (self.labels, self.annotations) = (all.labels, all.annotations);
    }

    /// Adds the metadata that tenants set, which overrides all other values.
    pub fn add_tenants(&mut self, model: &Model, name: &str, tenancies: &[Tenancy<'_>]) {
        let theirs = tenancy::metadata(model, tenancies, name, &self.labels);
        self.labels.extend(theirs.labels);
        self.annotations.extend(theirs.annotations);
    }

    /// Adds the tree labels and managed keys that another system has set on an external root.
    fn add_external(&mut self, settings: &Settings, top: &Node) {
        let Some(root) = top.external() else { return };
        let distance = self.depth.saturating_sub(1);
        for (key, value) in &root.labels {
            if settings.manages_label(key) {
                self.labels.insert(key.clone(), value.clone());
            } else if let Some(depth) = external_depth(key, value) {
                let depth = u64::from(depth) + distance;
                self.labels.entry(key.clone()).or_insert(depth.to_string());
            }
        }
        self.annotations.extend(root.managed_annotations.clone());
    }
}

/// Returns the depth in a tree label, or `None` if the key or the value is not a tree label's.
pub(super) fn external_depth(key: &str, value: &str) -> Option<u32> {
    keys::tree_label_ancestor(key).and(value.parse().ok())
}

/// Returns all the labels that the namespace should have, and the annotations that Coppice sets.
/// Selectors match against these labels, so propagation never depends on whether they have been
/// written yet.
pub(crate) fn metadata(model: &Model, lineage: &Lineage<'_>) -> Inherited {
    let (name, mut all) = (&lineage.node.name, Inherited::default());
    if let Some(namespace) = lineage.node.external() {
        all.labels
            .extend(namespace.labels_apart_from_tenants().map(|(k, v)| (k.clone(), v.clone())));
        all.labels.insert(keys::tree_label(name), "0".into());
        all.labels.insert(keys::INCLUDED_NAMESPACE.into(), "true".into());
        all.annotations = namespace.managed_annotations.clone();
    } else {
        all.add_lineage(model, lineage);
        all.labels.extend(model.forest.own_labels(name));
    }
    all.add_tenants(model, name, &tenancy::around(lineage));
    all
}

/// A function that returns why a managed label or annotation is invalid, if it is.
pub(crate) type Fault = fn(&Settings, &KeyValue) -> Option<&'static str>;

pub(crate) fn label_fault(settings: &Settings, entry: &KeyValue) -> Option<&'static str> {
    if !is_qualified_name(&entry.key) {
        Some("is not a valid key")
    } else if !settings.manages_label(&entry.key) {
        Some("is not a managed label; the controller's --managed-namespace-label lists those")
    } else if !is_label_value(&entry.value) {
        Some("has an invalid value")
    } else if platforms::exempts_from_webhooks(&entry.key, &entry.value) {
        Some("has a value that marks the platform's own namespaces")
    } else {
        None
    }
}

pub(crate) fn annotation_fault(settings: &Settings, entry: &KeyValue) -> Option<&'static str> {
    if !is_qualified_name(&entry.key.to_ascii_lowercase()) {
        Some("is not a valid key")
    } else if !settings.manages_annotation(&entry.key) {
        Some(
            "is not a managed annotation; the controller's --managed-namespace-annotation lists those",
        )
    } else {
        None
    }
}
