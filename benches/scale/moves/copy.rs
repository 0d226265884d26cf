//! The whole command, against a client that only sends the same writes.

use std::{
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use coppice_sandbox::ControlPlane;
use serde_json::{Value, json};

use super::GROUP;
use crate::{
    Effort,
    client::{Call, Client},
    machine,
    report::{Row, Sheet, Unit},
    stage::{COPPICE, Writes, binaries},
    tree::{NAMESPACES, SECRETS, secret},
};

const TEAM: &str = "team";

struct Plane {
    client: Client,
    plane: ControlPlane,
}

impl Plane {
    fn start() -> Result<Self> {
        let plane = ControlPlane::start(binaries()?, &[])?;
        Ok(Self { client: Client::new(plane.admin().clone())?, plane })
    }

    /// Secrets of 1 KiB, owners first. `managers` is then patched into each.
    fn fill(&self, count: usize, managers: Option<&Value>) -> Result<()> {
        self.client.send(&NAMESPACES.create("", TEAM, json!({})))?;
        let name = |index: usize| format!("s-{index}");
        let owners =
            self.client.send_all(count / GROUP, |group| secret(TEAM, &name(group * GROUP), 1))?;
        self.client.send_all(count - owners.len(), |number| {
            let (group, member) = (number / (GROUP - 1), number % (GROUP - 1) + 1);
            let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": name(group * GROUP), "uid": owners.get(group)});
            let mut create: Call = secret(TEAM, &name(group * GROUP + member), 1);
            json_patch::merge(&mut create.body, &json!({"metadata": {"ownerReferences": [owner]}}));
            create
        })?;
        if let Some(managers) = managers {
            let patch = json!({"metadata": {"managedFields": managers}});
            self.client
                .send_all(count, |index| SECRETS.patch(TEAM, &name(index), patch.clone()))?;
        }
        Ok(())
    }

    fn move_to(&self, target: &Self, flags: &[&str]) -> Result<()> {
        let mut command = Command::new(COPPICE);
        command
            .args(["move", TEAM, "--yes"])
            .args(flags)
            .env("KUBECONFIG", self.plane.kubeconfig());
        command.arg("--to-kubeconfig").arg(target.plane.kubeconfig());
        ensure!(command.stdout(Stdio::null()).status()?.success(), "the move failed");
        Ok(())
    }
}

pub fn copy(count: usize, effort: Effort) -> Result<Sheet> {
    let (source, count) = (Plane::start()?, count.next_multiple_of(GROUP));
    source.fill(count, None)?;
    let sample: Value =
        serde_json::from_str(&source.client.get(&format!("{}/s-0", SECRETS.path(TEAM)))?)?;
    let mut managers =
        sample.pointer("/metadata/managedFields").context("no managedFields")?.clone();
    // With the manager that it has already, the floor's patch would store nothing.
    *managers.pointer_mut("/0/manager").context("no manager")? = json!("earlier");

    let on_new_target = |work: &dyn Fn(&Plane) -> Result<()>| -> Result<f64> {
        let target = Plane::start()?;
        if effort.timed {
            machine::wait_until_quiet()?;
        }
        let began = Instant::now();
        work(&target)?;
        let (seconds, writes) = (began.elapsed().as_secs_f64(), Writes::read(&target.client)?);
        ensure!(writes.of(SECRETS) == 2 * count, "{count} objects took the writes {writes}");
        Ok(seconds)
    };
    let (mut floors, mut copies) = (Vec::new(), Vec::new());
    for _ in 0..effort.rounds {
        floors.push(on_new_target(&|target| target.fill(count, Some(&managers)))?);
        copies.push(on_new_target(&|target| source.move_to(target, &["--keep-source"]))?);
    }
    let moved = on_new_target(&|target| source.move_to(target, &[]))?;

    let mut sheet = Sheet::titled(format!("{count} objects to another cluster"));
    sheet.add(
        Row::new("Copy: read, plan, write and verify", Unit::Seconds, &copies)
            .against("floor", &floors, 1.5),
    );
    sheet.add(Row::new("Move, until the namespace is terminating", Unit::Seconds, &[moved]));
    Ok(sheet)
}
