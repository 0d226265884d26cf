//! The HNCConfiguration: which kinds propagate, and the summary in its status.

mod resolve;
mod status;

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{ConfigEntry, Mode};

use crate::{
    KindId,
    model::Tick,
    propagation::{Class, Store},
};
pub use resolve::{ApiKind, Catalog};
use resolve::{Mistake, Resolution};
pub(crate) use status::{only_counts_differ, plan};

/// A kind that is watched.
#[derive(Debug)]
pub(crate) struct Kind {
    pub api: Arc<ApiKind>,
    pub mode: Mode,
    pub class: Class,
    pub objects: Store,
}

#[derive(Debug, Default)]
pub(crate) struct Kinds {
    watched: BTreeMap<KindId, Kind>,
    ignored: Vec<Arc<ApiKind>>,
    mistakes: Vec<Mistake>,
    issued: u32,
    pub catalog: Catalog,
    /// Whether the server has been asked about every entry since the entries last changed.
    pub catalog_is_current: bool,
    /// When a mode last changed.
    pub changed_at: Tick,
}

/// What a new configuration or catalog has changed.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub added: Vec<(KindId, Arc<ApiKind>)>,
    pub removed: Vec<KindId>,
    pub modes: bool,
}

impl Kinds {
    pub fn get(&self, id: KindId) -> Option<&Kind> {
        self.watched.get(&id)
    }

    pub fn get_mut(&mut self, id: KindId) -> Option<&mut Kind> {
        self.watched.get_mut(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (KindId, &Kind)> {
        self.watched.iter().map(|(&id, kind)| (id, kind))
    }

    /// Whether some entry names a kind that may yet appear.
    pub fn await_a_kind(&self) -> bool {
        self.mistakes.iter().any(Mistake::may_pass)
    }

    /// Whether we know which kinds there are.
    pub fn are_resolved(&self) -> bool {
        !self.watched.is_empty() && (self.catalog_is_current || !self.await_a_kind())
    }

    pub fn configure(&mut self, entries: &[ConfigEntry], at: Tick) -> Changes {
        let Resolution { kinds, mistakes } = self.catalog.resolve(entries);
        let (ignored, mut wanted): (Vec<_>, Vec<_>) =
            (kinds.into_iter()).partition(|(_, mode)| *mode == Mode::Ignore);
        self.ignored = ignored.into_iter().map(|(api, _)| api).collect();
        self.mistakes = mistakes;

        let mut changes = Changes::default();
        self.watched.retain(|&id, kind| {
            let Some(index) = wanted.iter().position(|(api, _)| *api == kind.api) else {
                changes.removed.push(id);
                return false;
            };
            let (_, mode) = wanted.remove(index);
            changes.modes |= std::mem::replace(&mut kind.mode, mode) != mode;
            true
        });
        for (api, mode) in wanted {
            self.issued += 1;
            let id = KindId(self.issued);
            changes.added.push((id, Arc::clone(&api)));
            let kind =
                Kind { class: Class::of(&api.resource), objects: Store::default(), api, mode };
            self.watched.insert(id, kind);
        }
        if changes.modes {
            self.changed_at = at;
        }
        changes
    }
}
