//! kubectl and Helm with a Namespace that is new, or one's own.

use tempfile::TempDir;

use super::*;
use crate::chart::helm_program;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

#[test]
fn apply_works_the_first_time_and_again() {
    let k = shared();
    let proxy = team(k, "pa", &["pa-own"]);
    k.namespace("pa-foreign");
    let apply = |how: &str, namespace: &str, labels: &str| {
        let manifests = format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}{labels}}}}}\n---\n\
             {{apiVersion: v1, kind: ConfigMap, metadata: {{name: app, namespace: {namespace}}}}}"
        );
        let files = folder(&[
            ("all.yaml", &format!("---\n{manifests}")),
            ("kustomization.yml", "resources: [all.yaml]"),
        ]);
        let target =
            if how.ends_with("-k") { files.path().into() } else { files.path().join("all.yaml") };
        proxy.kubectl(&format!("apply {how} {}", target.display()))
    };
    for (how, new) in
        [("-f", "pa-plain"), ("-k", "pa-kustomized"), ("--server-side -f", "pa-served")]
    {
        for namespace in [new, new, "pa-own"] {
            apply(how, namespace, "").success();
            assert_eq!(k.tenant_of(namespace), "pa");
            k.delete(CONFIG_MAP, &format!("{namespace}/app"));
        }
        assert_contains(&apply(how, "pa-foreign", "").stderr, "Forbidden");
        assert_contains(
            &apply(how, "pa-own", ", labels: {a: b}").stderr,
            r#"cannot patch resource "namespaces""#,
        );
    }
    assert_contains(
        &apply("--dry-run=server --server-side -f", "pa-dry", "").stdout,
        "namespace/pa-dry",
    );
    assert!(!k.exists(NAMESPACE, "pa-dry"));
    apply("--server-side -f", "pa-labelled", ", labels: {a: b}").success();
    assert_contains(&apply("--server-side -f", "pa-labelled", "").stderr, "cannot patch");

    // A tool that has lost access must not take its objects for deleted.
    assert_refused(
        proxy.call("GET", "/api/v1/namespaces/pa-foreign/pods/x", &Value::Null),
        403,
        "forbidden",
    );
    assert_refused(
        proxy.call("GET", "/api/v1/namespaces/pa-dry/pods/x", &Value::Null),
        404,
        r#"pods "x" not found"#,
    );
    proxy.kubectl("delete namespace pa-plain").success();
}

#[test]
fn helm_creates_a_namespace_or_takes_ones_own() {
    let k = shared();
    let proxy = team(k, "ph", &["ph-own"]);
    k.bind("ph-own/ph-member", "edit");
    k.wait_for_access("ph-member", &["ph-own"]);
    let chart = folder(&[
        ("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
        (
            "templates/map.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n",
        ),
    ]);
    let helm = |proxy: &Proxy, how: &str, release: &str, namespace: &str| {
        let args =
            format!("{how} {release} {} -n {namespace} --create-namespace", chart.path().display());
        output(&mut proxy.command(helm_program(), &args)).success();
        assert!(k.exists(CONFIG_MAP, &format!("{namespace}/{release}")));
    };
    let member = Proxy::start(k, "--as=ph-member");
    for (how, name) in
        [("install", "a"), ("upgrade --install", "b"), ("install --server-side=false", "c")]
    {
        helm(&proxy, how, name, &format!("ph-{name}"));
        helm(&proxy, how, name, "ph-own");
        helm(&member, how, &format!("member-{name}"), "ph-own");
    }
    let releases = output(&mut proxy.command(helm_program(), "list -A -q")).success();
    assert_eq!(releases.lines().count(), 9, "{releases}");
}
