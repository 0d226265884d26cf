//! Classes that are allowed by a selector or as a default, and tolerations of one value.

use super::*;

const PRIORITY_CLASS: Kind = Kind("scheduling.k8s.io/v1", "priorityclasses", "PriorityClass");

#[test]
fn selected_classes_follow_their_labels_and_hold_while_coppice_is_down() {
    let mut k = exclusive();
    let gold = |tier: &str| labelled("gr-tier", tier);
    for (name, tier) in [("gr-a", "gold"), ("gr-b", "tin"), ("gr-usual", "tin")] {
        k.create(PRIORITY_CLASS, name, with(gold(tier), json!({"value": 1})));
    }
    let spec = json!({
        "priorityClasses": {"matchLabels": {"gr-tier": "gold"}, "default": "gr-usual"},
        "tolerations": {"allowed": ["pool=a"]},
        "podOptions": {"additionalTolerations": [{"key": "arm", "operator": "Exists"}]},
    });
    let owner = team(&k, "gr-classes", spec);
    let run = |spec: Value| owner.dry_run().try_create(POD, "gr-classes/p", pod("app", spec));
    let with_class = |name: &str| run(json!({"priorityClassName": name}));
    eventually(|| with_class("gr-a").err(), None);
    assert_denied(with_class("gr-b"), r#"class "gr-b"; it allows "gr-a, gr-usual""#);
    k.patch(PRIORITY_CLASS, "gr-b", gold("gold"));
    k.patch(PRIORITY_CLASS, "gr-a", gold("tin"));
    until_refused(|| with_class("gr-a"), r#"class "gr-a"; it allows "gr-b, gr-usual""#);

    k.stop();
    with_class("gr-b").unwrap();
    assert_denied(with_class("gr-a"), "does not allow the priority class");
    assert_denied(run(json!({})), "requires a named priority class");
    let tolerating = |it: Value| run(json!({"priorityClassName": "gr-usual", "tolerations": [it]}));
    tolerating(json!({"key": "pool", "value": "a"})).unwrap();
    tolerating(json!({"key": "arm", "value": "any"})).unwrap();
    assert_denied(tolerating(json!({"key": "pool", "value": "b"})), r#"the taint "pool=b""#);
    assert_denied(tolerating(json!({"key": "pool", "operator": "Exists"})), r#"the taint "pool""#);
}
