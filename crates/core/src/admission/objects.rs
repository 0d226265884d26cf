//! The admission rules for sources and for creating copies. A ValidatingAdmissionPolicy guards
//! updates and deletes of copies.

use coppice_api::{
    Metadata, Name, Selector, SelectorError, StringMap, keys, parse_bool, rbac::RoleBinding,
    tenant::SubjectKind,
};

use super::{
    Access, Admitted,
    context::{AdmissionContext, AdmissionResult, deny},
};
use crate::{
    plan::Key,
    query::sources::Sources,
    state::{
        Kind,
        forest::Node,
        objects::{self, Object},
    },
    types::{KindId, ObjectKey, Preconditions, ResourceVersion, Stream, conditions::quoted},
};

const SELECTORS: [&str; 4] = [keys::SELECT, keys::TREE_SELECT, keys::NONE, keys::ALL];
/// The model holds each selector, and tries it on each descendant.
const MAX_SELECTOR_BYTES: usize = 16 << 10;

impl<'a> AdmissionContext<'a> {
    fn propagated_kind(&self) -> Option<(KindId, &'a Kind)> {
        let reviewed =
            |kind: &Kind| kind.api.resource.group_resource() == self.pending.review.resource;
        self.model.kinds.iter().find(|(_, kind)| reviewed(kind) && kind.mode.propagates())
    }

    /// Decodes the object under review, with this metadata, as the model would hold it.
    fn read(&self, kind: &Kind, metadata: Metadata) -> Object {
        let mut json = self.pending.review.object.clone();
        for (field, map) in [("labels", &metadata.labels), ("annotations", &metadata.annotations)] {
            if let Some(stored) = json.pointer_mut(&format!("/metadata/{field}")) {
                *stored = serde_json::json!(map);
            }
        }
        let preconditions = Preconditions { uid: "".into(), revision: ResourceVersion::default() };
        objects::read(&kind.api, &self.model.settings, json, metadata, preconditions)
    }
}

pub(super) fn validate_source(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (model, metadata) = (context.model, context.metadata);
    let kind = context.propagated_kind().filter(|_| model.settings.manages(context.namespace));
    let Some((id, kind)) = kind.filter(|_| !metadata.labels.contains_key(keys::INHERITED_FROM))
    else {
        return Ok(Admitted::default());
    };
    let mut warnings = check_selectors(context)?;
    warnings.extend(local_account_warning(context, kind));
    context.limit_source(kind, || context.read(kind, metadata.clone()))?;

    let name = &metadata.name;
    let descendants = model.forest.subtree(context.namespace).into_iter().skip(1);
    let holders: Vec<Name> =
        descendants.filter(|ns| kind.objects.source(ns, name).is_some()).collect();
    if !holders.is_empty() {
        let object = context.read(kind, metadata.clone());
        let before = Sources::of(kind);
        let after = Sources { instead: Some((context.namespace, &object)), ..before };
        let collides_anew = |namespace: &Name| {
            let lineage = model.forest.node(namespace).map(|node| model.forest.lineage(node));
            lineage.is_some_and(|l| {
                after.collides(model, &l, name) && !before.collides(model, &l, name)
            })
        };
        let collisions = holders.into_iter().filter(collides_anew);
        let collisions =
            collisions.map(|namespace| ObjectKey { kind: id, namespace, name: name.clone() });
        let what = "this would overwrite objects in the following descendant namespaces";
        context.refuse_overwrites(what, collisions.collect())?;
    }
    Ok(Admitted { warnings, ..Admitted::default() })
}

/// Warns of a RoleBinding that gives one of its namespace's own ServiceAccounts rights in others. A
/// chart's binding is meant for its namespace alone.
fn local_account_warning(context: &AdmissionContext<'_>, kind: &Kind) -> Option<String> {
    let (model, home, metadata) = (context.model, context.namespace, context.metadata);
    let mut subjects = RoleBinding::read(&context.pending.review.object).subjects();
    let account = subjects
        .find(|it| it.kind == SubjectKind::ServiceAccount && it.namespace.as_ref() == Some(home))?;
    // A selector shows that its author knows where the binding goes.
    if !context.is_create() || SELECTORS.iter().any(|key| metadata.annotations.contains_key(*key)) {
        return None;
    }
    let object = context.read(kind, metadata.clone());
    let sources = Sources { instead: Some((home, &object)), ..Sources::of(kind) };
    let mut children =
        model.forest.node(home)?.children.iter().filter_map(|it| model.forest.node(it));
    let child =
        children.find(|it| sources.reach(model, &model.forest.lineage(it), &metadata.name))?;
    Some(format!(
        "RoleBinding {} also gives the ServiceAccount {} its role below {home:?}, as in {:?}; to keep it here, annotate it with {}=true",
        quoted(&metadata.name),
        quoted(&account.name),
        child.name,
        keys::NONE
    ))
}

