//! Table tests of admission and of the forecast, on the simulated API server.
//!
//! A row goes through the real policies, their CEL included, and the real webhook rules. Each rule
//! also has a test in `tests/e2e`, which shows that a real API server matches it in the same way.

mod classes;
mod forecasts;
mod gateways;
mod guardrails;
mod isolation;
mod policies;
mod rule_grants;
mod rules;
mod safeguards;
mod templates;
mod webhooks;

use std::{sync::Arc, time::Duration};

use coppice_api::{DEFINITIONS, Resource, keys};
use coppice_core::{Role, Settings, hosts::HostKind};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Forecast, Id, Manifest, Rulebook, Scenario, Snapshot,
    admission::{Author, Caller},
    simulator::Simulator,
};
use Expected::{Allowed, Denied};

const RULEBOOK: Rulebook = Rulebook {
    objects: coppice_policy::admission_rules,
    hook_at: coppice_policy::hook_at,
    controller: coppice_policy::controller_user,
};

const ADMIN: Caller = Caller::ADMINISTRATOR;
/// Ann is an admin of the namespaces whose names begin with `team`, and of no other.
const ANN: Caller = Caller { name: "ann", may: |_, namespace| namespace.starts_with("team") };
/// Ann once she is named as an owner in a Tenant.
const OWNER: Caller = Caller {
    name: "ann",
    may: |verb, namespace| [keys::OWNER_VERB, "get"].contains(&verb) || (ANN.may)(verb, namespace),
};

#[derive(Clone, Copy, Debug)]
enum Expected<'a> {
    Allowed,
    /// With a part of the message.
    Denied(&'a str),
}

/// A caller, a request such as `patch Pod team/web`, its body in YAML, and the answer.
type Row<'a> = (Caller, &'a str, &'a str, Expected<'a>);
/// An object such as `Pod team/web`, and its other fields in YAML.
type Object<'a> = (&'a str, &'a str);

fn settings() -> Arc<Settings> {
    let mut settings = Settings::new("coppice-system".into());
    settings.managed_labels.push("env".parse().unwrap());
    settings.into()
}

fn installed() -> Snapshot {
    let definitions =
        DEFINITIONS.iter().flat_map(|yaml| serde_saphyr::from_str::<Vec<Value>>(yaml).unwrap());
    let home =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "coppice-system"}});
    Snapshot::new_cluster(definitions.chain([home]).collect())
}

fn parse(snapshot: &Snapshot, (title, yaml): Object<'_>) -> (Resource, Id, Value) {
    let (kind, address) = title.split_once(' ').unwrap();
    let (namespace, name) = address.split_once('/').unwrap_or(("", address));
    // A kind of the Gateway API has no CRD here, and is taken on trust.
    let served = snapshot.catalog.kinds.iter().map(|it| Resource::clone(&it.resource));
    let classes =
        Resource::new("gateway.networking.k8s.io", "v1", "gatewayclasses", "GatewayClass");
    let mut known = served.chain(HostKind::ALL.iter().map(|it| it.resource())).chain([classes]);
    let resource = known.find(|it| it.kind == kind).unwrap();
    let mut object: Value = serde_saphyr::from_str(&format!("{{{yaml}}}")).unwrap();
    let metadata = json!({"name": name, "namespace": (!namespace.is_empty()).then_some(namespace)});
    let identity =
        json!({"apiVersion": resource.api_version(), "kind": resource.kind, "metadata": metadata});
    json_patch::merge(&mut object, &identity);
    (resource.clone(), Id::of(&resource, namespace, name), object)
}

fn forecast(base: &[Object<'_>], change: &[Object<'_>], prune: bool) -> Forecast {
    let snapshot = installed();
    let manifests = |objects: &[Object<'_>]| {
        let manifest =
            |&it| Manifest::new(parse(&snapshot, it).2, "table".into(), "default".into());
        objects.iter().map(manifest).collect()
    };
    let (base, manifests) = (manifests(base), manifests(change));
    let (settings, now) = (settings(), Timestamp::UNIX_EPOCH);
    Scenario { settings, rulebook: RULEBOOK, now, base, manifests, prune }
        .forecast(&snapshot)
        .unwrap()
}

/// Has an administrator apply `cluster`, and then sends each row as a dry run.
#[track_caller]
fn check(cluster: &[Object<'_>], rows: &[Row<'_>]) {
    let Forecast { outcome, refused, .. } = forecast(&[], cluster, false);
    assert!(refused.is_empty(), "{refused:#?}");
    let snapshot = Snapshot::new_cluster(outcome.into_iter().map(Arc::unwrap_or_clone).collect());
    let mut simulator =
        Simulator::new(&snapshot, settings(), RULEBOOK, Timestamp::UNIX_EPOCH, Role::Writer(None));
    let mut wrong = Vec::new();
    for &(caller, request, yaml, expected) in rows {
        simulator.gate = simulator.gate.for_caller(caller);
        simulator.settle(Duration::from_secs(60));
        let answer = dry_run(&mut simulator, request, yaml);
        match (expected, &answer) {
            (Allowed, Ok(())) => {}
            (Denied(fragment), Err(message)) if message.contains(fragment) => {}
            _ => wrong.push(format!(
                "{} {request} {{{yaml}}}: {answer:?}, not {expected:?}",
                caller.name
            )),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn dry_run(simulator: &mut Simulator<'_>, request: &str, yaml: &str) -> Result<(), String> {
    let (verb, title) = request.split_once(' ').unwrap();
    let (resource, id, body) = parse(simulator.server.snapshot, (title, yaml));
    let old =
        (verb != "create").then(|| Arc::clone(simulator.server.objects.get(&id).expect(request)));
    let mut new = (verb != "delete").then(|| {
        let mut new = old.as_deref().cloned().unwrap_or_default();
        json_patch::merge(&mut new, &body);
        simulator.server.fill_in_defaults(&id, &mut new, old.as_deref());
        new
    });
    let answer =
        simulator.admit(Author::Administrator, &id, &resource, new.as_mut(), old.as_deref());
    answer.map_err(|refusal| refusal.message)
}

/// `org` has the child `team`, which has the subnamespace `team-dev`. `other` stands alone. `org`
/// hands down a ConfigMap, and `team` has a quota.
const TREE: [Object<'_>; 8] = [
    ("HNCConfiguration config", "spec: {resources: [{resource: configmaps}]}"),
    ("Namespace org", ""),
    ("Namespace team", ""),
    ("Namespace other", ""),
    ("HierarchyConfiguration team/hierarchy", "spec: {parent: org}"),
    ("SubnamespaceAnchor team/team-dev", ""),
    ("ConfigMap org/shared", "data: {a: b}"),
    ("HierarchicalResourceQuota team/limit", "spec: {hard: {secrets: 1}}"),
];

/// The spec of a Tenant that Ann owns, with these further fields.
fn owned(fields: &str) -> String {
    format!("spec: {{owners: [{{kind: User, name: ann}}], {fields}}}")
}
