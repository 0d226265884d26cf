//! Reads an entry of `spec.objects`: which object it names, and whether it is valid.

use std::sync::Arc;

use coppice_api::{
    Name, Resource, is_dns_label, is_path_segment, is_qualified_name, keys,
    templates::{ObjectTemplate, TemplateScope},
    tenant::TenantSpec,
};
use serde_json::{Map, Value};

use super::render::{mentions_namespace, mentions_namespace_outside_lists};
use crate::{
    json::text,
    query::tenancy::{expand, members},
    state::{ApiKind, Catalog, Model, forest::Node},
    types::{ObjectId, conditions::quoted},
};

/// Removing one of these would take other objects along, or they would change the tree that decides
/// where they go.
const REFUSED_KINDS: [(&str, &str); 8] = [
    ("", "Namespace"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    (keys::GROUP, "HierarchyConfiguration"),
    (keys::GROUP, "SubnamespaceAnchor"),
    (keys::GROUP, "HNCConfiguration"),
    (keys::OWN_GROUP, "Tenant"),
    (keys::OWN_GROUP, "Package"),
    (keys::OWN_GROUP, "PackagePart"),
];
const RESERVED_NAMES: [&str; 2] = ["coppice.", keys::GENERATED_QUOTA_NAME];

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub tenant: &'a Name,
    pub root: &'a Name,
    pub index: usize,
    pub template: &'a ObjectTemplate,
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
    name: &'a str,
}

impl<'a> Entry<'a> {
    pub fn all(tenant: &'a Name, spec: &'a TenantSpec) -> impl Iterator<Item = Self> {
        spec.objects.iter().enumerate().map(move |(index, template)| {
            let [api_version, kind, name] = match (&template.manifest, &template.copy_from) {
                (Some(it), _) => ["/apiVersion", "/kind", "/metadata/name"].map(|at| text(it, at)),
                (None, Some(it)) => [&*it.api_version, &it.kind, &it.name],
                (None, None) => [""; 3],
            };
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            Self { tenant, root: spec.root(tenant), index, template, group, version, kind, name }
        })
    }

    pub fn field(self) -> String {
        format!("spec.objects[{}]", self.index)
    }

    /// Whether the entry makes one object for the whole tenant.
    pub fn is_single(self) -> bool {
        self.template.scope == TemplateScope::Tenant
    }

    pub fn is_of(self, resource: &Resource) -> bool {
        (self.group, self.kind) == (&resource.group, &resource.kind)
    }

    pub fn served(self, catalog: &Catalog) -> Option<&Arc<ApiKind>> {
        catalog.kinds.iter().find(|it| it.is_stored && self.is_of(&it.resource))
    }

    /// Returns the served kind at the entry's version.
    pub fn resource(self, kind: &ApiKind) -> Arc<Resource> {
        Resource::new(self.group, self.version, &kind.resource.plural, self.kind).into()
    }

    pub fn selects(self, node: &Node) -> bool {
        let selector = self.template.namespace_selector.compile().ok();
        let namespace = node.namespace.as_ref().filter(|_| node.is_active());
        selector.zip(namespace).is_some_and(|(selector, it)| selector.matches(&it.labels))
    }

    /// Returns the namespaces that an entry with `scope: Tenant` repeats list items for, sorted.
    pub fn listed(self, model: &Model) -> Vec<&Name> {
        let members = model.tenants.live(self.tenant).into_iter().flat_map(|it| members(model, it));
        members.filter(|it| self.selects(it)).map(|it| &it.name).collect()
    }

    /// Returns the object that a selected namespace gets. It gets none if it holds the source.
    pub fn id_in(self, namespace: &Name) -> Option<ObjectId> {
        let name = expand(self.name, self.tenant, namespace);
        let id = ObjectId { namespace: Some(namespace.clone()), name: name.as_str().into() };
        (is_free(&name) && self.source().as_ref() != Some(&id)).then_some(id)
    }

    /// Returns the object of an entry with `scope: Tenant`.
    pub fn single_id(self, is_namespaced: bool) -> ObjectId {
        let written = self.template.manifest.as_ref().map(|it| text(it, "/metadata/namespace"));
        let namespace = Name::non_empty(&self.for_tenant(written.unwrap_or_default()));
        ObjectId {
            namespace: is_namespaced.then(|| namespace.unwrap_or_else(|| self.root.clone())),
            name: self.for_tenant(self.name),
        }
    }

