//! Finds what a Tenant's spec seems to do, and does not. None of it is an error, since a class may
//! be created later, and an enclosing tenant may change.

use coppice_api::{
    Name, Quantity, is_dns_subdomain, is_label_value, is_qualified_name,
    json::elements,
    keys,
    options::ClassKind,
    tenant::{AllowList, Isolation, PodSecurity, TenantSpec},
};

use serde::Deserialize;
use serde_json::Value;

use super::isolation::{container_ranges, default_requests};
use crate::{
    guardrails::{
        CONTROL_PLANE_TAINTS, EVERY_TAINT, allowed_tolerations, canonical_registry, named_classes,
        toleration_entry,
    },
    state::{
        Model, WatchedKind,
        referents::{Reference, class_selector, quota_keys},
        tenants::{Tenant, rules},
    },
    types::conditions::quoted,
};

/// The namespaced resources of the core group, which `count/` may name without a group.
const CORE_RESOURCES: [&str; 12] = [
    "configmaps",
    "endpoints",
    "events",
    "limitranges",
    "persistentvolumeclaims",
    "pods",
    "podtemplates",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "serviceaccounts",
    "services",
];

/// Says that a reference leads to nothing.
pub(crate) fn not_found(reference @ Reference { kind, id }: &Reference) -> String {
    match (kind, &id.namespace) {
        (WatchedKind::Node, _) => "no Node has the labels in spec.nodeSelector".into(),
        _ if let Some(class) = kind.class().filter(|_| reference.is_a_selector()) => {
            format!("no {kind:?} has the labels that {} selects", class.field())
        }
        (_, Some(namespace)) => {
            format!("{kind:?} {} does not exist in {namespace:?}", quoted(&id.name))
        }
        (_, None) => format!("{kind:?} {} does not exist", quoted(&id.name)),
    }
}

/// Returns a sentence for each selector of owners that matches no TenantOwner.
pub(crate) fn unmatched_owners(model: &Model, spec: &TenantSpec) -> Vec<String> {
    let selectors = spec.permissions.match_owners.iter().enumerate();
    let compiled = selectors.filter_map(|(index, it)| Some((index, it.compile().ok()?)));
    let unmatched = compiled.filter(|(_, it)| model.tenants.matching(it).next().is_none());
    unmatched
        .map(|(index, _)| format!("spec.permissions.matchOwners[{index}] matches no TenantOwner"))
        .collect()
}

/// Returns a sentence for each setting that can never match, or that another one overrules.
pub(crate) fn ineffective(model: &Model, spec: &TenantSpec) -> Vec<String> {
    let outer = spec.parent.as_ref().map(|it: &Name| model.tenants.chain(it)).unwrap_or_default();
    let inherited = outer.iter().map(|it| it.isolation()).max().unwrap_or_default();
    let mut found = malformed(spec);
    found.extend(overruled_by_isolation(spec, inherited.max(spec.isolation.unwrap_or_default())));
    found.extend(at_odds_with_strict(&outer, spec));
    found.extend(outer.iter().flat_map(|&tenant| refused_tolerations(tenant, spec)));
    found.extend(super::rules::lint(model, spec));
    found.extend(outer.into_iter().flat_map(|tenant| overruled_by(tenant, spec)));
    found
}

/// A list of allowed values in a spec.
struct List<'a> {
    field: &'a str,
    form: Form,
    /// With what the spec fills in, which is allowed too.
    list: Option<AllowList>,
    /// Whether a label selector allows more.
    selects: bool,
}

#[derive(Clone, Copy)]
enum Form {
    Registry,
    Hostname,
    Class,
    Taint,
}

fn lists(spec: &TenantSpec) -> impl Iterator<Item = List<'_>> {
    let others = [
        ("containerRegistries", Form::Registry, spec.container_registries.clone()),
        (
            "ingressOptions.allowedHostnames",
            Form::Hostname,
            spec.ingress_options.allowed_hostnames.clone(),
        ),
        ("tolerations", Form::Taint, spec.tolerations.as_ref().map(|_| allowed_tolerations(spec))),
    ];
    let classes = ClassKind::ALL.iter().map(|&class| List {
        field: class.field().trim_start_matches("spec."),
        form: Form::Class,
        list: named_classes(spec, class),
        selects: class_selector(spec, class).is_some(),
    });
    let others = others.map(|(field, form, list)| List { field, form, list, selects: false });
    others.into_iter().chain(classes)
}

