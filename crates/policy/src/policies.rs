//! The ValidatingAdmissionPolicies.

use coppice_api::{Resource, keys, platforms};
use serde_json::{Value, json};

use crate::{
    cel::{EVERY_WRITE, NAMESPACES, condition, key_of, literal, rule, rule_for},
    config::Inputs,
    guardrails::Guardrail,
    packages, safeguards, templates, tenants,
};

/// CEL for whether this is a delete in a terminating namespace or of a terminating object. Such a
/// delete is never denied.
pub(crate) const TEARDOWN: &str = "request.operation == 'DELETE' && \
    (has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp))";
pub(super) const IS_COLLECTOR: &str =
    "request.userInfo.username == 'system:serviceaccount:kube-system:generic-garbage-collector'";
const NO_NEW_FINALIZER: &str = "object.metadata.?finalizers.orValue([]).all(f, f in oldObject.metadata.?finalizers.orValue([]))";

/// CEL for whether the caller may make this write in every namespace, as platform controllers may.
/// Creating a Namespace is checked as an update, because every owner may create them. Put this in a
/// variable, which has its own cost limit: the two authorizer checks nearly use that up.
pub(crate) const MAY_EVERYWHERE: &str = "(request.operation == 'DELETE' ? ['delete', 'deletecollection'] \
    : request.operation == 'UPDATE' || request.resource.group == '' && request.resource.resource == 'namespaces' \
    ? ['update', 'patch'] : ['create']).exists(verb, authorizer.group(request.resource.group)\
    .resource(request.resource.resource).subresource(request.?subResource.orValue('')).check(verb).allowed())";

/// One of Coppice's ValidatingAdmissionPolicies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// Denies changing or deleting a copy.
    Copies,
    /// Protects the tree labels and the other reserved labels and annotations of a Namespace.
    Namespaces,
    /// Denies deleting a Namespace that `coppice.dev/protect` covers.
    Protection,
    /// Checks the labels and annotations of a Namespace that concern its deletion.
    Safeguards,
    /// Denies deleting the HNCConfiguration.
    Config,
    /// Requires permission in the parent namespace to change or delete a hierarchical quota.
    Quotas,
    /// Requires cluster-wide permission to write a generated ResourceQuota.
    GeneratedQuotas,
    /// Protects the labels and annotations that a Namespace gets from its tenant.
    Membership,
    /// Denies an owner's new namespace unless it is in a tenant.
    OwnersNamespaces,
    /// Protects the objects that are generated from a Tenant, and reserves their names.
    TenantObjects,
    /// Does the same for the copies of a tenant's restrictions, whose kinds need not propagate.
    TenantCopies,
    /// Enforces a Tenant's `spec.preventDeletion`.
    TenantDeletion,
    /// Lets only tenant administrators change a Tenant's ownerReferences or finalizers.
    TenantLifetime,
    /// Lets only tenant administrators set a quota that could block a tenant's restrictions.
    TenantQuotas,
    /// Protects the objects that are generated for a PackageInstall.
    PackageObjects,
    /// Protects the status of a PackageInstall.
    PackageRecords,
    /// Limits who may publish a shared Package, and in whose name one is approved.
    Packages,
    /// Warns about edits that the controller will undo. It denies nothing.
    FutileEdits,
    /// Enforces one group of the tenants' guardrails.
    Guardrail(Guardrail),
    /// Protects the objects that come from a Tenant's `spec.objects`.
    TenantTemplates,
}

impl Policy {
    /// Every policy, in the order in which they are created.
    pub const ALL: [Self; 31] = [
        Self::Copies,
        Self::Namespaces,
        Self::Protection,
        Self::Safeguards,
        Self::Config,
        Self::Quotas,
        Self::GeneratedQuotas,
        Self::Membership,
        Self::OwnersNamespaces,
        Self::TenantCopies,
        Self::TenantObjects,
        Self::TenantTemplates,
        Self::TenantDeletion,
        Self::TenantLifetime,
        Self::TenantQuotas,
        Self::PackageObjects,
        Self::PackageRecords,
        Self::Packages,
        Self::FutileEdits,
        Self::Guardrail(Guardrail::Pods),
        Self::Guardrail(Guardrail::Placement),
        Self::Guardrail(Guardrail::Claims),
        Self::Guardrail(Guardrail::Ingresses),
        Self::Guardrail(Guardrail::Gateways),
        Self::Guardrail(Guardrail::Services),
        Self::Guardrail(Guardrail::NetworkPolicies),
        Self::Guardrail(Guardrail::Namespaces),
        Self::Guardrail(Guardrail::Cordon),
        Self::Guardrail(Guardrail::Workloads),
        Self::Guardrail(Guardrail::Rules),
        Self::Guardrail(Guardrail::Audits),
    ];

