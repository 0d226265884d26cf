use serde_json::json;

use super::*;

fn spec(version: &str, size: &Value) -> Value {
    let spec = json!({"type": "object", "properties": {"size": size}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({"versions": [{"name": version, "served": true, "storage": true, "schema": schema}]})
}

fn upgrade(old: &Value, new: &Value) -> Upgrade {
    Upgrade::between(&spec("v1", old), &spec("v1", new))
}

fn changes(old: &Value, new: &Value) -> String {
    Vec::from_iter(upgrade(old, new).changes()).join("; ")
}

fn impact(old: &Value, new: &Value, spec: Value) -> Impact {
    let object = json!({"apiVersion": "example.com/v1", "kind": "K", "metadata": {"name": "x"}, "spec": spec});
    upgrade(old, new).checks()[0].impact(&object)
}

fn rule(rule: &str) -> Value {
    json!({RULES: [{"rule": rule}]})
}

#[test]
fn what_widens_one_way_is_a_change_the_other_way() {
    for (narrow, wide, change) in [
        (json!({}), json!({"properties": {"x": {}}}), ".spec.size.x is missing"),
        (json!({"required": ["x"]}), json!({}), ".spec.size.x becomes required"),
        (
            json!({"enum": [1]}),
            json!({"enum": [1, 2]}),
            "enum of .spec.size changes from [1,2] to [1]",
        ),
        (json!({"enum": [1]}), json!({}), "enum of .spec.size changes from none to [1]"),
        (json!({"minimum": 2}), json!({"minimum": 1.5}), "minimum of .spec.size"),
        (json!({"minimum": 0}), json!({}), "minimum of .spec.size"),
        (json!({"maxLength": 2}), json!({"maxLength": 3}), "maxLength of .spec.size"),
        (json!({"pattern": "a"}), json!({}), "pattern of .spec.size"),
        (json!({"format": "int32"}), json!({"format": "int64"}), "format of .spec.size"),
        (json!({"type": "integer"}), json!({"type": "number"}), "type of .spec.size"),
        (
            json!({"type": "string"}),
            json!({"x-kubernetes-int-or-string": true}),
            "type of .spec.size",
        ),
        (json!({"oneOf": [{}]}), json!({}), "oneOf of .spec.size"),
        (json!({"x-kubernetes-list-type": "set"}), json!({}), "list-type of .spec.size"),
        (json!({}), json!({"nullable": true}), "nullable of .spec.size"),
        (json!({}), json!({KEEPS_UNKNOWN: true}), "preserve-unknown-fields of .spec.size"),
        (rule("self > 0"), json!({}), ".spec.size gets the rule self > 0"),
        (json!({"items": {"maximum": 1}}), json!({"items": {}}), "maximum of .spec.size[*]"),
    ] {
        assert_eq!(changes(&narrow, &wide), "", "{narrow} to {wide}");
        let found = changes(&wide, &narrow);
        assert!(found.starts_with("in v1, ") && found.contains(change), "{found}");
    }
}

#[test]
fn other_changes_count_both_ways() {
    for (one, other, change) in [
        (json!({"type": "string"}), json!({"type": "integer"}), "type of .spec.size"),
        (json!({"default": false}), json!({}), "default of .spec.size"),
        (json!({"default": {"on": false}}), json!({"default": {}}), "default of .spec.size"),
        (rule("self == 'a b'"), rule("self == 'ab'"), "gets the rule"),
        (rule("self == '.for'"), rule("self == '.__for__'"), "gets the rule"),
        (
            json!({KEEPS_UNKNOWN: true}),
            json!({KEEPS_UNKNOWN: true, "properties": {"x": {}}}),
            ".spec.size.x",
        ),
    ] {
        assert!(changes(&one, &other).contains(change), "{one} to {other}");
        assert!(changes(&other, &one).contains(change), "{other} to {one}");
    }
}

#[test]
fn what_only_looks_different_is_no_change() {
    let both = "x-kubernetes-int-or-string";
    let (int, string) = (json!({"type": "integer"}), json!({"type": "string"}));
    let one_of = |first: &str, second: &str| json!({"oneOf": [{"required": [first]}, {"required": [second]}]});
    for (one, other) in [
        (
            json!({"description": "x", "nullable": false, "required": [], "minLength": 0, "maximum": 1.0}),
            json!({"maximum": 1}),
        ),
        (
            json!({"oneOf": [{"nullable": false, "properties": {}, "enum": [1.0]}]}),
            json!({"oneOf": [{"enum": [1]}]}),
        ),
        (
            json!({"enum": [1, 2], "required": ["a", "b"]}),
            json!({"enum": [2, 1], "required": ["b", "a"]}),
        ),
        (one_of("a", "b"), one_of("b", "a")),
        (json!({both: true}), json!({both: true, "anyOf": [int, string]})),
        (json!({"x-kubernetes-list-type": "atomic", "x-kubernetes-map-type": "atomic"}), json!({})),
        (json!({"type": "integer", "format": "int64"}), int.clone()),
        (json!({"pattern": "^[0-9]{1,}$"}), json!({"pattern": r"^\d+$"})),
        (rule("!has(self.continue)"), rule("!has(self.__continue__)")),
        (rule("(self.a==\"x\")"), json!({RULES: [{"rule": "self.a == 'x'\n", "message": "new"}]})),
    ] {
        assert_eq!([changes(&one, &other), changes(&other, &one)], ["", ""], "{one} and {other}");
    }
}

#[test]
fn a_new_storage_version_must_keep_every_field() {
    let old = spec("v1", &json!({"properties": {"x": {}}}));
    let upgrade = Upgrade::between(&old, &spec("v2", &json!({})));
    assert!(upgrade.changes().eq(["as storage moves from v1 to v2, .spec.size.x is missing"]));
    let impact = upgrade.checks()[0].impact(&json!({"spec": {"size": {"x": 1}}}));
    assert_eq!(impact.harms, ["would lose .spec.size.x"]);
}

#[test]
fn a_tighter_rule_harms_only_the_objects_that_break_it() {
    let open = json!({KEEPS_UNKNOWN: true});
    let keyed = json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"]});
    let mut defaulted = rule("self.__for__ == 'x' || self.a__dash__b");
    defaulted["properties"] = json!({"for": {}, "a-b": {}});
    for (mut new, sound, broken, harm) in [
        (
            json!({"minLength": 2}),
            json!("éé"),
            json!("é"),
            "would fail the minLength of .spec.size",
        ),
        (json!({"maxItems": 1}), json!([1]), json!([1, 2]), "the maxItems"),
        (
            json!({"minimum": 1, "exclusiveMinimum": true}),
            json!(2),
            json!(1),
            "the exclusiveMinimum",
        ),
        (json!({"pattern": "^https?://"}), json!("http://a"), json!("a"), "the pattern"),
        (json!({"enum": ["a"]}), json!("a"), json!("b"), "the enum"),
        (json!({"type": "integer"}), json!(1), json!("1"), "the type"),
        (json!({"format": "int32"}), json!(1), json!(1_u64 << 40), "the format"),
        (json!({"format": "date-time"}), json!("2026-01-01T00:00:00Z"), json!("now"), "the format"),
        (json!({"required": ["a"]}), json!({"a": 1}), json!({}), "lacks the required .spec.size.a"),
        (json!({"x-kubernetes-list-type": "set"}), json!([1, 2]), json!([1, 1]), "list-type"),
        (keyed, json!([{"k": 1}, {"k": 2}]), json!([{"k": 1}, {"k": 1, "v": 2}]), "list-"),
        (
            json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}),
            json!({"a": 1}),
            json!({"a": 1, "b": 1}),
            "oneOf",
        ),
        (json!({"items": {"maximum": 1}}), json!([1]), json!([1, 2]), "maximum of .spec.size[1]"),
        (rule("self.all(it, it.size() < 2)"), json!(["a"]), json!(["ab"]), "would fail the rule"),
        (
            rule("duration(self) >= duration('1m')"),
            json!("1h30m"),
            json!("59s"),
            "would fail the rule",
        ),
        (
            defaulted,
            json!({"for": "y", "a-b": true}),
            json!({"for": "y", "a-b": false}),
            "would fail",
        ),
    ] {
        new[KEEPS_UNKNOWN] = json!(true);
        assert_eq!(impact(&open, &new, json!({"size": sound})).harms, [""; 0], "{new}");
        assert_eq!(impact(&open, &new, json!({})).harms, [""; 0], "{new}");
        let harms = impact(&open, &new, json!({"size": broken})).harms;
        assert!(harms.first().is_some_and(|it| it.contains(harm)), "{new}: {harms:?}");
    }
}

