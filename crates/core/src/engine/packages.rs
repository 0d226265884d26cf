//! Applies the events of Packages, installs and CRDs, and marks what a new resolution changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use coppice_api::Name;
use jiff::Timestamp;

use super::{
    Engine, pacing::retry_at, protocol::Action, requeues::Requeue, schedule::Cause, share::Flow,
};
use crate::{
    features::packages,
    plan::Key,
    state::{
        Definition, Facts, StreamState, Watch, WatchedKind, is_own_definition,
        objects::{KnownKind, Level},
        packages::{Install, InstallId, PackageObject, Question, Resolution, Topic},
        referents::Referent,
    },
    types::{KindId, ObjectId, ObjectKey, Outcome, Stream},
};

impl Engine {
    pub(super) fn set_package(&mut self, name: Name, to: Option<Box<PackageObject>>, flow: &Flow) {
        if to.as_ref().is_some_and(|it| it.spec.as_ref().is_ok_and(|it| !it.parts().is_empty())) {
            self.demand(WatchedKind::PackagePart);
        }
        if self.model.packages.set_package(&name, to) {
            self.requeue_holders(&name, flow);
        }
        self.mark(Key::Package(name), Cause::Drift, flow);
    }

    fn requeue_holders(&mut self, package: &Name, flow: &Flow) {
        let holds = |install: &Install| install.record().is_some_and(|r| r.package == *package);
        for namespace in self.namespaces_with(holds) {
            self.requeue(Requeue::Namespace(namespace), flow);
        }
    }

    pub(super) fn set_part(&mut self, id: &ObjectId, to: Option<Referent>, flow: &Flow) {
        self.model.referents.set(WatchedKind::PackagePart, id, to);
        self.model.packages.is_unresolved = true;
        if let Some((package, _)) = id.name.rsplit_once('.') {
            self.mark(Key::Package(package.into()), Cause::Report, flow);
        }
    }

    /// Applies an event of a temporary watch.
    pub(super) fn set_watched(&mut self, kind: KindId, id: ObjectId, facts: Option<Facts>) {
        let key = ObjectKey::new(kind, id.clone());
        let Some(watch) = self.model.temporary.get_mut(kind) else { return };
        self.model.packages.is_unresolved |= watch.set(id, facts);
        if self.model.packages.resolution.intents.contains_key(&key) {
            self.mark(Key::Applied(key), Cause::Drift, &Flow::Cluster);
        }
    }

    pub(super) fn set_install(&mut self, id: InstallId, to: Option<Box<Install>>, flow: &Flow) {
        if self.model.packages.set_install(&id, to) {
            self.requeue(Requeue::Subtree(id.namespace.clone()), flow);
        }
        self.mark(id.key(), Cause::Drift, flow);
    }

    pub(super) fn set_definition(&mut self, name: Name, to: Option<Definition>) {
        if is_own_definition(&name) {
            self.requeue(Requeue::Everything, &Flow::Resync);
        }
        self.mark_packages_defining(&name);
        self.model.definitions.remove(&name);
        self.model.definitions.extend(to.map(|definition| (name, definition)));
        self.model.packages.is_unresolved = true;
    }

    pub(super) fn learn(&mut self, question: Question, outcome: Outcome, now: Timestamp) {
        self.schedule.update(&question.key(), |job| job.land(None));
        let Question { subject, topic } = &question;
        let store = &mut self.model.packages;
        store.is_unresolved = true;
        let outcome = match (topic, outcome) {
            (Topic::Content { uid, index }, Outcome::Read(body)) => {
                match store.add_content(subject, uid, *index, &body.into_json()) {
                    Ok(()) if store.bundle(subject).is_none() => return,
                    Ok(()) => return self.requeue_holders(subject, &Flow::Cluster),
                    Err(cause) => Outcome::Unknown(cause),
                }
            }
            // A write that changes nothing causes no event.
            (Topic::Rewrite { watch, object, .. }, Outcome::Written(_)) => {
                self.model
                    .temporary
                    .get_mut(*watch)
                    .into_iter()
                    .for_each(|it| _ = it.to_rewrite.remove(object));
                return;
            }
            (_, outcome) => outcome,
        };
        store.answers.learn(question, outcome, now, retry_at);
    }

    /// Resolves the installs again if an input has changed, and returns whether it did.
    pub(super) fn resolve_packages(&mut self) -> bool {
        if !std::mem::take(&mut self.model.packages.is_unresolved) {
            return false;
        }
        let new = packages::resolve(&self.model);
        let old = self.model.packages.set_resolution(new);
        self.run_temporary_watches();
        let (new, answers) = (&self.model.packages.resolution, &self.model.packages.answers);
        if new.needs_discovery && !old.needs_discovery || new.lacks_a_kind && !old.lacks_a_kind {
            self.discovery.suspect_change(self.now);
        }
        let (definitions, packages) =
            (changed(&old.targets, &new.targets), changed(&old.standings, &new.standings));
        let open = new.questions.keys().filter(|question| answers.get(question).is_none());
        let keys: Vec<Key> = (changed(&old.verdicts, &new.verdicts).into_iter().map(Key::Install))
            .chain(open.map(Question::key))
            .chain(definitions.iter().cloned().map(Key::Definition))
            .chain(packages.iter().cloned().map(Key::Package))
            .chain(changed(&old.intents, &new.intents).into_iter().map(Key::Applied))
            .collect();
        let has_new_controller =
            packages.iter().any(|it| new.serving.values().any(|serving| serving == it));
        // These jobs are never part of a resync: a check for a CRD's objects can repeat for ever,
        // and the warm-up must end.
        keys.into_iter().for_each(|key| self.mark(key, Cause::Input, &Flow::Cluster));
        definitions.iter().for_each(|name| self.mark_packages_defining(name));
        if has_new_controller {
            self.mark_installs(None, &Flow::Cluster);
        }
        true
    }

