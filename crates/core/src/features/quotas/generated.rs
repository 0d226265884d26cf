//! The producer of the ResourceQuotas that enforce the hierarchical quotas.

use coppice_api::{Name, Resource, keys};
use serde_json::json;

use crate::{
    plan::{
        DesiredObject, Producer, Since, SyncRequirement,
        evidence::of_quotas,
        findings::{Finding, Subject},
    },
    query::{
        quota::{Applicable, applicable, wanted},
        tenancy,
    },
    state::{
        Model,
        forest::{Lineage, Node},
        objects::Provider,
    },
    types::{Stream, conditions::Reason},
};

/// Produces one ResourceQuota for each scope that a hierarchical quota limits in a namespace.
pub(crate) struct GeneratedQuotas;

impl Producer for GeneratedQuotas {
    fn provider(&self) -> Option<Provider> {
        None
    }

    fn names(&self, model: &Model, node: &Node, kind: Stream) -> Vec<Name> {
        let quotas = (kind == Stream::ResourceQuotas).then(|| wanted(model, node));
        quotas.unwrap_or_default().into_keys().collect()
    }

    fn desired(
        &self,
        model: &Model,
        kind: Stream,
        lineage: &Lineage<'_>,
        name: &str,
    ) -> Option<DesiredObject> {
        if kind != Stream::ResourceQuotas {
            return None;
        }
        let mut desired = DesiredObject::nothing(self);
        let metadata =
            json!({"labels": {keys::GENERATED_QUOTA: "true"}, "annotations": {keys::NONE: "true"}});
        let spec = wanted(model, lineage.node).remove(name);
        desired.stays = spec.is_none() && is_cut_off(lineage);
        desired.fields = spec.map(|spec| json!({"metadata": metadata, "spec": spec}));
        desired.needs.extend(SyncRequirement::tree(model, Since::Marked));
        desired.needs.extend(of_quotas(model, lineage.node, Since::Marked));
        Some(desired)
    }
}

/// Whether a quota may apply from an ancestor that is cut off, in a restore or for a tenant's
/// orphan.
fn is_cut_off(lineage: &Lineage<'_>) -> bool {
    lineage.awaits_ancestors() || lineage.halt.is_some() && !tenancy::around(lineage).is_empty()
}

/// Returns the findings for a failed ResourceQuota write: for its namespace, and each quota above.
pub(crate) fn failure_findings(
    model: &Model,
    namespace: &Name,
    name: &Name,
    cause: &str,
) -> Vec<Finding> {
    let message = format!(
        "could not create/update lower-level ResourceQuota {name:?} in namespace {namespace:?}: {cause}"
    );
    let on_quota = |quota: Applicable<'_>| Finding {
        namespace: quota.namespace.clone(),
        reason: Reason::CannotWriteResourceQuota,
        subject: Some(Subject {
            resource: Resource::quotas().into(),
            name: quota.name.clone(),
            uid: Some(quota.limit.preconditions.uid.clone()),
        }),
        message: message.clone(),
    };
    let above = model.forest.node(namespace).map(|node| applicable(model, node));
    let mut findings: Vec<Finding> = above.into_iter().flatten().map(on_quota).collect();
    let reason = Reason::CannotUpdateQuota;
    findings.push(Finding { namespace: namespace.clone(), reason, subject: None, message });
    findings
}
