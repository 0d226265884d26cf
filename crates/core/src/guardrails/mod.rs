//! Encodes a tenant's guardrails as Namespace annotations, which the admission policies read.
//!
//! This is a stored format: the annotations outlive the Tenant and the release that wrote them.
//! [`keys::guardrail`] builds the key, and a rule with no annotation restricts nothing. A value is
//! one of:
//!
//! - **Names**, separated by commas. A name that is empty or contains a comma can match nothing,
//!   and is left out.
//! - **A regular expression**, verbatim, under the rule's name plus [`REGEX`]. It is never joined
//!   to other text, so its flags and brackets cannot affect anything else.
//! - **Pairs**, one `key=value` a line. `%`, a line feed and a key's `=` are percent-encoded.
//!
//! Values are never truncated. The API server rejects a Namespace whose annotations are too large.

mod placeholders;
#[doc(hidden)]
pub mod rules;

use coppice_api::{
    Name, StringMap, keys,
    options::{ClassKind, CollisionScope, Toleration},
    tenant::{AllowList, DenyList, ExtraMetadata, Isolation, NamespaceOptions, TenantSpec},
};
use regex::Regex;

pub(crate) use placeholders::expand;

// Rules that list the allowed names.
/// The rule that lists the registries, or paths in them, that container images may come from.
pub const REGISTRIES: &str = "registries";
/// The rule that lists the allowed values of `imagePullPolicy`.
pub const PULL_POLICIES: &str = "pull-policies";
/// The rule that lists the PriorityClasses that Pods may use.
pub const PRIORITY_CLASSES: &str = "priority-classes";
/// The rule that lists the allowed PriorityClasses among those that begin with `system-`.
pub const SYSTEM_CLASSES: &str = "system-classes";
/// The rule that lists the taints that Pods may tolerate, each as `KEY` or `KEY=VALUE`.
pub const TOLERATIONS: &str = "tolerations";
/// The rule that lists the allowed keys among [`CONTROL_PLANE_TAINTS`] and [`EVERY_TAINT`].
pub const SYSTEM_TAINTS: &str = "system-taints";
/// The rule that lists the types of volume that a Pod may have.
pub const VOLUME_TYPES: &str = "volume-types";
/// The rule that lists the RuntimeClasses that Pods may use.
pub const RUNTIME_CLASSES: &str = "runtime-classes";
/// The rule that lists the StorageClasses that PersistentVolumeClaims may use.
pub const STORAGE_CLASSES: &str = "storage-classes";
/// The rule that lists the IngressClasses that Ingresses may use.
pub const INGRESS_CLASSES: &str = "ingress-classes";
/// The rule that lists the GatewayClasses that Gateways may use.
pub const GATEWAY_CLASSES: &str = "gateway-classes";
/// The rule that lists the hosts that Ingresses, Gateways and routes may use.
pub const HOSTNAMES: &str = "hostnames";
/// The rule that lists the allowed values of a Service's `spec.type`.
pub const SERVICE_TYPES: &str = "service-types";
/// The rule that lists the CIDR ranges allowed in a Service's `spec.externalIPs`.
pub const EXTERNAL_IPS: &str = "external-ips";

// Rules that list the forbidden names.
/// The rule that lists the label keys that a team may not set on its Namespaces.
pub const FORBIDDEN_LABELS: &str = "forbidden-labels";
/// The rule that lists the annotation keys that a team may not set on its Namespaces.
pub const FORBIDDEN_ANNOTATIONS: &str = "forbidden-annotations";
/// The rule that lists the label keys that are forbidden on Services.
pub const FORBIDDEN_SERVICE_LABELS: &str = "forbidden-service-labels";
/// The rule that lists the annotation keys that are forbidden on Services.
pub const FORBIDDEN_SERVICE_ANNOTATIONS: &str = "forbidden-service-annotations";

/// The rule that lists the Namespace labels which `spec.rules` selects by.
pub const SELECTED_LABELS: &str = "selected-labels";
/// The rule that lists the label keys that admission adds to Services.
pub const ADDED_SERVICE_LABELS: &str = "added-service-labels";
/// The rule that lists the annotation keys that admission adds to Services.
pub const ADDED_SERVICE_ANNOTATIONS: &str = "added-service-annotations";

