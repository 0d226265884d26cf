//! `offboard`

use std::{ops::ControlFlow, process::ExitCode};

use anyhow::{Context, Result};
use coppice_api::{Name, Resource};
use coppice_audit::access::{Offboarding, Removal, Subject};
use coppice_client::{ApiError, Cluster, Detail, Path};
use serde::Serialize;
use serde_json::{Value, json};

use super::{find, parse_tenant};
use crate::{
    cli::{
        flags::Switch,
        output::{ReadArgs, printable, table},
        read::{list, typed},
        wait::WaitArgs,
    },
    commands::access::{holdings_table, read_rbac},
};

/// What no write to the cluster takes away.
const OUT_OF_REACH: [&str; 5] = [
    "membership of groups, which your identity provider keeps; `coppice access group:NAME` shows what each holds",
    "tokens issued for the tenant's ServiceAccounts, which work until they expire or the account is deleted and created again",
    "watches and exec sessions that are already open, until they end",
    "the Secrets that were read, until you rotate them, and the workloads that were started",
    "manifests in Git, from which a GitOps tool would bring back what is removed here",
];

#[derive(clap::Args)]
pub struct Args {
    /// The tenant, which includes those nested in it
    #[arg(value_parser = parse_tenant)]
    tenant: Name,

    /// user:NAME, group:NAME or serviceaccount:NAMESPACE:NAME
    subject: Subject,

    /// Remove what can be removed [default: only show it]
    #[arg(short, long, switch())]
    yes: bool,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    tenant: &'a Name,
    subject: &'a Subject,
    removed: bool,
    #[serde(flatten)]
    plan: Offboarding,
    out_of_reach: [&'static str; 5],
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let mut plan = read(cluster, &args).await?;
    if args.yes {
        let mut done = Vec::new();
        // Plan again after the writes, since the subject may be adding bindings until they hold.
        let round = async || {
            let mut latest = read(cluster, &args).await?;
            let is_clear = latest.removals.is_empty() && (latest.pending == 0 || !args.wait.wait);
            for removal in std::mem::take(&mut latest.removals) {
                done.extend(send(cluster, &removal).await?.then_some(removal));
            }
            Ok(match is_clear {
                true => ControlFlow::Break(latest),
                false => ControlFlow::Continue(format!(
                    "{} bindings still name the subject; see `coppice doctor`",
                    latest.pending
                )),
            })
        };
        plan = args.wait.until(round).await?;
        plan.removals = done;
    }
    let report = Report {
        tenant: &args.tenant,
        subject: &args.subject,
        removed: args.yes,
        plan,
        out_of_reach: OUT_OF_REACH,
    };
    args.read.show(&report, || text(&report))
}

async fn read(cluster: &Cluster, args: &Args) -> Result<Offboarding> {
    let tenant = typed(&find::one(cluster, &args.tenant).await?)?;
    let all = async |kind: Resource| list::<Value>(cluster, kind, None, Detail::Whole).await;
    let (tenants, owners) =
        (all(Resource::tenants()).await?, all(Resource::tenant_owners()).await?);
    Ok(Offboarding::plan(&tenant, &args.subject, &tenants, &owners, read_rbac(cluster).await?))
}

/// Returns `false` if the object has changed since it was read.
async fn send(cluster: &Cluster, removal: &Removal) -> Result<bool> {
    let Removal { resource, namespace, name, version, .. } = removal;
    let path = Path::of(resource, namespace.as_deref()).join(name);
    let written = match removal.patch.clone() {
        Some(mut patch) => {
            json_patch::merge(&mut patch, &json!({"metadata": {"resourceVersion": version}}));
            cluster.merge_patch(path, &patch).await
        }
        None => cluster.delete(path, &json!({"preconditions": {"resourceVersion": version}})).await,
    };
    match written {
        Err(ApiError::Refused { code: 404 | 409, .. }) => Ok(false),
        other => {
            other.map(|_| true).with_context(|| format!("cannot change {} {name:?}", resource.kind))
        }
    }
}

fn text(Report { tenant, subject, removed, plan, .. }: &Report<'_>) -> String {
    let row = |Removal { kind, namespace, name, gives, .. }: &Removal| {
        let home = namespace.iter().map(|it| format!("{it}/")).collect::<String>();
        vec![format!("{kind} {home}{name}"), gives.clone()]
    };
    let subject = printable(&subject.to_string());
    let mut text = match (plan.removals.is_empty(), removed) {
        (true, _) => format!("No object of tenant {tenant:?} names {subject}.\n"),
        (false, true) => format!("Removed {subject} from:\n"),
        (false, false) => format!("With --yes, {subject} is removed from:\n"),
    };
    if !plan.removals.is_empty() {
        text += &table(&["OBJECT", "GIVES"], plan.removals.iter().map(row));
    }
    if !plan.remaining.is_empty() {
        text += "\nThis access stays, since it comes from outside the tenant or through someone else:\n";
        text += &holdings_table(&plan.remaining);
    }
    let shared = plan.shared_owners.iter().map(|it| {
        format!("the TenantOwner {it:?}, which other tenants select too; change its labels")
    });
    text += "\nThis command cannot remove:\n";
    text.extend(shared.chain(OUT_OF_REACH.map(String::from)).map(|it| format!("- {it}\n")));
    text
}
