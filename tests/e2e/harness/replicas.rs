//! Replicas that elect a leader, behind one address as they would be behind a Service.

use std::{
    io,
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use coppice_sandbox::{Process, free_port, is_ready};
use rustix::process::{Pid, Signal, kill_process};

use super::*;

pub const LEASE: Kind = Kind("coordination.k8s.io/v1", "leases", "Lease");
pub const OWN_LEASE: &str = "coppice-system/coppice";

/// Hands each new connection to the next endpoint, and leaves established ones alone.
pub struct Service {
    pub url: String,
    endpoints: Arc<Mutex<Vec<u16>>>,
}

pub struct Pod {
    pub name: String,
    pub process: Process,
    pub probe_port: u16,
    webhook_port: u16,
}

impl Service {
    /// Takes the place of the cluster's own controller.
    pub fn new(k: &mut Cluster) -> Self {
        k.stop();
        let _ = k.try_delete(LEASE, OWN_LEASE);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let endpoints = Arc::<Mutex<Vec<u16>>>::default();
        let current = Arc::clone(&endpoints);
        thread::spawn(move || {
            for (turn, client) in listener.incoming().flatten().enumerate() {
                let ports = current.lock().unwrap().clone();
                let port = ports.get(turn % ports.len().max(1)).copied();
                if let Some(Ok(server)) = port.map(|port| TcpStream::connect(("127.0.0.1", port))) {
                    forward(&client, &server);
                    forward(&server, &client);
                }
            }
        });
        Self { url, endpoints }
    }

    /// Starts a replica, and sends it connections once it is ready.
    pub fn add(&self, k: &Cluster, name: &str, flags: &[&str]) -> Pod {
        let (webhook_port, probe_port) = (free_port().unwrap(), free_port().unwrap());
        let mut run = k.command(COPPICE, &["run", "--enable-leader-election"]);
        run.env("KUBECONFIG", k.kubeconfig(&k.token("coppice-system", "coppice")));
        run.env("POD_NAME", name).args(flags).args([
            format!("--webhook-url={}", self.url),
            format!("--webhook-bind-address=127.0.0.1:{webhook_port}"),
            format!("--health-probe-bind-address=127.0.0.1:{probe_port}"),
        ]);
        let mut process =
            k.plane.supervisor().spawn(&format!("{name}-{probe_port}"), &mut run).unwrap();
        eventually(|| process.check().map(|()| is_ready(probe_port)).unwrap(), true);
        self.endpoints.lock().unwrap().push(webhook_port);
        Pod { name: name.into(), process, probe_port, webhook_port }
    }

    pub fn remove(&self, pod: &Pod) {
        self.endpoints.lock().unwrap().retain(|&port| port != pod.webhook_port);
    }
}

fn forward(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        to.shutdown(Shutdown::Write)
    });
}

pub fn signal(process: &Process, signal: Signal) {
    kill_process(Pid::from_raw(process.id().cast_signed()).unwrap(), signal).unwrap();
}

impl Pod {
    pub fn signal(&self, which: Signal) {
        signal(&self.process, which);
    }

    pub fn leads(&self) -> bool {
        metric(self.probe_port, "coppice_leader") == Some(1.0)
    }
}

impl Api {
    /// The Pod that holds the Lease.
    pub fn leader(&self) -> String {
        let holder = text(&self.get(LEASE, OWN_LEASE)["spec"]["holderIdentity"]);
        holder.split('_').next().unwrap().to_owned()
    }

    /// Waits until the API server reaches a webhook.
    pub fn wait_for_webhooks(&self) {
        let answer = || self.dry_run().try_set_parent("default", "absent").map_err(|r| r.code);
        eventually(answer, Err(403));
    }
}

pub fn metrics(port: u16) -> String {
    let request = ureq::get(format!("http://127.0.0.1:{port}/metrics")).config().proxy(None);
    request.build().call().unwrap().body_mut().read_to_string().unwrap()
}

/// The value of a series, which is given with its labels.
pub fn metric(port: u16, series: &str) -> Option<f64> {
    let page = metrics(port);
    page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}
