//! Matches the HNCConfiguration's entries with the kinds that API discovery reports.

use std::sync::Arc;

use coppice_api::{ConfigEntry, Mode, Resource};

use crate::types::conditions::quoted;

/// A kind as discovery describes it, at its preferred version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiKind {
    /// The kind's group, version, plural and name.
    pub resource: Arc<Resource>,
    /// The singular resource name, which an HNCConfiguration entry may use in place of the plural.
    pub singular: String,
    /// Whether the kind's objects live in namespaces.
    pub namespaced: bool,
    /// Whether the kind's objects can be listed, watched, created, updated and deleted.
    pub is_stored: bool,
    /// Whether the kind has a `status` subresource.
    pub has_status_subresource: bool,
}

/// The result of API discovery.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The served kinds, in the API server's order of preference, which has the core group first.
    pub kinds: Vec<Arc<ApiKind>>,
    /// The API groups whose discovery failed. Their earlier kinds are assumed to still be served.
    pub unavailable: Vec<String>,
}

/// An HNCConfiguration entry that is invalid, and so has no effect.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    /// The entry's index in the HNCConfiguration's list.
    pub entry: usize,
    pub reason: MistakeReason,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MistakeReason {
    ResourceNotFound,
    ResourceNotNamespaced,
    MultipleConfigurationsForType,
    Unknown,
}

#[derive(Debug)]
pub(crate) struct Resolution {
    pub kinds: Vec<(Arc<ApiKind>, Mode)>,
    pub mistakes: Vec<Mistake>,
}

impl Mistake {
    pub fn may_pass(&self) -> bool {
        self.reason == MistakeReason::ResourceNotFound
    }
}

impl ApiKind {
    /// Roles and RoleBindings, which always propagate.
    fn enforced() -> [Arc<Self>; 2] {
        [("roles", "Role"), ("rolebindings", "RoleBinding")].map(|(plural, kind)| {
            Arc::new(Self {
                resource: Resource::new("rbac.authorization.k8s.io", "v1", plural, kind).into(),
                singular: kind.to_lowercase(),
                namespaced: true,
                is_stored: true,
                has_status_subresource: false,
            })
        })
    }

    fn is_named_by(&self, entry: &ConfigEntry) -> bool {
        let names = [&self.resource.plural, &self.singular];
        (entry.group.is_empty() || entry.group == self.resource.group)
            && (names.iter())
                .any(|name| !name.is_empty() && name.eq_ignore_ascii_case(&entry.resource))
    }

    pub(crate) fn is_same_kind(&self, other: &Resource) -> bool {
        self.resource.group_resource() == other.group_resource()
    }
}

impl Catalog {
    /// Returns this catalog, with the kinds from `earlier` for the groups whose discovery failed.
    pub(crate) fn succeed(mut self, earlier: &Self) -> Self {
        let silent = |kind: &Arc<ApiKind>| self.unavailable.contains(&kind.resource.group);
        self.kinds.retain(|kind| !silent(kind));
        (self.kinds).extend(earlier.kinds.iter().filter(|&kind| silent(kind)).cloned());
        self
    }

    /// Returns the kinds that propagate under `entries`, including Roles and RoleBindings.
    pub fn propagated(&self, entries: &[ConfigEntry]) -> Vec<(Arc<ApiKind>, Mode)> {
        self.resolve(entries).kinds.into_iter().filter(|(_, mode)| mode.propagates()).collect()
    }

    pub(crate) fn resolve(&self, entries: &[ConfigEntry]) -> Resolution {
        let enforced = ApiKind::enforced().map(|kind| (kind, Mode::Propagate));
        let mut resolution = Resolution { kinds: enforced.into(), mistakes: Vec::new() };
        for (index, entry) in entries.iter().enumerate() {
            match self.resolve_entry(entry, &resolution.kinds) {
                Ok(kind) => resolution.kinds.push((kind, entry.mode)),
                Err((reason, what)) => {
                    let (resource, group) = (quoted(&entry.resource), quoted(&entry.group));
                    let message = format!("Resource {resource} of group {group} {what}");
                    resolution.mistakes.push(Mistake { entry: index, reason, message });
                }
            }
        }
        resolution
    }

    fn resolve_entry(
        &self,
        entry: &ConfigEntry,
        earlier: &[(Arc<ApiKind>, Mode)],
    ) -> Result<Arc<ApiKind>, (MistakeReason, &'static str)> {
        use MistakeReason::*;
        let Some(kind) = self.kinds.iter().find(|kind| kind.is_named_by(entry)) else {
            return Err(if self.unavailable.contains(&entry.group) {
                (ResourceNotFound, "cannot be looked up while its API server is down")
            } else {
                (ResourceNotFound, "is not found; install its CRD, or remove the entry")
            });
        };
        let is_tree = [Resource::hierarchies(), Resource::anchors()];
        if !kind.namespaced {
            Err((ResourceNotNamespaced, "is not namespaced; remove the entry"))
        } else if (earlier.iter()).any(|(other, _)| kind.is_same_kind(&other.resource)) {
            let what = "already has a mode, from an earlier entry or because it always \
                        propagates; remove the entry";
            Err((MultipleConfigurationsForType, what))
        } else if !kind.is_stored || is_tree.iter().any(|tree| kind.is_same_kind(tree)) {
            Err((Unknown, "cannot be copied; remove the entry"))
        } else {
            Ok(Arc::clone(kind))
        }
    }
}
