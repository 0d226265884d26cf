//! The rules for a change of parent, whether by a spec, an annotation, a deletion or an anchor.

use std::collections::BTreeSet;

use coppice_api::{Name, Resource, keys};

use super::{
    Access,
    context::{AdmissionContext, AdmissionResult, deny},
};
use crate::{
    plan::Key,
    query::sources::Sources,
    state::forest::{Halt, Lineage, Node},
    types::{
        ObjectKey, Stream,
        conditions::{examples, quoted},
    },
};

impl<'a> AdmissionContext<'a> {
    /// Denies the request unless the caller may give `node` this parent, and the tree stays valid.
    pub fn validate_move(&self, node: &'a Node, parent: Option<&Name>) -> AdmissionResult<()> {
        if parent.is_some() && node.external().is_some() {
            let (name, manager) = (&node.name, keys::EXTERNAL_MANAGER);
            return deny(
                403,
                format!("namespace {name:?} cannot have a parent while it has {manager}"),
            );
        }
        let above = match parent {
            Some(parent) => self.ancestry(parent)?,
            None => Vec::new(),
        };
        if let Some(index) = above.iter().position(|ancestor| ancestor.name == node.name) {
            let path = above.iter().take(index).map(|below| Key::Hierarchy(below.name.clone()));
            let message = format!("illegal parent: {:?} would be its own ancestor", node.name);
            return self.deny_confirmed(path, 409, message);
        }
        // Authorization comes first, or a denial would reveal the names of another team's objects.
        self.require_consent(node, &above)?;
        self.validate_crossing(node, above.first().copied())?;
        self.require_protection_rights(node, &above)?;
        self.refuse_to_strand(node)?;
        if self.model.forest.declared_chain(node).len() == 1 {
            self.require_synced([Stream::Quotas])?;
            if self.model.quotas.limits(&node.name).next().is_some() {
                self.require_quota_rights(node)?;
            }
        }
        self.limit_move(node, &above)?;
        self.refuse_collisions(node, &above)
    }

    /// Only users with cluster-wide rights may change a root's quotas. Once the root has a parent
    /// its admins could, so giving it one needs the same rights.
    fn require_quota_rights(&self, root: &Node) -> AdmissionResult<()> {
        let resource = Resource::quotas().group_resource();
        if self.may(Access { verb: "update", resource, namespace: Name::default(), name: None })? {
            return Ok(());
        }
        deny(
            403,
            format!(
                "namespace {:?} holds a quota, so giving it a parent needs the right to update quotas in every namespace",
                root.name
            ),
        )
    }

    /// Requires an admin of the root for a deletion that makes orphans, since they leave the tree.
    pub fn validate_orphaning(&self, deleted: &Node) -> AdmissionResult<()> {
        let forest = &self.model.forest;
        let subtree = forest.subtree(&deleted.name);
        self.require_synced((subtree.len() > 1).then_some(Stream::Anchors))?;
        let mut below = subtree.iter().skip(1).filter_map(|name| forest.node(name));
        let orphans = below.any(|node| node.is_active() && forest.anchor_of(node).is_none());
        if orphans {
            self.require_consent(deleted, &[])?;
        }
        self.validate_tenants_loss(deleted, orphans)
    }

    /// Requires an admin of the root for an edit that could stop a cascading deletion halfway,
    /// which would orphan the remaining namespaces.
    pub fn refuse_to_strand(&self, node: &Node) -> AdmissionResult<()> {
        let forest = &self.model.forest;
        let subtree = forest.subtree(&node.name);
        let nodes = subtree.iter().filter_map(|name| forest.node(name));
        let parents: Vec<&Node> = nodes.filter(|node| !node.children.is_empty()).collect();
        let is_anchored = parents.iter().any(|node| node.subnamespace_of().is_some());
        self.require_synced(is_anchored.then_some(Stream::Anchors))?;
        if parents.iter().any(|node| forest.is_going(node)) {
            self.require_consent(node, &[])?;
        }
        Ok(())
    }

