//! What the checks know about a tenant and the cluster around it.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Name, Resource, StringMap,
    json::{elements, text},
    keys,
    tenant::{Isolation, PodSecurity, Tenant},
};
use coppice_core::{
    guardrails::{ISOLATION, REGEX},
    hosts::HostKind,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Actor, Experiment, Request, experiment::Variation};
use crate::{access::Subject, label, name_of, namespace_of};

/// The name of every object that a check tries to create.
pub(super) const PROBE: &str = "coppice-check";
/// How many owners are reviewed. Each kind of owner is among them.
const MAX_OWNERS: usize = 12;
const WEBHOOKS: &str = "ValidatingWebhookConfiguration";

/// A tenant, and the objects that its checks read.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Surroundings {
    /// The tenant to check.
    pub tenant: Tenant,
    /// Every Tenant of the cluster.
    pub tenants: Vec<Tenant>,
    /// Every resource that the cluster serves, with whether it is namespaced.
    pub resources: Vec<(Resource, bool)>,
    /// An image that the tenant's guardrails allow, if the caller has named one.
    pub image: Option<String>,
    /// The objects of [`Self::kinds`], by kind.
    pub objects: BTreeMap<String, Vec<Value>>,
}

impl Surroundings {
    /// Returns the kinds to list in the whole cluster, and those to list in the tenant's namespaces.
    pub fn kinds() -> ([Resource; 6], [Resource; 6]) {
        let classes = Resource::new("storage.k8s.io", "v1", "storageclasses", "StorageClass");
        let (group, kind) = ("admissionregistration.k8s.io", WEBHOOKS);
        let webhooks = Resource::new(group, "v1", "validatingwebhookconfigurations", kind);
        (
            [
                Resource::namespaces(),
                Resource::role_bindings(),
                webhooks,
                Resource::ingresses(),
                Resource::persistent_volumes(),
                classes,
            ],
            [
                Resource::pods(),
                Resource::services(),
                Resource::limit_ranges(),
                Resource::network_policies(),
                Resource::resource_quotas(),
                Resource::quotas(),
            ],
        )
    }

    /// Returns the Gateways and routes to list in the whole cluster too, as it serves them.
    pub fn served_routes(&self) -> Vec<Resource> {
        let is_one = |it: &&Resource| {
            HostKind::of(&it.group_resource()).is_some_and(|kind| kind != HostKind::Ingress)
        };
        self.resources.iter().map(|(it, _)| it).filter(is_one).cloned().collect()
    }

    /// Returns the owners that the checks impersonate: one for each kind and set of roles, and then
    /// the others.
    pub fn owners(&self) -> Vec<Subject> {
        let (mut owners, mut seen) = (self.kinds_of_owner(), BTreeSet::new());
        let room = MAX_OWNERS.max(owners.len());
        owners.extend(
            self.tenant.status.owners.iter().map(|it| Subject::of_owner(&it.kind, &it.name)),
        );
        owners.into_iter().filter(|it| seen.insert(it.clone())).take(room).collect()
    }

    pub(super) fn kinds_of_owner(&self) -> Vec<Subject> {
        let (owners, mut seen) = (self.tenant.status.owners.iter(), BTreeSet::new());
        let distinct = owners.filter(|it| seen.insert((&it.kind, &it.cluster_roles)));
        distinct.map(|it| Subject::of_owner(&it.kind, &it.name)).collect()
    }

    pub(super) fn all(&self, kind: &str) -> &[Value] {
        self.objects.get(kind).map_or(&[], Vec::as_slice)
    }

    /// Returns the tenant's namespaces, the root first, without those that are being deleted.
    pub(super) fn namespaces(&self) -> Vec<Site<'_>> {
        let status = &self.tenant.status;
        let is_ours = |it: &&Value| {
            status.namespaces.binary_search(&name_of(it).into()).is_ok()
                && it.pointer("/metadata/deletionTimestamp").is_none()
        };
        let mut sites = Vec::from_iter(
            self.all("Namespace").iter().filter(is_ours).map(|json| Site { json, around: self }),
        );
        sites.sort_by_key(|it| *it.name() != *status.root);
        sites
    }

    /// Returns one namespace for each set of guardrails and Pod Security labels in the tenant.
    pub(super) fn sites(&self) -> Vec<Site<'_>> {
        let mut seen = BTreeSet::new();
        self.namespaces().into_iter().filter(|it| seen.insert(it.signature())).collect()
    }

    /// Returns an experiment for each kind of owner in each of [`Self::sites`].
    pub(super) fn everywhere(
        &self,
        design: impl Fn(Site<'_>) -> (Request, Vec<Variation>),
    ) -> Vec<Experiment> {
        let mut experiments = Vec::new();
        for site in self.sites() {
            let (control, variations) = design(site);
            experiments.extend(self.for_each_owner(site, &control, &variations));
        }
        experiments
    }

    /// Returns the same experiment in one namespace for each kind of owner.
    pub(super) fn for_each_owner(
        &self,
        site: Site<'_>,
        control: &Request,
        variations: &[Variation],
    ) -> Vec<Experiment> {
        let of = |owner: Subject| {
            Experiment::new(
                Actor::Owner(owner),
                site.name(),
                vec![control.clone()],
                variations.to_vec(),
            )
        };
        self.kinds_of_owner().into_iter().map(of).collect()
    }

    /// Returns the namespace that an object is in, unless that is being deleted.
    pub(super) fn home_of(&self, object: &Value) -> Option<Site<'_>> {
        let all = self.all("Namespace");
        let json =
            all.get(all.binary_search_by(|it| name_of(it).cmp(namespace_of(object))).ok()?)?;
        json.pointer("/metadata/deletionTimestamp").is_none().then_some(Site { json, around: self })
    }

    /// Returns the tenants that neither enclose this one nor are nested in it.
    pub(super) fn strangers(&self) -> impl Iterator<Item = &Tenant> {
        let ours = &self.tenant.status;
        self.tenants.iter().filter(move |Tenant { status: theirs, .. }| {
            theirs.size > 0
                && !theirs.namespaces.contains(&ours.root)
                && !ours.namespaces.contains(&theirs.root)
        })
    }

    /// Reads that the tenant is isolated, and that the webhook which guards `what` is there. The
    /// Tenant's own guardrails can refuse a probe before it gets that far.
    pub(super) fn is_guarded_by(&self, webhook: &str, what: &str) -> Experiment {
        let mut webhooks = self.all(WEBHOOKS).iter().flat_map(|it| elements(it, "/webhooks"));
        let is_guarded = self.tenant.status.isolation >= Some(Isolation::Baseline)
            && webhooks.any(|it| text(it, "/name") == webhook);
        Experiment::failing_with((!is_guarded).then(|| format!("nothing guards {what}")))
    }
}

