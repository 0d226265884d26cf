//! Random plans, applied with kubectl. What happens must be just what was predicted, live and offline.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter::successors,
};

use super::*;

const LIMIT_RANGE: Kind = Kind("v1", "limitranges", "LimitRange");
const DERIVED: [Kind; 7] = [BINDING, ROLE, CONFIG_MAP, SECRET, LIMIT_RANGE, RESOURCE_QUOTA, QUOTA];
const WIDGET: Kind = Kind("example.com/v1", "guesses", "Guess");

struct Dice {
    rng: fastrand::Rng,
    prefix: String,
}

impl Dice {
    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.rng.usize(..all.len())].clone()
    }

    fn name(&mut self, suffixes: &[&str]) -> String {
        format!("{}-{}", self.prefix.clone(), self.pick(suffixes))
    }

    fn source(&mut self, mut object: Value) -> Value {
        let subtree = self.name(&["a", "s"]);
        let marks = self.pick(&[
            json!({}),
            json!({}),
            json!({"annotations": {SELECT: "tier=x"}}),
            json!({"annotations": {"propagate.hnc.x-k8s.io/treeSelect": format!("!{subtree}")}}),
            json!({"annotations": {"propagate.hnc.x-k8s.io/all": "true", "coppice.dev/overwrite": "true"}}),
            json!({"annotations": {SELECT: "a in"}}),
            json!({"labels": {"private": "yes"}}),
        ]);
        json_patch::merge(&mut object, &json!({"metadata": marks}));
        object
    }

    fn manifest(&mut self) -> Value {
        let home = self.name(&["r", "r", "a", "a", "b", "s", "t"]);
        let address = format!("{home}/{}", self.pick(&["x", "y"]));
        let (user, value) = (self.pick(&["ann", "bo"]), self.pick(&["1", "2"]));
        match self.rng.u8(..14) {
            0 => manifest(
                NAMESPACE,
                &self.name(&["a", "b"]),
                json!({"metadata": {"labels": {"tier": self.pick(&["x", "y"])}}}),
            ),
            1..=3 => parent(&self.name(&["r", "a", "b", "b"]), &self.name(&["r", "a", "t", "s"])),
            4 => manifest(ANCHOR, &format!("{home}/{}", self.name(&["s", "s", "u"])), json!({})),
            5 | 6 => {
                let role = self.pick(&["view", "view", "edit"]);
                self.source(binding(&address, role, user))
            }
            7 => self.source(manifest(CONFIG_MAP, &address, json!({"data": {value: "v"}}))),
            8 => self.source(manifest(SECRET, &address, json!({"stringData": {"k": value}}))),
            9 => manifest(QUOTA, &address, json!({"spec": {"hard": {"requests.cpu": value}}})),
            10 => {
                let limits = json!({"items": [{"limits": [{"type": "Container", "default": {"memory": "1Mi"}}]}]});
                let mut spec = self.pick(&[
                    json!({"limitRanges": limits}),
                    json!({"containerRegistries": {"allowed": ["one.test"]}}),
                ]);
                spec["owners"] = json!([{"kind": "User", "name": user}]);
                manifest(TENANT, &self.name(&["t"]), json!({"spec": spec}))
            }
            11 => manifest(
                INSTALL,
                &format!("{home}/x"),
                json!({"spec": {"package": "guess", "version": "1.0.0"}}),
            ),
            _ => {
                let image = self.pick(&["one.test/a", "two.test/a"]);
                manifest(POD, &format!("{home}/p{}", self.rng.u32(..)), pod(image, "700m"))
            }
        }
    }
}

/// What a plan speaks of, worked out from the cluster alone.
#[derive(Default)]
struct State {
    parents: BTreeMap<String, String>,
    /// Where each comes from, if Coppice has made it, and its content.
    objects: BTreeMap<String, (String, Value)>,
    grants: BTreeSet<String>,
    excesses: BTreeMap<String, f64>,
    troubles: BTreeSet<String>,
}

fn cores(amount: &Value) -> f64 {
    let amount = text(amount);
    amount
        .strip_suffix('m')
        .map_or_else(|| amount.parse().unwrap_or(0.0), |it| it.parse::<f64>().unwrap() / 1000.0)
}