    /// Returns a requested parent and its ancestors, or denies if it cannot take a child.
    pub fn ancestry(&self, parent: &Name) -> AdmissionResult<Vec<&'a Node>> {
        self.require_managed(parent)?;
        let Some(node) = self.existing(parent)? else {
            return deny(403, format!("requested parent {} does not exist", quoted(parent)));
        };
        if let Some(holder) = node.subnamespace_of() {
            self.current(Key::anchor(holder, parent))?;
        }
        let chain = self.model.forest.declared_chain(node);
        // A cascade follows anchors, so it stops at the first full namespace.
        let reach = chain.iter().position(|node| node.subnamespace_of().is_none());
        if chain
            .iter()
            .take(reach.map_or(usize::MAX, |full| full + 1))
            .any(|node| self.model.forest.is_going(node))
        {
            return deny(403, format!("requested parent {parent:?} is being deleted"));
        }
        Ok(chain)
    }

    /// Checks the orphans whose missing parent is `name`, since creating it adopts them.
    pub fn validate_adoptions(&self, name: &Name, parent: &Name) -> AdmissionResult<()> {
        let Some(vacant) = self.model.forest.node(name) else { return Ok(()) };
        for orphan in vacant.children.iter().filter_map(|child| self.model.forest.node(child)) {
            self.require_admin(&orphan.name)?;
            self.require_admin(parent)?;
            self.refuse_collisions(orphan, &[vec![vacant], self.ancestry(parent)?].concat())?;
        }
        Ok(())
    }

    /// Requires an admin of the closest common ancestor of the old and new parents. If there is
    /// none, requires an admin of the old root and of the new parent.
    pub fn require_consent(&self, node: &Node, new: &[&Node]) -> AdmissionResult<()> {
        let forest = &self.model.forest;
        let mut old = forest.declared_chain(node);
        match forest.lineage(node).halt {
            // A cycle has no root, so the current parent stands in for it.
            Some(Halt::Cycle(members)) if members.contains(&&node.name) => old.truncate(2),
            // The parent may exist and not be cached yet. Leaving it then needs an admin.
            Some(Halt::ParentMissing(parent)) => drop(self.existing(parent)?),
            _ => {}
        }
        old.remove(0);

        let new_names: BTreeSet<&Name> = new.iter().map(|node| &node.name).collect();
        match old.iter().find(|node| new_names.contains(&node.name)) {
            Some(common_ancestor) => self.require_admin(&common_ancestor.name),
            None => (old.last().into_iter().chain(new.first()))
                .try_for_each(|n| self.require_admin(&n.name)),
        }
    }

    /// Denies the request if moving `top` below `above` would cause a new collision in its subtree.
    fn refuse_collisions(&self, top: &'a Node, above: &[&'a Node]) -> AdmissionResult<()> {
        let (model, forest) = (self.model, &self.model.forest);
        let subtree = if above.is_empty() { Vec::new() } else { forest.subtree(&top.name) };
        let mut collisions = Vec::new();
        for (id, kind) in model.kinds.iter() {
            let sources = Sources::of(kind);
            for node in subtree.iter().filter_map(|name| forest.node(name)) {
                let mut own = kind.objects.source_names(&node.name).peekable();
                if own.peek().is_none() {
                    continue;
                }
                let mut ancestors = forest.declared_chain(node);
                ancestors
                    .truncate(ancestors.iter().position(|n| n.name == top.name).unwrap_or(0) + 1);
                ancestors.remove(0);
                ancestors.extend(above);
                let (now, then) = (forest.lineage(node), Lineage { node, ancestors, halt: None });
                let new = own.filter(|name| {
                    sources.collides(model, &then, name) && !sources.collides(model, &now, name)
                });
                collisions.extend(new.map(|name| ObjectKey {
                    kind: id,
                    namespace: node.name.clone(),
                    name: name.clone(),
                }));
            }
        }
        self.refuse_overwrites("this change of parent would overwrite these objects", collisions)
    }

    /// Denies the request if any object collides with a copy. HNC would overwrite such objects.
    /// Coppice would not, but their namespaces would lack the copy.
    pub fn refuse_overwrites(&self, what: &str, objects: Vec<ObjectKey>) -> AdmissionResult<()> {
        if objects.is_empty() {
            return Ok(());
        }
        let names = objects.iter().filter_map(|ObjectKey { kind, namespace, name }| {
            Some(format!(
                "{}/{name} in {namespace:?}",
                self.model.kinds.get(*kind)?.api.resource.group_resource()
            ))
        });
        let message = overwrite_message(what, names, objects.len());
        self.deny_confirmed(objects.into_iter().map(Key::Object), 409, message)
    }
}

pub(super) fn overwrite_message(
    what: &str,
    objects: impl Iterator<Item = String>,
    total: usize,
) -> String {
    format!(
        "{what}: {}. Rename or delete them, exclude their namespaces with a selector, or annotate the source with {}=true",
        examples(objects, total, ", "),
        keys::OVERWRITE
    )
}
