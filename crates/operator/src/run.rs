//! Starts the parts of the controller, and shuts them down in an order that loses no request.

use std::{
    io,
    net::{Ipv6Addr, SocketAddr, TcpListener},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use axum::Router;
use axum_server::{Handle, accept::NoDelayAcceptor, tls_rustls::RustlsAcceptor};
use coppice_api::{Resource, json::text};
use coppice_client::{Cluster, Connection, Path, RetryAfter};
use coppice_core::{Engine, Event, Options, Role, Settings, election::TERM};
use coppice_policy::{QuotaFailurePolicy, WebhookUrl, controller_user, server_name};
use serde_json::json;
use socket2::{Domain, Socket, Type};
use tokio::{
    task::{JoinHandle, JoinSet},
    time::{sleep, timeout},
};
use tracing::info;

use crate::{
    driver::{Shared, drive},
    lease::{Election, Lease},
    metrics::{Metrics, ObjectTags},
    probes,
    webhooks::{self, CertRotator, CertificateSource, Endpoint, PolicyReconciler},
};

/// How long a stopping leader waits for writes in flight. The next leader copes with late ones.
const LAST_WRITES: Duration = Duration::from_millis(700);
/// How long shutdown waits for reviews in flight, which is as long as the API server waits.
const LAST_REVIEWS: Duration = Duration::from_secs(10);

/// The configuration of one controller replica.
#[derive(Debug)]
pub struct RunOptions {
    /// The cluster to manage. Any other user than the controller's ServiceAccount impersonates it.
    pub connection: Connection,
    /// The settings that decide what the controller manages and propagates.
    pub settings: Settings,
    /// Whether this replica reconciles, or only watches the cluster to serve admission.
    pub role: Role,
    /// The leader election settings. Without them, a writer starts to write at once.
    pub election: Option<Election>,
    /// The `failurePolicy` of the webhook that enforces hierarchical quotas.
    pub quota_failure_policy: QuotaFailurePolicy,
    /// The webhook server's settings, or `None` to serve no webhooks.
    pub webhooks: Option<Webhooks>,
    /// Where to serve `/healthz`, `/readyz` and `/metrics`.
    pub probes: Option<SocketAddr>,
    /// Where to serve `/metrics` alone.
    pub metrics: Option<SocketAddr>,
    /// Whether HNC's object metrics are broken down by kind.
    pub object_tags: ObjectTags,
    /// How long to keep serving webhooks on shutdown, while the Service drops this endpoint.
    pub shutdown_delay: Duration,
}

/// The settings of the webhook server.
#[derive(Debug)]
pub struct Webhooks {
    /// The address to listen on.
    pub listen: SocketAddr,
    /// The URL at which the API server calls the webhooks, or `None` if it uses the Service.
    pub url: Option<WebhookUrl>,
    /// Where the serving certificate comes from.
    pub certificate: CertificateSource,
}

/// A running replica.
struct Replica {
    shared: Arc<Shared>,
    role: Role,
    lease: Option<Lease>,
    /// The background tasks. One ends only on an unrecoverable error.
    parts: JoinSet<Result<()>>,
    webhooks: Option<(Handle<SocketAddr>, JoinHandle<io::Result<()>>)>,
    shutdown_delay: Duration,
}

/// Runs the controller until `stop` resolves, the Lease is lost, or an unrecoverable error occurs.
///
/// `preflight` gets the controller's client before anything starts, and can abort startup.
pub async fn run(
    options: RunOptions,
    preflight: impl AsyncFnOnce(&Cluster) -> Result<()>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    run_with(options, Options::default(), preflight, stop).await
}

/// Works like [`run`], with further options for the engine.
pub async fn run_with(
    options: RunOptions,
    engine_options: Options,
    preflight: impl AsyncFnOnce(&Cluster) -> Result<()>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let mut stop = pin!(stop);
    let mut replica = tokio::select! {
        started = Replica::start(options, engine_options, preflight) => started?,
        () = &mut stop => return Ok(()),
    };
    info!(version = env!("CARGO_PKG_VERSION"), "started");
    tokio::select! {
        failure = replica.serve() => return failure,
        () = stop => {}
    }
    replica.stop().await;
    Ok(())
}

impl Replica {
    async fn start(
        options: RunOptions,
        engine_options: Options,
        preflight: impl AsyncFnOnce(&Cluster) -> Result<()>,
    ) -> Result<Self> {
        let settings = Arc::new(options.settings);
        let namespace = &settings.namespace;
        let cluster = connect_as_controller(options.connection, namespace).await?;
        preflight(&cluster).await?;
        let cluster = cluster.on_retry_after(RetryAfter::Ignore);
        let election = options.election.filter(|_| options.role != Role::Observer);
        let lease = election.map(|election| Lease::new(&cluster, namespace, election));
        let as_leader = cluster.behind(lease.as_ref().map(|lease| lease.fence.clone()));
        let as_leader = as_leader.on_retry_after(RetryAfter::Delay);

        let first_role = if lease.is_some() { Role::Observer } else { options.role };
        let engine = Engine::new(Arc::clone(&settings), first_role).with_options(engine_options);
        let (shared, inbox) = Shared::new(engine, Metrics::new(options.object_tags));
        let mut parts: JoinSet<Result<()>> = JoinSet::new();
        let (health, metrics) = (probes::health(&shared), probes::metrics(&shared));
        if let Some(address) = options.probes {
            let routes = health.clone().merge(metrics.clone());
            parts.spawn(serve_plainly(listen(address, "health probes")?, routes));
        }
        if let Some(address) = options.metrics.filter(|&address| Some(address) != options.probes) {
            parts.spawn(serve_plainly(listen(address, "metrics")?, metrics));
        }

        let (mut endpoint, mut webhooks) = (None, None);
        if let Some(Webhooks { listen: address, url, certificate }) = options.webhooks {
            let listener = listen(address, "webhooks")?;
            let host = server_name(url.as_ref(), namespace);
            let expiry = shared.metrics.certificate_expiry.clone();
            let rotator =
                CertRotator::new(certificate, cluster.clone(), namespace, host, expiry).await?;
            let (handle, tls) = (Handle::new(), RustlsAcceptor::new(rotator.tls.clone()));
            let server = axum_server::from_tcp(listener)?.acceptor(tls.acceptor(NoDelayAcceptor));
            let routes =
                webhooks::routes(cluster, Arc::clone(&shared), options.quota_failure_policy)
                    .merge(health);
            let serving = server.handle(handle.clone()).serve(routes.into_make_service());
            webhooks = Some((handle, tokio::spawn(serving)));
            endpoint = Some(Endpoint { url, trust: Arc::clone(&rotator.trust) });
            parts.spawn(rotator.run(lease.is_some()));
        }

        let reconciler = PolicyReconciler {
            cluster: as_leader.clone(),
            shared: Arc::clone(&shared),
            settings: Arc::clone(&settings),
            options: engine_options,
            quota_failure_policy: options.quota_failure_policy,
            endpoint,
            is_candidate: lease.is_some(),
        };
        parts.spawn(reconciler.run());
        parts.spawn(drive(as_leader, Arc::clone(&shared), inbox));
        let (role, shutdown_delay) = (options.role, options.shutdown_delay);
        Ok(Self { shared, role, lease, parts, webhooks, shutdown_delay })
    }

    /// Runs leader election and watches over the background tasks. Returns only on a failure.
    async fn serve(&mut self) -> Result<()> {
        let lead = async {
            let lease = self.lease.as_mut()?;
            // Let a replica with synced caches take the Lease first. Stop waiting after one term,
            // since a watch is then broken, and only a leader can revoke access and report it.
            let mut status = self.shared.status.subscribe();
            let _ = timeout(TERM, status.wait_for(|status| status.ready)).await.map(drop);
            lease.acquire().await;
            // Send from another task, so that a full event queue cannot delay the Lease's renewal.
            let (shared, role) = (Arc::clone(&self.shared), self.role);
            tokio::spawn(async move { shared.tell(Event::Appointed(role)).await });
            Some(lease.keep().await)
        };
        let admit = async { Some((&mut self.webhooks.as_mut()?.1).await) };
        tokio::select! {
            Some(lost) = lead => Err(lost),
            Some(ended) = admit => Ok(ended??),
            Some(ended) = self.parts.join_next() => ended?,
        }
    }

    /// Shuts down. The Lease is released first, and the webhooks are served until the end.
    async fn stop(mut self) {
        info!("stopping");
        self.shared.stopping.send_replace(true);
        let hand_over = async {
            let _ = timeout(LAST_WRITES, self.shared.step_down()).await;
            if let Some(lease) = &mut self.lease {
                lease.release().await;
            }
        };
        tokio::join!(hand_over, sleep(self.shutdown_delay));
        if let Some((handle, serving)) = self.webhooks {
            handle.graceful_shutdown(Some(LAST_REVIEWS));
            let _ = serving.await;
        }
    }
}

async fn serve_plainly(listener: TcpListener, routes: Router) -> Result<()> {
    Ok(axum_server::from_tcp(listener)?.serve(routes.into_make_service()).await?)
}

/// Connects as the controller's ServiceAccount, which is the only user that admission exempts. Any
/// other user, such as an administrator, impersonates it.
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
    // Check RBAC once now, or every watch would fail forever with an error of its own.
    let namespaces = Path::of(&Resource::namespaces(), None).with("limit", "1");
    (cluster.get(namespaces).await)
        .context("the controller lacks its rights; run `coppice install`")?;
    Ok(cluster)
}

fn listen(address: SocketAddr, purpose: &str) -> Result<TcpListener> {
    // As in Go, the unspecified address includes IPv6, if the machine has it.
    let both = address.ip().is_unspecified().then(|| bind_both_families(address.port()).ok());
    let listener = (both.flatten().map_or_else(|| TcpListener::bind(address), Ok))
        .with_context(|| format!("cannot listen on {address} for {purpose}"))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

fn bind_both_families(port: u16) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::IPV6, Type::STREAM, None)?;
    socket.set_only_v6(false)?;
    socket.set_reuse_address(true)?;
    socket.bind(&SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)).into())?;
    socket.listen(1024)?;
    Ok(socket.into())
}
