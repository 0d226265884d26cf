//! Merges the parts' events into one watch, and follows the parts that come and go.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use coppice_api::Name;
use futures_util::{
    StreamExt,
    future::try_join_all,
    stream::{AbortHandle, Abortable, BoxStream, SelectAll, abortable},
};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout_at},
};

use super::{
    End, LOST_ACCESS, UNKNOWN_VERSION, client::Client, joining::Joining, upstream::Upstream,
};
use crate::{
    caller::Caller,
    collection::Collection,
    event::{Event, Type},
    failure::{Failure, Result},
    history::{Key, Position, Step, TrailId},
    page::Envelope,
    part::{Delivery, Fate, Part},
    query::Start,
    visible::Visible,
};

/// How often the caller's namespaces are asked for.
const POLL: Duration = Duration::from_secs(2);
/// The longest pause before a namespace that has refused is tried again.
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// How long events are gathered and sorted. Headlamp drops an event that is older than the last.
const GATHERING: Duration = Duration::from_millis(25);
const MAX_GATHERED_BYTES: usize = 4 << 20;
/// The term of a watch that asks for none or for more, which is also the API server's longest.
const MAX_TERM: Duration = Duration::from_secs(3_600);

type Received = Result<(Name, Event), End>;

pub(super) struct Merge {
    pub caller: Caller,
    pub collection: Arc<Collection>,
    client: Client,
    start: Start,
    parts: BTreeMap<Name, (Part, AbortHandle)>,
    events: SelectAll<Abortable<BoxStream<'static, Received>>>,
    /// The parts that have refused: when each first did, and when it is tried again.
    refused: BTreeMap<Name, (Instant, Instant)>,
    key: Key,
    trail: Option<TrailId>,
    /// The highest version that the client has been sent.
    highest: u64,
}

impl Merge {
    pub fn new(caller: Caller, collection: Arc<Collection>, client: Client, start: Start) -> Self {
        Self {
            key: collection.key(&caller),
            caller,
            collection,
            client,
            start,
            parts: BTreeMap::new(),
            events: SelectAll::new(),
            refused: BTreeMap::new(),
            trail: None,
            highest: if let Start::After(version) = start { version } else { 0 },
        }
    }

    pub fn add(&mut self, name: Name, position: Position, upstream: Upstream) {
        let (events, handle) = abortable(upstream.events(name.clone()));
        self.events.push(events);
        self.parts.insert(name.clone(), (Part::new(position, Instant::now()), handle));
        self.moved(&name, Some(position));
    }

    pub async fn run(mut self, joining: Option<Joining>, term: Option<Duration>) {
        let deadline = Instant::now() + term.unwrap_or(MAX_TERM).min(MAX_TERM);
        // A client that has stopped reading must not keep its watches for ever.
        let _ = timeout_at(deadline + MAX_PAUSE, async {
            match self.follow(joining, deadline).await {
                Err(End::Failed(failure)) => self.client.send(Event::error(&failure)).await,
                Ok(()) | Err(End::Closed) => self.bookmark().await,
            }
        })
        .await;
    }

    async fn follow(&mut self, joining: Option<Joining>, deadline: Instant) -> Result<(), End> {
        if let Some(joining) = joining {
            let start = self.start;
            joining.enter(self, start).await?;
        }
        // A task of its own asks, so that a slow answer holds up no event.
        let (mut poller, (sender, mut answers)) = (JoinSet::new(), mpsc::channel(1));
        let caller = self.caller.clone();
        poller.spawn(async move {
            while sender.send(caller.visible(POLL / 2).await).await.is_ok() {
                sleep(POLL).await;
            }
        });
        loop {
            tokio::select! {
                Some(first) = self.events.next() => self.deliver(first).await?,
                Some(visible) = answers.recv() => self.update(visible?).await?,
                () = sleep_until(deadline) => return Ok(()),
                () = self.client.has_left() => return Ok(()),
            }
        }
    }

