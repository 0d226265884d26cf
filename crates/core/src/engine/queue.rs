//! A fair queue that serves changes round-robin, so a small one never waits behind a fan-out.

use std::collections::VecDeque;

use coppice_api::Name;

use crate::{plan::Key, types::HashMap};

/// A line that has held more keys than this counts as bulk until it is empty.
const BULK: usize = 64;

/// Where a change came from. All the work that it causes shares one turn in the round-robin.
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

/// Identifies one FIFO in the queue. Revocations have their own, so they do not wait behind grants
/// from the same namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Line {
    pub flow: Flow,
    pub revokes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    Small,
    Bulk,
}

#[derive(Debug, Default)]
pub(super) struct FairQueue {
    lines: HashMap<Line, (VecDeque<Key>, Size)>,
    turns: VecDeque<Line>,
}

impl FairQueue {
    pub fn push(&mut self, line: Line, key: Key) {
        let (keys, size) = self.lines.entry(line).or_insert_with_key(|line| {
            self.turns.push_back(line.clone());
            (VecDeque::new(), Size::Small)
        });
        keys.push_back(key);
        if keys.len() > BULK {
            *size = Size::Bulk;
        }
    }

    /// Pops a key from the line whose turn it is. With `small_only`, bulk lines are skipped.
    pub fn pop(&mut self, small_only: bool) -> Option<(Key, Size)> {
        let is_bulk = |line: &Line| matches!(self.lines.get(line), Some((_, Size::Bulk)));
        let may_go = |line: &Line| !(small_only && is_bulk(line));
        let line = self.turns.remove(self.turns.iter().position(may_go)?)?;
        let (keys, size) = self.lines.get_mut(&line)?;
        let next = keys.pop_front().map(|key| (key, *size));
        if keys.is_empty() {
            self.lines.remove(&line);
        } else {
            self.turns.push_back(line);
        }
        next
    }
}
