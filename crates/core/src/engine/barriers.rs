//! Sync barriers, which confirm that a part of the model has caught up with the API server.
//!
//! A write depends on facts from several watches. Each watch is checked after the last of those
//! facts was seen. If no fact has changed once the watches have caught up with the responses, then
//! all were true at one moment. One check serves every write that was waiting when it was sent.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use coppice_api::{Name, keys};
use indexmap::IndexSet;
use jiff::Timestamp;
use serde_json::json;

use super::{
    Load,
    pacing::retry_at,
    queue::{Size, Weight},
};
use crate::{
    json::text,
    plan::{Key, SyncCheck, SyncRequirement, Write},
    state::{Facts, Model, Watch, WatchedKind, is_narrowed, objects::Part},
    types::{
        Body, Fingerprint, HashMap, ObjectKey, Outcome, Request, ResourceVersion, Stream, Tick,
        Verb, after,
    },
};

/// How long a watch gets to catch up with a check's response before the check is sent again.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(2);
const FAILURES_TO_REPORT: u32 = 3;
/// Barriers are not garbage-collected while there are at most this many.
const SMALL: usize = 256;

#[derive(Debug, Default)]
pub(super) struct SyncBarriers {
    by_check: HashMap<SyncCheck, Barrier>,
    to_ask: VecDeque<(SyncCheck, Load)>,
    /// The checks that have a response, each with its catch-up deadline or the end of its backoff.
    answered: BTreeMap<SyncCheck, Timestamp>,
    /// When each running list began. A finished list confirms the sources of its whole kind.
    listing: HashMap<Stream, Tick>,
    /// When the last finished list of each stream began.
    listed: HashMap<Stream, Tick>,
    marker_failures: BTreeMap<Stream, String>,
    size_after_tidying: usize,
}

#[derive(Debug, Default)]
struct Barrier {
    /// True from when a write requires the check until the waiters are woken.
    open: bool,
    asked_at: Tick,
    answer: Option<Answer>,
    /// The tick up to which earlier responses have confirmed the model for good.
    confirmed: Tick,
    waiters: IndexSet<Key>,
    failures: u32,
    failure: Option<String>,
}

#[derive(Clone, Copy, Debug)]
struct Answer {
    asked_at: Tick,
    revision: ResourceVersion,
    /// What a read found. An idle watch never reaches the read's resourceVersion, so the model is
    /// also compared with this.
    found: Option<Fingerprint>,
}

impl SyncCheck {
    fn in_model(&self, model: &Model) -> Option<Fingerprint> {
        match self {
            Self::Marker(_) | Self::Content(..) => None,
            Self::Object(stream, id) => Some(model.revision_of(*stream, id).into_iter().collect()),
            Self::Sources(stream, namespace) => model.fingerprint(*stream, namespace.as_ref()),
        }
    }

    fn request(&self, model: &Model, tick: Tick, now: Timestamp) -> Option<Request> {
        let (namespace, verb) = match self {
            Self::Marker(stream) => return marker(model, *stream, &format!("{now} {}", tick.0)),
            Self::Object(_, id) => (id.namespace.clone(), Verb::Find(id.name.clone())),
            Self::Content(it, _) => (Name::non_empty(&it.namespace), Verb::Read(it.name.clone())),
            Self::Sources(stream, namespace) if WatchedKind::of(*stream).is_some() => {
                (namespace.clone(), Verb::List)
            }
            Self::Sources(Stream::Objects(kind), namespace)
                if model.kinds.get(*kind).is_some_and(|kind| is_narrowed(&kind.api, kind.mode)) =>
            {
                (namespace.clone(), Verb::ListProvided)
            }
            Self::Sources(_, namespace) => (namespace.clone(), Verb::ListSources),
        };
        Some(Request { resource: model.resource(self.stream())?.clone(), namespace, verb })
    }
}

/// Builds the write of a marker, on the controller's own Namespace or its HierarchyConfiguration. A
/// no-op write gets no new resourceVersion, so `value` must differ each time.
fn marker(model: &Model, stream: Stream, value: &str) -> Option<Request> {
    let own = model.settings.namespace.clone();
    let key = if stream == Stream::Hierarchies { Key::Hierarchy(own) } else { Key::Namespace(own) };
    let fields = json!({"metadata": {"annotations": {keys::MARKER: value}}});
    let write = match (&key, model.revision_of(stream, &key.id())) {
        (Key::Hierarchy(_), None) => Write::create(model, &key, fields),
        _ => Write::new(model, &key, Verb::Patch(key.id().name, fields.into())),
    };
    Some(write?.request)
}

