//! Label, annotation and finalizer keys, and the fixed names of singletons.

use crate::StringMap;

/// The API group, which is also the value of the `managed-by` keys that mean "ours".
pub const GROUP: &str = "hnc.x-k8s.io";
pub const VERSION: &str = "v1alpha2";

/// The group of the kinds that HNC does not have, and the prefix of our own keys.
pub const OWN_GROUP: &str = "coppice.dev";
pub const OWN_VERSION: &str = "v1alpha1";

/// The name of every HierarchyConfiguration.
pub const HIERARCHY_NAME: &str = "hierarchy";
/// The name of the one HNCConfiguration.
pub const CONFIG_NAME: &str = "config";

// On namespaces.
pub const INCLUDED_NAMESPACE: &str = "hnc.x-k8s.io/included-namespace";
pub const SUBNAMESPACE_OF: &str = "hnc.x-k8s.io/subnamespace-of";
pub const EXTERNAL_MANAGER: &str = "hnc.x-k8s.io/managed-by";
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
/// Where `kubectl apply` keeps the manifest that it last applied.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The parent that a namespace's tree labels named when it was created, until it has that parent.
pub const EXPECTED_PARENT: &str = "coppice.dev/expected-parent";
/// Lets a webhook's selector see that a namespace is being deleted.
pub const TERMINATING: &str = "coppice.dev/terminating";
pub const TREE_SUFFIX: &str = ".tree.hnc.x-k8s.io/depth";

// On the namespaces of tenants.
/// The label that names the nearest tenant. On a TenantOwner, it makes that an owner.
pub const TENANT: &str = "coppice.dev/tenant";
/// The label that makes a namespace the root of the tenant that it names.
pub const ROOT_OF: &str = "coppice.dev/root-of";
/// Lets a policy's selector see that the tenant, or one around it, is cordoned.
pub const CORDONED: &str = "coppice.dev/cordoned";
/// The annotation that gives a new namespace its parent, until its HierarchyConfiguration does.
pub const INITIAL_PARENT: &str = "coppice.dev/initial-parent";
/// Between a tenant's name and a rule's, in the annotations that carry its guardrails.
pub const GUARDRAILS: &str = ".guardrails.coppice.dev/";

// On the objects that Coppice provides, and on their copies.
/// The label that says which feature an object is for.
pub const PROVIDER: &str = "coppice.dev/provider";
/// The digest of what was sent, which the server's defaults have since added to.
pub const DIGEST: &str = "coppice.dev/digest";
/// How the name of a tenant's object begins.
pub const TENANT_OBJECT_PREFIX: &str = "coppice.tenant.";

// On the CRDs that come from packages.
/// The value of [`MANAGED_BY`], there and on a package's controller.
pub const COPPICE: &str = "coppice";
/// Before the name of a namespace, in the label that says that it has a claim.
pub const CLAIMED_BY: &str = "namespace.coppice.dev/";
/// The annotation that lists the claims, in JSON.
pub const CLAIMS: &str = "coppice.dev/claims";
/// The annotation that names the Package whose schema it has.
pub const PACKAGE: &str = "coppice.dev/package";
/// The keys of the labels and of the annotations that this Package gave it, and its successor may not.
pub const PACKAGE_KEYS: &str = "coppice.dev/package-keys";
/// The annotation that keeps it when its last claim goes.
pub const RETAIN: &str = "coppice.dev/retain";
/// The UID that it had when it was last claimed. With another, it has come from a backup.
pub const CLAIMED_UID: &str = "coppice.dev/claimed-uid";

/// The ClusterRole that goes when Coppice is uninstalled, by whichever route.
pub const CONTROLLER_ROLE: &str = "coppice-controller";
/// The ClusterRole that owners have by default, beside `admin`.
pub const NAMESPACE_DELETER: &str = "coppice-namespace-deleter";
/// The verb on Tenants that every owner holds, by which admission's CEL tells an owner.
pub const OWNER_VERB: &str = "own";

// On copies.
pub const INHERITED_FROM: &str = "hnc.x-k8s.io/inherited-from";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

