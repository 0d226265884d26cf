//! Classes that are allowed by a selector or as a default, and tolerations of one value.

use super::*;
use crate::admission::Probe;

const POD: &str = "create Pod team/p";
const GOLD: &str = "metadata: {labels: {tier: gold}}";

fn pod(fields: &str) -> String {
    format!("spec: {{containers: [{{name: c, image: i}}], {fields}}}")
}

fn tolerating(toleration: &str) -> String {
    pod(&format!("tolerations: [{{{toleration}}}]"))
}

#[test]
fn a_selector_allows_the_classes_that_it_matches() {
    let list = "{allowed: [named], matchLabels: {tier: gold}}";
    let tenant = owned(&format!(
        "storageClasses: {list}, priorityClasses: {list}, runtimeClasses: {list}, \
         ingressOptions: {{allowedClasses: {list}}}, gatewayOptions: {{allowedClasses: {list}}}"
    ));
    let kinds = [
        ("StorageClass", "PersistentVolumeClaim", "storageClassName"),
        ("PriorityClass", "Pod", "priorityClassName"),
        ("RuntimeClass", "Pod", "runtimeClassName"),
        ("IngressClass", "Ingress", "ingressClassName"),
        ("GatewayClass", "Gateway", "gatewayClassName"),
    ];
    for (class, user, field) in kinds {
        let [gold, plain] = ["gold", "plain"].map(|name| format!("{class} {name}"));
        let request = format!("create {user} team-dev/new");
        let using = |name: &str| pod(&format!("{field}: {name}"));
        #[rustfmt::skip]
        check(&[
            ("Gateway default/idle", "spec: {}"),
            ("Tenant team", &tenant),
            ("SubnamespaceAnchor team/team-dev", ""),
            (&gold, GOLD),
            (&plain, ""),
        ], &[
            (OWNER, &request, &using("gold"), Allowed),
            (OWNER, &request, &using("named"), Allowed),
            (OWNER, &request, &using("plain"), Denied(r#"class "plain"; it allows "gold, named""#)),
        ]);
    }
}

#[test]
fn the_list_follows_a_classes_labels() {
    let tenant = "spec: {isolation: Baseline, priorityClasses: {matchExpressions: [{key: tier, operator: Exists}]}}";
    let base = [("Tenant team", tenant), ("PriorityClass a", GOLD), ("PriorityClass system-b", "")];
    let change = [("PriorityClass a", "metadata: {labels: {}}"), ("PriorityClass system-b", GOLD)];
    for (change, expected) in [(&[][..], "a"), (&change[..], "system-b")] {
        let outcome = forecast(&base, change, false).outcome;
        let is_it =
            |it: &&Arc<Value>| it["kind"] == "Namespace" && it["metadata"]["name"] == "team";
        let annotations = &outcome.iter().find(is_it).unwrap()["metadata"]["annotations"];
        for rule in ["priority-classes", "system-classes"] {
            assert_eq!(annotations[keys::guardrail("team", rule)], expected, "{rule}");
        }
    }
}

/// Asks the policies alone, as the API server does while no webhook fills anything in.
#[test]
fn a_pod_must_name_a_class_that_has_a_default() {
    let tenant = owned("priorityClasses: {default: low}, runtimeClasses: {default: kata}");
    let outcome = forecast(&[], &[("Tenant team", &tenant)], false).outcome;
    let snapshot = Snapshot::new_cluster(outcome.into_iter().map(Arc::unwrap_or_clone).collect());
    let mut simulator =
        Simulator::new(&snapshot, settings(), RULEBOOK, Timestamp::UNIX_EPOCH, Role::Observer);
    simulator.settle(Duration::from_secs(60));
    for (fields, expected) in [
        ("priorityClassName: low, runtimeClassName: kata", None),
        ("runtimeClassName: kata", Some("requires a named priority class")),
        ("priorityClassName: low", Some("requires a named runtime class")),
    ] {
        let (_, id, mut object) = parse(&snapshot, ("Pod team/p", &pod(fields)));
        simulator.server.fill_in_defaults(&id, &mut object, None);
        let probe = Probe { kind: ("", "Pod"), namespace: "team", object: &object, creator: OWNER };
        let refusal = simulator.refusal_by_policy(probe);
        assert_eq!(refusal.is_some(), expected.is_some(), "{refusal:?}");
        assert!(refusal.iter().zip(expected).all(|(it, why)| it.contains(why)), "{refusal:?}");
    }
}

#[test]
fn a_pod_from_before_a_default_can_still_be_edited() {
    let (old, tenant) = (pod(""), "spec: {priorityClasses: {default: low}}");
    let relabelled = format!("{GOLD}, {old}");
    let base = [("Tenant team", "spec: {}"), ("Pod team/p", &*old)];
    let refused =
        forecast(&base, &[("Tenant team", tenant), ("Pod team/p", &relabelled)], false).refused;
    assert!(refused.is_empty(), "{refused:?}");
}

#[test]
fn an_entry_with_a_value_allows_only_that_value() {
    let fields = "tolerations: {allowed: [pool=a, spot, 'bare='], allowedRegex: '^gpu$'}, \
        podOptions: {additionalTolerations: [{key: zone, value: z}, {key: arm, operator: Exists}]}";
    let other = Denied(r#"does not allow a toleration of the taint "pool=b"; it allows"#);
    #[rustfmt::skip]
    check(&[("Tenant team", &owned(fields)), ("Pod team/old", &tolerating("key: pool, value: a"))], &[
        (OWNER, POD, &tolerating("key: pool, value: a"), Allowed),
        (OWNER, POD, &tolerating("key: pool, operator: Equal, value: a"), Allowed),
        (OWNER, POD, &tolerating("key: pool, value: b"), other),
        (OWNER, POD, &tolerating("key: pool, operator: Exists"), Denied(r#"the taint "pool";"#)),
        (OWNER, POD, &tolerating("key: bare"), Allowed),
        (OWNER, POD, &tolerating("key: spot, value: any"), Allowed),
        (OWNER, POD, &tolerating("key: gpu, value: any"), Allowed),
        (OWNER, POD, &tolerating("key: zone, value: z"), Allowed),
        (OWNER, POD, &tolerating("key: zone, value: w"), Denied(r#"the taint "zone=w""#)),
        (OWNER, POD, &tolerating("key: arm, operator: Exists"), Allowed),
        (OWNER, POD, &tolerating("key: else, value: a"), Denied(r#"the taint "else";"#)),
        (OWNER, "patch Pod team/old", "spec: {tolerations: [{key: pool, value: a}, {key: pool, value: b}]}", other),
    ]);
    let fields = "isolation: Baseline, podOptions: {additionalTolerations: [{key: CriticalAddonsOnly, value: a}]}";
    #[rustfmt::skip]
    check(&[("Tenant team", &owned(fields))], &[
        (OWNER, POD, &tolerating("key: CriticalAddonsOnly, value: a"), Allowed),
        (OWNER, POD, &tolerating("key: CriticalAddonsOnly, value: b"), Denied("CriticalAddonsOnly=b")),
        (OWNER, POD, &tolerating("key: pool, value: b"), Allowed),
    ]);
}

#[test]
fn what_cannot_work_is_reported() {
    let outer = "spec: {isolation: Baseline, storageClasses: {matchLabels: {tier: gold}}, runtimeClasses: {allowed: [kata]}, \
        tolerations: {allowed: [spot]}, podOptions: {additionalTolerations: [{key: pool, value: a}]}}";
    for (fields, expected) in [
        ("storageClasses: {default: gold}, tolerations: {allowed: [pool, spot=a]}", ""),
        ("storageClasses: {default: absent}", r#"StorageClass "absent" does not exist"#),
        (
            "storageClasses: {matchLabels: {tier: tin}}",
            "no StorageClass has the labels that spec.storageClasses selects",
        ),
        (
            "gatewayOptions: {allowedClasses: {default: absent}}",
            r#"GatewayClass "absent" does not exist"#,
        ),
        (
            "storageClasses: {matchLabels: {tier: 'a b'}}",
            "the selector in spec.storageClasses selects nothing",
        ),
        ("runtimeClasses: {default: runc}", r#"does not allow "runc" in spec.runtimeClasses"#),
        (
            "tolerations: {allowed: [pool, 'spot=a b']}",
            "can never match; write a taint's key, KEY=VALUE",
        ),
        (
            "tolerations: {allowed: [pool=a, pool=b]}",
            r#"does not allow "pool=b" in spec.tolerations"#,
        ),
        ("tolerations: {allowed: [spot]}", r#"adds the toleration "pool=a" to every Pod"#),
        ("podOptions: {additionalTolerations: [{key: gpu}]}", r#""gpu=" in spec.podOptions"#),
    ] {
        let inner = format!("spec: {{parent: team, {fields}}}");
        let base = [("StorageClass gold", GOLD), ("RuntimeClass kata", ""), ("Tenant team", outer)];
        let outcome = forecast(&base, &[("Tenant team-in", &inner)], false).outcome;
        let tenant =
            outcome.iter().find(|it| it["kind"] == "Tenant" && it["metadata"]["name"] == "team-in");
        let conditions = tenant.unwrap()["status"]["conditions"].as_array().unwrap().iter();
        let warnings = conditions.filter(|it| it["type"] != "Ready");
        let said = String::from_iter(warnings.filter_map(|it| it["message"].as_str()));
        assert!(
            said.contains(expected) && said.is_empty() == expected.is_empty(),
            "{fields}: {said}"
        );
    }
}
