//! The pool of connections to the API server, which can be replaced as a whole.
//!
//! Connections die together, as when a load balancer drops its state. Only a watch can tell a dead
//! connection from a slow response, and other requests would each have to time out.

use std::{sync::Arc, time::Duration};

use axum::body::Body;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Request, Response, StatusCode, header};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tower::ServiceExt;

use crate::{
    cluster::ApiError,
    connection::{self, Client, ClientCertificate, Credential, Target},
};

/// How long a request in flight may still take once its pool has been replaced.
const LAST_CHANCE: Duration = Duration::from_secs(2);

pub(crate) struct Link {
    target: Target,
    pool: watch::Sender<Pool>,
}

struct Pool {
    client: Client,
    /// The exec plugin's client certificate, which every connection in the pool presents.
    certificate: Option<ClientCertificate>,
    made: Instant,
}

impl Link {
    pub fn new(target: Target) -> Result<Self, ApiError> {
        let pool =
            Pool { client: connect(&target, None)?, certificate: None, made: Instant::now() };
        Ok(Self { pool: watch::Sender::new(pool), target })
    }

    pub fn default_namespace(&self) -> &str {
        &self.target.config.default_namespace
    }

    pub fn impersonates(&self) -> bool {
        self.target.config.auth_info.impersonate.is_some()
    }

    /// Names the proxy, if there is one, for the error about an unreachable server.
    pub fn route(&self) -> String {
        let proxy = self.target.proxy.as_ref().and_then(|proxy| proxy.uri().authority());
        proxy.map(|proxy| format!(" through the proxy {proxy}")).unwrap_or_default()
    }

    /// Replaces the pool unless it is newer than `silent_since`, as each stalled watch calls this.
    pub fn renew(&self, silent_since: Instant) -> Result<(), ApiError> {
        if self.pool.borrow().made <= silent_since {
            let certificate = self.pool.borrow().certificate.clone();
            let client = connect(&self.target, certificate.as_ref())?;
            self.pool.send_replace(Pool { client, certificate, made: Instant::now() });
        }
        Ok(())
    }

    /// Returns the credential for the next request. This may wait for a user to answer a prompt.
    pub async fn log_in(&self) -> Result<Option<Arc<Credential>>, ApiError> {
        let Some(login) = &self.target.login else {
            return Ok(None);
        };
        let credential = login.credential().await?;
        if self.pool.borrow().certificate != credential.certificate {
            let client = connect(&self.target, credential.certificate.as_ref())?;
            // The old connections still work, so do not notify the requests in flight on them.
            self.pool.send_if_modified(|pool| {
                (pool.client, pool.certificate) = (client, credential.certificate.clone());
                false
            });
        }
        Ok(Some(credential))
    }

    pub async fn send(
        &self,
        mut request: Request<Body>,
        credential: Option<&Credential>,
    ) -> Result<Response<Body>, ApiError> {
        if let Some(value) = credential.and_then(|credential| credential.authorization.clone()) {
            request.headers_mut().insert(header::AUTHORIZATION, value);
        }
        let mut pool = self.pool.subscribe();
        let client = pool.borrow_and_update().client.clone();
        let given_up = async {
            let _ = pool.changed().await;
            sleep(LAST_CHANCE).await;
        };
        let response = tokio::select! {
            response = client.oneshot(request) => response.map_err(|e| ApiError::no_answer(&*e)),
            () = given_up => Err(ApiError::NoAnswer("the connection is presumed dead".into())),
        }?;
        if let (StatusCode::UNAUTHORIZED, Some(credential)) = (response.status(), credential) {
            credential.reject();
        }
        Ok(response.map(Body::new))
    }
}

fn connect(target: &Target, certificate: Option<&ClientCertificate>) -> Result<Client, ApiError> {
    let mut config = target.config.clone();
    if let Some(ClientCertificate { chain_pem, key_pem }) = certificate {
        config.auth_info.client_certificate_data = Some(BASE64_STANDARD.encode(chain_pem));
        config.auth_info.client_key_data = Some(BASE64_STANDARD.encode(key_pem).into());
    }
    connection::client(&config, target.proxy.as_ref()).map_err(|error| ApiError::no_answer(&*error))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;
    use crate::Connection;

    #[tokio::test]
    async fn a_credential_outlasts_the_pool_but_not_a_401() {
        let folder = tempfile::tempdir().unwrap();
        let (file, runs) = (folder.path().join("config"), folder.path().join("runs"));
        let script = r#"echo >> "$0"; echo '{"status": {"token": "t"}}'"#;
        let exec =
            json!({"command": "sh", "args": ["-c", script, runs], "interactiveMode": "Never"});
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let cluster = json!({"server": format!("http://{}", listener.local_addr().unwrap()), "certificate-authority": "/dev/null"});
        let refuse = axum::Router::new().fallback(async || StatusCode::UNAUTHORIZED);
        tokio::spawn(axum::serve(listener, refuse).into_future());
        let kubeconfig = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"exec": exec}}],
        });
        fs::write(&file, kubeconfig.to_string()).unwrap();
        let connection = Connection { kubeconfig: Some(file), ..Connection::default() };
        let link = Link::new(connection.target().unwrap()).unwrap();
        let runs_an_hour_later = async || {
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(3600)).await;
            tokio::time::resume();
            link.log_in().await.unwrap();
            fs::read(&runs).unwrap().len()
        };

        let credential = link.log_in().await.unwrap();
        link.renew(Instant::now()).unwrap();
        assert_eq!(runs_an_hour_later().await, 1);
        link.send(Request::new(Body::empty()), credential.as_deref()).await.unwrap();
        assert_eq!(runs_an_hour_later().await, 2);
    }
}
