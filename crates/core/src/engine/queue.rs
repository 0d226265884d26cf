//! A fair queue. Top-level teams take turns, then the subtrees within a team, and so on down to the
//! namespace that a change came from. A turn costs what its write weighs.
//!
//! Small changes and bulk work are queued apart, so that the engine can hold the second back.

use std::collections::{BTreeSet, VecDeque};

use coppice_api::Name;

use super::share::Share;
use crate::{plan::Key, types::HashMap};

/// A line that weighs more than this is bulk work until it is empty.
const BULK_LINE: usize = 64;
/// So is a whole subtree whose small lines together weigh more than this.
const BULK_SUBTREE: usize = 128;
/// A revocation costs this many times less than another write. So it goes first, and yet a stream of
/// them starves nobody.
const REVOCATION_DISCOUNT: u64 = 32;

/// What a request costs the API server, counted in small writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Weight(u16);

impl Weight {
    pub const LIGHT: Self = Self(1);
    /// An object of this size takes about as long again as a small one.
    const BYTES: usize = 32 << 10;

    pub fn of(bytes: usize) -> Self {
        Self((1 + bytes / Self::BYTES).try_into().unwrap_or(u16::MAX))
    }

    pub fn get(self) -> usize {
        self.0.into()
    }

    /// Whether even one such write is bulk work.
    pub fn is_heavy(self) -> bool {
        self.0 > 4
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    Small,
    Bulk,
}

/// Identifies one FIFO in the queue. Revocations have their own, so they do not wait behind grants
/// from the same namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub share: Share,
    pub revokes: bool,
}

/// One step on the way from the top of the queue to a line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Step {
    Revocations,
    Others,
    Namespace(Name),
}

impl Line {
    fn path(&self) -> Vec<Step> {
        let last = if self.revokes { Step::Revocations } else { Step::Others };
        self.share.0.iter().cloned().map(Step::Namespace).chain([last]).collect()
    }
}

#[derive(Debug)]
struct Entry {
    key: Key,
    weight: Weight,
    cost: u32,
}

/// A line, or all the lines of a subtree. This is self-clocked fair queueing: each branch has the
/// virtual time of its next turn, and a turn moves that on by its cost.
#[derive(Debug, Default)]
struct Branch {
    entries: VecDeque<Entry>,
    branches: HashMap<Step, Branch>,
    turns: BTreeSet<(u64, Step)>,
    clock: u64,
    /// This branch's time in its parent's `turns`.
    turn: u64,
    weight: usize,
    /// Whether all further work of this branch is bulk work.
    has_overflowed: bool,
}

impl Branch {
    fn push(&mut self, path: &[Step], entry: Entry) {
        self.weight += entry.weight.get();
        let Some((step, rest)) = path.split_first() else { return self.entries.push_back(entry) };
        let branch = self.branches.entry(step.clone()).or_insert_with(|| {
            let turn = self.clock + u64::from(entry.cost);
            self.turns.insert((turn, step.clone()));
            Self { turn, ..Self::default() }
        });
        branch.push(rest, entry);
    }

    /// Pops the entry whose turn it is.
    fn pop(&mut self) -> Option<Entry> {
        let entry = match self.entries.pop_front() {
            Some(entry) => entry,
            None => {
                let (turn, step) = self.turns.pop_first()?;
                self.clock = self.clock.max(turn);
                let branch = self.branches.get_mut(&step)?;
                let entry = branch.pop()?;
                branch.turn = self.clock + u64::from(entry.cost);
                if branch.weight == 0 {
                    self.branches.remove(&step);
                } else {
                    self.turns.insert((branch.turn, step));
                }
                entry
            }
        };
        self.weight -= entry.weight.get();
        Some(entry)
    }

    /// Returns the branches on a path, as far as they exist.
    fn along(&self, path: &[Step]) -> impl Iterator<Item = &Self> {
        path.iter().scan(self, |at, step| at.branches.get(step).inspect(|&next| *at = next))
    }

    fn cut(&mut self, path: &[Step]) -> Option<Self> {
        let (step, rest) = path.split_first()?;
        let branch = self.branches.get_mut(step)?;
        let turn = (branch.turn, step.clone());
        let cut = if rest.is_empty() { std::mem::take(branch) } else { branch.cut(rest)? };
        if branch.weight == 0 {
            self.branches.remove(step);
            self.turns.remove(&turn);
        }
        self.weight -= cut.weight;
        Some(cut)
    }

    /// Pushes all that `other` holds below `path`.
    fn graft(&mut self, path: &[Step], mut other: Self) {
        other.entries.into_iter().for_each(|entry| self.push(path, entry));
        for (_, step) in other.turns {
            let branch = other.branches.remove(&step).unwrap_or_default();
            self.graft(&[path, &[step]].concat(), branch);
        }
    }

    fn overflow(&mut self, path: &[Step]) {
        let branch = path.iter().try_fold(self, |at, step| at.branches.get_mut(step));
        branch.into_iter().for_each(|branch| branch.has_overflowed = true);
    }
}

/// The keys that wait to be planned. They take the same turns, and all cost the same.
#[derive(Debug, Default)]
pub(super) struct PlanQueue {
    /// Most of the time only a few keys wait, and those need no turns.
    first: VecDeque<Key>,
    rest: Branch,
}

impl PlanQueue {
    const FIRST: usize = 64;

    pub fn push(&mut self, share: &Share, key: Key) {
        if self.rest.weight == 0 && self.first.len() < Self::FIRST {
            return self.first.push_back(key);
        }
        self.rest.push(&Self::path(share), Entry { key, weight: Weight::LIGHT, cost: 1 });
    }

