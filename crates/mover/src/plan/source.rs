//! Checks the source for blockers, and for facts that deserve a note in the plan.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::json::text;
use coppice_api::{Name, keys};
use serde_json::json;

use super::{Blocker, Disposition, Obstacle, Plan};
use crate::{
    Address, Object, Purpose, Volumes, cluster_api, graph::NodeId, object::*, portable::is_native,
    select::Tree,
};

const SYSTEM: [&str; 5] =
    ["default", "kube-system", "kube-public", "kube-node-lease", "coppice-system"];

impl Plan {
    pub(super) fn check_source(&mut self) {
        let mut blockers = self.unfit_objects();
        if self.request.purpose == Purpose::Move {
            blockers.extend(self.live_operators());
        }
        self.blockers.extend(blockers);
        self.decide_claims();
        self.ask_for_serving_versions();
        self.release_uid_ranges();
        let notes = self.remarks();
        self.notes.extend(notes);
    }

    fn unfit_objects(&self) -> Vec<Blocker> {
        let is_live = self.request.purpose != Purpose::Restore;
        let has_package = |id: NodeId| {
            self.graph[id]
                .owners
                .iter()
                .any(|edge| *self.graph[edge.to].address().kind == *PACKAGE.1)
        };
        let blocker = |(id, object): (NodeId, &Object)| {
            let (fate, at) = (self.fate(id)?, &object.address);
            let is_finalizing = object.is_terminating()
                && (object.kind.is_custom || [NAMESPACE, INSTALL].contains(&object.id()))
                && (!self.roots[id].is_empty() || cluster_api::ROOTS.contains(&object.id()));
            Some(match object.id() {
                _ if is_finalizing => Obstacle::NotReady
                    .because(format!("{at} is being deleted; wait until it is gone")),
                NAMESPACE if fate == Disposition::Moved && SYSTEM.contains(&&**object.name()) => {
                    Obstacle::Selection.because(format!("{at} belongs to the cluster itself"))
                }
                _ if fate == Disposition::Moved && let Some(package) = object.label(keys::SHARED_PACKAGE) => {
                    Obstacle::Selection.because(format!("{at} belongs to the shared controller of {package}, which serves every team"))
                }
                CLAIM if fate == Disposition::Moved && object.label(keys::TEMPLATE_OF).is_some() => {
                    Obstacle::Selection.because(format!(
                        "{at} comes from a Tenant's spec.objects, so the target would make an empty one; \
                         remove the entry, and then the claim's labels {} and {}", keys::TEMPLATE_OF, keys::PROVIDER
                    ))
                }
                INSTALL if fate == Disposition::Moved && !has_package(id) => {
                    Obstacle::MissingDependency.because(format!(
                        "the Package of {at} is not published; publish it, or delete the install"
                    ))
                }
                _ => {
                    let why =
                        cluster_api::unreadiness(object).filter(|_| is_live && self.carries(id))?;
                    Obstacle::NotReady.because(format!("{at} cannot move yet: {why}"))
                }
            })
        };
        self.graph.objects().filter_map(blocker).collect()
    }

