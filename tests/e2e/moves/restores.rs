//! `--all-tenants` and `--only`

use super::*;

#[test]
fn a_lost_namespace_or_object_comes_back_into_the_living_team() {
    // A backup of every tenant must not meet the ones that other tests are moving.
    let (k, folder) = (exclusive(), TempDir::new().unwrap());
    let owner = k.tenant("living", json!({}));
    k.tenant("living-inner", json!({"parent": "living"}));
    for (parent, child) in [("living", "living-prod"), ("living-prod", "living-db")] {
        k.subnamespace(parent, child);
        k.config_map(
            &format!("{child}/{child}"),
            "saved",
            json!({"propagate.hnc.x-k8s.io/none": "true"}),
        );
    }
    let (all, backup) = (folder.path().display(), folder.path().join("living"));
    let saved = k.coppice(&format!("move --all-tenants --to-directory {all}"));
    assert_contains(&saved.stdout, "Backed up tenant living\n");
    assert!(!folder.path().join("living-inner").exists());
    assert_contains(
        &failure(k.coppice(&format!("move --from-directory {all}"))),
        "it holds a backup for each tenant",
    );
    let restore =
        |more: &str| k.coppice(&format!("move --yes --from-directory {} {more}", backup.display()));
    let value = |address: &str| text(&k.get(CONFIG_MAP, address)["data"]["k"]);

    k.hns("delete living-prod -n living -a").success();
    eventually(|| k.exists(ANCHOR, "living/living-prod"), false);
    for (flags, why) in [
        ("--only living-typo", "--only living-typo matches nothing in the backup"),
        ("--only living-db", "add --only living-prod"),
        ("--discard Namespace/living", "cannot leave out Namespace living"),
    ] {
        assert_contains(&failure(restore(flags)), why);
    }
    assert_contains(
        &restore("--only living-prod").success(),
        r#"the subnamespace "living-db" is not restored"#,
    );
    eventually(|| k.anchor_state("living/living-prod"), "Ok True Ready");
    eventually(|| owner.may("get", "/secrets", "living-prod"), true);
    assert_eq!(
        (value("living-prod/living-prod"), k.exists(NAMESPACE, "living-db")),
        ("saved".into(), false)
    );

    // As when a GitOps tool has created it again, empty.
    k.subnamespace("living-prod", "living-db");
    restore("--only living-db").success();
    assert_eq!(value("living-db/living-db"), "saved");

    let (address, only) = ("living-db/living-db", "--only ConfigMap/living-db/living-db");
    k.patch(CONFIG_MAP, address, json!({"data": {"k": "newer"}}));
    assert_contains(
        &restore("--only living-db").success(),
        "differs from the backup, and stays as it is",
    );
    assert_contains(&failure(restore(only)), "already exists on the target");
    assert_eq!(value(address), "newer");
    k.delete(CONFIG_MAP, address);
    restore(only).success();
    assert_eq!(value(address), "saved");
}
