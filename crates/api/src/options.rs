//! What a Tenant fills in, and its options for classes, Pods, Gateways and hostnames.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::{
    LabelSelector, Name,
    tenant::{AllowList, ExtraMetadata, TenantSpec},
};

/// A cluster-scoped kind that workloads choose among by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ClassKind {
    /// StorageClass.
    Storage,
    /// IngressClass.
    Ingress,
    /// PriorityClass.
    Priority,
    /// RuntimeClass.
    Runtime,
    /// GatewayClass.
    Gateway,
}

impl ClassKind {
    /// Every kind of class.
    pub const ALL: &[Self] =
        &[Self::Storage, Self::Ingress, Self::Priority, Self::Runtime, Self::Gateway];

    /// Returns the path of the Tenant's field for this kind.
    pub fn field(self) -> &'static str {
        match self {
            Self::Storage => "spec.storageClasses",
            Self::Ingress => "spec.ingressOptions.allowedClasses",
            Self::Priority => "spec.priorityClasses",
            Self::Runtime => "spec.runtimeClasses",
            Self::Gateway => "spec.gatewayOptions.allowedClasses",
        }
    }
}

/// The fields that a list of classes has besides those of its [`AllowList`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ClassOptions {
    /// The class to fill in, which is also allowed.
    pub default: Option<Name>,
    /// Allows the classes that match. Here an empty selector matches none.
    #[serde(flatten)]
    pub selector: LabelSelector,
}

/// What admission adds to each of a tenant's Pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodOptions {
    /// Labels and annotations.
    pub additional_metadata: ExtraMetadata,
    /// Whether to add the Tenant's `nodeSelector`.
    pub add_node_selector: bool,
    /// Tolerations, which are also allowed.
    pub additional_tolerations: Vec<Toleration>,
}

/// Kubernetes' `corev1.Toleration`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Toleration {
    /// The taint's key.
    pub key: String,
    /// `Exists`, or `Equal` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// The taint's value.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// The taint's effect, or every effect if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<String>,
    /// How long a Pod stays on a node after it gets a `NoExecute` taint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toleration_seconds: Option<i64>,
}

/// A Tenant's guardrails for Gateways.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct GatewayOptions {
    /// The GatewayClasses that Gateways may use. `None` allows all.
    pub allowed_classes: Option<AllowList>,
}

/// Where two objects may not serve the same host and path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum CollisionScope {
    /// Nowhere.
    #[default]
    Disabled,
    /// In one namespace.
    Namespace,
    /// In the tenant.
    Tenant,
    /// In the cluster.
    Cluster,
}

/// The fields of a spec that lie within released types, which cannot gain any. They are read in a
/// second pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Additions {
    storage_classes: Option<ClassOptions>,
    priority_classes: Option<ClassOptions>,
    runtime_classes: Option<ClassOptions>,
    ingress_options: IngressAdditions,
    gateway_options: GatewayAdditions,
    service_options: ServiceAdditions,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
struct IngressAdditions {
    allowed_classes: Option<ClassOptions>,
    hostname_collision_scope: CollisionScope,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
struct GatewayAdditions {
    allowed_classes: Option<ClassOptions>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
struct ServiceAdditions {
    additional_metadata: ExtraMetadata,
}

impl TenantSpec {
    /// Returns the classes of a kind that the tenant allows, or `None` if it allows all.
    pub fn classes(&self, kind: ClassKind) -> Option<(&AllowList, &ClassOptions)> {
        let more = &self.additions;
        let (list, options) = match kind {
            ClassKind::Storage => (&self.storage_classes, &more.storage_classes),
            ClassKind::Priority => (&self.priority_classes, &more.priority_classes),
            ClassKind::Runtime => (&self.runtime_classes, &more.runtime_classes),
            ClassKind::Ingress => {
                (&self.ingress_options.allowed_classes, &more.ingress_options.allowed_classes)
            }
            ClassKind::Gateway => {
                (&self.gateway_options.allowed_classes, &more.gateway_options.allowed_classes)
            }
        };
        // A program may have set the list alone.
        static NONE: LazyLock<ClassOptions> = LazyLock::new(ClassOptions::default);
        Some((list.as_ref()?, options.as_ref().unwrap_or(&NONE)))
    }

    /// Returns the class of a kind that the tenant fills in.
    pub fn default_class(&self, kind: ClassKind) -> Option<&Name> {
        self.classes(kind)?.1.default.as_ref()
    }

    /// Returns `spec.ingressOptions.hostnameCollisionScope`.
    pub fn hostname_collision_scope(&self) -> CollisionScope {
        self.additions.ingress_options.hostname_collision_scope
    }

    /// Returns `spec.serviceOptions.additionalMetadata`.
    pub fn service_metadata(&self) -> &ExtraMetadata {
        &self.additions.service_options.additional_metadata
    }
}
