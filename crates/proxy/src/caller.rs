//! Sends the proxy's own requests, with the credentials of the caller that they are for.

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::body::{Body, to_bytes};
use bytes::Bytes;
use coppice_client::{Action, Cluster, Path, within};
use http::{HeaderMap, HeaderName, Request, StatusCode, header};
use lru::LruCache;
use tokio::sync::Semaphore;

use crate::{
    authentication::is_impersonation,
    failure::{Failure, Result},
    history::History,
    limits::{Budget, Limits},
    visible::Visible,
};

/// How many requests one caller may have waiting for an answer. Many more would draw 429s.
pub(crate) const CONCURRENCY: usize = 32;
/// A little longer than the API server's own timeout.
pub(crate) const DEADLINE: Duration = Duration::from_secs(65);
const MAX_SESSIONS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(1_023);
/// The most that is read of a Status or a Namespace, whose annotations may have 256 KiB.
const MAX_BODY_MIB: usize = 1;
pub(crate) const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// What the proxy keeps about all its callers.
pub(crate) struct Sessions {
    all: Mutex<LruCache<blake3::Hash, Arc<Session>>>,
    history: Arc<Mutex<History>>,
    budgets: [Budget; 2],
}

/// What the requests with the same credentials share.
pub(crate) struct Session {
    pub id: blake3::Hash,
    pub watches: Budget,
    pub list_bytes: Budget,
    /// The last answer about the caller's namespaces.
    pub visible: tokio::sync::Mutex<Option<Arc<Visible>>>,
    requests: Semaphore,
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub cluster: Cluster,
    pub session: Arc<Session>,
    history: Arc<Mutex<History>>,
    headers: Arc<HeaderMap>,
}

impl Sessions {
    pub fn new(limits: Limits) -> Self {
        let all = Mutex::new(LruCache::new(MAX_SESSIONS));
        Self { all, history: Arc::default(), budgets: limits.budgets() }
    }

    /// Returns the caller of a request. Call this only once the API server has authenticated it, so
    /// that made-up tokens push no session out.
    pub fn caller(&self, cluster: &Cluster, request: &HeaderMap) -> Caller {
        let is_identity =
            |name: &HeaderName| name == header::AUTHORIZATION || is_impersonation(name);
        let mut identity = Vec::from_iter(request.iter().filter(|(name, _)| is_identity(name)));
        identity.sort_by_key(|(name, _)| name.as_str());
        let mut hasher = blake3::Hasher::new();
        for (name, value) in identity {
            hasher.update(name.as_ref()).update(b":").update(value.as_bytes()).update(b"\n");
        }
        let id = hasher.finalize();
        let begin = || {
            let [watches, list_bytes] = self.budgets.each_ref().map(Budget::for_another_caller);
            let (visible, requests) = (None.into(), Semaphore::new(CONCURRENCY));
            Arc::new(Session { id, watches, list_bytes, visible, requests })
        };
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        let session = Arc::clone(all.get_or_insert(id, begin));

        // The last two are for the audit log.
        let kept = request.iter().filter(|&(name, _)| {
            is_identity(name) || name == header::USER_AGENT || name == FORWARDED_FOR
        });
        let headers: Arc<HeaderMap> =
            Arc::new(kept.map(|(name, value)| (name.clone(), value.clone())).collect());
        let cluster = cluster.with_headers(Arc::clone(&headers));
        Caller { cluster, session, history: Arc::clone(&self.history), headers }
    }
}

impl Caller {
    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a GET, and returns the body of a successful response unread.
    pub async fn open(&self, path: Path, accept: &str) -> Result<Body> {
        // The API server indents for curl and for browsers, and an event must stay on one line.
        let request = Request::get(String::from(path.with("pretty", "false")));
        let request = request.header(header::ACCEPT, format!("{accept},application/json"));
        let mut request = request.body(Body::empty()).map_err(Failure::unreadable)?;
        request.headers_mut().extend(HeaderMap::clone(&self.headers));

        let _turn = self.session.requests.acquire().await;
        let (head, body) = within(DEADLINE, self.cluster.forward(request)).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let status = tokio::time::timeout(DEADLINE, to_bytes(body, MAX_BODY_MIB << 20)).await;
        let status = status.ok().and_then(Result::ok).unwrap_or_default();
        let mut failure = Failure::reported(head.status, &status);
        failure.retry_after = head.headers.get(header::RETRY_AFTER).cloned();
        Err(failure)
    }

    /// Reads the body of the caller's request, which counts as one of their requests meanwhile.
    pub async fn receive(&self, body: Body) -> Result<Bytes> {
        let _turn = self.session.requests.acquire().await;
        let body = tokio::time::timeout(DEADLINE, to_bytes(body, MAX_BODY_MIB << 20)).await;
        body.ok().and_then(Result::ok).ok_or_else(|| {
            let message = format!("the body must arrive whole and within {MAX_BODY_MIB} MiB");
            Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        })
    }

    pub async fn may(&self, action: Action) -> Result<bool> {
        let _turn = self.session.requests.acquire().await;
        Ok(self.cluster.allows(None, action).await?)
    }
}