#[test]
fn a_rule_about_updates_harms_no_object_and_one_that_cannot_be_evaluated_is_not_passed() {
    let optional = json!({RULES: [{"rule": "self == oldSelf.value()", "optionalOldSelf": true}]});
    for new in [rule("self == oldSelf"), optional] {
        assert_eq!(impact(&json!({}), &new, json!({"size": "a"})).harms, [""; 0], "{new}");
    }
    for new in [rule("semver(self).major() > 0"), json!({"format": "hostname"})] {
        let harms = impact(&json!({}), &new, json!({"size": "a"})).harms;
        assert!(harms[0].starts_with("cannot be checked against the "), "{harms:?}");
    }
}

#[test]
fn what_was_invalid_already_is_not_held_against_the_upgrade() {
    let (old, new) = (json!({"maxLength": 1}), json!({"maxLength": 1, "pattern": "a"}));
    assert_eq!(impact(&old, &new, json!({"size": "aaa"})).harms, [""; 0]);
}

#[test]
fn a_default_harms_the_objects_that_would_get_it() {
    let (plain, one, two) = (json!({}), json!({"default": 1}), json!({"default": 2}));
    assert_eq!(impact(&plain, &one, json!({})).harms, ["would get a default in .spec.size"]);
    assert_eq!(impact(&plain, &one, json!({"size": 5})).harms, [""; 0]);
    for new in [plain, two] {
        let found = impact(&one, &new, json!({"size": 1}));
        assert_eq!((found.harms.len(), found.relies_on_default), (0, true), "{new}");
    }
}

#[test]
fn a_dropped_field_harms_the_objects_that_have_it() {
    let (old, new) = (
        json!({"properties": {"x": {"nullable": true}, "y": {}}}),
        json!({"properties": {"x": {}}}),
    );
    assert_eq!(impact(&old, &new, json!({"size": {"x": 1}})).harms, [""; 0]);
    let harms = impact(&old, &new, json!({"size": {"x": null, "y": 1}})).harms;
    assert_eq!(harms, ["would lose the null in .spec.size.x", "would lose .spec.size.y"]);
    assert!(upgrade(&old, &new).fields().into_iter().eq(["spec"]));
}
