//! `coppice install --take-over`.
//!
//! Coppice's rules take effect before HNC's are removed. Copies therefore stay protected, and HNC,
//! which is not exempt, can no longer change them. HNC's webhooks are deleted before HNC is
//! stopped: they fail closed on every object, and would block the teams' writes and the creation of
//! Coppice's namespace.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use coppice_api::{Mode, Resource, json::text, keys};
use coppice_client::{Cluster, Detail};
use coppice_core::ApiKind;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    FlagParser, Installation, Rules,
    definitions::{self, is_definition},
    deployed_flags,
    flags::{self, Flags},
    helm,
    hnc::{self, Hnc},
    home::{self, Release},
    install, key_of, list, path_of, propagated_kinds, read,
    record::Record,
    reference, title,
    traces::Traces,
    writer::{Effect, Writer},
};

/// The wait for other API servers to load the policies. Each reloads once a second, and only one
/// can be probed.
const SPREADING_TIME: Duration = Duration::from_millis(1200);
const ASK_FOR_FLAGS: &str =
    "give the flags yourself, as in `--take-over -- --excluded-namespace=a`";

/// Replaces HNC. `given` flags take the place of HNC's own.
///
/// Returns the flags that the controller should run with.
pub async fn take_over(
    writer: &Writer<'_>,
    installation: &Installation,
    given: &[String],
    parse: FlagParser,
) -> Result<Vec<String>> {
    let cluster = writer.cluster;
    let mut record = Record::read(cluster).await?;
    let hnc = Hnc::find(cluster, &record).await?;
    let deployed = deployed_flags(cluster, &installation.namespace).await?;
    let mut rules = Rules::read(cluster, installation).await?;
    let is_done = match &record.takeover {
        Some(takeover) => takeover.finished,
        None => hnc.deployments.is_empty() && !rules.are_new(),
    };
    if is_done && hnc.sign_of_life().is_none() && given.is_empty() {
        return install(writer, installation, parse).await;
    }

    // Run every check that can fail before the first write.
    if let Some((webhook, configuration)) = hnc.foreign_webhook() {
        let configuration = title(configuration);
        bail!("the {configuration} also holds {webhook}, which is not HNC's; move that elsewhere");
    }
    let release = home::confirm(cluster, &installation.namespace).await?;
    home::check_is_no_teams(cluster, &installation.namespace).await?;
    if let Some(Release { namespace, name }) = &release {
        let keeps_its_flags = is_done && given.is_empty();
        ensure!(
            keeps_its_flags,
            "Coppice's flags are Helm's; run `helm uninstall -n {namespace} {name}` first"
        );
    }
    let kinds = propagated_kinds(cluster).await?;
    // Do not reuse recorded flags after an uninstall, since a restarted HNC may have new ones.
    let is_resumed = record.takeover.as_ref().is_some_and(|t| !t.finished || !rules.are_new());
    let recorded = record.flags.clone().filter(|_| is_resumed);
    let mut flags = match deployed.filter(|_| is_done).or(recorded) {
        Some(earlier) if given.is_empty() => earlier,
        _ => choose_flags(writer, &hnc, given, &kinds).await?,
    };
    let options = |flags: &[String]| {
        (installation.options(flags, parse))
            .with_context(|| format!("Coppice cannot run with these flags; {ASK_FOR_FLAGS}"))
    };
    for namespace in unmanaged_homes(cluster, &hnc).await? {
        if options(&flags)?.settings.manages(namespace) {
            flags.push(format!("--excluded-namespace={namespace}"));
        }
    }
    rules.tune(&options(&flags)?, &kinds);
    note_flags(writer, "carried over", &flags);
    let (crds, others): (Vec<Value>, Vec<Value>) =
        installation.objects(&flags)?.into_iter().partition(is_definition);
    for definition in &crds {
        definitions::check_nothing_is_lost(cluster, definition).await?;
    }
    let keep_from_helm = helm::edits_to_keep(writer, &crds).await?;

    for definition in &crds {
        writer.apply(definition).await?;
    }
    definitions::wait_until_served(writer, &crds).await?;
    let remember = |record: &mut Record| {
        record.flags = Some(flags.clone());
        record.takeover.get_or_insert_default().begin(&hnc);
    };
    record.update(writer, remember).await?;
    rules.apply(writer).await?;
    stop(writer, &hnc).await?;
    for (object, patch, change) in &keep_from_helm {
        writer.patch(object, patch, *change).await?;
    }
    for object in others.iter().filter(|_| release.is_none()) {
        writer.apply(object).await?;
    }
    record.update(writer, |record| record.takeover.get_or_insert_default().finished = true).await?;
    note_leftovers(writer, &hnc).await?;
    Ok(flags)
}

