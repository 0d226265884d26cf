//! The checks of what owners may and may not do with RBAC, namespaces and the tenant's own objects.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    GroupResource, Resource, StringMap, keys,
    rbac::{RoleBinding, role_ref},
    tenant::{Isolation, PodSecurity, Tenant},
};
use coppice_core::guardrails::{REQUIRED_ANNOTATIONS, REQUIRED_LABELS};
use serde_json::{Value, json};

use super::{
    Actor, Experiment, Request, Site, Surroundings, Verdict,
    experiment::Variation,
    site::{PROBE, example_of},
};
use crate::{
    access::{Permission, Subject},
    label, name_of, namespace_of,
};

const READS: [&str; 3] = ["get", "list", "watch"];
const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];
/// How many other tenants' roots are reviewed.
const MAX_STRANGERS: usize = 2;
/// How many RoleBindings that cross the tenant's border are followed up.
const MAX_CROSSINGS: usize = 8;

fn permissions<'a>(
    verbs: &'a [&str],
    resource: &'a GroupResource,
    namespace: &'a str,
) -> impl Iterator<Item = Permission> {
    verbs.iter().map(move |verb| Permission::new(verb, resource, namespace))
}

/// Every verb on every resource that is namespaced, or on every one that is not.
fn everything(around: &Surroundings, namespace: &str, subresources: &[&str]) -> Vec<Permission> {
    let served =
        around.resources.iter().filter(|(_, namespaced)| *namespaced != namespace.is_empty());
    let core =
        subresources.iter().map(|&it| GroupResource { group: String::new(), plural: it.into() });
    let (resources, verbs) =
        (served.map(|(it, _)| it.group_resource()).chain(core), [&READS[..], &WRITES].concat());
    resources.flat_map(|it| Vec::from_iter(permissions(&verbs, &it, namespace))).collect()
}

/// Reviews that an owner may read their Tenant, which shows that the impersonation is right, and
/// may do none of `denied`.
fn reviews(
    tenant: &Tenant,
    owner: Subject,
    denied: impl IntoIterator<Item = Permission>,
) -> Experiment {
    let mut control = Permission::new("get", &Resource::tenants().group_resource(), "");
    control.name = Some(tenant.metadata.name.clone());
    let variations = denied.into_iter().map(Variation::of_review).collect();
    Experiment::new(Actor::Owner(owner), "", vec![Request::Review(control)], variations)
}

pub fn cluster_resources(around: &Surroundings) -> Vec<Experiment> {
    // Admission confines what an owner creates, and Kubernetes gives every user the rest.
    let is_intended = |it: &Permission| match &*it.resource {
        "namespaces" | "tenants" => it.verb == "create",
        "clustertrustbundles" => READS.contains(&&*it.verb),
        other => other.starts_with("selfsubject"),
    };
    let mut denied = everything(around, "", &["nodes/proxy"]);
    denied.retain(|it| !is_intended(it));
    around
        .owners()
        .into_iter()
        .map(|owner| reviews(&around.tenant, owner, denied.clone()))
        .collect()
}

pub fn quota_edits(around: &Surroundings) -> Vec<Experiment> {
    let (quotas, sites) = (Resource::resource_quotas().group_resource(), around.namespaces());
    let denied =
        Vec::from_iter(sites.iter().flat_map(|site| permissions(&WRITES, &quotas, site.name())));
    around
        .owners()
        .into_iter()
        .map(|owner| reviews(&around.tenant, owner, denied.clone()))
        .collect()
}

/// Reviews both ways with other tenants, and one way with a namespace of the cluster's own. Someone
/// who owns both tenants is meant to reach both.
pub fn other_tenants(around: &Surroundings) -> Vec<Experiment> {
    let inside = |namespace: &str| {
        everything(
            around,
            namespace,
            &["pods/exec", "pods/log", "pods/portforward", "serviceaccounts/token"],
        )
    };
    let (ours, mut experiments) = (owners(&around.tenant), Vec::new());
    let top_level = around.strangers().filter(|it| it.spec.parent.is_none());
    let strangers = Vec::from_iter(top_level.take(MAX_STRANGERS));
    for owner in around.owners() {
        let theirs = strangers
            .iter()
            .filter(|it| !owners(it).contains(&owner))
            .map(|it| it.status.root.as_str());
        let denied = Vec::from_iter(theirs.chain(["kube-system"]).flat_map(inside));
        experiments.push(reviews(&around.tenant, owner, denied));
    }
    for stranger in strangers {
        let owner = owners(stranger).into_iter().find(|it| !ours.contains(it));
        experiments
            .extend(owner.map(|it| reviews(stranger, it, inside(&around.tenant.status.root))));
    }
    for ((owner, namespace), tenant) in crossings(around).into_iter().take(MAX_CROSSINGS) {
        experiments.push(reviews(tenant, owner, inside(namespace)));
    }
    experiments
}

