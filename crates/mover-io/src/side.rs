//! Reads and patches the source or the target cluster, and retries transient errors.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use coppice_api::{Name, Resource, json::text};
use coppice_client::{ApiError, Cluster, Detail, Path};
use coppice_mover::{Catalog, Definition, Kind, Object, Place, Reach, Snapshot};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tokio::time::sleep;

const LANES: usize = 32;
/// With more namespaces than this, one cluster-wide list is cheaper than a list in each.
const MAX_LISTED_SINGLY: usize = 16;
/// With their jitter, the ten pauses add up to about half a minute.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(70))
    .with_max_delay(Duration::from_millis(3300))
    .with_jitter()
    .with_max_times(10);
const MANAGER: &str = "coppice-move";

#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub cluster: &'a Cluster,
    pub role: &'static str,
}

pub(crate) fn collection(place: &Place) -> Path {
    Path::of(&place.resource, place.namespace.as_deref())
}

pub(crate) fn path(place: &Place) -> Path {
    collection(place).join(&place.name)
}

/// Adds the field manager, and strict validation so that unknown fields are not silently dropped.
pub(crate) fn for_writing(path: Path) -> Path {
    path.with("fieldManager", MANAGER).with("fieldValidation", "Strict")
}

pub(crate) async fn back_off(attempt: u32) {
    sleep(BACKOFF.without_max_times().build().nth(attempt as usize).unwrap_or_default()).await;
}

/// Retries a request while its error is transient, or is one that `may_pass` accepts.
pub(crate) async fn persist<T>(
    may_pass: fn(u16, &str) -> bool,
    request: impl AsyncFn() -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let is_worth_repeating = |error: &ApiError| match error {
        ApiError::NoAnswer(_) | ApiError::Refused { code: 408 | 429 | 500.., .. } => true,
        ApiError::Refused { code, message } => may_pass(*code, message),
    };
    (|| request()).retry(BACKOFF).when(is_worth_repeating).await
}

pub(crate) fn never(_: u16, _: &str) -> bool {
    false
}

/// Runs `work` on the items concurrently, and stops at the first error. Results are unordered.
pub(crate) async fn concurrently<T, R>(
    items: impl IntoIterator<Item = T>,
    work: impl AsyncFn(T) -> Result<R>,
) -> Result<Vec<R>> {
    stream::iter(items).map(|item| work(item)).buffer_unordered(LANES).try_collect().await
}

impl Side<'_> {
    pub async fn get(self, path: Path) -> Result<Option<Value>> {
        (persist(never, async || self.cluster.get(path.clone()).await).await)
            .with_context(|| format!("cannot read {path} in the {}", self.role))
    }

    pub async fn read(self, kind: &Arc<Kind>, place: &Place) -> Result<Option<Object>> {
        self.get(path(place)).await?.map(|json| object(kind, json)).transpose()
    }

    pub async fn patch(self, path: Path, patch: &Value) -> Result<Value, ApiError> {
        let path = for_writing(path);
        persist(never, async || self.cluster.merge_patch(path.clone(), patch).await).await
    }

    /// Returns the UID of `kube-system`, which identifies the cluster whichever address is used.
    pub async fn identity(self) -> Result<Name> {
        let system = self.get(Path::of(&Resource::namespaces(), None).join("kube-system")).await?;
        let system = system.with_context(|| format!("the {} has no kube-system", self.role))?;
        Ok(text(&system, "/metadata/uid").into())
    }

    pub async fn catalog(self, preferred: &BTreeSet<Resource>) -> Result<Catalog> {
        let read = async || {
            let (mut definitions, all) = (Vec::new(), Path::of(&Resource::definitions(), None));
            self.cluster
                .list(all, Detail::Whole, |crd| definitions.push(Definition::read(&crd)))
                .await?;
            Ok(Catalog::new(&self.cluster.api_groups().await?, &definitions))
        };
        let mut catalog = (persist(never, read).await)
            .with_context(|| format!("cannot find out which kinds the {} has", self.role))?;
        catalog.prefer(preferred);
        Ok(catalog)
    }

    /// Lists the objects that a move needs. `namespaces` gets those of the kinds that are listed
    /// cluster-wide, and returns the namespaces to list the other kinds in, or `None` for all.
    pub async fn survey(
        self,
        catalog: &Catalog,
        namespaces: impl FnOnce(&[Object]) -> Option<BTreeSet<Name>>,
    ) -> Result<Snapshot> {
        let mut snapshot =
            Snapshot { unavailable: catalog.unavailable.clone(), ..Snapshot::default() };
        self.list_into(&mut snapshot, catalog.kinds(Reach::Everywhere).map(|kind| (kind, None)))
            .await?;
        let (mut chosen, everywhere) = (namespaces(&snapshot.objects), snapshot.objects.len());
        if let Some(chosen) = chosen.as_mut().filter(|_| snapshot.unlisted.is_empty()) {
            let existing =
                snapshot.objects.iter().filter(|it| it.kind.resource.plural == "namespaces");
            *chosen =
                existing.map(Object::name).filter(|name| chosen.contains(*name)).cloned().collect();
        }
        let scopes: Vec<Option<&Name>> = match &chosen {
            Some(few) if few.len() <= MAX_LISTED_SINGLY => few.iter().map(Some).collect(),
            _ => vec![None],
        };
        let lists = catalog
            .kinds(Reach::Selection)
            .flat_map(|kind| scopes.iter().map(move |&it| (kind, it)));
        self.list_into(&mut snapshot, lists).await?;
        if let Some(chosen) = &chosen {
            let is_elsewhere = |object: &mut Object| !chosen.contains(&object.address.namespace);
            snapshot.objects.extract_if(everywhere.., is_elsewhere).for_each(drop);
        }
        Ok(snapshot)
    }

    pub async fn list_into(
        self,
        snapshot: &mut Snapshot,
        lists: impl Iterator<Item = (&Arc<Kind>, Option<&Name>)>,
    ) -> Result<()> {
        let list = async |(kind, namespace): (&Arc<Kind>, Option<&Name>)| {
            let read = async || {
                let (mut items, all) =
                    (Vec::new(), Path::of(&kind.resource, namespace.map(Name::as_str)));
                let take = |mut page: Value| {
                    items.extend(
                        page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take),
                    );
                };
                self.cluster.pages(all, Detail::Whole, take).await.map(|_| items)
            };
            // Restart on 410, which means that the list's continue token has expired.
            (kind.clone(), persist(|code, _| code == 410, read).await)
        };
        let mut results = stream::iter(lists).map(list).buffered(LANES / 4);
        while let Some((kind, result)) = results.next().await {
            match result {
                Ok(pages) => {
                    for json in pages.into_iter().flatten() {
                        snapshot.objects.push(object(&kind, json)?);
                    }
                }
                Err(ApiError::Refused { code: 404, .. }) => {}
                Err(ApiError::Refused { message, .. }) => {
                    snapshot.unlisted.push((kind.resource.clone(), message))
                }
                Err(silence) => {
                    return Err(anyhow!("the {} does not answer: {silence}", self.role));
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn object(kind: &Arc<Kind>, json: Value) -> Result<Object> {
    Object::new(kind.clone(), json).map_err(|why| anyhow!(why))
}
