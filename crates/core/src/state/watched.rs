//! The kinds that the controller knows by name, each described once.
//!
//! Propagated and provided kinds are watched only while they are needed, and are in `kinds`.

use coppice_api::{
    Metadata, Name, Resource, StringMap, keys, options::ClassKind, package::PackageSpec,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::VariantArray;

use super::{
    applied::Applied,
    deletion::Deletion,
    facts::{Anchor, Config, Custom, Definition, Hierarchy, Namespace},
    hosts::{Holder, HolderId},
    model::Model,
    objects::Object,
    packages::{Install, InstallId, Outline, PackageObject},
    quotas::{Generated, Limit, Plain},
    referents::Referent,
    temporary::Scanned,
    tenants::{self, OwnerObject, TenantObject},
    volumes::Volume,
};
use crate::{
    hosts::{GATEWAY_API, HostKind},
    types::{Fingerprint, KindId, ObjectId, Preconditions, ResourceVersion, Settings, Stream},
};

const NOTHING_IS_COPIED: &str = "nothing is copied or revoked";
const NO_PACKAGE_CHANGES: &str = "no package is installed, upgraded or removed";

/// A kind with a watch of its own. A new variant does not build until it has a spec, and an arm in
/// the engine that applies its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub(crate) enum WatchedKind {
    Namespace,
    Hierarchy,
    Anchor,
    Config,
    Quota,
    GeneratedQuota,
    Tenant,
    TenantOwner,
    Package,
    Install,
    Definition,
    // These are watched on demand: from when they are first needed, until the next restart.
    Ingress,
    Volume,
    ClusterRole,
    ServiceAccount,
    Node,
    StorageClass,
    PriorityClass,
    RuntimeClass,
    IngressClass,
    PackagePart,
    // These are watched on demand too, but only while the cluster serves them.
    GatewayClass,
    Gateway,
    ListenerSet,
    XListenerSet,
    HttpRoute,
    GrpcRoute,
    TlsRoute,
    OpenShiftRoute,
}

/// A pattern for the kinds that are watched only because Tenants refer to them.
macro_rules! referent_kinds {
    () => {
        WatchedKind::ClusterRole
            | WatchedKind::ServiceAccount
            | WatchedKind::Node
            | WatchedKind::StorageClass
            | WatchedKind::PriorityClass
            | WatchedKind::RuntimeClass
            | WatchedKind::IngressClass
            | WatchedKind::GatewayClass
    };
}
pub(crate) use referent_kinds;

/// A pattern for the kinds that are watched for their hostnames.
macro_rules! host_kinds {
    () => {
        WatchedKind::Ingress
            | WatchedKind::Gateway
            | WatchedKind::ListenerSet
            | WatchedKind::XListenerSet
            | WatchedKind::HttpRoute
            | WatchedKind::GrpcRoute
            | WatchedKind::TlsRoute
            | WatchedKind::OpenShiftRoute
    };
}
pub(crate) use host_kinds;

/// The spec of one of those kinds.
macro_rules! holder {
    ($kind:ident) => {
        &KindSpec {
            stream: Stream::Objects(KindId(u32::MAX - WatchedKind::$kind as u32)),
            resource: || HostKind::$kind.resource(),
            metadata_only: false,
            decode: |Raw { json, metadata, preconditions, .. }| {
                let holder =
                    Holder::read(HostKind::$kind, json, metadata.generation, preconditions);
                Some(Facts::Holder(holder.into()))
            },
            version_of: |model, id| {
                let id = HolderId { kind: HostKind::$kind, object: id.clone() };
                Some(model.hosts.get(&id)?.preconditions.revision)
            },
            ids: |model| model.hosts.ids(HostKind::$kind),
            fingerprint: None,
            while_broken: Some("isolated tenants get no new hostname"),
        }
    };
}

