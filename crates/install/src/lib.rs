//! Installs Coppice, takes over from HNC, diagnoses an installation and uninstalls it.
//!
//! Every step reads the cluster's state first, so an interrupted command can be run again.

mod definitions;
mod deployed;
mod doctor;
mod flags;
mod helm;
mod hnc;
mod home;
mod manifests;
mod record;
mod takeover;
mod traces;
mod uninstall;
mod writer;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use coppice_api::{
    ConfigSpec, Mode, Name, Resource,
    json::{elements, text},
    keys,
};
use coppice_client::{Cluster, Detail, Path};
use coppice_core::ApiKind;
use coppice_operator::{RunOptions, discover, read_all};
use coppice_policy::{CONFIG_ANNOTATION, Inputs, Rule, WebhookUrl};
use serde::Deserialize;
use serde_json::{Value, json};

pub use deployed::{deployed_config, deployed_settings};
pub use doctor::{Check, Finding, doctor};
use hnc::Hnc;
pub use hnc::refuse_to_run_beside_hnc;
use home::Release;
pub use manifests::{manifests, manifests_with};
use record::Record;
pub use takeover::take_over;
pub use uninstall::{Successor, uninstall};
pub use writer::{Change, Effect, Report, Writer};

const DEPLOYMENT: &str = "coppice";
const CONTAINER: &str = "/spec/template/spec/containers/0";

/// Where and how to install the controller.
#[derive(Clone, Debug)]
pub struct Installation {
    /// The namespace for the controller's ServiceAccount and other namespaced objects.
    pub namespace: Name,
    /// Whether the controller runs in the cluster or outside it.
    pub placement: Placement,
}

/// Where the controller runs.
#[derive(Clone, Debug)]
pub enum Placement {
    /// The controller runs in the cluster, as a Deployment.
    Deployment {
        /// The container image of the controller.
        image: String,
    },
    /// The controller runs outside the cluster, and serves its webhooks at this URL.
    Outside(WebhookUrl),
}

/// A function that parses flags as `coppice run` does.
pub type FlagParser = fn(&[String]) -> Result<RunOptions>;

/// Applies everything that the controller needs. Waits for the CRDs, but not for the controller.
///
/// Returns the flags that the controller should run with.
pub async fn install(
    writer: &Writer<'_>,
    installation: &Installation,
    parse: FlagParser,
) -> Result<Vec<String>> {
    install_with(writer, installation, &[], parse).await
}

/// Works like [`install`], and sets these flags of the controller, each written `--name=value`.
pub async fn install_with(
    writer: &Writer<'_>,
    installation: &Installation,
    set: &[String],
    parse: FlagParser,
) -> Result<Vec<String>> {
    let cluster = writer.cluster;
    let record = Record::read(cluster).await?;
    let hnc = Hnc::find(cluster, &record).await?;
    if let Some(obstacle) = unfinished_with(&hnc, &record) {
        bail!("{obstacle}");
    }
    let release = home::confirm(cluster, &installation.namespace).await?;
    home::check_is_no_teams(cluster, &installation.namespace).await?;
    if record.takeover.is_none() && !hnc.deployments.is_empty() {
        writer.note("HNC is stopped, and only --take-over carries its flags over");
    }

    let flags = deployed_flags(cluster, &installation.namespace).await?;
    let flags = flags::overridden(flags.or(record.flags).unwrap_or_default(), set);
    if let (Some(Release { name, .. }), [flag, ..]) = (&release, set) {
        bail!("Helm's release {name} holds the controller's flags, so set {flag} in its values");
    }
    let mut rules = Rules::read(cluster, installation).await?;
    if rules.are_new() {
        let options = installation.options(&flags::sort(&flags).carried, parse)?;
        rules.tune(&options, &propagated_kinds(cluster).await?);
    }
    let mut objects = installation.objects(&flags)?;
    if let Some(Release { namespace, name }) = release {
        objects.clear();
        writer.note(&format!("Helm's release {name} in {namespace} holds the rest, and only the admission rules are restored"));
    }
    for object in &objects {
        writer.apply(object).await?;
    }
    rules.apply(writer).await?;
    definitions::wait_until_served(writer, &objects).await?;
    Ok(flags)
}

fn unfinished_with(hnc: &Hnc, record: &Record) -> Option<String> {
    if let Some(obstacle) = hnc.obstacle() {
        return Some(obstacle);
    }
    let advice = "a takeover from HNC was interrupted; `coppice install --take-over` finishes it";
    record.is_interrupted().then(|| advice.to_owned())
}

/// Describes an installed HNC or an interrupted takeover, if there is one.
pub(crate) async fn trouble_with_hnc(cluster: &Cluster) -> Result<Option<String>> {
    let record = Record::read(cluster).await?;
    Ok(unfinished_with(&Hnc::find(cluster, &record).await?, &record))
}

/// Returns why the controller must not start, if HNC could write the same objects.
pub(crate) async fn running_hnc(cluster: &Cluster) -> Result<Option<String>> {
    let hnc = Hnc::find(cluster, &Record::read(cluster).await?).await?;
    Ok(hnc.obstacle().filter(|_| hnc.can_act()))
}

/// The image of Coppice's Deployment, if there is one.
pub async fn deployed_image(cluster: &Cluster, namespace: &str) -> Result<Option<String>> {
    let deployment =
        read(cluster, &reference(&Resource::deployments(), namespace, DEPLOYMENT)).await?;
    Ok(deployment.map(|deployment| text(&deployment, &format!("{CONTAINER}/image")).to_owned()))
}

