//! The simulated admission chain: mutation, validation, policies, webhooks and then quota.

mod cel;
mod probes;
mod rules;

use std::{rc::Rc, sync::Arc};

use coppice_api::usage::{self, amounts};
use coppice_api::{GroupResource, Quantity, Resource, keys};
use coppice_core::{
    Settings,
    admission::{Answer, Decision, Hook, PendingReview, Question, Review},
    hosts::HostKind,
};
use serde_json::{Value, json};

pub(crate) use self::cel::{Cel, CelError};
use crate::{
    Id, Part,
    kinds::{POD, RESOURCE_QUOTA},
    server::{Refusal, label, pod_security},
    simulator::Simulator,
};
pub(crate) use probes::Probe;
pub use rules::Rulebook;
use rules::{Attempt, Effect, Rule};
pub(crate) use rules::{Author, Caller};

/// The active admission rules, which are rebuilt when the propagated kinds change.
pub(crate) struct Gate {
    book: Rulebook,
    settings: Arc<Settings>,
    pub cel: Rc<Cel>,
    /// For the other callers that a [`Probe`] can have.
    stand_ins: [Cel; 2],
    kinds: Option<Vec<GroupResource>>,
    rules: Rc<[Rule]>,
}

impl Gate {
    pub fn new(book: Rulebook, settings: Arc<Settings>, caller: Caller) -> Self {
        Self::with(book, settings, Cel::new(caller))
    }

    #[cfg(test)]
    pub fn for_caller(&self, caller: Caller) -> Self {
        Self::with(self.book, Arc::clone(&self.settings), self.cel.for_caller(caller))
    }

    fn with(book: Rulebook, settings: Arc<Settings>, cel: Cel) -> Self {
        let cel = Rc::new(cel);
        let stand_ins = [Caller::OWNER, Caller::KUBERNETES].map(|it| cel.for_caller(it));
        Self { book, settings, cel, stand_ins, kinds: None, rules: Rc::new([]) }
    }

    fn cel_for(&self, caller: Caller) -> &Cel {
        self.stand_ins.iter().find(|it| it.caller.name == caller.name).unwrap_or(&self.cel)
    }

    pub fn protect(&mut self, kinds: Vec<GroupResource>) {
        if self.kinds.as_ref() != Some(&kinds) {
            self.rules = rules::compile(self.book, &self.cel, &self.settings, kinds.clone()).into();
            self.kinds = Some(kinds);
        }
    }
}

