//! The API client. It sends and returns JSON, with a timeout on every call and one-line errors.

use std::{error::Error, sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use axum::body::Body;
use bytes::Bytes;
use coppice_api::json::{elements, text};
use http::{HeaderMap, Method, Request, Response, header};
use http_body_util::BodyExt;
use kube::core::Status;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    connection::{Connection, Target},
    fence::Fence,
    items::Items,
    json,
    link::Link,
    path::Path,
    retry_after::{self, RetryAfter},
    throttle::Throttle,
};

/// The default request timeout, a little longer than the API server's own of one minute.
const DEADLINE: Duration = Duration::from_secs(65);
const FIRST_CONTACT_DEADLINE: Duration = Duration::from_secs(10);
const PAGE_SIZE: &str = "500";
const JSON: &str = "application/json";
const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// A client for one API server. Clones share the connection pool and the rate limit.
#[derive(Clone)]
pub struct Cluster {
    link: Arc<Link>,
    url: Arc<str>,
    deadline: Duration,
    /// The total time within which a request may be retried after `Retry-After`.
    time_limit: Duration,
    on_warning: Option<fn(&str)>,
    throttle: Option<Arc<Throttle>>,
    fence: Option<Fence>,
    retry_after: RetryAfter,
    /// The headers that impersonate a user, beside any that the connection has.
    impersonation: Arc<[(&'static str, String)]>,
    /// Further headers, which replace those of the same name.
    headers: Arc<HeaderMap>,
}

/// Why a request failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    /// The API server, or a proxy in front of it, responded with an error.
    #[error("{message}")]
    Refused {
        /// The HTTP status code.
        code: u16,
        /// The message of the Status, or a generic one if the response had none.
        message: String,
    },
    /// There was no usable response, so the request may or may not have been applied.
    #[error("{0}")]
    NoAnswer(String),
}

/// An [`ApiError`] with the API server's Status, for callers that act on its `reason`.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct Failure {
    /// The status code and the message.
    pub error: ApiError,
    status: Option<Box<Status>>,
}

impl Failure {
    /// Whether a create failed because the name is already in use.
    pub fn is_already_exists(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.is_already_exists())
    }

    /// Whether the write conflicted because the object has changed since it was read. An admission
    /// webhook can return `Conflict` too, but only the storage layer sets `details.kind`.
    pub fn is_stale_write(&self) -> bool {
        self.status.as_ref().is_some_and(|status| {
            status.is_conflict() && status.details.as_ref().is_some_and(|it| !it.kind.is_empty())
        })
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self { error, status: None }
    }
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// How much of each object the server should send back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The full object.
    Whole,
    /// Only the metadata, as PartialObjectMetadata, if the server supports that.
    Metadata,
    /// The columns that kubectl prints.
    Table,
}

impl Detail {
    /// Returns the `Accept` header for a request about one object, or for a watch.
    pub fn of_object(self) -> &'static str {
        match self {
            Self::Whole => JSON,
            Self::Table => TABLE,
            Self::Metadata => {
                "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
            }
        }
    }

    /// Returns the `Accept` header for a list.
    pub fn of_list(self) -> &'static str {
        match self {
            Self::Whole => JSON,
            Self::Table => TABLE,
            Self::Metadata => {
                "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
            }
        }
    }
}

impl ApiError {
    /// Returns the HTTP status code, if the server responded with an error.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::NoAnswer(_) => None,
        }
    }

    /// Builds an error from a response body, which is a Status or whatever a proxy sent instead.
    pub fn refusal(code: u16, status: Option<&Value>) -> Self {
        let message = status.and_then(|status| status.get("message")?.as_str());
        let message = message.map_or_else(|| format!("the server answered {code}"), str::to_owned);
        Self::Refused { code, message }
    }

    /// Builds an error from a transport error's root cause, since its outer layers add nothing.
    pub fn no_answer(error: &(dyn Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        Self::NoAnswer(one_line(causes.last().unwrap_or(error)))
    }
}

fn unusable_credentials(url: &str) -> String {
    format!("cannot use the credentials for {url}")
}