/// The spec of a kind of which it only matters which objects exist.
macro_rules! referent {
    ($kind:ident, $group:literal, $plural:literal) => {
        referent!($kind, || Resource::new($group, "v1", $plural, stringify!($kind)))
    };
    ($kind:ident, $resource:expr) => {
        &KindSpec {
            stream: Stream::Objects(KindId(u32::MAX - WatchedKind::$kind as u32)),
            resource: $resource,
            metadata_only: true,
            decode: |Raw { metadata, preconditions, .. }| {
                let kind = WatchedKind::$kind;
                let is_selected = kind == WatchedKind::Node || kind.class().is_some();
                let labels = if is_selected { metadata.labels } else { StringMap::new() };
                Some(Facts::Referent(Referent { revision: preconditions.revision, labels }))
            },
            version_of: |model, id| Some(model.referents.get(WatchedKind::$kind, id)?.revision),
            ids: |model| model.referents.of(WatchedKind::$kind).map(|(id, _)| id.clone()).collect(),
            fingerprint: None,
            while_broken: None,
        }
    };
}

/// All that the cache needs to know about a watched kind.
pub(crate) struct KindSpec {
    /// The kind's watch. Adding a [`Stream`] variant would break the released API, so a new kind
    /// uses `Stream::Objects` with an id that counts down from `u32::MAX`.
    pub stream: Stream,
    pub resource: fn() -> Resource,
    pub metadata_only: bool,
    /// Decodes an object, or returns `None` if Coppice ignores it.
    pub decode: fn(Raw<'_>) -> Option<Facts>,
    /// Returns an object's cached resourceVersion.
    pub version_of: fn(&Model, &ObjectId) -> Option<ResourceVersion>,
    /// Returns the ids of all cached objects of the kind.
    pub ids: fn(&Model) -> Vec<ObjectId>,
    /// Fingerprints the cached objects. Only the kinds that a sync barrier lists need this.
    pub fingerprint: Option<FingerprintOf>,
    /// What stops working while the kind's watch is broken, as text for the condition message.
    pub while_broken: Option<&'static str>,
}

/// Returns the fingerprint of the cached objects in one namespace, or in all.
type FingerprintOf = fn(&Model, Option<&Name>) -> Fingerprint;

/// An object as the server has sent it.
pub(crate) struct Raw<'a> {
    pub settings: &'a Settings,
    pub json: &'a Value,
    pub metadata: Metadata,
    pub preconditions: Preconditions,
}

/// What the model keeps of an object.
#[derive(Debug)]
pub(crate) enum Facts {
    Namespace(Box<Namespace>),
    Hierarchy(Box<Hierarchy>),
    Anchor(Box<Anchor>),
    Config(Box<Config>),
    Quota(Box<Limit>),
    GeneratedQuota(Box<Generated>),
    PlainQuota(Plain),
    Tenant(Box<TenantObject>),
    TenantOwner(Box<OwnerObject>),
    Package(Box<PackageObject>),
    Install(Box<Install>),
    Definition(Definition),
    Holder(Box<Holder>),
    Volume(Box<Volume>),
    Referent(Referent),
    Object(Object),
    Applied(Applied),
    Scanned(Scanned),
}

/// The resources that the controller watches whatever its configuration.
pub fn watched_resources() -> Vec<Resource> {
    let fixed = WatchedKind::always().map(|kind| (kind.spec().resource)());
    fixed.chain([Resource::roles(), Resource::role_bindings()]).collect()
}

impl Stream {
    /// Whether Coppice knows the watched kind by name. The other watches follow the kinds that
    /// propagate or are provided.
    pub fn is_fixed(self) -> bool {
        WatchedKind::of(self).is_some()
    }

    /// Whether Coppice knows the kind by name, but a cluster need not serve it.
    pub fn is_optional(self) -> bool {
        WatchedKind::of(self).is_some_and(WatchedKind::is_optional)
    }
}

