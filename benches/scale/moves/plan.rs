//! How the time to plan grows. It calls the planner itself, since a server would drown it out.

use std::{sync::Arc, time::Instant};

use anyhow::{Result, anyhow, ensure};
use coppice_api::Resource;
use coppice_mover::{Consent, Kind, Object, Plan, Purpose, Request, Selection, Snapshot};
use serde_json::{Value, json};

use super::GROUP;
use crate::{
    Effort,
    report::{Row, Sheet, Unit},
};

/// Clusters that each own a chain of Secrets, whose last also owns its first.
fn objects(count: usize) -> Result<Vec<Object>> {
    let kind = |resource: Resource, namespaced: bool| {
        let is_custom = !resource.group.is_empty();
        Arc::new(Kind { resource, namespaced, has_status: false, is_custom, labels: Vec::new() })
    };
    let clusters = kind(Resource::new("cluster.x-k8s.io", "v1beta2", "clusters", "Cluster"), true);
    let secrets = kind(Resource::secrets(), true);
    let status = json!({
        "initialization": {"infrastructureProvisioned": true},
        "conditions": [{"type": "ControlPlaneInitialized", "status": "True"}],
    });
    let uid = |index: usize| format!("{index:036}");
    let object = |index: usize| {
        let owners = match index % GROUP {
            0 => vec![],
            1 => vec![index - 1, index + GROUP - 2],
            _ => vec![index - 1],
        };
        let owners: Value = owners.into_iter().map(|owner| json!({"uid": uid(owner)})).collect();
        let metadata = json!({"namespace": "team", "name": format!("o-{index}"), "uid": uid(index), "ownerReferences": owners});
        match index % GROUP {
            0 => Object::new(clusters.clone(), json!({"metadata": metadata, "status": status})),
            _ => Object::new(secrets.clone(), json!({"metadata": metadata})),
        }
    };
    let namespace =
        Object::new(kind(Resource::namespaces(), false), json!({"metadata": {"name": "team"}}));
    let all = (0..count.next_multiple_of(GROUP)).map(object).chain([namespace]);
    all.collect::<Result<_, String>>().map_err(|why| anyhow!(why))
}

fn seconds(selection: &Selection, count: usize) -> Result<f64> {
    let (objects, selection) = (objects(count)?, selection.clone());
    let request =
        Request { selection, purpose: Purpose::Move, parent: None, consent: Consent::default() };
    let (size, began) = (objects.len(), Instant::now());
    let plan = Plan::new(request, Snapshot { objects, ..Snapshot::default() });
    let seconds = began.elapsed().as_secs_f64();
    ensure!(
        plan.blockers.is_empty() && plan.report().objects.len() == size,
        "the plan is not whole"
    );
    Ok(seconds)
}

pub fn plan(count: usize, effort: Effort) -> Result<Sheet> {
    let mut sheet = Sheet::titled(format!("A graph of {count} objects"));
    for (measure, selection) in [
        ("Plan a subtree", Selection::Subtree { top: "team".into(), tenant: None }),
        ("Plan Cluster API objects", Selection::ClusterApi { namespace: None }),
    ] {
        let round = |_| Ok((seconds(&selection, count / 10)?, seconds(&selection, count)?));
        let (small, large): (Vec<f64>, Vec<f64>) =
            (0..3 * u32::from(effort.rounds)).map(round).collect::<Result<_>>()?;
        sheet.add(Row::new(measure, Unit::Seconds, &large).against("a tenth", &small, 12.0));
    }
    Ok(sheet)
}
