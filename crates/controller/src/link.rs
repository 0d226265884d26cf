//! The pool of connections to the API server, which can be thrown away whole.
//!
//! Connections die together, as when a load balancer forgets them. Only a watch can tell silence
//! from a slow answer, and the others would each have to run into a deadline of their own.

use std::time::Duration;

use http::{Request, Response};
use kube::{Client, Config, client::Body};
use tokio::{sync::watch, time::sleep};

use crate::ApiError;

/// How long a request still gets once its pool has been thrown away.
const LAST_CHANCE: Duration = Duration::from_secs(2);

pub(crate) struct Link {
    config: Config,
    client: watch::Sender<Client>,
}

impl Link {
    pub fn new(config: Config) -> Result<Self, ApiError> {
        Ok(Self { client: watch::Sender::new(connect(&config)?), config })
    }

    pub fn default_namespace(&self) -> &str {
        &self.config.default_namespace
    }

    /// Sends all further requests on new connections.
    pub fn renew(&self) -> Result<(), ApiError> {
        self.client.send_replace(connect(&self.config)?);
        Ok(())
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>, ApiError> {
        let mut pool = self.client.subscribe();
        let client = pool.borrow_and_update().clone();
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

fn connect(config: &Config) -> Result<Client, ApiError> {
    Client::try_from(config.clone()).map_err(|error| ApiError::no_answer(&error))
}