fn taint_key(entry: &str) -> &str {
    entry.split_once('=').map_or(entry, |(key, _)| key)
}

/// Whether isolation denies the toleration unless a list allows it.
fn is_system_taint(entry: &str) -> bool {
    entry == EVERY_TAINT || CONTROL_PLANE_TAINTS.contains(&taint_key(entry))
}

fn is_host(host: &str) -> bool {
    is_dns_subdomain(host.strip_prefix("*.").unwrap_or(host))
}

fn is_registry(entry: &str) -> bool {
    let (registry, path) = entry.split_once('/').unwrap_or((entry, ""));
    let (host, port) = registry.rsplit_once(':').unwrap_or((registry, "443"));
    let is_in_a_path = |c: char| c.is_ascii_alphanumeric() || "/._-:@".contains(c);
    (is_host(&host.to_ascii_lowercase()) || host.starts_with('['))
        && port.parse::<u16>().is_ok()
        && (registry.contains(['.', ':']) || registry == "localhost")
        && path.chars().all(is_in_a_path)
        && (path.is_empty() || !host.starts_with('*'))
}

impl Form {
    /// Returns what an entry should look like, if no value could match this one.
    fn fault(self, entry: &str) -> Option<&'static str> {
        let (is_valid, wanted) = match self {
            Self::Registry => (
                is_registry(&canonical_registry(entry)),
                "a registry such as docker.io, *.example.com or ghcr.io/acme",
            ),
            Self::Hostname => {
                (is_host(entry), "a lowercase name such as example.com or *.example.com")
            }
            Self::Class => (is_dns_subdomain(entry), "the name of a class, or use allowedRegex"),
            Self::Taint => {
                let (key, value) = entry.split_once('=').unwrap_or((entry, ""));
                (
                    entry == EVERY_TAINT || is_qualified_name(key) && is_label_value(value),
                    "a taint's key, KEY=VALUE, or *",
                )
            }
        };
        (!is_valid).then_some(wanted)
    }

    /// Whether the entry `wide` allows all that `narrow` does.
    fn covers(self, wide: &str, narrow: &str) -> bool {
        let by_wildcard = |wide: &str, host: &str| {
            wide.strip_prefix("*.")
                .is_some_and(|it| host.split_once('.').is_some_and(|(_, domain)| domain == it))
        };
        wide == narrow
            || match self {
                Self::Registry => {
                    let [wide, narrow] = [wide, narrow].map(|it| canonical_registry(it) + "/");
                    let host = narrow.split('/').next().unwrap_or_default();
                    narrow.starts_with(&wide) || by_wildcard(wide.trim_end_matches('/'), host)
                }
                Self::Hostname => by_wildcard(wide, narrow),
                Self::Taint => wide == EVERY_TAINT || wide == taint_key(narrow),
                Self::Class => false,
            }
    }
}

