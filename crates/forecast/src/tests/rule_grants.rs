//! The bindings and the quotas of a Tenant's rules.

use super::*;

const PROD: &str = "namespaceSelector: {matchLabels: {env: prod}}";

fn binding(role: &str) -> String {
    format!(
        "permissions: {{bindings: [{{clusterRoleName: {role}, subjects: [{{kind: User, name: cy}}]}}]}}"
    )
}

/// Returns the namespaces that hold an object of this kind whose name begins with `stem`.
fn holders(forecast: &Forecast, kind: &str, stem: &str) -> Vec<String> {
    let text = |it: &Value, field: &str| it["metadata"][field].as_str().unwrap().to_owned();
    let found = forecast.outcome.iter().filter(|it| it["kind"] == kind);
    found.filter(|it| text(it, "name").starts_with(stem)).map(|it| text(it, "namespace")).collect()
}

#[test]
fn a_rule_reaches_the_namespaces_that_it_selects_or_else_all() {
    let spec = format!(
        "spec: {{isolation: Strict, namespaceOptions: {{additionalMetadataList: [{{labels: {{env: prod}}, \
         namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: team-a}}}}}}]}}, rules: [\
         {{{PROD}, {}, quota: [{{name: own, hard: {{secrets: 2}}}}]}}, \
         {{namespaceSelector: {{}}, {}, quota: [{{name: all, hard: {{pods: 7}}}}, \
         {{name: idle, hard: {{pods: 1}}, scopes: [BestEffort]}}]}}]}}",
        binding("view"),
        binding("absent"),
    );
    let objects = [
        ("Tenant team", &*spec),
        ("SubnamespaceAnchor team/team-a", ""),
        ("SubnamespaceAnchor team-a/team-b", ""),
    ];
    let forecast = forecast(&[], &objects, false);
    let held = |kind, rest: &str| holders(&forecast, kind, &format!("coppice.tenant.team.{rest}"));
    assert_eq!(held("RoleBinding", "selected."), ["team-a"]);
    assert_eq!(held("RoleBinding", ""), ["team", "team-a", "team-a", "team-b"]);
    assert_eq!(held("ResourceQuota", "selected.own"), ["team-a"]);
    assert_eq!(held("HierarchicalResourceQuota", "quota."), ["team", "team"]);

    let spec = |rest: &str| {
        let name = format!("coppice.tenant.team.{rest}");
        let is_it = |it: &&Arc<Value>| {
            it["kind"] == "HierarchicalResourceQuota" && it["metadata"]["name"] == name
        };
        &forecast.outcome.iter().find(is_it).unwrap()["spec"]
    };
    assert_eq!(
        spec("quota.idle")["scopeSelector"]["matchExpressions"][0]["scopeName"],
        "BestEffort"
    );
    // Only a quota that every namespace is under replaces the one of the isolation level.
    let implied = &spec("isolation")["hard"];
    assert_eq!(json!([implied["pods"], implied["secrets"]]), json!([null, "1000"]));
    let tenant = forecast.outcome.iter().find(|it| it["kind"] == "Tenant").unwrap();
    let conditions = tenant["status"]["conditions"].to_string();
    assert!(
        conditions.contains("MissingReferences") && conditions.contains("absent"),
        "{conditions}"
    );
}

#[test]
fn a_rules_bindings_and_quotas_are_validated() {
    let rules = |rules: &str| format!("spec: {{rules: [{rules}]}}");
    let account = "{permissions: {bindings: [{clusterRoleName: view, subjects: [{kind: ServiceAccount, name: a}]}]}}";
    let quota = "{quota: [{name: q, hard: {pods: 1}}]}";
    let create = "create Tenant team";
    #[rustfmt::skip]
    check(&[], &[
        (ADMIN, create, &rules(quota), Allowed),
        (ADMIN, create, &rules(account), Denied("spec.rules[0].permissions.bindings[0]")),
        (ADMIN, create, &rules(&[quota, quota].join(",")), Denied("another quota has the name")),
        (ADMIN, create, &rules("{quota: [{name: q, hard: {podz: 1}}]}"), Denied("spec.rules[0].quota[0]")),
    ]);
}

#[test]
fn an_owner_gets_no_more_from_a_nested_tenants_rules_than_directly() {
    let rule = |fields: &str| format!("spec: {{parent: team, rules: [{{{fields}}}]}}");
    let (root, count) = (binding("root"), "quota: [{name: q, hard: {resourcequotas: 1}}]");
    let wider = "namespaceSelector: {matchExpressions: [{key: env, operator: Exists}]}";
    let (create, patch) = ("create Tenant team-new", "patch Tenant team-in");
    // Unlike the table's other owner, this one may not bind whatever she likes.
    let owner = Caller { name: "ann", may: |verb, at| verb != "bind" && (OWNER.may)(verb, at) };
    let cluster = [
        ("ClusterRole root", "rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]"),
        ("Tenant team", &owned("")),
        ("Tenant team-in", &rule(&format!("{PROD}, {root}, {count}"))),
    ];
    #[rustfmt::skip]
    check(&cluster, &[
        (owner, create, &rule(&format!("{PROD}, {}", binding("admin"))), Allowed),
        (owner, create, &rule(&root), Denied("cannot grant the ClusterRole")),
        (owner, create, &rule(&format!("{PROD}, {root}")), Denied("cannot grant the ClusterRole")),
        (owner, create, &rule(count), Denied("a limit on resourcequotas")),
        (owner, patch, "spec: {preventDeletion: true}", Allowed),
        (owner, patch, &rule(&format!("{wider}, {root}")), Denied("cannot grant the ClusterRole")),
        (owner, patch, &rule(&root), Denied("cannot grant the ClusterRole")),
        (owner, patch, &rule(&format!("{wider}, {count}")), Denied("a limit on resourcequotas")),
    ]);
}
