//! A lean blocking client. It shares no code with the product, and parses as little as it can.

use std::{
    io::{BufRead, BufReader},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use coppice_sandbox::Credentials;
use serde_json::Value;
use ureq::{Agent, Body, http::Request};

/// How many requests the floor keeps in flight.
pub const LANES: usize = 32;
/// Only there to end a run that has failed.
pub const TIMEOUT: Duration = Duration::from_secs(900);
const JSON: &str = "application/json";
/// The cheapest answer that the server has.
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

pub struct Call {
    pub method: &'static str,
    pub path: String,
    pub body: Value,
}

#[derive(Clone)]
pub struct Client {
    credentials: Arc<Credentials>,
    /// Each keeps its own connection open.
    agents: Arc<[Agent]>,
    impersonated: Option<String>,
}

/// A watch that is counting events.
pub struct Count(JoinHandle<Result<Instant>>);

impl Call {
    pub fn new(method: &'static str, path: impl Into<String>, body: Value) -> Self {
        Self { method, path: path.into(), body }
    }
}

impl Client {
    pub fn new(credentials: Credentials) -> Result<Self> {
        let agents = (0..LANES).map(|_| credentials.agent()).collect::<Result<_>>()?;
        Ok(Self { credentials: Arc::new(credentials), agents, impersonated: None })
    }

    pub fn as_user(&self, user: &str) -> Self {
        Self { impersonated: Some(user.into()), ..self.clone() }
    }

    fn open(&self, lane: usize, call: &Call, accept: &str) -> Result<Body> {
        let Call { method, path, body } = call;
        let content_type = if *method == "PATCH" { "application/merge-patch+json" } else { JSON };
        let mut request = Request::builder()
            .method(*method)
            .uri(format!("{}{path}", self.credentials.url))
            .header("Authorization", format!("Bearer {}", self.credentials.token))
            .header("Content-Type", content_type)
            .header("Accept", accept);
        if let Some(user) = &self.impersonated {
            request = request.header("Impersonate-User", user);
        }
        let agent = self.agents.get(lane).context("no such lane")?;
        let response = match body {
            Value::Null => agent.run(request.body(())?),
            body => agent.run(request.body(body.to_string())?),
        };
        let (head, mut body) = response.with_context(|| format!("{method} {path}"))?.into_parts();
        if !head.status.is_success() {
            bail!("{method} {path}: {}", body.read_to_string()?);
        }
        Ok(body)
    }

    fn read(&self, lane: usize, call: &Call, accept: &str) -> Result<String> {
        Ok(self.open(lane, call, accept)?.into_with_config().read_to_string()?)
    }

    pub fn get(&self, path: &str) -> Result<String> {
        self.read(0, &Call::new("GET", path, Value::Null), JSON)
    }

    pub fn send(&self, call: &Call) -> Result<String> {
        self.read(0, call, JSON)
    }

    /// Sends `count` calls, [`LANES`] at a time, and returns the uid of each answer.
    pub fn send_all(
        &self,
        count: usize,
        call: impl Fn(usize) -> Call + Sync,
    ) -> Result<Vec<String>> {
        let next = AtomicUsize::new(0);
        let work = |lane: usize| -> Result<Vec<(usize, String)>> {
            let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let send = |index: usize| {
                let answer = self.read(lane, &call(index), METADATA)?;
                Ok((index, field(&answer, "uid").to_owned()))
            };
            mine.take_while(|&index| index < count).map(send).collect()
        };
        let mut answers = together(0..LANES.min(count), work)?.concat();
        answers.sort();
        Ok(answers.into_iter().map(|(_, uid)| uid).collect())
    }

    /// Reads every page of these lists, all lists at once.
    pub fn list_all(&self, paths: &[String]) -> Result<()> {
        let list = |(lane, path): (usize, &String)| -> Result<()> {
            let (mut token, separator) =
                (String::new(), if path.contains('?') { '&' } else { '?' });
            loop {
                let page = format!("{path}{separator}limit=500&continue={token}");
                let call = Call::new("GET", page, Value::Null);
                token = field(&self.read(lane, &call, JSON)?, "continue").to_owned();
                if token.is_empty() {
                    return Ok(());
                }
            }
        };
        together(paths.iter().enumerate(), list).map(drop)
    }

    /// Watches `path`, which has a query, from now until `wanted` events of this type have come.
    pub fn count(&self, path: &str, r#type: &str, wanted: usize) -> Result<Count> {
        let now = self.get("/api/v1/namespaces?limit=1")?;
        let (client, path) = (self.clone(), path.to_owned());
        let watch = move |from: &str| {
            let path = format!("{path}&watch=true&timeoutSeconds=50&resourceVersion={from}");
            let body = client.open(LANES - 1, &Call::new("GET", path, Value::Null), METADATA)?;
            anyhow::Ok(BufReader::with_capacity(1 << 16, body.into_reader()).lines())
        };
        let mut position = field(&now, "resourceVersion").to_owned();
        let (mut lines, wanted_type) = (watch(&position)?, r#type.to_owned());
        Ok(Count(thread::spawn(move || {
            let (mut seen, began) = (0, Instant::now());
            while began.elapsed() < TIMEOUT {
                for line in lines {
                    let line = line?;
                    match field(&line, "type") {
                        "ERROR" => bail!("the watch failed: {line}"),
                        r#type => seen += usize::from(r#type == wanted_type),
                    }
                    if seen == wanted {
                        return Ok(Instant::now());
                    }
                    field(&line, "resourceVersion").clone_into(&mut position);
                }
                lines = watch(&position)?;
            }
            bail!("only {seen} of {wanted} events came")
        })))
    }
}

impl Count {
    pub fn is_reached(&self) -> bool {
        self.0.is_finished()
    }

    /// When the last event came.
    pub fn wait(self) -> Result<Instant> {
        self.0.join().map_err(|_| anyhow!("a watch panicked"))?
    }
}

/// The seconds from the start of `action` until every count is reached.
pub fn time<T>(
    counts: impl IntoIterator<Item = Count>,
    action: impl FnOnce() -> Result<T>,
) -> Result<(f64, T)> {
    let began = Instant::now();
    let result = action()?;
    let ends: Vec<Instant> = counts.into_iter().map(Count::wait).collect::<Result<_>>()?;
    let ended = ends.into_iter().max().unwrap_or_else(Instant::now);
    Ok(((ended - began).as_secs_f64(), result))
}

fn together<I: Send, T: Send>(
    items: impl Iterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        threads.into_iter().map(|t| t.join().map_err(|_| anyhow!("a lane panicked"))?).collect()
    })
}

/// The first string with this key, in JSON as the server writes it.
pub fn field<'a>(json: &'a str, key: &str) -> &'a str {
    let value =
        json.split_once(&format!("\"{key}\":\"")).and_then(|(_, rest)| rest.split_once('"'));
    value.map_or("", |(value, _)| value)
}

/// The series of a Prometheus page with this name: their labels, and their values.
pub fn series<'a>(page: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
    page.lines().filter_map(move |line| {
        let rest = line.strip_prefix(name).filter(|rest| rest.starts_with(['{', ' ']))?;
        let (labels, value) = rest.rsplit_once(' ')?;
        Some((labels, value.parse().ok()?))
    })
}
