//! The flags of `coppice move`. Those that clusterctl also has use its spelling.

use std::{path::PathBuf, time::Duration};

use clap::ArgGroup;
use coppice_api::Name;
use coppice_client::Connection;
use coppice_mover::{Consent, Options, Part, Pattern, Purpose, Volumes, archive::Recipient};

use super::show::Output;
use crate::cli::{
    flags::{Switch, parse_duration, parse_namespace},
    output::warn,
};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("subtree").multiple(true).conflicts_with_all(["cluster_api", "from_directory"])))]
#[command(group(ArgGroup::new("target").multiple(true).conflicts_with("to_directory")))]
#[command(group(ArgGroup::new("recovery").conflicts_with_all(["dry_run", "to_directory"])))]
pub struct Args {
    /// The top of the subtree to move
    #[arg(value_name = "NAMESPACE", value_parser = parse_namespace, group = "subtree")]
    pub top: Option<Name>,

    /// Take this Tenant along, with its TenantOwners and the tenants nested in it
    #[arg(long, value_name = "NAME", value_parser = parse_namespace, group = "subtree")]
    pub tenant: Option<Name>,

    /// Back up every tenant, each into a directory of its name under --to-directory
    #[arg(long, requires = "to_directory", conflicts_with_all = ["subtree", "cluster_api", "target", "from_directory", "ConsentArgs"])]
    pub all_tenants: bool,

    /// Restore only this namespace or object, into a team that may still exist (repeatable)
    #[arg(long, value_name = "NAMESPACE|KIND/NAMESPACE/NAME", value_delimiter = ',')]
    #[arg(requires = "from_directory", conflicts_with_all = ["subtree", "to_directory"])]
    pub only: Vec<Part>,

    /// The namespace of the target under which the subtree goes [default: none]
    #[arg(long, value_name = "NAMESPACE", value_parser = parse_namespace, conflicts_with_all = ["cluster_api", "to_directory"])]
    pub parent: Option<Name>,

    /// Select what `clusterctl move` would, in place of a subtree
    #[arg(long)]
    pub cluster_api: bool,

    /// The namespace of the Cluster API objects [default: that of the kubeconfig's context]
    #[arg(short, long, value_parser = parse_namespace, requires = "cluster_api", conflicts_with_all = ["subtree", "from_directory"])]
    pub namespace: Option<Name>,

    /// The Cluster API objects of every namespace
    #[arg(short = 'A', long, requires = "cluster_api", conflicts_with_all = ["subtree", "namespace"])]
    pub all_namespaces: bool,

    /// Show the plan, and write nothing anywhere
    #[arg(long, switch())]
    pub dry_run: bool,

    /// List every object in the plan, and not only the counts
    #[arg(long)]
    show_objects: bool,

    /// Copy, and change nothing in the source
    #[arg(long, conflicts_with_all = ["to_directory", "from_directory"])]
    pub keep_source: bool,

    /// Do not ask before the first write
    #[arg(short, long)]
    pub yes: bool,

    /// Finish one that was interrupted
    #[arg(long, group = "recovery")]
    pub resume: bool,

    /// Undo one that was interrupted before its commit
    #[arg(long, group = "recovery")]
    pub abort: bool,

    /// How long to wait for any one thing, such as a controller to stop
    #[arg(long, value_name = "DURATION", default_value = "6m", value_parser = parse_duration)]
    pub timeout: Duration,

    /// Where the journal is kept: in the source, or for a restore on the target
    #[arg(long, value_name = "NAMESPACE", default_value = "kube-system", value_parser = parse_namespace)]
    pub journal_namespace: Name,

    /// Print data in place of text, or with --dry-run draw the graph
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Output>,

    #[command(flatten)]
    pub ends: Ends,

    #[command(flatten)]
    consent: ConsentArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "From and to")]
pub struct Ends {
    /// The source's kubeconfig, in place of KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE", conflicts_with = "from_directory")]
    kubeconfig: Option<PathBuf>,

    /// The source's context
    #[arg(long, visible_alias = "context", value_name = "NAME", conflicts_with = "from_directory")]
    kubeconfig_context: Option<String>,

    /// The target's kubeconfig [default: the source's]
    #[arg(long, value_name = "FILE", group = "target")]
    to_kubeconfig: Option<PathBuf>,

    /// The target's context
    #[arg(long, value_name = "NAME", group = "target")]
    to_kubeconfig_context: Option<String>,

