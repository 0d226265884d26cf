//! Importing from files.

use super::*;

/// Every field that is carried over.
const WHOLE: &str = r#"
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: imported}
spec:
  cordoned: false
  preventDeletion: true
  forceTenantPrefix: true
  owners: [{kind: Group, name: "on", clusterRoles: [edit]}]
  permissions: {matchOwners: [{matchExpressions: [{key: team, operator: In, values: [imported]}]}]}
  additionalRoleBindings:
    - {clusterRoleName: view, subjects: [{kind: User, name: "0644"}], labels: {a: b}, annotations: {c: d}}
  namespaceOptions:
    additionalMetadata: {labels: {tier: "1e3"}}
    additionalMetadataList: [{namespaceSelector: {matchLabels: {a: b}}, annotations: {c: "{{ namespace }}"}}]
    requiredMetadata: {labels: {tier: "^[0-9]"}}
    forbiddenLabels: {denied: [a], deniedRegex: '\.internal$'}
    forbiddenAnnotations: {denied: [b]}
  resourceQuotas: {scope: Tenant, items: [{hard: {pods: "4"}}]}
  limitRanges: {items: [{limits: [{type: Container, max: {cpu: "2"}}]}]}
  networkPolicies: {items: [{podSelector: {}, policyTypes: [Ingress]}]}
  containerRegistries: {allowed: [registry.test]}
  imagePullPolicies: [Always]
  nodeSelector: {pool: shared}
  storageClasses: {allowedRegex: ^slow, default: slow, matchLabels: {tier: slow}}
  priorityClasses: {allowed: [low]}
  runtimeClasses: {}
  ingressOptions:
    allowedClasses: {allowed: [public]}
    allowedHostnames: {allowedRegex: '\.test$'}
    allowWildcardHostnames: true
    hostnameCollisionScope: Tenant
  gatewayOptions: {allowedClasses: {default: public}}
  podOptions: {additionalMetadata: {labels: {a: b}}}
  rules:
    - namespaceSelector: {matchLabels: {env: prod}}
      audience: [{kind: Custom, name: CapsuleUser}]
      permissions: {bindings: [{clusterRoleName: view, subjects: [{kind: Group, name: ops}]}]}
      quota: [{name: pods, hard: {pods: 4}}]
      enforce:
        action: allow
        workloads:
          registries: [{exp: ^registry.test/, policy: [Always]}]
          resources: {limits: {memory: {policy: Ratio, value: 2}}}
        services: {types: [ClusterIP], nodePorts: {ports: [{from: 30000, to: 30100}]}}
        ingress: {types: [HTTPRoute], hostnames: [{exact: [a.test]}]}
        metadata: [{kinds: [Pod], labels: {team: {required: true, default: a}}}]
  serviceOptions:
    allowedServices: {nodePort: false, externalName: true, loadBalancer: false}
    externalIPs: {allowed: [192.0.2.0/24]}
    forbiddenLabels: {denied: [c]}
    forbiddenAnnotations: {deniedRegex: d}
    additionalMetadata: {annotations: {a: b}}
"#;

#[test]
fn the_server_takes_every_field_that_is_carried_over() {
    let imported = import_text(&[], WHOLE);
    assert_contains(&imported.stderr, "Tenant/imported: spec.nodeSelector: Coppice adds it");
    assert_contains(&imported.stderr, "DELETES THEIR NAMESPACES");
    let apply = "apply --dry-run=server --validate=strict -o json -f -";
    let stored = kubectl_fed(shared(), apply, imported.success()).success();
    let mut original: Value = serde_saphyr::from_str(WHOLE).unwrap();
    original["spec"]["enforceVolumeOwnership"] = true.into();
    original["spec"]["podOptions"]["addNodeSelector"] = true.into();
    assert_eq!(serde_json::from_str::<Value>(&stored).unwrap()["spec"], original["spec"]);
}

#[test]
fn a_loss_leaves_nothing_to_apply_unless_it_is_allowed() {
    let input = format!("{WHOLE}  deviceClasses: {{}}\n  \"\\e[2J\": 1\n");
    let listed = "unsupported: <stdin>:2: Tenant/imported: spec.deviceClasses: every device class";
    let refused = import_text(&[], &input);
    assert_eq!((refused.code, refused.stdout.as_str()), (Some(1), ""));
    assert_contains(&refused.stderr, listed);
    assert_contains(&refused.stderr, r#"spec["\u{1b}[2J"]: unknown field"#);

    let allowed = import_text(&["--allow-unsupported"], &input);
    assert_contains(&allowed.stderr, listed);
    assert_eq!(allowed.success(), import_text(&[], WHOLE).success());
}

#[test]
fn bad_input_is_never_allowed() {
    let twice = format!("{WHOLE}---{}", WHOLE.replace("[edit]", "[admin]"));
    for (input, cause) in [
        (
            WHOLE.replace("cordoned: false", "cordoned: maybe"),
            "spec.cordoned: must be true or false",
        ),
        (WHOLE.replace("[Always]", "[Always]]"), "error: <stdin>:23: misplaced bracket"),
        (WHOLE.replace("/v1beta2", ""), "apiVersion: must be like capsule.clastix.io/v1beta2"),
        (WHOLE.replace("hard: {pods: 4}", "hard: {podz: 4}"), "spec.rules[0].quota[0]"),
        (WHOLE.replace("^slow,", "(slow,"), "allowedRegex: must be a regular expression"),
        (twice, "differs from the one of the same name at <stdin>:2"),
        ("apiVersion: v1\nkind: Secret\n".into(), "found no Tenant or TenantOwner"),
    ] {
        let refused = import_text(&["--allow-unsupported"], input);
        assert_eq!((refused.code, refused.stdout.as_str()), (Some(1), ""));
        assert_contains(&refused.stderr, cause);
    }
}