fn malformed(spec: &TenantSpec) -> Vec<String> {
    let mut found = Vec::new();
    let never = |field: &str, entry: &str, wanted: &str| {
        format!("{} in spec.{field} can never match; write {wanted}", quoted(entry))
    };
    for List { field, form, list, .. } in lists(spec) {
        let Some(AllowList { allowed, allowed_regex: regex }) = &list else { continue };
        found.extend(allowed.iter().filter_map(|it| Some(never(field, it, form.fault(it)?))));
        if !matches!(form, Form::Taint) && regex.replace("[^/", "").contains('/') {
            found.push(never(field, regex, "an expression for a name without a slash"));
        }
    }
    for &class in ClassKind::ALL {
        let error = spec.classes(class).and_then(|(_, it)| it.selector.compile().err());
        found.extend(
            error.map(|it| format!("the selector in {} selects nothing: {it}", class.field())),
        );
    }
    let (namespaces, services) = (&spec.namespace_options, &spec.service_options);
    for (field, list) in [
        ("namespaceOptions.forbiddenLabels", &namespaces.forbidden_labels),
        ("namespaceOptions.forbiddenAnnotations", &namespaces.forbidden_annotations),
        ("serviceOptions.forbiddenLabels", &services.forbidden_labels),
        ("serviceOptions.forbiddenAnnotations", &services.forbidden_annotations),
    ] {
        let is_key =
            |key: &str| is_qualified_name(&key.to_ascii_lowercase()) && !keys::is_reserved(key);
        let wanted = "a whole key that is not Coppice's, or use deniedRegex";
        found
            .extend(list.denied.iter().filter(|it| !is_key(it)).map(|it| never(field, it, wanted)));
    }
    let lacks_group = |it: &str| !it.contains('.') && !CORE_RESOURCES.contains(&it);
    let is_a_rules = |key| rules::quotas(spec).any(|(_, it)| it.spec.hard.contains_key(key));
    let field = |key| if is_a_rules(key) { "rules" } else { "resourceQuotas" };
    let counts = quota_keys(spec).filter(|key| key.strip_prefix("count/").is_some_and(lacks_group));
    found.extend(counts.map(|it| never(field(it), it, "the group too, as in count/jobs.batch")));
    found
}

fn overruled_by_isolation(spec: &TenantSpec, level: Isolation) -> Vec<String> {
    let pinned = |key: &str| spec.namespace_options.additional_metadata.labels.get(key);
    let enforced = pinned(PodSecurity::ENFORCE).and_then(|it| PodSecurity::from_label(it));
    let is_old = pinned(PodSecurity::VERSION).is_some_and(|it| it != PodSecurity::LATEST);
    let is_strict = level >= Isolation::Strict;
    let all = [
        (enforced.is_some_and(|it| it < level.pod_security()), "the pinned Pod Security level"),
        (is_old && level > Isolation::None, "the pinned Pod Security version"),
        (
            is_strict && spec.image_pull_policies.iter().any(|it| it != "Always"),
            "any pull policy but Always",
        ),
        (
            is_strict && spec.service_options.allowed_services.node_port == Some(true),
            "allowedServices.nodePort",
        ),
    ];
    let overruled = all.into_iter().filter(|(is_overruled, _)| *is_overruled);
    overruled.map(|(_, what)| format!("the isolation level {level} overrules {what}")).collect()
}

/// Finds the LimitRanges and NetworkPolicies that an enclosing `Strict` tenant gets in the way of.
fn at_odds_with_strict(outer: &[Tenant<'_>], spec: &TenantSpec) -> Vec<String> {
    let outermost = outer.iter().rposition(|it| it.isolation() == Isolation::Strict);
    let Some(tenants @ [strict, ..]) = outermost.and_then(|at| outer.get(at..)) else {
        return Vec::new();
    };
    let (name, mut found) = (strict.name, Vec::new());
    for (resource, amount) in default_requests(tenants) {
        let request = amount.parse::<Quantity>().unwrap_or_default();
        let amounts = |fields: &'static [&str]| {
            container_ranges(spec, fields, resource).flat_map(Quantity::deserialize)
        };
        if amounts(&["default", "max"]).any(|it| it < request)
            || amounts(&["min"]).any(|it| it > request)
        {
            found.push(format!(
                "spec.limitRanges does not allow the request of {amount} for {resource} that tenant {name:?} \
                 gives by default, so some Pods will be refused; give {resource} in that Tenant's limitRanges"
            ));
        }
    }
    let is_open = |peer: &Value| {
        let selector = peer.get("namespaceSelector").map(Value::to_string);
        peer.get("ipBlock").is_some() || selector.is_some_and(|it| !it.contains(keys::TENANT))
    };
    let mut rules = spec.network_policies.items.iter().flat_map(|it| elements(it, "/ingress"));
    if rules.any(|it| elements(it, "/from").is_empty() || elements(it, "/from").iter().any(is_open))
    {
        found.push(format!(
            "the enclosing tenant {name:?} does not allow spec.networkPolicies to admit traffic from outside it"
        ));
    }
    found
}

