//! Shorthand for the objects that most tests make and look at.

use super::*;

impl Api {
    pub fn exists(&self, kind: Kind, address: &str) -> bool {
        !self.get(kind, address).is_null()
    }

    pub fn uid(&self, kind: Kind, address: &str) -> String {
        self.get(kind, address)["metadata"]["uid"].as_str().expect(address).to_owned()
    }

    pub fn annotate(&self, kind: Kind, address: &str, key: &str, value: Option<&str>) {
        self.patch(kind, address, json!({"metadata": {"annotations": {key: value}}}));
    }

    pub fn label(&self, kind: Kind, address: &str, key: &str, value: Option<&str>) {
        self.patch(kind, address, json!({"metadata": {"labels": {key: value}}}));
    }

    pub fn namespace(&self, name: &str) {
        self.create(NAMESPACE, name, json!({}));
    }

    pub fn try_set_spec(&self, namespace: &str, spec: Value) -> Result<Value, Refusal> {
        let (address, object) = (format!("{namespace}/hierarchy"), json!({"spec": spec}));
        // The controller may create it at any moment, but never deletes it.
        match self.try_create(HIERARCHY, &address, object.clone()) {
            Err(refusal) if refusal.message.ends_with("already exists") => {
                self.try_patch(HIERARCHY, &address, object)
            }
            result => result,
        }
    }

    pub fn try_set_parent(&self, namespace: &str, parent: &str) -> Result<Value, Refusal> {
        self.try_set_spec(namespace, json!({"parent": parent}))
    }

    #[track_caller]
    pub fn set_parent(&self, namespace: &str, parent: &str) {
        self.try_set_parent(namespace, parent).unwrap();
    }

    /// Makes full namespaces, each the parent of the next, and waits until they are a tree.
    pub fn chain(&self, names: &[&str]) {
        names
            .iter()
            .filter(|name| !self.exists(NAMESPACE, name))
            .for_each(|name| self.namespace(name));
        for pair in names.windows(2) {
            self.set_parent(pair[1], pair[0]);
            eventually(|| self.tree_labels(pair[1]).contains(&format!("{}=1", pair[0])), true);
        }
    }

    /// Creates an anchor and waits until it is ready.
    #[track_caller]
    pub fn subnamespace(&self, parent: &str, child: &str) {
        let address = format!("{parent}/{child}");
        self.create(ANCHOR, &address, json!({}));
        eventually(|| self.anchor_state(&address), "Ok True Ready");
    }

    /// Like `Ok True Ready`: the state, then the status and reason of `Ready`.
    pub fn anchor_state(&self, address: &str) -> String {
        let status = &self.get(ANCHOR, address)["status"];
        let ready = &status["conditions"][0];
        [&status["status"], &ready["status"], &ready["reason"]].map(text).join(" ")
    }

    /// Like `c=0 b=1 a=2`.
    pub fn tree_labels(&self, namespace: &str) -> String {
        let labels = self.get(NAMESPACE, namespace)["metadata"]["labels"].take();
        let mut depths: Vec<(String, &str)> = (labels.as_object().into_iter().flatten())
            .filter_map(|(key, depth)| {
                Some((text(depth), key.strip_suffix(".tree.hnc.x-k8s.io/depth")?))
            })
            .collect();
        depths.sort_by_key(|(depth, name)| (depth.len(), depth.clone(), *name));
        depths.iter().map(|(depth, name)| format!("{name}={depth}")).collect::<Vec<_>>().join(" ")
    }

    pub fn hierarchy(&self, namespace: &str) -> Value {
        self.get(HIERARCHY, &format!("{namespace}/hierarchy"))
    }

    /// Like `ActivitiesHalted/InCycle BadConfiguration/IllegalManagedLabel`.
    pub fn conditions(&self, namespace: &str) -> String {
        summarise(&self.hierarchy(namespace), |c| {
            format!("{}/{}", text(&c["type"]), text(&c["reason"]))
        })
    }

    pub fn messages(&self, namespace: &str) -> String {
        summarise(&self.hierarchy(namespace), |c| text(&c["message"]))
    }

    /// Like `Type/Reason: message`, for the HNCConfiguration.
    pub fn config_conditions(&self) -> String {
        let line = |c: &Value| {
            format!("{}/{}: {}", text(&c["type"]), text(&c["reason"]), text(&c["message"]))
        };
        summarise(&self.get(CONFIG, "config"), line)
    }

    /// Waits until these entries are in force.
    pub fn configure(&self, resources: Value) {
        eventually(|| self.exists(CONFIG, "config"), true);
        let generation = self.exempt().patch(
            CONFIG,
            "config",
            json!({"spec": {"resources": resources}, "status": null}),
        )["metadata"]["generation"]
            .as_i64();
        eventually(
            || self.get(CONFIG, "config")["metadata"]["generation"].as_i64() > generation,
            true,
        );
    }

