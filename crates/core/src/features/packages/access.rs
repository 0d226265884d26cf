//! The producer of access to a package's kinds, in the subtree that installed it.
//!
//! Aggregating into `admin`, `edit` and `view` would reach every namespace. So each namespace gets
//! two Roles of its own, bound to whoever holds those ClusterRoles there.

use std::collections::BTreeSet;

use coppice_api::{Name, rbac};
use serde_json::{Value, json};

use crate::{
    plan::{DesiredObject, Producer, Since, SyncCheck, SyncRequirement},
    state::{
        Model,
        forest::{Lineage, Node},
        objects::{KnownKind, Level, Object, Part, Provider, Subjects},
    },
    types::{ObjectKey, Stream},
};

impl Level {
    fn rule(self, definition: &str) -> Option<Value> {
        let (plural, group) = definition.split_once('.')?;
        // RBAC lets users grant only what they hold, and a team's own controller needs all these.
        let resources = ["", "/status", "/scale", "/finalizers"].map(|sub| [plural, sub].concat());
        let verbs: &[&str] = match self {
            Self::Edit => {
                &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
            }
            Self::View => &["get", "list", "watch"],
        };
        Some(json!({"apiGroups": [group], "resources": resources, "verbs": verbs}))
    }
}

/// Returns the CRDs that the namespace and its ancestors have installed.
fn definitions<'a>(model: &'a Model, lineage: &Lineage<'_>) -> BTreeSet<&'a Name> {
    let installs = lineage.chain().flat_map(|node| model.packages.installs_in(&node.name));
    let records = installs.filter_map(|(_, install)| install.record());
    records.flat_map(|record| &record.definitions).map(|used| &used.name).collect()
}

/// Produces the Roles and RoleBindings that give access to the installed kinds.
pub(crate) struct PackageAccess;

impl Producer for PackageAccess {
    fn provider(&self) -> Option<Provider> {
        Some(Provider::Package)
    }

    fn names(&self, model: &Model, node: &Node, kind: Stream) -> Vec<Name> {
        let Some(kind) = model.kinds.known_in(kind) else { return Vec::new() };
        let is_needed = matches!(kind, KnownKind::Role | KnownKind::RoleBinding)
            && model.packages.has_installs()
            && !definitions(model, &model.forest.lineage(node)).is_empty();
        Level::ALL.iter().filter(|_| is_needed).map(|level| level.name().into()).collect()
    }

    fn desired(
        &self,
        model: &Model,
        kind: Stream,
        lineage: &Lineage<'_>,
        name: &str,
    ) -> Option<DesiredObject> {
        let kind = model.kinds.known_in(kind)?;
        let level = Level::named(name)
            .filter(|_| matches!(kind, KnownKind::Role | KnownKind::RoleBinding))?;
        let (definitions, namespace) = (definitions(model, lineage), &lineage.node.name);
        let chain: Vec<&Node> = lineage.chain().collect();
        let mut desired = DesiredObject::nothing(self);
        let present = model.kinds.find(kind)?.1.objects.get(namespace, name);
        let is_present = present.and_then(Object::provider) == Some(Provider::Package);
        // Only the Role lists the installed kinds. Its RoleBinding just mirrors other bindings, so
        // it can follow a revocation while the installs cannot be watched.
        let only_mirrors =
            kind == KnownKind::RoleBinding && is_present && !model.is_synced(Stream::Installs);
        if !only_mirrors {
            desired.needs = SyncRequirement::sources(Stream::Installs, &chain, Since::Marked);
            if definitions.is_empty() {
                return is_present.then_some(desired);
            }
        }
        if kind == KnownKind::Role {
            let rules: Vec<Value> =
                definitions.iter().filter_map(|name| level.rule(name)).collect();
            desired.fields = Some(json!({"rules": rules}));
            return Some(desired);
        }

        let mut subjects = BTreeSet::new();
        for (kind, home) in [(kind, Some(namespace)), (KnownKind::ClusterRoleBinding, None)] {
            let listed = model
                .kinds
                .find(kind)
                .filter(|(id, _)| model.has_been_listed(Stream::Objects(*id)));
            let Some((id, bindings)) = listed else {
                return Some(DesiredObject { stays: true, ..desired });
            };
            let namespace = home.cloned().unwrap_or_default();
            for (name, binding) in bindings.objects.held_in(&namespace) {
                let holders = binding.holders.as_ref().filter(|holders| holders.level == level);
                match holders.map(|holders| &holders.subjects) {
                    Some(Subjects::Held(held)) => subjects.extend(held),
                    // These fields differ from any that are stored, and are never sent, since the
                    // object is planned again once the binding has been read.
                    Some(Subjects::Dropped(_)) => {
                        let binding = ObjectKey { kind: id, namespace, name: name.clone() };
                        desired.needs = vec![SyncRequirement::content(binding, Part::Subjects)];
                        desired.fields =
                            Some(json!({"roleRef": rbac::role_ref("Role", level.name())}));
                        return Some(desired);
                    }
                    None => {}
                }
            }
            // A stale cache of ClusterRoleBindings must not block a revocation in this namespace.
            if home.is_some() || !is_present || model.is_synced(Stream::Objects(id)) {
                let check = SyncCheck::Sources(Stream::Objects(id), home.cloned());
                desired.needs.push(SyncRequirement { check, since: Since::Marked });
            }
        }
        let subjects: Vec<Value> = subjects.into_iter().map(rbac::subject).collect();
        desired.fields = (!subjects.is_empty())
            .then(|| json!({"roleRef": rbac::role_ref("Role", name), "subjects": subjects}));
        Some(desired)
    }
}
