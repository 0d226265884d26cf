//! Judges each write as it lands.
//!
//! A controller is always a little late, so a write is right if the oracle called for it at some
//! moment. One that rests on facts which were never true together, such as a new Secret and an
//! edge that was cut before it, has no such moment.

use std::collections::HashSet;

use coppice_api::keys;
use serde_json::Value;

use crate::{
    oracle::{Oracle, Verdict, content},
    server::*,
};

#[derive(Default)]
pub struct Referee {
    /// The cluster as of the last change that was judged.
    objects: Objects,
    judged: usize,
    /// Content that has been wanted in a place.
    wanted: HashSet<(Id, String)>,
    /// Versions of objects that have been fit to change or to delete.
    outdated: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Coppice,
    Others,
}

/// A namespace is judged as a whole, and any other object by version.
fn version(id: &Id, object: &Value) -> String {
    let field = if id.plural == NAMESPACES { "uid" } else { "resourceVersion" };
    object["metadata"][field].to_string()
}

impl Referee {
    pub fn catch_up(&mut self, server: &Server, author: Author) {
        // A deadline passes without any change.
        let namespaces = self.objects.iter().filter(|(id, _)| id.plural == NAMESPACES);
        let expired =
            namespaces.filter(|(id, _)| Oracle(&self.objects).has_expired(&id.name, server.now));
        self.outdated.extend(expired.map(|(id, object)| version(id, object)));
        for change in &server.log[self.judged..] {
            if author == Author::Coppice {
                self.judge(change);
            }
            match &change.after {
                Some(object) => self.objects.insert(change.id.clone(), object.clone()),
                None => self.objects.remove(&change.id),
            };
            if ![&change.id.namespace, &change.id.name].contains(&&"coppice-system".to_owned()) {
                self.note_what_is_wanted(&change.id);
            }
        }
        self.judged = server.log.len();
    }

    fn judge(&self, change: &Change) {
        let Change { id, before, after, .. } = change;
        let outdated = before.as_ref().is_none_or(|old| self.outdated.contains(&version(id, old)));
        let [old, new] = [before, after]
            .map(|it| it.as_ref()?["metadata"]["annotations"][keys::DELETE_AFTER].as_str());
        if let Some(deadline) = new.filter(|_| new != old) {
            assert!(
                self.wanted.contains(&(id.clone(), deadline.into())),
                "a wrong deadline: {change:#?}"
            );
        }
        if PROPAGATED.contains(&&*id.plural) {
            assert!(outdated, "destroyed what should have stayed: {change:#?}");
            if let Some(new) = after.as_ref().filter(|new| !is_terminating(new)) {
                let wanted = self.wanted.contains(&(id.clone(), content(new)));
                assert!(wanted, "wrote what was never meant to be there: {change:#?}");
            }
        } else if after.as_ref().is_none_or(is_terminating)
            && !before.as_ref().is_some_and(is_terminating)
        {
            let home = self.objects.get(&crate::server::id(NAMESPACES, "", &id.namespace));
            assert!(
                [NAMESPACES, RESOURCE_QUOTAS].contains(&&*id.plural) && outdated
                    || id.plural == ANCHORS && home.is_some_and(is_terminating),
                "deleted unasked: {change:#?}"
            );
        }
    }

    fn note_what_is_wanted(&mut self, changed: &Id) {
        let mut slots = Oracle(&self.objects).slots();
        if PROPAGATED.contains(&&*changed.plural) {
            slots.retain(|slot| (&slot.plural, &slot.name) == (&changed.plural, &changed.name));
        }
        let oracle = Oracle(&self.objects);
        for slot in &slots {
            let present = self.objects.get(slot);
            let copy = present.filter(|object| inherited_from(object).is_some());
            let outdated = match oracle.verdict(slot) {
                Verdict::Untouched | Verdict::Collision(_) => None,
                Verdict::NoCopy => copy,
                Verdict::Copy(source) => {
                    self.wanted.insert((slot.clone(), content(source)));
                    present.filter(|_| copy.map(content) != Some(content(source)))
                }
            };
            self.outdated.extend(outdated.map(|object| version(slot, object)));
        }
        let quotas = self.objects.iter().filter(|(id, _)| id.plural == RESOURCE_QUOTAS);
        let unneeded = quotas.filter(|(id, _)| oracle.limit(&id.namespace).is_none());
        self.outdated.extend(unneeded.map(|(id, object)| version(id, object)));
        let namespaces = self.objects.iter().filter(|(id, _)| id.plural == NAMESPACES);
        let deadlines = namespaces
            .clone()
            .filter_map(|(id, _)| Some((id.clone(), oracle.due_deadline(&id.name)?)));
        self.wanted.extend(deadlines);
        let doomed = namespaces.filter(|(id, _)| oracle.is_doomed(&id.name));
        self.outdated.extend(doomed.map(|(id, object)| version(id, object)));
    }
}