    /// Creates a CRD in `example.com` that takes any field, and waits until it is served.
    pub fn define(&self, kind: Kind) {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let spec = json!({
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": kind.1, "kind": kind.2},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        });
        self.create(CRD, &format!("{}.example.com", kind.1), json!({"spec": spec}));
        eventually(|| self.dry_run().try_create(kind, "default/probe", json!({})).is_ok(), true);
    }

    /// A RoleBinding named for the user that it binds to a ClusterRole.
    pub fn bind(&self, address: &str, role: &str) {
        let user = address.split_once('/').unwrap().1;
        let role = json!({"kind": "ClusterRole", "name": role});
        self.create(
            BINDING,
            address,
            json!({"roleRef": role, "subjects": [{"kind": "User", "name": user}]}),
        );
    }

    /// Makes `user` an admin of the namespace, and returns a client that acts as them.
    pub fn admin_of(&self, namespace: &str, user: &str) -> Api {
        let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "admin"}, "subjects": [{"kind": "User", "name": user}]});
        self.create(BINDING, &format!("{namespace}/{user}-of-{namespace}"), binding);
        let client = self.as_user(user);
        let path = format!("/api/v1/namespaces?labelSelector={namespace}.tree.hnc.x-k8s.io/depth");
        let subtree = self.call("GET", &path, &Value::Null).unwrap()["items"].take();
        let is_active =
            |ns: &&Value| !self.conditions(&text(&ns["metadata"]["name"])).contains("Halted");
        let below = subtree
            .as_array()
            .unwrap()
            .iter()
            .filter(is_active)
            .map(|ns| text(&ns["metadata"]["name"]));
        for namespace in below.chain([namespace.to_owned()]) {
            eventually(
                || client.may("update", "hnc.x-k8s.io/hierarchyconfigurations", &namespace),
                true,
            );
        }
        client
    }

    /// Lets `user` do anything to a `group/resource` in a namespace, or with `""` everywhere.
    pub fn allow(&self, user: &str, resource: &str, namespace: &str) {
        let (group, plural) = resource.split_once('/').unwrap();
        let name = format!("{user}-{plural}-{namespace}");
        let resources =
            [plural.to_owned(), format!("{plural}/status"), format!("{plural}/finalize")];
        self.create(
            CLUSTER_ROLE,
            &name,
            json!({"rules": [{"apiGroups": [group], "resources": resources, "verbs": ["*"]}]}),
        );
        let binding = json!({"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": "User", "name": user}]});
        match namespace {
            "" => self.create(CLUSTER_BINDING, &name, binding),
            _ => self.create(BINDING, &format!("{namespace}/{name}"), binding),
        };
        eventually(|| self.as_user(user).may("deletecollection", resource, namespace), true);
    }

    pub fn config_map(&self, address: &str, value: &str, annotations: Value) {
        self.create(
            CONFIG_MAP,
            address,
            json!({"metadata": {"annotations": annotations}, "data": {"k": value}}),
        );
    }

    /// Where a copy comes from, `own` for a source, and `none` if there is neither.
    pub fn origin(&self, kind: Kind, address: &str) -> String {
        let object = self.get(kind, address);
        let otherwise = if object.is_null() { "none" } else { "own" };
        object["metadata"]["labels"][INHERITED_FROM].as_str().unwrap_or(otherwise).to_owned()
    }

    /// Those of `namespaces` that hold a copy with this name.
    pub fn holders(&self, kind: Kind, name: &str, namespaces: &[&str]) -> String {
        let holds =
            |ns: &&str| !["own", "none"].contains(&&*self.origin(kind, &format!("{ns}/{name}")));
        namespaces.iter().copied().filter(holds).collect::<Vec<_>>().join(" ")
    }

    /// Returns once the controller has dealt with the ConfigMaps and the tree as they are now, so
    /// that a test can assert that something has not happened. `to` must get copies from `from`.
    pub fn flush(&self, from: &str, to: &str) {
        let [source, copy] = [from, to].map(|namespace| format!("{namespace}/flush"));
        self.config_map(&source, "", json!({"propagate.hnc.x-k8s.io/all": "true"}));
        eventually(|| self.origin(CONFIG_MAP, &copy), from);
        self.delete(CONFIG_MAP, &source);
        eventually(|| self.origin(CONFIG_MAP, &copy), "none");
    }

    /// Like `CannotParseSelector ConfigMap/x: message`, a line each.
    pub fn events(&self, namespace: &str) -> String {
        let ours = |e: &Value| e["source"]["component"] == "hnc.x-k8s.io" && e["type"] == "Warning";
        let line = |e: Value| {
            let [reason, kind, name, message] = [
                &e["reason"],
                &e["involvedObject"]["kind"],
                &e["involvedObject"]["name"],
                &e["message"],
            ]
            .map(text);
            format!("{reason} {kind}/{name}: {message}\n")
        };
        self.list(EVENT, namespace).into_iter().filter(ours).map(line).collect()
    }

    /// Whether the server would let this client do `verb` to a `group/resource`.
    pub fn may(&self, verb: &str, resource: &str, namespace: &str) -> bool {
        let (group, resource) = resource.split_once('/').unwrap();
        let attributes =
            json!({"verb": verb, "group": group, "resource": resource, "namespace": namespace});
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        self.call("POST", path, &json!({"spec": {"resourceAttributes": attributes}})).unwrap()["status"]
            ["allowed"]
            == true
    }
}

fn summarise(object: &Value, line: impl Fn(&Value) -> String) -> String {
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.map(line).collect::<Vec<_>>().join(" ")
}
