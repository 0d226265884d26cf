//! The entries of a Tenant's `spec.rules`. Field names follow Capsule's.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{LabelSelector, Name, Quantity, QuotaSpec, tenant::Binding};

/// What holds in some of a tenant's namespaces.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rule {
    /// Selects the namespaces. An empty selector matches all of the tenant's.
    pub namespace_selector: LabelSelector,
    /// The callers that `enforce` applies to. An empty list is everyone.
    pub audience: Vec<Audience>,
    /// What admission allows, denies, audits and fills in.
    pub enforce: Enforce,
    /// Roles in the selected namespaces.
    pub permissions: RulePermissions,
    /// Resource quotas for the selected namespaces.
    pub quota: Vec<RuleQuota>,
}

/// Some of the callers that a rule applies to.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Audience {
    /// How to read the name.
    pub kind: AudienceKind,
    /// The name of the user, the group or the [`CustomAudience`]. For a service account, this is
    /// its full user name.
    pub name: Name,
}

/// The kind of an [`Audience`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum AudienceKind {
    /// A user name that the authenticator reports.
    User,
    /// A group that the authenticator reports.
    Group,
    /// A ServiceAccount in some namespace.
    ServiceAccount,
    /// A [`CustomAudience`].
    Custom,
}

/// Callers that are known by their role rather than by their name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CustomAudience {
    /// Whoever may update every Tenant.
    Administrator,
    /// Coppice's controller.
    Controller,
    /// Everyone but administrators, Coppice and Kubernetes' own components.
    Team,
    /// The owners of the namespace's tenant, and of those around it.
    TenantOwner,
}

impl CustomAudience {
    /// Reads the name of an [`Audience`] of the kind `Custom`.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "Administrator" => Some(Self::Administrator),
            "Controller" => Some(Self::Controller),
            "Team" | "CapsuleUser" => Some(Self::Team),
            "TenantOwner" => Some(Self::TenantOwner),
            _ => None,
        }
    }
}

/// The roles that a rule grants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct RulePermissions {
    /// The roles, each with its subjects.
    pub bindings: Vec<Binding>,
}

/// A resource quota that a rule sets.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct RuleQuota {
    /// A name that no other quota of the Tenant's rules has.
    pub name: Name,
    /// The scopes, as in a ResourceQuota.
    pub scopes: Vec<String>,
    /// The limits, and the selector for further scopes.
    #[serde(flatten)]
    pub spec: QuotaSpec,
}

/// What a rule does at admission.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Enforce {
    /// What becomes of a value that any part of this block matches.
    pub action: RuleAction,
    /// The part for Pods.
    pub workloads: WorkloadRule,
    /// The part for Services.
    pub services: ServiceRule,
    /// The part for Ingresses, Gateways and routes.
    pub ingress: HostnameRule,
    /// The parts for the labels and annotations of any kind.
    pub metadata: Vec<MetadataRule>,
}

/// What becomes of a value that a rule matches. The last `Allow` or `Deny` that matches decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RuleAction {
    /// Admits the value, and refuses those that no rule matches.
    Allow,
    /// Refuses the value.
    #[default]
    Deny,
    /// Warns the caller, and changes nothing.
    Audit,
}

/// Matches text that is in a list or fits an expression.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Matcher {
    /// Values that are compared exactly.
    pub exact: Vec<String>,
    /// An unanchored RE2 expression. Empty if unset.
    pub exp: String,
    /// Whether to match what neither of the other fields does.
    pub negate: bool,
}

/// The part of a rule that is about Pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorkloadRule {
    /// The parts of a Pod that `registries` and `resources` apply to. An empty list is all.
    pub targets: Vec<Target>,
    /// Matches whole image references.
    pub registries: Vec<ImageMatcher>,
    /// Matches Pods of these QoS classes.
    pub qos_classes: Vec<String>,
    /// Matches `schedulerName`.
    pub schedulers: Vec<Matcher>,
    /// Sets and checks requests and limits.
    pub resources: ResourceRules,
}

