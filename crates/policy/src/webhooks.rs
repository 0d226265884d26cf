//! The webhook configurations. Match conditions keep each webhook as narrow as possible, because a
//! webhook that fails closed denies every request that it matches while Coppice is down.

use std::time::Duration;

use coppice_api::{Resource, keys};
use coppice_core::admission::Hook;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    cel::{EVERY_WRITE, NAMESPACES, condition, key_of, literal, rule, rule_for},
    config::Inputs,
    endpoint::SERVICE,
    hostnames,
    identity::controller_user,
    tenants,
};

/// The timeout of the quota usage webhook. It is short because the API server allows a create 10 s
/// for quota admission, including queueing and up to four calls. Each call also occupies one of the
/// five quota workers that all namespaces share.
pub const USAGE_TIMEOUT: Duration = Duration::from_secs(2);

/// One webhook: where it is served, and which requests the API server sends to it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WebhookSpec {
    /// The admission handler in `coppice-core` that decides the request.
    pub hook: Hook,
    /// The webhook's name without the domain, which is also its label in the metrics.
    pub name: &'static str,
    /// The URL path at which the controller serves the webhook.
    pub path: &'static str,
    domain: &'static str,
    phase: Phase,
    side_effects: SideEffects,
    requests: fn(&Inputs) -> Requests,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Mutating,
    /// Mutating, and never denying.
    Defaulting,
    Validating,
}

