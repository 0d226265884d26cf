//! Why an object is in a namespace, or is not. The rules are the planners'; only the words are here.

mod inherited;
mod provided;

use std::{collections::BTreeSet, sync::Arc};

use coppice_api::{Condition, Mode, Name, keys, rbac::GROUP};
use serde::Serialize;
use serde_json::Value;

use crate::{
    json::text,
    query::{sources::Sources, tree},
    state::{
        ApiKind, Facts, Model, Watch,
        forest::Lineage,
        objects::{Object, Store},
    },
    types::{
        KindId,
        conditions::{Reason, Type},
    },
};

/// The question, and what the asker has been able to read for it.
pub struct Inquiry {
    pub kind: Arc<ApiKind>,
    pub namespace: Name,
    pub name: Name,
    /// Those of this kind and name in the namespace and its ancestors.
    pub objects: Vec<Value>,
    /// The namespaces in which the asker may not read it.
    pub closed: BTreeSet<Name>,
    /// Whether the engine has been shown the HNCConfiguration.
    pub knows_modes: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    /// `None` if the asker may not look.
    pub present: Option<bool>,
    pub cause: Cause,
    /// From the namespace of the source that matters most down to this one. Empty without one.
    pub path: Vec<Name>,
    pub reasons: Vec<String>,
    /// What would change it.
    pub remedies: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Own,
    Copy,
    Tenant,
    Package,
    Quota,
    NoSource,
    Mode,
    Selector,
    Exclusion,
    Finalizer,
    /// Any other reason for which a source reaches no new namespace.
    Frozen,
    Halt,
    Collision,
    RefusedWrite,
    /// A write is due, and nothing is known to be in its way.
    Pending,
    Unmanaged,
    Terminating,
    /// It rests on something that the asker may not read.
    Unknown,
}

struct Case<'a> {
    model: &'a Model,
    inquiry: &'a Inquiry,
    lineage: Lineage<'a>,
    sources: Sources<'a>,
    present: Option<&'a Object>,
}

impl Explanation {
    fn new(cause: Cause, reason: impl Into<String>) -> Self {
        let reasons = vec![reason.into()];
        Self { present: None, cause, path: Vec::new(), reasons, remedies: Vec::new() }
    }

    fn and(mut self, reasons: impl IntoIterator<Item = String>) -> Self {
        self.reasons.extend(reasons);
        self
    }

    fn unless(mut self, remedy: impl Into<String>) -> Self {
        self.remedies.push(remedy.into());
        self
    }

    /// Keeps what has been said, as the background of what decides.
    fn overruled_by(self, other: Self) -> Self {
        Self { path: self.path, reasons: [self.reasons, other.reasons].concat(), ..other }
    }
}

/// `None` if there is no such namespace.
pub(crate) fn explain(model: &Model, inquiry: &Inquiry) -> Option<Explanation> {
    let node = model.forest.node(&inquiry.namespace).filter(|node| node.namespace.is_some())?;
    // The model holds nothing of a kind that does not propagate, so the objects are read here.
    let watch = Watch::of_kind(KindId(0), &inquiry.kind, Mode::Propagate, &model.settings);
    let mut objects = Store::default();
    for observed in inquiry.objects.iter().filter_map(|json| watch.read(json.clone()).ok()) {
        if let (Some(namespace), Some(Facts::Object(object))) =
            (observed.id.namespace, observed.facts)
        {
            objects.set(&namespace, &observed.id.name, Some(object));
        }
    }
    let resource = inquiry.kind.resource.group_resource();
    let watched = model.kinds.iter().find(|(_, it)| it.api.resource.group_resource() == resource);
    let mode = match watched {
        _ if !inquiry.knows_modes => Mode::Propagate,
        watched => watched.map_or(Mode::Ignore, |(_, kind)| kind.mode),
    };
    let case = Case {
        model,
        inquiry,
        lineage: model.forest.lineage(node),
        sources: Sources { mode, objects: &objects, instead: None },
        present: objects.get(&inquiry.namespace, &inquiry.name),
    };
    let present = (!inquiry.closed.contains(&inquiry.namespace))
        .then(|| case.json(&inquiry.namespace).is_some());
    Some(Explanation { present, ..case.explain() })
}

