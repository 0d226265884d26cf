//! The identifiers of watches, and of the objects in them.

use std::fmt;

use coppice_api::Name;

/// One cluster-wide watch. Events are ordered within a stream, but not between streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stream {
    /// The watch of Namespaces.
    Namespaces,
    /// The watch of HierarchyConfigurations.
    Hierarchies,
    /// The watch of SubnamespaceAnchors.
    Anchors,
    /// The watch of the HNCConfiguration.
    Config,
    /// The watch of HierarchicalResourceQuotas.
    Quotas,
    /// The watch of ResourceQuotas that tracks the generated ones.
    ResourceQuotas,
    /// The watch of Tenants.
    Tenants,
    /// The watch of TenantOwners.
    TenantOwners,
    /// The watch of Packages.
    Packages,
    /// The watch of PackageInstalls.
    Installs,
    /// The watch of CustomResourceDefinitions.
    Definitions,
    /// The watch of a kind that propagates, or that tenants or packages create objects of.
    Objects(KindId),
}

/// Identifies the kind of a [`Stream::Objects`] watch. A kind that is watched again gets a new id,
/// so late events from its old watch are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindId(pub(crate) u32);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectKey {
    pub kind: KindId,
    /// The object's namespace, which is empty for a cluster-scoped object.
    pub namespace: Name,
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId {
    pub namespace: Option<Name>,
    pub name: Name,
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.namespace.iter().try_for_each(|namespace| write!(f, "{namespace}/"))?;
        f.write_str(&self.name)
    }
}

impl ObjectKey {
    pub fn new(kind: KindId, ObjectId { namespace, name }: ObjectId) -> Self {
        Self { kind, namespace: namespace.unwrap_or_default(), name }
    }

    pub fn id(&self) -> ObjectId {
        ObjectId { namespace: Name::non_empty(&self.namespace), name: self.name.clone() }
    }
}
