//! Applies the manifests as a GitOps tool would: in order, with retries while they make progress.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use coppice_api::{Name, Resource, keys};
use coppice_core::{Event, Role, Settings, json::text};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Action, Applied, Forecast, Id, Manifest, Refused, Rulebook, Scope, Snapshot,
    admission::Author,
    apply::{bare, last_applied},
    dry_run::{self, DryRunResult},
    kinds::{self, ANCHOR, NAMESPACE, TENANT},
    merge::Lists,
    report::{self, State},
    server::{Refusal, label, revision_of},
    simulator::Simulator,
};

/// Simulated time after each manifest, for the controller to create what the next may need.
const A_MOMENT: Duration = Duration::from_millis(1500);
/// Simulated time after each pass. It is longer than any grace period or ledger reservation.
const A_WHILE: Duration = Duration::from_secs(120);

/// A change to forecast, and the controller configuration to forecast it with.
pub struct Scenario {
    /// The flags of the simulated controller.
    pub settings: Arc<Settings>,
    /// The source of the admission rules.
    pub rulebook: Rulebook,
    /// The time at which the simulated clock starts.
    pub now: Timestamp,
    /// The manifests that are applied first, to set up the state before the change.
    pub base: Vec<Manifest>,
    /// The manifests whose effect is forecast.
    pub manifests: Vec<Manifest>,
    /// Whether to delete the objects that are in `base` but not in `manifests`.
    pub prune: bool,
}

struct Rehearsal<'a> {
    simulator: Simulator<'a>,
    /// The manifest that this run last applied to each object.
    applied: BTreeMap<Id, Value>,
    /// Whether a manifest has changed the simulated cluster, so that dry-run results may be stale.
    has_diverged: bool,
    /// The kinds that no file defines.
    guessed: BTreeSet<String>,
    /// The kinds for which some manifest sets a namespace.
    namespaced: BTreeSet<String>,
    notes: BTreeSet<String>,
}

/// The results of applying a set of manifests.
#[derive(Default)]
pub(crate) struct Round {
    pub applied: Vec<Applied>,
    pub refused: Vec<Refused>,
}

impl Scenario {
    /// Runs the scenario against `snapshot`. Fails with the lists that the snapshot still lacks,
    /// which the caller should read before it retries.
    pub fn forecast(&self, snapshot: &Snapshot) -> Result<Forecast, BTreeSet<Scope>> {
        let simulator = Simulator::new(
            snapshot,
            Arc::clone(&self.settings),
            self.rulebook,
            self.now,
            Role::Writer(None),
        );
        let mut rehearsal = Rehearsal {
            simulator,
            applied: BTreeMap::new(),
            has_diverged: false,
            guessed: BTreeSet::new(),
            namespaced: BTreeSet::new(),
            notes: BTreeSet::new(),
        };
        rehearsal.simulator.settle(A_WHILE);
        rehearsal.require_all()?;
        let base = rehearsal.apply_all(&self.base);
        let mut notes: BTreeSet<String> = base
            .refused
            .iter()
            .map(|it| format!("{} of the base is refused, and left out: {}", it.id, it.message))
            .collect();
        rehearsal.notes.clear();
        let before = State::of(&rehearsal.simulator);
        notes.extend(report::backlog(snapshot, &before));

        // Argo CD prunes before it applies. That is the worse order where a new object takes over
        // an old one's namespace, so it is the one to forecast.
        let (mut applied, mut early) = (base.applied, Round::default());
        if self.prune {
            let replaced = rehearsal.replaced(&self.manifests);
            let first = applied.extract_if(.., |it| replaced.contains(&it.id)).collect();
            rehearsal.prune(first, &mut early);
        }
        let mut round = rehearsal.apply_all(&self.manifests);
        round.applied.splice(..0, early.applied);
        round.refused.splice(..0, early.refused);
        let wanted: BTreeSet<&Id> = round
            .applied
            .iter()
            .map(|it| &it.id)
            .chain(round.refused.iter().map(|it| &it.id))
            .collect();
        let dropped: Vec<Applied> =
            applied.into_iter().filter(|it| !wanted.contains(&it.id)).collect();
        let mut seen = BTreeSet::new();
        let repeated = round.applied.iter().filter(|it| !seen.insert(&it.id));
        notes.extend(repeated.map(|it| format!("{} is given again at {}", it.id, it.origin)));
        if self.prune {
            rehearsal.prune(dropped, &mut round);
        } else if !dropped.is_empty() {
            notes.insert(format!(
                "the files lack {} of the base's objects, which stay; --prune deletes them",
                dropped.len()
            ));
        }
        notes.append(&mut rehearsal.notes);
        notes.extend(
            rehearsal
                .guessed
                .iter()
                .map(|it| format!("no file defines the kind {it}, so it is taken on trust")),
        );
        let forecast = report::compare(&before, &rehearsal.simulator, round, notes);
        rehearsal.require_all().map(|()| forecast)
    }
}

