//! Selects what `clusterctl move` does, plus whatever would be garbage-collected with that.

use std::collections::BTreeSet;

use coppice_api::{Name, Resource};
use serde_json::Value;

use crate::{
    Address, Disposition, Object, Obstacle, Purpose,
    cluster_api::*,
    exemption::exemptions,
    graph::{Bond, Graph, NodeId, PerNode},
    object::{CONFIG_MAP, NAMESPACE, SECRET},
    plan::{Plan, Verdict},
};

const SECRET_SUFFIXES: [&str; 6] =
    ["-kubeconfig", "-ca", "-etcd", "-sa", "-proxy", "-apiserver-etcd-client"];

/// Returns the namespaces to list. A ClusterClass can be in another namespace than its Cluster, and
/// the Secrets of global identities are in their provider's namespace.
pub(super) fn namespaces(chosen: &Name, everywhere: &[Object]) -> BTreeSet<Name> {
    let related = everywhere.iter().filter_map(|object| match object.id() {
        CLUSTER if object.namespace() == chosen => Some(class_of(object)?.namespace),
        _ => provider_namespace(object).cloned(),
    });
    related.chain([chosen.clone()]).collect()
}

fn provider_namespace(object: &Object) -> Option<&Name> {
    let is_provider = object.id() == PROVIDER && object.text("/type") == "InfrastructureProvider";
    is_provider.then(|| object.namespace())
}

/// Returns a blank Namespace for each that is missing, as clusterctl's backups contain none.
pub(super) fn missing_namespaces(objects: &[Object]) -> Vec<Object> {
    let mut missing: BTreeSet<&Name> = objects.iter().map(Object::namespace).collect();
    for namespace in objects.iter().filter(|object| object.id() == NAMESPACE) {
        missing.remove(namespace.name());
    }
    missing
        .into_iter()
        .filter_map(|name| Object::blank(Resource::namespaces(), None, name))
        .collect()
}

fn is_looked_at(object: &Object) -> bool {
    [SECRET, CONFIG_MAP].contains(&object.id()) || object.kind.labels.iter().any(|key| key == LABEL)
}

fn has_label(object: &Object, key: &str) -> bool {
    is_looked_at(object)
        && (object.label(key).is_some() || object.kind.labels.iter().any(|it| it == key))
}

pub(super) fn select(mut plan: Plan, chosen: Option<&Name>) -> Plan {
    let is_inside =
        |it: &Object| !it.kind.namespaced || chosen.is_none_or(|name| name == it.namespace());
    let shared_classes = join_softly(&mut plan.graph, is_inside);
    let graph = &plan.graph;
    let mut exempt = exemptions(graph);

    if let Some(name) = chosen
        && !graph.objects().any(|(_, it)| it.id() == NAMESPACE && it.name() == name)
    {
        plan.blockers
            .push(Obstacle::Selection.because(format!("namespace {name:?} does not exist")));
    }
    let providers: BTreeSet<&Name> =
        graph.objects().filter_map(|(_, it)| provider_namespace(it)).collect();
    let is_eligible = |it: &Object| {
        let is_labelled = || [MOVE, MOVE_HIERARCHY].iter().any(|key| has_label(it, key));
        is_inside(it) || it.id() == SECRET && providers.contains(it.namespace()) && is_labelled()
    };

    let is_root = |&(id, it): &(NodeId, &Object)| match is_eligible(it) {
        _ if exempt[id].is_some() => false,
        true => ROOTS.contains(&it.id()) || has_label(it, MOVE_HIERARCHY),
        false => it.id() == CLASS && shared_classes.contains(&id),
    };
    let roots: Vec<NodeId> = graph.objects().filter(is_root).map(|(id, _)| id).collect();
    plan.roots = graph.membership(&roots);
    for (id, object) in graph.objects() {
        let root = plan.roots[id].first().map(|&root| (root == id, graph[root].address()));
        let is_labelled = is_eligible(object) && has_label(object, MOVE);
        plan.verdicts[id] = match (root, exempt[id].take()) {
            (None, _) if !(is_eligible(object) && is_looked_at(object)) => None,
            (_, Some(exemption)) => Some(exemption),
            _ if plan.request.consent.discards(object) => Some(Verdict::discarded()),
            (Some((true, _)), _) => Some(Verdict::new(Disposition::Moved, "it is a root")),
            (Some((_, root)), _) => {
                Some(Verdict::new(Disposition::Moved, format!("it belongs to {root}")))
            }
            _ if is_labelled => Some(Verdict::new(Disposition::Moved, "it has the move label")),
            _ => Some(Verdict::new(
                Disposition::Left,
                "it belongs to no root, and has no move label",
            )),
        };
    }
    if plan.request.purpose != Purpose::Backup {
        keep_what_is_shared(&mut plan, &shared_classes, is_inside);
    }
    add_namespaces(&mut plan);
    plan
}

