//! The lookups that every rule can use. A lookup that has no answer yet ends the rule through `?`.

use std::sync::Arc;

use coppice_api::{GroupResource, Metadata, Mode, Name, Resource};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Access, Admitted, Answer, Decision, Denial, PendingReview, Question, Topic};
use crate::{
    json::field,
    plan::Key,
    query::ownership,
    state::{
        ApiKind, Catalog, Facts, Health, Model, Observed, Watch, WatchedKind,
        forest::Node,
        objects::Store,
        referents::{Reference, Referents},
    },
    types::{
        KindId, ObjectId, Outcome, Request, ResourceVersion, Stream, Verb, conditions::quoted,
    },
};

pub(super) const GARBAGE_COLLECTOR: &str =
    "system:serviceaccount:kube-system:generic-garbage-collector";
/// A denial is confirmed by live reads of at most this many of the objects that it depends on.
const MAX_CONFIRMATIONS: usize = 8;

/// The result of a rule. `Err` holds any decision other than to allow.
pub(super) type AdmissionResult<T = Admitted> = Result<T, Box<Decision>>;

#[derive(Debug, PartialEq)]
pub(super) enum Subject {
    Access(Access),
    /// Whether the model has the object's current version.
    Object(Stream, ObjectId),
    /// The ledger of hostnames, as read for this attempt to update it.
    Ledger(usize),
    /// That attempt's write.
    LedgerWrite(usize),
    /// Whether an object that a Tenant names exists.
    Referent(Reference),
    /// A write to the object, conditional on this version.
    Write(Key, ResourceVersion),
    /// A dry-run create of an object of this kind with this spec.
    DryRun(GroupResource, Value),
    Role(Name),
    Catalog,
    Objects(GroupResource),
}

#[derive(Debug)]
pub(super) enum Known {
    Access(bool),
    Outcome(Outcome),
    Catalog(Catalog),
    Objects(Store, Referents),
}

impl From<Answer> for Known {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Access(allowed) => Self::Access(allowed),
            Answer::Sent(outcome) => Self::Outcome(outcome),
            Answer::Discovered(catalog) => Self::Catalog(catalog),
            Answer::Listed(objects) => {
                let (mut store, mut nodes) = (Store::default(), Referents::default());
                for Observed { id, facts, .. } in objects {
                    match (&id.namespace, facts) {
                        (Some(home), Some(Facts::Object(it))) => {
                            store.set(home, &id.name, Some(it))
                        }
                        (_, Some(Facts::Referent(it))) => {
                            nodes.set(WatchedKind::Node, &id, Some(it))
                        }
                        _ => false,
                    };
                }
                Self::Objects(store, nodes)
            }
        }
    }
}

pub(super) struct AdmissionContext<'a> {
    pub model: &'a Model,
    pub pending: &'a PendingReview,
    /// The metadata of the new object, or of the old one for a delete.
    pub metadata: &'a Metadata,
    /// The object's namespace, or its name if it is cluster-scoped, as a Namespace is.
    pub namespace: &'a Name,
    now: Timestamp,
}

pub(super) fn deny<T>(code: u16, message: impl Into<String>) -> AdmissionResult<T> {
    Err(Box::new(Decision::Deny(Denial::new(code, message))))
}

/// Denies the request with 422, unless `causes` is empty.
pub(super) fn refuse_invalid(causes: Vec<(String, String)>) -> AdmissionResult<()> {
    if causes.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> = causes.iter().map(|(field, why)| format!("{field}: {why}")).collect();
    Err(Box::new(Decision::Deny(Denial { code: 422, message: lines.join("; "), causes })))
}

fn ask<T>(subject: Subject, question: Question) -> AdmissionResult<T> {
    Err(Box::new(Decision::Ask(Topic { subject, further: Vec::new() }, question)))
}

impl<'a> AdmissionContext<'a> {
    pub fn new(
        model: &'a Model,
        pending: &'a PendingReview,
        metadata: &'a Metadata,
        now: Timestamp,
    ) -> Self {
        let namespace = metadata.namespace.as_ref().unwrap_or(&metadata.name);
        Self { model, pending, metadata, namespace, now }
    }

    pub fn is_create(&self) -> bool {
        self.pending.old.is_none()
    }

    pub fn is_delete(&self) -> bool {
        self.pending.new.is_none()
    }

    /// Returns the old and the new spec. A spec that is absent or cannot be parsed is the default.
    pub fn specs<T: Default + DeserializeOwned>(&self) -> [T; 2] {
        [&self.pending.review.old_object, &self.pending.review.object]
            .map(|json| field(json, "spec").unwrap_or_default())
    }