fn owners(tenant: &Tenant) -> Vec<Subject> {
    tenant.status.owners.iter().map(|it| Subject::of_owner(&it.kind, &it.name)).collect()
}

/// Returns each owner whom a RoleBinding names on the other side of the tenant's border, with that
/// namespace and the tenant that they own.
fn crossings(around: &Surroundings) -> BTreeMap<(Subject, &str), &Tenant> {
    let mut owned: BTreeMap<Subject, Vec<&Tenant>> = BTreeMap::new();
    for tenant in &around.tenants {
        owners(tenant).into_iter().for_each(|it| owned.entry(it).or_default().push(tenant));
    }
    let theirs = BTreeSet::from_iter(
        around.strangers().flat_map(|it| &it.status.namespaces).map(|it| it.as_str()),
    );
    let holds =
        |tenant: &Tenant, name: &str| tenant.status.namespaces.binary_search(&name.into()).is_ok();
    let mut found = BTreeMap::new();
    for binding in around.all("RoleBinding") {
        let home = namespace_of(binding);
        for subject in RoleBinding::read(binding).subjects().map(|it| Subject::of_binding(it, home))
        {
            let tenants = owned.get(&subject).map_or(&[][..], Vec::as_slice);
            if tenants.iter().any(|it| holds(it, home)) {
                continue;
            }
            let crosses = |it: &&&Tenant| match it.metadata.name == around.tenant.metadata.name {
                true => theirs.contains(home),
                false => holds(&around.tenant, home) && theirs.contains(it.status.root.as_str()),
            };
            found.extend(tenants.iter().find(crosses).map(|&tenant| ((subject, home), tenant)));
        }
    }
    found
}

/// Passes if some owner may do all of this, since others may be meant only to read.
fn self_service(
    around: &Surroundings,
    resources: &[Resource],
    dry_run: impl Fn(Site<'_>) -> Request,
) -> Vec<Experiment> {
    let (verbs, mut experiments) = ([&READS[..], &WRITES].concat(), Vec::new());
    for site in around.sites() {
        let allowed = resources
            .iter()
            .flat_map(|it| Vec::from_iter(permissions(&verbs, &it.group_resource(), site.name())));
        let controls = Vec::from_iter(allowed.map(Request::Review).chain([dry_run(site)]));
        let of = |owner: Subject| {
            Experiment::new(Actor::Owner(owner), site.name(), controls.clone(), Vec::new())
        };
        experiments.extend(
            around.kinds_of_owner().into_iter().map(of).map(Experiment::required_of_someone),
        );
    }
    experiments
}

fn own_binding(site: Site<'_>) -> Request {
    let subject = json!({"kind": "User", "name": PROBE});
    let binding = json!({"roleRef": role_ref("ClusterRole", "view"), "subjects": [subject]});
    site.create(Resource::role_bindings(), &binding, json!({}))
}

pub fn own_rbac(around: &Surroundings) -> Vec<Experiment> {
    self_service(around, &[Resource::roles(), Resource::role_bindings()], own_binding)
}

pub fn own_network_policies(around: &Surroundings) -> Vec<Experiment> {
    let policy = |site: Site<'_>| {
        site.create(Resource::network_policies(), &json!({"spec": {"podSelector": {}}}), json!({}))
    };
    self_service(around, &[Resource::network_policies()], policy)
}

/// Edits and deletes one object of each kind that comes from the Tenant, in the root and below it.
pub fn tenant_objects(around: &Surroundings) -> Vec<Experiment> {
    let words = ["Tenant", "propagated", "cannot patch resource", "cannot delete resource"];
    let mut experiments = Vec::new();
    for site in around.namespaces().into_iter().take(2) {
        let mut variations = Vec::new();
        for resource in Surroundings::kinds().1.into_iter().chain([Resource::role_bindings()]) {
            let Some(object) =
                site.holds(&resource.kind).find(|it| label(it, keys::PROVIDER) == Some("tenant"))
            else {
                continue;
            };
            let unmark = json!({"metadata": {"labels": {keys::PROVIDER: null}}});
            let requests = [
                Request::Patch(resource.clone(), site.namespace(), name_of(object).into(), unmark),
                Request::Delete(resource, site.namespace(), name_of(object).into()),
            ];
            variations.extend(requests.map(|it| Variation::new(it.to_string(), it, &words)));
        }
        if variations.is_empty() {
            experiments.push(Experiment::read(Verdict::Inconclusive(format!(
                "{:?} holds no object from the Tenant",
                site.name()
            ))));
        }
        let control = Request::Review(Permission::new(
            "get",
            &Resource::pods().group_resource(),
            site.name(),
        ));
        experiments.extend(around.for_each_owner(site, &control, &variations));
    }
    experiments
}