// Rules that hold `key=value` pairs.
/// The rule with the pairs that each Pod's `nodeSelector` must contain.
pub const NODE_SELECTOR: &str = "node-selector";
/// The rule with the labels that a Namespace must have, each with a regex for its value.
pub const REQUIRED_LABELS: &str = "required-labels";
/// The rule with the annotations that a Namespace must have, each with a regex for its value.
pub const REQUIRED_ANNOTATIONS: &str = "required-annotations";

// Rules that are either `true` or absent.
/// The rule that denies hosts that begin with `*`.
pub const NO_WILDCARDS: &str = "no-wildcard-hostnames";
/// The rule that denies a new Pod that names no PriorityClass.
pub const PRIORITY_CLASS_REQUIRED: &str = "priority-class-required";
/// The rule that denies a new Pod that names no RuntimeClass.
pub const RUNTIME_CLASS_REQUIRED: &str = "runtime-class-required";
/// The rule that denies Services with node ports.
pub const NO_NODE_PORTS: &str = "no-node-ports";
/// The rule that keeps each PersistentVolume with the tenant that it belongs to.
pub const VOLUME_OWNERSHIP: &str = "volume-ownership";
/// The rule that says that admission adds the [`NODE_SELECTOR`] to Pods.
pub const ADDS_NODE_SELECTOR: &str = "adds-node-selector";
/// The rule that makes a tenant read-only for its team.
pub const CORDONED: &str = "cordoned";

// Rules that hold one word.
/// The rule with the tenant's isolation level, unless that is `None`.
pub const ISOLATION: &str = "isolation";
/// The rule with the tenant's `hostnameCollisionScope`, unless that is `Disabled`.
pub const COLLISION_SCOPE: &str = "hostname-collision-scope";
/// The Pod Security level to which isolation has raised the namespace. A label with another value
/// is the team's own.
pub const POD_SECURITY: &str = "pod-security";

/// The key that stands for a toleration without one, which tolerates every taint.
pub const EVERY_TAINT: &str = "*";
/// The taints that keep workloads off the control plane and off a platform's system nodes.
pub const CONTROL_PLANE_TAINTS: [&str; 5] = [
    "CriticalAddonsOnly",
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/controlplane",
    "node-role.kubernetes.io/etcd",
    "node-role.kubernetes.io/master",
];
/// The volumes that stay within the namespace. The others name a disk or a share directly, which
/// could be any tenant's.
const NAMESPACED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// The suffix of the annotation whose regular expression extends a rule's list of names.
pub const REGEX: &str = "-regex";

/// The most bytes that a Namespace's annotations may take, not counting guardrails. It is half the
/// API server's limit, so a team always leaves room for a new rule or a cordon.
pub const TEAMS_ROOM: usize = 128 << 10;

/// The ResourceQuota keys that count restrictions. A team that could set one to 0 would block the
/// creation of its tenant's next restriction.
pub const RESTRICTION_COUNTS: [&str; 5] = [
    "count/hierarchicalresourcequotas.hnc.x-k8s.io",
    "count/limitranges",
    "count/networkpolicies.networking.k8s.io",
    "count/resourcequotas",
    "resourcequotas",
];

/// Returns the rules that list the allowed classes of a kind. Only an isolated tenant has a second.
pub(crate) fn class_rules(kind: ClassKind) -> &'static [&'static str] {
    match kind {
        ClassKind::Storage => &[STORAGE_CLASSES],
        ClassKind::Ingress => &[INGRESS_CLASSES],
        ClassKind::Priority => &[PRIORITY_CLASSES, SYSTEM_CLASSES],
        ClassKind::Runtime => &[RUNTIME_CLASSES],
        ClassKind::Gateway => &[GATEWAY_CLASSES],
        _ => &[],
    }
}

/// Returns the classes that a spec allows by name, its default among them.
pub(crate) fn named_classes(spec: &TenantSpec, kind: ClassKind) -> Option<AllowList> {
    let (list, options) = spec.classes(kind)?;
    let mut list = list.clone();
    list.allowed.extend(options.default.iter().map(Name::to_string));
    Some(list)
}

/// Returns the entry of a list of tolerations that allows this one and no more.
pub(crate) fn toleration_entry(Toleration { key, operator, value, .. }: &Toleration) -> String {
    match operator.as_deref() {
        Some("Exists") if key.is_empty() => EVERY_TAINT.into(),
        Some("Exists") => key.clone(),
        _ => format!("{key}={value}"),
    }
}