impl Installation {
    /// Returns every object to install, except the admission rules.
    fn objects(&self, flags: &[String]) -> Result<Vec<Value>> {
        let mut objects = manifests::fixed(self)?;
        let containers = objects.iter_mut().filter_map(|object| object.pointer_mut(CONTAINER));
        for container in containers.filter(|_| !flags.is_empty()) {
            json_patch::merge(container, &json!({"args": flags}));
        }
        Ok(objects)
    }

    fn options(&self, flags: &[String], parse: FlagParser) -> Result<RunOptions> {
        parse(&[&[format!("--namespace={}", self.namespace)], flags].concat())
    }
}

/// The admission rules that a cluster holds, and what they should be built from.
struct Rules {
    stored: Vec<(Rule, Value)>,
    inputs: Inputs,
}

impl Rules {
    async fn read(cluster: &Cluster, installation: &Installation) -> Result<Self> {
        let stored = (read_all(cluster).await).context("cannot read the admission rules")?;
        let mut inputs = Inputs::recover(&installation.namespace, &stored);
        if let Placement::Outside(url) = &installation.placement {
            inputs.url = Some(url.clone());
        }
        Ok(Self { stored, inputs })
    }

    /// Whether no stored rule records a config yet. A recorded config is kept, since the controller
    /// maintains it and knows its own flags.
    fn are_new(&self) -> bool {
        !self
            .stored
            .iter()
            .any(|(_, object)| key_of(object, "annotations", CONFIG_ANNOTATION).is_some())
    }

    fn tune(&mut self, options: &RunOptions, kinds: &[(Arc<ApiKind>, Mode)]) {
        self.inputs.config.set_flags(&options.settings, options.quota_failure_policy);
        self.inputs.config.set_kinds(kinds.iter().map(|(kind, _)| kind.resource.group_resource()));
    }

    async fn apply(&self, writer: &Writer<'_>) -> Result<()> {
        let Self { stored, inputs } = self;
        for rule in Rule::all() {
            let object = rule.object(inputs);
            // Skip a rule that is up to date, since applying it would only change `managedFields`.
            if stored.iter().any(|(r, s)| *r == rule && rule.corrected(s, inputs).is_none()) {
                writer.report(&object, Change::Unchanged);
            } else {
                writer.apply(&object).await?;
            }
        }
        Ok(())
    }
}

/// The `args` of Coppice's Deployment, if there is one.
async fn deployed_flags(cluster: &Cluster, namespace: &str) -> Result<Option<Vec<String>>> {
    let deployment =
        read(cluster, &reference(&Resource::deployments(), namespace, DEPLOYMENT)).await?;
    Ok(deployment.map(|deployment| strings(&deployment, &format!("{CONTAINER}/args"))))
}

async fn propagated_kinds(cluster: &Cluster) -> Result<Vec<(Arc<ApiKind>, Mode)>> {
    let config = read(cluster, &reference(&Resource::config(), "", keys::CONFIG_NAME)).await?;
    let spec = config.and_then(|config| ConfigSpec::deserialize(config.get("spec")?).ok());
    let catalog = discover(cluster).await.context("cannot learn which kinds the server has")?;
    Ok(catalog.propagated(&spec.unwrap_or_default().resources))
}

/// Builds a stub that identifies an object. Pass an empty namespace for a cluster-scoped one.
fn reference(resource: &Resource, namespace: &str, name: &str) -> Value {
    let metadata = json!({"namespace": Name::non_empty(namespace), "name": name});
    json!({"apiVersion": resource.api_version(), "kind": resource.kind, "metadata": metadata})
}

/// Returns an object's API path. Every kind used here has a regular plural.
fn path_of(object: &Value) -> Path {
    let (api_version, kind) = (text(object, "/apiVersion"), text(object, "/kind"));
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let singular = kind.to_lowercase();
    let plural = match singular.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None => format!("{singular}s"),
    };
    let namespace = Name::non_empty(namespace_of(object));
    let resource = Resource::new(group, version, &plural, kind);
    Path::of(&resource, namespace.as_deref()).join(name_of(object))
}

async fn read(cluster: &Cluster, object: &Value) -> Result<Option<Value>> {
    (cluster.get(path_of(object)).await).with_context(|| format!("cannot read {}", title(object)))
}

/// Lists objects and sets their `apiVersion` and `kind`. A kind that is not served has no objects.
async fn list(
    cluster: &Cluster,
    resource: &Resource,
    namespace: Option<&str>,
    detail: Detail,
) -> Result<Vec<Value>> {
    list_at(cluster, resource, Path::of(resource, namespace), detail).await
}

async fn list_at(
    cluster: &Cluster,
    resource: &Resource,
    path: Path,
    detail: Detail,
) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    let about = json!({
        "apiVersion": resource.api_version(),
        "kind": resource.kind,
        "metadata": {"managedFields": null},
    });
    let keep = |mut item: Value| {
        json_patch::merge(&mut item, &about);
        items.push(item);
    };
    match cluster.list(path, detail, keep).await {
        Err(error) if error.code() != Some(404) => {
            Err(error).with_context(|| format!("cannot list {}", resource.group_resource()))
        }
        _ => Ok(items),
    }
}

fn name_of(object: &Value) -> &str {
    text(object, "/metadata/name")
}

fn namespace_of(object: &Value) -> &str {
    text(object, "/metadata/namespace")
}

/// Returns the value of a label or annotation. `field` is `labels` or `annotations`.
fn key_of<'a>(object: &'a Value, field: &str, key: &str) -> Option<&'a str> {
    object.get("metadata")?.get(field)?.get(key)?.as_str()
}

fn strings(json: &Value, pointer: &str) -> Vec<String> {
    elements(json, pointer).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn title(object: &Value) -> String {
    let (kind, name) = (text(object, "/kind"), name_of(object));
    match namespace_of(object) {
        "" => format!("{kind} {name}"),
        namespace => format!("{kind} {namespace}/{name}"),
    }
}
