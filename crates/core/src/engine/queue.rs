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

    pub fn pop(&mut self) -> Option<Key> {
        let line = self.turns.pop_front()?;
        let keys = self.lines.get_mut(&line)?;
        let key = keys.pop_front();
        if keys.is_empty() {
            self.lines.remove(&line);
        } else {
            self.turns.push_back(line);
        }
        key
    }
}
