//! Shorthand for packages. Each test has kinds of its own in `example.com`.

use std::fs;

use tempfile::TempDir;

use super::*;

pub fn crd_name(kind: Kind) -> String {
    format!("{}.example.com", kind.1)
}

/// A CRD whose one version, `v1`, has these string fields in its spec.
pub fn crd(kind: Kind, fields: &[&str]) -> Value {
    let fields: serde_json::Map<_, _> =
        fields.iter().map(|&f| (f.into(), json!({"type": "string"}))).collect();
    let part = json!({"type": "object", "properties": fields});
    let schema = json!({"type": "object", "properties": {"spec": part, "status": part}});
    json!({
        "apiVersion": CRD.0,
        "kind": CRD.2,
        "metadata": {"name": crd_name(kind)},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": kind.1, "kind": kind.2},
            "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

/// One object of each kind that a controller may have, all named `operator`.
pub fn operator(kind: Kind, image: &str) -> Vec<Value> {
    let labels = json!({"app": "operator"});
    let pod =
        json!({"serviceAccountName": "operator", "containers": [{"name": "c", "image": image}]});
    let subject = json!({"kind": "ServiceAccount", "name": "operator", "namespace": "built-for"});
    let parts = [
        (ACCOUNT, json!({})),
        (CONFIG_MAP, json!({"data": {"level": "info"}})),
        (
            ROLE,
            json!({"rules": [{"apiGroups": ["example.com"], "resources": [kind.1], "verbs": ["*"]}]}),
        ),
        (BINDING, json!({"roleRef": {"kind": "Role", "name": "operator"}, "subjects": [subject]})),
        (SERVICE, json!({"spec": {"selector": labels, "ports": [{"port": 80}]}})),
        (
            DEPLOYMENT,
            json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}}),
        ),
    ];
    let named = |(kind, mut object): (Kind, Value)| {
        (object["apiVersion"], object["kind"]) = (json!(kind.0), json!(kind.2));
        object["metadata"] = json!({"name": "operator", "namespace": "built-for"});
        object
    };
    parts.map(named).into()
}

/// A release that is built to run once for the cluster, in the namespace of its name. Every object
/// has that name too.
pub fn cluster_operator(name: &str, kind: Kind, image: &str) -> Vec<Value> {
    let labels = json!({"app": name});
    let pod = json!({"serviceAccountName": name, "containers": [{"name": "c", "image": image, "resources": {"limits": {"cpu": 0.5}}}]});
    let rules = json!([{"apiGroups": ["example.com"], "resources": [kind.1], "verbs": ["*"]}]);
    let webhook = json!({
        "name": format!("{name}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore",
        "clientConfig": {"service": {"name": name, "namespace": name}, "caBundle": "Cg=="},
        // No test creates such an object, so no Service is called.
        "rules": [{"apiGroups": ["example.com"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["nothings"]}],
    });
    let parts = [
        (ACCOUNT, json!({})),
        (SECRET, json!({"stringData": {"key": "first"}})),
        (
            CLUSTER_ROLE,
            json!({"rules": rules, "metadata": {"labels": {"rbac.authorization.k8s.io/aggregate-to-edit": "true"}}}),
        ),
        (
            CLUSTER_BINDING,
            json!({"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": name}]}),
        ),
        (
            DEPLOYMENT,
            json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}}),
        ),
        (VALIDATING, json!({"webhooks": [webhook]})),
    ];
    let named = |(kind, mut object): (Kind, Value)| {
        (object["apiVersion"], object["kind"], object["metadata"]["name"]) =
            (json!(kind.0), json!(kind.2), json!(name));
        if [ACCOUNT.1, SECRET.1, DEPLOYMENT.1].contains(&kind.1) {
            object["metadata"]["namespace"] = json!(name);
        }
        object
    };
    parts.map(named).into()
}

/// Text that gzip cannot shrink by more than a quarter.
pub fn noise(bytes: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(bytes as u64);
    (0..bytes).map(|_| rng.alphanumeric()).collect()
}

