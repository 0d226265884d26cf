//! The cache of Packages and PackageInstalls, with the reads and the resolution that they need.

use std::collections::BTreeMap;

use coppice_api::{
    Name, keys,
    package::{InstallSpec, InstallStatus, Installed, PackageStatus},
};

use super::{bundle::Bundle, questions::Answers, resolution::Resolution};
use crate::{
    state::facts::Custom,
    types::{Fingerprint, ObjectId},
};

pub(crate) type PackageObject = Custom<Bundle, PackageStatus>;
pub(crate) type Install = Custom<InstallSpec, InstallStatus>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct InstallId {
    pub namespace: Name,
    pub name: Name,
}

impl Install {
    /// Returns `status.installed`. A terminating install keeps it until its finalizer is removed.
    pub fn record(&self) -> Option<&Installed> {
        let is_over = self.terminating() && !self.has_finalizer(keys::INSTALL_FINALIZER);
        self.status.installed.as_ref().filter(|_| !is_over)
    }

    pub fn is_paused(&self) -> bool {
        self.spec.as_ref().is_ok_and(|spec| spec.paused)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Packages {
    published: BTreeMap<Name, Box<PackageObject>>,
    installs: BTreeMap<InstallId, Box<Install>>,
    pub answers: Answers,
    pub resolution: Resolution,
    /// Whether an input of the resolution has changed, so that it must run again.
    pub is_unresolved: bool,
}

impl Packages {
    pub fn package(&self, name: &str) -> Option<&PackageObject> {
        Some(self.published.get(name)?)
    }

    pub fn packages(&self) -> impl Iterator<Item = (&Name, &PackageObject)> {
        self.published.iter().map(|(name, package)| (name, &**package))
    }

    pub fn bundle(&self, name: &str) -> Option<&Bundle> {
        self.package(name)?.spec.as_ref().ok()
    }

    /// Returns the installed Package's bundle, unless the Package is gone or has other content now.
    pub fn bundle_of(&self, record: &Installed) -> Option<&Bundle> {
        self.bundle(&record.package).filter(|bundle| bundle.record.digest == record.digest)
    }

    /// The Packages that have a CRD of this name.
    pub fn defining(&self, definition: &str) -> Vec<Name> {
        let defines = |name: &&Name| {
            self.bundle(name).is_some_and(|bundle| bundle.definitions.contains_key(definition))
        };
        self.published.keys().filter(defines).cloned().collect()
    }

    /// Whether an install exists, or a deleted one may have left objects behind.
    pub fn are_in_use(&self) -> bool {
        self.has_installs() || !self.published.is_empty()
    }

    pub fn has_installs(&self) -> bool {
        !self.installs.is_empty()
    }

    pub fn install(&self, id: &InstallId) -> Option<&Install> {
        Some(self.installs.get(id)?)
    }

    pub fn installs(&self) -> impl Iterator<Item = (&InstallId, &Install)> {
        self.installs.iter().map(|(id, install)| (id, &**install))
    }

    pub fn installs_in(
        &self,
        namespace: &Name,
    ) -> impl Iterator<Item = (&InstallId, &Install)> + use<'_> {
        let first = InstallId { namespace: namespace.clone(), name: Name::default() };
        (self.installs.range(first.clone()..))
            .take_while(move |(id, _)| id.namespace == first.namespace)
            .map(|(id, install)| (id, &**install))
    }

    pub fn install_ids(&self) -> Vec<ObjectId> {
        self.installs.keys().map(|id| id.key().id()).collect()
    }

    /// Returns the fingerprint of the installs in one namespace, or in all.
    pub fn fingerprint(&self, namespace: Option<&Name>) -> Fingerprint {
        let revision = |(_, install): (&InstallId, &Install)| install.preconditions.revision;
        match namespace {
            Some(namespace) => self.installs_in(namespace).map(revision).collect(),
            None => self.installs().map(revision).collect(),
        }
    }

    /// Stores or removes a Package, and returns whether more than its status has changed.
    pub fn set_package(&mut self, name: &Name, to: Option<Box<PackageObject>>) -> bool {
        let identity =
            |package: &PackageObject| (package.preconditions.uid.clone(), package.generation);
        let old = self.published.remove(name);
        let has_changed = old.as_deref().map(identity) != to.as_deref().map(identity);
        self.published.extend(to.map(|package| (name.clone(), package)));
        self.is_unresolved |= has_changed;
        has_changed
    }

    /// Stores or removes an install, and returns whether its desired objects may have changed.
    pub fn set_install(&mut self, id: &InstallId, to: Option<Box<Install>>) -> bool {
        fn holding(install: Option<&Install>) -> Option<(&Installed, bool)> {
            Some((install?.record()?, install?.is_paused()))
        }
        let old = self.installs.remove(id);
        let has_changed = holding(old.as_deref()) != holding(to.as_deref());
        self.installs.extend(to.map(|install| (id.clone(), install)));
        self.is_unresolved = true;
        has_changed
    }
}
