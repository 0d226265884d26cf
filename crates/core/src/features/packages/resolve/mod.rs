//! Works out from the installs what each may have, and what each CRD should be.
//!
//! Installs are evaluated in order: those with a record first, then the oldest. Each is checked
//! against the CRDs as the earlier ones will leave them, so the newcomer always loses a conflict.
//!
//! | Module | Decides |
//! |---|---|
//! | `request` | Which Package an install asks for, and whether it may |
//! | `verdict` | What an install gets |
//! | `definitions` | Whether the cluster can have a Package's CRDs |
//! | `objects` | Whether stored objects stand in the way, and when they are rewritten |
//! | `conflict` | How the obstacles are put in words |
//! | `shared` | Which version of a shared package serves, and whether it stays |
//! | `rollout` | In which order a shared controller's objects come and go |
//! | `crd_state` | Whether a CRD is kept or deleted |

mod conflict;
mod crd_state;
mod definitions;
mod objects;
mod request;
mod rollout;
mod shared;
mod verdict;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use coppice_api::{Name, package::Claim};
use jiff::Timestamp;

use crate::{
    state::{
        Health, Model,
        packages::{
            Answer, Bundle, Install, InstallId, InstallState, Outline, Question, Reply, Resolution,
            Shape, Standing, Stored, Target, Topic, Upgrade,
        },
        temporary::{TemporaryWatch, WatchId},
    },
    types::{KindId, ResourceVersion},
};
use conflict::Conflict;
pub(super) use request::missing_parts;

/// What is known of a CRD in the cluster.
#[derive(Clone, Copy)]
enum Lookup<'a> {
    Absent,
    /// The CRD, and the time at which it was read.
    Found(&'a Stored, Timestamp),
    Unread,
    Unreadable(&'a str),
}

/// An install, and the Package that it asks for.
struct Entry<'a> {
    id: &'a InstallId,
    install: &'a Install,
    asked: Result<(&'a Name, &'a Outline), InstallState>,
}

/// An install's dependency on some versions of a CRD.
struct Use<'a> {
    install: &'a InstallId,
    versions: &'a [String],
}

/// Why a Package's CRDs cannot be claimed now.
#[derive(Clone)]
enum Setback<'a> {
    State(InstallState),
    /// Each reader gets a message of their own.
    Conflict(Rc<Conflict<'a>>),
}

struct Resolver<'a> {
    model: &'a Model,
    resolution: Resolution,
    uses: BTreeMap<&'a Name, Vec<Use<'a>>>,
    /// The Package that each install will move to, if its CRDs allow. `None` while that is unknown.
    bound_for: BTreeMap<&'a InstallId, Option<&'a Bundle>>,
    /// The Packages whose controllers each namespace has, or is about to. `None` while unread.
    controllers: BTreeMap<&'a Name, Vec<(&'a InstallId, Option<&'a Bundle>)>>,
    /// The Packages whose CRDs have been judged in this pass.
    prepared: BTreeMap<&'a Name, Result<(), Setback<'a>>>,
}

pub(crate) fn resolve(model: &Model) -> Resolution {
    let (uses, bound_for, controllers, prepared) = Default::default();
    let resolution = Resolution::default();
    let mut resolver = Resolver { model, resolution, uses, bound_for, controllers, prepared };
    let entry = |(id, install)| Entry { id, install, asked: request::asked(model, id, install) };
    let mut entries: Vec<Entry<'_>> = model.packages.installs().map(entry).collect();
    entries.sort_by_key(|it| (it.install.record().is_none(), &it.install.created_at));
    entries.iter().for_each(|entry| resolver.keep_holdings(entry));
    entries.iter().for_each(|entry| resolver.find_destination(entry));

    let mut shared = shared::gather(model, &entries);
    for entry in &entries {
        if let Some(package) = entry.shared_package() {
            shared.remove(package).into_iter().for_each(|it| resolver.serve(&it));
        }
        if !resolver.resolution.verdicts.contains_key(entry.id) {
            let verdict = resolver.evaluate(entry);
            resolver.resolution.verdicts.insert(entry.id.clone(), verdict);
        }
    }
    shared.values().for_each(|unclaimed| resolver.serve(unclaimed));

    let ours = model.definitions.iter().filter(|(_, definition)| definition.is_packaged);
    let named = resolver.resolution.targets.keys();
    for name in ours.map(|(name, _)| name).chain(named).cloned().collect::<BTreeSet<Name>>() {
        resolver.target(&name).crd_state = resolver.crd_state(&name);
        resolver.target(&name).migration = resolver.migration(&name);
    }
    resolver.resolution
}

impl<'a> Entry<'a> {
    fn claim(&self) -> Claim {
        let InstallId { namespace, name } = self.id.clone();
        Claim { namespace, name, uid: Name::from(&*self.install.preconditions.uid) }
    }

    /// Returns the shared package that the install asks for or, failing that, holds.
    fn shared_package(&self) -> Option<&'a Name> {
        match &self.asked {
            Ok((_, outline)) if outline.home().is_some() => Some(outline.release.package()),
            _ => self.install.claimed(),
        }
    }
}

