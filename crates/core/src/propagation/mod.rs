//! Which object a namespace should hold, and the write that gets it there.
//!
//! [`inherit`], the tenants and the packages are producers. They answer "what should be here?" and
//! know nothing of writes. [`plan`] compares that answer with what is there, and alone writes it.

mod content;
mod eligibility;
mod evidence;
mod inherit;
mod per_kind;
mod provided;
pub(crate) mod rbac;
mod slot;
mod store;

use crate::{
    conditions::Reason,
    findings::Finding,
    model::Model,
    plan::{ObjectKey, Plan},
};
pub use content::is_claim;
pub(crate) use content::{CopyBody, Digest, read};
pub(crate) use eligibility::{Exclusion, Freeze, Offer};
pub(crate) use evidence::completeness;
pub(crate) use inherit::{Bar, Sources};
pub(crate) use per_kind::Class;
pub use per_kind::is_forbidden_update;
pub(crate) use provided::{ProvidedKind, Provider, Provision};
use slot::Slot;
pub(crate) use store::{Fingerprint, Object, Store};

const FAILED: [Reason; 2] = [Reason::CannotUpdateObject, Reason::CannotPropagateObject];

pub(crate) fn plan(model: &Model, key: &ObjectKey) -> Plan {
    let Some(slot) = Slot::find(model, key) else {
        return Plan::default();
    };
    let mut findings = Vec::new();
    if slot.collides() {
        let reasons = [Reason::OwnObjectKept, Reason::BlockedByDescendant];
        findings = slot.findings(reasons, "the destination has its own object of this name");
    } else if slot.is_held() {
        findings = slot.findings(FAILED, "the copy is being deleted, and a finalizer holds it");
    }
    findings.extend(slot.frozen());
    Plan { write: slot.write(), findings }
}

/// What to tell users when the object's write fails for `cause`.
pub(crate) fn complaints(model: &Model, key: &ObjectKey, cause: &str) -> Vec<Finding> {
    Slot::find(model, key).map_or_else(Vec::new, |slot| slot.findings(FAILED, cause))
}
