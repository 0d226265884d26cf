//! Every write goes through here, so that every command has `--dry-run` and `-o`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use coppice_api::{Resource, json::text};
use coppice_client::{Action, Cluster, Path};
use http::Method;
use serde_json::{Value, json};

use super::output::{self, Format, print, printable, printable_lines};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum DryRun {
    /// Write
    None,
    /// Send no write
    Client,
    /// Have the server judge the write without storing it
    Server,
}

#[derive(Clone, Copy, clap::Args)]
pub struct WriteArgs {
    /// Only show what would be written
    #[arg(long, value_name = "WHERE", default_value = "none", default_missing_value = "client")]
    #[arg(num_args = 0..=1, require_equals = true)]
    pub dry_run: DryRun,

    /// Print the result in place of messages
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

impl WriteArgs {
    /// Prints a progress message, unless `-o` reserves standard output for data.
    fn say(self, message: &str) {
        let suffix = match self.dry_run {
            DryRun::None => "",
            DryRun::Client => " (dry run)",
            DryRun::Server => " (server dry run)",
        };
        if self.output.is_none() {
            // Ignore a closed pipe, so that it cannot leave a change half done.
            let _ = print(&format!("{}{suffix}\n", printable(message)));
        }
    }

    /// Prints text that explains a write. It goes to standard error if `-o` has standard output.
    pub fn explain(self, text: &str) {
        match self.output {
            None => text.lines().for_each(|line| _ = print(&(printable(line) + "\n"))),
            Some(_) => text.lines().for_each(output::note),
        }
    }

    /// Prints the result of a command that did not need a cluster.
    pub fn show(self, message: &str, result: &Value) -> Result<ExitCode> {
        self.say(message);
        self.output.map(|format| format.print(result)).transpose()?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub cluster: &'a Cluster,
    pub dry_run: DryRun,
    output: Option<Format>,
}

/// The resource, namespace and name of an object, which need not exist yet.
pub struct Address<'a> {
    pub resource: Resource,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> Address<'a> {
    pub fn anchor(parent: &'a str, child: &'a str) -> Self {
        Self { resource: Resource::anchors(), namespace: Some(parent), name: child }
    }

    pub fn namespace(name: &'a str) -> Self {
        Self { resource: Resource::namespaces(), namespace: None, name }
    }

    pub fn path(&self) -> Path {
        self.collection().join(self.name)
    }

    fn collection(&self) -> Path {
        Path::of(&self.resource, self.namespace)
    }

    /// Returns an object with only its `apiVersion`, `kind`, name and namespace.
    pub fn blank(&self) -> Value {
        let (version, kind) = (self.resource.api_version(), &self.resource.kind);
        let metadata = json!({"name": self.name, "namespace": self.namespace});
        merged(json!({}), &json!({"apiVersion": version, "kind": kind, "metadata": metadata}))
    }
}

/// Applies a JSON merge patch.
pub fn merged(mut object: Value, patch: &Value) -> Value {
    json_patch::merge(&mut object, patch);
    object
}

impl<'a> Writer<'a> {
    pub fn new(cluster: &'a Cluster, args: WriteArgs) -> Self {
        Self { cluster, dry_run: args.dry_run, output: args.output }
    }

    /// Returns a writer for a write that depends on an earlier one. In a dry run it sends nothing,
    /// since the earlier write was not stored and the server would reject this one.
    pub fn dependent(self) -> Self {
        if self.is_dry() { Self { dry_run: DryRun::Client, ..self } } else { self }
    }

    /// Returns a writer that stores nothing: a server-side dry run, unless it is one already.
    pub fn rehearsal(self) -> Self {
        if self.is_dry() { self } else { Self { dry_run: DryRun::Server, ..self } }
    }

    pub fn is_dry(self) -> bool {
        self.dry_run != DryRun::None
    }

    /// Returns the path to write to in this dry-run mode, or `None` if nothing is to be sent.
    fn target(self, path: Path) -> Option<Path> {
        match self.dry_run {
            DryRun::None => Some(path),
            DryRun::Server => Some(path.with("dryRun", "All")),
            DryRun::Client => None,
        }
    }

    /// Replaces `stored` with a changed version of it, or creates the object if there is none.
    pub async fn save(
        self,
        address: &Address<'_>,
        stored: Option<&Value>,
        change: &Value,
    ) -> Result<Value> {
        let object = merged(stored.cloned().unwrap_or_else(|| address.blank()), change);
        let path = if stored.is_some() { address.path() } else { address.collection() };
        Ok(match self.target(path) {
            None => object,
            Some(path) if stored.is_some() => {
                self.cluster.write(Method::PUT, path, &object).await?
            }
            Some(path) => self.cluster.write(Method::POST, path, &object).await?,
        })
    }

    /// Patches annotations, with the resourceVersion of `stored` as a precondition. A `null`
    /// removes an annotation.
    pub async fn annotate(
        self,
        address: &Address<'_>,
        stored: &Value,
        annotations: &Value,
    ) -> Result<Value> {
        let version = text(stored, "/metadata/resourceVersion");
        let patch = json!({"metadata": {"resourceVersion": version, "annotations": annotations}});
        Ok(match self.target(address.path()) {
            None => merged(stored.clone(), &patch),
            Some(path) => self.cluster.write(Method::PATCH, path, &patch).await?,
        })
    }

    pub async fn delete(self, address: &Address<'_>, uid: Option<&str>) -> Result<()> {
        // The API server ignores the query's `dryRun` when a DELETE has a body.
        let dry_run = match self.dry_run {
            DryRun::None => None,
            DryRun::Server => Some(["All"]),
            DryRun::Client => return Ok(()),
        };
        let options = json!({"dryRun": dry_run, "preconditions": {"uid": uid}});
        self.cluster.delete(address.path(), &options).await?;
        Ok(())
    }

    /// Fails unless RBAC allows the verb, so that a multi-write command does not stop halfway.
    pub async fn require(self, verb: &str, address: &Address<'_>) -> Result<()> {
        let Address { resource, name, .. } = address;
        // RBAC treats a Namespace as being in itself, and authorizes a create without a name.
        let namespace = address.namespace.unwrap_or(name);
        let resource = resource.group_resource();
        let action = Action::new(verb, &resource)
            .in_namespace(namespace)
            .named(if verb == "create" { "" } else { name });
        if !self.cluster.allows(None, action).await? {
            bail!("you may not {verb} {resource} in namespace {namespace:?}; nothing was changed");
        }
        Ok(())
    }

    pub fn say(self, message: &str) {
        WriteArgs { dry_run: self.dry_run, output: self.output }.say(message);
    }

    pub fn finish(self, result: &Value) -> Result<ExitCode> {
        self.output.map(|format| format.print(result)).transpose()?;
        Ok(ExitCode::SUCCESS)
    }

    /// Reports a failure on standard output, where scripts written for HNC look for it. With `-o`,
    /// it goes to standard error.
    pub fn fail(self, attempt: &str, error: &anyhow::Error) -> Result<ExitCode> {
        let message = printable_lines(&format!("Could not {attempt}.\nReason: {error:#}"));
        match self.output {
            None => print(&(message + "\n"))?,
            Some(_) => message.lines().for_each(output::note),
        }
        Ok(ExitCode::FAILURE)
    }
}