impl From<InstallState> for Setback<'_> {
    fn from(state: InstallState) -> Self {
        Self::State(state)
    }
}

impl<'a> Resolver<'a> {
    /// Registers what an install already holds, which it keeps even if its request is refused.
    fn keep_holdings(&mut self, entry: &Entry<'a>) {
        let Entry { id, install, .. } = *entry;
        let Some(record) = install.record() else {
            // An install's claim on a CRD is written before its record, and counts from then on.
            for used in entry.asked.iter().flat_map(|(_, outline)| &outline.definitions) {
                if matches!(self.look_up(&used.name), Lookup::Found(it, _) if it.claims.contains(&entry.claim()))
                {
                    self.rely(&used.name, Use { install: id, versions: &used.versions });
                }
            }
            return;
        };
        for used in &record.definitions {
            self.rely(&used.name, Use { install: id, versions: &used.versions });
            let target = self.target(&used.name);
            if install.terminating() {
                target.draining.get_or_insert_with(|| id.clone());
            } else {
                target.claims.insert(entry.claim());
            }
        }
        if !record.objects.is_empty() {
            let held = match self.load(&record.package) {
                Err(InstallState::Unknown) => Some(None),
                _ => self.model.packages.bundle_of(record).map(Some),
            };
            self.controllers.entry(&id.namespace).or_default().extend(held.map(|it| (id, it)));
        }
    }

    fn rely(&mut self, definition: &'a Name, reliance: Use<'a>) {
        self.uses.entry(definition).or_default().push(reliance);
    }

    fn target(&mut self, name: &Name) -> &mut Target {
        self.resolution.targets.entry(name.clone()).or_default()
    }

    fn standing(&mut self, package: &Name) -> &mut Standing {
        self.resolution.standings.entry(package.clone()).or_default()
    }

    fn ask(
        &mut self,
        subject: &Name,
        topic: Topic,
        not_before: Option<Timestamp>,
    ) -> Option<&'a Answer> {
        let question = Question { subject: subject.clone(), topic };
        let answer = self.model.packages.answers.get(&question);
        let earliest = self.resolution.questions.entry(question).or_default();
        *earliest = not_before.max(*earliest);
        answer
    }

    /// Asks for a watch, and returns it or why it is broken. `None` means that it has yet to list.
    fn watch(&mut self, id: WatchId) -> Option<Result<(KindId, &'a TemporaryWatch), &'a str>> {
        let found = self.model.temporary.find(&id);
        self.resolution.watches.insert(id);
        let (kind, watch) = found?;
        match &watch.state.health {
            Health::Syncing => None,
            Health::Live => Some(Ok((kind, watch))),
            Health::Stale(cause) => Some(Err(cause)),
            Health::Gone => Some(Err("the API server does not serve that version")),
        }
    }

    fn look_up(&mut self, name: &Name) -> Lookup<'a> {
        let Some(definition) = self.model.definitions.get(name) else { return Lookup::Absent };
        let topic = Topic::Body(definition.revision);
        self.target(name).basis = Some(Question { subject: name.clone(), topic: topic.clone() });
        match self.ask(name, topic, None) {
            Some(Answer { reply: Reply::Body(stored), at, .. }) => Lookup::Found(stored, *at),
            Some(Answer { reply: Reply::Failed(cause), .. }) => Lookup::Unreadable(cause),
            _ => Lookup::Unread,
        }
    }

    /// Looks for an object of the CRD, in one namespace or in all, and returns that object's
    /// namespace. The outer `None` means that the list has not been answered yet.
    fn find_object(
        &mut self,
        stored: &Stored,
        namespace: Option<&Name>,
        except: Vec<ResourceVersion>,
        not_before: Option<Timestamp>,
    ) -> Found<'a> {
        if stored.unserved.is_some() {
            return Some(Ok(None));
        }
        let Some(resource) = stored.shape.resource() else {
            return Some(Err("it serves no version"));
        };
        let (revision, namespace) = (stored.preconditions.revision, namespace.cloned());
        let topic = Topic::FindObject { revision, resource: resource.into(), namespace, except };
        found(self.ask(&stored.metadata.name, topic, not_before))
    }

    fn compare(&mut self, old: &Shape, new: &Shape) -> Arc<Upgrade> {
        let pair = [old.digest, new.digest];
        let earlier = self.model.packages.resolution.comparisons.get(&pair);
        let compare = || earlier.cloned().unwrap_or_else(|| Upgrade::of(old, new).into());
        Arc::clone(self.resolution.comparisons.entry(pair).or_insert_with(compare))
    }
}

/// The namespace of an object that a list has found, or why it failed. `None` until it is answered.
type Found<'a> = Option<Result<Option<&'a Name>, &'a str>>;

fn found(answer: Option<&Answer>) -> Found<'_> {
    match &answer?.reply {
        Reply::Clear => Some(Ok(None)),
        Reply::Occupied(namespace) => Some(Ok(Some(namespace))),
        Reply::Failed(cause) => Some(Err(cause)),
        Reply::Body(_) | Reply::Names(_) | Reply::Exists(..) => None,
    }
}
