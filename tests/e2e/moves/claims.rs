//! Claims on a shared package, whose controller stays where it is.

use super::*;

#[test]
fn a_move_carries_a_claim_with_its_parts_and_pauses_nobodys_controller() {
    const KIND: Kind = Kind(V1, "commons", "Common");
    let pair @ Pair { source, target } = pair();
    let mut objects = [vec![crd(KIND, &["size"])], cluster_operator("commons", KIND, "a")].concat();
    for name in ["a", "b"] {
        objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"k": "x".repeat(600_000)}}));
    }
    for version in ["1.0.0", "2.0.0"] {
        source.run_publish(&format!("commons --version {version} --shared"), &objects).success();
    }
    source.install_package("commons-staying/x", "commons.2.0.0");
    source.install_package("commons-leaving/x", "commons.1.0.0");
    let object =
        json!({"metadata": {"finalizers": ["example.com/real-thing"]}, "spec": {"size": "xl"}});
    source.create_soon(KIND, "commons-leaving/mine", object);
    let controller = source.get(DEPLOYMENT, "commons/commons");

    assert_contains(
        &failure(pair.run("commons --dry-run")),
        "belongs to the shared controller of commons",
    );
    assert_contains(
        &failure(pair.run("commons-leaving --dry-run")),
        "a shared controller, which no move pauses",
    );
    pair.run("commons-leaving --yes --controller-stopped commons.example.com").success();
    assert_eq!(source.get(DEPLOYMENT, "commons/commons"), controller);
    assert_eq!(source.readiness(INSTALL, "commons-staying/x"), "True Ready");
    eventually(|| target.readiness(INSTALL, "commons-leaving/x"), "True Ready");
    assert_eq!(target.get(INSTALL, "commons-leaving/x")["status"]["servedBy"]["version"], "2.0.0");
    assert_eq!(target.get(KIND, "commons-leaving/mine")["spec"]["size"], "xl");
    assert_eq!(target.get(DEPLOYMENT, "commons/commons")["spec"], controller["spec"]);
}
