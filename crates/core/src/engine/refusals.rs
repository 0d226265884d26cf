//! When to send a write again that the API server has refused for good.
//!
//! A write that a quota has refused waits until the watch shows room. For any other there is no
//! sign of a change, so it waits in a backlog.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Engine,
    backlog::{Backlogs, Group},
    pacing::retry_at,
    queue::Weight,
};
use crate::{
    plan::{Key, Phase, Write},
    query::quota::{QuotaId, Shortage},
    types::{Digest, HashMap, after},
};

/// The longest wait for a retry, in case that something has changed unseen.
pub(super) const LAST_RESORT: Duration = Duration::from_secs(3600);
/// The watch may lag behind a quota's refusal. This many retries do not wait for it to agree.
const QUICK_RETRIES: u32 = 2;

#[derive(Debug, Default)]
pub(super) struct Refusals {
    /// The writes that each quota has refused.
    by_quota: HashMap<QuotaId, HashMap<Key, Refused>>,
    quota_of: HashMap<Key, QuotaId>,
    backlogs: Backlogs,
}

#[derive(Debug)]
struct Refused {
    shortage: Shortage,
    content: Option<Digest>,
    retry_at: Timestamp,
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
    pub fn forget(&mut self, key: &Key) {
        self.forget_shortage(key);
        self.backlogs.remove(key);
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
        let group =
            Group { share: job.share.clone(), kind: key.stream(), is_heavy: weight.is_heavy() };
        soon.max(self.refusals.backlogs.add(group, key, weight, self.now))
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

    /// After a write has worked, wakes a few that were refused like it.
    pub(super) fn write_worked(&mut self, key: &Key) {
        self.refusals.forget_shortage(key);
        for key in self.refusals.backlogs.remove_worked(key) {
            self.schedule.wake(&key);
        }
    }
}
