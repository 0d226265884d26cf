//! Connecting as kubectl does. Each case is put to kubectl too, which must give the same answer.

mod credentials;
mod kubeconfigs;
mod mocks;
mod oidc;
mod proxies;
mod retries;

use std::{fs, path::PathBuf, process::Command};

use mocks::{Answer, Server};
use tempfile::TempDir;

use crate::harness::*;

#[derive(Clone, Copy, Debug)]
enum Client {
    Kubectl,
    Ours,
}

const CLIENTS: [Client; 2] = [Client::Kubectl, Client::Ours];

/// A user's home and working directory.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A command that makes one request, with the kubeconfig `config` and none of our own variables.
    fn command(&self, client: Client) -> Command {
        let (program, args) = match client {
            Client::Kubectl => (binaries().kubectl.clone(), ["get", "--raw=/whoami"]),
            Client::Ours => (PLUGIN.into(), ["config", "describe"]),
        };
        let mut command = Command::new(program);
        command.args(args).current_dir(self.0.path()).env_clear().env("KUBECONFIG", "config");
        command.env("HOME", self.0.path()).env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    /// Whom [`Server::api`] takes the client for, or else the client's complaint.
    fn identity(&self, client: Client, variables: &[(&str, &str)]) -> String {
        identity(output(self.command(client).envs(variables.iter().copied())))
    }
}

fn identity(output: Output) -> String {
    let said = output.stdout + &output.stderr;
    let name = said.split_once("you are <").and_then(|(_, rest)| rest.split_once('>'));
    name.map_or(&*said, |(name, _)| name).to_owned()
}

fn kubeconfig(cluster: Value, user: Value) -> String {
    let contexts = json!([{"name": "c", "context": {"cluster": "c", "user": "u"}}]);
    let (clusters, users) =
        (json!([{"name": "c", "cluster": cluster}]), json!([{"name": "u", "user": user}]));
    json!({"current-context": "c", "contexts": contexts, "clusters": clusters, "users": users})
        .to_string()
}

/// A user whose plugin runs `script`, once it has added a line to the file `runs`.
fn plugin(home: &Home, script: &str) -> Value {
    json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", format!("cd \"$FOLDER\"; echo >> runs; {script}")],
        "env": [{"name": "FOLDER", "value": home.path("")}],
        "interactiveMode": "IfAvailable",
    }})
}

fn exec_credential(status: Value) -> String {
    let version = "client.authentication.k8s.io/v1";
    json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string()
}
