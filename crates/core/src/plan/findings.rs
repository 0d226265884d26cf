//! The problems that planners and failed writes have found, indexed by the reporting namespace.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use coppice_api::{Name, Resource, keys};
use jiff::Timestamp;
use serde_json::json;

use super::key::Key;
use crate::types::{
    Request, Verb,
    conditions::{self, EXAMPLES, Problem, Reason},
};

/// One line of a namespace's condition. Findings sort by content, so a restart keeps their order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Finding {
    pub namespace: Name,
    pub reason: Reason,
    pub subject: Option<Subject>,
    pub message: String,
}

/// The object that a finding is about, in the finding's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject {
    pub resource: Arc<Resource>,
    pub name: Name,
    /// The object's UID, or `None` for a copy that could not be created.
    pub uid: Option<Box<str>>,
}

#[derive(Clone, Copy, serde::Serialize)]
pub(crate) enum EventType {
    Normal,
    Warning,
}

/// Whether a finding came from planning or from a failed write. Each replaces only its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Plan,
    Write,
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    by_key: BTreeMap<(Key, Origin), Vec<Finding>>,
    by_namespace: HashMap<Name, BTreeMap<Reason, BTreeSet<Finding>>>,
}

impl Findings {
    /// Replaces a key's findings, and returns the namespaces whose conditions may have changed.
    pub fn set(&mut self, key: &Key, origin: Origin, new: Vec<Finding>) -> Vec<Name> {
        let slot = (key.clone(), origin);
        if self.by_key.get(&slot).map_or(&[][..], Vec::as_slice) == new {
            return Vec::new();
        }
        let old = self.by_key.remove(&slot).unwrap_or_default();
        old.iter().for_each(|finding| self.unindex(finding));
        for finding in &new {
            let reasons = self.by_namespace.entry(finding.namespace.clone());
            let findings = reasons.or_default().entry(finding.reason).or_default();
            findings.insert(finding.clone());
        }
        let changed = old.iter().chain(&new).map(|f| f.namespace.clone());
        let changed = changed.collect();
        if !new.is_empty() {
            self.by_key.insert(slot, new);
        }
        changed
    }

    fn unindex(&mut self, finding: &Finding) {
        let Some(reasons) = self.by_namespace.get_mut(&finding.namespace) else {
            return;
        };
        reasons.entry(finding.reason).or_default().remove(finding);
        reasons.retain(|_, findings| !findings.is_empty());
        if reasons.is_empty() {
            self.by_namespace.remove(&finding.namespace);
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.by_key.keys().map(|(key, _)| key)
    }

    /// Returns the message of the key's first finding, as reported in the object's own namespace.
    pub fn about(&self, key: &Key) -> Option<&str> {
        let of = |origin: Origin| self.by_key.get(&(key.clone(), origin))?.first();
        Some(&of(Origin::Plan).or_else(|| of(Origin::Write))?.message)
    }

    /// Returns each finding that is filed under this name.
    pub fn all(&self, namespace: &str) -> impl Iterator<Item = &Finding> {
        self.of(namespace).flat_map(|(_, findings)| findings)
    }

    /// One problem for each reason that the namespace has findings for.
    pub fn problems(&self, namespace: &str) -> impl Iterator<Item = Problem> {
        self.of(namespace).map(|(&reason, findings)| {
            let lines = findings.iter().map(Finding::line);
            let lines = conditions::examples(lines, findings.len(), "; ");
            Problem::new(reason, format!("{lines}. {}", way_out(reason)))
        })
    }

    /// A Warning event for each finding that is about to appear in the namespace's conditions.
    ///
    /// Findings that the stored conditions already show are skipped, so a restart repeats no event.
    pub fn announcements(
        &self,
        namespace: &str,
        stored: &[coppice_api::Condition],
        now: Timestamp,
    ) -> Vec<Request> {
        let known = |line: String| stored.iter().any(|c| c.message.contains(&line));
        (self.of(namespace))
            .flat_map(|(_, findings)| findings.iter().take(EXAMPLES))
            .filter(|finding| !known(finding.line()))
            .filter_map(|finding| finding.event(now))
            .collect()
    }

    fn of(&self, namespace: &str) -> impl Iterator<Item = (&Reason, &BTreeSet<Finding>)> {
        self.by_namespace.get(namespace).into_iter().flatten()
    }
}

/// Whether a condition that was made from findings names an object of this kind.
pub(crate) fn names_one_of(condition: &coppice_api::Condition, resource: &Resource) -> bool {
    condition.message.contains(&format!("{}/", resource.group_resource()))
}

impl Finding {
    fn line(&self) -> String {
        match &self.subject {
            Some(Subject { resource, name, .. }) => {
                format!("{}/{name}: {}", resource.group_resource(), self.message)
            }
            None => self.message.clone(),
        }
    }

    fn event(&self, now: Timestamp) -> Option<Request> {
        let subject = self.subject.as_ref()?;
        let reason = match self.reason {
            Reason::InvalidSelector => "CannotParseSelector",
            Reason::CannotWriteResourceQuota | Reason::UnreadableQuota => {
                "CannotWriteResourceQuota"
            }
            Reason::CannotUpdateObject | Reason::OwnObjectKept => "CannotUpdateObject",
            _ => "CannotPropagateObject",
        };
        Some(subject.event(&self.namespace, EventType::Warning, reason, &self.message, now))
    }
}

impl Subject {
    /// Returns the request that creates an Event about this object.
    pub fn event(
        &self,
        namespace: &Name,
        r#type: EventType,
        reason: &str,
        message: &str,
        now: Timestamp,
    ) -> Request {
        let time = format!("{now:.0}");
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": "coppice-"},
            "type": r#type,
            "reason": reason,
            "message": message,
            "source": {"component": keys::GROUP},
            "count": 1,
            "firstTimestamp": time,
            "lastTimestamp": time,
            "involvedObject": {
                "apiVersion": self.resource.api_version(),
                "kind": self.resource.kind,
                "namespace": namespace,
                "name": self.name,
                "uid": self.uid,
            },
        });
        Request {
            resource: Arc::new(Resource::events()),
            namespace: Some(namespace.clone()),
            verb: Verb::Create(event.into()),
        }
    }
}

fn way_out(reason: Reason) -> &'static str {
    match reason {
        Reason::OwnObjectKept | Reason::BlockedByDescendant => {
            "Rename or delete one of the two, exclude the namespace with a selector, or annotate \
             the source with coppice.dev/overwrite=true"
        }
        Reason::InvalidSelector => {
            "The source keeps its copies but reaches no new namespace until the annotation is corrected"
        }
        Reason::UnreadableQuota => "It limits nothing until it is corrected",
        Reason::UnreadableSource => {
            "Its copies stay as they are until it has fewer than 128 levels"
        }
        Reason::HasFinalizer => {
            "The source keeps its copies but reaches no new namespace until its finalizers are removed"
        }
        Reason::CreatedByRancher => {
            "The source keeps its copies but reaches no new namespace until it is annotated with \
             propagate.hnc.x-k8s.io/all=true"
        }
        _ => "Coppice keeps trying, and will succeed once the cause is removed",
    }
}
