//! Fills in what an object's tenants ask for. This fails open, and the policies check the result.

mod classes;
mod metadata;
mod pods;

use coppice_api::{
    json::text,
    keys,
    rules::{AudienceKind, RuleAction},
    tenant::TenantSpec,
};
use serde_json::{Value, json};

use crate::{
    admission::{
        Admitted,
        context::{AdmissionContext, AdmissionResult},
    },
    guardrails::rules::{self, Named, Site, addresses, selects},
    query::tenancy,
    state::tenants::Tenant,
};

/// What one tenant asks for in this namespace, and of this caller.
struct Layer<'a> {
    spec: &'a TenantSpec,
    site: Site<'a>,
    rules: Vec<Named<'a>>,
}

pub(crate) fn fill_in(context: &AdmissionContext<'_>) -> AdmissionResult {
    // An anchor that has its finalizer comes here too, from any namespace.
    let home = context.model.forest.namespace(context.namespace);
    if home.is_none_or(|it| it.tenant().is_none())
        && keys::is_our_group(&context.pending.review.resource.group)
    {
        return Ok(Admitted::default());
    }
    let review = &context.pending.review;
    let (layers, mut object) = (context.layers()?, review.object.clone());
    let kind = (&*review.resource.group, text(&review.object, "/kind"));
    let old = (!context.is_create()).then_some(&review.old_object);

    metadata::fill_in(&layers, kind, context, &mut object);
    classes::fill_in(&layers, kind, old, &mut object);
    if kind == ("", "Pod") && old.is_none() {
        pods::fill_in(&layers, &mut object);
    }
    let parts = ["/metadata/labels", "/metadata/annotations", "/spec"].into_iter();
    let changed = parts.filter(|at| object.pointer(at) != review.object.pointer(at));
    let patch = changed.map(|at| json!({"op": "add", "path": at, "value": object.pointer(at)}));
    Ok(Admitted { patch: patch.collect(), ..Admitted::default() })
}

fn set(object: &mut Value, patch: Value) {
    json_patch::merge(object, &patch);
}

impl<'a> AdmissionContext<'a> {
    /// Returns the layers of the namespace's tenants, nearest first.
    fn layers(&self) -> AdmissionResult<Vec<Layer<'a>>> {
        let node = self.node()?;
        let tenants = self.live_tenants(&tenancy::around_node(self.model, node))?;
        let caller = self.tags(&self.roles(&tenants)?);
        // The stored labels decide, since the stored rules that check the result follow them too.
        let labels = node.namespace.as_ref().map(|it| &it.labels);
        let layer = |Tenant { name, spec, .. }: Tenant<'a>| Layer {
            spec,
            site: Site { tenant: name, namespace: self.namespace },
            rules: rules::of(spec, |rule| {
                rule.enforce.action != RuleAction::Audit
                    && labels.is_some_and(|it| selects(rule, it))
                    && addresses(rule, &caller)
            }),
        };
        Ok(tenants.into_iter().map(layer).collect())
    }

    /// Returns the custom audiences that the caller is in, if any rule has one.
    fn roles(&self, tenants: &[Tenant<'_>]) -> AdmissionResult<Vec<&'static str>> {
        let mut audiences =
            tenants.iter().flat_map(|it| &it.spec.rules).flat_map(|it| &it.audience);
        if !audiences.any(|it| it.kind == AudienceKind::Custom) {
            return Ok(Vec::new());
        }
        if self.administers_tenants()? {
            return Ok(vec!["Administrator"]);
        }
        let user = &self.pending.review.user;
        let is_kubernetes = rules::KUBERNETES_USERS.contains(&&**user)
            || user.starts_with(rules::KUBERNETES_ACCOUNTS)
            || self.pending.groups.iter().any(|it| it == rules::NODES);
        let roles = [(!is_kubernetes, "Team"), (self.owns_any(tenants), "TenantOwner")];
        Ok(roles.into_iter().filter_map(|(is_in, role)| is_in.then_some(role)).collect())
    }
}
