//! One namespace of a merged watch, and what becomes of it when the caller loses access.
//!
//! The API server never authorizes an open watch again, so the proxy does. A namespace that is being
//! deleted loses its RoleBindings before its other objects, and their deletions still go through.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    event::{Event, Type},
    history::Position,
};

/// How long an access review is trusted.
const TRUST: Duration = Duration::from_secs(1);
/// How long after the loss of access the objects' deletion may take to begin.
const DELETION_BEGINS: Duration = Duration::from_secs(5);
/// How long a terminating object may take to go, which is twice a Pod's default.
const DELETION_ENDS: Duration = Duration::from_secs(60);

pub(crate) struct Part {
    pub position: Position,
    checked_at: Instant,
    lost_at: Option<Instant>,
    /// When an object was last seen to be terminating.
    terminating_at: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Stays,
    /// The client has none of its objects, so it need not be told.
    Leaves,
    /// The client has objects that it may no longer see. Only a new list can take those away.
    Expires,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Delivery {
    Send,
    Skip,
    Expire,
}

impl Part {
    pub fn new(position: Position, now: Instant) -> Self {
        Self { position, checked_at: now, lost_at: None, terminating_at: None }
    }

    pub fn is_lost(&self) -> bool {
        self.lost_at.is_some()
    }

    pub fn is_due_for_review(&self, now: Instant) -> bool {
        now >= self.checked_at + TRUST
    }

    pub fn reviewed(&mut self, is_allowed: bool, now: Instant) {
        self.checked_at = now;
        self.lost_at = (!is_allowed).then(|| self.lost_at.unwrap_or(now));
    }

    pub fn fate(&self, now: Instant) -> Fate {
        let Some(lost_at) = self.lost_at else { return Fate::Stays };
        let is_being_deleted = self.terminating_at.is_some_and(|at| now < at + DELETION_ENDS);
        match self.position.objects {
            0 => Fate::Leaves,
            _ if is_being_deleted || now < lost_at + DELETION_BEGINS => Fate::Stays,
            _ => Fate::Expires,
        }
    }

    /// Advances the position past an event, unless the caller may not see it.
    pub fn receive(&mut self, event: &Event, now: Instant) -> Delivery {
        let Position { version, objects, perhaps } = self.position;
        if event.version <= version {
            return Delivery::Skip;
        }
        let objects = match event.r#type {
            Type::Bookmark | Type::Error => objects,
            Type::Added if self.is_lost() => return Delivery::Expire,
            _ if self.is_lost() && !event.is_deletion => return Delivery::Expire,
            // The client may have had this one already, and a successor of the object too.
            Type::Deleted if event.version <= perhaps => return Delivery::Expire,
            Type::Added => objects + 1,
            Type::Deleted => objects.saturating_sub(1),
            Type::Modified => {
                self.terminating_at = event.is_deletion.then_some(now).or(self.terminating_at);
                objects
            }
        };
        self.position = Position { version: event.version, objects, perhaps };
        if event.r#type == Type::Bookmark { Delivery::Skip } else { Delivery::Send }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(r#type: &str, version: u64, deleted_at: Option<&str>) -> Event {
        let metadata =
            json!({"resourceVersion": version.to_string(), "deletionTimestamp": deleted_at});
        let line = json!({"type": r#type, "object": {"metadata": metadata}}).to_string();
        Event::parse(&line.into(), &mut None).unwrap()
    }

    fn lost(objects: usize, now: Instant) -> Part {
        let mut part = Part::new(Position { objects, ..Position::at(1) }, now);
        part.reviewed(false, now);
        part
    }

    #[test]
    fn after_a_revocation_nothing_new_is_shown() {
        let now = Instant::now();
        for r#type in ["ADDED", "MODIFIED"] {
            assert_eq!(lost(1, now).receive(&event(r#type, 2, None), now), Delivery::Expire);
        }
        assert_eq!(lost(0, now).fate(now), Fate::Leaves);
        assert_eq!(lost(1, now).fate(now), Fate::Stays);
        assert_eq!(lost(1, now).fate(now + DELETION_BEGINS), Fate::Expires);
    }

    #[test]
    fn a_namespace_that_is_deleted_leaves_with_its_last_object() {
        let now = Instant::now();
        let mut part = lost(1, now);
        assert_eq!(part.receive(&event("MODIFIED", 2, Some("soon")), now), Delivery::Send);
        assert_eq!(part.fate(now + DELETION_BEGINS), Fate::Stays);
        assert_eq!(part.fate(now + DELETION_ENDS), Fate::Expires);
        assert_eq!(part.receive(&event("DELETED", 3, None), now), Delivery::Send);
        assert_eq!(part.fate(now), Fate::Leaves);
    }

    #[test]
    fn a_deletion_is_never_sent_twice() {
        let now = Instant::now();
        let mut part = Part::new(Position { perhaps: 3, ..Position::at(1) }, now);
        assert_eq!(part.receive(&event("ADDED", 2, None), now), Delivery::Send);
        assert_eq!(part.receive(&event("DELETED", 3, None), now), Delivery::Expire);
        assert_eq!(part.receive(&event("DELETED", 4, None), now), Delivery::Send);
    }

    #[test]
    fn access_that_comes_back_leaves_no_gap() {
        let now = Instant::now();
        let mut part = lost(1, now);
        part.reviewed(true, now);
        assert_eq!(part.receive(&event("ADDED", 2, None), now), Delivery::Send);
        assert_eq!(part.receive(&event("ADDED", 2, None), now), Delivery::Skip);
        assert_eq!((part.position.objects, part.fate(now + DELETION_ENDS)), (2, Fate::Stays));
    }
}