impl Simulator<'_> {
    /// Runs a write through the admission chain. `new` is `None` for a delete.
    pub fn admit(
        &mut self,
        author: Author,
        id: &Id,
        resource: &Resource,
        mut new: Option<&mut Value>,
        old: Option<&Value>,
    ) -> Result<(), Refusal> {
        let (cel, rules) = (Rc::clone(&self.gate.cel), Rc::clone(&self.gate.rules));
        let home = self.server.namespace(&id.namespace).cloned();
        let attempt = Attempt { author, resource, new: None, old, home: home.as_deref() };
        for rule in rules.iter() {
            if let (Effect::Mutate(hook), Some(new)) = (rule.effect, new.as_deref_mut())
                && rule.scope_for(&cel, Attempt { new: Some(new), ..attempt }).is_some()
            {
                let operations = self.call_webhook(hook, resource, Some(new), old)?;
                let patch: Vec<json_patch::PatchOperation> =
                    serde_json::from_value(operations.into()).unwrap_or_default();
                json_patch::patch(new, &patch)
                    .map_err(|_| Refusal::new(422, "its metadata cannot be read"))?;
            }
        }
        if let Some(pod) = new.as_deref_mut().filter(|_| id.is(POD) && old.is_none()) {
            self.server.finish_pod(&id.namespace, pod);
        }
        let new = new.as_deref();
        if let Some(new) = new.filter(|_| author == Author::Administrator) {
            self.server.validate(&cel, id, new, old)?;
        }
        let pod = new.filter(|_| id.is(POD) && old.is_none());
        if let Some(why) = pod.and_then(|pod| pod_security::refusal(home.as_ref()?, pod)) {
            return Err(Refusal::new(403, why));
        }
        for rule in
            rules.iter().filter(|rule| !matches!(rule.effect, Effect::Mutate(_) | Effect::Audits))
        {
            match (rule.effect, rule.scope_for(&cel, Attempt { new, ..attempt })) {
                (_, None) => {}
                (Effect::Validate(hook), _) => _ = self.call_webhook(hook, resource, new, old)?,
                (_, Some(scope)) => {
                    rule.denial(scope).map_or(Ok(()), |why| Err(Refusal::new(403, why)))?
                }
            }
        }
        new.map_or(Ok(()), |new| self.charge(id, resource, new, old))
    }

    /// Calls a webhook's handler, and returns the JSON patch operations in its response.
    fn call_webhook(
        &mut self,
        hook: Hook,
        resource: &Resource,
        new: Option<&Value>,
        old: Option<&Value>,
    ) -> Result<Vec<Value>, Refusal> {
        let caller = self.gate.cel.caller;
        let mut case = PendingReview::new(Review {
            hook,
            resource: resource.group_resource(),
            user: caller.name.into(),
            object: new.cloned().unwrap_or_default(),
            old_object: old.cloned().unwrap_or_default(),
            // Usage and hostnames are seen immediately here, so no ledger reservation is needed.
            dry_run: hook == Hook::Usage || HostKind::of(&resource.group_resource()).is_some(),
        });
        loop {
            let (topic, question) = match self.engine.admit(&case) {
                Decision::Allow(admitted) => return Ok(admitted.patch),
                Decision::Deny(denial) | Decision::Wait(denial) => {
                    return Err(Refusal::new(denial.code, denial.message));
                }
                Decision::Ask(topic, question) => (topic, question),
            };
            let answer = match question {
                Question::Access(it) => Answer::Access((caller.may)(it.verb, &it.namespace)),
                Question::Send(request) => Answer::Sent(self.perform(request)),
                Question::Discover => Answer::Discovered(self.server.catalog.clone()),
                Question::List(watch) => {
                    self.server.consult(&watch.resource, Part::All);
                    Answer::Listed(crate::simulator::listing(&self.server.objects, &watch))
                }
            };
            self.deliver();
            case.learn(topic, answer);
        }
    }

    fn charge(
        &mut self,
        id: &Id,
        resource: &Resource,
        new: &Value,
        old: Option<&Value>,
    ) -> Result<(), Refusal> {
        let quotas = self.server.objects.of(RESOURCE_QUOTA, Some(&id.namespace));
        for (at, quota) in quotas.map(|(at, it)| (at.clone(), Arc::clone(it))).collect::<Vec<_>>() {
            if let Some(why) =
                unstated(resource, new, &at, &quota).filter(|_| id.is(POD) && old.is_none())
            {
                return Err(Refusal::new(403, why));
            }
            let (more, less) =
                (usage::of(resource, new, &quota), old.map(|old| usage::of(resource, old, &quota)));
            let mut charged = Value::clone(&quota);
            let hard = amounts(&quota, "/status/hard");
            for (name, used) in amounts(&quota, "/status/used") {
                let former =
                    less.as_ref().and_then(|it| it.get(&name)).copied().unwrap_or_default();
                let requested = more.get(&name).copied().unwrap_or_default().saturating_sub(former);
                let Some(&limit) = hard.get(&name).filter(|_| requested > Quantity::ZERO) else {
                    continue;
                };
                let total = used.saturating_add(requested);
                if total > limit {
                    let amounts = format!(
                        "requested: {name}={requested}, used: {name}={used}, limited: {name}={limit}"
                    );
                    return Err(Refusal::new(
                        403,
                        format!("exceeded quota: {}, {amounts}", at.name),
                    ));
                }
                json_patch::merge(&mut charged, &json!({"status": {"used": {name: total}}}));
            }
            if label(&quota, keys::GENERATED_QUOTA).is_some() && charged != *quota {
                self.call_webhook(
                    Hook::Usage,
                    &Resource::resource_quotas(),
                    Some(&charged),
                    Some(&quota),
                )?;
            }
        }
        Ok(())
    }
}

fn unstated(pods: &Resource, pod: &Value, at: &Id, quota: &Value) -> Option<String> {
    let hard = (!usage::of(pods, pod, quota).is_empty()).then(|| amounts(quota, "/status/hard"))?;
    Some(format!("failed quota: {}: must specify {}", at.name, usage::unstated(pod, &hard)?))
}
