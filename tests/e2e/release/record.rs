//! Has a release's programs write the fixtures. It plays the files in `scene/`.

use std::env;

use age::{pq::Identity, secrecy::ExposeSecret};
use coppice_sandbox::is_ready;

use super::*;

const RULES: [Kind; 4] = [POLICY, POLICY_BINDING, VALIDATING, MUTATING];
/// In an order in which they can be created: a quota would count what comes after it.
const KINDS: [Kind; 25] = [
    CRD,
    NAMESPACE,
    CLUSTER_ROLE,
    CLUSTER_BINDING,
    ACCOUNT,
    ROLE,
    BINDING,
    CONFIG_MAP,
    SECRET,
    SERVICE,
    DEPLOYMENT,
    CRON_JOB,
    EVENT,
    NETWORK_POLICY,
    Kind("v1", "limitranges", "LimitRange"),
    CONFIG,
    HIERARCHY,
    ANCHOR,
    TENANT,
    TENANT_OWNER,
    PACKAGE,
    INSTALL,
    Kind("example.com/v1", "queues", "Queue"),
    QUOTA,
    RESOURCE_QUOTA,
];
const MOVES: [&str; 3] = ["aborted", "resumed", "committed"];

struct Recorder {
    binaries: PathBuf,
    destination: PathBuf,
}

/// A cluster, and the UIDs that it had at two moments.
struct Stage {
    k: Cluster,
    bare: BTreeSet<String>,
    installed: BTreeSet<String>,
}

#[test]
#[ignore = "it writes the fixtures of a new release"]
fn the_fixtures() {
    let binaries = PathBuf::from(env::var_os("COPPICE_RELEASE_DIR").expect("COPPICE_RELEASE_DIR"));
    let version = output(std::process::Command::new(binaries.join("coppice")).arg("-V")).success();
    let destination = folder(version.trim().rsplit(' ').next().unwrap());
    assert!(!destination.join("cluster.yaml").exists(), "{version} has been recorded");
    ["moves", "backups"].iter().for_each(|it| fs::create_dir_all(destination.join(it)).unwrap());
    let recorder = Recorder { binaries, destination };

    let (mut source, mut target) = (recorder.take_over(), recorder.take_over());
    plant(&source.k);
    recorder.back_up(&source.k);
    recorder.interrupt_moves(&source.k, &target.k);
    recorder.write_outputs(&source.k);
    let metrics = endpoints::series(source.k.probe_port);
    recorder.write("metrics.txt", metrics.iter().map(|line| format!("{line}\n")).collect());
    source.k.stop();
    target.k.stop();
    recorder.write_clusters(&source, &target);
}

fn play(k: &Api, name: &str) {
    for object in stored::read(&folder("scene").join(name)) {
        stored::create(k, &object);
    }
}

fn plant(k: &Cluster) {
    k.configure(
        json!([{"resource": "configmaps"}, {"resource": "secrets", "mode": "AllowPropagate"}]),
    );
    play(k, "cluster.yaml");
    // An orphan has a condition, which admission lets nobody else cause.
    k.exempt().set_parent("orphan", "gone");
    for root in MOVES {
        let (child, address) = (format!("{root}-sub"), format!("{root}-sub/x"));
        k.namespace(root);
        k.subnamespace(root, &child);
        let uid = &k.create(CONFIG_MAP, &address, json!({"data": {"k": "v"}}))["metadata"]["uid"];
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": uid});
        let secret = json!({"metadata": {"ownerReferences": [owner]}, "data": {"k": "dg=="}});
        k.create(SECRET, &address, secret);
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]});
        let job = json!({"spec": {"template": {"spec": pod}}});
        k.create(
            CRON_JOB,
            &address,
            json!({"spec": {"schedule": "0 0 1 1 *", "jobTemplate": job}}),
        );
    }
    for (kind, address) in [(TENANT, "shop-pay"), (TENANT, "frozen"), (INSTALL, "shop-web/queue")] {
        eventually(|| k.readiness(kind, address), "True Ready");
    }
    // A ledger holds a reservation until its object has been counted.
    let is_settled =
        |quota: &Value| elements(&quota["status"]["ledger"]["reservations"]).count() == 0;
    eventually(|| k.list(QUOTA, "").iter().all(is_settled), true);
}

impl Recorder {
    fn coppice(&self, k: &Cluster, args: &str) -> Output {
        let args: Vec<&str> = args.split(' ').collect();
        output(k.command(self.binaries.join("coppice"), &args).current_dir(&self.destination))
    }

    fn write(&self, name: &str, content: String) {
        fs::write(self.destination.join(name), content).unwrap();
    }

    /// A takeover is what writes the annotation `coppice.dev/record`.
    fn take_over(&self) -> Stage {
        let mut k = Cluster::bare(&[]);
        let bare = uids(&k);
        play(&k, "hnc.yaml");
        let url = format!("--webhook-url={}", k.webhook_url);
        let flags =
            upgrade::flags_in(&self.coppice(&k, &format!("install --take-over {url}")).success());
        self.write("controller-flags.txt", flags.join("\n") + "\n");
        let installed = uids(&k);

        let probes = format!("--health-probe-bind-address=127.0.0.1:{}", k.probe_port);
        let mut run = k.command(self.binaries.join("coppice"), &["run", &url, &probes]);
        run.args(flags).env("KUBECONFIG", k.kubeconfig(&k.token("coppice-system", "coppice")));
        k.controller = Some(k.plane.warden().spawn("coppice", &mut run).unwrap());
        eventually(|| is_ready(k.probe_port), true);
        k.wait_for_webhooks();
        Stage { k, bare, installed }
    }

