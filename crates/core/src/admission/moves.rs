//! A change of parent, by whichever route: a spec, an annotation, a deletion or an anchor.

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
    /// Refuses unless the caller may give `node` this parent, and the tree can bear it.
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
        // Consent comes first, or the refusal would tell a stranger the names of a team's objects.
        self.require_consent(node, &above)?;
        self.validate_crossing(node, above.first().copied())?;
        self.refuse_to_strand(node)?;
        if self.model.forest.declared_chain(node).len() == 1 {
            self.require_synced([Stream::Quotas])?;
            if self.model.quotas.limits(&node.name).next().is_some() {
                self.require_quota_rights(node)?;
            }
        }
        self.refuse_collisions(node, &above)
    }

    /// A root's quotas are for those with rights everywhere. With a parent, its admins could change them.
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

    /// An orphan is out of its tree, so a deletion that makes one needs the consent of the root.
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

    /// So does an edit that could stop a cascade halfway, and leave the rest as orphans.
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

    /// A parent to be, and its ancestors.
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

    /// Whoever makes a namespace under `parent` also takes in the orphans that wait for its name.
    pub fn validate_adoptions(&self, name: &Name, parent: &Name) -> AdmissionResult<()> {
        let Some(vacant) = self.model.forest.node(name) else { return Ok(()) };
        for orphan in vacant.children.iter().filter_map(|child| self.model.forest.node(child)) {
            self.require_admin(&orphan.name)?;
            self.require_admin(parent)?;
            self.refuse_collisions(orphan, &[vec![vacant], self.ancestry(parent)?].concat())?;
        }
        Ok(())
    }

    /// Asks the admins of the smallest subtree that holds the whole move, or of both trees.
    pub fn require_consent(&self, node: &Node, new: &[&Node]) -> AdmissionResult<()> {
        let forest = &self.model.forest;
        let mut old = forest.declared_chain(node);
        match forest.lineage(node).halt {
            // A cycle has no root, so the current parent stands in for it.
            Some(Halt::Cycle(members)) if members.contains(&&node.name) => old.truncate(2),
            // If the parent has only just been created, leaving it needs its consent after all.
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

    /// Refuses if, below `above`, a copy would meet an object in the subtree that none meets now.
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

    /// HNC would overwrite them. We would not, but the copy would be missing there.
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
