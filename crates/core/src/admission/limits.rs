//! The limits on what one team can ask of the controller. Only growth is refused, so whatever is
//! stored keeps working.

use coppice_api::{
    Name,
    tenant::{Owner, TenantSpec},
};

use super::context::{AdmissionContext, AdmissionResult, deny};
use crate::{
    query::{sources, team, tenancy},
    state::{Kind, forest::Node, objects::Object, templates, tenants::rules},
    types::serialise,
};

/// An owner has this many roles by default. Each further one counts as a further subject.
const DEFAULT_ROLES: usize = 2;
/// About the size of a RoleBinding that comes from a Tenant, without its subject and metadata.
const BINDING_BYTES: usize = 500;
/// A tree that is in no tenant may hold many teams. So that one cannot stop the others' work by
/// reaching the limit, growth by less than this fraction of it is never refused there.
const SMALL_GROWTH: u64 = 1_000;

impl<'a> AdmissionContext<'a> {
    /// Checks the copies of the source under review, which `read` decodes.
    pub fn limit_source(&self, kind: &Kind, read: impl FnOnce() -> Object) -> AdmissionResult<()> {
        let home = self.model.forest.node(self.namespace).filter(|it| !it.children.is_empty());
        let Some(home) = home else { return Ok(()) };
        let bytes = |source: &Object| {
            let offer = sources::offer(kind.mode, source);
            offer.map_or(0, |offer| team::bytes_of_source(self.model, home, offer))
        };
        let before = kind.objects.source(self.namespace, &self.metadata.name).map_or(0, bytes);
        self.limit_change(home, before, bytes(&read()))
    }

    /// Checks the copies that `count` namespaces get when they come below `above`, nearest first.
    pub fn limit_new_descendants(&self, above: &[&'a Node], count: usize) -> AdmissionResult<()> {
        // Sources above a tenant are not the team's, and neither is the limit that they count for.
        let tenant = above.iter().rposition(|it| it.root_of().is_some());
        let homes = above.iter().take(tenant.map_or(above.len(), |root| root + 1));
        let offers = homes.flat_map(|home| team::offers(self.model, home));
        let certain = offers.filter(|offer| offer.selector.selects_everything());
        let templated = above.iter().map(|it| team::bytes_of_templates(self.model, it, count));
        let growth = certain.map(|offer| team::bytes(offer, count)).chain(templated).sum();
        above.first().map_or(Ok(()), |parent| self.limit_growth(parent, growth))
    }

    /// Checks the copies that a subtree gets from those of `above` that are new to it.
    pub fn limit_move(&self, top: &Node, above: &[&'a Node]) -> AdmissionResult<()> {
        let (forest, mut above) = (&self.model.forest, above.to_vec());
        let old = forest.declared_chain(top);
        let shared = old.iter().rev().zip(above.iter().rev()).take_while(|(a, b)| a.name == b.name);
        above.truncate(above.len() - shared.count());
        self.limit_new_descendants(&above, forest.subtree(&top.name).len())
    }

    /// Checks the subjects of the Tenant under review, and the objects that its namespaces get.
    pub fn limit_tenant(&self, old: &TenantSpec, new: &TenantSpec) -> AdmissionResult<()> {
        let (model, name) = (self.model, &self.metadata.name);
        let [before, after] = [old, new].map(|spec| Demand::of(self, name, spec));
        let limit = model.options.max_tenant_subjects;
        if after.subjects > limit.max(before.subjects) {
            let message = format!(
                "tenant {name:?} would have {} subjects, and the limit is {limit}; name groups in place of their \
                 members, or have the controller's --max-tenant-subjects raised",
                after.subjects
            );
            return deny(403, message);
        }
        let parent = || tenancy::root_of(model, new.parent.as_ref()?);
        let Some(home) = tenancy::root_of(model, name).or_else(parent) else { return Ok(()) };
        let namespaces = model.tenants.members(name).count().max(1) as u64;
        self.limit_change(home, before.bytes * namespaces, after.bytes * namespaces)
    }

    /// Lets an object grow by a tenth, so that a team at its limit can still renew a certificate.
    fn limit_change(&self, home: &Node, before: u64, after: u64) -> AdmissionResult<()> {
        let growth = after.saturating_sub(before);
        if growth > before / 10 { self.limit_growth(home, growth) } else { Ok(()) }
    }

    fn limit_growth(&self, home: &Node, growth: u64) -> AdmissionResult<()> {
        let (root, limit) = (team::root(self.model, home), self.model.options.max_team_copy_bytes);
        if growth <= if root.root_of().is_some() { 0 } else { limit / SMALL_GROWTH } {
            return Ok(());
        }
        let total = growth + team::bytes_of_team(self.model, root, limit.saturating_sub(growth));
        if total <= limit {
            return Ok(());
        }
        let [total, limit] = [total, limit].map(|bytes| bytes as f64 / f64::from(1 << 20));
        let message = format!(
            "the sources in and below {:?} would multiply into {total:.1} MiB of copies, and the limit is {limit:.1} MiB; \
             narrow large sources with a selector, or have the controller's --max-team-copy-bytes raised",
            root.name
        );
        deny(403, message)
    }
}

/// What a Tenant asks for.
struct Demand {
    subjects: usize,
    /// About how large the objects are that each of its namespaces gets.
    bytes: u64,
}

impl Demand {
    fn of(context: &AdmissionContext<'_>, name: &Name, spec: &TenantSpec) -> Self {
        let (mut subjects, mut bytes) = (0, 0);
        let picked = context.model.tenants.picked_by(name, spec).into_values();
        let picked = picked.filter_map(|owner| owner.object.spec.as_ref().ok());
        for Owner { name, cluster_roles, .. } in spec.owners.iter().chain(picked) {
            subjects += 1 + cluster_roles.len().saturating_sub(DEFAULT_ROLES);
            bytes += cluster_roles.len() * (BINDING_BYTES + name.len());
        }
        for (_, binding) in rules::bindings(spec) {
            let metadata = binding.metadata.labels.iter().chain(&binding.metadata.annotations);
            let each =
                metadata.fold(BINDING_BYTES, |sum, (key, value)| sum + key.len() + value.len());
            subjects += binding.subjects.len();
            bytes +=
                binding.subjects.iter().map(|subject| each + subject.name.len()).sum::<usize>();
        }
        let quotas = rules::quotas(spec).map(|(_, it)| serialise(&rules::quota_spec(it)).0.len());
        bytes += quotas.sum::<usize>();
        let items =
            [&spec.limit_ranges.items, &spec.network_policies.items, &spec.resource_quotas.items];
        bytes += items.into_iter().flatten().map(|item| serialise(item).0.len()).sum::<usize>();
        Self { subjects, bytes: bytes as u64 + templates::bytes_in_each_namespace(spec) }
    }
}
