//! The flags that choose a cluster.

use std::{path::PathBuf, time::Duration};

use coppice_client::{Connection, Overrides};

use super::flags::{Switch, parse_duration};

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionArgs {
    /// The kubeconfig to use, in place of KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
}

impl From<ConnectionArgs> for Connection {
    fn from(args: ConnectionArgs) -> Self {
        Self { kubeconfig: args.kubeconfig, context: args.context, ..Self::default() }
    }
}

/// All of kubectl's connection flags.
#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct KubectlArgs {
    #[command(flatten)]
    kubeconfig: ConnectionArgs,

    /// The kubeconfig's cluster to use
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,

    /// The kubeconfig's user to use
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,

    /// The address of the API server
    #[arg(short, long, global = true, value_name = "URL")]
    server: Option<String>,

    /// A bearer token to authenticate with
    #[arg(long, global = true)]
    token: Option<String>,

    /// The certificate of the authority that vouches for the server
    #[arg(long, global = true, value_name = "FILE")]
    certificate_authority: Option<String>,

    /// A client certificate to authenticate with
    #[arg(long, global = true, value_name = "FILE")]
    client_certificate: Option<String>,

    /// The key of the client certificate
    #[arg(long, global = true, value_name = "FILE")]
    client_key: Option<String>,

    /// Do not check the server's certificate
    #[arg(long, global = true, switch())]
    insecure_skip_tls_verify: bool,

    /// The name to expect in the server's certificate
    #[arg(long, global = true, value_name = "NAME")]
    tls_server_name: Option<String>,

    /// How long to wait for each answer; 0 leaves it to the server
    #[arg(long, global = true, value_name = "DURATION", value_parser = parse_duration)]
    request_timeout: Option<Duration>,

    /// Act as this user
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,

    /// Act as a member of this group (repeatable)
    #[arg(long = "as-group", global = true, value_name = "GROUP")]
    impersonate_groups: Vec<String>,

    /// Act as the user with this UID
    #[arg(long = "as-uid", global = true, value_name = "UID")]
    impersonate_uid: Option<String>,

    // Nothing is cached or compressed, but scripts pass these to every kubectl command.
    #[arg(long, global = true, hide = true)]
    cache_dir: Option<PathBuf>,

    #[arg(long, global = true, hide = true, switch())]
    disable_compression: bool,
}

impl From<KubectlArgs> for Connection {
    fn from(args: KubectlArgs) -> Self {
        // kubectl treats an empty value, as in `--token=$UNSET`, as if the flag were absent.
        let given = |flag: Option<String>| flag.filter(|value| !value.is_empty());
        let ConnectionArgs { kubeconfig, context } = args.kubeconfig;
        Self {
            kubeconfig,
            context: given(context),
            overrides: Overrides {
                cluster: given(args.cluster),
                user: given(args.user),
                server: given(args.server),
                token: given(args.token),
                certificate_authority: given(args.certificate_authority),
                client_certificate: given(args.client_certificate),
                client_key: given(args.client_key),
                insecure_skip_tls_verify: args.insecure_skip_tls_verify,
                tls_server_name: given(args.tls_server_name),
            },
            request_timeout: args.request_timeout.filter(|timeout| !timeout.is_zero()),
            impersonate: given(args.impersonate),
            impersonate_groups: args.impersonate_groups,
            impersonate_uid: given(args.impersonate_uid),
            ..Self::default()
        }
    }
}
