//! Explains the objects that a tenant, a package or a hierarchical quota provides.

use coppice_api::{Name, Resource, keys};

use super::{Case, Cause, Explanation};
use crate::{
    features::PRODUCERS,
    plan::Producer,
    query::{quota, tenancy},
    state::{
        objects::{KnownKind, Level, Provider},
        packages,
    },
    types::Stream,
};

impl Case<'_> {
    /// Explains Coppice's own kinds, which act on a subtree from where they are and need no copies.
    pub(super) fn of_the_tree(&self) -> Option<Explanation> {
        let (resource, is_here) = (&*self.inquiry.kind.resource, self.present.is_some());
        if *resource == Resource::hierarchies() {
            let reason = "It holds the namespace's place in the tree. Coppice makes one for a parent, a child or a condition.";
            return Some(Explanation::new(Cause::Own, reason).unless("Use `kubectl hns set`."));
        }
        let is_ours = keys::is_our_group(&resource.group);
        let mut holders = self.lineage.ancestors.iter().map(|node| &node.name);
        let from = holders.find(|name| is_ours && !is_here && self.json(name).is_some())?;
        let reason =
            format!("The one in {from:?} acts from there, on that subtree, and needs no copy.");
        let found =
            Explanation::new(Cause::Exclusion, reason).unless(format!("Edit it in {from:?}."));
        let is_copied = self.inquiry.knows_modes && self.sources.mode.propagates();
        (!is_copied).then(|| Explanation { path: self.path_from(from), ..found })
    }

    pub(super) fn quota(&self) -> Option<Explanation> {
        let (model, node, name) = (self.model, self.lineage.node, &self.inquiry.name);
        if *self.inquiry.kind.resource != Resource::resource_quotas()
            || !name.starts_with(keys::GENERATED_QUOTA_NAME)
        {
            return None;
        }
        let stored = model.quotas.generated(&node.name, name);
        let limits = (quota::applicable(model, node).into_iter())
            .filter(|it| {
                stored.is_none_or(|stored| stored.spec.scope_selector == it.spec.scope_selector)
            })
            .map(|it| {
                format!(
                    "HierarchicalResourceQuota {:?} in {:?} applies here.",
                    it.name, it.namespace
                )
            });
        let cause = match stored.is_none() && quota::wanted(model, node).contains_key(name) {
            true => Cause::Pending,
            false => Cause::Quota,
        };
        let reason = "A ResourceQuota of this name carries out the hierarchical quotas of one scope, if any applies.";
        Some(
            Explanation::new(cause, reason)
                .and(limits)
                .unless("Change a HierarchicalResourceQuota here or above."),
        )
    }

    /// Explains an object that a producer provides in this namespace itself, and not by a copy.
    pub(super) fn desired(&self) -> Option<Explanation> {
        let (model, node, name) = (self.model, self.lineage.node, &self.inquiry.name);
        let (resource, mut watched) = (&self.inquiry.kind.resource, model.kinds.iter());
        let kind = KnownKind::of(resource);
        let stream = watched
            .find(|(_, it)| it.api.is_same_kind(resource))
            .map(|(id, _)| Stream::Objects(id));
        let wants_it = |producer: &&dyn Producer| {
            stream.is_some_and(|stream| producer.names(model, node, stream).contains(name))
        };
        let provider = match self.present.and_then(|present| present.provider()) {
            Some(provider) => provider,
            None if self.present.is_some_and(|present| present.is_copy()) => return None,
            None if let Some(producer) = PRODUCERS.into_iter().find(wants_it) => {
                producer.provider()?
            }
            None if kind.is_some_and(|kind| self.is_installed(kind)) => Provider::Package,
            None => return self.rule_behind(),
        };
        let found = match provider {
            Provider::Tenant => self.rule_behind().or_else(|| self.tenant_behind(&node.name))?,
            Provider::Package => self.package_behind(kind?),
        };
        Some(match self.present {
            Some(present) if present.is_ours() => found,
            Some(_) => found.overruled_by(
                Explanation::new(
                    Cause::Collision,
                    "But this one is the namespace's own, and keeps that out.",
                )
                .unless("Rename or delete it."),
            ),
            None if kind == Some(KnownKind::RoleBinding) && Level::named(name).is_some() => {
                Explanation { remedies: Vec::new(), ..found }.unless("Give someone that role here.")
            }
            None => Explanation { cause: Cause::Pending, ..found },
        })
    }

    /// Explains an object that is named after a tenant, as provided in the root `home`.
    pub(super) fn tenant_behind(&self, home: &Name) -> Option<Explanation> {
        let name = &self.inquiry.name;
        let tenant = tenancy::tenant_named_in(name)?;
        let Some(found) = self.model.tenants.live(tenant).filter(|it| it.root() == home) else {
            let reason = format!(
                "Tenant {tenant:?} provided it in {home:?}. That is gone, or you may not read it."
            );
            let remedy = "Change the Tenant. Without one, an administrator can delete the object in that namespace.";
            return Some(Explanation::new(Cause::Tenant, reason).unless(remedy));
        };
        let provides = Explanation::new(
            Cause::Tenant,
            format!("Tenant {tenant:?} provides it in its root, {home:?}."),
        );
        let grant = found.entry.grants.bindings.get(name).map(|grant| {
            let via =
                grant.via.as_ref().map(|owner| format!(", an owner through TenantOwner {owner:?}"));
            format!(
                "It gives the role {:?} to {} {:?}{}.",
                grant.role,
                grant.subject.kind,
                grant.subject.name,
                via.unwrap_or_default()
            )
        });
        Some(
            provides
                .and(grant)
                .unless(format!("Change the Tenant: `kubectl edit tenant {tenant}`.")),
        )
    }

    /// Whether an install's record lists the object. A team may be unable to read the Package.
    fn is_installed(&self, kind: KnownKind) -> bool {
        let title = packages::title(kind, &self.inquiry.name);
        let mut installs = self.model.packages.installs_in(&self.inquiry.namespace);
        installs.any(|(_, install)| install.record().is_some_and(|it| it.objects.contains(&title)))
    }

    fn package_behind(&self, kind: KnownKind) -> Explanation {
        let name = &self.inquiry.name;
        let (title, is_access) = (packages::title(kind, name), Level::named(name).is_some());
        let homes = self.lineage.chain().take(if is_access { usize::MAX } else { 1 });
        let installs = homes
            .flat_map(|node| self.model.packages.installs_in(&node.name))
            .filter_map(|(id, install)| {
                let record =
                    install.record().filter(|it| is_access || it.objects.contains(&title))?;
                Some(format!(
                    "PackageInstall {:?} in {:?} has installed {}.",
                    id.name, id.namespace, record.package
                ))
            });
        let reason = match is_access {
            true => {
                "It opens the kinds of installed packages to those who hold admin, edit or view here, if anyone does."
            }
            false => "It is part of a package's controller.",
        };
        Explanation::new(Cause::Package, reason)
            .and(installs)
            .unless("Change or delete the install: `coppice package uninstall`.")
    }
}
