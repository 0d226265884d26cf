//! Label, annotation and finalizer keys, and the fixed names of singletons.

use crate::StringMap;

/// HNC's API group, which is also the value of the `managed-by` keys that mean Coppice.
pub const GROUP: &str = "hnc.x-k8s.io";
/// The API version of the kinds in [`GROUP`].
pub const VERSION: &str = "v1alpha2";

/// The API group of the kinds that HNC does not have, and the prefix of Coppice's own keys.
pub const OWN_GROUP: &str = "coppice.dev";
/// The API version of the kinds in [`OWN_GROUP`].
pub const OWN_VERSION: &str = "v1alpha1";

/// The name of every HierarchyConfiguration.
pub const HIERARCHY_NAME: &str = "hierarchy";
/// The name of the one HNCConfiguration.
pub const CONFIG_NAME: &str = "config";
/// The name of every SelfSubjectNamespaceReview.
pub const REVIEW_NAME: &str = "self";

// On anchors.
/// The annotation that says how long after its creation an anchor is deleted.
pub const EXPIRE_AFTER: &str = "coppice.dev/expire-after";

// On namespaces.
/// The label, with the value `true`, on every managed namespace.
pub const INCLUDED_NAMESPACE: &str = "hnc.x-k8s.io/included-namespace";
/// The annotation that makes a namespace a subnamespace, and names its parent.
pub const SUBNAMESPACE_OF: &str = "hnc.x-k8s.io/subnamespace-of";
/// The annotation that names the system which manages an external namespace's ancestors.
pub const EXTERNAL_MANAGER: &str = "hnc.x-k8s.io/managed-by";
/// The label in which the API server repeats a namespace's name.
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
/// The annotation in which `kubectl apply` keeps the manifest that it last applied.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The annotation that records the parent named by a namespace's tree labels, as after a restore
/// from a backup. The controller removes it once the namespace has that parent again.
pub const EXPECTED_PARENT: &str = "coppice.dev/expected-parent";
/// The label that lets a webhook's `namespaceSelector` skip a namespace that is being deleted.
pub const TERMINATING: &str = "coppice.dev/terminating";
/// The suffix that follows an ancestor's name in the key of a tree label.
pub const TREE_SUFFIX: &str = ".tree.hnc.x-k8s.io/depth";

// On namespaces, to guard against deletion.
/// The label or annotation that keeps a namespace (`self`) or its subtree (`subtree`) from being
/// deleted.
pub const PROTECT: &str = "coppice.dev/protect";
/// The label or annotation that says how long each namespace of a subtree outlasts its anchor.
pub const DELETION_GRACE: &str = "coppice.dev/deletion-grace";
/// The two reserved keys that users set themselves, and that a Tenant may pin.
pub const SAFEGUARDS: [&str; 2] = [PROTECT, DELETION_GRACE];
/// The annotation that, when `true`, exempts one namespace from both [`SAFEGUARDS`].
pub const ALLOW_DELETION: &str = "coppice.dev/allow-deletion";
/// The annotation that names the ancestor which protects a namespace, for a policy to read.
pub const PROTECTED_BY: &str = "coppice.dev/protected-by";
/// The annotation with the time at which a subnamespace that has lost its anchor is deleted.
pub const DELETE_AFTER: &str = "coppice.dev/delete-after";
/// The annotation, `OLD/NEW`, in which admission records consent to a subnamespace's new parent.
pub const REPARENTING: &str = "coppice.dev/reparenting";

// On the namespaces of tenants.
/// The label that names a namespace's nearest tenant, or the tenant that a TenantOwner owns.
pub const TENANT: &str = "coppice.dev/tenant";
/// The label that makes a namespace the root of the tenant that it names.
pub const ROOT_OF: &str = "coppice.dev/root-of";
/// The label that lets admission policies select the namespaces of a cordoned tenant, including
/// those of its nested tenants.
pub const CORDONED: &str = "coppice.dev/cordoned";
/// The label with a namespace's isolation level, unless that is `None`.
pub const ISOLATION: &str = "coppice.dev/isolation";
/// The label that sends a namespace's hosts and paths to admission, if a tenant around it has a
/// `hostnameCollisionScope`.
pub const HOSTNAME_COLLISIONS: &str = "coppice.dev/hostname-collisions";
/// The label, with the value `true`, on a namespace in which rules allow or deny something.
pub const HAS_RULES: &str = "coppice.dev/rules";
/// The label, with the value `true`, on a namespace in which rules audit something.
pub const HAS_AUDITS: &str = "coppice.dev/audits";
/// The label, with the value `true`, on a namespace in which admission fills in Pods.
pub const POD_DEFAULTS: &str = "coppice.dev/pod-defaults";
/// The label on a namespace in which admission fills in other kinds: [`COMMON_KINDS`] or
/// [`ALL_KINDS`].
pub const DEFAULTS: &str = "coppice.dev/defaults";
/// Stands for PersistentVolumeClaims, Services, Ingresses and Gateways.
pub const COMMON_KINDS: &str = "common";
/// Stands for every namespaced kind.
pub const ALL_KINDS: &str = "all";
/// The labels that follow from a namespace's tenants, and by which admission selects it.
pub const FROM_TENANTS: &[&str] = &[
    TENANT,
    CORDONED,
    ISOLATION,
    HOSTNAME_COLLISIONS,
    HAS_RULES,
    HAS_AUDITS,
    POD_DEFAULTS,
    DEFAULTS,
];
/// A name that always counts as another team's, as a tenant and as a hostname's first label. So
/// `coppice tenant check` can try those rules in a cluster with one tenant.
pub const CANARY: &str = "coppice-canary";
/// The annotation by which a source with a selector also enters the tenants nested in its own.
pub const NESTED_TENANTS: &str = "coppice.dev/nested-tenants";
/// The annotation that gives a new namespace its parent, until its HierarchyConfiguration does.
pub const INITIAL_PARENT: &str = "coppice.dev/initial-parent";
/// The separator between the tenant's name and the rule's in the key of a guardrail annotation.
pub const GUARDRAILS: &str = ".guardrails.coppice.dev/";

