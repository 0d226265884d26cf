//! `tree -A`, `describe`, `get` and `hrq`

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc::{Receiver, channel},
    thread,
    time::Duration,
};

use super::*;

/// A command that runs until it is dropped.
struct Watching(Child, Receiver<String>);

impl Watching {
    fn start(k: &Cluster, args: &str) -> Self {
        let mut command = k.command(PLUGIN, &args.split(' ').collect::<Vec<_>>());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, receiver)) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), channel());
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self(child, receiver)
    }

    #[track_caller]
    fn expect(&self, start: &str) {
        let line = self.1.recv_timeout(Duration::from_secs(120)).unwrap();
        assert!(words(&line)[0].starts_with(start), "{line:?} does not start with {start:?}");
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn own_config_map(k: &Cluster, address: &str) {
    k.config_map(address, "v", json!({"propagate.hnc.x-k8s.io/none": "true"}));
}

#[test]
fn without_cluster_wide_rights_the_forest_is_the_callers_own_tree() {
    let k = shared();
    k.chain(&["g30", "g30-team", "g30-a"]);
    k.chain(&["g30-team", "g30-b"]);
    grant(k, "g30-viewer", "view", "g30-team", "g30-a");
    let tree = "tree -A -n g30-a --as g30-viewer";
    eventually(|| k.hns(tree).stdout, "g30-team\n├── g30-a\n└── g30-b\n");
    let notes = k.hns(tree).stderr;
    assert_contains(&notes, "only the tree around namespace \"g30-a\"");
    assert_contains(&notes, "has the parent \"g30\", which you may not read");

    let found = data(k.hns("tree g30-team -o json"));
    assert_eq!(found["namespaces"]["g30-team"]["children"], json!(["g30-a", "g30-b"]));
    assert_eq!(found["namespaces"].as_object().unwrap().len(), 3);
}

#[test]
fn describe_has_hncs_layout() {
    let k = shared();
    k.chain(&["g31", "g31-team", "g31-prod"]);
    k.subnamespace("g31-team", "g31-dev");
    grant(k, "g31-viewer", "view", "g31-team", "g31-team");
    let expected = "\
Hierarchy configuration for namespace g31-team
  Parent: g31
  Children:
  - g31-dev (subnamespace)
  - g31-prod
  Allows Cascading Deletion: false
  No conditions

No recent HNC events for objects in this namespace
";
    eventually(|| k.hns("describe g31-team --as g31-viewer").stdout, expected);
    let children =
        json!([{"name": "g31-dev", "anchor": "Ok"}, {"name": "g31-prod", "anchor": null}]);
    assert_eq!(data(k.hns("describe g31-team -o json"))["children"], children);

    for (name, year, source) in
        [("old", 2001, "hnc.x-k8s.io"), ("new", 2002, "hnc.x-k8s.io"), ("foreign", 2003, "other")]
    {
        let event = json!({
            "involvedObject": {"kind": "Secret", "namespace": "g31-prod", "name": "s"},
            "source": {"component": source}, "reason": "Why", "message": format!("{name}\x1b"),
            "lastTimestamp": format!("{year}-01-01T00:00:00Z"),
        });
        k.create(EVENT, &format!("g31-prod/{name}"), event);
    }
    let lines = words(&k.hns("describe g31-prod").success());
    let [.., headings, event] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!(headings, "Last Seen Reason Object Message");
    assert!(event.ends_with(" Why secret/s new\u{fffd}"), "{event}");

    k.delete(NAMESPACE, "g31");
    let halted = "  Conditions:\n  - ActivitiesHalted (ParentMissing): ";
    eventually(|| k.hns("describe g31-team").stdout.contains(halted), true);
}

#[test]
fn get_lists_a_subtree_with_the_callers_own_rights() {
    let k = shared();
    k.chain(&["g32", "g32-team", "g32-a"]);
    ["g32/above", "g32-team/y", "g32-a/z", "g32-a/x"]
        .into_iter()
        .for_each(|at| own_config_map(k, at));
    k.label(CONFIG_MAP, "g32-a/z", "g32", Some("yes"));
    grant(k, "g32-viewer", "view", "g32-team", "g32-a");
    let rows = |args: &str| -> Vec<String> {
        let without_age = |line: &String| line.rsplit_once(' ').unwrap().0.to_owned();
        words(&k.hns(args).success()).iter().map(without_age).collect()
    };
    let all = ["NAMESPACE NAME DATA", "g32-a x 1", "g32-a z 1", "g32-team y 1"];
    eventually(|| rows("--namespace g32-team get configmap --as g32-viewer"), all);
    assert_eq!(rows("get cm -n g32-team"), all);
    assert_eq!(rows("get ConfigMap -A -l g32=yes"), ["NAMESPACE NAME DATA", "g32-a z 1"]);
    let item = &data(k.hns("get cm -n g32-team -o json --as g32-viewer"))["items"][2];
    assert_eq!(
        [&item["kind"], &item["metadata"]["name"], &item["data"]["k"]],
        ["ConfigMap", "y", "v"]
    );
    for name in ["deployments.apps", "apps.deployments"] {
        assert_eq!(k.hns(&format!("get {name} -n g32")).stderr, "No resources found\n");
    }

    assert_fails(k.hns("get secrets -n g32-team --as g32-viewer"), "secrets is forbidden");
    assert_fails(k.hns("get cm -A --as g32-viewer"), "at the cluster scope");
    assert_fails(k.hns("get nodes"), "nodes are not namespaced");
    assert_fails(k.hns("get gnomes"), "doesn't have a resource type \"gnomes\"");
    assert_fails(k.hns("get cm -n g32-absent"), "namespace \"g32-absent\" not found");

    bind_again(k, "g32-viewer", "edit", "g32-a");
    k.create(SECRET, "g32-a/visible", json!({}));
    let partial = || k.hns("get secrets -n g32-team --as g32-viewer");
    eventually(|| partial().stdout.contains("visible"), true);
    assert_contains(&partial().stderr, "Warning: secrets is forbidden");
}

#[test]
fn get_watches_a_subtree() {
    let k = shared();
    k.chain(&["g33", "g33-team", "g33-a"]);
    own_config_map(k, "g33-team/first");
    grant(k, "g33-viewer", "view", "g33-team", "g33-a");
    eventually(|| k.hierarchy("g33-team")["status"]["children"].take(), json!(["g33-a"]));
    let watching = Watching::start(k, "get cm -w -n g33-team --as g33-viewer");
    watching.expect("NAMESPACE NAME DATA AGE");
    watching.expect("g33-team first 1");
    own_config_map(k, "g33/outside");
    own_config_map(k, "g33-a/second");
    watching.expect("g33-a second 1");
    k.patch(CONFIG_MAP, "g33-a/second", json!({"data": {"more": "v"}}));
    watching.expect("g33-a second 2");

    let from_nothing = Watching::start(k, "get secrets -w -n g33-team");
    k.create(SECRET, "g33-a/late", json!({}));
    from_nothing.expect("NAMESPACE NAME TYPE");
    from_nothing.expect("g33-a late Opaque");
}

#[test]
fn a_large_subtree_is_picked_out_of_one_list_and_watch() {
    let k = shared();
    ["g34", "g34-outside"].into_iter().for_each(|name| k.namespace(name));
    (0..65).for_each(|i| drop(k.create(ANCHOR, &format!("g34/g34-{i}"), json!({}))));
    eventually(|| k.list(ANCHOR, "g34").iter().all(|a| a["status"]["status"] == "Ok"), true);
    ["g34-outside/first", "g34-64/first"].into_iter().for_each(|at| own_config_map(k, at));
    let watching = Watching::start(k, "get cm -w -n g34");
    watching.expect("NAMESPACE");
    watching.expect("g34-64 first");
    ["g34-outside/second", "g34-0/second"].into_iter().for_each(|at| own_config_map(k, at));
    watching.expect("g34-0 second");
}

#[test]
fn hrq_shows_usage_and_what_binds_a_child() {
    let k = shared();
    k.chain(&["g35", "g35-team", "g35-a"]);
    assert_fails(k.hns("hrq -n g35-a"), "No resources found");
    grant(k, "g35-viewer", "view", "g35-team", "g35-a");
    for address in ["g35/one", "g35/two", "g35/three", "g35-a/own"] {
        k.create(
            SECRET,
            address,
            json!({"metadata": {"annotations": {"propagate.hnc.x-k8s.io/none": "true"}}}),
        );
    }
    let hard = json!({"secrets": "5", "limits.cpu": "2"});
    k.create(QUOTA, "g35/org", json!({"metadata": {"labels": {"a": "b"}}, "spec": {"hard": hard}}));
    k.create(QUOTA, "g35-team/team", json!({"spec": {"hard": {"secrets": "4"}}}));
    let shown = |args: &str| words(&k.hns(args).stdout).join("\n");

    eventually(
        || shown("hrq -n g35 --show-labels").ends_with("secrets: 4/5 limits.cpu: 0/2 a=b"),
        true,
    );
    assert!(shown("hrq org -n g35").starts_with("NAME AGE REQUEST LIMIT\norg "));
    assert_contains(&shown("hrq -A"), "\ng35-team team ");
    assert_fails(k.hns("hrq other -n g35"), "\"other\" not found");

    let heading = "Limits that bind namespace g35-a:\nRESOURCE QUOTA USED HARD HEADROOM";
    let exact = format!("{heading}\nlimits.cpu g35/org 0 2 2\nsecrets g35/org 4 5 1");
    eventually(|| shown("hrq -n g35-a"), exact);
    assert_eq!(data(k.hns("hrq -n g35-a -o json"))["headroom"]["limits"][1]["headroom"], "1");
    let bounded = format!(
        "{heading}\nlimits.cpu <unreadable> 0 here 2 at most 2\nsecrets g35-team/team 1 4 at most 3\n\n\
         You may not read the quotas in g35. What other namespaces use of those is not counted here."
    );
    eventually(|| shown("hrq -n g35-a --as g35-viewer"), bounded);
}
