//! Where the API server finds the webhooks.

use std::{fmt, str::FromStr};

use http::Uri;

pub(crate) const SERVICE: &str = "coppice-webhook";

/// The `https://HOST:PORT` address of a controller that runs outside the cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebhookUrl {
    /// The hostname or IP address. An IPv6 address is in brackets.
    host: String,
    port: u16,
}

impl WebhookUrl {
    /// Returns the hostname or IP address, without the brackets of an IPv6 address.
    pub fn host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    /// Returns the port, which is 443 if the URL gave none.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl FromStr for WebhookUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let uri: Uri = text.parse().ok()?;
            let url = Self {
                host: uri.host().filter(|host| !host.is_empty())?.to_owned(),
                port: uri.port_u16().unwrap_or(443),
            };
            // Reject a URL with a part that parsing dropped, such as a path or an invalid port.
            let text = text.strip_suffix('/').unwrap_or(text);
            let whole = url.to_string() == text || url.to_string() == format!("{text}:443");
            (whole && url.port != 0).then_some(url)
        };
        parse().ok_or("expected https://HOST:PORT")
    }
}

impl fmt::Display for WebhookUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "https://{}:{}", self.host, self.port)
    }
}

/// Returns the name that the API server expects in the serving certificate.
pub fn server_name(url: Option<&WebhookUrl>, namespace: &str) -> String {
    url.map_or_else(|| format!("{SERVICE}.{namespace}.svc"), |url| url.host().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_taken_whole_or_refused() {
        let parse = |text: &str| text.parse::<WebhookUrl>().map(|u| (u.host().to_owned(), u.port));
        assert_eq!(parse("https://127.0.0.1:9443/"), Ok(("127.0.0.1".into(), 9443)));
        assert_eq!(parse("https://[::1]:1"), Ok(("::1".into(), 1)));
        assert_eq!(parse("https://localhost"), Ok(("localhost".into(), 443)));
        for bad in [
            "http://a:1",
            "a:1",
            "https://a:1/x",
            "https://a:99999",
            "https://u@a:1",
            "https://a:0",
        ] {
            assert_eq!(parse(bad), Err("expected https://HOST:PORT"), "{bad}");
        }
    }
}
