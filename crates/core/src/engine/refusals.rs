//! When to send a write again that the API server has refused for good.
//!
//! A write that a quota has refused waits until the watch shows room. For any other there is no
//! sign of a change, so a team's retries are spread out by their weight.

use std::time::Duration;

use coppice_api::Name;
use indexmap::IndexSet;
use jiff::Timestamp;

use super::{Engine, pacing::retry_at, queue::Weight};
use crate::{
    plan::{Key, Phase, Write},
    query::quota::{QuotaId, Shortage},
    types::{Digest, HashMap, after},
};

/// The longest wait for a retry, in case that something has changed unseen.
const LAST_RESORT: Duration = Duration::from_secs(3600);
/// The time between a team's retries, for each unit of their weight.
const SPACING: Duration = Duration::from_millis(250);
/// Retries are spread out only once they are this far behind, so a few keep their usual backoff.
const BURST: Duration = Duration::from_secs(10);
/// The watch may lag behind a quota's refusal. This many retries do not wait for it to agree.
const QUICK_RETRIES: u32 = 2;

#[derive(Debug, Default)]
pub(super) struct Refusals {
    /// The writes that each quota has refused.
    by_quota: HashMap<QuotaId, HashMap<Key, Refused>>,
    quota_of: HashMap<Key, QuotaId>,
    /// Each team's other retries. Heavy ones are apart, so that they do not delay the rest.
    backlogs: HashMap<(Name, bool), Backlog>,
}

#[derive(Debug)]
struct Refused {
    shortage: Shortage,
    content: Option<Digest>,
    retry_at: Timestamp,
}

#[derive(Debug, Default)]
struct Backlog {
    until: Timestamp,
    keys: IndexSet<Key>,
}

impl Refusals {
    fn forget_shortage(&mut self, key: &Key) {
        if let Some(quota) = self.quota_of.remove(key)
            && let Some(refused) = self.by_quota.get_mut(&quota)
            && refused.remove(key).is_some()
            && refused.is_empty()
        {
            self.by_quota.remove(&quota);
        }
    }

    /// Forgets a job that has ended.
    pub fn forget(&mut self, key: &Key, team: &Name) {
        self.forget_shortage(key);
        for group in [false, true].map(|is_heavy| (team.clone(), is_heavy)) {
            if let Some(backlog) = self.backlogs.get_mut(&group)
                && backlog.keys.swap_remove(key)
                && backlog.keys.is_empty()
            {
                self.backlogs.remove(&group);
            }
        }
    }
}

impl Engine {
    /// Records a final refusal, and returns when to plan the job again.
    pub(super) fn refused(
        &mut self,
        key: &Key,
        weight: Weight,
        content: Option<Digest>,
        message: &str,
    ) -> Timestamp {
        let Some(job) = self.schedule.job(key) else { return self.now };
        let soon = retry_at(self.now, job.failures);
        self.refusals.forget_shortage(key);
        if let Some(shortage) = key.lane().and_then(|it| Shortage::read(it, message)) {
            let is_explained = shortage.persists(&self.model) || job.failures <= QUICK_RETRIES;
            let (quota, retry_at) = (shortage.quota.clone(), after(self.now, LAST_RESORT));
            self.refusals.quota_of.insert(key.clone(), quota.clone());
            let refused = self.refusals.by_quota.entry(quota).or_default();
            refused.insert(key.clone(), Refused { shortage, content, retry_at });
            if is_explained {
                return soon;
            }
        }
        if job.phase == Phase::Revoke && !weight.is_heavy() {
            return soon;
        }
        let backlog =
            self.refusals.backlogs.entry((job.share.team(), weight.is_heavy())).or_default();
        let spaced =
            after(backlog.until.max(self.now), SPACING.saturating_mul(weight.get() as u32));
        backlog.until = spaced.min(after(self.now, LAST_RESORT));
        backlog.keys.insert(key.clone());
        soon.max(backlog.until.checked_sub(BURST).unwrap_or(soon))
    }

    /// Returns until when to hold back a write that its quota would only refuse again.
    pub(super) fn lacks_room_until(&self, key: &Key, write: &Write) -> Option<Timestamp> {
        let refused = self.refusals.by_quota.get(self.refusals.quota_of.get(key)?)?.get(key)?;
        let is_futile = refused.content == write.content && refused.shortage.persists(&self.model);
        Some(refused.retry_at).filter(|&until| is_futile && self.now < until)
    }

    /// Wakes the writes that a quota has refused, and now has room for.
    pub(super) fn quota_changed(&mut self, quota: &QuotaId) {
        for (key, refused) in self.refusals.by_quota.get(quota).into_iter().flatten() {
            if !refused.shortage.persists(&self.model) {
                self.schedule.wake(key);
            }
        }
    }

    /// After a retry has worked, wakes two more of the team's. If the cause is gone for all, that
    /// soon reaches every one, and otherwise it dies out.
    pub(super) fn retry_worked(&mut self, key: &Key, weight: Weight) {
        let Some(team) = self.schedule.job(key).map(|job| job.share.team()) else { return };
        self.refusals.forget(key, &team);
        let group = (team, weight.is_heavy());
        let Some(backlog) = self.refusals.backlogs.get_mut(&group) else { return };
        for key in std::iter::from_fn(|| backlog.keys.pop()).take(2) {
            self.schedule.wake(&key);
        }
        if backlog.keys.is_empty() {
            self.refusals.backlogs.remove(&group);
        }
    }
}
