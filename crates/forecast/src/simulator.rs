//! Connects the controller's engine directly to the in-memory API server.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use coppice_api::{Name, keys};
use coppice_core::{
    Action, Engine, Event, Next, Observed, Outcome, Request, ResourceVersion, Role, Settings,
    Stream, Verb, Watch, json::text,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Id, Part, Rulebook, Snapshot,
    admission::{Author, Caller, Gate},
    server::{Change, Refusal, Server, label, revision_of, set_metadata, specs},
    snapshot::Objects,
};

/// The smallest step of the simulated clock, which ensures that `settle` ends.
const TICK: Duration = Duration::from_millis(1);

pub(crate) struct Simulator<'a> {
    pub engine: Engine,
    pub server: Server<'a>,
    pub gate: Gate,
    watches: BTreeMap<Stream, Watch>,
}

fn shows(watch: &Watch, object: &Value) -> bool {
    watch.required_label().is_none_or(|key| label(object, key).is_some())
}

pub(crate) fn listing(objects: &Objects, watch: &Watch) -> Vec<Observed> {
    let all = objects.of((&watch.resource.group, &watch.resource.kind), None);
    let shown = all.filter(|(_, object)| shows(watch, object));
    shown.filter_map(|(_, it)| Some(watch.read(Value::clone(it)).ok()?.without_content())).collect()
}

/// Returns a read-only engine whose caches are filled from the snapshot.
pub fn observe(snapshot: &Snapshot, settings: Settings, book: Rulebook, now: Timestamp) -> Engine {
    let mut simulator = Simulator::new(snapshot, settings.into(), book, now, Role::Observer);
    simulator.settle(Duration::from_secs(1));
    simulator.engine
}

