//! The way through a proxy. Which hosts NO_PROXY covers is tested beside the code, with no lookup.

use super::{
    mocks::{HIDDEN_HOST, Tunnel},
    *,
};

#[test]
fn loopback_is_proxied_only_if_the_kubeconfig_says_so() {
    let (server, home) = (Server::api(), Home::new());
    let tunnel = Tunnel::to(&server);
    let proxy = format!("http://{}", tunnel.address);
    for client in CLIENTS {
        home.write("config", kubeconfig(server.cluster(json!({})), json!({"token": "me"})));
        assert_eq!(home.identity(client, &[("HTTPS_PROXY", &proxy)]), "me");
        assert_eq!(tunnel.last_asked(), "", "{client:?}");

        let cluster = server.cluster(json!({"proxy-url": proxy}));
        home.write("config", kubeconfig(cluster, json!({"token": "me"})));
        assert_eq!(home.identity(client, &[("NO_PROXY", "127.0.0.1")]), "me");
        assert_eq!(tunnel.last_asked(), server.address.to_string(), "{client:?}");
    }
}

#[test]
fn a_proxy_is_taken_as_people_write_it() {
    let (server, home) = (Server::api(), Home::new());
    let cluster = server.cluster(json!({"server": format!("https://{HIDDEN_HOST}:6443")}));
    home.write("config", kubeconfig(cluster, json!({"token": "me"})));
    let tunnel = Tunnel::to(&server);
    let near_misses = format!(" ppice.invalid, .{HIDDEN_HOST},{HIDDEN_HOST}:443,,");
    for (variable, prefix, no_proxy, credentials) in [
        ("HTTPS_PROXY", "http://", &*near_misses, ""),
        ("https_proxy", "", "", ""),
        ("HTTPS_PROXY", "http://u:p@ss@", "", " Basic dTpwQHNz"),
        ("HTTPS_PROXY", "socks5://u:p%40ss@", "", " u:p@ss"),
    ] {
        let proxy = format!("{prefix}{}", tunnel.address);
        for client in CLIENTS {
            let identity = home.identity(client, &[(variable, &proxy), ("NO_PROXY", no_proxy)]);
            assert_eq!(identity, "me", "{client:?} through {proxy}");
            assert_eq!(tunnel.last_asked(), format!("{HIDDEN_HOST}:6443{credentials}"));
        }
    }
}

#[test]
fn a_proxy_that_is_down_is_named_without_its_password() {
    let (server, home) = (Server::api(), Home::new());
    let closed = format!("127.0.0.1:{}", coppice_sandbox::free_port().unwrap());
    let cluster = server.cluster(json!({"proxy-url": format!("http://u:secret@{closed}")}));
    home.write("config", kubeconfig(cluster, json!({"token": "me"})));
    let complaint = home.identity(Client::Ours, &[]);
    assert_contains(&complaint, &format!("through the proxy {closed}: Connection refused"));
    assert!(!complaint.contains("secret"), "{complaint}");
}