impl Rehearsal<'_> {
    fn require_all(&self) -> Result<(), BTreeSet<Scope>> {
        let gaps = self.simulator.server.gaps.take();
        if gaps.is_empty() { Ok(()) } else { Err(gaps) }
    }

    /// Tries each item, then retries the rejected ones until a pass makes no progress.
    fn persist<T>(
        &mut self,
        items: Vec<T>,
        attempt: impl Fn(&mut Self, &T, bool) -> Result<Applied, Box<Refused>>,
        round: &mut Round,
    ) {
        let (mut waiting, mut is_retry) = (items, false);
        while !waiting.is_empty() {
            let mut refused = Vec::new();
            let tried = waiting.len();
            waiting.retain(|item| {
                let result = attempt(self, item, is_retry);
                self.simulator.settle(A_MOMENT);
                result.map(|it| round.applied.push(it)).map_err(|it| refused.push(*it)).is_err()
            });
            self.simulator.settle(A_WHILE);
            if waiting.len() == tried && is_retry {
                return round.refused.append(&mut refused);
            }
            is_retry = true;
        }
    }

    fn apply_all(&mut self, manifests: &[Manifest]) -> Round {
        let mut round = Round::default();
        self.persist(
            manifests.iter().collect(),
            |this, manifest, is_retry| this.apply(manifest, is_retry),
            &mut round,
        );
        round
    }

    /// Returns the stored anchors and Tenants that the manifests lack, and whose namespace they give
    /// to another.
    fn replaced(&self, manifests: &[Manifest]) -> BTreeSet<Id> {
        let claim = |id: &Id, object: &Value| {
            let root = Name::non_empty(text(object, "/spec/root")).filter(|_| id.is(TENANT));
            (id.kind.clone(), root.unwrap_or_else(|| id.name.clone()))
        };
        let is_claimant = |id: &Id| id.is(ANCHOR) || id.is(TENANT);
        let server = &self.simulator.server;
        let placed =
            manifests.iter().filter_map(|it| Some((it.place(&server.catalog)?.1, &it.object)));
        let (kept, claimed): (BTreeSet<Id>, BTreeSet<_>) = placed
            .filter(|(id, _)| is_claimant(id))
            .map(|(id, it)| (id.clone(), claim(&id, it)))
            .unzip();
        let stored =
            server.objects.0.iter().filter(|(id, _)| is_claimant(id) && !kept.contains(id));
        stored
            .filter(|(id, it)| claimed.contains(&claim(id, it)))
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn prune(&mut self, mut dropped: Vec<Applied>, round: &mut Round) {
        dropped.reverse();
        let delete = |this: &mut Self, Applied { id, origin, .. }: &Applied, _| {
            let kind = this
                .simulator
                .server
                .kind(id.kind_id())
                .cloned()
                .filter(|_| this.simulator.stored(id).is_ok());
            let deleted = kind.map_or(Ok(()), |kind| {
                this.simulator.delete(Author::Administrator, id, &kind.resource, None)
            });
            match (deleted, id.clone(), origin.clone()) {
                (Ok(()), id, origin) => Ok(Applied { action: Action::Delete, id, origin }),
                (Err(Refusal { message, .. }), id, origin) => {
                    Err(Refused { id, origin, message }.into())
                }
            }
        };
        self.persist(dropped, delete, round);
    }

    fn apply(&mut self, manifest: &Manifest, is_retry: bool) -> Result<Applied, Box<Refused>> {
        let origin = manifest.origin.clone();
        let (resource, id) = self.locate(manifest, is_retry)?;
        let is_mistyped = manifest
            .object
            .pointer("/metadata/namespace")
            .is_some_and(|it| !it.is_string() && !it.is_null());
        let written = match is_mistyped {
            true => Err(Refusal::new(400, "metadata.namespace is not a string; quote it")),
            false => self.write(manifest, &resource, &id),
        };
        match written {
            Err(Refusal { message, .. }) => Err(Refused { id, origin, message }.into()),
            Ok(action) => {
                if is_retry && action != Action::Keep && !self.guessed.contains(&*id.kind) {
                    self.notes.insert(format!("{id} is refused at first, and taken on a later pass; with kubectl, apply again"));
                }
                self.has_diverged |= action != Action::Keep;
                self.applied.insert(id.clone(), manifest.body(&id));
                Ok(Applied { action, id, origin })
            }
        }
    }

    /// Resolves a manifest's resource and ID. Offline, a third-party kind that no file has defined
    /// by the second pass is assumed to exist.
    fn locate(
        &mut self,
        manifest: &Manifest,
        is_retry: bool,
    ) -> Result<(Resource, Id), Box<Refused>> {
        let server = &mut self.simulator.server;
        let [api_version, kind, namespace, name] =
            ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"]
                .map(|at| text(&manifest.object, at));
        self.namespaced.extend((!namespace.is_empty()).then(|| kind.to_owned()));
        let group = kinds::split(api_version).0;
        let is_foreign = group.contains('.')
            && !keys::is_our_group(group)
            && kinds::built_in().all(|it| it.resource.group != group);
        if is_retry
            && is_foreign
            && server.snapshot.read.is_none()
            && manifest.place(&server.catalog).is_none()
        {
            server.catalog.kinds.push(kinds::guess(
                api_version,
                kind,
                self.namespaced.contains(kind),
            ));
            self.guessed.insert(kind.to_owned());
            // No CRD tells the controller of it, and its objects may hold hostnames.
            let discovered = Event::Discovered(server.catalog.clone());
            self.simulator.engine.handle(discovered, server.now);
            self.simulator.settle(Duration::ZERO);
        }
        let server = &self.simulator.server;
        let place = manifest.place(&server.catalog).filter(|(resource, _)| server.serves(resource));
        place.ok_or_else(|| {
            let message = format!("the cluster has no kind {kind:?} in {api_version:?}");
            Refused {
                id: Id::new((group, kind), namespace, name),
                origin: manifest.origin.clone(),
                message,
            }
            .into()
        })
    }

    fn write(
        &mut self,
        manifest: &Manifest,
        resource: &Resource,
        id: &Id,
    ) -> Result<Action, Refusal> {
        let (body, stored) = (manifest.body(id), self.simulator.stored(id).ok());
        let is_redefined = dry_run::is_redefined(&self.simulator.server, resource);
        if is_redefined {
            self.notes.insert(format!("the CRD of {} is new or changed, so its objects are not checked against it, and must be applied after it", id.kind));
        }
        let is_outdated = |message| {
            self.has_diverged && dry_run::is_outdated(&self.simulator.server, id, message)
        };
        let accepted =
            match manifest.dry_run_result.as_ref().filter(|_| !self.applied.contains_key(id)) {
                Some(DryRunResult::Refused(code, message))
                    if !is_redefined && !is_outdated(message) =>
                {
                    return Err(dry_run::discreet(id, *code, message));
                }
                // Ignore a Namespace's dry run, which Coppice's webhooks mutated for the live tree.
                Some(DryRunResult::Accepted(patch)) if !id.is(NAMESPACE) => Some(patch.clone()),
                _ => None,
            };
        let Some(stored) = stored else {
            let is_whole = self.simulator.server.snapshot.objects.get(id).is_none();
            let body = accepted.filter(|_| is_whole).unwrap_or(body);
            return self
                .simulator
                .create(Author::Administrator, id, resource, body)
                .map(|_| Action::Create);
        };
        // Once a copy has overwritten an object, the manifest applied to it no longer counts.
        let applied =
            self.applied.get(id).filter(|_| label(&stored, keys::INHERITED_FROM).is_none());
        let recorded =
            if manifest.applied.is_null() { &last_applied(&stored) } else { &manifest.applied };
        let patch = accepted.or_else(|| {
            manifest.patch(id, &stored, applied.unwrap_or(recorded), Lists::KeptIfReapplied)
        });
        let mut patched = Value::clone(&stored);
        patch.into_iter().for_each(|patch| json_patch::merge(&mut patched, &patch));
        self.simulator.server.fill_in_defaults(id, &mut patched, Some(&stored));
        if bare(patched.clone()) == bare(Value::clone(&stored)) {
            return Ok(Action::Keep);
        }
        let revision = self.simulator.update(Author::Administrator, id, resource, patched)?;
        Ok(if revision == revision_of(&stored) { Action::Keep } else { Action::Update })
    }
}
