//! `coppice who-can`

use std::process::ExitCode;

use anyhow::Result;
use coppice_api::{Name, Resource, is_path_segment};
use coppice_audit::access::{Grant, Permission};
use coppice_client::Cluster;
use serde::Serialize;

use super::read_rbac;
use crate::cli::{
    connection::KubectlArgs,
    flags::parse_namespace,
    kinds,
    output::{ReadArgs, table, warn},
    read,
};

const VERBS: [&str; 16] = [
    "*",
    "approve",
    "attest",
    "bind",
    "create",
    "delete",
    "deletecollection",
    "escalate",
    "get",
    "impersonate",
    "list",
    "patch",
    "sign",
    "update",
    "use",
    "watch",
];
const SUBRESOURCES: [&str; 8] =
    ["attach", "exec", "log", "portforward", "proxy", "scale", "status", "token"];

#[derive(clap::Args)]
pub struct Args {
    /// Such as get, list, create or delete
    verb: String,

    /// Such as secrets or secret/registry, with the resource spelt as kubectl takes it
    #[arg(value_name = "RESOURCE[/NAME]", value_parser = parse_target)]
    target: (String, Option<Name>),

    /// Such as exec or log
    #[arg(long)]
    subresource: Option<String>,

    /// [default: that of the kubeconfig's context]
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<Name>,

    #[command(flatten)]
    output: ReadArgs,

    #[command(flatten)]
    connection: KubectlArgs,
}

#[derive(Serialize)]
struct Answer {
    #[serde(flatten)]
    permission: Permission,
    grants: Vec<Grant>,
}

fn parse_target(text: &str) -> Result<(String, Option<Name>), &'static str> {
    let (resource, name) =
        text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name)));
    let is_valid = !resource.is_empty() && name.is_none_or(is_path_segment);
    is_valid
        .then(|| (resource.into(), name.map(Name::from)))
        .ok_or("expected RESOURCE or RESOURCE/NAME")
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let cluster = Cluster::connect(&args.connection.into()).await?;
    let ((typed, name), verb) = (args.target, args.verb);
    let (resource, is_namespaced) = match &*typed {
        // RBAC knows these for impersonation, though no API serves them.
        "user" | "users" if verb == "impersonate" => {
            (Resource::new("", "v1", "users", "User"), false)
        }
        "group" | "groups" if verb == "impersonate" => {
            (Resource::new("", "v1", "groups", "Group"), false)
        }
        _ => kinds::find(&cluster, &typed).await?,
    };
    let namespace = match &name {
        _ if is_namespaced => {
            let namespace = args.namespace.unwrap_or_else(|| cluster.default_namespace().into());
            read::namespace(&cluster, &namespace).await.map(|_| namespace)?
        }
        // A request for a Namespace counts as being in it.
        Some(name) if resource == Resource::namespaces() => name.clone(),
        _ => Name::default(),
    };
    if !VERBS.contains(&&*verb) {
        warn(&format!("{verb:?} is not one of Kubernetes' verbs"));
    }
    if let Some(name) =
        name.as_ref().filter(|it| SUBRESOURCES.contains(&it.as_str()) && args.subresource.is_none())
    {
        warn(&format!(
            "{name:?} is taken as an object's name; for the subresource, use --subresource {name}"
        ));
    }
    let mut permission = Permission::new(&verb, &resource.group_resource(), &namespace);
    permission.resource.extend(args.subresource.map(|it| format!("/{it}")));
    permission.name = name;
    let answer = Answer { grants: read_rbac(&cluster).await?.who_can(&permission), permission };
    args.output.show(&answer, || text(&answer.grants))
}

fn text(grants: &[Grant]) -> String {
    let mut sorted = Vec::from_iter(grants);
    sorted.sort_by_key(|it| it.subject.is_built_in());
    let row = |Grant { via, subject, origin, binding, role, .. }: &Grant| {
        let cells = [
            subject.to_string(),
            origin.to_string(),
            format!("{} {}", role.kind, role.name),
            binding.to_string(),
        ];
        Vec::from_iter(cells.into_iter().chain(via.iter().map(ToString::to_string)))
    };
    let (direct, indirect): (Vec<&Grant>, Vec<&Grant>) =
        sorted.into_iter().partition(|it| it.via.is_none());
    let mut text = table(&["SUBJECT", "FROM", "ROLE", "BINDING"], direct.into_iter().map(row));
    if !indirect.is_empty() {
        text += "\nThese can get there indirectly:\n";
        text += &table(
            &["SUBJECT", "FROM", "ROLE", "BINDING", "THROUGH"],
            indirect.into_iter().map(row),
        );
    }
    text
}
