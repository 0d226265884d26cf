//! Takes turns between changes, so that a small one never waits behind another's fan-out.

use std::collections::{HashMap, VecDeque};

use coppice_api::Name;

use crate::plan::Key;

/// Where a change came from. All the work that it causes shares one turn.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Flow {
    /// A list, or a change of configuration.
    Resync,
    Cluster,
    Namespace(Name),
}

impl From<&Name> for Flow {
    fn from(namespace: &Name) -> Self {
        Self::Namespace(namespace.clone())
    }
}

/// Revocations have their own line, so they do not wait behind grants from the same namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Line {
    pub flow: Flow,
    pub revokes: bool,
}

/// A line with more keys than this is bulk.
const BULK: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    Small,
    Bulk,
}

#[derive(Debug, Default)]
pub(super) struct FairQueue {
    lines: HashMap<Line, VecDeque<Key>>,
    turns: VecDeque<Line>,
}

impl FairQueue {
    pub fn push(&mut self, line: Line, key: Key) {
        let keys = self.lines.entry(line).or_insert_with_key(|line| {
            self.turns.push_back(line.clone());
            VecDeque::new()
        });
        keys.push_back(key);
    }

    /// The next key of any line, or with `small_only` of one that is not bulk.
    pub fn pop(&mut self, small_only: bool) -> Option<(Key, Size)> {
        let size = |keys: &VecDeque<Key>| if keys.len() > BULK { Size::Bulk } else { Size::Small };
        let may_go =
            |line: &Line| !small_only || self.lines.get(line).map(size) != Some(Size::Bulk);
        let line = self.turns.remove(self.turns.iter().position(may_go)?)?;
        let keys = self.lines.get_mut(&line)?;
        let next = keys.pop_front().map(|key| (key, size(keys)));
        if keys.is_empty() {
            self.lines.remove(&line);
        } else {
            self.turns.push_back(line);
        }
        next
    }
}
