//! A cluster as HNC leaves it. No HNC runs, so its webhooks refuse all that they match.

use std::collections::BTreeMap;

use coppice_sandbox::free_port;

use crate::harness::*;

pub const CLUSTER_BINDING: Kind = Kind(BINDING.0, "clusterrolebindings", "ClusterRoleBinding");
pub const FLAGS: [&str; 5] = [
    "--excluded-namespace=sandpit",
    "--unpropagated-annotation=local",
    "--nopropagation-label=private=yes",
    "--managed-namespace-label=team|it's",
    "--nopropagation-label=cattle.io/creator=norman",
];
/// Each with its ancestors, nearest first.
const TREE: [&[&str]; 4] = [&["org"], &["team", "org"], &["dev", "team", "org"], &["default"]];

/// Where HNC is, and how its names begin.
#[derive(Clone, Copy)]
pub struct Hnc {
    pub namespace: &'static str,
    pub prefix: &'static str,
}

/// The API server looks up a Service's endpoints, finds none, and so calls no cluster IP.
pub fn cluster() -> Cluster {
    Cluster::bare(&["--enable-aggregator-routing=true".into()])
}

/// They take any field, as a fork's might.
pub fn definitions() -> [Value; 4] {
    [HIERARCHY, ANCHOR, CONFIG, QUOTA].map(|Kind(_, plural, kind)| {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let version = json!({"name": "v1alpha2", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        json!({
            "apiVersion": CRD.0,
            "kind": CRD.2,
            "metadata": {"name": format!("{plural}.hnc.x-k8s.io")},
            "spec": {
                "group": "hnc.x-k8s.io",
                "scope": if plural == CONFIG.1 { "Cluster" } else { "Namespaced" },
                "names": {"plural": plural, "kind": kind},
                "versions": [version],
            },
        })
    })
}

pub fn define(k: &Api) {
    for definition in definitions() {
        k.create(CRD, &text(&definition["metadata"]["name"]), definition);
    }
}

/// The tree `org > team > dev`, with its copies and with quotas as pfnet's fork makes them.
pub fn plant(k: &Api) {
    for kind in [HIERARCHY, ANCHOR, QUOTA] {
        eventually(|| k.dry_run().try_create(kind, "default/probe", json!({})).is_ok(), true);
    }
    k.namespace("sandpit");
    for chain in TREE {
        let mut metadata = json!({"labels": {INCLUDED: "true"}});
        for (depth, name) in chain.iter().enumerate() {
            metadata["labels"][format!("{name}.tree.hnc.x-k8s.io/depth")] =
                json!(depth.to_string());
        }
        if chain[0] == "dev" {
            metadata["annotations"] = json!({SUBNAMESPACE_OF: "team"});
        }
        let namespace = json!({"metadata": metadata});
        match chain[0] {
            "default" => k.patch(NAMESPACE, "default", namespace),
            name => k.create(NAMESPACE, name, namespace),
        };
    }
    k.create(HIERARCHY, "org/hierarchy", json!({"status": {"children": ["team"]}}));
    let held = json!({"finalizers": ["hnc.x-k8s.io/hasSubnamespace"]});
    let team =
        json!({"metadata": held, "spec": {"parent": "org"}, "status": {"children": ["dev"]}});
    k.create(HIERARCHY, "team/hierarchy", team);
    k.create(HIERARCHY, "dev/hierarchy", json!({"spec": {"parent": "team"}}));
    let anchor = json!({"metadata": {"finalizers": ["hnc.x-k8s.io"]}, "status": {"status": "Ok"}});
    k.create(ANCHOR, "team/dev", anchor);
    let kinds = json!([{"resource": "configmap"}, {"resource": "secrets", "mode": "Ignore"}]);
    eventually(
        || k.try_create(CONFIG, "config", json!({"spec": {"resources": kinds}})).is_ok(),
        true,
    );

    let claims = json!({
        "kubectl.kubernetes.io/last-applied-configuration": "{}",
        "meta.helm.sh/release-name": "shop",
        "argocd.argoproj.io/tracking-id": "shop",
    });
    let mut settings =
        json!({"metadata": {"labels": {"app": "shop"}, "annotations": claims}, "data": {"k": "v"}});
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "User", "name": "alice"}]});
    for (kind, name, source) in [(CONFIG_MAP, "settings", &settings), (BINDING, "alice", &binding)]
    {
        let mut copy = source.clone();
        copy["metadata"]["labels"][INHERITED_FROM] = json!("org");
        copy["metadata"]["labels"]["app.kubernetes.io/managed-by"] = json!("hnc.x-k8s.io");
        for namespace in ["team", "dev"] {
            k.create(kind, &format!("{namespace}/{name}"), copy.clone());
        }
    }
    settings["metadata"]["annotations"]["local"] = json!("only in org");
    k.create(CONFIG_MAP, "org/settings", settings);
    k.create(BINDING, "org/alice", binding);
    k.create(CONFIG_MAP, "org/private", json!({"metadata": {"labels": {"private": "yes"}}}));

    let urgent = json!({"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]});
    let marks = json!({"labels": {"hnc.x-k8s.io/hrq": "true"}, "annotations": {"propagate.hnc.x-k8s.io/none": "true"}});
    for (name, generated, spec) in [
        ("all", "hrq.hnc.x-k8s.io", json!({"hard": {"cpu": "1.5", "memory": "1024Mi"}})),
        (
            "urgent",
            "hrq.hnc.x-k8s.io-urgent",
            json!({"hard": {"pods": 3}, "scopeSelector": urgent}),
        ),
    ] {
        k.create(QUOTA, &format!("team/{name}"), json!({"spec": spec}));
        for address in ["team", "dev"].map(|namespace| format!("{namespace}/{generated}")) {
            k.create(RESOURCE_QUOTA, &address, json!({"metadata": marks, "spec": spec}));
            eventually(|| k.get(RESOURCE_QUOTA, &address)["status"]["used"].is_object(), true);
        }
    }
}

/// The version of each copy and generated quota, and the identity and spec of all that HNC stores.
pub fn contents(k: &Api) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    let mut add = |kind: Kind, pointer: &str| {
        for object in ["org", "team", "dev"].iter().flat_map(|namespace| k.list(kind, namespace)) {
            let [namespace, name] = ["namespace", "name"].map(|at| text(&object["metadata"][at]));
            let content = json!([object["metadata"]["uid"], object.pointer(pointer)]);
            all.insert(format!("{} {namespace}/{name}", kind.2), content);
        }
    };
    for kind in [CONFIG_MAP, BINDING, RESOURCE_QUOTA] {
        add(kind, "/metadata/resourceVersion");
    }
    for kind in [HIERARCHY, ANCHOR, QUOTA] {
        add(kind, "/spec");
    }
    all
}

