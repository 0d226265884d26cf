//! Decides who may use the proxy. Who they are in the cluster is for the API server to decide.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};

use crate::failure::{Failure, Result};

/// A browser cannot set headers on a WebSocket, so it sends its token as a subprotocol.
const TOKEN_PROTOCOL: &str = "base64url.bearer.authorization.k8s.io.";

pub(crate) enum Callers {
    /// Whoever has the secret with this hash acts with the credentials of the proxy's user.
    Local(blake3::Hash),
    /// The proxy has no credentials, and each caller brings a token.
    Shared,
}

pub(crate) fn is_impersonation(name: &HeaderName) -> bool {
    name.as_str().starts_with("impersonate-")
}

pub(crate) fn subprotocols(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let values = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter();
    values.flat_map(HeaderValue::to_str).flat_map(|value| value.split(',')).map(str::trim)
}

impl Callers {
    /// Checks a request's token, and leaves in its headers only what the API server should get.
    pub fn admit(&self, headers: &mut HeaderMap) -> Result<()> {
        let refusal = |why: &str| Failure::new(StatusCode::UNAUTHORIZED, why);
        match (self, take_token(headers)) {
            // Hashes compare in constant time.
            (Self::Local(secret), Some(token)) if blake3::hash(&token) == *secret => Ok(()),
            (Self::Local(_), _) => {
                Err(refusal("use the kubeconfig that coppice proxy has written"))
            }
            (Self::Shared, token) => {
                let value = token.map(|token| [b"Bearer ", &*token].concat());
                let mut value = (value.and_then(|it| HeaderValue::try_from(it).ok()))
                    .ok_or_else(|| refusal("coppice proxy needs a bearer token"))?;
                value.set_sensitive(true);
                headers.insert(header::AUTHORIZATION, value);
                Ok(())
            }
        }
    }
}

fn take_token(headers: &mut HeaderMap) -> Option<Vec<u8>> {
    let in_header = headers.remove(header::AUTHORIZATION).and_then(|value| {
        let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
    });
    let (tokens, others): (Vec<&str>, Vec<&str>) =
        subprotocols(headers).partition(|it| it.starts_with(TOKEN_PROTOCOL));
    let encoded = tokens.first().and_then(|it| it.strip_prefix(TOKEN_PROTOCOL));
    let in_protocol = encoded.map(|it| BASE64_URL_SAFE_NO_PAD.decode(it).unwrap_or_default());
    if in_protocol.is_some() {
        let others = HeaderValue::try_from(others.join(", ")).ok().filter(|it| !it.is_empty());
        headers.remove(header::SEC_WEBSOCKET_PROTOCOL);
        headers.extend(others.map(|others| (header::SEC_WEBSOCKET_PROTOCOL, others)));
    }
    in_header.or(in_protocol).filter(|token: &Vec<u8>| !token.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(callers: &Callers, name: &str, value: &str) -> Result<String, StatusCode> {
        let mut headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
        callers.admit(&mut headers).map_err(|failure| failure.code())?;
        let lines =
            headers.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()));
        Ok(Vec::from_iter(lines).join("; "))
    }

    #[test]
    fn the_local_secret_is_required_and_goes_no_further() {
        let local = Callers::Local(blake3::hash(b"abc"));
        assert_eq!(admitted(&local, "authorization", "bearer abc"), Ok(String::new()));
        let protocols = format!("v5.channel.k8s.io, {TOKEN_PROTOCOL}YWJj");
        assert_eq!(
            admitted(&local, "sec-websocket-protocol", &protocols).unwrap(),
            "sec-websocket-protocol: v5.channel.k8s.io"
        );
        for wrong in ["Bearer abcd", "Bearer ", "Basic abc", "abc"] {
            assert_eq!(admitted(&local, "authorization", wrong), Err(StatusCode::UNAUTHORIZED));
        }
    }

    #[test]
    fn a_shared_proxy_passes_a_token_on_and_nothing_without_one() {
        let protocol = format!("{TOKEN_PROTOCOL}YWJj");
        assert_eq!(
            admitted(&Callers::Shared, "sec-websocket-protocol", &protocol).unwrap(),
            "authorization: Bearer abc"
        );
        for (name, value) in [("authorization", "Bearer  "), ("impersonate-user", "admin")] {
            assert_eq!(admitted(&Callers::Shared, name, value), Err(StatusCode::UNAUTHORIZED));
        }
    }
}