fn one_line(error: &dyn Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

impl Cluster {
    /// Creates a client, and checks that the API server is reachable and accepts its credentials.
    pub async fn connect(connection: &Connection) -> anyhow::Result<Self> {
        let cluster = Self::without_contact(connection).await?;
        let (url, route) = (&cluster.url, cluster.link.route());
        cluster.link.log_in().await.with_context(|| unusable_credentials(url))?;
        let deadline = connection.request_timeout.unwrap_or(FIRST_CONTACT_DEADLINE);
        let hasty = Self { deadline, ..cluster.clone() };
        match hasty.call(Method::GET, Path::raw("/api"), JSON, None).await {
            Ok(_) => Ok(cluster),
            Err(e @ ApiError::NoAnswer(_)) => {
                Err(anyhow!("cannot reach the API server at {url}{route}: {e}"))
            }
            Err(refusal) => Err(anyhow!("the API server at {url} refuses us: {refusal}")),
        }
    }

    /// Creates a client without contacting the server, for work that may never need it.
    pub async fn without_contact(connection: &Connection) -> anyhow::Result<Self> {
        Self::new(connection.target()?, connection)
    }

    /// Creates a client that sends no credentials, whatever the kubeconfig or the Pod has.
    pub fn without_credentials(connection: &Connection) -> anyhow::Result<Self> {
        let mut target = connection.target()?;
        (target.config.auth_info, target.login) = Default::default();
        Self::new(target, connection)
    }

    fn new(target: Target, connection: &Connection) -> anyhow::Result<Self> {
        let url: Arc<str> = target.config.cluster_url.to_string().trim_end_matches('/').into();
        let deadline = connection.request_timeout.unwrap_or(DEADLINE);
        Ok(Self {
            link: Link::new(target).with_context(|| unusable_credentials(&url))?.into(),
            url,
            deadline,
            time_limit: deadline,
            on_warning: connection.on_warning,
            throttle: (connection.requests_per_second).map(|rate| Arc::new(Throttle::new(rate))),
            fence: None,
            retry_after: RetryAfter::Resend,
            impersonation: Arc::default(),
            headers: Arc::default(),
        })
    }

    /// Returns a client that sends only GET requests while the fence is closed.
    pub fn behind(&self, fence: Option<Fence>) -> Self {
        Self { fence, ..self.clone() }
    }

    /// Returns a client that handles `Retry-After` with the given policy.
    pub fn on_retry_after(&self, retry_after: RetryAfter) -> Self {
        Self { retry_after, ..self.clone() }
    }

    /// Returns a client whose requests impersonate this user, as a member of these groups.
    pub fn impersonating(&self, user: &str, groups: &[&str]) -> Self {
        let groups = groups.iter().map(|&group| ("Impersonate-Group", group.to_owned()));
        let headers = [("Impersonate-User", user.to_owned())].into_iter().chain(groups);
        Self { impersonation: headers.collect(), ..self.clone() }
    }

    /// Returns a client whose requests have these headers, such as another caller's token.
    pub fn with_headers(&self, headers: Arc<HeaderMap>) -> Self {
        Self { headers, ..self.clone() }
    }

    /// Whether the connection itself impersonates a user, as with `--as`.
    pub fn impersonates(&self) -> bool {
        self.link.impersonates()
    }

    /// Sends a request as it is, with the connection's credentials, and returns whatever the answer
    /// is. It has no timeout, and neither body is buffered.
    pub async fn forward(&self, request: Request<Body>) -> Result<Response<Body>, ApiError> {
        let credential = within(DEADLINE, self.link.log_in()).await?;
        self.link.send(request, credential.as_deref()).await
    }

    /// Returns a client that drops the server's warnings.
    pub fn without_warnings(&self) -> Self {
        Self { on_warning: None, ..self.clone() }
    }

    /// Returns a client that bypasses the client-side rate limit.
    pub fn unthrottled(&self) -> Self {
        Self { throttle: None, ..self.clone() }
    }

    /// Replaces the connection pool, unless that has already happened after `since`. Call this when
    /// the connections seem to be dead.
    pub fn reconnect(&self, since: Instant) -> Result<(), ApiError> {
        self.link.renew(since)
    }

    /// Returns every API group with its versions and resources, in the server's preferred order.
    pub async fn api_groups(&self) -> Result<Vec<Value>, ApiError> {
        let mut groups = Vec::new();
        for root in ["/api", "/apis"] {
            let list = self.call(Method::GET, Path::raw(root), DISCOVERY, None).await?;
            groups.extend_from_slice(elements(&list, "/items"));
        }
        Ok(groups)
    }

    /// Returns the namespace of the kubeconfig's context.
    pub fn default_namespace(&self) -> &str {
        self.link.default_namespace()
    }

    /// Gets an object, or returns `None` if it does not exist.
    pub async fn get(&self, path: Path) -> Result<Option<Value>, ApiError> {
        match self.call(Method::GET, path, JSON, None).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            result => result.map(Some),
        }
    }

    /// Sends a POST, a PUT or a merge PATCH. An error keeps the API server's Status.
    pub async fn write(&self, method: Method, path: Path, body: &Value) -> Result<Value, Failure> {
        let content_type =
            if method == Method::PATCH { "application/merge-patch+json" } else { JSON };
        let body = Some((content_type, body.to_string().into()));
        let response = self.open(method, path, JSON, body).await?;
        Ok(parse(&within(self.deadline, read(response)).await?)?)
    }

    /// Creates an object in the collection at `path`, and returns the server's response.
    pub async fn create(&self, path: Path, object: &Value) -> Result<Value, ApiError> {
        Ok(self.write(Method::POST, path, object).await?)
    }

    /// Replaces the object at `path`, and returns it as stored.
    pub async fn update(&self, path: Path, object: &Value) -> Result<Value, ApiError> {
        Ok(self.write(Method::PUT, path, object).await?)
    }

    /// Applies a JSON merge patch to the object at `path`, and returns it as stored.
    pub async fn merge_patch(&self, path: Path, patch: &Value) -> Result<Value, ApiError> {
        Ok(self.write(Method::PATCH, path, patch).await?)
    }

    /// Deletes the object at `path` with these DeleteOptions. Returns its metadata or a Status.
    pub async fn delete(&self, path: Path, options: &Value) -> Result<Value, ApiError> {
        let accept = Detail::Metadata.of_object();
        self.call(Method::DELETE, path, accept, Some((JSON, options))).await
    }

    /// Runs a consistent, paginated list and returns its resourceVersion. `each` gets one item at a
    /// time, without `managedFields`.
    pub async fn list(
        &self,
        path: Path,
        detail: Detail,
        mut each: impl FnMut(Value),
    ) -> Result<String, ApiError> {
        let mut pages = Pages::of(path);
        loop {
            let response = self.open(Method::GET, pages.next(), detail.of_list(), None).await?;
            let envelope = within(self.deadline, read_items(response, &mut each)).await?;
            if let Some(version) = pages.turn(&envelope) {
                return Ok(version);
            }
        }
    }

    /// Like [`Self::list`], but passes whole pages to `each`, including `managedFields`.
    pub async fn pages(
        &self,
        path: Path,
        detail: Detail,
        mut each: impl FnMut(Value),
    ) -> Result<String, ApiError> {
        let mut pages = Pages::of(path);
        loop {
            let page = self.call(Method::GET, pages.next(), detail.of_list(), None).await?;
            let version = pages.turn(&page);
            each(page);
            if let Some(version) = version {
                return Ok(version);
            }
        }
    }

    /// Sends any request and parses the JSON response. `body` is a content type and the content.
    pub async fn call(
        &self,
        method: Method,
        path: Path,
        accept: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value, ApiError> {
        let body = body.map(|(content_type, json)| (content_type, json.to_string().into()));
        parse(&self.exchange(method, path, accept, body).await?)
    }

    /// Like [`Self::call`], but with raw bytes, for callers that handle the JSON themselves.
    pub async fn exchange(
        &self,
        method: Method,
        path: Path,
        accept: &str,
        body: Option<(&str, Bytes)>,
    ) -> Result<Bytes, ApiError> {
        let response = self.open(method, path, accept, body).await?;
        within(self.deadline, read(response)).await
    }

    /// Sends a request, and returns a successful response with the body unread.
    pub(crate) async fn open(
        &self,
        method: Method,
        path: Path,
        accept: &str,
        body: Option<(&str, Bytes)>,
    ) -> Result<Response<Body>, Failure> {
        let request = Request::builder()
            .method(method)
            .uri(String::from(path))
            .header(header::USER_AGENT, concat!("coppice/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT, accept);
        let headers = self.impersonation.iter();
        let request = headers.fold(request, |request, (name, value)| request.header(*name, value));
        let request = match body {
            Some((content_type, content)) => {
                request.header(header::CONTENT_TYPE, content_type).body(content)
            }
            None => request.body(Bytes::new()),
        };
        let mut request = request.map_err(|error| ApiError::no_answer(&error))?;
        request.headers_mut().extend(HeaderMap::clone(&self.headers));
        let (began, mut retries) = (Instant::now(), 0);
        loop {
            let (refusal, asked) = match self.attempt(request.clone()).await? {
                Reply::Accepted(response) => return Ok(response),
                Reply::Refused(refusal, asked) => (refusal, asked),
            };
            let left = self.time_limit.saturating_sub(began.elapsed());
            let Some(pause) = asked.and_then(|asked| self.retry_after.pause(asked, retries, left))
            else {
                return Err(refusal);
            };
            sleep(pause).await;
            if self.retry_after != RetryAfter::Resend {
                return Err(refusal);
            }
            retries += 1;
        }
    }

    async fn attempt(&self, request: Request<Bytes>) -> Result<Reply, ApiError> {
        if let Some(throttle) = &self.throttle {
            throttle.wait_for_turn().await;
        }
        let credential = within(DEADLINE, self.link.log_in()).await?;
        if request.method() != Method::GET && self.fence.as_ref().is_some_and(|f| !f.is_open()) {
            return Err(ApiError::NoAnswer("not sent, since this replica does not lead".into()));
        }
        let request =
            request.map(|content| if content.is_empty() { Body::empty() } else { content.into() });
        within(self.deadline, async {
            let response = self.link.send(request, credential.as_deref()).await?;
            if let Some(report) = self.on_warning {
                let headers = response.headers().get_all(header::WARNING).iter();
                (headers.flat_map(|value| warnings(&String::from_utf8_lossy(value.as_bytes()))))
                    .for_each(|warning| report(&warning));
            }
            let status = response.status();
            if status.is_success() {
                return Ok(Reply::Accepted(response));
            }
            let asked = retry_after::asked(status, response.headers());
            let explanation = read(response).await.and_then(|body| parse(&body)).ok();
            let error = ApiError::refusal(status.as_u16(), explanation.as_ref());
            let status = explanation.and_then(|json| serde_json::from_value(json).ok());
            Ok(Reply::Refused(Failure { error, status }, asked))
        })
        .await
    }
}

enum Reply {
    Accepted(Response<Body>),
    /// An error response, with its `Retry-After` delay if it has one.
    Refused(Failure, Option<Duration>),
}

/// Returns the texts in a `Warning` header such as `299 - "one", 299 - "another"`.
fn warnings(header: &str) -> Vec<String> {
    let (mut found, mut rest) = (Vec::new(), header.chars());
    while rest.any(|c| c == '"') {
        let mut warning = String::new();
        while let Some(c) = rest.next().filter(|&c| c != '"') {
            warning.extend(if c == '\\' { rest.next() } else { Some(c) });
        }
        found.push(warning);
    }
    found
}

/// The position in a paginated list.
struct Pages {
    first: Path,
    token: String,
}

impl Pages {
    fn of(list: Path) -> Self {
        Self { first: list.with("limit", PAGE_SIZE), token: String::new() }
    }

    fn next(&self) -> Path {
        match self.token.as_str() {
            "" => self.first.clone(),
            token => self.first.clone().with("continue", token),
        }
    }

    /// Saves the page's continue token. Returns the list's resourceVersion after the last page.
    fn turn(&mut self, page: &Value) -> Option<String> {
        text(page, "/metadata/continue").clone_into(&mut self.token);
        self.token.is_empty().then(|| text(page, "/metadata/resourceVersion").to_owned())
    }
}

async fn read(response: Response<Body>) -> Result<Bytes, ApiError> {
    let body = (response.into_body().collect().await).map_err(|e| ApiError::no_answer(&e))?;
    Ok(body.to_bytes())
}

/// Passes each item of a page to `each` as it arrives, and returns the page without its items.
async fn read_items(
    response: Response<Body>,
    mut each: impl FnMut(Value),
) -> Result<Value, ApiError> {
    let (mut body, mut items) = (response.into_body(), Items::default());
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(|e| ApiError::no_answer(&e))?.into_data().unwrap_or_default();
        items
            .feed(&data, |item| {
                json::parse_skipping(item, &["metadata", "managedFields"]).map(&mut each)
            })
            .map_err(not_json)?;
    }
    parse(items.envelope())
}

fn parse(bytes: &[u8]) -> Result<Value, ApiError> {
    json::parse_json(bytes).map_err(not_json)
}

fn not_json(error: serde_json::Error) -> ApiError {
    ApiError::NoAnswer(format!("the answer is not JSON: {error}"))
}

/// Runs `work`, and fails with [`ApiError::NoAnswer`] if it takes longer than `deadline`.
pub async fn within<T>(
    deadline: Duration,
    work: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    let late = |_| Err(ApiError::NoAnswer(format!("no answer within {deadline:?}")));
    timeout(deadline, work).await.unwrap_or_else(late)
}
