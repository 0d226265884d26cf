//! The reads and dry runs that find out what the CRD watch does not show: a CRD's body, whether the
//! API server would accept a CRD, and whether a CRD has objects.
//!
//! CRDs can be large and many, so the watch is metadata-only and bodies are read on demand.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{Name, Resource};
use jiff::Timestamp;

use super::stored::Stored;
use crate::types::{Digest, Outcome, ResourceVersion, conditions::shorten};

/// A read or dry run about one CRD. It names the version that it is about, so a change to the CRD
/// makes a new question instead of a stale answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Question {
    pub definition: Name,
    pub topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    /// Reads the CRD, at this resourceVersion or a later one.
    Body(ResourceVersion),
    /// Dry-runs a create, to check that the API server accepts the CRD as this Package defines it.
    DryRun { package: Name, digest: Digest },
    /// Checks whether the CRD has any object, in one namespace or in all.
    FindObject { revision: ResourceVersion, resource: Arc<Resource>, namespace: Option<Name> },
}

#[derive(Debug)]
pub(crate) enum Reply {
    Body(Box<Stored>),
    /// The dry run passed, or the list found no object.
    Clear,
    /// The list found an object in this namespace.
    Occupied(Name),
    Failed(String),
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub reply: Reply,
    pub at: Timestamp,
    /// The number of tries so far and the time of the next, unless the reply is final.
    pub retry: Option<(u32, Timestamp)>,
}

#[derive(Debug, Default)]
pub(crate) struct Answers(BTreeMap<Question, Answer>);

impl Question {
    fn namespace(&self) -> Option<&Name> {
        match &self.topic {
            Topic::FindObject { namespace, .. } => namespace.as_ref(),
            Topic::Body(_) | Topic::DryRun { .. } => None,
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
            // The API server checks for a name conflict last, so a 409 means that the CRD is valid.
            (Outcome::Written(_) | Outcome::Deleted, _)
            | (Outcome::Refused(409, _), Topic::DryRun { .. }) => Reply::Clear,
            (Outcome::Refused(_, cause) | Outcome::Unknown(cause), _) => {
                Reply::Failed(shorten(&cause, 1000))
            }
        };
        let before = self.0.remove(&question).and_then(|answer| answer.retry);
        let tries = before.map_or(1, |(tries, _)| tries.saturating_add(1));
        let is_final = matches!(reply, Reply::Body(_) | Reply::Clear);
        // Other kinds in the namespace may have gained objects meanwhile, so list them again.
        if is_final && before.is_some() && question.namespace().is_some() {
            self.0.retain(|other, answer| {
                other.namespace() != question.namespace() || answer.retry.is_some()
            });
        }
        let retry = (!is_final).then(|| (tries, retry_at(at, tries)));
        self.0.insert(question, Answer { reply, at, retry });
    }
}
