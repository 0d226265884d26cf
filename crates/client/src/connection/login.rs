//! A user's credential, which is obtained once for the whole process and again when it expires.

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

/// A credential is renewed this long before it expires, so that it is still good on arrival.
pub(super) const MARGIN: SignedDuration = SignedDuration::from_secs(10);
const TOKEN_FILE_TERM: SignedDuration = SignedDuration::from_secs(60);
/// Any result stands for this long. Each of many requests would otherwise run a failing plugin.
const SHORTEST_TERM: Duration = Duration::from_secs(1);

/// Where a user is defined.
pub(super) struct Entry {
    pub file: PathBuf,
    pub user: String,
}

enum Source {
    Token(HeaderValue),
    /// With the token that serves while the file cannot be read.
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
        // A plugin with a cache of its own gives the same one until the very end.
        let early = expiry.checked_sub(MARGIN).ok().filter(|&early| Timestamp::now() < early);
        let renew_at = early.unwrap_or(expiry);
        Self { authorization, certificate, renew_at, rejected: AtomicBool::new(false) }
    }

    /// Notes that the server has answered 401, which is how some credentials are found to expire.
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
    /// Takes over what expires, in kubectl's order. What stays in `user` is left to kube.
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

    /// A process may connect several times, and a plugin may prompt whenever it runs.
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
        // The task goes on if the request is given up, since a refresh token may be spent by then.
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
