//! Every route to the programs, with stand-in files and a loopback server.
#![cfg(test)]

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Arc, Mutex},
    thread,
};

use coppice_sandbox::{Finder, Mirrors, Progress};
use tempfile::TempDir;

const PROGRAMS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];
const SCHEDULER: &str = "kube-scheduler";
const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

type Files = Arc<Mutex<HashMap<String, Vec<u8>>>>;

struct Machine {
    home: TempDir,
    finder: Finder,
    served: Files,
}

impl Machine {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        let served = Files::new(Mutex::new(release_files()));
        let url = serve(served.clone());
        let finder = Finder {
            folder: None,
            path: vec![home.path().join("path")],
            cache: home.path().join("cache"),
            mirrors: Mirrors {
                kubernetes: format!("{url}/k8s"),
                etcd: format!("{url}/etcd"),
                helm: format!("{url}/helm"),
            },
        };
        Self { home, finder, served }
    }

    fn put(&self, dir: &str, program: &str, text: &str) {
        let dir = self.home.path().join(dir);
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join(program), text).unwrap();
        fs::set_permissions(dir.join(program), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The contents of the etcd and kubectl that were found.
    fn find(&self) -> Result<[String; 2], String> {
        let found = self.finder.find(Progress::Hidden).map_err(|e| format!("{e:#}"))?;
        Ok([found.etcd, found.kubectl].map(|file| fs::read_to_string(file).unwrap()))
    }

    /// The contents of the kube-scheduler that was found.
    fn scheduler(&self) -> Result<String, String> {
        let binaries = self.finder.find(Progress::Hidden).unwrap();
        let found = self.finder.scheduler(&binaries, Progress::Hidden);
        Ok(fs::read_to_string(found.map_err(|e| format!("{e:#}"))?).unwrap())
    }
}

fn sha256(bytes: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    digest.as_ref().iter().map(|b| format!("{b:02x}")).collect()
}

fn kubernetes_path(program: &str) -> String {
    format!("/k8s/v1.34.3/bin/linux/{ARCH}/{program}")
}

fn etcd_path() -> String {
    format!("/etcd/v3.4.16/etcd-v3.4.16-linux-{ARCH}.tar.gz")
}

