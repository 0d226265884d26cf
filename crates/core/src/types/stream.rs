//! The identifiers of watches, and of the objects in them.

use coppice_api::Name;

/// One cluster-wide watch. Each is ordered in itself, and none is ordered against another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stream {
    Namespaces,
    Hierarchies,
    Anchors,
    Config,
    /// HierarchicalResourceQuotas.
    Quotas,
    ResourceQuotas,
    Tenants,
    TenantOwners,
    Packages,
    /// PackageInstalls.
    Installs,
    /// CustomResourceDefinitions.
    Definitions,
    Objects(KindId),
}

/// A propagated kind. One that comes back gets a new id, so late events of the old watch do nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindId(pub(crate) u32);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectKey {
    pub kind: KindId,
    /// Empty for a cluster-scoped object.
    pub namespace: Name,
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId {
    pub namespace: Option<Name>,
    pub name: Name,
}
