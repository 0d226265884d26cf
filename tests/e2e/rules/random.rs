//! Compares the policies with [`Rules`], for random rules of two nested tenants and random objects.

use std::env;

use super::{
    evaluator::{Rules, list},
    *,
};

const IMAGES: [&str; 5] = ["nginx", "nginx:1", "quay.io/a/b:1", "quay.io/c", "ghcr.io/a:latest"];
const HOSTS: [&str; 4] = ["a.example", "b.a.example", "b.example", "c.test"];
const VALUES: [&str; 4] = ["a", "ab", "b", ""];
const RANGES: [&str; 5] =
    ["10.0.0.0/8", "10.1.0.0/16", "10.1.2.3/32", "10.2.0.0/16", "192.0.2.0/24"];
const TYPES: [&str; 4] = ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"];
const POLICIES: [&str; 2] = ["Always", "IfNotPresent"];
/// The API server picks its own node ports above these.
const PORTS: [u16; 4] = [30051, 30052, 30053, 30054];

struct Dice(fastrand::Rng);

impl Dice {
    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.0.usize(..all.len())].clone()
    }

    fn some<T: Clone>(&mut self, all: &[T]) -> Vec<T> {
        let count = self.0.usize(1..=all.len().min(3));
        self.0.choose_multiple(all.iter().cloned(), count)
    }

    /// One time in `odds`.
    fn maybe(&mut self, odds: u8, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.0.u8(..odds) == 0 { make(self) } else { Value::Null }
    }

    fn matcher(&mut self, values: &[&str], expressions: &[&str]) -> Value {
        let exp = self.maybe(2, |it| json!(it.pick(expressions)));
        let exact = self.maybe(if exp.is_null() { 1 } else { 2 }, |it| json!(it.some(values)));
        json!({"exact": exact, "exp": exp, "negate": self.0.u8(..4) == 0})
    }

    fn part(&mut self, action: &str) -> Value {
        let hosts = |it: &mut Self| json!([it.matcher(&HOSTS, &["[.]example$", "^b", "a[.]e"])]);
        match self.0.u8(..11) {
            0..=1 => {
                let mut entries = [0, 1]
                    .map(|_| self.matcher(&IMAGES, &["^quay", ":latest$", "^docker.io/", "/a"]));
                entries[0]["policy"] = self.maybe(3, |it| json!([it.pick(&POLICIES)]));
                let targets =
                    self.maybe(3, |it| json!([it.pick(&["pod/containers", "pod/initcontainers"])]));
                json!({"workloads": {"registries": entries, "targets": targets}})
            }
            2 => {
                json!({"workloads": {"qosClasses": self.some(&["Guaranteed", "Burstable", "BestEffort"])}})
            }
            3 => {
                json!({"workloads": {"schedulers": [self.matcher(&["default-scheduler", "batch"], &["^b"])]}})
            }
            4 => json!({"services": {"types": self.some(&TYPES)}}),
            5 => json!({"services": {"loadBalancers": {"cidrs": self.some(&RANGES)}}}),
            6 => {
                let from = self.pick(&PORTS);
                json!({"services": {"nodePorts": {"ports": [{"from": from, "to": from + self.0.u16(..2)}]}}})
            }
            7 => json!({"services": {"externalNames": {"hostnames": hosts(self)}}}),
            8 => {
                json!({"ingress": {"hostnames": hosts(self), "types": self.maybe(3, |it| json!([it.pick(&["Ingress", "Gateway"])]))}})
            }
            _ => {
                let key = self.pick(&["tier", "x.io/a", "x.io/*"]);
                let required = self.maybe(3, |_| {
                    json!((action == "allow" && !key.ends_with('*')).then_some(true))
                });
                let rule = json!({"required": required, "values": self.maybe(2, |it| json!([it.matcher(&VALUES, &["^a", "b$"])]))});
                let (kinds, groups) = (
                    self.some(&["*", "Pod", "Secret", "Ingress"]),
                    self.maybe(2, |_| json!(["*"])),
                );
                json!({"metadata": [{"kinds": kinds, "apiGroups": groups, "labels": {key: rule}}]})
            }
        }
    }

    fn rule(&mut self) -> Value {
        let action = self.pick(&["allow", "allow", "deny", "deny", "audit"]);
        let mut enforce = json!({"action": action});
        (0..2).for_each(|_| json_patch::merge(&mut enforce, &self.part(action)));
        let selector =
            self.maybe(4, |it| json!({"matchLabels": {"stage": it.pick(&["dev", "prod"])}}));
        let audience = self.maybe(4, |it| {
            let (kind, name) = it.pick(&[
                ("Group", "ru-group"),
                ("Custom", "TenantOwner"),
                ("Custom", "Administrator"),
            ]);
            json!([{"kind": kind, "name": name}])
        });
        json!({"namespaceSelector": selector, "audience": audience, "enforce": enforce})
    }

    fn container(&mut self, name: &str) -> Value {
        let resources = self.pick(&[
            json!({}),
            json!({"requests": {"cpu": "1"}}),
            json!({"limits": {"cpu": "1", "memory": "1Gi"}}),
        ]);
        json!({"name": name, "image": self.pick(&IMAGES), "imagePullPolicy": self.pick(&POLICIES), "resources": resources})
    }

    fn object(&mut self) -> (Kind, Value) {
        let (kind, spec) = match self.0.u8(..8) {
            0..=2 => {
                let (init, scheduler) = (
                    self.maybe(2, |it| json!([it.container("init")])),
                    self.maybe(3, |_| json!("batch")),
                );
                (
                    POD,
                    json!({"containers": [self.container("main")], "initContainers": init, "schedulerName": scheduler}),
                )
            }
            3..=5 => {
                let r#type = self.pick(&TYPES);
                let port =
                    ["NodePort", "LoadBalancer"].contains(&r#type).then(|| self.pick(&PORTS));
                let ranges =
                    (r#type == "LoadBalancer" && self.0.u8(..4) > 0).then(|| self.some(&RANGES));
                let name = (r#type == "ExternalName")
                    .then(|| format!("{}{}", self.pick(&HOSTS), self.pick(&["", "."])));
                (
                    SERVICE,
                    json!({"type": r#type, "ports": [{"port": 80, "nodePort": port}], "loadBalancerSourceRanges": ranges, "externalName": name}),
                )
            }
            6 => (
                INGRESS,
                json!({"rules": [{"host": self.pick(&HOSTS)}, {"host": (self.0.u8(..4) > 0).then(|| self.pick(&HOSTS))}]}),
            ),
            _ => (SECRET, Value::Null),
        };
        let labels: Value = ["tier", "x.io/a", "x.io/b"]
            .into_iter()
            .map(|key| (key, self.maybe(2, |it| json!(it.pick(&VALUES)))))
            .collect();
        (kind, without_nulls(json!({"metadata": {"labels": labels}, "spec": spec})))
    }
}

fn without_nulls(json: Value) -> Value {
    match json {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(all) => all
            .into_iter()
            .filter(|it| !it.1.is_null())
            .map(|(key, it)| (key, without_nulls(it)))
            .collect(),
        other => other,
    }
}

/// `COPPICE_RULE_SETS` tries more than the few that `.ci/run` has time for.
#[test]
fn the_policies_agree_with_a_plain_evaluator() {
    const TENANTS: [&str; 2] = ["ru-any", "ru-any-inner"];
    const NAMESPACE_NAME: &str = TENANTS[1];
    let k = shared();
    let owner = k.tenant(TENANTS[0], json!({"isolation": "None"}));
    k.tenant(TENANTS[1], json!({"parent": TENANTS[0]}));
    k.label(NAMESPACE, NAMESPACE_NAME, "stage", Some("dev"));
    eventually(
        || {
            owner.may("create", "/pods", NAMESPACE_NAME)
                && k.exists(ACCOUNT, "ru-any-inner/default")
        },
        true,
    );
    let callers = [
        (owner.clone(), &["TenantOwner"][..]),
        (owner.in_group("ru-group"), &["TenantOwner", "ru-group"]),
        (Api::clone(k), &["Administrator"]),
    ];
    let mut verdicts = [0, 0];

    for seed in 0..env::var("COPPICE_RULE_SETS").map_or(12, |it| it.parse().unwrap()) {
        let mut dice = Dice(fastrand::Rng::with_seed(seed));
        let sets =
            [6, 2].map(|count| without_nulls(Value::from_iter((0..count).map(|_| dice.rule()))));
        for (tenant, rules) in TENANTS.into_iter().zip(&sets) {
            // The last rule refuses one label, which shows when the server has this set.
            let sign = format!("{tenant}-{seed}");
            let last = json!({"enforce": {"metadata": [{"kinds": ["Secret"], "annotations": {&sign: {}}}]}});
            k.patch(TENANT, tenant, json!({"spec": {"rules": ([list(rules), &[last]].concat())}}));
            let probe = || {
                k.dry_run().try_create(
                    SECRET,
                    "ru-any-inner/s",
                    json!({"metadata": {"annotations": {&sign: ""}}}),
                )
            };
            eventually(|| probe().is_err_and(|it| it.message.contains(&sign)), true);
        }
        for _ in 0..40 {
            let ((kind, object), (caller, audiences)) = (dice.object(), dice.pick(&callers));
            let applies = |rule: &&Value| {
                rule["namespaceSelector"]["matchLabels"]["stage"] != "prod"
                    && rule["audience"][0]["name"].as_str().is_none_or(|it| audiences.contains(&it))
            };
            let admits = |set: &Value| {
                Rules(list(set).iter().filter(applies).map(|it| &it["enforce"]).collect())
                    .admit(kind.2, &object)
            };
            let refusing = Vec::from_iter(
                TENANTS.into_iter().zip(&sets).filter(|(_, set)| !admits(set)).map(|it| it.0),
            );
            let refusal = caller
                .dry_run()
                .try_create(kind, "ru-any-inner/x", object.clone())
                .err()
                .map(|it| it.message);
            let named = |tenant: &&str| {
                refusal
                    .as_ref()
                    .is_some_and(|it| it.contains(&format!("tenant {tenant:?} does not allow")))
            };
            let is_cut_short =
                refusal.as_ref().is_some_and(|it| it.ends_with("...")) && !refusing.is_empty();
            assert!(
                is_cut_short
                    || refusal.is_some() != refusing.is_empty()
                        && Vec::from_iter(TENANTS.into_iter().filter(named)) == refusing,
                "seed {seed}: {refusing:?} should refuse {audiences:?} this {} {object}, but: {refusal:?}\n{:#}",
                kind.2,
                json!(sets)
            );
            verdicts[usize::from(refusal.is_some())] += 1;
        }
    }
    assert!(
        verdicts.iter().all(|it| it * 5 > verdicts[0] + verdicts[1]),
        "admitted and refused: {verdicts:?}"
    );
}