    pub fn source(self) -> Option<ObjectId> {
        let source = self.template.copy_from.as_ref()?;
        let namespace = Some(self.for_tenant(&source.namespace));
        Some(ObjectId { namespace, name: self.for_tenant(&source.name) })
    }

    fn for_tenant(self, text: &str) -> Name {
        expand(text, self.tenant, self.root).as_str().into()
    }

    pub fn is_valid(self) -> bool {
        self.fault().is_none()
    }

    /// Returns what is wrong with the entry, whatever kinds the cluster serves.
    pub fn fault(self) -> Option<String> {
        let ObjectTemplate { manifest, copy_from, metadata, .. } = self.template;
        if manifest.is_some() == copy_from.is_some() {
            return Some("needs either manifest or copyFrom".into());
        }
        if let Err(error) = self.template.namespace_selector.compile() {
            return Some(error.to_string());
        }
        if !is_dns_label(self.version) || self.kind.is_empty() {
            return Some("needs an apiVersion and a kind".into());
        }
        if REFUSED_KINDS.contains(&(self.group, self.kind)) {
            return Some(format!("a template cannot make a {}", self.kind));
        }
        if !is_free(&self.for_tenant(self.name)) {
            return Some(format!("the name {} is invalid or reserved", quoted(self.name)));
        }
        let maps = ["/metadata/labels", "/metadata/annotations"].map(|at| {
            manifest
                .as_ref()
                .and_then(|it| it.pointer(at)?.as_object())
                .into_iter()
                .flat_map(Map::keys)
        });
        let added = metadata.labels.keys().chain(metadata.annotations.keys());
        let is_refused =
            |key: &&String| keys::is_reserved(key) || !is_qualified_name(&key.to_ascii_lowercase());
        if let Some(key) = maps.into_iter().flatten().chain(added).find(is_refused) {
            return Some(format!("the key {} is invalid or reserved", quoted(key)));
        }
        manifest.as_ref().map_or_else(|| self.copy_fault(), |it| self.manifest_fault(it))
    }

    fn manifest_fault(self, manifest: &Value) -> Option<String> {
        let mut fields = manifest.get("metadata")?.as_object()?.iter();
        let is_allowed = |(key, value): &(&String, &Value)| match key.as_str() {
            "name" => true,
            "namespace" => self.is_single(),
            "labels" | "annotations" => {
                value.as_object().is_some_and(|it| it.values().all(Value::is_string))
            }
            _ => false,
        };
        if let Some((key, _)) = fields.find(|it| !is_allowed(it)) {
            return Some(format!(
                "{} is not allowed in metadata, which may have a name, labels and annotations as \
                 strings, and with scope Tenant a namespace",
                quoted(key)
            ));
        }
        if !self.is_single() {
            return None;
        }
        let ObjectTemplate { metadata, .. } = self.template;
        let mut added = metadata.labels.values().chain(metadata.annotations.values());
        if mentions_namespace_outside_lists(manifest) || added.any(|it| mentions_namespace(it)) {
            return Some("with scope Tenant, {{ namespace }} can only be in a list item".into());
        }
        let namespace = self.single_id(true).namespace?;
        (!is_dns_label(&namespace)).then(|| format!("{} is not a namespace", quoted(&namespace)))
    }

    fn copy_fault(self) -> Option<String> {
        let (written, id) = (self.template.copy_from.as_ref()?, self.source()?);
        if self.is_single() {
            return Some("copyFrom needs scope Namespace".into());
        }
        if mentions_namespace(&written.name) || mentions_namespace(&written.namespace) {
            return Some("copyFrom names one source, so it cannot have {{ namespace }}".into());
        }
        // The name goes into a field selector.
        let is_valid = id.namespace.as_deref().is_some_and(is_dns_label)
            && !id.name.contains([',', '=', '\\']);
        (!is_valid).then(|| "copyFrom needs a valid namespace and name".into())
    }
}

fn is_free(name: &str) -> bool {
    !name.is_empty()
        && is_path_segment(name)
        && !RESERVED_NAMES.iter().any(|it| name.starts_with(it))
}
