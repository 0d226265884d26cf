//! An HTTP client for one server, directly or through a proxy.

use anyhow::{Context, Result, bail};
use axum::body::Body;
use http::{Request, Response, Uri};
use hyper::{
    body::Incoming,
    rt::{Read, Write},
};
use hyper_util::{
    client::{
        legacy::{
            self,
            connect::{
                Connection, HttpConnector,
                proxy::{SocksV5, Tunnel},
            },
        },
        proxy::matcher::Intercept,
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{Config, client::ConfigExt};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tower::{BoxError, Service, ServiceBuilder, util::BoxCloneSyncService};

/// kube's own client cannot stream the body of a request.
pub(crate) type Client = BoxCloneSyncService<Request<Body>, Response<Incoming>, BoxError>;

const SOCKS_PORT: u16 = 1080;

/// Builds a client with TCP_NODELAY. kube's own connector leaves Nagle's algorithm on, which delays
/// the first request on each connection by 40 ms.
pub(crate) fn client(config: &Config, proxy: Option<&Intercept>) -> Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let Some(proxy) = proxy else {
        return over(tcp, config);
    };
    let url = proxy.uri();
    match url.scheme_str().unwrap_or_default() {
        "http" | "https" => {
            // As in Go, an https proxy is verified against the same CA as the server.
            let tunnel =
                Tunnel::new(url.clone(), config.rustls_https_connector_with_connector(tcp)?);
            over(proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth), config)
        }
        "socks5" | "socks5h" => {
            let (host, port) = (url.host().unwrap_or_default(), url.port_u16());
            let url = format!("socks5://{host}:{}", port.unwrap_or(SOCKS_PORT)).parse()?;
            let mut socks = SocksV5::new(url, tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            over(socks, config)
        }
        _ => bail!("the proxy {url} is not http, https or socks5"),
    }
}

fn over<C>(connector: C, config: &Config) -> Result<Client>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let pool = legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(config.rustls_https_connector_with_connector(connector)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(service))
}

/// Converts a PEM bundle of CA certificates to the form that [`Config::root_cert`] takes.
pub(super) fn authorities(pem: &[u8]) -> Result<Vec<Vec<u8>>> {
    let found: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(pem).map(|der| der.map(|der| der.to_vec())).collect();
    found.ok().context("the certificate authority is not valid PEM")
}
