//! What no watch shows: a CRD's body, whether the server would take one, and whether it has objects.
//!
//! CRDs can be large and many, so they are watched by their metadata and read when they matter.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{Name, Resource};
use jiff::Timestamp;

use super::stored::Stored;
use crate::types::{Digest, Outcome, ResourceVersion, conditions::shorten};

/// Each holds all that its answer depends on, so an answer never goes stale.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Question {
    pub definition: Name,
    pub topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    /// The CRD, at this revision or a later one.
    Body(ResourceVersion),
    /// Whether the server would store it as this Package has it.
    Trial { package: Name, digest: Digest },
    /// Whether it has an object, in one namespace or in any.
    Census { revision: ResourceVersion, resource: Arc<Resource>, namespace: Option<Name> },
}

#[derive(Debug)]
pub(crate) enum Reply {
    Body(Box<Stored>),
    /// The trial has passed, or the census has found nothing.
    Clear,
    /// There is an object in this namespace.
    Occupied(Name),
    Failed(String),
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub reply: Reply,
    pub at: Timestamp,
    /// How often it has been asked in vain, and when to ask again.
    pub retry: Option<(u32, Timestamp)>,
}

#[derive(Debug, Default)]
pub(crate) struct Answers(BTreeMap<Question, Answer>);

impl Question {
    fn namespace(&self) -> Option<&Name> {
        match &self.topic {
            Topic::Census { namespace, .. } => namespace.as_ref(),
            Topic::Body(_) | Topic::Trial { .. } => None,
        }
    }
}

impl Answers {
    pub fn get(&self, question: &Question) -> Option<&Answer> {
        self.0.get(question)
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Question) -> bool) {
        self.0.retain(|question, _| is_wanted(question));
    }

    pub fn learn(
        &mut self,
        question: Question,
        outcome: Outcome,
        at: Timestamp,
        retry_at: fn(Timestamp, u32) -> Timestamp,
    ) {
        let reply = match (outcome, &question.topic) {
            (Outcome::Read(body), _) => {
                Stored::read(body.into_json()).map_or_else(Reply::Failed, |s| Reply::Body(s.into()))
            }
            (Outcome::Listed(_, items), _) => (items.into_iter().next())
                .map_or(Reply::Clear, |(namespace, _)| {
                    Reply::Occupied(namespace.unwrap_or_default())
                }),
            // The server looks for the name only once it has accepted all else.
            (Outcome::Written(_) | Outcome::Deleted, _)
            | (Outcome::Refused(409, _), Topic::Trial { .. }) => Reply::Clear,
            (Outcome::Refused(_, cause) | Outcome::Unknown(cause), _) => {
                Reply::Failed(shorten(&cause, 1000))
            }
        };
        let before = self.0.remove(&question).and_then(|answer| answer.retry);
        let tries = before.map_or(1, |(tries, _)| tries.saturating_add(1));
        let is_final = matches!(reply, Reply::Body(_) | Reply::Clear);
        // While we waited for this kind to empty, the namespace's other kinds may have filled.
        if is_final && before.is_some() && question.namespace().is_some() {
            self.0.retain(|other, answer| {
                other.namespace() != question.namespace() || answer.retry.is_some()
            });
        }
        let retry = (!is_final).then(|| (tries, retry_at(at, tries)));
        self.0.insert(question, Answer { reply, at, retry });
    }
}
