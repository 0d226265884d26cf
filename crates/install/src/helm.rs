//! Keeps Helm from deleting the CRDs along with HNC's release.
//!
//! `helm upgrade` looks for `helm.sh/resource-policy` on the live object, but `helm uninstall`
//! looks only in the manifest stored with the release. The annotation must therefore be in both.

use std::{
    collections::BTreeSet,
    io::{Read, Write},
};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_api::{Resource, json::text};
use coppice_client::Detail;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use crate::{
    definitions::is_definition,
    key_of, list, name_of, read, title,
    writer::{Change, Writer},
};

const POLICY: &str = "helm.sh/resource-policy";
const SEPARATOR: &str = "\n---\n";

/// The release that an object belongs to, as a namespace and a name.
pub(crate) fn release_of(object: &Value) -> Option<(&str, &str)> {
    let annotation = |key: &str| key_of(object, "annotations", key);
    annotation("meta.helm.sh/release-namespace").zip(annotation("meta.helm.sh/release-name"))
}

fn is_kept(object: &Value) -> bool {
    key_of(object, "annotations", POLICY) == Some("keep")
}

fn keeping() -> Value {
    json!({"metadata": {"annotations": {POLICY: "keep"}}})
}

/// Returns each object to patch, with its patch. This writes nothing, so an unreadable release
/// fails the takeover before HNC is stopped.
pub(crate) async fn edits_to_keep(
    writer: &Writer<'_>,
    definitions: &[Value],
) -> Result<Vec<(Value, Value, Change)>> {
    let (mut releases, mut edits) = (BTreeSet::new(), Vec::new());
    for definition in definitions {
        let stored = read(writer.cluster, definition).await?.unwrap_or_default();
        if let Some((namespace, name)) = release_of(&stored) {
            releases.insert((namespace.to_owned(), name.to_owned()));
            if !is_kept(&stored) {
                edits.push((definition.clone(), keeping(), Change::Annotated));
            }
        }
    }

    let secrets = Resource::secrets();
    for (namespace, name) in &releases {
        let mut revisions = list(writer.cluster, &secrets, Some(namespace), Detail::Whole).await?;
        revisions.retain(|secret| {
            text(secret, "/type") == "helm.sh/release.v1"
                && key_of(secret, "labels", "name") == Some(name)
        });
        if revisions.is_empty() {
            writer.note(&format!(
                "Helm's release {name} owns the CRDs and is stored in no Secret: \
                 `helm uninstall` would delete every tree"
            ));
        }
        for secret in &revisions {
            let edited = (edit_release(text(secret, "/data/release"), definitions))
                .with_context(|| format!("cannot read Helm's release in the {}", title(secret)))?;
            if let Some(release) = edited {
                let seen = json!({"resourceVersion": text(secret, "/metadata/resourceVersion")});
                let patch = json!({"metadata": seen, "data": {"release": release}});
                edits.push((secret.clone(), patch, Change::Configured));
            }
        }
    }
    Ok(edits)
}

/// Annotates the CRDs in a stored release, or returns `None` if it needs no change. A release is
/// gzipped JSON, base64-encoded once by Helm and again by the Secret.
fn edit_release(encoded: &str, definitions: &[Value]) -> Result<Option<String>> {
    let (zipped, mut json) =
        (BASE64_STANDARD.decode(BASE64_STANDARD.decode(encoded)?)?, Vec::new());
    GzDecoder::new(zipped.as_slice()).read_to_end(&mut json)?;
    let mut release: Value = serde_json::from_slice(&json)?;

    let manifest = text(&release, "/manifest");
    let documents = manifest.split(SEPARATOR).map(|document| edit_document(document, definitions));
    let edited = documents.collect::<Result<Vec<_>>>()?.join(SEPARATOR);
    if edited == manifest {
        return Ok(None);
    }
    json_patch::merge(&mut release, &json!({"manifest": edited}));
    let mut zipped = GzEncoder::new(Vec::new(), Compression::best());
    zipped.write_all(release.to_string().as_bytes())?;
    Ok(Some(BASE64_STANDARD.encode(BASE64_STANDARD.encode(zipped.finish()?))))
}

fn edit_document(document: &str, definitions: &[Value]) -> Result<String> {
    // Parse only the documents that could be one of these CRDs.
    if document.contains(&Resource::definitions().kind)
        && definitions.iter().any(|definition| document.contains(name_of(definition)))
    {
        let mut object: Value = serde_saphyr::from_str(document)?;
        let is_ours = definitions.iter().any(|definition| name_of(definition) == name_of(&object));
        if is_definition(&object) && is_ours && !is_kept(&object) {
            json_patch::merge(&mut object, &keeping());
            return Ok(serde_saphyr::to_string(&object)?);
        }
    }
    Ok(document.to_owned())
}