    /// Back up into this directory, which must be new or empty
    #[arg(long, value_name = "DIR", conflicts_with = "from_directory")]
    pub to_directory: Option<PathBuf>,

    /// Restore a backup, or a directory that clusterctl has written
    #[arg(long, value_name = "DIR")]
    pub from_directory: Option<PathBuf>,

    /// Encrypt the backup for this age public key (repeatable)
    #[arg(long, value_name = "KEY", requires = "to_directory", conflicts_with_all = ["target", "from_directory"])]
    pub encrypt_to: Vec<Recipient>,

    /// Decrypt the backup with the keys in this age identity file
    #[arg(long, value_name = "FILE", requires = "from_directory", conflicts_with_all = ["subtree", "to_directory"])]
    pub identity: Option<PathBuf>,

    /// Which of the servers' warnings to hide
    #[arg(long, value_name = "WHICH", default_value = "default")]
    hide_api_warnings: Hidden,

    // As in clusterctl, any level above 0 names every object.
    #[arg(short, long = "v", hide = true)]
    verbosity: Option<u8>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Hidden {
    /// Those about deprecated kinds and the names of finalizers
    Default,
    All,
    None,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choices that a plan may ask for")]
struct ConsentArgs {
    /// What becomes of claims that are bound to a volume
    #[arg(long, value_name = "HOW")]
    volumes: Option<VolumesArg>,

    /// Say that the controller of these objects is stopped in both clusters (repeatable)
    #[arg(long, value_name = "KIND[/[NAMESPACE/]NAME]", value_delimiter = ',')]
    controller_stopped: Vec<Pattern>,

    /// Do not carry these objects. They are lost with their namespace or their owner (repeatable)
    #[arg(long, value_name = "KIND[/[NAMESPACE/]NAME]", value_delimiter = ',')]
    discard: Vec<Pattern>,

    /// Create an object without those of its owners that the target lacks
    #[arg(long)]
    drop_missing_owners: bool,

    /// Move these workloads even if their Pods could not run on the target (repeatable)
    #[arg(long, value_name = "KIND[/[NAMESPACE/]NAME]", value_delimiter = ',')]
    skip_pod_check: Vec<Pattern>,

    /// Commit even if the target has altered what it was sent
    #[arg(long)]
    accept_changes: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum VolumesArg {
    /// Each gets a new volume with no data
    Empty,
    /// Each gets the same storage, which both clusters must reach
    Rebind,
}

impl Args {
    pub fn purpose(&self) -> Purpose {
        match (&self.ends.to_directory, &self.ends.from_directory) {
            (Some(_), _) => Purpose::Backup,
            (_, Some(_)) => Purpose::Restore,
            _ if self.keep_source => Purpose::Copy,
            _ => Purpose::Move,
        }
    }

    pub fn shows_objects(&self) -> bool {
        self.show_objects || self.ends.verbosity > Some(0)
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.only.clone_from(&self.only);
        options.skip_pod_check.clone_from(&self.consent.skip_pod_check);
        options
    }

    pub fn consent(&self) -> Consent {
        let given = &self.consent;
        Consent {
            volumes: given.volumes.map(|choice| match choice {
                VolumesArg::Empty => Volumes::Empty,
                VolumesArg::Rebind => Volumes::Rebind,
            }),
            controllers_stopped: given.controller_stopped.clone(),
            discard: given.discard.clone(),
            drop_missing_owners: given.drop_missing_owners,
            accept_changes: given.accept_changes,
        }
    }
}

impl Ends {
    pub fn source(&self) -> Connection {
        self.connection(self.kubeconfig.clone(), self.kubeconfig_context.clone())
    }

    pub fn target(&self) -> Option<Connection> {
        let kubeconfig = self.to_kubeconfig.clone().or_else(|| self.kubeconfig.clone());
        (self.to_kubeconfig.is_some()
            || self.to_kubeconfig_context.is_some()
            || self.from_directory.is_some())
        .then(|| self.connection(kubeconfig, self.to_kubeconfig_context.clone()))
    }

    fn connection(&self, kubeconfig: Option<PathBuf>, context: Option<String>) -> Connection {
        let on_warning: Option<fn(&str)> = match self.hide_api_warnings {
            Hidden::All => None,
            Hidden::None => Some(warn),
            Hidden::Default => Some(|text| {
                if !text.contains("is deprecated") && !text.starts_with("metadata.finalizers") {
                    warn(text);
                }
            }),
        };
        Connection { kubeconfig, context, on_warning, ..Connection::default() }
    }
}
