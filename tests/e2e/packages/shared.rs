//! Packages whose one controller serves everyone.

use std::sync::{Arc, Mutex};

use rustix::process::{Pid, kill_process};

use super::*;
use crate::harness::proxy::{Fate, Proxy};

const PARTS: [Kind; 7] =
    [NAMESPACE, ACCOUNT, SECRET, CLUSTER_ROLE, CLUSTER_BINDING, DEPLOYMENT, VALIDATING];

fn address(kind: Kind, name: &str) -> String {
    if [ACCOUNT.1, SECRET.1, DEPLOYMENT.1].contains(&kind.1) {
        format!("{name}/{name}")
    } else {
        name.into()
    }
}

fn parts(cluster: &Api, name: &str) -> usize {
    PARTS.into_iter().filter(|&kind| cluster.exists(kind, &address(kind, name))).count()
}

fn release(name: &str, kind: Kind, image: &str) -> Vec<Value> {
    [vec![crd(kind, &["a"])], cluster_operator(name, kind, image)].concat()
}

fn image(cluster: &Api, name: &str) -> String {
    text(
        &cluster.get(DEPLOYMENT, &address(DEPLOYMENT, name))["spec"]["template"]["spec"]["containers"]
            [0]["image"],
    )
}

#[test]
fn two_teams_claim_and_release_an_operator_as_it_ships_and_nothing_is_left() {
    const KIND: Kind = Kind(V1, "databases", "Database");
    const CATALOG: Kind = Kind(V1, "catalogs", "Catalog");
    const NAME: &str = "pk-db";
    let cluster = shared();
    let mut catalog = crd(CATALOG, &[]);
    catalog["spec"]["scope"] = json!("Cluster");
    let mut objects = release(NAME, KIND, "a");
    objects.extend([
        catalog,
        json!({"apiVersion": V1, "kind": CATALOG.2, "metadata": {"name": "shipped"}}),
    ]);
    let published = cluster.run_publish("db --version 1.0.0 --shared", &objects);
    assert_contains(&published.stderr, "ClusterRole \"pk-db\" does not aggregate");
    let said = published.success();
    assert_contains(&said, "as pk-db, everywhere: * on databases.example.com");
    assert_contains(&said, "pk-db.example.com may deny CREATE of nothings.example.com");
    eventually(|| cluster.readiness(PACKAGE, "db.1.0.0"), "True Published");
    assert_eq!(parts(cluster, NAME), 0);

    let names = ["pk-db-mail", "pk-db-billing", "pk-db-other"];
    let [mail, billing, other] = names.map(|name| {
        cluster.namespace(name);
        cluster.admin_of(name, name)
    });
    let team =
        |name: &str, args: &str| cluster.coppice(&format!("package {args} -n {name} --as {name}"));
    for name in &names[..2] {
        assert_contains(
            &team(name, "install db --version 1.0.0").success(),
            "The shared controller of db 1.0.0 serves",
        );
    }
    assert_eq!(parts(cluster, NAME), PARTS.len());
    assert!(cluster.exists(CATALOG, "shipped") && !cluster.exists(DEPLOYMENT, "pk-db-mail/pk-db"));
    assert!(cluster.as_user("system:serviceaccount:pk-db:pk-db").may(
        "update",
        "example.com/databases",
        names[0]
    ));
    billing.create_soon(KIND, "pk-db-billing/mine", json!({}));
    assert!(
        !other.may("create", "example.com/databases", names[2])
            && !mail.may("get", "example.com/catalogs", names[0])
    );
    assert_refused(cluster.try_set_parent(NAME, names[0]), 403, "no team may have it");
    cluster.patch(DEPLOYMENT, "pk-db/pk-db/status", available_status());
    eventually_contains(
        || cluster.condition(INSTALL, "pk-db-mail/db", "Available"),
        "True Available",
    );

    team(names[0], "uninstall db").success();
    assert_contains(
        &failure(team(names[1], "uninstall db --timeout 0")),
        "still being uninstalled",
    );
    cluster.unready("pk-db-billing/db", "ObjectsRemain");
    cluster.create(CATALOG, "administrators", json!({}));
    billing.delete(KIND, "pk-db-billing/mine");
    eventually_contains(|| cluster.condition(PACKAGE, "db.1.0.0", "Serving"), "True ObjectsRemain");
    assert_eq!(parts(cluster, NAME), PARTS.len());

    cluster.delete(CATALOG, "administrators");
    eventually(
        || (parts(cluster, NAME), [KIND, CATALOG].map(|it| cluster.exists(CRD, &crd_name(it)))),
        (0, [false; 2]),
    );
    eventually(|| cluster.get(PACKAGE, "db.1.0.0")["metadata"]["finalizers"].take(), Value::Null);
}

