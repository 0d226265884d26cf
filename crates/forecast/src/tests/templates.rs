//! Who may write which entry of `spec.objects`, what protects its objects, and what a plan says.

use coppice_core::explain::{Cause, Inquiry};

use super::*;
use crate::observe;

const SETTINGS: &str = "{manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, \
    data: {home: '{{ tenant.name }}/{{namespace}}'}}}";
const REGISTRY: &str =
    "{copyFrom: {apiVersion: v1, kind: Secret, namespace: other, name: registry}}";
const LISTING: &str = "{scope: Tenant, manifest: {apiVersion: rbac.authorization.k8s.io/v1, \
    kind: ClusterRole, metadata: {name: '{{ tenant.name }}'}, \
    rules: [{apiGroups: [''], resources: [namespaces], verbs: [get], resourceNames: ['{{ namespace }}']}]}}";
const RESERVED: &str = "needs the right to update every Tenant";
const PROTECTED: Expected<'_> = Denied("comes from spec.objects of a Tenant");

fn objects(entries: &str) -> String {
    owned(&format!("objects: [{entries}]"))
}

fn entry(api_version: &str, kind: &str, fields: &str) -> String {
    format!(
        "{{manifest: {{apiVersion: {api_version}, kind: {kind}, metadata: {{name: x}}, {fields}}}}}"
    )
}

fn binding(role: &str) -> String {
    let fields = format!("roleRef: {{{role}}}, subjects: [{{kind: User, name: bob}}]");
    entry("rbac.authorization.k8s.io/v1", "RoleBinding", &fields)
}

/// The tenant `team` with these entries and a subnamespace, and a Secret outside it.
fn cluster(spec: &str) -> [Object<'_>; 4] {
    [
        ("Namespace other", ""),
        ("Secret other/registry", "data: {key: YQ==}"),
        ("Tenant team", spec),
        ("SubnamespaceAnchor team/team-dev", ""),
    ]
}

fn derived(forecast: &Forecast) -> Vec<String> {
    let templated = forecast.provided.iter().filter(|it| *it.from == *keys::TEMPLATE);
    templated.map(|it| format!("{:?} {}", it.action, it.id)).collect()
}

fn stored<'a>(forecast: &'a Forecast, title: &str) -> &'a Value {
    let (_, id, _) = parse(&installed(), (title, ""));
    let is_it = |it: &&Arc<Value>| {
        it["kind"] == *id.kind
            && it["metadata"]["name"] == *id.name
            && it["metadata"]["namespace"].as_str().unwrap_or_default() == &*id.namespace
    };
    forecast.outcome.iter().find(is_it).expect(title)
}

#[test]
fn an_invalid_entry_is_refused_whoever_writes_it() {
    let config_map = |metadata: &str| {
        format!("{{manifest: {{apiVersion: v1, kind: ConfigMap, metadata: {{{metadata}}}}}}}")
    };
    let single = |it: String| it.replacen('{', "{scope: Tenant, ", 1);
    #[rustfmt::skip]
    let rows = [
        ("{}".to_owned(), "either manifest or copyFrom"),
        ("{manifest: {metadata: 1}}".into(), "needs an apiVersion and a kind"),
        (config_map(""), "is invalid or reserved"),
        (config_map("name: ../x"), "is invalid or reserved"),
        (config_map("name: coppice.tenant.team.0"), "is invalid or reserved"),
        (config_map("name: x, namespace: other"), "\"namespace\" is not allowed"),
        (config_map("name: x, finalizers: [a/b]"), "\"finalizers\" is not allowed"),
        (config_map("name: x, labels: {a: 1}"), "\"labels\" is not allowed"),
        (config_map("name: x, labels: {coppice.dev/provider: package}"), "key \"coppice.dev/provider\""),
        (config_map("name: x, labels: {hnc.x-k8s.io/inherited-from: a}"), "key \"hnc.x-k8s.io/inherited-from\""),
        (single(config_map("name: '{{ namespace }}'")), "can only be in a list item"),
        (single(REGISTRY.into()), "copyFrom needs scope Namespace"),
        (REGISTRY.replace("other", "'{{ namespace }}'"), "names one source"),
        (entry("v1", "Namespace", ""), "cannot make a Namespace"),
        (entry("hnc.x-k8s.io/v1alpha2", "SubnamespaceAnchor", ""), "cannot make a SubnamespaceAnchor"),
    ];
    let rows = rows.map(|(entry, message)| (objects(&entry), message));
    check(
        &[],
        &rows.each_ref().map(|(spec, why)| (ADMIN, "create Tenant team", &**spec, Denied(why))),
    );
}

