//! The policies that keep a tenant's namespaces in the tenant and protect its generated objects.

use coppice_api::{Resource, keys, tenant::PodSecurity};
use coppice_core::guardrails::RESTRICTION_COUNTS;
use serde_json::{Value, json};

use crate::{
    cel::{EVERY_WRITE, NAMESPACES, condition, key_of, literal, rule, rule_for},
    config::Inputs,
    policies::{TEARDOWN, authorizer, harmless_update, namespace_variables, require, variables},
};

/// CEL for the list of the labels that only Coppice sets on a tenant's namespaces.
fn own_labels() -> String {
    literal([keys::FROM_TENANTS, &[keys::ROOT_OF]].concat())
}

pub(crate) fn administers_tenants() -> String {
    format!("{}.check('update').allowed()", authorizer(&Resource::tenants()))
}

/// CEL for whether the caller may create namespaces only inside a tenant. One ClusterRole grants
/// both `create` on Namespaces and the verb checked here, so an owner never has just `create`.
pub(crate) fn is_confined() -> String {
    format!(
        "{}.check('{}').allowed() && !{}.check('update').allowed()",
        authorizer(&Resource::tenants()),
        keys::OWNER_VERB,
        authorizer(&Resource::namespaces())
    )
}

/// CEL for whether a Namespace has any label or annotation that marks it as part of a tenant.
pub(crate) fn claims_a_tenant(object: &str) -> String {
    format!(
        "({object}.metadata.?labels.orValue({{}}).exists(k, k in {}) || \
         {object}.metadata.?annotations.orValue({{}}).exists(k, k == '{}' || k.contains('{}')))",
        own_labels(),
        keys::INITIAL_PARENT,
        keys::GUARDRAILS
    )
}

pub(crate) fn owners_namespaces() -> Value {
    let is_placed = format!("{}.hasValue()", key_of("object", "labels", keys::TENANT));
    json!({
        "matchConstraints": {"resourceRules": [rule_for(&Resource::namespaces(), &["CREATE"])]},
        "variables": variables(&[("isConfined", &is_confined()), ("administers", &administers_tenants())]),
        "validations": [require(
            &format!("{is_placed} || !variables.isConfined || variables.administers"),
            "'an owner\\'s namespaces must be in a tenant, and Coppice has not put this one in any'",
        )],
    })
}

pub(crate) fn membership(inputs: &Inputs) -> Value {
    let changed = |new: &str, old: &str, is_ours: String| {
        let [new, old] = [new, old].map(|map| format!("variables.{map}"));
        format!(
            "{new}.filter(k, {new}[?k] != {old}[?k] && ({is_ours})) + {old}.filter(k, !(k in {new}) && ({is_ours}))"
        )
    };
    let is_fixed = |list: &str| {
        let (old, rule) = ("variables.oldAnnotations", keys::guardrail("", list));
        format!("{old}.exists(a, a.endsWith('{rule}') && k in {old}[a].split(','))")
    };
    let labels = changed(
        "labels",
        "oldLabels",
        format!("k in {} || {}", own_labels(), is_fixed("fixed-labels")),
    );
    let is_ours = format!("k == '{}' || k.contains('{}')", keys::INITIAL_PARENT, keys::GUARDRAILS);
    let annotations = changed(
        "annotations",
        "oldAnnotations",
        format!("{is_ours} || {}", is_fixed("fixed-annotations")),
    );
    let (root_of, places) = (keys::ROOT_OF, [keys::EXTERNAL_MANAGER, keys::EXPECTED_PARENT]);
    let releases = format!(
        "variables.changedLabels == ['{root_of}'] && !('{root_of}' in variables.labels) && variables.administers"
    );
    let mut all = namespace_variables();
    all.extend(variables(&[
        ("changedLabels", &labels),
        ("changedAnnotations", &annotations),
        ("moved", &changed("annotations", "oldAnnotations", format!("k in {}", literal(places)))),
        ("administers", &administers_tenants()),
    ]));
    let is_member = format!("{} || {}", claims_a_tenant("oldObject"), claims_a_tenant("object"));
    json!({
        "matchConstraints": {"resourceRules": [rule("", NAMESPACES, &["UPDATE"])]},
        "matchConditions": [inputs.not_the_controller(), condition("member", &is_member)],
        "variables": all,
        "validations": [
            require(
                &format!("variables.changedLabels.size() == 0 || {releases}"),
                "'cannot change the label ' + variables.changedLabels[0] + ': it follows from the tenant'",
            ),
            require(
                "variables.changedAnnotations.size() == 0",
                "'cannot change the annotation ' + variables.changedAnnotations[0] + ': it follows from the tenant'",
            ),
            pod_security(),
            require(
                "variables.moved.size() == 0 || variables.administers",
                "'changing ' + variables.moved[0] + ' in a tenant needs the right to update every Tenant'",
            ),
        ],
    })
}

/// CEL for the loosest Pod Security level under the isolation that the map `labels` has.
pub(crate) fn pod_security_floor(labels: &str) -> String {
    format!("({labels}['{}'] == 'Strict' ? 'restricted' : 'baseline')", keys::ISOLATION)
}

