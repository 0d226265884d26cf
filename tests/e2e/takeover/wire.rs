//! Runs a command through a proxy on loopback, which sees each request and can kill the command.

use std::{
    collections::HashSet,
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Stdio,
    thread,
    time::Duration,
};

use crate::harness::*;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub method: String,
    pub path: String,
    body: Vec<u8>,
}

impl Request {
    pub fn is_write(&self) -> bool {
        let is_dry_run = String::from_utf8_lossy(&self.body).contains(r#""dryRun":["All"]"#);
        self.method != "GET" && !is_dry_run && !self.path.ends_with("reviews")
    }
}

/// `go_on` hears of each request once the server has dealt with it, and before the command has.
pub fn observe(k: &Cluster, args: &[&str], mut go_on: impl FnMut(&Request) -> bool) -> Output {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let kubeconfig = k.plane.supervisor().dir().join("proxy.kubeconfig");
    let config = json!({
        "current-context": "proxy",
        "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
        "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{address}")}}],
        "users": [{"name": "proxy", "user": {}}],
    });
    fs::write(&kubeconfig, config.to_string()).unwrap();
    let mut command = k.command(COPPICE, args);
    command.env("KUBECONFIG", kubeconfig).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, agent) = (command.spawn().unwrap(), k.plane.admin().agent().unwrap());

    while child.try_wait().unwrap().is_none() {
        let Ok((mut stream, _)) = listener.accept() else {
            thread::sleep(Duration::from_millis(1));
            continue;
        };
        stream.set_nonblocking(false).unwrap();
        let Some((request, answer)) = forward(k, &agent, &stream) else { continue };
        if !go_on(&request) {
            child.kill().unwrap();
            break;
        }
        stream.write_all(&answer).unwrap();
    }
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    Output { code: output.status.code(), stdout, stderr }
}

fn forward(k: &Cluster, agent: &ureq::Agent, stream: &TcpStream) -> Option<(Request, Vec<u8>)> {
    let (mut reader, admin) = (BufReader::new(stream), k.plane.admin());
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ').map(String::from);
    let header = |name: &str| head.iter().find_map(|l| l.strip_prefix(name)?.strip_prefix(": "));
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let request = Request { method: words.next()?, path: words.next()?, body };

    let upstream = ureq::http::Request::builder()
        .method(&*request.method)
        .uri(format!("{}{}", admin.url, request.path))
        .header("Authorization", format!("Bearer {}", admin.token))
        .header("Accept", header("accept")?)
        .header("Content-Type", header("content-type").unwrap_or("application/json"));
    let response = match request.body.is_empty() {
        true => agent.run(upstream.body(()).unwrap()),
        false => agent.run(upstream.body(&request.body).unwrap()),
    };
    let (head, body) = response.unwrap().into_parts();
    let body = body.into_with_config().read_to_vec().unwrap();
    let (status, length) = (head.status, body.len());
    let head =
        format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
    Some((request, [head.into_bytes(), body].concat()))
}

/// Fails at the first write.
pub fn read_only(k: &Cluster, args: &[&str]) -> Output {
    observe(k, args, |request| {
        assert!(!request.is_write(), "{} {}", request.method, request.path);
        true
    })
}

/// Kills the command after each write that it has not made before, and runs it again, until it
/// finishes. Calls `check` after each kill, and returns how many there were.
pub fn interrupt_at_every_write(k: &Cluster, args: &[&str], mut check: impl FnMut()) -> usize {
    let mut made = HashSet::new();
    while made.len() < 100 {
        let output =
            observe(k, args, |request| !request.is_write() || !made.insert(request.clone()));
        if output.code.is_some() {
            output.success();
            return made.len();
        }
        check();
    }
    panic!("it never finishes");
}
