//! Forbidden and required keys on namespaces.

use super::*;

/// Each way to change a Namespace's metadata.
fn edits(client: &Api, name: &str, patch: &Value) -> [Result<Value, Refusal>; 3] {
    let (client, path) = (client.dry_run(), format!("/api/v1/namespaces/{name}"));
    let mut whole = with(client.get(NAMESPACE, name), patch.clone());
    whole["metadata"]["resourceVersion"].take();
    [
        client.call("PATCH", &path, patch),
        client.call("PATCH", &format!("{path}/status"), patch),
        client.call("PUT", &format!("{path}/finalize"), &whole),
    ]
}

#[test]
fn a_forbidden_key_cannot_be_set_by_any_route() {
    let k = shared();
    let options = json!({
        "forbiddenLabels": {"denied": ["b", "Z", "a", "C"], "deniedRegex": "[.](io|dev)/|^fixed$"},
        "forbiddenAnnotations": {"deniedRegex": "[.](io|dev)/|^fixed$"},
        "additionalMetadata": {"labels": {"fixed": "yes"}, "annotations": {"fixed": "yes"}},
    });
    let owner = team(k, "gr-forbid", json!({"namespaceOptions": options}));
    let create = |object: Value| owner.dry_run().try_create(NAMESPACE, "gr-forbid-new", object);

    let labels = ["a", "b", "C", "Z", "example.io/x", "notcoppice.dev/x"]
        .map(|key| (labelled(key, "x"), "label", key));
    for (patch, noun, key) in
        labels.into_iter().chain([(annotated("example.io/y", ""), "annotation", "example.io/y")])
    {
        let message = format!(
            r#"tenant "gr-forbid" does not allow the namespace {noun} "{key}"; it allows any but "#
        );
        for result in edits(&owner, "gr-forbid", &patch) {
            assert_denied(result, &message);
        }
        assert_denied(create(patch), &message);
    }
    for result in edits(&owner, "gr-forbid", &labelled("A", "x")) {
        result.unwrap();
    }
    // It has Coppice's keys and the tenant's own, which the expressions match.
    assert_eq!(create(labelled("z", "x")).unwrap()["metadata"]["labels"]["fixed"], "yes");

    // Whether the forgery is refused or dropped, it excuses nothing.
    let excuse = annotated("other.guardrails.coppice.dev/fixed-labels", "a");
    assert_denied(create(with(labelled("a", "x"), excuse)), "denied");

    // As OpenShift's controller gives each namespace its range of user ids.
    k.allow("gr-platform", "/namespaces", "");
    let platform = k.as_user("gr-platform");
    platform.annotate(NAMESPACE, "gr-forbid", "openshift.io/sa.scc.uid-range", Some("1000/10"));
    platform.label(NAMESPACE, "gr-forbid", "a", Some("x"));
    owner.label(NAMESPACE, "gr-forbid", "other", Some("x"));
    assert_denied(owner.try_patch(NAMESPACE, "gr-forbid", labelled("a", "y")), "namespace label");
}

#[test]
fn a_required_key_must_be_given_and_then_kept() {
    let k = shared();
    let required =
        json!({"labels": {"cost": "^[0-9]{1,3}$"}, "annotations": {"contact": "^a=%0A\nb$"}});
    let owner = team(k, "gr-need", json!({"namespaceOptions": {"requiredMetadata": required}}));
    // The root has neither, and can still be edited.
    owner.label(NAMESPACE, "gr-need", "other", Some("x"));

    let good = with(labelled("cost", "12"), annotated("contact", "a=%0A\nb"));
    owner.patch(NAMESPACE, "gr-need", good.clone());
    let cost =
        r#"tenant "gr-need" requires the namespace label "cost" to match "^[0-9]{1,3}$"; it is"#;
    for (patch, message) in [
        (labelled("cost", Value::Null), format!("{cost} missing")),
        (labelled("cost", "1234"), format!(r#"{cost} "1234""#)),
        (annotated("contact", "a=\n\nb"), r#"annotation "contact" to match "^a=%0A\nb$""#.into()),
    ] {
        for result in edits(&owner, "gr-need", &patch) {
            assert_denied(result, &message);
        }
        assert_denied(
            owner.try_create(NAMESPACE, "gr-need-new", with(good.clone(), patch)),
            &message,
        );
    }
    owner.dry_run().create(NAMESPACE, "gr-need-new", good);
}
