//! Remembers what each resourceVersion that was handed out stands for.
//!
//! A client resumes a watch from the version of its last event. But the namespaces' streams arrive
//! out of order, so that one number does not say how far each had got, or which there were.

use std::{
    cmp::{max_by_key, min_by_key},
    collections::BTreeMap,
};

use coppice_api::Name;
use serde::{Deserialize, Serialize};

/// How many positions and steps are kept, which take about 64 bytes each.
const CAPACITY: usize = 200_000;
/// A trail ends after this many steps, so that a long watch is forgotten a piece at a time.
const MAX_STEPS: usize = 2_000;
/// What a trail costs besides its positions and steps, in their unit.
const OVERHEAD: usize = 20;

/// Identifies a caller, a resource and selectors.
pub(crate) type Key = blake3::Hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TrailId(u64);

/// How far a client has got in one part of a collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub version: u64,
    /// How many of the part's objects the client has at that version.
    pub objects: usize,
    /// How far the client may be instead, if several were sent the version that it resumed from.
    pub perhaps: u64,
}

impl Position {
    pub fn at(version: u64) -> Self {
        Self { version, objects: 0, perhaps: 0 }
    }
}

pub(crate) type Positions = BTreeMap<Name, Position>;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// A part has come or advanced, or with `None` has gone.
    Moved(Name, Option<Position>),
    /// The client was sent this version, and had all that the positions say.
    Sent(u64),
    /// The client was sent this version halfway through the objects of a new part.
    SentEarly(u64),
}

/// A list, or a stretch of a watch.
struct Trail {
    key: Key,
    start: Positions,
    steps: Vec<Step>,
    size: usize,
    /// The highest version in the dropped trails of this key. Any up to it may have been sent to
    /// a client about which nothing is known any longer.
    forgotten: u64,
}

#[derive(Default)]
pub(crate) struct History {
    trails: BTreeMap<TrailId, Trail>,
    begun: u64,
    size: usize,
}

impl Step {
    fn version(&self) -> Option<u64> {
        match *self {
            Self::Sent(version) | Self::SentEarly(version) => Some(version),
            Self::Moved(..) => None,
        }
    }
}

impl History {
    pub fn begin(&mut self, key: Key, start: Positions, first: Step) -> TrailId {
        self.begun += 1;
        let (id, size) = (TrailId(self.begun), start.len() + OVERHEAD);
        self.trails.insert(id, Trail { key, start, steps: vec![first], size, forgotten: 0 });
        self.grow(size);
        id
    }

    /// Adds a step. Returns `false` if the trail has ended, so that another must begin.
    pub fn extend(&mut self, id: TrailId, step: &Step) -> bool {
        let Some(trail) = self.trails.get_mut(&id).filter(|it| it.steps.len() < MAX_STEPS) else {
            return false;
        };
        trail.steps.push(step.clone());
        trail.size += 1;
        self.grow(1);
        true
    }

    /// Returns the positions of a list, for a later page to add to.
    pub fn of_list(&mut self, key: Key, id: TrailId) -> Option<&mut Positions> {
        let trail = self.trails.get_mut(&id).filter(|it| it.key == key && it.steps.len() == 1)?;
        Some(&mut trail.start)
    }

    fn grow(&mut self, by: usize) {
        self.size += by;
        while self.size > CAPACITY
            && self.trails.len() > 1
            && let Some((_, dropped)) = self.trails.pop_first()
        {
            self.size -= dropped.size;
            if let Some(heir) = self.trails.values_mut().rfind(|it| it.key == dropped.key) {
                let versions = dropped.steps.iter().filter_map(Step::version);
                heir.forgotten = versions.fold(heir.forgotten.max(dropped.forgotten), u64::max);
            }
        }
    }

    fn trails(&self, key: Key) -> impl Iterator<Item = &Trail> {
        self.trails.values().filter(move |trail| trail.key == key)
    }

    pub fn has_sent(&self, key: Key, version: u64) -> bool {
        self.trails(key).flat_map(|it| &it.steps).any(|step| step.version() == Some(version))
    }

