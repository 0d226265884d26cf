//! Keeps each PersistentVolume with the tenant that it belongs to.
//!
//! A claim can get a volume by name, by selector or by chance, but each way ends in a write of the
//! volume's `spec.claimRef`. So the guard is there, and the rule for claims only fails earlier.

use coppice_api::{Name, is_dns_label, is_dns_subdomain, json::text, keys};

use crate::{
    admission::{
        Admitted,
        context::{AdmissionContext, AdmissionResult, deny},
    },
    plan::Key,
    query::tenancy::{guards_volumes, membership, volume_owner},
    state::WatchedKind,
    types::{Stream, conditions::quoted},
};

/// Checks a claim that names its volume.
pub(crate) fn validate_claim(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (model, name) =
        (context.model, Name::from(text(&context.pending.review.object, "/spec/volumeName")));
    if !model.watches(WatchedKind::Volume) || !is_dns_subdomain(&name) {
        return Ok(Admitted::default());
    }
    context.current(Key::Volume(name.clone()))?;
    let owner = model.volumes.get(&name).and_then(|volume| volume_owner(model, volume));
    if context.is_kept_from(context.namespace, owner)? {
        let tenant = membership(model, context.namespace).0.unwrap_or_default();
        return deny(
            403,
            format!(
                "tenant {tenant:?} cannot use the volume {name:?}; it belongs to another tenant"
            ),
        );
    }
    Ok(Admitted::default())
}

/// Checks a change of the claim that a volume is bound to.
pub(crate) fn validate_binding(context: &AdmissionContext<'_>) -> AdmissionResult {
    let namespace = Name::from(text(&context.pending.review.object, "/spec/claimRef/namespace"));
    let owner = context.metadata.labels.get(keys::TENANT).map(String::as_str);
    if is_dns_label(&namespace) && context.is_kept_from(&namespace, owner)? {
        let message = format!(
            "the volume {:?} belongs to tenant {}, and cannot be bound in namespace {namespace:?}; to give it away, change its label {}",
            context.metadata.name,
            quoted(owner.unwrap_or_default()),
            keys::TENANT
        );
        return deny(403, message);
    }
    Ok(Admitted::default())
}

impl AdmissionContext<'_> {
    /// Whether `owner`'s volumes are closed to a namespace. Either side may ask for that.
    fn is_kept_from(&self, namespace: &Name, owner: Option<&str>) -> AdmissionResult<bool> {
        let (model, Some(owner)) = (self.model, owner) else { return Ok(false) };
        self.require_synced([Stream::Tenants])?;
        self.current(Key::Namespace(namespace.clone()))?;
        // The binder writes the claim's UID once the namespace exists, and that is checked too.
        if model.forest.namespace(namespace).is_none()
            || membership(model, namespace).0 == Some(owner)
        {
            return Ok(false);
        }
        let mut homes = model.tenants.members(owner).take(1).chain([namespace]);
        Ok(homes.any(|it| guards_volumes(model, it)))
    }
}
