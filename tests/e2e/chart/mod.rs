//! The Helm chart: what it renders, and what becomes of that in a cluster.

mod image;
mod node;
mod release;
mod rendering;

use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use coppice_sandbox::{Finder, Progress};
use tempfile::TempDir;

use crate::harness::*;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/coppice");

pub fn helm_program() -> &'static PathBuf {
    static HELM: LazyLock<PathBuf> =
        LazyLock::new(|| Finder::from_env().helm(Progress::Hidden).unwrap());
    &HELM
}

/// Helm, cut off from the settings and the clusters of whoever runs the tests.
pub struct Helm {
    home: TempDir,
    kubeconfig: PathBuf,
}

impl Helm {
    pub fn offline() -> Self {
        let home = TempDir::new().unwrap();
        Self { kubeconfig: home.path().join("no-kubeconfig"), home }
    }

    pub fn on(cluster: &Cluster) -> Self {
        Self { kubeconfig: cluster.plane.kubeconfig(), ..Self::offline() }
    }

    pub fn run(&self, args: &[&str]) -> Output {
        let mut helm = Command::new(helm_program());
        helm.env_clear().env("HOME", self.home.path()).env("KUBECONFIG", &self.kubeconfig);
        output(helm.args(args))
    }

    fn with_values(&self, args: &[&str], values: &Value) -> Output {
        let file = self.home.path().join("values.json");
        fs::write(&file, values.to_string()).unwrap();
        self.run(&[args, &["--values", file.to_str().unwrap()]].concat())
    }

    fn template(&self, chart: &str, namespace: &str, values: &Value) -> Output {
        // Without a cluster, some builds of Helm assume a Kubernetes that is too old.
        let args =
            ["template", "coppice", chart, "--namespace", namespace, "--kube-version=1.31.0"];
        self.with_values(&args, values)
    }

    pub fn render(&self, chart: &str, namespace: &str, values: &Value) -> Vec<Value> {
        documents(&self.template(chart, namespace, values).success())
    }
}

pub fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

/// Like `Service/coppice-webhook`.
fn title(object: &Value) -> String {
    format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"]))
}

#[track_caller]
pub fn find<'a>(objects: &'a [Value], wanted: &str) -> &'a Value {
    objects.iter().find(|object| title(object) == wanted).expect(wanted)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}

#[track_caller]
fn assert_failed(output: Output, reason: &str) {
    assert_contains(&output.stderr, reason);
    assert_eq!(output.code, Some(1), "{output:?}");
}
