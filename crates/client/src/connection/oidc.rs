//! Supports `auth-provider: oidc`. A refresh token may be single-use and kubectl shares it, so the
//! tokens are reread from the kubeconfig before a refresh and written back after it.

use std::{
    collections::HashMap,
    fs::{self, File, TryLockError},
    io::ErrorKind,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use axum::body::Body;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use coppice_api::json::text;
use http::{Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, Limited};
use jiff::Timestamp;
use kube::Config;
use serde_json::Value;
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};
use tower::ServiceExt;

use super::{
    files::{self, Files},
    login::{Credential, Entry, MARGIN, bearer},
    proxy, transport,
};
use crate::cluster::ApiError;

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";
const DEADLINE: Duration = Duration::from_secs(30);
const LARGEST_ANSWER: usize = 1 << 20;
/// kubectl holds its lock file only while it writes, so a lock this old was left by a crash.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(20);

/// The `config` of the auth provider.
#[derive(Clone, PartialEq)]
struct Provider(HashMap<String, String>);

pub(super) struct Session {
    entry: Entry,
    state: Mutex<State>,
}

struct State {
    /// The kubeconfig's values as last read. `current` is newer if they could not be saved.
    stored: Provider,
    current: Provider,
}

impl Session {
    pub fn new(entry: Entry, config: HashMap<String, String>) -> Self {
        let provider = Provider(config);
        Self { entry, state: Mutex::new(State { stored: provider.clone(), current: provider }) }
    }

    pub async fn credential(&self) -> Result<Credential> {
        let mut state = self.state.lock().await;
        if !state.current.is_fresh() {
            let _turn = timeout(DEADLINE, self.wait_for_turn()).await;
            if let Some(stored) = self.read().filter(|stored| *stored != state.stored) {
                *state = State { stored: stored.clone(), current: stored };
            }
            if !state.current.is_fresh() {
                self.refresh(&mut state).await.context("cannot refresh the OIDC token")?;
            }
        }
        let token = state.current.require(ID_TOKEN)?;
        Ok(Credential::new(Some(bearer(token)?), None, expiry(token)))
    }

    /// Takes a lock so that Coppice processes refresh one at a time. Unlike kubectl's lock file, it
    /// is released when the process dies. It locks the directory, since the file gets replaced.
    async fn wait_for_turn(&self) -> Option<File> {
        let folder = File::open(self.entry.file.canonicalize().ok()?.parent()?).ok()?;
        while let Err(TryLockError::WouldBlock) = folder.try_lock() {
            sleep(LOCK_POLL).await;
        }
        Some(folder)
    }

    fn read(&self) -> Option<Provider> {
        // A pipe, as from `--kubeconfig <(...)`, can be read only once.
        let file = Some(self.entry.file.clone()).filter(|file| file.is_file())?;
        let (_, user) = Files::read(&[file]).ok()?.user(&self.entry.user)?;
        Some(Provider(user.auth_provider?.config))
    }

    async fn refresh(&self, state: &mut State) -> Result<()> {
        let answer = timeout(DEADLINE, state.current.redeem()).await;
        let answer = answer.ok().context("the issuer does not answer")??;
        let tokens: Vec<(String, String)> =
            [(ID_TOKEN, "/id_token"), (REFRESH_TOKEN, "/refresh_token")]
                .map(|(key, field)| (key.to_owned(), text(&answer, field).to_owned()))
                .into_iter()
                .filter(|(_, token)| !token.is_empty())
                .collect();
        state.current.0.extend(tokens.clone());
        if let Err(error) = self.save(tokens).await {
            let file = self.entry.file.display();
            eprintln!("Warning: cannot save the new OIDC tokens in {file}: {error}");
        }
        if text(&answer, "/id_token").is_empty() {
            bail!("the issuer sent no id_token; log in again with the scope openid");
        }
        Ok(())
    }

    async fn save(&self, tokens: Vec<(String, String)>) -> Result<()> {
        let Entry { file, user } = &self.entry;
        anyhow::ensure!(file.is_file(), "it is not a file");
        let lock = file.with_added_extension("lock");
        let take_lock = async {
            loop {
                match File::create_new(&lock) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                        sleep(LOCK_POLL).await
                    }
                    taken => return taken,
                }
            }
        };
        // The old refresh token is used up, so save the new one even without the lock.
        let taken = timeout(LOCK_TIMEOUT, take_lock).await;
        let saved = files::edit_user(file, user, |user| {
            if let Some(provider) = &mut user.auth_provider {
                provider.config.extend(tokens);
            }
        });
        if let Ok(Ok(_)) = taken {
            fs::remove_file(lock)?;
        }
        saved
    }
}

