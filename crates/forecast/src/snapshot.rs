//! What is known of a cluster, and which parts of it have been read.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use coppice_api::{Name, Resource};
use coppice_core::{ApiKind, Catalog, json::text};
use serde::Serialize;
use serde_json::{Value, json};

use crate::kinds::{self, DEFINITION, KindId, RBAC};

/// One object, at whichever version.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Id {
    pub group: Name,
    pub kind: Name,
    /// Empty for a cluster-scoped object.
    pub namespace: Name,
    pub name: Name,
}

/// Objects are shared between states, so keeping one costs a pointer each.
#[derive(Clone, Default)]
pub(crate) struct Objects(pub BTreeMap<Id, Arc<Value>>);

#[derive(Clone)]
pub struct Snapshot {
    pub(crate) objects: Objects,
    pub(crate) catalog: Catalog,
    /// `None` if nothing else exists.
    pub(crate) read: Option<BTreeSet<Scope>>,
}

/// What one list returns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    pub resource: Arc<Resource>,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    All,
    Labelled(&'static str),
    In(Name),
}

impl Id {
    pub(crate) fn new((group, kind): (&str, &str), namespace: &str, name: &str) -> Self {
        let [group, kind, namespace, name] = [group, kind, namespace, name].map(Name::from);
        Self { group, kind, namespace, name }
    }

    pub(crate) fn of(resource: &Resource, namespace: &str, name: &str) -> Self {
        Self::new((&resource.group, &resource.kind), namespace, name)
    }

    pub(crate) fn kind_id(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    pub(crate) fn is(&self, kind: KindId) -> bool {
        self.kind_id() == kind
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

impl Objects {
    pub fn get(&self, id: &Id) -> Option<&Arc<Value>> {
        self.0.get(id)
    }

    /// In one namespace, or in all.
    pub fn of<'a>(
        &'a self,
        kind: (&'a str, &'a str),
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = (&'a Id, &'a Arc<Value>)> {
        let from = self.0.range(Id::new(kind, namespace.unwrap_or_default(), "")..);
        from.take_while(move |(id, _)| {
            id.kind_id() == kind && namespace.is_none_or(|it| *it == *id.namespace)
        })
    }
}

impl Snapshot {
    /// Of a cluster from which nothing has been read yet.
    pub fn unread(catalog: Catalog) -> Self {
        Self { objects: Objects::default(), catalog, read: Some(BTreeSet::new()) }
    }

    /// Of a new cluster that holds these objects, and nothing else.
    pub fn new_cluster(installation: Vec<Value>) -> Self {
        let catalog = Catalog { kinds: kinds::built_in().collect(), ..Catalog::default() };
        let mut snapshot = Self { objects: Objects::default(), catalog, read: None };
        let namespace =
            |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let authority = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": "kube-root-ca.crt"},
        });
        let namespaces =
            ["default", "kube-node-lease", "kube-public", "kube-system"].map(namespace);
        // Of Kubernetes' own roles, it matters only which others they take in.
        let role = |(name, into): (&str, Option<&str>)| {
            let label = |role: &str| json!({format!("{RBAC}/aggregate-to-{role}"): "true"});
            json!({
                "apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": {"name": name, "labels": into.map(label)},
                "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": label(name)}]},
            })
        };
        let roles = [("view", Some("edit")), ("edit", Some("admin")), ("admin", None)].map(role);
        namespaces
            .into_iter()
            .chain([authority])
            .chain(roles)
            .chain(installation)
            .for_each(|it| snapshot.restore(it));
        snapshot
    }

    /// Takes an object as it stands, such as one from `kubectl get`.
    pub fn restore(&mut self, object: Value) {
        let [namespace, name] =
            ["/metadata/namespace", "/metadata/name"].map(|at| text(&object, at));
        let id = Id::new(
            (kinds::split(text(&object, "/apiVersion")).0, text(&object, "/kind")),
            namespace,
            name,
        );
        if id.is(DEFINITION) {
            define(&mut self.catalog, &object);
        }
        if self.kind(id.kind_id()).is_none() {
            self.catalog.kinds.push(kinds::guess(
                text(&object, "/apiVersion"),
                &id.kind,
                !namespace.is_empty(),
            ));
        }
        self.objects.0.insert(id, object.into());
    }

    /// The first reading of an object stands.
    pub fn add(&mut self, resource: &Resource, mut object: Value) {
        let [namespace, name] =
            ["/metadata/namespace", "/metadata/name"].map(|at| text(&object, at));
        let id = Id::of(resource, namespace, name);
        // The items of a built-in kind's list have neither.
        json_patch::merge(
            &mut object,
            &json!({"apiVersion": resource.api_version(), "kind": resource.kind}),
        );
        self.objects.0.entry(id).or_insert_with(|| object.into());
    }

    pub fn mark_read(&mut self, scope: Scope) {
        self.read.iter_mut().for_each(|read| _ = read.insert(scope.clone()));
    }

    pub(crate) fn kind(&self, kind: (&str, &str)) -> Option<&Arc<ApiKind>> {
        find(&self.catalog, kind)
    }

    /// Whether the cluster may have objects there that this lacks.
    pub(crate) fn lacks(&self, scope: &Scope) -> bool {
        let Some(read) = &self.read else { return false };
        let is_new = match &scope.part {
            Part::In(name) => self.objects.get(&Id::new(kinds::NAMESPACE, "", name)).is_none(),
            Part::All | Part::Labelled(_) => false,
        };
        !is_new
            && self.kind((&scope.resource.group, &scope.resource.kind)).is_some()
            && !read.contains(&Scope { part: Part::All, ..scope.clone() })
            && !read.contains(scope)
    }
}

pub(crate) fn find<'a>(
    catalog: &'a Catalog,
    (group, kind): (&str, &str),
) -> Option<&'a Arc<ApiKind>> {
    catalog.kinds.iter().find(|it| it.resource.kind == kind && it.resource.group == group)
}

pub(crate) fn define(catalog: &mut Catalog, definition: &Value) {
    if let Some(kind) = kinds::defined_by(definition)
        && find(catalog, (&kind.resource.group, &kind.resource.kind)).is_none()
    {
        catalog.kinds.push(kind);
    }
}
