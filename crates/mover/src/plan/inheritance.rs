//! What a copied namespace gets from Coppice on the target, and must have before anything runs.

use coppice_api::{Mode, keys, platforms};
use serde_json::Value;

use super::{Plan, Target, target::is_preinstalled};
use crate::{Address, HashMap, Object, Selection, object::NAMESPACE, select::Tree};

/// The kinds that decide what a Pod may do, or whether it is admitted.
const RIGHTS_AND_LIMITS: [&str; 6] =
    ["LimitRange", "NetworkPolicy", "ResourceQuota", "Role", "RoleBinding", "ServiceAccount"];

impl Target {
    /// Whether the target copies this object to its namespace's children, if its selector agrees.
    pub(super) fn may_hand_down(&self, object: &Object) -> bool {
        let is_unsent = is_preinstalled(object)
            || object.finalizers().next().is_some()
            || object.text("/type").starts_with("helm.sh/")
            || object.annotation(keys::NONE).is_some()
            || object.annotation("openshift.io/description").is_some()
            || object.label(keys::GENERATED_QUOTA).is_some()
            || object.label("cattle.io/creator").is_some()
            || platforms::is_seeded(&object.json);
        let opts_in = [keys::ALL, keys::SELECT, keys::TREE_SELECT]
            .iter()
            .any(|key| object.annotation(key).is_some());
        match (object.label(keys::PROVIDER), self.mode(&object.kind.resource)) {
            (Some(provider), _) => {
                provider == "tenant"
                    && !object.kind.is_coppices()
                    && !keys::is_selected_object(object.text("/metadata/name"))
            }
            (None, mode) => !is_unsent && (mode == Mode::Propagate || mode.propagates() && opts_in),
        }
    }

    /// Whether the target copies this object to every child of its namespace.
    pub(super) fn hands_down(&self, object: &Object) -> bool {
        let is_selective =
            [keys::SELECT, keys::TREE_SELECT].iter().any(|key| object.annotation(key).is_some());
        !is_selective && self.may_hand_down(object)
    }
}

impl Plan {
    /// Returns something that a copied namespace has yet to inherit, in a later listing.
    pub fn awaited_in(&self, later: &Target) -> Option<String> {
        if !matches!(self.request.selection, Selection::Subtree { .. })
            || self.request.consent.accept_changes
        {
            return None;
        }
        let tree = Tree::of(later.objects.values());
        let mut offered: HashMap<&str, Vec<&Object>> = HashMap::default();
        for object in later.objects.values().filter(|it| RIGHTS_AND_LIMITS.contains(&it.id().1)) {
            offered
                .entry(object.namespace())
                .or_default()
                .extend(later.hands_down(object).then_some(object));
        }
        self.carried().filter(|(_, it)| it.id() == NAMESPACE).find_map(|(_, namespace)| {
            let (name, parent) = (namespace.name(), tree.lineage(namespace.name()).nth(1)?);
            let (child, above) =
                (later.get(NAMESPACE, "", name)?, later.get(NAMESPACE, "", parent)?);
            let annotations = above.metadata("annotations").and_then(Value::as_object);
            let mut tenancies = annotations.into_iter().flat_map(|it| it.keys()).filter(|key| {
                keys::guardrail_parts(key).is_some_and(|(_, rule)| rule == keys::ROOT_RULE)
            });
            if child.label(&keys::tree_label(parent)).is_none()
                || tenancies.any(|key| child.annotation(key).is_none())
            {
                return Some(format!(
                    "namespace {name:?} does not have its labels and guardrails on the target"
                ));
            }
            let copies =
                offered.get(&**parent)?.iter().map(|it| Address::new(it.id(), name, it.name()));
            let missing = copies.filter(|at| !later.objects.contains_key(at)).min()?;
            Some(format!("{missing} has not been propagated on the target"))
        })
    }
}
