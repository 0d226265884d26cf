//! `describe`

use std::process::ExitCode;

use anyhow::Result;
use coppice_api::{
    Name,
    tenant::{Owner, Tenant},
};
use coppice_client::Cluster;
use serde_json::Value;

use super::{find, parse_tenant};
use crate::cli::{
    output::{ReadArgs, printable},
    read::typed,
};

/// The fields of the spec that have lines of their own.
const SHOWN_APART: [&str; 5] = ["isolation", "root", "parent", "cordoned", "owners"];

#[derive(clap::Args)]
pub struct Args {
    /// The tenant to show
    #[arg(value_parser = parse_tenant)]
    tenant: Name,

    #[command(flatten)]
    read: ReadArgs,
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let object = find::one(cluster, &args.tenant).await?;
    let text = description(&typed(&object)?, settings(&object)?);
    args.read.show(&object, || text)
}

pub fn state(tenant: &Tenant) -> String {
    tenant.status.state.map_or_else(|| "Unknown".into(), |state| format!("{state:?}"))
}

/// Formats the level that holds, and says so if the Tenant does not ask for it.
pub fn isolation(Tenant { spec, status, .. }: &Tenant) -> String {
    match (status.isolation.or(spec.isolation), spec.isolation) {
        (None, _) => "Unknown".into(),
        (Some(level), None) => format!("{level} (unset)"),
        (Some(level), Some(own)) if own < level => format!("{level} (inherited)"),
        (Some(level), Some(_)) => level.to_string(),
    }
}

/// Formats the number of namespaces, as in `3/5` if there is a namespace quota.
pub fn size(Tenant { spec, status, .. }: &Tenant) -> String {
    match spec.namespace_options.quota {
        Some(quota) => format!("{}/{quota}", status.size),
        None => status.size.to_string(),
    }
}

/// Returns the rest of the spec as YAML, so that even a field from a later version is shown.
fn settings(object: &Value) -> Result<Vec<String>> {
    let mut spec = object.get("spec").and_then(Value::as_object).cloned().unwrap_or_default();
    spec.retain(|field, _| !SHOWN_APART.contains(&field.as_str()));
    if spec.is_empty() {
        return Ok(Vec::new());
    }
    Ok(serde_saphyr::to_string(&spec)?.lines().map(String::from).collect())
}

fn description(tenant: &Tenant, settings: Vec<String>) -> String {
    let Tenant { metadata, spec, status } = tenant;
    let owner = |Owner { kind, name, cluster_roles }: &Owner| match cluster_roles.join(", ") {
        roles if roles.is_empty() => format!("- {kind} {name}"),
        roles => format!("- {kind} {name} ({roles})"),
    };
    let conditions = (status.conditions.iter()).map(|c| {
        let line = format!("- {}={} ({}): {}", c.r#type, c.status, c.reason, c.message);
        line.trim_end_matches([':', ' ']).to_owned()
    });
    let sections: [(&str, Vec<String>); 4] = [
        ("Owners", status.owners.iter().map(owner).collect()),
        (
            &format!("Namespaces ({})", size(tenant)),
            status.namespaces.iter().map(|name| format!("- {name}")).collect(),
        ),
        ("Settings", settings.iter().map(|line| format!("  {line}")).collect()),
        ("Conditions", conditions.collect()),
    ];

    let mut lines = vec![
        format!("State: {}", state(tenant)),
        format!("Root: {}", spec.root(&metadata.name)),
        spec.parent.as_ref().map_or("No parent".into(), |parent| format!("Parent: {parent}")),
        format!("Isolation: {}", isolation(tenant)),
    ];
    for (title, entries) in sections {
        lines.push(format!("{title}:{}", if entries.is_empty() { " none" } else { "" }));
        lines.extend(entries);
    }
    let body: String = lines.iter().map(|line| format!("  {}\n", printable(line))).collect();
    format!("Tenant {}\n{body}", printable(&metadata.name))
}
