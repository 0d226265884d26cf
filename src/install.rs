//! `coppice install`

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::Result;
use coppice_api::Name;
use coppice_controller::{Applied, Change, Cluster, Installation, Placement, WebhookUrl, install};

use crate::{DEFAULT_NAMESPACE, connection::ConnectionArgs, parse_namespace};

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

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let cluster = Cluster::connect(&args.connection.into()).await?;
    let installation = Installation {
        namespace: args.namespace,
        placement: match args.webhook_url {
            Some(url) => Placement::Outside(url),
            None => Placement::Deployment { image: args.image },
        },
    };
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