/// Stores an object's content, from a live read, in the model. Fails if the model holds another
/// version of the object, which the watch will soon correct.
fn load(
    model: &mut Model,
    key: &ObjectKey,
    part: Part,
    body: Body,
) -> Result<ResourceVersion, String> {
    let stale = || "the source has changed".to_owned();
    if let Some(watch) = model.temporary.get_mut(key.kind) {
        let (ours, mut json) =
            (watch.applied.get_mut(&key.id()).ok_or_else(stale)?, body.into_json());
        let revision = ours.preconditions.revision;
        if text(&json, "/metadata/resourceVersion") != revision.to_string() {
            return Err(stale());
        }
        json_patch::merge(&mut json, &json!({"metadata": {"managedFields": null}}));
        (ours.body, model.packages.is_unresolved) = (Some(json.into()), true);
        return Ok(revision);
    }
    let kind = model.kinds.get_mut(key.kind).ok_or_else(stale)?;
    let watch = Watch::of_kind(key.kind, &kind.api, kind.mode, &model.settings);
    let read = watch.read_whole(body.into_json()).map_err(|error| error.to_string())?;
    let ours = kind.objects.get_mut(&key.namespace, &key.name).ok_or_else(stale)?;
    let Some(Facts::Object(read)) = read.facts else { return Err(stale()) };
    ours.load(read, part, &mut model.contents)
        .then_some(ours.preconditions.revision)
        .ok_or_else(stale)
}

impl Barrier {
    fn is_matched(&self, check: &SyncCheck, model: &Model) -> bool {
        self.answer.is_some_and(|answer| {
            model.has_reached(check.stream(), answer.revision)
                || answer.found.is_some() && answer.found == check.in_model(model)
        })
    }

    fn confirms(&self, check: &SyncCheck, model: &Model, since: Tick) -> bool {
        self.confirmed >= since
            || self.answer.is_some_and(|answer| answer.asked_at >= since)
                && self.is_matched(check, model)
    }
}

impl SyncBarriers {
    /// Whether every sync requirement is met. If not, the missing checks are queued, and the key
    /// waits for the first of them.
    pub fn require<'a>(
        &mut self,
        model: &Model,
        key: &Key,
        needs: impl Iterator<Item = (&'a SyncCheck, Tick)>,
        load: Load,
    ) -> bool {
        let mut met = true;
        for (check, since) in needs {
            if self.confirms(model, check, since) {
                continue;
            }
            let check = match (check, load.size) {
                // Any namespace may hold a quota or an install, so a fan-out would need one read
                // for each write. One cluster-wide list replaces those reads.
                (&SyncCheck::Sources(stream, _), Size::Bulk)
                    if WatchedKind::of(stream).is_some() =>
                {
                    &SyncCheck::Sources(stream, None)
                }
                _ => check,
            };
            let barrier = self.by_check.entry(check.clone()).or_default();
            if !std::mem::replace(&mut barrier.open, true) {
                let is_content = matches!(check, SyncCheck::Content(..));
                let weight = if is_content { load.weight } else { Weight::LIGHT };
                self.to_ask.push_back((check.clone(), Load { weight, ..load }));
            }
            if std::mem::replace(&mut met, false) {
                barrier.waiters.insert(key.clone());
            }
        }
        met
    }

    fn confirms(&self, model: &Model, check: &SyncCheck, since: Tick) -> bool {
        let by = |check: &SyncCheck| {
            self.by_check.get(check).is_some_and(|i| i.confirms(check, model, since))
        };
        match check {
            SyncCheck::Sources(stream, _) => {
                self.listed.get(stream).is_some_and(|&at| at >= since)
                    || by(&SyncCheck::Sources(*stream, None))
                    || by(check)
            }
            // A plan requires a source's content only while that is missing.
            SyncCheck::Content(..) => false,
            SyncCheck::Marker(_) | SyncCheck::Object(..) => by(check),
        }
    }

    pub fn ask(
        &mut self,
        model: &Model,
        tick: Tick,
        now: Timestamp,
    ) -> Option<(SyncCheck, Load, Request)> {
        loop {
            let (check, load) = self.to_ask.pop_front()?;
            self.by_check.entry(check.clone()).or_default().asked_at = tick;
            match check.request(model, tick, now) {
                Some(request) => return Some((check, load, request)),
                // The kind is no longer watched. The waiters find that out when they are woken.
                None => self.answered.insert(check, now),
            };
        }
    }

