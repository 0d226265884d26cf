//! An offline plan judges the specs that Coppice's kinds embed as a real API server does.

use std::collections::BTreeSet;

use super::*;

/// A field of a Tenant, and items for it that the server accepts and that it refuses.
#[rustfmt::skip]
const ITEMS: [(&str, &[&str], &[&str]); 3] = [
    ("resourceQuotas", &[
        "{hard: {pods: 3, requests.cpu: 0.5, limits.memory: 1Gi, count/jobs.batch: '2', requests.hugepages-2Mi: 1Gi}}",
        "{hard: {pods: 1, example.com/x: 1}, scopes: [BestEffort, Terminating]}",
        "{hard: {cpu: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}}",
    ], &[
        "{hard: {pod: 3}}", "{hard: {pods: -1}}", "{hard: {pods: 0.5}}", "{hard: {memory: 1GB}}", "{hrad: {pods: 1}}",
        "{hard: {limits.storage: 1}}", "{hard: {count/jobs.batch: 500m}}", "{hard: [pods]}",
        "{hard: {cpu: 1}, scopes: [BestEffort]}", "{scopes: [Terminating, NotTerminating]}", "{scopes: [Cheap]}",
        "{scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In}]}}",
        "{scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: DoesNotExist}]}}",
    ]),
    ("limitRanges", &[
        "{limits: [{type: Container, min: {cpu: 100m}, max: {cpu: 1}, defaultRequest: {cpu: 200m}, maxLimitRequestRatio: {cpu: 10}}]}",
        "{limits: [{type: Pod, max: {memory: 1Gi}}, {type: PersistentVolumeClaim, min: {storage: 1Gi}}]}",
    ], &[
        "{limits: [{type: container}]}", "{limits: [{max: {cpu: 1}}]}", "{limits: [{type: Pod}, {type: Pod}]}",
        "{limits: [{type: Container, min: {cpu: 2}, max: {cpu: 1}}]}", "{limits: [{type: Pod, default: {cpu: 1}}]}",
        "{limits: [{type: Container, defaultRequest: {cpu: 2}, default: {cpu: 1}}]}",
        "{limits: [{type: Container, max: {ram: 1}}]}", "{limits: [{type: Container, maximum: {cpu: 1}}]}",
        "{limits: [{type: PersistentVolumeClaim}]}", "{limits: [{type: Container, maxLimitRequestRatio: {cpu: 0.5}}]}",
        "{limits: [{type: Container, min: {cpu: 1}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 3}}]}",
    ]),
    ("networkPolicies", &[
        "{podSelector: {}, policyTypes: [Ingress, Egress], egress: [{ports: [{port: dns, protocol: UDP}, {port: 80, endPort: 90}]}]}",
        "{ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}, {podSelector: {}, namespaceSelector: {matchLabels: {a: b}}}]}]}",
    ], &[
        "{policyTypes: [ingress]}", "{podSelector: {app: web}}", "{podSelector: {matchLabels: {a: 'b c'}}}",
        "{podSelector: {matchLabels: {a: true}}}", "{podSelector: {matchExpressions: [{key: a, operator: In}]}}",
        "{ingress: [{to: []}]}", "{ingress: [{from: [{}]}]}", "{ingress: [{ports: [{port: 70000}]}]}",
        "{ingress: [{ports: [{port: '80'}]}]}", "{ingress: [{ports: [{port: 80, protocol: tcp}]}]}",
        "{ingress: [{ports: [{port: 80, endPort: 79}]}]}", "{egress: [{to: [{ipBlock: {cidr: 10.0.0.1}}]}]}",
        "{egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [11.0.0.0/16]}}]}]}",
        "{egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8}, podSelector: {}}]}]}",
    ]),
];

#[test]
fn an_offline_plan_refuses_the_same_specs_as_the_server() {
    let parse = |yaml: &str| serde_saphyr::from_str::<Value>(yaml).unwrap();
    let mut cases = Vec::new();
    for (field, valid, invalid) in ITEMS {
        let items = valid.iter().map(|it| (it, true)).chain(invalid.iter().map(|it| (it, false)));
        cases.extend(
            items.map(|(yaml, is_valid)| {
                (TENANT, json!({field: {"items": [parse(yaml)]}}), is_valid)
            }),
        );
    }
    for (hard, is_valid) in [("{cpu: 500m}", true), ("{cpu: 0.5}", false), ("{cpus: 1}", false)] {
        cases.push((QUOTA, json!({"hard": parse(hard)}), is_valid));
    }
    let address = |index: usize, kind: Kind| {
        format!("{}spec-{index}", if kind.2 == "Tenant" { "" } else { "default/" })
    };
    let manifests = cases.iter().enumerate().map(|(index, (kind, spec, _))| {
        manifest(*kind, &address(index, *kind), json!({"spec": spec}))
    });
    let files = Files::of(&Vec::from_iter(manifests));
    let plan = document(&offline(&format!("plan --offline -o json -f {}", files.path())));
    assert_eq!(plan["broken"], json!([]));
    let refused: BTreeSet<String> =
        items(&plan["refused"]).iter().map(|it| text(&it["name"])).collect();

    let wrong = cases.iter().enumerate().filter_map(|(index, (kind, spec, is_valid))| {
        let live =
            cluster().dry_run().try_create(*kind, &address(index, *kind), json!({"spec": spec}));
        let code = live.as_ref().err().map(|refusal| refusal.code);
        let answers = (refused.contains(&format!("spec-{index}")), code);
        (answers != (!is_valid, (!is_valid).then_some(422))).then(|| format!("{spec}: {answers:?}"))
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn a_plan_fails_on_the_changes_that_it_is_told_to() {
    let anchor = manifest(ANCHOR, "shop/shop-dev", json!({}));
    let [root, child, access] =
        [namespace("shop"), anchor, binding("shop/ann", "view", "ann")].map(|it| Files::of(&[it]));
    let [root, child, access] = [&root, &child, &access].map(Files::path);
    let plan = |files: &str, risk: &str| {
        offline(&format!(
            "plan --base {root},{child} --base {child} -f {files} --prune --fail-on {risk}"
        ))
    };
    let (deletes, grants) = (root.clone(), format!("{root},{child},{access}"));
    plan(&deletes, "access-gain").success();
    plan(&grants, "namespace-deletion").success();
    for (files, why) in [
        (&deletes, "namespace-deletion, since it deletes shop-dev"),
        (&grants, "access-gain, since it gives access to ann"),
    ] {
        let failed = plan(files, "access-gain,namespace-deletion");
        assert_eq!(failed.code, Some(1));
        assert_contains(&failed.stderr, why);
    }
    assert_contains(&offline("plan --base - -f -").stderr, "only one of -f and --base can be -");
}