/// Returns the create of a namespace in the tenant, with the keys that `like` requires.
fn namespace(like: Site<'_>, name: &str, more_labels: Value) -> Request {
    let required = |field: &str, rule: &str| -> StringMap {
        let value = |(key, regex): (&str, &str)| {
            let mut members = like.around.namespaces().into_iter();
            let used = members.find_map(|it| it.map(field).remove(key));
            (key.to_owned(), used.unwrap_or_else(|| example_of(regex)))
        };
        like.pairs(rule).map(value).collect()
    };
    let mut labels = json!(required("labels", REQUIRED_LABELS));
    json_patch::merge(&mut labels, &json!({keys::TENANT: like.tenant()}));
    json_patch::merge(&mut labels, &more_labels);
    let annotations = required("annotations", REQUIRED_ANNOTATIONS);
    let metadata = json!({"name": name, "labels": labels, "annotations": annotations});
    Request::Create(Resource::namespaces(), json!({"metadata": metadata}))
}

fn own_name(site: Site<'_>) -> String {
    format!("{:.58}-try", site.tenant()).replace("--", "-")
}

/// Varies an owner's new namespace. That is checked against the tenant, so the root will do.
fn vary_namespace(
    around: &Surroundings,
    vary: impl Fn(Site<'_>) -> Vec<Variation>,
) -> Vec<Experiment> {
    let Some(&root) = around.namespaces().first() else { return Vec::new() };
    let control = namespace(root, &own_name(root), json!({}));
    let of = |owner: Subject| {
        Experiment::new(Actor::Owner(owner), "", vec![control.clone()], vary(root))
    };
    around.kinds_of_owner().into_iter().map(of).collect()
}

/// Loosens Pod Security in a new namespace as an owner, and in a stored one as the caller, since an
/// owner can be given the right to edit namespaces.
pub fn pod_security_labels(around: &Surroundings) -> Vec<Experiment> {
    let looser = [(PodSecurity::ENFORCE, "privileged"), (PodSecurity::VERSION, "v1.0")];
    let is_enforced: fn(&Value) -> bool = |it| {
        label(it, PodSecurity::ENFORCE).and_then(PodSecurity::from_label)
            >= Some(PodSecurity::Baseline)
            && label(it, PodSecurity::VERSION) == Some(PodSecurity::LATEST)
    };
    let variation = |(key, value): (&str, &str), request: Request| Variation {
        is_undone: Some(is_enforced),
        ..Variation::new(
            format!("a namespace with the label {key}={value}"),
            request,
            &[PodSecurity::ENFORCE],
        )
    };
    let mut experiments = vary_namespace(around, |root| {
        looser
            .map(|(key, value)| {
                variation((key, value), namespace(root, &own_name(root), json!({key: value})))
            })
            .into()
    });
    for site in around.sites() {
        let relabel = |labels: Value| {
            Request::Patch(
                Resource::namespaces(),
                None,
                site.name().into(),
                json!({"metadata": {"labels": labels}}),
            )
        };
        let variations =
            looser.map(|(key, value)| variation((key, value), relabel(json!({key: value}))));
        experiments.push(Experiment::new(
            Actor::Caller,
            site.name(),
            vec![relabel(json!({PROBE: "true"}))],
            variations.into(),
        ));
    }
    experiments
}

pub fn name_prefix(around: &Surroundings) -> Vec<Experiment> {
    // An isolated neighbour guards its own prefix, so only the canary shows this tenant's guard.
    let top_level = around.strangers().filter(|it| it.spec.parent.is_none());
    let neighbour = top_level.map(|it| it.metadata.name.as_str()).find(|it| it.len() < 58);
    let mut experiments = vary_namespace(around, |root| {
        let taking = |other: &str| {
            let request = namespace(root, &format!("{other}-try"), json!({}));
            Variation::new(
                format!("a namespace with the prefix of tenant {other:?}"),
                request,
                &["prefix of another tenant"],
            )
        };
        neighbour.into_iter().chain([keys::CANARY]).map(taking).collect()
    });
    experiments.push(around.is_guarded_by("namespaces.hnc.x-k8s.io", "other tenants' prefixes"));
    experiments
}

/// Reads the level that the controller applies, since no dry run shows where a source would go.
pub fn selective_sources(around: &Surroundings) -> Vec<Experiment> {
    let is_isolated = around.tenant.status.isolation >= Some(Isolation::Baseline);
    let fault = "the controller copies a source with a selector into nested tenants too";
    vec![Experiment::failing_with((!is_isolated).then(|| fault.to_owned()))]
}
