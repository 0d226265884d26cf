//! kubectl's connection flags, and what the server says on the side.

use std::{fs, net::TcpListener};

use tempfile::TempDir;

use super::*;

/// A namespace with a ServiceAccount that may read it. Returns the account's token.
fn reader(k: &Cluster, namespace: &str) -> String {
    k.namespace(namespace);
    k.create(ACCOUNT, &format!("{namespace}/reader"), json!({}));
    let user = format!("system:serviceaccount:{namespace}:reader");
    grant(k, &user, "view", namespace, namespace);
    k.token(namespace, "reader")
}

fn cluster_entry(k: &Cluster) -> Value {
    let kubeconfig: Value = serde_json::from_slice(&fs::read(k.kubeconfig("")).unwrap()).unwrap();
    kubeconfig["clusters"][0]["cluster"].clone()
}

#[test]
fn flags_alone_reach_a_cluster() {
    let (k, home) = (shared(), TempDir::new().unwrap());
    let (token, server) = (reader(k, "g10"), text(&cluster_entry(k)["server"]));
    let authority = home.path().join("ca.pem");
    let template =
        "{{(index (index .clusters 0).cluster \"certificate-authority-data\")|base64decode}}";
    let file = home.path().join("template");
    fs::write(&file, template).unwrap();
    let pem = k.kubectl(&format!("config view --raw -o go-template-file={}", file.display()));
    fs::write(&authority, pem.success()).unwrap();

    let hns = |flags: &str| {
        let args =
            format!("tree g10 -s {server} --cache-dir /nowhere --disable-compression {flags}");
        let mut command = k.command(PLUGIN, &args.split(' ').collect::<Vec<_>>());
        output(command.env_remove("KUBECONFIG").env("HOME", home.path()))
    };
    let trusting = format!("--token {token} --certificate-authority {}", authority.display());
    assert_eq!(hns(&trusting).success(), "g10\n");
    assert_eq!(hns(&format!("--token {token} --insecure-skip-tls-verify")).success(), "g10\n");
    assert_fails(hns(&format!("--token {token}")), "certificate");
    assert_fails(hns(&format!("{trusting} --tls-server-name other.test")), "other.test");
    assert_fails(
        hns(&format!("{trusting} --insecure-skip-tls-verify=true")),
        "cannot be used with",
    );
    assert_fails(hns("--token wrong --insecure-skip-tls-verify"), "Unauthorized");
    let absent = "--client-certificate /no/such.crt --client-key /no/such.key";
    assert_fails(hns(&format!("{trusting} {absent}")), "No such file");
}

#[test]
fn flags_choose_among_a_kubeconfigs_entries_and_exec_credentials_work() {
    let (k, scratch) = (shared(), TempDir::new().unwrap());
    let (token, version) = (reader(k, "g11"), "client.authentication.k8s.io/v1");
    let credential =
        json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}});
    let exec = json!({"apiVersion": version, "command": "echo", "args": [credential.to_string()], "interactiveMode": "Never"});
    // It accepts connections and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let kubeconfig = json!({
        "current-context": "broken",
        "contexts": [
            {"name": "broken", "context": {"cluster": "silent", "user": "wrong"}},
            {"name": "good", "context": {"cluster": "real", "user": "exec", "namespace": "g11"}},
        ],
        "clusters": [
            {"name": "real", "cluster": cluster_entry(k)},
            {"name": "silent", "cluster": {"server": format!("http://{}", silent.local_addr().unwrap())}},
        ],
        "users": [{"name": "exec", "user": {"exec": exec}}, {"name": "wrong", "user": {"token": "wrong"}}],
    });
    let file = scratch.path().join("kubeconfig");
    fs::write(&file, kubeconfig.to_string()).unwrap();
    let hns = |args: &str| k.hns(&format!("--kubeconfig {} {args}", file.display()));

    assert_contains(&hns("get sa --context good").success(), "reader");
    assert_eq!(hns("tree g11 --cluster real --user exec").success(), "g11\n");
    assert_eq!(hns(&format!("tree g11 --cluster real --token {token}")).success(), "g11\n");
    assert_fails(hns("tree g11 --context good --token wrong"), "Unauthorized");
    assert_fails(hns("tree g11 --request-timeout 200ms"), "no answer within 200ms");
    assert_contains(&hns("create g11-a -n g11 --dry-run=client -o yaml").success(), "name: g11-a");
    for entry in ["context", "cluster", "user"] {
        assert_fails(hns(&format!("tree g11 --{entry} x")), &format!("it has no {entry} \"x\""));
    }
}

#[test]
fn the_server_sees_who_is_impersonated_and_its_warnings_are_shown() {
    let k = shared();
    k.namespace("g12");
    let subjects = json!([{"kind": "Group", "name": "g12-editors"}]);
    let role = json!({"kind": "ClusterRole", "name": "edit"});
    k.create(BINDING, "g12/editors", json!({"roleRef": role, "subjects": subjects}));
    let rule = json!({"apiGroups": ["hnc.x-k8s.io"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["subnamespaceanchors"]});
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "g12"}}},
        "validations": [{"expression": "false", "messageExpression": r#"'uid "' + request.userInfo.uid + '"'"#}],
    });
    k.create(POLICY, "g12", json!({"spec": policy}));
    k.create(
        POLICY_BINDING,
        "g12",
        json!({"spec": {"policyName": "g12", "validationActions": ["Warn"]}}),
    );

    let create = "create g12-a -n g12 --dry-run=server --as g12-user --as-uid 42";
    let warned = || {
        let Output { code, stderr, .. } = k.hns(&format!("{create} --as-group g12-editors"));
        code == Some(0) && stderr.starts_with("Warning: ") && stderr.ends_with(": uid \"42\"\n")
    };
    eventually(warned, true);
    assert_fails(k.hns(create), "is forbidden");
    assert_fails(k.hns("tree g12 --as-group g12-editors"), "need --as");
}
