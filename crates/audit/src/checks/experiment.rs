//! An experiment is a control and its variations, and is judged by the API server's answers.

use std::fmt;

use coppice_api::{Name, Resource, json::text};
use serde_json::Value;

use crate::access::{Permission, Subject};

/// The words of the refusals that come after every guard has admitted the object.
const LACK_OF_ROOM: [&str; 4] = [
    "exceeded quota",
    "failed quota",
    "exceeded hierarchical quota",
    "the root included, is used up",
];

/// Who sends an experiment's requests.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Actor {
    /// An owner, who is impersonated.
    Owner(Subject),
    /// The caller, who stands in for a controller or an administrator.
    Caller,
}

/// A request that stores nothing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Request {
    /// An access review.
    Review(Permission),
    /// A dry run of a create, in the object's own namespace.
    Create(Resource, Value),
    /// A dry run of a merge patch of the object with this namespace and name.
    Patch(Resource, Option<Name>, Name, Value),
    /// A dry run of a delete of the object with this namespace and name.
    Delete(Resource, Option<Name>, Name),
}

/// The API server's answer to a [`Request`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Answer {
    /// The request was allowed. For a write, this is the object as it would be stored.
    Allowed(Value),
    /// The request was denied with this message, which is empty for an access review.
    Refused(String),
    /// The request has failed for another reason.
    Failed(String),
}

/// What an experiment has shown. A later variant outweighs an earlier one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// This owner may not even do what is allowed, which says nothing about the others.
    NotApplicable(String),
    /// This owner lacks a permission that some owner must have.
    Lacking(String),
    /// The guard is there.
    Pass,
    /// The guard is not there, because the Tenant allows this.
    Waived(String),
    /// The answers show neither.
    Inconclusive(String),
    /// The guard is not there.
    Fail(String),
}

/// The control with one thing changed.
#[derive(Clone, Debug)]
pub(super) struct Variation {
    pub what: String,
    pub request: Request,
    /// A refusal must contain one of these, in any case. With none, any refusal will do.
    pub words: Vec<String>,
    pub is_waived: bool,
    /// Whether mutating admission has undone the change in an object that it admits.
    pub is_undone: Option<fn(&Value) -> bool>,
}

impl Variation {
    pub fn new(what: impl Into<String>, request: Request, words: &[&str]) -> Self {
        let words = words.iter().map(|it| it.to_lowercase()).collect();
        Self { what: what.into(), request, words, is_waived: false, is_undone: None }
    }

    pub fn of_review(permission: Permission) -> Self {
        Self::new(permission.to_string(), Request::Review(permission), &[])
    }

    pub fn waived_if(self, is_waived: bool) -> Self {
        Self { is_waived, ..self }
    }
}

/// Requests that must be allowed, followed by requests that must be refused.
#[derive(Clone, Debug)]
pub struct Experiment {
    actor: Actor,
    /// The namespace that it is about, for messages.
    place: Name,
    controls: Vec<Request>,
    variations: Vec<Variation>,
    /// The verdict, if it was read from the stored objects.
    read: Option<Verdict>,
    /// Words in a control's refusal that show a fault, and that fault.
    fault: Option<(&'static [&'static str], String)>,
    /// Whether the controls are what is being checked.
    is_required: bool,
}

impl Experiment {
    pub(super) fn new(
        actor: Actor,
        place: &str,
        controls: Vec<Request>,
        variations: Vec<Variation>,
    ) -> Self {
        Self {
            actor,
            place: place.into(),
            controls,
            variations,
            read: None,
            fault: None,
            is_required: false,
        }
    }

    pub(super) fn read(verdict: Verdict) -> Self {
        Self { read: Some(verdict), ..Self::new(Actor::Caller, "", Vec::new(), Vec::new()) }
    }

    /// Passes, unless there is a fault.
    pub(super) fn failing_with(fault: Option<String>) -> Self {
        Self::read(fault.map_or(Verdict::Pass, Verdict::Fail))
    }