    /// Returns positions from which no client that was last sent `version` misses anything. There
    /// can be several such clients, so this takes the earliest position in each part.
    pub fn resume(&self, key: Key, version: u64) -> Option<Positions> {
        let mut earliest: Option<Positions> = None;
        for trail in self.trails(key) {
            if version <= trail.forgotten {
                return None;
            }
            let Some(last) = trail.steps.iter().rposition(|it| it.version() == Some(version))
            else {
                continue;
            };
            let mut positions = trail.start.clone();
            for step in trail.steps.iter().take(last + 1) {
                match step {
                    Step::Moved(part, Some(to)) => drop(positions.insert(part.clone(), *to)),
                    Step::Moved(part, None) => drop(positions.remove(part)),
                    _ if step.version() != Some(version) => {}
                    Step::SentEarly(_) => return None,
                    Step::Sent(_) => {
                        earliest =
                            Some(earlier(earliest.as_ref().unwrap_or(&positions), &positions)?);
                    }
                }
            }
        }
        earliest
    }
}

/// Returns `None` if the two have different parts, since no watch would suit both.
fn earlier(one: &Positions, other: &Positions) -> Option<Positions> {
    let rank = |it: &Position| (it.version, usize::MAX - it.objects);
    let positions = one.iter().zip(other.values()).map(|((part, &a), &b)| {
        let (behind, ahead) = (min_by_key(a, b, rank), max_by_key(a, b, rank));
        let is_apart = ahead.version > behind.version;
        let perhaps = a.perhaps.max(b.perhaps).max(if is_apart { ahead.version } else { 0 });
        (part.clone(), Position { perhaps, ..behind })
    });
    one.keys().eq(other.keys()).then(|| positions.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> Key {
        blake3::hash(name.as_bytes())
    }

    fn at(version: u64) -> Position {
        Position::at(version)
    }

    fn parts(all: &[(&str, u64)]) -> Positions {
        all.iter().map(|&(part, version)| (part.into(), at(version))).collect()
    }

    fn watch(history: &mut History, events: &[(&str, u64)]) {
        let id = history.begin(key("ada"), parts(&[("a", 1), ("b", 1)]), Step::Sent(1));
        for &(part, version) in events {
            assert!(history.extend(id, &Step::Moved(part.into(), Some(at(version)))));
            assert!(history.extend(id, &Step::Sent(version)));
        }
    }

    #[test]
    fn an_event_that_came_late_is_not_skipped() {
        let mut history = History::default();
        watch(&mut history, &[("a", 9), ("b", 5)]);
        assert_eq!(history.resume(key("ada"), 9), Some(parts(&[("a", 9), ("b", 1)])));
        assert_eq!(history.resume(key("ada"), 5), Some(parts(&[("a", 9), ("b", 5)])));
        assert_eq!(history.resume(key("ada"), 7), None);
        assert_eq!(history.resume(key("bo"), 9), None);
    }

    #[test]
    fn of_two_clients_the_one_that_is_behind_counts() {
        let mut history = History::default();
        watch(&mut history, &[("b", 5), ("a", 9)]);
        watch(&mut history, &[("a", 9), ("b", 5)]);
        let behind = |perhaps| Position { perhaps, ..at(1) };
        assert_eq!(
            Vec::from_iter(history.resume(key("ada"), 9).unwrap().into_values()),
            [at(9), behind(5)]
        );
        assert_eq!(
            Vec::from_iter(history.resume(key("ada"), 5).unwrap().into_values()),
            [behind(9), at(5)]
        );
    }

    #[test]
    fn a_version_that_could_mean_other_objects_cannot_be_resumed() {
        for (start, step) in [
            (parts(&[("a", 9)]), Step::Sent(9)),
            (parts(&[("a", 1), ("b", 1)]), Step::SentEarly(9)),
        ] {
            let mut history = History::default();
            watch(&mut history, &[("a", 9)]);
            history.begin(key("ada"), start, step);
            assert_eq!(history.resume(key("ada"), 9), None);
        }
    }

    #[test]
    fn a_forgotten_client_does_not_get_anothers_positions() {
        let mut history = History::default();
        watch(&mut history, &[("a", 9)]);
        let flood = |history: &mut History| {
            for _ in 0..CAPACITY / OVERHEAD * 3 / 5 {
                history.begin(key("bo"), Positions::new(), Step::Sent(1));
            }
        };
        flood(&mut history);
        watch(&mut history, &[("b", 5), ("a", 9), ("a", 10)]);
        flood(&mut history);
        assert!(history.size <= CAPACITY);
        assert_eq!(history.resume(key("ada"), 9), None);
        assert_eq!(history.resume(key("ada"), 10), Some(parts(&[("a", 10), ("b", 5)])));
    }
}
