//! One label on one TenantOwner goes and comes back.

use std::{
    collections::BTreeSet,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{BINDINGS_PER_OWNER, FIRST, MEMBERS, TEAM, objects, owner_name, text};
use crate::{
    client::{Call, TIMEOUT, time},
    report::{Row, Sheet, Unit},
    stage::{Stage, Writes},
    tree::*,
};

const SAMPLES_PER_ROUND: usize = 5;
/// However many tenants there are, this many markers prove a change safe.
const MAX_MARKERS: usize = 12;
/// What one change must write. One of the TenantOwner's two writes is the change itself.
const AFFECTED: [(Kind, usize); 4] = [
    (TENANT_OWNERS, 2),
    (TENANTS, 1),
    (CLUSTER_BINDINGS, 1),
    (BINDINGS, BINDINGS_PER_OWNER * MEMBERS.len()),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Goes,
    Comes,
}

/// An object's kind and place, like `rolebindings a`, with its name and its resourceVersion.
type Version = (String, String, String);

pub fn measure(stage: &Stage, sheet: &mut Sheet) -> Result<()> {
    for access in [Access::Goes, Access::Comes] {
        let before = versions(stage)?;
        change(stage, access)?;
        check_objects(&before, &versions(stage)?)?;
    }

    let (mut going, mut coming, mut writes) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..SAMPLES_PER_ROUND * usize::from(stage.effort.rounds) {
        for (access, times) in [(Access::Goes, &mut going), (Access::Comes, &mut coming)] {
            let (seconds, written) = change(stage, access)?;
            times.push(seconds);
            writes.push(written);
        }
    }
    let mut count = |what: &str, of: &dyn Fn(&Writes) -> usize| {
        let samples: Vec<f64> = writes.iter().map(|writes| of(writes) as f64).collect();
        sheet.add(Row::new(what, Unit::Count, &samples));
    };
    count("Writes for one label change, with the change itself", &Writes::total);
    for (kind, _) in AFFECTED {
        count(&format!("  to {}", kind.1), &|writes| writes.of(kind));
    }
    count("  to the HNCConfiguration's counts", &|writes| writes.of(CONFIGS));
    count("  to the controller's markers", &markers);
    sheet.add(Row::new("A label is added, until access has come", Unit::Seconds, &coming));
    sheet.add(Row::new("A label is removed, until access has gone", Unit::Seconds, &going));
    Ok(())
}

/// The label changes while the controller is down, and the clock starts with the process.
pub fn after_restart(stage: &mut Stage, sheet: &mut Sheet) -> Result<()> {
    let [mut lists, mut restarts, mut unchanged] = [const { Vec::new() }; 3];
    for _ in 0..stage.effort.rounds {
        stage.stop()?;
        stage.direct.send(&relabel(Access::Goes))?;
        stage.settle()?;
        lists.push(
            time([], || {
                stage.direct.list_all(&watched().map(|(_, path)| path).collect::<Vec<_>>())
            })?
            .0,
        );
        restarts
            .push(time([], || stage.start().and_then(|()| until_in_force(stage, Access::Goes)))?.0);
        stage.settle()?;
        change(stage, Access::Comes)?;

        stage.stop()?;
        let before = stage.writes()?;
        stage.start()?;
        stage.settle()?;
        let writes = stage.writes()?.since(&before);
        ensure!(writes.total() == 0, "a restart wrote {writes}");
        unchanged.push(writes.total() as f64);
    }
    let restart = Row::new("Restart until a removed label is in force", Unit::Seconds, &restarts);
    sheet.add(restart.against("lists", &lists, 1.5));
    let writes = Row::new("Writes after a restart with nothing changed", Unit::Count, &unchanged);
    sheet.add(writes.at_most(0.0));
    Ok(())
}

fn relabel(access: Access) -> Call {
    let labels = json!({TEAM: (access == Access::Comes).then_some(FIRST)});
    TENANT_OWNERS.patch("", &owner_name(0), json!({"metadata": {"labels": labels}}))
}

/// The seconds until the change is in force, and all that was written for it.
fn change(stage: &Stage, access: Access) -> Result<(f64, Writes)> {
    let before = stage.writes()?;
    let (seconds, ()) = time([], || {
        stage.user.send(&relabel(access))?;
        until_in_force(stage, access)
    })?;
    stage.settle()?;
    let writes = stage.writes()?.since(&before);
    let needed: usize = AFFECTED.iter().map(|(_, count)| count).sum();
    ensure!(
        AFFECTED.iter().all(|&(kind, count)| writes.of(kind) == count)
            && writes.total() == needed + writes.of(CONFIGS) + markers(&writes)
            && markers(&writes) <= MAX_MARKERS,
        "one label change wrote {writes}"
    );
    Ok((seconds, writes))
}

/// [`check_objects`] shows that no team's objects are among them.
fn markers(writes: &Writes) -> usize {
    writes.of(NAMESPACES) + writes.of(HIERARCHIES)
}

/// Asks the authorizer, since a binding that is stored is not yet access.
fn until_in_force(stage: &Stage, access: Access) -> Result<()> {
    let in_members = MEMBERS
        .into_iter()
        .flat_map(|namespace| [("create", "pods", namespace), ("delete", "namespaces", namespace)]);
    let (owner, began) = (stage.user.as_user(&owner_name(0)), Instant::now());
    for (verb, resource, namespace) in in_members.chain([("create", "namespaces", "")]) {
        let attributes = json!({"verb": verb, "resource": resource, "namespace": namespace});
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        let review = Call::new("POST", path, json!({"spec": {"resourceAttributes": attributes}}));
        while owner.send(&review)?.contains(r#""allowed":true"#) != (access == Access::Comes) {
            ensure!(began.elapsed() < TIMEOUT, "the right to {verb} {resource} did not change");
            // The reviews must not take the processors from what they time.
            thread::sleep(Duration::from_millis(2).max(began.elapsed() / 50));
        }
    }
    Ok(())
}

fn watched() -> impl Iterator<Item = (Kind, String)> {
    let whole = WATCHED.into_iter().map(|kind| (kind, kind.path("")));
    whole.chain(PROVIDED.map(|kind| (kind, kind.provided())))
}

/// Of every object that the controller watches, but for those that carry its markers.
fn versions(stage: &Stage) -> Result<BTreeSet<Version>> {
    let mut versions = BTreeSet::new();
    for (kind, path) in watched() {
        for object in objects(stage, &path)? {
            let [namespace, name, version] = ["namespace", "name", "resourceVersion"]
                .map(|field| text(&object, &format!("/metadata/{field}")));
            if ![namespace, name].contains(&"coppice-system") {
                let place = if namespace.is_empty() { name } else { namespace };
                versions.insert((format!("{} {place}", kind.1), name.into(), version.into()));
            }
        }
    }
    Ok(versions)
}

/// Fails unless the objects that came, went or changed are just those that the label affects.
fn check_objects(before: &BTreeSet<Version>, after: &BTreeSet<Version>) -> Result<()> {
    let changed: BTreeSet<_> =
        before.symmetric_difference(after).map(|(place, name, _)| (place, name)).collect();
    let places: Vec<String> = changed.iter().map(|&(place, _)| place.clone()).collect();
    let mut expected = vec![format!("clusterrolebindings coppice.tenant.{FIRST}")];
    for member in MEMBERS {
        expected.extend(vec![format!("rolebindings {member}"); BINDINGS_PER_OWNER]);
    }
    expected.extend([format!("tenantowners {}", owner_name(0)), format!("tenants {FIRST}")]);
    ensure!(places == expected, "one label change changed {changed:?}");
    Ok(())
}
