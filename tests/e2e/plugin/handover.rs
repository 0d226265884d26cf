//! `reparent`, `adopt` and `release`

use super::*;

const PREVIOUS_PARENT: &str = "coppice.dev/previous-parent";
const TIER: &str = "team.example.com/tier";

/// A root with the children `-from` and `-to`, and an administrator who may patch namespaces.
struct Family {
    k: &'static Cluster,
    root: String,
    from: String,
    to: String,
}

fn spec() -> Value {
    json!({"labels": [{"key": TIER, "value": "gold"}]})
}

impl Family {
    fn new(root: &str) -> Self {
        let (k, from, to) = (shared(), format!("{root}-from"), format!("{root}-to"));
        k.chain(&[root, &from]);
        k.chain(&[root, &to]);
        let family = Self { k, root: root.into(), from, to };
        grant(k, root, "admin", root, &family.to);
        family.let_patch(root);
        family
    }

    fn let_patch(&self, user: &str) {
        let (k, name) = (self.k, format!("{user}-patch"));
        let address = format!("{}/{name}", self.root);
        let rules = json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["patch"]}]);
        k.create(ROLE, &address, json!({"rules": rules}));
        let (role, subjects) =
            (json!({"kind": "Role", "name": name}), json!([{"kind": "User", "name": user}]));
        k.create(BINDING, &address, json!({"roleRef": role, "subjects": subjects}));
    }

    /// A subnamespace of `from` with a managed label. Returns its name and uid.
    fn child(&self, suffix: &str) -> (String, String) {
        let (k, name) = (self.k, format!("{}-{suffix}", self.root));
        k.create(ANCHOR, &format!("{}/{name}", self.from), json!({"spec": spec()}));
        eventually(|| k.anchor_state(&format!("{}/{name}", self.from)), "Ok True Ready");
        self.until_administered(&name);
        let uid = k.uid(NAMESPACE, &name);
        (name, uid)
    }

    fn until_administered(&self, name: &str) {
        let admin = self.k.as_user(&self.root);
        let may = |verb, resource| admin.may(verb, resource, name);
        eventually(|| may("patch", "/namespaces") && may("get", "/namespaces"), true);
    }

    fn hns(&self, args: &str) -> Output {
        self.k.hns(&format!("{args} --as {}", self.root))
    }

    /// The first `count` writes of a move from `from` to `to`.
    fn stage_move(&self, child: &str, count: usize) {
        let (k, Self { from, to, .. }) = (self.k, self);
        if count >= 1 {
            let annotations = json!({SUBNAMESPACE_OF: to, PREVIOUS_PARENT: from});
            k.patch(NAMESPACE, child, json!({"metadata": {"annotations": annotations}}));
            eventually(|| k.hierarchy(child)["spec"]["parent"].take(), json!(to));
        }
        if count >= 2 {
            k.create(ANCHOR, &format!("{to}/{child}"), json!({"spec": spec()}));
        }
        if count >= 3 {
            k.delete(ANCHOR, &format!("{from}/{child}"));
        }
    }

    /// The same namespace lives on under `parent`, with its label, and with no anchor but `anchored`.
    #[track_caller]
    fn assert_settled(&self, child: &str, uid: &str, parent: &str, anchored: bool) {
        let k = self.k;
        eventually(|| k.tree_labels(child).contains(&format!(" {parent}=1")), true);
        let mut holders = vec![&self.root, &self.from, &self.to];
        holders.retain(|holder| k.exists(ANCHOR, &format!("{holder}/{child}")));
        assert_eq!(holders, Vec::from_iter(anchored.then_some(parent)));
        if anchored {
            eventually(|| k.anchor_state(&format!("{parent}/{child}")), "Ok True Ready");
        }
        let metadata = &k.get(NAMESPACE, child)["metadata"];
        assert_eq!([&metadata["uid"], &metadata["labels"][TIER]], [uid, "gold"]);
        assert_eq!(metadata["deletionTimestamp"], Value::Null);
        assert_eq!(metadata["annotations"][SUBNAMESPACE_OF], json!(anchored.then_some(parent)));
        assert_eq!(metadata["annotations"][PREVIOUS_PARENT], Value::Null);
    }
}

#[test]
fn reparent_finishes_from_every_step() {
    let f = Family::new("g40");
    for done in 0..=3 {
        let (child, uid) = f.child(&done.to_string());
        f.k.subnamespace(&child, &format!("{child}-below"));
        f.stage_move(&child, done);
        let reparent = format!("reparent {child} --parent g40-to");
        f.hns(&reparent).success();
        f.assert_settled(&child, &uid, "g40-to", true);
        let nothing_left = format!("Namespace \"{child}\" is a subnamespace of \"g40-to\"\n");
        assert_eq!(f.hns(&reparent).success(), nothing_left);
    }
}

#[test]
fn an_interrupted_move_can_be_taken_back_or_elsewhere() {
    let f = Family::new("g41");
    for done in 1..=2 {
        for (goal, command, parent, anchored) in [
            ("back", "reparent -p g41-from", "g41-from", true),
            ("on", "reparent -p g41", "g41", true),
            ("free", "release", "g41-to", false),
        ] {
            let (child, uid) = f.child(&format!("{goal}{done}"));
            f.stage_move(&child, done);
            f.hns(&format!("{command} {child}")).success();
            f.assert_settled(&child, &uid, parent, anchored);
        }
    }
}

