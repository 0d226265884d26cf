//! `coppice run`, which accepts the flags of HNC's manager in Go's syntax.

use std::{
    ffi::OsString,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, FromArgMatches};
use coppice_api::{Name, keys, parse_bool, tenant::Isolation};
use coppice_client::Connection;
use coppice_core::{Options, Pattern, Role, Settings};
use coppice_install::refuse_to_run_beside_hnc;
use coppice_operator::{
    CertificateSource, Election, LEASE, ObjectTags, RunOptions, Webhooks, run_with,
};
use coppice_policy::{QuotaFailurePolicy, WebhookUrl};
use tracing::{Level, warn};
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::cli::{
    DEFAULT_NAMESPACE,
    connection::ConnectionArgs,
    flags::{self, parse_bytes, parse_duration, parse_namespace},
    signals::stop_signals,
};

/// Where HNC's manifests mount a certificate that cert-manager issues.
const HNC_CERT_DIR: &str = "/tmp/k8s-webhook-server/serving-certs";
const PROBE_PORT: u16 = 8081;

#[derive(clap::Args, Debug)]
#[command(args_override_self = true, mut_args = go_style)]
pub struct Args {
    /// The controller's own namespace, which is never managed
    #[arg(long, default_value = DEFAULT_NAMESPACE, value_parser = parse_namespace)]
    namespace: Name,

    /// Leave this namespace alone, as the three kube-* ones always are (repeatable)
    #[arg(long, value_name = "NAME")]
    excluded_namespace: Vec<String>,

    /// Manage only the namespaces that match
    #[arg(long, value_name = "REGEX")]
    included_namespace_regex: Option<Pattern>,

    /// Hand namespace labels with matching keys down the tree (repeatable)
    #[arg(long, value_name = "REGEX", value_parser = parse_managed_keys)]
    managed_namespace_label: Vec<Pattern>,

    /// Hand namespace annotations with matching keys down the tree (repeatable)
    #[arg(long, value_name = "REGEX", value_parser = parse_managed_keys)]
    managed_namespace_annotation: Vec<Pattern>,

    /// Leave this label off copies (repeatable)
    #[arg(long, value_name = "KEY")]
    unpropagated_label: Vec<String>,

    /// Leave this annotation off copies (repeatable)
    #[arg(long, value_name = "KEY")]
    unpropagated_annotation: Vec<String>,

    /// Never copy objects that have this label (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_label)]
    nopropagation_label: Vec<(String, String)>,

    /// The isolation level of a Tenant that names none
    #[arg(long, value_name = "None|Baseline|Strict", default_value = "None")]
    default_isolation: Isolation,

    /// The most owners and other subjects that a Tenant may have
    #[arg(long, value_name = "COUNT", default_value_t = Options::default().max_tenant_subjects)]
    max_tenant_subjects: usize,

    /// The most that the sources of one top-level tenant, or of one tree, may multiply into
    #[arg(long, value_name = "QUANTITY", default_value = "1Gi", value_parser = parse_bytes)]
    max_team_copy_bytes: u64,

    /// Serve the webhooks at this address, for a controller outside the cluster
    #[arg(long, value_name = "https://HOST:PORT")]
    webhook_url: Option<WebhookUrl>,

    /// The port to serve the webhooks on, without --webhook-url
    #[arg(long, value_name = "PORT", default_value_t = 443)]
    webhook_server_port: u16,

    /// Listen here, if something forwards --webhook-url or the Service to it
    #[arg(long, value_name = "[HOST]:PORT")]
    webhook_bind_address: Option<String>,

    /// Serve with tls.crt, tls.key and ca.crt from this folder, and issue no certificate
    #[arg(long, value_name = "DIR")]
    cert_dir: Option<PathBuf>,

    /// With =false, read the certificate from the folder where HNC did
    #[arg(long, value_name = "BOOL")]
    enable_internal_cert_management: Option<bool>,

    /// Serve no webhooks
    #[arg(long, value_name = "BOOL")]
    no_webhooks: Option<bool>,

    /// Serve the webhooks, and write no namespace or copy
    #[arg(long, value_name = "BOOL")]
    webhooks_only: Option<bool>,

    /// Write only while holding a Lease, so that several replicas can run
    #[arg(long, value_name = "BOOL")]
    enable_leader_election: Option<bool>,

    /// The name of that Lease
    #[arg(long, value_name = "NAME", default_value = LEASE)]
    leader_election_id: String,

    /// After SIGTERM, go on admitting this long while the Service stops sending requests
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    shutdown_delay: Duration,

    /// Where else to serve /metrics
    #[arg(long, value_name = "[HOST]:PORT")]
    metrics_addr: Option<String>,

    /// With =false, HNC's object metrics have a series for each kind
    #[arg(long, value_name = "BOOL")]
    suppress_object_tags: Option<bool>,

