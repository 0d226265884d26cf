//! Provided objects: those that Coppice creates for a tenant or a package, instead of copying.
//!
//! Each has the `coppice.dev/provider` label, so a kind that does not propagate can be watched with
//! a label selector.

use std::sync::{Arc, LazyLock};

use coppice_api::{Metadata, Resource, keys};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::content;
use crate::{
    state::kinds::ApiKind,
    types::{Digest, Settings},
};

/// The feature that a provided object belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub(crate) enum Provider {
    Tenant,
    Package,
}

impl Provider {
    pub fn label(self) -> &'static str {
        match self {
            Self::Tenant => "tenant",
            Self::Package => "package",
        }
    }

    pub fn kinds(self) -> &'static [KnownKind] {
        use KnownKind::*;
        match self {
            Self::Tenant => &[
                RoleBinding,
                LimitRange,
                NetworkPolicy,
                ResourceQuota,
                HierarchicalQuota,
                ClusterRole,
                ClusterRoleBinding,
            ],
            Self::Package => &[Role, RoleBinding, ServiceAccount, ConfigMap, Service, Deployment],
        }
    }

    /// Returns the kinds that the provider creates, and those that it only reads.
    pub fn watches(self) -> &'static [Arc<ApiKind>] {
        static TENANT: LazyLock<Vec<Arc<ApiKind>>> =
            LazyLock::new(|| Provider::Tenant.kinds().iter().map(|kind| kind.api()).collect());
        static PACKAGE: LazyLock<Vec<Arc<ApiKind>>> = LazyLock::new(|| {
            let kinds = Provider::Package.kinds().iter().chain([&KnownKind::ClusterRoleBinding]);
            kinds.map(|kind| kind.api()).collect()
        });
        match self {
            Self::Tenant => &TENANT,
            Self::Package => &PACKAGE,
        }
    }

    /// Whether the provider creates objects of this kind. Its label lets the controller delete an
    /// object, so it counts only on the kinds where a policy keeps teams from setting it.
    fn makes(self, resource: &Resource) -> bool {
        match self {
            Self::Tenant | Self::Package => {
                KnownKind::of(resource).is_some_and(|kind| self.kinds().contains(&kind))
            }
        }
    }

    /// The provider whose label the object carries.
    pub fn of(resource: &Resource, metadata: &Metadata) -> Option<Self> {
        let label = metadata.labels.get(keys::PROVIDER)?;
        Self::VARIANTS.iter().copied().find(|it| it.label() == label && it.makes(resource))
    }
}

/// A kind that Coppice's code refers to by name. A producer's other kinds need no variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub(crate) enum KnownKind {
    Role,
    ServiceAccount,
    ConfigMap,
    Service,
    Deployment,
    RoleBinding,
    LimitRange,
    NetworkPolicy,
    ResourceQuota,
    HierarchicalQuota,
    ClusterRole,
    ClusterRoleBinding,
}

impl KnownKind {
    pub fn of(resource: &Resource) -> Option<Self> {
        let resource = resource.group_resource();
        Self::VARIANTS.iter().copied().find(|kind| kind.resource().group_resource() == resource)
    }

    pub fn resource(self) -> Resource {
        match self {
            Self::Role => Resource::roles(),
            Self::ServiceAccount => Resource::service_accounts(),
            Self::ConfigMap => Resource::config_maps(),
            Self::Service => Resource::services(),
            Self::Deployment => Resource::deployments(),
            Self::RoleBinding => Resource::role_bindings(),
            Self::LimitRange => Resource::limit_ranges(),
            Self::NetworkPolicy => Resource::network_policies(),
            Self::ResourceQuota => Resource::resource_quotas(),
            Self::HierarchicalQuota => Resource::quotas(),
            Self::ClusterRole => Resource::cluster_roles(),
            Self::ClusterRoleBinding => Resource::cluster_role_bindings(),
        }
    }

    /// Whether a tenant's objects of this kind propagate to descendants. A package's never do.
    pub fn descends(self) -> bool {
        matches!(
            self,
            Self::RoleBinding | Self::LimitRange | Self::NetworkPolicy | Self::ResourceQuota
        )
    }

    fn api(self) -> Arc<ApiKind> {
        let resource = self.resource();
        Arc::new(ApiKind {
            singular: resource.kind.to_lowercase(),
            resource: resource.into(),
            namespaced: !matches!(self, Self::ClusterRole | Self::ClusterRoleBinding),
            is_stored: true,
            has_status_subresource: matches!(
                self,
                Self::ResourceQuota | Self::Service | Self::Deployment
            ),
        })
    }
}

/// Hashes the fields that Coppice controls in a provided object, whether desired or stored.
pub(crate) fn digest(settings: &Settings, json: &Value) -> Digest {
    let without = |part: Option<&Value>, is_free: &dyn Fn(&str) -> bool| -> Map<String, Value> {
        let entries = part.and_then(Value::as_object).into_iter().flatten();
        entries.filter(|(key, _)| !is_free(key)).map(|(k, v)| (k.clone(), v.clone())).collect()
    };
    let mut decided = json!([
        without(Some(json), &|key| ["apiVersion", "kind", "metadata", "status"].contains(&key)),
        without(json.pointer("/metadata/labels"), &|key| settings
            .unpropagated_labels
            .contains(key)),
        without(json.pointer("/metadata/annotations"), &|key| {
            key == keys::DIGEST
                || content::is_claim(key)
                || settings.unpropagated_annotations.contains(key)
        }),
    ]);
    decided.sort_all_objects();
    Digest::of(&decided)
}