    pub fn behind(&self) -> Decision {
        let message =
            format!("HNC has not reconciled namespace {} yet; try again", quoted(self.namespace));
        Decision::Wait(Denial::new(503, message))
    }

    pub fn wait_unless(&self, caught_up: bool) -> AdmissionResult<()> {
        if caught_up { Ok(()) } else { Err(Box::new(self.behind())) }
    }

    /// Waits for a cache that is still syncing, or whose watch was interrupted only just now. If
    /// the watch is broken, waiting would only tie up the API server, so this fails fast with 503.
    pub fn require_synced(&self, streams: impl IntoIterator<Item = Stream>) -> AdmissionResult<()> {
        let mut unsynced = streams.into_iter().filter(|&stream| !self.model.is_synced(stream));
        let Some(state) = unsynced.find_map(|stream| self.model.streams.get(&stream)) else {
            return Ok(());
        };
        let Health::Stale(cause) = &state.health else { return self.wait_unless(false) };
        let resource = state.resource.group_resource();
        let message =
            format!("Coppice cannot check this until it can watch {resource} again: {cause}");
        let is_broken = state.broken_from().is_some_and(|at| at <= self.now);
        let decision = if is_broken { Decision::Deny } else { Decision::Wait };
        Err(Box::new(decision(Denial::new(503, message))))
    }

    pub fn require_managed(&self, namespace: &str) -> AdmissionResult<()> {
        if self.model.settings.manages(namespace) {
            return Ok(());
        }
        deny(403, format!("namespace {} is not managed by HNC", quoted(namespace)))
    }

    /// Keeps the namespace of a shared package's controller out of every team's tree.
    pub fn refuse_controllers_namespace(&self, name: &Name) -> AdmissionResult<()> {
        ownership::reserved_for(self.model, name).map_or(Ok(()), |package| {
            let release = &package.release;
            deny(403, format!("namespace {name:?} is for the shared controller of {release}, so no team may have it"))
        })
    }

