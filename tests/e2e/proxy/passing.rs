//! Who may use the proxy, and what passes through it untouched.

use std::{
    io::{Read, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
};

use coppice_sandbox::free_port;
use tempfile::TempDir;

use super::*;

fn read_head(stream: &mut impl Read) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    String::from_utf8(head).unwrap().to_lowercase()
}

fn expect(stream: &mut impl Read, wanted: &str) {
    let mut bytes = vec![0; wanted.len()];
    stream.read_exact(&mut bytes).unwrap();
    assert_eq!(String::from_utf8(bytes).unwrap(), wanted);
}

#[test]
fn only_the_holder_of_the_kubeconfig_gets_in() {
    let k = shared();
    let proxy = Proxy::start(k, "--as=pp-ada");
    assert_eq!(fs::metadata(&proxy.kubeconfig).unwrap().permissions().mode() & 0o77, 0);
    let outsider = Api::new(&proxy.credentials.with_token(k.plane.admin().token.clone()));
    assert_refused(outsider.call("GET", "/api", &Value::Null), 401, "use the kubeconfig");
    assert_refused(
        proxy.as_user("admin").call("GET", "/api", &Value::Null),
        403,
        "started with --as",
    );
    let file = proxy.kubeconfig.clone();
    drop(proxy);
    assert!(!file.exists());

    let whoami = format!("proxy --as=pp-ada -- {} auth whoami", binaries().kubectl.display());
    assert_contains(&k.coppice(&whoami).success(), "pp-ada");
    assert_eq!(k.coppice("proxy -- false").code, Some(1));
    assert_contains(&k.coppice("proxy --listen=0.0.0.0:0").stderr, "only on loopback");
}

#[test]
fn a_shared_proxy_never_lends_its_own_credentials() {
    let k = shared();
    k.namespace("ps");
    k.pod("ps/x");
    let subjects = json!([{"kind": "ServiceAccount", "name": "default"}]);
    k.create(
        BINDING,
        "ps/local",
        json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects}),
    );
    k.wait_for_access("system:serviceaccount:ps:default", &["ps"]);

    let (folder, port) = (TempDir::new().unwrap(), free_port().unwrap());
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    fs::write(folder.path().join("tls.crt"), issued.cert.pem()).unwrap();
    fs::write(folder.path().join("tls.key"), issued.signing_key.serialize_pem()).unwrap();
    let mut command =
        k.command(COPPICE, &["proxy", "--shared", &format!("--listen=127.0.0.1:{port}")]);
    let _process =
        k.plane.supervisor().spawn("proxy", command.arg("--cert-dir").arg(folder.path())).unwrap();
    eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok(), true);

    let with = |token: String| {
        Api::new(&Credentials {
            url: format!("https://127.0.0.1:{port}"),
            ca_pem: issued.cert.pem(),
            token,
        })
    };
    let pods = |caller: Api| caller.call("GET", PODS, &Value::Null);
    assert_eq!(addresses(&pods(with(k.token("ps", "default"))).unwrap()), "ps/x");
    assert_refused(
        pods(with(k.token("ps", "default")).as_user("admin")),
        403,
        "cannot impersonate",
    );
    assert_refused(pods(with(String::new())), 401, "needs a bearer token");
    assert_refused(pods(with("made-up".into())), 401, "Unauthorized");
}

/// No kubelet runs here, so a socket stands in for the API server.
#[test]
fn logs_and_upgraded_connections_are_not_buffered() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("--server=http://{}", listener.local_addr().unwrap());
    let accept = || {
        let mut stream = listener.accept().unwrap().0;
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        (read_head(&mut stream), stream)
    };
    let proxy = thread::scope(|scope| {
        scope.spawn(|| {
            accept()
                .1
                .write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\n{}")
        });
        Proxy::of(Command::new(COPPICE).args(["proxy", &server]).env("KUBECONFIG", "/nonexistent"))
    });
    let send = |start: &str, headers: &str| {
        let (mut client, token) = (proxy.connect(), &proxy.credentials.token);
        write!(
            client,
            "{start} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n{headers}\r\n"
        )
        .unwrap();
        let (head, server) = accept();
        assert!(
            head.starts_with(&start.to_lowercase()) && !head.contains("authorization"),
            "{head}"
        );
        (client, head, server)
    };

    let (mut client, _, mut server) = send("GET /api/v1/namespaces/a/pods/b/log?follow=true", "");
    server.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n3\r\none\r\n").unwrap();
    assert_contains(&read_head(&mut client), "200 ok");
    expect(&mut client, "3\r\none\r\n");

    let upgrade = "Connection: Upgrade\r\nUpgrade: SPDY/3.1\r\n";
    let versions = "x-stream-protocol-version: v5\r\nx-stream-protocol-version: v4\r\n";
    let (mut client, head, mut server) =
        send("POST /api/v1/namespaces/a/pods/b/exec?command=sh", &format!("{upgrade}{versions}"));
    assert_contains(&head, versions);
    write!(server, "HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\n$ ").unwrap();
    assert_contains(&read_head(&mut client), "upgrade: spdy/3.1");
    expect(&mut client, "$ ");
    client.write_all(b"ls").unwrap();
    expect(&mut server, "ls");
}
