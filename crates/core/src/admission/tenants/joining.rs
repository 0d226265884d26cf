//! Self-service: which tenant a new namespace joins, and whether its creator may put it there.

use coppice_api::{
    Metadata, Name, Resource, keys,
    tenant::{ExtraMetadata, PodSecurity},
};

use super::{OWNERSHIP, new_namespaces::NewNamespace};
use crate::{
    admission::{
        Admitted,
        context::{AdmissionContext, AdmissionResult, deny},
        namespaces::{replace_metadata, subnamespace_of},
    },
    plan::Key,
    query::{tenancy, tree::Inherited},
    state::{
        Model,
        forest::{Node, Requested},
    },
    types::{
        Stream,
        conditions::{examples, quoted},
    },
};

fn is_tenants_key(key: &str) -> bool {
    [keys::ROOT_OF, keys::INITIAL_PARENT].contains(&key)
        || keys::FROM_TENANTS.contains(&key)
        || keys::guardrail_parts(key).is_some()
}

pub(super) fn is_named_after(name: &str, tenant: &str) -> bool {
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
    let mut own = ExtraMetadata { labels, annotations };
    // Rules may select by the tree's labels, which the controller adds only later.
    let mut tree = Inherited::default();
    tree.add(&model.settings, name, Requested::default());
    tree.add_lineage(model, &model.forest.lineage(parent));
    tree.labels.retain(|key, _| !own.labels.contains_key(key));
    own.labels.extend(tree.labels.clone());
    context.refuse_looser_rules(&tenancies, name, &own)?;
    tenancy::rules::fill_in_namespace(model, &tenancies, name, &mut own);
    let theirs = tenancy::metadata(model, &tenancies, name, &own.labels);
    let ExtraMetadata { mut labels, mut annotations } = own;
    labels.retain(|key, _| !tree.labels.contains_key(key));
    let overruled = [PodSecurity::ENFORCE, PodSecurity::VERSION].into_iter().filter_map(|key| {
        let value =
            theirs.labels.get(key).filter(|&it| labels.get(key).is_some_and(|own| own != it))?;
        Some(format!("the label {key} is set to {value:?}, as the tenant requires"))
    });
    let warnings = overruled.collect();
    labels.extend(theirs.labels);
    annotations.extend(theirs.annotations);
    Ok(Admitted { patch: replace_metadata(metadata, labels, annotations), warnings })
}

/// Returns the tenant within which this one's name stands for it as a prefix, or `None` if it does
/// so everywhere. Any owner can create a nested tenant and name it to match another team's
/// namespaces, so only a name that begins with its parent's reaches beyond that parent.
pub(super) fn prefix_scope<'a>(model: &'a Model, tenant: &str) -> Option<&'a Name> {
    let mut chain = model.tenants.chain(tenant).into_iter();
    chain.find_map(|it| it.spec.parent.as_ref().filter(|parent| !is_named_after(it.name, parent)))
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
        let is_prefix =
            |it: &&&Name| is_named_after(name, it) && prefix_scope(self.model, it).is_none();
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
        let forest = &self.model.forest;
        let above = forest.node(&parent).map(|it| forest.declared_chain(it)).unwrap_or_default();
        self.limit_new_descendants(&above, 1)?;
        // An admission policy checks the labels and annotations, so `keys` is `None`.
        self.validate_new_namespace(&NewNamespace { name, tenancies: &tenancies, keys: None })
    }
}
