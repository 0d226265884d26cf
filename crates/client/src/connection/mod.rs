//! From a kubeconfig and kubectl's flags to a client's configuration.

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
pub(crate) use transport::client;

/// Which cluster, and as whom. Without a file: KUBECONFIG, `~/.kube/config`, then the Pod's account.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub overrides: Overrides,
    pub impersonate: Option<String>,
    pub impersonate_groups: Vec<String>,
    pub impersonate_uid: Option<String>,
    pub request_timeout: Option<Duration>,
    pub requests_per_second: Option<NonZeroU32>,
    /// Told the text of each `Warning` header.
    pub on_warning: Option<fn(&str)>,
}

/// What outranks the kubeconfig's context. Each is kubectl's flag of the same name.
#[derive(Clone, Default)]
pub struct Overrides {
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub server: Option<String>,
    pub token: Option<String>,
    pub certificate_authority: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub tls_server_name: Option<String>,
}

/// Keeps the token out of logs.
impl fmt::Debug for Overrides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Overrides").field("server", &self.server).finish_non_exhaustive()
    }
}

/// A server, the way to it, and who we are there.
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
        // A container's user often has a home that it cannot enter.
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

    /// A Pod's own API server is never proxied, since NO_PROXY seldom lists its address.
    fn in_pod(&self) -> Option<Result<Target>> {
        // Whoever names a context or a cluster does not mean the one that we happen to run in.
        if self.context.is_some() || self.overrides.cluster.is_some() {
            return None;
        }
        let mut config = Config::incluster().ok()?;
        self.overrides.apply_to_user(&mut config.auth_info);
        let login = Login::take(&mut config.auth_info, None);
        Some(login.map(|login| Target { config, proxy: None, login }))
    }

    /// The one cluster and user to use, with the overrides applied.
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
    /// kube's own conversion would read the proxy variables, and fail on some that kubectl takes.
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
