//! The admission rules for SubnamespaceAnchors.

use coppice_api::{AnchorSpec, is_dns_label};

use super::{
    Admitted,
    context::{AdmissionContext, AdmissionResult, deny, refuse_invalid},
};
use crate::{
    plan::Key,
    state::forest::{Node, Requested},
    types::{Stream, conditions::quoted},
};

pub(super) fn validate(context: &AdmissionContext<'_>) -> AdmissionResult {
    if context.is_delete() {
        return validate_deletion(context).map(|()| Admitted::default());
    }
    let (forest, parent, name) = (&context.model.forest, context.namespace, &context.metadata.name);
    if context.is_create() && !is_dns_label(name) {
        let why = format!("{} is not a valid namespace name", quoted(name));
        refuse_invalid(vec![("metadata.name".into(), why)])?;
    }
    let specs: [AnchorSpec; 2] = context.specs();
    let [old, new] = specs
        .each_ref()
        .map(|spec| Requested { labels: &spec.labels, annotations: &spec.annotations });
    context.check_entries(old, new)?;

    if context.is_create() {
        context.require_managed(parent)?;
        context.require_managed(name)?;
        context.current(Key::Namespace(name.clone()))?;
        match forest.namespace(name) {
            Some(existing) if existing.subnamespace_of.as_ref() == Some(parent) => {}
            Some(_) => {
                return deny(
                    409,
                    format!("cannot create a subnamespace using an existing namespace: {name:?}"),
                );
            }
            None => {
                context.refuse_external_name(name)?;
                context.validate_adoptions(name, parent)?;
                context.validate_anchored(name, context.node()?, new)?;
            }
        }
    }
    let ancestors = forest.node(parent).map(|parent| forest.declared_chain(parent));
    let warnings = context.outranked(&ancestors.unwrap_or_default(), new);
    Ok(Admitted { warnings, ..Admitted::default() })
}

fn validate_deletion(context: &AdmissionContext<'_>) -> AdmissionResult<()> {
    let (model, parent, name) = (context.model, context.namespace, &context.metadata.name);
    let is_installed = model.tree_is_defined() && model.definition(Stream::Anchors).is_some();
    let is_ours = |child: &&Node| child.managed && child.subnamespace_of() == Some(parent);
    let Some(child) = model.forest.node(name).filter(is_ours) else { return Ok(()) };
    if !is_installed || !model.forest.node(parent).is_some_and(Node::is_active) {
        return Ok(());
    }
    if child.children.is_empty() || model.forest.cascade_allowed(child) {
        return context.validate_orphaning(child);
    }
    let message = format!(
        "subnamespace {name:?} is not a leaf; delete its children first, or set allowCascadingDeletion on it or an ancestor"
    );
    let namespaces = [parent, name].map(|namespace| Key::Namespace(namespace.clone()));
    context.deny_confirmed(
        namespaces.into_iter().chain(context.cascade_settings(child)),
        403,
        message,
    )
}

impl AdmissionContext<'_> {
    /// Returns the HierarchyConfigurations that could allow cascading deletion of this namespace.
    pub fn cascade_settings(&self, node: &Node) -> Vec<Key> {
        let chain = self.model.forest.declared_chain(node);
        chain.into_iter().map(|node| Key::Hierarchy(node.name.clone())).collect()
    }
}
