//! A cluster's roles and bindings, and where each binding comes from.

use std::{collections::BTreeMap, fmt};

use coppice_api::{
    Name,
    json::elements,
    keys,
    rbac::{PolicyRule, RoleBinding},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Subject;
use crate::{label, name_of, namespace_of};

/// A role or a binding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Reference {
    /// The kind, such as `RoleBinding`.
    pub kind: Name,
    /// The namespace, which is empty for a cluster-scoped object.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub namespace: Name,
    /// The object's name.
    pub name: Name,
}

impl Reference {
    fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// What put a binding where it is, and so where to change it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Origin {
    /// The spec of this Tenant, or one of its TenantOwners.
    Tenant(Name),
    /// A source in this ancestor.
    Ancestor(Name),
    /// The binding was written in this namespace.
    Namespace(Name),
    /// A package that is installed in this namespace or above it.
    Package(Name),
    /// The binding is a ClusterRoleBinding.
    Cluster,
}

impl Origin {
    fn of(binding: &Value) -> Self {
        let tenant = name_of(binding)
            .strip_prefix(keys::TENANT_OBJECT_PREFIX)
            .and_then(|it| it.split('.').next());
        match (label(binding, keys::PROVIDER), label(binding, keys::INHERITED_FROM), tenant) {
            (Some("tenant"), _, Some(tenant)) => Self::Tenant(tenant.into()),
            (Some("package"), ..) => Self::Package(namespace_of(binding).into()),
            _ if namespace_of(binding).is_empty() => Self::Cluster,
            _ if let Some(tenant) = label(binding, keys::TEMPLATE_OF) => {
                Self::Tenant(tenant.into())
            }
            (_, Some(ancestor), _) => Self::Ancestor(ancestor.into()),
            _ => Self::Namespace(namespace_of(binding).into()),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tenant(name) => write!(f, "tenant {name}"),
            Self::Ancestor(name) => write!(f, "ancestor {name}"),
            Self::Namespace(name) => write!(f, "namespace {name}"),
            Self::Package(name) => write!(f, "a package in {name}"),
            Self::Cluster => f.write_str("cluster"),
        }
    }
}

#[derive(Debug)]
pub(super) struct Binding {
    pub at: Reference,
    pub role: Reference,
    pub origin: Origin,
    pub subjects: Vec<Subject>,
    /// The object as it was read.
    pub json: Value,
}

/// The roles and bindings that have been read from a cluster.
#[derive(Debug, Default)]
pub struct Rbac {
    roles: BTreeMap<Reference, Vec<PolicyRule>>,
    /// The bindings by namespace, with the ClusterRoleBindings under the empty name.
    bindings: BTreeMap<Name, Vec<Binding>>,
}

impl Rbac {
    /// Adds a Role, a ClusterRole, or a binding of either.
    pub fn add(&mut self, kind: &str, json: Value) {
        let namespace = namespace_of(&json);
        let at = Reference::new(kind, namespace, name_of(&json));
        if !kind.ends_with("Binding") {
            let rules = elements(&json, "/rules").iter().flat_map(PolicyRule::deserialize);
            self.roles.insert(at, rules.collect());
            return;
        }
        let binding = RoleBinding::read(&json);
        let home = if binding.cluster_role().is_some() { "" } else { namespace };
        let role = Reference::new(binding.role_kind, home, binding.role);
        let subjects = binding.subjects().map(|it| Subject::of_binding(it, namespace)).collect();
        let origin = Origin::of(&json);
        self.bindings.entry(at.namespace.clone()).or_default().push(Binding {
            at,
            role,
            origin,
            subjects,
            json,
        });
    }

    pub(super) fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.bindings.values().flatten()
    }

    /// Returns the bindings that apply in a namespace, its own first.
    pub(super) fn bindings_in(&self, namespace: &str) -> impl Iterator<Item = &Binding> {
        let own = self.bindings.get(namespace).filter(|_| !namespace.is_empty());
        own.into_iter().chain(self.bindings.get("")).flatten()
    }

    pub(super) fn rules(&self, binding: &Binding) -> &[PolicyRule] {
        self.roles.get(&binding.role).map_or(&[], Vec::as_slice)
    }

    /// Takes a subject out of the bindings that `is_meant` selects.
    pub(super) fn revoke(&mut self, subject: &Subject, is_meant: impl Fn(&Binding) -> bool) {
        for binding in self.bindings.values_mut().flatten().filter(|it| is_meant(it)) {
            binding.subjects.retain(|it| it != subject);
        }
    }
}
