//! Gives each hostname to the first tenant that uses it.
//!
//! The cache knows the stored Ingresses, but not those that another replica has just admitted. So
//! admission first reserves the new hosts in a ledger, by compare-and-swap. A reservation is dropped
//! once its Ingress is seen, and the ledger then says how far a cache must be to have seen it too.

use std::{collections::BTreeSet, time::Duration};

use coppice_api::{Name, Resource, json::text, keys, tenant::Isolation};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    admission::{
        Admitted,
        context::{AdmissionContext, AdmissionResult, Subject, deny, unchecked},
    },
    plan::Key,
    query::tenancy::{around_node, membership},
    state::{
        WatchedKind,
        ingresses::{Host, hosts_of},
    },
    types::{ObjectId, Outcome, Request, ResourceVersion, Verb, after, conditions::quoted},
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
    reservations: Vec<Reservation>,
}

/// A write of an Ingress that has been admitted, and may not be stored yet.
#[derive(Serialize, Deserialize)]
struct Reservation {
    namespace: Name,
    name: Name,
    uid: String,
    generation: i64,
    hosts: Vec<String>,
    /// The top-level tenant.
    team: Name,
    /// When it was admitted, in seconds since the epoch.
    at: i64,
}

impl Reservation {
    fn id(&self) -> ObjectId {
        ObjectId { namespace: Some(self.namespace.clone()), name: self.name.clone() }
    }

    fn has_expired(&self, now: Timestamp) -> bool {
        Timestamp::from_second(self.at).map_or(true, |at| after(at, RESERVATION_TIMEOUT) <= now)
    }
}

pub(crate) fn validate_hostnames(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (model, review) = (context.model, &context.pending.review);
    let hosts = &hosts_of(&review.object) - &hosts_of(&review.old_object);
    context.current(Key::Namespace(context.namespace.clone()))?;
    // The watch starts with the first isolated tenant, and until then no host belongs to anyone.
    if hosts.is_empty() || !model.watches(WatchedKind::Ingress) {
        return Ok(Admitted::default());
    }
    context.require_synced([WatchedKind::Ingress.stream()])?;
    for attempt in 0..MAX_ATTEMPTS {
        if context.try_to_reserve(&hosts, attempt)? {
            return Ok(Admitted::default());
        }
    }
    deny(503, "too many hostnames are being claimed at once; try again")
}

impl AdmissionContext<'_> {
    /// Returns `false` if another replica has changed the ledger meanwhile.
    fn try_to_reserve(&self, hosts: &BTreeSet<&str>, attempt: usize) -> AdmissionResult<bool> {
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
        hosts.iter().try_for_each(|host| self.refuse_taken(host, &ledger))?;
        self.add_reservation(hosts, &mut ledger)?;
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
        let (ingresses, stream) = (&self.model.ingresses, WatchedKind::Ingress.stream());
        let mut ledger: Ledger =
            serde_json::from_str(text(stored, "/data/ledger")).unwrap_or_default();
        let uid = text(stored, "/metadata/uid");
        if ledger.uid != uid {
            (ledger.uid, ledger.seen) = (uid.into(), 0);
        }
        self.wait_unless(self.model.has_reached(stream, ResourceVersion(ledger.seen)))?;

        let (mut expiries, mut open) = (0, Vec::new());
        for reservation in ledger.reservations {
            let cached = ingresses.get(&reservation.id()).filter(|it| {
                *it.preconditions.uid == *reservation.uid && it.generation >= reservation.generation
            });
            match cached {
                Some(ingress) => ledger.seen = ledger.seen.max(ingress.preconditions.revision.0),
                None if ingresses.was_deleted(&reservation.uid) => {}
                None if reservation.has_expired(self.received_at()) && expiries < MAX_EXPIRIES => {
                    self.current_in(stream, reservation.id())?;
                    expiries += 1;
                }
                None => open.push(reservation),
            }
        }
        Ok(Ledger { reservations: open, ..ledger })
    }

    fn refuse_taken(&self, name: &str, ledger: &Ledger) -> AdmissionResult<()> {
        let (model, host) = (self.model, Host::new(name));
        let (tenant, level) = membership(model, self.namespace);
        let member = |id: &ObjectId| membership(model, id.namespace.as_deref().unwrap_or_default());
        let is_rival = |theirs: &Host, id: &ObjectId| match member(id) {
            // A platform's wildcard is a fallback, which is there for the tenants to override.
            (None, _) if theirs.is_wildcard() && *theirs != host => false,
            (other, their_level) => other != tenant && level.max(their_level) > Isolation::None,
        };
        let stored = model.ingresses.overlapping(&host);
        let is_ours =
            |(theirs, id): &(&Host, &ObjectId)| **theirs == host && member(id).0 == tenant;
        let rival =
            stored.iter().find(|(theirs, id)| is_rival(theirs, id)).map(|(_, id)| (*id).clone());
        let reserved = ledger.reservations.iter().find(|it| {
            let mut hosts = it.hosts.iter().map(|it| Host::new(it));
            hosts.any(|theirs| theirs.overlaps(&host) && is_rival(&theirs, &it.id()))
        });
        // Two tenants may have shared the host since before they were isolated.
        let rival = rival.or(reserved.map(Reservation::id)).filter(|_| !stored.iter().any(is_ours));
        match rival {
            Some(rival) => self.current_in(WatchedKind::Ingress.stream(), rival)?,
            None if level > Isolation::None && name.split('.').next() == Some(keys::CANARY) => {}
            None => return Ok(()),
        }
        let tenant = tenant.unwrap_or_default();
        deny(
            403,
            format!(
                "tenant {tenant:?} cannot use the hostname {}; it belongs to another team until that team's Ingresses give it up",
                quoted(name)
            ),
        )
    }

    fn add_reservation(&self, hosts: &BTreeSet<&str>, ledger: &mut Ledger) -> AdmissionResult<()> {
        let around = around_node(self.model, self.node()?);
        let team = around.last().map(|it| Name::from(it.tenant)).unwrap_or_default();
        ledger.reservations.push(Reservation {
            namespace: self.namespace.clone(),
            name: self.metadata.name.clone(),
            uid: self.metadata.uid.clone(),
            generation: self.metadata.generation,
            hosts: hosts.iter().map(|&host| host.into()).collect(),
            team: team.clone(),
            at: self.received_at().as_second(),
        });
        let ours = Vec::from_iter(ledger.reservations.iter().filter(|it| it.team == team));
        if json!(ours).to_string().len() <= MAX_RESERVED_BYTES {
            return Ok(());
        }
        let (limit, seconds) = (MAX_RESERVED_BYTES >> 10, RESERVATION_TIMEOUT.as_secs());
        deny(
            403,
            format!(
                "tenant {team:?} may claim {limit} KiB of new hostnames at a time, and a failed write counts for {seconds} s; split the Ingress, or wait"
            ),
        )
    }
}
