//! Reads a published Package, with the manifests in its parts.

use anyhow::{Context, Result};
use coppice_api::{
    Name, Resource,
    json::text,
    package::{Package, Release},
};
use coppice_client::{Cluster, Path};
use coppice_core::packages::Assembly;
use serde_json::Value;

use crate::cli::read::typed;

pub(super) struct Published {
    pub release: Release,
    pub stored: Value,
    /// The namespace of the controller, if the package is shared.
    pub home: Option<Name>,
    pub objects: Vec<Value>,
}

impl Published {
    pub async fn read(cluster: &Cluster, package: &Name, version: &str) -> Result<Self> {
        let release = Release::new(package, version)?;
        let path = Path::of(&Resource::packages(), None).join(&release.name());
        let stored =
            cluster.get(path).await?.with_context(|| format!("{release} is not published"))?;
        let Package { spec, .. } = typed(&stored)?;
        let mut objects = spec.objects;
        if let Some(content) = spec.content {
            let mut assembly = Assembly::default();
            for name in &content.parts {
                let part =
                    cluster.get(Path::of(&Resource::package_parts(), None).join(name)).await?;
                assembly.add(&part.with_context(|| {
                    format!("{release} is not published in full; publish it again")
                })?)?;
            }
            objects = assembly.objects()?;
        }
        Ok(Self { release, stored, home: spec.shared.map(|it| it.namespace), objects })
    }

    /// Returns the name and the spec of each CRD.
    pub fn definitions(&self) -> impl Iterator<Item = (&str, &Value)> {
        let all = self.objects.iter().filter(|it| is_definition(it));
        all.filter_map(|it| Some((text(it, "/metadata/name"), it.get("spec")?)))
    }

    pub fn definition(&self, name: &str) -> Option<&Value> {
        self.definitions().find(|(it, _)| *it == name).map(|(_, spec)| spec)
    }

    pub fn controller(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(|it| !is_definition(it))
    }
}

fn is_definition(object: &Value) -> bool {
    *text(object, "/kind") == *Resource::definitions().kind
}
