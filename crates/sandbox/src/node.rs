//! A Node without a kubelet. A thread writes the Pod statuses that the controllers wait for.

use std::{
    convert::Infallible,
    fs::File,
    io::{BufRead, BufReader, Write},
    path::Path,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::{Value, json};
use ureq::{
    Agent, Body,
    http::{Method, Request},
};

use crate::Credentials;

/// The watch timeout. A new watch replays every Pod, so a failed write is retried within this time.
const WATCH_SECONDS: u32 = 10;
const PAUSE_BETWEEN_WATCHES: Duration = Duration::from_millis(200);

/// A simulated Node. Dropping it stops its thread when the current watch ends.
pub(crate) struct Node {
    _alive: Sender<Infallible>,
}

impl Node {
    /// Creates the Node object and starts its thread, which logs errors to `<name>.log` in `dir`.
    pub(crate) fn start(name: &'static str, credentials: Credentials, dir: &Path) -> Result<Self> {
        let client = Client { agent: credentials.agent()?, credentials };
        (client.send(Method::POST, "/api/v1/nodes", Some(&node_object(name))))
            .with_context(|| format!("cannot create the Node {name}"))?;
        let log = File::create(dir.join(format!("{name}.log")))?;
        let (_alive, dropped) = mpsc::channel();
        thread::Builder::new().name(name.into()).spawn(move || {
            let report = |result: Result<()>| {
                if let Err(error) = result {
                    let _ = writeln!(&log, "{error:#}");
                }
            };
            while dropped.recv_timeout(PAUSE_BETWEEN_WATCHES) == Err(RecvTimeoutError::Timeout) {
                report(client.watch_pods(name, |pod| report(client.sync(pod))));
            }
        })?;
        Ok(Self { _alive })
    }
}

struct Client {
    agent: Agent,
    credentials: Credentials,
}

impl Client {
    fn watch_pods(&self, node: &str, visit: impl Fn(&Value)) -> Result<()> {
        let path = format!(
            "/api/v1/pods?watch=true&timeoutSeconds={WATCH_SECONDS}&fieldSelector=spec.nodeName%3D{node}"
        );
        for line in BufReader::new(self.send(Method::GET, &path, None)?.into_reader()).lines() {
            let event: Value = serde_json::from_str(&line?)?;
            if let ("ADDED" | "MODIFIED", Some(pod)) = (text(&event, "/type"), event.get("object"))
            {
                visit(pod);
            }
        }
        Ok(())
    }

    /// Advances a Pod by one lifecycle step. The write's watch event triggers the next step.
    fn sync(&self, pod: &Value) -> Result<()> {
        let field = |name: &str| text(pod, &format!("/metadata/{name}"));
        let path = format!("/api/v1/namespaces/{}/pods/{}", field("namespace"), field("name"));
        let set_status = |status: Value| {
            let metadata = json!({"resourceVersion": field("resourceVersion")});
            let patch = json!({"metadata": metadata, "status": status});
            self.send(Method::PATCH, &format!("{path}/status"), Some(&patch))
        };
        let grace = pod.pointer("/metadata/deletionGracePeriodSeconds").and_then(Value::as_i64);
        match (text(pod, "/status/phase"), grace) {
            ("Pending", None) => set_status(running(pod))?,
            // Fail the Pod first, since a Job's `podReplacementPolicy` may wait for that phase.
            ("Pending" | "Running", Some(_)) => {
                set_status(json!({"phase": "Failed", "conditions": [condition("Ready", "False")]}))?
            }
            (_, Some(1..)) => {
                let options =
                    json!({"gracePeriodSeconds": 0, "preconditions": {"uid": field("uid")}});
                self.send(Method::DELETE, &path, Some(&options))?
            }
            _ => return Ok(()),
        }
        .read_to_vec()?;
        Ok(())
    }

    fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Body> {
        let content_type = match method {
            Method::PATCH => "application/strategic-merge-patch+json",
            _ => "application/json",
        };
        let request = Request::builder()
            .method(&method)
            .uri(format!("{}{path}", self.credentials.url))
            .header("Authorization", format!("Bearer {}", self.credentials.token))
            .header("Content-Type", content_type);
        let response = match body {
            Some(body) => self.agent.run(request.body(body.to_string())?),
            None => self.agent.run(request.body(())?),
        };
        let (head, mut body) = response.with_context(|| format!("{method} {path}"))?.into_parts();
        if !head.status.is_success() {
            bail!("{method} {path}: {}", body.read_to_string()?.trim_end());
        }
        Ok(body)
    }
}

/// Builds a Node with no address, so the API server has nothing to dial for logs, exec or a proxy.
fn node_object(name: &str) -> Value {
    let room = json!({"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "500"});
    json!({
        "metadata": {
            "name": name,
            "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"},
        },
        "status": {"capacity": room, "allocatable": room, "conditions": [condition("Ready", "True")]},
    })
}

/// Builds a running Pod's status. It has no IP address, so the API server has nothing to dial.
fn running(pod: &Value) -> Value {
    let now = Timestamp::now().to_string();
    let containers = pod.pointer("/spec/containers").and_then(Value::as_array);
    let status = |container: &Value| {
        json!({
            "name": container.get("name"),
            "image": container.get("image"),
            "ready": true,
            "started": true,
            "state": {"running": {"startedAt": now}},
        })
    };
    let conditions = ["Initialized", "ContainersReady", "Ready"].map(|it| condition(it, "True"));
    json!({
        "phase": "Running",
        "startTime": now,
        "conditions": conditions,
        "containerStatuses": containers.into_iter().flatten().map(status).collect::<Value>(),
    })
}

fn condition(r#type: &str, status: &str) -> Value {
    json!({"type": r#type, "status": status, "lastTransitionTime": Timestamp::now().to_string()})
}

fn text<'a>(json: &'a Value, pointer: &str) -> &'a str {
    json.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}
