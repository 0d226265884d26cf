//! Gives each tenant a root, and brings its namespaces under it.
//!
//! A namespace never loses an existing parent, and never joins a tenant other than its own.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Metadata, Resource,
    json::{elements, text},
    keys,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Existing, GROUP, NAMESPACE_LABEL, name, report::Report, set, typed};

/// The longest prefix of a root's name that leaves room for `-root-` and a number.
const LONGEST_STEM: usize = 50;

pub enum Root {
    /// A namespace that the tenant did not have in Capsule.
    New(String),
    Member(String),
}

struct Namespace<'a> {
    metadata: Metadata,
    /// The Capsule tenant in the namespace's ownerReference, which is what Capsule itself uses.
    tenant: Option<&'a str>,
    parent: Option<&'a str>,
    /// The spec of the namespace's HierarchyConfiguration.
    spec: Option<&'a Value>,
}

pub struct Forest<'a> {
    namespaces: BTreeMap<&'a str, Namespace<'a>>,
    /// The namespaces that name each of Capsule's tenants, by reference or by label.
    claims: BTreeMap<String, Vec<&'a str>>,
    children: BTreeMap<&'a str, Vec<&'a str>>,
    /// The root of each tenant that Coppice already has, or that this import has chosen a root for.
    roots: BTreeMap<String, String>,
    /// The tenants to import. No other tenant's root may take one of these names.
    tenants: BTreeSet<&'a str>,
}

/// Returns the Capsule Tenant in the object's ownerReferences.
pub fn owner_of(object: &Value) -> Option<&str> {
    let is_capsules = |owner: &&Value| {
        text(owner, "/kind") == "Tenant" && keys::prefix(text(owner, "/apiVersion")) == Some(GROUP)
    };
    Some(text(elements(object, "/metadata/ownerReferences").iter().find(is_capsules)?, "/name"))
}

impl<'a> Namespace<'a> {
    fn new(object: &'a Value, spec: Option<&'a Value>) -> Self {
        let annotations = object.pointer("/metadata/annotations");
        let parents = [
            annotations.and_then(|all| all.get(keys::SUBNAMESPACE_OF)),
            spec.and_then(|spec| spec.get("parent")),
        ];
        Self {
            metadata: (object.get("metadata").and_then(|m| Metadata::deserialize(m).ok()))
                .unwrap_or_default(),
            tenant: owner_of(object),
            parent: parents
                .into_iter()
                .filter_map(|parent| parent?.as_str())
                .find(|p| !p.is_empty()),
            spec,
        }
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.get(key).map(String::as_str)
    }

    fn belongs_elsewhere(&self, tenant: &str) -> bool {
        [self.tenant, self.label(keys::ROOT_OF)].into_iter().flatten().any(|other| other != tenant)
    }
}

impl<'a> Forest<'a> {
    pub fn new(existing: &'a Existing, tenants: impl Iterator<Item = &'a str>) -> Self {
        let specs: BTreeMap<&str, &Value> = (existing.hierarchies.iter())
            .filter(|hierarchy| name(hierarchy) == keys::HIERARCHY_NAME)
            .filter_map(|h| Some((text(h, "/metadata/namespace"), h.get("spec")?)))
            .collect();
        let mut forest = Self {
            namespaces: BTreeMap::new(),
            claims: BTreeMap::new(),
            children: BTreeMap::new(),
            roots: BTreeMap::new(),
            tenants: tenants.collect(),
        };
        for object in &existing.namespaces {
            let name = name(object);
            let namespace = Namespace::new(object, specs.get(name).copied());
            if let Some(tenant) = namespace.tenant.or(namespace.label(NAMESPACE_LABEL)) {
                forest.claims.entry(tenant.into()).or_default().push(name);
            }
            if let Some(parent) = namespace.parent {
                forest.children.entry(parent).or_default().push(name);
            }
            forest.namespaces.insert(name, namespace);
        }
        for tenant in &existing.tenants {
            let root = tenant.pointer("/spec/root").and_then(Value::as_str);
            forest.roots.insert(name(tenant).into(), root.unwrap_or(name(tenant)).into());
        }
        forest
    }

    /// Chooses the tenant's root, and adds to `objects` its Namespace and the
    /// HierarchyConfigurations that put the members under it.
    pub fn plant(&mut self, tenant: &str, objects: &mut Vec<Value>, report: &mut Report) -> Root {
        let root = self.choose_root(tenant, report);
        let (Root::New(root_name) | Root::Member(root_name)) = &root;
        self.roots.insert(tenant.into(), root_name.clone());
        match (&root, self.namespaces.get(root_name.as_str())) {
            (Root::Member(_), _) => {}
            // Labelling this namespace would give it to the tenant, and making it the parent would
            // give its admins the tenant's members.
            (_, Some(found)) if found.label(keys::ROOT_OF) != Some(tenant) => {
                let why = format!(
                    "cannot be the root of {tenant}; delete Coppice's Tenant, and import again"
                );
                report.about(title(root_name), None).invalid("", why);
            }
            // The controller would create the root, but only after admission has checked the
            // HierarchyConfigurations that name it.
            _ => {
                let metadata = json!({"name": root_name, "labels": {keys::ROOT_OF: tenant}});
                objects.push(typed(&Resource::namespaces(), json!({"metadata": metadata})));
            }
        }
        self.link(tenant, root_name, objects, report);
        root
    }

