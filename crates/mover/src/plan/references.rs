//! Finds what stays in the source, and refers to something that leaves.
//!
//! Kubernetes has no general form for a reference, so this goes by the conventions that APIs share.

use coppice_api::{Name, Resource, json::text, keys};
use serde_json::Value;

use super::Plan;
use crate::{Address, Catalog, HashMap, HashSet, Object, Purpose, Reach, object::*};

/// The kinds that only repeat what their owners or the cluster say, and Secrets, which are opaque.
const UNSEARCHED: [&str; 8] = [
    "ControllerRevision",
    "Endpoints",
    "EndpointSlice",
    "Event",
    "IPAddress",
    "Lease",
    "ReplicaSet",
    "Secret",
];

/// What a move takes out of the source, indexed for searching other objects.
#[derive(Default)]
pub struct Referents {
    namespaces: HashSet<Name>,
    /// The moved objects whose namespaces stay, by name.
    objects: HashMap<Name, Vec<Address>>,
    /// The UIDs of the objects that the plan has searched itself.
    searched: HashSet<Name>,
}

/// A string in an object, with what surrounds it.
#[derive(Clone, Copy)]
struct Field<'a> {
    /// The object that has the field, and that object's own key.
    holder: (&'a str, &'a Value),
    key: &'a str,
    value: &'a str,
}

impl Plan {
    /// Returns what to search the rest of the source for, or `None` if nothing leaves it.
    pub fn referents(&self) -> Option<Referents> {
        let mut referents = Referents::default();
        let namespaces = self.moved().filter(|(_, it)| it.id() == NAMESPACE);
        referents.namespaces = namespaces.map(|(_, it)| it.name().clone()).collect();
        for (_, it) in self.moved().filter(|(_, it)| it.kind.namespaced && !it.kind.is_coppices()) {
            if !referents.namespaces.contains(it.namespace()) {
                referents.objects.entry(it.name().clone()).or_default().push(it.address.clone());
            }
        }
        referents.searched = self.graph.objects().map(|(_, it)| it.uid.clone()).collect();
        (self.request.purpose == Purpose::Move && !self.is_empty()).then_some(referents)
    }

    /// Notes the references from the objects that were read for the plan, and are outside it.
    pub fn note_references(&mut self, referents: &Referents) {
        let goes = |it: &Object| referents.namespaces.contains(it.namespace());
        let outside = self.graph.objects().filter(|&(id, it)| !self.carries(id) && !goes(it));
        let notes = outside.filter_map(|(_, it)| referents.note_on(&it.kind.resource, &it.json));
        self.notes.extend(notes.collect::<Vec<String>>());
    }
}

impl Referents {
    /// Returns the kinds that a plan reads only in its own namespaces, or not at all.
    pub fn kinds(catalog: &Catalog) -> Vec<Resource> {
        let namespaced = catalog.kinds(Reach::Selection).map(|kind| kind.resource.clone());
        let searched = namespaced.filter(|it| !UNSEARCHED.contains(&&*it.kind));
        searched.chain([Resource::definitions()]).collect()
    }

    /// Returns a note if an object that the plan has not read refers to something that leaves.
    pub fn search(&self, resource: &Resource, object: &Value) -> Option<String> {
        let is_known = self.searched.contains(text(object, "/metadata/uid"))
            || self.namespaces.contains(text(object, "/metadata/namespace"));
        (!is_known).then(|| self.note_on(resource, object))?
    }

    fn note_on(&self, resource: &Resource, object: &Value) -> Option<String> {
        let metadata = object.get("metadata")?;
        let has_label = |key: &str| metadata.get("labels").is_some_and(|it| it.get(key).is_some());
        let is_derived = has_label(keys::INHERITED_FROM)
            || has_label(keys::PROVIDER)
            || resource.kind == POD.1 && metadata.get("ownerReferences").is_some();
        if is_derived || UNSEARCHED.contains(&&*resource.kind) || resource.kind == NAMESPACE.1 {
            return None;
        }
        let home = text(metadata, "/namespace");
        let body = object
            .as_object()?
            .iter()
            .filter(|(key, _)| !["metadata", "status"].contains(&&***key));
        let mut open: Vec<(&str, &Value, (&str, &Value))> =
            body.map(|(key, value)| (&**key, value, ("", object))).collect();
        open.extend(metadata.get("annotations").map(|it| ("annotations", it, ("", metadata))));
        let mut found = None;
        while let Some((key, value, holder)) = open.pop().filter(|_| found.is_none()) {
            match value {
                Value::Object(fields) => {
                    let fields = fields.iter().filter(|(field, _)| *field != keys::LAST_APPLIED);
                    open.extend(fields.map(|(field, inner)| (&**field, inner, (key, value))));
                }
                Value::Array(items) => open.extend(items.iter().map(|item| (key, item, holder))),
                Value::String(value) => {
                    let field = Field { holder, key, value };
                    found = self.namespace_in(field).or_else(|| self.object_in(field, home));
                }
                _ => {}
            }
        }
        let at = Address::new((&resource.group, &resource.kind), home, text(metadata, "/name"));
        Some(format!("{at} stays behind, and refers to {}", found?))
    }

    fn namespace_in(&self, Field { holder: (_, holder), key, value }: Field<'_>) -> Option<String> {
        let lowercase = key.to_ascii_lowercase();
        let is_named = lowercase.trim_end_matches('s').ends_with("namespace")
            || key == keys::NAMESPACE_NAME
            || key == "values" && text(holder, "/key") == keys::NAMESPACE_NAME;
        let account =
            value.strip_prefix("system:serviceaccount").and_then(|it| it.split(':').nth(1));
        let qualified = value.split_once('/').filter(|_| key != "image").map(|(first, _)| first);
        let labels = [key, value].map(keys::tree_label_ancestor);
        let hosts =
            value.match_indices(".svc").filter_map(|(end, _)| value.get(..end)?.rsplit('.').next());
        let mut names = [is_named.then_some(value), account, qualified]
            .into_iter()
            .chain(labels)
            .flatten()
            .chain(hosts);
        names.find(|name| self.namespaces.contains(*name)).map(|name| format!("namespace {name:?}"))
    }

    fn object_in(&self, field: Field<'_>, home: &str) -> Option<String> {
        let Field { holder: (above, holder), key, value } = field;
        let namespace = holder.get("namespace").and_then(Value::as_str).unwrap_or(home);
        // Either `{kind: Secret, name: x}`, or a key that has the kind, as `secretRef.name` does.
        let is_meant = |at: &&Address| match holder.get("kind").filter(|_| key == "name") {
            Some(kind) => *kind == *at.kind,
            None => [above, key].concat().to_lowercase().contains(&at.kind.to_lowercase()),
        };
        let mut candidates =
            self.objects.get(value)?.iter().filter(|at| *at.namespace == *namespace);
        candidates.find(is_meant).map(Address::to_string)
    }
}