    /// Returns the name of the policy and of its binding.
    pub fn name(self) -> &'static str {
        match self {
            Self::Copies => "coppice-copies",
            Self::Namespaces => "coppice-namespaces",
            Self::Protection => "coppice-protection",
            Self::Safeguards => "coppice-safeguards",
            Self::Config => "coppice-config",
            Self::Quotas => "coppice-quotas",
            Self::GeneratedQuotas => "coppice-generated-quotas",
            Self::Membership => "coppice-membership",
            Self::OwnersNamespaces => "coppice-owners-namespaces",
            Self::TenantObjects => "coppice-tenant-objects",
            Self::TenantCopies => "coppice-tenant-copies",
            Self::TenantTemplates => "coppice-tenant-templates",
            Self::TenantDeletion => "coppice-tenant-deletion",
            Self::TenantLifetime => "coppice-tenant-lifetime",
            Self::TenantQuotas => "coppice-tenant-quotas",
            Self::PackageObjects => "coppice-package-objects",
            Self::PackageRecords => "coppice-package-records",
            Self::Packages => "coppice-packages",
            Self::FutileEdits => "coppice-futile-edits",
            Self::Guardrail(guardrail) => guardrail.name(),
        }
    }

    pub(super) fn binding(self) -> Value {
        let warns = matches!(
            self,
            Self::FutileEdits | Self::Guardrail(Guardrail::Workloads | Guardrail::Audits)
        );
        let action = if warns { "Warn" } else { "Deny" };
        json!({"policyName": self.name(), "validationActions": [action]})
    }

    pub(super) fn spec(self, inputs: &Inputs) -> Value {
        let mut spec = json!({
            "failurePolicy": "Fail",
            "matchConstraints": {"matchPolicy": "Equivalent", "objectSelector": {}, "namespaceSelector": {}},
            "matchConditions": [inputs.not_the_controller()],
        });
        let overrides = match self {
            Self::Copies => copies(inputs),
            Self::Namespaces => namespaces(inputs),
            Self::Protection => safeguards::protection(inputs),
            Self::Safeguards => safeguards::keys(),
            Self::Config => config(),
            Self::Quotas => quotas(inputs),
            Self::GeneratedQuotas => generated_quotas(inputs),
            Self::Membership => tenants::membership(inputs),
            Self::OwnersNamespaces => tenants::owners_namespaces(),
            Self::TenantObjects => tenants::objects(inputs),
            Self::TenantCopies => tenants::copies(inputs),
            Self::TenantTemplates => templates::objects(inputs),
            Self::TenantDeletion => tenants::deletion(),
            Self::TenantLifetime => tenants::lifetime(),
            Self::TenantQuotas => tenants::quotas(),
            Self::PackageObjects => packages::objects(inputs),
            Self::PackageRecords => packages::records(),
            Self::Packages => packages::publishing(),
            Self::FutileEdits => futile_edits(inputs),
            Self::Guardrail(guardrail) => guardrail.overrides(inputs),
        };
        json_patch::merge(&mut spec, &overrides);
        spec
    }
}

/// Builds a validation. Both `expression` and `message` are CEL.
pub(crate) fn require(expression: &str, message: &str) -> Value {
    json!({"expression": expression, "messageExpression": message, "reason": "Forbidden"})
}

pub(crate) fn variables(all: &[(&str, &str)]) -> Vec<Value> {
    all.iter().map(|(name, expression)| condition(name, expression)).collect()
}

