//! Copies: which object a namespace should hold, and the write that gets it there.
//!
//! [`inherit`] is a producer. It answers "what should be here?" and knows nothing of writes.
//! [`plan`] compares that answer with what is there, and is the only code that writes copies.

mod content;
mod eligibility;
mod inherit;
mod per_kind;
mod store;

use coppice_api::Name;
use serde_json::json;

use crate::{
    KindId, Stream, Verb,
    conditions::Reason,
    config::Kind,
    findings::{Finding, Subject},
    forest::{Lineage, Node},
    model::{Health, Model},
    plan::{Key, Need, ObjectKey, Phase, Plan, Probe, Since, Write},
    quota,
};
pub(crate) use content::{CopyBody, Digest, is_claim, read};
pub(crate) use inherit::Sources;
use inherit::Wanted;
pub(crate) use per_kind::Class;
pub(crate) use store::{Fingerprint, Object, Store};

/// One name of one kind in one namespace, with what is there and what should be.
struct Slot<'a> {
    key: &'a ObjectKey,
    kind: &'a Kind,
    lineage: Lineage<'a>,
    present: Option<&'a Object>,
    wanted: Option<Wanted<'a>>,
}

impl<'a> Slot<'a> {
    /// `None` where we touch nothing: unmanaged, terminating and halted namespaces.
    fn find(model: &'a Model, key: &'a ObjectKey) -> Option<Self> {
        let kind = model.kinds.get(key.kind)?;
        let node = model.forest.node(&key.namespace)?;
        let lineage = model.forest.lineage(node);
        if !node.is_active() || lineage.halt.is_some() || !model.tree_is_defined() {
            return None;
        }
        let present = kind.objects.get(&key.namespace, &key.name);
        let wanted = Sources::of(kind).wanted(model, &lineage, &key.name);
        Some(Self { key, kind, lineage, present, wanted })
    }

    /// A user's own object is in the way, and the source does not ask to replace it.
    fn collides(&self) -> bool {
        self.present.is_some_and(|present| !present.is_copy())
            && self.wanted.as_ref().is_some_and(|wanted| !wanted.overwrite)
    }

    /// The copy came from a part of the tree that has yet to be restored.
    fn awaits_source(&self) -> bool {
        let from = self.present.and_then(Object::inherited_from);
        self.lineage.awaits_ancestors() && self.lineage.chain().all(|node| Some(&node.name) != from)
    }

    /// A finalizer keeps the copy from going, or from making way for the right one.
    fn is_held(&self) -> bool {
        self.present.is_some_and(|present| {
            let in_the_way = |wanted: &Wanted<'_>| present.seal.forbids(&wanted.content.seal);
            present.terminating && present.is_copy() && self.wanted.as_ref().is_none_or(in_the_way)
        })
    }

    fn verb(&self) -> Option<Verb> {
        let name = &self.key.name;
        let Some(present) = self.present else {
            let body = CopyBody::new(self.wanted.as_ref()?.content, None);
            return Some(Verb::Create(body.into()));
        };
        if self.collides() || self.wanted.as_ref().is_some_and(|wanted| !wanted.is_whole) {
            return None;
        }
        let (name, stamp) = (name.clone(), present.stamp.clone());
        let content = self.wanted.as_ref().map(|wanted| wanted.content);
        let updatable = content.filter(|content| !present.seal.forbids(&content.seal));
        match (content, updatable) {
            (Some(content), _) if present.is_copy_of(content) => None,
            (None, _) if !present.is_copy() || self.awaits_source() => None,
            // A finalizer does not excuse a copy from following its source.
            (_, Some(content)) if present.is_copy() || !present.terminating => {
                Some(Verb::Update(name, CopyBody::new(content, Some(present)).into()))
            }
            // Nor may it keep access alive.
            _ if present.terminating => (present.is_copy() && present.grants_access).then(|| {
                let field = per_kind::access_field(&self.kind.api.resource);
                Verb::Patch(name, json!({"metadata": stamp.preconditions(), field: null}).into())
            }),
            (Some(content), _) => {
                Some(Verb::Replace(name, stamp, CopyBody::new(content, None).into()))
            }
            (None, _) => Some(Verb::Delete(name, stamp)),
        }
    }

    fn write(&self, model: &Model) -> Option<Write> {
        let verb = self.verb()?;
        let phase = match (self.kind.class, &verb) {
            (Class::Restriction, Verb::Delete(..)) => Phase::Loosen,
            (Class::Restriction, _) => Phase::Restrict,
            (Class::Access, Verb::Create(_)) => Phase::Grant,
            // An update may drop a subject, and a revocation never waits.
            (Class::Access, _) => Phase::Revoke,
            (Class::Other, _) => Phase::Unordered,
        };
        // A write that waits for other kinds must also know what they have to do.
        let matters = |id: KindId, kind: &Kind| match phase {
            _ if id == self.key.kind => true,
            Phase::Grant => kind.class == Class::Restriction,
            Phase::Loosen => kind.class != Class::Other,
            _ => false,
        };
        let mut write = Write::new(model, &Key::Object(self.key.clone()), verb)?.needing(evidence(
            model,
            &self.lineage,
            Since::Marked,
            matters,
        ));
        write.needs.extend(self.anchor_evidence(model));
        // Quota counts an object as it is created, or not until much later.
        if self.present.is_none() && self.kind.class != Class::Restriction {
            let (node, since) = (self.lineage.node, Since::Tick(self.lineage.changed_at()));
            write.awaits_quota = quota::is_pending(model, node);
            write.needs.extend(quota::evidence(model, node, since));
        }
        write.phase = phase;
        let sends_content = !matches!(write.request.verb, Verb::Patch(..));
        if let Some(Wanted { content, from, .. }) = self.wanted.as_ref().filter(|_| sends_content) {
            write.content = Some(content.digest);
            if content.manifest.get().is_none() {
                let source = ObjectKey { namespace: (*from).clone(), ..self.key.clone() };
                write.needs.push(Need { probe: Probe::Content(source), since: Since::Marked });
            }
        }
        Some(write)
    }