fn archive(folder: &str, members: &[&str]) -> Vec<u8> {
    let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut archive = tar::Builder::new(gzip);
    for member in members {
        let body = format!("released {member}");
        let mut header = tar::Header::new_gnu();
        header.set_size(body.len() as u64);
        archive.append_data(&mut header, format!("{folder}/{member}"), body.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn release_files() -> HashMap<String, Vec<u8>> {
    let mut files = HashMap::new();
    for program in PROGRAMS[1..].iter().chain(&[SCHEDULER]) {
        let body = format!("released {program}").into_bytes();
        files.insert(kubernetes_path(program) + ".sha256", sha256(&body).into());
        files.insert(kubernetes_path(program), body);
    }
    let helm = archive("linux", &["LICENSE", "helm"]);
    let path = format!("/helm/helm-v4.2.0-linux-{ARCH}.tar.gz");
    files.insert(format!("{path}.sha256sum"), format!("{}  helm.tar.gz\n", sha256(&helm)).into());
    files.insert(path, helm);

    let archive = archive("etcd-v3.4.16", &["etcdctl", "etcd"]);
    let sums = format!(
        "{}  etcd-v3.4.16-darwin-amd64.zip\n{}  etcd-v3.4.16-linux-{ARCH}.tar.gz\n",
        sha256(b"other"),
        sha256(&archive)
    );
    files.insert("/etcd/v3.4.16/SHA256SUMS".into(), sums.into());
    files.insert(etcd_path(), archive);
    files
}

fn serve(files: Files) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let body = files.lock().unwrap().get(path).cloned();
            let status = if body.is_some() { "200 OK" } else { "404 Not Found" };
            let body = body.unwrap_or_default();
            let length = body.len();
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\n").unwrap();
            write!(stream, "Connection: close\r\n\r\n").unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    url
}

fn entries(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).unwrap();
    entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_named_folder_comes_before_path() {
    let mut machine = Machine::new();
    PROGRAMS.iter().for_each(|p| machine.put("path", p, "from path"));
    assert_eq!(machine.find().unwrap(), ["from path", "from path"]);

    machine.put("named", "etcd", "from folder");
    machine.finder.folder = Some(machine.home.path().join("named"));
    assert_eq!(machine.find().unwrap(), ["from folder", "from path"]);
}

#[test]
fn a_named_folder_that_lacks_a_program_is_an_error() {
    let mut machine = Machine::new();
    machine.put("named", "etcd", "");
    machine.finder.folder = Some(machine.home.path().join("named"));
    assert!(machine.find().unwrap_err().ends_with("no kube-apiserver"));
}

#[test]
fn conda_comes_before_the_releases_and_a_failing_installer_is_passed_over() {
    let machine = Machine::new();
    machine.put("path", "micromamba", "#!/bin/sh\nexit 1\n");
    let conda = format!(
        r#"#!/bin/sh
        while [ "$1" != --prefix ]; do shift; done
        mkdir -p "$2/bin"
        for p in {} {SCHEDULER}; do printf %s "$3" > "$2/bin/$p"; chmod +x "$2/bin/$p"; done"#,
        PROGRAMS.join(" ")
    );
    machine.put("path", "conda", &conda);
    assert_eq!(machine.find().unwrap()[0], "kubernetes-server=1.34.3");
    assert_eq!(machine.scheduler().unwrap(), "kubernetes-server=1.34.3");
}

#[test]
fn releases_are_downloaded_once() {
    let machine = Machine::new();
    assert_eq!(machine.find().unwrap(), ["released etcd", "released kubectl"]);
    machine.served.lock().unwrap().clear();
    assert_eq!(machine.find().unwrap(), ["released etcd", "released kubectl"]);
}

#[test]
fn a_wrong_checksum_is_refused_and_nothing_is_cached() {
    for path in [kubernetes_path("kubectl"), etcd_path()] {
        let machine = Machine::new();
        machine.served.lock().unwrap().insert(path.clone(), b"tampered".into());
        let error = machine.find().unwrap_err();
        let expected = format!("{path} has the checksum {}", sha256(b"tampered"));
        assert!(error.contains(&expected), "{error}");
        assert_eq!(entries(&machine.finder.cache), ["lock"]);
    }
}

#[test]
fn when_every_route_fails_each_says_why() {
    let machine = Machine::new();
    machine.put("path", "mamba", "#!/bin/sh\necho no such channel; exit 1\n");
    machine.served.lock().unwrap().clear();
    let error = machine.find().unwrap_err();
    for expected in ["COPPICE_BIN_DIR", "404", "mamba stopped", "no such channel"] {
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_cache_without_the_scheduler_works_and_gains_it_only_when_asked() {
    let machine = Machine::new();
    PROGRAMS.iter().for_each(|p| machine.put("cache/kubernetes-1.34.3-etcd-3.4.16", p, "cached"));
    machine.put("path", SCHEDULER, "of some other version");
    assert_eq!(machine.find().unwrap(), ["cached", "cached"]);
    assert_eq!(entries(&machine.finder.cache).len(), 1);

    assert_eq!(machine.scheduler().unwrap(), "released kube-scheduler");
    machine.served.lock().unwrap().clear();
    assert_eq!(machine.scheduler().unwrap(), "released kube-scheduler");
    assert_eq!(machine.find().unwrap(), ["cached", "cached"]);
}

#[test]
fn no_scheduler_is_fetched_for_the_users_own_api_server() {
    for dir in ["named", "path"] {
        let mut machine = Machine::new();
        PROGRAMS.iter().for_each(|p| machine.put(dir, p, "mine"));
        machine.finder.folder = (dir == "named").then(|| machine.home.path().join(dir));
        let error = machine.scheduler().unwrap_err();
        assert!(error.starts_with("workloads need kube-scheduler"), "{error}");
        assert!(error.ends_with(&format!("/{dir}/kube-apiserver")), "{error}");

        machine.put(dir, SCHEDULER, "mine too");
        assert_eq!(machine.scheduler().unwrap(), "mine too");
    }
}

#[test]
fn helm_is_taken_from_path_or_else_fetched_once() {
    let machine = Machine::new();
    let helm = || fs::read_to_string(machine.finder.helm(Progress::Hidden).unwrap()).unwrap();
    assert_eq!(helm(), "released helm");
    machine.served.lock().unwrap().clear();
    assert_eq!(helm(), "released helm");
    machine.put("path", "helm", "my helm");
    assert_eq!(helm(), "my helm");
}
