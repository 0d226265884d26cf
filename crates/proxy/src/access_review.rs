//! Amends access reviews, since k9s and its like ask before they list.

use std::time::Duration;

use axum::{body::Body, response::Response};
use coppice_api::{GroupResource, json::text};
use coppice_client::Action;
use futures_util::future::try_join_all;
use http::request::Parts;
use serde_json::{Value, json};

use crate::{
    caller::{CONCURRENCY, Caller},
    collection::Scope,
    failure::Result,
    forward::exchange,
    server::Proxy,
};

const REASON: &str = "coppice proxy shows those that you may see";

/// The request may be protobuf, so its question is read from the answer, which repeats it.
pub(crate) async fn serve(proxy: &Proxy, head: Parts, body: Body) -> Result<Response> {
    let response = exchange(&proxy.cluster, head.clone(), body).await?;
    let mut review: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    if let Some((verb, resource)) = refused_read(&review).filter(|_| response.status().is_success())
        // The server's answer is still true if no better one can be had.
        && is_served(&proxy.caller(&head), verb, &resource).await.unwrap_or(false)
    {
        let status = json!({"allowed": true, "denied": null, "reason": REASON});
        json_patch::merge(&mut review, &json!({"status": status}));
        return Ok(response.map(|_| review.to_string().into()));
    }
    Ok(response.map(Body::from))
}

/// Returns the verb and the resource if the review has refused a list or a watch across namespaces.
fn refused_read(review: &Value) -> Option<(&str, GroupResource)> {
    let [verb, group, plural, namespace, name, subresource] =
        ["verb", "group", "resource", "namespace", "name", "subresource"]
            .map(|field| text(review, &format!("/spec/resourceAttributes/{field}")));
    // Argo CD writes `*` for all namespaces, and kubectl names its own for a cluster-scoped kind.
    let is_everywhere = ["", "*"].contains(&namespace) || Scope::by_name(group, plural).is_some();
    let is_refused = review.pointer("/status/allowed") == Some(&Value::Bool(false));
    let is_read = ["list", "watch"].contains(&verb) && name.is_empty() && subresource.is_empty();
    (is_refused && is_read && is_everywhere)
        .then(|| (verb, GroupResource { group: group.into(), plural: plural.into() }))
}

async fn is_served(caller: &Caller, verb: &str, resource: &GroupResource) -> Result<bool> {
    if Scope::by_name(&resource.group, &resource.plural).is_some() {
        return Ok(true);
    }
    let visible = caller.visible(Duration::from_secs(1)).await?;
    let namespaces = Vec::from_iter(visible.namespaces());
    // Freelens watches nothing unless it may watch `*`.
    if (verb, &*resource.plural) == ("watch", "*") {
        return Ok(!namespaces.is_empty());
    }
    // The first namespace nearly always settles it.
    let (first, rest) = namespaces.split_at(namespaces.len().min(1));
    for some in [first].into_iter().chain(rest.chunks(CONCURRENCY)).collect::<Vec<_>>() {
        let reviews =
            some.iter().map(|it| caller.may(Action::new(verb, resource).in_namespace(it)));
        if try_join_all(reviews.collect::<Vec<_>>()).await?.contains(&true) {
            return is_namespaced(caller, resource).await;
        }
    }
    Ok(false)
}

/// A Role can name a cluster-scoped kind, as `*` does, though that grants nothing.
async fn is_namespaced(caller: &Caller, resource: &GroupResource) -> Result<bool> {
    let groups = caller.cluster.api_groups().await?;
    let mut served = coppice_api::discovery::preferred(&groups);
    Ok(served.any(|it| it.namespaced && it.resource.group_resource() == *resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refused_read_of_everything_is_looked_into() {
        let is_amended = |change: Value| {
            let mut attributes = json!({"verb": "list", "resource": "pods"});
            json_patch::merge(&mut attributes, &change);
            let review =
                json!({"spec": {"resourceAttributes": attributes}, "status": {"allowed": false}});
            refused_read(&review).is_some()
        };
        for change in [
            json!({}),
            json!({"verb": "watch", "namespace": "*"}),
            json!({"resource": "namespaces", "namespace": "a"}),
        ] {
            assert!(is_amended(change.clone()), "{change}");
        }
        for change in [
            json!({"verb": "get"}),
            json!({"verb": "*"}),
            json!({"namespace": "a"}),
            json!({"name": "a"}),
            json!({"subresource": "log"}),
        ] {
            assert!(!is_amended(change.clone()), "{change}");
        }
    }
}