    /// Managed labels come from anchors, so a selector is only as current as they are.
    fn anchor_evidence(&self, model: &Model) -> Vec<Need> {
        let selects = |ancestor: &&Node| {
            let source = self.kind.objects.get(&ancestor.name, &self.key.name);
            (source.and_then(Object::offer)).is_some_and(|o| !o.selector.selects_everything())
        };
        if model.settings.managed_labels.is_empty() || !self.lineage.ancestors.iter().any(selects) {
            return Vec::new();
        }
        (self.lineage.chain())
            .filter_map(|node| Some(Key::anchor(node.subnamespace_of()?, &node.name)))
            .map(|anchor| Need::object(&anchor, Since::Marked))
            .collect()
    }

    fn finding(&self, namespace: &Name, reason: Reason, message: String) -> Finding {
        let object = self.kind.objects.get(namespace, &self.key.name);
        let subject = Subject {
            resource: self.kind.api.resource.clone(),
            name: self.key.name.clone(),
            uid: object.map(|object| object.stamp.uid.clone()),
        };
        Finding { namespace: namespace.clone(), reason, subject: Some(subject), message }
    }

    /// Tells both ends why the copy is not as it should be.
    fn findings(&self, [here, there]: [Reason; 2], cause: &str) -> Vec<Finding> {
        let destination = &self.key.namespace;
        let (verb, source) = match (&self.wanted, self.present.and_then(Object::inherited_from)) {
            (Some(wanted), _) => ("write", wanted.from),
            (None, Some(from)) => ("remove", from),
            (None, None) => return Vec::new(),
        };
        let message = format!("Could not {verb} from source namespace {source:?}: {cause}");
        let mut findings = vec![self.finding(destination, here, message)];
        if self.kind.objects.source(source, &self.key.name).is_some() {
            let message =
                format!("Could not {verb} to destination namespace {destination:?}: {cause}");
            findings.push(self.finding(source, there, message));
        }
        findings
    }
}

pub(crate) fn plan(model: &Model, key: &ObjectKey) -> Plan {
    let Some(slot) = Slot::find(model, key) else {
        return Plan::default();
    };
    let mut findings = Vec::new();
    if slot.collides() {
        let reasons = [Reason::OwnObjectKept, Reason::BlockedByDescendant];
        findings = slot.findings(reasons, "the destination has its own object of this name");
    } else if slot.is_held() {
        let reasons = [Reason::CannotUpdateObject, Reason::CannotPropagateObject];
        findings = slot.findings(reasons, "the copy is being deleted, and a finalizer holds it");
    }
    let frozen = (slot.present).and_then(|own| inherit::frozen(slot.kind, slot.lineage.node, own));
    findings.extend(frozen.map(|(reason, why)| slot.finding(&key.namespace, reason, why)));
    let write = slot.write(model);
    Plan { write, findings }
}

/// What to tell users when the copy's write fails for `cause`.
pub(crate) fn complaints(model: &Model, key: &ObjectKey, cause: &str) -> Vec<Finding> {
    let reasons = [Reason::CannotUpdateObject, Reason::CannotPropagateObject];
    Slot::find(model, key).map_or_else(Vec::new, |slot| slot.findings(reasons, cause))
}

/// What must be confirmed before "no copy is missing here" is more than "none is known to be".
pub(crate) fn completeness(model: &Model, node: &Node) -> Vec<Need> {
    let lineage = model.forest.lineage(node);
    let since = Since::Tick(lineage.changed_at());
    [evidence(model, &lineage, since, |_, _| true), quota::evidence(model, node, since)].concat()
}

/// Sources and edges arrive on different streams, and either can be the one that lags.
///
/// So the tree must be current since the sources were seen, or a new Secret could follow an edge
/// that was already cut; and the sources must be current since the tree was seen, or a new edge
/// could carry a Secret that was already deleted.
fn evidence(
    model: &Model,
    lineage: &Lineage<'_>,
    since: Since,
    matters: impl Fn(KindId, &Kind) -> bool,
) -> Vec<Need> {
    let mut needs: Vec<Need> = Need::tree(model, since).collect();
    needs.push(Need::object(&Key::Config, since));

    let since = Since::Tick(lineage.changed_at().max(model.kinds.changed_at));
    for (id, kind) in model.kinds.iter() {
        let stream = Stream::Objects(id);
        if matters(id, kind) && *model.health(stream) == Health::Live {
            needs.extend(Need::sources(stream, &lineage.ancestors, since));
        }
    }
    needs
}
