//! Checks the target for blockers, and for facts that deserve a note in the plan.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Mode, Name, Resource,
    json::{elements, text},
    keys, platforms,
    rbac::RoleBinding,
};
use serde::Deserialize;
use serde_json::json;

use super::{Blocker, CopyBatch, Disposition, Obstacle, Plan, mark_of, verification::addition};
use crate::{
    Address, Catalog, HashMap, Object, Purpose, Selection, Snapshot, cluster_api,
    graph::NodeId,
    object::*,
    portable::{chosen_node_ports, node_ports, portable, remove},
    select::{picks, root_of},
};

/// The target cluster's kinds and objects, as listed at one time.
pub struct Target {
    pub(super) catalog: Catalog,
    pub(super) objects: HashMap<Address, Object>,
    unlisted: Vec<(Resource, String)>,
    /// The move's id, which identifies the objects that it has created.
    pub(super) id: Name,
}

impl Target {
    /// Indexes a listing of the target. `id` is the move's id.
    pub fn new(catalog: Catalog, snapshot: Snapshot, id: Name) -> Self {
        let objects = snapshot.objects.into_iter().map(|it| (it.address.clone(), it)).collect();
        Self { catalog, objects, unlisted: snapshot.unlisted, id }
    }

    pub(super) fn has_created(&self, object: &Object) -> bool {
        mark_of(object).is_some_and(|(by, _)| by == &*self.id)
    }

    /// Whether the object is in a namespace that the move has created.
    pub(super) fn is_in_a_new_namespace(&self, object: &Object) -> bool {
        self.get(NAMESPACE, "", object.namespace()).is_some_and(|it| self.has_created(it))
    }

    /// Whether the target is known to lack a cluster-scoped object.
    pub(super) fn lacks(&self, kind: KindId, name: &str) -> bool {
        self.get(kind, "", name).is_none() && self.unlisted.iter().all(|(it, _)| it.kind != kind.1)
    }

    pub(super) fn get(&self, kind: (&str, &str), namespace: &str, name: &str) -> Option<&Object> {
        self.objects.get(&Address::new(kind, namespace, name))
    }

    pub(super) fn others(&self, kind: KindId) -> impl Iterator<Item = &Object> {
        self.objects.values().filter(move |it| it.id() == kind && !self.has_created(it))
    }

    /// Finds a live owner. An ownerReference does not say if its owner is namespaced, so try both.
    pub(super) fn owner(&self, address: &Address) -> Option<&Object> {
        let global = || self.get((&address.group, &address.kind), "", &address.name);
        self.objects.get(address).or_else(global).filter(|owner| !owner.is_terminating())
    }

    /// The mode in which the target propagates this kind.
    pub(super) fn mode(&self, kind: &Resource) -> Mode {
        let config = self.get((keys::GROUP, "HNCConfiguration"), "", keys::CONFIG_NAME);
        let mut entries =
            config.into_iter().flat_map(|config| config.elements("/status/resources"));
        let entry = entries.find(|entry| {
            (text(entry, "/group"), text(entry, "/resource")) == (&kind.group, &kind.plural)
        });
        entry.and_then(|entry| Mode::deserialize(entry.get("mode")?).ok()).unwrap_or(Mode::Ignore)
    }
}

/// Whether a new namespace gets this object automatically, so the copy must be applied over it.
pub(super) fn is_preinstalled(object: &Object) -> bool {
    object.id() == HIERARCHY
        || object.id() == ACCOUNT && **object.name() == *"default"
        || platforms::is_seeded(&object.json)
}

/// Whether `ours` can replace what has appeared under its name in a new namespace, and lose nothing.
pub(super) fn supersedes(ours: &Object, theirs: &Object) -> bool {
    let content = |object: &Object| {
        let mut content = portable(object);
        remove(&mut content, "/metadata", &["finalizers"]);
        content
    };
    is_preinstalled(theirs) || addition(&content(ours), &content(theirs)).is_none()
}

impl Plan {
    /// Whether the target's Services must be listed in every namespace, to find node port clashes.
    pub fn needs_node_ports(&self) -> bool {
        self.carried().any(|(_, it)| it.id() == SERVICE && !chosen_node_ports(it).is_empty())
    }

