//! A planned write, and all that a planner may look at.

use coppice_api::{Name, keys};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    findings::{Finding, Findings},
    key::Key,
    patch::Patch,
    producer::Producer,
    sync::SyncRequirement,
};
use crate::{
    query::{tenancy::Tenancy, tree::Inherited},
    state::Model,
    types::{Digest, Preconditions, Request, Stream, Verb},
};

/// All that a planner may look at.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub model: &'a Model,
    pub producers: &'a [&'a dyn Producer],
    pub findings: &'a Findings,
    pub progress: &'a dyn Progress,
    pub now: Timestamp,
}

/// What planners need to know about work under way.
pub(crate) trait Progress {
    /// Whether the namespace, or something in it other than an anchor, may still need a write.
    fn is_busy(&self, namespace: &str) -> bool;
    /// Whether some object has not had its first try since the start, so findings are incomplete.
    fn is_warming_up(&self) -> bool;
    /// Why no marker can be written, which holds back nearly every write.
    fn marker_failure(&self) -> Option<&str>;
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub write: Option<Write>,
    pub findings: Vec<Finding>,
}

#[derive(Debug)]
pub(crate) struct Write {
    pub request: Request,
    pub phase: Phase,
    /// What must be confirmed first.
    pub needs: Vec<SyncRequirement>,
    /// The streams that it rests on, besides the tree, its own and those that its needs probe.
    pub rests_on: Vec<Stream>,
    pub not_before: Option<Timestamp>,
    /// Whether it must wait for a change in its namespace, as for its quota to start counting.
    pub is_premature: bool,
    /// For a copy, the content that is being sent.
    pub content: Option<Digest>,
    /// Events to record if it succeeds.
    pub announcements: Vec<Request>,
}

/// The order of writes within a namespace, which keeps access from running ahead of its limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Unordered,
    Restrict,
    Revoke,
    Grant,
    Loosen,
}

impl Write {
    /// `None` if the key's kind is no longer watched.
    pub fn new(model: &Model, key: &Key, verb: Verb) -> Option<Self> {
        let request = Request {
            resource: model.resource(key.stream())?.clone(),
            namespace: key.id().namespace,
            verb,
        };
        Some(Self {
            request,
            phase: Phase::Unordered,
            needs: Vec::new(),
            rests_on: key.rests_on().to_vec(),
            not_before: None,
            is_premature: false,
            content: None,
            announcements: Vec::new(),
        })
    }

    /// Creates the key's object from `fields`, which need not say what it is.
    pub fn create(model: &Model, key: &Key, mut fields: Value) -> Option<Self> {
        let resource = model.resource(key.stream())?;
        let identity = json!({
            "apiVersion": resource.api_version(),
            "kind": resource.kind,
            "metadata": {"name": key.id().name},
        });
        json_patch::merge(&mut fields, &identity);
        Self::new(model, key, Verb::Create(fields.into()))
    }

    /// Applies `patch` to exactly the version that we saw. `None` if it would change nothing.
    pub fn patch(model: &Model, key: &Key, seen: &Preconditions, patch: Patch) -> Option<Self> {
        Self::new(model, key, Verb::Patch(key.id().name, patch.on(seen)?))
    }

    /// The same, through the status subresource.
    pub fn patch_status(
        model: &Model,
        key: &Key,
        seen: &Preconditions,
        patch: Patch,
    ) -> Option<Self> {
        Self::new(model, key, Verb::PatchStatus(key.id().name, patch.on(seen)?))
    }

    pub fn needing(mut self, needs: impl IntoIterator<Item = SyncRequirement>) -> Self {
        self.needs.extend(needs);
        self
    }

    pub fn resting_on(mut self, streams: impl IntoIterator<Item = Stream>) -> Self {
        self.rests_on.extend(streams);
        self
    }

    /// Whether every stream that it rests on is synced. A broken watch holds back nothing else.
    pub fn has_its_streams(&self, model: &Model) -> bool {
        let probed = self.needs.iter().map(|need| need.check.stream());
        probed.chain(self.rests_on.iter().copied()).all(|stream| model.is_synced(stream))
    }
}

impl Inherited {
    /// Creates the namespace with all of this, and with what the tenants set.
    pub fn create_namespace(
        mut self,
        model: &Model,
        name: &Name,
        tenancies: &[Tenancy<'_>],
    ) -> Option<Write> {
        self.labels.insert(keys::NAMESPACE_NAME.into(), name.to_string());
        self.add_tenants(model, name, tenancies);
        let metadata = json!({"labels": self.labels, "annotations": self.annotations});
        Write::create(model, &Key::Namespace(name.clone()), json!({"metadata": metadata}))
    }
}
