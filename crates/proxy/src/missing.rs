//! Answers for a namespace that does not exist yet, where RBAC alone says 403.
//!
//! kubectl and Helm look for objects before they create them, and give up on a 403. A namespace that
//! exists keeps its 403, or a tool that has lost access would take its objects for deleted.

use axum::response::{IntoResponse, Response};
use coppice_api::Name;
use http::{StatusCode, header};
use serde_json::json;

use crate::{
    caller::Caller,
    collection::{Collection, Scope},
    failure::Failure,
    forward::JSON,
    page::Envelope,
    query::Query,
    route::Target,
};

/// Returns what an administrator would be told, if the namespace is missing and the caller could
/// create it.
pub(crate) async fn answer(
    caller: &Caller,
    namespace: &Name,
    target: Target,
    query: Query,
) -> Option<Response> {
    if query.is_set("watch") {
        return None;
    }
    let review =
        caller.cluster.review_namespaces(Some(namespace)).await.ok().filter(|it| it.missing)?;
    match target {
        Target::Object(resource, name) => {
            let message = format!("{} {name:?} not found", resource.group_resource());
            let mut failure = Failure::new(StatusCode::NOT_FOUND, message);
            let details = json!({"name": name, "group": resource.group, "kind": resource.plural});
            json_patch::merge(&mut failure.status, &json!({"details": details}));
            Some(failure.into_response())
        }
        Target::Collection(resource) => {
            let found = Collection::find(caller, resource, query).await.ok()?;
            let Collection { resource, query, .. } =
                found.filter(|it| it.scope == Scope::Namespaced)?;
            let metadata = json!({"resourceVersion": review.resource_version});
            let list = Envelope::of_list(&resource, query.detail).join(&metadata, &[]);
            Some(([(header::CONTENT_TYPE, JSON)], list).into_response())
        }
    }
}
