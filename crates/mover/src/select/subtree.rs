//! A subtree: its namespaces, all that they hold, and the cluster-scoped objects that they need.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::json::text;
use coppice_api::{LabelSelector, Name, Resource, StringMap, keys, package::Release};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Address, Disposition, Object, Obstacle, Purpose, Request, Volumes,
    exemption::exemptions,
    graph::{Bond, NodeId},
    object::*,
    plan::{Plan, Verdict},
};

/// The parent of each namespace as its objects declare it, since tree labels may be out of date.
pub(crate) struct Tree {
    parents: BTreeMap<Name, Name>,
}

impl Tree {
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut edges = Vec::new();
        for object in objects {
            let mut declare = |precedence: u8, child: &Name, parent: Option<&str>| {
                edges.extend(
                    parent.and_then(Name::non_empty).map(|it| (precedence, child.clone(), it)),
                );
            };
            if object.id() == NAMESPACE {
                declare(0, object.name(), object.annotation(keys::INITIAL_PARENT));
                declare(2, object.name(), object.annotation(keys::SUBNAMESPACE_OF));
            } else if object.id() == HIERARCHY {
                declare(1, object.namespace(), Some(object.text("/spec/parent")));
            }
        }
        edges.sort();
        Self { parents: edges.into_iter().map(|(_, child, parent)| (child, parent)).collect() }
    }

    /// `top` and its descendants.
    pub fn below(&self, top: &Name) -> BTreeSet<Name> {
        let mut children: BTreeMap<&Name, Vec<&Name>> = BTreeMap::new();
        self.parents
            .iter()
            .for_each(|(child, parent)| children.entry(parent).or_default().push(child));
        let (mut members, mut open) = (BTreeSet::new(), vec![top]);
        while let Some(name) = open.pop() {
            members.insert(name.clone());
            open.extend(children.remove(name).into_iter().flatten());
        }
        members
    }

    /// Returns a namespace and its ancestors. In a cycle, some appear more than once.
    pub fn lineage<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a Name> {
        std::iter::successors(Some(name), |&name| self.parents.get(name))
            .take(self.parents.len() + 1)
    }
}

pub(crate) fn root_of(tenant: &Object) -> Name {
    Name::non_empty(tenant.text("/spec/root")).unwrap_or_else(|| tenant.name().clone())
}

/// Whether this TenantOwner applies to this Tenant, by its tenant label or by `matchOwners`.
pub(crate) fn picks(tenant: &Object, owner: &Object) -> bool {
    let labels = owner.metadata("labels").and_then(|it| StringMap::deserialize(it).ok());
    let selectors = tenant.elements("/spec/permissions/matchOwners").iter();
    let mut selectors =
        selectors.filter_map(|it| LabelSelector::deserialize(it).ok()?.compile().ok());
    owner.label(keys::TENANT) == Some(tenant.name())
        || labels.is_some_and(|labels| selectors.any(|selector| selector.matches(&labels)))
}

/// Returns a new HierarchyConfiguration for `top`, if it has none and needs one to get a parent.
pub(super) fn missing_hierarchy(
    request: &Request,
    top: &Name,
    objects: &[Object],
) -> Option<Object> {
    let has_one = objects.iter().any(|it| it.id() == HIERARCHY && it.namespace() == top);
    Object::blank(Resource::hierarchies(), Some(top), keys::HIERARCHY_NAME)
        .filter(|_| request.parent.is_some() && !has_one)
}

