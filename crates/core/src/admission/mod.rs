//! The admission rules that need the tree. Those that need only the request are policies.
//!
//! A rule is a plain function. Where it needs something from outside, it stops with a question,
//! and is run again from the start once the [`PendingReview`] holds the answer.

mod anchors;
mod config;
mod context;
mod hierarchy;
mod moves;
mod namespaces;
mod objects;
mod quota;
mod tenants;

use coppice_api::{GroupResource, Metadata, Name, keys};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    json::field,
    query::{quota::applicable, tenancy},
    state::{Catalog, Model, Observed, TREE, Watch},
    types::{Outcome, Request},
};
use context::{AdmissionContext, Known, Subject};

// The names that version 0.1.0 released.
#[doc(hidden)]
pub use self::{Decision as Verdict, PendingReview as Case};

/// Which webhook was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Hierarchy,
    Anchor,
    Namespace,
    /// The mutating one.
    NamespaceLabels,
    Config,
    Source,
    Copy,
    Quota,
    /// The API server's own update of a ResourceQuota's status.
    Usage,
    Tenant,
    /// The mutating one that puts a new namespace in a tenant.
    Joining,
}

/// One admission request.
#[derive(Debug)]
pub struct Review {
    pub hook: Hook,
    pub resource: GroupResource,
    pub user: String,
    /// `null` for a delete.
    pub object: Value,
    /// `null` for a create.
    pub old_object: Value,
    pub dry_run: bool,
}

/// A review, and all that has been found out for it.
#[derive(Debug)]
pub struct PendingReview {
    review: Review,
    /// The caller's.
    groups: Vec<String>,
    new: Option<Metadata>,
    old: Option<Metadata>,
    known: Vec<(Subject, Known)>,
}

#[derive(Debug)]
pub enum Decision {
    Allow(Admitted),
    Deny(Denial),
    /// Find out, tell the case with [`PendingReview::learn`], and ask again.
    Ask(Topic, Question),
    /// The model is behind. Ask again when it has moved on, or give this denial if time runs out.
    Wait(Denial),
}

#[derive(Debug, Default)]
pub struct Admitted {
    pub warnings: Vec<String>,
    /// JSON Patch operations.
    pub patch: Vec<Value>,
}

/// A refusal, with the HTTP status code that HNC gives it.
#[derive(Debug)]
pub struct Denial {
    pub code: u16,
    pub message: String,
    /// For 422, each field at fault and what is wrong with it.
    pub causes: Vec<(String, String)>,
}

/// Pairs an answer with its question.
#[derive(Debug)]
pub struct Topic(Subject);

#[derive(Debug)]
pub enum Question {
    /// May the caller do this?
    Access(Access),
    Send(Request),
    Discover,
    /// All objects of a kind.
    List(Watch),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub verb: &'static str,
    pub resource: GroupResource,
    pub namespace: Name,
    pub name: Option<Name>,
}

#[derive(Debug)]
pub enum Answer {
    Access(bool),
    Sent(Outcome),
    Discovered(Catalog),
    Listed(Vec<Observed>),
}

impl Denial {
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), causes: Vec::new() }
    }
}

impl PendingReview {
    pub fn new(review: Review) -> Self {
        let metadata =
            |json: &Value| (!json.is_null()).then(|| field(json, "metadata").unwrap_or_default());
        let (new, old) = (metadata(&review.object), metadata(&review.old_object));
        Self { review, groups: Vec::new(), new, old, known: Vec::new() }
    }

    pub fn with_groups(self, groups: Vec<String>) -> Self {
        Self { groups, ..self }
    }

    pub fn learn(&mut self, topic: Topic, answer: Answer) {
        self.known.push((topic.0, answer.into()));
    }
}

/// Runs the rule of the webhook that was called.
pub(crate) fn admit(model: &Model, pending: &PendingReview, now: Timestamp) -> Decision {
    let Some(metadata) = pending.new.as_ref().or(pending.old.as_ref()) else {
        return Decision::Deny(Denial::new(400, "the review holds no object"));
    };
    let context = AdmissionContext::new(model, pending, metadata, now);
    let rule = match pending.review.hook {
        Hook::NamespaceLabels => namespaces::mutate,
        // A team's own writes do not wait for a replica that is starting.
        Hook::Source if !model.is_ready() => return Decision::Allow(Admitted::default()),
        // It asks the API server, and not the model.
        Hook::Quota => quota::validate_spec,
        _ if let Err(stop) = context.require_synced(TREE) => return *stop,
        Hook::Hierarchy => hierarchy::validate,
        Hook::Anchor => anchors::validate,
        Hook::Namespace => namespaces::validate,
        Hook::Config => config::validate,
        Hook::Source => objects::validate_source,
        Hook::Copy => objects::validate_copy,
        Hook::Usage => quota::validate_usage,
        Hook::Tenant => tenants::validate,
        Hook::Joining => tenants::place,
    };
    rule(&context).map_or_else(|stop| *stop, Decision::Allow)
}

/// Returns a lock key. Reviews that share one update the same ledger.
pub(crate) fn contended_by(model: &Model, pending: &PendingReview) -> Option<Name> {
    let new = pending.new.as_ref()?;
    let limited_tenant = |namespace: &str| {
        let around = tenancy::around_node(model, model.forest.node(namespace)?);
        let mut tenants = around.iter().rev().filter_map(|tenancy| tenancy.live(model));
        Some(tenants.find(|t| t.spec.namespace_options.quota.is_some())?.root().clone())
    };
    match pending.review.hook {
        Hook::Usage => {
            let node = model.forest.node(new.namespace.as_ref()?)?;
            Some(applicable(model, node).first()?.namespace.clone())
        }
        _ if pending.old.is_some() => None,
        Hook::Anchor => limited_tenant(new.namespace.as_ref()?),
        Hook::Namespace => limited_tenant(new.annotations.get(keys::INITIAL_PARENT)?),
        Hook::Hierarchy
        | Hook::NamespaceLabels
        | Hook::Config
        | Hook::Source
        | Hook::Copy
        | Hook::Quota
        | Hook::Tenant
        | Hook::Joining => None,
    }
}
