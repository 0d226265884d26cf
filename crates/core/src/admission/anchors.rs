//! The admission rules for SubnamespaceAnchors.

use std::time::Duration;

use coppice_api::{
    AnchorSpec, Metadata, Resource,
    expiry::{PERIOD_FORMAT, parse_period},
    is_dns_label,
    json::elements,
    keys,
};
use jiff::Timestamp;
use serde_json::json;

use super::{
    Access, Admitted,
    context::{AdmissionContext, AdmissionResult, deny, refuse_invalid},
};
use crate::{
    plan::Key,
    query::{deletion, expiry},
    state::forest::{Node, Requested},
    types::{Stream, after, conditions::quoted},
};

/// An expiry further in the past than this is taken for one that was meant to count from now.
const RECENT: Duration = Duration::from_secs(300);
const NEAR: Duration = Duration::from_secs(24 * 3_600);

pub(super) fn validate(context: &AdmissionContext<'_>) -> AdmissionResult {
    if context.is_delete() {
        let warnings = Vec::from_iter(validate_deletion(context)?);
        return Ok(Admitted { warnings, ..Admitted::default() });
    }
    let (forest, parent, name) = (&context.model.forest, context.namespace, &context.metadata.name);
    if context.is_create() && !is_dns_label(name) {
        let why = format!("{} is not a valid namespace name", quoted(name));
        refuse_invalid(vec![("metadata.name".into(), why)])?;
    }
    let mut warnings = Vec::from_iter(validate_expiry(context)?);
    let specs: [AnchorSpec; 2] = context.specs();
    let [old, new] = specs
        .each_ref()
        .map(|spec| Requested { labels: &spec.labels, annotations: &spec.annotations });
    context.check_entries(old, new)?;

    if context.is_create() {
        context.require_managed(parent)?;
        context.require_managed(name)?;
        context.current(Key::Namespace(name.clone()))?;
        context.refuse_controllers_namespace(name)?;
        warnings.extend(expiry_above(context));
        match forest.node(name).and_then(|node| Some((node, node.namespace.as_ref()?))) {
            Some((_, existing)) if existing.subnamespace_of.as_ref() == Some(parent) => {}
            Some((node, _)) => warnings.extend(validate_takeover(context, node)?),
            None => {
                context.refuse_external_name(name)?;
                context.validate_adoptions(name, parent)?;
                context.limit_new_descendants(&forest.declared_chain(context.node()?), 1)?;
                context.validate_anchored(name, context.node()?, new)?;
            }
        }
    }
    let ancestors = forest.node(parent).map(|parent| forest.declared_chain(parent));
    warnings.extend(context.outranked(&ancestors.unwrap_or_default(), new));
    Ok(Admitted { warnings, ..Admitted::default() })
}

/// Checks a new or changed `coppice.dev/expire-after`. Returns a warning if the deadline is near,
/// since the value may have been meant to count from now.
fn validate_expiry(context: &AdmissionContext<'_>) -> AdmissionResult<Option<String>> {
    let (key, Metadata { annotations, name, .. }) = (keys::EXPIRE_AFTER, context.metadata);
    let before = context.pending.old.as_ref().and_then(|old| old.annotations.get(key));
    let Some(value) = annotations.get(key).filter(|&value| Some(value) != before) else {
        return Ok(None);
    };
    let refuse = |why: String| refuse_invalid(vec![(format!("metadata.annotations[{key}]"), why)]);
    if parse_period(value).is_none_or(|period| period.is_zero()) {
        refuse(format!("{} is not {PERIOD_FORMAT}", quoted(value)))?;
    }
    let deadline = context.metadata.expires_at().filter(|_| !context.is_create());
    let explained =
        |it: Timestamp| format!("{key} counts from the anchor's creation, so it ends at {it}");
    if let Some(past) = deadline.filter(|&it| after(it, RECENT) < context.received_at()) {
        refuse(explained(past))?;
    }
    let (resource, namespace) = (Resource::anchors().group_resource(), context.namespace.clone());
    if !context.may(Access { verb: "delete", resource, namespace, name: Some(name.clone()) })? {
        return deny(403, format!("setting {key} needs the right to delete the anchor"));
    }
    Ok(deadline.filter(|&it| it < after(context.received_at(), NEAR)).map(explained))
}