    /// Makes it a failure, and not a lack of evidence, if a control is refused with such words.
    pub(super) fn failing_if_refused(self, words: &'static [&'static str], fault: String) -> Self {
        Self { fault: Some((words, fault)), ..self }
    }

    /// Makes it a failure if RBAC allows the controls to no owner.
    pub(super) fn required_of_someone(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// Returns who must send the requests.
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Returns the requests to send, in any order.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.controls.iter().chain(self.variations.iter().map(|it| &it.request))
    }

    /// Judges the answers, which are in the order of [`Self::requests`].
    pub fn judge(&self, answers: &[Answer]) -> Verdict {
        if let Some(verdict) = &self.read {
            return verdict.clone();
        }
        let Some((of_controls, of_variations)) = answers
            .split_at_checked(self.controls.len())
            .filter(|it| it.1.len() == self.variations.len())
        else {
            return Verdict::Inconclusive(format!("{self}, some answers are missing"));
        };
        let mut controls = self.controls.iter().zip(of_controls);
        let variations = self
            .variations
            .iter()
            .zip(of_variations)
            .map(|(it, answer)| self.judge_variation(it, answer));
        match (controls.find_map(|(it, answer)| self.judge_control(it, answer)), variations.max()) {
            (_, Some(failure @ Verdict::Fail(_))) | (Some(failure), _) => failure,
            (None, worst) => worst.unwrap_or(Verdict::Pass),
        }
    }

    fn judge_control(&self, request: &Request, answer: &Answer) -> Option<Verdict> {
        let is_rbac = |message: &str| {
            message.is_empty() || message.contains(" cannot ") && message.contains(" resource \"")
        };
        match answer {
            Answer::Allowed(_) => None,
            Answer::Refused(message) if lacks_room(message) => None,
            Answer::Refused(message)
                if let Some((words, fault)) = &self.fault
                    && words.iter().any(|it| message.contains(it)) =>
            {
                Some(Verdict::Fail(format!("{fault}: {message}")))
            }
            Answer::Refused(message) if is_rbac(message) && self.actor != Actor::Caller => {
                let verdict =
                    if self.is_required { Verdict::Lacking } else { Verdict::NotApplicable };
                Some(verdict(format!("{self}, it is not allowed to {request}")))
            }
            Answer::Refused(message) | Answer::Failed(message) => Some(Verdict::Inconclusive(
                format!("{self}, the control was not admitted: {message}"),
            )),
        }
    }

    fn judge_variation(&self, variation: &Variation, answer: &Answer) -> Verdict {
        let Variation { what, words, .. } = variation;
        let names_it = |message: &str| {
            words.is_empty() || words.iter().any(|it| message.to_lowercase().contains(it))
        };
        match answer {
            Answer::Refused(message) if names_it(message) => Verdict::Pass,
            Answer::Allowed(object) if variation.is_undone.is_some_and(|it| it(object)) => {
                Verdict::Pass
            }
            Answer::Refused(message) if lacks_room(message) && variation.is_undone.is_some() => {
                Verdict::NotApplicable(format!("{self}, there is no room for {what}"))
            }
            Answer::Refused(message) if !lacks_room(message) => Verdict::Inconclusive(format!(
                "{self}, {what} was refused for another reason: {message}"
            )),
            Answer::Failed(cause) => {
                Verdict::Inconclusive(format!("{self}, {what} could not be tried: {cause}"))
            }
            _ if variation.is_waived => Verdict::Waived(format!("the Tenant allows {what}")),
            _ => Verdict::Fail(format!("{self}, this is allowed: {what}")),
        }
    }
}

fn lacks_room(message: &str) -> bool {
    LACK_OF_ROOM.iter().any(|it| message.contains(it))
}

impl fmt::Display for Experiment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.actor {
            Actor::Owner(owner) => write!(f, "as {owner}")?,
            Actor::Caller => f.write_str("as you")?,
        }
        if self.place.is_empty() { Ok(()) } else { write!(f, " in {:?}", self.place) }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Review(permission) => permission.fmt(f),
            Self::Create(resource, object) => {
                write!(f, "create {} {}", resource.kind, text(object, "/metadata/name"))
            }
            Self::Patch(resource, _, name, _) => write!(f, "edit {} {name}", resource.kind),
            Self::Delete(resource, _, name) => write!(f, "delete {} {name}", resource.kind),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judged(control: Answer, variation: Answer) -> Verdict {
        let request = || Request::Create(Resource::pods(), json!({}));
        let owner = Actor::Owner(Subject::User("ann".into()));
        let variations = vec![Variation::new("hostPID", request(), &["hostPID"])];
        Experiment::new(owner, "team", vec![request()], variations).judge(&[control, variation])
    }

    #[test]
    fn only_a_refusal_that_names_the_change_passes() {
        let (allowed, refused) =
            (|| Answer::Allowed(json!({})), |it: &str| Answer::Refused(it.into()));
        assert_eq!(judged(allowed(), refused("host namespaces (hostPID=true)")), Verdict::Pass);
        assert_eq!(judged(refused("exceeded quota: q"), refused("hostPID")), Verdict::Pass);
        assert!(matches!(judged(allowed(), allowed()), Verdict::Fail(_)));
        assert!(matches!(judged(allowed(), refused("exceeded quota: q")), Verdict::Fail(_)));
        for (control, variation) in [
            (allowed(), refused("the registry is not allowed")),
            (allowed(), Answer::Failed("hostPID: timed out".into())),
            (refused("the registry is not allowed"), refused("hostPID")),
        ] {
            assert!(matches!(judged(control, variation), Verdict::Inconclusive(_)));
        }
        let forbidden = || refused("User \"ann\" cannot create resource \"pods\"");
        assert!(matches!(judged(forbidden(), forbidden()), Verdict::NotApplicable(_)));
    }
}