    /// Starts and stops watches, so that they are those which the resolution needs.
    fn run_temporary_watches(&mut self) {
        let (model, now) = (&mut self.model, self.now);
        let wanted = &model.packages.resolution.watches;
        for kind in model.temporary.retain(|id| wanted.contains(id) || id.is_for_templates()) {
            self.work.remove(&Stream::Objects(kind));
            self.outbox.push_back(Action::Unwatch(Stream::Objects(kind)));
        }
        for id in wanted {
            if model.temporary.find(id).is_none() {
                let kind = model.kinds.issue_id();
                model.temporary.add(
                    id.clone(),
                    kind,
                    StreamState::new(Arc::clone(&id.resource), Some(now)),
                );
                self.outbox.push_back(Action::Watch(Watch::temporary(kind, id, &model.settings)));
            }
        }
    }

    /// Marks every Package, and clears the resolution so that the next marks every install and CRD.
    pub(super) fn mark_all_packages(&mut self, flow: &Flow) {
        let store = &mut self.model.packages;
        (store.resolution, store.is_unresolved) = (Resolution::default(), true);
        self.mark_packages(flow);
    }

    pub(super) fn mark_packages(&mut self, flow: &Flow) {
        for name in
            self.model.packages.packages().map(|(name, _)| name.clone()).collect::<Vec<Name>>()
        {
            self.mark(Key::Package(name), Cause::Input, flow);
        }
    }

    pub(super) fn mark_packages_defining(&mut self, definition: &str) {
        for name in self.model.packages.defining(definition) {
            self.mark(Key::Package(name), Cause::Report, &Flow::Cluster);
        }
    }

    /// Marks the installs of one namespace, or of all, so that their status is refreshed.
    pub(super) fn mark_installs(&mut self, namespace: Option<&Name>, flow: &Flow) {
        let (store, key) = (&self.model.packages, |(id, _): (&InstallId, _)| id.key());
        let keys: Vec<Key> = match namespace {
            Some(namespace) => store.installs_in(namespace).map(key).collect(),
            None => store.installs().map(key).collect(),
        };
        keys.into_iter().for_each(|key| self.mark(key, Cause::Report, flow));
    }

    /// Marks the RoleBindings that give access to installed kinds, because the holders of `admin`,
    /// `edit` or `view` may have changed. A `namespace` of `None` means all namespaces.
    pub(super) fn mark_access(&mut self, namespace: Option<&Name>, flow: &Flow) {
        let bindings = self.model.kinds.find(KnownKind::RoleBinding).map(|(id, _)| id);
        let is_unknown = !self.model.has_been_listed(Stream::Installs);
        let may_exist = is_unknown || self.model.packages.has_installs();
        let Some(kind) = bindings.filter(|_| may_exist) else { return };
        // A binding also shows that a shared controller's namespace is a team's.
        let store = &mut self.model.packages;
        store.is_unresolved |= namespace.is_some_and(|it| store.concern(it));
        match namespace {
            None if is_unknown => self.requeue(Requeue::Everything, flow),
            Some(namespace) => access_keys(kind, namespace)
                .into_iter()
                .for_each(|key| self.mark(Key::Object(key), Cause::Input, flow)),
            None => (self.namespaces_with(|install| install.record().is_some()).iter())
                .flat_map(|root| access_keys(kind, root))
                .for_each(|key| self.requeue(Requeue::Copies(key), flow)),
        }
    }

    fn namespaces_with(&self, matters: impl Fn(&Install) -> bool) -> Vec<Name> {
        let installs = self.model.packages.installs().filter(|(_, install)| matters(install));
        installs.map(|(id, _)| id.namespace.clone()).collect()
    }
}

/// Returns the keys that only one of two maps has, or whose values differ.
fn changed<K: Clone + Ord, V: PartialEq>(
    old: &BTreeMap<K, V>,
    new: &BTreeMap<K, V>,
) -> BTreeSet<K> {
    old.keys().chain(new.keys()).filter(|key| old.get(key) != new.get(key)).cloned().collect()
}

fn access_keys(kind: KindId, namespace: &Name) -> [ObjectKey; 2] {
    Level::ALL.map(|level| ObjectKey {
        kind,
        namespace: namespace.clone(),
        name: level.name().into(),
    })
}
