//! Applies the events of Packages, installs and CRDs, and marks what a new resolution changes.

use coppice_api::Name;
use jiff::Timestamp;

use super::{Engine, pacing::retry_at, requeues::Requeue, schedule::Cause, share::Flow};
use crate::{
    features::packages,
    plan::Key,
    state::{
        Definition, is_own_definition,
        objects::{KnownKind, Level},
        packages::{Install, InstallId, PackageObject, Question, Resolution},
    },
    types::{KindId, ObjectKey, Outcome, Stream},
};

impl Engine {
    pub(super) fn set_package(&mut self, name: Name, to: Option<Box<PackageObject>>, flow: &Flow) {
        if self.model.packages.set_package(&name, to) {
            let holds = |install: &Install| install.record().is_some_and(|r| r.package == name);
            for namespace in self.namespaces_with(holds) {
                self.requeue(Requeue::Namespace(namespace), flow);
            }
        }
        self.mark(Key::Package(name), Cause::Drift, flow);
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
        self.model.packages.answers.learn(question, outcome, now, retry_at);
        self.model.packages.is_unresolved = true;
    }

    /// Resolves the installs again if an input has changed, and returns whether it did.
    pub(super) fn resolve_packages(&mut self) -> bool {
        if !std::mem::take(&mut self.model.packages.is_unresolved) {
            return false;
        }
        let (new, store) = (packages::resolve(&self.model), &mut self.model.packages);
        store.answers.retain(|question| new.questions.contains_key(question));
        let old = &store.resolution;
        let installs = new.verdicts.iter().filter(|&(id, now)| old.verdicts.get(id) != Some(now));
        let open = new.questions.keys().filter(|question| store.answers.get(question).is_none());
        let definitions: Vec<Name> = (new.targets.keys().chain(old.targets.keys()))
            .filter(|name| old.targets.get(*name) != new.targets.get(*name))
            .cloned()
            .collect();
        let keys: Vec<Key> = (installs.map(|(id, _)| id.key()))
            .chain(open.map(Question::key))
            .chain(definitions.iter().cloned().map(Key::Definition))
            .collect();
        store.resolution = new;
        // These jobs are never part of a resync: a check for a CRD's objects can repeat for ever,
        // and the warm-up must end.
        keys.into_iter().for_each(|key| self.mark(key, Cause::Input, &Flow::Cluster));
        definitions.iter().for_each(|name| self.mark_packages_defining(name));
        true
    }

    /// Marks every Package, and clears the resolution so that the next marks every install and CRD.
    pub(super) fn mark_all_packages(&mut self, flow: &Flow) {
        let store = &mut self.model.packages;
        (store.resolution, store.is_unresolved) = (Resolution::default(), true);
        for name in store.packages().map(|(name, _)| name.clone()).collect::<Vec<Name>>() {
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

fn access_keys(kind: KindId, namespace: &Name) -> [ObjectKey; 2] {
    Level::ALL.map(|level| ObjectKey {
        kind,
        namespace: namespace.clone(),
        name: level.name().into(),
    })
}
