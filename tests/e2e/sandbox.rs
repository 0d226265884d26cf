//! `coppice sandbox`, as a new user meets it.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::harness::*;

/// A copy of the binary with no plugin beside it, and a folder for its temporary files.
struct Machine {
    home: TempDir,
    tmp: PathBuf,
}

impl Machine {
    fn new() -> Self {
        let home = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fs::hard_link(COPPICE, home.path().join("coppice")).unwrap();
        let tmp = home.path().join("it's temporary");
        fs::create_dir(&tmp).unwrap();
        Self { home, tmp }
    }

    fn sandbox(&self, args: &[&str]) -> Command {
        let mut command = Command::new(self.home.path().join("coppice"));
        command.arg("sandbox").args(args).env("TMPDIR", &self.tmp).stdin(Stdio::null());
        command
    }

    /// Starts a sandbox and returns what it prints up to a line that holds `last`.
    fn start(&self, args: &[&str], last: &str) -> (Child, String) {
        let mut child =
            self.sandbox(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (mut stdout, mut printed) =
            (BufReader::new(child.stdout.as_mut().unwrap()), String::new());
        while !printed.contains(last) {
            assert_ne!(stdout.read_line(&mut printed).unwrap(), 0, "it ended after {printed:?}");
        }
        (child, printed)
    }

    /// The names of the processes that descend from a sandbox of ours, which pass on its TMPDIR.
    fn processes(&self) -> Vec<String> {
        let ours = format!("TMPDIR={}\0", self.tmp.display());
        let read = |process: &Path, file: &str| {
            Some(String::from_utf8_lossy(&fs::read(process.join(file)).ok()?).into_owned())
        };
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let found =
            all.filter(|process| read(process, "environ").is_some_and(|env| env.contains(&ours)));
        found.filter_map(|process| Some(read(&process, "comm")?.trim().to_owned())).collect()
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.tmp).unwrap().count()
    }
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn the_printed_lines_work_and_ctrl_c_removes_everything() {
    let machine = Machine::new();
    let (mut sandbox, printed) = machine.start(&[], "Ctrl-C");
    assert_contains(
        &printed,
        "acme\n├── [s] acme-platform\n└── [s] acme-shop\n    ├── [s] acme-shop-dev\n",
    );

    let is_command =
        |line: &&str| ["export ", "kubectl ", "coppice "].iter().any(|word| line.starts_with(word));
    let script = printed.lines().filter(is_command).collect::<Vec<_>>().join("\n");
    let script = format!(
        "{script}
        kubectl wait subns/acme-shop-test -n acme-shop --for=condition=Ready --timeout=120s
        kubectl wait tenant/research --for=jsonpath='{{.status.size}}'=2 --timeout=120s
        kubectl get rolebinding auditors -n acme-shop-test -o jsonpath='{{.metadata.labels}}'"
    );
    let shown = output(Command::new("sh").args(["-ec", &script]).env("HOME", machine.home.path()))
        .success();
    assert_contains(&shown, r#""hnc.x-k8s.io/inherited-from":"acme"}"#);

    kill_process(Pid::from_child(&sandbox), Signal::INT).unwrap();
    assert_eq!(sandbox.wait().unwrap().code(), Some(0));
    eventually(|| machine.processes(), [""; 0]);
    assert_eq!(machine.files(), 0);
}

#[test]
fn a_command_has_standard_output_to_itself_and_gives_the_exit_status() {
    let machine = Machine::new();
    let script =
        "kubectl hns tree acme-platform; kubectl delete rolebinding sre -n acme-shop; exit 7";
    let Output { code, stdout, stderr } = output(&mut machine.sandbox(&["--", "sh", "-c", script]));
    assert_eq!((code, stdout.as_str()), (Some(7), "acme-platform\n"), "{stderr}");
    assert_contains(&stderr, "Starting Kubernetes");
    assert_contains(&stderr, "cannot delete object propagated from namespace");
    assert_eq!(machine.files(), 0);
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn workloads_get_pods_and_no_process_outlives_a_sigkill() {
    let machine = Machine::new();
    let script = "kubectl create deployment web -n acme-shop --image nginx
        kubectl rollout status deployment/web -n acme-shop --timeout=120s
        sleep 300 & echo started; wait";
    let (mut sandbox, printed) =
        machine.start(&["--workloads", "--", "sh", "-ec", script], "started");
    assert_contains(&printed, r#"deployment "web" successfully rolled out"#);
    for name in ["etcd", "kube-apiserver", "kube-controller", "kube-scheduler", "coppice", "sleep"]
    {
        eventually(|| machine.processes().contains(&name.to_owned()), true);
    }
    sandbox.kill().unwrap();
    sandbox.wait().unwrap();
    eventually(|| (machine.processes(), machine.files()), (vec![], 0));
}
