//! Pods under one hierarchical quota, against the same Pods under a ResourceQuota in each namespace.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    Effort,
    client::time,
    report::{Row, Sheet, Unit},
    stage::{Stage, wait_for},
    tree::*,
    turns::{alternate, turn},
};

const NAMESPACES_EACH: usize = 20;
const SHARED: &str = "shared";
const PLAIN: &str = "plain";

struct Scene {
    stage: Stage,
    namespaces: usize,
    replicas: usize,
}

fn member(root: &str, index: usize) -> String {
    format!("{root}-{index}")
}

/// The Pods stay pending, so that no scheduling dilutes the ratio.
fn pod_spec() -> Value {
    let resources = json!({"requests": {"cpu": "10m"}});
    json!({"schedulerName": "none", "containers": [{"name": "app", "image": "app:1", "resources": resources}]})
}

fn hard(pods: usize) -> Value {
    json!({"spec": {"hard": {"pods": pods.to_string(), "requests.cpu": format!("{}m", 10 * pods)}}})
}

impl Scene {
    fn members(&self, root: &str) -> Vec<String> {
        (0..self.namespaces).map(|index| member(root, index)).collect()
    }

    fn plant(&self, root: &str) -> Result<()> {
        let (user, labels) = (&self.stage.user, json!({"app": root}));
        user.send(&NAMESPACES.create("", root, json!({})))?;
        let template = json!({"metadata": {"labels": labels}, "spec": pod_spec()});
        let spec =
            json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
        for name in self.members(root) {
            self.stage.subnamespace(user, root, &name)?;
            user.send(&DEPLOYMENTS.create(&name, "app", json!({"spec": spec})))?;
        }
        Ok(())
    }

    /// Gives both trees new quotas of this many Pods, so that nothing is left from the last round.
    fn limit(&self, pods: usize) -> Result<()> {
        let user = &self.stage.user;
        let plain = self.members(PLAIN).into_iter().map(|name| (RESOURCE_QUOTAS, name));
        for (kind, namespace) in plain.chain([(QUOTAS, SHARED.into())]) {
            // In the first round there is none to delete.
            let _ = user.send(&kind.delete(&namespace, "pods"));
            user.send(&kind.create(&namespace, "pods", hard(pods)))?;
        }
        self.stage.settle()?;
        let unused = format!(r#""hard":{{"pods":"{}""#, quantity(pods));
        wait_for("the quotas", || {
            let all = user.get(&RESOURCE_QUOTAS.path(""))?;
            let count = |text: &str| all.matches(text).count();
            // Each is in the spec and in the status, and the root of the shared tree has one too.
            Ok(count(&unused) == 2 * (2 * self.namespaces + 1)
                && count(r#""used":{"pods":"0""#) == 2 * self.namespaces + 1)
        })?;
        self.stage.settle()
    }

    fn scale(&self, root: &str, replicas: usize) -> Result<f64> {
        let (user, event) = (&self.stage.user, if replicas == 0 { "DELETED" } else { "ADDED" });
        let path = format!("{}?labelSelector=app={root}", PODS.path(""));
        let pods = user.count(&path, event, self.namespaces * self.replicas)?;
        let patch = |index: usize| {
            DEPLOYMENTS.patch(&member(root, index), "app", json!({"spec": {"replicas": replicas}}))
        };
        let (seconds, _) = time([pods], || user.send_all(self.namespaces, patch))?;
        self.stage.settle().map(|()| seconds)
    }

    fn rollouts(&self, measure: &str, limit: usize, target: f64, sheet: &mut Sheet) -> Result<()> {
        let [mut shared, mut plain] = [const { Vec::new() }; 2];
        for _ in 0..self.stage.effort.rounds + 2 {
            self.limit(limit)?;
            for (root, samples) in [(SHARED, &mut shared), (PLAIN, &mut plain)] {
                samples.push(self.scale(root, self.replicas)?);
                self.scale(root, 0)?;
            }
        }
        let row = Row::new(measure, Unit::Seconds, &shared);
        sheet.add(row.against("ResourceQuotas", &plain, target));
        Ok(())
    }

    /// A small Pod gives every namespace an allowance, and a large one then needs them all.
    fn large_pod(&self, sheet: &mut Sheet) -> Result<()> {
        let (user, mut samples) = (&self.stage.user, Vec::new());
        let (small, mut large) = (pod_spec(), pod_spec());
        let container =
            json!({"name": "app", "image": "app:1", "resources": {"requests": {"cpu": "49990m"}}});
        json_patch::merge(&mut large, &json!({"containers": [container]}));
        for _ in 0..self.stage.effort.rounds {
            self.limit(5_000)?;
            let create =
                |spec: &Value| user.send(&PODS.generate(&member(SHARED, 0), json!({"spec": spec})));
            create(&small)?;
            samples.push(time([], || create(&large))?.0);
            user.send(&PODS.delete(&member(SHARED, 0), ""))?;
        }
        sheet.add(Row::new("  one Pod that needs all that is left", Unit::Seconds, &samples));
        Ok(())
    }

    fn one_pod(&self, sheet: &mut Sheet) -> Result<()> {
        let Stage { user, effort, .. } = &self.stage;
        self.limit(5_000)?;
        let [shared, plain] = [SHARED, PLAIN]
            .map(|root| PODS.generate(&member(root, 0), json!({"spec": pod_spec()})));
        let callers = [(user, &shared), (user, &plain)];
        callers.into_iter().try_for_each(|caller| turn(*effort, caller).map(drop))?;
        let [shared, plain] = alternate(Effort { rounds: 1, ..*effort }, callers)?;
        sheet.add(Row::new("One Pod", Unit::Seconds, &shared).against(
            "ResourceQuota",
            &plain,
            1.3,
        ));
        for root in [SHARED, PLAIN] {
            user.send(&PODS.delete(&member(root, 0), ""))?;
        }
        Ok(())
    }
}

/// A count as the API server writes it.
fn quantity(count: usize) -> String {
    if count.is_multiple_of(1_000) { format!("{}k", count / 1_000) } else { count.to_string() }
}

pub fn measure(pods: usize, effort: Effort) -> Result<Sheet> {
    let namespaces = NAMESPACES_EACH.min(pods / 3).max(1);
    let stage = Stage::with_workloads(Shape::Flat(1), effort)?;
    let mut scene = Scene { stage, namespaces, replicas: pods / namespaces };
    let mut sheet =
        Sheet::titled(format!("{pods} Pods over {namespaces} namespaces, under one quota"));
    [SHARED, PLAIN].into_iter().try_for_each(|root| scene.plant(root))?;

    scene.rollouts("Scaling up, to a third of the quota", 3 * pods, 1.25, &mut sheet)?;
    scene.rollouts("  to the whole quota", pods, 1.25, &mut sheet)?;
    scene.one_pod(&mut sheet)?;
    scene.stage.move_away(Duration::from_millis(20))?;
    scene.rollouts(
        "With a round trip of 20 ms, to a third of the quota",
        3 * pods,
        1.6,
        &mut sheet,
    )?;
    scene.rollouts("  to the whole quota", pods, 1.6, &mut sheet)?;
    scene.large_pod(&mut sheet)?;
    Ok(sheet)
}
