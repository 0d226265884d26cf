//! Deletes an anchor when its time is up, and announces that beforehand.

use std::time::Duration;

use coppice_api::{AnchorState, Condition, Resource, keys};
use jiff::{SignedDuration, Timestamp};

use super::Claim;
use crate::{
    plan::{
        Since, SyncRequirement, Write, evidence,
        findings::{EventType, Subject},
    },
    query::{expiry, tenancy},
    types::{Request, Stream, Verb, after, conditions},
};

const EXPIRING: &str = "Expiring";
/// An Event lasts for an hour by default, so the deadline is announced again this long before it.
const NOTICE: SignedDuration = SignedDuration::from_hours(1);
/// How often an obstacle is looked at again. It can be anywhere above or below the namespace.
const RECHECK: Duration = Duration::from_secs(5);

enum Stage {
    Scheduled,
    Imminent,
    Blocked(String),
    Due,
}

impl Claim<'_> {
    fn expiry(self, now: Timestamp) -> Option<(Timestamp, Stage)> {
        let is_live = !self.anchor.terminating() && self.parent.managed && self.is_installed();
        let deadline = self.anchor.expires_at.filter(|_| is_live)?;
        let stage = match self.state() {
            _ if now < notice_before(deadline) => Stage::Scheduled,
            _ if now < deadline => Stage::Imminent,
            AnchorState::Ok => {
                expiry::obstacle(self.model, self.child, now).map_or(Stage::Due, Stage::Blocked)
            }
            _ => Stage::Due,
        };
        Some((deadline, stage))
    }

    /// Deletes the anchor, as its user would. What becomes of the namespace follows from that.
    pub(super) fn expire(self, now: Timestamp) -> Option<Write> {
        let Self { model, anchor, child, .. } = self;
        let is_held =
            anchor.has_finalizer(keys::ANCHOR_FINALIZER) || self.state() != AnchorState::Ok;
        let (deadline, Stage::Due) = self.expiry(now).filter(|_| is_held)? else { return None };
        let delete = Verb::Delete(child.name.clone(), anchor.preconditions.clone());
        let mut write = Write::new(model, &self.key(), delete)?
            .needing(SyncRequirement::tree(model, Since::Marked))
            .needing(SyncRequirement::definition(model, Stream::Anchors))
            .needing(evidence::of_tenants(&tenancy::around_node(model, child)));
        let message =
            format!("The anchor of {:?} expired at {deadline}, and is deleted", child.name);
        write.announcements.push(self.event(EventType::Normal, "Expired", &message, now));
        Some(write)
    }

    pub(super) fn expiring(self, now: Timestamp) -> Option<Condition> {
        let ((deadline, stage), name) = (self.expiry(now)?, &self.child.name);
        let plan = || {
            format!(
                "Subnamespace {name:?} expires at {deadline}; to keep it, raise or remove {} on its anchor",
                keys::EXPIRE_AFTER
            )
        };
        let (reason, message) = match stage {
            Stage::Scheduled => ("ExpiryScheduled", plan()),
            Stage::Imminent | Stage::Due => ("ExpiresSoon", plan()),
            Stage::Blocked(why) => (
                "ExpiryBlocked",
                format!("Subnamespace {name:?} expired at {deadline}, and stays while {why}"),
            ),
        };
        Some(conditions::holds(EXPIRING, reason, &message))
    }

    /// Returns an Event for the condition, unless the anchor has that already.
    pub(super) fn announce_expiry(self, now: Timestamp) -> Option<Request> {
        let (new, mut stored) = (self.expiring(now)?, self.anchor.status.conditions.iter());
        let r#type = match self.expiry(now)? {
            (_, Stage::Scheduled) => EventType::Normal,
            _ => EventType::Warning,
        };
        let is_known = stored.any(|it| (&it.reason, &it.message) == (&new.reason, &new.message));
        (!is_known).then(|| self.event(r#type, &new.reason, &new.message, now))
    }

    /// Returns when the expiry may reach its next stage.
    pub(super) fn next_stage(self, now: Timestamp) -> Option<Timestamp> {
        Some(match self.expiry(now)? {
            (deadline, Stage::Scheduled) => notice_before(deadline),
            (deadline, _) if now < deadline => deadline,
            // Rounded, so that planning a key often sets few timers.
            _ => {
                let second = now.as_second() - now.as_second() % RECHECK.as_secs() as i64;
                after(Timestamp::from_second(second).ok()?, RECHECK)
            }
        })
    }

    fn event(self, r#type: EventType, reason: &str, message: &str, now: Timestamp) -> Request {
        let (name, uid) = (self.child.name.clone(), Some(self.anchor.preconditions.uid.clone()));
        let subject = Subject { resource: Resource::anchors().into(), name, uid };
        subject.event(&self.parent.name, r#type, reason, message, now)
    }
}

fn notice_before(deadline: Timestamp) -> Timestamp {
    deadline.checked_sub(NOTICE).unwrap_or(deadline)
}