pub(super) fn select(mut plan: Plan, tree: &Tree, top: &Name, tenant: Option<&Name>) -> Plan {
    let members = tree.below(top);
    let directory = plan.graph.directory(&[NAMESPACE, PACKAGE, PART, VOLUME, ANCHOR]);
    let find = |kind: KindId, name: &str| directory.get(&Address::new(kind, "", name)).copied();
    let Some(root) = find(NAMESPACE, top) else {
        plan.block(Obstacle::Selection, format!("namespace {top:?} does not exist"));
        return plan;
    };

    let mut soft = Vec::new();
    let (mut exempt, consent) = (exemptions(&plan.graph), plan.request.consent.clone());
    for (id, object) in plan.graph.objects() {
        let above = match object.id() {
            NAMESPACE if id != root && members.contains(object.name()) => {
                tree.parents.get(object.name())
            }
            _ => members.get(object.namespace()),
        };
        soft.extend(above.and_then(|name| find(NAMESPACE, name)).map(|above| (id, above)));
    }
    soft.into_iter().for_each(|(id, above)| plan.graph.join(id, above, Bond::Soft));
    plan.roots = plan.graph.membership(&[root]);

    let mut needs = Vec::new();
    for (id, object) in plan.graph.objects().filter(|&(id, _)| !plan.roots[id].is_empty()) {
        let is_attached = plan.request.parent.is_some() && object.namespace() == top;
        let verdict = match (exempt[id].take(), object.id()) {
            (Some(_), HIERARCHY) if is_attached => {
                Verdict::new(Disposition::Moved, "it names the new parent")
            }
            (Some(exemption), _) => exemption,
            (None, NAMESPACE) if !members.contains(object.name()) => {
                let message = format!(
                    "{} would be collected with its owner, and is not in the subtree; remove its ownerReferences",
                    object.address
                );
                plan.blockers.push(Obstacle::Selection.because(message));
                continue;
            }
            (None, kind) if kind != NAMESPACE && consent.discards(object) => Verdict::discarded(),
            _ if object.kind.namespaced || object.id() == NAMESPACE => {
                Verdict::new(Disposition::Moved, "it is in the subtree")
            }
            _ => Verdict::new(Disposition::Moved, "it would be collected with its owner"),
        };
        match object.id() {
            INSTALL if verdict.fate == Disposition::Moved => {
                let version = object.served_by().unwrap_or(object.text("/spec/version"));
                let release = Release::new(object.text("/spec/package"), version);
                let package = release.ok().and_then(|release| find(PACKAGE, &release.name()));
                let parts = package.and_then(|it| plan.graph[it].object()).into_iter();
                let parts = parts.flat_map(|it| it.elements("/spec/content/parts"));
                let all =
                    package.into_iter().chain(parts.filter_map(|it| find(PART, it.as_str()?)));
                needs.extend(all.map(|needed| (id, needed, "an install needs it")));
            }
            CLAIM if verdict.fate == Disposition::Moved => {
                let is_carried = consent.volumes == Some(Volumes::Rebind)
                    || plan.request.purpose == Purpose::Backup;
                let volume = find(VOLUME, object.text("/spec/volumeName")).filter(|_| is_carried);
                needs.extend(volume.map(|volume| (id, volume, "a claim is bound to it")));
            }
            _ => {}
        }
        plan.verdicts[id] = Some(verdict);
    }
    for (id, needed, why) in needs {
        plan.graph.join(id, needed, Bond::Soft);
        plan.verdicts[needed] = Some(Verdict::new(Disposition::Copied, why));
    }

    let above = tree.parents.get(top).filter(|parent| !members.contains(*parent));
    let anchor =
        above.and_then(|parent| directory.get(&Address::new(ANCHOR, parent, top)).copied());
    add_tenants(&mut plan, &members, tenant);
    detach(&mut plan, root, anchor);
    let ancestors = || above.into_iter().flat_map(|parent| tree.lineage(parent));
    keep_safeguards(
        &mut plan,
        root,
        ancestors().filter_map(|name| find(NAMESPACE, name)).collect(),
    );
    note_inheritance(&mut plan, ancestors().collect());
    plan
}

/// Gives the subtree's top the safeguards that it has from its ancestors, which stay in the source.
fn keep_safeguards(plan: &mut Plan, root: NodeId, ancestors: Vec<NodeId>) {
    let Some(top) = plan.graph[root].object() else { return };
    let mut ancestors = ancestors.into_iter().filter_map(|id| plan.graph[id].object());
    let grace = (ancestors.find_map(|it| it.label_or_annotation(keys::DELETION_GRACE)))
        .filter(|_| top.label_or_annotation(keys::DELETION_GRACE).is_none());
    let protect = top.annotation(keys::PROTECTED_BY).map(|_| "subtree");
    for (key, value) in [(keys::PROTECT, protect), (keys::DELETION_GRACE, grace)] {
        let Some(value) = value else { continue };
        plan.notes
            .push(format!("{} gets {key}={value}, which it has had from an ancestor", top.address));
        plan.edits
            .entry(root)
            .or_default()
            .push(json!({"metadata": {"annotations": {key: value}}}));
    }
}