impl Cluster {
    /// Runs `coppice package publish` on a file with these objects, two lines for each.
    pub fn run_publish(&self, args: &str, objects: &[Value]) -> Output {
        let folder = TempDir::new().unwrap();
        let lines: Vec<String> = objects.iter().map(Value::to_string).collect();
        fs::write(folder.path().join("all.yaml"), lines.join("\n---\n")).unwrap();
        self.coppice(&format!("package publish {args} -f {}", folder.path().display()))
    }
}

impl Api {
    /// Like `True Serving: why`, for a condition of any type.
    pub fn condition(&self, kind: Kind, address: &str, r#type: &str) -> String {
        let object = self.get(kind, address);
        let mut all = object["status"]["conditions"].as_array().into_iter().flatten();
        let found = all.find(|it| it["type"] == r#type);
        found.map_or("none".into(), |it| {
            format!("{} {}: {}", text(&it["status"]), text(&it["reason"]), text(&it["message"]))
        })
    }

    /// `name` is like `db.1.0.0`.
    #[track_caller]
    pub fn publish(&self, name: &str, objects: &[Value], mut spec: Value) {
        let (package, version) = name.split_once('.').unwrap();
        (spec["package"], spec["version"], spec["objects"]) =
            (json!(package), json!(version), json!(objects));
        self.create(PACKAGE, name, json!({"spec": spec}));
    }

    /// Creates the install or changes it, and makes its namespace if need be.
    #[track_caller]
    pub fn ask_for(&self, address: &str, package: &str) {
        let _ = self.try_create(NAMESPACE, address.split_once('/').unwrap().0, json!({}));
        let (package, version) = package.split_once('.').unwrap();
        let install = json!({"spec": {"package": package, "version": version}});
        match self.exists(INSTALL, address) {
            true => self.patch(INSTALL, address, install),
            false => self.create(INSTALL, address, install),
        };
    }

    #[track_caller]
    pub fn install_package(&self, address: &str, package: &str) {
        self.ask_for(address, package);
        eventually(|| self.readiness(INSTALL, address), "True Ready");
    }

    /// Waits until the install is not ready for this reason, and returns the message.
    #[track_caller]
    pub fn unready(&self, address: &str, reason: &str) -> String {
        eventually(|| self.readiness(INSTALL, address), format!("False {reason}"));
        text(&self.get(INSTALL, address)["status"]["conditions"][0]["message"])
    }

    #[track_caller]
    pub fn uninstall_package(&self, address: &str) {
        self.delete(INSTALL, address);
        eventually(|| self.exists(INSTALL, address), false);
    }

    /// The server serves a kind a moment after its CRD says so.
    #[track_caller]
    pub fn create_soon(&self, kind: Kind, address: &str, object: Value) {
        eventually(|| self.try_create(kind, address, object.clone()).err(), None);
    }

    /// Like `a b: a/x a/y b/x`: the namespaces that a CRD's labels name, then its claims.
    pub fn claims(&self, kind: Kind) -> String {
        let crd = self.get(CRD, &crd_name(kind));
        let labels = crd["metadata"]["labels"].as_object().into_iter().flatten();
        let labelled = labels.filter(|(_, value)| *value == "true");
        let namespaces: Vec<_> =
            labelled.filter_map(|(key, _)| key.strip_prefix("namespace.coppice.dev/")).collect();
        let claims = crd["metadata"]["annotations"]["coppice.dev/claims"].as_str().unwrap_or("[]");
        let claims: Vec<Value> = serde_json::from_str(claims).unwrap_or_default();
        let claims: Vec<_> = claims
            .iter()
            .map(|c| format!("{}/{}", text(&c["namespace"]), text(&c["name"])))
            .collect();
        format!("{}: {}", namespaces.join(" "), claims.join(" "))
    }

    /// Like `Kept: why`, for a Package's first CRD.
    pub fn fate(&self, package: &str) -> String {
        let first = &self.get(PACKAGE, package)["status"]["definitions"][0];
        format!("{}: {}", text(&first["state"]), text(&first["message"]))
    }
}