    /// Records a response. If it has loaded content, returns the key that first asked for that.
    pub fn answer(
        &mut self,
        model: &mut Model,
        check: SyncCheck,
        outcome: Outcome,
        now: Timestamp,
    ) -> Option<Key> {
        let barrier = self.by_check.entry(check.clone()).or_default();
        if let Some(old) = barrier.answer.take()
            && model.has_reached(check.stream(), old.revision)
        {
            barrier.confirmed = barrier.confirmed.max(old.asked_at);
        }
        let result = match (outcome, &check) {
            (Outcome::Written(revision), _) => Ok((revision, None)),
            (Outcome::Listed(revision, mut items), _) => {
                if matches!(check, SyncCheck::Sources(stream, _) if WatchedKind::of(stream).is_none())
                {
                    items.retain(|(ns, _)| ns.as_ref().is_none_or(|ns| model.settings.manages(ns)));
                }
                Ok((revision, Some(items.into_iter().map(|(_, r)| r).collect())))
            }
            (Outcome::Read(body), SyncCheck::Content(key, part)) => {
                load(model, key, *part, body).map(|revision| (revision, None))
            }
            // The kind is not served, so it has no objects.
            (Outcome::Refused(404, _), SyncCheck::Object(..) | SyncCheck::Sources(..)) => {
                Ok((ResourceVersion(u64::MAX), Some(Fingerprint::default())))
            }
            (Outcome::Refused(_, cause) | Outcome::Unknown(cause), _) => Err(cause),
            (Outcome::Deleted | Outcome::Read(_), _) => {
                Err("the answer does not fit the question".to_owned())
            }
        };
        let is_loaded = result.is_ok() && matches!(check, SyncCheck::Content(..));
        let reader = is_loaded.then(|| barrier.waiters.shift_remove_index(0)).flatten();
        let until = match result {
            Ok((revision, found)) => {
                barrier.answer = Some(Answer { asked_at: barrier.asked_at, revision, found });
                (barrier.failures, barrier.failure) = (0, None);
                after(now, CATCH_UP_TIMEOUT)
            }
            Err(cause) => {
                barrier.failures = barrier.failures.saturating_add(1);
                barrier.failure = (barrier.failures >= FAILURES_TO_REPORT).then_some(cause);
                retry_at(now, barrier.failures)
            }
        };
        self.answered.insert(check, until);
        reader
    }

    /// Closes the barriers whose watch has caught up or whose deadline has passed, and returns
    /// their waiters. A waiter that is still not satisfied requires the check again.
    pub fn review(&mut self, model: &Model, now: Timestamp) -> Vec<Key> {
        let mut woken = Vec::new();
        self.answered.retain(|check, until| {
            let barrier = self.by_check.entry(check.clone()).or_default();
            if now < *until && !barrier.is_matched(check, model) {
                return true;
            }
            woken.extend(std::mem::take(&mut barrier.waiters));
            barrier.open = false;
            if let SyncCheck::Marker(stream) = check {
                self.marker_failures.remove(stream);
                // A reported marker failure is retried until it clears, even with no waiters.
                if let Some(cause) = barrier.failure.clone().filter(|_| model.tree_is_defined()) {
                    self.marker_failures.insert(*stream, cause);
                    self.to_ask.push_back((check.clone(), Load::SMALL));
                    barrier.open = true;
                }
            }
            false
        });
        if self.by_check.len() > SMALL.max(self.size_after_tidying * 2) {
            self.tidy(model);
        }
        woken
    }

    /// Drops the barriers of objects that are gone. That is always safe: at worst it costs a read.
    fn tidy(&mut self, model: &Model) {
        self.by_check.retain(|check, barrier| {
            barrier.open
                || match check {
                    SyncCheck::Marker(_) | SyncCheck::Sources(_, None) => true,
                    SyncCheck::Content(..) => false,
                    SyncCheck::Object(stream, id) => model.revision_of(*stream, id).is_some(),
                    SyncCheck::Sources(stream, Some(ns)) => {
                        model.resource(*stream).is_some() && model.forest.namespace(ns).is_some()
                    }
                }
        });
        self.size_after_tidying = self.by_check.len();
    }

    pub fn list_began(&mut self, stream: Stream, tick: Tick) {
        self.listing.insert(stream, tick);
    }

    pub fn list_ended(&mut self, stream: Stream) {
        (self.listed).extend(self.listing.remove(&stream).map(|began| (stream, began)));
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.answered.values().copied().min()
    }

    /// Returns why a source that a write needs cannot be read, once that has failed repeatedly.
    pub fn content_failure(&self, needs: &[SyncRequirement]) -> Option<String> {
        let need = needs.iter().find(|need| matches!(need.check, SyncCheck::Content(..)))?;
        let cause = self.by_check.get(&need.check)?.failure.as_ref()?;
        Some(format!("the source cannot be read: {cause}"))
    }

    pub fn marker_failure(&self) -> Option<&str> {
        self.marker_failures.values().next().map(String::as_str)
    }
}
