//! The rules for a Tenant's `spec.objects`. Coppice makes the objects with its own rights, so an
//! entry may ask only for what its author could do.

use coppice_api::{
    GroupResource, Name, Resource,
    rbac::{self, RoleBinding},
    tenant::TenantSpec,
};

use crate::{
    admission::{
        Access,
        context::{AdmissionContext, AdmissionResult, deny},
    },
    features::tenants::templates::Entry,
    json::text,
    state::tenants::Tenant,
    types::conditions::quoted,
};

/// The kinds that an owner's entry may have, each with its group and plural. Guardrails and other
/// rules that judge the caller do not hold for the controller, and any other kind may have one.
const OWNERS_KINDS: [(&str, &str, &str); 6] = [
    ("", "ConfigMap", "configmaps"),
    ("", "Secret", "secrets"),
    ("", "ServiceAccount", "serviceaccounts"),
    ("", "LimitRange", "limitranges"),
    ("policy", "PodDisruptionBudget", "poddisruptionbudgets"),
    (rbac::GROUP, "RoleBinding", "rolebindings"),
];
/// Coppice does all of these to an entry's objects.
const WRITES: [&str; 3] = ["create", "update", "delete"];

/// Returns each invalid entry that `old` lacks, and what is wrong with it.
pub(super) fn mistakes(name: &Name, old: &TenantSpec, new: &TenantSpec) -> Vec<(String, String)> {
    added(name, old, new).filter_map(|it| Some((it.field(), it.fault()?))).collect()
}

fn added<'a>(
    name: &'a Name,
    old: &'a TenantSpec,
    new: &'a TenantSpec,
) -> impl Iterator<Item = Entry<'a>> {
    Entry::all(name, new).filter(|it| !old.objects.contains(it.template))
}

impl AdmissionContext<'_> {
    fn require_for(&self, entry: Entry<'_>, access: Access) -> AdmissionResult<()> {
        let place = match access.namespace.as_str() {
            "" => "everywhere".into(),
            namespace => format!("in {namespace:?}"),
        };
        let message = format!(
            "{} needs the right to {} {} {place}",
            entry.field(),
            access.verb,
            access.resource
        );
        if self.may(access)? { Ok(()) } else { deny(403, message) }
    }

    fn require_to_write(
        &self,
        entry: Entry<'_>,
        resource: &GroupResource,
        namespace: &Name,
    ) -> AdmissionResult<()> {
        WRITES.into_iter().try_for_each(|verb| {
            let (resource, namespace) = (resource.clone(), namespace.clone());
            self.require_for(entry, Access { verb, resource, namespace, name: None })
        })
    }

    /// Checks an owner's entries against their rights in `root`, the root of the first of `hosts`.
    pub(super) fn validate_owners_objects(
        &self,
        root: &Name,
        hosts: &[Tenant<'_>],
        [old, new]: [&TenantSpec; 2],
    ) -> AdmissionResult<()> {
        let held = self.roles_held_in(hosts);
        for entry in added(&self.metadata.name, old, new) {
            let reserved = |what: String| {
                deny(
                    403,
                    format!("{}: {what} needs the right to update every Tenant", entry.field()),
                )
            };
            let mut kinds = OWNERS_KINDS.into_iter();
            let Some((group, _, plural)) =
                kinds.find(|it| (it.0, it.1) == (entry.group, entry.kind))
            else {
                return reserved(format!("the kind {}", quoted(entry.kind)));
            };
            // Each version would cost a watch.
            if entry.version != "v1" {
                return reserved(format!("the version {}", quoted(entry.version)));
            }
            // Kubernetes keeps these two itself, and would fight over them.
            let name = entry.template.manifest.as_ref().map_or("", |it| text(it, "/metadata/name"));
            if [("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default")]
                .contains(&(entry.kind, name))
            {
                return reserved(format!("the name {}", quoted(name)));
            }
            // Kubernetes fills in a token, or else deletes the Secret for Coppice to create again.
            let r#type = entry.template.manifest.as_ref().map_or("", |it| text(it, "/type"));
            if r#type == "kubernetes.io/service-account-token" || r#type.contains("{{") {
                return reserved(format!("the type {}", quoted(r#type)));
            }
            self.require_to_write(
                entry,
                &GroupResource { group: group.into(), plural: plural.into() },
                root,
            )?;
            if let Some(binding) = entry.template.manifest.as_ref().filter(|_| group == rbac::GROUP)
            {
                // A Role of one name can grant something else in each namespace, and so can a name
                // that is filled in.
                match RoleBinding::read(binding).cluster_role().filter(|it| !it.contains("{{")) {
                    Some(role) => self.require_to_bind(&role.into(), &held, root)?,
                    None => return reserved("binding anything but one ClusterRole".into()),
                }
            }
        }
        Ok(())
    }

    /// Checks the entries that reach outside the tenant, where administering tenants gives no right.
    pub(super) fn validate_outside_objects(
        &self,
        old: &TenantSpec,
        new: &TenantSpec,
    ) -> AdmissionResult<()> {
        let everything = Resource::new("*", "", "*", "");
        for entry in added(&self.metadata.name, old, new).filter(|it| it.template.reaches_outside())
        {
            if self.may_everywhere("*", &everything)? {
                break;
            }
            // A kind that is not served yet could get any plural and either scope.
            let kind = entry.served(self.catalog()?);
            let plural = kind.map_or("*", |it| &it.resource.plural);
            let resource = GroupResource { group: entry.group.into(), plural: plural.into() };
            if let Some(source) = entry.source() {
                let (namespace, name) = (source.namespace.unwrap_or_default(), Some(source.name));
                self.require_for(entry, Access { verb: "get", resource, namespace, name })?;
                continue;
            }
            let namespace =
                entry.single_id(kind.is_some_and(|it| it.namespaced)).namespace.unwrap_or_default();
            self.require_to_write(entry, &resource, &namespace)?;
            for verb in ["bind", "escalate"].into_iter().filter(|_| entry.group == rbac::GROUP) {
                for kind in [Resource::cluster_roles(), Resource::roles()] {
                    let (resource, namespace) = (kind.group_resource(), namespace.clone());
                    self.require_for(entry, Access { verb, resource, namespace, name: None })?;
                }
            }
        }
        Ok(())
    }
}