impl State {
    fn of(k: &Api, prefix: &str) -> Self {
        let list = |kind: Kind| {
            let is_ours = |it: &Value| {
                ["namespace", "name"].iter().any(|at| text(&it["metadata"][at]).starts_with(prefix))
            };
            let mut all = k.list(kind, "");
            all.retain(is_ours);
            all.iter_mut().for_each(|it| it["kind"] = json!(kind.2));
            all
        };
        let mut state = Self::default();
        state.parents.extend(
            list(NAMESPACE).iter().map(|it| (text(&it["metadata"]["name"]), String::new())),
        );
        for hierarchy in list(HIERARCHY) {
            state.parents.insert(
                text(&hierarchy["metadata"]["namespace"]),
                text(&hierarchy["spec"]["parent"]),
            );
            state.troubles.extend(
                items(&hierarchy["status"]["conditions"]).first().map(|_| title_of(&hierarchy)),
            );
        }
        let pods = list(POD);
        for mut object in DERIVED.into_iter().flat_map(list) {
            let (name, metadata, _) =
                (title_of(&object), object["metadata"].take(), object["status"].take());
            let labels = &metadata["labels"];
            let quota = labels["hnc.x-k8s.io/hrq"].as_str().map(|_| "quota");
            let from = labels[INHERITED_FROM]
                .as_str()
                .or(labels["coppice.dev/provider"].as_str())
                .or(quota);
            for subject in items(&object["subjects"]) {
                let [who, role, place] =
                    [&subject["name"], &object["roleRef"]["name"], &metadata["namespace"]]
                        .map(text);
                state.grants.insert(format!("{who} {role} {place}"));
            }
            if object["kind"] == QUOTA.2 {
                // The quota's status lags, and the next round would start from a part of the sum.
                let is_below = |pod: &&Value| {
                    let home = text(&pod["metadata"]["namespace"]);
                    let above = successors(Some(&home), |it| state.parents.get(*it));
                    above.take(state.parents.len()).any(|it| metadata["namespace"] == **it)
                };
                let cpu = |pod: &Value| {
                    cores(&pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])
                };
                let over = pods.iter().filter(is_below).map(cpu).sum::<f64>()
                    - cores(&object["spec"]["hard"]["requests.cpu"]);
                state.excesses.insert(name.clone(), over.max(0.0));
            }
            let content = json!([object, labels, metadata["annotations"]]);
            state.objects.insert(name, (from.unwrap_or_default().into(), content));
        }
        state
    }

    /// Trouble that was there before can get worse, which only its words would show.
    fn changes_since(&self, before: &Self) -> BTreeSet<String> {
        let mut lines = BTreeSet::new();
        for (name, parent) in
            self.parents.iter().filter(|(name, parent)| before.parents.get(*name) != Some(parent))
        {
            lines.insert(format!(
                "{} {name} under {parent}",
                if before.parents.contains_key(name) { "move" } else { "create" }
            ));
        }
        for name in self.objects.keys().chain(before.objects.keys()) {
            let (action, from) = match (before.objects.get(name), self.objects.get(name)) {
                (None, Some((from, _))) => ("create", from),
                (Some((from, _)), None) => ("delete", from),
                (Some((old, _)), Some((from, _))) if old.is_empty() => ("overwrite", from),
                (Some((from, _)), Some((new, _))) if new.is_empty() => ("delete", from),
                (Some(old), Some(new)) if old != new => ("update", &new.0),
                _ => continue,
            };
            lines.extend((!from.is_empty()).then(|| format!("{action} {name} from {from}")));
        }
        lines.extend(self.grants.difference(&before.grants).map(|it| format!("gain {it}")));
        lines.extend(before.grants.difference(&self.grants).map(|it| format!("lose {it}")));
        let is_worse = |(name, over): &(&String, &f64)| {
            **over > before.excesses.get(*name).unwrap_or(&0.0) + 1e-6
        };
        lines.extend(
            self.excesses.iter().filter(is_worse).map(|(name, _)| format!("exceed {name}")),
        );
        lines.extend(self.troubles.difference(&before.troubles).map(|it| format!("break {it}")));
        lines
    }
}

fn predicted(plan: &Value, before: &State) -> BTreeSet<String> {
    let all = |section: &str| {
        items(&plan[section]).iter().map(|it| (text(&it["action"]), it)).collect::<Vec<_>>()
    };
    let mut lines = BTreeSet::new();
    for (action, it) in all("namespaces").into_iter().filter(|(action, _)| action != "update") {
        lines.insert(format!("{action} {} under {}", text(&it["name"]), text(&it["parent"])));
    }
    for (action, it) in [all("copies"), all("provided")]
        .concat()
        .into_iter()
        .filter(|(_, it)| it["namespace"] != "")
    {
        lines.insert(format!("{action} {} from {}", title(it), text(&it["from"])));
    }
    for (action, it) in
        all("access").into_iter().filter(|(action, it)| action != "update" && it["namespace"] != "")
    {
        let [who, role, place] =
            [&it["subject"]["name"], &it["role"]["name"], &it["namespace"]].map(text);
        lines.insert(format!("{action} {who} {role} {place}"));
    }
    lines.extend(all("quotas").iter().map(|(_, it)| format!("exceed {}", title(it))));
    let broken = all("broken").into_iter().map(|(_, it)| title(it));
    lines.extend(
        broken
            .filter(|it| it.starts_with(HIERARCHY.2) && !before.troubles.contains(it))
            .map(|it| format!("break {it}")),
    );
    lines
}

