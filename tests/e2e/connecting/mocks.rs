//! An HTTPS server and a proxy, both on loopback.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{
    RootCertStore, ServerConfig, ServerConnection, StreamOwned, server::WebPkiClientVerifier,
};

use crate::harness::{proxy::Call, *};

/// A name that only [`Tunnel`] resolves.
pub const HIDDEN_HOST: &str = "api.coppice.invalid";

pub struct Answer {
    pub code: u16,
    pub retry_after: Option<u64>,
    pub body: Value,
}

impl Answer {
    pub fn new(code: u16, body: Value) -> Self {
        Self { code, retry_after: None, body }
    }

    pub fn refusal(code: u16, message: &str) -> Self {
        let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message});
        Self::new(code, status)
    }

    pub fn busy(seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..Self::refusal(429, "too busy") }
    }

    /// Passes the first contact, and refuses all else with the caller's token or certificate.
    pub fn whoami(call: &Call, certificate: Option<&str>) -> Self {
        let name =
            certificate.unwrap_or(call.header("authorization").trim_start_matches("Bearer "));
        match call.target() {
            "/api" => Self::new(200, json!({})),
            _ => Self::refusal(403, &format!("you are <{name}>")),
        }
    }
}

pub struct Server {
    pub address: SocketAddr,
    authority: CertifiedIssuer<'static, KeyPair>,
}

impl Server {
    pub fn api() -> Self {
        Self::new(Answer::whoami)
    }

    /// `answer` also gets the name in the client's certificate.
    pub fn new(answer: impl FnMut(&Call, Option<&str>) -> Answer + Send + 'static) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "authority");
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(authority.der().clone()).unwrap();
        #[expect(deprecated, reason = "kube uses ring, and one provider is enough")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
            .allow_unauthenticated();
        let key = KeyPair::generate().unwrap();
        let names = CertificateParams::new(["127.0.0.1", HIDDEN_HOST].map(String::from)).unwrap();
        let chain = vec![names.signed_by(&key, &authority).unwrap().der().clone()];
        let tls = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients.build().unwrap());
        let tls =
            Arc::new(tls.with_single_cert(chain, key.serialize_der().try_into().unwrap()).unwrap());

        let answer = Mutex::new(answer);
        let address = listen(move |socket| {
            let connection = ServerConnection::new(Arc::clone(&tls)).unwrap();
            let mut stream = BufReader::new(StreamOwned::new(connection, socket));
            while let Some(call) = Call::read(&mut stream) {
                let presented = stream.get_ref().conn.peer_certificates().and_then(|chain| {
                    let has =
                        |name: &&str| chain[0].windows(name.len()).any(|w| w == name.as_bytes());
                    Self::CLIENTS.into_iter().find(has)
                });
                let Answer { code, retry_after, body } = answer.lock().unwrap()(&call, presented);
                let wait = retry_after.map(|s| format!("Retry-After: {s}\r\n")).unwrap_or_default();
                let (body, kind) = (body.to_string(), "Content-Type: application/json");
                let head =
                    format!("HTTP/1.1 {code} \r\n{wait}{kind}\r\nContent-Length: {}", body.len());
                stream.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
            }
            Ok(())
        });
        Self { address, authority }
    }

    /// The names that a client's certificate may have.
    pub const CLIENTS: [&str; 2] = ["first-certificate", "second-certificate"];

    /// As the status of an ExecCredential.
    pub fn certify(&self, name: &str) -> Value {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new([name.to_owned()]).unwrap();
        let certificate = params.signed_by(&key, &self.authority).unwrap();
        json!({"clientCertificateData": certificate.pem(), "clientKeyData": key.serialize_pem()})
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    pub fn ca_pem(&self) -> String {
        self.authority.pem()
    }

    /// As a kubeconfig's cluster, with further fields.
    pub fn cluster(&self, fields: Value) -> Value {
        let authority = BASE64_STANDARD.encode(self.ca_pem());
        let mut cluster = json!({"server": self.url(), "certificate-authority-data": authority});
        json_patch::merge(&mut cluster, &fields);
        cluster
    }
}

/// An HTTP and SOCKS5 proxy that takes every connection to one server, whatever is asked for.
pub struct Tunnel {
    pub address: SocketAddr,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Tunnel {
    pub fn to(server: &Server) -> Self {
        let (asked, upstream) = (Arc::<Mutex<Vec<String>>>::default(), server.address);
        let journal = Arc::clone(&asked);
        let address = listen(move |mut client| {
            let mut from = BufReader::new(client.try_clone()?);
            let request = match from.fill_buf()? {
                [5, ..] => Self::socks(&mut from, &mut client)?,
                _ => {
                    let call = Call::read(&mut from).ok_or(io::ErrorKind::InvalidData)?;
                    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                    format!("{} {}", call.target(), call.header("proxy-authorization"))
                }
            };
            journal.lock().unwrap().push(request.trim().to_owned());
            let mut server = TcpStream::connect(upstream)?;
            let mut back = server.try_clone()?;
            thread::spawn(move || io::copy(&mut back, &mut client));
            let _ = io::copy(&mut from, &mut server);
            server.shutdown(Shutdown::Both)
        });
        Self { address, asked }
    }

    /// Insists on a password, and on a host that is given by name.
    fn socks(from: &mut impl Read, client: &mut TcpStream) -> io::Result<String> {
        let mut field = |skipped: usize| {
            let mut head = vec![0; skipped + 1];
            from.read_exact(&mut head)?;
            let mut text = vec![0; head[skipped].into()];
            from.read_exact(&mut text).map(|()| String::from_utf8_lossy(&text).into_owned())
        };
        field(1)?;
        client.write_all(&[5, 2])?;
        let (user, password) = (field(1)?, field(0)?);
        client.write_all(&[1, 0])?;
        let (host, mut port) = (field(4)?, [0; 2]);
        from.read_exact(&mut port)?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        Ok(format!("{host}:{} {user}:{password}", u16::from_be_bytes(port)))
    }

    /// The destination and the credentials of the last connection since this was last asked.
    pub fn last_asked(&self) -> String {
        self.asked.lock().unwrap().drain(..).next_back().unwrap_or_default()
    }
}

fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> SocketAddr {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let serve = Arc::clone(&serve);
            thread::spawn(move || serve(socket));
        }
    });
    address
}