    fn back_up(&self, k: &Cluster) {
        let identity = Identity::generate();
        let key = identity.to_string();
        let note = "# This key opens the backup beside it, and nothing else.";
        self.write("backups/identity.txt", format!("{note}\n{}\n", key.expose_secret()));
        self.coppice(k, "move --tenant shop --to-directory backups/plain").success();
        let encrypted = format!("backups/encrypted --encrypt-to {}", identity.to_public());
        self.coppice(k, &format!("move acme --to-directory {encrypted}")).success();
    }

    fn interrupt_moves(&self, source: &Cluster, target: &Cluster) {
        play(target, "obstacle.yaml");
        eventually(|| target.dry_run().try_create(SECRET, "default/x", json!({})).is_err(), true);
        for root in MOVES {
            let kubeconfig = target.plane.kubeconfig();
            let args = format!("move {root} --yes --to-kubeconfig {}", kubeconfig.display());
            assert_contains(&self.coppice(source, &args).stderr, "the move is interrupted");
        }
    }

    fn write_outputs(&self, k: &Cluster) {
        let mut listing = String::new();
        for command in lines(&folder("scene/outputs.txt")) {
            let fields = outputs::fields(k, &self.binaries, &command);
            // A bare path is left only for a field that was null.
            let has_type =
                |path: &str| fields.iter().any(|it| it.starts_with(&format!("{path}: ")));
            listing += &format!("{command}\n");
            listing.extend(fields.iter().filter(|it| !has_type(it)).map(|it| format!("  {it}\n")));
        }
        self.write("outputs.txt", listing);
    }

    fn write_clusters(&self, source: &Stage, target: &Stage) {
        let (installation, rest): (Vec<Value>, Vec<Value>) =
            source.additions().partition(|it| source.installed.contains(&uid(it)));
        let (journals, rest): (Vec<Value>, Vec<Value>) =
            rest.into_iter().partition(|it| home(it) == "kube-system");
        let (moved, rest): (Vec<Value>, Vec<Value>) = rest.into_iter().partition(is_moved);
        let mut identity = target.k.get(NAMESPACE, "kube-system");
        identity = stored::without(&identity, &["managedFields"]);
        for (name, objects) in [
            ("installation.yaml", installation),
            ("admission-rules.yaml", list(&source.k, &RULES)),
            ("cluster.yaml", rest),
            ("moves/journals.yaml", journals),
            ("moves/source.yaml", moved),
            ("moves/target.yaml", target.additions().filter(is_moved).collect()),
            ("moves/target-identity.yaml", vec![identity]),
        ] {
            let yaml: String = objects.iter().map(document).collect();
            self.write(name, yaml.replace(&source.k.webhook_url, stored::WEBHOOK_URL));
        }
    }
}

impl Stage {
    /// Leaves out what Kubernetes makes by itself, and the certificate, which would expire.
    fn additions(&self) -> impl Iterator<Item = Value> {
        list(&self.k, &KINDS).into_iter().filter(|object| {
            let name = text(&object["metadata"]["name"]);
            let is_kubernetes = ["default", "kube-root-ca.crt"].contains(&&*name)
                || home(object).starts_with("kube-") && !name.starts_with("coppice-move.")
                || object["kind"] == EVENT.2 && object["source"]["component"] != "hnc.x-k8s.io";
            !is_kubernetes && name != "coppice-webhook-cert" && !self.bare.contains(&uid(object))
        })
    }
}

/// A kind that is not served has no objects.
fn list(k: &Api, kinds: &[Kind]) -> Vec<Value> {
    let mut all = Vec::new();
    for &Kind(version, _, kind) in kinds {
        let header = json!({"apiVersion": version, "kind": kind});
        let list = match k.call("GET", &stored::collection(&header), &Value::Null) {
            Err(Refusal { code: 404, .. }) => continue,
            list => list.unwrap(),
        };
        for mut object in elements(&list["items"]).cloned() {
            json_patch::merge(&mut object, &header);
            all.push(object);
        }
    }
    all
}

fn uid(object: &Value) -> String {
    text(&object["metadata"]["uid"])
}

fn uids(k: &Api) -> BTreeSet<String> {
    list(k, &KINDS).iter().map(uid).collect()
}

/// The namespace that the object is, or is in.
fn home(object: &Value) -> String {
    text(&object["metadata"][if object["kind"] == NAMESPACE.2 { "name" } else { "namespace" }])
}

fn is_moved(object: &Value) -> bool {
    MOVES.iter().any(|root| home(object).starts_with(root))
}

/// YAML with `managedFields` on one line, where they would otherwise be most of it.
fn document(object: &Value) -> String {
    let object = stored::without(object, &["resourceVersion"]);
    let (mut short, managers) = (object.clone(), &object["metadata"]["managedFields"]);
    if managers.is_array() {
        short["metadata"]["managedFields"] = json!("MANAGERS");
    }
    let yaml = serde_saphyr::to_string(&short).unwrap().replace("MANAGERS", &managers.to_string());
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), object);
    format!("---\n{yaml}")
}
