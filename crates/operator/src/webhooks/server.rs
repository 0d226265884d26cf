//! The webhook handlers. Each decodes an AdmissionReview, asks the core for a decision, and makes
//! the API requests that the core needs for it.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{Arc, Weak},
    time::Duration,
};

use axum::{
    Extension, Json, Router,
    body::{Body, HttpBody, to_bytes},
    http::StatusCode,
    routing::post,
};
use axum_server::ConnectionShutdown;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use coppice_api::GroupResource;
use coppice_client::{Action, ApiError, Cluster, parse_json};
use coppice_core::admission::{
    Access, Admitted, Answer, Charge, Decision, Denial, Hook, PendingReview, Question, Review,
};
use coppice_policy::{QuotaFailurePolicy, USAGE_TIMEOUT, WEBHOOKS, WebhookSpec};
use futures_util::future::join_all;
use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::UserInfo;
use kube::core::{
    Status,
    response::{StatusCause, StatusDetails, reason},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use crate::{discovery::discover, driver::Shared, informer, requests};

/// The body limit. A review carries two objects, and the API server accepts up to 3 MiB for each.
const MAX_BODY_MIB: usize = 7;
/// Shorter than the timeout of the webhooks that fail closed, so that the user gets our message.
const REVIEW_TIMEOUT: Duration = Duration::from_secs(8);
/// Shorter than the quota webhook's timeout, since `failurePolicy: Ignore` admits on a timeout.
const USAGE_REVIEW_TIMEOUT: Duration = USAGE_TIMEOUT.saturating_sub(Duration::from_millis(400));

pub(crate) struct WebhookHandler {
    cluster: Cluster,
    shared: Arc<Shared>,
    quota_failure_policy: QuotaFailurePolicy,
    /// Locks, chosen by hash, that serialize the requests that would update the same ledger.
    turns: [Mutex<()>; 32],
    hasher: RandomState,
    /// The charges of the reviews that are waiting for one of those locks.
    waiting: Mutex<Vec<Weak<Charge>>>,
}

/// An AdmissionRequest with untyped objects. kube's own type would parse each object's metadata,
/// and so fail on the very mistakes that a rule should report.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    resource: RequestedResource,
    user_info: UserInfo,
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

pub(crate) fn routes(
    cluster: Cluster,
    shared: Arc<Shared>,
    quota_failure_policy: QuotaFailurePolicy,
) -> Router {
    let (turns, hasher, waiting) = Default::default();
    let webhook =
        Arc::new(WebhookHandler { cluster, shared, quota_failure_policy, turns, hasher, waiting });
    let route = |router: Router, spec: &'static WebhookSpec| {
        let webhook = Arc::clone(&webhook);
        let handler = async move |Extension(connection): Extension<ConnectionShutdown>,
                                  body: Body| {
            let answer = webhook.serve(spec, body).await;
            // Close the connection, or the API server reuses it until we exit and loses a request.
            if *webhook.shared.stopping.borrow() {
                connection.graceful_shutdown();
            }
            answer
        };
        router.route(spec.path, post(handler))
    };
    WEBHOOKS.iter().fold(Router::new(), route)
}

/// The HTTP error for a request that is not a usable AdmissionReview.
type Rejection = (StatusCode, String);

