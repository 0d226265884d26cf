//! `coppice run`: starts the parts of the controller, and stops when one of them does.

use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use axum::{Router, http::StatusCode, routing::get};
use coppice_api::Resource;
use coppice_core::{Engine, Role, Settings};
use serde_json::json;
use tokio::{sync::watch, task::JoinSet};
use tracing::info;

use crate::{
    CertificateSource, Cluster, Connection, Path, QuotaFailurePolicy, WebhookUrl,
    admission::{
        self,
        certificate::Keeper,
        server,
        upkeep::{Endpoint, Upkeep},
    },
    cluster::text,
    controller_user,
    driver::{Shared, drive},
};

#[derive(Debug)]
pub struct RunOptions {
    pub connection: Connection,
    pub settings: Settings,
    pub role: Role,
    pub quota_failure_policy: QuotaFailurePolicy,
    pub webhooks: Option<Webhooks>,
    /// Where to serve `/healthz` and `/readyz`.
    pub probes: Option<SocketAddr>,
}

#[derive(Debug)]
pub struct Webhooks {
    pub listen: SocketAddr,
    /// `None` behind the Service.
    pub url: Option<WebhookUrl>,
    pub certificate: CertificateSource,
}

/// Runs until it is dropped or something fails that trying again cannot mend.
pub async fn run(options: RunOptions) -> Result<()> {
    let settings = Arc::new(options.settings);
    let cluster = connect_as_controller(options.connection, &settings.namespace).await?;
    let shared = Shared::new(Engine::new(Arc::clone(&settings), options.role));
    let (in_step, rules_in_step) = watch::channel(false);
    let probes = probes(Arc::clone(&shared), rules_in_step);
    let mut parts: JoinSet<Result<()>> = JoinSet::new();

    if let Some(address) = options.probes {
        let server = axum_server::from_tcp(listen(address, "health probes")?)?;
        let service = probes.clone().into_make_service();
        parts.spawn(async move { Ok(server.serve(service).await?) });
    }

    let mut endpoint = None;
    if let Some(Webhooks { listen: address, url, certificate }) = options.webhooks {
        let listener = listen(address, "webhooks")?;
        let host = admission::server_name(url.as_ref(), &settings.namespace);
        let keeper = Keeper::new(certificate, cluster.clone(), &settings.namespace, host).await?;
        let server = axum_server::from_tcp_rustls(listener, keeper.tls.clone())?;
        let service =
            server::routes(cluster.clone(), Arc::clone(&shared)).merge(probes).into_make_service();
        endpoint = Some(Endpoint { url, trust: Arc::clone(&keeper.trust) });
        parts.spawn(async move { Ok(server.serve(service).await?) });
        parts.spawn(keeper.run());
    }

    let upkeep = Upkeep {
        cluster: cluster.clone(),
        settings,
        quota_failure_policy: options.quota_failure_policy,
        endpoint,
        keeps_policies: options.role != Role::Observer,
    };
    let status = shared.status.subscribe();
    parts.spawn(async move {
        upkeep.run(status, in_step).await;
        Ok(())
    });
    parts.spawn(drive(cluster, shared));

    info!(version = env!("CARGO_PKG_VERSION"), "started");
    parts.join_next().await.transpose()?.unwrap_or(Ok(()))
}

/// Admission exempts one ServiceAccount, so an administrator's kubeconfig impersonates it.
async fn connect_as_controller(mut connection: Connection, namespace: &str) -> Result<Cluster> {
    let mut cluster = Cluster::connect(&connection).await?;
    let own = Path::of(&Resource::namespaces(), None).join(namespace);
    if (cluster.get(own).await.context("cannot read the controller's namespace")?).is_none() {
        bail!("the namespace {namespace} does not exist; run `coppice install` first");
    }

    let reviews = Path::raw("/apis/authentication.k8s.io/v1/selfsubjectreviews");
    let review = (cluster.create(reviews, &json!({})).await).context("cannot learn who we are")?;
    let (user, controller) =
        (text(&review, "/status/userInfo/username"), controller_user(namespace));
    if user != controller {
        connection.impersonate = Some(controller.clone());
        cluster = (Cluster::connect(&connection).await)
            .with_context(|| format!("{user} is not {controller} and cannot act as it"))?;
    }
    // Otherwise every watch would fail for ever, each with its own complaint.
    let namespaces = Path::of(&Resource::namespaces(), None).with("limit", "1");
    (cluster.get(namespaces).await)
        .context("the controller lacks its rights; run `coppice install`")?;
    Ok(cluster)
}

fn listen(address: SocketAddr, purpose: &str) -> Result<TcpListener> {
    let listener = (TcpListener::bind(address))
        .with_context(|| format!("cannot listen on {address} for {purpose}"))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

fn probes(shared: Arc<Shared>, rules_in_step: watch::Receiver<bool>) -> Router {
    let readiness = move || {
        let answer = if !shared.status.borrow().ready {
            (StatusCode::SERVICE_UNAVAILABLE, "the cluster has not been read yet")
        } else if !*rules_in_step.borrow() {
            (StatusCode::SERVICE_UNAVAILABLE, "the admission rules are not in step yet")
        } else {
            (StatusCode::OK, "ok")
        };
        async move { answer }
    };
    Router::new().route("/healthz", get(async || "ok")).route("/readyz", get(readiness))
}