impl WatchedKind {
    /// Returns the kinds that are watched from the start.
    pub fn always() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(|&kind| kind < Self::Ingress)
    }

    pub fn stream(self) -> Stream {
        self.spec().stream
    }

    /// Finds a kind by its name, such as `Tenant`.
    pub fn named(kind: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|it| (it.spec().resource)().kind == kind)
    }

    /// Returns the kind that `stream` watches, or `None` for a propagated or provided kind.
    pub fn of(stream: Stream) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|kind| kind.spec().stream == stream)
    }

    pub fn of_hosts(kind: HostKind) -> Self {
        match kind {
            HostKind::Ingress => Self::Ingress,
            HostKind::Gateway => Self::Gateway,
            HostKind::ListenerSet => Self::ListenerSet,
            HostKind::XListenerSet => Self::XListenerSet,
            HostKind::HttpRoute => Self::HttpRoute,
            HostKind::GrpcRoute => Self::GrpcRoute,
            HostKind::TlsRoute => Self::TlsRoute,
            HostKind::OpenShiftRoute => Self::OpenShiftRoute,
        }
    }

    pub fn host_kind(self) -> Option<HostKind> {
        HostKind::ALL.iter().copied().find(|&it| Self::of_hosts(it) == self)
    }

    pub fn of_class(class: ClassKind) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|it| it.class() == Some(class))
    }

    pub fn class(self) -> Option<ClassKind> {
        match self {
            Self::StorageClass => Some(ClassKind::Storage),
            Self::IngressClass => Some(ClassKind::Ingress),
            Self::PriorityClass => Some(ClassKind::Priority),
            Self::RuntimeClass => Some(ClassKind::Runtime),
            Self::GatewayClass => Some(ClassKind::Gateway),
            _ => None,
        }
    }

    pub fn spec(self) -> &'static KindSpec {
        match self {
            Self::Namespace => &KindSpec {
                stream: Stream::Namespaces,
                resource: Resource::namespaces,
                metadata_only: true,
                decode: |raw| Some(Facts::Namespace(namespace(raw))),
                version_of: |model, id| {
                    Some(model.forest.namespace(&id.name)?.preconditions.revision)
                },
                ids: |model| {
                    let nodes = model.forest.nodes().filter(|node| node.namespace.is_some());
                    nodes.map(|node| in_cluster(&node.name)).collect()
                },
                fingerprint: None,
                while_broken: Some(NOTHING_IS_COPIED),
            },
            Self::Hierarchy => &KindSpec {
                stream: Stream::Hierarchies,
                resource: Resource::hierarchies,
                metadata_only: false,
                decode: |raw| {
                    raw.is_named(keys::HIERARCHY_NAME).then(|| Facts::Hierarchy(raw.custom()))
                },
                version_of: |model, id| {
                    Some(
                        model
                            .forest
                            .node(id.namespace.as_ref()?)?
                            .hierarchy
                            .as_ref()?
                            .preconditions
                            .revision,
                    )
                },
                ids: |model| {
                    let nodes = model.forest.nodes().filter(|node| node.hierarchy.is_some());
                    nodes.map(|node| within(&node.name, &keys::HIERARCHY_NAME.into())).collect()
                },
                fingerprint: None,
                while_broken: Some(NOTHING_IS_COPIED),
            },
            Self::Anchor => &KindSpec {
                stream: Stream::Anchors,
                resource: Resource::anchors,
                metadata_only: false,
                decode: |raw| Some(Facts::Anchor(raw.custom())),
                version_of: |model, id| {
                    Some(
                        model
                            .forest
                            .node(id.namespace.as_ref()?)?
                            .anchors
                            .get(&id.name)?
                            .preconditions
                            .revision,
                    )
                },
                ids: |model| {
                    let nodes = model.forest.nodes();
                    nodes
                        .flat_map(|node| node.anchors.keys().map(|name| within(&node.name, name)))
                        .collect()
                },
                fingerprint: None,
                while_broken: Some("no subnamespace is created or deleted"),
            },
            Self::Config => &KindSpec {
                stream: Stream::Config,
                resource: Resource::config,
                metadata_only: false,
                decode: |raw| raw.is_named(keys::CONFIG_NAME).then(|| Facts::Config(raw.custom())),
                version_of: |model, _| Some(model.config.as_ref()?.preconditions.revision),
                ids: |model| {
                    model.config.iter().map(|_| in_cluster(&keys::CONFIG_NAME.into())).collect()
                },
                fingerprint: None,
                while_broken: None,
            },
            Self::Quota => &KindSpec {
                stream: Stream::Quotas,
                resource: Resource::quotas,
                metadata_only: false,
                decode: |raw| Some(Facts::Quota(raw.custom())),
                version_of: |model, id| {
                    Some(
                        model
                            .quotas
                            .limit(id.namespace.as_ref()?, &id.name)?
                            .preconditions
                            .revision,
                    )
                },
                ids: |model| model.quotas.limit_ids(),
                fingerprint: Some(|model, namespace| model.quotas.fingerprint(namespace)),
                while_broken: Some("no new copy is made, since a quota may have to count it"),
            },
            Self::GeneratedQuota => &KindSpec {
                stream: Stream::ResourceQuotas,
                resource: Resource::resource_quotas,
                metadata_only: false,
                decode: |Raw { json, metadata, preconditions, .. }| {
                    Some(if metadata.name.starts_with(keys::GENERATED_QUOTA_NAME) {
                        Facts::GeneratedQuota(
                            Generated::read(json, &metadata, preconditions).into(),
                        )
                    } else {
                        Facts::PlainQuota(Plain::read(json, preconditions.revision))
                    })
                },
                version_of: |model, ObjectId { namespace, name }| {
                    let (quotas, namespace) = (&model.quotas, namespace.as_ref()?);
                    let generated =
                        quotas.generated(namespace, name).map(|it| it.preconditions.revision);
                    generated.or_else(|| Some(quotas.plain(namespace, name)?.revision))
                },
                ids: |model| model.quotas.resource_quota_ids(),
                fingerprint: None,
                while_broken: Some("hierarchical quotas are not added up"),
            },
            Self::Tenant => &KindSpec {
                stream: Stream::Tenants,
                resource: Resource::tenants,
                metadata_only: false,
                decode: |raw| Some(Facts::Tenant(raw.custom())),
                version_of: |model, id| {
                    Some(model.tenants.entry(&id.name)?.object.preconditions.revision)
                },
                ids: |model| model.tenants.entries().map(|(name, _)| in_cluster(name)).collect(),
                fingerprint: None,
                while_broken: Some("tenants get no new access and no new namespace"),
            },
            Self::TenantOwner => &KindSpec {
                stream: Stream::TenantOwners,
                resource: Resource::tenant_owners,
                metadata_only: false,
                decode: |raw| {
                    let labels = raw.metadata.labels.clone();
                    Some(Facts::TenantOwner(Box::new(OwnerObject {
                        object: *raw.custom(),
                        labels,
                    })))
                },
                version_of: |model, id| {
                    Some(model.tenants.owner(&id.name)?.object.preconditions.revision)
                },
                ids: |model| model.tenants.owners().map(|(name, _)| in_cluster(name)).collect(),
                fingerprint: None,
                while_broken: Some(
                    "tenants get no new namespace, and TenantOwners keep their roles",
                ),
            },
            Self::Package => &KindSpec {
                stream: Stream::Packages,
                resource: Resource::packages,
                metadata_only: false,
                decode: |raw| Some(Facts::Package(package(raw))),
                version_of: |model, id| {
                    Some(model.packages.package(&id.name)?.preconditions.revision)
                },
                ids: |model| model.packages.packages().map(|(name, _)| in_cluster(name)).collect(),
                fingerprint: Some(|model, _| {
                    model.packages.packages().map(|(_, it)| it.preconditions.revision).collect()
                }),
                while_broken: Some(NO_PACKAGE_CHANGES),
            },
            Self::Install => &KindSpec {
                stream: Stream::Installs,
                resource: Resource::package_installs,
                metadata_only: false,
                decode: |raw| Some(Facts::Install(raw.custom())),
                version_of: |model, id| {
                    let id = InstallId { namespace: id.namespace.clone()?, name: id.name.clone() };
                    Some(model.packages.install(&id)?.preconditions.revision)
                },
                ids: |model| model.packages.install_ids(),
                fingerprint: Some(|model, namespace| model.packages.fingerprint(namespace)),
                while_broken: Some(NO_PACKAGE_CHANGES),
            },
            Self::Definition => &KindSpec {
                stream: Stream::Definitions,
                resource: Resource::definitions,
                metadata_only: true,
                decode: |Raw { metadata, preconditions, .. }| {
                    Some(Facts::Definition(Definition {
                        revision: preconditions.revision,
                        is_packaged: metadata.annotations.contains_key(keys::PACKAGE),
                        created_at: metadata.creation_timestamp,
                        terminating: metadata.deletion_timestamp.is_some(),
                    }))
                },
                version_of: |model, id| Some(model.definitions.get(&id.name)?.revision),
                ids: |model| model.definitions.keys().map(in_cluster).collect(),
                fingerprint: None,
                while_broken: Some(NOTHING_IS_COPIED),
            },
            Self::Ingress => holder!(Ingress),
            Self::Volume => &KindSpec {
                stream: Stream::Objects(KindId(u32::MAX - Self::Volume as u32)),
                resource: Resource::persistent_volumes,
                metadata_only: false,
                decode: |raw| {
                    Some(Facts::Volume(
                        Volume::read(raw.json, &raw.metadata, raw.preconditions).into(),
                    ))
                },
                version_of: |model, id| Some(model.volumes.get(&id.name)?.preconditions.revision),
                ids: |model| model.volumes.names().map(in_cluster).collect(),
                fingerprint: None,
                while_broken: Some("new volumes are not labelled with their tenant"),
            },
            Self::ClusterRole => {
                referent!(ClusterRole, "rbac.authorization.k8s.io", "clusterroles")
            }
            Self::ServiceAccount => referent!(ServiceAccount, "", "serviceaccounts"),
            Self::Node => referent!(Node, "", "nodes"),
            Self::StorageClass => referent!(StorageClass, "storage.k8s.io", "storageclasses"),
            Self::PriorityClass => referent!(PriorityClass, "scheduling.k8s.io", "priorityclasses"),
            Self::RuntimeClass => referent!(RuntimeClass, "node.k8s.io", "runtimeclasses"),
            Self::IngressClass => referent!(IngressClass, "networking.k8s.io", "ingressclasses"),
            Self::PackagePart => referent!(PackagePart, Resource::package_parts),
            Self::GatewayClass => referent!(GatewayClass, || {
                Resource::new(GATEWAY_API, "v1", "gatewayclasses", "GatewayClass")
            }),
            Self::Gateway => holder!(Gateway),
            Self::ListenerSet => holder!(ListenerSet),
            Self::XListenerSet => holder!(XListenerSet),
            Self::HttpRoute => holder!(HttpRoute),
            Self::GrpcRoute => holder!(GrpcRoute),
            Self::TlsRoute => holder!(TlsRoute),
            Self::OpenShiftRoute => holder!(OpenShiftRoute),
        }
    }
}

