//! `coppice why`, `coppice plan` and `coppice graph`

mod graph;
mod health;
mod offline;
mod plan;
mod random;
mod specs;
mod why;

use std::{fs, process::Command, sync::LazyLock};

use tempfile::TempDir;

use crate::harness::{packages::*, *};

const FLAG: &str = "--nopropagation-label=private=yes";
const SELECT: &str = "propagate.hnc.x-k8s.io/select";

fn modes() -> Value {
    json!([{"resource": "configmaps"}, {"resource": "secrets", "mode": "AllowPropagate"}])
}

fn cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
        let mut cluster = Cluster::new();
        cluster.start(&[FLAG]);
        cluster.configure(modes());
        cluster.wait_for_rules();
        cluster
    });
    &CLUSTER
}

fn manifest(Kind(api_version, _, kind): Kind, address: &str, mut object: Value) -> Value {
    let (namespace, name) = address.split_once('/').map_or((None, address), |(a, b)| (Some(a), b));
    let identity = json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}});
    json_patch::merge(&mut object, &identity);
    object
}

fn namespace(name: &str) -> Value {
    manifest(NAMESPACE, name, json!({}))
}

fn parent(child: &str, parent: &str) -> Value {
    manifest(HIERARCHY, &format!("{child}/hierarchy"), json!({"spec": {"parent": parent}}))
}

fn binding(address: &str, role: &str, user: &str) -> Value {
    let role =
        json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
    manifest(
        BINDING,
        address,
        json!({"roleRef": role, "subjects": [{"kind": "User", "name": user}]}),
    )
}

fn pod(image: &str, cpu: &str) -> Value {
    json!({"spec": {"containers": [{"name": "c", "image": image, "resources": {"requests": {"cpu": cpu}}}]}})
}

/// Manifests on disk, one to a line.
struct Files(TempDir);

impl Files {
    fn of(manifests: &[Value]) -> Self {
        let folder = TempDir::new().unwrap();
        let lines: Vec<String> = manifests.iter().map(Value::to_string).collect();
        fs::write(folder.path().join("all.json"), lines.join("\n")).unwrap();
        Self(folder)
    }

    fn path(&self) -> String {
        self.0.path().display().to_string()
    }
}

/// With a kubeconfig that leads nowhere.
fn offline(args: &str) -> Output {
    output(Command::new(COPPICE).args(args.split(' ')).env("KUBECONFIG", "/nonexistent"))
}

fn document(output: &Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// Like `Secret a/b`.
fn title(entry: &Value) -> String {
    format!("{} {}/{}", text(&entry["kind"]), text(&entry["namespace"]), text(&entry["name"]))
}

fn title_of(object: &Value) -> String {
    let Value::Object(metadata) = &object["metadata"] else { panic!("{object}") };
    title(
        &json!({"kind": object["kind"], "namespace": metadata.get("namespace"), "name": metadata["name"]}),
    )
}

fn apply(k: &Cluster, manifest: &Value) -> Output {
    let files = Files::of(std::slice::from_ref(manifest));
    k.kubectl(&format!("apply -f {}", files.path()))
}
