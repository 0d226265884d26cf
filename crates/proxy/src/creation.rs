//! Lets `kubectl apply` and Helm create a Namespace, or name one that the caller has already.

use std::time::Duration;

use axum::{
    Json,
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use coppice_api::{
    Metadata, Name, Resource,
    json::{elements, text},
    keys,
};
use coppice_client::Path;
use http::{HeaderValue, Method, StatusCode, Uri, header, request::Parts};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    caller::Caller,
    failure::{Failure, Result},
    forward::{exchange, forward, warn},
    query::Query,
    server::Proxy,
};

/// How long the answer to a create waits for access, which is well within kubectl's patience.
const MAX_WAIT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(25);
/// Rights that have not grown for this long are complete, though the parent gives more.
const SETTLED: Duration = Duration::from_secs(1);
const NO_ACCESS: &str = "the namespace was created, but your access to it has not arrived yet";
const APPLY: &str = "application/apply-patch+yaml";

pub(crate) async fn create(proxy: &Proxy, head: Parts, body: Body) -> Result<Response> {
    let body = receive(proxy, &head, body).await?;
    let response = post(proxy, &head, body.clone()).await?;
    // Helm takes AlreadyExists for success, but RBAC and admission both come before that answer.
    if response.status() == StatusCode::FORBIDDEN
        && let name = text(&parse(&body), "/metadata/name")
        && stored(&proxy.caller(&head), name).await.is_some()
    {
        return Err(already_exists(name));
    }
    Ok(response)
}

/// An owner may create a Namespace, but not patch one. Both kinds of apply patch.
pub(crate) async fn patch(proxy: &Proxy, name: &Name, head: Parts, body: Body) -> Result<Response> {
    let body = receive(proxy, &head, body).await?;
    let answer = forward(&proxy.cluster, &head, body.clone().into()).await?;
    if answer.status() != StatusCode::FORBIDDEN {
        return Ok(answer);
    }
    let patch = parse(&body);
    let content_type = head.headers.get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
    let is_apply = content_type.is_some_and(|it| it.starts_with(APPLY.as_bytes()))
        && text(&patch, "/metadata/name") == name.as_str();
    let query = Query::new(&head.uri, &head.headers);
    let manager = query.get("fieldManager").filter(|_| is_apply);
    match stored(&proxy.caller(&head), name).await {
        Some(stored)
            if changes_nothing(&stored, &patch)
                && !manager.is_some_and(|it| omits_a_key(&stored, &patch, it)) =>
        {
            Ok(Json(stored).into_response())
        }
        // Helm sends this for --create-namespace, with a label of its own.
        Some(_) if is_apply && is_from_helm(&patch, name) => Err(already_exists(name)),
        None if is_apply => {
            let created = post(proxy, &as_create(head)?, body).await?;
            Ok(if created.status() == StatusCode::CONFLICT { answer } else { created })
        }
        _ => Ok(answer),
    }
}

/// Reads a request's body, once the API server has accepted its token.
async fn receive(proxy: &Proxy, head: &Parts, body: Body) -> Result<Bytes> {
    let mut probe = head.clone();
    (probe.method, probe.uri) = (Method::GET, Uri::from_static("/api"));
    probe.headers.remove(header::CONTENT_LENGTH);
    let answer = exchange(&proxy.cluster, probe, Body::empty()).await?;
    if answer.status() == StatusCode::UNAUTHORIZED {
        return Err(Failure::reported(answer.status(), answer.body()));
    }
    proxy.caller(head).receive(body).await
}

fn parse(body: &[u8]) -> Value {
    serde_saphyr::from_slice(body).unwrap_or_default()
}

fn already_exists(name: &str) -> Failure {
    Failure::new(StatusCode::CONFLICT, format!("namespaces {name:?} already exists"))
}

async fn stored(caller: &Caller, name: &str) -> Option<Value> {
    let path =
        coppice_api::is_dns_label(name).then(|| Path::of(&Resource::namespaces(), None).join(name));
    caller.cluster.get(path?).await.ok()?
}

/// Turns a server-side apply into the create that it stands for.
fn as_create(mut head: Parts) -> Result<Parts> {
    let query = Query::new(&head.uri, &head.headers);
    let path = Path::of(&Resource::namespaces(), None);
    let path = query.pass_on(["dryRun", "fieldManager", "fieldValidation"], path);
    head.uri = String::from(path).parse().map_err(Failure::unreadable)?;
    head.method = Method::POST;
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/yaml"));
    Ok(head)
}