#[test]
fn an_administrator_upgrades_it_and_what_others_fill_in_causes_no_write() {
    const KIND: Kind = Kind(V1, "injecteds", "Injected");
    const NAME: &str = "injected";
    let mut cluster = exclusive();
    for (version, image) in [("1.0.0", "one"), ("2.0.0", "two")] {
        let mut objects = release(NAME, KIND, image);
        let service = json!({"name": NAME, "namespace": NAME});
        objects[0]["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}}});
        objects.extend((image == "one").then(
            || json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "old"}}),
        ));
        cluster.run_publish(&format!("{NAME} --version {version} --shared"), &objects).success();
    }
    cluster.install_package("injected-a/x", "injected.1.0.0");
    let authority =
        cluster.get(SECRET, "coppice-system/coppice-webhook-cert")["data"]["ca.crt"].take();
    let mut webhooks = cluster.get(VALIDATING, NAME)["webhooks"].take();
    webhooks[0]["clientConfig"]["caBundle"] = authority.clone();
    cluster.patch(VALIDATING, NAME, json!({"webhooks": webhooks}));
    cluster.patch(
        CRD,
        &crd_name(KIND),
        json!({"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": authority}}}}}),
    );
    cluster.patch(
        SECRET,
        "injected/injected",
        json!({"stringData": {"key": "rotated", "cert": "issued"}}),
    );
    cluster.patch(DEPLOYMENT, "injected/injected", json!({"spec": {"replicas": 3}}));
    let filled = |cluster: &Cluster| {
        let [webhook, crd] = [cluster.get(VALIDATING, NAME), cluster.get(CRD, &crd_name(KIND))];
        let authorities = [&webhook["webhooks"][0], &crd["spec"]["conversion"]["webhook"]]
            .map(|it| it["clientConfig"]["caBundle"] == authority);
        json!([
            authorities,
            cluster.get(SECRET, "injected/injected")["data"]["cert"],
            cluster.get(DEPLOYMENT, "injected/injected")["spec"]["replicas"]
        ])
    };
    let expected = json!([[true, true], "aXNzdWVk", 3]);

    // A field that the release sets is put back, which also shows that the edits above were seen.
    let repair = |cluster: &Cluster| {
        cluster.patch(
            CLUSTER_ROLE,
            NAME,
            json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}),
        );
        eventually(
            || cluster.get(CLUSTER_ROLE, NAME)["rules"][0]["resources"].take(),
            json!([KIND.1]),
        );
    };
    cluster.install_package("injected-b/x", "injected.2.0.0");
    assert_contains(
        &cluster.condition(INSTALL, "injected-b/x", "Ready"),
        "an administrator must run `coppice package approve injected --version 2.0.0`",
    );
    repair(&cluster);
    let writes = |cluster: &Cluster| {
        Vec::from_iter(
            cluster
                .writes()
                .into_iter()
                .filter(|it| it.contains(NAME) && !it.contains("clusterroles")),
        )
    };
    let before = writes(&cluster);
    cluster.start(&[]);
    repair(&cluster);
    assert_eq!(
        (writes(&cluster), filled(&cluster), image(&cluster, NAME)),
        (before, expected.clone(), "one".into())
    );

    assert_contains(
        &cluster.coppice("package diff injected 1.0.0 2.0.0").success(),
        "~ Deployment/injected\n  - ConfigMap/old",
    );
    assert_contains(
        &cluster.coppice("package approve injected --version 2.0.0").success(),
        "injected 2.0.0 serves every claim",
    );
    assert_eq!((filled(&cluster), image(&cluster, NAME)), (expected, "two".into()));
    eventually(|| cluster.exists(CONFIG_MAP, "injected/old"), false);
    cluster.delete(PACKAGE, "injected.1.0.0");
    eventually_contains(
        || cluster.condition(INSTALL, "injected-a/x", "Ready"),
        "True Ready: The shared controller of injected 2.0.0",
    );
    assert_eq!(
        cluster.get(INSTALL, "injected-a/x")["status"]["servedBy"],
        json!({"version": "2.0.0", "namespace": NAME})
    );
}

