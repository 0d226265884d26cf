//! `coppice run`: starts the parts of the controller, and stops them in an order that loses nothing.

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
use coppice_core::{Engine, Event, Role, Settings, election::TERM};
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

/// How long a leader that stops waits for its writes. The next one copes with any that are late.
const LAST_WRITES: Duration = Duration::from_millis(700);
/// As long as the API server waits for a webhook.
const LAST_REVIEWS: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct RunOptions {
    pub connection: Connection,
    pub settings: Settings,
    pub role: Role,
    /// Without one, a writer writes at once.
    pub election: Option<Election>,
    pub quota_failure_policy: QuotaFailurePolicy,
    pub webhooks: Option<Webhooks>,
    /// Where to serve `/healthz`, `/readyz` and `/metrics`.
    pub probes: Option<SocketAddr>,
    /// Where to serve `/metrics` alone.
    pub metrics: Option<SocketAddr>,
    pub object_tags: ObjectTags,
    /// How long to go on admitting when told to stop, while the Service learns of it.
    pub shutdown_delay: Duration,
}

#[derive(Debug)]
pub struct Webhooks {
    pub listen: SocketAddr,
    /// `None` behind the Service.
    pub url: Option<WebhookUrl>,
    pub certificate: CertificateSource,
}

/// A running replica.
struct Replica {
    shared: Arc<Shared>,
    role: Role,
    lease: Option<Lease>,
    /// None of them ends unless something is beyond repair.
    parts: JoinSet<Result<()>>,
    webhooks: Option<(Handle<SocketAddr>, JoinHandle<io::Result<()>>)>,
    shutdown_delay: Duration,
}

/// Runs until `stop` resolves, the Lease is lost, or something fails that trying again cannot mend.
///
/// `preflight` gets the controller's own client before anything starts, and can refuse the start.
pub async fn run(
    options: RunOptions,
    preflight: impl AsyncFnOnce(&Cluster) -> Result<()>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let mut stop = pin!(stop);
    let mut replica = tokio::select! {
        started = Replica::start(options, preflight) => started?,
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
        let engine = Engine::new(Arc::clone(&settings), first_role);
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
            quota_failure_policy: options.quota_failure_policy,
            endpoint,
            is_candidate: lease.is_some(),
        };
        parts.spawn(reconciler.run());
        parts.spawn(drive(as_leader, Arc::clone(&shared), inbox));
        let (role, shutdown_delay) = (options.role, options.shutdown_delay);
        Ok(Self { shared, role, lease, parts, webhooks, shutdown_delay })
    }

    /// Returns only on a failure.
    async fn serve(&mut self) -> Result<()> {
        let lead = async {
            let lease = self.lease.as_mut()?;
            // A replica that has yet to read the cluster leaves the Lease to one that has. If none
            // takes it, a broken watch is the cause, and only a leader can revoke or report then.
            let mut status = self.shared.status.subscribe();
            let _ = timeout(TERM, status.wait_for(|status| status.ready)).await.map(drop);
            lease.acquire().await;
            // Renewal must not wait for room among the events.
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

    /// Hands over first, and admits until the last.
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
    // As in Go, "every address" takes in IPv6, if the machine has it.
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
