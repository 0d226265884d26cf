//! Reconciles the status of a TenantOwner.

use coppice_api::Name;

use crate::{
    plan::{Key, Patch, View, Write},
    state::Custom,
    types::conditions::{self, READY},
};

pub(crate) fn plan_owner(view: View<'_>, name: &Name) -> Option<Write> {
    let model = view.model;
    let owner = model.tenants.owner(name)?;
    let Custom { preconditions, generation, status: stored, .. } = &owner.object;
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
    Write::patch_status(model, &Key::TenantOwner(name.clone()), preconditions, patch)
}