/// Returns every line that was predicted, and came true.
fn play(k: &Cluster, seed: u64, mut history: Vec<Value>) -> Vec<String> {
    let mut dice = Dice { rng: fastrand::Rng::with_seed(seed), prefix: format!("dice{seed}") };
    let (mut seen, mut before) = (Vec::new(), State::default());
    for round in 0..12 {
        let mut manifests = match round {
            0 => Vec::from(["r", "a", "b"].map(|it| namespace(&dice.name(&[it])))),
            _ => Vec::new(),
        };
        manifests.extend((0..5).map(|_| dice.manifest()));
        let mut titles = BTreeSet::new();
        manifests.retain(|it| titles.insert(title_of(it)));
        let (files, base) = (Files::of(&manifests), Files::of(&history));
        let plan = document(&k.coppice(&format!("plan -o json -f {}", files.path())));
        let guess = document(&offline(&format!(
            "plan -o json -f {} --base {} -- {FLAG}",
            files.path(),
            base.path()
        )));
        let verdicts = |plan: &Value| {
            let taken =
                items(&plan["objects"]).iter().map(|it| format!("{} {}", it["action"], title(it)));
            (predicted(plan, &before), taken.collect::<Vec<_>>())
        };
        let context = format!("seed {seed}, round {round}: {}\n{plan}", json!(manifests));
        assert_eq!(verdicts(&guess), verdicts(&plan), "{context}\n{guess}");

        let find =
            |entry: &Value| manifests.iter().find(|it| title_of(it) == title(entry)).unwrap();
        for manifest in items(&plan["objects"]).iter().map(find) {
            eventually(
                || {
                    Some(apply(k, manifest))
                        .filter(|it| it.code != Some(0))
                        .map(|it| format!("{it:?} in {context}"))
                },
                None,
            );
            history.push(manifest.clone());
        }
        let (expected, mut after) = (predicted(&plan, &before), State::default());
        let mistakes = || {
            after = State::of(k, &format!("{}-", dice.prefix));
            let wrong: Vec<String> =
                after.changes_since(&before).symmetric_difference(&expected).cloned().collect();
            (!wrong.is_empty()).then(|| format!("{wrong:?} in {context}"))
        };
        eventually(mistakes, None);
        for (entry, words) in items(&guess["refused"]).iter().map(|it| (it, text(&it["message"]))) {
            // For what Kubernetes itself refuses, a plan with no cluster has words of its own.
            let fragment = match &*words {
                it if it.ends_with("does not exist") && it.starts_with("namespace") => "not found",
                it if it.starts_with("it is invalid: cannot change roleRef") => {
                    "cannot change roleRef"
                }
                it => it,
            };
            let refusal = || apply(k, find(entry)).stderr;
            eventually(
                || {
                    Some(refusal())
                        .filter(|it| !it.contains(fragment))
                        .map(|it| format!("{it}, and not {words}, in {context}"))
                },
                None,
            );
            seen.push("refuse".to_owned());
        }
        seen.extend(expected);
        before = after;
    }
    seen
}

#[test]
#[ignore = "it takes minutes; .ci/slow runs it"]
fn random_plans_come_true() {
    let k = cluster();
    let package = json!({"spec": {"package": "guess", "version": "1.0.0", "objects": [crd(WIDGET, &["size"])]}});
    let given = vec![
        manifest(CONFIG, "config", json!({"spec": {"resources": modes()}})),
        manifest(PACKAGE, "guess.1.0.0", package),
    ];
    apply(k, &given[1]).success();
    match std::env::var("COPPICE_PLAN_SEEDS") {
        Ok(seeds) => {
            seeds.split(',').for_each(|seed| drop(play(k, seed.parse().unwrap(), given.clone())))
        }
        Err(_) => {
            let seen = [1, 2].map(|seed| play(k, seed, given.clone())).concat();
            let verbs: BTreeSet<&str> =
                seen.iter().filter_map(|line| line.split(' ').next()).collect();
            let missed = ["create", "update", "delete", "move", "gain", "lose", "exceed", "refuse"]
                .map(|it| (!verbs.contains(it)).then_some(it));
            assert_eq!(missed, [None; 8], "the seeds no longer cover these");
        }
    }
}
