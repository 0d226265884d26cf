//! The producer of the RoleBindings and ResourceQuotas of rules that have a namespace selector.
//!
//! Each selected namespace gets an object of its own, since the root need not be selected.

use std::cell::LazyCell;

use coppice_api::{Name, keys};
use serde_json::{Value, json};

use super::objects::{awaits_root, binding, named_items};
use crate::{
    plan::{DesiredObject, Key, Producer, Since, SyncRequirement, evidence},
    query::{
        tenancy::{around, tenant_named_in},
        tree,
    },
    state::{
        Model,
        forest::{Lineage, Node},
        objects::{KnownKind, Provider},
        tenants::{Tenant, rules},
    },
    types::Stream,
};

const KINDS: [KnownKind; 2] = [KnownKind::RoleBinding, KnownKind::ResourceQuota];

fn fields(tenant: Tenant<'_>, kind: KnownKind, name: &str) -> Option<Value> {
    let selected = &tenant.entry.selected;
    Some(match kind {
        KnownKind::RoleBinding => binding(&selected.bindings.get(name)?.item),
        _ => json!({"spec": rules::quota_spec(&selected.quotas.get(name)?.item)}),
    })
}

/// Whether the namespace lacks a restriction of the tenant's. The order of its writes covers only
/// copies whose source exists, and this grant has no source in the root to wait for that.
fn awaits_copies(model: &Model, tenant: Tenant<'_>, namespace: &str) -> bool {
    [KnownKind::LimitRange, KnownKind::NetworkPolicy, KnownKind::ResourceQuota].into_iter().any(
        |kind| {
            let store = model.kinds.find(kind).map(|(_, kind)| &kind.objects);
            named_items(model, tenant, kind)
                .any(|(name, _)| store.and_then(|it| it.get(namespace, &name)).is_none())
        },
    )
}

pub(crate) struct SelectedObjects;

impl Producer for SelectedObjects {
    fn provider(&self) -> Option<Provider> {
        Some(Provider::Tenant)
    }

    fn names(&self, model: &Model, node: &Node, kind: Stream) -> Vec<Name> {
        let kind = model.kinds.known_in(kind).filter(|it| KINDS.contains(it));
        let Some(kind) = kind.filter(|_| model.tenants.are_in_use()) else { return Vec::new() };
        let lineage = model.forest.lineage(node);
        let labels = LazyCell::new(|| tree::metadata(model, &lineage).labels);
        let mut names = Vec::new();
        for tenant in around(&lineage).into_iter().filter_map(|it| it.live(model)) {
            let selected = &tenant.entry.selected;
            let is_wanted = |name: &&Name| selected.reaches(kind, name, &labels) == Some(true);
            names.extend(selected.names(kind).filter(is_wanted).cloned());
        }
        names
    }

    fn desired(
        &self,
        model: &Model,
        kind: Stream,
        lineage: &Lineage<'_>,
        name: &str,
    ) -> Option<DesiredObject> {
        let owner = tenant_named_in(name).filter(|_| keys::is_selected_object(name))?;
        let kind = model.kinds.known_in(kind).filter(|it| KINDS.contains(it))?;
        let is_quota = kind == KnownKind::ResourceQuota;
        let mut desired = DesiredObject::nothing(self);
        desired.needs.push(SyncRequirement::object(&Key::Tenant(owner.into()), Since::Marked));

        let tenancies = around(lineage);
        let from_root = tenancies.iter().position(|it| it.tenant == owner);
        let from_root = from_root.and_then(|index| tenancies.get(index..)).unwrap_or_default();
        let Some(tenancy) = from_root.first() else { return Some(desired) };
        let Some(tenant) = tenancy.live(model) else {
            // Restrictions outlast their Tenant.
            desired.stays = is_quota;
            return Some(desired);
        };
        let labels = tree::metadata(model, lineage).labels;
        let Some(is_selected) = tenant.entry.selected.reaches(kind, name, &labels) else {
            return Some(desired);
        };
        desired.needs.extend(evidence::of_namespace_labels(model, lineage));
        if is_selected {
            desired.fields = fields(tenant, kind, name);
            desired.is_premature = !is_quota
                && (awaits_root(model, tenant, from_root)
                    || awaits_copies(model, tenant, &lineage.node.name));
        } else {
            // The labels from ancestors that have yet to be restored are unknown.
            desired.stays = is_quota && !lineage.is_whole();
        }
        Some(desired)
    }
}
