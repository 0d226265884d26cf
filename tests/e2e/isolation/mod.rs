//! The isolation levels where replicas, outages and the controller's flags matter.

mod check;

use std::{sync::Barrier, thread};

use crate::harness::*;

const INGRESS: Kind = Kind("networking.k8s.io/v1", "ingresses", "Ingress");
const VOLUME: Kind = Kind("v1", "persistentvolumes", "PersistentVolume");
const STORAGE_CLASS: Kind = Kind("storage.k8s.io/v1", "storageclasses", "StorageClass");

fn ingress(host: &str) -> Value {
    json!({"spec": {"rules": [{"host": host}]}})
}

fn pod(spec: Value) -> Value {
    let mut pod = json!({"spec": {"containers": [{"name": "main", "image": "app"}]}});
    json_patch::merge(&mut pod, &json!({"spec": spec}));
    pod
}

#[test]
fn of_two_tenants_that_race_for_a_hostname_one_gets_it() {
    let k = shared();
    let owners =
        ["i1a", "i1b"].map(|name| (name, k.tenant(name, json!({"isolation": "Baseline"}))));
    for round in 0..15 {
        let start = Barrier::new(4);
        let claim = |(name, owner): &(&str, Api), copy: u8| {
            start.wait();
            let answer = owner.try_create(
                INGRESS,
                &format!("{name}/r{round}-{copy}"),
                ingress(&format!("r{round}.i1.example")),
            );
            answer.map_err(|it| assert_contains(&it.message, "belongs to another team")).is_ok()
        };
        let won = thread::scope(|scope| {
            let claims = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(who, copy)| {
                scope.spawn({
                    let (claim, owner) = (&claim, &owners[who]);
                    move || claim(owner, copy)
                })
            });
            claims.map(|it| it.join().unwrap())
        });
        assert!(won == [true, true, false, false] || won == [false, false, true, true], "{won:?}");
    }
}

#[test]
fn replicas_agree_on_a_hostname_and_an_outage_lets_nothing_through() {
    let mut k = exclusive();
    k.start(&[]);
    let owner = k.tenant("i2a", json!({"isolation": "Baseline"}));
    k.tenant("i2b", json!({"isolation": "Baseline"}));
    let open = k.tenant("i2c", json!({"isolation": "None"}));
    owner.create(INGRESS, "i2a/kept", ingress("kept.i2.example"));
    let source = json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "csi": {"driver": "d", "volumeHandle": "h"}});
    k.create(
        VOLUME,
        "i2",
        json!({"metadata": {"labels": {"coppice.dev/tenant": "i2b"}}, "spec": source}),
    );

    // These reviews are of writes that are never stored, so only the ledger can tell the replicas.
    let second = k.replica();
    let replicas = [k.webhooks_at(&k.webhook_url), second.api.clone()];
    for round in 0..10 {
        let start = Barrier::new(2);
        let review = |index: usize| {
            let mut object = ingress(&format!("r{round}.i2.example"));
            object["metadata"] = json!({"namespace": (["i2a", "i2b"][index]), "name": "x", "uid": format!("{round}-{index}")});
            let request = json!({"uid": "1", "resource": {"group": "networking.k8s.io", "resource": "ingresses"}, "userInfo": {}, "object": object});
            start.wait();
            replicas[index]
                .call("POST", "/validate-hostnames", &json!({"request": request}))
                .unwrap()["response"]
                .take()
        };
        let answers = thread::scope(|scope| {
            [scope.spawn(|| review(0)), scope.spawn(|| review(1))].map(|it| it.join().unwrap())
        });
        let refused = Vec::from_iter(answers.iter().filter(|it| it["allowed"] == false));
        assert!(
            matches!(refused[..], [it] if it.to_string().contains("belongs to another team")),
            "{answers:?}"
        );
    }
    drop(second);

    k.stop();
    assert_refused(
        owner.try_create(INGRESS, "i2a/new", ingress("new.i2.example")),
        500,
        "failed calling webhook",
    );
    let bound = json!({"spec": {"claimRef": {"namespace": "i2a", "name": "data"}}});
    assert_refused(k.try_patch(VOLUME, "i2", bound), 500, "failed calling webhook");
    assert_refused(owner.try_create(POD, "i2a/p", pod(json!({"hostPID": true}))), 403, "hostPID");
    assert_refused(
        owner.try_create(POD, "i2a/p", pod(json!({"tolerations": [{"operator": "Exists"}]}))),
        403,
        "every taint",
    );
    owner.create(POD, "i2a/p", pod(json!({})));
    owner.patch(INGRESS, "i2a/kept", json!({"spec": {"ingressClassName": "other"}}));
    open.create(INGRESS, "i2c/new", ingress("new.i2.example"));

    // A reservation whose write never came is given up, here without the wait.
    k.start(&[]);
    let ledger = "coppice-system/coppice-hostnames";
    let mut stored: Value =
        serde_json::from_str(&text(&k.get(CONFIG_MAP, ledger)["data"]["ledger"])).unwrap();
    let reservations = stored["reservations"].as_array_mut().unwrap();
    let loser = if reservations[0]["namespace"] == "i2a" { "i2b/late" } else { "i2a/late" };
    assert_refused(
        k.try_create(INGRESS, loser, ingress("r0.i2.example")),
        403,
        "belongs to another team",
    );
    reservations.iter_mut().for_each(|it| it["at"] = json!(0));
    k.patch(CONFIG_MAP, ledger, json!({"data": {"ledger": stored.to_string()}}));
    k.create(INGRESS, loser, ingress("r0.i2.example"));
}