/// Returns the tolerations that a spec lists, and those that it adds to Pods.
pub(crate) fn allowed_tolerations(spec: &TenantSpec) -> AllowList {
    let mut list = spec.tolerations.clone().unwrap_or_default();
    list.allowed.extend(spec.pod_options.additional_tolerations.iter().map(toleration_entry));
    list
}

/// Reads the value of [`COLLISION_SCOPE`].
pub(crate) fn collision_scope(word: &str) -> Option<CollisionScope> {
    let scope = serde_json::from_value(word.into()).ok();
    scope.filter(|&it| it != CollisionScope::Disabled)
}

/// Encodes a list of names.
pub(crate) fn join<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names = Vec::from_iter(names.filter(|name| !name.is_empty() && !name.contains(',')));
    // Sort the names, so that reordering a list in the spec updates no Namespace.
    names.sort_unstable();
    names.dedup();
    names.join(",")
}

/// Returns the Namespace annotations that encode the guardrails in `spec`. The controller adds the
/// classes that a selector matches.
pub fn annotations(tenant: &str, spec: &TenantSpec) -> StringMap {
    let (namespaces, ingresses, services) =
        (&spec.namespace_options, &spec.ingress_options, &spec.service_options);
    let mut out = Encoder { tenant, annotations: StringMap::new() };

    out.allow(REGISTRIES, spec.container_registries.as_ref().map(canonical_registries).as_ref());
    if !spec.image_pull_policies.is_empty() {
        out.names(PULL_POLICIES, &spec.image_pull_policies, "");
    }
    for &kind in ClassKind::ALL {
        if let Some(rule) = class_rules(kind).first() {
            out.allow(rule, named_classes(spec, kind).as_ref());
        }
    }
    out.flag(PRIORITY_CLASS_REQUIRED, spec.default_class(ClassKind::Priority).is_some());
    out.flag(RUNTIME_CLASS_REQUIRED, spec.default_class(ClassKind::Runtime).is_some());
    out.pairs(NODE_SELECTOR, &spec.node_selector);
    out.allow(TOLERATIONS, spec.tolerations.as_ref().map(|_| allowed_tolerations(spec)).as_ref());

    out.allow(HOSTNAMES, ingresses.allowed_hostnames.as_ref());
    out.flag(NO_WILDCARDS, !ingresses.allow_wildcard_hostnames);
    if spec.hostname_collision_scope() != CollisionScope::Disabled {
        out.put(COLLISION_SCOPE, &format!("{:?}", spec.hostname_collision_scope()));
    }

    let types = [
        ("ClusterIP", None),
        ("ExternalName", services.allowed_services.external_name),
        ("LoadBalancer", services.allowed_services.load_balancer),
        ("NodePort", services.allowed_services.node_port),
    ];
    let allowed: Vec<_> = types.iter().filter(|(_, on)| *on != Some(false)).map(|t| t.0).collect();
    if allowed.len() < types.len() {
        out.names(SERVICE_TYPES, allowed, "");
    }
    if let Some(ips) = &services.external_ips {
        out.names(EXTERNAL_IPS, ips.allowed.iter().map(|ip| as_range(ip)), "");
    }
    out.deny(FORBIDDEN_SERVICE_LABELS, &services.forbidden_labels);
    out.deny(FORBIDDEN_SERVICE_ANNOTATIONS, &services.forbidden_annotations);

    out.deny(FORBIDDEN_LABELS, &namespaces.forbidden_labels);
    out.deny(FORBIDDEN_ANNOTATIONS, &namespaces.forbidden_annotations);
    out.pairs(REQUIRED_LABELS, &namespaces.required_metadata.labels);
    out.pairs(REQUIRED_ANNOTATIONS, &namespaces.required_metadata.annotations);

    let added = spec.service_metadata();
    out.any(ADDED_SERVICE_LABELS, added.labels.keys().collect());
    out.any(ADDED_SERVICE_ANNOTATIONS, added.annotations.keys().collect());
    out.flag(ADDS_NODE_SELECTOR, spec.pod_options.add_node_selector);

    out.flag(CORDONED, spec.cordoned);
    out.flag(VOLUME_OWNERSHIP, spec.enforce_volume_ownership);
    out.isolate(spec);
    out.annotations
}

struct Encoder<'a> {
    tenant: &'a str,
    annotations: StringMap,
}

