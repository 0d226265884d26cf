//! Cluster API's names, and its rules for when a move is safe.

use coppice_api::Name;
use coppice_api::json::text;
use semver::Version;

use crate::{Address, Object, object::KindId};

pub(crate) const CLUSTER: KindId = ("cluster.x-k8s.io", "Cluster");
pub(crate) const CLASS: KindId = ("cluster.x-k8s.io", "ClusterClass");
const MACHINE: KindId = ("cluster.x-k8s.io", "Machine");
pub(crate) const RESOURCE_SET: KindId = ("addons.cluster.x-k8s.io", "ClusterResourceSet");
pub(crate) const SET_BINDING: KindId = ("addons.cluster.x-k8s.io", "ClusterResourceSetBinding");
pub(crate) const PROVIDER: KindId = (LABEL, "Provider");
/// The kinds that can be paused. Pausing one also pauses everything that belongs to it.
pub(crate) const ROOTS: [KindId; 3] = [CLUSTER, CLASS, RESOURCE_SET];

/// The label on the CRDs whose objects clusterctl considers for a move.
pub(crate) const LABEL: &str = "clusterctl.cluster.x-k8s.io";
pub(crate) const MOVE: &str = "clusterctl.cluster.x-k8s.io/move";
pub(crate) const MOVE_HIERARCHY: &str = "clusterctl.cluster.x-k8s.io/move-hierarchy";
pub(crate) const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";
pub(crate) const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
pub(crate) const PAUSED: &str = "cluster.x-k8s.io/paused";

/// The ClusterClass that a Cluster uses, in the fields of v1beta2 or of v1beta1.
pub(crate) fn class_of(cluster: &Object) -> Option<Address> {
    let topology = cluster.json.pointer("/spec/topology")?;
    let first =
        |pointers: [&str; 2]| pointers.iter().find_map(|at| Name::non_empty(text(topology, at)));
    let namespace = first(["/classRef/namespace", "/classNamespace"]);
    let namespace = namespace.as_ref().unwrap_or(cluster.namespace());
    Some(Address::new(CLASS, namespace, &first(["/classRef/name", "/class"])?))
}

/// Returns why a Cluster or Machine is not yet provisioned. Moving it would lose state, since a
/// controller that is still provisioning knows more than its objects record.
pub(crate) fn unreadiness(object: &Object) -> Option<&'static str> {
    let has = |new: &str, old: &str| {
        object.is_set(&format!("/status/initialization/{new}"))
            || object.is_set(&format!("/status/{old}"))
    };
    match object.id() {
        CLUSTER if !has("infrastructureProvisioned", "infrastructureReady") => {
            Some("its infrastructure is not provisioned")
        }
        CLUSTER
            if !object.has_condition("ControlPlaneInitialized")
                || object.is_set("/spec/controlPlaneRef")
                    && !has("controlPlaneInitialized", "controlPlaneReady") =>
        {
            Some("its control plane is not initialized")
        }
        MACHINE if !object.is_set("/status/nodeRef") => Some("it has no node"),
        _ => None,
    }
}

/// Whether a provider on the target can take over from one in the source.
pub(crate) fn succeeds(theirs: &Object, ours: &Object) -> bool {
    let version = |it: &Object| Version::parse(it.text("/version").trim_start_matches('v')).ok();
    theirs.id() == PROVIDER
        && ["/providerName", "/type"].iter().all(|at| theirs.text(at) == ours.text(at))
        && version(theirs) >= version(ours)
}
