//! A planned write, and the inputs of a planner.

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

/// The read-only inputs of a planner.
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
    /// Whether some object has not been reconciled since startup, so findings are incomplete.
    fn is_warming_up(&self) -> bool;
    /// Returns until when a Namespace may still appear from a create that was never answered.
    fn late_creates_until(&self) -> Timestamp;
    /// Returns until when an applied object may still appear from a create that is unanswered.
    fn late_applies_until(&self) -> Timestamp;
    /// Returns why a marker cannot be written, which blocks nearly every other write.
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
    /// The sync barriers that the write must pass first.
    pub needs: Vec<SyncRequirement>,
    /// The streams that must be synced, besides the tree's, the object's own and those in `needs`.
    pub rests_on: Vec<Stream>,
    pub not_before: Option<Timestamp>,
    /// Whether the write must wait for a change in its namespace, such as a quota becoming active.
    pub is_premature: bool,
    /// The digest of the content that is sent, for a copy or a provided object.
    pub content: Option<Digest>,
    /// The size in bytes of the object that is written or deleted, if a team can make it large.
    pub size: usize,
    /// The Kubernetes Events to create if the write succeeds.
    pub announcements: Vec<Request>,
}

/// The order of writes within a namespace, so that access never exists without its restrictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Unordered,
    Restrict,
    Revoke,
    Grant,
    Loosen,
}

impl Write {
    /// Returns a write of the key's object, or `None` if its kind is no longer watched.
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
            size: 0,
            announcements: Vec::new(),
        })
    }

    /// Creates the key's object from `fields`, adding its `apiVersion`, `kind` and name.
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

    /// Patches the key's object, with `seen` as preconditions. Returns `None` for an empty patch.
    pub fn patch(model: &Model, key: &Key, seen: &Preconditions, patch: Patch) -> Option<Self> {
        Self::new(model, key, Verb::Patch(key.id().name, patch.on(seen)?))
    }

    /// Works like `patch`, but on the status subresource.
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

    /// Whether the streams that the write depends on are synced. No other broken watch blocks it.
    pub fn has_its_streams(&self, model: &Model) -> bool {
        let probed = self.needs.iter().map(|need| need.check.stream());
        probed.chain(self.rests_on.iter().copied()).all(|stream| model.is_synced(stream))
    }
}

impl Inherited {
    /// Returns the write that creates a namespace with this metadata and that of its tenants.
    pub fn create_namespace(
        mut self,
        model: &Model,
        name: &Name,
        tenancies: &[Tenancy<'_>],
    ) -> Option<Write> {
        self.labels.insert(keys::NAMESPACE_NAME.into(), name.to_string());
        self.add_defaults(model, name, tenancies);
        self.add_tenants(model, name, tenancies);
        let metadata = json!({"labels": self.labels, "annotations": self.annotations});
        Write::create(model, &Key::Namespace(name.clone()), json!({"metadata": metadata}))
    }
}
