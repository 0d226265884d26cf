//! The steps in docs/capsule.md, as they are written, on a stand-in for what Capsule leaves in a
//! cluster. Its controller and webhooks do not run; the garbage collector does.

use std::{env, path::Path};

use super::*;

const GUIDE: &str = include_str!("../../../docs/capsule.md");
const CAPSULE: &str = "capsule.clastix.io/v1beta2";
const OLD_TENANT: Kind = Kind(CAPSULE, "tenants", "Tenant");
const OLD_OWNER: Kind = Kind(CAPSULE, "tenantowners", "TenantOwner");
const POOL: Kind = Kind(CAPSULE, "resourcepools", "ResourcePool");
const RESOURCE: Kind = Kind(CAPSULE, "globaltenantresources", "GlobalTenantResource");
const PROVISIONERS: Kind = Kind(BINDING.0, "clusterrolebindings", "ClusterRoleBinding");
const OLD_BINDING: &str = "capsule:managed:1f";

fn install_capsule(cluster: &Cluster) {
    for kind @ Kind(_, plural, name) in [OLD_TENANT, OLD_OWNER, POOL, RESOURCE] {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let spec = json!({
            "group": "capsule.clastix.io",
            "scope": "Cluster",
            "names": {"plural": plural, "kind": name},
            "versions": [{"name": "v1beta2", "served": true, "storage": true, "schema": schema}],
        });
        cluster.create(CRD, &format!("{plural}.capsule.clastix.io"), json!({"spec": spec}));
        eventually(|| cluster.dry_run().try_create(kind, "probe", json!({})).is_ok(), true);
    }
    cluster.namespace("capsule-system");
    let deployment = "create deployment capsule-controller-manager -n capsule-system --image=none";
    cluster.kubectl(deployment).success();
    let role = "capsule-namespace-provisioner";
    cluster.create(PROVISIONERS, role, json!({"roleRef": {"kind": "ClusterRole", "name": role}}));
    cluster.create(VALIDATING, "capsule-validating-webhook-configuration", json!({}));
    cluster.create(MUTATING, "capsule-mutating-webhook-configuration", json!({}));
}

/// A Tenant with its namespaces, each of which holds a RoleBinding of the same name for the owner.
fn old_tenant(cluster: &Cluster, name: &str, mut spec: Value, namespaces: &[&str]) {
    let owner = json!({"kind": "User", "name": format!("{name}-owner")});
    spec["owners"] = json!([owner]);
    let metadata = json!({"finalizers": ["controller.projectcapsule.dev/finalize"]});
    let tenant = cluster.create(OLD_TENANT, name, json!({"metadata": metadata, "spec": spec}));
    let uid = &tenant["metadata"]["uid"];
    let metadata = json!({
        "labels": {"capsule.clastix.io/tenant": name},
        "ownerReferences": [{"apiVersion": CAPSULE, "kind": "Tenant", "name": name, "uid": uid}],
    });
    for namespace in namespaces {
        cluster.create(NAMESPACE, namespace, json!({"metadata": metadata}));
        let role = json!({"kind": "ClusterRole", "name": "admin"});
        let binding = json!({"metadata": metadata, "roleRef": role, "subjects": [owner]});
        cluster.create(BINDING, &format!("{namespace}/{OLD_BINDING}"), binding);
    }
}

/// Runs the commands under these steps' headings in one shell, which stops at a failure.
fn follow(cluster: &Cluster, steps: &[u8]) -> Output {
    let commands = |step: &u8| {
        let (_, section) = GUIDE.split_once(&format!("\n### {step}. ")).unwrap();
        section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0
    };
    let folders =
        [Path::new(COPPICE), &binaries().kubectl].map(|file| file.parent().unwrap().into());
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(folders.into_iter().chain(env::split_paths(&path))).unwrap();
    let mut shell =
        cluster.command("sh", &["-ec", &steps.iter().map(commands).collect::<String>()]);
    output(shell.env("PATH", path).current_dir(cluster.plane.supervisor().dir()))
}