impl Case<'_> {
    fn explain(&self) -> Explanation {
        let (node, here) = (self.lineage.node, &self.inquiry.namespace);
        if !node.managed {
            let reason = format!(
                "Coppice does not manage namespace {here:?}, so it copies nothing into or out of it."
            );
            return Explanation::new(Cause::Unmanaged, reason)
                .unless("Use another namespace, or change the controller's --excluded-namespace or --included-namespace-regex.");
        }
        let found = self.of_the_tree().or_else(|| self.quota()).or_else(|| self.desired());
        let found = found.unwrap_or_else(|| self.hedged(self.inheritance()));
        if node.terminating() {
            let reason = format!(
                "Namespace {here:?} is being deleted, so Coppice writes nothing more in it."
            );
            return found.overruled_by(Explanation::new(Cause::Terminating, reason));
        }
        let halt = tree::halt(self.model, &self.lineage).map(|problem| {
            let reason = format!(
                "Nothing is copied into {here:?} or removed from it while it is halted ({}).",
                problem.reason.name()
            );
            Explanation::new(Cause::Halt, reason).unless(format!("{}.", problem.message))
        });
        match (found.cause, halt) {
            (Cause::Own | Cause::Tenant | Cause::Package | Cause::Quota, _) => found,
            (_, Some(halt)) => found.overruled_by(halt),
            (Cause::Pending, None) => found.overruled_by(self.delay()),
            (_, None) => found,
        }
    }

    /// Why a write that is due has not been made, by what the controller has reported.
    fn delay(&self) -> Explanation {
        let (namespace, subject) = (&self.inquiry.namespace, self.subject());
        let failure = self.conditions().find(|it| it.r#type == Type::PropagationFailed.name());
        match failure {
            Some(it)
                if it.message.contains(&subject)
                    || it.reason == Reason::CannotUpdateQuota.name() =>
            {
                Explanation::new(
                    Cause::RefusedWrite,
                    format!("The write has been refused: {}", it.message),
                )
                .unless("Remove the cause of the refusal. Coppice keeps trying.")
            }
            // A restriction that fails holds back grants, and a long list is cut short.
            Some(it) => Explanation::new(
                Cause::RefusedWrite,
                format!("It may be held up by this: {}", it.message),
            )
            .unless(format!("Mend that; `kubectl hns describe {namespace}` has more.")),
            None => Explanation::new(Cause::Pending, "Coppice has not got to it yet.")
                .unless("Wait a moment. If it lasts, run `coppice doctor`."),
        }
    }

    /// With the mode out of sight, all that follows from a source rests on a guess, unless there is a
    /// copy or the controller has reported on the object.
    fn hedged(&self, found: Explanation) -> Explanation {
        let is_reported = self.conditions().any(|it| it.message.contains(&self.subject()));
        if self.knows_mode()
            || is_reported
            || self.present.is_some_and(Object::is_copy)
            || found.path.is_empty()
        {
            return found;
        }
        let plural = self.plural();
        let lead = format!(
            "Most likely {plural} do not propagate, or only if they opt in. If they all do:"
        );
        let ask = format!(
            "Ask an administrator for the mode of {plural}: `kubectl hns config describe`."
        );
        match self.present {
            Some(_) => self.own(),
            None => Explanation {
                path: found.path,
                ..Explanation::new(Cause::Unknown, lead).and(found.reasons).unless(ask)
            },
        }
    }

    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.lineage.node.hierarchy.iter().flat_map(|it| &it.status.conditions)
    }

    /// How a condition begins what it says of this object.
    fn subject(&self) -> String {
        format!("{}/{}: ", self.inquiry.kind.resource.group_resource(), self.inquiry.name)
    }

    fn knows_mode(&self) -> bool {
        self.inquiry.knows_modes || self.inquiry.kind.resource.group == GROUP
    }

    fn plural(&self) -> &str {
        &self.inquiry.kind.resource.plural
    }

    fn json(&self, namespace: &str) -> Option<&Value> {
        self.inquiry.objects.iter().find(|json| text(json, "/metadata/namespace") == namespace)
    }

    /// From an ancestor down to the namespace. Empty if it is not one.
    fn path_from(&self, ancestor: &Name) -> Vec<Name> {
        let mut chain: Vec<Name> = self.lineage.chain().map(|node| node.name.clone()).collect();
        chain.truncate(chain.iter().position(|name| name == ancestor).map_or(0, |index| index + 1));
        chain.reverse();
        chain
    }

    /// The selectors of the source in a namespace, as they are written.
    fn selectors(&self, namespace: &str) -> Option<String> {
        let annotations = self.json(namespace)?.pointer("/metadata/annotations")?;
        let written =
            |key: &&str| Some(format!("{key}: {}", annotations.get(key).filter(|it| *it != "")?));
        let all: Vec<String> =
            [keys::SELECT, keys::TREE_SELECT, keys::ALL].iter().filter_map(written).collect();
        (!all.is_empty()).then(|| all.join(" and "))
    }
}
