//! Chooses the proxy for a server by the rules of Go, which kubectl follows.

use std::net::IpAddr;

use anyhow::{Context, Result};
use http::{Uri, uri::Scheme};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

/// Parses a kubeconfig's `proxy-url`, to which NO_PROXY does not apply.
pub(super) fn named(url: &str, server: &Uri) -> Result<Intercept> {
    // The URL may hold a password, so the error leaves it out.
    intercept(url, "", server).context("its proxy-url is not an http, https or socks5 URL")
}

pub(super) fn from_env(server: &Uri) -> Option<Intercept> {
    from_variables(server, |name| std::env::var(name).ok())
}

fn from_variables(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<Intercept> {
    let setting = |name: &str| {
        [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|v| !v.is_empty())
    };
    let (proxy, default_port) = match server.scheme() == Some(&Scheme::HTTPS) {
        true => (setting("HTTPS_PROXY")?, 443),
        false => (setting("HTTP_PROXY")?, 80),
    };
    let host = server.host()?.trim_matches(['[', ']']).to_lowercase();
    let is_loopback = host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback());
    if is_loopback || host == "localhost" {
        return None;
    }
    let port = server.port_u16().unwrap_or(default_port);
    let no_proxy = setting("NO_PROXY").unwrap_or_default().to_lowercase();
    let exceptions: Vec<&str> =
        no_proxy.split(',').filter_map(|entry| exception(entry.trim(), &host, port)).collect();
    intercept(&proxy, &exceptions.join(","), server)
}

/// Rewrites a NO_PROXY entry to keep its meaning in Go, since hyper-util follows curl's rules.
fn exception<'a>(entry: &'a str, host: &str, port: u16) -> Option<&'a str> {
    if entry == "*" {
        return Some("*,0.0.0.0/0,::/0");
    }
    let name = match entry.rsplit_once(':') {
        // The colons in a bare IPv6 address do not introduce a port.
        Some((name, only)) if name.ends_with(']') || !name.contains(':') => {
            (only.parse() == Ok(port)).then_some(name.trim_matches(['[', ']']))?
        }
        _ => entry,
    };
    let name = name.strip_prefix('*').filter(|rest| rest.starts_with('.')).unwrap_or(name);
    // A leading dot matches only subdomains, and not the domain itself.
    (name != "*" && name.strip_prefix('.') != Some(host)).then_some(name)
}

fn intercept(proxy: &str, exceptions: &str, server: &Uri) -> Option<Intercept> {
    let (scheme, address) = proxy.split_once("://").unwrap_or(("http", proxy));
    // Go allows `@` in a password, so escape all but the last one.
    let address = address.replacen('@', "%40", address.matches('@').count().saturating_sub(1));
    let matcher = Matcher::builder().all(format!("{scheme}://{address}")).no(exceptions);
    matcher.build().intercept(server)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROXY: &str = "http://proxy.test:3128/";

    fn choice(server: &str, variables: &[(&str, &str)]) -> Option<Intercept> {
        let variable = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.to_owned());
        from_variables(&server.parse().unwrap(), variable)
    }

    fn is_proxied(host: &str, no_proxy: &str) -> bool {
        let variables = [("HTTPS_PROXY", PROXY), ("NO_PROXY", no_proxy)];
        choice(&format!("https://{host}"), &variables).is_some()
    }

    #[test]
    fn loopback_is_never_proxied() {
        for host in ["localhost:6443", "127.0.0.1", "127.8.9.1:1", "[::1]:1", "[::ffff:127.0.0.1]"]
        {
            assert!(!is_proxied(host, ""), "{host}");
        }
        assert!(is_proxied("localhost.corp.test", ""));
    }

    #[test]
    fn no_proxy_means_what_it_does_in_go() {
        // Each row has a NO_PROXY value, hosts that bypass the proxy, and hosts that use it.
        for (no_proxy, direct, proxied) in [
            ("corp.test", "corp.test a.b.corp.test:6443 A.CORP.test", "acorp.test corp.test.x"),
            (" x.test , ,CORP.test,", "x.test corp.test", "y.test 192.0.2.1"),
            (".corp.test", "a.corp.test", "corp.test"),
            ("*.corp.test", "a.corp.test", "corp.test acorp.test"),
            ("corp.test:6443", "corp.test:6443 a.corp.test:6443", "corp.test corp.test:644"),
            (".corp.test:443", "a.corp.test", "corp.test a.corp.test:6443"),
            ("192.0.2.1,192.0.2.2:6443", "192.0.2.1:1 192.0.2.2:6443", "192.0.2.2 192.0.2.11"),
            ("192.0.2.9/25", "192.0.2.127", "192.0.2.128 corp.test"),
            ("2001:db8::1,[2001:db8::2]:1", "[2001:db8::1] [2001:db8::2]:1", "[2001:db8::2]"),
            ("2001:db8::/64", "[2001:db8::7]:6443", "[2001:db8:1::7]"),
            ("x.test, *", "corp.test 192.0.2.1 [2001:db8::1]", ""),
            (":443,*:443,a/b,192.0.2.*,<local>,é,x.test", "x.test", "corp.test 192.0.2.1"),
        ] {
            for (hosts, expected) in [(direct, false), (proxied, true)] {
                for host in hosts.split_whitespace() {
                    assert_eq!(is_proxied(host, no_proxy), expected, "{host} with {no_proxy:?}");
                }
            }
        }
    }

    #[test]
    fn the_scheme_picks_the_variable_and_upper_case_goes_first() {
        let host = |scheme: &str, variables: &[(&str, &str)]| {
            let proxy = choice(&format!("{scheme}://corp.test"), variables);
            proxy.map(|proxy| proxy.uri().host().unwrap().to_owned()).unwrap_or_default()
        };
        assert_eq!(host("https", &[("https_proxy", "a"), ("HTTPS_PROXY", "b")]), "b");
        assert_eq!(host("https", &[("https_proxy", "a"), ("HTTPS_PROXY", "")]), "a");
        assert_eq!(host("https", &[("HTTP_PROXY", "a"), ("ALL_PROXY", "b")]), "");
        assert_eq!(host("http", &[("http_proxy", "a"), ("HTTPS_PROXY", "b")]), "a");
        assert_eq!(host("https", &[("HTTPS_PROXY", "a"), ("NO_PROXY", ""), ("no_proxy", "*")]), "");
    }

    #[test]
    fn a_proxy_needs_no_scheme_and_may_have_a_password() {
        let proxy = |url: &str| choice("https://corp.test", &[("HTTPS_PROXY", url)]).unwrap();
        for url in ["proxy.test:3128", "proxy.test:3128/", "u:p@ss@proxy.test:3128"] {
            assert_eq!(proxy(url).uri(), PROXY);
        }
        assert_eq!(proxy("u:p@ss@proxy.test").basic_auth().unwrap(), "Basic dTpwQHNz");
        assert_eq!(proxy("socks5://u:p%40ss@proxy.test").raw_auth(), Some(("u", "p@ss")));
    }
}
