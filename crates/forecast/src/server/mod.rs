//! A minimal API server, with resourceVersions, generations, finalizers and watch events.

mod controllers;
mod defaults;
pub(crate) mod pod_security;
mod schema;
pub(crate) mod specs;
mod validation;

use std::{
    cell::RefCell,
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use coppice_api::{Name, Resource, keys};
use coppice_core::{
    ApiKind, Catalog, ResourceVersion,
    json::{elements, text},
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Id, Part, Scope, Snapshot,
    kinds::{DEFINITION, NAMESPACE},
    snapshot::{self, Objects},
};

pub(crate) struct Server<'a> {
    pub snapshot: &'a Snapshot,
    pub objects: Objects,
    pub catalog: Catalog,
    pub revision: ResourceVersion,
    pub now: Timestamp,
    /// The changes that have not been delivered to the watches yet.
    pub log: VecDeque<Change>,
    /// The lists that the simulation needed and the snapshot lacks.
    pub gaps: RefCell<BTreeSet<Scope>>,
    /// The namespaces and CRDs deleted in this run. Those that were already terminating stay stuck.
    emptying: BTreeSet<Id>,
}

pub(crate) struct Change {
    pub id: Id,
    pub revision: ResourceVersion,
    pub before: Option<Arc<Value>>,
    pub after: Option<Arc<Value>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub code: u16,
    pub message: String,
}

impl Refusal {
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

pub(crate) fn revision_of(object: &Value) -> ResourceVersion {
    text(object, "/metadata/resourceVersion").parse().unwrap_or_default()
}

pub(crate) fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.get("metadata")?.get("labels")?.get(key)?.as_str()
}

pub(crate) fn is_terminating(object: &Value) -> bool {
    !text(object, "/metadata/deletionTimestamp").is_empty()
}

pub(crate) fn set_metadata(object: &mut Value, fields: Value) {
    json_patch::merge(object, &json!({"metadata": fields}));
}

/// Whether two objects are equal in every top-level field that is not in `except`.
pub(crate) fn agree(one: &Value, other: &Value, except: &[&str]) -> bool {
    let fields = [one, other].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
    fields.filter(|field| !except.contains(&field.as_str())).all(|it| one.get(it) == other.get(it))
}

impl<'a> Server<'a> {
    pub fn new(snapshot: &'a Snapshot, now: Timestamp) -> Self {
        let latest = snapshot.objects.0.values().map(|it| revision_of(it)).max();
        let mut server = Self {
            snapshot,
            objects: snapshot.objects.clone(),
            catalog: snapshot.catalog.clone(),
            // Leave room to increment, whatever resourceVersion a file contains.
            revision: latest
                .unwrap_or_default()
                .clamp(ResourceVersion(1), ResourceVersion(u64::MAX / 2)),
            now,
            log: VecDeque::new(),
            gaps: RefCell::default(),
            emptying: BTreeSet::new(),
        };
        let unstored =
            snapshot.objects.0.iter().filter(|(_, it)| revision_of(it) == ResourceVersion(0));
        for (id, object) in unstored {
            let mut object = Value::clone(object);
            server.fill_in_defaults(id, &mut object, None);
            server.set_created(&mut object);
            server.commit(id, Some(object));
        }
        server.log.clear();
        server
    }

    pub fn kind(&self, kind: (&str, &str)) -> Option<&Arc<ApiKind>> {
        snapshot::find(&self.catalog, kind)
    }

    /// Records a gap if the snapshot lacks this list. Call it before treating the list as complete.
    pub fn consult(&self, resource: &Arc<Resource>, part: Part) {
        let scope = Scope { resource: Arc::clone(resource), part };
        if self.snapshot.lacks(&scope) {
            self.gaps.borrow_mut().insert(scope);
        }
    }

