//! From a kubeconfig and kubectl's flags to a client's configuration.

use std::{env, fmt, num::NonZeroU32, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result, anyhow, bail};
use kube::{
    Config,
    config::{
        AuthInfo, Cluster, Context, KubeConfigOptions, Kubeconfig, NamedAuthInfo, NamedCluster,
        NamedContext,
    },
};

use crate::cluster::ApiError;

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

impl Connection {
    pub(crate) async fn config(&self) -> Result<Config> {
        let mut config = self.load().await?;
        let user = &mut config.auth_info;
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
        Ok(config)
    }

    async fn load(&self) -> Result<Config> {
        let from_env = env::var("KUBECONFIG").ok().filter(|value| !value.is_empty());
        let (source, kubeconfig) = match (&self.kubeconfig, from_env) {
            (Some(file), _) => (file.display().to_string(), Kubeconfig::read_from(file)),
            (None, Some(files)) => (files, Kubeconfig::read()),
            (None, None) => match (Kubeconfig::read(), Config::incluster()) {
                (Err(_), _) if self.overrides.server.is_some() => {
                    ("that the flags make up".to_owned(), Ok(Kubeconfig::default()))
                }
                (Err(_), Ok(mut in_pod)) => {
                    self.overrides.apply_to_user(&mut in_pod.auth_info);
                    return Ok(in_pod);
                }
                (read, _) => ("~/.kube/config".to_owned(), read),
            },
        };
        let config = async {
            let chosen = self.choose(kubeconfig.map_err(|e| ApiError::no_answer(&e))?)?;
            let config =
                Config::from_custom_kubeconfig(chosen, &KubeConfigOptions::default()).await;
            anyhow::Ok(config.map_err(|e| ApiError::no_answer(&e))?)
        };
        config.await.map_err(|error| anyhow!("cannot use the kubeconfig {source}: {error}"))
    }

    /// A kubeconfig of the one cluster and user to use, with the overrides applied.
    fn choose(&self, all: Kubeconfig) -> Result<Kubeconfig> {
        let overrides = &self.overrides;
        let current = all.current_context.filter(|name| !name.is_empty());
        let context = match self.context.clone().or(current) {
            Some(name) => (all.contexts.into_iter().find(|context| context.name == name))
                .and_then(|named| named.context)
                .with_context(|| format!("it has no context {name:?}"))?,
            None if overrides.server.is_some() || overrides.cluster.is_some() => Context::default(),
            None => bail!("it has no current context"),
        };

        let name = overrides.cluster.as_ref().unwrap_or(&context.cluster);
        let mut cluster = match all.clusters.into_iter().find(|cluster| cluster.name == *name) {
            Some(named) => named.cluster.unwrap_or_default(),
            None if overrides.cluster.is_none() && overrides.server.is_some() => Cluster::default(),
            None => bail!("it has no cluster {name:?}"),
        };
        overrides.apply_to_cluster(&mut cluster)?;

        let name = overrides.user.as_ref().or(context.user.as_ref());
        let found = all.auth_infos.into_iter().find(|user| Some(&user.name) == name);
        if let (None, Some(name)) = (&found, &overrides.user) {
            bail!("it has no user {name:?}");
        }
        let mut user = found.and_then(|named| named.auth_info).unwrap_or_default();
        overrides.apply_to_user(&mut user);
        // As with kubectl, `--server` does not send credentials in the clear.
        if overrides.server.as_ref().is_some_and(|url| url.to_lowercase().starts_with("http://")) {
            user = AuthInfo::default();
        }

        let name = || "chosen".to_owned();
        let context = Some(Context { cluster: name(), user: Some(name()), ..context });
        Ok(Kubeconfig {
            current_context: Some(name()),
            contexts: vec![NamedContext { name: name(), context, ..Default::default() }],
            clusters: vec![NamedCluster {
                name: name(),
                cluster: Some(cluster),
                ..Default::default()
            }],
            auth_infos: vec![NamedAuthInfo {
                name: name(),
                auth_info: Some(user),
                ..Default::default()
            }],
            ..Kubeconfig::default()
        })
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
            let chosen = connection.choose(Kubeconfig::default()).unwrap();
            chosen.auth_infos[0].auth_info.as_ref().unwrap().token.is_some()
        };
        assert!(sends_token("127.0.0.1:6443"));
        assert!(!sends_token("http://127.0.0.1:8001"));
    }
}
