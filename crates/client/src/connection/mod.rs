//! Builds a client's configuration from a kubeconfig and kubectl's flags.

mod exec;
mod files;
mod login;
mod oidc;
mod proxy;
mod transport;

use std::{env, fmt, io, num::NonZeroU32, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, anyhow, bail};
use http::Uri;
use hyper_util::client::proxy::matcher::Intercept;
use kube::{
    Config,
    config::{AuthInfo, Cluster, Context, ExecAuthCluster},
};

use crate::cluster::ApiError;
use files::Files;
pub(crate) use login::{ClientCertificate, Credential};
use login::{Entry, Login};
pub(crate) use transport::{Client, client};

/// Which cluster to connect to, and as which user.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    /// The kubeconfig file. If unset: KUBECONFIG, `~/.kube/config`, then the in-cluster config.
    pub kubeconfig: Option<PathBuf>,
    /// The context to use instead of the kubeconfig's current one.
    pub context: Option<String>,
    /// Settings that take precedence over the context.
    pub overrides: Overrides,
    /// The user to impersonate, as with `--as`.
    pub impersonate: Option<String>,
    /// The groups to impersonate, as with `--as-group`.
    pub impersonate_groups: Vec<String>,
    /// The UID to impersonate, as with `--as-uid`.
    pub impersonate_uid: Option<String>,
    /// The timeout of each request. The default is a little over a minute.
    pub request_timeout: Option<Duration>,
    /// A client-side rate limit. The default is no limit.
    pub requests_per_second: Option<NonZeroU32>,
    /// Called with the text of each `Warning` header.
    pub on_warning: Option<fn(&str)>,
}

/// Settings that override the kubeconfig's context. Each is kubectl's flag of the same name.
#[derive(Clone, Default)]
pub struct Overrides {
    /// The name of the kubeconfig's cluster to use.
    pub cluster: Option<String>,
    /// The name of the kubeconfig's user to use.
    pub user: Option<String>,
    /// The API server's address. With an `http://` address, no credentials are sent.
    pub server: Option<String>,
    /// A bearer token, which replaces the user's token, password and credential plugins.
    pub token: Option<String>,
    /// The path of the CA certificate that the server's certificate is verified against.
    pub certificate_authority: Option<String>,
    /// The path of a client certificate.
    pub client_certificate: Option<String>,
    /// The path of the client certificate's private key.
    pub client_key: Option<String>,
    /// Whether to accept the server's certificate without verifying it.
    pub insecure_skip_tls_verify: bool,
    /// The name to expect in the server's certificate.
    pub tls_server_name: Option<String>,
}

/// Keeps the token out of logs.
impl fmt::Debug for Overrides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Overrides").field("server", &self.server).finish_non_exhaustive()
    }
}

/// An API server, the proxy that leads to it, and the credentials for it.
pub(crate) struct Target {
    pub config: Config,
    pub proxy: Option<Intercept>,
    pub login: Option<Arc<Login>>,
}

impl Connection {
    pub(crate) fn target(&self) -> Result<Target> {
        let mut target = self.load()?;
        let user = &mut target.config.auth_info;
        if self.impersonate.is_some() {
            user.impersonate = self.impersonate.clone();
            (user.impersonate_groups, user.impersonate_uid) = (None, None);
        }
        if !self.impersonate_groups.is_empty() {
            user.impersonate_groups = Some(self.impersonate_groups.clone());
        }
        user.impersonate_uid = self.impersonate_uid.clone().or(user.impersonate_uid.take());
        let qualified = !self.impersonate_groups.is_empty() || self.impersonate_uid.is_some();
        if qualified && user.impersonate.is_none() {
            bail!("--as-group and --as-uid need --as");
        }
        Ok(target)
    }

    fn load(&self) -> Result<Target> {
        let listed = env::var_os("KUBECONFIG").filter(|value| !value.is_empty());
        let (source, paths): (String, Vec<PathBuf>) = match (&self.kubeconfig, &listed) {
            (Some(file), _) => (file.display().to_string(), vec![file.clone()]),
            (None, Some(list)) => (list.display().to_string(), env::split_paths(list).collect()),
            (None, None) => {
                let home = env::home_dir().unwrap_or_default();
                ("~/.kube/config".to_owned(), vec![home.join(".kube/config")])
            }
        };
        // A container's user often cannot enter its home, so treat that as a missing file.
        let is_absent = |error: &anyhow::Error| match error.downcast_ref().map(io::Error::kind) {
            Some(io::ErrorKind::NotFound) => true,
            Some(io::ErrorKind::PermissionDenied | io::ErrorKind::NotADirectory) => {
                listed.is_none()
            }
            _ => false,
        };
        let target = match Files::read(&paths) {
            Ok(files) => self.choose(&files),
            Err(error) if self.kubeconfig.is_some() || !is_absent(&error) => Err(error),
            Err(_) if self.overrides.server.is_some() => self.choose(&Files::default()),
            Err(error) => self.in_pod().unwrap_or(Err(error)),
        };
        target.map_err(|error| anyhow!("cannot use the kubeconfig {source}: {error}"))
    }