impl Hnc {
    pub const USUAL: Self = Self { namespace: "hnc-system", prefix: "hnc" };

    pub fn address(self, suffix: &str) -> String {
        format!("{}/{}-{suffix}", self.namespace, self.prefix)
    }

    pub fn deploy(self, k: &Api, name: &str, replicas: u32, args: &[&str]) {
        let pods = json!({"control-plane": name});
        let manager =
            json!({"name": "manager", "image": "hnc:1", "command": ["/manager"], "args": args});
        let template = json!({"metadata": {"labels": pods}, "spec": {"containers": [manager]}});
        let spec =
            json!({"replicas": replicas, "selector": {"matchLabels": pods}, "template": template});
        k.create(DEPLOYMENT, &self.address(name), json!({"spec": spec}));
    }

    pub fn replicas(self, k: &Api, name: &str) -> Value {
        k.get(DEPLOYMENT, &self.address(name))["spec"]["replicas"].take()
    }

    pub fn bind(self, k: &Api) {
        let account =
            json!({"kind": "ServiceAccount", "name": "default", "namespace": self.namespace});
        let binding =
            json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [account]});
        k.create(CLUSTER_BINDING, &format!("{}-manager-rolebinding", self.prefix), binding);
    }

    /// Its ClusterRoleBinding, and its webhooks, which point at a closed port.
    pub fn guard(self, k: &Api) {
        self.bind(k);
        let url = format!("https://127.0.0.1:{}/", free_port().unwrap());
        let webhook = |name: &str, group: &str, resource: &str, scope: &str| {
            let rule = json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": ["*"], "scope": scope});
            json!({
                "name": format!("{name}.hnc.x-k8s.io"),
                "clientConfig": {"url": url},
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "rules": [rule],
            })
        };
        let mut objects = webhook("objects", "*", "*", "Namespaced");
        objects["namespaceSelector"] = json!({"matchLabels": {INCLUDED: "true"}});
        let mut validating = vec![objects, webhook("namespaces", "", "namespaces", "*")];
        validating
            .extend([HIERARCHY, ANCHOR, CONFIG].map(|k| webhook(k.1, "hnc.x-k8s.io", k.1, "*")));
        let mut mutating = webhook("namespacelabel", "", "namespaces", "*");
        mutating["failurePolicy"] = json!("Ignore");
        for ((kind, name), webhooks) in
            self.configurations().iter().zip([validating, vec![mutating]])
        {
            k.create(*kind, name, json!({"webhooks": webhooks}));
        }
        eventually(|| k.dry_run().try_create(NAMESPACE, "probe", json!({})).is_err(), true);
    }

    fn configurations(self) -> [(Kind, String); 2] {
        [(VALIDATING, "validating"), (MUTATING, "mutating")]
            .map(|(kind, name)| (kind, format!("{}-{name}-webhook-configuration", self.prefix)))
    }

    pub fn webhooks(self, k: &Api) -> [Value; 2] {
        self.configurations().map(|(kind, name)| k.get(kind, &name)["webhooks"].clone())
    }
}
