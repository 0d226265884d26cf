//! Clusters to test on, and ways to wait for them.

mod api;
mod cluster;
mod objects;
pub mod packages;
pub mod proxy;
mod replicas;
mod tenants;

use std::{
    fmt::Debug,
    process::Command,
    thread,
    time::{Duration, Instant},
};

pub use api::{Api, Kind, Refusal, kinds::*};
pub use cluster::{Cluster, Replica, binaries, exclusive, shared};
pub use replicas::{LEASE, OWN_LEASE, Pod, Service, metric, metrics, signal};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};

pub const COPPICE: &str = env!("CARGO_BIN_EXE_coppice");
pub const PLUGIN: &str = env!("CARGO_BIN_EXE_kubectl-hns");
pub const CONTROLLER: &str = "system:serviceaccount:coppice-system:coppice";
pub const INHERITED_FROM: &str = "hnc.x-k8s.io/inherited-from";
pub const SUBNAMESPACE_OF: &str = "hnc.x-k8s.io/subnamespace-of";
pub const INCLUDED: &str = "hnc.x-k8s.io/included-namespace";

/// Only there to end a test that has failed.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Waits until `probe` gives `expected`.
#[track_caller]
pub fn eventually<T: PartialEq<E> + Debug, E: Debug>(mut probe: impl FnMut() -> T, expected: E) {
    let (deadline, mut pause) = (Instant::now() + TIMEOUT, Duration::from_millis(10));
    loop {
        let found = probe();
        if found == expected {
            return;
        }
        assert!(Instant::now() < deadline, "expected {expected:?}, but it stays {found:?}");
        thread::sleep(pause);
        pause = Duration::from_millis(500).min(pause * 5 / 4);
    }
}

#[track_caller]
pub fn assert_contains(text: &str, fragment: &str) {
    assert!(text.contains(fragment), "{fragment:?} is not in {text:?}");
}

/// Waits until what `probe` reads contains the fragment, and returns it.
#[track_caller]
pub fn eventually_contains(probe: impl Fn() -> String, fragment: &str) -> String {
    let mut said = String::new();
    // On a timeout this shows what was said instead.
    eventually(
        || {
            said = probe();
            (!said.contains(fragment)).then(|| said.clone())
        },
        None::<String>,
    );
    said
}

#[track_caller]
pub fn assert_refused(result: Result<Value, Refusal>, code: u16, fragment: &str) {
    let refusal = result.expect_err("it should have been refused");
    assert_contains(&refusal.message, fragment);
    assert_eq!(refusal.code, code, "{refusal:?}");
}

pub fn text(json: &Value) -> String {
    json.as_str().unwrap_or_default().to_owned()
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn output(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { code: output.status.code(), stdout, stderr }
}

impl Output {
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }
}