    async fn deliver(&mut self, first: Received) -> Result<(), End> {
        let (until, mut bytes) = (Instant::now() + GATHERING, 0);
        let (mut batch, mut next) = (Vec::new(), Some(first));
        let outcome = loop {
            match next {
                None => break Ok(()),
                Some(Err(end)) => break Err(end),
                Some(Ok((name, event))) => {
                    bytes += event.size();
                    batch.push((name, event));
                }
            }
            if bytes > MAX_GATHERED_BYTES {
                break Ok(());
            }
            next = timeout_at(until, self.events.next()).await.ok().flatten();
        };
        batch.sort_by_key(|(_, event)| event.version);
        let changed = batch.iter().filter(|(_, event)| event.r#type != Type::Bookmark);
        self.review(changed.map(|(name, _)| name.clone()).collect()).await?;

        for (name, event) in batch {
            let now = Instant::now();
            let part = self.parts.get_mut(&name).map(|(part, _)| part);
            let Some(part) = part.filter(|part| part.fate(now) != Fate::Leaves) else { continue };
            let (delivery, position, is_lost) =
                (part.receive(&event, now), part.position, part.is_lost());
            self.moved(&name, Some(position));
            match delivery {
                Delivery::Send => self.send(Step::Sent(event.version), event).await?,
                Delivery::Skip => {}
                Delivery::Expire if is_lost => return Err(Failure::expired(LOST_ACCESS).into()),
                Delivery::Expire => return Err(Failure::expired(UNKNOWN_VERSION).into()),
            }
        }
        self.remove_lost_parts().and(outcome)
    }

    /// Asks whether the caller may still watch these parts, unless that was asked just now.
    async fn review(&mut self, mut names: Vec<Name>) -> Result<()> {
        let now = Instant::now();
        names.sort();
        names.dedup();
        names.retain(|name| {
            self.parts.get(name).is_some_and(|(part, _)| part.is_due_for_review(now))
        });
        let reviews = Vec::from_iter(
            names.iter().map(|name| self.caller.may(self.collection.action("watch", name))),
        );
        for (name, is_allowed) in names.iter().zip(try_join_all(reviews).await?) {
            if let Some((part, _)) = self.parts.get_mut(name) {
                part.reviewed(is_allowed, now);
            }
        }
        Ok(())
    }

    fn remove_lost_parts(&mut self) -> Result<(), End> {
        let now = Instant::now();
        if self.parts.values().any(|(part, _)| part.fate(now) == Fate::Expires) {
            return Err(Failure::expired(LOST_ACCESS).into());
        }
        let left = self.parts.extract_if(.., |_, (part, _)| part.fate(now) == Fate::Leaves);
        for (name, (_, handle)) in Vec::from_iter(left) {
            handle.abort();
            self.moved(&name, None);
        }
        Ok(())
    }

    async fn update(&mut self, visible: Arc<Visible>) -> Result<(), End> {
        let mut wanted = self.collection.parts(&visible);
        let is_wanted = BTreeSet::from_iter(wanted.iter().cloned());
        let doubtful = self
            .parts
            .iter()
            .filter(|(name, (part, _))| part.is_lost() || !is_wanted.contains(*name));
        self.review(doubtful.map(|(name, _)| name.clone()).collect()).await?;
        self.remove_lost_parts()?;

        let now = Instant::now();
        self.refused.retain(|name, _| is_wanted.contains(name));
        let is_due = |name: &Name| self.refused.get(name).is_none_or(|&(_, next)| next <= now);
        wanted.retain(|name| !self.parts.contains_key(name) && is_due(name));
        if !wanted.is_empty() {
            let joining = Joining::open(&self.caller, &self.collection, visible, &wanted).await?;
            if let Some(joining) = joining.filter(|it| !it.is_empty()) {
                joining.enter(self, Start::State).await?;
            }
        }
        for name in wanted {
            // The pause grows, since a namespace's RoleBindings come within moments or never.
            let since = self.refused.remove(&name).map_or(now, |(since, _)| since);
            if !self.parts.contains_key(&name) {
                self.refused.insert(name, (since, now + (now - since).min(MAX_PAUSE)));
            }
        }
        self.bookmark().await
    }

    /// Sends a bookmark if the client takes them, and one would save it something when it resumes.
    pub async fn bookmark(&mut self) -> Result<(), End> {
        let latest = self.parts.values().map(|(part, _)| part.position.version).max();
        match latest.filter(|&version| version > self.highest) {
            Some(version) if self.collection.query.is_set("allowWatchBookmarks") => {
                self.send_bookmark(version, &Value::Null).await
            }
            _ => Ok(()),
        }
    }

    pub async fn end_initial_events(&mut self, version: u64) -> Result<(), End> {
        self.send_bookmark(version, &json!({"k8s.io/initial-events-end": "true"})).await
    }

    async fn send_bookmark(&mut self, version: u64, annotations: &Value) -> Result<(), End> {
        let object = Envelope::of_object(&self.collection.resource, self.collection.query.detail);
        self.send(Step::Sent(version), Event::bookmark(&object, version, annotations)).await
    }

    /// Records the step first, since the client may resume as soon as it has the event.
    pub async fn send(&mut self, step: Step, event: Event) -> Result<(), End> {
        self.highest = self.highest.max(event.version);
        if !self.trail.is_some_and(|trail| self.caller.history().extend(trail, &step)) {
            let positions =
                self.parts.iter().map(|(name, (part, _))| (name.clone(), part.position));
            self.trail = Some(self.caller.history().begin(self.key, positions.collect(), step));
        }
        self.client.send(event).await
    }

    /// Without a trail this needs no record, because the next one begins with every position.
    fn moved(&mut self, name: &Name, to: Option<Position>) {
        let step = Step::Moved(name.clone(), to);
        self.trail = self.trail.filter(|&trail| self.caller.history().extend(trail, &step));
    }
}
