//! A real control plane goes back to a snapshot.
#![cfg(test)]

use coppice_sandbox::{ControlPlane, Credentials, Finder, Progress};
use serde_json::{Value, json};

/// Creates a namespace, and returns the revision of the write.
fn create(admin: &Credentials, name: &str) -> u64 {
    let request = admin.agent().unwrap().post(format!("{}/api/v1/namespaces", admin.url));
    let mut response = request
        .header("Authorization", format!("Bearer {}", admin.token))
        .content_type("application/json")
        .send(json!({"metadata": {"name": name}}).to_string())
        .unwrap();
    let body: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
    assert_eq!(response.status(), 201, "{body}");
    body["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

fn exists(admin: &Credentials, name: &str) -> bool {
    let request = admin.agent().unwrap().get(format!("{}/api/v1/namespaces/{name}", admin.url));
    let request = request.header("Authorization", format!("Bearer {}", admin.token));
    request.call().unwrap().status() == 200
}

#[test]
fn a_restore_forgets_later_writes_and_takes_the_revision_back() {
    let binaries = Finder::from_env().find(Progress::Hidden).unwrap();
    let mut plane = ControlPlane::start(&binaries, &[]).unwrap();
    let admin = plane.admin().clone();
    assert!(plane.restore_etcd().unwrap_err().to_string().contains("no snapshot"));

    create(&admin, "before");
    plane.snapshot_etcd().unwrap();
    let latest = (0..50).map(|n| create(&admin, &format!("after-{n}"))).max().unwrap();
    plane.restore_etcd().unwrap();

    assert_eq!((exists(&admin, "before"), exists(&admin, "after-0")), (true, false));
    assert!(create(&admin, "anew") < latest);
    plane.check().unwrap();
}