#[test]
fn an_owners_entry_asks_only_for_what_the_owner_could_do() {
    const UNBOUND: Caller = Caller {
        name: "ann",
        may: |verb, namespace| verb != "bind" && (OWNER.may)(verb, namespace),
    };
    const CREATOR: Caller = Caller {
        name: "ann",
        may: |verb, namespace| verb != "delete" && (OWNER.may)(verb, namespace),
    };
    #[rustfmt::skip]
    let rows = [
        (OWNER, SETTINGS.to_owned(), Allowed),
        (CREATOR, SETTINGS.into(), Denied("needs the right to delete configmaps in \"team\"")),
        (OWNER, REGISTRY.into(), Denied(RESERVED)),
        (OWNER, LISTING.into(), Denied(RESERVED)),
        (OWNER, entry("v1", "Pod", ""), Denied("the kind \"Pod\" needs the right")),
        (OWNER, entry("v1", "ResourceQuota", ""), Denied("the kind \"ResourceQuota\" needs the right")),
        (OWNER, entry("coppice.dev/v1alpha1", "PackageInstall", ""), Denied("the kind \"PackageInstall\" needs")),
        (OWNER, entry("v2", "Secret", ""), Denied("the version \"v2\"")),
        (OWNER, entry("v1", "Secret", "type: Opaque"), Allowed),
        (OWNER, entry("v1", "Secret", "type: kubernetes.io/service-account-token"), Denied("the type")),
        (OWNER, entry("v1", "Secret", "type: 'kubernetes.io/{{ namespace }}'"), Denied("the type")),
        (UNBOUND, binding("kind: ClusterRole, name: admin"), Allowed),
        (UNBOUND, binding("kind: ClusterRole, name: nodes"), Denied("cannot grant the ClusterRole \"nodes\"")),
        (OWNER, binding("kind: ClusterRole, name: '{{ namespace }}'"), Denied("anything but one ClusterRole")),
        (OWNER, binding("kind: Role, name: admin"), Denied("anything but one ClusterRole")),
    ];
    let nested = |entries: &str| format!("spec: {{parent: team, objects: [{entries}]}}");
    let specs = rows.map(|(caller, entry, expected)| (caller, nested(&entry), expected));
    let mut rows = Vec::from_iter(
        specs.iter().map(|(by, spec, is)| (*by, "create Tenant team-a", &**spec, *is)),
    );
    let (given, added) = (nested(LISTING), nested(&format!("{SETTINGS}, {LISTING}")));
    rows.extend([
        (OWNER, "patch Tenant team-b", &*added, Allowed),
        (OWNER, "patch Tenant team-b", "spec: {objects: []}", Denied(RESERVED)),
    ]);
    let role =
        ("ClusterRole nodes", "rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]");
    check(&[role, ("Tenant team", &owned("")), ("Tenant team-b", &given)], &rows);
}

#[test]
fn an_entry_that_reaches_outside_needs_its_authors_rights_there() {
    const CLERK: Caller =
        Caller { name: "cy", may: |verb, namespace| verb == "update" && namespace.is_empty() };
    const WRITER: Caller = Caller { name: "cy", may: |verb, _| !["*", "escalate"].contains(&verb) };
    let [settings, registry, listing] = [SETTINGS, REGISTRY, LISTING].map(objects);
    #[rustfmt::skip]
    check(&[], &[
        (CLERK, "create Tenant team", &settings, Allowed),
        (CLERK, "create Tenant team", &registry, Denied("the right to get secrets in \"other\"")),
        (CLERK, "create Tenant team", &listing, Denied("the right to create clusterroles")),
        (WRITER, "create Tenant team", &registry, Allowed),
        (WRITER, "create Tenant team", &listing, Denied("the right to escalate clusterroles")),
    ]);
}

#[test]
fn a_team_can_neither_touch_nor_forge_an_object() {
    let marks = |name: &str| {
        format!(
            "metadata: {{labels: {{coppice.dev/template-of: team}}, \
             annotations: {{coppice.dev/template-object: ConfigMap/team/{name}}}}}"
        )
    };
    #[rustfmt::skip]
    check(&cluster(&objects(SETTINGS)), &[
        (OWNER, "patch ConfigMap team-dev/settings", "data: {home: mine}", PROTECTED),
        (OWNER, "patch ConfigMap team/settings", "metadata: {labels: {coppice.dev/template-of: null}}", PROTECTED),
        (OWNER, "patch ConfigMap team/settings", "metadata: {finalizers: [a/b]}", PROTECTED),
        (OWNER, "delete ConfigMap team/settings", "", PROTECTED),
        (OWNER, "create ConfigMap team/forged", &marks("forged"), PROTECTED),
        (OWNER, "create ConfigMap team/derived", &marks("settings"), Allowed),
        (ADMIN, "delete ConfigMap team/settings", "", Allowed),
    ]);
}

