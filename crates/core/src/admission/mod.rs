//! The admission rules that need the tree. Rules that need only the request are
//! ValidatingAdmissionPolicies.
//!
//! A rule is a plain function. Where it needs something from outside, it stops with a question,
//! and is run again from the start once the [`PendingReview`] holds the answer.

mod anchors;
mod config;
mod context;
mod hierarchy;
mod limits;
mod moves;
mod namespace_review;
mod namespaces;
mod objects;
mod quota;
mod safeguards;
mod tenants;

use coppice_api::{GroupResource, Metadata, Name, Resource, keys};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    hosts::HostKind,
    json::field,
    query::{quota::applicable, tenancy},
    state::{Catalog, Model, Observed, TREE, Watch},
    types::{Outcome, Request},
};
use context::{AdmissionContext, Known, Subject};
pub use quota::Charge;

// The names that version 0.1.0 released.
#[doc(hidden)]
pub use self::{Decision as Verdict, PendingReview as Case};

/// Which webhook was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// Validates changes to a HierarchyConfiguration.
    Hierarchy,
    /// Validates changes to a SubnamespaceAnchor.
    Anchor,
    /// Validates changes to a Namespace.
    Namespace,
    /// Mutates a Namespace, to correct its tree labels and mark it as managed.
    NamespaceLabels,
    /// Validates the HNCConfiguration.
    Config,
    /// Validates a source's selectors, and checks it for collisions in descendants.
    Source,
    /// Validates the creation of an object that is labelled as a copy, as in a restore.
    Copy,
    /// Validates the spec of a HierarchicalResourceQuota.
    Quota,
    /// Checks the API server's update of a ResourceQuota's status against the hierarchical quotas.
    Usage,
    /// Validates changes to a Tenant, and the use of hostnames and volumes that belong to one.
    Tenant,
    /// Mutates a new Namespace to put it in a tenant, a new anchor to give it its finalizer, a
    /// SelfSubjectNamespaceReview to answer it, or a tenant's object to fill in its defaults.
    Joining,
}

/// One admission request.
#[derive(Debug)]
pub struct Review {
    /// The webhook that received the request.
    pub hook: Hook,
    /// The group and resource of the object under review.
    pub resource: GroupResource,
    /// The caller's username.
    pub user: String,
    /// The new object, which is `null` for a delete.
    pub object: Value,
    /// The stored object, which is `null` for a create.
    pub old_object: Value,
    /// Whether the request is a dry run, for which admission must have no side effects.
    pub dry_run: bool,
}

/// An admission request, with the answers that have been collected for it so far.
#[derive(Debug)]
pub struct PendingReview {
    review: Review,
    /// The caller's groups.
    groups: Vec<String>,
    /// When the request arrived, by the wall clock.
    received_at: Option<Timestamp>,
    new: Option<Metadata>,
    old: Option<Metadata>,
    known: Vec<(Subject, Known)>,
    waiting: Vec<Charge>,
}

/// The result of running a rule: a final decision, or what must happen before the next run.
#[derive(Debug)]
pub enum Decision {
    /// Admit the request.
    Allow(Admitted),
    /// Reject the request.
    Deny(Denial),
    /// Look up the answer, record it with [`PendingReview::learn`], and run the rule again.
    Ask(Topic, Question),
    /// The cache is behind. Run the rule again when it changes, or return this denial on timeout.
    Wait(Denial),
}

/// The response to an allowed request.
#[derive(Debug, Default)]
pub struct Admitted {
    /// Warnings that the API server passes on to the client.
    pub warnings: Vec<String>,
    /// JSON Patch operations.
    pub patch: Vec<Value>,
}

/// A refusal, with the HTTP status code that HNC gives it.
#[derive(Debug)]
pub struct Denial {
    /// The HTTP status code of the response.
    pub code: u16,
    /// The explanation that the client sees.
    pub message: String,
    /// For code 422, each invalid field and what is wrong with it.
    pub causes: Vec<(String, String)>,
}

/// Pairs an answer with its question.
#[derive(Debug)]
pub struct Topic {
    subject: Subject,
    further: Vec<(Subject, Request)>,
}

