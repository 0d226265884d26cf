//! Runs an exec credential plugin. kube can run one too, but does not expose the credential.

use std::{
    io::{self, IsTerminal},
    process::{Command, Stdio},
    thread,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::login::{ClientCertificate, Credential, bearer};

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    expiration_timestamp: Option<String>,
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
}

pub(super) async fn credential(plugin: &ExecConfig) -> Result<Credential> {
    let program = plugin.command.as_deref().context("the exec plugin has no command")?;
    // The arguments may hold secrets, so errors name only the program.
    let output = run(program, plugin).await;
    output.and_then(|output| parse(&output)).with_context(|| format!("the exec plugin {program}"))
}

async fn run(program: &str, plugin: &ExecConfig) -> Result<Vec<u8>> {
    let interactive = match (&plugin.interactive_mode, io::stdin().is_terminal()) {
        (Some(ExecInteractiveMode::Never), _) => false,
        (Some(ExecInteractiveMode::Always), false) => bail!("it needs a terminal"),
        (_, is_terminal) => is_terminal,
    };
    let mut spec = json!({"interactive": interactive});
    json_patch::merge(&mut spec, &json!({"cluster": plugin.cluster}));
    let info = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    let variables = plugin.env.iter().flatten().filter_map(|variable| {
        Some((variable.get("name")?, variable.get("value").map_or("", String::as_str)))
    });

    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten()).envs(variables);
    command.env("KUBERNETES_EXEC_INFO", info.to_string()).stderr(Stdio::inherit());
    // The plugin must not consume piped input, which is meant for us, as with `-f -`.
    command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() });
    // Use a plain thread. Tokio waits for its own at shutdown, so a prompt would outlast SIGTERM.
    let (finished, output) = oneshot::channel();
    thread::Builder::new().spawn(move || finished.send(command.output()))?;
    let output = output.await?.map_err(|error| match &plugin.install_hint {
        Some(hint) if error.kind() == io::ErrorKind::NotFound => anyhow!("{error}\n{hint}"),
        _ => error.into(),
    })?;
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(output.stdout)
}

fn parse(output: &[u8]) -> Result<Credential> {
    // Drop the parser's error, since it would quote the credential.
    let ExecCredential { status } =
        serde_saphyr::from_slice(output).ok().context("it printed no ExecCredential")?;
    let given = |field: Option<String>| field.filter(|value| !value.is_empty());
    let certificate = match (given(status.client_certificate_data), given(status.client_key_data)) {
        (Some(chain_pem), Some(key_pem)) => Some(ClientCertificate { chain_pem, key_pem }),
        (None, None) => None,
        _ => bail!("it gave only one of a certificate and its key"),
    };
    let authorization = given(status.token).as_deref().map(bearer).transpose()?;
    ensure!(authorization.is_some() || certificate.is_some(), "it gave no token or certificate");
    let expiry = given(status.expiration_timestamp).map(|time| time.parse()).transpose();
    Ok(Credential::new(authorization, certificate, expiry.context("its expirationTimestamp")?))
}