impl Raw<'_> {
    fn is_named(&self, name: &str) -> bool {
        *self.metadata.name == *name
    }

    fn custom<Spec, Status>(self) -> Box<Custom<Spec, Status>>
    where
        Spec: Default + DeserializeOwned,
        Status: Default + DeserializeOwned,
    {
        Custom::read(self.json, self.metadata, self.preconditions)
    }
}

fn in_cluster(name: &Name) -> ObjectId {
    ObjectId { namespace: None, name: name.clone() }
}

fn within(namespace: &Name, name: &Name) -> ObjectId {
    ObjectId { namespace: Some(namespace.clone()), name: name.clone() }
}

fn namespace(Raw { settings, metadata, preconditions, .. }: Raw<'_>) -> Box<Namespace> {
    let mut annotations = metadata.annotations;
    let annotation = |key: &str| Name::non_empty(annotations.get(key)?);
    let subnamespace_of = annotation(keys::SUBNAMESPACE_OF);
    let expected_parent = annotation(keys::EXPECTED_PARENT);
    let initial_parent = annotation(keys::INITIAL_PARENT);
    let external = keys::is_external(&annotations);
    let deletion = Deletion::read(&metadata.labels, &annotations);
    let [_, fixed] = tenants::fixed_keys(&annotations);
    let tenant_annotations = (annotations.iter())
        .filter(|(key, _)| keys::guardrail_parts(key).is_some() || fixed.contains(&key.as_str()))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    annotations.retain(|key, _| settings.manages_annotation(key));
    Box::new(Namespace {
        preconditions,
        terminating: metadata.deletion_timestamp.is_some(),
        labels: metadata.labels,
        managed_annotations: annotations,
        tenant_annotations,
        subnamespace_of,
        expected_parent,
        initial_parent,
        external,
        deletion,
    })
}

fn package(raw: Raw<'_>) -> Box<PackageObject> {
    let (name, annotations) = (raw.metadata.name.clone(), raw.metadata.annotations.clone());
    let Custom {
        preconditions, generation, created_at, deleted_at, finalizers, spec, status, ..
    } = *raw.custom::<PackageSpec, _>();
    let spec = spec.and_then(|spec| match Outline::read(spec, &annotations) {
        Ok(outline) if outline.release.name() == name => Ok(outline),
        Ok(outline) => Err(format!("it must be named {}", outline.release.name())),
        Err(error) => Err(error.to_string()),
    });
    Box::new(Custom {
        preconditions,
        generation,
        created_at,
        deleted_at,
        expires_at: None,
        finalizers,
        spec,
        status,
    })
}