    /// Returns the in-cluster configuration. It uses no proxy, since NO_PROXY seldom lists the API
    /// server's address.
    fn in_pod(&self) -> Option<Result<Target>> {
        // A user who names a context or a cluster does not mean the cluster that this Pod runs in.
        if self.context.is_some() || self.overrides.cluster.is_some() {
            return None;
        }
        let mut config = Config::incluster().ok()?;
        self.overrides.apply_to_user(&mut config.auth_info);
        let login = Login::take(&mut config.auth_info, None);
        Some(login.map(|login| Target { config, proxy: None, login }))
    }

    /// Selects the cluster and the user from the kubeconfigs, and applies the overrides.
    fn choose(&self, files: &Files) -> Result<Target> {
        let overrides = &self.overrides;
        let context = match self.context.as_deref().or(files.current_context()) {
            Some(name) => {
                files.context(name).with_context(|| format!("it has no context {name:?}"))?
            }
            None if overrides.server.is_some() || overrides.cluster.is_some() => Context::default(),
            None => bail!("it has no current context"),
        };

        let name = overrides.cluster.as_ref().unwrap_or(&context.cluster);
        let mut cluster = match files.cluster(name) {
            Some(cluster) => cluster,
            None if overrides.cluster.is_none() && overrides.server.is_some() => Cluster::default(),
            None => bail!("it has no cluster {name:?}"),
        };
        overrides.apply_to_cluster(&mut cluster)?;

        let name = overrides.user.clone().or(context.user).unwrap_or_default();
        let (entry, mut user) = match files.user(&name) {
            Some((file, user)) => (Some(Entry { file: file.to_owned(), user: name }), user),
            None if overrides.user.is_some() => bail!("it has no user {name:?}"),
            None => (None, AuthInfo::default()),
        };
        overrides.apply_to_user(&mut user);
        // As with kubectl, `--server` does not send credentials in the clear.
        if overrides.server.as_ref().is_some_and(|url| url.to_lowercase().starts_with("http://")) {
            user = AuthInfo::default();
        }

        let mut target = Target::new(&cluster, user, entry)?;
        if let Some(namespace) = context.namespace {
            target.config.default_namespace = namespace;
        }
        Ok(target)
    }
}

impl Target {
    /// Builds the configuration directly, since kube's conversion reads the proxy variables and
    /// rejects some values that kubectl accepts.
    fn new(cluster: &Cluster, mut user: AuthInfo, entry: Option<Entry>) -> Result<Self> {
        let server = cluster.server.as_deref().context("its cluster has no server")?;
        let scheme = if server.contains("://") { "" } else { "https://" };
        let url: Uri = (format!("{scheme}{server}").parse())
            .with_context(|| format!("the server {server:?} is not a URL"))?;
        let proxy = match &cluster.proxy_url {
            Some(proxy) => Some(proxy::named(proxy, &url)?),
            None => proxy::from_env(&url),
        };

        let loaded = ExecAuthCluster::try_from(cluster).map_err(|e| ApiError::no_answer(&e))?;
        let mut config = Config::new(url);
        let authority = loaded.certificate_authority_data.as_deref();
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
        config.root_cert = authority.map(transport::authorities).transpose()?;
        config.tls_server_name = cluster.tls_server_name.clone();
        if let Some(plugin) = &mut user.exec {
            plugin.cluster = plugin.provide_cluster_info.then_some(loaded);
        }
        let login = Login::take(&mut user, entry)?;
        config.auth_info = user;
        Ok(Self { config, proxy, login })
    }
}

impl Overrides {
    fn apply_to_cluster(&self, cluster: &mut Cluster) -> Result<()> {
        if let Some(server) = &self.server {
            let scheme = if server.contains("://") { "" } else { "https://" };
            cluster.server = Some(format!("{scheme}{server}"));
            cluster.tls_server_name = None;
        }
        if self.tls_server_name.is_some() {
            cluster.tls_server_name = self.tls_server_name.clone();
        }
        if self.insecure_skip_tls_verify && self.certificate_authority.is_some() {
            bail!("--certificate-authority cannot be used with --insecure-skip-tls-verify");
        }
        if self.insecure_skip_tls_verify || self.certificate_authority.is_some() {
            cluster.insecure_skip_tls_verify = Some(self.insecure_skip_tls_verify);
            cluster.certificate_authority = self.certificate_authority.clone();
            cluster.certificate_authority_data = None;
        }
        Ok(())
    }

    fn apply_to_user(&self, user: &mut AuthInfo) {
        if let Some(token) = &self.token {
            user.token = Some(token.clone().into());
            (user.token_file, user.username, user.password) = (None, None, None);
            (user.exec, user.auth_provider) = (None, None);
        }
        if self.client_certificate.is_some() {
            user.client_certificate = self.client_certificate.clone();
            (user.client_certificate_data, user.exec) = (None, None);
        }
        if self.client_key.is_some() {
            user.client_key = self.client_key.clone();
            user.client_key_data = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_do_not_follow_the_server_flag_to_plain_http() {
        let sends_token = |server: &str| {
            let (server, token) = (Some(server.into()), Some("secret".into()));
            let overrides = Overrides { server, token, ..Overrides::default() };
            let connection = Connection { overrides, ..Connection::default() };
            assert!(!format!("{connection:?}").contains("secret"));
            connection.choose(&Files::default()).unwrap().login.is_some()
        };
        assert!(sends_token("127.0.0.1:6443"));
        assert!(!sends_token("http://127.0.0.1:8001"));
    }
}