async fn post(proxy: &Proxy, head: &Parts, body: Bytes) -> Result<Response> {
    let mut response = exchange(&proxy.cluster, head.clone(), body.into()).await?;
    let is_dry_run = Query::new(&head.uri, &head.headers).get("dryRun").is_some();
    let created: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    if response.status() == StatusCode::CREATED
        && !is_dry_run
        && let Some(Ok(metadata)) = created.get("metadata").map(Metadata::deserialize)
        && let Some(parent) = metadata.annotations.get(keys::INITIAL_PARENT)
    {
        let caller = proxy.caller(head);
        let arrival = timeout(MAX_WAIT, wait_for_access(&caller, &metadata.name, parent)).await;
        if !matches!(arrival, Ok(Ok(()))) {
            warn(response.headers_mut(), NO_ACCESS);
        }
    }
    Ok(response.map(Body::from))
}

/// Waits until the caller has every right in a new namespace that they have in its parent.
async fn wait_for_access(caller: &Caller, name: &Name, parent: &str) -> Result<()> {
    let expected = caller.cluster.rules_in(parent).await?;
    let (mut count, mut grown_at) = (0, Instant::now());
    loop {
        let held = caller.cluster.rules_in(name).await?;
        if expected.iter().all(|rule| rule.excess(&held).is_none()) {
            return Ok(());
        }
        if held.len() != count {
            (count, grown_at) = (held.len(), Instant::now());
        } else if grown_at.elapsed() > SETTLED
            && caller.visible(SETTLED).await?.bound.contains(name)
        {
            return Ok(());
        }
        sleep(POLL).await;
    }
}

/// Whether a merge patch would change no more than kubectl's own record of what it has applied.
fn changes_nothing(stored: &Value, patch: &Value) -> bool {
    let ignored = json!({
        "metadata": {"creationTimestamp": null, "labels": {}, "annotations": {keys::LAST_APPLIED: null}},
        "spec": {},
        "status": null,
    });
    let [mut before, mut after] = [stored.clone(), stored.clone()];
    json_patch::merge(&mut after, patch);
    [&mut before, &mut after].into_iter().for_each(|it| json_patch::merge(it, &ignored));
    before == after
}

/// Whether a server-side apply asks to remove a label or an annotation, by leaving it out.
fn omits_a_key(stored: &Value, applied: &Value, manager: &str) -> bool {
    let mut entries = elements(stored, "/metadata/managedFields").iter();
    entries.any(|entry| {
        let omits = |map: &str| {
            let owned =
                entry.pointer(&format!("/fieldsV1/f:metadata/f:{map}")).and_then(Value::as_object);
            let mut owned =
                owned.into_iter().flatten().filter_map(|(key, _)| key.strip_prefix("f:"));
            let given = applied.pointer(&format!("/metadata/{map}")).unwrap_or(&Value::Null);
            owned.any(|key| {
                ![keys::NAMESPACE_NAME, keys::LAST_APPLIED].contains(&key)
                    && given.get(key).is_none()
            })
        };
        text(entry, "/manager") == manager && (omits("labels") || omits("annotations"))
    })
}

fn is_from_helm(namespace: &Value, name: &str) -> bool {
    namespace.pointer("/metadata/labels") == Some(&json!({"name": name}))
        && namespace.pointer("/metadata/annotations").is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_patch_that_asks_for_what_is_there_changes_nothing() {
        let stored = json!({"kind": "Namespace", "metadata": {"name": "a", "creationTimestamp": "then", "labels": {"k": "v"}}, "spec": {"finalizers": ["kubernetes"]}});
        for patch in [
            json!({"metadata": {"annotations": {keys::LAST_APPLIED: "{}"}, "labels": {"k": "v"}}}),
            json!({"kind": "Namespace", "metadata": {"name": "a", "creationTimestamp": null}, "spec": {}, "status": {}}),
        ] {
            assert!(changes_nothing(&stored, &patch), "{patch}");
        }
        for patch in [
            json!({"metadata": {"labels": {"k": null}}}),
            json!({"metadata": {"annotations": {"k": "v"}}}),
            json!({"metadata": {"$deleteFromPrimitiveList/finalizers": ["x"]}}),
            json!([{"op": "remove", "path": "/metadata/labels"}]),
            Value::Null,
        ] {
            assert!(!changes_nothing(&stored, &patch), "{patch}");
        }
    }
}
