//! A Tenant's finalizer and status, and the ledger that makes its namespace quota exact.
//!
//! Before a replica admits a namespace, it adds the name to `status.reservations` by
//! compare-and-swap. The write that removes a name adds it to `status.namespaces`, so any version
//! of the status accounts for all that was admitted before it, however far other watches lag.

use coppice_api::{
    Condition, Name, keys,
    tenant::{DeletionPolicy, NameReservation, TenantState},
};
use serde_json::json;

use super::{root::wanted_parent, templates};
use crate::{
    features::anchors,
    plan::{Key, Patch, Since, SyncCheck, SyncRequirement, View, Write, evidence, objects},
    query::{
        deletion,
        tenancy::{self, Standing, around_node, awaited, cluster_object_name, lint, members},
        tree,
    },
    state::{Model, forest::Node, referents::Reference, tenants::Tenant},
    types::{
        CREATE_TIMEOUT, Stream, after,
        conditions::{self, READY, examples, not_ready},
    },
};

const PROVISIONING: &str = "Provisioning";
const MISSING_REFERENCES: &str = "MissingReferences";

pub(crate) fn plan_tenant(view: View<'_>, name: &Name) -> Option<Write> {
    let (model, key) = (view.model, Key::Tenant(name.clone()));
    let object = &model.tenants.entry(name)?.object;
    let (stored, mut patch, mut needs) = (&object.status, Patch::default(), Vec::new());
    let tenant = model.tenants.get(name);

    let hold = tenant.is_some_and(|tenant| needs_finalizer(model, tenant));
    if let Some(finalizers) = object.finalizers_with(keys::TENANT_FINALIZER, hold) {
        patch.set("metadata", "finalizers", json!(finalizers));
        if tenant.is_some_and(|tenant| tenancy::takes_namespaces_along(model, tenant)) {
            needs.push(namespaces_are_current());
        }
        return Some(Write::patch(model, &key, &object.preconditions, patch)?.needing(needs));
    }
    let hold = templates::needs_finalizer(model, name, object);
    if let Some(finalizers) = object.finalizers_with(keys::TEMPLATE_FINALIZER, hold) {
        patch.set("metadata", "finalizers", json!(finalizers));
        return Write::patch(model, &key, &object.preconditions, patch);
    }

    let ready = match (tenant, &object.spec) {
        (Some(tenant), _) => {
            set_members(view, tenant, &mut patch, &mut needs);
            templates::set_kinds(model, tenant, &mut patch);
            readiness(view, tenant, &mut needs)
        }
        (None, spec) => {
            let cause = spec.as_ref().err()?;
            not_ready("Unreadable", &format!("The spec cannot be read; correct it: {cause}"))
        }
    };
    let owners = model.tenants.entry(name)?.grants.listed();
    patch.set_list(("status", "owners"), &stored.owners, &owners);
    let mut wanted = conditions::observed(ready, object.generation, &stored.conditions, view.now);
    let warnings = tenant.map(|tenant| warnings(model, tenant)).unwrap_or_default();
    wanted.extend(conditions::dated(warnings, &stored.conditions, view.now));
    let failed = tenant.and_then(|tenant| templates::condition(view, tenant));
    wanted.extend(conditions::dated(Vec::from_iter(failed), &stored.conditions, view.now));
    patch.set_conditions(
        wanted,
        object.generation,
        (stored.observed_generation, &stored.conditions),
    );
    // A reservation lasts for as long as an anchor asks for its name.
    let anchors = (!stored.reservations.is_empty()).then_some(Stream::Anchors);
    Some(
        Write::patch_status(model, &key, &object.preconditions, patch)?
            .needing(needs)
            .resting_on(anchors),
    )
}

