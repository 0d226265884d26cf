//! What all planners share: a key names one object, and its plan is the one write that it needs.

use std::{collections::BTreeMap, time::Duration};

use coppice_api::{Condition, Name, keys};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::{
    Body, KindId, Request, Stamp, Stream, Verb, anchors,
    conditions::{self, Reason, shorten},
    config,
    findings::{Finding, Findings},
    forest::Node,
    hierarchy,
    model::{Model, Tick},
    observe::ObjectId,
    packages::{self, InstallId, Question},
    propagation::{self, Digest},
    quota, tenants,
};

/// An object that we may have to write.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key {
    Namespace(Name),
    Hierarchy(Name),
    Anchor {
        parent: Name,
        name: Name,
    },
    Config,
    Quota {
        namespace: Name,
        name: Name,
    },
    GeneratedQuota {
        namespace: Name,
        name: Name,
    },
    Tenant(Name),
    TenantOwner(Name),
    Package(Name),
    Install(InstallId),
    /// A CRD that a Package has.
    Definition(Name),
    /// Its "write" is a read or a dry run, which is paced and retried in the same way.
    Question(Box<Question>),
    Object(ObjectKey),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectKey {
    pub kind: KindId,
    /// Empty for a cluster-scoped object.
    pub namespace: Name,
    pub name: Name,
}

/// All that a planner may look at.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub model: &'a Model,
    pub findings: &'a Findings,
    pub progress: &'a dyn Progress,
    pub now: Timestamp,
}

/// What planners need to know about work under way.
pub(crate) trait Progress {
    /// Whether the namespace, or something in it other than an anchor, may still need a write.
    fn is_busy(&self, namespace: &str) -> bool;
    /// Whether some object has not had its first try since the start, so findings are incomplete.
    fn is_warming_up(&self) -> bool;
    /// Why no marker can be written, which holds back nearly every write.
    fn marker_failure(&self) -> Option<&str>;
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub write: Option<Write>,
    pub findings: Vec<Finding>,
}

#[derive(Debug)]
pub(crate) struct Write {
    pub request: Request,
    pub phase: Phase,
    /// What must be confirmed first.
    pub needs: Vec<Need>,
    /// The streams that it rests on, besides the tree, its own and those that its needs probe.
    pub rests_on: Vec<Stream>,
    pub not_before: Option<Timestamp>,
    /// Whether it must wait for a change in its namespace, as for its quota to start counting.
    pub is_premature: bool,
    /// For a copy, the content that is being sent.
    pub content: Option<Digest>,
    /// Events to record if it succeeds.
    pub announcements: Vec<Request>,
}

/// The order of writes within a namespace, which keeps access from running ahead of its limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Unordered,
    Restrict,
    Revoke,
    Grant,
    Loosen,
}

/// A demand to know that the model lacks nothing that happened before some moment.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub probe: Probe,
    pub since: Since,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Since {
    /// The last event that had a bearing on this key.
    Marked,
    Tick(Tick),
}

/// A question to the server whose answer tells whether a part of the model has caught up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Probe {
    /// Change our marker in the stream, and see the change arrive.
    Marker(Stream),
    /// Read one object.
    Object(Stream, ObjectId),
    /// Read a kind's sources, the hierarchical quotas or the installs, in one namespace or in all.
    Sources(Stream, Option<Name>),
    /// Read a source whole, for the content that the model has not kept.
    Content(ObjectKey),
}

impl Probe {
    pub fn stream(&self) -> Stream {
        match self {
            Self::Marker(stream) | Self::Object(stream, _) | Self::Sources(stream, _) => *stream,
            Self::Content(source) => Stream::Objects(source.kind),
        }
    }
}

impl Key {
    pub fn anchor(parent: &Name, name: &Name) -> Self {
        Self::Anchor { parent: parent.clone(), name: name.clone() }
    }

