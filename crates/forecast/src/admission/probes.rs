//! What admission would say to an object that no manifest writes: a stored one, or a workload's Pod.

use coppice_api::keys;
use coppice_core::admission::{Answer, Decision, Hook, PendingReview, Question, Review};
use serde_json::Value;

use super::{
    Author, Caller,
    rules::{Attempt, Effect},
    unstated,
};
use crate::{
    kinds::{KindId, POD, RESOURCE_QUOTA},
    server::{label, pod_security},
    simulator::Simulator,
};

/// An object that `creator` might create in a namespace.
#[derive(Clone, Copy)]
pub(crate) struct Probe<'a> {
    pub kind: (&'a str, &'a str),
    pub namespace: &'a str,
    pub object: &'a Value,
    pub creator: Caller,
}

impl Simulator<'_> {
    /// Gives a workload's Pod the defaults of the API server and of its tenants.
    pub fn prepare_pod(&self, namespace: &str, pod: &mut Value, creator: Caller) {
        self.server.complete_pod(namespace, pod, true);
        let has_defaults = self
            .server
            .namespace(namespace)
            .is_some_and(|it| label(it, keys::POD_DEFAULTS).is_some());
        if let Some(patch) = has_defaults.then(|| self.defaults(POD, pod, creator)).flatten() {
            let _ = json_patch::patch(pod, &patch);
        }
        self.server.finish_pod(namespace, pod);
    }

    fn defaults(&self, kind: KindId, object: &Value, creator: Caller) -> Option<json_patch::Patch> {
        let mut case = PendingReview::new(Review {
            hook: Hook::Joining,
            resource: self.server.kind(kind)?.resource.group_resource(),
            user: creator.name.into(),
            object: object.clone(),
            old_object: Value::Null,
            dry_run: true,
        });
        loop {
            match self.engine.admit(&case) {
                Decision::Allow(admitted) => {
                    return serde_json::from_value(admitted.patch.into()).ok();
                }
                Decision::Ask(topic, Question::Access(it)) => {
                    case.learn(topic, Answer::Access((creator.may)(it.verb, &it.namespace)))
                }
                _ => return None,
            }
        }
    }

    /// Returns why Pod Security or a policy would deny a Pod, or a quota would for a missing amount.
    pub fn refusal_of_pod(&self, probe: Probe<'_>) -> Option<String> {
        let Probe { namespace, object: pod, .. } = probe;
        let (resource, home) = (&self.server.kind(POD)?.resource, self.server.namespace(namespace));
        let mut quotas = self.server.objects.of(RESOURCE_QUOTA, Some(namespace));
        (home.and_then(|home| pod_security::refusal(home, pod)))
            .or_else(|| self.refusal_by_policy(probe))
            .or_else(|| quotas.find_map(|(at, quota)| unstated(resource, pod, at, quota)))
    }

    /// Returns why a policy would deny the object. Only `spec.rules` is asked as its creator, since
    /// a cordon would deny an owner everything.
    pub fn refusal_by_policy(&self, probe: Probe<'_>) -> Option<String> {
        let as_administrator = Probe { creator: self.gate.cel.caller, ..probe };
        self.fault(Effect::Policy, as_administrator).or_else(|| self.fault(Effect::Rules, probe))
    }

    /// Returns the warning that the object's creator would get from the rules that audit.
    pub fn audit(&self, probe: Probe<'_>) -> Option<String> {
        self.fault(Effect::Audits, probe)
    }

    fn fault(
        &self,
        effect: Effect,
        Probe { kind, namespace, object, creator }: Probe<'_>,
    ) -> Option<String> {
        let attempt = Attempt {
            author: Author::Administrator,
            resource: &self.server.kind(kind)?.resource,
            new: Some(object),
            old: None,
            home: self.server.namespace(namespace).map(|it| &**it),
        };
        let cel = self.gate.cel_for(creator);
        let mut policies = self.gate.rules.iter().filter(|rule| rule.effect == effect);
        policies.find_map(|rule| rule.denial(rule.scope_for(cel, attempt)?))
    }
}
