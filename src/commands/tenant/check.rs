//! `check`

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use coppice_api::{GroupResource, Name, discovery, json::text, tenant::Isolation};
use coppice_audit::{
    access::Subject,
    checks::{Actor, Answer, CHECKS, Experiment, Finding, Outcome, Request, Surroundings, Verdict},
};
use coppice_client::{Action, ApiError, Cluster, Path};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};

use super::{find, parse_tenant};
use crate::cli::{
    output::{ReadArgs, printable, table},
    read::{PARALLEL_READS, typed},
    tree::list_all,
};

#[derive(clap::Args)]
pub struct Args {
    /// The tenant to check
    #[arg(value_parser = parse_tenant)]
    tenant: Name,

    /// The level whose promises must hold [default: the tenant's]
    #[arg(long, value_name = "None|Baseline|Strict")]
    level: Option<Isolation>,

    /// An image that the tenant may use, if its guardrails do not show one. It is never pulled
    #[arg(long)]
    image: Option<String>,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Report {
    tenant: Name,
    level: Isolation,
    owners: Vec<Subject>,
    checks: Vec<Finding>,
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let cluster = &cluster.without_warnings();
    let mut around = read(cluster, &args.tenant).await?;
    around.image = args.image;
    let level = args
        .level
        .or(around.tenant.status.isolation)
        .or(around.tenant.spec.isolation)
        .unwrap_or_default();
    let mut checks = Vec::new();
    for check in CHECKS {
        let mut verdicts = Vec::new();
        for experiment in check.experiments(&around) {
            verdicts.push(run(cluster, &experiment).await?);
        }
        checks.push(check.conclude(level, verdicts));
    }
    let report = Report { tenant: args.tenant, level, owners: around.owners(), checks };
    args.read.show(&report, || show(&report))?;
    Ok(if broken(&report).count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn read(cluster: &Cluster, name: &Name) -> Result<Surroundings> {
    let mut around = Surroundings::default();
    around.tenant = typed(&find::one(cluster, name).await?)?;
    let (spec, status) = (&around.tenant.spec, &around.tenant.status);
    ensure!(
        !spec.cordoned,
        "tenant {name:?} is cordoned, so its owners can try nothing; uncordon it"
    );
    ensure!(!status.owners.is_empty(), "tenant {name:?} has no owner to try the checks as");
    around.tenants = find::all(cluster).await?.iter().map(typed).collect::<Result<_>>()?;
    let groups = cluster.api_groups().await?;
    around.resources =
        discovery::preferred(&groups).map(|it| (it.resource, it.namespaced)).collect();

    let (everywhere, inside) = Surroundings::kinds();
    let mut objects = list_all(cluster, everywhere.into_iter().chain(around.served_routes()), None)
        .await
        .context("a check needs an administrator's rights to read")?;
    let namespaces = stream::iter(&around.tenant.status.namespaces);
    let lists =
        namespaces.map(|it| list_all(cluster, inside.clone(), Some(it))).buffered(PARALLEL_READS);
    for listed in lists.collect::<Vec<_>>().await {
        objects.extend(listed?);
    }
    objects
        .into_iter()
        .for_each(|(kind, object)| around.objects.entry(kind).or_default().push(object));
    Ok(around)
}

async fn run(cluster: &Cluster, experiment: &Experiment) -> Result<Verdict> {
    let actor = match experiment.actor() {
        Actor::Owner(owner) => {
            let (user, groups) = owner.identity();
            cluster.impersonating(&user, &groups)
        }
        _ => cluster.clone(),
    };
    let results =
        stream::iter(experiment.requests()).map(|it| send(&actor, it)).buffered(PARALLEL_READS);
    let mut answers = Vec::new();
    for result in results.collect::<Vec<_>>().await {
        answers.push(match result {
            Ok(answer) => answer,
            Err(ApiError::Refused { code: 403, message })
                if message.contains("cannot impersonate") =>
            {
                bail!("a check needs the right to impersonate the owners: {message}")
            }
            Err(ApiError::Refused { code: 400 | 403 | 409 | 422, message }) => {
                Answer::Refused(message)
            }
            Err(failure) => Answer::Failed(failure.to_string()),
        });
    }
    Ok(experiment.judge(&answers))
}

async fn send(cluster: &Cluster, request: &Request) -> Result<Answer, ApiError> {
    let dry = |path: Path| path.with("dryRun", "All");
    let stored = match request {
        Request::Review(it) => {
            let (plural, subresource) = it.resource.split_once('/').unwrap_or((&it.resource, ""));
            let resource = GroupResource { group: it.group.clone(), plural: plural.into() };
            let action = Action::new(&it.verb, &resource)
                .on_subresource(subresource)
                .in_namespace(&it.namespace);
            return Ok(
                match cluster
                    .allows(None, action.named(it.name.as_deref().unwrap_or_default()))
                    .await
                {
                    Ok(true) => Answer::Allowed(Value::Null),
                    Ok(false) => Answer::Refused(String::new()),
                    // A review that is itself refused shows nothing.
                    Err(error) if !error.to_string().contains("cannot impersonate") => {
                        Answer::Failed(error.to_string())
                    }
                    Err(error) => return Err(error),
                },
            );
        }
        Request::Create(resource, object) => {
            let namespace = Name::non_empty(text(object, "/metadata/namespace"));
            let mut object = object.clone();
            json_patch::merge(
                &mut object,
                &json!({"apiVersion": resource.api_version(), "kind": resource.kind}),
            );
            cluster.create(dry(Path::of(resource, namespace.as_deref())), &object).await
        }
        Request::Patch(resource, namespace, name, patch) => {
            cluster
                .merge_patch(dry(Path::of(resource, namespace.as_deref()).join(name)), patch)
                .await
        }
        Request::Delete(resource, namespace, name) => {
            cluster
                .delete(
                    Path::of(resource, namespace.as_deref()).join(name),
                    &json!({"dryRun": ["All"]}),
                )
                .await
        }
        other => return Ok(Answer::Failed(format!("this command cannot {other}"))),
    };
    stored.map(Answer::Allowed)
}

fn broken(report: &Report) -> impl Iterator<Item = &Finding> {
    report.checks.iter().filter(|it| it.promised && it.result != Outcome::Pass)
}

fn show(report: &Report) -> String {
    let Report { tenant, level, owners, checks } = report;
    let row = |it: &Finding| {
        let result = format!("{:?}", it.result).to_lowercase();
        let promised = if it.promised { "yes" } else { "no" };
        [it.id, it.benchmark.unwrap_or("-"), &result, promised, it.remedy.unwrap_or_default()]
            .map(String::from)
            .to_vec()
    };
    let mut text =
        table(&["CHECK", "BENCHMARK", "RESULT", "PROMISED", "TO MEND"], checks.iter().map(row));
    let is_worth_a_line = |it: &&Finding| {
        it.promised || it.result == Outcome::Inconclusive || *level > Isolation::Baseline
    };
    let details = checks
        .iter()
        .filter(is_worth_a_line)
        .filter_map(|it| Some(format!("\n{}: {}", it.id, printable(it.detail.as_ref()?))));
    let details = String::from_iter(details);
    text += &if details.is_empty() { details } else { details + "\n" };

    let benchmarks = Vec::from_iter(checks.iter().filter(|it| it.benchmark.is_some()));
    let met = benchmarks.iter().filter(|it| it.result == Outcome::Pass).count();
    let owners = printable(&Vec::from_iter(owners.iter().map(Subject::to_string)).join(", "));
    let verdict = match broken(report).count() {
        0 => format!("All that the level {level} promises holds."),
        count => format!("{count} of the checks that the level {level} promises do not pass."),
    };
    text + &format!(
        "\nTenant {tenant:?} meets {met} of {} benchmarks. {verdict}\nOwners tried: {owners}\n",
        benchmarks.len()
    )
}