    pub fn known(&self, subject: &Subject) -> Option<&'a Known> {
        self.pending.known.iter().find(|(about, _)| about == subject).map(|(_, known)| known)
    }

    pub fn may(&self, access: Access) -> AdmissionResult<bool> {
        match self.known(&Subject::Access(access.clone())) {
            Some(Known::Access(allowed)) => Ok(*allowed),
            _ => ask(Subject::Access(access.clone()), Question::Access(access)),
        }
    }

    /// Requires an admin of the namespace: someone who may update its HierarchyConfiguration.
    pub fn require_admin(&self, namespace: &Name) -> AdmissionResult<()> {
        // The garbage collector has every permission, and acts for whoever set an owner reference.
        if self.pending.review.user == GARBAGE_COLLECTOR {
            return deny(
                403,
                format!("nothing can leave the subtree of {namespace} through garbage collection"),
            );
        }
        let resource = Resource::hierarchies().group_resource();
        if self.may(Access {
            verb: "update",
            resource,
            namespace: namespace.clone(),
            name: None,
        })? {
            return Ok(());
        }
        let user = &self.pending.review.user;
        deny(401, format!("User {user} is not authorized to modify the subtree of {namespace}"))
    }

    pub fn send(
        &self,
        subject: Subject,
        request: impl FnOnce() -> Request,
    ) -> AdmissionResult<&'a Outcome> {
        match self.known(&subject) {
            Some(Known::Outcome(outcome)) => Ok(outcome),
            _ => ask(subject, Question::Send(request())),
        }
    }

    /// Like [`Self::send`], for requests that may be sent together.
    pub fn send_all(&self, requests: Vec<(Subject, Request)>) -> AdmissionResult<Vec<&'a Outcome>> {
        let (mut outcomes, mut further) = (Vec::new(), Vec::new());
        for (subject, request) in requests {
            match self.known(&subject) {
                Some(Known::Outcome(outcome)) => outcomes.push(outcome),
                _ => further.push((subject, request)),
            }
        }
        let Some((subject, request)) = further.pop() else { return Ok(outcomes) };
        Err(Box::new(Decision::Ask(Topic { subject, further }, Question::Send(request))))
    }

    /// Validates a spec with a dry-run create, and returns the API server's reason for refusing it.
    pub fn try_spec(
        &self,
        resource: &Resource,
        namespace: &Name,
        spec: &Value,
    ) -> AdmissionResult<Option<String>> {
        let dry_run = || Request {
            resource: Arc::new(resource.clone()),
            namespace: Some(namespace.clone()),
            verb: Verb::TryCreate(
                json!({"metadata": {"generateName": "coppice-"}, "spec": spec}).into(),
            ),
        };
        match self.send(Subject::DryRun(resource.group_resource(), spec.clone()), dry_run)? {
            Outcome::Refused(400 | 422, cause) => Ok(Some(cause.clone())),
            failure @ Outcome::Unknown(_) => unchecked(failure),
            _ => Ok(None),
        }
    }

    /// Whether this review has written the object's ledger. If so, it waits until the cache shows
    /// the write, so that the next review sees it too.
    pub fn has_written(&self, key: &Key) -> AdmissionResult<bool> {
        let written = self.pending.known.iter().find_map(|known| match known {
            (Subject::Write(to, _), Known::Outcome(Outcome::Written(at))) if to == key => Some(*at),
            _ => None,
        });
        self.wait_unless(written.is_none_or(|at| self.model.has_reached(key.stream(), at)))?;
        Ok(written.is_some())
    }

    pub fn has_deleted(&self, key: &Key) -> bool {
        let deleted = |known: &(Subject, Known)| matches!(known, (Subject::Write(to, _), Known::Outcome(Outcome::Deleted)) if to == key);
        self.pending.known.iter().any(deleted)
    }

    /// Reads the object live, and waits until the cache has that version or a later one.
    pub fn current(&self, key: Key) -> AdmissionResult<()> {
        self.current_in(key.stream(), key.id())
    }

    /// Like [`Self::current`], for an object that Coppice never writes.
    pub fn current_in(&self, stream: Stream, id: ObjectId) -> AdmissionResult<()> {
        self.require_synced([stream])?;
        let Some(resource) = self.model.resource(stream) else { return Ok(()) };
        let find = || Request {
            resource: Arc::clone(resource),
            namespace: id.namespace.clone(),
            verb: Verb::Find(id.name.clone()),
        };
        match self.send(Subject::Object(stream, id.clone()), find)? {
            Outcome::Listed(revision, found) => self.wait_unless(
                self.model.has_reached(stream, *revision)
                    || self.model.revision_of(stream, &id) == found.first().map(|(_, r)| *r),
            ),
            Outcome::Refused(404, _) => Ok(()),
            failure => unchecked(failure),
        }
    }

    /// Denies the request, but first confirms that the cache is current for these objects.
    pub fn deny_confirmed<T>(
        &self,
        keys: impl IntoIterator<Item = Key>,
        code: u16,
        message: String,
    ) -> AdmissionResult<T> {
        keys.into_iter().take(MAX_CONFIRMATIONS).try_for_each(|key| self.current(key))?;
        deny(code, message)
    }

    /// Returns the namespace if it exists. Waits for one that exists but is not in the cache yet.
    pub fn existing(&self, name: &Name) -> AdmissionResult<Option<&'a Node>> {
        let node = self.model.forest.node(name).filter(|node| node.namespace.is_some());
        if node.is_none() && coppice_api::is_dns_label(name) {
            self.current(Key::Namespace(name.clone()))?;
        }
        Ok(node)
    }

    /// Returns the namespace that the request is in, and waits if the cache does not have it.
    pub fn node(&self) -> AdmissionResult<&'a Node> {
        self.existing(self.namespace)?.ok_or_else(|| Box::new(self.behind()))
    }

    pub fn catalog(&self) -> AdmissionResult<&'a Catalog> {
        match self.known(&Subject::Catalog) {
            Some(Known::Catalog(catalog)) => Ok(catalog),
            _ => ask(Subject::Catalog, Question::Discover),
        }
    }

    /// Lists the objects of a kind live, whether or not the kind is watched.
    pub fn objects(&self, kind: &Arc<ApiKind>) -> AdmissionResult<&'a Store> {
        let subject = Subject::Objects(kind.resource.group_resource());
        if let Some(Known::Objects(store, _)) = self.known(&subject) {
            return Ok(store);
        }
        let watch = Watch::of_kind(KindId(0), kind, Mode::Propagate, &self.model.settings);
        ask(subject, Question::List(watch))
    }

    /// Lists the Nodes live.
    pub fn nodes(&self) -> AdmissionResult<&'a Referents> {
        let watch = Watch::new(WatchedKind::Node, &self.model.settings);
        let subject = Subject::Objects(watch.resource.group_resource());
        match self.known(&subject) {
            Some(Known::Objects(_, nodes)) => Ok(nodes),
            _ => ask(subject, Question::List(watch)),
        }
    }

    pub fn received_at(&self) -> Timestamp {
        self.pending.received_at.unwrap_or(self.now)
    }
}

pub(super) fn unchecked<T>(failure: &Outcome) -> AdmissionResult<T> {
    let cause = match failure {
        Outcome::Refused(_, cause) | Outcome::Unknown(cause) => cause,
        _ => "the answer does not fit the question",
    };
    deny(500, format!("the request could not be checked: {cause}"))
}
