//! The kinds that are watched because they propagate, or because Coppice provides objects of them.

mod resolve;

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{ConfigEntry, Mode, Name};

use super::objects::{Class, KnownKind, Store};
use crate::types::{KindId, ObjectKey, Stream, Tick};
pub use resolve::{ApiKind, Catalog};
use resolve::{Mistake, Resolution};

/// A kind that is watched.
#[derive(Debug)]
pub(crate) struct Kind {
    pub api: Arc<ApiKind>,
    /// The propagation mode. With `Ignore`, the kind is watched only for tenants and packages.
    pub mode: Mode,
    pub class: Class,
    pub known: Option<KnownKind>,
    pub objects: Store,
}

impl Kind {
    /// Whether the kind always propagates, as Roles and RoleBindings do.
    pub fn is_enforced(&self) -> bool {
        self.class == Class::Access && self.api.namespaced
    }
}

#[derive(Debug, Default)]
pub(crate) struct Kinds {
    watched: BTreeMap<KindId, Kind>,
    pub ignored: Vec<Arc<ApiKind>>,
    pub mistakes: Vec<Mistake>,
    issued: u32,
    pub catalog: Catalog,
    /// Whether discovery has run since the HNCConfiguration's entries last changed.
    pub catalog_is_current: bool,
    /// When a mode last changed.
    pub changed_at: Tick,
}

/// What a new configuration or catalog has changed.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub added: Vec<(KindId, Arc<ApiKind>, Mode)>,
    pub removed: Vec<KindId>,
    pub modes: bool,
}

impl Kinds {
    /// Returns an empty set of kinds that will not reuse any id issued so far.
    pub fn emptied(self) -> Self {
        Self { issued: self.issued, ..Self::default() }
    }

    /// Returns an id that no watch has had.
    pub fn issue_id(&mut self) -> KindId {
        self.issued += 1;
        KindId(self.issued)
    }

    pub fn get(&self, id: KindId) -> Option<&Kind> {
        self.watched.get(&id)
    }

    pub fn get_mut(&mut self, id: KindId) -> Option<&mut Kind> {
        self.watched.get_mut(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (KindId, &Kind)> {
        self.watched.iter().map(|(&id, kind)| (id, kind))
    }

    pub fn find(&self, known: KnownKind) -> Option<(KindId, &Kind)> {
        self.iter().find(|(_, kind)| kind.known == Some(known))
    }

    /// Returns the `KnownKind` that this stream watches, if it watches one.
    pub fn known_in(&self, stream: Stream) -> Option<KnownKind> {
        let Stream::Objects(id) = stream else { return None };
        self.get(id)?.known
    }

    /// Returns the key with this name in each watched cluster-scoped kind.
    pub fn cluster_keys(&self, name: &Name) -> impl Iterator<Item = ObjectKey> {
        let kinds = self.iter().filter(|(_, kind)| !kind.api.namespaced);
        kinds.map(|(kind, _)| ObjectKey { kind, namespace: Name::default(), name: name.clone() })
    }

    /// Whether an HNCConfiguration entry names a kind that discovery has not found yet.
    pub fn await_a_kind(&self) -> bool {
        self.mistakes.iter().any(Mistake::may_pass)
    }

    /// Whether the set of kinds to watch is known.
    pub fn are_resolved(&self) -> bool {
        !self.watched.is_empty() && (self.catalog_is_current || !self.await_a_kind())
    }

    pub fn configure(
        &mut self,
        entries: &[ConfigEntry],
        produced: &[Arc<ApiKind>],
        at: Tick,
    ) -> Changes {
        let Resolution { kinds, mistakes } = self.catalog.resolve(entries);
        let (ignored, mut wanted): (Vec<_>, Vec<_>) =
            (kinds.into_iter()).partition(|(_, mode)| *mode == Mode::Ignore);
        self.ignored = ignored.into_iter().map(|(api, _)| api).collect();
        self.mistakes = mistakes;
        for kind in produced {
            if !wanted.iter().any(|(api, _)| api.is_same_kind(&kind.resource)) {
                wanted.push((Arc::clone(kind), Mode::Ignore));
            }
        }

        let mut changes = Changes::default();
        self.watched.retain(|&id, kind| {
            let same_watch = |(api, mode): &(Arc<ApiKind>, Mode)| {
                *api == kind.api && (*mode == Mode::Ignore) == (kind.mode == Mode::Ignore)
            };
            let Some(index) = wanted.iter().position(same_watch) else {
                changes.removed.push(id);
                return false;
            };
            let (_, mode) = wanted.remove(index);
            changes.modes |= std::mem::replace(&mut kind.mode, mode) != mode;
            true
        });
        for (api, mode) in wanted {
            let id = self.issue_id();
            changes.added.push((id, Arc::clone(&api), mode));
            let (class, known) = (Class::of(&api.resource), KnownKind::of(&api.resource));
            // Provided objects have no source whose event would requeue them, so force a requeue.
            changes.modes |= produced.iter().any(|kind| kind.is_same_kind(&api.resource));
            let kind = Kind { class, known, objects: Store::default(), api, mode };
            self.watched.insert(id, kind);
        }
        if changes.modes {
            self.changed_at = at;
        }
        changes
    }
}
