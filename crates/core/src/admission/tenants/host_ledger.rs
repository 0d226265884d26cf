//! The ledger of the hostnames and paths that have been admitted, and may not be stored yet.
//!
//! The cache knows the stored objects, but not those that another replica has just admitted. So
//! admission first reserves what is new in a ledger, by compare-and-swap. A reservation is dropped
//! once its object is seen, and the ledger then says how far a cache must be to have seen it too.

use std::{collections::BTreeMap, time::Duration};

use coppice_api::{Name, Resource, json::text};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    admission::context::{AdmissionContext, AdmissionResult, Subject, deny, unchecked},
    hosts::HostKind,
    query::tenancy::around_node,
    state::{
        WatchedKind,
        hosts::{Holder, HolderId, Host, PathHash},
    },
    types::{ObjectId, Outcome, Request, ResourceVersion, Stream, Verb, after},
};

/// The ConfigMap in the controller's namespace that holds the ledger.
pub(crate) const LEDGER: &str = "coppice-hostnames";
/// How long a write that was never seen holds its hosts. The API server gives up on one after 34 s,
/// and the rest is for the difference between two replicas' clocks.
const RESERVATION_TIMEOUT: Duration = Duration::from_secs(45);
/// How many expired reservations one review confirms and drops.
const MAX_EXPIRIES: usize = 8;
/// The most that one top-level tenant's reservations may take, so that no team fills the ledger.
const MAX_RESERVED_BYTES: usize = 64 << 10;
const MAX_ATTEMPTS: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ledger {
    /// The ConfigMap's UID. After a restore it differs, and `seen` is from another etcd.
    uid: String,
    /// The resourceVersion by which each dropped reservation's Ingress was stored.
    seen: u64,
    /// The same for each other kind.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    seen_by_kind: BTreeMap<String, u64>,
    reservations: Vec<Reservation>,
}

/// A write that has been admitted, and may not be stored yet.
#[derive(Serialize, Deserialize)]
pub(super) struct Reservation {
    /// The object's kind, which is absent for an Ingress.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    namespace: Name,
    name: Name,
    pub uid: String,
    generation: i64,
    hosts: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PathHash>,
    /// The top-level tenant.
    team: Name,
    /// When it was admitted, in seconds since the epoch.
    at: i64,
}

/// What a request adds to an object.
pub(super) struct Claim {
    pub kind: HostKind,
    pub hosts: Vec<String>,
    /// Hosts with their paths. They matter only under a `hostnameCollisionScope`.
    pub paths: Vec<(String, String)>,
}

fn stored_name(kind: HostKind) -> Option<String> {
    (kind != HostKind::Ingress).then(|| kind.resource().kind)
}

impl Reservation {
    fn kind(&self) -> HostKind {
        let kind = HostKind::ALL.iter().find(|&&it| stored_name(it) == self.kind);
        kind.copied().unwrap_or(HostKind::Ingress)
    }

    pub fn id(&self) -> HolderId {
        let object = ObjectId { namespace: Some(self.namespace.clone()), name: self.name.clone() };
        HolderId { kind: self.kind(), object }
    }

    pub fn hosts(&self) -> impl Iterator<Item = Host> {
        let kind = self.kind();
        self.hosts.iter().map(move |it| Host::new(kind, it))
    }

    fn is_stored_in(&self, holder: &Holder) -> bool {
        // An aggregated API need not count generations, and then only the content can tell.
        let has_it = || {
            self.hosts().all(|it| holder.hosts.contains(&it))
                && self.paths.iter().all(|it| holder.paths.contains(it))
        };
        *holder.preconditions.uid == *self.uid
            && holder.generation >= self.generation
            && (self.generation > 0 || has_it())
    }

    fn has_expired(&self, now: Timestamp) -> bool {
        Timestamp::from_second(self.at).map_or(true, |at| after(at, RESERVATION_TIMEOUT) <= now)
    }
}

impl Ledger {
    fn note_seen(&mut self, kind: HostKind, revision: ResourceVersion) {
        let seen = match stored_name(kind) {
            Some(name) => self.seen_by_kind.entry(name).or_default(),
            None => &mut self.seen,
        };
        *seen = revision.0.max(*seen);
    }
}

