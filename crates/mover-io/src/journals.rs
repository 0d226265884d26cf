//! Stores a move's journal in ConfigMaps.
//!
//! The head ConfigMap holds the start of the journal, and names the parts that hold the rest. A
//! save creates new parts and then updates the head with a resourceVersion precondition. So it is
//! atomic, and a process that takes over a move stops the earlier one.

use anyhow::{Context, Result, bail, ensure};
use coppice_api::{Name, Resource, json::text, keys};
use coppice_client::{ApiError, Detail, Path};
use coppice_mover::Journal;
use serde_json::{Value, json};

use crate::side::{Side, never, persist};

/// The bytes of journal in one ConfigMap, well within the limit of 1 MiB.
const PART_SIZE: usize = 700_000;

pub(crate) struct Journals<'a> {
    pub side: Side<'a>,
    pub namespace: &'a Name,
}

pub(crate) struct Kept {
    pub journal: Journal,
    /// The head ConfigMap as last stored, or `None` before the first save.
    head: Option<Value>,
}

impl Journals<'_> {
    fn folder(&self) -> Path {
        Path::of(&Resource::config_maps(), Some(self.namespace))
    }

    pub async fn all(&self) -> Result<Vec<Kept>> {
        let list = async || {
            let (mut heads, path) =
                (Vec::new(), self.folder().with("labelSelector", keys::JOURNAL));
            self.side
                .cluster
                .list(path, Detail::Whole, |head| heads.push(head))
                .await
                .map(|_| heads)
        };
        let heads = (persist(never, list).await).with_context(|| {
            format!("cannot look for journals in namespace {:?}", self.namespace)
        })?;
        let mut all = Vec::new();
        for head in heads {
            let name = text(&head, "/metadata/name");
            let mut content = text(&head, "/data/journal").to_owned();
            for part in text(&head, "/data/parts").split_whitespace() {
                let stored = self.side.get(self.folder().join(part)).await?;
                let stored = stored
                    .with_context(|| format!("the journal {name} has lost its part {part}"))?;
                content.push_str(text(&stored, "/data/journal"));
            }
            let journal = Journal::decode(&content)
                .with_context(|| format!("the journal {}/{name}", self.namespace))?;
            all.push(Kept { journal, head: Some(head) });
        }
        Ok(all)
    }

    /// Stores a new journal. It is small enough to need no parts, which could have no owner yet.
    pub async fn begin(&self, journal: Journal) -> Result<Kept> {
        let mut kept = Kept { journal, head: None };
        self.save(&mut kept).await?;
        Ok(kept)
    }

    pub async fn save(&self, kept: &mut Kept) -> Result<()> {
        let (name, serial) =
            (Journal::name(&kept.journal.request), format!("{:08x}", fastrand::u32(..)));
        let content = serde_json::to_string(&kept.journal)?;
        let (first, mut rest) = content.split_at(content.floor_char_boundary(PART_SIZE));
        let old = |field: &str| {
            kept.head.as_ref().map(|head| text(head, &format!("/metadata/{field}")).to_owned())
        };
        let mut parts = Vec::new();
        while !rest.is_empty() {
            let (chunk, part);
            (chunk, rest) = rest.split_at(rest.floor_char_boundary(PART_SIZE));
            part = format!("{name}.{serial}-{}", parts.len() + 1);
            // The owner reference lets the garbage collector delete the parts with the head.
            let owner =
                json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": old("uid")});
            let metadata = json!({"name": part, "ownerReferences": [owner]});
            self.put(&json!({"metadata": metadata, "data": {"serial": serial, "journal": chunk}}))
                .await?;
            parts.push(part);
        }
        let metadata = json!({
            "name": name, "labels": {keys::JOURNAL: "true"}, "uid": old("uid"), "resourceVersion": old("resourceVersion"),
        });
        let data = json!({"serial": serial, "parts": parts.join(" "), "journal": first});
        kept.head = Some(self.put(&json!({"metadata": metadata, "data": data})).await?);
        Ok(())
    }

    async fn put(&self, object: &Value) -> Result<Value> {
        let (cluster, name) = (self.side.cluster, text(object, "/metadata/name"));
        let write = async || match text(object, "/metadata/uid") {
            "" => cluster.create(self.folder(), object).await,
            _ => cluster.update(self.folder().join(name), object).await,
        };
        match persist(never, write).await {
            Err(ApiError::Refused { code: 404 | 409, message }) => {
                // The conflict may be with our own first attempt, whose response was lost.
                let stored = self.side.get(self.folder().join(name)).await?;
                match stored.filter(|it| text(it, "/data/serial") == text(object, "/data/serial")) {
                    Some(stored) => Ok(stored),
                    None => bail!(
                        "cannot write the journal, which another process may have taken over: {message}"
                    ),
                }
            }
            written => written
                .with_context(|| format!("cannot write the journal in the {}", self.side.role)),
        }
    }

    pub async fn close(&self, kept: &Kept) -> Result<()> {
        let head = kept.head.as_ref().context("the journal was never stored")?;
        let [name, uid] = ["/metadata/name", "/metadata/uid"].map(|at| text(head, at));
        let options = json!({"preconditions": {"uid": uid}});
        let delete = async || self.side.cluster.delete(self.folder().join(name), &options).await;
        if let Err(error) = persist(never, delete).await {
            ensure!(matches!(error.code(), Some(404 | 409)), "cannot delete the journal: {error}");
        }
        Ok(())
    }
}