impl Provider {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn require(&self, key: &str) -> Result<&str> {
        self.get(key).with_context(|| format!("the kubeconfig has no {key}"))
    }

    fn is_fresh(&self) -> bool {
        let expiry = self.get(ID_TOKEN).and_then(expiry);
        expiry.is_some_and(|expiry| expiry.duration_since(Timestamp::now()) > MARGIN)
    }

    /// Trades the refresh token for new tokens.
    async fn redeem(&self) -> Result<Value> {
        let (refresh_token, id) = (self.require(REFRESH_TOKEN)?, self.require("client-id")?);
        let issuer = self.require("idp-issuer-url")?.trim_end_matches('/');
        let discovery = Request::get(format!("{issuer}/.well-known/openid-configuration"));
        let (status, metadata) = self.send(discovery.body(Body::empty())?).await?;
        let endpoint = text(&metadata, "/token_endpoint");
        if endpoint.is_empty() {
            bail!("{issuer} names no token endpoint; it answered {status}");
        }

        let secret = self.get("client-secret");
        let grant = format!("grant_type=refresh_token&refresh_token={}", escape(refresh_token));
        let post = || {
            Request::post(endpoint)
                .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
        };
        // Issuers want the client ID in a header or the form, and may not say which, so try both.
        let pair = format!("{}:{}", escape(id), escape(secret.unwrap_or_default()));
        let basic = format!("Basic {}", BASE64_STANDARD.encode(pair));
        let in_header = post().header(header::AUTHORIZATION, basic);
        let (mut status, mut answer) =
            self.send(in_header.body(grant.clone().into_bytes().into())?).await?;
        if !status.is_success() {
            let secret = secret.map(|secret| format!("&client_secret={}", escape(secret)));
            let form = format!("{grant}&client_id={}{}", escape(id), secret.unwrap_or_default());
            (status, answer) = self.send(post().body(form.into_bytes().into())?).await?;
        }
        if !status.is_success() {
            bail!("{issuer} answered {status} {:?}; log in again", text(&answer, "/error"));
        }
        Ok(answer)
    }

    async fn send(&self, request: Request<Body>) -> Result<(StatusCode, Value)> {
        let url: Uri = request.uri().clone();
        let (Some("https"), Some(host)) = (url.scheme_str(), url.authority()) else {
            bail!("{url} is not an https URL");
        };
        let mut config = Config::new(format!("https://{host}").parse()?);
        config.root_cert = self.authority()?.as_deref().map(transport::authorities).transpose()?;
        let client = transport::client(&config, proxy::from_env(&url).as_ref())?;
        let response =
            (client.oneshot(request).await.map_err(|error| ApiError::no_answer(&*error)))
                .with_context(|| format!("cannot reach {url}"))?;
        let status = response.status();
        let body = Limited::new(response.into_body(), LARGEST_ANSWER).collect().await;
        let body = body.map_err(|error| ApiError::no_answer(&*error))?.to_bytes();
        Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
    }

    /// Returns the issuer's CA. As with kubectl, a relative path starts at the working directory.
    fn authority(&self) -> Result<Option<Vec<u8>>> {
        if let Some(data) = self.get("idp-certificate-authority-data") {
            let pem = BASE64_STANDARD.decode(data.trim());
            return pem.map(Some).context("idp-certificate-authority-data is not base64");
        }
        let read = |path: &str| fs::read(path).with_context(|| format!("cannot read {path}"));
        self.get("idp-certificate-authority").map(read).transpose()
    }
}

fn escape(value: &str) -> String {
    form_urlencoded::byte_serialize(value.as_bytes()).collect()
}

/// Returns the `exp` claim of a JWT.
fn expiry(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('='));
    let claims: Value = serde_json::from_slice(&claims.ok()?).ok()?;
    Timestamp::from_second(claims.get("exp")?.as_f64()? as i64).ok()
}
