//! What a tenant's guardrails refuse, and what they leave alone.

mod classes;
mod cordon;
mod gateways;
mod limits;
mod metadata;
mod network;
mod outage;
mod workloads;

use crate::harness::*;

const CLAIM: Kind = Kind("v1", "persistentvolumeclaims", "PersistentVolumeClaim");
const INGRESS: Kind = Kind("networking.k8s.io/v1", "ingresses", "Ingress");

/// A tenant whose owner may do anything in its namespaces, so that only admission can refuse them.
#[track_caller]
fn team(k: &Api, name: &str, mut spec: Value) -> Api {
    let subjects = json!([{"kind": "User", "name": format!("{name}-owner")}]);
    spec["additionalRoleBindings"] =
        json!([{"clusterRoleName": "cluster-admin", "subjects": subjects}]);
    let owner = k.tenant(name, spec);
    eventually(
        || owner.may("*", "*/*", name) && k.exists(ACCOUNT, &format!("{name}/default")),
        true,
    );
    owner
}

/// Changes a tenant's spec.
#[track_caller]
fn amend(k: &Api, name: &str, spec: Value) {
    k.patch(TENANT, name, json!({"spec": spec}));
}

/// Waits until the API server has put a new rule in force.
#[track_caller]
fn until_refused(mut attempt: impl FnMut() -> Result<Value, Refusal>, fragment: &str) {
    let message = |result: Result<Value, Refusal>| result.err().map(|refusal| refusal.message);
    let outcome = || match message(attempt()) {
        Some(message) if message.contains(fragment) => None,
        other => Some(other),
    };
    eventually(outcome, None);
}

#[track_caller]
fn assert_denied(result: Result<Value, Refusal>, fragment: &str) {
    assert_refused(result, 403, fragment);
}

fn container(name: &str, image: &str) -> Value {
    json!({"name": name, "image": image})
}

/// With these further fields in its spec.
fn pod(image: &str, mut spec: Value) -> Value {
    spec["containers"] = json!([container("main", image)]);
    json!({"spec": spec})
}

fn claim(class: Option<&str>) -> Value {
    let resources = json!({"requests": {"storage": "1Gi"}});
    json!({"spec": {"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": resources}})
}

fn service(mut spec: Value) -> Value {
    spec["ports"] = json!([{"port": 80}]);
    json!({"spec": spec})
}

fn ingress(hosts: &[&str]) -> Value {
    json!({"spec": {"rules": hosts.iter().map(|host| json!({"host": host})).collect::<Value>()}})
}

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn labelled(key: &str, value: impl Into<Value>) -> Value {
    json!({"metadata": {"labels": {key: value.into()}}})
}

fn annotated(key: &str, value: impl Into<Value>) -> Value {
    json!({"metadata": {"annotations": {key: value.into()}}})
}

