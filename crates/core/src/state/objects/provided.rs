//! Objects that Coppice makes from a spec of its own, and not from a source.
//!
//! They carry a label, so a kind that does not propagate is watched for these alone.

use std::sync::{Arc, LazyLock};

use coppice_api::{Metadata, Resource, keys};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::content;
use crate::{
    state::kinds::ApiKind,
    types::{Digest, Settings},
};

/// The feature that an object is for.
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

    /// The kinds that it makes, and those that it only reads.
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

    /// Whether it ever makes objects of this kind. On any other kind, its label means nothing.
    fn makes(self, resource: &Resource) -> bool {
        KnownKind::of(resource).is_some_and(|kind| self.kinds().contains(&kind))
    }

    /// The provider whose label the object carries.
    pub fn of(resource: &Resource, metadata: &Metadata) -> Option<Self> {
        let label = metadata.labels.get(keys::PROVIDER)?;
        Self::VARIANTS.iter().copied().find(|it| it.label() == label && it.makes(resource))
    }
}

/// A kind that our own code names. A producer can ask for any other kind too.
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

    /// Whether descendants get a copy of a tenant's object. They get none of a package's.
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

/// Of all that we decide about a provided object, whether it is to be sent or has been stored.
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