/// A part of a Pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Target {
    /// The Pod's own `resources`.
    #[serde(rename = "pod")]
    Pod,
    /// Its containers.
    #[serde(rename = "pod/containers")]
    Containers,
    /// Its init containers.
    #[serde(rename = "pod/initcontainers")]
    InitContainers,
    /// Its ephemeral containers.
    #[serde(rename = "pod/ephemeralcontainers")]
    EphemeralContainers,
    /// Its image volumes.
    #[serde(rename = "pod/volumes")]
    Volumes,
}

impl Target {
    /// Returns the target as a Tenant spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pod => "pod",
            Self::Containers => "pod/containers",
            Self::InitContainers => "pod/initcontainers",
            Self::EphemeralContainers => "pod/ephemeralcontainers",
            Self::Volumes => "pod/volumes",
        }
    }
}

/// Matches image references.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ImageMatcher {
    /// Matches the reference, with its tag or digest.
    #[serde(flatten)]
    pub reference: Matcher,
    /// The pull policies that an image may have if this entry allows it. An empty list is all.
    pub policy: Vec<String>,
}

/// Policies for requests and limits, by the resource's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ResourceRules {
    /// The policies for requests.
    pub requests: BTreeMap<String, ResourceRule>,
    /// The policies for limits.
    pub limits: BTreeMap<String, ResourceRule>,
}

/// What becomes of one request or limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ResourceRule {
    /// How the amount is set.
    pub policy: ResourcePolicy,
    /// The amount for `Default`, and the factor for `Ratio`.
    #[serde(default)]
    pub value: Option<Quantity>,
}

/// How a request or a limit is set when a Pod is created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum ResourcePolicy {
    /// Leaves it alone, whatever earlier rules say.
    Preserve,
    /// Fills in the value if it is absent.
    Default,
    /// Removes it.
    Remove,
    /// Makes the limit equal to the request.
    MatchRequest,
    /// Fills in an absent limit with the request times the value, which is also its maximum.
    Ratio,
}

/// The part of a rule that is about Services.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceRule {
    /// Matches these values of `spec.type`.
    pub types: Vec<String>,
    /// Matches a load balancer's address and source ranges.
    pub load_balancers: AddressRanges,
    /// Matches node ports.
    pub node_ports: PortRanges,
    /// Matches `spec.externalName`.
    pub external_names: ExternalNames,
}

/// Matches addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct AddressRanges {
    /// IP addresses and CIDR ranges.
    pub cidrs: Vec<String>,
}

/// Matches node ports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct PortRanges {
    /// The ranges.
    pub ports: Vec<PortRange>,
}

/// A range of ports, with both of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PortRange {
    /// The first port.
    pub from: u16,
    /// The last port.
    pub to: u16,
}

/// Matches the names that Services of type `ExternalName` point to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ExternalNames {
    /// Matches the name, without a final dot.
    pub hostnames: Vec<Matcher>,
}

/// The part of a rule that is about the hosts which a tenant serves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct HostnameRule {
    /// The kinds that the rule applies to. An empty list is every kind that has hosts.
    pub types: Vec<String>,
    /// Matches each host.
    pub hostnames: Vec<Matcher>,
}

/// The part of a rule that is about the labels and annotations of some kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct MetadataRule {
    /// The API groups, with or without a version, where `*` is all. An empty list is the core group.
    pub api_groups: Vec<String>,
    /// The kinds, where `*` is every namespaced kind.
    pub kinds: Vec<String>,
    /// The rules for labels, by key or by a pattern for keys.
    pub labels: BTreeMap<String, KeyRule>,
    /// The rules for annotations, by key or by a pattern for keys.
    pub annotations: BTreeMap<String, KeyRule>,
}

impl MetadataRule {
    /// Whether any key has a default or a managed value.
    pub fn fills_in(&self) -> bool {
        self.labels.values().chain(self.annotations.values()).any(KeyRule::fills_in)
    }
}

/// What holds for one label or annotation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct KeyRule {
    /// Whether the key must be there. It counts under `Allow`, and is audited under `Audit`.
    pub required: bool,
    /// Matches the value. A rule with no field at all matches every value.
    pub values: Vec<Matcher>,
    /// The value to fill in if the key is absent.
    pub default: Option<String>,
    /// The value that the key always has.
    pub managed: Option<String>,
}

impl KeyRule {
    /// Whether the key has a default or a managed value.
    pub fn fills_in(&self) -> bool {
        self.default.is_some() || self.managed.is_some()
    }
}
