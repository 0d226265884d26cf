//! Turns the namespaces into a diagram.

use anyhow::{Result, ensure};
use coppice_api::{
    Anchor, AnchorState, Condition, Name, Quota, keys, package::Install, tenant::Tenant,
};
use coppice_core::{Edges, NamespaceView, Query};

use super::diagram::{Bond, Diagram, Fact, Node, Topic};

/// Draws the subtrees under `roots`, or every managed namespace if `roots` is empty.
pub fn diagram(mut query: Query, roots: &[Name]) -> Result<Diagram> {
    query.retain(is_drawn);
    for root in roots {
        ensure!(query.get(root).is_some(), "there is no managed namespace {root:?}");
    }
    if !roots.is_empty() {
        query = query.subtrees(roots, Edges::Declared);
    }
    let names: Vec<&Name> = query.iter().map(|(name, _)| name).collect();
    let nodes = query.iter().map(|(name, view)| {
        let is_subnamespace =
            view.metadata.iter().any(|it| it.annotations.contains_key(keys::SUBNAMESPACE_OF));
        Node {
            name: name.to_string(),
            parent: view.parent().and_then(|parent| names.binary_search(&parent).ok()),
            bond: if is_subnamespace { Bond::Firm } else { Bond::Loose },
            facts: facts(view),
        }
    });
    Ok(Diagram::new("Namespaces".into(), nodes.collect(), Vec::new()))
}

/// A Tenant's root is drawn even if it does not exist, so that the Tenant's problem shows.
fn is_drawn(view: &NamespaceView) -> bool {
    view.metadata.iter().any(|it| it.labels.contains_key(keys::INCLUDED_NAMESPACE))
        || !view.tenants.is_empty()
}

fn facts(view: &NamespaceView) -> Vec<Fact> {
    let deletion = view.metadata.iter().filter(|it| it.deletion_timestamp.is_some());
    let conditions = (view.conditions().iter())
        .map(|it| Topic::Problem.says(format!("{} ({}): {}", it.r#type, it.reason, it.message)));
    let mut facts: Vec<Fact> = (deletion
        .map(|_| Topic::Problem.says("It is being deleted".into())))
    .chain(view.tenants.iter().flat_map(of_tenant))
    .chain(conditions)
    .chain(view.anchors.iter().filter_map(of_anchor))
    .chain(view.quotas.iter().flat_map(of_quota))
    .chain(view.installs.iter().flat_map(of_install))
    .collect();
    facts.sort_by_key(|fact| fact.topic);
    facts
}

fn unreadiness(what: &str, conditions: &[Condition]) -> Option<Fact> {
    let ready = conditions.iter().find(|it| it.r#type == "Ready" && it.status != "True")?;
    Some(Topic::Problem.says(format!("{what} is not ready ({}): {}", ready.reason, ready.message)))
}

/// Reports an anchor's problem, unless its state is `Ok` and its namespace shows the same one.
fn of_anchor(Anchor { metadata, status, .. }: &Anchor) -> Option<Fact> {
    unreadiness(&format!("Anchor {}", metadata.name), &status.conditions)
        .filter(|_| status.status != Some(AnchorState::Ok))
}

fn of_quota(Quota { spec, status, .. }: &Quota) -> impl Iterator<Item = Fact> {
    spec.hard.iter().map(|(resource, &hard)| {
        let used = status.used.get(resource).copied().unwrap_or_default();
        let share = if used >= hard { 1.0 } else { used.share_of(hard).clamp(0.0, 1.0) };
        Fact { share: Some(share), ..Topic::Quota.says(format!("{resource} {used}/{hard}")) }
    })
}

fn of_install(Install { metadata, spec, status }: &Install) -> Vec<Fact> {
    let mut facts = vec![Topic::Package.says(format!("package {} {}", spec.package, spec.version))];
    facts.extend(unreadiness(&format!("Install {}", metadata.name), &status.conditions));
    facts
}

fn of_tenant(Tenant { metadata, spec, status }: &Tenant) -> Vec<Fact> {
    let (name, cordon) = (&metadata.name, if spec.cordoned { ", cordoned" } else { "" });
    let mut facts = vec![Topic::Tenant.says(format!("tenant {name}{cordon}"))];
    facts.extend(
        status.owners.iter().map(|it| Topic::Owner.says(format!("{} {}", it.kind, it.name))),
    );
    facts.extend(spec.namespace_options.quota.map(|limit| Fact {
        share: Some((status.size as f64 / (limit as f64).max(1.0)).min(1.0)),
        ..Topic::Quota.says(format!("namespaces {}/{limit}", status.size))
    }));
    facts.extend(unreadiness(&format!("Tenant {name}"), &status.conditions));
    facts
}
