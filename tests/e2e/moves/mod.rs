//! `coppice move`, between two control planes.

mod backups;
mod claims;
mod cluster_api;
mod crashes;
mod pods;
mod refusals;
mod restores;
mod strays;
mod subtree;
mod surroundings;

use std::{
    path::PathBuf,
    process::Command,
    sync::{Arc, LazyLock, Mutex},
};

use coppice_sandbox::Credentials;
use tempfile::TempDir;

use crate::harness::{
    packages::*,
    proxy::{Call, Fate, Proxy},
    *,
};

const V1: &str = "example.com/v1";
/// Both clusters have it, and no package provides it.
const GADGET: Kind = Kind(V1, "gadgets", "Gadget");

struct Pair {
    source: Cluster,
    target: Cluster,
}

/// With Coppice on both sides. The tests keep apart by the names of their namespaces.
fn pair() -> &'static Pair {
    static PAIR: LazyLock<Pair> = LazyLock::new(|| {
        let [source, target] = [(); 2].map(|()| {
            let mut cluster = Cluster::new();
            cluster.start(&[]);
            cluster.configure(json!([{"resource": "configmaps", "mode": "AllowPropagate"}]));
            cluster.wait_for_rules();
            cluster.create(CRD, &crd_name(GADGET), crd(GADGET, &["size"]));
            cluster.create_soon(GADGET, "default/first", json!({}));
            cluster
        });
        Pair { source, target }
    });
    &PAIR
}

impl Pair {
    fn run(&self, args: &str) -> Output {
        let target = self.target.plane.kubeconfig();
        self.source.coppice(&format!("move {args} --to-kubeconfig {}", target.display()))
    }

    fn has_journal(&self, name: &str) -> bool {
        let is_it = |it: &Value| text(&it["metadata"]["name"]).ends_with(&format!(".{name}"));
        [&self.source, &self.target]
            .iter()
            .any(|it| it.list(CONFIG_MAP, "kube-system").iter().any(is_it))
    }
}

/// The two clusters, each behind a proxy.
struct Tapped {
    proxies: [Proxy; 2],
    folder: TempDir,
}

impl Tapped {
    fn new(pair: &Pair) -> Self {
        let planes = [&pair.source.plane, &pair.target.plane];
        let tapped = Self {
            proxies: planes.map(|it| Proxy::to(it.admin())),
            folder: TempDir::new().unwrap(),
        };
        for (index, plane) in planes.iter().enumerate() {
            let proxied =
                Credentials { url: tapped.proxies[index].url.clone(), ..plane.admin().clone() };
            proxied.write_kubeconfig(&tapped.kubeconfig(index)).unwrap();
        }
        tapped
    }

    fn kubeconfig(&self, index: usize) -> PathBuf {
        self.folder.path().join(index.to_string())
    }

    /// One judge for both. It also hears whether the call is for the target.
    fn meddle(&self, judge: impl FnMut(&Call, bool) -> Fate + Send + 'static) {
        let judge = Arc::new(Mutex::new(judge));
        for (index, proxy) in self.proxies.iter().enumerate() {
            let judge = Arc::clone(&judge);
            proxy.meddle(move |call| judge.lock().unwrap()(call, index == 1));
        }
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(COPPICE);
        command.arg("move").args(args.split(' ')).env("KUBECONFIG", self.kubeconfig(0));
        command.arg("--to-kubeconfig").arg(self.kubeconfig(1));
        command
    }

    fn run(&self, args: &str) -> Output {
        output(&mut self.command(args))
    }
}

#[track_caller]
fn failure(output: Output) -> String {
    assert_eq!(output.code, Some(1), "{output:?}");
    output.stderr
}

fn document(output: &Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// Like `moved: it is a root`, for an object like `Cluster a/b`.
fn verdict(plan: &Value, title: &str) -> String {
    let is_it = |it: &&Value| {
        let [kind, namespace, name] = ["kind", "namespace", "name"].map(|field| text(&it[field]));
        format!("{kind} {namespace}/{name}") == title
    };
    let entry = plan["objects"].as_array().unwrap().iter().find(is_it);
    entry.map_or("none".into(), |it| format!("{}: {}", text(&it["fate"]), text(&it["reason"])))
}

/// The `metadata` of an object that these own.
fn owned_by(owners: &[&Value]) -> Value {
    let reference = |(index, owner): (usize, &&Value)| {
        let Value::Object(metadata) = &owner["metadata"] else { panic!("{owner}") };
        json!({
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"],
            "controller": index == 0, "blockOwnerDeletion": index == 0,
        })
    };
    json!({"metadata": {"ownerReferences": owners.iter().enumerate().map(reference).collect::<Value>()}})
}

fn with(mut object: Value, more: Value) -> Value {
    json_patch::merge(&mut object, &more);
    object
}

fn owner_uids(object: &Value) -> Vec<String> {
    let references = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    references.map(|reference| text(&reference["uid"])).collect()
}

fn job_spec() -> Value {
    json!({"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]}}})
}

fn cron_job() -> Value {
    json!({"spec": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job_spec()}}})
}

/// Whether it is gone, or on its way.
fn is_deleted(cluster: &Api, kind: Kind, address: &str) -> bool {
    let object = cluster.get(kind, address);
    object.is_null() || object["metadata"]["deletionTimestamp"].is_string()
}
