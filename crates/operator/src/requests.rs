//! Sends the core's requests. Nothing here retries, since the core replans a failed request.

use coppice_api::{
    Name,
    json::{elements, text},
    keys,
};
use coppice_client::{ApiError, Cluster, Detail, Path};
use coppice_core::{Body, Outcome, Preconditions, Request, ResourceVersion, Verb};
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::{debug, warn};

const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";

pub(crate) async fn send(cluster: &Cluster, request: Request) -> Outcome {
    let path = Path::of(&request.resource, request.namespace.as_deref());
    let (what, name) = describe(&request.verb);
    let result = perform(cluster, path.clone(), request.verb).await;
    // An error can quote the Secret, so keep it out of the log. Its owners see it in a condition.
    let is_secret = request.resource.group.is_empty() && request.resource.plural == "secrets";
    let shown = |error: &ApiError| match error.code().filter(|_| is_secret) {
        Some(code) => ApiError::refusal(code, None),
        None => error.clone(),
    };
    match &result {
        Ok(_) => debug!(%path, what, %name, "done"),
        Err(error) if matches!(error.code(), Some(404 | 409)) => {
            debug!(%path, what, %name, error = %shown(error), "too late")
        }
        Err(error) => warn!(%path, what, %name, error = %shown(error), "a request failed"),
    }
    result.unwrap_or_else(|error| match error {
        ApiError::Refused { code, message } => Outcome::Refused(code, message),
        ApiError::NoAnswer(cause) => Outcome::Unknown(cause),
    })
}

fn describe(verb: &Verb) -> (&'static str, Name) {
    let (what, name) = match verb {
        Verb::Create(_) => ("create", None),
        Verb::Update(name, _) => ("update", Some(name)),
        Verb::Patch(name, _) => ("patch", Some(name)),
        Verb::Delete(name, _) => ("delete", Some(name)),
        Verb::Replace(name, ..) => ("replace", Some(name)),
        Verb::Find(name) => ("find", Some(name)),
        Verb::Read(name) => ("read", Some(name)),
        Verb::PatchStatus(name, _) => ("patch the status", Some(name)),
        Verb::TryCreate(_) => ("try to create", None),
        Verb::ListSources | Verb::ListProvided | Verb::List | Verb::ListOne => ("list", None),
    };
    (what, name.cloned().unwrap_or_default())
}

async fn perform(cluster: &Cluster, path: Path, verb: Verb) -> Result<Outcome, ApiError> {
    match verb {
        Verb::Create(body) => write(cluster, Method::POST, path, JSON, body).await,
        Verb::Update(name, body) => write(cluster, Method::PUT, path.join(&name), JSON, body).await,
        Verb::Patch(name, body) => {
            write(cluster, Method::PATCH, path.join(&name), MERGE, body).await
        }
        Verb::PatchStatus(name, body) => {
            write(cluster, Method::PATCH, path.join(&name).join("status"), MERGE, body).await
        }
        Verb::TryCreate(body) => {
            // Validate strictly, or a misspelt field would be dropped, and a restriction with it.
            let path = path.with("dryRun", "All").with("fieldValidation", "Strict");
            let tried = cluster.create(path, &body.into_json()).await;
            tried.map(|_| Outcome::Written(ResourceVersion::default()))
        }
        Verb::Read(name) => {
            let found = cluster.call(Method::GET, path.join(&name), JSON, None).await?;
            Ok(Outcome::Read(found.into()))
        }
        Verb::List => list(cluster, path).await,
        Verb::ListOne => {
            let accept = Detail::Metadata.of_list();
            let page = cluster.call(Method::GET, path.with("limit", "1"), accept, None).await?;
            let items =
                page.get("items").ok_or(ApiError::NoAnswer("the answer is no list".into()))?;
            let items = elements(items, "").iter().map(version).collect::<Result<_, _>>()?;
            Ok(Outcome::Listed(revision(text(&page, "/metadata/resourceVersion"))?, items))
        }
        Verb::Delete(name, preconditions) => delete(cluster, path.join(&name), preconditions).await,
        Verb::Replace(name, preconditions, body) => {
            delete(cluster, path.clone().join(&name), preconditions).await?;
            write(cluster, Method::POST, path, JSON, body).await
        }
        Verb::Find(name) => list(cluster, path.only(&name)).await,
        Verb::ListSources => {
            let not_copies = format!("!{}", keys::INHERITED_FROM);
            list(cluster, path.with("labelSelector", &not_copies)).await
        }
        Verb::ListProvided => {
            let provided = format!("{},!{}", keys::PROVIDER, keys::INHERITED_FROM);
            list(cluster, path.with("labelSelector", &provided)).await
        }
    }
}

async fn write(
    cluster: &Cluster,
    method: Method,
    path: Path,
    content_type: &str,
    body: Body,
) -> Result<Outcome, ApiError> {
    #[derive(Deserialize)]
    struct Stored<'a> {
        #[serde(borrow)]
        metadata: Version<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version<'a> {
        resource_version: &'a str,
    }
    let (accept, body) = (Detail::Metadata.of_object(), Some((content_type, body.into_bytes())));
    let answer = cluster.exchange(method, path, accept, body).await?;
    let stored: Stored<'_> =
        serde_json::from_slice(&answer).map_err(|e| ApiError::no_answer(&e))?;
    revision(stored.metadata.resource_version).map(Outcome::Written)
}

async fn delete(
    cluster: &Cluster,
    path: Path,
    preconditions: Preconditions,
) -> Result<Outcome, ApiError> {
    let options = json!({
        "preconditions": preconditions.to_json(),
        // Without a propagation policy, deleting a Job would orphan its Pods.
        "propagationPolicy": "Background",
    });
    cluster.delete(path, &options).await.map(|_| Outcome::Deleted)
}

async fn list(cluster: &Cluster, path: Path) -> Result<Outcome, ApiError> {
    let mut items = Vec::new();
    let listed = cluster.list(path, Detail::Metadata, |item| items.push(version(&item)));
    let at = revision(&listed.await?)?;
    Ok(Outcome::Listed(at, items.into_iter().collect::<Result<_, _>>()?))
}

fn version(item: &Value) -> Result<(Option<Name>, ResourceVersion), ApiError> {
    let namespace = Name::non_empty(text(item, "/metadata/namespace"));
    Ok((namespace, revision(text(item, "/metadata/resourceVersion"))?))
}

pub(crate) fn revision(text: &str) -> Result<ResourceVersion, ApiError> {
    let unusable = |_| ApiError::NoAnswer(format!("the resourceVersion {text:?} is not a number"));
    text.parse().map_err(unusable)
}