impl Topic {
    /// Takes the questions that the rule would ask next, so that all can be sent together.
    pub fn take_further(&mut self) -> Vec<(Self, Question)> {
        let ask = |(subject, request): (Subject, Request)| {
            (Self { subject, further: Vec::new() }, Question::Send(request))
        };
        self.further.drain(..).map(ask).collect()
    }
}

/// A request to the API server that a rule needs before it can decide.
#[derive(Debug)]
pub enum Question {
    /// Check with a SubjectAccessReview whether the caller has this access.
    Access(Access),
    /// Send this request with the controller's own credentials.
    Send(Request),
    /// Run API discovery.
    Discover,
    /// List all objects of a kind.
    List(Watch),
}

/// The resource attributes of a SubjectAccessReview.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The RBAC verb, such as `update` or `bind`.
    pub verb: &'static str,
    /// The group and resource that the verb applies to.
    pub resource: GroupResource,
    /// The namespace to check in. An empty name means cluster-wide.
    pub namespace: Name,
    /// The name of one object, or `None` for all objects of the resource.
    pub name: Option<Name>,
}

/// The answer to a [`Question`].
#[derive(Debug)]
pub enum Answer {
    /// Whether the access in [`Question::Access`] is allowed.
    Access(bool),
    /// The outcome of the request in [`Question::Send`].
    Sent(Outcome),
    /// The kinds that [`Question::Discover`] found.
    Discovered(Catalog),
    /// The objects that [`Question::List`] found.
    Listed(Vec<Observed>),
}

impl Denial {
    /// Creates a denial that names no invalid fields.
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), causes: Vec::new() }
    }
}

impl PendingReview {
    /// Starts a review, with no answers and no groups for the caller.
    pub fn new(review: Review) -> Self {
        let metadata =
            |json: &Value| (!json.is_null()).then(|| field(json, "metadata").unwrap_or_default());
        let (new, old) = (metadata(&review.object), metadata(&review.old_object));
        let (known, waiting) = (Vec::new(), Vec::new());
        Self { review, groups: Vec::new(), received_at: None, new, old, known, waiting }
    }

    /// Sets the caller's groups, through which the caller may own a tenant.
    pub fn with_groups(self, groups: Vec<String>) -> Self {
        Self { groups, ..self }
    }

    /// Sets when the request arrived. The engine's own time stands still while it is idle.
    pub fn received_at(self, time: Timestamp) -> Self {
        Self { received_at: Some(time), ..self }
    }

    /// Sets the charges of the reviews that wait for their turn. A write of the ledger for this
    /// review reserves theirs too, so that they need none.
    pub fn set_waiting(&mut self, charges: Vec<Charge>) {
        self.waiting = charges;
    }

    /// Records the answer to a [`Decision::Ask`], for the next run of the rule.
    pub fn learn(&mut self, topic: Topic, answer: Answer) {
        self.known.push((topic.subject, answer.into()));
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
        Hook::Joining if anchors::lacks_finalizer(&context) => anchors::add_finalizer,
        Hook::Joining
            if pending.review.resource == Resource::namespace_reviews().group_resource() =>
        {
            namespace_review::answer
        }
        // Sources are allowed unchecked while a replica starts, so that teams do not wait.
        Hook::Source if !model.is_ready() => return Decision::Allow(Admitted::default()),
        // This rule uses a dry run and not the model, so it needs no synced cache.
        Hook::Quota => quota::validate_spec,
        _ if let Err(stop) = context.require_synced(TREE) => return *stop,
        Hook::Hierarchy => hierarchy::validate,
        Hook::Anchor => anchors::validate,
        Hook::Namespace => namespaces::validate,
        Hook::Config => config::validate,
        Hook::Source => objects::validate_source,
        Hook::Copy => objects::validate_copy,
        Hook::Usage => quota::validate_usage,
        Hook::Tenant if HostKind::of(&pending.review.resource).is_some() => {
            tenants::validate_hostnames
        }
        Hook::Tenant => match &*pending.review.resource.plural {
            "persistentvolumeclaims" => tenants::validate_claim,
            "persistentvolumes" => tenants::validate_binding,
            _ => tenants::validate,
        },
        Hook::Joining if metadata.namespace.is_some() => tenants::fill_in,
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
        Hook::Tenant if HostKind::of(&pending.review.resource).is_some() => {
            Some(tenants::LEDGER.into())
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