#[test]
fn it_takes_over_and_deletes_nothing_that_it_did_not_make() {
    const KIND: Kind = Kind(V1, "politenesses", "Politeness");
    const NAME: &str = "pk-polite";
    let cluster = shared();
    let theirs = cluster.create(CLUSTER_ROLE, NAME, json!({}));
    let published =
        cluster.run_publish("polite --version 1.0.0 --shared", &release(NAME, KIND, "a"));
    assert_contains(&published.stderr, "exists already, and Coppice will not take it over");
    cluster.ask_for("pk-polite-team/x", "polite.1.0.0");
    assert_contains(
        &cluster.unready("pk-polite-team/x", "CannotWriteObject"),
        "ClusterRole/pk-polite: it exists, and Coppice did not make it",
    );
    assert!(
        !cluster.exists(CLUSTER_BINDING, NAME),
        "the controller would hold someone else's role"
    );

    cluster.create(SECRET, "pk-polite/licence", json!({}));
    cluster.uninstall_package("pk-polite-team/x");
    eventually_contains(
        || cluster.condition(PACKAGE, "polite.1.0.0", "Serving"),
        "namespace \"pk-polite\", which still holds secrets",
    );
    eventually(|| cluster.exists(CRD, &crd_name(KIND)), false);
    cluster.delete(PACKAGE, "polite.1.0.0");
    eventually(|| cluster.exists(PACKAGE, "polite.1.0.0"), false);
    assert_eq!(cluster.get(CLUSTER_ROLE, NAME), theirs);
    assert!(
        cluster.exists(SECRET, "pk-polite/licence")
            && !cluster.exists(SECRET, "pk-polite/pk-polite")
    );
}

#[test]
fn only_a_cluster_administrator_publishes_it_and_only_where_no_team_is() {
    const KIND: Kind = Kind(V1, "lents", "Lent");
    let cluster = shared();
    let objects = release("pk-lent", KIND, "a");
    cluster.allow("pk-publisher", "coppice.dev/packages", "");
    let refusal =
        failure(cluster.run_publish("lent --version 1.0.0 --shared --as pk-publisher", &objects));
    assert_contains(&refusal, "only a cluster administrator");
    assert_contains(&refusal, "cannot create resource \"clusterrolebindings\"");
    let spec = json!({"package": "lent", "version": "1.0.0", "objects": objects, "shared": {"namespace": "pk-lent"}});
    let by_hand =
        cluster.as_user("pk-publisher").try_create(PACKAGE, "lent.1.0.0", json!({"spec": spec}));
    assert_refused(by_hand, 403, "only a cluster administrator");
    let unserved =
        json!({"apiVersion": "certs.example.org/v1", "kind": "Issuer", "metadata": {"name": "a"}});
    let refusal = failure(
        cluster.run_publish("lent --version 1.0.0 --shared", &[&objects[..], &[unserved]].concat()),
    );
    assert_contains(&refusal, "which the cluster does not serve");

    cluster.namespace("pk-lent");
    let team = cluster.admin_of("pk-lent", "pk-borrower");
    assert_contains(
        &failure(cluster.run_publish("lent --version 1.0.0 --shared", &objects)),
        "has a RoleBinding to admin or edit",
    );
    cluster.create(PACKAGE, "lent.1.0.0", json!({"spec": spec}));
    cluster.ask_for("pk-lent/x", "lent.1.0.0");
    assert_contains(&cluster.unready("pk-lent/x", "NamespaceOwned"), "for another namespace");
    assert!(!cluster.exists(CLUSTER_BINDING, "pk-lent"));

    // The shared cluster does not manage a namespace whose name begins with z.
    cluster.run_publish("lent --version 1.0.1 --shared --namespace z-lent", &objects).success();
    cluster.install_package("pk-lent/x", "lent.1.0.1");
    assert!(cluster.exists(DEPLOYMENT, "z-lent/pk-lent"));
    assert_eq!(cluster.get(CLUSTER_BINDING, "pk-lent")["subjects"][0]["namespace"], "z-lent");
    cluster
        .run_publish("lent --version 1.0.2 --shared --namespace pk-lent-next", &objects)
        .success();
    eventually(|| cluster.readiness(PACKAGE, "lent.1.0.2"), "True Published");
    assert_refused(
        team.try_create(ANCHOR, "pk-lent/pk-lent-next", json!({})),
        403,
        "no team may have it",
    );
}