/// CEL for whether two maps are equal, ignoring the keys in the list `except`.
pub(crate) fn equal_maps(a: &str, b: &str, except: &str) -> String {
    format!(
        "{a}.all(k, k in {except} || k in {b} && {a}[k] == {b}[k]) && {b}.all(k, k in {except} || k in {a})"
    )
}

pub(crate) fn unchanged(path: &str) -> String {
    format!("object.{path} == oldObject.{path}")
}

/// CEL for whether an update leaves the body, the labels and the annotations as they are.
pub(super) fn same_content(inputs: &Inputs) -> String {
    same_content_but(inputs, &[], &[])
}

fn same_content_but(inputs: &Inputs, fields: &[&str], annotations: &[&str]) -> String {
    let same = |field: &str, except: String| {
        let [new, old] =
            ["object", "oldObject"].map(|o| format!("{o}.metadata.?{field}.orValue({{}})"));
        equal_maps(&new, &old, &except)
    };
    // `kubectl apply` of a backup adds `last-applied-configuration` to copies that already exist.
    let mut free_annotations = inputs.config.unpropagated_annotations.clone();
    free_annotations.insert(keys::LAST_APPLIED.into());
    free_annotations.extend(annotations.iter().map(|&key| key.to_owned()));
    let free_fields = literal([&["metadata", "status"], fields].concat());
    [
        equal_maps("dyn(object)", "dyn(oldObject)", &free_fields),
        same("labels", literal(&inputs.config.unpropagated_labels)),
        same("annotations", literal(free_annotations)),
    ]
    .join(" && ")
}

/// CEL for whether an update of a generated object keeps its content and ownerReferences, and adds
/// no finalizer. An owner reference could get it deleted, and a finalizer could block its deletion.
pub(crate) fn harmless_update(inputs: &Inputs) -> String {
    [
        same_content(inputs),
        format!("({} || {IS_COLLECTOR})", unchanged("metadata.?ownerReferences")),
        NO_NEW_FINALIZER.into(),
    ]
    .join(" && ")
}

fn copies(inputs: &Inputs) -> Value {
    let label = keys::INHERITED_FROM;
    let [new_origin, origin] =
        ["object", "oldObject"].map(|object| key_of(object, "labels", label));
    let provider = key_of("oldObject", "labels", keys::PROVIDER);
    let on_update = |allowed: &str| format!("request.operation != 'UPDATE' || ({allowed})");
    let message = |action: &str, advice: &str| {
        format!(
            "'cannot {action} object propagated from namespace \"' + {origin}.orValue('') + '\"; {advice}'"
        )
    };
    // Allow OpenShift to link a pull Secret to each ServiceAccount. The controller reverts any
    // other edit that this lets through.
    let links_secrets = format!(
        "request.resource.group == '' && request.resource.resource == 'serviceaccounts' && {} && variables.mayEverywhere",
        same_content_but(inputs, &["imagePullSecrets", "secrets"], &[platforms::PULL_SECRET_REF])
    );
    inputs.where_managed(json!({
        "variables": variables(&[("mayEverywhere", MAY_EVERYWHERE)]),
        "matchConstraints": {
            "resourceRules": inputs.propagated_kinds(&["UPDATE", "DELETE"]),
            "objectSelector": {"matchExpressions": [{"key": label, "operator": "Exists"}]},
        },
        "validations": [
            require(&on_update(&format!("{new_origin} == {origin}")), &format!("'cannot modify the label {label}'")),
            require(&on_update(&format!("{} || {links_secrets}", same_content(inputs))), &message("modify", "change it there")),
            require(
                &on_update(&format!("{} || {IS_COLLECTOR}", unchanged("metadata.?ownerReferences"))),
                &message("modify", "a copy can have no owner"),
            ),
            require(
                &on_update(&format!("{provider}.orValue('') != 'tenant' || {NO_NEW_FINALIZER}")),
                &message("modify", "what comes from a Tenant can have no finalizer"),
            ),
            require(
                &format!("request.operation != 'DELETE' || {TEARDOWN} || {IS_COLLECTOR}"),
                &message("delete", "delete it there"),
            ),
        ],
    }))
}

