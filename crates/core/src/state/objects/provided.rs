//! Objects that Coppice makes from a spec of its own, and not from a source.
//!
//! They carry a label, so a kind that does not propagate is watched for these alone.

use std::sync::Arc;

use coppice_api::{Metadata, Resource, keys};
use serde_json::{Map, Value, json};

use super::content;
use crate::{
    state::kinds::ApiKind,
    types::{Digest, Settings},
};

/// The feature that an object is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Provider {
    Tenant,
    Package,
}

impl Provider {
    const ALL: [Self; 2] = [Self::Tenant, Self::Package];

    pub fn label(self) -> &'static str {
        match self {
            Self::Tenant => "tenant",
            Self::Package => "package",
        }
    }

    pub fn kinds(self) -> &'static [ProvidedKind] {
        use ProvidedKind::*;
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

    /// The kinds that it makes, and those that it must only see.
    pub fn watches(self) -> impl Iterator<Item = ProvidedKind> {
        let read = (self == Self::Package).then_some(ProvidedKind::ClusterRoleBinding);
        self.kinds().iter().copied().chain(read)
    }

    pub fn of(resource: &Resource, metadata: &Metadata) -> Option<Self> {
        let (label, kind) = (metadata.labels.get(keys::PROVIDER)?, ProvidedKind::of(resource)?);
        let is_it = |provider: &Self| provider.label() == label && provider.kinds().contains(&kind);
        Self::ALL.into_iter().find(is_it)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProvidedKind {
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

impl ProvidedKind {
    pub fn of(resource: &Resource) -> Option<Self> {
        let resource = resource.group_resource();
        Provider::ALL
            .into_iter()
            .flat_map(Provider::watches)
            .find(|kind| kind.resource().group_resource() == resource)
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

    pub fn api(self) -> Arc<ApiKind> {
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
