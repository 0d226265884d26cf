//! The rules for protected namespaces, and for those that outlast their anchors.

use coppice_api::{Name, Resource, keys};
use serde_json::json;

use super::{
    Access,
    context::{AdmissionContext, AdmissionResult, Subject, deny, unchecked},
};
use crate::{
    plan::Key,
    query::deletion::{self, Protection},
    state::forest::Node,
    types::{Outcome, Request, Verb},
};

/// How many of a namespace's nearest ancestors are read live for their safeguards. The controller
/// confirms the whole tree before it deletes anything.
const MAX_READS: usize = 8;

impl<'a> AdmissionContext<'a> {
    /// Waits for the namespace and its ancestors to be current, so that a safeguard holds at once.
    pub fn confirm_safeguards(&self, node: &Node) -> AdmissionResult<()> {
        let mut chain = self.model.forest.declared_chain(node).into_iter().take(MAX_READS);
        chain.try_for_each(|it| self.current(Key::Namespace(it.name.clone())))
    }

    pub fn refuse_protected(&self, node: &Node) -> AdmissionResult<()> {
        let Some(protection) = deletion::protection(self.model, node) else { return Ok(()) };
        let Protection { covered, holder, tenant } = protection;
        let namespaces = [covered, holder].map(|it| Key::Namespace(it.name.clone()));
        let causes = namespaces.into_iter().chain(tenant.map(|name| Key::Tenant(name.into())));
        let is_gone = tenant.is_some_and(|name| self.model.tenants.get(name).is_none());
        let hint =
            if is_gone { "; if that Tenant is gone, create it again without the key" } else { "" };
        self.deny_confirmed(causes, 403, format!("{protection}{hint}"))
    }

    /// Denies deleting a Namespace directly if that would cut a subnamespace's grace period short.
    pub fn refuse_to_skip_grace(&self, node: &Node, first: &Node) -> AdmissionResult<()> {
        if node.deletion().deadline.is_some() || deletion::grace(self.model, node).is_zero() {
            return Ok(());
        }
        let holder = &deletion::grace_holder(self.model, node).unwrap_or(node).name;
        let message = format!(
            "namespace {:?} contains subnamespaces, and {holder:?} has {}; delete their anchors and then them first, or remove that key there",
            node.name,
            keys::DELETION_GRACE,
        );
        self.deny_confirmed(
            [&first.name, holder].map(|it| Key::Namespace(it.clone())),
            403,
            message,
        )
    }

    /// Requires the right to lift each protection that `node` would leave by moving below `above`.
    pub fn require_protection_rights(&self, node: &Node, above: &[&Node]) -> AdmissionResult<()> {
        let pinned_here = Protection::from(node, node).tenant;
        let protectors = deletion::protectors(self.model, node);
        for holder in protectors.filter(|holder| above.iter().all(|it| it.name != holder.name)) {
            let protection = Protection::from(holder, node);
            let (resource, namespace, name) = match protection.tenant {
                Some(tenant) if pinned_here == Some(tenant) => continue,
                Some(tenant) => (Resource::tenants(), Name::default(), tenant.into()),
                None => (Resource::namespaces(), holder.name.clone(), holder.name.clone()),
            };
            let (resource, name) = (resource.group_resource(), Some(name));
            if !self.may(Access { verb: "update", resource, namespace, name })? {
                return deny(403, format!("this move would end a protection: {protection}"));
            }
        }
        Ok(())
    }

    /// Checks an anchor that would take `node` from its parent `from`, and records the consent on
    /// the Namespace. An anchor proves nothing by itself, as it may be older than the namespace.
    pub fn validate_reparenting(&self, node: &'a Node, from: &Name) -> AdmissionResult<()> {
        let (key, to) = (Key::Namespace(node.name.clone()), self.namespace);
        self.validate_move(node, Some(to))?;
        let Some(stored) = node.namespace.as_ref().filter(|_| !self.pending.review.dry_run) else {
            return Ok(());
        };
        if self.has_written(&key)? || deletion::agreed_parent(node) == Some(to) {
            return Ok(());
        }
        let write = || {
            let mut metadata = stored.preconditions.to_json();
            let consent = json!({"annotations": {keys::REPARENTING: format!("{from}/{to}")}});
            json_patch::merge(&mut metadata, &consent);
            let verb = Verb::Patch(node.name.clone(), json!({"metadata": metadata}).into());
            Request { resource: Resource::namespaces().into(), namespace: None, verb }
        };
        match self.send(Subject::Write(key, stored.preconditions.revision), write)? {
            // Another writer came first. Decide again once the cache shows its write.
            Outcome::Refused(404 | 409, _) => self.wait_unless(false),
            failure => unchecked(failure),
        }
    }
}