/// Checks the annotations that have changed, and warns of selectors that name a missing namespace.
fn check_selectors(context: &AdmissionContext<'_>) -> AdmissionResult<Vec<String>> {
    let (new, blank) = (&context.metadata.annotations, StringMap::new());
    let old = context.pending.old.as_ref().map_or(&blank, |old| &old.annotations);
    let is_set = |key: &&&str| new.get(**key).is_some_and(|value| !value.is_empty());
    let mut warnings = Vec::new();
    for (key, value) in new.iter().filter(|&(key, value)| old.get(key) != Some(value)) {
        let parsed: Result<Selector, SelectorError> = match key.as_str() {
            known if SELECTORS.contains(&known) && value.is_empty() => continue,
            keys::SELECT | keys::TREE_SELECT if value.len() > MAX_SELECTOR_BYTES => {
                return deny(400, format!("{key} is longer than {MAX_SELECTOR_BYTES} bytes"));
            }
            keys::SELECT => Selector::parse(value),
            keys::TREE_SELECT => Selector::parse_tree(value),
            keys::NONE | keys::ALL => parse_bool(value).map(|_| Selector::default()),
            _ if keys::prefix(key).is_some_and(|prefix| prefix.ends_with(".hnc.x-k8s.io")) => {
                return deny(
                    400,
                    format!(
                        "invalid annotation {key:?}: the selectors are {}",
                        SELECTORS.join(", ")
                    ),
                );
            }
            _ => continue,
        };
        let selector =
            parsed.or_else(|error| deny(400, format!("{key} does not parse: {error}")))?;
        if SELECTORS.iter().filter(is_set).count() > 1 {
            return deny(400, format!("an object can have only one of {}", SELECTORS.join(", ")));
        }
        for name in selector.namespaces().map(Name::from) {
            if context.model.forest.external_root_naming(&name).is_none()
                && context.existing(&name)?.is_none()
            {
                warnings.push(format!(
                    "{key} names the namespace {}, which does not exist",
                    quoted(&name)
                ));
            }
        }
    }
    Ok(warnings)
}

/// Allows a restore to create a copy, but only one that matches what Coppice would write.
pub(super) fn validate_copy(context: &AdmissionContext<'_>) -> AdmissionResult {
    let (model, name) = (context.model, &context.metadata.name);
    context.require_synced([Stream::Config])?;
    context.wait_unless(model.kinds_have_settled())?;
    let from = context.metadata.labels.get(keys::INHERITED_FROM).map(|from| Name::from(&**from));
    let (Some((id, kind)), Some(from)) = (context.propagated_kind(), from) else {
        return Ok(Admitted::default());
    };
    let node = context.node()?;
    let chain = model.forest.declared_chain(node);
    let is_ancestor = chain.iter().skip(1).any(|ancestor| ancestor.name == from);

    // Until its parent is restored the namespace has no right to the source, so the caller must be
    // allowed to read it.
    let awaited = chain.last().is_some_and(|top: &&Node| top.awaited_parent().is_some());
    let resource = context.pending.review.resource.clone();
    let access =
        Access { verb: "get", resource, namespace: from.clone(), name: Some(name.clone()) };
    let entitled = is_ancestor || awaited && context.may(access)?;

    // Ignore the labels and annotations by which the restoring tool claims the copy. The controller
    // removes them later.
    let mut metadata = context.metadata.clone();
    metadata.labels.retain(|key, _| !objects::is_claim(key));
    metadata.annotations.retain(|key, _| !objects::is_claim(key));
    let copy = context.read(kind, metadata);
    let lineage = model.forest.lineage(node);
    let matches = match is_ancestor {
        true => Sources::of(kind).would_write(model, &lineage, name, &copy),
        false => kind.objects.source(&from, name).is_some_and(|source| copy.mirrors(source)),
    };
    let has_any =
        |list: &str| context.pending.review.object.pointer(&format!("/metadata/{list}/0"));
    let is_a_tenants = name.starts_with(keys::TENANT_OBJECT_PREFIX);
    let is_tied = has_any("ownerReferences").or(has_any("finalizers").filter(|_| is_a_tenants));
    if entitled && matches && is_tied.is_none() {
        return Ok(Admitted::default());
    }

    let source = coppice_api::is_dns_label(&from).then(|| ObjectKey {
        kind: id,
        namespace: from,
        name: name.clone(),
    });
    let edges = chain.iter().map(|node| Key::Hierarchy(node.name.clone()));
    let label = keys::INHERITED_FROM;
    let message = format!(
        "cannot create objects with the label {label}, unless they match a source that propagates here"
    );
    context.deny_confirmed(source.map(Key::Object).into_iter().chain(edges), 403, message)
}
