//! Packages that are too large for one object.

use super::*;

#[test]
fn a_large_package_is_stored_in_parts_and_used_only_when_whole() {
    const KINDS: [Kind; 3] = [
        Kind(V1, "largeas", "LargeA"),
        Kind(V1, "largebs", "LargeB"),
        Kind(V1, "largecs", "LargeC"),
    ];
    const PACKAGE_NAME: &str = "large.1.0.0";
    let cluster = shared();
    let objects = KINDS.map(|kind| {
        let mut crd = crd(kind, &["a"]);
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] =
            json!(noise(400_000 + kind.1.len()));
        crd
    });
    let publish = || cluster.run_publish("large --version 1.0.0", &objects).success();
    assert_eq!(publish(), "Published large 1.0.0\n");
    assert_eq!(publish(), "large 1.0.0 is already published\n");
    let package = cluster.get(PACKAGE, PACKAGE_NAME);
    let parts =
        Vec::from_iter(package["spec"]["content"]["parts"].as_array().unwrap().iter().map(text));
    let sizes = parts
        .iter()
        .map(|name| cluster.get(PART, name))
        .chain([package.clone()])
        .map(|it| it.to_string().len());
    assert!(parts.len() > 1 && sizes.max() < Some(256 << 10));

    // As if `publish` had been interrupted.
    cluster.delete(PART, &parts[1]);
    eventually(|| cluster.readiness(PACKAGE, PACKAGE_NAME), "False Incomplete");
    cluster.ask_for("pk-large/x", PACKAGE_NAME);
    assert_contains(&cluster.unready("pk-large/x", "PackageIncomplete"), "publish it again");
    assert!(!cluster.exists(CRD, &crd_name(KINDS[0])));

    assert_eq!(publish(), "Published large 1.0.0\n");
    eventually(|| cluster.readiness(INSTALL, "pk-large/x"), "True Ready");
    assert_eq!(
        cluster.get(CRD, &crd_name(KINDS[2]))["spec"]["versions"],
        objects[2]["spec"]["versions"]
    );
    assert_eq!(
        cluster.coppice("package diff large 1.0.0 1.0.0").success(),
        "Nothing is in the way\n"
    );

    cluster.uninstall_package("pk-large/x");
    cluster.delete(PACKAGE, PACKAGE_NAME);
    eventually(|| parts.iter().any(|name| cluster.exists(PART, name)), false);
}