    /// Where to serve /healthz, /readyz and /metrics, or 0 for nowhere [default: port 8081 beside the webhooks]
    #[arg(long, value_name = "[HOST]:PORT")]
    health_probe_bind_address: Option<String>,

    /// Keep at most this many requests in flight [default: as many as the server keeps up with]
    #[arg(long, value_name = "COUNT")]
    max_reconciles: Option<NonZeroUsize>,

    /// Send at most this many requests a second [default: no limit]
    #[arg(long, value_name = "RATE", allow_negative_numbers = true)]
    apiserver_qps_throttle: Option<i32>,

    /// While no replica answers: Ignore leaves each namespace's own limit, Fail refuses what a quota counts
    #[arg(long, value_name = "Ignore|Fail", default_value = "Ignore", value_parser = parse_failure_policy)]
    quota_failure_policy: QuotaFailurePolicy,

    /// Keep a package's unused CRD closed to new objects this long before deleting it [default: 40s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    crd_removal_grace: Option<Duration>,

    /// Log every request
    #[arg(long, value_name = "BOOL")]
    debug_logs: Option<bool>,

    #[command(flatten)]
    ignored: Ignored,

    #[command(flatten)]
    connection: ConnectionArgs,
}

/// The flags of HNC that were given and have no meaning here.
#[derive(Debug)]
struct Ignored(Vec<String>);

impl Ignored {
    const FLAGS: [(&str, &str); 5] = [
        ("cert-restart-on-secret-refresh", "BOOL"),
        ("enable-hrq", "BOOL"),
        ("enable-stackdriver", "BOOL"),
        ("enable-test-log", "BOOL"),
        ("hrq-sync-interval", "DURATION"),
    ];
}

impl clap::Args for Ignored {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |(name, value): (&'static str, &'static str)| {
            Arg::new(name).long(name).value_name(value).hide(true)
        };
        command.args(Self::FLAGS.map(flag))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Ignored {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = Self::FLAGS.iter().filter(|(name, _)| matches.contains_id(name));
        Ok(Self(given.map(|(name, _)| format!("--{name}")).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|ignored| *self = ignored)
    }
}

/// Makes a boolean flag act as in Go: `--x` or `--x=false`, and never with a separate value.
fn go_style(flag: Arg) -> Arg {
    if flag.get_value_names().is_none_or(|names| names != ["BOOL"]) {
        return flag;
    }
    (flag.num_args(0..=1).require_equals(true))
        .default_missing_value("true")
        .value_parser(parse_bool)
}

/// Parses flags as `coppice run` would.
pub fn parse_flags(flags: &[String]) -> Result<RunOptions> {
    parse_args(flags)?.into_options()
}

/// Returns what a controller with these flags would give its engine.
pub fn parse_settings(flags: &[String]) -> Result<(Settings, Options)> {
    let args = parse_args(flags)?;
    let options = args.engine_options();
    Ok((args.into_options()?.settings, options))
}

fn parse_args(flags: &[String]) -> Result<Args> {
    let command =
        <Args as clap::Args>::augment_args(clap::Command::new("run").no_binary_name(true));
    let args = flags::parse::<Args>(command, flags.iter().map(OsString::from).collect());
    let complaint = |error| flags::one_sentence(&error).trim_start_matches("error: ").to_owned();
    args.map_err(complaint).map_err(anyhow::Error::msg)
}

/// Rewrites `-flag` to `--flag` in the arguments of `run`, since Go accepts both.
pub fn with_double_dashes(mut args: Vec<OsString>) -> Vec<OsString> {
    if args.get(1).is_none_or(|command| command != "run") {
        return args;
    }
    let is_long =
        |name: &str| name.len() > 1 && name.starts_with(|c: char| c.is_ascii_alphabetic());
    for arg in &mut args {
        if let Some(text) = arg.to_str().filter(|text| text.strip_prefix('-').is_some_and(is_long))
        {
            *arg = format!("-{text}").into();
        }
    }
    args
}

fn parse_managed_keys(text: &str) -> Result<Pattern, String> {
    let pattern: Pattern = text.parse()?;
    if pattern.matches(keys::GROUP) || text.replace('\\', "").contains(keys::GROUP) {
        return Err(format!("it must not match {}", keys::GROUP));
    }
    Ok(pattern)
}

fn parse_failure_policy(text: &str) -> Result<QuotaFailurePolicy, &'static str> {
    serde_json::from_value(text.into()).map_err(|_| "expected Ignore or Fail")
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    (text.split_once('='))
        .filter(|(key, value)| !key.is_empty() && !value.contains('='))
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("expected KEY=VALUE")
}

fn resolve(address: impl ToSocketAddrs, flag: &str) -> Result<SocketAddr> {
    let context = || format!("{flag} is not an address to listen on");
    address.to_socket_addrs().with_context(context)?.next().with_context(context)
}

