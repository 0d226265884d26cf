//! Compares one object's actual state with its desired state.

use std::borrow::Cow;

use bytes::Bytes;
use coppice_api::{Name, Resource, keys};
use serde_json::{Value, json};

use crate::{
    plan::{
        evidence,
        findings::{Finding, Subject},
        key::Key,
        producer::DesiredObject,
        sync::{Since, SyncCheck, SyncRequirement},
        write::{Phase, View, Write},
    },
    query::{
        quota,
        sources::{self, Sources, Wanted},
        tenancy,
    },
    state::{
        Kind, Model,
        forest::Lineage,
        objects::{Class, Content, KnownKind, Object, Part, Provider},
    },
    types::{Body, CopyBody, Digest, KindId, ObjectKey, Stream, Verb, conditions::Reason},
};

/// The actual and the desired object for one kind, namespace and name.
pub(super) struct Slot<'a> {
    model: &'a Model,
    key: &'a ObjectKey,
    kind: &'a Kind,
    lineage: Option<Lineage<'a>>,
    present: Option<&'a Object>,
    wanted: Option<Wanted<'a>>,
    /// The desired state from the producer that owns this name, or `None` for a copy's name.
    desired: Option<DesiredObject>,
}

impl<'a> Slot<'a> {
    /// Returns `None` if the object must be left alone, as in an unmanaged, terminating or halted
    /// namespace. Package objects and revoked tenant grants are reconciled despite a halt.
    pub fn find(view: View<'a>, key: &'a ObjectKey) -> Option<Self> {
        let (model, mut producers) = (view.model, view.producers.iter());
        let kind = model.kinds.get(key.kind)?;
        let stream = Stream::Objects(key.kind);
        let (lineage, desired) = if kind.api.namespaced {
            let node = model.forest.node(&key.namespace).filter(|node| node.is_active())?;
            let lineage = model.tree_is_defined().then(|| model.forest.lineage(node))?;
            let desired = producers.find_map(|it| it.desired(model, stream, &lineage, &key.name));
            (Some(lineage), desired)
        } else {
            (None, Some(producers.find_map(|it| it.desired_in_cluster(model, stream, &key.name))?))
        };
        let wanted = match (&desired, &lineage) {
            // Without a label, the object could not be told from a user's own once it is stored.
            (Some(desired), _) if desired.stays || desired.provider.is_none() => return None,
            (Some(desired), _) => {
                let owner = installation(model).filter(|_| lineage.is_none());
                let content =
                    desired.content(&kind.api.resource, &model.settings, &key.name, owner);
                let content = content.map(Cow::Owned);
                content.map(|content| Wanted {
                    content,
                    from: None,
                    overwrite: false,
                    is_whole: true,
                })
            }
            (None, lineage) => Sources::of(kind).wanted(model, lineage.as_ref()?, &key.name),
        };
        let present = kind.objects.get(&key.namespace, &key.name);
        let slot = Self { model, key, kind, lineage, present, wanted, desired };
        let is_halted = slot.lineage.as_ref().is_some_and(|lineage| lineage.halt.is_some());
        // Even in a halt, access to a package's kinds must follow the role that it mirrors.
        let is_packaged = slot.provider() == Some(Provider::Package);
        (!is_halted || is_packaged || slot.is_withdrawn_grant()).then_some(slot)
    }

    fn provider(&self) -> Option<Provider> {
        self.desired.as_ref()?.provider
    }

    /// Whether the object is a grant that its tenant has revoked, which is deleted even in a halt.
    fn is_withdrawn_grant(&self) -> bool {
        let has_no_source = |from: &Name| self.kind.objects.source(from, &self.key.name).is_none();
        self.kind.class == Class::Access
            && self.wanted.is_none()
            && tenancy::tenant_named_in(&self.key.name).is_some()
            && self
                .present
                .is_some_and(|present| present.inherited_from().is_none_or(has_no_source))
    }

    /// Whether a user's own object has this name, and the desired object may not overwrite it.
    pub fn collides(&self) -> bool {
        self.present.is_some_and(|present| !present.is_ours())
            && self.wanted.as_ref().is_some_and(|wanted| !wanted.overwrite)
    }

