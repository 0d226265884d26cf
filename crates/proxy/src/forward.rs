//! Passes a request on as it is, and streams the answer back.

use axum::{
    body::{Body, to_bytes},
    response::Response,
};
use bytes::Bytes;
use coppice_client::Cluster;
use http::{HeaderMap, HeaderValue, Request, StatusCode, header, request::Parts};
use hyper::upgrade::{self, OnUpgrade};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;

use crate::failure::{Failure, Result};

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");
/// The largest answer that is read whole, which is twice the largest object.
const MAX_ANSWER_BYTES: usize = 6 << 20;

/// Removes the headers that concern only one connection, but for a wish to upgrade it.
pub(crate) fn remove_hop_headers(headers: &mut HeaderMap) {
    let named = headers.get_all(header::CONNECTION).iter().flat_map(HeaderValue::to_str);
    let named =
        Vec::from_iter(named.flat_map(|it| it.split(',')).map(|it| it.trim().to_lowercase()));
    let protocol =
        headers.remove(header::UPGRADE).filter(|_| named.iter().any(|it| it == "upgrade"));
    let always = [
        "connection",
        "expect",
        "host",
        "keep-alive",
        "proxy-authorization",
        "te",
        "transfer-encoding",
    ];
    for name in named.iter().map(String::as_str).chain(always) {
        headers.remove(name);
    }
    if let Some(protocol) = protocol {
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(header::UPGRADE, protocol);
    }
}

/// Neither body is buffered, and there is no timeout. After a 101, bytes are copied both ways.
pub(crate) async fn forward(cluster: &Cluster, head: &Parts, body: Body) -> Result<Response> {
    let mut request = Request::new(body);
    *request.method_mut() = head.method.clone();
    *request.uri_mut() = head.uri.path_and_query().cloned().map(Into::into).unwrap_or_default();
    *request.headers_mut() = head.headers.clone();
    let mut response = cluster.forward(request).await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS
        && let Some(client) = head.extensions.get::<OnUpgrade>().cloned()
    {
        let server = upgrade::on(&mut response);
        tokio::spawn(async move {
            let (client, server) = tokio::try_join!(client, server).ok()?;
            copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server)).await.ok()
        });
    }
    remove_hop_headers(response.headers_mut());
    Ok(response)
}

/// Forwards a request whose answer the proxy must be able to read.
pub(crate) async fn exchange(
    cluster: &Cluster,
    mut head: Parts,
    body: Body,
) -> Result<Response<Bytes>> {
    head.headers.insert(header::ACCEPT, JSON);
    head.headers.remove(header::ACCEPT_ENCODING);
    read(forward(cluster, &head, body).await?).await
}

/// Reads a refusal, which frees its connection for the requests that follow.
pub(crate) async fn buffered(response: Response) -> Result<Response> {
    Ok(read(response).await?.map(Body::from))
}

async fn read(response: Response) -> Result<Response<Bytes>> {
    let (mut head, body) = response.into_parts();
    head.headers.remove(header::CONTENT_LENGTH);
    let body = to_bytes(body, MAX_ANSWER_BYTES).await.map_err(Failure::unreadable)?;
    Ok(Response::from_parts(head, body))
}

/// Adds a warning that kubectl and Helm print. The text must have no quotes.
pub(crate) fn warn(headers: &mut HeaderMap, text: &'static str) {
    if let Ok(warning) = HeaderValue::try_from(format!("299 - \"{text}\"")) {
        headers.append(header::WARNING, warning);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_upgrade_outlasts_the_connection() {
        let mut headers = HeaderMap::new();
        for (name, value) in [
            ("connection", "Upgrade, X-Private"),
            ("upgrade", "SPDY/3.1"),
            ("x-private", "1"),
            ("host", "proxy"),
            ("x-stream-protocol-version", "v4"),
            ("x-stream-protocol-version", "v3"),
        ] {
            headers.append(name, HeaderValue::from_static(value));
        }
        remove_hop_headers(&mut headers);
        let mut values = Vec::from_iter(headers.values().map(|it| it.to_str().unwrap()));
        values.sort();
        assert_eq!(values, ["SPDY/3.1", "Upgrade", "v3", "v4"]);
    }
}
