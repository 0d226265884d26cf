//! Explains why an object is or is not in a namespace. The planners hold the rules, and this module
//! only puts them into words.

mod inherited;
mod provided;
mod selected;
mod templates;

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
        objects::{Class, Object, Store},
    },
    types::{
        KindId,
        conditions::{Reason, Type},
    },
};

/// The object to explain, and what the user was able to read about it.
pub struct Inquiry {
    /// The object's kind, as API discovery describes it.
    pub kind: Arc<ApiKind>,
    /// The namespace in which the object is, or is expected.
    pub namespace: Name,
    /// The object's `metadata.name`.
    pub name: Name,
    /// The objects of this kind and name in the namespace and its ancestors.
    pub objects: Vec<Value>,
    /// The namespaces in which the user may not read the object.
    pub closed: BTreeSet<Name>,
    /// Whether the engine has the HNCConfiguration, and so knows each kind's mode.
    pub knows_modes: bool,
}

/// The answer to an [`Inquiry`].
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    /// Whether the object exists in the namespace, or `None` if the user may not read it there.
    pub present: Option<bool>,
    /// The deciding cause, in a form that programs can match on.
    pub cause: Cause,
    /// The namespaces from the most relevant source down to this one. Empty if there is no source.
    pub path: Vec<Name>,
    /// Sentences that explain why the object is present or absent.
    pub reasons: Vec<String>,
    /// Actions that would change the outcome.
    pub remedies: Vec<String>,
}

/// The deciding reason why an object is or is not in a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// The object is the namespace's own, and not a copy.
    Own,
    /// The object is a copy of a source in an ancestor.
    Copy,
    /// A Tenant provides the object.
    Tenant,
    /// A PackageInstall provides the object.
    Package,
    /// The name is that of a generated ResourceQuota, which enforces hierarchical quotas.
    Quota,
    /// No ancestor has a source of this name.
    NoSource,
    /// The kind's mode does not propagate the object.
    Mode,
    /// The source's selector does not match the namespace.
    Selector,
    /// The source is excluded from propagation, for example by an annotation.
    Exclusion,
    /// A finalizer freezes the source, or holds a deleted copy.
    Finalizer,
    /// The source is frozen for a reason other than a finalizer, so it gets no new copies.
    Frozen,
    /// The namespace is halted, or its tree is waiting for a parent to be restored.
    Halt,
    /// The namespace's own object has the name that a copy or a provided object needs.
    Collision,
    /// The API server has rejected the write, or another write that it may be waiting for.
    RefusedWrite,
    /// A write is due, and nothing is known to block it.
    Pending,
    /// Coppice does not manage the namespace.
    Unmanaged,
    /// The namespace is being deleted.
    Terminating,
    /// The answer depends on something that the user may not read.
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

    /// Takes the cause and remedies of `other`, and keeps the reasons so far as background.
    fn overruled_by(self, other: Self) -> Self {
        Self { path: self.path, reasons: [self.reasons, other.reasons].concat(), ..other }
    }
}

/// Explains the inquiry's object, or returns `None` if its namespace does not exist.
pub(crate) fn explain(model: &Model, inquiry: &Inquiry) -> Option<Explanation> {
    let node = model.forest.node(&inquiry.namespace).filter(|node| node.namespace.is_some())?;
    // The model does not cache kinds that do not propagate, so decode the inquiry's own objects.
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
        sources: Sources {
            mode,
            class: Class::of(&inquiry.kind.resource),
            objects: &objects,
            instead: None,
        },
        present: objects.get(&inquiry.namespace, &inquiry.name),
    };
    let present = (!inquiry.closed.contains(&inquiry.namespace))
        .then(|| case.json(&inquiry.namespace).is_some());
    Some(Explanation { present, ..case.explain() })
}

impl Case<'_> {
    fn explain(&self) -> Explanation {
        let (node, here) = (self.lineage.node, &self.inquiry.namespace);
        if let Some(found) = self.template() {
            return found;
        }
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

    /// Explains, from the namespace's conditions, why a write that is due has not been made.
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
            // The object may be affected though not named: a failing restriction holds back grants,
            // and a condition truncates a long list.
            Some(it) => Explanation::new(
                Cause::RefusedWrite,
                format!("It may be held up by this: {}", it.message),
            )
            .unless(format!("Mend that; `kubectl hns describe {namespace}` has more.")),
            None => Explanation::new(Cause::Pending, "Coppice has not got to it yet.")
                .unless("Wait a moment. If it lasts, run `coppice doctor`."),
        }
    }

    /// Marks an explanation as a guess if the user cannot read the kind's mode. It is no guess if a
    /// copy exists, or the controller has reported on the object.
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

    /// Returns the prefix with which a condition's message refers to this object.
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

    /// Returns the namespaces from `ancestor` down to this one, or none if it is not an ancestor.
    fn path_from(&self, ancestor: &Name) -> Vec<Name> {
        let mut chain: Vec<Name> = self.lineage.chain().map(|node| node.name.clone()).collect();
        chain.truncate(chain.iter().position(|name| name == ancestor).map_or(0, |index| index + 1));
        chain.reverse();
        chain
    }

    /// Returns the selector annotations of the source in a namespace, as they are written.
    fn selectors(&self, namespace: &str) -> Option<String> {
        let annotations = self.json(namespace)?.pointer("/metadata/annotations")?;
        let written =
            |key: &&str| Some(format!("{key}: {}", annotations.get(key).filter(|it| *it != "")?));
        let all: Vec<String> =
            [keys::SELECT, keys::TREE_SELECT, keys::ALL].iter().filter_map(written).collect();
        (!all.is_empty()).then(|| all.join(" and "))
    }
}