    /// Finds the custom resources whose operator is not paused. Deleting one would run its
    /// finalizer, which destroys the external resource.
    fn live_operators(&self) -> Vec<Blocker> {
        let roots = self.moved().filter(|(_, it)| cluster_api::ROOTS.contains(&it.id()));
        let paused = self
            .graph
            .closure(roots.map(|(id, _)| id), |node| node.dependents.iter().map(|edge| edge.to));
        let mut stopped: BTreeSet<(&Name, &str)> = BTreeSet::new();
        for (_, install) in self.moved().filter(|(_, object)| object.id() == INSTALL) {
            if deployments(install).next().is_some() {
                let held = install.elements("/status/installed/definitions").iter();
                stopped.extend(
                    held.map(|definition| (install.namespace(), text(definition, "/name"))),
                );
            }
        }
        let tree = Tree::of(self.graph.objects().map(|(_, object)| object));
        // Operators outside Cluster API ignore a Cluster's pause, even on objects that it owns.
        let heeds_pause = |it: &Object| {
            !it.kind.labels.is_empty() || it.address.group.ends_with("cluster.x-k8s.io")
        };

        let mut by_kind: BTreeMap<String, Vec<&Address>> = BTreeMap::new();
        for (id, object) in self
            .graph
            .objects()
            .filter(|&(id, it)| it.kind.is_custom && !(paused[id] && heeds_pause(it)))
        {
            // An object that is not copied is still deleted, with its namespace or its owner.
            let goes = match self.fate(id) {
                Some(Disposition::Moved) => true,
                Some(Disposition::Left | Disposition::Regenerated) => !self.roots[id].is_empty(),
                Some(Disposition::Copied) | None => false,
            };
            if !goes || object.finalizers().all(is_native) {
                continue;
            }
            let kind = object.kind.resource.group_resource().to_string();
            if !tree
                .lineage(object.namespace())
                .any(|namespace| stopped.contains(&(namespace, &*kind)))
                && !self.request.consent.controllers_stopped.iter().any(|it| it.matches(object))
            {
                by_kind.entry(kind).or_default().push(&object.address);
            }
        }
        let blocker = |(kind, objects): (String, Vec<&Address>)| {
            let subject = match objects.as_slice() {
                [first, _, ..] => format!("{first} and {} more have", objects.len() - 1),
                one => format!("{} has", one.first()?),
            };
            let mut claims = self.graph.objects().filter(|(_, it)| it.served_by().is_some());
            let holds_it = |it: &Object| {
                it.elements("/status/installed/definitions")
                    .iter()
                    .any(|it| text(it, "/name") == kind)
            };
            let advice = match claims.any(|(_, it)| holds_it(it)) {
                true => {
                    "a shared controller, which no move pauses; have it ignore these objects in both clusters, as with its own pause annotation"
                }
                false => "no known pause; stop its controller in both clusters",
            };
            Some(Obstacle::Finalizer.because(format!(
                "{subject} a finalizer and {advice}, then add --controller-stopped {kind}"
            )))
        };
        by_kind.into_iter().filter_map(blocker).collect()
    }

    /// A claim's objects fit the version that serves it, which may not be the one that it names.
    fn ask_for_serving_versions(&mut self) {
        let outdated = |(id, it): (NodeId, &Object)| {
            let version = it
                .served_by()
                .filter(|&version| version != it.text("/spec/version").trim_start_matches('v'))?;
            Some((
                id,
                format!("{} asks the target for {version}, which serves it now", it.address),
                version.to_owned(),
            ))
        };
        for (id, note, version) in Vec::from_iter(self.carried().filter_map(outdated)) {
            self.notes.push(note);
            self.edit(id, json!({"spec": {"version": version}}));
        }
    }

    fn decide_claims(&mut self) {
        let is_bound = |it: &Object| it.id() == CLAIM && !it.text("/spec/volumeName").is_empty();
        let claims: Vec<NodeId> =
            self.carried().filter(|(_, it)| is_bound(it)).map(|(id, _)| id).collect();
        for id in claims {
            let (node, purpose) = (&self.graph[id], self.request.purpose);
            let (at, volume) =
                (node.address(), node.object().map_or("", |it| it.text("/spec/volumeName")));
            let has_volume =
                node.owners.iter().any(|edge| *self.graph[edge.to].address().kind == *VOLUME.1);
            let why = match self.request.consent.volumes {
                None if purpose == Purpose::Copy => {
                    "objects are not data, so choose --volumes empty"
                }
                None => "objects are not data, so choose --volumes empty or --volumes rebind",
                Some(Volumes::Rebind) if purpose == Purpose::Copy => {
                    "two clusters cannot share it, so a copy needs --volumes empty"
                }
                Some(Volumes::Rebind) if !has_volume => {
                    "that volume is not carried, so choose --volumes empty"
                }
                Some(Volumes::Rebind) => {
                    self.notes.push(format!("{at} is bound to volume {volume} again, which the target's nodes must be able to reach"));
                    continue;
                }
                Some(Volumes::Empty) => {
                    self.notes.push(format!("{at} gets an empty volume, and its data stays on volume {volume} in the source"));
                    self.edit(id, json!({"spec": {"volumeName": null, "dataSource": null, "dataSourceRef": null}}));
                    continue;
                }
            };
            self.block(Obstacle::BoundClaim, format!("{at} is bound to volume {volume}; {why}"));
        }
    }

