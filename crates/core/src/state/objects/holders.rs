//! The subjects bound to `admin`, `edit` or `view`, who get the same access to a package's kinds.

use coppice_api::{
    Resource,
    rbac::{self, RoleBinding},
    tenant::BindingSubject,
};
use serde_json::Value;

use crate::types::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// The level of both `edit` and `admin`, which need the same access to a custom kind.
    Edit,
    View,
}

impl Level {
    pub const ALL: [Self; 2] = [Self::Edit, Self::View];

    /// Returns the name of the level's Role and RoleBinding.
    pub fn name(self) -> &'static str {
        match self {
            Self::Edit => "coppice.package.edit",
            Self::View => "coppice.package.view",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name() == name)
    }
}

/// The subjects of a binding to `admin`, `edit` or `view`.
#[derive(Debug, PartialEq)]
pub(crate) struct Holders {
    pub level: Level,
    pub subjects: Subjects,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Subjects {
    Held(Box<[BindingSubject]>),
    /// There are too many to keep, unless a package needs them.
    Dropped(Digest),
}

impl Subjects {
    pub(super) fn drop_if_over(&mut self, bytes: usize) {
        if let Self::Held(all) = self
            && all.iter().map(|it| size_of_val(it) + it.name.len()).sum::<usize>() > bytes
        {
            *self = Self::Dropped(Digest::of(all));
        }
    }
}

impl Holders {
    pub fn read(resource: &Resource, json: &Value) -> Option<Box<Self>> {
        let binding = (resource.group == rbac::GROUP).then(|| RoleBinding::read(json))?;
        let level = match binding.cluster_role()? {
            "admin" | "edit" => Level::Edit,
            "view" => Level::View,
            _ => return None,
        };
        Some(Box::new(Self { level, subjects: Subjects::Held(binding.subjects().collect()) }))
    }
}
