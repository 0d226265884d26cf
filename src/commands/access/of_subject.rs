//! `coppice access`

use std::process::ExitCode;

use anyhow::Result;
use coppice_audit::access::Subject;
use coppice_client::Cluster;
use serde_json::json;

use super::{holdings_table, read_rbac};
use crate::cli::{
    connection::KubectlArgs,
    output::{ReadArgs, note},
};

#[derive(clap::Args)]
pub struct Args {
    /// user:NAME, group:NAME or serviceaccount:NAMESPACE:NAME
    subject: Subject,

    #[command(flatten)]
    output: ReadArgs,

    #[command(flatten)]
    connection: KubectlArgs,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let cluster = Cluster::connect(&args.connection.into()).await?;
    let grants = read_rbac(&cluster).await?.access(&args.subject);
    if matches!(args.subject, Subject::User(_)) && args.output.output.is_none() {
        note("The cluster does not know a user's groups; ask for each with group:NAME");
    }
    args.output
        .show(&json!({"subject": args.subject, "grants": grants}), || holdings_table(&grants))
}