#[test]
fn the_guide_moves_every_namespace_and_loses_none() {
    let mut cluster = Cluster::new();
    cluster.start(&[]);
    let import = || output(&mut cluster.command(COPPICE, &["import", "capsule"]));
    assert_contains(&import().stderr, "this cluster has no kinds in capsule.clastix.io");

    install_capsule(&cluster);
    let full = json!({"namespaceOptions": {"quota": 2}, "forceTenantPrefix": true});
    old_tenant(&cluster, "oak", full, &["oak-dev", "acorn"]);
    old_tenant(&cluster, "elm", json!({}), &["elm"]);
    old_tenant(&cluster, "fir", json!({"cordoned": true}), &["fir", "fir-dev"]);
    old_tenant(&cluster, "yew", json!({}), &["yew-dev"]);
    old_tenant(&cluster, "ash", json!({}), &["ash-dev"]);
    cluster.namespace("yew");
    cluster.subnamespace("oak-dev", "oak-sub");
    let labels = json!({"projectcapsule.dev/tenant": "oak"});
    let spec = json!({"kind": "User", "name": "gardener", "aggregate": true});
    cluster.create(OLD_OWNER, "gardener", json!({"metadata": {"labels": labels}, "spec": spec}));

    // What the guide guards against.
    cluster.patch(OLD_TENANT, "ash", json!({"metadata": {"finalizers": null}}));
    cluster.delete(OLD_TENANT, "ash");
    eventually(|| cluster.exists(NAMESPACE, "ash-dev"), false);

    cluster.create(POOL, "spare", json!({}));
    let refused = import();
    assert_eq!((refused.code, refused.stdout.as_str()), (Some(1), ""));
    assert_contains(&refused.stderr, "unsupported: ResourcePool/spare");
    cluster.delete(POOL, "spare");

    let labels = json!({"shared": "yes"});
    cluster.create(SECRET, "capsule-system/pull", json!({"metadata": {"labels": labels}}));
    cluster.create(SECRET, "capsule-system/private", json!({}));
    let selector = json!({"matchLabels": labels});
    let source = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "capsule-system", "selector": selector});
    cluster.create(
        RESOURCE,
        "pull",
        json!({"spec": {"resources": [{"namespacedItems": [source]}]}}),
    );
    let copying = import().success();
    assert!(copying.contains("name: pull") && !copying.contains("private"), "{copying}");
    cluster.delete(RESOURCE, "pull");

    let first = import().success();
    follow(&cluster, &[1, 2]).success();
    let members = [
        ("oak", "oak"),
        ("oak-dev", "oak"),
        ("oak-sub", "oak"),
        ("acorn", "oak"),
        ("elm", "elm"),
        ("fir-root", "fir"),
        ("fir", "fir"),
        ("fir-dev", "fir"),
        ("yew-dev", "yew"),
        ("yew", ""),
    ];
    for (namespace, tenant) in members {
        eventually(|| cluster.tenant_of(namespace), tenant);
    }
    assert_eq!(import().success(), first);
    follow(&cluster, &[2]).success();

    // The last step does nothing while a namespace would go with it.
    follow(&cluster, &[3]).success();
    assert_contains(&follow(&cluster, &[5]).stdout, "go back to step 4");
    assert!(cluster.exists(OLD_TENANT, "oak"));

    follow(&cluster, &[4, 5]).success();
    eventually(|| cluster.exists(CRD, "tenants.capsule.clastix.io"), false);
    for (namespace, tenant) in members {
        eventually(|| cluster.exists(BINDING, &format!("{namespace}/{OLD_BINDING}")), false);
        assert_eq!(cluster.get(NAMESPACE, namespace)["status"]["phase"], "Active");
        let owner = cluster.as_user(&format!("{tenant}-owner"));
        eventually(|| owner.may("get", "/secrets", namespace), !tenant.is_empty());
    }
    eventually(
        || cluster.get(TENANT_OWNER, "gardener")["status"]["tenants"].take(),
        json!(["oak"]),
    );
    assert!(cluster.as_user("gardener").may("delete", "/namespaces", "acorn"));
    assert!(!cluster.as_user("yew-owner").may("get", "/secrets", "yew"));
}