    fn choose_root(&self, tenant: &str, report: &mut Report) -> Root {
        let is_member =
            |name: &str| self.namespaces.get(name).is_some_and(|ns| ns.tenant == Some(tenant));
        // A root's RBAC propagates, so adopt a member only if the others are already below it.
        let may_adopt = is_member(tenant) && self.holds_all_members(tenant);
        if let Some(root) = self.roots.get(tenant).cloned() {
            let label = self.namespaces.get(root.as_str()).and_then(|ns| ns.label(keys::ROOT_OF));
            let is_adopted =
                label == Some(tenant) && is_member(&root) || may_adopt && root == tenant;
            return if is_adopted { Root::Member(root) } else { Root::New(root) };
        }
        let mut remarks = report.about(format!("Tenant/{tenant}"), None);
        if may_adopt {
            remarks.note(
                "spec.adoptRoot",
                "the namespace of the same name becomes the root, so new ones inherit from it",
            );
            return Root::Member(tenant.into());
        }
        let is_free = |name: &String| {
            let is_vacant = match self.namespaces.get(name.as_str()) {
                // An earlier import may have been applied as far as the Namespace.
                Some(found) => found.label(keys::ROOT_OF) == Some(tenant) && found.tenant.is_none(),
                // A new namespace would adopt any orphans that name it as their parent.
                None => !self.children.contains_key(name.as_str()),
            };
            is_vacant
                && (name == tenant || !self.tenants.contains(name.as_str()))
                && !self.roots.values().any(|root| root == name)
        };
        let stem = tenant.get(..LONGEST_STEM).unwrap_or(tenant);
        let others = (2u32..).map(|number| format!("{stem}-root-{number}"));
        let mut names = [tenant.into(), format!("{stem}-root")].into_iter().chain(others);
        let root = names.find(is_free).unwrap_or_default();
        if root != tenant {
            remarks.note("spec.root", "a new namespace, because the Tenant's own name is in use");
        }
        Root::New(root)
    }

    /// Whether the namespace with the tenant's name is the top of a tree that has all the others.
    fn holds_all_members(&self, tenant: &str) -> bool {
        let subtree = self.subtree(tenant);
        self.claims.get(tenant).into_iter().flatten().all(|name| subtree.contains(name))
            && self
                .namespaces
                .get(tenant)
                .is_some_and(|top| top.metadata.deletion_timestamp.is_none())
            && self.obstacle(tenant, tenant, None).is_none()
    }

    fn link(&self, tenant: &str, root: &str, objects: &mut Vec<Value>, report: &mut Report) {
        let claims = self.claims.get(tenant).map_or(&[][..], Vec::as_slice);
        let (mut inside, mut left_out) = (self.subtree(root), Vec::new());
        for &name in claims.iter().filter(|name| **name != root) {
            let Some(namespace) = self.namespaces.get(name) else { continue };
            if namespace.metadata.deletion_timestamp.is_some() {
                report.about(title(name), None).note("", "left out, because it is being deleted");
            } else if let Some(obstacle) = self.obstacle(name, tenant, Some(root)) {
                left_out.push((name, obstacle));
            } else if !namespace.metadata.annotations.contains_key(keys::SUBNAMESPACE_OF) {
                // Keep the existing spec, since `kubectl apply` removes fields that it set before
                // and that the new manifest lacks.
                let mut spec = namespace.spec.cloned().unwrap_or_default();
                set(&mut spec, &["parent"], root.into());
                let metadata = json!({"name": keys::HIERARCHY_NAME, "namespace": name});
                objects.push(typed(
                    &Resource::hierarchies(),
                    json!({"metadata": metadata, "spec": spec}),
                ));
                inside.extend(self.subtree(name));
            }
        }
        for (name, obstacle) in left_out.iter().filter(|(name, _)| !inside.contains(name)) {
            report
                .about(title(name), None)
                .unsupported("", format!("stays outside {tenant}: {obstacle}"));
        }
        for name in inside.iter().filter(|name| **name != root && !claims.contains(name)) {
            report
                .about(title(name), None)
                .note("", "is in no Tenant of Capsule's, and joins its parent's");
        }
    }

    /// Returns why the namespace cannot be this tenant's root, or a child of `root` if given.
    fn obstacle(&self, name: &str, tenant: &str, root: Option<&str>) -> Option<String> {
        let namespace = self.namespaces.get(name)?;
        if namespace.tenant.is_none() {
            return Some("it has Capsule's label, but not its ownerReference".into());
        }
        if let Some(parent) = namespace.parent.filter(|parent| Some(*parent) != root) {
            return Some(format!("it has the parent {parent}, whose policy it would lose"));
        }
        if keys::is_external(&namespace.metadata.annotations) {
            return Some("another manager places it in a tree".into());
        }
        let is_foreign =
            |name: &&str| self.namespaces.get(name).is_some_and(|ns| ns.belongs_elsewhere(tenant));
        let foreign = [name].into_iter().chain(self.subtree(name)).find(is_foreign)?;
        Some(format!("it would bring {foreign} along, which is another tenant's"))
    }

    /// Returns `top` and its descendants, or nothing if `top` does not exist. It tolerates cycles,
    /// which a stored tree can have.
    fn subtree(&self, top: &str) -> BTreeSet<&'a str> {
        let mut pending = Vec::from_iter(self.namespaces.get_key_value(top).map(|(name, _)| *name));
        let mut found = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if found.insert(name) {
                pending.extend(self.children.get(name).into_iter().flatten());
            }
        }
        found
    }
}

fn title(namespace: &str) -> String {
    format!("Namespace/{namespace}")
}