#[test]
fn templates_count_towards_a_teams_limit() {
    let large = entry("v1", "ConfigMap", &format!("data: {{a: '{}'}}", "x".repeat(10_000)));
    let mut options = coppice_core::Options::default();
    options.max_team_copy_bytes = 30_000;
    let (snapshot, spec) = (installed().with_options(options), objects(&large));
    let mut all = Vec::from(cluster(&spec));
    all.push(("SubnamespaceAnchor team/team-qa", ""));
    let manifest = |it| Manifest::new(parse(&snapshot, it).2, "table".into(), "default".into());
    let (manifests, now) = (all.into_iter().map(manifest).collect(), Timestamp::UNIX_EPOCH);
    let (settings, base) = (settings(), Vec::new());
    let scenario = Scenario { settings, rulebook: RULEBOOK, now, base, manifests, prune: false };
    let refused = scenario.forecast(&snapshot).unwrap().refused;
    assert!(
        matches!(&refused[..], [it] if *it.id.name == *"team-qa" && it.message.contains("would multiply")),
        "{refused:#?}"
    );
}

#[test]
fn a_plan_shows_the_objects_that_come_and_go() {
    let spec = objects(&[SETTINGS, REGISTRY, LISTING].join(", "));
    let base = cluster(&spec);
    let grown = forecast(&base, &[("SubnamespaceAnchor team/team-qa", "")], false);
    assert_eq!(
        derived(&grown),
        [
            "Create ConfigMap team-qa/settings",
            "Create Secret team-qa/registry",
            "Update ClusterRole team"
        ]
    );
    assert_eq!(
        stored(&grown, "ConfigMap team-qa/settings")["data"],
        json!({"home": "team/team-qa"})
    );
    assert_eq!(
        stored(&grown, "ClusterRole team")["rules"][0]["resourceNames"],
        json!(["team", "team-dev", "team-qa"])
    );
    assert_eq!(
        derived(&forecast(&base, &[("Secret other/registry", "data: {key: Yg==}")], false)),
        ["Update Secret team/registry", "Update Secret team-dev/registry"]
    );
    assert_eq!(
        derived(&forecast(&base, &base[..2], true))[..],
        [
            "Delete ConfigMap team-dev/settings",
            "Delete Secret team/registry",
            "Delete Secret team-dev/registry",
            "Delete ClusterRole team"
        ]
    );
}

#[test]
fn a_claim_outlasts_its_entry() {
    let claim =
        entry("v1", "PersistentVolumeClaim", "spec: {resources: {requests: {storage: 1Gi}}}");
    let spec = objects(&format!("{claim}, {SETTINGS}"));
    let emptied = forecast(&cluster(&spec), &[("Tenant team", &objects(""))], false);
    assert_eq!(
        derived(&emptied),
        ["Delete ConfigMap team/settings", "Delete ConfigMap team-dev/settings"]
    );
    assert!(stored(&emptied, "PersistentVolumeClaim team/x").is_object());
}

