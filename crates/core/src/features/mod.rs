//! The planners, one module for each feature, and the table that leads from a key to its planner.

pub(crate) mod anchors;
pub(crate) mod config;
pub(crate) mod hierarchy;
pub(crate) mod packages;
pub(crate) mod quotas;
pub(crate) mod tenants;

use jiff::Timestamp;

use crate::{
    plan::{Key, Plan, Producer, View, findings::Finding, objects},
    types::conditions::{Reason, shorten},
};

/// Every producer. Where two have an object of the same name, the earlier one wins.
pub(crate) const PRODUCERS: [&dyn Producer; 5] = [
    &tenants::SelectedObjects,
    &tenants::TenantObjects,
    &packages::PackageAccess,
    &packages::PackageControllers,
    &quotas::GeneratedQuotas,
];

impl Key {
    pub fn plan(&self, view: View<'_>) -> Plan {
        let write = match self {
            Self::Object(key) => return objects::plan(view, key),
            Self::Templated(key) => return tenants::templates::plan_object(view.model, key),
            Self::Namespace(name) => hierarchy::plan_namespace(view, name),
            Self::Hierarchy(namespace) => hierarchy::plan_record(view, namespace),
            Self::Anchor { parent, name } => anchors::plan(view, parent, name),
            Self::Config => config::plan(view),
            Self::Tenant(name) => tenants::plan_tenant(view, name),
            Self::TenantOwner(name) => tenants::plan_owner(view, name),
            Self::Volume(name) => tenants::plan_volume(view.model, name),
            Self::Package(name) => packages::plan_package(view, name),
            Self::Install(id) => packages::plan_install(view, id),
            Self::Definition(name) => packages::plan_definition(view.model, name),
            Self::Question(question) => packages::plan_question(view, question),
            Self::Applied(key) => packages::plan_applied(view.model, key),
            Self::Quota { namespace, name } => {
                return quotas::plan_status(view.model, namespace, name);
            }
            Self::GeneratedQuota { namespace, name } => {
                objects::plan_generated_quota(view, namespace, name)
                    .or_else(|| quotas::plan_cleanup(view.model, namespace, name))
            }
        };
        let findings = Vec::new();
        Plan { write, findings }
    }

    /// Returns when a key that needs no write must be planned again, even if nothing changes.
    pub fn requeue_at(&self, view: View<'_>) -> Option<Timestamp> {
        match self {
            Self::Namespace(name) => hierarchy::next_deadline(view, name),
            Self::Anchor { parent, name } => anchors::next_deadline(view, parent, name),
            _ => None,
        }
    }

    /// Returns the findings to show users when this object's write fails with `cause`.
    pub fn failure_findings(&self, view: View<'_>, cause: &str) -> Vec<Finding> {
        let (model, cause) = (view.model, shorten(cause, 600));
        let (namespace, reason, what) = match self {
            Self::Object(key) => return objects::failure_findings(view, key, &cause),
            Self::Templated(key) => {
                return tenants::templates::failure_findings(model, key, &cause);
            }
            Self::GeneratedQuota { namespace, name } => {
                return quotas::failure_findings(model, namespace, name, &cause);
            }
            Self::Namespace(name) => (name, Reason::CannotUpdateNamespace, "namespace"),
            Self::Hierarchy(name) => (name, Reason::CannotUpdateHierarchy, "the hierarchy of"),
            // These belong to no team, so their findings are filed under the controller's
            // namespace. Installs quote them from there.
            Self::Definition(_) | Self::Applied(_) => {
                let (namespace, reason) =
                    (model.settings.namespace.clone(), Reason::CannotUpdateObject);
                let message = match self {
                    Self::Applied(_) if cause.ends_with("already exists") => {
                        "it exists, and Coppice did not make it; delete or rename it".to_owned()
                    }
                    Self::Applied(_)
                        if cause.contains("immutable") || cause.contains("Forbidden: ") =>
                    {
                        format!(
                            "delete it, and Coppice creates it again, since it cannot be updated: {cause}"
                        )
                    }
                    _ => format!("it cannot be written: {cause}"),
                };
                return vec![Finding { namespace, reason, subject: None, message }];
            }
            // A finding would have to go in the status of the very object that cannot be written.
            Self::Anchor { .. }
            | Self::Config
            | Self::Quota { .. }
            | Self::Tenant(_)
            | Self::TenantOwner(_)
            | Self::Volume(_)
            | Self::Package(_)
            | Self::Install(_)
            | Self::Question(_) => return Vec::new(),
        };
        vec![Finding {
            namespace: namespace.clone(),
            reason,
            subject: None,
            message: format!("Could not write {what} {namespace:?}: {cause}"),
        }]
    }
}