/// Returns the conditions for what the spec names in vain. They leave `Ready` alone.
fn warnings(model: &Model, tenant: Tenant<'_>) -> Vec<Condition> {
    let (object, spec) = (&tenant.entry.object, tenant.spec);
    let condition = |r#type: &str, reason: &str, found: Vec<String>| {
        let message =
            (!found.is_empty()).then(|| examples(found.iter().cloned(), found.len(), "; "))?;
        let observed_generation = Some(object.generation);
        Some(Condition { observed_generation, ..conditions::holds(r#type, reason, &message) })
    };
    let references = Reference::all_in(spec);
    let missing = if references.iter().all(|it| model.knows(it.kind)) {
        let unresolved = references.iter().filter(|it| !model.referents.resolve(it, spec));
        let found = unresolved.map(lint::not_found).chain(lint::unmatched_owners(model, spec));
        condition(MISSING_REFERENCES, "NotFound", found.collect())
    } else {
        object.status.conditions.iter().find(|it| it.r#type == MISSING_REFERENCES).cloned()
    };
    let ineffective =
        condition("IneffectiveSettings", "NeverMatches", lint::ineffective(model, spec));
    missing.into_iter().chain(ineffective).collect()
}

fn namespaces_are_current() -> SyncRequirement {
    SyncRequirement { check: SyncCheck::Marker(Stream::Namespaces), since: Since::Marked }
}

fn needs_finalizer(model: &Model, tenant: Tenant<'_>) -> bool {
    if tenant.is_live() {
        let is_defined = model.definition(Stream::Tenants).is_some();
        return is_defined && tenant.spec.deletion_policy == DeletionPolicy::Delete;
    }
    tenancy::takes_namespaces_along(model, tenant) && members(model, tenant).any(Node::is_active)
}

fn set_members(
    view: View<'_>,
    tenant: Tenant<'_>,
    patch: &mut Patch,
    needs: &mut Vec<SyncRequirement>,
) {
    let (model, stored) = (view.model, &tenant.entry.object.status);
    let namespaces: Vec<Name> = members(model, tenant).map(|node| node.name.clone()).collect();
    patch.set_list(("status", "namespaces"), &stored.namespaces, &namespaces);

    let mut reservations: Vec<NameReservation> = stored.reservations.clone();
    reservations.retain(|reservation| namespaces.binary_search(&reservation.name).is_err());
    let is_over = |reservation: &mut NameReservation| {
        let since = tenant.entry.reserved_at.get(reservation);
        since.is_some_and(|&since| after(since, CREATE_TIMEOUT) <= view.now)
            && awaited(model, tenant).all(|name| *name != reservation.name)
    };
    if reservations.extract_if(.., is_over).count() > 0 {
        needs.push(namespaces_are_current());
    }
    patch.set_list(("status", "reservations"), &stored.reservations, &reservations);

    let is_cordoned = model.tenants.chain(tenant.name).iter().any(|t| t.spec.cordoned);
    let state = match (tenant.is_live(), is_cordoned) {
        (false, _) => TenantState::Terminating,
        (true, true) => TenantState::Cordoned,
        (true, false) => TenantState::Active,
    };
    let isolation = Some(tenancy::isolation_of(model, tenant));
    if stored.isolation != isolation {
        patch.set("status", "isolation", json!(isolation));
    }
    let summary = (Some(state), tenant.root(), namespaces.len());
    if (stored.state, &stored.root, stored.size) != summary {
        patch.set("status", "state", json!(state));
        patch.set("status", "root", json!(tenant.root()));
        patch.set("status", "size", json!(namespaces.len()));
    }
}

/// Returns the `Ready` condition, which covers only the root. A stuck member reports its own
/// problem, and does not make the Tenant unready.
fn readiness(view: View<'_>, tenant: Tenant<'_>, needs: &mut Vec<SyncRequirement>) -> Condition {
    let (model, object) = (view.model, &tenant.entry.object);
    if !tenant.is_live() {
        return terminating(model, tenant);
    }
    let current = (object.status.conditions.iter())
        .find(|c| c.r#type == READY && c.observed_generation == Some(object.generation));
    // Findings are incomplete during warm-up, so keep the condition that the last run stored.
    if let Some(stuck) =
        current.filter(|c| c.reason != PROVISIONING && view.progress.is_warming_up())
    {
        return stuck.clone();
    }
    let standing = tenancy::standing(model, tenant);
    if let Some(obstacle) = obstacle(view, tenant, &standing) {
        return obstacle;
    }
    // Once a Tenant is ready, later changes that are still pending do not make it unready.
    let was_ready = current.is_some_and(|condition| condition.status == "True");
    match standing {
        Standing::Held(root) if was_ready || is_provisioned(view, tenant, root) => {
            if !was_ready {
                needs.extend(evidence::completeness(model, root));
            }
            conditions::holds(
                READY,
                READY,
                "The root has its restrictions, and the owners their rights",
            )
        }
        _ => not_ready(
            PROVISIONING,
            "The root and its objects are on their way; if this lasts, see the HNCConfiguration's conditions",
        ),
    }
}

fn is_provisioned(view: View<'_>, tenant: Tenant<'_>, root: &Node) -> bool {
    let name = cluster_object_name(tenant.name);
    let mut cluster_objects = view.model.kinds.cluster_keys(&name);
    anchors::is_settled(view, root)
        && tenancy::knows_classes(view.model, tenant.spec)
        && !templates::are_pending(view, tenant)
        && cluster_objects.all(|key| objects::plan(view, &key).write.is_none())
}

/// Returns the condition for whatever keeps the tenant from being ready, other than pending work.
fn obstacle(view: View<'_>, tenant: Tenant<'_>, standing: &Standing<'_>) -> Option<Condition> {
    let model = view.model;
    let mut halt = None;
    match standing {
        Standing::Refused(reason, message) => return Some(not_ready(reason, message)),
        Standing::Vacant | Standing::Adoptable => {}
        Standing::Held(node) => {
            if let Some(message) = tenancy::missing_parent(model, tenant) {
                return Some(not_ready("ParentMissing", &message));
            }
            halt = tree::halt(model, &model.forest.lineage(node));
            let is_in_place = tenancy::is_in_place(tenant, &around_node(model, node));
            if halt.is_none() && !is_in_place && wanted_parent(model, node).is_none() {
                let message = format!(
                    "Namespace {:?} is not where spec.parent says, and gets no new access; Coppice \
                     cannot move a subnamespace, an external root or one that awaits its parent, nor make a cycle. \
                     Remove that obstacle (`kubectl hns release` frees a subnamespace), or change spec.parent",
                    node.name
                );
                return Some(not_ready("RootMisplaced", &message));
            }
        }
    }
    let mut found = view.findings.problems(tenant.root());
    let problem = halt.or_else(|| found.find(|problem| !problem.reason.is_about_descendants()))?;
    Some(not_ready(&problem.reason.name(), &problem.message))
}

fn terminating(model: &Model, tenant: Tenant<'_>) -> Condition {
    const KEEP: &str = "or set spec.deletionPolicy to Retain";
    let takes_them = tenancy::takes_namespaces_along(model, tenant);
    let remaining = || members(model, tenant).filter(|node| takes_them && node.is_active());
    let is_nested_root = |node: &&Node| node.root_of().is_some_and(|t| t != &**tenant.name);
    let nested: Vec<&Node> = remaining().filter(is_nested_root).collect();
    if !nested.is_empty() {
        let message = format!(
            "The roots of nested tenants, and the namespaces above them, are not deleted with this one: {}. \
             Change their Tenants' spec.parent, delete these namespaces, {KEEP}",
            examples(nested.iter().map(|node| format!("{:?}", node.name)), nested.len(), ", ")
        );
        return not_ready("NestedTenantsRemain", &message);
    }
    if let Some(protection) = remaining().find_map(|it| deletion::recorded_protection(model, it)) {
        let message = format!("The deletion waits, since {protection}. Do so, {KEEP}");
        return not_ready("NamespacesProtected", &message);
    }
    let guarded = remaining().filter(|_| model.forest.has_safeguards());
    let deadlines = guarded.flat_map(|it| [tenancy::grace_end(model, it), it.deletion().deadline]);
    let message = deadlines.flatten().max().map_or("The Tenant is being deleted".into(), |last| {
        format!("Its namespaces will be deleted by {last}; to keep them, set spec.deletionPolicy to Retain")
    });
    not_ready("Terminating", &message)
}
