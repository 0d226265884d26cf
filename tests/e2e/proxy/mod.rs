//! `coppice proxy`, with the real kubectl and Helm, and with raw lists and watches.

mod creating;
mod k9s;
mod lists;
mod passing;
mod random;
mod watches;

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpStream,
    ops::Deref,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_sandbox::Credentials;
use rustix::process::{Pid, kill_process};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::harness::*;

const PODS: &str = "/api/v1/pods";
const NAMESPACES: &str = "/api/v1/namespaces";
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
/// Only there to end a test that has failed.
const PATIENCE: Duration = Duration::from_secs(60);

/// A running proxy, and a client of it.
struct Proxy {
    process: Child,
    kubeconfig: PathBuf,
    credentials: Credentials,
    api: Api,
}

/// The events of an open watch.
struct Watch(mpsc::Receiver<Value>);

impl Proxy {
    /// Starts one with the administrator's kubeconfig and these flags, such as `--as=ada`.
    fn start(k: &Cluster, flags: &str) -> Self {
        Self::of(k.command(COPPICE, &["proxy"]).args(flags.split_whitespace()))
    }

    fn of(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let kubeconfig = PathBuf::from(line.strip_prefix("export KUBECONFIG=").unwrap());
        let config: Value = serde_json::from_slice(&fs::read(&kubeconfig).unwrap()).unwrap();
        let cluster = &config["clusters"][0]["cluster"];
        let authority = BASE64_STANDARD.decode(text(&cluster["certificate-authority-data"]));
        let credentials = Credentials {
            url: text(&cluster["server"]),
            ca_pem: String::from_utf8(authority.unwrap()).unwrap(),
            token: text(&config["users"][0]["user"]["token"]),
        };
        Self { process, kubeconfig, api: Api::new(&credentials), credentials }
    }

    fn command(&self, program: &PathBuf, args: &str) -> Command {
        let mut command = Command::new(program);
        command.args(args.split(' ')).env_clear().env("KUBECONFIG", &self.kubeconfig);
        command.env("HOME", self.kubeconfig.parent().unwrap());
        command
    }

    fn kubectl(&self, args: &str) -> Output {
        output(&mut self.command(&binaries().kubectl, args))
    }

    fn read(&self, path: &str) -> Value {
        self.call("GET", path, &Value::Null).unwrap()
    }

    fn watch(&self, path: &str) -> Watch {
        Watch::open(&self.credentials, path, "application/json")
    }

    /// Watches a collection from a list of it.
    fn follow(&self, collection: &str) -> Watch {
        let version = version(&self.read(collection));
        self.watch(&format!("{collection}?watch=true&resourceVersion={version}"))
    }

    fn connect(&self) -> StreamOwned<ClientConnection, TcpStream> {
        let mut roots = RootCertStore::empty();
        roots
            .add(CertificateDer::from_pem_slice(self.credentials.ca_pem.as_bytes()).unwrap())
            .unwrap();
        #[expect(deprecated, reason = "kube uses ring, and one provider is enough")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_root_certificates(roots).with_no_client_auth();
        let tls = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        let tcp =
            TcpStream::connect(self.credentials.url.strip_prefix("https://").unwrap()).unwrap();
        tcp.set_read_timeout(Some(PATIENCE)).unwrap();
        StreamOwned::new(tls, tcp)
    }
}

impl Deref for Proxy {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
        let _ = self.process.wait();
    }
}

impl Watch {
    fn open(credentials: &Credentials, path: &str, accept: &str) -> Self {
        let request = credentials.agent().unwrap().get(format!("{}{path}", credentials.url));
        let request = request.header("Authorization", format!("Bearer {}", credentials.token));
        let request = request.header("Accept", accept).config().timeout_global(None).build();
        let (head, mut body) = request.call().unwrap().into_parts();
        assert_eq!(head.status, 200, "{}", body.read_to_string().unwrap());
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(body.into_reader()).lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Self(receiver)
    }

    #[track_caller]
    fn event(&self) -> Value {
        self.0.recv_timeout(PATIENCE).unwrap()
    }

    /// Like `ADDED ns/name` or `ERROR 410`.
    #[track_caller]
    fn next(&self) -> String {
        describe(&self.event())
    }

    /// The next event that is not a MODIFIED, of which controllers cause any number.
    #[track_caller]
    fn next_change(&self) -> String {
        std::iter::repeat_with(|| self.next()).find(|it| !it.starts_with("MODIFIED")).unwrap()
    }
}

fn describe(event: &Value) -> String {
    match text(&event["type"]).as_str() {
        "ERROR" => format!("ERROR {}", event["object"]["code"]),
        r#type => format!("{type} {}", address(&event["object"])),
    }
}

fn address(object: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|field| text(&object["metadata"][field]));
    format!("{namespace}/{name}").trim_start_matches('/').into()
}

fn addresses(list: &Value) -> String {
    Vec::from_iter(list["items"].as_array().unwrap().iter().map(address)).join(" ")
}

fn version(object: &Value) -> String {
    text(&object["metadata"]["resourceVersion"])
}

impl Api {
    /// Pods do not propagate, and nothing here runs them.
    fn pod(&self, address: &str) {
        let name = address.split_once('/').unwrap().1;
        let spec = json!({"containers": [{"name": "main", "image": "app"}]});
        let pod = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
        // The namespace's ServiceAccount may be a moment late.
        eventually(|| self.try_create(POD, address, pod.clone()).map(drop), Ok(()));
    }

    /// Waits until the user may list Pods in just these namespaces, and Coppice knows it.
    fn wait_for_access(&self, user: &str, namespaces: &[&str]) {
        let review = json!({"apiVersion": "coppice.dev/v1alpha1", "kind": "SelfSubjectNamespaceReview", "metadata": {"name": "self"}});
        let (user, path) =
            (self.as_user(user), "/apis/coppice.dev/v1alpha1/selfsubjectnamespacereviews");
        let known =
            || user.dry_run().call("POST", path, &review).unwrap()["status"]["namespaces"].take();
        eventually(known, json!(namespaces));
        eventually(|| namespaces.iter().all(|it| user.may("list", "/pods", it)), true);
    }
}

/// Makes a tenant with these subnamespaces, and returns its owner's proxy.
fn team(k: &Cluster, name: &str, children: &[&str]) -> Proxy {
    k.tenant(name, json!({}));
    children.iter().for_each(|child| k.subnamespace(name, child));
    let mut all = [&[name], children].concat();
    all.sort();
    k.wait_for_access(&format!("{name}-owner"), &all);
    Proxy::start(k, &format!("--as={name}-owner"))
}
