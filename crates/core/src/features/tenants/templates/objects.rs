//! Plans the write of one object that comes from a template.

use coppice_api::{Name, Resource, keys, rbac};

use super::{
    claims::{Claims, propagated, tenancies},
    entry::Entry,
    render::{self, Namespaces},
    watches::{recorded_kind, recorded_name, watch_of},
};
use crate::{
    plan::{
        Key, Phase, Plan, Since, SyncCheck, SyncRequirement, Write, apply, evidence,
        findings::Finding,
    },
    query::{quota, tenancy},
    state::{
        Health, Model,
        applied::{Applied, Intent},
        objects::Class,
        temporary::Purpose,
    },
    types::{ObjectKey, Stream, Verb, conditions::Reason, serialise},
};

/// One object, and the entries that ask for it.
struct Slot<'a> {
    model: &'a Model,
    key: &'a ObjectKey,
    resource: &'a Resource,
    present: Option<&'a Applied>,
    claims: Claims<'a>,
}

impl<'a> Slot<'a> {
    fn find(model: &'a Model, key: &'a ObjectKey) -> Option<Self> {
        let watch = model.temporary.get(key.kind)?;
        let (resource, present) = (&*watch.state.resource, watch.applied.get(&key.id()));
        Some(Self { model, key, resource, present, claims: Claims::of(model, key, resource) })
    }

    /// Returns what should become of the object, or `None` to leave it alone.
    fn intent(&self) -> Option<Intent> {
        let Self { model, key, resource, .. } = *self;
        let is_going = model.forest.node(&key.namespace).is_some_and(|it| it.terminating());
        // Until discovery shows the kind, an entry with `scope: Tenant` names no object.
        recorded_kind(model, &recorded_name(resource))?;
        if is_going || !model.tree_is_defined() || !is_live(model, Stream::Objects(key.kind)) {
            return None;
        }
        match self.claims.winner() {
            // The watch of the entry's own version sees to it.
            Some(entry) if entry.version != resource.version => None,
            Some(entry) if !is_recorded(model, entry, resource) => None,
            Some(entry) => self.rendered(entry),
            None => self.removal(),
        }
    }

    fn rendered(&self, entry: Entry<'_>) -> Option<Intent> {
        let Self { model, key, .. } = *self;
        let json = match (&entry.template.manifest, entry.source()) {
            (Some(manifest), _) if entry.is_single() => {
                let names = entry.listed(model);
                if render::is_too_large(manifest, names.len()) {
                    return None;
                }
                render::fill(manifest, entry.tenant, Namespaces::Each(&names))
            }
            (Some(manifest), _) => {
                render::fill(manifest, entry.tenant, Namespaces::One(&key.namespace))
            }
            (None, id) => {
                let id = id?;
                let (kind, watch) = watch_of(model, entry, Purpose::Source(id.clone()))?;
                if !is_live(model, Stream::Objects(kind)) {
                    return None;
                }
                let found = watch.applied.get(&id).filter(|it| !it.terminating);
                let Some(source) = found.and_then(|it| it.body.as_deref()) else {
                    return self.removal();
                };
                render::copy_of(entry.served(&model.kinds.catalog)?, source)
            }
        };
        Some(Intent::Apply(render::manifest(entry, &key.id(), json).into()))
    }

    fn removal(&self) -> Option<Intent> {
        let owner = &self.present?.owner;
        (!self.stays(owner)).then(|| Intent::Delete(owner.clone()))
    }

    /// Whether an object that is no longer asked for stays.
    fn stays(&self, owner: &Name) -> bool {
        let Self { model, key, resource, .. } = *self;
        if resource.group == rbac::GROUP {
            return false;
        }
        // Nobody has asked for the loss of a claim's data, or of all that a spec had before it
        // became unreadable or went with its CRD.
        let is_unreadable = (model.tenants.entry(owner))
            .is_some_and(|it| it.object.spec.is_err() && !it.object.terminating());
        // As with the rest of a deleted Tenant, its namespaces lose only what gives access.
        let is_left_behind = || {
            let mut around = tenancies(model, &key.namespace).into_iter();
            around.any(|it| *it.tenant == **owner && it.live(model).is_none())
        };
        let is_a = |kind: Resource| resource.group_resource() == kind.group_resource();
        is_a(Resource::persistent_volume_claims())
            || is_unreadable
            || model.definition(Stream::Tenants).is_none()
            || !is_a(Resource::secrets()) && is_left_behind()
    }

    fn write(&self) -> Option<Write> {
        let (intent, mut size) = (self.intent()?, 0);
        if let Intent::Apply(manifest) = &intent {
            // The body is dropped once it has been compared.
            if self.present.is_some_and(|it| it.body.is_none() && it.is_from(manifest)) {
                return None;
            }
            size = serialise(&manifest.json).0.len();
        }
        let mut write = apply::plan(self.model, self.key, &intent)?;
        let class = Class::of(self.resource);
        write.size = size;
        write.phase = match (class, &write.request.verb) {
            (_, Verb::Read(_)) => return Some(write),
            (Class::Restriction, Verb::Delete(..)) => Phase::Loosen,
            (Class::Restriction, _) => Phase::Restrict,
            (Class::Access, Verb::Create(_)) => Phase::Grant,
            (Class::Access, _) => Phase::Revoke,
            (Class::Other, _) => Phase::Unordered,
        };
        self.rest_on_the_entries(&mut write);
        self.rest_on_the_namespace(class, &mut write);
        Some(write)
    }

