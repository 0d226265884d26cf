//! The webhooks: each unpacks a review, asks the core, and finds out what the core still needs.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use axum::{Json, Router, body::Bytes, extract::DefaultBodyLimit, http::StatusCode, routing::post};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use coppice_api::GroupResource;
use coppice_core::admission::{
    Access, Admitted, Answer, Case, Denial, Hook, Question, Review, Verdict,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{sync::Mutex, time::timeout};

use super::rules::{HOOKS, path_of};
use crate::{ApiError, Cluster, Path, discovery::discover, driver::Shared, requests, watch};

/// A review carries two objects, and the server takes up to 3 MiB for each.
const MAX_BODY: usize = 7 << 20;
/// Within the webhooks' timeout, which under a policy of Ignore would count as consent.
const PATIENCE: Duration = Duration::from_secs(8);

pub(crate) struct Judge {
    cluster: Cluster,
    shared: Arc<Shared>,
    /// Cases that would race for one ledger take turns on one of these.
    turns: [Mutex<()>; 32],
    hasher: RandomState,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    resource: RequestedResource,
    user_info: User,
    #[serde(default)]
    object: Value,
    #[serde(default)]
    old_object: Value,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RequestedResource {
    group: String,
    resource: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
    uid: String,
    groups: Vec<String>,
    extra: BTreeMap<String, Vec<String>>,
}

pub(crate) fn routes(cluster: Cluster, shared: Arc<Shared>) -> Router {
    let judge =
        Arc::new(Judge { cluster, shared, turns: Default::default(), hasher: RandomState::new() });
    let route = |router: Router, hook: Hook| {
        let judge = Arc::clone(&judge);
        router.route(path_of(hook), post(async move |body: Bytes| judge.serve(hook, &body).await))
    };
    HOOKS.into_iter().fold(Router::new(), route).layer(DefaultBodyLimit::max(MAX_BODY))
}

impl Judge {
    async fn serve(&self, hook: Hook, body: &[u8]) -> Result<Json<Value>, (StatusCode, String)> {
        let request =
            |mut review: Value| review.get_mut("request").map(Value::take).unwrap_or_default();
        let Request { uid, resource, user_info: user, object, old_object, dry_run } =
            (crate::json::parse(body).map(request).and_then(serde_json::from_value)).map_err(
                |error| (StatusCode::BAD_REQUEST, format!("not an AdmissionReview: {error}")),
            )?;
        let resource = GroupResource { group: resource.group, plural: resource.resource };
        let case = Case::new(Review {
            hook,
            resource,
            user: user.username.clone(),
            object,
            old_object,
            dry_run,
        });

        let mut if_late = Denial::new(503, "the request could not be checked in time; try again");
        let decision = timeout(PATIENCE, self.decide(case, &user, &mut if_late)).await;
        let mut response = match decision.unwrap_or(Err(if_late)) {
            Ok(Admitted { warnings, patch }) if patch.is_empty() => {
                json!({"allowed": true, "warnings": warnings})
            }
            Ok(Admitted { warnings, patch }) => {
                let patch = BASE64_STANDARD.encode(json!(patch).to_string());
                json!({"allowed": true, "warnings": warnings, "patchType": "JSONPatch", "patch": patch})
            }
            Err(denial) => json!({"allowed": false, "status": status(denial)}),
        };
        json_patch::merge(&mut response, &json!({"uid": uid}));
        Ok(Json(
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
        ))
    }

    async fn decide(
        &self,
        mut case: Case,
        user: &User,
        if_late: &mut Denial,
    ) -> Result<Admitted, Denial> {
        let contended = self.shared.engine.lock().await.contended_by(&case);
        let turn = contended.and_then(|name| {
            self.turns.get(self.hasher.hash_one(name) as usize % self.turns.len())
        });
        let _turn = match turn {
            Some(turn) => Some(turn.lock().await),
            None => None,
        };
        let mut progress = self.shared.progress.subscribe();
        loop {
            let verdict = self.shared.engine.lock().await.admit(&case);
            match verdict {
                Verdict::Allow(admitted) => return Ok(admitted),
                Verdict::Deny(denial) => return Err(denial),
                Verdict::Ask(topic, question) => {
                    let unchecked = |error| {
                        Denial::new(500, format!("the request could not be checked: {error}"))
                    };
                    case.learn(topic, self.answer(question, user).await.map_err(unchecked)?);
                }
                Verdict::Wait(denial) => {
                    *if_late = denial;
                    // The sender lives as long as we do.
                    let _ = progress.changed().await;
                }
            }
        }
    }

    async fn answer(&self, question: Question, user: &User) -> Result<Answer, ApiError> {
        Ok(match question {
            Question::Access(access) => Answer::Access(self.review_access(access, user).await?),
            Question::Send(request) => Answer::Sent(requests::send(&self.cluster, request).await),
            Question::Discover => Answer::Discovered(discover(&self.cluster).await?),
            Question::List(kind) => Answer::Listed(watch::list(&self.cluster, &kind).await?.0),
        })
    }

    async fn review_access(&self, access: Access, user: &User) -> Result<bool, ApiError> {
        let review = json!({"spec": {
            "user": user.username,
            "uid": user.uid,
            "groups": user.groups,
            "extra": user.extra,
            "resourceAttributes": {
                "verb": access.verb,
                "group": access.resource.group,
                "version": "*",
                "resource": access.resource.plural,
                "namespace": access.namespace,
                "name": access.name,
            },
        }});
        let path = Path::raw("/apis/authorization.k8s.io/v1/subjectaccessreviews");
        let answer = self.cluster.create(path, &review).await?;
        Ok(answer.pointer("/status/allowed") == Some(&Value::Bool(true)))
    }
}

fn status(Denial { code, message, causes }: Denial) -> Value {
    let reason = match code {
        400 => "BadRequest",
        401 => "Unauthorized",
        403 => "Forbidden",
        409 => "Conflict",
        422 => "Invalid",
        503 => "ServiceUnavailable",
        _ => "InternalError",
    };
    let cause = |(field, why): &(String, String)| json!({"reason": "FieldValueInvalid", "field": field, "message": why});
    let details = (!causes.is_empty())
        .then(|| json!({"causes": causes.iter().map(cause).collect::<Value>()}));
    json!({"code": code, "reason": reason, "message": message, "details": details})
}
