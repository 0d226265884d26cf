//! Each row of the isolation levels as an unprivileged owner, beside the nearest thing that passes.

use super::*;

const INGRESS: Kind = Kind("networking.k8s.io/v1", "ingresses", "Ingress");

fn isolated(k: &Api, name: &str, level: &str) -> Api {
    let owner = k.tenant(name, json!({"isolation": level}));
    eventually(|| k.exists(ACCOUNT, &format!("{name}/default")), true);
    owner
}

fn claim(class: &str) -> Value {
    let resources = json!({"requests": {"storage": "1Gi"}});
    json!({"spec": {"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": resources}})
}

#[test]
fn under_baseline_no_controller_takes_an_owners_pod_to_the_node() {
    let k = cluster();
    let owner = isolated(k, "wi1", "Baseline");
    let privileged =
        json!([{"name": "main", "image": IMAGE, "securityContext": {"privileged": true}}]);
    let control_plane =
        json!([{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]);
    for (app, change, why) in [
        ("root", json!({"containers": privileged}), "privileged"),
        (
            "nfs",
            json!({"volumes": [{"name": "v", "nfs": {"server": "s", "path": "/"}}]}),
            "volume type",
        ),
        (
            "critical",
            json!({"priorityClassName": "system-cluster-critical"}),
            "system priority class",
        ),
        ("master", json!({"tolerations": control_plane}), "toleration of the taint"),
        ("named", json!({"nodeName": "some-node"}), "naming the node"),
    ] {
        owner.create(DEPLOYMENT, &format!("wi1/{app}"), with(deployment(app, 1), pod_spec(change)));
        owner.wait_for_event("wi1", why);
    }
    // The DaemonSet controller adds tolerations of its own.
    owner.create(
        DAEMON_SET,
        "wi1/agent",
        with(deployment("agent", 0), json!({"spec": {"replicas": null}})),
    );
    let gpu = pod_spec(json!({"tolerations": [{"key": "gpu", "operator": "Exists"}]}));
    owner.create(DEPLOYMENT, "wi1/web", with(deployment("web", 1), gpu));
    eventually(|| owner.pods("wi1"), "agent=Running agent=Running web=Running");

    let web = owner.names(POD, "wi1").pop().unwrap();
    let mut tolerations = owner.get(POD, &format!("wi1/{web}"))["spec"]["tolerations"].take();
    tolerations.as_array_mut().unwrap().push(json!({"operator": "Exists"}));
    let widened =
        owner.try_patch(POD, &format!("wi1/{web}"), json!({"spec": {"tolerations": tolerations}}));
    assert_refused(widened, 403, "toleration of every taint");
    let service = |ips: Value| json!({"spec": {"ports": [{"port": 80}], "externalIPs": ips}});
    assert_refused(
        owner.try_create(SERVICE, "wi1/s", service(json!(["192.0.2.1"]))),
        403,
        "external IP",
    );
    owner.create(SERVICE, "wi1/s", service(Value::Null));
}

#[test]
fn an_owner_chooses_a_stricter_level_but_no_looser_one_and_no_foreign_name() {
    let k = cluster();
    let (owner, _) = (isolated(k, "wi2", "Baseline"), isolated(k, "wi2b", "None"));
    let (enforce, version) =
        ("pod-security.kubernetes.io/enforce", "pod-security.kubernetes.io/enforce-version");
    for (name, asked, got) in
        [("wi2-loose", "privileged", "baseline"), ("wi2-tight", "restricted", "restricted")]
    {
        owner.create(
            NAMESPACE,
            name,
            json!({"metadata": {"labels": {enforce: asked, version: "v1.0"}}}),
        );
        eventually(|| owner.may("create", "/pods", name), true);
        let labels = k.get(NAMESPACE, name)["metadata"]["labels"].take();
        assert_eq!(json!([labels[enforce], labels[version]]), json!([got, "latest"]));
    }
    assert_refused(
        owner.try_create(NAMESPACE, "wi2b-web", json!({})),
        403,
        "the prefix of another tenant",
    );
    assert_refused(
        owner.try_create(ANCHOR, "wi2/wi2b-web", json!({})),
        403,
        "the prefix of another tenant",
    );

    let ingress = json!({"spec": {"rules": [{"host": "wi2.example.com"}]}});
    owner.create(INGRESS, "wi2/web", ingress.clone());
    owner.create(INGRESS, "wi2-tight/web", ingress.clone());
    let rival = k.as_user("wi2b-owner");
    assert_refused(
        rival.try_create(INGRESS, "wi2b/web", ingress.clone()),
        403,
        "belongs to another team",
    );
    ["wi2/web", "wi2-tight/web"].iter().for_each(|it| owner.delete(INGRESS, it));
    rival.create(INGRESS, "wi2b/web", ingress);
}

#[test]
fn a_released_volume_goes_back_to_its_tenant_and_to_no_other() {
    let k = cluster();
    let (first, second) = (isolated(k, "wi3", "Baseline"), isolated(k, "wi3b", "Baseline"));
    let phase = |address: &str| k.get(CLAIM, address)["status"]["phase"].take();
    k.volume("wi3", "wi3");
    first.create(CLAIM, "wi3/data", claim("wi3"));
    eventually(|| k.get(VOLUME, "wi3")["metadata"]["labels"]["coppice.dev/tenant"].take(), "wi3");
    eventually(|| phase("wi3/data"), "Bound");
    first.delete(CLAIM, "wi3/data");
    eventually(|| k.get(VOLUME, "wi3")["status"]["phase"].take(), "Released");
    k.patch(VOLUME, "wi3", json!({"spec": {"claimRef": null}}));
    eventually(|| k.get(VOLUME, "wi3")["status"]["phase"].take(), "Available");

    let by_name = with(claim("wi3"), json!({"spec": {"volumeName": "wi3"}}));
    assert_refused(
        second.try_create(CLAIM, "wi3b/named", by_name.clone()),
        403,
        "belongs to another tenant",
    );
    let refusals =
        || metric(k.probe_port, r#"coppice_admissions_total{webhook="volumes",verdict="denied"}"#);
    let selector = json!({"spec": {"selector": {"matchLabels": {"coppice.dev/tenant": "wi3"}}}});
    for (name, claim) in [("chance", claim("wi3")), ("selected", with(claim("wi3"), selector))] {
        let before = refusals();
        second.create(CLAIM, &format!("wi3b/{name}"), claim);
        eventually(|| refusals() > before, true);
        assert_eq!(phase(&format!("wi3b/{name}")), "Pending");
        second.delete(CLAIM, &format!("wi3b/{name}"));
    }
    first.create(CLAIM, "wi3/again", by_name);
    eventually(|| phase("wi3/again"), "Bound");
}

#[test]
fn raising_the_level_evicts_nothing_and_the_plan_says_what_will_be_refused() {
    let k = cluster();
    let owner = isolated(k, "wi4", "None");
    let tidy = json!({
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{"name": "main", "image": IMAGE, "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}],
    });
    owner.create(
        DEPLOYMENT,
        "wi4/host",
        with(deployment("host", 1), pod_spec(json!({"hostPID": true}))),
    );
    owner.create(DEPLOYMENT, "wi4/tidy", with(deployment("tidy", 1), pod_spec(tidy)));
    eventually(|| owner.pods("wi4"), "host=Running tidy=Running");

    let mut tenant = k.get(TENANT, "wi4");
    tenant = json!({"apiVersion": TENANT.0, "kind": TENANT.2, "metadata": {"name": "wi4"}, "spec": tenant["spec"].take()});
    tenant["spec"]["isolation"] = json!("Strict");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, tenant.to_string()).unwrap();
    let plan = k.coppice(&format!("plan -o json -f {}", file.path().display()));
    let broken = serde_json::from_str::<Value>(&plan.stdout).expect(&plan.stderr)["broken"].take();
    assert_eq!(
        json!([plan.code, broken[0]["name"], broken[1]]),
        json!([1, "host", null]),
        "{broken}"
    );
    assert_contains(&text(&broken[0]["message"]), "host namespaces");

    k.patch(TENANT, "wi4", json!({"spec": {"isolation": "Strict"}}));
    let check = || k.coppice("tenant check wi4").stdout;
    eventually(|| check().contains("18 of 18 benchmarks. 1 of the checks"), true);
    assert_contains(&check(), "running-pods: the Pod wi4/host-");
    for app in ["host", "tidy"] {
        owner.scale(DEPLOYMENT, &format!("wi4/{app}"), 2).unwrap();
    }
    owner.wait_for_event("wi4", "violates PodSecurity");
    eventually(|| owner.pods("wi4"), "host=Running tidy=Running tidy=Running");
    let requests =
        |pod: &Value| pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "100m";
    assert_eq!(owner.list(POD, "wi4").iter().filter(|it| requests(it)).count(), 1);
}