/// Lets an isolated namespace's Pod Security be tightened, and never loosened.
fn pod_security() -> Value {
    let (enforce, version, level) = (PodSecurity::ENFORCE, PodSecurity::VERSION, keys::ISOLATION);
    let is_kept =
        |key: &str| format!("variables.labels[?'{key}'] == variables.oldLabels[?'{key}']");
    let floor = pod_security_floor("variables.oldLabels");
    require(
        &format!(
            "!('{level}' in variables.oldLabels) || {} && ({} || variables.labels[?'{enforce}'].orValue('') in ['restricted', {floor}])",
            is_kept(version),
            is_kept(enforce)
        ),
        &format!(
            "'the isolation level ' + variables.oldLabels['{level}'] + ' requires {enforce} to be at least ' + {floor} \
             + ', at the version latest'"
        ),
    )
}

/// Protects the objects that are generated from a Tenant. Their name prefix is reserved too, or a
/// team could take the name of a future restriction first.
pub(crate) fn objects(inputs: &Inputs) -> Value {
    provided(inputs, provided_kinds(), "DoesNotExist")
}

pub(crate) fn provided_kinds() -> impl Iterator<Item = Resource> {
    [Resource::role_bindings()].into_iter().chain(restrictions())
}

/// Protects the copies of a tenant's restrictions. RoleBindings always propagate, so the rules for
/// copies cover theirs, and no fan-out of them has to evaluate this.
pub(crate) fn copies(inputs: &Inputs) -> Value {
    provided(inputs, restrictions().into_iter(), "Exists")
}

fn restrictions() -> [Resource; 4] {
    [
        Resource::limit_ranges(),
        Resource::network_policies(),
        Resource::resource_quotas(),
        Resource::quotas(),
    ]
}

/// `origin` is the selector's operator for the label of a copy.
fn provided(inputs: &Inputs, kinds: impl Iterator<Item = Resource>, origin: &str) -> Value {
    let prefix = keys::TENANT_OBJECT_PREFIX;
    let it = "(request.operation == 'DELETE' ? oldObject : object)";
    let is_named = format!("{it}.metadata.name.startsWith('{prefix}')");
    let is_labelled = format!("{}.orValue('') == 'tenant'", key_of(it, "labels", keys::PROVIDER));
    inputs.where_managed(json!({
        "matchConstraints": {
            "resourceRules": Value::from_iter(kinds.map(|kind| rule_for(&kind, &EVERY_WRITE))),
            "objectSelector": {"matchExpressions": [{"key": keys::INHERITED_FROM, "operator": origin}]},
        },
        "matchConditions": [condition("provided", &format!("{is_named} || {is_labelled}"))],
        "validations": [
            require(
                &format!("request.operation == 'DELETE' || {is_named}"),
                &format!("'the label {} is for the objects that Coppice makes'", keys::PROVIDER),
            ),
            require(
                &format!("request.operation != 'UPDATE' || {}", harmless_update(inputs)),
                "'cannot modify an object that comes from a Tenant; change the Tenant'",
            ),
            require(
                &format!("request.operation == 'UPDATE' || {TEARDOWN} || {}", administers_tenants()),
                &format!("'objects named {prefix}* come from a Tenant; change the Tenant'"),
            ),
        ],
    }))
}

/// Protects a Tenant's ownerReferences and finalizers. The garbage collector has every permission,
/// so an owner reference would be a way to delete a Tenant without authorization.
pub(crate) fn lifetime() -> Value {
    let kept = ["ownerReferences", "finalizers"].map(|field| {
        let list = |object: &str| format!("{object}.metadata.?{field}.orValue([])");
        format!(
            "{} == (request.operation == 'CREATE' ? [] : {})",
            list("object"),
            list("oldObject")
        )
    });
    json!({
        "matchConstraints": {"resourceRules": [rule_for(&Resource::tenants(), &["CREATE", "UPDATE"])]},
        "validations": [require(
            &format!("{} || {}", kept.join(" && "), administers_tenants()),
            "'changing the ownerReferences or finalizers of a Tenant needs the right to update every Tenant'",
        )],
    })
}

/// Lets only tenant administrators limit the [`RESTRICTION_COUNTS`] in a tenant's namespaces.
pub(crate) fn quotas() -> Value {
    let kinds = [Resource::resource_quotas(), Resource::quotas()];
    let counts = format!(
        "{}.filter(k, dyn(object).?spec.?hard[?k].hasValue() && \
         (request.operation == 'CREATE' || dyn(object).spec != dyn(oldObject).?spec.orValue({{}})))",
        literal(RESTRICTION_COUNTS)
    );
    json!({
        "matchConstraints": {
            "resourceRules": kinds.map(|kind| rule_for(&kind, &["CREATE", "UPDATE"])),
            "namespaceSelector": {"matchExpressions": [{"key": keys::TENANT, "operator": "Exists"}]},
        },
        "variables": variables(&[("counts", &counts)]),
        "validations": [require(
            &format!("variables.counts.size() == 0 || {}", administers_tenants()),
            "'a limit on ' + variables.counts[0] + ' could keep the restrictions of a tenant out, and needs the right to update every Tenant'",
        )],
    })
}

pub(crate) fn deletion() -> Value {
    json!({
        "matchConstraints": {"resourceRules": [rule_for(&Resource::tenants(), &["DELETE"])]},
        "validations": [require(
            "has(oldObject.metadata.deletionTimestamp) || !oldObject.spec.?preventDeletion.orValue(false)",
            "'cannot delete tenant \"' + oldObject.metadata.name + '\" while spec.preventDeletion is set'",
        )],
    })
}
