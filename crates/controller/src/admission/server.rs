//! The webhooks: each unpacks a review, asks the core, and finds out what the core still needs.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    routing::post,
};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use coppice_api::{Metadata, Name, Resource, keys};
use coppice_core::{
    Engine, Settings,
    admission::{self, Denial, Verdict},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::rules::{HIERARCHY_PATH, NAMESPACE_PATH};
use crate::{ApiError, Cluster, Path, cluster::text, driver::Shared};

/// A review carries two objects, and the server takes up to 3 MiB for each.
const MAX_BODY: usize = 7 << 20;
/// How long a request may wait for the model to show a namespace that exists.
const CATCH_UP: Duration = Duration::from_secs(5);

pub(crate) struct Judge {
    pub cluster: Cluster,
    pub settings: Arc<Settings>,
    pub shared: Arc<Shared>,
}

#[derive(Deserialize)]
struct Review {
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    #[serde(default)]
    namespace: Name,
    user_info: User,
    #[serde(default)]
    object: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
    uid: String,
    groups: Vec<String>,
    extra: BTreeMap<String, Vec<String>>,
}

pub(crate) fn routes(judge: Judge) -> Router {
    Router::new()
        .route(HIERARCHY_PATH, post(validate_hierarchy))
        .route(NAMESPACE_PATH, post(label_namespace))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(Arc::new(judge))
}

async fn validate_hierarchy(
    State(judge): State<Arc<Judge>>,
    Json(Review { request }): Json<Review>,
) -> Json<Value> {
    let parent = Name::non_empty(text(&request.object, "/spec/parent"));
    let rule = |engine: &Engine| engine.admit_parent(&request.namespace, parent.as_ref());
    let response = match judge.decide(&request.user_info, rule).await {
        Ok(()) => json!({"allowed": true}),
        Err(Refusal(Denial { code, message })) => {
            json!({"allowed": false, "status": {"code": code, "reason": reason(code), "message": message}})
        }
    };
    respond(&request, response)
}

async fn label_namespace(
    State(judge): State<Arc<Judge>>,
    Json(Review { request }): Json<Review>,
) -> Json<Value> {
    let metadata = request.object.get("metadata").and_then(|m| Metadata::deserialize(m).ok());
    let Metadata { name, mut labels, .. } = metadata.unwrap_or_default();
    // With `generateName` there is no name to judge yet.
    if name.is_empty() || !admission::lacks_included_label(&judge.settings, &name, &labels) {
        return respond(&request, json!({"allowed": true}));
    }
    labels.insert(keys::INCLUDED_NAMESPACE.into(), "true".into());
    let patch = json!([{"op": "add", "path": "/metadata/labels", "value": labels}]);
    let patch = BASE64_STANDARD.encode(patch.to_string());
    respond(&request, json!({"allowed": true, "patchType": "JSONPatch", "patch": patch}))
}

fn respond(request: &Request, mut response: Value) -> Json<Value> {
    json_patch::merge(&mut response, &json!({"uid": request.uid}));
    Json(
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
    )
}

fn reason(code: u16) -> &'static str {
    match code {
        401 => "Unauthorized",
        403 => "Forbidden",
        409 => "Conflict",
        503 => "ServiceUnavailable",
        _ => "InternalError",
    }
}

struct Refusal(Denial);

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        let message = format!("the request could not be checked: {error}");
        Self(Denial { code: 500, message })
    }
}

impl Judge {
    async fn decide(&self, user: &User, rule: impl Fn(&Engine) -> Verdict) -> Result<(), Refusal> {
        let deadline = Instant::now() + CATCH_UP;
        let mut progress = self.shared.progress.subscribe();
        let mut verdict = rule(&*self.shared.engine.lock().await);
        loop {
            verdict = match verdict {
                Verdict::Allow => return Ok(()),
                Verdict::Deny(denial) => return Err(Refusal(denial)),
                Verdict::AllowAdminOf(namespaces) => {
                    for namespace in &namespaces {
                        if !self.is_admin(user, namespace).await? {
                            return Err(Refusal(Denial::not_admin(&user.username, namespace)));
                        }
                    }
                    Verdict::Allow
                }
                Verdict::Unseen(name, otherwise) if !self.exists(&name).await? => *otherwise,
                Verdict::Unseen(name, _) => match timeout_at(deadline, progress.changed()).await {
                    Ok(Ok(())) if Instant::now() < deadline => {
                        rule(&*self.shared.engine.lock().await)
                    }
                    _ => Verdict::Deny(Denial::not_reconciled(&name)),
                },
            };
        }
    }

    async fn exists(&self, namespace: &str) -> Result<bool, ApiError> {
        let path = Path::of(&Resource::namespaces(), None).join(namespace);
        Ok(coppice_api::is_dns_label(namespace) && self.cluster.get(path).await?.is_some())
    }

    async fn is_admin(&self, user: &User, namespace: &str) -> Result<bool, ApiError> {
        let review = json!({"spec": {
            "user": user.username,
            "uid": user.uid,
            "groups": user.groups,
            "extra": user.extra,
            "resourceAttributes": {
                "verb": "update",
                "group": keys::GROUP,
                "version": "*",
                "resource": Resource::hierarchies().plural,
                "namespace": namespace,
            },
        }});
        let path = Path::raw("/apis/authorization.k8s.io/v1/subjectaccessreviews");
        let answer = self.cluster.create(path, &review).await?;
        Ok(answer.pointer("/status/allowed") == Some(&Value::Bool(true)))
    }
}
