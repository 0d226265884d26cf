//! Listens, and leads each request to its handler.

use std::{
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use axum::{
    Router,
    body::Body,
    extract::{ConnectInfo, Request, State},
    response::Response,
};
use axum_server::{
    accept::NoDelayAcceptor,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use coppice_api::Resource;
use coppice_client::{Cluster, Connection};
use http::{HeaderValue, StatusCode, request::Parts};
use ring::rand::{SystemRandom, generate};

use crate::{
    access_review,
    authentication::{Callers, is_impersonation},
    caller::{Caller, FORWARDED_FOR, Sessions},
    collection::{self, Collection},
    creation,
    cursor::Cursor,
    failure::{Failure, Result},
    forward::{buffered, forward, remove_hop_headers},
    limits::Limits,
    list, missing,
    query::{Query, Start},
    route::Route,
    watch,
};

/// How often a certificate's files are read again.
const RELOAD: Duration = Duration::from_secs(60);

/// A proxy that has its port, and has yet to serve.
pub struct Server {
    listener: TcpListener,
    tls: RustlsConfig,
    /// The folder that the certificate comes from, if any.
    folder: Option<PathBuf>,
    proxy: Proxy,
}

/// What a client needs to use a local proxy.
#[non_exhaustive]
pub struct Login {
    /// The certificate to trust, in PEM.
    pub certificate: String,
    /// The bearer token to send.
    pub secret: String,
}

pub(crate) struct Proxy {
    pub cluster: Cluster,
    callers: Callers,
    sessions: Sessions,
}

impl Server {
    /// Returns a proxy that acts as the user of `cluster`, for whoever has the [`Login`].
    pub async fn local(
        cluster: Cluster,
        address: SocketAddr,
        limits: Limits,
    ) -> anyhow::Result<(Self, Login)> {
        ensure!(
            address.ip().is_loopback(),
            "a proxy that has your credentials listens only on loopback, and {} is not",
            address.ip()
        );
        let random = generate::<[u8; 32]>(&SystemRandom::new());
        let random = random.map_err(|_| anyhow!("this machine has no random numbers"))?;
        let secret = BASE64_URL_SAFE_NO_PAD.encode(random.expose());
        let issued =
            rcgen::generate_simple_self_signed([address.ip().to_string(), "localhost".into()])?;
        let (certificate, key) = (issued.cert.pem(), issued.signing_key.serialize_pem());
        let tls = RustlsConfig::from_pem(certificate.clone().into(), key.into()).await?;
        let callers = Callers::Local(blake3::hash(secret.as_bytes()));
        let proxy = Proxy { cluster, callers, sessions: Sessions::new(limits) };
        Ok((
            Self { listener: listen(address)?, tls, folder: None, proxy },
            Login { certificate, secret },
        ))
    }

    /// Returns a proxy for callers who bring their own tokens. It uses no credentials of the
    /// `connection`, and serves `tls.crt` and `tls.key` from `folder`.
    pub async fn shared(
        connection: &Connection,
        address: SocketAddr,
        folder: PathBuf,
        limits: Limits,
    ) -> anyhow::Result<Self> {
        let [chain, key] = files(&folder);
        let tls = (RustlsConfig::from_pem_file(chain, key).await)
            .with_context(|| format!("cannot use tls.crt and tls.key in {}", folder.display()))?;
        let cluster = Cluster::without_credentials(connection)?;
        let proxy = Proxy { cluster, callers: Callers::Shared, sessions: Sessions::new(limits) };
        Ok(Self { listener: listen(address)?, tls, folder: Some(folder), proxy })
    }

    /// Returns the address that the proxy listens on.
    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until the future is dropped.
    pub async fn serve(self) -> anyhow::Result<()> {
        let Self { listener, tls, folder, proxy } = self;
        let acceptor = RustlsAcceptor::new(tls.clone()).acceptor(NoDelayAcceptor);
        let routes = Router::new().fallback(handle).with_state(Arc::new(proxy));
        let serving = (axum_server::from_tcp(listener)?.acceptor(acceptor))
            .serve(routes.into_make_service_with_connect_info::<SocketAddr>());
        let reloading = async {
            while let Some([chain, key]) = folder.as_deref().map(files) {
                tokio::time::sleep(RELOAD).await;
                if let Err(error) = tls.reload_from_pem_file(chain, key).await {
                    eprintln!("Warning: keeping the current certificate: {error}");
                }
            }
            Ok(())
        };
        tokio::try_join!(serving, reloading)?;
        Ok(())
    }
}

fn files(folder: &Path) -> [PathBuf; 2] {
    ["tls.crt", "tls.key"].map(|name| folder.join(name))
}

fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

async fn handle(
    State(proxy): State<Arc<Proxy>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    remove_hop_headers(&mut head.headers);
    proxy.callers.admit(&mut head.headers)?;
    if proxy.cluster.impersonates() && head.headers.keys().any(is_impersonation) {
        let message = "coppice proxy was started with --as, so it takes no other impersonation";
        return Err(Failure::new(StatusCode::FORBIDDEN, message));
    }
    if let (Callers::Shared, Ok(peer)) =
        (&proxy.callers, HeaderValue::try_from(peer.ip().to_string()))
    {
        head.headers.insert(FORWARDED_FOR, peer);
    }

    match Route::of(&head.method, head.uri.path()) {
        Route::Collection(resource) => {
            let query = Query::new(&head.uri, &head.headers);
            if query.is_set("watch") {
                proxy.watch(resource, query, head, body).await
            } else {
                proxy.list(resource, query, head, body).await
            }
        }
        Route::Watch(resource) => {
            proxy.watch(resource, Query::new(&head.uri, &head.headers), head, body).await
        }
        Route::Within(namespace, target) => {
            let direct = forward(&proxy.cluster, &head, body).await?;
            if direct.status() != StatusCode::FORBIDDEN {
                return Ok(direct);
            }
            let (caller, query) = (proxy.caller(&head), Query::new(&head.uri, &head.headers));
            let direct = buffered(direct).await?;
            Ok(missing::answer(&caller, &namespace, target, query).await.unwrap_or(direct))
        }
        Route::CreateNamespace => creation::create(&proxy, head, body).await,
        Route::PatchNamespace(name) => creation::patch(&proxy, &name, head, body).await,
        Route::AccessReview => access_review::serve(&proxy, head, body).await,
        Route::Other => forward(&proxy.cluster, &head, body).await,
    }
}

impl Proxy {
    pub fn caller(&self, head: &Parts) -> Caller {
        self.sessions.caller(&self.cluster, &head.headers)
    }

    async fn list(
        &self,
        resource: Resource,
        query: Query,
        head: Parts,
        body: Body,
    ) -> Result<Response> {
        let direct = forward(&self.cluster, &head, body).await?;
        let from = query.get("continue").map(Cursor::decode);
        let changed = || Failure::expired("your rights have changed since the first page");
        match (direct.status(), &from) {
            (StatusCode::FORBIDDEN, Some(None)) | (StatusCode::BAD_REQUEST, Some(Some(_))) => {
                return Err(changed());
            }
            (StatusCode::FORBIDDEN, _) => {}
            _ => return Ok(direct),
        }
        let (caller, direct) = (self.caller(&head), buffered(direct).await?);
        let Some(collection) = Collection::find(&caller, resource, query).await? else {
            return Ok(direct);
        };
        Ok(list::serve(&caller, &collection, from.flatten().as_ref()).await?.unwrap_or(direct))
    }

    async fn watch(
        &self,
        resource: Resource,
        query: Query,
        mut head: Parts,
        body: Body,
    ) -> Result<Response> {
        let direct = forward(&self.cluster, &head, body).await?;
        if direct.status() == StatusCode::OK
            && let Ok(Start::After(version)) = query.start()
            && let caller = self.caller(&head)
            && caller.history().has_sent(collection::key(&caller, &resource, &query), version)
        {
            return watch::expired(&mut head, "you may now watch every namespace").await;
        }
        if direct.status() != StatusCode::FORBIDDEN {
            return Ok(direct);
        }
        let (caller, direct) = (self.caller(&head), buffered(direct).await?);
        let Some(collection) = Collection::find(&caller, resource, query).await? else {
            return Ok(direct);
        };
        Ok(watch::serve(caller, collection, &mut head).await?.unwrap_or(direct))
    }
}
