//! A cluster that the release has run in, upgraded by `coppice install` and a new controller.

use std::sync::LazyLock;

use coppice_sandbox::free_port;

use super::{stored::Uids, *};

const INGRESS: Kind = Kind("networking.k8s.io/v1", "ingresses", "Ingress");
const CLAIM: Kind = Kind("v1", "persistentvolumeclaims", "PersistentVolumeClaim");
const QUEUE: Kind = Kind("example.com/v1", "queues", "Queue");

pub struct Upgraded {
    pub k: Cluster,
    pub uids: Uids,
    pub metrics_port: u16,
    /// What `coppice install` said to start the controller with.
    flags: Vec<String>,
    /// The annotations that `coppice install` left, before any controller ran.
    tunings: Vec<Value>,
    /// The controller's writes until it came to rest.
    writes: Vec<String>,
    /// The paths of the objects that the upgrade changed, their status aside.
    changed: Vec<String>,
}

/// The tests share it, so none may change what another looks at.
pub fn upgraded() -> &'static Upgraded {
    static UPGRADED: LazyLock<Upgraded> = LazyLock::new(|| {
        let (mut k, uids) = as_released(&["cluster.yaml", "moves/source.yaml"]);
        let before = contents(&k);
        let (flags, metrics_port) = (install(&k), free_port().unwrap());
        let rules = [POLICY, POLICY_BINDING, VALIDATING, MUTATING].map(|kind| k.list(kind, ""));
        let tunings = tunings(&rules.concat());

        let metrics = format!("--metrics-addr=127.0.0.1:{metrics_port}");
        k.start(&flags.iter().chain([&metrics]).map(String::as_str).collect::<Vec<_>>());
        wait_until_at_rest(&k);
        let changed = contents(&k).into_iter().filter(|object| !before.contains(object));
        let changed = changed.map(|object| stored::path(&object)).collect();
        Upgraded { writes: k.writes(), k, uids, metrics_port, flags, tunings, changed }
    });
    &UPGRADED
}

/// With the release installed, these fixtures stored, and no controller.
pub fn as_released(fixtures: &[&str]) -> (Cluster, Uids) {
    let (k, mut uids) = (Cluster::bare(&[]), Uids::default());
    stored::load(&k, &mut uids, &[&["installation.yaml"], fixtures].concat());
    // The rules would refuse much of the rest.
    stored::load(&k, &mut uids, &["admission-rules.yaml"]);
    (k, uids)
}

/// Returns the controller's flags, but for the two that say where it runs.
pub fn install(k: &Cluster) -> Vec<String> {
    flags_in(&k.install())
}

pub fn flags_in(installation: &str) -> Vec<String> {
    let command = installation.lines().find_map(|line| line.strip_prefix("coppice run "));
    let is_own =
        |flag: &&str| flag.starts_with("--namespace=") || flag.starts_with("--webhook-url=");
    command.expect(installation).split(' ').filter(|flag| !is_own(flag)).map(String::from).collect()
}

/// The objects of `cluster.yaml` as they are now.
fn contents(k: &Api) -> Vec<Value> {
    let current = |recorded: &Value| {
        let path = stored::path(recorded);
        let object = k.call("GET", &path, &Value::Null).expect(&path);
        // A kind with no status subresource counts a new status as a new generation.
        let mut object =
            stored::without(&object, &["resourceVersion", "managedFields", "generation"]);
        object["status"] = Value::Null;
        // Owners have since gained the right to watch their own Tenant.
        if is_owners_role(&text(&object["kind"]), &text(&object["metadata"]["name"])) {
            object["metadata"]["annotations"]["coppice.dev/digest"] = Value::Null;
            let verbs = object["rules"][3]["verbs"].as_array_mut().unwrap();
            verbs.retain(|verb| verb != "list" && verb != "watch");
        }
        object
    };
    // The controller's marker is there, and changes with every batch of writes.
    let is_users = |object: &&Value| object["metadata"]["namespace"] != "coppice-system";
    stored::read(&fixture("cluster.yaml")).iter().filter(is_users).map(current).collect()
}

fn is_owners_role(kind: &str, name: &str) -> bool {
    [CLUSTER_ROLE.1, CLUSTER_ROLE.2].contains(&kind) && name.contains("coppice.tenant.")
}

fn tunings(rules: &[Value]) -> Vec<Value> {
    let annotation = |rule: &Value| rule["metadata"]["annotations"]["coppice.dev/tuning"].clone();
    let parse = |rule: &Value| Some(serde_json::from_str(annotation(rule).as_str()?).unwrap());
    rules.iter().filter_map(parse).collect()
}