async fn receive(body: Body) -> Result<impl AsRef<[u8]>, Rejection> {
    let limit = MAX_BODY_MIB << 20;
    let too_large = || {
        let message = format!("an AdmissionReview must arrive whole and within {MAX_BODY_MIB} MiB");
        (StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let too_slow = |_| (StatusCode::REQUEST_TIMEOUT, format!("no body within {REVIEW_TIMEOUT:?}"));
    timeout(REVIEW_TIMEOUT, to_bytes(body, limit)).await.map_err(too_slow)?.map_err(|_| too_large())
}

fn unpack(body: &[u8]) -> Result<Request, Rejection> {
    let request =
        |mut review: Value| review.get_mut("request").map(Value::take).unwrap_or_default();
    parse_json(body).map(request).and_then(serde_json::from_value).map_err(|error| {
        // Truncate the error, since it quotes the offending value at any length.
        (StatusCode::BAD_REQUEST, format!("not an AdmissionReview: {:.200}", error.to_string()))
    })
}

/// The time that a review has spent waiting on the API server.
#[derive(Default)]
struct Waits {
    over: Duration,
    since: Option<Instant>,
}

impl Waits {
    async fn on<T>(&mut self, wait: impl Future<Output = T>) -> T {
        self.since = Some(Instant::now());
        let result = wait.await;
        (self.over, self.since) = (self.total(), None);
        result
    }

    fn total(&self) -> Duration {
        self.over + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl WebhookHandler {
    async fn serve(&self, spec: &WebhookSpec, body: Body) -> Result<Json<Value>, Rejection> {
        let WebhookSpec { hook, name, .. } = *spec;
        let body = receive(body).await?;
        let (began, mut waits) = (Instant::now(), Waits::default());
        let Request { uid, resource, user_info: user, object, old_object, dry_run } =
            unpack(body.as_ref())?;
        let resource = GroupResource { group: resource.group, plural: resource.resource };
        let pending = PendingReview::new(Review {
            hook,
            resource,
            user: user.username.clone().unwrap_or_default(),
            object,
            old_object,
            dry_run,
        })
        .with_groups(user.groups.clone().unwrap_or_default())
        .received_at(Timestamp::now());

        let mut if_late = Denial::new(503, "the request could not be checked in time; try again");
        let time_limit = if hook == Hook::Usage { USAGE_REVIEW_TIMEOUT } else { REVIEW_TIMEOUT };
        let decision =
            timeout(time_limit, self.decide(pending, &user, &mut if_late, &mut waits)).await;
        // Under `failurePolicy: Ignore`, a broken watch fails open, as an outage would. A review
        // that only times out is still denied.
        let fails_open = spec.never_denies()
            || hook == Hook::Usage
                && self.quota_failure_policy == QuotaFailurePolicy::Ignore
                && matches!(decision, Ok(Err(Denial { code: 503, .. })));
        let decision = decision.unwrap_or(Err(if_late));
        let verdict = match &decision {
            Ok(_) => "allowed",
            Err(Denial { code: 500.., .. }) => "failed",
            Err(_) => "denied",
        };
        self.shared.metrics.count_admission(name, verdict, began.elapsed(), waits.total());
        let mut response = match decision {
            Err(_) if fails_open => json!({"allowed": true}),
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
        mut pending: PendingReview,
        user: &UserInfo,
        if_late: &mut Denial,
        waits: &mut Waits,
    ) -> Result<Admitted, Denial> {
        let contended = {
            let engine = self.shared.engine.lock().await;
            // A review that writes no ledger, as one within an allowance, waits for no turn.
            match engine.contended_by(&pending).map(|name| (name, engine.admit(&pending))) {
                Some((_, Decision::Allow(admitted))) => return Ok(admitted),
                contended => contended.map(|(name, _)| name),
            }
        };
        let turn = contended.and_then(|name| {
            self.turns.get(self.hasher.hash_one(name) as usize % self.turns.len())
        });
        let _turn = match turn {
            Some(turn) => {
                let charge = Charge::of(&pending).map(Arc::new);
                self.waiting.lock().await.extend(charge.as_ref().map(Arc::downgrade));
                Some(waits.on(turn.lock()).await)
            }
            None => None,
        };
        let mut progress = self.shared.progress.subscribe();
        loop {
            if turn.is_some() {
                pending.set_waiting(self.waiting_charges().await);
            }
            let verdict = self.shared.engine.lock().await.admit(&pending);
            match verdict {
                Decision::Allow(admitted) => return Ok(admitted),
                Decision::Deny(denial) => return Err(denial),
                Decision::Ask(mut topic, question) => {
                    let unchecked = |error| {
                        Denial::new(500, format!("the request could not be checked: {error}"))
                    };
                    let questions = topic.take_further().into_iter().chain([(topic, question)]);
                    let answers = questions
                        .map(async |(topic, question)| (topic, self.answer(question, user).await));
                    for (topic, answer) in waits.on(join_all(answers)).await {
                        pending.learn(topic, answer.map_err(unchecked)?);
                    }
                }
                Decision::Wait(denial) => {
                    *if_late = denial;
                    // This cannot fail, since `self.shared` owns the sender.
                    let _ = waits.on(progress.changed()).await;
                }
            }
        }
    }

    async fn waiting_charges(&self) -> Vec<Charge> {
        let mut waiting = self.waiting.lock().await;
        waiting.retain(|charge| charge.strong_count() > 0);
        waiting.iter().filter_map(Weak::upgrade).map(Arc::unwrap_or_clone).collect()
    }

    async fn answer(&self, question: Question, user: &UserInfo) -> Result<Answer, ApiError> {
        Ok(match question {
            Question::Access(Access { verb, resource, namespace, name }) => {
                let action = Action::new(verb, &resource)
                    .in_namespace(&namespace)
                    .named(&name.unwrap_or_default());
                Answer::Access(self.cluster.allows(Some(user), action).await?)
            }
            Question::Send(request) => Answer::Sent(requests::send(&self.cluster, request).await),
            Question::Discover => Answer::Discovered(discover(&self.cluster).await?),
            Question::List(kind) => Answer::Listed(informer::list(&self.cluster, &kind).await?.0),
        })
    }
}

fn status(Denial { code, message, causes }: Denial) -> Status {
    let reason = match code {
        400 => reason::BAD_REQUEST,
        401 => reason::UNAUTHORIZED,
        403 => reason::FORBIDDEN,
        409 => reason::CONFLICT,
        422 => reason::INVALID,
        503 => reason::SERVICE_UNAVAILABLE,
        _ => reason::INTERNAL_ERROR,
    };
    let cause =
        |(field, message)| StatusCause { reason: "FieldValueInvalid".into(), field, message };
    let details = (!causes.is_empty()).then(|| StatusDetails {
        causes: causes.into_iter().map(cause).collect(),
        name: String::new(),
        group: String::new(),
        kind: String::new(),
        uid: String::new(),
        retry_after_seconds: 0,
    });
    Status { details, ..Status::failure(&message, reason).with_code(code) }
}
