//! Gives each hostname to the first tenant that uses it, in an object of any kind.

use coppice_api::{keys, tenant::Isolation};

use super::host_ledger::{Claim, Reservation};
use crate::{
    admission::{
        Admitted,
        context::{AdmissionContext, AdmissionResult, deny},
    },
    hosts::HostKind,
    plan::Key,
    query::tenancy::membership,
    state::{
        WatchedKind,
        hosts::{HolderId, Host},
    },
    types::conditions::quoted,
};

pub(crate) fn validate_hostnames(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (model, review) = (context.model, &context.pending.review);
    let Some(kind) = HostKind::of(&review.resource) else { return Ok(Admitted::default()) };
    context.current(Key::Namespace(context.namespace.clone()))?;
    let (new, old, scopes) = (&review.object, &review.old_object, context.collision_scopes());
    let paths = (!scopes.is_empty()).then(|| &kind.paths(new) - &kind.paths(old));
    let claim = Claim {
        kind,
        hosts: Vec::from_iter(&kind.hosts(new) - &kind.hosts(old)),
        paths: paths.into_iter().flatten().collect(),
    };
    // The watches start with the first tenant that needs them. Until then no host is anyone's.
    if claim.hosts.is_empty() && claim.paths.is_empty() || !model.watches(WatchedKind::Ingress) {
        return Ok(Admitted::default());
    }
    let kinds = || HostKind::ALL.iter().map(|&it| WatchedKind::of_hosts(it));
    context.require_synced(kinds().map(WatchedKind::stream))?;
    // The request shows that its own kind is served, whatever discovery said.
    context.wait_unless(
        model.watches(WatchedKind::of_hosts(kind)) && kinds().all(|it| model.has_looked_up(it)),
    )?;
    context.reserve_hosts(&claim, |reserved| {
        claim.hosts.iter().try_for_each(|host| context.refuse_taken(kind, host, reserved))?;
        context.refuse_served_paths(&claim, &scopes, reserved)
    })?;
    Ok(Admitted::default())
}

impl AdmissionContext<'_> {
    fn refuse_taken(
        &self,
        kind: HostKind,
        name: &str,
        reserved: &[Reservation],
    ) -> AdmissionResult<()> {
        let (model, host) = (self.model, Host::new(kind, name));
        let (tenant, level) = membership(model, self.namespace);
        let member = |id: &HolderId| membership(model, id.namespace());
        // A listener's owner shares its host with the routes that it allows.
        let home = model.forest.namespace(self.namespace).filter(|_| kind.attaches());
        let is_shared = |theirs: &Host, id: &HolderId| {
            home.zip(model.hosts.get(id))
                .is_some_and(|(it, by)| by.allows_routes(theirs, &it.labels))
        };
        let is_rival = |theirs: &Host, id: &HolderId| match member(id) {
            // A platform's wildcard is a fallback, which is there for the tenants to override.
            (None, _) if theirs.is_wildcard() && !theirs.reads_as(&host) => false,
            _ if is_shared(theirs, id) => false,
            (other, their_level) => other != tenant && level.max(their_level) > Isolation::None,
        };
        let stored = model.hosts.overlapping(&host);
        let is_ours =
            |(theirs, id): &(&Host, &HolderId)| theirs.stands_for(&host) && member(id).0 == tenant;
        let rival =
            stored.iter().find(|(theirs, id)| is_rival(theirs, id)).map(|(_, id)| (*id).clone());
        let reserved = reserved.iter().find(|it| {
            it.hosts().any(|theirs| theirs.overlaps(&host) && is_rival(&theirs, &it.id()))
        });
        // Two tenants may have shared the host since before they were isolated.
        let rival = rival.or(reserved.map(Reservation::id)).filter(|_| !stored.iter().any(is_ours));
        match &rival {
            Some(rival) => self.confirm_holder(rival)?,
            None if level > Isolation::None && name.split('.').next() == Some(keys::CANARY) => {}
            None => return Ok(()),
        }
        let tenant = tenant.unwrap_or_default();
        let holders = match rival.map_or(kind, |it| it.kind) {
            HostKind::Ingress => "Ingresses".into(),
            other => other.resource().kind + "s",
        };
        deny(
            403,
            format!(
                "tenant {tenant:?} cannot use the hostname {}; it belongs to another team until that team's {holders} give it up",
                quoted(name)
            ),
        )
    }
}