impl WebhookSpec {
    /// Whether the request must be admitted even if the handler fails.
    pub fn never_denies(&self) -> bool {
        self.phase == Phase::Defaulting
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
enum SideEffects {
    None,
    /// The handler writes a ledger, unless the request is a dry run.
    NoneOnDryRun,
}

/// A webhook's CEL match condition, and a merge patch for the fields that differ from the default.
type Requests = (String, Value);

/// Selects the namespaces in which no `hostnameCollisionScope` holds.
const WITHOUT_A_SCOPE: (&str, &str) = (keys::HOSTNAME_COLLISIONS, "DoesNotExist");

/// Every webhook, in the order of its configuration. Those that HNC has keep HNC's name and path.
pub const WEBHOOKS: &[WebhookSpec] = &[
    WebhookSpec {
        hook: Hook::Hierarchy,
        name: "hierarchyconfigurations",
        path: "/validate-hnc-x-k8s-io-v1alpha2-hierarchyconfigurations",
        domain: keys::GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::None,
        requests: |_| new_specs(&Resource::hierarchies()),
    },
    WebhookSpec {
        hook: Hook::Anchor,
        name: "subnamespaceanchors",
        path: "/validate-hnc-x-k8s-io-v1alpha2-subnamespaceanchors",
        domain: keys::GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::NoneOnDryRun,
        requests: |_| {
            // An expiry can be removed while Coppice is down.
            let [new, old] =
                ["object", "oldObject"].map(|it| key_of(it, "annotations", keys::EXPIRE_AFTER));
            let (new_spec, rules) = new_specs(&Resource::anchors());
            (format!("({new_spec}) || {new}.hasValue() && {new} != {old}"), rules)
        },
    },
    WebhookSpec {
        hook: Hook::Namespace,
        name: "namespaces",
        path: "/validate-v1-namespace",
        domain: keys::GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::NoneOnDryRun,
        requests: |inputs| {
            (moves_or_deletes(inputs), json!({"rules": [rule("", NAMESPACES, &EVERY_WRITE)]}))
        },
    },
    WebhookSpec {
        hook: Hook::Config,
        name: "hncconfigurations",
        path: "/validate-hnc-x-k8s-io-v1alpha2-hncconfigurations",
        domain: keys::GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::None,
        requests: |_| new_specs(&Resource::config()),
    },
    // This webhook fails open, because the controller tolerates any source that it would deny.
    WebhookSpec {
        hook: Hook::Source,
        name: "objects",
        path: "/validate-objects",
        domain: keys::GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::None,
        requests: |inputs| {
            (
                when("true", &may_multiply_further(), "false"),
                json!({
                    "rules": inputs.propagated_kinds(&["CREATE", "UPDATE"]),
                    "namespaceSelector": inputs.in_managed_namespaces(),
                    "objectSelector": copies("DoesNotExist"),
                    "failurePolicy": "Ignore",
                    "timeoutSeconds": 2,
                }),
            )
        },
    },
    WebhookSpec {
        hook: Hook::Copy,
        name: "copies",
        path: "/validate-copies",
        domain: keys::GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::None,
        requests: |inputs| {
            (
                "true".to_owned(),
                json!({
                    "rules": inputs.propagated_kinds(&["CREATE"]),
                    "namespaceSelector": inputs.in_managed_namespaces(),
                    "objectSelector": copies("Exists"),
                }),
            )
        },
    },
    WebhookSpec {
        hook: Hook::Quota,
        name: "hrq",
        path: "/validate-hnc-x-k8s-io-v1alpha2-hrq",
        domain: keys::GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::None,
        requests: |_| new_specs(&Resource::quotas()),
    },
    // Match only the API server's own charges. The quota controller's recounts must not need
    // Coppice, or usage could not fall while Coppice is down.
    WebhookSpec {
        hook: Hook::Usage,
        name: "resourcesquotasstatus",
        path: "/validate-hnc-x-k8s-io-v1alpha2-resourcequotasstatus",
        domain: keys::GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::NoneOnDryRun,
        requests: |inputs| {
            (
                "request.userInfo.username == 'system:apiserver'".to_owned(),
                json!({
                    "rules": [rule("", ["resourcequotas/status"], &["UPDATE"])],
                    "namespaceSelector": inputs.in_managed_namespaces(),
                    "objectSelector": {"matchLabels": {keys::GENERATED_QUOTA: "true"}},
                    "failurePolicy": inputs.config.quota_failure_policy,
                    "timeoutSeconds": USAGE_TIMEOUT.as_secs(),
                }),
            )
        },
    },
    // A tenant administrator's delete skips this webhook, so it works while Coppice is down.
    WebhookSpec {
        hook: Hook::Tenant,
        name: "tenants",
        path: "/validate-tenants",
        domain: keys::OWN_GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::NoneOnDryRun,
        requests: |_| {
            (
                when("true", &changed(&["?spec"]), &format!("!{}", tenants::administers_tenants())),
                json!({"rules": [rule_for(&Resource::tenants(), &EVERY_WRITE)]}),
            )
        },
    },
    WebhookSpec {
        hook: Hook::Tenant,
        name: "hostnames",
        path: "/validate-hostnames",
        domain: keys::OWN_GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::NoneOnDryRun,
        requests: |inputs| {
            let selector = labelled([(keys::ISOLATION, "Exists"), WITHOUT_A_SCOPE]);
            of_hosts(inputs, hostnames::new_hosts(), json!({"namespaceSelector": selector}))
        },
    },
    // This keeps other tenants off an isolated one's hostnames, and so must not make them depend on
    // Coppice.
    WebhookSpec {
        hook: Hook::Tenant,
        name: "unisolated-hostnames",
        path: "/validate-unisolated-hostnames",
        domain: keys::OWN_GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::NoneOnDryRun,
        requests: |inputs| {
            let selector = labelled([
                (keys::TENANT, "Exists"),
                (keys::ISOLATION, "DoesNotExist"),
                WITHOUT_A_SCOPE,
            ]);
            of_hosts(
                inputs,
                hostnames::new_hosts(),
                json!({"namespaceSelector": selector, "failurePolicy": "Ignore", "timeoutSeconds": 2}),
            )
        },
    },
    // This does the work of those two as well, so that a request is still one call and one
    // reservation.
    WebhookSpec {
        hook: Hook::Tenant,
        name: "hostname-collisions",
        path: "/validate-hostname-collisions",
        domain: keys::OWN_GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::NoneOnDryRun,
        requests: |inputs| {
            let selector = labelled([(keys::HOSTNAME_COLLISIONS, "Exists")]);
            of_hosts(inputs, hostnames::new_paths(), json!({"namespaceSelector": selector}))
        },
    },
    // This webhook fails open, because the next one denies the binding of such a claim.
    WebhookSpec {
        hook: Hook::Tenant,
        name: "claims",
        path: "/validate-claims",
        domain: keys::OWN_GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::None,
        requests: |_| {
            let by_the_binder =
                key_of("object", "annotations", "pv.kubernetes.io/bound-by-controller");
            let update =
                format!("{} && !{by_the_binder}.hasValue()", changed(&["spec.?volumeName"]));
            (
                when("has(object.spec.volumeName)", &update, "false"),
                json!({
                    "rules": [rule_for(&Resource::persistent_volume_claims(), &["CREATE", "UPDATE"])],
                    "namespaceSelector": labelled([(keys::TENANT, "Exists")]),
                    "failurePolicy": "Ignore",
                    "timeoutSeconds": 2,
                }),
            )
        },
    },
    // A provisioner creates its volumes already bound and without the label, so they never come here.
    WebhookSpec {
        hook: Hook::Tenant,
        name: "volumes",
        path: "/validate-volumes",
        domain: keys::OWN_GROUP,
        phase: Phase::Validating,
        side_effects: SideEffects::None,
        requests: |_| {
            let rebinds = changed(&["spec.?claimRef.?namespace", "spec.?claimRef.?uid"]);
            (
                format!("has(object.spec.claimRef) && ({})", when("true", &rebinds, "false")),
                json!({
                    "rules": [rule_for(&Resource::persistent_volumes(), &["CREATE", "UPDATE"])],
                    "objectSelector": labelled([(keys::TENANT, "Exists")]),
                }),
            )
        },
    },
    WebhookSpec {
        hook: Hook::NamespaceLabels,
        name: "namespacelabel",
        path: "/mutate-namespace",
        domain: keys::GROUP,
        phase: Phase::Mutating,
        side_effects: SideEffects::None,
        requests: |_| {
            (
                when("true", &changed(&["metadata.?labels", "metadata.?annotations"]), "false"),
                json!({
                    "rules": [rule("", ["namespaces"], &["CREATE", "UPDATE"])],
                    "failurePolicy": "Ignore",
                    "reinvocationPolicy": "Never",
                    "timeoutSeconds": 2,
                }),
            )
        },
    },
    // The API server deletes an object at once if its first read shows no finalizer, even if one is
    // added meanwhile. So an anchor must have it from the start. This fails open, so that deleting
    // the validating webhooks is still enough to create an anchor in an emergency.
    WebhookSpec {
        hook: Hook::Joining,
        name: "finalizer",
        path: "/mutate-anchor",
        domain: keys::OWN_GROUP,
        phase: Phase::Mutating,
        side_effects: SideEffects::None,
        requests: |_| {
            let rules = [rule_for(&Resource::anchors(), &["CREATE"])];
            let open = json!({"rules": rules, "reinvocationPolicy": "Never", "failurePolicy": "Ignore", "timeoutSeconds": 5});
            ("true".to_owned(), open)
        },
    },
    WebhookSpec {
        hook: Hook::Joining,
        name: "namespace-reviews",
        path: "/mutate-namespace-review",
        domain: keys::OWN_GROUP,
        phase: Phase::Mutating,
        side_effects: SideEffects::None,
        requests: |_| {
            let rules = [rule_for(&Resource::namespace_reviews(), &["CREATE"])];
            ("true".to_owned(), json!({"rules": rules, "reinvocationPolicy": "Never"}))
        },
    },
    WebhookSpec {
        hook: Hook::Joining,
        name: "pod-defaults",
        path: "/mutate-pod-defaults",
        domain: keys::OWN_GROUP,
        phase: Phase::Defaulting,
        side_effects: SideEffects::None,
        requests: |_| defaults((keys::POD_DEFAULTS, "true"), &[("", "pods")], "true"),
    },
    WebhookSpec {
        hook: Hook::Joining,
        name: "common-defaults",
        path: "/mutate-common-defaults",
        domain: keys::OWN_GROUP,
        phase: Phase::Defaulting,
        side_effects: SideEffects::None,
        requests: |_| {
            let kinds = [
                ("", "persistentvolumeclaims"),
                ("", "services"),
                ("gateway.networking.k8s.io", "gateways"),
                ("networking.k8s.io", "ingresses"),
            ];
            defaults((keys::DEFAULTS, keys::COMMON_KINDS), &kinds, "true")
        },
    },
    WebhookSpec {
        hook: Hook::Joining,
        name: "all-defaults",
        path: "/mutate-all-defaults",
        domain: keys::OWN_GROUP,
        phase: Phase::Defaulting,
        side_effects: SideEffects::None,
        requests: |_| {
            let is_wanted = "request.resource.group != 'authorization.k8s.io' \
                && !((request.resource.group + '/' + request.resource.resource) \
                in ['/pods', '/bindings', '/events', 'events.k8s.io/events'])";
            defaults((keys::DEFAULTS, keys::ALL_KINDS), &[("*", "*")], is_wanted)
        },
    },
    // This must run after `namespacelabel`. That webhook can mistake a namespace for a restored
    // one, and this one removes the `expected-parent` annotation that it then adds.
    WebhookSpec {
        hook: Hook::Joining,
        name: "joining",
        path: "/mutate-joining",
        domain: keys::OWN_GROUP,
        phase: Phase::Mutating,
        side_effects: SideEffects::None,
        requests: |_| {
            (
                format!(
                    "{}.hasValue() || {}.hasValue() || {}",
                    key_of("object", "labels", keys::TENANT),
                    key_of("object", "annotations", keys::SUBNAMESPACE_OF),
                    tenants::is_confined()
                ),
                json!({"rules": [rule("", ["namespaces"], &["CREATE"])], "reinvocationPolicy": "Never"}),
            )
        },
    },
];

pub(super) fn validating(inputs: &Inputs) -> Value {
    let deleted = [(Hook::Hierarchy, Resource::hierarchies()), (Hook::Anchor, Resource::anchors())];
    let deletions = deleted.into_iter().filter_map(|(hook, resource)| {
        let spec = WEBHOOKS.iter().find(|spec| spec.hook == hook)?;
        Some(webhook(inputs, spec, deletions(&resource)))
    });
    in_phase(inputs, Phase::Validating).chain(deletions).collect()
}

pub(super) fn mutating(inputs: &Inputs) -> Value {
    in_phase(inputs, Phase::Mutating).chain(in_phase(inputs, Phase::Defaulting)).collect()
}

fn in_phase(inputs: &Inputs, phase: Phase) -> impl Iterator<Item = Value> {
    let specs = WEBHOOKS.iter().filter(move |spec| spec.phase == phase);
    specs.map(|spec| webhook(inputs, spec, (spec.requests)(inputs)))
}

fn webhook(inputs: &Inputs, spec: &WebhookSpec, (relevant, overrides): Requests) -> Value {
    let WebhookSpec { name, path, domain, side_effects, .. } = spec;
    let client = match &inputs.url {
        Some(url) => json!({"url": format!("{url}{path}")}),
        None => {
            json!({"service": {"namespace": inputs.namespace, "name": SERVICE, "port": 443, "path": path}})
        }
    };
    let mut webhook = json!({
        "name": format!("{name}.{domain}"),
        "clientConfig": client,
        "admissionReviewVersions": ["v1"],
        "sideEffects": side_effects,
        "matchPolicy": "Equivalent",
        "matchConditions": [inputs.not_the_controller(), condition("relevant", &relevant)],
        "namespaceSelector": {},
        "objectSelector": {},
        "failurePolicy": "Fail",
        "timeoutSeconds": 10,
    });
    json_patch::merge(&mut webhook, &json!({"clientConfig": {"caBundle": inputs.ca_bundle}}));
    json_patch::merge(&mut webhook, &overrides);
    webhook
}

/// CEL that evaluates one of three expressions, depending on the request's operation.
fn when(create: &str, update: &str, delete: &str) -> String {
    format!(
        "request.operation == 'CREATE' ? ({create}) : request.operation == 'UPDATE' ? ({update}) : ({delete})"
    )
}

fn changed(paths: &[&str]) -> String {
    paths
        .iter()
        .map(|path| format!("object.{path} != oldObject.{path}"))
        .collect::<Vec<_>>()
        .join(" || ")
}

/// CEL for whether an update could take a source to more namespaces, or make it larger.
fn may_multiply_further() -> String {
    let grows = |field: &str| {
        let size = |it: &str| {
            format!("{it}.?{field}.orValue({{}}).map(k, size(k) + size({it}.{field}[k])).sum()")
        };
        format!("has(object.{field}) && {} > {}", size("object"), size("oldObject"))
    };
    let fields = ["metadata.?labels", "metadata.?annotations", "?spec", "?rules", "?subjects"];
    [changed(&fields), grows("data"), grows("binaryData")].join(" || ")
}

/// Matches creates and spec changes only, so that finalizers can still be removed in a halted
/// namespace and while Coppice is down.
fn new_specs(resource: &Resource) -> Requests {
    let rules = [rule_for(resource, &["CREATE", "UPDATE"])];
    (when("true", &changed(&["?spec"]), "false"), json!({"rules": rules}))
}

/// Matches the writes that a tenant's defaults could change, in the namespaces with this label. It
/// fails open, since the policies refuse what is forbidden anyway.
fn defaults((key, value): (&str, &str), kinds: &[(&str, &str)], is_wanted: &str) -> Requests {
    let rules = kinds.iter().map(|&(group, resource)| {
        let mut rule = rule(group, [resource], &["CREATE", "UPDATE"]);
        json_patch::merge(&mut rule, &json!({"scope": "Namespaced"}));
        rule
    });
    let class =
        |field: &str| format!("dyn(object).?spec.?{field} != dyn(oldObject).?spec.?{field}");
    let update = [
        changed(&["metadata.?labels", "metadata.?annotations"]),
        class("ingressClassName"),
        class("gatewayClassName"),
    ];
    let overrides = json!({
        "rules": Value::from_iter(rules),
        "namespaceSelector": {"matchLabels": {key: value}},
        "failurePolicy": "Ignore",
        // A later webhook may add a container.
        "reinvocationPolicy": "IfNeeded",
        "timeoutSeconds": 3,
    });
    (format!("{is_wanted} && ({})", when("true", &update.join(" || "), "false")), overrides)
}

/// Selects copies with `Exists`, and sources with `DoesNotExist`.
fn copies(operator: &str) -> Value {
    labelled([(keys::INHERITED_FROM, operator)])
}

fn labelled<const N: usize>(terms: [(&str, &str); N]) -> Value {
    let terms = terms.map(|(key, operator)| json!({"key": key, "operator": operator}));
    json!({"matchExpressions": terms.as_slice()})
}

/// Matches the creates and updates of Ingresses, Gateways and routes for which the CEL holds. A
/// template's host may have a namespace's name in it, which the team chooses, so it is checked too.
fn of_hosts(inputs: &Inputs, [create, update]: [String; 2], mut overrides: Value) -> Requests {
    let relevant = when(&create, &update, "false");
    let is_for_a_team = format!(
        "request.userInfo.username != {} || {}.hasValue()",
        literal(controller_user(&inputs.namespace)),
        key_of("object", "labels", keys::TEMPLATE_OF)
    );
    let conditions = [condition("for-a-team", &is_for_a_team), condition("relevant", &relevant)];
    json_patch::merge(
        &mut overrides,
        &json!({"rules": hostnames::rules(), "matchConditions": conditions}),
    );
    (relevant, overrides)
}

/// Matches deletes, in a separate webhook because only they are exempt in a terminating namespace.
fn deletions(resource: &Resource) -> Requests {
    // The `terminating` label exempts users' deletes. The namespace controller is exempt by name,
    // so that its cleanup does not depend on Coppice having written the label.
    let on_its_own = "!has(oldObject.metadata.deletionTimestamp) && !(request.userInfo.username in \
        ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])";
    let overrides = json!({
        "name": format!("delete.{}", resource.group_resource()),
        "rules": [rule_for(resource, &["DELETE"])],
        "namespaceSelector": {"matchExpressions": [{"key": keys::TERMINATING, "operator": "DoesNotExist"}]},
    });
    (on_its_own.to_owned(), overrides)
}

/// CEL for whether a request to a Namespace changes the tree.
fn moves_or_deletes(inputs: &Inputs) -> String {
    let annotation = |object: &str, key: &str| key_of(object, "annotations", key);
    let places = [keys::SUBNAMESPACE_OF, keys::EXTERNAL_MANAGER];
    let placed = places.map(|key| format!("{}.hasValue()", annotation("object", key)));
    let moved = places
        .map(|key| format!("{} != {}", annotation("object", key), annotation("oldObject", key)));
    let relabelled = format!("{} && {}", placed[1], changed(&["metadata.?labels"]));
    let is_live = "!has(oldObject.metadata.deletionTimestamp)";
    let update = format!("{is_live} && ({} || {relabelled})", moved.join(" || "));
    let name = "(request.operation == 'DELETE' ? oldObject : object).metadata.name";
    let joins = format!("request.operation == 'CREATE' && {}", tenants::claims_a_tenant("object"));
    format!(
        "{joins} || {} && ({})",
        inputs.manages(name),
        when(&placed.join(" || "), &update, is_live)
    )
}
