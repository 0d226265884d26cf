//! What must be confirmed before an object is written, or said not to be missing.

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
        objects::{Class, KnownKind, Object},
    },
    types::{KindId, Stream},
};

/// What must be confirmed before "no copy is missing here" is more than "none is known to be".
pub(crate) fn completeness(model: &Model, node: &Node) -> Vec<SyncRequirement> {
    let lineage = model.forest.lineage(node);
    let since = Since::Tick(lineage.changed_at());
    let mut needs = of_sources(model, &lineage, since, |_, _| true);
    needs.push(SyncRequirement::object(&Key::Config, since));
    needs.extend(of_quotas(model, node, since));
    needs
}

/// Sources and edges arrive on different streams, and either can be the one that lags.
///
/// So the tree must be current since the sources were seen, or a new Secret could follow an edge
/// that was already cut; and the sources must be current since the tree was seen, or a new edge
/// could carry a Secret that was already deleted.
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

/// The streams of the restrictions that can apply to a namespace, which its grants wait for.
pub(super) fn restrictions(model: &Model, lineage: &Lineage<'_>) -> Vec<Stream> {
    let is_in_a_tenant = !tenancy::around(lineage).is_empty();
    let kinds = model.kinds.iter().filter(|(_, kind)| {
        kind.class == Class::Restriction && (kind.mode != Mode::Ignore || is_in_a_tenant)
    });
    let streams = kinds.map(|(id, _)| Stream::Objects(id));
    streams.chain(is_in_a_tenant.then_some(Stream::Tenants)).collect()
}

/// Labels come from anchors and from Tenants, so a selector is only as current as they are.
pub(super) fn of_labels(
    model: &Model,
    kind: &Kind,
    lineage: &Lineage<'_>,
    name: &str,
) -> Vec<SyncRequirement> {
    let selects = |ancestor: &&Node| {
        let source = kind.objects.get(&ancestor.name, name);
        (source.and_then(Object::offer)).is_some_and(|o| !o.selector.tests_only_the_tree())
    };
    if !lineage.ancestors.iter().any(selects) {
        return Vec::new();
    }
    (lineage.chain().filter(|_| !model.settings.managed_labels.is_empty()))
        .filter_map(|node| Some(Key::anchor(node.subnamespace_of()?, &node.name)))
        .map(|anchor| SyncRequirement::object(&anchor, Since::Marked))
        .chain(of_tenants(&tenancy::around(lineage)))
        .collect()
}

/// What must be confirmed before "no other quota applies here" is more than "none is known to".
pub(crate) fn of_quotas(model: &Model, node: &Node, since: Since) -> Vec<SyncRequirement> {
    if *model.health(Stream::Quotas) == Health::Gone {
        return Vec::new();
    }
    if model.quotas.has_few_limits() {
        return vec![SyncRequirement { check: SyncCheck::Sources(Stream::Quotas, None), since }];
    }
    SyncRequirement::sources(Stream::Quotas, &model.forest.declared_chain(node), since)
}

/// The Tenants are as we last saw them.
pub(crate) fn of_tenants(tenancies: &[Tenancy<'_>]) -> Vec<SyncRequirement> {
    let current =
        |t: &Tenancy<'_>| SyncRequirement::object(&Key::Tenant(t.tenant.into()), Since::Marked);
    tenancies.iter().map(current).collect()
}