// On sources.
pub const SELECT: &str = "propagate.hnc.x-k8s.io/select";
pub const TREE_SELECT: &str = "propagate.hnc.x-k8s.io/treeSelect";
pub const NONE: &str = "propagate.hnc.x-k8s.io/none";
pub const ALL: &str = "propagate.hnc.x-k8s.io/all";
pub const OVERWRITE: &str = "coppice.dev/overwrite";

// On the ResourceQuotas that carry out hierarchical ones.
pub const GENERATED_QUOTA: &str = "hnc.x-k8s.io/hrq";
/// The name of the unscoped one, and the start of the names of the others.
pub const GENERATED_QUOTA_NAME: &str = "hrq.hnc.x-k8s.io";
/// Changed only to give the ResourceQuota a new resourceVersion.
pub const VOIDED: &str = "coppice.dev/voided-reservation";

/// The annotation on what a move has created: the move's id, and a digest of the original.
pub const MOVE: &str = "coppice.dev/move";
/// The label on the ConfigMap that is a move's journal.
pub const JOURNAL: &str = "coppice.dev/journal";

/// The annotation that the controller changes to learn that a watch has caught up.
pub const MARKER: &str = "coppice.dev/marker";

/// The key of the stand-in for a part of an object that could not be parsed.
pub const UNREADABLE: &str = "coppice.dev/unreadable";

pub const ANCHOR_FINALIZER: &str = "hnc.x-k8s.io";
pub const HIERARCHY_FINALIZER: &str = "hnc.x-k8s.io/hasSubnamespace";
pub const INSTALL_FINALIZER: &str = "coppice.dev/keep-controller";
pub const TENANT_FINALIZER: &str = "coppice.dev/delete-namespaces";

/// The label that holds a namespace's distance up to `ancestor`.
pub fn tree_label(ancestor: &str) -> String {
    [ancestor, TREE_SUFFIX].concat()
}

/// The ancestor that `key` names, if it is a tree label.
pub fn tree_label_ancestor(key: &str) -> Option<&str> {
    key.strip_suffix(TREE_SUFFIX)
}

/// Whether a namespace's annotations say that another manager places it in a tree.
pub fn is_external(annotations: &crate::StringMap) -> bool {
    annotations.get(EXTERNAL_MANAGER).is_some_and(|by| !by.is_empty() && by != GROUP)
}

/// The parent that a namespace's tree labels name.
pub fn labelled_parent(labels: &crate::StringMap) -> Option<&str> {
    labels.iter().find_map(|(key, depth)| tree_label_ancestor(key).filter(|_| depth == "1"))
}

/// The annotation that carries one of a tenant's guardrails.
pub fn guardrail(tenant: &str, rule: &str) -> String {
    [tenant, GUARDRAILS, rule].concat()
}

/// The tenant and the rule that `key` names, if it is a guardrail's.
pub fn guardrail_parts(key: &str) -> Option<(&str, &str)> {
    key.split_once(GUARDRAILS)
}

/// The rule whose annotation names the tenant's root. Every member has it.
pub const ROOT_RULE: &str = "root";

/// The tenants that a namespace's annotations put it in, each with its root.
pub fn tenancies(annotations: &StringMap) -> impl Iterator<Item = (&str, &str)> {
    annotations.iter().filter_map(|(key, root)| {
        let (tenant, rule) = guardrail_parts(key)?;
        (rule == ROOT_RULE).then_some((tenant, root.as_str()))
    })
}

/// Whether the API group is one of the two that Coppice's kinds are in.
pub fn is_our_group(group: &str) -> bool {
    [GROUP, OWN_GROUP].contains(&group)
}

/// Whether the key is HNC's, ours or the server's, and so nothing that a team's settings may set.
pub fn is_reserved(key: &str) -> bool {
    let is_ours = |prefix: &str| {
        prefix.strip_suffix(OWN_GROUP).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    is_hnc_key(key) || prefix(key).is_some_and(is_ours) || key == NAMESPACE_NAME
}

/// The part of a key before its slash.
pub fn prefix(key: &str) -> Option<&str> {
    key.split_once('/').map(|(prefix, _)| prefix)
}

/// Whether the key's prefix ends in HNC's group.
pub fn is_hnc_key(key: &str) -> bool {
    prefix(key).is_some_and(|prefix| prefix.ends_with(GROUP))
}