impl AdmissionContext<'_> {
    /// Reserves the claim, unless `judge` denies it in view of the cache and the open reservations.
    pub(super) fn reserve_hosts(
        &self,
        claim: &Claim,
        judge: impl Fn(&[Reservation]) -> AdmissionResult<()>,
    ) -> AdmissionResult<()> {
        for attempt in 0..MAX_ATTEMPTS {
            if self.try_to_reserve(claim, &judge, attempt)? {
                return Ok(());
            }
        }
        deny(503, "too many hostnames are being claimed at once; try again")
    }

    /// Reads an object live, and waits until the cache has that version or a later one.
    pub(super) fn confirm_holder(&self, id: &HolderId) -> AdmissionResult<()> {
        self.current_in(WatchedKind::of_hosts(id.kind).stream(), id.object.clone())
    }

    /// Returns `false` if another replica has changed the ledger meanwhile.
    fn try_to_reserve(
        &self,
        claim: &Claim,
        judge: impl Fn(&[Reservation]) -> AdmissionResult<()>,
        attempt: usize,
    ) -> AdmissionResult<bool> {
        let request = |verb: Verb| Request {
            resource: Resource::config_maps().into(),
            namespace: Some(self.model.settings.namespace.clone()),
            verb,
        };
        let stored =
            match self.send(Subject::Ledger(attempt), || request(Verb::Read(LEDGER.into())))? {
                Outcome::Read(body) => body.clone().into_json(),
                Outcome::Refused(404, _) => Value::Null,
                failure => return unchecked(failure),
            };
        let mut ledger = self.caught_up_with(&stored)?;
        judge(&ledger.reservations)?;
        self.add_reservation(claim, &mut ledger)?;
        if self.pending.review.dry_run {
            return Ok(true);
        }
        let write = || {
            let version = stored.pointer("/metadata/resourceVersion");
            let metadata = json!({"name": LEDGER, "resourceVersion": version});
            let body = json!({"metadata": metadata, "data": {"ledger": json!(ledger).to_string()}});
            request(match version {
                Some(_) => Verb::Update(LEDGER.into(), body.into()),
                None => Verb::Create(body.into()),
            })
        };
        match self.send(Subject::LedgerWrite(attempt), write)? {
            Outcome::Written(_) => Ok(true),
            Outcome::Refused(404 | 409, _) => Ok(false),
            failure => unchecked(failure),
        }
    }

    /// Waits until the cache has all that the ledger has dropped. Returns the ledger without the
    /// reservations that the cache speaks for.
    fn caught_up_with(&self, stored: &Value) -> AdmissionResult<Ledger> {
        let holders = &self.model.hosts;
        let mut ledger: Ledger =
            serde_json::from_str(text(stored, "/data/ledger")).unwrap_or_default();
        let uid = text(stored, "/metadata/uid");
        if ledger.uid != uid {
            ledger =
                Ledger { uid: uid.into(), reservations: ledger.reservations, ..Ledger::default() };
        }
        HostKind::ALL.iter().try_for_each(|&kind| self.catch_up_on(kind, &mut ledger))?;

        let mut expiries = 0;
        for reservation in std::mem::take(&mut ledger.reservations) {
            let id = reservation.id();
            match holders.get(&id).filter(|it| reservation.is_stored_in(it)) {
                Some(holder) => ledger.note_seen(id.kind, holder.preconditions.revision),
                None if holders.was_deleted(&reservation.uid) => {}
                None if reservation.has_expired(self.received_at()) && expiries < MAX_EXPIRIES => {
                    self.confirm_holder(&id)?;
                    expiries += 1;
                }
                None => ledger.reservations.push(reservation),
            }
        }
        Ok(ledger)
    }

    fn catch_up_on(&self, kind: HostKind, ledger: &mut Ledger) -> AdmissionResult<()> {
        let (model, watched) = (self.model, WatchedKind::of_hosts(kind));
        let reach =
            |seen| self.wait_unless(model.has_reached(watched.stream(), ResourceVersion(seen)));
        let Some(name) = stored_name(kind) else { return reach(ledger.seen) };
        match ledger.seen_by_kind.get(&name) {
            None => Ok(()),
            Some(&seen) if model.watches(watched) => reach(seen),
            // Either the CRD has gone, or it is so new that only another replica has seen it.
            Some(_) => {
                let definition = Name::from(&*watched.definition_name());
                let is_defined = model.definitions.contains_key(&definition);
                self.current_in(
                    Stream::Definitions,
                    ObjectId { namespace: None, name: definition },
                )?;
                ledger.seen_by_kind.retain(|it, _| is_defined || *it != name);
                Ok(())
            }
        }
    }

    fn add_reservation(&self, claim: &Claim, ledger: &mut Ledger) -> AdmissionResult<()> {
        let around = around_node(self.model, self.node()?);
        let team = around.last().map(|it| Name::from(it.tenant)).unwrap_or_default();
        ledger.reservations.push(Reservation {
            kind: stored_name(claim.kind),
            namespace: self.namespace.clone(),
            name: self.metadata.name.clone(),
            uid: self.metadata.uid.clone(),
            generation: self.metadata.generation,
            hosts: claim.hosts.clone(),
            paths: claim.paths.iter().map(PathHash::of).collect(),
            team: team.clone(),
            at: self.received_at().as_second(),
        });
        let ours = Vec::from_iter(ledger.reservations.iter().filter(|it| it.team == team));
        if json!(ours).to_string().len() <= MAX_RESERVED_BYTES {
            return Ok(());
        }
        let (limit, seconds) = (MAX_RESERVED_BYTES >> 10, RESERVATION_TIMEOUT.as_secs());
        let kind = claim.kind.resource().kind;
        deny(
            403,
            format!(
                "tenant {team:?} may claim {limit} KiB of new hostnames at a time, and a failed write counts for {seconds} s; split the {kind}, or wait"
            ),
        )
    }
}
