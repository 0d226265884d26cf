//! Plans every write of a copy or of a producer's object.
//!
//! The ancestors' sources and the producers give a namespace's desired objects. [`plan`] compares
//! one of those with the cached object, and returns the write.

mod generated_quota;
mod slot;

use super::{
    findings::Finding,
    write::{Plan, View},
};
use crate::types::{ObjectKey, conditions::Reason};
pub(crate) use generated_quota::plan_generated_quota;
use slot::Slot;

const FAILED: [Reason; 2] = [Reason::CannotUpdateObject, Reason::CannotPropagateObject];

/// Compares one object with its desired state, and returns the write and any findings.
pub(crate) fn plan(view: View<'_>, key: &ObjectKey) -> Plan {
    let Some(slot) = Slot::find(view, key) else {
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

/// Returns the findings to report when the object's write fails with `cause`.
pub(crate) fn failure_findings(view: View<'_>, key: &ObjectKey, cause: &str) -> Vec<Finding> {
    Slot::find(view, key).map_or_else(Vec::new, |slot| slot.findings(FAILED, cause))
}
