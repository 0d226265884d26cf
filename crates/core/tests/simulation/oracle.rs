//! What a cluster should hold, worked out from its objects alone, naively, every time.
//!
//! It shares no code with the engine but the names of keys, and knows only the selectors that
//! the edits use.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::keys;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    edits::{GRACE, MANAGED_KEY, OBJECT_NAMES},
    server::*,
};

type Labels = BTreeMap<String, String>;

/// What should be under one name in one namespace.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<'a> {
    Untouched,
    NoCopy,
    /// A copy of this source.
    Copy(&'a Value),
    /// The user's own object, in place of a copy from this namespace.
    Collision(&'a str),
}

#[derive(Clone, Copy)]
pub struct Oracle<'a>(pub &'a Objects);

/// The part of a source or copy that must be equal, with the namespace that it comes from.
pub fn content(object: &Value) -> String {
    let origin = inherited_from(object).or(object["metadata"]["namespace"].as_str());
    json!([origin, object["data"], object["roleRef"], object["immutable"]]).to_string()
}

pub fn is_managed(name: &str) -> bool {
    !["kube-system", "coppice-system"].contains(&name)
}

fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

fn has_finalizer(object: &Value) -> bool {
    object["metadata"]["finalizers"].as_array().is_some_and(|all| !all.is_empty())
}

fn has_bad_selector(source: &Value) -> bool {
    annotation(source, keys::SELECT) == Some("env!=prod")
        || annotation(source, keys::TREE_SELECT) == Some("a,")
}

fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn pods(resources: &Value) -> Option<u32> {
    resources["pods"].as_str().map(|amount| amount.parse().unwrap())
}

fn stored_labels(namespace: &Value) -> Labels {
    serde_json::from_value(namespace["metadata"]["labels"].clone()).unwrap_or_default()
}