    /// Adds the blockers and notes that depend on the target, and adapts the plan to it.
    pub fn check_target(&mut self, target: &Target) {
        if !self.options.only.is_empty() {
            self.keep_the_living(target);
            self.check_source();
            self.order();
        }
        self.attach(target);
        let checks = [
            self.missing_kinds(target),
            self.name_clashes(target),
            self.inherited_clashes(target),
            self.port_clashes(target),
            self.missing_dependencies(target),
        ];
        self.blockers.extend(checks.into_iter().flatten());
        self.check_workloads(target);
        self.resolve_owners(target);
        self.compare_tenants(target);
        self.note_underived_copies(target);
        self.note_access(target);
    }

    /// Returns an object that this plan needs and the move `other` has created, so that aborting
    /// `other` would delete it.
    pub fn borrowed_from(&self, target: &Target, other: &Name) -> Option<&Address> {
        let is_theirs = |at: &&Address| {
            target.objects.get(*at).and_then(mark_of).is_some_and(|(by, _)| by == &**other)
        };
        self.carried().map(|(_, object)| &object.address).find(is_theirs)
    }

    /// Starts the copy step. `holds` are the pauses that were applied in the source.
    pub fn copy_batch<'a>(&'a self, target: &'a Target, holds: &'a [crate::Hold]) -> CopyBatch<'a> {
        CopyBatch::new(self, target, holds)
    }

    #[doc(hidden)]
    pub fn consign<'a>(&'a self, target: &'a Target, holds: &'a [crate::Hold]) -> CopyBatch<'a> {
        self.copy_batch(target, holds)
    }

    /// Checks the new parent, and nests the outermost copied Tenants in its tenant, if it has one.
    fn attach(&mut self, target: &Target) {
        let parent =
            self.request.parent.clone().map(|name| (target.get(NAMESPACE, "", &name), name));
        if let Some((found, name)) = &parent
            && (found.is_none_or(Object::is_terminating) || self.namespaces().contains(name))
        {
            let message = format!("the target has no namespace {name:?} that could be the parent");
            self.block(Obstacle::MissingDependency, message);
        }
        let around = parent.and_then(|(found, _)| found?.label(keys::TENANT));
        let tenants: BTreeMap<Name, (NodeId, Name)> =
            (self.carried().filter(|(_, it)| it.id() == TENANT))
                .map(|(id, it)| (it.name().clone(), (id, it.text("/spec/parent").into())))
                .collect();
        for (id, _) in tenants.values().filter(|(_, parent)| !tenants.contains_key(parent)) {
            self.edit(*id, json!({"spec": {"parent": around}}));
        }
    }

    fn missing_kinds(&self, target: &Target) -> Vec<Blocker> {
        let packages = || self.carried().filter(|(_, object)| object.id() == PACKAGE);
        let mut provided = BTreeSet::new();
        for crd in packages().flat_map(|(_, package)| package.elements("/spec/content/definitions"))
        {
            provided.extend(
                elements(crd, "/versions").iter().map(|it| (text(crd, "/name"), text(it, ""))),
            );
        }
        for crd in packages().flat_map(|(_, package)| package.elements("/spec/objects")) {
            let served = elements(crd, "/spec/versions")
                .iter()
                .filter(|it| it.get("served") == Some(&json!(true)));
            provided.extend(
                served.map(|version| (text(crd, "/metadata/name"), text(version, "/name"))),
            );
        }
        let blocker = |kind: Resource| {
            let name = kind.group_resource().to_string();
            if let Some((_, why)) = target.unlisted.iter().find(|(it, _)| *it == kind) {
                return Some(
                    Obstacle::Discovery
                        .because(format!("the target's {name} cannot be listed: {why}")),
                );
            }
            let is_served = target.catalog.counterpart(&kind).is_some()
                || provided.contains(&(&name, &kind.version));
            let advice = match &*kind.group {
                keys::GROUP | keys::OWN_GROUP => "install Coppice there".to_owned(),
                _ => format!("install it there, or add --discard {name}"),
            };
            let message =
                format!("the target does not serve {name} in version {}; {advice}", kind.version);
            (!is_served).then(|| Obstacle::MissingKind.because(message))
        };
        self.kinds().into_iter().filter_map(blocker).collect()
    }

    fn name_clashes(&self, target: &Target) -> Vec<Blocker> {
        let clash = |(id, object): (NodeId, &Object)| {
            let at = self.destination(id);
            let theirs = target.objects.get(&at)?;
            let is_ours = target.has_created(theirs)
                || target.is_in_a_new_namespace(theirs) && supersedes(object, theirs);
            let why = match object.id() {
                _ if theirs.is_terminating() => {
                    "is being deleted on the target; wait until it is gone"
                }
                _ if is_ours => return None,
                PACKAGE | TENANT_OWNER if theirs.json.get("spec") != object.json.get("spec") => {
                    "exists on the target with another spec"
                }
                TENANT_OWNER if theirs.labels() != object.labels() => {
                    "exists on the target with other labels"
                }
                TENANT | VOLUME => "already exists on the target",
                _ if self.fate(id) == Some(Disposition::Copied) => return None,
                _ => "already exists on the target",
            };
            Some(Obstacle::NameClash.because(format!("{at} {why}")))
        };
        self.carried().filter_map(clash).collect()
    }

    /// Finds the objects whose name a copy propagated from the new parent would take first.
    fn inherited_clashes(&self, target: &Target) -> Vec<Blocker> {
        let Some(parent) = &self.request.parent else { return Vec::new() };
        let clash = |(_, object): (NodeId, &Object)| {
            let theirs = target.get(object.id(), parent, object.name())?;
            target.hands_down(theirs).then(|| {
                let message = format!(
                    "{} has the name of one that {parent:?} hands down on the target",
                    object.address
                );
                Obstacle::NameClash.because(message)
            })
        };
        self.carried().filter_map(clash).collect()
    }

    fn port_clashes(&self, target: &Target) -> Vec<Blocker> {
        let taken: BTreeMap<u64, &Address> = (target.others(SERVICE))
            .flat_map(|service| node_ports(service).map(|port| (port, &service.address)))
            .collect();
        let services = self.carried().filter(|(_, object)| object.id() == SERVICE);
        let wanted = services
            .flat_map(|(_, it)| chosen_node_ports(it).into_iter().map(|port| (port, &it.address)));
        let clash = |(port, at): (u64, &Address)| {
            let message = format!(
                "{at} asks for node port {port}, which {} has on the target",
                taken.get(&port)?
            );
            Some(Obstacle::PortClash.because(message))
        };
        wanted.filter_map(clash).collect()
    }

    fn missing_dependencies(&self, target: &Target) -> Vec<Blocker> {
        let has_clusters = self.request.purpose != Purpose::Restore
            && (matches!(self.request.selection, Selection::ClusterApi { .. })
                || self.carried().any(|(_, object)| object.id() == cluster_api::CLUSTER));
        let missing = |(id, object): (NodeId, &Object)| match object.id() {
            cluster_api::PROVIDER if has_clusters => {
                let [name, r#type, version] =
                    ["/providerName", "/type", "/version"].map(|at| object.text(at));
                (!target.objects.values().any(|theirs| cluster_api::succeeds(theirs, object)))
                    .then(|| format!("the target needs the {type} {name} at {version} or later"))
            }
            CLAIM if self.carries(id) => {
                let class = object.text("/spec/storageClassName");
                let is_rebound = self.graph[id]
                    .owners
                    .iter()
                    .any(|it| *self.graph[it.to].address().kind == *VOLUME.1);
                let (at, was_bound) =
                    (&object.address, !object.text("/spec/volumeName").is_empty());
                let is_served = is_rebound
                    || target.has_free_volume(class)
                    || target.objects.contains_key(at)
                    || target.get(STORAGE_CLASS, "", class).is_some();
                match object.json.pointer("/spec/storageClassName").filter(|_| !is_served)? {
                    _ if !class.is_empty() => {
                        Some(format!("{at} needs the StorageClass {class} on the target"))
                    }
                    _ => was_bound.then(|| {
                        format!(
                            "{at} has no class, so it needs a free volume without one on the target"
                        )
                    }),
                }
            }
            _ => None,
        };
        self.graph
            .objects()
            .filter_map(missing)
            .map(|why| Obstacle::MissingDependency.because(why))
            .collect()
    }

    /// Checks that each owner is either copied or already on the target. Otherwise the garbage
    /// collector would delete its dependents there.
    fn resolve_owners(&mut self, target: &Target) {
        let edges = self
            .carried()
            .flat_map(|(id, it)| self.graph[id].hard_owners().map(move |owner| (it, owner)));
        let unresolved: Vec<String> = edges
            .filter(|&(_, owner)| !self.carries(owner))
            .map(|(object, owner)| (&object.address, self.graph[owner].address()))
            .filter(|(_, owner)| target.owner(owner).is_none())
            .map(|(at, owner)| {
                format!("{at} is owned by {owner}, which is neither carried nor on the target")
            })
            .collect();
        for fact in unresolved {
            match self.request.consent.drop_missing_owners {
                true => self.notes.push(format!("{fact}; that reference is dropped")),
                false => self.block(
                    Obstacle::UnresolvedOwner,
                    format!("{fact}; create it there, or add --drop-missing-owners"),
                ),
            }
        }
    }

    /// Checks for unintended ownership. TenantOwners are selected by label, so a copied one could
    /// own a Tenant of the target, and the reverse.
    fn compare_tenants(&mut self, target: &Target) {
        let (mut blockers, mut notes) = (Vec::new(), Vec::new());
        for (_, ours) in self.carried() {
            let at = &ours.address;
            if ours.id() == TENANT_OWNER
                && target.objects.get(at).is_none_or(|it| target.has_created(it))
            {
                let gained = target.others(TENANT).filter(|tenant| picks(tenant, ours));
                blockers.extend(gained.map(|it| {
                    format!("by its labels, {at} would also own the target's {}", it.address)
                }));
            } else if ours.id() == TENANT {
                let is_new =
                    |it: &&Object| !self.carried().any(|(_, ours)| ours.address == it.address);
                let owners =
                    target.others(TENANT_OWNER).filter(|owner| picks(ours, owner)).filter(is_new);
                notes.extend(
                    owners.map(|it| {
                        format!("by its labels, the target's {} will own {at}", it.address)
                    }),
                );
            } else if ours.id() == NAMESPACE {
                let claimants = target
                    .others(TENANT)
                    .filter(|it| root_of(it) == at.name && it.is_set("/spec/adoptRoot"));
                blockers.extend(
                    claimants.map(|it| format!("the target's {} would adopt {at}", it.address)),
                );
            }
        }
        self.blockers.extend(blockers.into_iter().map(|why| Obstacle::NameClash.because(why)));
        self.notes.extend(notes);
    }

    /// Notes the bindings that change meaning, since they refer to roles and accounts by name.
    fn note_access(&mut self, target: &Target) {
        let arriving = self.namespaces();
        let waiting = target.others((RBAC, "ClusterRoleBinding")).filter_map(|binding| {
            let read = RoleBinding::read(&binding.json);
            let mut homes = read.subjects().filter_map(|subject| subject.namespace);
            let is_new = |home: &Name| {
                arriving.contains(&**home) && target.get(NAMESPACE, "", home).is_none()
            };
            let (home, role) = (homes.find(is_new)?, read.role);
            Some(format!(
                "the target's {} will give {role:?} to a service account of {home:?}",
                binding.address
            ))
        });
        let dangling = self.carried().filter_map(|(_, it)| {
            let role = RoleBinding::read(&it.json).cluster_role()?;
            (it.id() == BINDING && target.get((RBAC, "ClusterRole"), "", role).is_none()).then(
                || format!("{} names the ClusterRole {role:?}, which the target lacks", it.address),
            )
        });
        let notes: Vec<String> = waiting.chain(dangling).collect();
        self.notes.extend(notes);
    }

    fn note_underived_copies(&mut self, target: &Target) {
        let is_copy = |&(id, it): &(NodeId, &Object)| {
            self.fate(id) == Some(Disposition::Regenerated)
                && it.label(keys::INHERITED_FROM).is_some()
                && it.label(keys::PROVIDER).is_none()
        };
        let kinds: BTreeSet<&Resource> =
            self.graph.objects().filter(is_copy).map(|(_, it)| &it.kind.resource).collect();
        let underived = kinds.into_iter().filter(|kind| !target.mode(kind).propagates());
        self.lost.extend(underived.map(|kind| {
            format!(
                "the copies of {}, until the target's HNCConfiguration propagates them",
                kind.group_resource()
            )
        }));
    }
}