// On the objects that Coppice provides, and on their copies.
/// The label that names the feature which provides the object, such as tenants or packages.
pub const PROVIDER: &str = "coppice.dev/provider";
/// The annotation with the digest of the manifest as sent, before the API server added defaults.
pub const DIGEST: &str = "coppice.dev/digest";
/// The name prefix of the objects that Coppice creates for a tenant.
pub const TENANT_OBJECT_PREFIX: &str = "coppice.tenant.";
/// What follows the tenant's name and a dot, in the name of an object of a rule with a selector.
pub const SELECTED_OBJECT_INFIX: &str = "selected.";

// On the objects that come from a Tenant's `spec.objects`.
/// The value of [`PROVIDER`] on them.
pub const TEMPLATE: &str = "template";
/// The label that names the tenant.
pub const TEMPLATE_OF: &str = "coppice.dev/template-of";
/// The annotation, `KIND/NAMESPACE/NAME`, that tells the object from those that inherit its metadata.
pub const TEMPLATE_OBJECT: &str = "coppice.dev/template-object";
/// The finalizer that keeps the Tenant until the controller has removed them.
pub const TEMPLATE_FINALIZER: &str = "coppice.dev/remove-objects";

// On the CRDs that come from packages.
/// The value of [`MANAGED_BY`] on a package's CRDs and on its controller's objects.
pub const COPPICE: &str = "coppice";
/// The prefix of the label that marks a namespace's claim on a CRD. The namespace's name follows.
pub const CLAIMED_BY: &str = "namespace.coppice.dev/";
/// The annotation that lists the claims, in JSON.
pub const CLAIMS: &str = "coppice.dev/claims";
/// The annotation that names the Package whose schema the CRD has.
pub const PACKAGE: &str = "coppice.dev/package";
/// The annotation that lists the label and annotation keys that the Package set on the CRD, so that
/// they can be removed if the next Package does not set them.
pub const PACKAGE_KEYS: &str = "coppice.dev/package-keys";
/// The annotation that keeps the CRD after its last claim is gone.
pub const RETAIN: &str = "coppice.dev/retain";
/// The annotation with the CRD's UID when last claimed. A mismatch means a restore from a backup.
pub const CLAIMED_UID: &str = "coppice.dev/claimed-uid";

// On Packages.
/// The annotation that names the administrator who has approved a Package.
pub const APPROVED_BY: &str = "coppice.dev/approved-by";
/// The annotation with the time of that approval.
pub const APPROVED_AT: &str = "coppice.dev/approved-at";
/// The annotation that lists, by digest, the CRDs that the Package may replace although they are
/// from the same or a later version.
pub const APPROVED_FROM: &str = "coppice.dev/approved-from";
/// The annotation that lists, by digest, the CRDs that the Package may replace whatever it does to
/// their objects.
pub const APPROVED_OVER: &str = "coppice.dev/approved-over";

// On the objects of a shared package's controller.
/// The label that names the package.
pub const SHARED_PACKAGE: &str = "coppice.dev/shared-package";
/// The annotation that lists the fields which the manifest sets. The other fields are left alone.
pub const APPLIED_FIELDS: &str = "coppice.dev/applied-fields";
/// The annotation with a digest of what admission has changed in the manifest, which is no drift.
pub const ADMITTED: &str = "coppice.dev/admitted";

