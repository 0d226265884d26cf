//! The checks for every new namespace of a tenant, whether it comes from a Namespace, an anchor or
//! a nested Tenant's root.

use coppice_api::{
    KeyValue, Name, Resource, StringMap, keys,
    tenant::{ExtraMetadata, Isolation, NameReservation},
};
use serde_json::json;

use super::{
    OWNERSHIP,
    joining::{is_named_after, prefix_scope},
};
use crate::{
    admission::context::{AdmissionContext, AdmissionResult, Subject, deny, unchecked},
    guardrails,
    plan::Key,
    query::{
        tenancy::{self, Tenancy},
        tree::Inherited,
    },
    state::{
        forest::{Node, Requested},
        tenants::Tenant,
    },
    types::{Outcome, Request, Stream, Verb},
};

pub(super) struct NewNamespace<'n, 'a> {
    pub name: &'n Name,
    pub tenancies: &'n [Tenancy<'a>],
    /// The labels and annotations that the team chose, then all that the namespace will have. They
    /// are given only if Coppice creates the namespace, since no admission policy checks it then.
    pub keys: Option<[&'n ExtraMetadata; 2]>,
}

impl<'a> AdmissionContext<'a> {
    /// Checks the namespace that an anchor requests, which does not exist yet.
    pub fn validate_anchored(
        &self,
        name: &Name,
        parent: &'a Node,
        requested: Requested<'_>,
    ) -> AdmissionResult<()> {
        let (model, mut born) = (self.model, Inherited::default());
        if !model.tenants.are_in_use() {
            return Ok(());
        }
        let lineage = model.forest.lineage(parent);
        let tenancies = tenancy::around(&lineage);
        born.add(&model.settings, name, requested);
        born.add_lineage(model, &lineage);
        born.add_defaults(model, name, &tenancies);
        born.add_tenants(model, name, &tenancies);
        let all = ExtraMetadata { labels: born.labels, annotations: born.annotations };
        let keys = Some([&chosen(Requested::default(), requested), &all]);
        self.validate_new_namespace(&NewNamespace { name, tenancies: &tenancies, keys })
    }

    /// Applies the tenants' forbidden keys to requests for managed labels and annotations. Coppice
    /// writes those to the Namespace itself, so they would otherwise escape the ban.
    pub fn validate_requested_keys(
        &self,
        old: Requested<'_>,
        new: Requested<'_>,
    ) -> AdmissionResult<()> {
        let (node, set) = (self.model.forest.node(self.namespace), chosen(old, new));
        let dropped = chosen(new, old).labels;
        let has_changed = set != ExtraMetadata::default() || !dropped.is_empty();
        let Some(node) = node.filter(|_| has_changed) else { return Ok(()) };
        let tenancies = tenancy::around_node(self.model, node);
        self.live_tenants(&tenancies)?.into_iter().try_for_each(|tenant| {
            self.refuse_selected_labels(tenant, set.labels.keys().chain(dropped.keys()))?;
            self.refuse_banned_keys(tenant, &set)
        })
    }

    pub(super) fn refuse_banned_keys(
        &self,
        tenant: Tenant<'_>,
        set: &ExtraMetadata,
    ) -> AdmissionResult<()> {
        let mut options = tenant.spec.namespace_options.clone();
        options.required_metadata = ExtraMetadata::default();
        let by_a_rule = || {
            self.fault_anywhere(
                tenant,
                tenancy::rules::NAMESPACE,
                &guardrails::rules::pairs(set),
                None,
            )
        };
        match guardrails::metadata_fault(&options, set, set).or_else(by_a_rule) {
            Some(fault) if !self.administers_tenants()? => self.refuse_for(tenant, &fault),
            _ => Ok(()),
        }
    }

    pub(super) fn refuse_for<T>(&self, tenant: Tenant<'_>, why: &str) -> AdmissionResult<T> {
        self.deny_confirmed([tenant.key()], 403, format!("tenant {:?}: {why}", tenant.name))
    }

    /// Checks a new namespace against its tenants. This reserves the name, so call it last.
    pub(super) fn validate_new_namespace(
        &self,
        new_namespace: &NewNamespace<'_, 'a>,
    ) -> AdmissionResult<()> {
        let NewNamespace { name, tenancies, keys } = *new_namespace;
        self.refuse_claimed_name(name, tenancies)?;
        self.refuse_controllers_namespace(name)?;
        // Read the Tenants live: a limit set a moment ago must hold, and the ledger write is
        // conditional on their resourceVersions.
        tenancies
            .iter()
            .try_for_each(|tenancy| self.current(Key::Tenant(tenancy.tenant.into())))?;
        if let Some(tenant) =
            tenancies.iter().filter_map(|t| t.object(self.model)).find(|t| !t.is_live())
        {
            return self.refuse_for(tenant, "it is being deleted");
        }
        self.refuse_foreign_prefix(name, tenancies)?;
        let live = self.live_tenants(tenancies)?;
        for &tenant in &live {
            if tenant.spec.cordoned && !self.administers_tenants()? {
                return self.refuse_for(tenant, "it is cordoned");
            }
            // Without the parent tenant, its namespace quota can no longer be enforced.
            if let Some(why) = tenancy::missing_parent(self.model, tenant)
                && !self.administers_tenants()?
            {
                return self.refuse_for(tenant, &why);
            }
            let prefix = format!("{}-", tenant.name);
            if tenant.spec.force_tenant_prefix && !name.starts_with(&prefix) {
                return self.refuse_for(
                    tenant,
                    &format!("the name of a namespace must begin with {prefix:?}"),
                );
            }
            let options = &tenant.spec.namespace_options;
            let fault = |[set, all]: [&ExtraMetadata; 2]| {
                guardrails::metadata_fault(options, set, all)
                    .or_else(|| self.fault_of_new_namespace(tenant, name, set, all))
            };
            if let Some(fault) = keys.and_then(fault)
                && !self.administers_tenants()?
            {
                return self.refuse_for(tenant, &fault);
            }
        }
        self.find_room_for(name, &live)
    }

