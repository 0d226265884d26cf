//! Reports changes in RBAC access. A subject loses a role only when no binding grants it any more.

use std::collections::BTreeSet;

use coppice_api::{
    LabelSelector, Name, StringMap,
    json::elements,
    keys,
    rbac::RoleBinding,
    tenant::{BindingSubject, SubjectKind},
};
use serde::Deserialize;
use serde_json::Value;

use super::{Access, Action, Pair, Role, Subject};
use crate::{
    Id, Part,
    kinds::{BINDING, CLUSTER_BINDING, CLUSTER_ROLE, RBAC},
    server::{Server, agree, label},
    snapshot::Objects,
};

type Grant = (Subject, Role, Name);

fn grants<'a>(id: &'a Id, binding: &'a Value) -> impl Iterator<Item = Grant> {
    let binding = RoleBinding::read(binding);
    let role = Role { kind: binding.role_kind.into(), name: binding.role.into() };
    binding.subjects().map(move |BindingSubject { kind, name, namespace }| {
        // A ServiceAccount subject without a namespace resolves to that of the binding or its copy.
        let home = namespace.as_ref().filter(|it| !it.is_empty()).unwrap_or(&id.namespace);
        let name =
            if kind == SubjectKind::ServiceAccount { &format!("{home}/{name}") } else { &*name };
        let subject = Subject { kind: kind.to_string().as_str().into(), name: name.into() };
        (subject, role.clone(), id.namespace.clone())
    })
}

fn held(objects: &Objects, namespace: &str) -> BTreeSet<Grant> {
    let kind = if namespace.is_empty() { CLUSTER_BINDING } else { BINDING };
    objects.of(kind, Some(namespace)).flat_map(|(id, binding)| grants(id, binding)).collect()
}

fn takes_in(aggregate: &Value, role: &Value) -> bool {
    let labels = role
        .pointer("/metadata/labels")
        .and_then(|it| StringMap::deserialize(it).ok())
        .unwrap_or_default();
    let selectors = elements(aggregate, "/aggregationRule/clusterRoleSelectors").iter();
    selectors
        .filter_map(|it| LabelSelector::deserialize(it).ok()?.compile().ok())
        .any(|it| it.matches(&labels))
}

/// Returns the ClusterRoles whose rules change through aggregation, as those of `edit` do when an
/// operator adds a role.
fn aggregates<'a>(pairs: &[&Pair<'_>], server: &'a Server<'_>) -> BTreeSet<&'a Id> {
    let changed: Vec<_> = pairs.iter().filter(|pair| pair.id.is(CLUSTER_ROLE)).collect();
    let all = (!changed.is_empty()).then(|| server.list(CLUSTER_ROLE, None)).into_iter().flatten();
    let all: Vec<_> = all.filter(|(_, role)| role.get("aggregationRule").is_some()).collect();
    let is_affected = |aggregate: &Value| {
        changed.iter().any(|pair| {
            let [old, new] = [pair.before, pair.after]
                .map(|it| it.filter(|it| takes_in(aggregate, it))?.get("rules"));
            old != new
        })
    };
    let (mut found, mut open) =
        (BTreeSet::new(), Vec::from_iter(all.iter().filter(|(_, it)| is_affected(it))));
    while let Some((id, role)) = open.pop() {
        if found.insert(*id) {
            open.extend(all.iter().filter(|(_, aggregate)| takes_in(aggregate, role)));
        }
    }
    found
}

pub(super) fn changes(pairs: &[Pair<'_>], before: &Objects, server: &Server<'_>) -> Vec<Access> {
    let pairs: Vec<&Pair<'_>> = pairs.iter().filter(|pair| *pair.id.group == *RBAC).collect();
    // Skip a tenant's ClusterRole, which lists its namespaces and so changes whenever they do.
    let is_redefined = |pair: &&&Pair<'_>| {
        let is_tenants = pair.after.and_then(|it| label(it, keys::PROVIDER)) == Some("tenant");
        pair.id.kind.ends_with("Role")
            && !is_tenants
            && pair.before.zip(pair.after).is_none_or(|(old, new)| !agree(old, new, &["metadata"]))
    };
    let mut redefined: BTreeSet<&Id> =
        pairs.iter().filter(is_redefined).map(|pair| pair.id).collect();
    redefined.extend(aggregates(&pairs, server));
    let mut places: BTreeSet<&Name> = pairs.iter().map(|pair| &pair.id.namespace).collect();
    if redefined.iter().any(|role| role.namespace.is_empty()) {
        places.extend(server.objects.of(BINDING, None).map(|(id, _)| &id.namespace));
    }
    if places.contains(&Name::default()) {
        server
            .kind(CLUSTER_BINDING)
            .into_iter()
            .for_each(|kind| server.consult(&kind.resource, Part::All));
    }

    let mut all = Vec::new();
    for namespace in places {
        let [old, new] = [before, &server.objects].map(|objects| held(objects, namespace));
        let has_other_rules = |(_, role, _): &&Grant| {
            let home = if *role.kind == *"Role" { namespace.as_str() } else { "" };
            redefined.contains(&Id::new((RBAC, &role.kind), home, &role.name))
        };
        let changes = (new.difference(&old).map(|it| (Action::Gain, it)))
            .chain(old.difference(&new).map(|it| (Action::Lose, it)))
            .chain(old.intersection(&new).filter(has_other_rules).map(|it| (Action::Update, it)));
        all.extend(changes.map(|(action, grant)| {
            let (subject, role, namespace) = grant.clone();
            Access { action, subject, role, namespace }
        }));
    }
    all.sort();
    all
}