#[test]
fn each_failure_has_a_condition_and_holds_nothing_back() {
    let own = ("ConfigMap team/settings", "data: {home: mine}");
    let quota = ("HierarchicalResourceQuota team/limit", "spec: {hard: {secrets: 0}}");
    #[rustfmt::skip]
    let rows = [
        (SETTINGS.to_owned(), "NameTaken", "ConfigMap team/settings: it exists, and no template made it"),
        (format!("{0}, {0}", binding("kind: ClusterRole, name: view")), "NameTaken", "rename or remove spec.objects[1]"),
        (REGISTRY.into(), "WriteRefused", "Secret team-dev/registry: "),
        (REGISTRY.replace("registry", "none"), "SourceNotFound", "Secret other/none does not exist, so create it"),
        (entry("example.com/v1", "Widget", ""), "KindNotServed", "so install its CRD"),
        (entry("storage.k8s.io/v1", "StorageClass", ""), "InvalidEntry", "so it needs scope Tenant"),
    ];
    for (entries, reason, fragment) in rows {
        let (plain, spec) = (objects(""), objects(&entries));
        let base = [&cluster(&plain)[..], &[own, quota]].concat();
        let change = [("Tenant team", &*spec), ("SubnamespaceAnchor team/team-qa", "")];
        let forecast = forecast(&base, &change, false);
        let conditions =
            stored(&forecast, "Tenant team")["status"]["conditions"].as_array().unwrap();
        let failed = conditions.iter().find(|it| it["type"] == "ObjectsFailed").expect(reason);
        assert_eq!(failed["reason"], reason, "{failed}");
        assert!(failed["message"].as_str().unwrap().contains(fragment), "{failed}");
        assert_eq!(stored(&forecast, own.0)["data"], json!({"home": "mine"}));
        // Files need not hold every CRD and source, so the lack of one is only a note.
        let is_noted = forecast.notes.iter().any(|it| it.contains(fragment));
        let broken = Vec::from_iter(forecast.broken.iter().map(|it| &*it.reason));
        assert_eq!(broken, if is_noted { vec![] } else { vec![reason] });
        assert_eq!(is_noted, ["SourceNotFound", "KindNotServed"].contains(&reason));
    }
}

#[test]
fn what_is_inherited_wins_over_a_template_and_what_the_team_makes_does_not() {
    let overwriting =
        "metadata: {annotations: {coppice.dev/overwrite: 'true'}}, data: {home: above}";
    let (outer, inner) = (owned(""), format!("spec: {{parent: team, objects: [{SETTINGS}]}}"));
    let base = [
        ("HNCConfiguration config", "spec: {resources: [{resource: configmaps}]}"),
        ("Tenant team", &*outer),
        ("Tenant team-a", &*inner),
        ("SubnamespaceAnchor team-a/team-b", ""),
    ];
    let source = ("ConfigMap team/settings", overwriting);
    for forecast in [
        forecast(&base, &[source], false),
        forecast(&[base[0], base[1], source], &base[2..], false),
    ] {
        for copy in ["ConfigMap team-a/settings", "ConfigMap team-b/settings"] {
            assert_eq!(stored(&forecast, copy)["data"]["home"], "above");
        }
        assert!(forecast.broken[0].message.contains("the source in \"team\" has this name"));
    }

    let selector = "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: team-dev}}, ";
    let spec = objects(&SETTINGS.replacen('{', selector, 1));
    let row = (OWNER, "create ConfigMap team/settings", overwriting, Denied("would overwrite"));
    check(&[&[base[0]], &cluster(&spec)[..]].concat(), &[row]);
}

#[test]
fn why_names_the_entry_and_what_keeps_its_object_out() {
    let selector = "{namespaceSelector: {matchLabels: {env: prod}}, ";
    let selective = entry("v1", "ConfigMap", "").replacen('{', selector, 1);
    let missing = REGISTRY.replace("Secret", "ConfigMap");
    let (plain, spec) = (objects(""), objects(&format!("{SETTINGS}, {selective}, {missing}")));
    let base = [&cluster(&plain)[..], &[("ConfigMap team/settings", "")]].concat();
    let outcome = forecast(&base, &[("Tenant team", &spec)], false).outcome;
    let all = Vec::from_iter(outcome.into_iter().map(Arc::unwrap_or_clone));
    let snapshot = Snapshot::new_cluster(all.clone());
    let engine = observe(&snapshot, Settings::clone(&settings()), RULEBOOK, Timestamp::UNIX_EPOCH);
    for (namespace, name, cause, fragment) in [
        ("team-dev", "settings", Cause::Tenant, "has its manifest in spec.objects[0]"),
        ("team", "settings", Cause::Collision, "keeps that out"),
        ("team", "x", Cause::Selector, "namespaceSelector does not match"),
        ("team", "registry", Cause::RefusedWrite, "other/registry does not exist"),
    ] {
        let named =
            all.iter().filter(|it| it["kind"] == "ConfigMap" && it["metadata"]["name"] == name);
        let inquiry = Inquiry {
            kind: Arc::clone(snapshot.kind(("", "ConfigMap")).unwrap()),
            namespace: namespace.into(),
            name: name.into(),
            objects: named.cloned().collect(),
            closed: Default::default(),
            knows_modes: true,
        };
        let found = engine.explain(&inquiry).unwrap();
        assert!(found.cause == cause && found.reasons.concat().contains(fragment), "{found:?}");
    }
}
