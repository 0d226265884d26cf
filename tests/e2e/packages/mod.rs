//! Shared CRD packages.

mod access;
mod claims;
mod commands;
mod controller;
mod outages;
mod shared;
mod size;
mod upgrades;
mod versions;

use crate::harness::{packages::*, *};

const V1: &str = "example.com/v1";

#[track_caller]
fn failure(output: Output) -> String {
    assert_eq!(output.code, Some(1), "{output:?}");
    output.stderr
}

/// Each version is a name, then `s` if it is served and `*` if it is the storage version.
fn with_versions(kind: Kind, versions: &[&str]) -> Value {
    let mut crd = crd(kind, &["a"]);
    let version = |flags: &&str| {
        let mut version = crd["spec"]["versions"][0].clone();
        version["name"] = json!(flags.trim_end_matches(['s', '*']));
        (version["served"], version["storage"]) =
            (json!(flags.contains('s')), json!(flags.contains('*')));
        version
    };
    crd["spec"]["versions"] = versions.iter().map(version).collect();
    crd
}

/// What Kubernetes writes to a Deployment once its Pods are ready.
fn available_status() -> Value {
    json!({"status": {"conditions": [{"type": "Available", "status": "True"}]}})
}