/// Returns the exceptions to `Baseline` that a spec makes, and the enclosing tenant has no list for.
fn unmatched_exceptions(outer: &TenantSpec, spec: &TenantSpec) -> Vec<String> {
    let mut found = Vec::new();
    let mut note = |field: &str, list: Option<AllowList>, is_refused: &dyn Fn(&str) -> bool| {
        let entries = list.iter().flat_map(|it| &it.allowed).filter(|it| is_refused(it));
        found.extend(entries.map(|entry| format!("{} in spec.{field}", quoted(entry))));
    };
    if outer.priority_classes.is_none() {
        let classes = named_classes(spec, ClassKind::Priority);
        note("priorityClasses", classes, &|it| it.starts_with("system-"));
    }
    if outer.tolerations.is_none() {
        let taints = spec.tolerations.as_ref().map(|_| allowed_tolerations(spec));
        note("tolerations", taints, &|it| refuses_toleration(outer, true, it));
    }
    let [theirs, ours] = [outer, spec].map(|it| it.service_options.external_ips.as_ref());
    if theirs.is_none() && ours.is_some_and(|it| !it.allowed.is_empty()) {
        found.push("spec.serviceOptions.externalIPs".into());
    }
    found
}

/// Whether a spec is sure to deny the toleration that `entry` stands for.
fn refuses_toleration(spec: &TenantSpec, is_isolated: bool, entry: &str) -> bool {
    let list = allowed_tolerations(spec);
    (spec.tolerations.is_some() || is_isolated && is_system_taint(entry))
        && !entry.starts_with("node.kubernetes.io/")
        && list.allowed_regex.is_empty()
        && !list.allowed.iter().any(|it| Form::Taint.covers(it, entry))
}

/// Finds the tolerations that an enclosing tenant adds to every Pod, and the spec denies.
fn refused_tolerations(outer: Tenant<'_>, spec: &TenantSpec) -> Vec<String> {
    let is_isolated = spec.isolation > Some(Isolation::None);
    let added = outer.spec.pod_options.additional_tolerations.iter().map(toleration_entry);
    let refused = added.filter(|it| refuses_toleration(spec, is_isolated, it));
    let sentence = |entry: String| {
        format!(
            "the enclosing tenant {:?} adds the toleration {} to every Pod, so add it to spec.tolerations",
            outer.name,
            quoted(&entry)
        )
    };
    refused.map(sentence).collect()
}

fn overruled_by(outer: Tenant<'_>, spec: &TenantSpec) -> Vec<String> {
    let is_isolated = outer.isolation() > Isolation::None;
    let mut refused = if is_isolated { unmatched_exceptions(outer.spec, spec) } else { Vec::new() };
    for (List { field, form, list, .. }, theirs) in lists(spec).zip(lists(outer.spec)) {
        let is_whole = |it: &AllowList| it.allowed_regex.is_empty() && !theirs.selects;
        let Some(theirs) = theirs.list.filter(is_whole) else { continue };
        let meets = |entry: &&String| {
            theirs.allowed.iter().any(|it| form.covers(it, entry) || form.covers(entry, it))
        };
        let entries = list.iter().flat_map(|it| &it.allowed).filter(|entry| !meets(entry));
        refused.extend(entries.map(|entry| format!("{} in spec.{field}", quoted(entry))));
    }
    if spec.tolerations.is_none() {
        let added = allowed_tolerations(spec).allowed.into_iter();
        let entries = added.filter(|it| refuses_toleration(outer.spec, is_isolated, it));
        refused.extend(
            entries.map(|it| format!("{} in spec.podOptions.additionalTolerations", quoted(&it))),
        );
    }
    let differs = |(key, value): &(&String, &String)| {
        outer.spec.node_selector.get(*key).is_some_and(|it| it != *value)
    };
    let conflicts = spec.node_selector.iter().filter(differs);
    refused.extend(
        conflicts.map(|(key, _)| format!("the value of {} in spec.nodeSelector", quoted(key))),
    );
    refused
        .into_iter()
        .map(|what| format!("the enclosing tenant {:?} does not allow {what}", outer.name))
        .collect()
}
