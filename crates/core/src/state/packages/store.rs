//! The cache of Packages and PackageInstalls, with the reads and the resolution that they need.

use std::collections::BTreeMap;

use coppice_api::{
    Name, keys,
    package::{InstallSpec, InstallStatus, Installed, PackageStatus},
};

use super::{
    bundle::Bundle,
    contents::{Content, Contents},
    outline::Outline,
    questions::Answers,
    resolution::Resolution,
};
use serde_json::Value;

use crate::{
    state::facts::Custom,
    types::{Fingerprint, ObjectId},
};

pub(crate) type PackageObject = Custom<Outline, PackageStatus>;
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

    /// Returns the shared package that the install holds a claim on.
    pub fn claimed(&self) -> Option<&Name> {
        let is_claim = self.record().is_some() && self.status.served_by.is_some();
        Some(&self.spec.as_ref().ok().filter(|_| is_claim)?.package)
    }

    pub fn is_paused(&self) -> bool {
        self.spec.as_ref().is_ok_and(|spec| spec.paused)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Packages {
    published: BTreeMap<Name, Box<PackageObject>>,
    installs: BTreeMap<InstallId, Box<Install>>,
    contents: Contents,
    pub answers: Answers,
    pub resolution: Resolution,
    /// Whether an input of the resolution has changed, so that it must run again.
    pub is_unresolved: bool,
}

impl Packages {
    pub fn package(&self, name: &str) -> Option<&PackageObject> {
        Some(self.published.get(name)?)
    }

    pub fn named(&self, name: &str) -> Option<(&Name, &PackageObject)> {
        self.published.get_key_value(name).map(|(name, package)| (name, &**package))
    }

    pub fn packages(&self) -> impl Iterator<Item = (&Name, &PackageObject)> {
        self.published.iter().map(|(name, package)| (name, &**package))
    }

    pub fn outline(&self, name: &str) -> Option<&Outline> {
        self.package(name)?.spec.as_ref().ok()
    }

    /// Returns the valid Packages whose one controller serves everyone.
    pub fn shared(&self) -> impl Iterator<Item = (&Name, &PackageObject, &Outline)> {
        let valid =
            self.packages().filter_map(|(name, it)| Some((name, it, it.spec.as_ref().ok()?)));
        valid.filter(|(.., outline)| outline.home().is_some())
    }

    /// Whether a shared Package in use has objects in this namespace, or is that namespace's maker.
    pub fn concern(&self, namespace: &Name) -> bool {
        let bundles = self.resolution.in_use.iter().filter_map(|name| self.bundle(name));
        bundles
            .flat_map(|it| &it.manifests)
            .any(|it| it.namespace == *namespace || it.name == *namespace)
    }

    pub fn content(&self, name: &str) -> Option<&Content> {
        self.contents.get(name)
    }

    /// Returns a Package's manifests, if they have been read and are valid.
    pub fn bundle(&self, name: &str) -> Option<&Bundle> {
        match self.contents.get(name)? {
            Content::Whole(bundle) => bundle.as_deref().ok(),
            Content::Partial(_) => None,
        }
    }

    /// Takes in a read of a Package, or of its part with this index.
    pub fn add_content(
        &mut self,
        name: &str,
        uid: &str,
        index: usize,
        json: &Value,
    ) -> Result<(), String> {
        match self.published.get(name).filter(|it| *it.preconditions.uid == *uid) {
            Some(package) => self.contents.add(package, index, json),
            None => Ok(()),
        }
    }

    /// Replaces the resolution, forgets what the new one does not need, and returns the old one.
    pub fn set_resolution(&mut self, new: Resolution) -> Resolution {
        self.answers.retain(|question| new.questions.contains_key(question));
        self.contents.retain(|name| new.in_use.contains(name));
        std::mem::replace(&mut self.resolution, new)
    }

    /// Returns the installed Package's bundle, unless it is unread, gone or has other content now.
    pub fn bundle_of(&self, record: &Installed) -> Option<&Bundle> {
        self.bundle(&record.package).filter(|bundle| bundle.record.digest == record.digest)
    }

    /// The Packages that have a CRD of this name.
    pub fn defining(&self, definition: &str) -> Vec<Name> {
        let defines = |name: &&Name| self.outline(name).is_some_and(|it| it.defines(definition));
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

    /// Stores or removes a Package, and returns whether its spec has changed.
    pub fn set_package(&mut self, name: &Name, to: Option<Box<PackageObject>>) -> bool {
        let identity = |package: &PackageObject| package.preconditions.uid.clone();
        let old = self.published.remove(name);
        let has_changed = old.as_deref().map(identity) != to.as_deref().map(identity);
        self.published.extend(to.map(|package| (name.clone(), package)));
        self.contents.retain(|other| !has_changed || other != name);
        self.is_unresolved = true;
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