/// Adds the soft edges that Cluster API implies. Returns the ClusterClasses that are used across
/// the selection's boundary.
fn join_softly(graph: &mut Graph, is_inside: impl Fn(&Object) -> bool) -> BTreeSet<NodeId> {
    let owners = graph.directory(&[CLUSTER, CLASS]);
    let cluster =
        |of: &Object, name: &str| owners.get(&Address::new(CLUSTER, of.namespace(), name)).copied();
    let (mut edges, mut shared, mut templates) = (Vec::new(), BTreeSet::new(), Vec::new());
    for (id, object) in graph.objects() {
        let owner = match object.id() {
            SECRET if object.owners().is_empty() => (SECRET_SUFFIXES.iter())
                .find_map(|suffix| cluster(object, object.name().strip_suffix(suffix)?)),
            SET_BINDING => cluster(object, object.text("/spec/clusterName")),
            CLUSTER => {
                let class = class_of(object).and_then(|class| owners.get(&class).copied());
                let is_across =
                    |&id: &NodeId| graph[id].object().is_some_and(&is_inside) != is_inside(object);
                shared.extend(class.filter(is_across));
                class.filter(|_| is_inside(object))
            }
            CLASS => {
                templates.extend(references(object).into_iter().map(|address| (address, id)));
                None
            }
            _ => None,
        };
        edges.extend(owner.map(|owner| (id, owner)));
    }
    let kinds: BTreeSet<(&str, &str)> =
        templates.iter().map(|(it, _)| (&*it.group, &*it.kind)).collect();
    let named = graph.directory(&Vec::from_iter(kinds));
    edges.extend(
        templates.iter().filter_map(|(address, class)| Some((*named.get(address)?, *class))),
    );
    edges.into_iter().for_each(|(id, owner)| graph.join(id, owner, Bond::Soft));
    shared
}

/// The templates that a ClusterClass names.
fn references(class: &Object) -> Vec<Address> {
    let (mut found, mut open) = (Vec::new(), Vec::from_iter(class.json.get("spec")));
    while let Some(value) = open.pop() {
        match value {
            Value::Object(fields) if ["kind", "name"].iter().all(|it| fields.contains_key(*it)) => {
                found.push(Address::referred_to(value, class.namespace()));
            }
            Value::Object(fields) => open.extend(fields.values()),
            Value::Array(items) => open.extend(items),
            _ => {}
        }
    }
    found
}

fn keep_what_is_shared(
    plan: &mut Plan,
    classes: &BTreeSet<NodeId>,
    is_inside: impl Fn(&Object) -> bool,
) {
    let graph = &plan.graph;
    let moving = || graph.objects().filter(|&(id, _)| plan.fate(id) == Some(Disposition::Moved));
    let exempt = exemptions(graph);
    let stays = |id: NodeId| {
        let is_kept = |it: &Object| exempt[id].is_none() && !plan.request.consent.discards(it);
        !plan.carries(id) && graph[id].object().is_some_and(is_kept)
    };
    let seeds = |is_seed: &dyn Fn(NodeId, &Object) -> bool| -> Vec<NodeId> {
        moving().filter(|&(id, object)| is_seed(id, object)).map(|(id, _)| id).collect()
    };
    // A Cluster moves even if its class stays.
    let down = |seeds: Vec<NodeId>| {
        graph.closure(seeds, |node| {
            let dependents = node.dependents.iter();
            dependents
                .filter(|edge| edge.is_hard() || *graph[edge.to].address().kind != *CLUSTER.1)
                .map(|edge| edge.to)
        })
    };
    // Their owners must stay too, or the garbage collector would delete these objects.
    let needed = seeds(&|id, it| {
        classes.contains(&id) || !is_inside(it) || graph[id].hard_dependents().any(stays)
    });
    let needed = graph.closure(needed, |node| node.hard_owners());
    let causes: [(PerNode<bool>, &str); 3] = [
        (
            down(seeds(&|_, it| !it.kind.namespaced)),
            "it is cluster-scoped, or belongs to something that is",
        ),
        (down(seeds(&|id, _| needed[id])), "it is shared with something that stays"),
        (down(seeds(&|id, _| graph[id].hard_owners().any(stays))), "it has an owner that stays"),
    ];
    for id in seeds(&|_, _| true) {
        if let Some(&(_, why)) = causes.iter().find(|(applies, _)| applies[id]) {
            plan.verdicts[id] = Some(Verdict::new(Disposition::Copied, why));
        }
    }
}

fn add_namespaces(plan: &mut Plan) {
    let directory = plan.graph.directory(&[NAMESPACE]);
    for name in plan.namespaces() {
        if let Some(&id) = directory.get(&Address::new(NAMESPACE, "", &name)) {
            plan.verdicts[id] =
                Some(Verdict::new(Disposition::Copied, "it holds some of these objects"));
            let place = [coppice_api::keys::SUBNAMESPACE_OF, coppice_api::keys::ROOT_OF];
            let none = Value::from_iter(place.map(|key| (key, Value::Null)));
            plan.edit(id, serde_json::json!({"metadata": {"labels": none, "annotations": none}}));
        }
    }
}
