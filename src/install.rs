//! `coppice install`

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::Result;
use coppice_api::Name;
use coppice_controller::{
    Applied, Change, Cluster, Installation, Placement, WebhookUrl, install, manifests,
};
use serde_json::Value;

use crate::{DEFAULT_NAMESPACE, connection::ConnectionArgs, hns::Format, parse_namespace};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Leave out the Deployment, for a controller that runs outside the cluster at this address
    #[arg(long, value_name = "https://HOST:PORT")]
    webhook_url: Option<WebhookUrl>,

    /// The Deployment's image, which must have `coppice` on its PATH
    #[arg(long, conflicts_with = "webhook_url", default_value = concat!("coppice:", env!("CARGO_PKG_VERSION")))]
    image: String,

    /// The controller's namespace
    #[arg(long, default_value = DEFAULT_NAMESPACE, value_parser = parse_namespace)]
    namespace: Name,

    /// Change nothing
    #[arg(long, requires = "output")]
    dry_run: bool,

    /// With --dry-run, print the manifests, which needs no cluster
    #[arg(short, long, value_name = "FORMAT", requires = "dry_run")]
    output: Option<Format>,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let installation = Installation {
        namespace: args.namespace,
        placement: match args.webhook_url {
            Some(url) => Placement::Outside(url),
            None => Placement::Deployment { image: args.image },
        },
    };
    if let Some(format) = args.output {
        stdout().write_all(documents(&manifests(&installation)?, format)?.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let cluster = Cluster::connect(&args.connection.into()).await?;
    install(&cluster, &installation, |Applied { kind, name, change }| {
        let change = match change {
            Change::Created => "created",
            Change::Configured => "configured",
            Change::Unchanged => "unchanged",
        };
        // A closed pipe is no reason to leave an installation half done.
        let _ = writeln!(stdout(), "{}/{name} {change}", kind.to_lowercase());
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}

/// One document for each object, as `kubectl apply -f -` takes them.
fn documents(objects: &[Value], format: Format) -> Result<String> {
    Ok(match format {
        Format::Yaml => serde_saphyr::to_string_multiple(objects)?,
        Format::Json => objects.iter().map(|object| format!("{object:#}\n")).collect(),
    })
}
