//! The requests that find out what the watches do not show, such as a CRD's body, whether the API
//! server would accept a CRD, and whether a CRD has objects.
//!
//! CRDs and Packages can be large and many, so their bodies are read on demand.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{Name, Resource, keys};
use jiff::Timestamp;
use serde_json::Value;

use super::{schema::Shape, stored::Stored};
use crate::{
    json::text,
    types::{Digest, KindId, ObjectId, Outcome, ResourceVersion, conditions::shorten},
};

/// A request about one object. It names the version that it is about, so a change to the object
/// makes a new question instead of a stale answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Question {
    /// The name of the CRD, unless the topic says otherwise.
    pub subject: Name,
    pub topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    /// Reads the CRD, at this resourceVersion or a later one.
    Body(ResourceVersion),
    /// Does the same, and keeps only the names that the CRD has taken.
    Names(ResourceVersion),
    /// Dry-runs a create, to check that the API server accepts the CRD as this Package defines it.
    DryRun { package: Name, digest: Digest },
    /// Is answered once the writes that began before the CRD had this version have ended.
    Grace(ResourceVersion),
    /// Looks for an object, in one namespace or in all, that has none of the versions in `except`.
    FindObject {
        revision: ResourceVersion,
        resource: Arc<Resource>,
        namespace: Option<Name>,
        except: Vec<ResourceVersion>,
    },
    /// Writes one of the CRD's objects back unchanged, so that it is stored as it is served.
    Rewrite { watch: KindId, object: ObjectId, revision: ResourceVersion },
    /// Reads the Package that is the subject or, if it has parts, the one with this index.
    Content { uid: Box<str>, index: usize },
    /// Reads the object that is the subject, to learn whether it exists and whose it is.
    Existence { resource: Arc<Resource>, namespace: Option<Name> },
}

#[derive(Debug)]
pub(crate) enum Reply {
    Body(Box<Stored>),
    Names(Vec<String>),
    /// The request worked, and found no object.
    Clear,
    /// The list found an object in this namespace.
    Occupied(Name),
    /// The object has this version, and is of this shared package if of any.
    Exists(ResourceVersion, Option<Name>),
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
    /// Returns where the question looks for objects, if it does.
    fn scope(&self) -> Option<&Option<Name>> {
        match &self.topic {
            Topic::FindObject { namespace, .. } => Some(namespace),
            _ => None,
        }
    }
}

impl Reply {
    fn to(topic: &Topic, outcome: Outcome) -> Self {
        match (outcome, topic) {
            (Outcome::Read(body), _) => Self::read(topic, body.into_json()),
            (Outcome::Listed(_, items), Topic::FindObject { except, .. }) => {
                let other = items.into_iter().find(|(_, revision)| !except.contains(revision));
                other.map_or(Self::Clear, |(namespace, _)| {
                    Self::Occupied(namespace.unwrap_or_default())
                })
            }
            // The API server checks for a name conflict last, so a 409 means that the CRD is valid.
            (Outcome::Written(_) | Outcome::Deleted | Outcome::Listed(..), _)
            | (Outcome::Refused(409, _), Topic::DryRun { .. })
            | (Outcome::Refused(404, _), Topic::Existence { .. }) => Self::Clear,
            (Outcome::Refused(_, cause) | Outcome::Unknown(cause), _) => {
                Self::Failed(shorten(&cause, 1000))
            }
        }
    }

    fn read(topic: &Topic, mut json: Value) -> Self {
        match topic {
            Topic::Names(_) => {
                let names = json.pointer_mut("/spec/names").map(Value::take);
                Self::Names(Shape::new(serde_json::json!({"names": names})).names())
            }
            Topic::Existence { .. } => {
                let label =
                    json.pointer("/metadata/labels").and_then(|it| it.get(keys::SHARED_PACKAGE));
                let revision = text(&json, "/metadata/resourceVersion").parse().unwrap_or_default();
                Self::Exists(revision, label.and_then(Value::as_str).map(Name::from))
            }
            _ => Stored::read(json).map_or_else(Self::Failed, |stored| Self::Body(stored.into())),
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

    /// Forgets which objects exist, after a write that may have created one.
    pub fn doubt_existence(&mut self) {
        self.retain(|question| !matches!(question.topic, Topic::Existence { .. }));
    }

    pub fn learn(
        &mut self,
        question: Question,
        outcome: Outcome,
        at: Timestamp,
        retry_at: fn(Timestamp, u32) -> Timestamp,
    ) {
        let reply = Reply::to(&question.topic, outcome);
        let before = self.0.remove(&question).and_then(|answer| answer.retry);
        let tries = before.map_or(1, |(tries, _)| tries.saturating_add(1));
        let is_final =
            !matches!(reply, Reply::Occupied(_) | Reply::Exists(_, Some(_)) | Reply::Failed(_));
        // Other kinds may have gained objects there meanwhile, so list them again.
        if is_final && before.is_some() && question.scope().is_some() {
            self.0.retain(|other, answer| {
                other.scope() != question.scope() || answer.retry.is_some()
            });
        }
        let retry = (!is_final).then(|| (tries, retry_at(at, tries)));
        self.0.insert(question, Answer { reply, at, retry });
    }
}
