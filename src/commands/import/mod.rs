//! `coppice import`

mod live;
mod vetting;

use std::process::ExitCode;

use anyhow::{Result, bail};
use coppice_capsule::{Input, Severity, translate};
use coppice_client::Cluster;

use crate::cli::{
    connection::ConnectionArgs,
    files::FileArgs,
    output::{note, print},
};

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand, Debug)]
enum Source {
    /// Print Capsule's Tenants and TenantOwners as Coppice's
    ///
    /// TenantResources and GlobalTenantResources become part of their Tenants. Without -f it reads
    /// the cluster, and also prints what brings each tenant's namespaces under its root. It never
    /// writes to the cluster.
    Capsule(CapsuleArgs),
}

#[derive(clap::Args, Debug)]
struct CapsuleArgs {
    #[command(flatten)]
    files: FileArgs,

    /// Print the manifests even though they leave out what is listed as unsupported
    #[arg(long)]
    allow_unsupported: bool,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn main(Args { source: Source::Capsule(args) }: Args) -> Result<ExitCode> {
    let input = match args.files.is_given() {
        true => Input::from(args.files.read()?),
        false => live::read(&Cluster::connect(&args.connection.into()).await?).await?,
    };
    let (objects, mut report) = translate(&input)?;
    if !report.has(Severity::Invalid) {
        vetting::vet(&input, &objects, &mut report)?;
    }
    report.lines().iter().for_each(|line| note(line));

    // A pipe into kubectl ignores our exit status, so a failure must leave nothing to apply.
    if report.has(Severity::Invalid) {
        bail!("nothing was printed, because of what is listed as invalid");
    }
    if report.has(Severity::Unsupported) && !args.allow_unsupported {
        bail!("nothing was printed; --allow-unsupported leaves out what is listed as unsupported");
    }
    if objects.is_empty() {
        bail!("found no Tenant or TenantOwner of Capsule's to import");
    }
    print(&serde_saphyr::to_string_multiple(&objects)?)?;
    Ok(ExitCode::SUCCESS)
}