#[test]
fn every_tenant_around_a_namespace_has_its_say() {
    let k = shared();
    let registries = |names: &[&str]| json!({"containerRegistries": {"allowed": names}});
    let outer = team(k, "gr-outer", registries(&["both.example", "outer.example"]));
    let nested = json!({"parent": "gr-outer", "ingressOptions": {"allowWildcardHostnames": true}});
    let inner = team(k, "gr-inner", with(registries(&["both.example", "inner.example"]), nested));
    inner.subnamespace("gr-inner", "gr-inner-sub");
    eventually(|| k.exists(ACCOUNT, "gr-inner-sub/default"), true);
    eventually(|| outer.may("create", "/pods", "gr-inner-sub"), true);

    let run = |namespace: &str, registry: &str| {
        let pod = pod(&format!("{registry}/app"), json!({}));
        outer.dry_run().try_create(POD, &format!("{namespace}/p"), pod)
    };
    for namespace in ["gr-inner", "gr-inner-sub"] {
        run(namespace, "both.example").unwrap();
        assert_denied(run(namespace, "inner.example"), r#"tenant "gr-outer" does not allow"#);
        assert_denied(run(namespace, "outer.example"), r#"tenant "gr-inner" does not allow"#);
    }
    run("gr-outer", "outer.example").unwrap();
    assert_denied(
        inner.dry_run().try_create(INGRESS, "gr-inner/i", ingress(&["*.example.com"])),
        r#"tenant "gr-outer" does not allow the wildcard"#,
    );
}

#[test]
fn a_copy_is_no_way_round_a_nested_tenants_rules() {
    let k = shared();
    let owner = team(k, "gr-source", json!({}));
    let options = json!({"allowedServices": {"externalName": false}, "forbiddenLabels": {"deniedRegex": "[.]io/"}});
    team(k, "gr-target", json!({"parent": "gr-source", "serviceOptions": options}));

    let alias = json!({"spec": {"type": "ExternalName", "externalName": "example.com"}});
    owner.create(SERVICE, "gr-source/alias", alias);
    owner.create(SERVICE, "gr-source/plain", service(json!({})));
    eventually(|| k.origin(SERVICE, "gr-target/plain"), "gr-source");
    let reported = || k.events("gr-source") + &k.events("gr-target");
    eventually(|| reported().contains("does not allow the Service type"), true);
    assert_eq!(k.origin(SERVICE, "gr-target/alias"), "none");
    owner.delete(SERVICE, "gr-source/alias");
}

#[test]
fn a_namespace_outside_every_tenant_is_passed_by() {
    let k = shared();
    // Without the label, even the annotation of a rule does nothing.
    let rule = annotated("gr.guardrails.coppice.dev/no-wildcard-hostnames", "true");
    k.exempt().create(NAMESPACE, "gr-plain", rule);
    k.dry_run().create(INGRESS, "gr-plain/i", ingress(&["*.example.com"]));
}

#[test]
fn the_server_stores_the_policies_as_they_are_and_finds_no_fault_with_their_types() {
    let k = shared();
    // The sandbox's own controller manager does not check types.
    let kubeconfig = format!("--kubeconfig={}", k.plane.kubeconfig().display());
    let only = "--controllers=validatingadmissionpolicy-status-controller";
    let flags = [&kubeconfig, only, "--leader-elect=false", "--secure-port=0"];
    let mut checker = k.command(&binaries().controller_manager, &flags);
    let _checker = k.plane.supervisor().spawn("type-checker", &mut checker).unwrap();

    let report = output(&mut k.command(COPPICE, &["doctor"])).stdout;
    assert_contains(&report, "all are present and in step");
    for name in ["pods", "placement", "claims", "ingresses", "services", "namespaces", "cordon"] {
        let twin = format!("gr-types-{name}");
        let spec = k.get(POLICY, &format!("coppice-guardrail-{name}"))["spec"].take();
        k.create(POLICY, &twin, json!({"spec": checkable(spec)}));
        let status = || k.get(POLICY, &twin)["status"].take();
        eventually(|| status()["observedGeneration"].is_number(), true);
        assert_eq!(status()["typeChecking"]["expressionWarnings"], Value::Null, "{name}");
        k.delete(POLICY, &twin);
    }
}

/// The checker passes over a rule with a wildcard version, and says nothing about variables.
fn checkable(mut spec: Value) -> Value {
    for rule in spec["matchConstraints"]["resourceRules"].as_array_mut().unwrap() {
        rule["apiVersions"] = json!(["v1"]);
    }
    // The checker compiles all variables again for each validation, so there is only one.
    let of = |field: &str| Vec::from_iter(spec[field].as_array().unwrap().iter().cloned());
    let expressions = [of("variables"), of("validations")].concat();
    let expressions =
        expressions.iter().flat_map(|it| [&it["expression"], &it["messageExpression"]]);
    let all = Vec::from_iter(expressions.filter_map(|it| Some(format!("dyn({})", it.as_str()?))));
    spec["validations"] = json!([{"expression": format!("size([{}]) > 0", all.join(", "))}]);
    spec
}