    fn remarks(&self) -> Vec<String> {
        let namespaces: BTreeSet<&str> = self
            .moved()
            .filter(|(_, it)| it.id() == NAMESPACE)
            .map(|(_, it)| &**it.name())
            .collect();
        let remark = |(id, object): (NodeId, &Object)| {
            let (at, is_carried) = (&object.address, self.carries(id));
            match object.id() {
                JOB if is_carried && !object.is_finished_job() => {
                    Some(format!("{at} has not finished, and starts again on the target"))
                }
                NAMESPACE if is_carried && object.annotation(keys::DELETE_AFTER).is_some() => {
                    Some(format!(
                        "{at} was about to be deleted, and arrives with no anchor and no deadline"
                    ))
                }
                ANCHOR
                    if is_carried && let Some(period) = object.annotation(keys::EXPIRE_AFTER) =>
                {
                    Some(format!("{at} will expire {period} after it arrives"))
                }
                TENANT if is_carried => {
                    let is_outside = |it: &&serde_json::Value| {
                        it.get("copyFrom").is_some() || text(it, "/scope") == "Tenant"
                    };
                    object.elements("/spec/objects").iter().find(is_outside)?;
                    Some(format!(
                        "{at} has spec.objects that reach outside the team; the target needs their sources, namespaces and CRDs"
                    ))
                }
                BINDING if is_carried => {
                    let mut homes =
                        object.elements("/subjects").iter().map(|it| text(it, "/namespace"));
                    let home = homes.find(|home| !home.is_empty() && !namespaces.contains(home))?;
                    Some(format!(
                        "{at} will give its role to a service account of the target's {home:?}"
                    ))
                }
                _ if is_carried && self.stays_paused(id, object) => Some(format!(
                    "{at} stays paused on the target, since the source still manages it"
                )),
                _ if is_carried
                    && self.request.purpose == Purpose::Copy
                    && object.kind.is_custom
                    && !object.finalizers().all(is_native) =>
                {
                    Some(format!(
                        "{at} has a finalizer; an operator on the target would act on the same real thing as the source's"
                    ))
                }
                _ => None,
            }
        };
        self.graph.objects().filter_map(remark).collect()
    }

    /// Returns what the paused source is still waiting for, or `None` once it is safe to copy.
    pub fn commotion(&self) -> Option<String> {
        if self.request.purpose != Purpose::Move {
            return None;
        }
        let is_blocking =
            |(_, it): &(NodeId, &Object)| it.annotation(cluster_api::BLOCK_MOVE).is_some();
        if let Some((_, object)) = self.carried().find(is_blocking) {
            return Some(format!(
                "{} has the annotation {}",
                object.address,
                cluster_api::BLOCK_MOVE
            ));
        }
        let directory = self.graph.directory(&[DEPLOYMENT]);
        let installs = self.moved().filter(|(_, object)| object.id() == INSTALL);
        let controllers = installs
            .flat_map(|(_, it)| deployments(it))
            .filter_map(|at| directory.get(&at).copied());
        let parts = self.graph.closure(controllers, |node| node.hard_dependents());
        let runs = |it: &Object| match it.id() {
            POD => !["Succeeded", "Failed"].contains(&it.text("/status/phase")),
            DEPLOYMENT | REPLICA_SET => {
                it.json.pointer("/spec/replicas").is_some_and(|count| *count != 0)
            }
            _ => false,
        };
        let (_, running) = self.graph.objects().find(|&(id, object)| parts[id] && runs(object))?;
        Some(format!("{}, of a package's controller, has not stopped", running.address))
    }

    /// Whether a later plan copies an object that this one does not.
    pub fn is_outgrown_by(&self, later: &Self) -> bool {
        let known: crate::HashSet<&Address> = self.carried().map(|(_, it)| &it.address).collect();
        later.carried().any(|(_, it)| !known.contains(&it.address))
    }

    /// Returns one sentence for each object to be moved that is new, changed or gone in `later`.
    pub fn changes(&self, later: &Self) -> Vec<String> {
        let contents = |plan: &Self| -> BTreeMap<Address, _> {
            plan.moved()
                .map(|(_, it)| (it.address.clone(), super::batch::fingerprint(it)))
                .collect()
        };
        let (before, after) = (contents(self), contents(later));
        let gone =
            before.keys().filter(|at| !after.contains_key(at)).map(|at| format!("{at} has gone"));
        let other = after.iter().filter_map(|(at, content)| match before.get(at) {
            None => Some(format!("{at} is new")),
            Some(earlier) => (earlier != content).then(|| format!("{at} has changed")),
        });
        other.chain(gone).collect()
    }
}

/// Returns the addresses of the Deployments of a PackageInstall's controller.
pub(super) fn deployments(install: &Object) -> impl Iterator<Item = Address> {
    let objects = install.elements("/status/installed/objects").iter();
    let names = objects.filter_map(|title| title.as_str()?.strip_prefix("Deployment/"));
    names.map(|name| Address::new(DEPLOYMENT, install.namespace(), name))
}
