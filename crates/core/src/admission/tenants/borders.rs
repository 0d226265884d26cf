//! The rules for changes of the tree that cross a tenant's border. An owner is an admin of the
//! tenant's root, so HNC's rules alone would let them move a child out of the tenant.

use coppice_api::Name;

use crate::{
    admission::context::{AdmissionContext, AdmissionResult},
    plan::Key,
    query::tenancy::{self, Tenancy},
    state::forest::Node,
    types::Stream,
};

fn nearest<'a>(tenancies: &[Tenancy<'a>]) -> Option<&'a str> {
    tenancies.first().map(|tenancy| tenancy.tenant)
}

impl<'a> AdmissionContext<'a> {
    fn roots_in(&self, top: &Node) -> Vec<&'a Node> {
        let forest = &self.model.forest;
        let nodes = forest.subtree(&top.name).into_iter().filter_map(|name| forest.node(&name));
        nodes.filter(|node| node.is_active() && node.root_of().is_some()).collect()
    }

    /// Denies the request if moving `node` under `parent` crosses a border that the caller may not.
    pub fn validate_crossing(
        &self,
        node: &'a Node,
        parent: Option<&'a Node>,
    ) -> AdmissionResult<()> {
        let model = self.model;
        if !model.tenants.are_in_use() {
            return Ok(());
        }
        let old = tenancy::around_node(model, node);
        let new = parent.map(|parent| tenancy::around_node(model, parent)).unwrap_or_default();
        let roots = self.roots_in(node);
        if let Some(root) = roots.first() {
            self.require_tenant_rights(&format!("moving {:?}, the root of a tenant,", root.name))?;
            self.require_synced([Stream::Tenants])?;
        } else if nearest(&old) != nearest(&new) {
            let (way, tenant) = match nearest(&old) {
                Some(tenant) => ("out of", tenant),
                None => ("into", nearest(&new).unwrap_or_default()),
            };
            self.require_tenant_rights(&format!("moving {:?} {way} tenant {tenant:?}", node.name))?;
        }

        // Coppice would move a root straight back to where its Tenant says that it belongs.
        for root in roots {
            let chain = model.forest.declared_chain(root);
            let moved = chain.iter().position(|above| above.name == node.name).unwrap_or_default();
            let is_outermost = chain.iter().take(moved + 1).skip(1).all(|n| n.root_of().is_none());
            let tenant = tenancy::around_node(model, root).first().and_then(|t| t.live(model));
            if let Some(tenant) = tenant.filter(|_| is_outermost)
                && tenant.spec.parent.as_deref() != nearest(&new)
            {
                let message = format!(
                    "illegal parent: {:?} is the root of tenant {:?}, and only its spec.parent nests it in another or takes it out",
                    root.name, tenant.name
                );
                return self.deny_confirmed([tenant.key()], 409, message);
            }
        }
        Ok(())
    }

    /// Requires a tenant administrator to delete a tenant's root, or to cut namespaces off from a
    /// tenant. `orphans` says whether the deletion leaves full namespaces without a parent.
    pub fn validate_tenants_loss(&self, deleted: &Node, orphans: bool) -> AdmissionResult<()> {
        let model = self.model;
        if !model.tenants.are_in_use() {
            return Ok(());
        }
        for root in self.roots_in(deleted) {
            let tenant = root.root_of().unwrap_or_default();
            self.current(Key::Tenant(tenant.into()))?;
            if model.tenants.live(tenant).is_some() {
                let name = &root.name;
                self.require_tenant_rights(&format!(
                    "deleting {name:?}, the root of tenant {tenant:?},"
                ))?;
            }
        }
        match nearest(&tenancy::around_node(model, deleted)).filter(|_| orphans) {
            Some(tenant) => self.require_tenant_rights(&format!(
                "delete or move the namespaces below {:?} first; cutting them off from tenant {tenant:?}",
                deleted.name
            )),
            None => Ok(()),
        }
    }

    /// Requires a tenant administrator if creating the missing parent `name` in `tenant` would move
    /// its orphans from one tenant to another, or into or out of one.
    pub fn validate_tenants_orphans(
        &self,
        name: &Name,
        tenant: Option<&str>,
    ) -> AdmissionResult<()> {
        let vacant = self.model.forest.node(name).filter(|node| node.namespace.is_none());
        let orphans = vacant.into_iter().flat_map(|vacant| &vacant.children);
        for orphan in orphans.filter_map(|orphan| self.model.forest.node(orphan)) {
            if nearest(&tenancy::around_node(self.model, orphan)) != tenant {
                let what = format!(
                    "the name {name:?} is that of a missing parent, and taking its children to another tenant"
                );
                return self.require_tenant_rights(&what);
            }
        }
        Ok(())
    }
}
