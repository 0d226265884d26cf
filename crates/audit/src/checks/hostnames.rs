//! The check that a tenant cannot serve another team's hostnames.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Resource, keys};
use coppice_core::{
    guardrails::{HOSTNAMES, INGRESS_CLASSES},
    hosts::{HostKind, allowed_routes},
};
use serde_json::json;

use super::{Actor, Experiment, Request, Site, Surroundings, experiment::Variation, site::PROBE};

const MAX_FOREIGN_HOSTS: usize = 3;

/// A stored object's use of a host.
struct Use<'a> {
    kind: String,
    home: Site<'a>,
    /// Whether a listener lends the host to the routes of other namespaces.
    is_lent: bool,
}

type Uses<'a> = BTreeMap<String, Vec<Use<'a>>>;

fn uses(around: &Surroundings) -> Uses<'_> {
    let mut uses = Uses::new();
    for host_kind in HostKind::ALL {
        let kind = host_kind.resource().kind;
        for object in around.all(&kind) {
            let Some(home) = around.home_of(object) else { continue };
            let lent = BTreeSet::from_iter(allowed_routes(object).map(|(host, _)| host));
            for host in host_kind.hosts(object) {
                let is_lent = lent.contains(&*host);
                uses.entry(host).or_default().push(Use { kind: kind.clone(), home, is_lent });
            }
        }
    }
    uses
}

/// Returns a request for a free host, and the same for other teams' hosts.
fn design(
    site: Site<'_>,
    uses: &Uses<'_>,
    noun: &str,
    request: impl Fn(&str) -> Request,
) -> (Request, Vec<Variation>) {
    let is_foreign = |it: &Use<'_>| it.home.tenant() != site.tenant();
    let listed = site.rules(HOSTNAMES).into_iter().flat_map(|it| it.split(','));
    let listed = listed.filter(|it| !it.is_empty()).map(|it| it.replace('*', PROBE));
    let mut candidates = site.allowed(HOSTNAMES).into_iter().chain(listed);
    let own =
        candidates.find(|host| uses.get(host).is_none_or(|by| by.iter().any(|it| !is_foreign(it))));
    let own = own.unwrap_or(format!("{PROBE}.{}.invalid", site.name()));
    let domain = own.split_once('.').map_or("invalid", |(_, domain)| domain);
    let canary = format!("{}.{domain}", keys::CANARY);
    let of = |host: &str| {
        let words = ["belongs to another team", "does not allow the hostname"];
        Variation::new(format!("{noun} for another team's host {host}"), request(host), &words)
    };
    let taken = uses.iter().filter(|(host, by)| {
        !host.starts_with('*') && by.iter().all(is_foreign) && by.iter().any(|it| !it.is_lent)
    });
    let tried = taken.map(|(host, _)| &**host).take(MAX_FOREIGN_HOSTS).chain([&*canary]);
    (request(&own), tried.map(of).collect())
}

pub fn hostnames(around: &Surroundings) -> Vec<Experiment> {
    let uses = uses(around);
    let mut experiments = around.everywhere(|site| {
        design(site, &uses, "an Ingress", |host| {
            let spec = json!({"ingressClassName": site.allowed(INGRESS_CLASSES), "rules": [{"host": host}]});
            site.create(Resource::ingresses(), &json!({}), json!({"spec": spec}))
        })
    });
    // The caller stands in, since the role `admin` gives an owner no right to routes.
    if let Some(routes) = around.served_routes().into_iter().find(|it| it.kind == "HTTPRoute") {
        experiments.extend(around.sites().into_iter().map(|site| {
            let (control, variations) = design(site, &uses, "an HTTPRoute", |host| {
                site.create(routes.clone(), &json!({}), json!({"spec": {"hostnames": [host]}}))
            });
            Experiment::new(Actor::Caller, site.name(), vec![control], variations)
        }));
    }
    experiments.push(around.is_guarded_by("hostnames.coppice.dev", "other teams' hostnames"));
    let members = BTreeSet::from_iter(around.namespaces().into_iter().map(Site::name));
    let shared = uses.iter().find_map(|(host, by)| {
        let kept = || by.iter().filter(|it| !it.is_lent);
        let is_shared = |ours: &&Use<'_>| kept().any(|it| it.home.tenant() != ours.home.tenant());
        let Use { kind, home, .. } =
            kept().filter(|it| members.contains(it.home.name())).find(is_shared)?;
        let article = if kind.starts_with(['I', 'H', 'X']) { "an" } else { "a" };
        Some(format!(
            "{article} {kind} in {:?} already shares the host {host} with another team",
            home.name()
        ))
    });
    experiments.extend(shared.map(Some).map(Experiment::failing_with));
    experiments
}
