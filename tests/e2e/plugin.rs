//! `kubectl hns`

use crate::harness::*;

#[test]
fn an_editor_creates_a_subnamespace_and_sees_the_tree() {
    let k = shared();
    k.chain(&["g1", "g1-prod", "g1-tools"]);
    k.bind("g1/g1-editor", "edit");
    eventually(|| k.as_user("g1-editor").may("get", "/pods", "g1-tools"), true);

    let created = k.hns("--as g1-editor create g1-dev -n g1").success();
    assert_eq!(
        created,
        "Successfully created \"g1-dev\" subnamespace anchor in \"g1\" namespace\n"
    );
    let expected = "\
g1
├── [s] g1-dev
└── g1-prod
    └── g1-tools

[s] indicates subnamespaces
";
    eventually(|| k.hns("tree g1 --as g1-editor").stdout, expected);
    assert_eq!(k.hns("-n other tree g1").success(), expected);
    assert_eq!(k.hns("tree g1-tools g1-dev").success(), "g1-tools\ng1-dev\n");
}

#[test]
fn the_whole_forest_shows_orphans_with_their_conditions() {
    let k = shared();
    k.create(
        NAMESPACE,
        "g2-orphan",
        json!({"metadata": {"annotations": {SUBNAMESPACE_OF: "g2-gone"}}}),
    );
    eventually(|| k.conditions("g2-orphan").is_empty(), false);
    let tree = k.hns("tree g2-orphan").success();
    assert!(
        tree.starts_with(
            "g2-orphan (1,2)\n\nConditions:\n1) ActivitiesHalted (ParentMissing): Parent"
        ),
        "{tree}"
    );
    let forest = k.hns("tree -A").success();
    assert_contains(&forest, "\ng2-orphan (");
    assert_contains(&forest, "\nkube-system\n");
}

#[test]
fn failures_exit_with_one_and_give_the_reason() {
    let k = shared();
    for (args, fragment) in [
        (
            "create g3 -n default --as g3-nobody",
            "Could not create subnamespace anchor.\nReason: subnamespaceanchors.hnc.x-k8s.io is forbidden",
        ),
        ("create Not_A_Name -n default", "not a valid namespace name"),
        ("tree g3-absent", "namespace \"g3-absent\" not found"),
        ("tree default --as g3-nobody", "is forbidden"),
        ("tree", "required arguments were not provided"),
    ] {
        let Output { code, stdout, stderr } = k.hns(args);
        assert_contains(&(stdout + &stderr), fragment);
        assert_eq!(code, Some(1));
    }
}