    pub fn stream(&self) -> Stream {
        match self {
            Self::Namespace(_) => Stream::Namespaces,
            Self::Hierarchy(_) => Stream::Hierarchies,
            Self::Anchor { .. } => Stream::Anchors,
            Self::Config => Stream::Config,
            Self::Quota { .. } => Stream::Quotas,
            Self::GeneratedQuota { .. } => Stream::ResourceQuotas,
            Self::Tenant(_) => Stream::Tenants,
            Self::TenantOwner(_) => Stream::TenantOwners,
            Self::Package(_) => Stream::Packages,
            Self::Install(_) => Stream::Installs,
            Self::Definition(_) | Self::Question(_) => Stream::Definitions,
            Self::Object(key) => Stream::Objects(key.kind),
        }
    }

    pub fn id(&self) -> ObjectId {
        let (namespace, name) = match self {
            Self::Namespace(name)
            | Self::Tenant(name)
            | Self::TenantOwner(name)
            | Self::Package(name)
            | Self::Definition(name) => (None, name.clone()),
            Self::Question(question) => (None, question.definition.clone()),
            Self::Hierarchy(namespace) => (Some(namespace.clone()), keys::HIERARCHY_NAME.into()),
            Self::Anchor { parent: namespace, name }
            | Self::Quota { namespace, name }
            | Self::Install(InstallId { namespace, name })
            | Self::GeneratedQuota { namespace, name } => (Some(namespace.clone()), name.clone()),
            Self::Config => (None, keys::CONFIG_NAME.into()),
            Self::Object(key) => (Name::non_empty(&key.namespace), key.name.clone()),
        };
        ObjectId { namespace, name }
    }

    /// The other streams that any write of this key rests on. A planner adds those that only some do.
    pub fn rests_on(&self) -> &'static [Stream] {
        match self {
            Self::Quota { .. } => &[Stream::ResourceQuotas],
            Self::GeneratedQuota { .. } => &[Stream::Quotas],
            Self::Tenant(_) | Self::TenantOwner(_) => &[Stream::Tenants, Stream::TenantOwners],
            Self::Package(_) | Self::Install(_) | Self::Definition(_) | Self::Question(_) => {
                &[Stream::Packages, Stream::Installs]
            }
            Self::Namespace(_)
            | Self::Hierarchy(_)
            | Self::Anchor { .. }
            | Self::Config
            | Self::Object(_) => &[],
        }
    }

    /// The namespace whose readiness this object is part of.
    pub fn lane(&self) -> Option<&Name> {
        match self {
            Self::Namespace(namespace)
            | Self::Hierarchy(namespace)
            | Self::GeneratedQuota { namespace, .. } => Some(namespace),
            Self::Object(key) => Some(&key.namespace).filter(|namespace| !namespace.is_empty()),
            Self::Anchor { .. }
            | Self::Config
            | Self::Quota { .. }
            | Self::Tenant(_)
            | Self::TenantOwner(_)
            | Self::Package(_)
            | Self::Install(_)
            | Self::Definition(_)
            | Self::Question(_) => None,
        }
    }

    pub fn plan(&self, view: View<'_>) -> Plan {
        let write = match self {
            Self::Object(key) => return propagation::plan(view.model, key),
            Self::Namespace(name) => hierarchy::plan_namespace(view.model, name),
            Self::Hierarchy(namespace) => hierarchy::plan_record(view, namespace),
            Self::Anchor { parent, name } => anchors::plan(view, parent, name),
            Self::Config => config::plan(view),
            Self::Tenant(name) => tenants::plan_tenant(view, name),
            Self::TenantOwner(name) => tenants::plan_owner(view, name),
            Self::Package(name) => packages::plan_package(view, name),
            Self::Install(id) => packages::plan_install(view, id),
            Self::Definition(name) => packages::plan_definition(view.model, name),
            Self::Question(question) => packages::plan_question(view.model, question),
            Self::Quota { namespace, name } => {
                return quota::plan_status(view.model, namespace, name);
            }
            Self::GeneratedQuota { namespace, name } => {
                quota::plan_generated(view.model, namespace, name)
            }
        };
        let findings = Vec::new();
        Plan { write, findings }
    }

    /// What to tell users when this object's write fails for `cause`.
    pub fn complaints(&self, model: &Model, cause: &str) -> Vec<Finding> {
        let cause = shorten(cause, 600);
        let (namespace, reason, what) = match self {
            Self::Object(key) => return propagation::complaints(model, key, &cause),
            Self::GeneratedQuota { namespace, name } => {
                return quota::complaints(model, namespace, name, &cause);
            }
            Self::Namespace(name) => (name, Reason::CannotUpdateNamespace, "namespace"),
            Self::Hierarchy(name) => (name, Reason::CannotUpdateHierarchy, "the hierarchy of"),
            // It belongs to no team, so it is filed under our own namespace for installs to quote.
            Self::Definition(_) => {
                let (namespace, reason) =
                    (model.settings.namespace.clone(), Reason::CannotUpdateObject);
                let message = format!("it cannot be written: {cause}");
                return vec![Finding { namespace, reason, subject: None, message }];
            }
            // They would have to be written on the very object that cannot be written.
            Self::Anchor { .. }
            | Self::Config
            | Self::Quota { .. }
            | Self::Tenant(_)
            | Self::TenantOwner(_)
            | Self::Package(_)
            | Self::Install(_)
            | Self::Question(_) => return Vec::new(),
        };
        vec![Finding {
            namespace: namespace.clone(),
            reason,
            subject: None,
            message: format!("Could not write {what} {namespace:?}: {cause}"),
        }]
    }
}