impl Encoder<'_> {
    /// Adds the rules that the isolation level implies, and tightens those that the spec gave.
    fn isolate(&mut self, spec: &TenantSpec) {
        let (level, nothing) = (spec.isolation.unwrap_or_default(), AllowList::default());
        if level >= Isolation::Baseline {
            self.put(ISOLATION, &level.to_string());
            let classes = named_classes(spec, ClassKind::Priority);
            self.allow(SYSTEM_CLASSES, classes.as_ref().or(Some(&nothing)));
            self.allow(SYSTEM_TAINTS, Some(&allowed_tolerations(spec)));
            self.names(VOLUME_TYPES, NAMESPACED_VOLUMES, "");
            self.flag(VOLUME_OWNERSHIP, true);
            if spec.service_options.external_ips.is_none() {
                self.allow(EXTERNAL_IPS, Some(&nothing));
            }
        }
        if level >= Isolation::Strict {
            let listed = &spec.image_pull_policies;
            let is_listed = listed.is_empty() || listed.iter().any(|it| it == "Always");
            self.names(PULL_POLICIES, is_listed.then_some("Always"), "");
            self.flag(NO_NODE_PORTS, true);
        }
    }

    fn put(&mut self, rule: &str, value: &str) {
        self.annotations.insert(keys::guardrail(self.tenant, rule), value.into());
    }

    fn flag(&mut self, rule: &str, is_set: bool) {
        if is_set {
            self.put(rule, "true");
        }
    }

    fn names(&mut self, rule: &str, names: impl IntoIterator<Item: AsRef<str>>, regex: &str) {
        let names: Vec<_> = names.into_iter().collect();
        self.put(rule, &join(names.iter().map(AsRef::as_ref)));
        if !regex.is_empty() {
            self.put(&[rule, REGEX].concat(), regex);
        }
    }

    fn allow(&mut self, rule: &str, list: Option<&AllowList>) {
        if let Some(list) = list {
            self.names(rule, &list.allowed, &list.allowed_regex);
        }
    }

    /// Like [`Self::names`], for a rule whose empty list would mean nothing.
    fn any(&mut self, rule: &str, names: Vec<impl AsRef<str>>) {
        if !names.is_empty() {
            self.names(rule, names, "");
        }
    }

    fn deny(&mut self, rule: &str, list: &DenyList) {
        if *list != DenyList::default() {
            self.names(rule, &list.denied, &list.denied_regex);
        }
    }

    fn pairs(&mut self, rule: &str, pairs: &StringMap) {
        let escape = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
        let lines: Vec<_> = (pairs.iter())
            .map(|(key, value)| format!("{}={}", escape(key).replace('=', "%3D"), escape(value)))
            .collect();
        if !lines.is_empty() {
            self.put(rule, &lines.join("\n"));
        }
    }
}

fn canonical_registries(list: &AllowList) -> AllowList {
    let allowed = list.allowed.iter().map(|entry| canonical_registry(entry)).collect();
    AllowList { allowed, ..list.clone() }
}

/// Drops a trailing `/` or `/*`, and renames `index.docker.io` to `docker.io`, as the admission
/// policy and container runtimes do.
pub(crate) fn canonical_registry(entry: &str) -> String {
    let entry = entry.strip_suffix("/*").unwrap_or(entry).trim_end_matches('/');
    match entry.strip_prefix("index.docker.io") {
        Some(path) if path.is_empty() || path.starts_with('/') => format!("docker.io{path}"),
        _ => entry.into(),
    }
}

fn as_range(address: &str) -> String {
    match (address.contains('/'), address.contains(':')) {
        (true, _) => address.into(),
        (false, true) => format!("{address}/128"),
        (false, false) => format!("{address}/32"),
    }
}

/// Returns why `options` denies a namespace that Coppice would create for a team, since no
/// admission policy checks that request. `all` is the namespace's metadata, and `set` is the part
/// of it that the team chose.
pub fn metadata_fault(
    options: &NamespaceOptions,
    set: &ExtraMetadata,
    all: &ExtraMetadata,
) -> Option<String> {
    let required = &options.required_metadata;
    forbid("label", &options.forbidden_labels, &set.labels)
        .and_then(|()| forbid("annotation", &options.forbidden_annotations, &set.annotations))
        .and_then(|()| require("label", &required.labels, &all.labels))
        .and_then(|()| require("annotation", &required.annotations, &all.annotations))
        .and_then(|()| leave_room(&all.annotations))
        .err()
}

fn leave_room(annotations: &StringMap) -> Result<(), String> {
    let others = annotations.iter().filter(|(key, _)| keys::guardrail_parts(key).is_none());
    match others.map(|(key, value)| key.len() + value.len()).sum::<usize>() {
        ..=TEAMS_ROOM => Ok(()),
        size => Err(format!("the annotations take {size} bytes, and may take {TEAMS_ROOM}")),
    }
}

