//! Handles the API server's responses: updates the job, the request window and the findings.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Engine, InFlight, Load, RequestPurpose,
    metrics::Work,
    pacing::retry_at,
    queue::Weight,
    schedule::{Expectation, State},
};
use crate::{
    plan::{Key, findings::Origin},
    types::{Digest, Outcome, Ticket, after},
};

/// How long a job waits for the watch to show its write. After that it is planned again from the
/// stale cache, which is harmless because writes carry preconditions.
const EXPECTATION_TIMEOUT: Duration = Duration::from_secs(10);
/// A failure that may be transient is reported after this many in a row.
pub(super) const FAILURES_TO_REPORT: u32 = 3;

impl Outcome {
    fn shows_overload(&self) -> bool {
        matches!(self, Self::Refused(429 | 503 | 504, _) | Self::Unknown(_))
    }

    /// Whether the write failed because the cache was stale, which the watch will soon correct.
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
        let Some(InFlight { purpose, load, sent_at }) = self.in_flight.remove(&ticket) else {
            return;
        };
        match outcome {
            _ if outcome.shows_overload() => self.window.overloaded(),
            // Only small writes that reached etcd have comparable latencies.
            Outcome::Written(_) | Outcome::Deleted if load.weight == Weight::LIGHT => {
                self.window.answered(now.duration_since(sent_at).unsigned_abs(), in_flight)
            }
            _ => {}
        }
        if let RequestPurpose::Write { key, .. } = &purpose {
            self.work.entry(key.stream()).and_modify(Work::answered);
            if let Key::Applied(_) = key {
                self.model.packages.answers.doubt_existence();
                self.model.packages.is_unresolved = true;
            }
        }
        match purpose {
            RequestPurpose::SyncCheck(check) => {
                if let Some(reader) = self.barriers.answer(&mut self.model, check, outcome, now) {
                    self.schedule.resume(reader, load.size);
                }
            }
            RequestPurpose::Write { key: Key::Question(question), .. } => {
                self.learn(*question, outcome, now)
            }
            RequestPurpose::Write { key, content, announcements, .. } => match &outcome {
                Outcome::Refused(_, cause) | Outcome::Unknown(cause) => {
                    self.schedule.update(&key, |job| job.failures = job.failures.saturating_add(1));
                    let is_final = self.template_failed(&key, cause) || outcome.is_final();
                    let until = is_final.then(|| self.refused(&key, load.weight, content, cause));
                    self.write_failed(&key, &outcome, cause, until);
                }
                _ => {
                    self.write_worked(&key);
                    self.write_succeeded(&key, &outcome, content, now);
                    for request in announcements {
                        let action = self.send(RequestPurpose::Announcement, Load::SMALL, request);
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
            // A delete returns no resourceVersion to wait for, but its watch event marks the key.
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

    /// Rests the job until `until`, or else for its backoff, and reports the failure.
    fn write_failed(
        &mut self,
        key: &Key,
        outcome: &Outcome,
        cause: &str,
        until: Option<Timestamp>,
    ) {
        let now = self.now;
        if let (
            Key::Namespace(_) | Key::Applied(_),
            Outcome::Unknown(_) | Outcome::Refused(500.., _),
        ) = (key, outcome)
        {
            self.in_doubt_at = Some(now);
        }
        let failures = self.schedule.update(key, |job| {
            job.land(until.or(Some(retry_at(now, job.failures))));
            job.failures
        });
        // During warm-up the first failure is reported, to restore what the last run had reported.
        let at_once = outcome.is_final() || self.warming_up && !outcome.shows_lag();
        if at_once || failures >= Some(FAILURES_TO_REPORT) {
            self.report(key, Origin::Write, key.failure_findings(self.view(now), cause));
        }
    }

    /// Whether the model shows the job's last write. If not, the job rests until it does, or until
    /// the expectation times out.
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
        if let Key::Applied(key) | Key::Templated(key) = key
            && let Some(it) =
                self.model.temporary.get_mut(key.kind).and_then(|it| it.applied.get_mut(&key.id()))
        {
            it.is_as_admitted = it.preconditions.revision == expectation.revision;
        }
        if let (Key::Object(key), Some(sent)) = (key, expectation.content)
            && let Some(kind) = self.model.kinds.get_mut(key.kind)
        {
            (kind.objects).accept(&key.namespace, &key.name, expectation.revision, sent);
        }
        true
    }
}