    /// The objects of a kind, in one namespace or in all.
    pub fn list<'s>(
        &'s self,
        kind: (&'s str, &'s str),
        namespace: Option<&'s str>,
    ) -> impl Iterator<Item = (&'s Id, &'s Arc<Value>)> {
        if let Some(api) = self.kind(kind) {
            self.consult(&api.resource, namespace.map_or(Part::All, |it| Part::In(it.into())));
        }
        self.objects.of(kind, namespace)
    }

    pub fn namespace(&self, name: &str) -> Option<&Arc<Value>> {
        self.objects.get(&Id::new(NAMESPACE, "", name))
    }

    fn timestamp(&self) -> String {
        format!("{:.0}", self.now)
    }

    pub fn set_created(&self, object: &mut Value) {
        let uid = Name::non_empty(text(object, "/metadata/uid"));
        let uid = uid.map_or_else(|| format!("forecast-{}", self.revision), |it| it.to_string());
        set_metadata(
            object,
            json!({"uid": uid, "generation": 1, "creationTimestamp": self.timestamp()}),
        );
    }

    /// Stores an admitted object, and returns its resourceVersion.
    pub fn store(
        &mut self,
        id: &Id,
        mut object: Value,
        old: Option<&Arc<Value>>,
    ) -> ResourceVersion {
        let Some(old) = old else {
            let revision = self.commit(id, Some(object));
            self.furnish(id);
            return revision;
        };
        if object == **old {
            return revision_of(old);
        }
        if is_terminating(&object) && !is_held(id, &object) {
            self.commit(id, None);
            return revision_of(old);
        }
        let is_apart = self.kind(id.kind_id()).is_some_and(|kind| kind.has_status_subresource);
        if !agree(old, &object, if is_apart { &["metadata", "status"] } else { &["metadata"] }) {
            advance_generation(&mut object);
        }
        self.commit(id, Some(object))
    }

    /// Deletes an object. Only Coppice's finalizers delay that, since other controllers are assumed
    /// to remove theirs immediately.
    pub fn delete(&mut self, id: &Id) {
        let Some(stored) = self.objects.get(id).filter(|it| !is_terminating(it)) else { return };
        let is_ours = |it: &&Value| {
            [keys::GROUP, keys::OWN_GROUP].iter().any(|group| text(it, "").starts_with(group))
        };
        let finalizers: Vec<&Value> =
            elements(stored, "/metadata/finalizers").iter().filter(is_ours).collect();
        let mut object = Value::clone(stored);
        set_metadata(
            &mut object,
            json!({"finalizers": finalizers, "deletionTimestamp": self.timestamp()}),
        );
        advance_generation(&mut object);
        self.emptying.extend((id.is(NAMESPACE) || id.is(DEFINITION)).then(|| id.clone()));
        self.commit(id, is_held(id, &object).then_some(object));
    }

    fn commit(&mut self, id: &Id, after: Option<Value>) -> ResourceVersion {
        self.revision.0 += 1;
        let revision = self.revision;
        let after = after.map(|mut object| {
            set_metadata(&mut object, json!({"resourceVersion": revision.to_string()}));
            if id.is(DEFINITION) {
                controllers::establish(&mut object);
                snapshot::define(&mut self.catalog, &object);
            }
            Arc::new(object)
        });
        let before = match &after {
            Some(object) => self.objects.0.insert(id.clone(), Arc::clone(object)),
            None => self.objects.0.remove(id),
        };
        self.log.push_back(Change {
            id: id.clone(),
            revision,
            before: before.clone(),
            after: after.clone(),
        });
        self.recount(id, before.as_deref(), after.as_deref());
        revision
    }
}

fn is_held(id: &Id, object: &Value) -> bool {
    id.is(NAMESPACE) || id.is(DEFINITION) || !elements(object, "/metadata/finalizers").is_empty()
}

fn advance_generation(object: &mut Value) {
    let generation = object.pointer("/metadata/generation").and_then(Value::as_i64).unwrap_or(0);
    set_metadata(object, json!({"generation": generation.saturating_add(1)}));
}
