//! Label, annotation and finalizer keys, and the fixed names of singletons.

/// The API group, which is also the value of the `managed-by` keys that mean "ours".
pub const GROUP: &str = "hnc.x-k8s.io";
pub const VERSION: &str = "v1alpha2";

/// The name of every HierarchyConfiguration.
pub const HIERARCHY_NAME: &str = "hierarchy";
/// The name of the one HNCConfiguration.
pub const CONFIG_NAME: &str = "config";

// On namespaces.
pub const INCLUDED_NAMESPACE: &str = "hnc.x-k8s.io/included-namespace";
pub const SUBNAMESPACE_OF: &str = "hnc.x-k8s.io/subnamespace-of";
pub const EXTERNAL_MANAGER: &str = "hnc.x-k8s.io/managed-by";
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
/// The parent that a namespace's tree labels named when it was created, until it has that parent.
pub const EXPECTED_PARENT: &str = "coppice.dev/expected-parent";
/// Lets a webhook's selector see that a namespace is being deleted.
pub const TERMINATING: &str = "coppice.dev/terminating";
pub const TREE_SUFFIX: &str = ".tree.hnc.x-k8s.io/depth";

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

/// The annotation that the controller changes to learn that a watch has caught up.
pub const MARKER: &str = "coppice.dev/marker";

/// The key of the stand-in for a part of an object that could not be parsed.
pub const UNREADABLE: &str = "coppice.dev/unreadable";

pub const ANCHOR_FINALIZER: &str = "hnc.x-k8s.io";
pub const HIERARCHY_FINALIZER: &str = "hnc.x-k8s.io/hasSubnamespace";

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

/// The part of a key before its slash.
pub fn prefix(key: &str) -> Option<&str> {
    key.split_once('/').map(|(prefix, _)| prefix)
}

/// Whether the key's prefix ends in HNC's group.
pub fn is_hnc_key(key: &str) -> bool {
    prefix(key).is_some_and(|prefix| prefix.ends_with(GROUP))
}
