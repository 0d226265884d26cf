//! What a node would do with the Deployment and its Services, done on loopback.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Ipv4Addr, Shutdown, TcpStream},
    os::unix::net::{UnixListener, UnixStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_sandbox::{Process, free_port};

use super::*;

/// The Deployment's container, as a process.
pub struct Pod {
    template: Value,
    /// The loopback port that stands in for each of the container's.
    ports: Vec<(u64, u16)>,
    process: Process,
    _root: TempDir,
}

impl Pod {
    /// Changes nothing of the container's but where it listens and where its volumes are.
    pub fn start(k: &Cluster, namespace: &str, name: &str) -> Self {
        let deployment = k.get(DEPLOYMENT, &format!("{namespace}/coppice"));
        let (template, container) =
            (deployment["spec"]["template"].clone(), container(&deployment));
        k.dry_run().create(POD, &format!("{namespace}/{name}"), template.clone());
        let words = items(&container["command"]).iter().chain(items(&container["args"]));
        let mut words: Vec<String> = words.map(text).collect();
        assert_eq!(words.remove(0), "coppice");

        let root = TempDir::new().unwrap();
        for mount in items(&container["volumeMounts"]) {
            let secret = &named(&template["spec"]["volumes"], &mount["name"])["secret"];
            let secret = k.get(SECRET, &format!("{namespace}/{}", text(&secret["secretName"])));
            let inside = text(&mount["mountPath"]);
            let outside = format!("{}{inside}", root.path().display());
            fs::create_dir_all(&outside).unwrap();
            for (file, data) in secret["data"].as_object().unwrap() {
                let data = BASE64_STANDARD.decode(text(data)).unwrap();
                fs::write(format!("{outside}/{file}"), data).unwrap();
            }
            words.iter_mut().for_each(|word| *word = word.replace(&inside, &outside));
        }

        let port_of =
            |flag: &str| words.iter().rev().find_map(|w| w.strip_prefix(flag)?.parse().ok());
        let listeners = [
            ("--webhook-bind-address", port_of("--webhook-server-port=").unwrap_or(443)),
            ("--metrics-addr", port_of("--metrics-addr=:").unwrap()),
            (
                "--health-probe-bind-address",
                port_of("--health-probe-bind-address=:").unwrap_or(8081),
            ),
        ];
        let mut run = Command::new(COPPICE);
        run.args(&words).env_clear();
        let ports = listeners.map(|(flag, inside)| {
            let outside = free_port().unwrap();
            run.arg(format!("{flag}=127.0.0.1:{outside}"));
            (inside, outside)
        });

        let token = k.token(namespace, &text(&template["spec"]["serviceAccountName"]));
        run.env("KUBECONFIG", k.kubeconfig(&token));
        for variable in items(&container["env"]) {
            assert_eq!(variable["valueFrom"]["fieldRef"]["fieldPath"], "metadata.name");
            run.env(text(&variable["name"]), name);
        }
        let process = k.plane.supervisor().spawn(name, &mut run).unwrap();

        let mut pod = Self { template, ports: ports.into(), process, _root: root };
        for probe in ["startupProbe", "readinessProbe", "livenessProbe"] {
            let probe = &container[probe]["httpGet"];
            let (port, path) = (pod.port(&probe["port"]), text(&probe["path"]));
            eventually(|| pod.process.check().map(|()| get(port, &path).is_some()).unwrap(), true);
        }
        pod
    }

    /// As the kubelet stops it.
    pub fn terminate(self) {
        signal(&self.process, Signal::TERM);
        self.process.finish().unwrap();
    }

    /// The loopback port at which a Service's first port ends.
    pub fn behind(&self, service: &Value) -> u16 {
        for (key, value) in service["spec"]["selector"].as_object().unwrap() {
            assert_eq!(&self.template["metadata"]["labels"][key], value);
        }
        self.port(&service["spec"]["ports"][0]["targetPort"])
    }

    fn port(&self, name: &Value) -> u16 {
        let declared = named(&self.template["spec"]["containers"][0]["ports"], name);
        let open = self.ports.iter().find(|(inside, _)| declared["containerPort"] == *inside);
        open.expect("nothing listens on the container's port").1
    }
}

fn named<'a>(list: &'a Value, name: &Value) -> &'a Value {
    items(list).iter().find(|item| item["name"] == *name).unwrap()
}

pub fn get(port: u16, path: &str) -> Option<String> {
    let request = ureq::get(format!("http://127.0.0.1:{port}{path}")).config().proxy(None);
    request.build().call().ok()?.body_mut().read_to_string().ok()
}

/// The API server's only way to a Service. It never dials a cluster IP, but asks us for a tunnel,
/// and still checks the Service's name in the certificate.
pub struct Network {
    route: Arc<Mutex<Option<Route>>>,
    folder: TempDir,
}

#[derive(Clone)]
struct Route {
    service_address: String,
    loopback_port: u16,
}

impl Network {
    pub fn new() -> Self {
        let network = Self { route: Arc::default(), folder: TempDir::new().unwrap() };
        let listener = UnixListener::bind(network.folder.path().join("socket")).unwrap();
        let route = Arc::clone(&network.route);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let route = route.lock().unwrap().clone();
                thread::spawn(move || tunnel(&client, route));
            }
        });
        network
    }

    pub fn apiserver_flag(&self) -> String {
        let [socket, file] = ["socket", "egress.json"].map(|name| self.folder.path().join(name));
        let connection =
            json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": socket}}});
        let config = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        });
        fs::write(&file, config.to_string()).unwrap();
        format!("--egress-selector-config-file={}", file.display())
    }

    /// Sends new connections for the Service to this Pod.
    pub fn route(&self, service: &Value, pod: &Pod) {
        self.route_to(service, pod.behind(service));
    }

    pub fn route_to(&self, service: &Value, loopback_port: u16) {
        let spec = &service["spec"];
        *self.route.lock().unwrap() = Some(Route {
            service_address: format!("{}:{}", text(&spec["clusterIP"]), spec["ports"][0]["port"]),
            loopback_port,
        });
    }
}

fn tunnel(mut client: &UnixStream, route: Option<Route>) -> io::Result<()> {
    // The client sends nothing more until it has our answer, so the buffer swallows nothing.
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let is_asked_for =
        |route: &Route| head.contains(&format!("CONNECT {} HTTP/1.1", route.service_address));
    let Some(route) = route.filter(is_asked_for) else {
        return client.write_all(b"HTTP/1.1 503 No endpoints\r\n\r\n");
    };
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, route.loopback_port))?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = io::copy(&mut { client }, &mut &server);
            server.shutdown(Shutdown::Both)
        });
        let _ = io::copy(&mut &server, &mut { client });
        client.shutdown(Shutdown::Both)
    })
}
