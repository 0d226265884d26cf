//! Explains the objects that come from a Tenant's `spec.objects`.

use coppice_api::{Metadata, keys};

use super::{Case, Cause, Explanation};
use crate::{
    features::tenants::templates::Entry,
    json::field,
    query::tenancy,
    state::{objects::Object, templates::is_marked},
    types::ObjectId,
};

impl Case<'_> {
    /// Explains an object that a template has made, or that an entry names.
    pub(super) fn template(&self) -> Option<Explanation> {
        let (node, resource) = (self.lineage.node, &*self.inquiry.kind.resource);
        let id = ObjectId { namespace: Some(node.name.clone()), name: self.inquiry.name.clone() };
        let tenants = tenancy::around(&self.lineage).into_iter().rev();
        let named = Vec::from_iter(
            (tenants.filter_map(|it| it.live(self.model)))
                .flat_map(|tenant| Entry::all(tenant.name, tenant.spec))
                .filter(|it| it.is_of(resource))
                .filter(|it| match it.is_single() {
                    true => it.single_id(true) == id,
                    false => it.id_in(&node.name).as_ref() == Some(&id),
                }),
        );
        let selecting = named.iter().copied().find(|it| it.is_single() || it.selects(node));
        let stored = self.json(&node.name).and_then(|it| field::<Metadata>(it, "metadata").ok());
        let marked = stored.as_ref().filter(|it| is_marked(resource, it));
        if let Some(tenant) = marked.and_then(|it| it.labels.get(keys::TEMPLATE_OF)) {
            let reason = match selecting.filter(|it| **it.tenant == **tenant) {
                Some(entry) => origin(entry),
                None => format!("Coppice made it from spec.objects of Tenant {tenant:?}."),
            };
            let remedy = match self.model.tenants.entry(tenant) {
                Some(_) => edit(tenant),
                None => format!(
                    "{} If it is deleted, an administrator can hand the object over by removing its labels {} and {}.",
                    edit(tenant),
                    keys::TEMPLATE_OF,
                    keys::PROVIDER
                ),
            };
            return Some(Explanation::new(Cause::Tenant, reason).unless(remedy));
        }
        if !node.is_active() || self.present.is_some_and(Object::is_copy) {
            return None;
        }
        let Some(entry) = selecting else {
            let is_inherited = self.sources.reach(self.model, &self.lineage, &id.name);
            let entry = *named.first().filter(|_| stored.is_none() && !is_inherited)?;
            let reason = "But its namespaceSelector does not match this namespace.".to_owned();
            let found = Explanation::new(Cause::Selector, origin(entry)).and([reason]);
            return Some(found.unless(
                "Have a tenant administrator change the namespace's labels, or the selector.",
            ));
        };
        let found = Explanation::new(Cause::Tenant, origin(entry));
        Some(
            found.overruled_by(match stored {
                Some(_) => Explanation::new(
                    Cause::Collision,
                    "But this one is the namespace's own, and keeps that out.",
                )
                .unless("Rename or delete it."),
                None => self.template_delay(entry),
            }),
        )
    }

    fn template_delay(&self, entry: Entry<'_>) -> Explanation {
        let stored = self.model.tenants.entry(entry.tenant).into_iter();
        let mut conditions = stored.flat_map(|it| &it.object.status.conditions);
        match conditions.find(|it| it.r#type == "ObjectsFailed") {
            Some(it) => {
                let reason = format!("The Tenant reports {}: {}", it.reason, it.message);
                Explanation::new(Cause::RefusedWrite, reason)
                    .unless("Remove that cause, or tell a tenant administrator.")
            }
            None => Explanation::new(Cause::Pending, "Coppice has not got to it yet.")
                .unless("Wait a moment. If it lasts, run `coppice doctor`."),
        }
    }
}

fn origin(entry: Entry<'_>) -> String {
    let (field, tenant) = (entry.field(), entry.tenant);
    match entry.source() {
        Some(source) => format!("Tenant {tenant:?} asks for a copy of {source} in {field}."),
        None => format!("Tenant {tenant:?} has its manifest in {field}."),
    }
}

fn edit(tenant: &str) -> String {
    format!("Change the Tenant: `kubectl edit tenant {tenant}`.")
}
