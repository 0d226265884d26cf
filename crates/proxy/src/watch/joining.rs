//! Brings new parts into a watch: their objects first, and then their events.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Arc};

use coppice_api::Name;
use http::StatusCode;

use super::{
    End,
    merge::Merge,
    upstream::{self, Upstream},
};
use crate::{
    caller::Caller,
    collection::Collection,
    cursor::Cursor,
    event::Event,
    failure::{Failure, Result},
    history::{Positions, Step},
    list::{Reader, Snapshot},
    page::Envelope,
    query::Start,
    visible::Visible,
};

const PAGE_SIZE: NonZeroUsize = NonZeroUsize::MIN.saturating_add(249);

/// Parts that are being watched from one version, and of which the client knows nothing yet.
pub(super) struct Joining {
    version: u64,
    upstreams: BTreeMap<Name, Upstream>,
    visible: Arc<Visible>,
}

impl Joining {
    /// Returns `None` if the caller may list none of the namespaces.
    pub async fn open(
        caller: &Caller,
        collection: &Collection,
        visible: Arc<Visible>,
        parts: &[Name],
    ) -> Result<Option<Self>> {
        let reader = Reader { caller, collection, visible: &visible, parts };
        let version = match reader.read(None, None, NonZeroUsize::MIN).await? {
            Snapshot { version: Some(version), .. } => version,
            Snapshot { envelope: None, .. } => return Ok(None),
            Snapshot { .. } => {
                let message = format!("{} cannot be watched", collection.resource.group_resource());
                return Err(Failure::new(StatusCode::METHOD_NOT_ALLOWED, message));
            }
        };
        let parts = parts.iter().map(|part| (part.clone(), version)).collect();
        let upstreams = upstream::open_all(caller, collection, parts).await?;
        Ok(Some(Self { version, upstreams, visible }))
    }

    pub fn is_empty(&self) -> bool {
        self.upstreams.is_empty()
    }

    /// Sends an ADDED event for each object, unless `start` asks for none, and adds the parts.
    pub async fn enter(mut self, merge: &mut Merge, start: Start) -> Result<(), End> {
        let (caller, collection, version) =
            (merge.caller.clone(), Arc::clone(&merge.collection), self.version);
        let mut parts = Vec::from_iter(self.upstreams.keys().cloned());
        parts.sort_by_cached_key(|part| collection.order(part));
        let reader = Reader {
            caller: &caller,
            collection: &collection,
            visible: &self.visible,
            parts: &parts,
        };
        let object = Envelope::of_object(&collection.resource, collection.query.detail);

        let (mut positions, mut from) = (Positions::new(), None::<Cursor>);
        // An object with the snapshot's own version goes last. A client that has that version must
        // have everything, as after a list.
        let mut newest = None;
        loop {
            let Snapshot { envelope, parts, next, permits: _permits, .. } =
                reader.read(Some(version), from.as_ref(), PAGE_SIZE).await?;
            let (list, mut events) = (envelope.unwrap_or_else(|| object.clone()), Vec::new());
            for part in parts {
                part.add_to(&mut positions, version);
                for item in part.items.into_iter().filter(|_| start != Start::Now) {
                    events.push(Event::added(item, &list, &object)?);
                }
            }
            events.sort_by_key(|event| event.version);
            for event in events {
                if event.version == version && newest.is_none() {
                    newest = Some(event);
                } else {
                    merge.send(Step::SentEarly(event.version), event).await?;
                }
            }
            from = next;
            if from.is_none() {
                break;
            }
        }
        for (part, position) in positions {
            if let Some(upstream) = self.upstreams.remove(&part) {
                merge.add(part, position, upstream);
            }
        }
        if let Some(event) = newest {
            merge.send(Step::Sent(version), event).await?;
        }
        if start == Start::MarkedState {
            merge.end_initial_events(version).await
        } else {
            merge.bookmark().await
        }
    }
}