/// Parses a listen address as Go does: `:80` is every interface, and `0` disables listening.
fn bind_address(text: &str, flag: &str) -> Result<Option<SocketAddr>> {
    match text {
        "0" | "" => Ok(None),
        port if port.starts_with(':') => resolve(format!("0.0.0.0{port}"), flag).map(Some),
        address => resolve(address, flag).map(Some),
    }
}

impl Args {
    fn engine_options(&self) -> Options {
        let mut options = Options::default();
        options.default_isolation = self.default_isolation;
        options.max_tenant_subjects = self.max_tenant_subjects;
        options.max_team_copy_bytes = self.max_team_copy_bytes;
        options
    }

    fn into_options(self) -> Result<RunOptions> {
        let (no_webhooks, webhooks_only) =
            (self.no_webhooks == Some(true), self.webhooks_only == Some(true));
        ensure!(
            !(no_webhooks && webhooks_only),
            "--no-webhooks and --webhooks-only exclude each other"
        );

        let given = |text: &Option<String>, flag: &str| {
            bind_address(text.as_deref().unwrap_or_default(), flag)
        };
        let listen =
            match (given(&self.webhook_bind_address, "--webhook-bind-address")?, &self.webhook_url)
            {
                (Some(address), _) => address,
                (None, Some(url)) => resolve((url.host(), url.port()), "--webhook-url")?,
                (None, None) => (Ipv4Addr::UNSPECIFIED, self.webhook_server_port).into(),
            };
        let probes = match &self.health_probe_bind_address {
            None => Some((listen.ip(), PROBE_PORT).into()),
            Some(address) => bind_address(address, "--health-probe-bind-address")?,
        };
        let metrics = given(&self.metrics_addr, "--metrics-addr")?;
        let election = (self.enable_leader_election == Some(true)).then(|| Election {
            lease: Name::non_empty(&self.leader_election_id).unwrap_or(LEASE.into()),
            pod: std::env::var("POD_NAME").ok().filter(|name| !name.is_empty()),
        });
        let from_hnc =
            (self.enable_internal_cert_management == Some(false)).then(|| HNC_CERT_DIR.into());
        let certificate = (self.cert_dir.or(from_hnc))
            .map_or(CertificateSource::Issued, CertificateSource::Folder);
        let rate = self.apiserver_qps_throttle.and_then(|rate| u32::try_from(rate).ok());
        let defaults = Settings::new(self.namespace.clone());

        Ok(RunOptions {
            connection: Connection {
                requests_per_second: rate.and_then(NonZeroU32::new),
                ..self.connection.into()
            },
            settings: Settings {
                crd_removal_grace: self.crd_removal_grace.unwrap_or(defaults.crd_removal_grace),
                namespace: self.namespace,
                excluded_namespaces: self
                    .excluded_namespace
                    .iter()
                    .filter_map(|n| Name::non_empty(n))
                    .collect(),
                included_namespaces: self.included_namespace_regex,
                managed_labels: self.managed_namespace_label,
                managed_annotations: self.managed_namespace_annotation,
                unpropagated_labels: self.unpropagated_label.into_iter().collect(),
                unpropagated_annotations: self.unpropagated_annotation.into_iter().collect(),
                no_propagation_labels: self.nopropagation_label,
            },
            role: if webhooks_only { Role::Observer } else { Role::Writer(self.max_reconciles) },
            webhooks: (!no_webhooks).then_some(Webhooks {
                listen,
                url: self.webhook_url,
                certificate,
            }),
            election,
            probes,
            metrics,
            object_tags: match self.suppress_object_tags {
                Some(false) => ObjectTags::Shown,
                _ => ObjectTags::Suppressed,
            },
            shutdown_delay: self.shutdown_delay,
            quota_failure_policy: self.quota_failure_policy,
        })
    }
}

pub async fn main(args: Args) -> Result<ExitCode> {
    // Log only Coppice's targets, since the libraries' debug output can contain Secrets.
    let level = if args.debug_logs == Some(true) { Level::DEBUG } else { Level::INFO };
    let logs =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(logs)
        .with(Targets::new().with_target("coppice", level))
        .try_init()?;
    if !args.ignored.0.is_empty() {
        warn!("ignoring flags that have no effect in Coppice: {}", args.ignored.0.join(", "));
    }

    let (mut stopped, mut insisted) = (stop_signals()?, stop_signals()?);
    let engine_options = args.engine_options();
    let second_signal = async { (insisted().await, insisted().await) };
    tokio::select! {
        result = run_with(args.into_options()?, engine_options, refuse_to_run_beside_hnc, async { _ = stopped().await }) => result?,
        _ = second_signal => {}
    }
    Ok(ExitCode::SUCCESS)
}
