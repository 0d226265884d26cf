//! `config`

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use coppice_api::{
    ConfigEntry, ConfigStatus, Mode, Resource, ResourceStatus, json::elements, keys,
};
use coppice_client::Cluster;
use serde_json::{Value, json};

use crate::cli::{
    flags::Switch,
    output::{ReadArgs, condition_line, printable},
    read::typed,
    retry::{lost_race, retrying},
    writer::{Address, WriteArgs, Writer, merged},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the kinds that are synchronized, and the cluster's conditions
    Describe(ReadArgs),
    /// Set how a kind propagates
    SetResource {
        /// The kind, by its plural
        resource: String,

        /// The resource's API group, if it is not the core one
        #[arg(long, default_value = "", hide_default_value = true)]
        group: String,

        /// What to do with its objects
        #[arg(long, ignore_case = true)]
        mode: ModeArg,

        /// Go straight from Ignore to a mode that propagates
        #[arg(short, long, switch())]
        force: bool,

        #[command(flatten)]
        write: WriteArgs,
    },
    /// Remove a kind from the configuration, which leaves its copies alone
    DeleteType {
        /// The kind, as the configuration names it
        #[arg(long)]
        resource: String,

        /// The resource's API group, if it is not the core one
        #[arg(long, default_value = "", hide_default_value = true)]
        group: String,

        #[command(flatten)]
        write: WriteArgs,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum ModeArg {
    Propagate,
    AllowPropagate,
    Remove,
    Ignore,
}

impl From<ModeArg> for Mode {
    fn from(mode: ModeArg) -> Self {
        match mode {
            ModeArg::Propagate => Self::Propagate,
            ModeArg::AllowPropagate => Self::AllowPropagate,
            ModeArg::Remove => Self::Remove,
            ModeArg::Ignore => Self::Ignore,
        }
    }
}

fn address() -> Address<'static> {
    Address { resource: Resource::config(), namespace: None, name: keys::CONFIG_NAME }
}

pub async fn main(cluster: &Cluster, command: Command) -> Result<ExitCode> {
    match command {
        Command::Describe(args) => {
            let config = (cluster.get(address().path()).await?)
                .context("there is no HNCConfiguration; the controller creates it when it runs")?;
            let status = config.get("status").map(typed).transpose()?.unwrap_or_default();
            args.show(&config, || describe(&status))
        }
        Command::SetResource { resource, group, mode, force, write } => {
            let wanted = ConfigEntry { group, resource, mode: mode.into() };
            let writer = Writer::new(cluster, write);
            edit(writer, |entries| {
                set_mode(entries, &wanted, force)?;
                let message =
                    format!("Setting the mode of {} to {:?}", wanted.resource, wanted.mode);
                Ok(writer.is_dry().then_some(message))
            })
            .await
        }
        Command::DeleteType { resource, group, write } => {
            edit(Writer::new(cluster, write), |entries| {
                let kind = format!("group: {group}, resource: {resource}");
                let before = entries.len();
                entries.retain(|entry| mode_if_for(entry, &group, &resource).is_none());
                Ok(Some(match before - entries.len() {
                    0 => format!("Nothing to delete; no configuration for type with {kind}"),
                    _ => format!("Configuration for type with {kind} is deleted"),
                }))
            })
            .await
        }
    }
}

/// Updates the HNCConfiguration. `change` edits `spec.resources`, and returns a success message.
async fn edit(
    writer: Writer<'_>,
    change: impl Fn(&mut Vec<Value>) -> Result<Option<String>>,
) -> Result<ExitCode> {
    let address = address();
    let attempt = async || {
        let stored = writer.cluster.get(address.path()).await?;
        let config = stored.clone().unwrap_or_else(|| address.blank());
        let before = elements(&config, "/spec/resources");
        let mut entries = before.to_vec();
        let message = change(&mut entries)?;
        if entries == before {
            return Ok((config, message));
        }
        let spec = json!({"spec": {"resources": entries}});
        Ok((writer.save(&address, stored.as_ref(), &spec).await?, message))
    };
    match retrying(lost_race, attempt).await {
        Ok((config, message)) => {
            message.inspect(|message| writer.say(message));
            writer.finish(&config)
        }
        Err(error) => writer.fail("update the HNC Configuration", &error),
    }
}

fn mode_if_for(entry: &Value, group: &str, resource: &str) -> Option<Mode> {
    let entry: ConfigEntry = typed(entry).ok()?;
    (entry.group == group && entry.resource == resource).then_some(entry.mode)
}

fn set_mode(entries: &mut Vec<Value>, wanted: &ConfigEntry, force: bool) -> Result<()> {
    let ConfigEntry { group, resource, mode } = wanted;
    let existing = (entries.iter_mut())
        .find_map(|entry| mode_if_for(entry, group, resource).map(|mode| (entry, mode)));
    match existing {
        Some((_, Mode::Ignore)) if mode.propagates() && !force => bail!(
            "switching directly from 'Ignore' to '{mode:?}' could overwrite existing {resource} in \
             descendants; switch to 'Remove' first, which deletes every copy, or pass --force"
        ),
        Some((entry, _)) => *entry = merged(entry.take(), &json!({"mode": mode})),
        None => {
            let group = Some(group).filter(|group| !group.is_empty());
            let entry = json!({"group": group, "resource": resource, "mode": mode});
            entries.push(merged(json!({}), &entry));
        }
    }
    Ok(())
}

fn describe(status: &ConfigStatus) -> String {
    let resource = |ResourceStatus { group, version, resource, mode, .. }: &ResourceStatus| {
        let action = match mode {
            Mode::Propagate => "Propagating",
            Mode::AllowPropagate => "AllowPropagate",
            Mode::Remove => "Removing",
            Mode::Ignore => "Ignoring",
        };
        printable(&format!("* {action}: {resource} ({group}/{version})")) + "\n"
    };
    let resources: String = status.resources.iter().map(resource).collect();
    let conditions: String = status.conditions.iter().map(|c| condition_line(c) + "\n").collect();
    format!("Synchronized resources:\n{resources}\nConditions:\n{conditions}")
}