/// Defines CEL variables for a Namespace's old and new labels and annotations.
pub(crate) fn namespace_variables() -> Vec<Value> {
    let before =
        |field: &str| format!("variables.isNew ? {{}} : oldObject.metadata.?{field}.orValue({{}})");
    variables(&[
        ("isNew", "request.operation == 'CREATE'"),
        ("labels", "object.metadata.?labels.orValue({})"),
        ("annotations", "object.metadata.?annotations.orValue({})"),
        ("oldLabels", &before("labels")),
        ("oldAnnotations", &before("annotations")),
    ])
}

fn namespaces(inputs: &Inputs) -> Value {
    let (suffix, included, manager) =
        (keys::TREE_SUFFIX, keys::INCLUDED_NAMESPACE, keys::EXTERNAL_MANAGER);
    let same_label =
        |key: &str| format!("variables.labels[?'{key}'] == variables.oldLabels[?'{key}']");
    let same_annotation = |key: &str| {
        format!("variables.annotations[?'{key}'] == variables.oldAnnotations[?'{key}']")
    };
    let set = format!(
        "variables.labels.filter(k, k.endsWith('{suffix}') && variables.labels[?k] != variables.oldLabels[?k] \
         && !(variables.isNew && k == object.metadata.name + '{suffix}' && variables.labels[k] == '0'))"
    );
    let removed = format!(
        "variables.oldLabels.filter(k, k.endsWith('{suffix}') && !(k in variables.labels))"
    );
    let is_external = |annotations: &str| {
        format!("!(variables.{annotations}[?'{manager}'].orValue('') in ['', '{}'])", keys::GROUP)
    };
    let may_place = format!(
        "({} || {}) && variables.isClusterAdmin",
        is_external("annotations"),
        is_external("oldAnnotations")
    );
    let exempting = format!(
        "{}.filter(l, variables.labels[?l[0]].orValue('') == l[1] && variables.oldLabels[?l[0]].orValue('') != l[1])",
        literal(platforms::WEBHOOK_EXEMPTING_LABELS)
    );
    let expected = keys::EXPECTED_PARENT;
    let mut all = namespace_variables();
    all.extend(variables(&[
        ("set", &set),
        ("removed", &removed),
        ("exempting", &exempting),
        ("mayEverywhere", MAY_EVERYWHERE),
        ("isManaged", &inputs.manages("object.metadata.name")),
        (
            "isClusterAdmin",
            &format!("{}.check('update').allowed()", authorizer(&Resource::hierarchies())),
        ),
    ]));
    json!({
        "matchConstraints": {"resourceRules": [rule("", NAMESPACES, &["CREATE", "UPDATE"])]},
        "variables": all,
        "validations": [
            require(
                &format!("{} || !variables.isManaged || variables.labels[?'{included}'].orValue('') == 'true'", same_label(included)),
                &format!("'cannot change or remove the label {included}: it is \"true\" on every managed namespace'"),
            ),
            require(
                &format!("{} || variables.isManaged || !('{included}' in variables.labels)", same_label(included)),
                &format!("'cannot set the label {included}: this namespace is not managed by HNC'"),
            ),
            require(
                &format!("{} || variables.isClusterAdmin", same_annotation(manager)),
                &format!("'cannot set {manager} without the right to update HierarchyConfigurations in every namespace'"),
            ),
            require(&format!("variables.set.size() == 0 || {may_place}"), "'cannot set or modify tree label ' + variables.set[0]"),
            require(&format!("variables.removed.size() == 0 || {may_place}"), "'cannot remove tree label ' + variables.removed[0]"),
            require(&same_label(keys::TERMINATING), &format!("'cannot change the label {}'", keys::TERMINATING)),
            require(
                &format!("variables.isNew || !('{expected}' in variables.annotations) || {}", same_annotation(expected)),
                &format!("'the annotation {expected} can only be removed'"),
            ),
            require(
                "variables.exempting.size() == 0 || variables.mayEverywhere",
                "'the label ' + variables.exempting[0].join('=') + ' takes a namespace out of admission webhooks on some \
                 platforms, so setting it needs the right to update every namespace'",
            ),
        ],
    })
}