impl Write {
    /// `None` if the key's kind is no longer watched.
    pub fn new(model: &Model, key: &Key, verb: Verb) -> Option<Self> {
        let request = Request {
            resource: model.resource(key.stream())?.clone(),
            namespace: key.id().namespace,
            verb,
        };
        Some(Self {
            request,
            phase: Phase::Unordered,
            needs: Vec::new(),
            rests_on: key.rests_on().to_vec(),
            not_before: None,
            is_premature: false,
            content: None,
            announcements: Vec::new(),
        })
    }

    /// Creates the key's object from `fields`, which need not say what it is.
    pub fn create(model: &Model, key: &Key, mut fields: Value) -> Option<Self> {
        let resource = model.resource(key.stream())?;
        let identity = json!({
            "apiVersion": resource.api_version(),
            "kind": resource.kind,
            "metadata": {"name": key.id().name},
        });
        json_patch::merge(&mut fields, &identity);
        Self::new(model, key, Verb::Create(fields.into()))
    }

    /// Applies `patch` to exactly the version that we saw. `None` if it would change nothing.
    pub fn patch(model: &Model, key: &Key, seen: &Stamp, patch: Patch) -> Option<Self> {
        Self::new(model, key, Verb::Patch(key.id().name, patch.on(seen)?))
    }

    /// The same, through the status subresource.
    pub fn patch_status(model: &Model, key: &Key, seen: &Stamp, patch: Patch) -> Option<Self> {
        Self::new(model, key, Verb::PatchStatus(key.id().name, patch.on(seen)?))
    }

    pub fn needing(mut self, needs: impl IntoIterator<Item = Need>) -> Self {
        self.needs.extend(needs);
        self
    }

    pub fn resting_on(mut self, streams: impl IntoIterator<Item = Stream>) -> Self {
        self.rests_on.extend(streams);
        self
    }

    /// Whether every stream that it rests on is synced. A broken watch holds back nothing else.
    pub fn has_its_streams(&self, model: &Model) -> bool {
        let probed = self.needs.iter().map(|need| need.probe.stream());
        probed.chain(self.rests_on.iter().copied()).all(|stream| model.is_synced(stream))
    }
}

pub(crate) fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}

