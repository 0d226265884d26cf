//! Explains the objects that a tenant's rules provide in selected namespaces.

use coppice_api::keys;

use super::{Case, Cause, Explanation};
use crate::{
    query::{tenancy, tree},
    state::objects::KnownKind,
};

impl Case<'_> {
    /// Returns what the Tenant says of the object, if it has the name of such an object.
    pub(super) fn rule_behind(&self) -> Option<Explanation> {
        let (name, here) = (&self.inquiry.name, &self.inquiry.namespace);
        let owner = tenancy::tenant_named_in(name).filter(|_| keys::is_selected_object(name))?;
        let kind = KnownKind::of(&self.inquiry.kind.resource)?;
        let tenancy = tenancy::around(&self.lineage).into_iter().find(|it| it.tenant == owner);
        let labels = tree::metadata(self.model, &self.lineage).labels;
        let tenant = tenancy.and_then(|it| it.live(self.model));
        let edit = format!("Change the Tenant's rules: `kubectl edit tenant {owner}`.");
        let Some((tenant, is_selected)) =
            tenant.and_then(|it| Some((it, it.entry.selected.reaches(kind, name, &labels)?)))
        else {
            let reason = format!(
                "A rule of Tenant {owner:?} provided it. That is gone, or you may not read it."
            );
            return self.present.map(|_| Explanation::new(Cause::Tenant, reason).unless(edit));
        };
        let grant = tenant.entry.selected.bindings.get(name).map(|it| {
            let (role, subject) = (&it.item.role, &it.item.subject);
            format!("It gives the role {role:?} to {} {:?}.", subject.kind, subject.name)
        });
        let (cause, verb) = match is_selected {
            true => (Cause::Tenant, "matches"),
            false => (Cause::Selector, "does not match"),
        };
        let reason = format!(
            "A rule of Tenant {owner:?} provides it in selected namespaces, and its namespaceSelector {verb} {here:?}."
        );
        let relabel = format!("Have a tenant administrator change the labels of {here:?}.");
        Some(Explanation::new(cause, reason).and(grant).unless(edit).unless(relabel))
    }
}