    /// Whether keys of this share are waiting for their turn.
    pub fn has(&self, share: &Share) -> bool {
        self.rest.weight > 0 && self.rest.along(&Self::path(share)).count() > share.0.len()
    }

    fn path(share: &Share) -> Vec<Step> {
        Line { share: share.clone(), revokes: false }.path()
    }

    pub fn pop(&mut self) -> Option<Key> {
        self.first.pop_front().or_else(|| Some(self.rest.pop()?.key))
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty() && self.rest.weight == 0
    }
}

#[derive(Debug, Default)]
pub(super) struct FairQueue {
    small: Branch,
    bulk: Branch,
    is_bulks_turn: bool,
}

impl FairQueue {
    /// Adds a key. With [`Size::Small`], the queue decides for itself whether it is bulk work.
    pub fn push(&mut self, line: &Line, key: Key, weight: Weight, at_least: Size) {
        let cost = u64::from(weight.0) * if line.revokes { 1 } else { REVOCATION_DISCOUNT };
        let (path, entry) = (line.path(), Entry { key, weight, cost: cost as u32 });
        if at_least == Size::Bulk
            || weight.is_heavy()
            || self.bulk.along(&path).any(|branch| branch.has_overflowed)
        {
            return self.bulk.push(&path, entry);
        }
        self.small.push(&path, entry);
        let limit = |depth: usize| if depth == path.len() { BULK_LINE } else { BULK_SUBTREE };
        let overflows =
            (1..).zip(self.small.along(&path)).filter(|(depth, it)| it.weight > limit(*depth));
        if let Some(path) = overflows.last().and_then(|(depth, _)| path.get(..depth))
            && let Some(branch) = self.small.cut(path)
        {
            self.bulk.graft(path, branch);
            self.bulk.overflow(path);
        }
    }

    pub fn has_bulk_work(&self) -> bool {
        self.bulk.weight > 0
    }

    /// Pops the key whose turn it is. With [`Size::Small`], bulk work is skipped.
    pub fn pop(&mut self, up_to: Size) -> Option<(Key, Size)> {
        let sizes: &[Size] = match (up_to, self.is_bulks_turn) {
            (Size::Small, _) => &[Size::Small],
            (Size::Bulk, false) => &[Size::Small, Size::Bulk],
            (Size::Bulk, true) => &[Size::Bulk, Size::Small],
        };
        sizes.iter().find_map(|&size| {
            let queue = if size == Size::Small { &mut self.small } else { &mut self.bulk };
            let key = queue.pop()?.key;
            self.is_bulks_turn = size == Size::Small;
            Some((key, size))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pushes `count` keys that are named after the last part of `path`.
    fn push(queue: &mut FairQueue, path: &str, count: usize, bytes: usize) {
        let (revokes, names) = (path.ends_with('!'), path.split('/').map(Name::from));
        let line = Line { share: Share(names.collect()), revokes };
        let key = Key::Namespace(line.share.0.last().unwrap().clone());
        (0..count).for_each(|_| queue.push(&line, key.clone(), Weight::of(bytes), Size::Small));
    }

    /// Returns how many of the next `turns` go to keys with this name.
    fn turns_of(queue: &mut FairQueue, name: &str, turns: usize, up_to: Size) -> usize {
        let popped = std::iter::from_fn(|| queue.pop(up_to)).take(turns);
        popped.filter(|(key, _)| *key.id().name == *name).count()
    }

    #[test]
    fn a_team_gets_no_more_turns_for_having_more_namespaces() {
        let mut queue = FairQueue::default();
        (0..60).for_each(|level| push(&mut queue, &format!("loud/{level}"), 60, 0));
        push(&mut queue, "quiet", 1_000, 0);
        assert_eq!(turns_of(&mut queue, "quiet", 100, Size::Bulk), 50);
    }

    #[test]
    fn nor_does_a_subtree_within_a_team() {
        let mut queue = FairQueue::default();
        (0..60).for_each(|level| push(&mut queue, &format!("org/loud/{level}"), 60, 0));
        push(&mut queue, "org/quiet", 1_000, 0);
        assert_eq!(turns_of(&mut queue, "quiet", 100, Size::Bulk), 50);
    }

    #[test]
    fn turns_count_bytes() {
        let mut queue = FairQueue::default();
        push(&mut queue, "heavy", 100, 19 * Weight::BYTES);
        push(&mut queue, "light", 1_000, 0);
        assert_eq!(turns_of(&mut queue, "heavy", 210, Size::Bulk), 10);
    }

    #[test]
    fn revocations_go_first_and_starve_nobody() {
        let mut queue = FairQueue::default();
        push(&mut queue, "a", 1_000, 0);
        push(&mut queue, "b!", 1_000, 0);
        assert_eq!(turns_of(&mut queue, "b!", 30, Size::Bulk), 30);
        assert_eq!(turns_of(&mut queue, "a", 330, Size::Bulk), 10);
    }

    #[test]
    fn many_small_changes_are_bulk_work_and_one_beside_a_fan_out_is_not() {
        let mut queue = FairQueue::default();
        (0..60).for_each(|level| push(&mut queue, &format!("loud/{level}"), 60, 0));
        push(&mut queue, "heavy", 1, 1 << 20);
        push(&mut queue, "org", 1_000, 0);
        push(&mut queue, "org/new", 12, 0);
        assert_eq!(turns_of(&mut queue, "new", 12, Size::Small), 12);
        assert!(queue.pop(Size::Small).is_none());
        let rest = std::iter::from_fn(|| queue.pop(Size::Bulk));
        assert_eq!(rest.count(), 4_601);
    }
}
