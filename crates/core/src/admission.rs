//! The admission rules that need the tree. Those that need only the request are policies.

use std::collections::BTreeSet;

use coppice_api::{Name, StringMap, keys};

use crate::{
    Engine, Settings,
    conditions::quoted,
    forest::{Forest, Halt, Node},
    hierarchy,
};

/// A decision, or what must still be found out to make it.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    Deny(Denial),
    /// Allow if the caller may update the HierarchyConfiguration in each of these namespaces.
    AllowAdminOf(Vec<Name>),
    /// The model lacks this namespace. If it exists, ask again when the model has caught up.
    Unseen(Name, Box<Verdict>),
}

/// A refusal, with the HTTP status code that HNC gives it.
#[derive(Debug, PartialEq, Eq)]
pub struct Denial {
    pub code: u16,
    pub message: String,
}

impl Denial {
    pub fn not_admin(user: &str, namespace: &str) -> Self {
        let message = format!("User {user} is not authorized to modify the subtree of {namespace}");
        Self { code: 401, message }
    }

    pub fn not_reconciled(namespace: &str) -> Self {
        let message = format!("HNC has not reconciled namespace {namespace:?} yet; try again");
        Self { code: 503, message }
    }
}

fn deny(code: u16, message: String) -> Verdict {
    Verdict::Deny(Denial { code, message })
}

/// Whether a Namespace on its way in should be given the label that marks it as managed.
pub fn lacks_included_label(settings: &Settings, name: &str, labels: &StringMap) -> bool {
    settings.manages(name) && !labels.contains_key(keys::INCLUDED_NAMESPACE)
}

impl Engine {
    /// Judges a HierarchyConfiguration in `namespace` that names `parent`.
    pub fn admit_parent(&self, namespace: &Name, parent: Option<&Name>) -> Verdict {
        let (model, forest) = (&self.model, &self.model.forest);
        if let Some(name) =
            (parent.into_iter().chain([namespace])).find(|n| !model.settings.manages(n))
        {
            return deny(403, format!("namespace {} is not managed by HNC", quoted(name)));
        }
        let existing = |name: &Name| forest.node(name).filter(|node| node.namespace.is_some());
        let Some(node) = existing(namespace).filter(|_| model.tree_is_live()) else {
            let otherwise = Verdict::Deny(Denial::not_reconciled(namespace));
            return Verdict::Unseen(namespace.clone(), Box::new(otherwise));
        };
        let lineage = forest.lineage(node);
        // A namespace that is halted on its own account must stay open to repair.
        if let Some(halt) = hierarchy::halt(model, &lineage)
            && !lineage.ancestors.is_empty()
            && !node.terminating()
        {
            return deny(
                403,
                format!("namespace {namespace:?} cannot be changed: {}", halt.message),
            );
        }
        if parent == node.parent.as_ref() {
            return Verdict::Allow;
        }
        if node.external().is_some() {
            let manager = keys::EXTERNAL_MANAGER;
            return deny(
                403,
                format!("namespace {namespace:?} cannot have a parent while it has {manager}"),
            );
        }
        if let Some(owner) = node.subnamespace_of() {
            return deny(
                409,
                format!("illegal parent: {namespace:?} is a subnamespace of {}", quoted(owner)),
            );
        }

        let new = match parent.map(|name| existing(name).ok_or(name)).transpose() {
            Ok(new) => new,
            Err(name) => {
                let absent = deny(403, format!("requested parent {} does not exist", quoted(name)));
                return Verdict::Unseen(name.clone(), Box::new(absent));
            }
        };
        let above = new.map(|new| forest.declared_chain(new)).unwrap_or_default();
        if above.iter().any(|ancestor| ancestor.name == *namespace) {
            return deny(409, format!("illegal parent: {namespace:?} would be its own ancestor"));
        }
        let verdict = Verdict::AllowAdminOf(consents(forest, node, &above));
        match lineage.halt {
            // If the parent has only just been created, leaving it needs its consent after all.
            Some(Halt::ParentMissing(old)) => Verdict::Unseen(old.clone(), Box::new(verdict)),
            _ => verdict,
        }
    }
}

/// The namespaces whose admins must agree that `node` moves below `new`, a parent and its ancestors.
fn consents(forest: &Forest, node: &Node, new: &[&Node]) -> Vec<Name> {
    let mut old = forest.declared_chain(node);
    if let Some(Halt::Cycle(members)) = forest.lineage(node).halt
        && members.contains(&&node.name)
    {
        // A cycle has no root, so the current parent stands in for it.
        old.truncate(2);
    }
    old.remove(0);

    let new_names: BTreeSet<&Name> = new.iter().map(|node| &node.name).collect();
    let needed = match old.iter().find(|node| new_names.contains(&node.name)) {
        Some(common_ancestor) => vec![common_ancestor],
        None => old.last().into_iter().chain(new.first()).collect(),
    };
    needed.into_iter().map(|node| node.name.clone()).collect()
}
