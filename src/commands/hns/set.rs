//! `set`

use std::process::ExitCode;

use anyhow::{Result, bail};
use coppice_api::{Hierarchy, HierarchySpec, Name, Resource, keys};
use coppice_client::Cluster;
use serde_json::{Map, Value, json};

use crate::cli::{
    flags::{Switch, parse_namespace},
    read::{self, typed},
    retry::{lost_race, retrying},
    writer::{Address, WriteArgs, Writer},
};

#[derive(clap::Args)]
pub struct Args {
    /// The namespace to change
    #[arg(value_name = "NAMESPACE", value_parser = parse_namespace)]
    subject: Name,

    /// Make it a child of this namespace
    #[arg(short, long, value_parser = parse_namespace)]
    parent: Option<Name>,

    /// Make it a root
    #[arg(short, long, switch())]
    root: bool,

    /// Let it and its descendants be deleted while they have subnamespaces
    #[arg(short, long = "allowCascadingDeletion", switch(), default_value = None)]
    allow_cascading_deletion: Option<bool>,

    /// Take back --allowCascadingDeletion
    #[arg(short, long = "forbidCascadingDeletion", switch())]
    forbid_cascading_deletion: bool,

    #[command(flatten)]
    write: WriteArgs,
}

/// The requested changes to a HierarchyConfiguration. `None` leaves a field unchanged.
pub struct SpecChange {
    pub parent: Option<Parent>,
    pub cascading_deletion: Option<bool>,
}

pub enum Parent {
    Nobody,
    Named(Name),
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let parent = match (args.parent, args.root) {
        (Some(_), true) => bail!("cannot set both --root and --parent"),
        (None, true) => Some(Parent::Nobody),
        (parent, false) => parent.map(Parent::Named),
    };
    let cascading_deletion = match (args.allow_cascading_deletion, args.forbid_cascading_deletion) {
        (Some(true), true) => {
            bail!("cannot set both --allowCascadingDeletion and --forbidCascadingDeletion")
        }
        (_, true) => Some(false),
        (allow, false) => allow,
    };
    let (writer, name) = (Writer::new(cluster, args.write), &args.subject);
    match apply(writer, name, &SpecChange { parent, cascading_deletion }).await {
        Ok(hierarchy) => writer.finish(&hierarchy),
        Err(error) => {
            writer.fail(&format!("update the hierarchical configuration of {name}"), &error)
        }
    }
}

/// Applies the changes, and returns the resulting HierarchyConfiguration.
pub async fn apply(writer: Writer<'_>, name: &Name, change: &SpecChange) -> Result<Value> {
    read::namespace(writer.cluster, name).await?;
    let (resource, namespace) = (Resource::hierarchies(), Some(name.as_str()));
    let address = Address { resource, namespace, name: keys::HIERARCHY_NAME };
    let attempt = async || {
        let stored = writer.cluster.get(address.path()).await?;
        let hierarchy: Option<Hierarchy> = stored.as_ref().map(typed).transpose()?;
        let (fields, lines) = change.compared_with(name, &hierarchy.unwrap_or_default().spec);
        let result = match fields.len() {
            0 => stored.unwrap_or_else(|| address.blank()),
            _ => writer.save(&address, stored.as_ref(), &json!({"spec": fields})).await?,
        };
        Ok((result, fields.len(), lines))
    };
    let (result, changes, lines) = retrying(lost_race, attempt).await?;

    lines.iter().for_each(|line| writer.say(line));
    let properties = if changes == 1 { "property" } else { "properties" };
    writer.say(&match changes {
        0 => "No changes made".to_owned(),
        // The misspelling is HNC's, and scripts match it.
        _ => format!(
            "Succesfully updated {changes} {properties} of the hierarchical configuration of {name}"
        ),
    });
    Ok(result)
}

impl SpecChange {
    /// Returns the spec fields to change, and a message for each requested change.
    fn compared_with(
        &self,
        name: &Name,
        spec: &HierarchySpec,
    ) -> (Map<String, Value>, Vec<String>) {
        let (mut fields, mut lines) = (Map::new(), Vec::new());
        if let Some(parent) = &self.parent {
            let old = Name::non_empty(&spec.parent);
            let new = match parent {
                Parent::Nobody => None,
                Parent::Named(parent) => Some(parent.clone()),
            };
            if old != new {
                fields.insert("parent".into(), json!(new));
            }
            lines.push(match (old, new) {
                (None, None) => format!("{name} is already a root namespace; unchanged"),
                (None, Some(new)) => format!("Setting the parent of {name} to {new}"),
                (Some(old), None) => {
                    format!("Unsetting the parent of {name} (was previously {old})")
                }
                (Some(old), Some(new)) if old == new => {
                    format!("Parent of {name} is already {new}; unchanged")
                }
                (Some(old), Some(new)) => {
                    format!("Changing the parent of {name} from {old} to {new}")
                }
            });
        }
        match self.cascading_deletion {
            None => {}
            Some(allow) if allow == spec.allow_cascading_deletion => lines.push(format!(
                "Cascading deletion for '{name}' is already set to {allow}; unchanged"
            )),
            Some(allow) => {
                fields.insert("allowCascadingDeletion".into(), json!(allow.then_some(true)));
                let verb = if allow { "Allowing" } else { "Forbidding" };
                lines.push(format!("{verb} cascading deletion on '{name}'"));
            }
        }
        (fields, lines)
    }
}