impl<'a> Oracle<'a> {
    fn get(self, plural: &str, namespace: &str, name: &str) -> Option<&'a Value> {
        self.0.get(&id(plural, namespace, name))
    }

    fn namespace(self, name: &str) -> Option<&'a Value> {
        self.get(NAMESPACES, "", name)
    }

    fn hierarchy(self, name: &str) -> &'a Value {
        self.get(HIERARCHIES, name, "hierarchy").unwrap_or(&Value::Null)
    }

    fn ids(self, plural: &'static str) -> impl Iterator<Item = &'a Id> {
        self.0.keys().filter(move |id| id.plural == plural)
    }

    fn is_defined(self, plural: &str) -> bool {
        self.0.get(&crd(plural)).is_some_and(|crd| !is_terminating(crd))
    }

    fn is_active(self, name: &str) -> bool {
        is_managed(name) && self.namespace(name).is_some_and(|ns| !is_terminating(ns))
    }

    fn is_external(self, name: &str) -> bool {
        self.namespace(name).is_some_and(|ns| annotation(ns, keys::EXTERNAL_MANAGER).is_some())
    }

    fn subnamespace_of(self, name: &str) -> Option<&'a str> {
        let counts = self.is_active(name) && !self.is_external(name);
        annotation(self.namespace(name)?, keys::SUBNAMESPACE_OF).filter(|_| counts)
    }

    fn parent(self, name: &str) -> Option<&'a str> {
        self.namespace(name).filter(|_| is_managed(name) && !self.is_external(name))?;
        self.subnamespace_of(name).or(self.hierarchy(name)["spec"]["parent"].as_str())
    }

    fn awaits_parent(self, name: &str) -> bool {
        let expected = annotation(self.namespace(name).unwrap(), keys::EXPECTED_PARENT);
        expected.is_some() && expected != self.parent(name)
    }

    fn children(self, name: &str) -> Vec<&'a str> {
        let all = self.ids(NAMESPACES).map(|id| &*id.name);
        all.filter(|other| self.parent(other) == Some(name)).collect()
    }

    /// Longer than any chain in these tests, so it goes round every cycle.
    fn declared_chain(self, name: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(name), move |name| self.parent(name)).take(20)
    }

    fn own_halt(self, name: &'a str) -> Option<&'static str> {
        let parent = self.parent(name)?;
        let mut above = self.declared_chain(parent).take_while(|n| self.is_active(n));
        if !is_managed(parent) {
            Some("IllegalParent")
        } else if !self.is_active(parent) {
            Some("ParentMissing")
        } else {
            above.any(|ancestor| ancestor == name).then_some("InCycle")
        }
    }

    fn chain(self, name: &'a str) -> Vec<&'a str> {
        let mut chain = vec![name];
        if let (None, Some(parent)) = (self.own_halt(name), self.parent(name)) {
            chain.extend(self.chain(parent));
        }
        chain
    }

    fn halt(self, name: &'a str) -> Option<&'static str> {
        let top = self.chain(name).pop().unwrap();
        self.own_halt(name).or(self.own_halt(top).map(|_| "AncestorHaltActivities"))
    }

    fn anchor_of(self, name: &str) -> Option<&'a Value> {
        self.get(ANCHORS, self.subnamespace_of(name)?, name)
    }

    fn requested_labels(self, name: &str) -> &'a [Value] {
        list(&self.anchor_of(name).unwrap_or(self.hierarchy(name))["spec"]["labels"])
    }

    fn labels(self, name: &'a str) -> Labels {
        let mut labels = stored_labels(self.namespace(name).unwrap());
        labels.insert(keys::INCLUDED_NAMESPACE.into(), "true".into());
        if self.is_external(name) {
            labels.insert(keys::tree_label(name), "0".into());
            return labels;
        }
        labels.retain(|key, _| key != MANAGED_KEY && !key.ends_with("/depth"));
        for (depth, ancestor) in self.chain(name).into_iter().enumerate() {
            labels.insert(keys::tree_label(ancestor), depth.to_string());
            for entry in self.requested_labels(ancestor).iter().filter(|e| e["key"] == MANAGED_KEY)
            {
                labels.insert(MANAGED_KEY.into(), entry["value"].as_str().unwrap().into());
            }
            if self.is_external(ancestor) {
                for (key, value) in stored_labels(self.namespace(ancestor).unwrap()) {
                    if key == MANAGED_KEY {
                        labels.insert(key, value);
                    } else if let (true, Ok(above)) =
                        (key.ends_with("/depth"), value.parse::<usize>())
                    {
                        labels.entry(key).or_insert((above + depth).to_string());
                    }
                }
            }
        }
        labels
    }

    fn mode(self, plural: &str) -> &'a str {
        let config = self.get(CONFIGS, "", "config").unwrap_or(&Value::Null);
        let entry = list(&config["spec"]["resources"]).iter().find(|e| e["resource"] == plural);
        let unlisted = if plural == BINDINGS { "Propagate" } else { "Ignore" };
        entry.map_or(unlisted, |entry| entry["mode"].as_str().unwrap())
    }

    fn offered(self, plural: &str, namespace: &str, name: &str) -> Option<&'a Value> {
        let source = self.get(plural, namespace, name)?;
        let opts_in = [keys::SELECT, keys::TREE_SELECT, keys::ALL]
            .iter()
            .any(|k| annotation(source, k).is_some());
        let allowed =
            self.mode(plural) == "Propagate" || self.mode(plural) == "AllowPropagate" && opts_in;
        let live = inherited_from(source).is_none() && !is_terminating(source);
        (allowed && live && annotation(source, keys::NONE).is_none()).then_some(source)
    }

    pub fn verdict(self, at: &'a Id) -> Verdict<'a> {
        let Id { plural, namespace, name } = at;
        if !self.is_defined(HIERARCHIES)
            || !self.is_active(namespace)
            || self.halt(namespace).is_some()
            || self.mode(plural) == "Ignore"
        {
            return Verdict::Untouched;
        }
        let present = self.0.get(at);
        let label = |key: &str| self.labels(namespace).get(key).cloned();
        let chain = self.chain(namespace);
        let winner = chain[1..].iter().rev().find_map(|&ancestor| {
            let source = self.offered(plural, ancestor, name)?;
            let selected =
                match annotation(source, keys::SELECT).or(annotation(source, keys::TREE_SELECT)) {
                    Some("env=prod") => label("env").is_some_and(|env| env == "prod"),
                    Some("!tier") => label("tier").is_none(),
                    Some("a") => label(&keys::tree_label("a")).is_some(),
                    Some("!b") => label(&keys::tree_label("b")).is_none(),
                    _ => true,
                };
            let frozen = has_finalizer(source) || has_bad_selector(source);
            let held = present.and_then(inherited_from) == Some(ancestor);
            (selected && (!frozen || held)).then_some((ancestor, source))
        });
        let own = present.is_some_and(|object| inherited_from(object).is_none());
        match winner {
            Some((from, source)) if own && annotation(source, keys::OVERWRITE).is_none() => {
                Verdict::Collision(from)
            }
            _ if present.is_some_and(is_terminating) => Verdict::Untouched,
            None if self.awaits_parent(chain[chain.len() - 1])
                && present.and_then(inherited_from).is_some_and(|from| !chain.contains(&from)) =>
            {
                Verdict::Untouched
            }
            Some((_, source)) => Verdict::Copy(source),
            None => Verdict::NoCopy,
        }
    }

    /// Every name of every propagated kind in every namespace.
    pub fn slots(self) -> Vec<Id> {
        let in_namespace =
            |ns: &'a Id| PROPAGATED.map(|kind| OBJECT_NAMES.map(|name| id(kind, &ns.name, name)));
        self.ids(NAMESPACES).flat_map(in_namespace).flatten().collect()
    }

    /// The most Pods that the namespace may have, if there is a limit.
    pub fn limit(self, name: &'a str) -> Option<u32> {
        let quotas = self
            .declared_chain(name)
            .filter(|n| is_managed(n))
            .filter_map(|n| self.get(QUOTAS, n, "q"));
        quotas.map(|quota| pods(&quota["spec"]["hard"]).unwrap()).min()
    }

    fn assert_quota(self, name: &'a str) {
        let generated = |name: &str| {
            self.get(RESOURCE_QUOTAS, name, keys::GENERATED_QUOTA_NAME).unwrap_or(&Value::Null)
        };
        if self.limit(name).is_some() || !self.awaits_parent(self.chain(name).pop().unwrap()) {
            assert_eq!(pods(&generated(name)["spec"]["hard"]), self.limit(name), "limit of {name}");
        }
        if let Some(quota) = self.get(QUOTAS, name, "q") {
            let subtree =
                self.ids(NAMESPACES).filter(|ns| self.declared_chain(&ns.name).any(|n| n == name));
            let used = subtree.filter_map(|ns| pods(&generated(&ns.name)["status"]["used"])).sum();
            assert_eq!(pods(&quota["status"]["used"]), Some(used), "usage below {name}");
        }
    }

    /// The namespace and those of its declared ancestors that exist and are managed.
    fn at_and_above(self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.declared_chain(name).take_while(move |n| is_managed(n) && self.namespace(n).is_some())
    }

    fn key(self, name: &str, key: &str) -> Option<&'a str> {
        annotation(self.namespace(name)?, key)
    }

    /// The namespace, and the subnamespaces that would be deleted with it.
    fn cascade(self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.ids(NAMESPACES).map(|id| &*id.name).filter(move |&other| {
            std::iter::successors(Some(other), |it| self.subnamespace_of(it))
                .take(20)
                .any(|it| it == name)
        })
    }

    pub fn is_protected(self, name: &'a str) -> bool {
        self.cascade(name).any(|it| self.key(it, keys::PROTECT).is_some())
            || self.at_and_above(name).any(|it| self.key(it, keys::PROTECT) == Some("subtree"))
    }

    fn has_grace(self, name: &'a str) -> bool {
        let has_expired =
            |it: &str| !self.is_active(it) && self.key(it, keys::DELETE_AFTER).is_some();
        !self.at_and_above(name).any(has_expired)
            && (self.at_and_above(name).chain(self.cascade(name)))
                .any(|it| self.key(it, keys::DELETION_GRACE).is_some())
    }

    fn allows_cascade(self, name: &'a str) -> bool {
        self.at_and_above(name).any(|n| self.hierarchy(n)["spec"]["allowCascadingDeletion"] == true)
    }

    /// The deadline that the namespace's deleted anchor calls for.
    pub fn due_deadline(self, name: &'a str) -> Option<String> {
        let deleted_at = self.anchor_of(name)?["metadata"]["deletionTimestamp"].as_str()?;
        let second = deleted_at.parse::<Timestamp>().unwrap().as_second() + GRACE.1 + 1;
        self.has_grace(name).then(|| Timestamp::from_second(second).unwrap().to_string())
    }

    fn is_pending(self, name: &'a str) -> bool {
        self.subnamespace_of(name).is_some()
            && self.key(name, keys::DELETE_AFTER).is_some()
            && self.anchor_of(name).is_none_or(is_terminating)
    }

    /// Whether the namespace's grace period is over, and nothing holds up its deletion.
    pub fn has_expired(self, name: &'a str, now: Timestamp) -> bool {
        let goes_along = |it: &str| self.allows_cascade(name) && self.anchor_of(it).is_some();
        let mut others =
            self.ids(NAMESPACES).map(|id| &*id.name).filter(|&it| it != name && self.is_active(it));
        self.is_pending(name)
            && self.key(name, keys::DELETE_AFTER).unwrap().parse::<Timestamp>().unwrap() <= now
            && self.is_defined(ANCHORS)
            && !self.is_protected(name)
            && others.all(|it| goes_along(it) || self.declared_chain(it).all(|above| above != name))
    }

    /// Whether a user has asked for the namespace to go at once, by deleting its anchor.
    pub fn is_doomed(self, name: &'a str) -> bool {
        let Some(parent) = self.subnamespace_of(name) else { return false };
        self.anchor_of(name).is_some_and(is_terminating)
            && is_managed(parent)
            && self.is_defined(ANCHORS)
            && self.is_defined(HIERARCHIES)
            && (self.children(name).is_empty() || self.allows_cascade(name))
            && !self.is_protected(name)
            && !self.has_grace(name)
    }

    /// Panics unless there is nothing left to do.
    pub fn assert_converged(self) {
        for id in self.ids(CRDS) {
            assert!(!is_terminating(&self.0[id]), "{id:?} is stuck");
        }
        if !self.is_defined(HIERARCHIES) {
            return;
        }
        let mut reasons: BTreeSet<(String, &str)> = BTreeSet::new();
        let slots = self.slots();
        for slot in &slots {
            let (present, verdict) = (self.0.get(slot), Oracle(self.0).verdict(slot));
            let copy = present.filter(|object| inherited_from(object).is_some()).map(content);
            match verdict {
                Verdict::Untouched => {}
                Verdict::NoCopy => assert_eq!(copy, None, "{slot:?}"),
                Verdict::Copy(source) => assert_eq!(copy, Some(content(source)), "{slot:?}"),
                Verdict::Collision(from) => {
                    reasons
                        .extend([from, &slot.namespace].map(|ns| (ns.to_owned(), "NameCollision")));
                }
            }
            let Id { plural, namespace, name } = slot;
            if let Some(source) = self.offered(plural, namespace, name)
                && verdict != Verdict::Untouched
                && (has_bad_selector(source)
                    || has_finalizer(source) && !self.children(namespace).is_empty())
            {
                reasons.insert((namespace.clone(), "SourceFrozen"));
            }
        }
        for Id { name, .. } in self.ids(NAMESPACES) {
            let of_objects = reasons.iter().filter(|(ns, _)| ns == name).map(|(_, r#type)| *r#type);
            self.assert_namespace(name, of_objects.collect());
        }
        self.ids(ANCHORS).for_each(|anchor| self.assert_anchor(anchor));
    }

    fn assert_namespace(self, name: &'a str, mut types: BTreeSet<&str>) {
        let (stored, record) = (stored_labels(self.namespace(name).unwrap()), self.hierarchy(name));
        if !is_managed(name) {
            assert!(!stored.contains_key(keys::INCLUDED_NAMESPACE), "{name}");
            assert!(record["status"]["children"].is_null() && !has_finalizer(record), "{record}");
        }
        if !self.is_active(name) {
            return;
        }
        self.assert_quota(name);
        assert_eq!(stored, self.labels(name), "labels of {name}");
        assert_eq!(list(&record["status"]["children"]), self.children(name), "children of {name}");
        let holds_anchors = self.ids(ANCHORS).any(|id| id.namespace == name);
        assert_eq!(has_finalizer(record), holds_anchors && !record.is_null(), "{name}: {record}");
        if let Some(parent) = self.subnamespace_of(name) {
            assert_eq!(record["spec"]["parent"], parent, "parent of {name}");
            assert_eq!(list(&record["spec"]["labels"]), self.requested_labels(name), "{name}");
        }

        let bad_depth =
            |(key, value): (&String, &String)| key.ends_with("/depth") && value == "prod";
        assert!(!self.has_expired(name, Timestamp::MAX), "{name} has outlived its deadline");
        assert_eq!(
            self.key(name, keys::DELETE_AFTER).is_some(),
            self.is_pending(name),
            "deadline of {name}"
        );
        let protector = self
            .chain(name)
            .into_iter()
            .skip(1)
            .rfind(|it| self.key(it, keys::PROTECT) == Some("subtree"));
        assert_eq!(self.key(name, keys::PROTECTED_BY), protector, "protector of {name}");
        types.extend(self.is_pending(name).then_some("PendingDeletion"));
        let misconfigured = self.subnamespace_of(name).is_some()
            && self.anchor_of(name).is_none()
            && !self.is_pending(name)
            || self.requested_labels(name).iter().any(|entry| entry["key"] != MANAGED_KEY)
            || self.awaits_parent(name)
            || stored.iter().any(bad_depth);
        types.extend(misconfigured.then_some("BadConfiguration"));
        types.extend(self.halt(name).map(|_| "ActivitiesHalted"));
        let conditions = list(&record["status"]["conditions"]);
        let found: BTreeSet<&str> =
            conditions.iter().map(|c| c["type"].as_str().unwrap()).collect();
        assert_eq!(found, types, "conditions of {name}: {record}");
        if let Some(reason) = self.halt(name) {
            assert_eq!(conditions[0]["reason"], reason, "{name}");
        }
    }

    fn assert_anchor(self, at: &'a Id) {
        let (anchor, Id { namespace: parent, name, .. }) = (&self.0[at], at);
        if !is_managed(parent) {
            assert!(!has_finalizer(anchor) && anchor["status"].is_null(), "{anchor}");
            return;
        }
        let state = match self.namespace(name) {
            _ if !is_managed(name) => "Forbidden",
            Some(child) if annotation(child, keys::SUBNAMESPACE_OF) == Some(parent) => "Ok",
            _ => "Conflict",
        };
        assert_eq!(anchor["status"]["status"], state, "{anchor}");
        assert_eq!(has_finalizer(anchor), state != "Forbidden", "{anchor}");
        if is_terminating(anchor) {
            assert!(self.namespace(name).is_some_and(is_terminating), "{anchor} is stuck");
        }
        let collides = |slot: &Id| {
            slot.namespace == *name && matches!(Oracle(self.0).verdict(slot), Verdict::Collision(_))
        };
        let ready = self.subnamespace_of(name) == Some(parent)
            && self.halt(name).is_none()
            && !self.slots().iter().any(collides);
        let condition = &anchor["status"]["conditions"][0];
        assert_eq!(condition["status"], if ready { "True" } else { "False" }, "{anchor}");
        assert_eq!(condition["observedGeneration"], anchor["metadata"]["generation"], "{anchor}");
    }
}
