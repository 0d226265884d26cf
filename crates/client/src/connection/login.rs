//! Obtains a user's credential once for the whole process, and again when it expires.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    sync::{
        Arc, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig};
use secrecy::ExposeSecret;
use tokio::{sync::Mutex, time::Instant};

use super::{exec, oidc::Session};
use crate::cluster::ApiError;

/// A credential is renewed this long before it expires, so that it does not expire in transit.
pub(super) const MARGIN: SignedDuration = SignedDuration::from_secs(10);
const TOKEN_FILE_TERM: SignedDuration = SignedDuration::from_secs(60);
/// Every result is cached for at least this long, so a failing plugin is not run for each request.
const SHORTEST_TERM: Duration = Duration::from_secs(1);

/// The kubeconfig file and the name under which a user is defined.
pub(super) struct Entry {
    pub file: PathBuf,
    pub user: String,
}

enum Source {
    Token(HeaderValue),
    /// A token file's path, and a fallback token for when the file cannot be read.
    TokenFile(String, Option<HeaderValue>),
    Oidc(Session),
    Exec(Box<ExecConfig>),
}

#[derive(Clone, PartialEq)]
pub(crate) struct ClientCertificate {
    pub chain_pem: String,
    pub key_pem: String,
}

pub(crate) struct Credential {
    pub authorization: Option<HeaderValue>,
    pub certificate: Option<ClientCertificate>,
    renew_at: Timestamp,
    rejected: AtomicBool,
}

impl Credential {
    pub(super) fn new(
        authorization: Option<HeaderValue>,
        certificate: Option<ClientCertificate>,
        expiry: Option<Timestamp>,
    ) -> Self {
        let expiry = expiry.unwrap_or(Timestamp::MAX);
        // A caching plugin returns the same credential until it expires, so renew early only once.
        let early = expiry.checked_sub(MARGIN).ok().filter(|&early| Timestamp::now() < early);
        let renew_at = early.unwrap_or(expiry);
        Self { authorization, certificate, renew_at, rejected: AtomicBool::new(false) }
    }

    /// Marks the credential for renewal after a 401, which is the only sign that some have expired.
    pub fn reject(&self) {
        self.rejected.store(true, Relaxed);
    }

    fn is_good(&self) -> bool {
        Timestamp::now() < self.renew_at && !self.rejected.load(Relaxed)
    }
}

pub(super) fn bearer(token: &str) -> Result<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("Bearer {}", token.trim()))
        .ok()
        .context("the token has a character that HTTP does not allow")?;
    header.set_sensitive(true);
    Ok(header)
}

type Obtained = Result<Arc<Credential>, ApiError>;

pub(crate) struct Login {
    source: Source,
    latest: Arc<Mutex<Option<(Obtained, Instant)>>>,
}

impl Login {
    /// Removes the token, OIDC and exec settings from `user`, and chooses one in kubectl's order.
    /// kube handles the settings that remain.
    pub(super) fn take(user: &mut AuthInfo, entry: Option<Entry>) -> Result<Option<Arc<Self>>> {
        let oidc = user.auth_provider.take_if(|provider| provider.name == "oidc").zip(entry);
        let needs_no_plugin = user.auth_provider.is_some()
            || user.username.is_some()
            || user.client_certificate.is_some()
            || user.client_certificate_data.is_some();
        let plugin = user.exec.take().filter(|_| !needs_no_plugin);
        let token = user.token.take().map(|token| bearer(token.expose_secret())).transpose()?;
        Ok(Some(match (token, user.token_file.take(), oidc, plugin) {
            (token, Some(file), ..) => Self::new(Source::TokenFile(file, token)),
            (Some(token), ..) => Self::new(Source::Token(token)),
            (_, _, Some((provider, entry)), _) => {
                let key = format!("{:?}", (&entry.file, &entry.user));
                Self::shared(key, Source::Oidc(Session::new(entry, provider.config)))
            }
            (.., Some(plugin)) => {
                let key = serde_json::to_value((&plugin, &plugin.cluster))?.to_string();
                Self::shared(key, Source::Exec(Box::new(plugin)))
            }
            _ => return Ok(None),
        }))
    }

    fn new(source: Source) -> Arc<Self> {
        Arc::new(Self { source, latest: Arc::default() })
    }

    /// Returns the process-wide login for `key`, so that connecting again does not prompt again.
    fn shared(key: String, source: Source) -> Arc<Self> {
        static LOGINS: std::sync::Mutex<BTreeMap<String, Arc<Login>>> =
            std::sync::Mutex::new(BTreeMap::new());
        let mut logins = LOGINS.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(logins.entry(key).or_insert_with(|| Self::new(source)))
    }

    pub async fn credential(self: &Arc<Self>) -> Obtained {
        let mut latest = Arc::clone(&self.latest).lock_owned().await;
        if let Some((obtained, at)) = &*latest
            && (at.elapsed() < SHORTEST_TERM || obtained.as_ref().is_ok_and(|c| c.is_good()))
        {
            return obtained.clone();
        }
        // Renew in a task that survives a cancelled request, or a used refresh token's replacement
        // could be lost.
        let login = Arc::clone(self);
        let renewal = tokio::spawn(async move {
            let previous = latest.take().and_then(|(obtained, _)| obtained.ok());
            let obtained = (login.obtain(previous.as_deref()).await.map(Arc::new))
                .map_err(|error| ApiError::NoAnswer(format!("{error:#}")));
            *latest = Some((obtained.clone(), Instant::now()));
            obtained
        });
        renewal.await.map_err(|error| ApiError::no_answer(&error))?
    }

    async fn obtain(&self, previous: Option<&Credential>) -> Result<Credential> {
        match &self.source {
            Source::Token(header) => Ok(Credential::new(Some(header.clone()), None, None)),
            Source::TokenFile(path, token) => {
                let read = fs::read_to_string(path).with_context(|| format!("cannot read {path}"));
                // Some platforms remove the file once the process has started.
                let known = previous.and_then(|c| c.authorization.as_ref()).or(token.as_ref());
                let header =
                    (read.and_then(|token| bearer(&token))).or_else(|e| known.cloned().ok_or(e))?;
                let expiry = Timestamp::now().checked_add(TOKEN_FILE_TERM)?;
                Ok(Credential::new(Some(header), None, Some(expiry)))
            }
            Source::Oidc(session) => session.credential().await,
            Source::Exec(plugin) => exec::credential(plugin).await,
        }
    }
}
