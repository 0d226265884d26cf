//! `coppice proxy`

use std::{
    ffi::OsString,
    fs::{self, Permissions},
    net::SocketAddr,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_client::{Cluster, Connection};
use coppice_proxy::{Limits, Login, Server};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::cli::{
    connection::KubectlArgs,
    flags::parse_bytes,
    guest,
    output::{note, print},
    signals::stop_signals,
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen. Without --shared, only a loopback address will do
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,

    /// Serve anyone who brings a token, and use no credentials of your own
    #[arg(long, requires = "cert_dir", conflicts_with_all = ["command", "impersonate", "token"])]
    shared: bool,

    /// The folder with tls.crt and tls.key, for --shared
    #[arg(long, value_name = "DIR", requires = "shared")]
    cert_dir: Option<PathBuf>,

    /// The most watches that one caller may have open; a watch across namespaces takes one for each
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().watches)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_watches: u32,

    /// The most that one caller's lists across namespaces may hold at a time
    #[arg(long, value_name = "QUANTITY", default_value = "64Mi", value_parser = parse_size)]
    max_list_bytes: u32,

    /// Run this with KUBECONFIG set, then stop and exit with its status
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,

    #[command(flatten)]
    connection: KubectlArgs,
}

fn parse_size(text: &str) -> Result<u32, &'static str> {
    parse_bytes(text)?.try_into().map_err(|_| "expected less than 4Gi")
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let (connection, mut limits) = (Connection::from(args.connection), Limits::default());
    (limits.watches, limits.list_bytes) = (args.max_watches, args.max_list_bytes);
    // Each watch is a connection, and the usual soft limit is 1,024.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    if let Some(folder) = args.cert_dir {
        let server = Server::shared(&connection, args.listen, folder, limits).await?;
        let stopped = stop_signals()?;
        note(&format!("Serving on https://{}", server.address()?));
        return until(server, stopped).await;
    }

    let cluster = Cluster::connect(&connection).await?;
    let namespace = cluster.default_namespace().to_owned();
    let (server, login) = Server::local(cluster, args.listen, limits).await?;
    // Whoever can read the kubeconfig has the user's rights.
    let mut folder = tempfile::Builder::new();
    let folder =
        folder.prefix("coppice-proxy-").permissions(Permissions::from_mode(0o700)).tempdir();
    let folder = folder.context("cannot make a folder for the kubeconfig")?;
    let file = folder.path().join("kubeconfig");
    fs::write(&file, format!("{:#}\n", kubeconfig(server.address()?, &login, &namespace)))?;
    fs::set_permissions(&file, Permissions::from_mode(0o600))?;

    let Some((program, arguments)) = args.command.split_first() else {
        let stopped = stop_signals()?;
        note("The proxy is ready, until Ctrl-C. In another terminal:");
        print(&format!("export KUBECONFIG={}\n", guest::quote(&file)))?;
        return until(server, stopped).await;
    };
    let mut command = Command::new(program);
    // kubectl caches discovery for each port, so keep this one out of the user's cache.
    command
        .args(arguments)
        .env("KUBECONFIG", &file)
        .env("KUBECACHEDIR", folder.path().join("cache"));
    tokio::select! {
        code = guest::run(command, |_| Ok(())) => code,
        Err(error) = server.serve() => Err(error),
    }
}

async fn until<T>(server: Server, mut stopped: impl AsyncFnMut() -> T) -> Result<ExitCode> {
    tokio::select! {
        _ = stopped() => Ok(ExitCode::SUCCESS),
        Err(error) = server.serve() => Err(error),
    }
}

fn kubeconfig(address: SocketAddr, login: &Login, namespace: &str) -> Value {
    let name = "coppice-proxy";
    let authority = BASE64_STANDARD.encode(&login.certificate);
    let cluster =
        json!({"server": format!("https://{address}"), "certificate-authority-data": authority});
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": login.secret}}],
    })
}
