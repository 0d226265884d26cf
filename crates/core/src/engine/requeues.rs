//! Expands a change into the keys that it affects, one namespace at a time.

use std::{collections::BTreeSet, vec};

use coppice_api::Name;

use super::{Engine, Role, schedule::Cause, share::Flow};
use crate::{
    features::{PRODUCERS, tenants::templates},
    plan::Key,
    query::tenancy,
    types::{IndexMap, ObjectKey, Stream},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Requeue {
    Everything,
    Subtree(Name),
    /// One namespace and all that it holds or should hold.
    Namespace(Name),
    /// The copies of one source.
    Copies(ObjectKey),
}

/// The requeues that have yet to be expanded, without duplicates.
#[derive(Debug, Default)]
pub(super) struct Requeues {
    wide: IndexMap<Requeue, Flow>,
    /// Single namespaces are expanded last, so that overlapping wide requeues visit each only once.
    namespaces: IndexMap<Name, Flow>,
    /// The source whose copies are being marked, and the namespaces that are left.
    copies: Option<(ObjectKey, Flow, vec::IntoIter<Name>)>,
}

impl Engine {
    pub(super) fn requeue(&mut self, requeue: Requeue, flow: &Flow) {
        match requeue {
            _ if self.role == Role::Observer => None,
            Requeue::Namespace(name) => self.requeues.namespaces.insert(name, flow.clone()),
            wide => self.requeues.wide.insert(wide, flow.clone()),
        };
    }

    pub(super) fn expand_a_requeue(&mut self) -> bool {
        if let Some((source, flow, mut namespaces)) = self.requeues.copies.take()
            && let Some(namespace) = namespaces.next()
        {
            let copy = ObjectKey { namespace, ..source.clone() };
            self.mark_templated(templates::rivals_of(&self.model, &copy), &flow);
            self.mark(Key::Object(copy), Cause::Input, &flow);
            self.requeues.copies = Some((source, flow, namespaces));
            return true;
        }
        let narrow = |(name, flow): (Name, Flow)| (Requeue::Namespace(name), flow);
        let next =
            (self.requeues.wide.pop()).or_else(|| self.requeues.namespaces.pop().map(narrow));
        let Some((requeue, flow)) = next else {
            return false;
        };
        match requeue {
            Requeue::Everything => {
                self.mark(Key::Config, Cause::Input, &Flow::Cluster);
                self.mark_all_tenants(&flow);
                self.mark_volumes(None, &flow);
                self.mark_all_packages(&flow);
                self.mark_all_templated(&flow);
                self.requeue_each(self.model.forest.names(), &flow);
            }
            Requeue::Subtree(root) => self.requeue_each(self.model.forest.subtree(&root), &flow),
            Requeue::Namespace(name) => self.mark_namespace(&name, &flow),
            Requeue::Copies(source) => {
                let mut namespaces = self.model.forest.subtree(&source.namespace);
                // A tenant's revocations must also reach members that a broken tree has cut off.
                if let Some(tenant) = tenancy::tenant_named_in(&source.name) {
                    namespaces.extend(self.model.tenants.members(tenant).cloned());
                }
                self.requeues.copies = Some((source, flow, namespaces.into_iter()));
            }
        }
        true
    }

    fn requeue_each(&mut self, namespaces: Vec<Name>, flow: &Flow) {
        // Requeues are popped from the end, so reversing the list puts parents first.
        for name in namespaces.into_iter().rev() {
            self.requeue(Requeue::Namespace(name), flow);
        }
    }

    fn mark_namespace(&mut self, name: &Name, flow: &Flow) {
        let mut keys = vec![Key::Namespace(name.clone()), Key::Hierarchy(name.clone())];
        keys.extend(self.model.tenants.by_root.get(name).cloned().map(Key::Tenant));
        if let Some(node) = self.model.forest.node(name) {
            keys.extend(node.claimants.iter().map(|parent| Key::anchor(parent, name)));
            let held = self.model.quotas.all_generated(name).map(|(quota, _)| quota.clone());
            let generated = self.produced(name, Stream::ResourceQuotas).into_iter().chain(held);
            keys.extend(
                generated.map(|quota| Key::GeneratedQuota { namespace: name.clone(), name: quota }),
            );
            let own = self.model.quotas.limits(name);
            keys.extend(
                own.map(|(quota, _)| Key::Quota { namespace: name.clone(), name: quota.clone() }),
            );
            // These anchors may have no namespace yet, and so be in no subtree.
            for child in node.anchors.keys().filter(|&child| !node.children.contains(child)) {
                keys.extend([Key::anchor(name, child), Key::Namespace(child.clone())]);
            }
        }

        let forest = &self.model.forest;
        let ancestors = forest.node(name).map(|node| forest.lineage(node).ancestors);
        for (id, kind) in self.model.kinds.iter() {
            let offered = (ancestors.iter().flatten()).flat_map(|a| kind.objects.offered(&a.name));
            let produced = self.produced(name, Stream::Objects(id));
            let names: BTreeSet<&Name> =
                offered.chain(kind.objects.names(name)).chain(&produced).collect();
            keys.extend(names.into_iter().map(|object| {
                Key::Object(ObjectKey { kind: id, namespace: name.clone(), name: object.clone() })
            }));
        }
        keys.extend(templates::keys_in(&self.model, name).into_iter().map(Key::Templated));
        keys.extend(self.model.packages.installs_in(name).map(|(id, _)| id.key()));
        // A change of the namespace's labels may change which Packages select it.
        self.model.packages.is_unresolved |= keys.iter().any(|key| matches!(key, Key::Install(_)));
        // A parked job whose source is gone would otherwise keep the namespace busy for ever.
        keys.extend(self.schedule.parked_in(name).cloned());
        for key in keys {
            self.mark(key, Cause::Input, flow);
        }
    }

    /// Returns the names of the objects of one kind that the producers want in a namespace.
    fn produced(&self, namespace: &Name, kind: Stream) -> Vec<Name> {
        let Some(node) = self.model.forest.node(namespace) else { return Vec::new() };
        PRODUCERS.iter().flat_map(|producer| producer.names(&self.model, node, kind)).collect()
    }

    /// Marks every object whose status shows findings or readiness.
    pub(super) fn mark_reports(&mut self) {
        self.mark_tenant_reports(true, &Flow::Resync);
        self.mark_packages(&Flow::Resync);
        for name in self.model.forest.names() {
            self.mark_claims(&name, Cause::Report, &Flow::Resync);
            self.mark(Key::Hierarchy(name), Cause::Report, &Flow::Resync);
        }
    }
}
