//! Answers a SelfSubjectNamespaceReview, by filling in its status.

use coppice_api::{
    ConfigEntry, GroupResource, Mode, Name, Resource,
    review::{ReviewSpec, ReviewStatus},
};
use serde_json::json;

use super::{
    Access, Admitted,
    context::{AdmissionContext, AdmissionResult, deny},
};
use crate::{
    query::membership,
    state::{TREE, objects::KnownKind},
    types::Stream,
};

pub(super) fn answer(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (model, pending) = (context.model, context.pending);
    if !pending.review.dry_run {
        return deny(400, "a SelfSubjectNamespaceReview is never stored; create it as a dry run");
    }
    context.wait_unless(model.kinds_are_known())?;
    let (id, bindings) =
        model.kinds.find(KnownKind::RoleBinding).ok_or_else(|| context.behind())?;
    context.require_synced(TREE.into_iter().chain([Stream::Objects(id)]))?;

    let [_, ReviewSpec { namespace, .. }] = context.specs();
    let mut status = ReviewStatus::default();
    status.missing = is_missing(context, &namespace)?;
    let found =
        membership::namespaces_of(model, &bindings.objects, &pending.review.user, &pending.groups);
    status.namespaces = Vec::from_iter(found);
    // A new answer needs a new version, or the proxy could not tell two lists apart.
    let streams = [Stream::Namespaces, Stream::Objects(id)].map(|it| model.streams.get(&it));
    let position = streams.into_iter().flatten().map(|stream| stream.position).max();
    status.resource_version = position.unwrap_or_default().to_string();
    for (_, kind) in
        model.kinds.iter().filter(|(_, it)| it.mode != Mode::Ignore && !it.is_enforced())
    {
        let GroupResource { group, plural } = kind.api.resource.group_resource();
        status.resources.push(ConfigEntry { group, resource: plural, mode: kind.mode });
    }
    let patch = vec![json!({"op": "add", "path": "/status", "value": status})];
    Ok(Admitted { patch, ..Admitted::default() })
}

/// Only a caller who could find out by creating the namespace is told.
fn is_missing(context: &AdmissionContext<'_>, name: &Name) -> AdmissionResult<bool> {
    let resource = Resource::namespaces().group_resource();
    let create = Access { verb: "create", resource, namespace: Name::default(), name: None };
    Ok(!name.is_empty() && context.may(create)? && context.existing(name)?.is_none())
}
