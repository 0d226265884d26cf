//! Self-service: which tenant a new namespace joins, and whether its creator may put it there.

use coppice_api::{Metadata, Name, Resource, keys};

use super::{OWNERSHIP, new_namespaces::NewNamespace};
use crate::{
    admission::{
        Admitted,
        context::{AdmissionContext, AdmissionResult, deny},
        namespaces::{replace_metadata, subnamespace_of},
    },
    plan::Key,
    query::tenancy,
    state::forest::Node,
    types::{
        Stream,
        conditions::{examples, quoted},
    },
};

fn is_tenants_key(key: &str) -> bool {
    [keys::TENANT, keys::ROOT_OF, keys::CORDONED, keys::INITIAL_PARENT].contains(&key)
        || keys::guardrail_parts(key).is_some()
}

fn is_named_after(name: &str, tenant: &str) -> bool {
    name.strip_prefix(tenant).is_some_and(|rest| rest.starts_with('-'))
}

/// Adds the tenant, parent and guardrails to a new namespace, so that it never exists without them.
pub(crate) fn place(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (model, metadata) = (context.model, context.metadata);
    let (mut labels, mut annotations) = (metadata.labels.clone(), metadata.annotations.clone());
    let is_restore = labels.contains_key(keys::ROOT_OF)
        || annotations.keys().any(|key| keys::guardrail_parts(key).is_some());
    if is_restore && context.administers_tenants()? {
        return Ok(Admitted::default());
    }
    if labels.contains_key(keys::ROOT_OF) {
        context.require_tenant_rights(&format!("the label {}", keys::ROOT_OF))?;
    }
    let parent = match subnamespace_of(metadata) {
        Some(parent) => context.existing(&parent)?,
        None => context.chosen_root()?,
    };
    let tenancies = parent.map(|parent| tenancy::around_node(model, parent)).unwrap_or_default();
    let Some((parent, tenancy)) = parent.zip(tenancies.first()) else {
        return Ok(Admitted::default());
    };
    if let Some(named) = labels.get(keys::TENANT).filter(|&named| named != tenancy.tenant) {
        let (named, parent) = (quoted(named), &parent.name);
        return deny(409, format!("the parent {parent:?} is not in tenant {named}"));
    }

    context.require_synced([Stream::Tenants])?;
    labels.retain(|key, _| !is_tenants_key(key));
    annotations.retain(|key, _| !is_tenants_key(key) && key != keys::EXPECTED_PARENT);
    labels.insert(keys::INCLUDED_NAMESPACE.into(), "true".into());
    annotations.insert(keys::INITIAL_PARENT.into(), parent.name.to_string());
    // A label's value cannot end in a hyphen, as a `generateName` prefix usually does.
    let name = context.requested_name().trim_end_matches('-');
    let theirs = tenancy::metadata(model, &tenancies, name, &labels);
    labels.extend(theirs.labels);
    annotations.extend(theirs.annotations);
    Ok(Admitted { patch: replace_metadata(metadata, labels, annotations), ..Admitted::default() })
}

