//! What `coppice proxy` costs an owner of many namespaces, in a cluster of fifty times as many.

use std::fs;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_api::json::text;
use coppice_sandbox::{Credentials, Process};
use serde_json::{Value, json};

use crate::{
    Effort,
    client::{Call, Client, time},
    machine,
    report::{Row, Sheet, Unit},
    stage::{Stage, wait_for},
    tree::*,
    turns::alternate,
};

const TENANT: &str = "shop";
const PODS_EACH: usize = 10;
const CLUSTER_FACTOR: usize = 50;

pub fn measure(count: usize, effort: Effort) -> Result<Sheet> {
    let total = count * CLUSTER_FACTOR;
    let mut sheet = Sheet::titled(format!("The proxy, for {count} namespaces among {total}"));
    let stage = Stage::running(Shape::Flat(1), effort)?;
    let owner = populate(&stage, count, total)?;
    let (process, proxied) = start(&stage)?;

    // The owner's are the cluster's only Pods, so both lists have the same items.
    let list = |client: &Client| time([], || client.get(&PODS.path("")));
    let (mut merged, mut single) = (Vec::new(), Vec::new());
    for _ in 0..=10 * usize::from(effort.rounds) {
        let [(ours, items), (theirs, expected)] = [list(&proxied)?, list(&stage.user)?];
        let after_metadata = |list: &str| list.split_once("items").map(|it| it.1.trim().len());
        ensure!(after_metadata(&items) == after_metadata(&expected), "the lists differ");
        merged.push(ours);
        single.push(theirs);
    }
    let row = Row::new("Listing Pods in all namespaces", Unit::Seconds, &merged);
    sheet.add(row.against("an administrator's list", &single, 2.5));

    let get = Call::new("GET", format!("{}/default", ACCOUNTS.path(TENANT)), Value::Null);
    let [through, direct] = alternate(effort, [(&proxied, &get), (&owner, &get)])?;
    let added =
        Vec::from_iter(through.iter().zip(direct).map(|(through, direct)| through - direct));
    sheet.add(Row::new("Added to a plain request", Unit::Seconds, &added).at_most(0.002));

    let events = proxied.get(&format!("{}?watch=true&timeoutSeconds=2", PODS.path("")))?;
    ensure!(events.lines().count() == count * PODS_EACH, "the watch has not shown every Pod");
    let memory = [machine::peak_resident(process.id())?];
    sheet.add(Row::new("The proxy's peak memory", Unit::Mebibytes, &memory).at_most(50.0));
    Ok(sheet)
}

fn populate(stage: &Stage, count: usize, total: usize) -> Result<Client> {
    let owner = stage.tenant(TENANT)?;
    let own = |index: usize| if index == 0 { TENANT.into() } else { format!("{TENANT}-{index}") };
    let other = |index: usize| NAMESPACES.create("", &format!("other-{index}"), json!({}));
    stage.direct.send_all(total - count, other)?;
    (1..count).try_for_each(|index| stage.subnamespace(&owner, TENANT, &own(index)))?;
    let pod = json!({"spec": {"containers": [{"name": "app", "image": "registry.example/app:1"}]}});
    stage
        .user
        .send_all(count * PODS_EACH, |index| PODS.generate(&own(index % count), pod.clone()))?;
    stage.settle().map(|()| owner)
}

fn start(stage: &Stage) -> Result<(Process, Client)> {
    let process = stage.proxy(&format!("{TENANT}-owner"))?;
    let path = || Some(process.log().split_once("KUBECONFIG=")?.1.split_once('\n')?.0.to_owned());
    wait_for("the proxy", || Ok(path().is_some()))?;
    let config: Value = serde_json::from_slice(&fs::read(path().context("no kubeconfig")?)?)?;
    let authority = text(&config, "/clusters/0/cluster/certificate-authority-data");
    let credentials = Credentials {
        url: text(&config, "/clusters/0/cluster/server").into(),
        ca_pem: String::from_utf8(BASE64_STANDARD.decode(authority)?)?,
        token: text(&config, "/users/0/user/token").into(),
    };
    Ok((process, Client::new(credentials)?))
}