/// The recorded conditions say Ready already, so each is taken away for the controller to restore.
fn wait_until_at_rest(k: &Cluster) {
    for (kind, address) in [(TENANT, "shop"), (TENANT, "shop-pay"), (INSTALL, "shop-web/queue")] {
        let patch = json!({"status": {"conditions": null}});
        let status = stored::path(&k.get(kind, address)) + "/status";
        k.exempt().call("PATCH", &status, &patch).unwrap();
        eventually(|| k.readiness(kind, address), "True Ready");
    }
    k.flush("acme", "acme-dev");
    let work = ["coppice_queue_depth", "coppice_requests_in_flight"];
    eventually(|| work.map(|name| metric(k.probe_port, name)), [Some(0.0); 2]);
}

#[test]
fn an_upgrade_rewrites_no_copy_no_namespace_and_nothing_in_one() {
    let Upgraded { writes, changed, .. } = upgraded();
    assert!(writes.contains(&"create configmaps acme-dev/flush".into()), "{writes:?}");
    let is_allowed = |write: &&String| {
        let [verb, resource, address] = write.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let is_rule =
            [POLICY, POLICY_BINDING, VALIDATING, MUTATING].iter().any(|it| it.1 == resource);
        // Our own kinds may get a new status. `changed` shows whether they got more than that.
        let is_ours = [ANCHOR, CONFIG, HIERARCHY, QUOTA, TENANT, TENANT_OWNER, PACKAGE, INSTALL]
            .iter()
            .any(|it| it.1 == resource && ["update", "patch"].contains(&verb));
        let is_unrecorded =
            ["coppice-system/", "default/"].iter().any(|it| address.starts_with(it));
        let is_ours = is_ours || verb == "update" && is_owners_role(resource, address);
        is_rule || is_ours || is_unrecorded || resource == EVENT.1 || address.ends_with("/flush")
    };
    let others: Vec<String> = writes.iter().filter(|it| !is_allowed(it)).cloned().collect();
    assert_none("the controller wrote", &others);
    assert_none("the upgrade changed", changed);
}

#[test]
fn an_upgrade_keeps_the_settings_in_the_admission_rules() {
    let released = tunings(&stored::read(&fixture("admission-rules.yaml"))).remove(0);
    let current = &upgraded().tunings;
    assert!(!current.is_empty());
    for tuning in current {
        entries(&released).for_each(|(field, value)| assert_eq!(tuning[field], *value, "{field}"));
    }
}

#[test]
fn the_record_of_a_takeover_still_gives_the_flags_and_the_way_back() {
    let Upgraded { k, flags, .. } = upgraded();
    let released = lines(&fixture("controller-flags.txt"));
    assert_none("lost flags", &lost(released, &flags.iter().cloned().collect()));
    let steps = k.coppice("uninstall --restore-hnc --dry-run").success();
    assert_contains(&steps, "hnc-controller-manager -n hnc-system scaled to 2");
    assert_contains(&steps, "hnc-validating-webhook-configuration created");
}

