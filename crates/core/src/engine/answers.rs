//! What the outcome of a request means for its job.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Engine, RequestPurpose,
    metrics::Work,
    pacing::retry_at,
    schedule::{Expectation, State},
};
use crate::{
    plan::{Key, findings::Origin},
    types::{Digest, Outcome, Ticket, after},
};

/// After this the job is planned again without its echo. Preconditions make that harmless.
const EXPECTATION_TIMEOUT: Duration = Duration::from_secs(10);
/// A failure that may pass by itself is reported once it has happened this often in a row.
const FAILURES_TO_REPORT: u32 = 3;

impl Outcome {
    fn shows_overload(&self) -> bool {
        matches!(self, Self::Refused(429 | 503 | 504, _) | Self::Unknown(_))
    }

    /// Our view was behind, which the watch is about to mend.
    fn shows_lag(&self) -> bool {
        matches!(self, Self::Refused(404 | 409, _))
    }

    fn is_final(&self) -> bool {
        matches!(self, Self::Refused(400..500, _)) && !self.shows_lag() && !self.shows_overload()
    }
}

impl Engine {
    pub(super) fn answered(&mut self, ticket: Ticket, outcome: Outcome, now: Timestamp) {
        let in_flight = self.in_flight.len();
        let Some((purpose, sent_at)) = self.in_flight.remove(&ticket) else { return };
        match outcome {
            _ if outcome.shows_overload() => self.window.overloaded(),
            // Only writes that reached etcd are alike enough to compare.
            Outcome::Written(_) | Outcome::Deleted => {
                self.window.answered(now.duration_since(sent_at).unsigned_abs(), in_flight)
            }
            _ => {}
        }
        if let RequestPurpose::Write { key, .. } = &purpose {
            self.work.entry(key.stream()).and_modify(Work::answered);
        }
        match purpose {
            RequestPurpose::SyncCheck(check) => {
                self.barriers.answer(&self.model, check, outcome, now)
            }
            RequestPurpose::Write { key: Key::Question(question), .. } => {
                self.learn(*question, outcome, now)
            }
            RequestPurpose::Write { key, content, announcements, .. } => match &outcome {
                Outcome::Refused(_, cause) | Outcome::Unknown(cause) => {
                    self.write_failed(&key, &outcome, cause, now);
                }
                _ => {
                    self.write_succeeded(&key, &outcome, content, now);
                    for request in announcements {
                        let action = self.send(RequestPurpose::Announcement, request);
                        self.outbox.push_back(action);
                    }
                }
            },
            RequestPurpose::Announcement => {}
        }
    }

    fn write_succeeded(
        &mut self,
        key: &Key,
        outcome: &Outcome,
        content: Option<Digest>,
        now: Timestamp,
    ) {
        let give_up_at = after(now, EXPECTATION_TIMEOUT);
        let expectation = match *outcome {
            Outcome::Written(revision) => Some(Expectation { revision, content, give_up_at }),
            _ => None,
        };
        let prompted_at = self.schedule.update(key, |job| {
            (job.failures, job.expectation) = (0, expectation);
            // A delete has no revision to wait for, but its event will mark the key.
            job.land(expectation.is_none().then_some(give_up_at));
            job.prompted_at.take()
        });
        match (prompted_at, key) {
            (Some(None), _) => self.hot_loops.repaired(key, now),
            (Some(Some(at)), Key::Object(_)) => {
                self.delays.push(now.duration_since(at).unsigned_abs())
            }
            _ => {}
        }
        self.report(key, Origin::Write, Vec::new());
    }

    fn write_failed(&mut self, key: &Key, outcome: &Outcome, cause: &str, now: Timestamp) {
        let failures = self.schedule.update(key, |job| {
            job.failures = job.failures.saturating_add(1);
            job.land(Some(retry_at(now, job.failures)));
            job.failures
        });
        // After a restart, the first try must bring back what the last run had reported.
        let at_once = outcome.is_final() || self.warming_up && !outcome.shows_lag();
        if at_once || failures >= Some(FAILURES_TO_REPORT) {
            self.report(key, Origin::Write, key.complaints(self.view(now), cause));
        }
    }

    /// Whether the model shows the job's last write. If not, the job rests until it does.
    pub(super) fn expectation_is_met(&mut self, key: &Key, now: Timestamp) -> bool {
        let Some(expectation) = self.schedule.job(key).and_then(|job| job.expectation) else {
            return true;
        };
        if !self.model.has_reached(key.stream(), expectation.revision)
            && now < expectation.give_up_at
        {
            self.schedule.set_state(key, State::Resting(expectation.give_up_at));
            return false;
        }
        self.schedule.update(key, |job| job.expectation = None);
        if let (Key::Object(key), Some(sent)) = (key, expectation.content)
            && let Some(kind) = self.model.kinds.get_mut(key.kind)
        {
            (kind.objects).accept(&key.namespace, &key.name, expectation.revision, sent);
        }
        true
    }
}