#[test]
#[ignore = "takes minutes; .ci/slow runs it"]
fn a_shared_package_comes_upgrades_and_goes_with_a_kill_after_every_write() {
    const KIND: Kind = Kind(V1, "kills", "Kill");
    const NAME: &str = "killed";
    let mut cluster = Cluster::new();
    let (proxy, kubeconfig) = (
        Proxy::to(cluster.plane.admin()),
        cluster.plane.supervisor().dir().join("proxied.kubeconfig"),
    );
    let own = cluster.plane.admin().with_token(cluster.token("coppice-system", "coppice"));
    coppice_sandbox::Credentials { url: proxy.url.clone(), ..own }
        .write_kubeconfig(&kubeconfig)
        .unwrap();
    let flags = ["--kubeconfig", kubeconfig.to_str().unwrap(), "--crd-removal-grace=1s"];
    cluster.start_as_admin(&flags);
    cluster.namespace("killed-team");
    let mut second = release(NAME, KIND, "two");
    second[0] = with_versions(KIND, &["v2s*"]);
    second[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["required"] =
        json!(["a"]);
    cluster.run_publish("killed --version 1.0.0 --shared", &release(NAME, KIND, "one")).success();
    cluster.run_publish("killed --version 2.0.0 --shared", &second).success();

    let (api, fatal) = (Api::clone(&cluster), Arc::new(Mutex::new(Vec::<String>::new())));
    let until = |cluster: &mut Cluster, is_done: &dyn Fn() -> bool| loop {
        let pid = Pid::from_raw(cluster.controller.as_ref().unwrap().id().cast_signed()).unwrap();
        let (mut is_alive, noted) = (true, Arc::clone(&fatal));
        proxy.meddle(move |call| {
            let (mut fatal, target) = (noted.lock().unwrap(), call.target().to_owned());
            // A migration keeps no record of its progress, so each start rewrites the object again.
            let is_repeated = target.contains("/kills/mine") && fatal.last() == Some(&target);
            if !call.is_write() || !call.mentions("kill") || is_repeated {
                return Fate::Served;
            }
            if !std::mem::take(&mut is_alive) {
                return Fate::Lost;
            }
            fatal.push(target);
            kill_process(pid, Signal::KILL).unwrap();
            Fate::Unanswered
        });
        let mut is_dead = || cluster.controller.as_mut().unwrap().check().is_err();
        eventually(|| is_dead() || is_done(), true);
        proxy.mend();
        if !is_dead() {
            break;
        }
        let fatal = fatal.lock().unwrap().clone();
        assert!(fatal.len() < 120, "it makes no progress: {fatal:#?}");
        cluster.spawn(&flags);
    };
    api.ask_for("killed-team/x", "killed.1.0.0");
    until(&mut cluster, &|| api.readiness(INSTALL, "killed-team/x") == "True Ready");
    api.create_soon(KIND, "killed-team/mine", json!({"spec": {"a": "x"}}));
    cluster.coppice("package approve killed --version 2.0.0 --wait=false").success();
    until(&mut cluster, &|| {
        api.get(PACKAGE, "killed.1.0.0")["metadata"]["finalizers"].is_null()
            && api.get(CRD, &crd_name(KIND))["spec"]["versions"][1].is_null()
    });
    let v2 = Kind("example.com/v2", KIND.1, KIND.2);
    assert_eq!(
        (image(&api, NAME), text(&api.get(v2, "killed-team/mine")["spec"]["a"])),
        ("two".into(), "x".into())
    );
    api.delete(v2, "killed-team/mine");
    api.delete(INSTALL, "killed-team/x");
    until(&mut cluster, &|| {
        parts(&api, NAME) == 0
            && !api.exists(CRD, &crd_name(KIND))
            && api.get(PACKAGE, "killed.2.0.0")["metadata"]["finalizers"].is_null()
    });
    let kills = fatal.lock().unwrap().len();
    assert!(kills > 30, "only {kills} kills");
}

#[test]
fn no_team_may_have_a_second_namespace_in_which_the_release_has_an_account() {
    const KIND: Kind = Kind(V1, "agents", "Agent");
    let cluster = shared();
    let mut objects = release("pk-agent", KIND, "a");
    let metadata = json!({"name": "agent", "namespace": "pk-agent-second"});
    objects.push(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
    cluster.namespace("pk-agent-second");
    cluster.admin_of("pk-agent-second", "pk-agent");
    let refusal = failure(cluster.run_publish("agent --version 1.0.0 --shared", &objects));
    assert_contains(&refusal, "\"pk-agent-second\"");
    assert_contains(&refusal, "has a RoleBinding to admin or edit");

    cluster.publish("agent.1.0.0", &objects, json!({"shared": {"namespace": "pk-agent"}}));
    cluster.ask_for("pk-agent-second/x", "agent.1.0.0");
    assert_contains(&cluster.unready("pk-agent-second/x", "NamespaceOwned"), "\"pk-agent-second\"");
    assert!(!cluster.exists(CLUSTER_BINDING, "pk-agent"));
}