fn add_tenants(plan: &mut Plan, members: &BTreeSet<Name>, asked_for: Option<&Name>) {
    let of_kind = |kind: KindId| plan.graph.objects().filter(move |(_, it)| it.id() == kind);
    let tenants: Vec<(NodeId, &Object)> =
        of_kind(TENANT).filter(|(_, tenant)| members.contains(&root_of(tenant))).collect();
    if let Some(name) = asked_for.filter(|&name| !tenants.iter().any(|(_, it)| it.name() == name)) {
        let message = format!("there is no Tenant {name:?} whose root is in this subtree");
        plan.blockers.push(Obstacle::Selection.because(message));
    }
    for &(id, tenant) in &tenants {
        let (name, root) = (tenant.name(), root_of(tenant));
        if asked_for.is_none() {
            let message =
                format!("namespace {root:?} is the root of a tenant; add --tenant {name}");
            plan.blockers.push(Obstacle::Selection.because(message));
            continue;
        }
        plan.verdicts[id] = Some(Verdict::new(Disposition::Copied, "its root is in the subtree"));
        for (id, owner) in of_kind(TENANT_OWNER).filter(|(_, owner)| picks(tenant, owner)) {
            plan.verdicts[id] = Some(match plan.request.consent.discards(owner) {
                true => Verdict::discarded(),
                false => Verdict::new(Disposition::Copied, format!("it owns tenant {name}")),
            });
        }
        if plan.request.purpose == Purpose::Move {
            plan.notes.push(format!("Tenant {name} stays in the source with spec.retired and no root, until you delete it"));
        }
    }
    // Drop the `root-of` label that a deleted Tenant left, or a Tenant with that name on the target
    // would take the namespace as its root.
    let is_abandoned = |(id, namespace): &(NodeId, &Object)| {
        let is_claimed = |name: &str| tenants.iter().any(|(_, tenant)| **tenant.name() == *name);
        plan.verdicts[*id].is_some()
            && namespace.label(keys::ROOT_OF).is_some_and(|it| !is_claimed(it))
    };
    for (id, namespace) in of_kind(NAMESPACE).filter(is_abandoned) {
        plan.edits
            .entry(id)
            .or_default()
            .push(json!({"metadata": {"labels": {keys::ROOT_OF: null}}}));
        plan.lost.push(format!(
            "the restrictions that a deleted Tenant has left in {:?}",
            namespace.name()
        ));
    }
}

/// Detaches the subtree's top from its parent in the source, and attaches it to the new one.
fn detach(plan: &mut Plan, root: NodeId, anchor: Option<NodeId>) {
    let (parent, top) = (plan.request.parent.clone(), plan.graph[root].address().name.clone());
    let anchored = parent.as_ref().filter(|_| anchor.is_some());
    plan.edit(root, json!({"metadata": {"annotations": {keys::SUBNAMESPACE_OF: anchored}}}));
    let hierarchy = Address::new(HIERARCHY, &top, keys::HIERARCHY_NAME);
    if let Some(&id) = plan.graph.directory(&[HIERARCHY]).get(&hierarchy) {
        plan.edit(id, json!({"spec": {"parent": parent}}));
    }
    if let Some(id) = anchor {
        plan.edit(id, json!({"metadata": {"namespace": parent}}));
        plan.verdicts[id] = Some(match parent {
            Some(parent) => {
                Verdict::new(Disposition::Moved, format!("it goes to the new parent, {parent}"))
            }
            None => Verdict::new(Disposition::Left, "its subnamespace becomes a root"),
        });
        plan.outer_anchor = Some(id);
    }
}

/// Records as lost what the subtree inherits from its ancestors, which stay in the source.
fn note_inheritance(plan: &mut Plan, ancestors: BTreeSet<&Name>) {
    let mut lost = BTreeSet::new();
    for (id, object) in plan.graph.objects() {
        let (Address { kind, name, namespace, .. }, verdict) =
            (&object.address, &mut plan.verdicts[id]);
        let origin =
            object.label(keys::INHERITED_FROM).filter(|&it| ancestors.contains(&Name::from(it)));
        if let (Some(origin), Some(verdict)) = (origin, verdict) {
            *verdict = Verdict::new(
                Disposition::Left,
                format!("it is inherited from {origin}, which stays"),
            );
            lost.insert(format!("{kind} {name}, from {origin:?}"));
        }
        match object.id() {
            QUOTA | INSTALL if ancestors.contains(namespace) => {
                lost.insert(format!("{kind} {name}, from {namespace:?}"));
            }
            HIERARCHY if ancestors.contains(namespace) => {
                for (list, word) in [("/spec/labels", "label"), ("/spec/annotations", "annotation")]
                {
                    let keys = object.elements(list).iter().map(|entry| text(entry, "/key"));
                    lost.extend(
                        keys.map(|key| format!("the managed {word} {key}, from {namespace:?}")),
                    );
                }
            }
            TENANT if ancestors.contains(&root_of(object)) => {
                lost.insert(format!("the owners, guardrails and limits of tenant {name}"));
            }
            _ => {}
        }
    }
    plan.lost.extend(lost);
}
