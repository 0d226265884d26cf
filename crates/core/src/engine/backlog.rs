//! Spreads out the retries of refused writes. Each team has a fixed rate of them, which its groups
//! share equally.

use std::time::Duration;

use coppice_api::Name;
use jiff::Timestamp;

use super::{queue::Weight, refusals::LAST_RESORT, share::Share};
use crate::{
    plan::Key,
    types::{HashMap, IndexMap, Stream, after},
};

/// The time between a team's retries, for each unit of their weight.
const SPACING: Duration = Duration::from_millis(250);
/// How many others a retry that works wakes. If the cause is gone for many, that soon reaches every
/// one, and otherwise it dies out.
const FOLLOWERS: usize = 4;

/// Writes that are likely to be refused for the same cause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub share: Share,
    pub kind: Stream,
    pub is_heavy: bool,
}

#[derive(Debug, Default)]
struct Backlog {
    retries: IndexMap<Key, (Weight, Timestamp)>,
    weight: usize,
    /// The index of the last key that was woken early.
    woken: usize,
}

#[derive(Debug, Default)]
pub(super) struct Backlogs {
    by_team: HashMap<Name, HashMap<Group, Backlog>>,
    group_of: HashMap<Key, Group>,
}

impl Backlogs {
    /// Returns when to send a refused write again. One that was sent ahead of its time keeps it.
    pub fn add(&mut self, group: Group, key: &Key, weight: Weight, now: Timestamp) -> Timestamp {
        let booked = self.remove(key).filter(|&at| now < at);
        self.group_of.insert(key.clone(), group.clone());
        let groups = self.by_team.entry(group.share.team()).or_default();
        let sharers = groups.len() + usize::from(!groups.contains_key(&group));
        let backlog = groups.entry(group).or_default();
        backlog.weight += weight.get();
        let turns = backlog.weight.saturating_mul(sharers).try_into().unwrap_or(u32::MAX);
        let round = after(now, SPACING.saturating_mul(turns).min(LAST_RESORT));
        let at = booked.map_or(round, |at| at.min(round));
        backlog.retries.insert(key.clone(), (weight, at));
        at
    }

    /// Returns when the key was to be sent again.
    pub fn remove(&mut self, key: &Key) -> Option<Timestamp> {
        let group = self.group_of.remove(key)?;
        let groups = self.by_team.get_mut(&group.share.team())?;
        let backlog = groups.get_mut(&group)?;
        let (weight, at) = backlog.retries.swap_remove(key)?;
        backlog.weight -= weight.get();
        if backlog.retries.is_empty() && groups.remove(&group).is_some() && groups.is_empty() {
            self.by_team.remove(&group.share.team());
        }
        Some(at)
    }

    /// Removes a key whose write has worked, and returns those to try next.
    pub fn remove_worked(&mut self, key: &Key) -> Vec<Key> {
        let Some(group) = self.group_of.get(key).cloned() else { return Vec::new() };
        self.remove(key);
        let groups = self.by_team.get_mut(&group.share.team());
        let Some(backlog) = groups.and_then(|it| it.get_mut(&group)) else { return Vec::new() };
        let next = || {
            backlog.woken = (backlog.woken + 1).checked_rem(backlog.retries.len())?;
            Some(backlog.retries.get_index(backlog.woken)?.0.clone())
        };
        std::iter::from_fn(next).take(FOLLOWERS).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Refuses `count` writes from a subtree, and returns the longest wait in seconds.
    fn refuse(backlogs: &mut Backlogs, subtree: &str, count: usize) -> i64 {
        let share = Share(["org", subtree].map(Name::from).into());
        let group = Group { share, kind: Stream::Namespaces, is_heavy: false };
        let keys = (0..count).map(|it| Key::Namespace(format!("{subtree}-{it}").as_str().into()));
        let now = Timestamp::UNIX_EPOCH;
        keys.map(|key| backlogs.add(group.clone(), &key, Weight::LIGHT, now).as_second())
            .fold(0, i64::max)
    }

    #[test]
    fn the_wait_follows_how_many_are_refused_and_not_how_often() {
        let mut backlogs = Backlogs::default();
        assert_eq!([(); 15].map(|()| refuse(&mut backlogs, "a", 40)), [10; 15]);
    }

    #[test]
    fn subtrees_share_their_teams_rate_equally() {
        let mut backlogs = Backlogs::default();
        refuse(&mut backlogs, "a", 4_000);
        assert_eq!(refuse(&mut backlogs, "b", 4), 2);
    }
}
