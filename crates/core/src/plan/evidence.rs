//! The sync barriers to pass before writing an object, or before reporting that none is missing.

use coppice_api::Mode;

use super::{
    key::Key,
    sync::{Since, SyncCheck, SyncRequirement},
};
use crate::{
    query::tenancy::{self, Tenancy},
    state::{
        Health, Kind, Model,
        forest::{Lineage, Node},
        objects::{Class, KnownKind},
    },
    types::{KindId, Stream},
};

/// Returns the sync barriers that confirm that the cache knows every copy that a namespace needs.
pub(crate) fn completeness(model: &Model, node: &Node) -> Vec<SyncRequirement> {
    let lineage = model.forest.lineage(node);
    let since = Since::Tick(lineage.changed_at());
    let mut needs = of_sources(model, &lineage, since, |_, _| true);
    needs.push(SyncRequirement::object(&Key::Config, since));
    needs.extend(of_quotas(model, node, since));
    needs
}

/// Returns the sync barriers for the tree and for the ancestors' sources. The two arrive on
/// different watches, and either can lag.
///
/// The tree must be current as of when the sources were seen, or a new Secret could reach a
/// namespace that has left the subtree. The sources must be current as of when the tree was seen,
/// or a new child could get a Secret that was already deleted.
pub(super) fn of_sources(
    model: &Model,
    lineage: &Lineage<'_>,
    since: Since,
    matters: impl Fn(KindId, &Kind) -> bool,
) -> Vec<SyncRequirement> {
    let mut needs: Vec<SyncRequirement> = SyncRequirement::tree(model, since).collect();

    let since = Since::Tick(lineage.changed_at().max(model.kinds.changed_at));
    for (id, kind) in model.kinds.iter() {
        let stream = Stream::Objects(id);
        if !matters(id, kind) || *model.health(stream) != Health::Live {
            continue;
        }
        if kind.mode != Mode::Ignore {
            needs.extend(SyncRequirement::sources(stream, &lineage.ancestors, since));
        } else if kind.known.is_some_and(KnownKind::descends) {
            let roots = lineage.ancestors.iter().copied().filter(|node| node.root_of().is_some());
            needs.extend(SyncRequirement::sources(stream, &roots.collect::<Vec<&Node>>(), since));
        }
    }
    needs
}

/// Returns the streams of the restrictions that can apply to a namespace. Its grants wait for them.
pub(super) fn restrictions(model: &Model, lineage: &Lineage<'_>) -> Vec<Stream> {
    let is_in_a_tenant = !tenancy::around(lineage).is_empty();
    let kinds = model.kinds.iter().filter(|(_, kind)| {
        kind.class == Class::Restriction && (kind.mode != Mode::Ignore || is_in_a_tenant)
    });
    let streams = kinds.map(|(id, _)| Stream::Objects(id));
    streams.chain(is_in_a_tenant.then_some(Stream::Tenants)).collect()
}

/// Returns the sync barriers for a source's label selector. Namespace labels come from anchors and
/// Tenants, so a match is only as current as their caches. So is whether it enters a nested tenant.
pub(super) fn of_labels(
    model: &Model,
    kind: &Kind,
    lineage: &Lineage<'_>,
    name: &str,
) -> Vec<SyncRequirement> {
    let offers =
        lineage.ancestors.iter().filter_map(|it| kind.objects.get(&it.name, name)?.offer());
    let is_nested = || lineage.chain().filter(|node| node.root_of().is_some()).nth(1).is_some();
    let mut selectors = offers.map(|it| &it.selector).filter(|it| !it.selects_everything());
    if !selectors.any(|it| !it.tests_only_the_tree() || is_nested()) {
        return Vec::new();
    }
    of_namespace_labels(model, lineage)
}

/// Returns the sync barriers for the labels that a namespace gets from anchors and Tenants.
pub(crate) fn of_namespace_labels(model: &Model, lineage: &Lineage<'_>) -> Vec<SyncRequirement> {
    (lineage.chain().filter(|_| !model.settings.managed_labels.is_empty()))
        .filter_map(|node| Some(Key::anchor(node.subnamespace_of()?, &node.name)))
        .map(|anchor| SyncRequirement::object(&anchor, Since::Marked))
        .chain(of_tenants(&tenancy::around(lineage)))
        .collect()
}

/// Returns the sync barriers that confirm that the cache knows every quota over a namespace.
pub(crate) fn of_quotas(model: &Model, node: &Node, since: Since) -> Vec<SyncRequirement> {
    if *model.health(Stream::Quotas) == Health::Gone {
        return Vec::new();
    }
    if model.quotas.has_few_limits() {
        return vec![SyncRequirement { check: SyncCheck::Sources(Stream::Quotas, None), since }];
    }
    SyncRequirement::sources(Stream::Quotas, &model.forest.declared_chain(node), since)
}

/// Returns the sync barriers that confirm that these cached Tenants are current.
pub(crate) fn of_tenants(tenancies: &[Tenancy<'_>]) -> Vec<SyncRequirement> {
    let current =
        |t: &Tenancy<'_>| SyncRequirement::object(&Key::Tenant(t.tenant.into()), Since::Marked);
    tenancies.iter().map(current).collect()
}