#[test]
fn stored_guardrails_are_still_enforced() {
    let k = upgraded().k.as_user("sam").dry_run();
    let pod = json!({"spec": {
        "nodeSelector": {"pool": "shop"},
        "containers": [{"name": "c", "image": "registry.example.com/app", "imagePullPolicy": "Always"}],
    }});
    let container = |image: &str, policy: &str| json!({"containers": [{"name": "c", "image": image, "imagePullPolicy": policy}]});
    let claim = json!({"spec": {
        "storageClassName": "standard", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}},
    }});
    let ingress =
        json!({"spec": {"ingressClassName": "public", "rules": [{"host": "a.shop.example.com"}]}});
    let service = json!({"spec": {"ports": [{"port": 80}]}});
    let spec = |spec: Value| json!({"spec": spec});
    let cases = [
        (POD, &pod, spec(container("registry.example.com/app", "Never")), "Never"),
        (POD, &pod, spec(json!({"nodeSelector": {"pool": "other"}})), "pool"),
        (
            POD,
            &pod,
            spec(json!({"priorityClassName": "system-node-critical"})),
            "system-node-critical",
        ),
        (CLAIM, &claim, spec(json!({"storageClassName": "fast"})), "fast"),
        (INGRESS, &ingress, spec(json!({"ingressClassName": "private"})), "private"),
        (INGRESS, &ingress, spec(json!({"rules": [{"host": "example.org"}]})), "example.org"),
        (SERVICE, &service, spec(json!({"type": "NodePort"})), "NodePort"),
        (SERVICE, &service, spec(json!({"externalIPs": ["198.51.100.1"]})), "198.51.100.1"),
        (SERVICE, &service, json!({"metadata": {"labels": {"exposed": "x"}}}), "exposed"),
        (
            SERVICE,
            &service,
            json!({"metadata": {"annotations": {"lb.example.com/x": "x"}}}),
            "lb.example.com/x",
        ),
    ];
    // The nested tenant's namespace has the rules of the tenant around it.
    for (kind, allowed, breach, value) in cases {
        eventually(|| k.try_create(kind, "shop-pay/x", allowed.clone()).err(), None);
        let mut refused = allowed.clone();
        json_patch::merge(&mut refused, &breach);
        assert_refused_by("shop", || k.try_create(kind, "shop-pay/x", refused.clone()), value);
    }
    let mut wildcard = ingress.clone();
    wildcard["spec"]["rules"][0]["host"] = json!("*.shop.example.com");
    assert_refused_by("shop", || k.try_create(INGRESS, "shop-web/x", wildcard.clone()), "*.shop");
    let mut foreign = pod.clone();
    json_patch::merge(&mut foreign, &spec(container("other.example.org/app", "Always")));
    assert_refused_by("shop", || k.try_create(POD, "shop-web/x", foreign.clone()), "other.example");
    let mut mirrored = pod.clone();
    json_patch::merge(&mut mirrored, &spec(container("a.mirror.example.com/app", "Always")));
    k.create(POD, "shop-web/x", mirrored.clone());
    assert_refused_by("shop-pay", || k.try_create(POD, "shop-pay/x", mirrored.clone()), "a.mirror");

    let edit = |metadata: Value| {
        k.as_user("sam").try_patch(NAMESPACE, "shop-web", json!({"metadata": metadata}))
    };
    edit(json!({"labels": {"free": "x"}})).unwrap();
    assert_refused_by("shop", || edit(json!({"labels": {"trusted": "x"}})), "trusted");
    assert_refused_by(
        "shop",
        || edit(json!({"annotations": {"admin.example.com/x": "x"}})),
        "admin.",
    );
    let write = || k.as_user("fay").try_create(CONFIG_MAP, "frozen/x", json!({}));
    assert_refused_by("frozen", write, "cordoned");
}

/// The server loads a policy a moment after it is stored.
#[track_caller]
fn assert_refused_by(tenant: &str, attempt: impl Fn() -> Result<Value, Refusal>, value: &str) {
    eventually(|| (value, attempt().is_err()), (value, true));
    assert_refused(attempt(), 403, &format!("tenant {tenant:?}"));
    assert_refused(attempt(), 403, value);
}

#[test]
fn stored_quotas_are_still_enforced() {
    let k = &upgraded().k;
    // Each quota is used up in one namespace, so only the sum can refuse this in another.
    let service = json!({"spec": {"ports": [{"port": 80}]}});
    assert_refused(
        k.try_create(SERVICE, "acme-prod/x", service),
        403,
        "exceeded hierarchical quota",
    );
    assert_refused(
        k.try_create(SECRET, "shop-pay/x", json!({})),
        403,
        "exceeded hierarchical quota",
    );
    assert_refused(k.try_create(ANCHOR, "shop-pay/shop-pay-x", json!({})), 403, "quota");
}

#[test]
fn stored_owners_keep_their_access_and_stored_copies_their_protection() {
    let k = &upgraded().k;
    let (on_call, pat) = (k.as_user("olga").in_group("on-call"), k.as_user("pat"));
    assert!(on_call.may("create", "/pods", "shop-pay"));
    assert!(pat.may("create", "/pods", "shop-pay") && !pat.may("create", "/pods", "shop"));
    k.as_user("sam").dry_run().create(QUEUE, "shop-web/x", json!({}));

    let edit =
        || k.dry_run().try_patch(CONFIG_MAP, "acme-dev/settings", json!({"data": {"k": "x"}}));
    eventually(|| edit().is_err(), true);
    assert_refused(edit(), 403, "\"acme\"");
}

#[test]
fn a_stored_copy_still_follows_its_source() {
    let k = &upgraded().k;
    k.patch(CONFIG_MAP, "acme/settings", json!({"data": {"k": "new"}}));
    eventually(|| k.get(CONFIG_MAP, "acme-dev/settings")["data"]["k"].take(), "new");
}

#[test]
fn a_new_image_alone_keeps_the_copies_of_a_tenants_restrictions_guarded() {
    let (mut k, _) = as_released(&["cluster.yaml"]);
    let spec = |k: &Cluster, name: &str| k.get(POLICY, name)["spec"].take();
    let [guard, later] = ["coppice-tenant-objects", "coppice-package-objects"];
    let released = [guard, later].map(|name| spec(&k, name));
    k.start(&[]);
    eventually(|| spec(&k, later) != released[1], true);
    assert_eq!(spec(&k, guard), released[0]);
}