impl<'a> AdmissionContext<'a> {
    /// Returns the namespace's name, or its `generateName` prefix if it has no name yet.
    fn requested_name(&self) -> &'a str {
        let stem =
            self.pending.review.object.pointer("/metadata/generateName").and_then(|s| s.as_str());
        stem.filter(|_| self.metadata.name.is_empty()).map_or(&self.metadata.name, |stem| stem)
    }

    /// Returns the root of the tenant that the namespace joins, or `None` if it joins no tenant.
    fn chosen_root(&self) -> AdmissionResult<Option<&'a Node>> {
        self.require_synced(OWNERSHIP)?;
        let Some(tenant) = self.chosen_tenant()? else { return Ok(None) };
        if let Some(root) = tenancy::root_of(self.model, &tenant) {
            return Ok(Some(root));
        }
        let root =
            self.model.tenants.live(&tenant).map(|tenant| Key::Namespace(tenant.root().clone()));
        let message =
            format!("tenant {} does not exist, or has no root namespace", quoted(&tenant));
        let key = coppice_api::is_dns_label(&tenant).then_some(Key::Tenant(tenant));
        self.deny_confirmed(key.into_iter().chain(root), 403, message)
    }

    fn chosen_tenant(&self) -> AdmissionResult<Option<Name>> {
        if let Some(named) = self.metadata.labels.get(keys::TENANT) {
            return Ok(Some(named.as_str().into()));
        }
        let (owned, name) = (self.owned_tenants(), self.requested_name());
        // Any owner can create a nested tenant, make anyone its owner, and name it to match their
        // namespaces. So a prefix counts only if each nested tenant is named after its parent.
        let is_prefix = |tenant: &&&Name| {
            let mut chain = self.model.tenants.chain(tenant).into_iter();
            is_named_after(name, tenant)
                && chain.all(|t| t.spec.parent.as_ref().is_none_or(|p| is_named_after(t.name, p)))
        };
        let longest = owned.iter().filter(is_prefix).max_by_key(|tenant| tenant.len());
        if let Some(&tenant) = longest.or(owned.first().filter(|_| owned.len() == 1)) {
            return Ok(Some(tenant.clone()));
        }
        if owned.is_empty() {
            // The API server authorized the caller as an owner, so the cache may just be behind.
            return self.wait_unless(self.administers_tenants()?).map(|()| None);
        }
        let choices = examples(owned.iter().map(|tenant| format!("{tenant:?}")), owned.len(), ", ");
        let message = format!(
            "you own several tenants: {choices}. Choose one with the label {}, or begin the name with \"<tenant>-\" if that tenant is outermost or named after its parent",
            keys::TENANT
        );
        deny(403, message)
    }

    /// Validates a new Namespace as it will be stored, without assuming that [`place`] has run.
    pub fn validate_membership(&self) -> AdmissionResult<()> {
        let (model, Metadata { name, labels, annotations, .. }) = (self.model, self.metadata);
        let anchored = subnamespace_of(self.metadata);
        let initial = annotations.get(keys::INITIAL_PARENT).map(|parent| Name::from(&**parent));
        let Some(parent) = initial.filter(|_| !labels.contains_key(keys::ROOT_OF)) else {
            let under = anchored.and_then(|parent| model.forest.node(&parent));
            let is_member = under.is_some_and(|node| !tenancy::around_node(model, node).is_empty());
            if is_member || labels.keys().chain(annotations.keys()).any(|key| is_tenants_key(key)) {
                self.require_tenant_rights("restoring a tenant's namespace")?;
            }
            return self.validate_tenants_orphans(name, None);
        };

        self.require_managed(name)?;
        let above = self.ancestry(&parent)?;
        let tenancies =
            above.first().map(|node| tenancy::around_node(model, node)).unwrap_or_default();
        let is_consistent = tenancies.first().is_some_and(|tenancy| {
            labels.get(keys::TENANT).is_some_and(|label| label == tenancy.tenant)
                && *parent == *anchored.as_deref().unwrap_or(tenancy.root)
                && !keys::is_external(annotations)
        });
        if !is_consistent {
            let (initial, manager) = (keys::INITIAL_PARENT, keys::EXTERNAL_MANAGER);
            return deny(
                403,
                format!(
                    "a new namespace of a tenant gets {initial} from Coppice, and cannot have {manager}"
                ),
            );
        }
        self.require_synced(OWNERSHIP)?;
        let live = self.live_tenants(&tenancies)?;
        if anchored.is_none()
            && !self.owns_any(&live)
            && !self.may_everywhere("update", &Resource::namespaces())?
            && !self.administers_tenants()?
        {
            let tenant = tenancies.first().map_or("", |tenancy| tenancy.tenant);
            let message = format!("you are not an owner of tenant {tenant:?}");
            return self.deny_confirmed(live.iter().map(|tenant| tenant.key()), 403, message);
        }
        // The API server will reject the create itself if the namespace already exists.
        if self.existing(name)?.is_some() {
            return Ok(());
        }
        self.validate_adoptions(name, &parent)?;
        // An admission policy checks the labels and annotations, so `keys` is `None`.

        self.validate_new_namespace(&NewNamespace { name, tenancies: &tenancies, keys: None })
    }
}
