//! Saves the state that a rerun, a reinstall or a rollback to HNC could not otherwise recover.
//!
//! The record is an annotation on the HNCConfiguration CRD. Only cluster administrators can write
//! there, no HNC webhook intercepts it, and it lasts as long as the objects that it describes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use coppice_api::Resource;
use coppice_client::Cluster;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    hnc::{self, Hnc},
    key_of, name_of, namespace_of, read, reference, title,
    writer::{Change, Writer},
};

const ANNOTATION: &str = "coppice.dev/record";
const VERSION: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The `args` to give a new controller Deployment.
    pub flags: Option<Vec<String>>,
    pub takeover: Option<Takeover>,
}

/// HNC's state before the takeover, which is needed to restore it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Takeover {
    pub finished: bool,
    /// The replica count of each HNC Deployment, by namespace and name.
    pub replicas: BTreeMap<String, BTreeMap<String, u64>>,
    /// HNC's webhook configurations in full, so that they can be recreated.
    pub webhooks: Vec<Value>,
}

#[derive(Serialize)]
struct Versioned<'a> {
    version: u64,
    #[serde(flatten)]
    record: &'a Record,
}

fn holder() -> Value {
    reference(&Resource::definitions(), "", &Resource::config().group_resource().to_string())
}

impl Record {
    /// Whether a takeover from HNC has begun and not finished.
    pub fn is_interrupted(&self) -> bool {
        self.takeover.as_ref().is_some_and(|takeover| !takeover.finished)
    }

    pub async fn read(cluster: &Cluster) -> Result<Self> {
        let definition = read(cluster, &holder()).await?.unwrap_or_default();
        (key_of(&definition, "annotations", ANNOTATION).map_or(Ok(Self::default()), Self::parse))
            .with_context(|| {
                format!("cannot read the annotation {ANNOTATION} of {}", title(&holder()))
            })
    }

    fn parse(annotation: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(annotation)?;
        let version = json.get("version").unwrap_or(&Value::Null);
        ensure!(version == VERSION, "it has version {version}, and this coppice knows {VERSION}");
        Ok(serde_json::from_value(json)?)
    }

    /// Applies `edit` to the record, and writes it to the cluster if it changed.
    pub async fn update(
        &mut self,
        writer: &Writer<'_>,
        edit: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let before = self.clone();
        edit(self);
        if *self == before {
            return Ok(());
        }
        let versioned = json!(Versioned { version: VERSION, record: self }).to_string();
        let annotation = (*self != Self::default()).then_some(versioned);
        let patch = json!({"metadata": {"annotations": {ANNOTATION: annotation}}});
        writer.patch(&holder(), &patch, Change::Annotated).await
    }

    /// Whether the CRD that holds the record exists. Without the CRDs, no trees are left either.
    pub async fn can_be_kept(cluster: &Cluster) -> Result<bool> {
        Ok(read(cluster, &holder()).await?.is_some())
    }
}

impl Takeover {
    /// Records HNC's state. What an earlier run recorded before deleting or scaling down is kept.
    pub fn begin(&mut self, hnc: &Hnc) {
        self.finished = false;
        for deployment in &hnc.deployments {
            let namespace = self.replicas.entry(namespace_of(deployment).into()).or_default();
            let recorded = namespace.entry(name_of(deployment).into()).or_default();
            if hnc::replicas(deployment) > 0 {
                *recorded = hnc::replicas(deployment);
            }
        }
        for configuration in hnc.webhooks.iter().map(as_manifest) {
            match self.webhooks.iter_mut().find(|old| title(old) == title(&configuration)) {
                Some(old) => *old = configuration,
                None => self.webhooks.push(configuration),
            }
        }
    }
}

fn as_manifest(stored: &Value) -> Value {
    let mut manifest = stored.clone();
    if let Some(Value::Object(metadata)) = manifest.get_mut("metadata") {
        metadata.retain(|field, _| ["name", "labels", "annotations"].contains(&field.as_str()));
    }
    manifest
}
