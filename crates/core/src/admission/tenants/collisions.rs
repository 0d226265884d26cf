//! Enforces `hostnameCollisionScope`: no second object may serve the same host and path.

use std::collections::BTreeMap;

use coppice_api::{
    json::{elements, text},
    keys,
    options::CollisionScope,
};

use super::host_ledger::{Claim, Reservation};
use crate::{
    admission::context::{AdmissionContext, AdmissionResult, deny},
    guardrails::{COLLISION_SCOPE, collision_scope},
    state::hosts::{HolderId, PathHash},
    types::{ObjectId, conditions::quoted},
};

/// A tenant, and the scope that it asks for.
type Scope<'a> = (&'a str, CollisionScope);

impl<'a> AdmissionContext<'a> {
    /// Returns the scopes that the namespace records, which outlive their Tenants as guardrails do.
    pub(super) fn collision_scopes(&self) -> Vec<Scope<'a>> {
        let home = self.model.forest.namespace(self.namespace);
        let annotations = home.into_iter().flat_map(|it| &it.tenant_annotations);
        let scopes = annotations.filter_map(|(key, value)| {
            let (tenant, _) = keys::guardrail_parts(key).filter(|it| it.1 == COLLISION_SCOPE)?;
            Some((tenant, collision_scope(value)?))
        });
        scopes.collect()
    }

    pub(super) fn refuse_served_paths(
        &self,
        claim: &Claim,
        scopes: &[Scope<'_>],
        reserved: &[Reservation],
    ) -> AdmissionResult<()> {
        let holders = &self.model.hosts;
        let paths = BTreeMap::from_iter(claim.paths.iter().map(|it| (PathHash::of(it), it)));
        let stored = paths.iter().flat_map(|(&hash, &path)| {
            let ids = holders.serving(hash);
            ids.filter_map(move |id| Some((id.clone(), &*holders.get(id)?.preconditions.uid, path)))
        });
        let admitted = reserved.iter().filter_map(|it| {
            Some((it.id(), &*it.uid, *it.paths.iter().find_map(|hash| paths.get(hash))?))
        });
        let object =
            ObjectId { namespace: Some(self.namespace.clone()), name: self.metadata.name.clone() };
        let own = HolderId { kind: claim.kind, object };
        // OpenShift makes a Route for each path of an Ingress, and the Ingress owns it.
        let owners = elements(&self.pending.review.object, "/metadata/ownerReferences");
        for (id, uid, (host, path)) in stored.chain(admitted) {
            let is_near = id.namespace() == &**self.namespace;
            if id == own || is_near && owners.iter().any(|it| text(it, "/uid") == uid) {
                continue;
            }
            let home = self.existing(&id.namespace().into())?.and_then(|it| it.namespace.as_ref());
            let is_in =
                |tenant: &str| home.is_some_and(|it| it.tenancies().any(|it| it.0 == tenant));
            let covers = |&&(tenant, scope): &&Scope<'_>| match scope {
                CollisionScope::Namespace => is_near,
                CollisionScope::Tenant => is_in(tenant),
                _ => true,
            };
            let Some((tenant, scope)) = scopes.iter().find(covers) else { continue };
            self.confirm_holder(&id)?;
            // The caller may not know of what lies outside their own tenant.
            let nearest = self.model.forest.namespace(self.namespace).and_then(|it| it.tenant());
            let rival = match nearest.is_some_and(is_in) {
                true => format!("{} {}", id.kind.resource().kind, id.object),
                false => "another team".into(),
            };
            let host = if host.is_empty() { "any host".into() } else { quoted(host) };
            return deny(
                403,
                format!(
                    "{rival} already serves the path {} of {host}, and tenant {tenant:?} has the hostnameCollisionScope {scope:?}",
                    quoted(path)
                ),
            );
        }
        Ok(())
    }
}
