//! The subjects that hold `admin`, `edit` or `view`, whom access to a package's kinds mirrors.

use coppice_api::{
    Resource,
    rbac::{self, RoleBinding},
    tenant::BindingSubject,
};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// For `admin` too, which has no more to do with a custom kind.
    Edit,
    View,
}

impl Level {
    pub const ALL: [Self; 2] = [Self::Edit, Self::View];

    /// Of its Role and of its RoleBinding.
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
    pub subjects: Box<[BindingSubject]>,
}

impl Holders {
    pub fn read(resource: &Resource, json: &Value) -> Option<Box<Self>> {
        let binding = (resource.group == rbac::GROUP).then(|| RoleBinding::read(json))?;
        let level = match binding.cluster_role()? {
            "admin" | "edit" => Level::Edit,
            "view" => Level::View,
            _ => return None,
        };
        Some(Box::new(Self { level, subjects: binding.subjects().collect() }))
    }
}