fn forbid(noun: &str, list: &DenyList, set: &StringMap) -> Result<(), String> {
    let mut chosen = set.keys().filter(|key| !keys::is_reserved(key)).peekable();
    let needs_regex = chosen.peek().is_some() && !list.denied_regex.is_empty();
    let regex = needs_regex.then(|| compile(&list.denied_regex)).transpose()?;
    let is_denied = |key: &&String| {
        list.denied.contains(key) || regex.as_ref().is_some_and(|regex| regex.is_match(key))
    };
    chosen.find(is_denied).map_or(Ok(()), |key| Err(format!("the {noun} {key:?} is forbidden")))
}

fn require(noun: &str, required: &StringMap, all: &StringMap) -> Result<(), String> {
    for (key, regex) in required.iter().filter(|(key, _)| !keys::is_reserved(key)) {
        let Some(value) = all.get(key) else {
            return Err(format!("the {noun} {key:?} is required, and must match {regex:?}"));
        };
        if !compile(regex)?.is_match(value) {
            return Err(format!("the {noun} {key:?} is {value:?}, and must match {regex:?}"));
        }
    }
    Ok(())
}

/// Compiles `regex`. The API server accepts some syntax that this crate does not, such as `\Q`.
fn compile(regex: &str) -> Result<Regex, String> {
    Regex::new(regex).map_err(|_| {
        format!("Coppice cannot compile the expression {regex:?}, so nothing passes it")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    /// Returns the annotations for `spec`, keyed by rule name.
    fn encoded(spec: Value) -> Value {
        let rule = |key: &str| key.strip_prefix("t.guardrails.coppice.dev/").unwrap().to_owned();
        let all = annotations("t", &from_value(spec).unwrap());
        all.iter().map(|(key, value)| (rule(key), json!(value))).collect()
    }

    #[test]
    fn an_empty_spec_refuses_only_wildcards() {
        assert_eq!(encoded(json!({})), json!({"no-wildcard-hostnames": "true"}));
    }

    #[test]
    fn the_stored_format_stays_as_it_is() {
        let spec = json!({
            "cordoned": true,
            "containerRegistries": {"allowed": ["quay.io", "index.docker.io", "docker.io", "a,b", ""], "allowedRegex": "(?i)a,\n\\Q"},
            "imagePullPolicies": ["Never", "Always"],
            "nodeSelector": {"pool": "a\nzone=b", "x=y": "%0A"},
            "storageClasses": {},
            "priorityClasses": {"allowed": ["low"]},
            "runtimeClasses": {"allowedRegex": "^k"},
            "ingressOptions": {"allowedClasses": {"allowed": ["c"]}, "allowedHostnames": {"allowed": ["h"]}, "allowWildcardHostnames": true},
            "serviceOptions": {
                "allowedServices": {"nodePort": false, "loadBalancer": true},
                "externalIPs": {"allowed": ["192.0.2.1", "2001:db8::1", "198.51.100.0/24"]},
                "forbiddenLabels": {"denied": ["sl"]},
                "forbiddenAnnotations": {"denied": ["sa"]},
            },
            "namespaceOptions": {
                "forbiddenLabels": {"denied": ["b", "A"]},
                "forbiddenAnnotations": {"deniedRegex": "x"},
                "requiredMetadata": {"labels": {"l": "^a=b$"}, "annotations": {"a": ""}},
            },
        });
        let stored = json!({
            "cordoned": "true",
            "registries": "docker.io,quay.io",
            "registries-regex": "(?i)a,\n\\Q",
            "pull-policies": "Always,Never",
            "node-selector": "pool=a%0Azone=b\nx%3Dy=%250A",
            "storage-classes": "",
            "priority-classes": "low",
            "runtime-classes": "",
            "runtime-classes-regex": "^k",
            "ingress-classes": "c",
            "hostnames": "h",
            "service-types": "ClusterIP,ExternalName,LoadBalancer",
            "external-ips": "192.0.2.1/32,198.51.100.0/24,2001:db8::1/128",
            "forbidden-service-labels": "sl",
            "forbidden-service-annotations": "sa",
            "forbidden-labels": "A,b",
            "forbidden-annotations": "",
            "forbidden-annotations-regex": "x",
            "required-labels": "l=^a=b$",
            "required-annotations": "a=",
        });
        assert_eq!(encoded(spec), stored);
    }

    #[test]
    fn isolation_is_stored_as_rules() {
        let baseline = json!({
            "isolation": "Baseline",
            "system-classes": "system-node-critical",
            "priority-classes": "system-node-critical",
            "system-taints": "",
            "volume-types": NAMESPACED_VOLUMES.join(","),
            "volume-ownership": "true",
            "external-ips": "",
            "no-wildcard-hostnames": "true",
        });
        let at = |level: &str| {
            encoded(
                json!({"isolation": level, "priorityClasses": {"allowed": ["system-node-critical"]}}),
            )
        };
        assert_eq!(at("Baseline"), baseline);
        let mut strict = baseline;
        let more =
            json!({"isolation": "Strict", "pull-policies": "Always", "no-node-ports": "true"});
        json_patch::merge(&mut strict, &more);
        assert_eq!(at("Strict"), strict);
    }

    #[test]
    fn what_a_tenant_fills_in_is_allowed() {
        let added = json!([{"key": "pool", "value": "a"}, {"key": "gpu", "operator": "Exists"}]);
        let spec = json!({
            "priorityClasses": {"allowed": ["low"], "default": "high"},
            "runtimeClasses": {"default": "kata"},
            "gatewayOptions": {"allowedClasses": {"default": "inner"}},
            "ingressOptions": {"allowWildcardHostnames": true, "hostnameCollisionScope": "Tenant"},
            "tolerations": {"allowed": ["spot"]},
            "podOptions": {"additionalTolerations": added},
        });
        let stored = json!({
            "priority-classes": "high,low",
            "priority-class-required": "true",
            "runtime-classes": "kata",
            "runtime-class-required": "true",
            "gateway-classes": "inner",
            "hostname-collision-scope": "Tenant",
            "tolerations": "gpu,pool=a,spot",
        });
        assert_eq!(encoded(spec), stored);
    }

    fn fault(options: &Value, set: Value, all: Value) -> Option<String> {
        let options = from_value(options.clone()).unwrap();
        metadata_fault(&options, &from_value(set).unwrap(), &from_value(all).unwrap())
    }

    #[test]
    fn only_what_the_team_chose_can_be_forbidden() {
        let options = json!({"forbiddenLabels": {"denied": ["b", "Z"]}, "forbiddenAnnotations": {"deniedRegex": "dev"}});
        let chosen = |set: Value| fault(&options, set.clone(), set);
        assert_eq!(chosen(json!({"labels": {"Z": ""}})).unwrap(), "the label \"Z\" is forbidden");
        assert!(chosen(json!({"annotations": {"a-dev-b": ""}})).unwrap().contains("a-dev-b"));
        assert_eq!(chosen(json!({"labels": {"z": ""}, "annotations": {keys::TENANT: ""}})), None);
        assert_eq!(fault(&options, json!({}), json!({"labels": {"b": ""}})), None);
    }

    #[test]
    fn a_required_key_may_come_from_anywhere() {
        let options = json!({"requiredMetadata": {"annotations": {"cost": "^[0-9]+$"}}});
        let with = |all: Value| fault(&options, json!({}), json!({"annotations": all}));
        assert_eq!(with(json!({"cost": "12"})), None);
        assert!(with(json!({"cost": "x"})).unwrap().contains("\"cost\" is \"x\""));
        assert!(with(json!({})).unwrap().contains("\"cost\" is required"));
    }

    #[test]
    fn a_team_must_leave_room_for_guardrails() {
        let with = |key: &str, size: usize| {
            fault(&json!({}), json!({}), json!({"annotations": {key: "x".repeat(size)}}))
        };
        assert_eq!(with("a", TEAMS_ROOM - 1), None);
        assert!(with("a", TEAMS_ROOM).unwrap().contains("take 131073 bytes"));
        assert_eq!(with(&keys::guardrail("t", HOSTNAMES), TEAMS_ROOM), None);
    }

    #[test]
    fn an_expression_that_does_not_compile_passes_nothing() {
        let keys = json!({"labels": {"a": "b"}});
        for options in [
            json!({"forbiddenLabels": {"deniedRegex": "\\Qx"}}),
            json!({"requiredMetadata": {"labels": {"a": "\\Qb"}}}),
        ] {
            assert!(
                fault(&options, keys.clone(), keys.clone()).unwrap().contains("cannot compile")
            );
        }
    }
}
