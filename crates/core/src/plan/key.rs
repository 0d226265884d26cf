//! The key of each object that Coppice may have to write.

use coppice_api::{Name, keys};

use crate::{
    state::{
        WatchedKind,
        packages::{InstallId, Question},
        tenants::Tenant,
    },
    types::{ObjectId, ObjectKey, Stream},
};

/// A work queue key, which names one object that Coppice may have to write.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key {
    Namespace(Name),
    Hierarchy(Name),
    Anchor {
        parent: Name,
        name: Name,
    },
    Config,
    Quota {
        namespace: Name,
        name: Name,
    },
    GeneratedQuota {
        namespace: Name,
        name: Name,
    },
    Tenant(Name),
    TenantOwner(Name),
    /// A PersistentVolume.
    Volume(Name),
    Package(Name),
    Install(InstallId),
    /// A CRD that a Package defines.
    Definition(Name),
    /// A request that packages need the answer to, which is paced and retried like a write.
    Question(Box<Question>),
    Object(ObjectKey),
    /// An object of a shared package's controller.
    Applied(ObjectKey),
    /// An object from a Tenant's `spec.objects`.
    Templated(ObjectKey),
}

impl Key {
    pub fn anchor(parent: &Name, name: &Name) -> Self {
        Self::Anchor { parent: parent.clone(), name: name.clone() }
    }

    pub fn stream(&self) -> Stream {
        match self {
            Self::Namespace(_) => Stream::Namespaces,
            Self::Hierarchy(_) => Stream::Hierarchies,
            Self::Anchor { .. } => Stream::Anchors,
            Self::Config => Stream::Config,
            Self::Quota { .. } => Stream::Quotas,
            Self::GeneratedQuota { .. } => Stream::ResourceQuotas,
            Self::Tenant(_) => Stream::Tenants,
            Self::TenantOwner(_) => Stream::TenantOwners,
            Self::Volume(_) => WatchedKind::Volume.stream(),
            Self::Package(_) => Stream::Packages,
            Self::Install(_) => Stream::Installs,
            Self::Definition(_) | Self::Question(_) => Stream::Definitions,
            Self::Object(key) | Self::Applied(key) | Self::Templated(key) => {
                Stream::Objects(key.kind)
            }
        }
    }

    pub fn id(&self) -> ObjectId {
        let (namespace, name) = match self {
            Self::Namespace(name)
            | Self::Tenant(name)
            | Self::TenantOwner(name)
            | Self::Volume(name)
            | Self::Package(name)
            | Self::Definition(name) => (None, name.clone()),
            Self::Question(question) => (None, question.subject.clone()),
            Self::Hierarchy(namespace) => (Some(namespace.clone()), keys::HIERARCHY_NAME.into()),
            Self::Anchor { parent: namespace, name }
            | Self::Quota { namespace, name }
            | Self::Install(InstallId { namespace, name })
            | Self::GeneratedQuota { namespace, name } => (Some(namespace.clone()), name.clone()),
            Self::Config => (None, keys::CONFIG_NAME.into()),
            Self::Object(key) | Self::Applied(key) | Self::Templated(key) => {
                (Name::non_empty(&key.namespace), key.name.clone())
            }
        };
        ObjectId { namespace, name }
    }

    /// Returns the other streams that must be synced for any write of this key. A planner adds
    /// those that only some writes need.
    pub fn rests_on(&self) -> &'static [Stream] {
        match self {
            Self::Quota { .. } => &[Stream::ResourceQuotas],
            Self::GeneratedQuota { .. } => &[Stream::Quotas],
            Self::Tenant(_) | Self::TenantOwner(_) => &[Stream::Tenants, Stream::TenantOwners],
            Self::Package(_) | Self::Install(_) | Self::Definition(_) | Self::Question(_) => {
                &[Stream::Packages, Stream::Installs]
            }
            Self::Namespace(_)
            | Self::Hierarchy(_)
            | Self::Anchor { .. }
            | Self::Config
            | Self::Volume(_)
            | Self::Object(_)
            | Self::Applied(_)
            | Self::Templated(_) => &[],
        }
    }

    /// The namespace whose readiness this object is part of.
    pub fn lane(&self) -> Option<&Name> {
        match self {
            Self::Namespace(namespace)
            | Self::Hierarchy(namespace)
            | Self::GeneratedQuota { namespace, .. } => Some(namespace),
            Self::Object(key) | Self::Templated(key) => {
                Some(&key.namespace).filter(|namespace| !namespace.is_empty())
            }
            Self::Anchor { .. }
            | Self::Config
            | Self::Quota { .. }
            | Self::Tenant(_)
            | Self::TenantOwner(_)
            | Self::Volume(_)
            | Self::Package(_)
            | Self::Install(_)
            | Self::Definition(_)
            | Self::Question(_)
            | Self::Applied(_) => None,
        }
    }
}

impl InstallId {
    pub fn key(&self) -> Key {
        Key::Install(self.clone())
    }
}

impl Question {
    pub fn key(&self) -> Key {
        Key::Question(Box::new(self.clone()))
    }
}

impl<'a> Tenant<'a> {
    pub fn key(self) -> Key {
        Key::Tenant(self.name.clone())
    }
}
