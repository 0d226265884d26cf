//! `kubectl hns`

mod connection;
mod handover;
mod reading;
mod writing;

use crate::harness::*;

/// Checks the exit code and the reason.
#[track_caller]
fn assert_fails(output: Output, fragment: &str) {
    assert_eq!(output.code, Some(1), "{output:?}");
    assert_contains(&(output.stdout + &output.stderr), fragment);
}

#[track_caller]
fn data(output: Output) -> Value {
    serde_json::from_str(&output.success()).unwrap()
}

/// The words of each line, without the padding between columns.
fn words(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// Gives `user` a role in `namespace`, and waits until it holds in `descendant`.
fn grant(k: &Cluster, user: &str, role: &str, namespace: &str, descendant: &str) {
    k.bind(&format!("{namespace}/{user}"), role);
    eventually(
        || k.as_user(user).may("list", "hnc.x-k8s.io/subnamespaceanchors", descendant),
        true,
    );
}

/// A further role, under a name that the copy of the user's first binding does not have.
fn bind_again(k: &Cluster, user: &str, role: &str, namespace: &str) {
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [{"kind": "User", "name": user}]});
    k.create(BINDING, &format!("{namespace}/{user}-{role}"), binding);
}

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
        assert_fails(k.hns(args), fragment);
    }
}

#[test]
fn coppice_has_the_same_commands() {
    let k = shared();
    k.chain(&["g4", "g4-a"]);
    let coppice = |args: &[&str]| output(&mut k.command(COPPICE, args));
    eventually(|| coppice(&["tree", "g4"]).success(), "g4\n└── g4-a\n");
    assert_contains(&coppice(&["-n", "g4", "create", "g4-b"]).success(), "anchor in \"g4\"");
    assert_fails(coppice(&["describe", "g4-absent"]), "not found");
    let version = format!("kubectl-hns version {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(coppice(&["version"]).success(), version);
    assert_eq!(k.hns("version --kubeconfig /no/such/file").success(), version);
    let help = coppice(&["--help"]).success();
    ["install", "reparent"].into_iter().for_each(|command| assert_contains(&help, command));
}

#[test]
fn shells_and_kubectl_complete_commands_flags_and_values() {
    let scratch = tempfile::TempDir::new().unwrap();
    let bash = |program: &str, name: &str, typed: &str| {
        let script = format!(
            r#"source <("$0" completion bash); COMP_WORDS=({name} {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p {name} | sed 's/.*-F \([^ ]*\).*/\1/') {name} "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD-1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        output(std::process::Command::new("bash").args(["-c", &script, program])).success()
    };
    assert_eq!(bash(COPPICE, "coppice", "rep"), "reparent\n");
    assert_eq!(bash(COPPICE, "coppice", "create --names"), "--namespace\n");
    assert_eq!(bash(PLUGIN, "kubectl-hns", "config set-resource --mo"), "--mode\n");

    let completer = scratch.path().join("kubectl_complete-hns");
    std::os::unix::fs::symlink(PLUGIN, &completer).unwrap();
    for (typed, expected) in [
        ("re", "reparent\nrelease\n"),
        ("-n tree config d", "describe\ndelete-type\n"),
        ("create x --wa", "--wait\n"),
        ("set x --dry-run=s", "server\n"),
        ("tree -o ", "json\nyaml\n"),
    ] {
        let found = output(std::process::Command::new(&completer).args(typed.split(' ')));
        assert_eq!(found.success(), format!("{expected}:4\n"));
    }
}