#[test]
fn a_tenant_without_a_level_is_hard_to_miss_and_takes_the_default() {
    let mut k = exclusive();
    k.start(&[]);
    assert_contains(
        &k.coppice("tenant create i3 --owner i3").stderr,
        r#"Warning: tenant "i3" has no spec.isolation"#,
    );
    assert_eq!(k.coppice("tenant create i3-open --isolation none").stderr, "");
    let row = |k: &Cluster, name: &str| {
        k.coppice("tenant list")
            .success()
            .lines()
            .find(|it| it.starts_with(&format!("{name} ")))
            .unwrap()
            .to_owned()
    };
    assert!(row(&k, "i3").ends_with(" None (unset)") && row(&k, "i3-open").ends_with(" None"));
    let findings = k.coppice("doctor -o json").stdout;
    assert!(
        findings.contains("Tenant i3 has no spec.isolation")
            && !findings.contains("Tenant i3-open"),
        "{findings}"
    );

    k.start(&["--default-isolation=Baseline"]);
    eventually(|| row(&k, "i3").ends_with(" Baseline (unset)"), true);
    let is_refused = |namespace: &str| {
        let answer =
            k.dry_run().try_create(POD, &format!("{namespace}/p"), pod(json!({"hostPID": true})));
        answer.is_err_and(|it| it.message.contains("hostPID"))
    };
    eventually(|| [is_refused("i3"), is_refused("i3-open")], [true, false]);
    assert_eq!(k.coppice("tenant create i3-new").stderr, "");
}

#[test]
fn what_a_tenant_names_in_vain_gets_a_warning_and_a_condition_until_it_exists() {
    let k = shared();
    let created = k.coppice("tenant create iso4 --isolation None --owner-serviceaccount default:iso4 --owner-role iso4-role --allowed-registry https://ghcr.io");
    for warning in [
        r#"ClusterRole "iso4-role" does not exist"#,
        r#"ServiceAccount "iso4" does not exist in "default""#,
        "can never match",
    ] {
        assert_contains(&created.stderr, warning);
    }
    let patch = r#"{"spec":{"storageClasses":{"allowed":["iso4"]},"nodeSelector":{"iso4":"x"},"containerRegistries":null}}"#;
    let warnings = k.kubectl(&format!("patch tenant iso4 --type=merge -p {patch}")).stderr;
    assert!(
        warnings.contains(r#"StorageClass "iso4""#) && warnings.contains("no Node has the labels"),
        "{warnings}"
    );
    let conditions = || {
        let all = k.get(TENANT, "iso4")["status"]["conditions"].take();
        Vec::from_iter(
            all.as_array()
                .unwrap()
                .iter()
                .map(|it| format!("{}: {}", text(&it["type"]), text(&it["message"]))),
        )
        .split_off(1)
    };
    k.create(CLUSTER_ROLE, "iso4-role", json!({}));
    k.create(ACCOUNT, "default/iso4", json!({}));
    k.patch(TENANT, "iso4", json!({"spec": {"nodeSelector": null}}));
    eventually(conditions, [r#"MissingReferences: StorageClass "iso4" does not exist"#]);
    assert_eq!(k.readiness(TENANT, "iso4"), "True Ready");
    k.create(STORAGE_CLASS, "iso4", json!({"provisioner": "example.com/none"}));
    eventually(conditions, [""; 0]);
}
