//! TenantOwners, and their status.

use coppice_api::{
    Name, Selector, StringMap,
    tenant::{Owner, Subject, TenantOwnerStatus},
};

use crate::{
    conditions::{self, READY},
    observe::Custom,
    plan::{Key, Patch, View, Write},
};

#[derive(Debug)]
pub(crate) struct OwnerObject {
    pub object: Custom<Owner, TenantOwnerStatus>,
    pub labels: StringMap,
}

impl OwnerObject {
    pub fn subject(&self) -> Result<Subject, String> {
        self.object.spec.as_ref().map_err(String::clone)?.subject().map_err(|e| e.to_string())
    }

    /// Not even an empty selector picks one without labels. Nor may a finalizer keep access alive.
    pub(super) fn is_picked_by(&self, selector: &Selector) -> bool {
        !self.labels.is_empty() && !self.object.terminating() && selector.matches(&self.labels)
    }

    pub(super) fn asks_the_same_as(&self, other: &Self) -> bool {
        self.labels == other.labels && self.object.asks_the_same_as(&other.object)
    }
}

pub(crate) fn plan_owner(view: View<'_>, name: &Name) -> Option<Write> {
    let model = view.model;
    let owner = model.tenants.owner(name)?;
    let Custom { stamp, generation, status: stored, .. } = &owner.object;
    let (tenants, ready): (Vec<Name>, _) = match owner.subject() {
        Ok(subject) => (
            model.tenants.by_owner.get(&subject).cloned().collect(),
            conditions::holds(READY, READY, "The list of tenants is up to date"),
        ),
        Err(cause) => {
            let message = format!("It owns nothing until the spec is corrected: {cause}");
            (Vec::new(), conditions::not_ready("IncompleteSubject", &message))
        }
    };
    let mut patch = Patch::default();
    patch.set_list(("status", "tenants"), &stored.tenants, &tenants);
    patch.set_readiness(
        ready,
        *generation,
        (stored.observed_generation, &stored.conditions),
        view.now,
    );
    Write::patch_status(model, &Key::TenantOwner(name.clone()), stamp, patch)
}