async fn choose_flags(
    writer: &Writer<'_>,
    hnc: &Hnc,
    given: &[String],
    kinds: &[(Arc<ApiKind>, Mode)],
) -> Result<Vec<String>> {
    let flags = if !given.is_empty() {
        let flags = flags::sort(given);
        ensure!(flags.unknown.is_empty(), "not a flag of HNC: {}", flags.unknown.join(" "));
        flags
    } else if let Some(flags) = flags_of(hnc)? {
        if !flags.had("enable-hrq")
            && !list(writer.cluster, &Resource::quotas(), None, Detail::Metadata).await?.is_empty()
        {
            writer.note("HNC ran without --enable-hrq, and Coppice enforces the stored quotas");
        }
        flags
    } else {
        let carried = (Traces::read(writer.cluster, kinds).await?.flags())
            .with_context(|| format!("HNC's Deployment is gone with its flags; {ASK_FOR_FLAGS}"))?;
        writer.note(&format!(
            "HNC's Deployment is gone, so its flags are worked out from its labels and copies, \
             which show no patterns; if it had any, {ASK_FOR_FLAGS}"
        ));
        Flags { carried, ..Flags::default() }
    };
    note_flags(writer, "dropped", &flags.dropped);
    note_flags(writer, "dropped as unknown", &flags.unknown);
    Ok(flags.carried)
}

/// Reads HNC's flags. Its HA variant has two Deployments, and the one that reconciles is preferred,
/// since its flags produced the cluster's state.
fn flags_of(hnc: &Hnc) -> Result<Option<Flags>> {
    let read = |deployment: &Value| {
        let container = hnc::manager(deployment).context("it has no container named manager");
        container.and_then(flags::of_container).with_context(|| {
            format!("cannot read the flags of the {}; {ASK_FOR_FLAGS}", title(deployment))
        })
    };
    let all: Vec<Flags> = hnc.deployments.iter().map(read).collect::<Result<_>>()?;
    let ranked = all.into_iter().zip(&hnc.deployments);
    let best =
        ranked.min_by_key(|(flags, at)| (flags.had("webhooks-only"), hnc::replicas(at) == 0));
    Ok(best.map(|(flags, _)| flags))
}

fn note_flags(writer: &Writer<'_>, fate: &str, flags: &[String]) {
    if !flags.is_empty() {
        writer.note(&format!("flags {fate}: {}", flags.join(" ")));
    }
}

/// Returns the namespaces that HNC runs in, except those that it managed.
async fn unmanaged_homes<'a>(cluster: &Cluster, hnc: &'a Hnc) -> Result<Vec<&'a str>> {
    let mut homes = Vec::new();
    for name in &hnc.whereabouts.namespaces {
        let namespace = read(cluster, &reference(&Resource::namespaces(), "", name)).await?;
        if namespace.is_some_and(|ns| key_of(&ns, "labels", keys::INCLUDED_NAMESPACE).is_none()) {
            homes.push(name.as_str());
        }
    }
    Ok(homes)
}

async fn stop(writer: &Writer<'_>, hnc: &Hnc) -> Result<()> {
    if !hnc.webhooks.is_empty() && writer.effect == Effect::Real {
        writer.wait_while(async || missing_protection(writer.cluster).await).await?;
        sleep(SPREADING_TIME).await;
    }
    for configuration in &hnc.webhooks {
        writer.delete(configuration).await?;
    }
    for deployment in hnc.deployments.iter().filter(|deployment| hnc::replicas(deployment) > 0) {
        writer.scale(deployment, 0).await?;
    }
    let obstacle = async || {
        let pod = hnc.remaining_pod(writer.cluster).await?;
        Ok(pod.map(|pod| {
            format!("HNC's {} is still there; run this again once it is gone", title(&pod))
        }))
    };
    writer.wait_while(obstacle).await
}

/// Probes the policies with a dry run that `coppice-config` denies. The API server loads policies
/// in creation order, so those for copies and namespaces are then in force too.
async fn missing_protection(cluster: &Cluster) -> Result<Option<String>> {
    let config = reference(&Resource::config(), "", keys::CONFIG_NAME);
    // HNC creates the HNCConfiguration when it first runs. Without one there is nothing to probe.
    let stored = read(cluster, &config).await?;
    if stored.is_none_or(|stored| !text(&stored, "/metadata/deletionTimestamp").is_empty()) {
        return Ok(None);
    }
    let answer = cluster.delete(path_of(&config), &json!({"dryRun": ["All"]})).await;
    let answer = answer.map_or_else(|error| error.to_string(), |_| "nothing was refused".into());
    let is_in_force = answer.contains("ValidatingAdmissionPolicy 'coppice-");
    Ok((!is_in_force).then(|| format!("the admission policies are not in force: {answer}")))
}

async fn note_leftovers(writer: &Writer<'_>, hnc: &Hnc) -> Result<()> {
    let services = Resource::new("apiregistration.k8s.io", "v1", "apiservices", "APIService");
    let extension = reference(&services, "", "v1alpha2.resources.hnc.x-k8s.io");
    if read(writer.cluster, &extension).await?.is_some() {
        writer.note(&format!(
            "the {} stays, and only HNC's plugin uses it; delete it before its Deployment",
            title(&extension)
        ));
    }
    if !hnc.deployments.is_empty() {
        writer.note(
            "HNC's manifests hold the CRDs: `kubectl delete -f` on them would delete every tree",
        );
    }
    Ok(())
}