    /// Denies a name that would capture another tenant's orphans, root or service
    /// accounts.
    fn refuse_claimed_name(&self, name: &Name, tenancies: &[Tenancy<'_>]) -> AdmissionResult<()> {
        self.require_synced(OWNERSHIP)?;
        let store = &self.model.tenants;
        self.validate_tenants_orphans(name, tenancies.first().map(|tenancy| tenancy.tenant))?;
        if store.by_root.get(name).next().is_some() {
            return deny(409, format!("the name {name:?} is taken by a Tenant, for its root"));
        }
        let is_within = |owned: &Name| {
            let chain = store.chain(owned);
            tenancies.first().is_some_and(|here| chain.iter().any(|t| **t.name == *here.tenant))
        };
        let owned = self.owned_tenants();
        if store.owned_from(name).any(|tenant| !is_within(tenant) && !owned.contains(tenant)) {
            let what = format!(
                "a service account of {name:?} owns another tenant, so creating that namespace"
            );
            self.require_tenant_rights(&what)?;
        }
        Ok(())
    }

    /// Denies a name that begins with another tenant's, if either of the two is isolated.
    fn refuse_foreign_prefix(&self, name: &Name, tenancies: &[Tenancy<'_>]) -> AdmissionResult<()> {
        let model = self.model;
        let Some(nearest) = tenancies.first() else { return Ok(()) };
        let stems = name.rmatch_indices('-').filter_map(|(end, _)| name.get(..end));
        let mut named =
            [name.as_str()].into_iter().chain(stems).filter_map(|it| model.tenants.live(it));
        let is_ours = |tenant: &Name| tenancies.iter().any(|ours| *ours.tenant == **tenant);
        let longest = named.find(|it| prefix_scope(model, it.name).is_none_or(is_ours));
        let (other, their_level) = match longest {
            Some(it) if is_ours(it.name) => return Ok(()),
            Some(it) => (it.name.clone(), tenancy::isolation_of(model, it)),
            None if is_named_after(name, keys::CANARY) => (keys::CANARY.into(), Isolation::None),
            None => return Ok(()),
        };
        if tenancy::isolation(model, tenancies).max(their_level) == Isolation::None {
            return Ok(());
        }
        let message = format!(
            "tenant {:?}: the name {name:?} has the prefix of another tenant, {other:?}; choose another name",
            nearest.tenant
        );
        self.deny_confirmed([Key::Tenant(other)], 403, message)
    }

    fn find_room_for(&self, name: &Name, tenants: &[Tenant<'_>]) -> AdmissionResult<()> {
        let mut unreserved = None;
        for &tenant in tenants {
            let Some(quota) = tenant.spec.namespace_options.quota else { continue };
            self.require_synced([Stream::Anchors])?;
            if self.has_written(&tenant.key())? {
                continue;
            }
            let committed = tenancy::committed(self.model, tenant);
            if !committed.contains(name) && committed.len() >= quota as usize {
                let why = format!("its quota of {quota} namespaces, the root included, is used up");
                return self.refuse_for(tenant, &why);
            }
            unreserved = Some(tenant);
        }
        match unreserved.filter(|_| !self.pending.review.dry_run) {
            Some(outermost) => self.reserve_name(name, outermost),
            None => Ok(()),
        }
    }

    /// Writes the reservation to the Tenant's ledger, and never returns `Ok`. After the write the
    /// rule runs again, and goes on to the next tenant.
    fn reserve_name(&self, name: &Name, tenant: Tenant<'_>) -> AdmissionResult<()> {
        let object = &tenant.entry.object;
        let write = || {
            let mut reservations = object.status.reservations.clone();
            reservations.retain(|earlier| earlier.name != *name);
            reservations.push(NameReservation {
                name: name.clone(),
                revision: object.preconditions.revision.0,
            });
            let patch = json!({"metadata": object.preconditions.to_json(), "status": {"reservations": reservations}});
            let verb = Verb::PatchStatus(tenant.name.clone(), patch.into());
            Request { resource: Resource::tenants().into(), namespace: None, verb }
        };
        match self.send(Subject::Write(tenant.key(), object.preconditions.revision), write)? {
            // Another writer came first. Count again once the cache shows its write.
            Outcome::Refused(404 | 409, _) => self.wait_unless(false),
            failure => unchecked(failure),
        }
    }
}

/// Returns the labels and annotations that are in `new` and not in `old`.
fn chosen(old: Requested<'_>, new: Requested<'_>) -> ExtraMetadata {
    let added = |old: &[KeyValue], new: &[KeyValue]| -> StringMap {
        new.iter().filter(|e| !old.contains(e)).map(|e| (e.key.clone(), e.value.clone())).collect()
    };
    ExtraMetadata {
        labels: added(old.labels, new.labels),
        annotations: added(old.annotations, new.annotations),
    }
}
