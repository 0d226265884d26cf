//! The objects read from a cluster, and which lists they came from.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use coppice_api::{Name, Resource};
use coppice_core::{ApiKind, Catalog, Options, json::text};
use serde::Serialize;
use serde_json::{Value, json};

use crate::kinds::{self, DEFINITION, KindId, RBAC};

/// Identifies an object, regardless of its API version.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Id {
    /// The API group, which is empty for the core group.
    pub group: Name,
    /// The kind, such as `RoleBinding`.
    pub kind: Name,
    /// The namespace, which is empty for a cluster-scoped object.
    pub namespace: Name,
    /// The object's `metadata.name`.
    pub name: Name,
}

/// A set of objects. Clones share the objects, so a clone costs one pointer for each.
#[derive(Clone, Default)]
pub(crate) struct Objects(pub BTreeMap<Id, Arc<Value>>);

/// The state of a cluster that a forecast starts from. It may hold only some of the objects.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) objects: Objects,
    pub(crate) catalog: Catalog,
    /// The lists that have been read. `None` means that the snapshot is the whole cluster.
    pub(crate) read: Option<BTreeSet<Scope>>,
    pub(crate) options: Options,
}

/// One list request: a resource, and which of its objects to list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    /// The resource to list.
    pub resource: Arc<Resource>,
    /// The filter on the list.
    pub part: Part,
}

/// Which objects of a resource a [`Scope`] covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Every object in the cluster.
    All,
    /// The objects that have this label key, in any namespace.
    Labelled(&'static str),
    /// The objects in this namespace.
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

    /// Returns the objects of a kind, in one namespace or in all.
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
    /// Returns an empty snapshot of a live cluster that serves the kinds in `catalog`.
    pub fn unread(catalog: Catalog) -> Self {
        Self {
            objects: Objects::default(),
            catalog,
            read: Some(BTreeSet::new()),
            options: Options::default(),
        }
    }

    /// Returns a complete snapshot of a new cluster, with its built-in objects and `installation`.
    pub fn new_cluster(installation: Vec<Value>) -> Self {
        let catalog = Catalog { kinds: kinds::built_in().collect(), ..Catalog::default() };
        let mut snapshot =
            Self { objects: Objects::default(), catalog, read: None, options: Options::default() };
        let namespace =
            |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let authority = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": "kube-root-ca.crt"},
        });
        let namespaces =
            ["default", "kube-node-lease", "kube-public", "kube-system"].map(namespace);
        // Only the aggregation of the built-in roles matters here, so they have no rules.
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

    /// Sets the options that the cluster's controller runs with.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Inserts an object unchanged, such as one from `kubectl get`, and registers its kind.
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

    /// Adds an object that was read from the cluster, unless the snapshot already has it.
    pub fn add(&mut self, resource: &Resource, mut object: Value) {
        let [namespace, name] =
            ["/metadata/namespace", "/metadata/name"].map(|at| text(&object, at));
        let id = Id::of(resource, namespace, name);
        // List items of a built-in kind have no `apiVersion` or `kind`.
        json_patch::merge(
            &mut object,
            &json!({"apiVersion": resource.api_version(), "kind": resource.kind}),
        );
        self.objects.0.entry(id).or_insert_with(|| object.into());
    }

    /// Records that every object in `scope` has been added.
    pub fn mark_read(&mut self, scope: Scope) {
        self.read.iter_mut().for_each(|read| _ = read.insert(scope.clone()));
    }

    pub(crate) fn kind(&self, kind: (&str, &str)) -> Option<&Arc<ApiKind>> {
        find(&self.catalog, kind)
    }

    /// Whether the cluster may have objects in `scope` that the snapshot lacks.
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