/// A namespace, usually one of the tenant's.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub json: &'a Value,
    pub around: &'a Surroundings,
}

impl<'a> Site<'a> {
    pub fn name(self) -> &'a str {
        name_of(self.json)
    }

    /// Returns the nearest tenant.
    pub fn tenant(self) -> &'a str {
        label(self.json, keys::TENANT).unwrap_or_default()
    }

    pub fn holds(self, kind: &str) -> impl Iterator<Item = &'a Value> {
        self.around.all(kind).iter().filter(move |it| namespace_of(it) == self.name())
    }

    pub fn map(self, field: &str) -> StringMap {
        let map = self.json.pointer(&format!("/metadata/{field}"));
        map.and_then(|it| StringMap::deserialize(it).ok()).unwrap_or_default()
    }

    fn signature(self) -> StringMap {
        let mut all = self.map("annotations");
        all.extend(self.map("labels"));
        all.retain(|key, _| {
            keys::guardrail_parts(key).is_some() || key.starts_with(PodSecurity::ENFORCE)
        });
        all
    }

    /// Returns a guardrail's value for each tenant that has it.
    pub fn rules(self, rule: &str) -> Vec<&'a str> {
        let annotations = self.json.pointer("/metadata/annotations").and_then(Value::as_object);
        let is_it = |key: &str| keys::guardrail_parts(key).is_some_and(|(_, it)| it == rule);
        annotations
            .into_iter()
            .flatten()
            .filter(|(key, _)| is_it(key))
            .filter_map(|(_, it)| it.as_str())
            .collect()
    }

    /// Returns a value that a list of names is likely to allow: the narrowest that most tenants list,
    /// or else one that is read off a regular expression.
    pub fn allowed(self, rule: &str) -> Option<String> {
        let names = Vec::from_iter(
            self.rules(rule).into_iter().flat_map(|it| it.split(',')).filter(|it| !it.is_empty()),
        );
        let rank = |name: &&&str| {
            (names.iter().filter(|it| name.starts_with(**it)).count(), !name.starts_with('*'))
        };
        let listed = names.iter().rev().max_by_key(rank).map(|it| it.replace('*', PROBE));
        listed.or_else(|| self.rules(&[rule, REGEX].concat()).first().map(|it| example_of(it)))
    }

    /// Whether the namespace is isolated, and each tenant makes an exception for one of `values`.
    pub fn waives(self, rule: &str, values: &[&str]) -> bool {
        let (lists, has_regex) =
            (self.rules(rule), !self.rules(&[rule, REGEX].concat()).is_empty());
        let names_it = |list: &&str| list.split(',').any(|it| values.contains(&it));
        !self.rules(ISOLATION).is_empty()
            && (has_regex || !lists.is_empty() && lists.iter().all(names_it))
    }

    /// Returns the pairs of a guardrail, from every tenant that has it.
    pub fn pairs(self, rule: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.rules(rule).into_iter().flat_map(str::lines).filter_map(|it| it.split_once('='))
    }

    /// Returns the create of an object here, built from `base` with the merge patch `change`.
    pub fn create(self, resource: Resource, base: &Value, change: Value) -> Request {
        let mut object = json!({"metadata": {"name": PROBE, "namespace": self.name()}});
        json_patch::merge(&mut object, base);
        json_patch::merge(&mut object, &change);
        Request::Create(resource, object)
    }

    pub fn namespace(self) -> Option<Name> {
        Some(self.name().into())
    }
}

/// Guesses a match of the simple expressions that allow lists have. If the guess is wrong, the
/// control is refused and the check is inconclusive.
pub(super) fn example_of(regex: &str) -> String {
    let first = regex.split('|').next().unwrap_or_default();
    let digits = first.replace("[0-9]+", "1").replace("\\d+", "1");
    let open = [".*", ".+", "[a-z0-9-]+", "[a-z]+", "[^.]+"]
        .iter()
        .fold(digits, |text, it| text.replace(it, PROBE));
    let literal = open.replace("[.]", ".").replace(['^', '$', '\\', '(', ')', '?'], "");
    if literal.starts_with(['.', '-']) { format!("{PROBE}{literal}") } else { literal }
}