/// The merge patch that turns one map into another.
pub(crate) fn map_changes<T: PartialEq + serde::Serialize>(
    stored: &BTreeMap<String, T>,
    wanted: BTreeMap<String, T>,
) -> Map<String, Value> {
    let removed = stored.keys().filter(|&key| !wanted.contains_key(key));
    let mut changes: Map<String, Value> = removed.map(|key| (key.clone(), Value::Null)).collect();
    let changed = wanted.into_iter().filter(|(key, value)| stored.get(key) != Some(value));
    changes.extend(changed.map(|(key, value)| (key, json!(value))));
    changes
}

/// A merge patch. It leaves alone the fields that we do not know.
#[derive(Debug, Default)]
pub(crate) struct Patch(Map<String, Value>);

impl Patch {
    pub fn set(&mut self, section: &str, field: &str, value: Value) {
        let section = self.0.entry(section).or_insert_with(|| json!({}));
        if let Some(fields) = section.as_object_mut() {
            fields.insert(field.to_owned(), value);
        }
    }

    /// Makes a list equal to `wanted`, and leaves it out when empty. Returns whether it differed.
    pub fn set_list<T: PartialEq + serde::Serialize>(
        &mut self,
        (section, field): (&str, &str),
        stored: &[T],
        wanted: &[T],
    ) -> bool {
        if stored != wanted {
            self.set(section, field, json!((!wanted.is_empty()).then_some(wanted)));
        }
        stored != wanted
    }

    /// Makes `ready` the state of a status that has `observedGeneration`.
    pub fn set_readiness(
        &mut self,
        ready: Condition,
        generation: i64,
        (observed_generation, stored): (i64, &[Condition]),
        now: Timestamp,
    ) {
        let wanted = conditions::observed(ready, generation, stored, now);
        self.set_list(("status", "conditions"), stored, &wanted);
        if observed_generation != generation {
            self.set("status", "observedGeneration", json!(generation));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn on(mut self, seen: &Stamp) -> Option<Body> {
        if self.is_empty() {
            return None;
        }
        json_patch::merge(self.0.entry("metadata").or_insert(Value::Null), &seen.preconditions());
        Some(Value::Object(self.0).into())
    }

    /// The object that results from applying this to nothing.
    pub fn into_object(self) -> Value {
        let mut object = json!({});
        json_patch::merge(&mut object, &Value::Object(self.0));
        object
    }
}

impl Need {
    /// The edges and labels of the tree are current, and its CRD is not being deleted.
    pub fn tree(model: &Model, since: Since) -> impl Iterator<Item = Self> {
        let markers = [Stream::Namespaces, Stream::Hierarchies].map(Probe::Marker);
        let definition = Self::definition(model, Stream::Hierarchies).map(|need| need.probe);
        (markers.into_iter().chain(definition)).map(move |probe| Self { probe, since })
    }

    /// The CRD of one of our own kinds is as we last saw it.
    pub fn definition(model: &Model, stream: Stream) -> Option<Self> {
        let id = ObjectId { namespace: None, name: model.definition_name(stream)?.clone() };
        Some(Self { probe: Probe::Object(Stream::Definitions, id), since: Since::Marked })
    }

    /// What these namespaces hand down is as we last saw it.
    pub fn sources(stream: Stream, namespaces: &[&Node], since: Since) -> Vec<Self> {
        /// Above this many, one read of the whole kind replaces a read for each.
        const MAX_READS: usize = 16;
        let read =
            |namespace: Option<Name>| Self { probe: Probe::Sources(stream, namespace), since };
        if namespaces.len() > MAX_READS {
            return vec![read(None)];
        }
        namespaces.iter().map(|node| read(Some(node.name.clone()))).collect()
    }

    /// The key's object is as we last saw it.
    pub fn object(key: &Key, since: Since) -> Self {
        let probe = Probe::Object(key.stream(), key.id());
        Self { probe, since }
    }
}
