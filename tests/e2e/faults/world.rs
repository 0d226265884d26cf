//! A test's namespaces, split into what users made and what Coppice made of it.

use std::collections::{BTreeMap, BTreeSet};

use crate::harness::*;

pub const WIDGET: Kind = Kind("faults.example.com/v1", "widgets", "Widget");
pub const KINDS: [Kind; 5] = [CONFIG_MAP, SECRET, ROLE, BINDING, WIDGET];

/// The place of one object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub plural: &'static str,
    pub namespace: String,
    pub name: String,
}

impl Slot {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { plural: kind.1, namespace: namespace.into(), name: name.into() }
    }

    pub fn kind(&self) -> Kind {
        KINDS.into_iter().find(|kind| kind.1 == self.plural).unwrap()
    }

    pub fn address(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

/// How a user asked for a namespace. The uid is the Namespace's or the anchor's.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Full { uid: String, parent: Option<String> },
    Anchored { uid: String, parent: String },
}

/// What users made.
#[derive(Clone, Debug, Default)]
pub struct World {
    pub places: BTreeMap<String, Place>,
    /// As stored, with uid and resourceVersion.
    pub objects: BTreeMap<Slot, Value>,
}

/// One thing that Coppice keeps.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    Copy(Slot),
    TreeLabels(String),
    Children(String),
    ConditionTypes(String),
    AnchorState(String),
}

pub type Facts = BTreeMap<Fact, Value>;

impl World {
    pub fn parent(&self, namespace: &str) -> Option<&str> {
        match self.places.get(namespace)? {
            Place::Full { parent, .. } => parent.as_deref(),
            Place::Anchored { parent, .. } => Some(parent),
        }
    }

    /// The namespace, then its ancestors.
    pub fn lineage<'a>(&'a self, namespace: &'a str) -> Vec<&'a str> {
        std::iter::successors(Some(namespace), |below| self.parent(below)).collect()
    }

    pub fn children(&self, namespace: &str) -> Vec<&String> {
        self.places.keys().filter(|child| self.parent(child) == Some(namespace)).collect()
    }
}

/// Reads the namespaces whose names have this prefix. One that is being deleted counts as gone.
pub fn read(k: &Api, prefix: &str, kinds: &[Kind]) -> (World, Facts) {
    let (mut world, mut facts) = (World::default(), Facts::new());
    let field = |object: &Value, name: &str| text(&object["metadata"][name]);
    let is_going = |object: &Value| !object["metadata"]["deletionTimestamp"].is_null();
    let mut namespaces = k.list(NAMESPACE, "");
    namespaces.retain(|namespace| field(namespace, "name").starts_with(prefix));
    let going: BTreeSet<String> =
        namespaces.extract_if(.., |ns| is_going(ns)).map(|ns| field(&ns, "name")).collect();
    // Just after the API server starts, Kubernetes can delete a namespace and overlook a custom kind.
    let names: BTreeSet<String> = namespaces.iter().map(|ns| field(ns, "name")).collect();
    let list = |kind: Kind| {
        k.list(kind, "").into_iter().filter(|object| names.contains(&field(object, "namespace")))
    };

    let records: BTreeMap<_, _> = list(HIERARCHY).map(|h| (field(&h, "namespace"), h)).collect();
    for namespace in &namespaces {
        let (name, metadata) = (field(namespace, "name"), &namespace["metadata"]);
        let record = records.get(&name).unwrap_or(&Value::Null);
        if metadata["annotations"][SUBNAMESPACE_OF].is_null() {
            let parent = Some(text(&record["spec"]["parent"])).filter(|name| !name.is_empty());
            world.places.insert(name.clone(), Place::Full { uid: field(namespace, "uid"), parent });
        }
        let mut labels = metadata["labels"].as_object().unwrap().clone();
        labels.retain(|key, _| key.ends_with(".tree.hnc.x-k8s.io/depth"));
        let status = |list: &str| record["status"][list].as_array().into_iter().flatten();
        let children = status("children").map(text).filter(|child| !going.contains(child));
        facts.extend([
            (Fact::TreeLabels(name.clone()), labels.into()),
            (Fact::Children(name.clone()), children.collect()),
            (Fact::ConditionTypes(name), status("conditions").map(|c| text(&c["type"])).collect()),
        ]);
    }
    for anchor in list(ANCHOR).filter(|anchor| !is_going(anchor)) {
        let [name, uid, parent] = ["name", "uid", "namespace"].map(|name| field(&anchor, name));
        world.places.insert(name.clone(), Place::Anchored { uid, parent });
        facts.insert(Fact::AnchorState(name), anchor["status"]["status"].clone());
    }
    for (kind, object) in kinds.iter().flat_map(|&kind| list(kind).map(move |o| (kind, o))) {
        let slot = Slot::new(kind, &field(&object, "namespace"), &field(&object, "name"));
        match object["metadata"]["labels"][INHERITED_FROM] {
            Value::Null => world.objects.insert(slot, untyped(object)),
            _ => facts.insert(Fact::Copy(slot), content(&object)),
        };
    }
    (world, facts)
}

/// Without the fields that the items of a list may lack.
pub fn untyped(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|field, _| field != "apiVersion" && field != "kind");
    }
    object
}

/// Without what the server adds.
pub fn content(object: &Value) -> Value {
    let mut content = untyped(object.clone());
    let kept = ["labels", "annotations"];
    content["metadata"].as_object_mut().unwrap().retain(|field, _| kept.contains(&field.as_str()));
    content
}

/// The keys whose values differ, or that only one side has.
pub fn differing<'a, K: Ord, V: PartialEq>(
    a: &'a BTreeMap<K, V>,
    b: &'a BTreeMap<K, V>,
) -> BTreeSet<&'a K> {
    a.keys().chain(b.keys()).filter(|key| a.get(key) != b.get(key)).collect()
}