/// Warns of an ancestor whose expiry could take a new subnamespace along.
fn expiry_above(context: &AdmissionContext<'_>) -> Option<String> {
    let (model, forest) = (context.model, &context.model.forest);
    let chain = forest.declared_chain(forest.node(context.namespace)?).into_iter();
    let expiring = chain.filter_map(|it| Some((expiry::deadline(model, it)?, it)));
    let (deadline, Node { name, .. }) = expiring
        .filter(|(_, it)| forest.cascade_allowed(it))
        .min_by_key(|(deadline, _)| *deadline)?;
    let is_inherited = !context.metadata.annotations.contains_key(keys::EXPIRE_AFTER);
    is_inherited
        .then(|| format!("namespace {name:?} expires at {deadline}, and takes this one along"))
}

/// Whether the request is for a new anchor that [`add_finalizer`] has yet to see.
pub(super) fn lacks_finalizer(context: &AdmissionContext<'_>) -> bool {
    context.pending.review.resource == Resource::anchors().group_resource()
        && context.is_create()
        && context.metadata.finalizers.iter().all(|it| it != keys::ANCHOR_FINALIZER)
}

/// Gives a new anchor the finalizer that makes its deletion wait for its namespace.
pub(super) fn add_finalizer(context: &AdmissionContext<'_>) -> AdmissionResult {
    let mut finalizers = elements(&context.pending.review.object, "/metadata/finalizers").to_vec();
    finalizers.push(keys::ANCHOR_FINALIZER.into());
    let patch = vec![json!({"op": "add", "path": "/metadata/finalizers", "value": finalizers})];
    Ok(Admitted { patch, ..Admitted::default() })
}

/// Checks an anchor for a namespace that is not its parent's, and returns a warning. Only a grace
/// period allows one. GitOps tools differ in whether they delete the old anchor before or after.
fn validate_takeover<'a>(
    context: &AdmissionContext<'a>,
    node: &'a Node,
) -> AdmissionResult<Option<String>> {
    let (model, name) = (context.model, &node.name);
    context.confirm_safeguards(node)?;
    let has_grace = node.deletion().deadline.is_some() || !deletion::grace(model, node).is_zero();
    let Some(from) = node.subnamespace_of().filter(|_| has_grace) else {
        let message = format!("cannot create a subnamespace using an existing namespace: {name:?}");
        return deny(409, message);
    };
    context.current(Key::anchor(from, name))?;
    context.validate_reparenting(node, from)?;
    let is_anchored = model.forest.anchor_of(node).is_some_and(|anchor| !anchor.terminating());
    Ok(is_anchored.then(|| {
        format!("namespace {name:?} stays under {from:?} until its anchor there is deleted")
    }))
}

/// Checks the deletion of an anchor, and returns a warning.
fn validate_deletion(context: &AdmissionContext<'_>) -> AdmissionResult<Option<String>> {
    let (model, parent, name) = (context.model, context.namespace, &context.metadata.name);
    let is_installed = model.tree_is_defined() && model.definition(Stream::Anchors).is_some();
    let is_ours = |child: &&Node| child.managed && child.subnamespace_of() == Some(parent);
    let Some(child) = model.forest.node(name).filter(is_ours) else { return Ok(None) };
    if !is_installed || !model.forest.node(parent).is_some_and(Node::is_active) {
        return Ok(None);
    }
    context.confirm_safeguards(child)?;
    if let Some(next) = deletion::agreed_parent(child) {
        context.current(Key::anchor(next, name))?;
    }
    if deletion::next_parent(model, child).is_some() {
        return Ok(None);
    }
    context.refuse_protected(child)?;
    // Children need not go first: the namespace may be on its way to another parent, and at its
    // deadline it waits for them.
    if !deletion::grace(model, child).is_zero() {
        context.validate_tenants_loss(child, false)?;
        return Ok(Some(format!(
            "namespace {name:?} stays for its grace period; `kubectl hns undelete {name}` keeps it"
        )));
    }
    if child.children.is_empty() || model.forest.cascade_allowed(child) {
        return context.validate_orphaning(child).map(|()| None);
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