/// The controller's ClusterRole. Every way of uninstalling Coppice deletes it, so it serves as the
/// owner reference of objects that must not outlive the installation.
pub const CONTROLLER_ROLE: &str = "coppice-controller";
/// The ClusterRole that tenant owners have by default, in addition to `admin`.
pub const NAMESPACE_DELETER: &str = "coppice-namespace-deleter";
/// The RBAC verb on Tenants that every owner holds, which CEL policies check to recognize owners.
pub const OWNER_VERB: &str = "own";

// On copies.
/// The label that marks a propagated copy, and names the namespace of its source.
pub const INHERITED_FROM: &str = "hnc.x-k8s.io/inherited-from";
/// The standard label that names the tool which manages an object.
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

// On sources.
/// The annotation that limits propagation to the namespaces that match a label selector.
pub const SELECT: &str = "propagate.hnc.x-k8s.io/select";
/// The annotation that limits propagation by subtree, such as `shop, !shop-prod`.
pub const TREE_SELECT: &str = "propagate.hnc.x-k8s.io/treeSelect";
/// The annotation that, when true, propagates a source nowhere.
pub const NONE: &str = "propagate.hnc.x-k8s.io/none";
/// The annotation that, when true, opts a source in to propagation to every descendant.
pub const ALL: &str = "propagate.hnc.x-k8s.io/all";
/// The annotation that, when `true`, lets a source replace objects of its name in descendants.
pub const OVERWRITE: &str = "coppice.dev/overwrite";

// On the ResourceQuotas that are generated to enforce hierarchical quotas.
/// The label, with the value `true`, that marks a generated ResourceQuota.
pub const GENERATED_QUOTA: &str = "hnc.x-k8s.io/hrq";
/// The name of the unscoped generated ResourceQuota, and the name prefix of the scoped ones.
pub const GENERATED_QUOTA_NAME: &str = "hrq.hnc.x-k8s.io";
/// The annotation that is changed only to bump the resourceVersion, which ends a reservation.
pub const VOIDED: &str = "coppice.dev/voided-reservation";

/// The annotation on each object that a move creates: the move's id and a digest of the original.
pub const MOVE: &str = "coppice.dev/move";
/// The label on the ConfigMap that is a move's journal.
pub const JOURNAL: &str = "coppice.dev/journal";

/// The annotation that the controller changes to learn that a watch has caught up.
pub const MARKER: &str = "coppice.dev/marker";

/// The key of the placeholder that replaces a part of an object that could not be parsed.
pub const UNREADABLE: &str = "coppice.dev/unreadable";

/// The finalizer that keeps an anchor until the controller has dealt with its subnamespace.
pub const ANCHOR_FINALIZER: &str = "hnc.x-k8s.io";
/// The finalizer on the HierarchyConfiguration of a namespace with anchors. It keeps
/// `allowCascadingDeletion` readable during a cascading deletion.
pub const HIERARCHY_FINALIZER: &str = "hnc.x-k8s.io/hasSubnamespace";
/// The finalizer that keeps a deleted PackageInstall, and so its controller, until it is released.
/// A shared Package has it for as long as any of its controller's objects exist.
pub const INSTALL_FINALIZER: &str = "coppice.dev/keep-controller";
/// The finalizer that lets the controller delete a Tenant's namespaces before the Tenant is gone.
pub const TENANT_FINALIZER: &str = "coppice.dev/delete-namespaces";

/// Returns the key of the label that holds a namespace's distance up to `ancestor`.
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

/// Returns the key of the annotation that holds one of a tenant's guardrails.
pub fn guardrail(tenant: &str, rule: &str) -> String {
    [tenant, GUARDRAILS, rule].concat()
}

/// Returns the tenant and the rule that `key` names, if it is a guardrail annotation's key.
pub fn guardrail_parts(key: &str) -> Option<(&str, &str)> {
    key.split_once(GUARDRAILS)
}

/// The guardrail rule whose annotation names the tenant's root. Every member namespace has it.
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

/// Whether the key belongs to HNC, Coppice or the API server, so a team's settings may not set it.
pub fn is_reserved(key: &str) -> bool {
    let is_ours = |prefix: &str| {
        prefix.strip_suffix(OWN_GROUP).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    is_hnc_key(key) || prefix(key).is_some_and(is_ours) || key == NAMESPACE_NAME
}

/// Whether the name is that of an object which a tenant's rule puts in selected namespaces only.
pub fn is_selected_object(name: &str) -> bool {
    let parts = name.strip_prefix(TENANT_OBJECT_PREFIX).and_then(|it| it.split_once('.'));
    parts.is_some_and(|(_, rest)| rest.starts_with(SELECTED_OBJECT_INFIX))
}

/// The part of a key before its slash.
pub fn prefix(key: &str) -> Option<&str> {
    key.split_once('/').map(|(prefix, _)| prefix)
}

/// Whether the key's prefix ends in HNC's group.
pub fn is_hnc_key(key: &str) -> bool {
    prefix(key).is_some_and(|prefix| prefix.ends_with(GROUP))
}
