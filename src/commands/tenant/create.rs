//! `create`

use std::{ops::ControlFlow, process::ExitCode};

use anyhow::{Context, Result, bail};
use clap::builder::NonEmptyStringValueParser;
use coppice_api::{
    Name, Quantity, is_dns_label, is_dns_subdomain, is_qualified_name,
    tenant::{Isolation, SubjectKind},
};
use coppice_client::Cluster;
use serde_json::{Map, Value, json};

use super::{address, parse_tenant};
use crate::cli::{
    flags::{Switch, parse_namespace},
    read::{is_forbidden, typed},
    wait::{UNOBSERVED, WaitArgs, readiness},
    writer::{DryRun, WriteArgs, Writer, merged},
};

#[derive(clap::Args)]
pub struct Args {
    /// The tenant's name
    #[arg(value_parser = parse_tenant)]
    tenant: Name,

    /// A user who owns the tenant (repeatable)
    #[arg(long, value_name = "USER", value_parser = NonEmptyStringValueParser::new())]
    owner: Vec<String>,

    /// A group that owns the tenant (repeatable)
    #[arg(long, value_name = "GROUP", value_parser = NonEmptyStringValueParser::new())]
    owner_group: Vec<String>,

    /// A service account that owns the tenant (repeatable)
    #[arg(long, value_name = "NAMESPACE:NAME", value_parser = parse_account)]
    owner_serviceaccount: Vec<String>,

    /// A ClusterRole for the owners, in place of admin and coppice-namespace-deleter (repeatable)
    #[arg(long, value_name = "CLUSTERROLE", value_parser = NonEmptyStringValueParser::new())]
    owner_role: Vec<String>,

    /// How far to keep the tenant from the nodes and from other teams [default: the controller's]
    #[arg(long, value_name = "None|Baseline|Strict")]
    isolation: Option<Isolation>,

    /// The tenant to nest this one in
    #[arg(long, value_name = "TENANT", value_parser = parse_tenant)]
    parent: Option<Name>,

    /// The root namespace [default: the tenant's name]
    #[arg(long, value_name = "NAMESPACE", value_parser = parse_namespace)]
    root: Option<Name>,

    /// Take the root namespace if it exists, with its whole subtree
    #[arg(long, switch())]
    adopt_root: bool,

    /// The most namespaces that the tenant may have, with its root
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(1..))]
    namespace_quota: Option<i32>,

    /// Limits that all of the tenant's namespaces share, such as requests.cpu=8,pods=50
    #[arg(long, value_name = "RESOURCE=AMOUNT", value_delimiter = ',', value_parser = parse_limit)]
    quota: Vec<(String, String)>,

    /// A registry that images may come from (repeatable) [default: any]
    #[arg(long, value_name = "HOST[/PATH]", value_parser = NonEmptyStringValueParser::new())]
    allowed_registry: Vec<String>,

    /// Have the names of new namespaces begin with the tenant's name and a dash
    #[arg(long, switch())]
    force_tenant_prefix: bool,

    /// Refuse the deletion of the tenant
    #[arg(long, switch())]
    prevent_deletion: bool,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    write: WriteArgs,
}

impl Args {
    pub fn is_offline(&self) -> bool {
        self.write.dry_run == DryRun::Client
    }

    /// Returns a spec with only the requested fields, so that it reads like a manifest and the
    /// server's defaults apply.
    fn spec(&self) -> Value {
        let roles = unless_empty(&self.owner_role);
        let subjects = [
            (SubjectKind::User, &self.owner),
            (SubjectKind::Group, &self.owner_group),
            (SubjectKind::ServiceAccount, &self.owner_serviceaccount),
        ];
        let owner = |kind: SubjectKind, name: &String| {
            without_nulls(&json!({"kind": kind, "name": name, "clusterRoles": roles}))
        };
        let owners: Vec<Value> = (subjects.iter())
            .flat_map(|&(kind, names)| names.iter().map(move |name| owner(kind, name)))
            .collect();
        let quotas = |limits: &[(String, String)]| {
            let hard = limits.iter().map(|(resource, amount)| (resource.clone(), json!(amount)));
            json!({"items": [{"hard": Map::from_iter(hard)}]})
        };
        without_nulls(&json!({
            "owners": unless_empty(&owners),
            "isolation": self.isolation,
            "parent": self.parent,
            "root": self.root,
            "adoptRoot": self.adopt_root.then_some(true),
            "namespaceOptions": self.namespace_quota.map(|quota| json!({"quota": quota})),
            "resourceQuotas": unless_empty(&self.quota).map(quotas),
            "containerRegistries": unless_empty(&self.allowed_registry).map(|all| json!({"allowed": all})),
            "forceTenantPrefix": self.force_tenant_prefix.then_some(true),
            "preventDeletion": self.prevent_deletion.then_some(true),
        }))
    }
}

fn unless_empty<T>(items: &[T]) -> Option<&[T]> {
    (!items.is_empty()).then_some(items)
}

fn without_nulls(object: &Value) -> Value {
    merged(json!({}), object)
}

/// Parses `NAMESPACE:NAME`, or a ServiceAccount's full user name, and returns the user name.
fn parse_account(text: &str) -> Result<String, &'static str> {
    const PREFIX: &str = "system:serviceaccount:";
    let account = text.strip_prefix(PREFIX).unwrap_or(text);
    let is_valid = |(namespace, name)| is_dns_label(namespace) && is_dns_subdomain(name);
    let valid = account.split_once(':').is_some_and(is_valid);
    valid.then(|| [PREFIX, account].concat()).ok_or("not of the form NAMESPACE:NAME")
}

fn parse_limit(text: &str) -> Result<(String, String)> {
    let limit = text.split_once('=').filter(|(resource, _)| is_qualified_name(resource));
    let (resource, amount) = limit.context("not of the form RESOURCE=AMOUNT")?;
    amount.parse::<Quantity>()?;
    Ok((resource.into(), amount.into()))
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let (writer, name, spec) = (Writer::new(cluster, args.write), &args.tenant, args.spec());
    if !args.owner_role.is_empty() && spec.get("owners").is_none() {
        bail!("--owner-role needs --owner, --owner-group or --owner-serviceaccount");
    }
    let mut tenant = (writer.save(&address(name), None, &json!({"spec": spec})).await)
        .with_context(|| format!("cannot create tenant {name:?}"))?;
    writer.say(&format!("Created tenant {name:?}"));
    if args.wait.wait && !writer.is_dry() {
        let ready = args.wait.until(async || progress(cluster, name).await).await;
        tenant = ready.with_context(|| format!("tenant {name:?} was created, but is not ready"))?;
        writer.say(&format!("Tenant {name:?} is ready"));
    }
    writer.finish(&tenant)
}

async fn progress(cluster: &Cluster, name: &Name) -> Result<ControlFlow<Value, String>> {
    let object = match cluster.get(address(name).path()).await {
        // A parent's owner may read a subtenant only once the controller has seen it.
        Err(error) if is_forbidden(&error) => return Ok(ControlFlow::Continue(error.to_string())),
        answer => answer?.context("it has been deleted")?,
    };
    Ok(match readiness(&typed(&object)?) {
        Some(ready) if ready.status == "True" => ControlFlow::Break(object),
        // Fail at once, since waiting cannot free a namespace that belongs to someone else.
        Some(ready) if ready.reason == "RootTaken" => bail!("{}: {}", ready.reason, ready.message),
        Some(ready) => ControlFlow::Continue(format!("{}: {}", ready.reason, ready.message)),
        None => ControlFlow::Continue(UNOBSERVED.into()),
    })
}