impl<'a> Simulator<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        settings: Arc<Settings>,
        book: Rulebook,
        now: Timestamp,
        role: Role,
    ) -> Self {
        Self {
            engine: Engine::new(Arc::clone(&settings), role).with_options(snapshot.options),
            server: Server::new(snapshot, now),
            gate: Gate::new(book, settings, Caller::ADMINISTRATOR),
            watches: BTreeMap::new(),
        }
    }

    /// Runs the engine until it has no work left, or until `span` of simulated time has passed.
    pub fn settle(&mut self, span: Duration) {
        let end = self.server.now.checked_add(span).unwrap_or(Timestamp::MAX);
        loop {
            self.deliver();
            // Batch the actions, so that one cache freshness check serves all the waiting writes,
            // as it does in a real cluster.
            let mut actions = Vec::new();
            let due = loop {
                match self.engine.next(self.server.now) {
                    Next::Act(action) => actions.push(action),
                    Next::Busy => {}
                    Next::Idle(due) => break due,
                }
            };
            self.engine.propagated_kinds().into_iter().for_each(|kinds| self.gate.protect(kinds));
            if !actions.is_empty() {
                actions.into_iter().for_each(|action| self.act(action));
            } else if !self.server.collect_garbage() {
                match due.filter(|&due| due <= end) {
                    Some(due) => {
                        self.server.now =
                            due.max(self.server.now.saturating_add(TICK).unwrap_or(end))
                    }
                    None => return,
                }
                if self.server.now > end {
                    return;
                }
            }
        }
    }

    fn act(&mut self, action: Action) {
        let event = match action {
            Action::Watch(watch) => {
                let unlabelled = watch.only().map_or(Part::All, |(home, _)| Part::In(home.clone()));
                self.server.consult(
                    &watch.resource,
                    watch.required_label().map_or(unlabelled, Part::Labelled),
                );
                self.engine.handle(Event::Listing(watch.stream), self.server.now);
                let event = Event::Listed(
                    watch.stream,
                    listing(&self.server.objects, &watch),
                    self.server.revision,
                );
                self.watches.insert(watch.stream, watch);
                event
            }
            Action::Unwatch(stream) => return drop(self.watches.remove(&stream)),
            Action::Discover => Event::Discovered(self.server.catalog.clone()),
            Action::Send(ticket, request) => Event::Answered(ticket, self.perform(request)),
        };
        self.engine.handle(event, self.server.now);
        self.deliver();
    }

    pub fn deliver(&mut self) {
        while let Some(Change { id, revision, before, after }) = self.server.log.pop_front() {
            let watches = self
                .watches
                .values()
                .filter(|it| id.kind_id() == (&it.resource.group, &it.resource.kind));
            for watch in watches {
                let shown =
                    |it: &Option<Arc<Value>>| it.as_deref().filter(|it| shows(watch, it)).cloned();
                let (event, mut object): (fn(_, _) -> _, _) = match shown(&after) {
                    Some(object) => (Event::Changed, object),
                    None => (Event::Removed, shown(&before).unwrap_or_default()),
                };
                if !object.is_null() {
                    set_metadata(&mut object, json!({"resourceVersion": revision.to_string()}));
                    watch.read(object).into_iter().for_each(|it| {
                        self.engine.handle(event(watch.stream, it), self.server.now)
                    });
                }
            }
        }
    }

    /// Executes one of the controller's API requests.
    pub fn perform(&mut self, Request { resource, namespace, verb }: Request) -> Outcome {
        let at = |name: &str| Id::of(&resource, namespace.as_deref().unwrap_or_default(), name);
        let kind = (&*resource.group, &*resource.kind);
        let version = |(id, object): (&Id, &Arc<Value>)| {
            (Name::non_empty(&id.namespace), revision_of(object))
        };
        let list = |is_wanted: fn(&Value) -> bool| {
            let items =
                self.server.objects.of(kind, namespace.as_deref()).filter(|(_, it)| is_wanted(it));
            Ok(Outcome::Listed(self.server.revision, items.map(version).collect()))
        };
        let result = match verb {
            Verb::Find(name) => {
                let found = self.server.objects.0.get_key_value(&at(&name));
                Ok(Outcome::Listed(self.server.revision, Vec::from_iter(found.map(version))))
            }
            Verb::Read(name) => {
                self.stored(&at(&name)).map(|it| Outcome::Read(Value::clone(&it).into()))
            }
            Verb::List => list(|_| true),
            Verb::ListSources => list(|it| label(it, keys::INHERITED_FROM).is_none()),
            Verb::ListProvided => list(|it| {
                label(it, keys::INHERITED_FROM).is_none() && label(it, keys::PROVIDER).is_some()
            }),
            Verb::ListOne => {
                let first = self.server.list(kind, namespace.as_deref()).next();
                Ok(Outcome::Listed(self.server.revision, Vec::from_iter(first.map(version))))
            }
            Verb::TryCreate(body) => specs::validate(&self.gate.cel, &resource, &body.into_json())
                .map(|()| Outcome::Written(ResourceVersion::default())),
            Verb::Create(_) if resource.kind == "Event" => {
                Ok(Outcome::Written(self.server.revision))
            }
            Verb::Create(body) => {
                let object = body.into_json();
                let id = at(text(&object, "/metadata/name"));
                // The kind may be watched only by label, so a user's object could have this name.
                self.server.consult(&resource, namespace.clone().map_or(Part::All, Part::In));
                self.create(Author::Controller, &id, &resource, object).map(Outcome::Written)
            }
            Verb::Update(name, body) => self
                .update(Author::Controller, &at(&name), &resource, body.into_json())
                .map(Outcome::Written),
            Verb::Patch(name, body) => self
                .patch(Author::Controller, &at(&name), &resource, &body.into_json())
                .map(Outcome::Written),
            Verb::PatchStatus(name, body) => {
                self.patch_status(&at(&name), &body.into_json()).map(Outcome::Written)
            }
            Verb::Delete(name, seen) => self
                .delete(Author::Controller, &at(&name), &resource, Some(seen.revision))
                .map(|()| Outcome::Deleted),
            Verb::Replace(name, seen, body) => {
                (self.delete(Author::Controller, &at(&name), &resource, Some(seen.revision)))
                    .and_then(|()| {
                        self.create(Author::Controller, &at(&name), &resource, body.into_json())
                    })
                    .map(Outcome::Written)
            }
        };
        result.unwrap_or_else(|Refusal { code, message }| Outcome::Refused(code, message))
    }
}