fn config() -> Value {
    json!({
        "matchConstraints": {"resourceRules": [rule_for(&Resource::config(), &["DELETE"])]},
        "validations": [require(
            "has(oldObject.metadata.deletionTimestamp)",
            "'cannot delete the HNCConfiguration; remove its entries instead'",
        )],
    })
}

pub(crate) fn authorizer(resource: &Resource) -> String {
    format!("authorizer.group('{}').resource('{}')", resource.group, resource.plural)
}

/// A quota limits its namespace's admins, so changing it needs permission in the parent namespace.
fn quotas(inputs: &Inputs) -> Value {
    let suffix = keys::TREE_SUFFIX;
    let parents = format!(
        "namespaceObject.metadata.labels.filter(k, k.endsWith('{suffix}') && namespaceObject.metadata.labels[k] == '1')"
    );
    // An owner reference could get the quota deleted, and the status holds the ledger.
    let harmless = ["?spec", "?status", "metadata.?ownerReferences"].map(unchanged).join(" && ");
    inputs.where_managed(json!({
        "matchConstraints": {
            "resourceRules": [rule_for(&Resource::quotas(), &["UPDATE", "DELETE"])],
        },
        "variables": variables(&[
            ("parents", &parents),
            ("parent", &format!("variables.parents.size() == 1 ? variables.parents[0].replace('{suffix}', '') : ''")),
            ("verb", "request.operation.lowerAscii()"),
        ]),
        "validations": [require(
            &format!(
                "{TEARDOWN} || request.operation == 'UPDATE' && {harmless} \
                 || {}.namespace(variables.parent).check(variables.verb).allowed()",
                authorizer(&Resource::quotas())
            ),
            "'cannot ' + variables.verb + ' this quota without the right to ' + variables.verb + ' quotas in ' \
             + (variables.parent == '' ? 'every namespace' : 'the parent namespace \"' + variables.parent + '\"')",
        ), require(
            &format!(
                "request.operation == 'DELETE' || object.?status.?ledger.?uid.orValue('') != object.metadata.uid || {}",
                unchanged("?status.?ledger")
            ),
            "'only Coppice writes status.ledger; leave the status out'",
        )],
    }))
}

fn is_generated() -> String {
    format!(
        "(request.operation == 'DELETE' ? oldObject : object).metadata.name.startsWith('{}')",
        keys::GENERATED_QUOTA_NAME
    )
}

fn generated_quotas(inputs: &Inputs) -> Value {
    let check = format!(
        "{}.subresource(request.?subResource.orValue('')).check(request.operation.lowerAscii()).allowed()",
        authorizer(&Resource::resource_quotas())
    );
    let is_charge = "request.userInfo.username == 'system:apiserver'";
    inputs.where_managed(json!({
        "matchConstraints": {
            "resourceRules": [rule("", ["resourcequotas", "resourcequotas/status"], &EVERY_WRITE)],
        },
        "matchConditions": [condition("generated", &format!("!({is_charge}) && {}", is_generated()))],
        "validations": [require(
            &format!("{TEARDOWN} || {check}"),
            "'this ResourceQuota carries out a HierarchicalResourceQuota; only rights in every namespace can touch it'",
        )],
    }))
}

fn futile_edits(inputs: &Inputs) -> Value {
    let ours =
        [Resource::hierarchies(), Resource::anchors(), Resource::config(), Resource::quotas()];
    let resources: Vec<Value> = (ours.iter().chain([&Resource::resource_quotas()]))
        .map(|resource| rule_for(resource, &["UPDATE"]))
        .collect();
    let is_ours = format!("request.resource.group == '{}'", keys::GROUP);
    json!({
        "failurePolicy": "Ignore",
        "matchConstraints": {"resourceRules": resources},
        "matchConditions": [inputs.not_the_controller()],
        "validations": [
            require(
                &format!("!({is_ours}) || !has(object.status) || {}", unchanged("?status")),
                "'Coppice keeps the status, so this edit will be undone'",
            ),
            require(
                &format!("{is_ours} || !{} || {}", is_generated(), unchanged("?spec")),
                "'this edit will be undone; change the HierarchicalResourceQuota instead'",
            ),
        ],
    })
}
