//! The pool of connections to the API server, which can be thrown away whole.
//!
//! Connections die together, as when a load balancer forgets them. Only a watch can tell silence
//! from a slow answer, and the others would each have to run into a deadline of their own.

use std::time::Duration;

use http::{Request, Response};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tower::{BoxError, ServiceBuilder};

use crate::ApiError;

/// How long a request still gets once its pool has been thrown away.
const LAST_CHANCE: Duration = Duration::from_secs(2);

pub(crate) struct Link {
    config: Config,
    /// With the time that it was made.
    client: watch::Sender<(Client, Instant)>,
}

impl Link {
    pub fn new(config: Config) -> Result<Self, ApiError> {
        Ok(Self { client: watch::Sender::new((connect(&config)?, Instant::now())), config })
    }

    pub fn default_namespace(&self) -> &str {
        &self.config.default_namespace
    }

    /// Sends all further requests on connections made after `silent_since`. Every watch will ask.
    pub fn renew(&self, silent_since: Instant) -> Result<(), ApiError> {
        if self.client.borrow().1 <= silent_since {
            self.client.send_replace((connect(&self.config)?, Instant::now()));
        }
        Ok(())
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>, ApiError> {
        let mut pool = self.client.subscribe();
        let client = pool.borrow_and_update().0.clone();
        let given_up = async {
            let _ = pool.changed().await;
            sleep(LAST_CHANCE).await;
        };
        tokio::select! {
            response = client.send(request) => response.map_err(|e| ApiError::no_answer(&e)),
            () = given_up => Err(ApiError::NoAnswer("the connection is presumed dead".into())),
        }
    }
}

/// kube's own connector leaves Nagle's algorithm on, which holds up the first request on each
/// connection for 40 ms. Only it knows how to go through a proxy, though.
fn connect(config: &Config) -> Result<Client, ApiError> {
    let client =
        if config.proxy_url.is_some() { Client::try_from(config.clone()) } else { direct(config) };
    client.map_err(|error| ApiError::no_answer(&error))
}

fn direct(config: &Config) -> kube::Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let pool = legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(config.rustls_https_connector_with_connector(tcp)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(service, &config.default_namespace))
}