    /// Whether the copy came from a part of the tree that has yet to be restored.
    fn awaits_source(&self) -> bool {
        let from = self.present.and_then(Object::inherited_from);
        let is_cut_off = |lineage: &Lineage<'_>| {
            lineage.awaits_ancestors() && lineage.chain().all(|node| Some(&node.name) != from)
        };
        from.is_some()
            && self.lineage.as_ref().is_some_and(is_cut_off)
            && !self.is_withdrawn_grant()
    }

    /// Whether a finalizer blocks the deletion or the replacement of a terminating copy.
    pub fn is_held(&self) -> bool {
        self.present.is_some_and(|present| {
            let in_the_way = |wanted: &Wanted<'_>| present.seal.forbids(&wanted.content.seal);
            present.terminating && present.is_ours() && self.wanted.as_ref().is_none_or(in_the_way)
        })
    }

    /// Returns JSON that an object holds itself, or that the cache has.
    fn loaded(&self, held: &Option<Bytes>, digest: Digest) -> Option<Bytes> {
        held.as_ref().or_else(|| self.model.contents.get(digest)).cloned()
    }

    /// Returns the body that creates a copy, or updates `over`. It lacks the parts that are not
    /// loaded, so the write waits for those and is then planned again.
    fn body(&self, content: &Content, over: Option<&Object>) -> Body {
        let foreign =
            |it: &Object| it.foreign.as_ref().and_then(|it| self.loaded(&it.json, it.digest));
        let manifest = self.loaded(&content.manifest, content.digest).unwrap_or_default();
        CopyBody { manifest, over: over.map(|it| (it.preconditions.clone(), foreign(it)).into()) }
            .into()
    }

    fn verb(&self) -> Option<Verb> {
        let content = self.wanted.as_ref().map(|wanted| &*wanted.content);
        let Some(present) = self.present else {
            return Some(Verb::Create(self.body(content?, None)));
        };
        if self.collides() || self.wanted.as_ref().is_some_and(|wanted| !wanted.is_whole) {
            return None;
        }
        let (name, preconditions) = (self.key.name.clone(), present.preconditions.clone());
        let updatable = content.filter(|content| !present.seal.forbids(&content.seal));
        match (content, updatable) {
            (Some(content), _) if present.is_copy_of(content) => None,
            (None, _) if !present.is_ours() || self.awaits_source() => None,
            // Keep updating a copy from its source, even while a finalizer holds it.
            (_, Some(content)) if present.is_ours() || !present.terminating => {
                Some(Verb::Update(name, self.body(content, Some(present))))
            }
            // Empty a terminating copy, so that a finalizer preserves neither access nor data.
            _ if present.terminating => {
                let mut patch = present.payload.filter(|_| present.is_ours())?.removal();
                json_patch::merge(&mut patch, &json!({"metadata": preconditions.to_json()}));
                Some(Verb::Patch(name, patch.into()))
            }
            (Some(content), _) => {
                Some(Verb::Replace(name, preconditions, self.body(content, None)))
            }
            (None, _) => Some(Verb::Delete(name, preconditions)),
        }
    }

    pub fn write(&self) -> Option<Write> {
        let verb = self.verb()?;
        let phase = match (self.kind.class, &verb) {
            (Class::Restriction, Verb::Delete(..)) => Phase::Loosen,
            (Class::Restriction, _) => Phase::Restrict,
            (Class::Access, Verb::Create(_)) => Phase::Grant,
            // An update may drop a subject, so it is a revocation and waits for no other write.
            (Class::Access, _) => Phase::Revoke,
            (Class::Other, _) => Phase::Unordered,
        };
        let mut write = Write::new(self.model, &Key::Object(self.key.clone()), verb)?;
        (write.phase, write.size) = (phase, self.present.map_or(0, |it| it.size as usize));
        if let Some(desired) = &self.desired {
            write.needs.extend(desired.needs.iter().cloned());
            write.rests_on.extend(&desired.rests_on);
            write.is_premature = desired.is_premature && self.present.is_none();
        }
        if let Some(lineage) = &self.lineage {
            self.rest_on_the_tree(lineage, &mut write);
        }
        let sends_content = !matches!(write.request.verb, Verb::Patch(..));
        if let Some(Wanted { content, from, .. }) = self.wanted.as_ref().filter(|_| sends_content) {
            write.content = Some(content.digest);
            write.size = write.size.max(content.size);
            if let (Some(from), None) = (*from, self.loaded(&content.manifest, content.digest)) {
                let source = ObjectKey { namespace: from.clone(), ..self.key.clone() };
                write.needs.push(SyncRequirement::content(source, Part::Manifest));
            }
        }
        if let (Verb::Update(..), Some(foreign)) =
            (&write.request.verb, self.present.and_then(|it| it.foreign.as_ref()))
            && self.loaded(&foreign.json, foreign.digest).is_none()
        {
            write.needs.push(SyncRequirement::content(self.key.clone(), Part::Foreign));
        }
        Some(write)
    }

    fn rest_on_the_tree(&self, lineage: &Lineage<'_>, write: &mut Write) {
        let (model, phase) = (self.model, write.phase);
        // A write that is ordered after other kinds also needs their sources to be synced.
        let matters = |id: KindId, kind: &Kind| match phase {
            _ if id == self.key.kind => self.desired.is_none(),
            Phase::Grant => kind.class == Class::Restriction,
            Phase::Loosen => kind.class != Class::Other,
            _ => false,
        };
        write.needs.extend(evidence::of_sources(model, lineage, Since::Marked, matters));
        // Roles and RoleBindings ignore modes, so a revocation need not sync the HNCConfiguration.
        if phase != Phase::Revoke {
            write.needs.push(SyncRequirement::object(&Key::Config, Since::Marked));
        }
        if matches!(phase, Phase::Grant | Phase::Loosen) {
            write.rests_on.extend(evidence::restrictions(model, lineage));
        }
        // Let an existing copy lose a subject even while the watches behind its namespace's labels
        // are not synced.
        let from = self.wanted.as_ref().and_then(|wanted| wanted.from);
        let only_follows = phase == Phase::Revoke
            && from.is_some()
            && from == self.present.and_then(Object::inherited_from);
        let labels = evidence::of_labels(model, self.kind, lineage, &self.key.name).into_iter();
        write.needs.extend(labels.filter(|n| !only_follows || model.is_synced(n.check.stream())));
        if let Some(from) =
            self.present.and_then(Object::inherited_from).filter(|_| !lineage.is_whole())
        {
            let check = SyncCheck::Sources(Stream::Objects(self.key.kind), Some(from.clone()));
            write.needs.push(SyncRequirement { check, since: Since::Marked });
        }
        // Wait for the quotas, since an object that is not counted on create is counted much later.
        if self.present.is_none() && self.kind.class != Class::Restriction {
            let since = Since::Tick(lineage.changed_at());
            write.is_premature |= quota::is_pending(model, lineage.node);
            write.needs.extend(evidence::of_quotas(model, lineage.node, since));
        }
    }

    fn finding(&self, namespace: &Name, reason: Reason, message: String) -> Finding {
        let object = self.kind.objects.get(namespace, &self.key.name);
        let subject = Subject {
            resource: self.kind.api.resource.clone(),
            name: self.key.name.clone(),
            uid: object.map(|object| object.preconditions.uid.clone()),
        };
        Finding { namespace: namespace.clone(), reason, subject: Some(subject), message }
    }

    /// Returns the finding for the object, if it is a frozen source that should be reported.
    pub fn frozen(&self) -> Option<Finding> {
        let (reason, why) = sources::frozen(self.kind, self.lineage.as_ref()?.node, self.present?)?;
        Some(self.finding(&self.key.namespace, reason, why))
    }

    /// Returns findings that report `cause` in both the copy's and the source's namespace.
    pub fn findings(&self, [here, there]: [Reason; 2], cause: &str) -> Vec<Finding> {
        let destination = &self.key.namespace;
        let (verb, source) = match &self.wanted {
            Some(wanted) => ("write", wanted.from),
            None => ("remove", self.present.and_then(Object::inherited_from)),
        };
        let Some(source) = source else {
            let purpose = self.provider().unwrap_or(Provider::Tenant).label();
            let message = format!("Could not {verb} it for its {purpose}: {cause}");
            return Vec::from_iter(self.home().map(|home| self.finding(home, here, message)));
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

    /// Returns the namespace whose conditions report on a provided object.
    fn home(&self) -> Option<&'a Name> {
        match &self.lineage {
            Some(lineage) => Some(&lineage.node.name),
            None => Some(self.model.tenants.get(tenancy::tenant_named_in(&self.key.name)?)?.root()),
        }
    }
}

/// Returns an owner reference to the controller's ClusterRole. Cluster-wide rights are safe only
/// while admission confines them, so they must be garbage-collected with the installation.
fn installation(model: &Model) -> Option<Value> {
    let (_, roles) = model.kinds.find(KnownKind::ClusterRole)?;
    let (role, kind) = (roles.objects.get("", keys::CONTROLLER_ROLE)?, Resource::cluster_roles());
    let (name, uid) = (keys::CONTROLLER_ROLE, &role.preconditions.uid);
    Some(json!({"apiVersion": kind.api_version(), "kind": kind.kind, "name": name, "uid": uid}))
}
