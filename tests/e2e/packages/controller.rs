//! A package's controller, from its install to the end of its objects.

use super::*;

const PARTS: [Kind; 6] = [ACCOUNT, CONFIG_MAP, ROLE, BINDING, SERVICE, DEPLOYMENT];

fn parts(cluster: &Api, namespace: &str) -> usize {
    PARTS.iter().filter(|&&kind| cluster.exists(kind, &format!("{namespace}/operator"))).count()
}

fn image(cluster: &Api, namespace: &str) -> String {
    text(
        &cluster.get(DEPLOYMENT, &format!("{namespace}/operator"))["spec"]["template"]["spec"]["containers"]
            [0]["image"],
    )
}

#[test]
fn it_runs_where_it_is_installed_and_follows_the_version() {
    const KIND: Kind = Kind(V1, "runners", "Runner");
    let cluster = shared();
    cluster.publish(
        "runner.1.0.0",
        &[vec![crd(KIND, &[])], operator(KIND, "one")].concat(),
        json!({}),
    );
    let mut second = operator(KIND, "two");
    second.retain(|object| object["kind"] != "Service");
    let spec = &mut second.last_mut().unwrap()["spec"];
    (spec["selector"]["matchLabels"]["app"], spec["template"]["metadata"]["labels"]["app"]) =
        (json!("new"), json!("new"));
    cluster.publish("runner.2.0.0", &[vec![crd(KIND, &[])], second].concat(), json!({}));
    let mut headless = operator(KIND, "two");
    headless[4]["spec"]["clusterIP"] = json!("None");
    cluster.publish("runner.1.1.0", &[vec![crd(KIND, &[])], headless].concat(), json!({}));
    cluster.chain(&["pk-runner", "pk-runner-child"]);
    cluster.install_package("pk-runner/x", "runner.1.0.0");
    cluster.flush("pk-runner", "pk-runner-child");
    assert_eq!([parts(cluster, "pk-runner"), parts(cluster, "pk-runner-child")], [6, 0]);
    assert!(cluster.as_user("system:serviceaccount:pk-runner:operator").may(
        "update",
        "example.com/runners",
        "pk-runner"
    ));

    let replicas = || cluster.get(DEPLOYMENT, "pk-runner/operator")["spec"]["replicas"].take();
    cluster.patch(DEPLOYMENT, "pk-runner/operator", json!({"spec": {"replicas": 7}}));
    eventually(replicas, 1);
    cluster.patch(INSTALL, "pk-runner/x", json!({"spec": {"paused": true}}));
    eventually(|| cluster.readiness(INSTALL, "pk-runner/x"), "True Paused");
    assert_eq!(replicas(), 0);
    cluster.patch(INSTALL, "pk-runner/x", json!({"spec": {"paused": null}}));
    eventually(replicas, 1);

    cluster.ask_for("pk-runner/rival", "runner.2.0.0");
    assert_contains(
        &cluster.unready("pk-runner/rival", "Conflict"),
        "Deployment/operator belongs to the install \"x\"",
    );
    cluster.uninstall_package("pk-runner/rival");
    cluster.install_package("pk-runner/x", "runner.1.1.0");
    assert_eq!(cluster.get(SERVICE, "pk-runner/operator")["spec"]["clusterIP"], "None");
    cluster.install_package("pk-runner/x", "runner.2.0.0");
    assert_eq!(image(cluster, "pk-runner"), "two");
    eventually(|| parts(cluster, "pk-runner"), 5);
}

#[test]
fn it_stays_until_its_namespace_has_no_object_left() {
    const KIND: Kind = Kind(V1, "drains", "Drain");
    let cluster = shared();
    cluster.publish(
        "drain.1.0.0",
        &[vec![crd(KIND, &[])], operator(KIND, "a")].concat(),
        json!({}),
    );
    for namespace in ["pk-drain", "pk-undrained"] {
        cluster.install_package(&format!("{namespace}/x"), "drain.1.0.0");
        cluster.create_soon(KIND, &format!("{namespace}/mine"), json!({}));
    }
    let admin = cluster.admin_of("pk-drain", "pk-drain-admin");
    admin.delete(INSTALL, "pk-drain/x");
    assert_contains(
        &cluster.unready("pk-drain/x", "ObjectsRemain"),
        "until this namespace has no drains.example.com",
    );
    assert_eq!(cluster.claims(KIND), "pk-undrained: pk-undrained/x");
    assert_eq!(parts(cluster, "pk-drain"), 6);

    eventually(|| admin.try_delete(KIND, "pk-drain/mine").err(), None);
    eventually(|| (cluster.exists(INSTALL, "pk-drain/x"), parts(cluster, "pk-drain")), (false, 0));
    assert_eq!(parts(cluster, "pk-undrained"), 6);
}

#[test]
fn deleting_or_replacing_its_package_takes_nothing_away() {
    const KIND: Kind = Kind(V1, "orphans", "Orphan");
    let cluster = shared();
    cluster.publish(
        "orphan.1.0.0",
        &[vec![crd(KIND, &["a"])], operator(KIND, "one")].concat(),
        json!({}),
    );
    cluster.install_package("pk-orphan/x", "orphan.1.0.0");
    let changed = cluster.try_patch(
        PACKAGE,
        "orphan.1.0.0",
        json!({"spec": {"objects": [crd(KIND, &["b"])]}}),
    );
    assert_refused(changed, 422, "a Package cannot be changed");
    let mut objects = cluster.get(PACKAGE, "orphan.1.0.0")["spec"]["objects"].take();
    objects[0] = crd(KIND, &["b"]);
    let changed = cluster.try_patch(PACKAGE, "orphan.1.0.0", json!({"spec": {"objects": objects}}));
    assert_refused(changed, 422, "a Package cannot be changed");

    cluster.delete(PACKAGE, "orphan.1.0.0");
    cluster.unready("pk-orphan/x", "PackageNotFound");
    cluster.publish(
        "orphan.1.0.0",
        &[vec![crd(KIND, &["b"])], operator(KIND, "two")].concat(),
        json!({}),
    );
    cluster.unready("pk-orphan/x", "Conflict");
    let admin = cluster.admin_of("pk-orphan", "pk-orphan-admin");
    eventually(|| admin.may("create", "example.com/orphans", "pk-orphan"), true);
    assert_eq!(cluster.claims(KIND), "pk-orphan: pk-orphan/x");
    assert_eq!((parts(cluster, "pk-orphan"), image(cluster, "pk-orphan")), (6, "one".into()));
}

#[test]
fn it_takes_the_place_of_no_object_of_the_teams_or_of_an_ancestors() {
    const KIND: Kind = Kind(V1, "clashes", "Clash");
    let cluster = shared();
    cluster.publish(
        "clash.1.0.0",
        &[vec![crd(KIND, &[])], operator(KIND, "a")].concat(),
        json!({}),
    );
    cluster.chain(&["pk-clash", "pk-clash-child"]);
    cluster.config_map("pk-clash/operator", "mine", json!({}));
    eventually(|| cluster.origin(CONFIG_MAP, "pk-clash-child/operator"), "pk-clash");
    for (namespace, why) in
        [("pk-clash", "has its own object"), ("pk-clash-child", "is inherited from")]
    {
        let address = format!("{namespace}/x");
        cluster.ask_for(&address, "clash.1.0.0");
        assert_contains(&cluster.unready(&address, "CannotWriteObject"), why);
        cluster.uninstall_package(&address);
        eventually(|| parts(cluster, namespace), 1);
        assert_eq!(cluster.get(CONFIG_MAP, &format!("{namespace}/operator"))["data"]["k"], "mine");
    }
}