#[test]
fn release_and_adopt_finish_from_every_step() {
    let f = Family::new("g42");
    for (suffix, interrupted) in [("whole", false), ("half", true)] {
        let (child, uid) = f.child(suffix);
        if interrupted {
            eventually(|| f.k.hierarchy(&child)["spec"]["labels"].take(), spec()["labels"].take());
            f.k.annotate(NAMESPACE, &child, SUBNAMESPACE_OF, None);
        }
        for _ in 0..2 {
            f.hns(&format!("release {child}")).success();
            f.assert_settled(&child, &uid, "g42-from", false);
        }
        if interrupted {
            f.k.annotate(NAMESPACE, &child, SUBNAMESPACE_OF, Some("g42-to"));
        }
        for _ in 0..2 {
            f.hns(&format!("adopt {child} -n g42-to")).success();
            f.assert_settled(&child, &uid, "g42-to", true);
        }
    }
}

#[test]
fn nothing_is_written_unless_every_step_is_allowed() {
    let f = Family::new("g43");
    let (k, (child, uid)) = (f.k, f.child("child"));
    grant(k, "g43-no-patch", "admin", "g43", &child);
    for (user, edits) in [("g43-no-create", "g43-from"), ("g43-no-delete", "g43-to")] {
        grant(k, user, "view", "g43", &child);
        f.let_patch(user);
        bind_again(k, user, "edit", edits);
        let (user, anchors) = (k.as_user(user), "hnc.x-k8s.io/subnamespaceanchors");
        eventually(
            || user.may("patch", "/namespaces", &child) && user.may("create", anchors, edits),
            true,
        );
    }
    for (args, reason) in [
        ("reparent -p g43-to --as g43-no-patch", "may not patch namespaces"),
        (
            "reparent -p g43-to --as g43-no-create",
            "may not create subnamespaceanchors.hnc.x-k8s.io in namespace \"g43-to\"",
        ),
        (
            "reparent -p g43-to --as g43-no-delete",
            "may not delete subnamespaceanchors.hnc.x-k8s.io in namespace \"g43-from\"",
        ),
        ("release --as g43-no-delete", "may not delete subnamespaceanchors"),
        ("reparent -p g43-absent", "namespace \"g43-absent\" not found"),
        ("reparent -p g43-child", "cannot be its own parent"),
        ("adopt -n g43-to", "move it with `reparent`"),
    ] {
        assert_fails(k.hns(&format!("{args} {child}")), reason);
        f.assert_settled(&child, &uid, "g43-from", true);
    }
    assert_fails(k.hns("reparent g43-from -p g43-to"), "is not a subnamespace");
}

#[test]
fn a_namespace_is_never_handed_to_an_anchor_that_is_going() {
    let f = Family::new("g44");
    let (k, (child, _)) = (f.k, f.child("child"));
    f.stage_move(&child, 2);
    let old = format!("g44-from/{child}");
    let finalizers = json!(["hnc.x-k8s.io", "example.com/hold"]);
    k.patch(ANCHOR, &old, json!({"metadata": {"finalizers": finalizers}}));
    k.delete(ANCHOR, &old);
    assert_fails(
        f.hns(&format!("reparent {child} -p g44-from")),
        "would take the namespace with it",
    );
    assert_eq!(k.get(NAMESPACE, &child)["metadata"]["annotations"][SUBNAMESPACE_OF], "g44-to");
}

#[test]
fn admission_judges_the_move_before_any_anchor_changes() {
    let f = Family::new("g45");
    let (k, (child, uid)) = (f.k, f.child("child"));
    f.let_patch("g45-both");
    grant(k, "g45-both", "admin", "g45-from", &child);
    grant(k, "g45-both", "admin", "g45-to", "g45-to");
    eventually(|| k.as_user("g45-both").may("patch", "/namespaces", &child), true);
    let refusal = "is not authorized to modify the subtree of g45";
    assert_fails(k.hns(&format!("reparent {child} -p g45-to --as g45-both")), refusal);
    f.assert_settled(&child, &uid, "g45-from", true);

    // The anchor that an interrupted move left would be the first thing to go.
    f.stage_move(&child, 1);
    k.subnamespace("g45-from", "g45-third");
    eventually(|| k.as_user("g45-both").may("get", "/namespaces", &child), true);
    assert_fails(k.hns(&format!("reparent {child} -p g45-third --as g45-both")), refusal);
    assert!(k.exists(ANCHOR, &format!("g45-from/{child}")));
}

#[test]
fn an_unmanaged_namespace_is_not_adopted_and_can_be_released() {
    let k = shared();
    ["g90", "z-g90"].iter().for_each(|name| k.namespace(name));
    let annotation =
        || k.get(NAMESPACE, "z-g90")["metadata"]["annotations"][SUBNAMESPACE_OF].take();
    assert_fails(k.hns("adopt z-g90 -n g90"), "is not managed by HNC");
    assert_eq!(annotation(), Value::Null);

    k.annotate(NAMESPACE, "z-g90", SUBNAMESPACE_OF, Some("g90"));
    k.hns("release z-g90").success();
    assert_eq!(annotation(), Value::Null);
}