    fn rest_on_the_entries(&self, write: &mut Write) {
        let (model, entry, since) = (self.model, self.claims.winner(), Since::Marked);
        let tenants = entry.map(|it| it.tenant).into_iter().chain(self.present.map(|it| &it.owner));
        write.needs.extend(SyncRequirement::tree(model, since));
        write.needs.extend(SyncRequirement::definition(model, Stream::Tenants));
        write
            .needs
            .extend(tenants.map(|it| SyncRequirement::object(&Key::Tenant(it.clone()), since)));
        if let Some((entry, id)) = entry.and_then(|it| Some((it, it.source()?)))
            && let Some((kind, _)) = watch_of(model, entry, Purpose::Source(id.clone()))
        {
            let check = SyncCheck::Object(Stream::Objects(kind), id);
            write.needs.push(SyncRequirement { check, since });
        }
    }

    fn rest_on_the_namespace(&self, class: Class, write: &mut Write) {
        let model = self.model;
        let Some(node) = model.forest.node(&self.key.namespace).filter(|it| it.is_active()) else {
            return;
        };
        if let Some((kind, _)) = propagated(model, self.resource) {
            let (stream, since) = (Stream::Objects(kind), Since::Marked);
            write.rests_on.extend(self.present.is_none().then_some(stream));
            for (_, home) in &self.claims.displaced {
                let check = SyncCheck::Sources(stream, Some((*home).clone()));
                write.needs.push(SyncRequirement { check, since });
            }
        }
        // Wait for the quotas, since an object that is not counted on create is counted much later.
        if self.present.is_none() && class != Class::Restriction {
            let since = Since::Tick(model.forest.lineage(node).changed_at());
            write.is_premature = quota::is_pending(model, node);
            write.needs.extend(evidence::of_quotas(model, node, since));
        }
    }

    /// A Tenant's findings are filed under a name that no namespace can have.
    fn finding(&self, tenant: &str, reason: Reason, cause: &str) -> Finding {
        Finding {
            namespace: tenancy::cluster_object_name(tenant),
            reason,
            subject: None,
            message: format!("{} {}: {cause}", self.resource.kind, self.key.id()),
        }
    }

    /// Returns a finding for each entry that loses the name.
    fn losers(&self) -> Vec<Finding> {
        let Claims { standing, displaced } = &self.claims;
        let overruled = standing.split_first().into_iter().flat_map(|(first, rest)| {
            let winner = format!("{} of tenant {:?}", first.field(), first.tenant);
            rest.iter().map(move |&entry| (entry, winner.clone()))
        });
        let displaced = displaced.iter().map(|&(it, home)| (it, format!("the source in {home:?}")));
        let own = overruled.chain(displaced).filter(|(it, _)| it.version == self.resource.version);
        let finding = |(entry, winner): (Entry<'_>, String)| {
            let cause = format!("{winner} has this name, so rename or remove {}", entry.field());
            self.finding(entry.tenant, Reason::OwnObjectKept, &cause)
        };
        own.map(finding).collect()
    }
}

/// A job must not wait for one of these watches, or it would hold up its namespace. It is planned
/// again when the watch recovers.
fn is_live(model: &Model, stream: Stream) -> bool {
    *model.health(stream) == Health::Live
}

/// Whether a restarted controller would find the entry's objects.
pub(super) fn is_recorded(model: &Model, entry: Entry<'_>, resource: &Resource) -> bool {
    model.tenants.entry(entry.tenant).is_some_and(|it| {
        it.object.has_finalizer(keys::TEMPLATE_FINALIZER)
            && it.object.status.object_kinds.contains(&recorded_name(resource))
    })
}

pub(crate) fn plan_object(model: &Model, key: &ObjectKey) -> Plan {
    let plan = |slot: Slot<'_>| Plan { write: slot.write(), findings: slot.losers() };
    Slot::find(model, key).map(plan).unwrap_or_default()
}

/// Whether a plan compares the stored object with a manifest.
pub(crate) fn is_compared(model: &Model, key: &ObjectKey) -> bool {
    matches!(Slot::find(model, key).and_then(|it| it.intent()), Some(Intent::Apply(_)))
}

pub(crate) fn is_name_taken(refusal: &str) -> bool {
    refusal.ends_with("already exists")
}

pub(crate) fn failure_findings(model: &Model, key: &ObjectKey, cause: &str) -> Vec<Finding> {
    let (reason, cause) = match is_name_taken(cause) {
        true => (
            Reason::OwnObjectKept,
            "it exists, and no template made it, so delete it or rename the entry's".into(),
        ),
        false => (
            Reason::CannotUpdateObject,
            format!("{cause} (remove that cause or correct the entry, as Coppice keeps trying)"),
        ),
    };
    let finding = Slot::find(model, key).and_then(|slot| {
        let tenant = slot.claims.winner().map(|it| it.tenant).or(slot.present.map(|it| &it.owner));
        Some(slot.finding(tenant?, reason, &cause))
    });
    Vec::from_iter(finding)
}
