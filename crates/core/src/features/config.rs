//! Reconciles the HNCConfiguration's status: the kinds in effect, and the cluster's problems.

use std::collections::BTreeMap;

use coppice_api::{Condition, Mode, Name, ResourceStatus};
use jiff::Timestamp;
use serde_json::json;

use crate::{
    plan::{Key, Patch, View, Write},
    state::{ApiKind, Health, Model, TREE, WatchedKind, objects::Store},
    types::{
        Stream,
        conditions::{self, examples},
    },
};

const NAMES_PER_REASON: usize = 3;
const OUT_OF_SYNC: &str = "OutOfSync";

pub(crate) fn plan(view: View<'_>) -> Option<Write> {
    let model = view.model;
    model.definition(Stream::Config)?;
    let Some(config) = &model.config else {
        return Write::create(model, &Key::Config, json!({"spec": {}}));
    };
    if !model.kinds_have_settled() {
        return None;
    }
    let (mut patch, stored) = (Patch::default(), &config.status);
    patch.set_list(("status", "resources"), &stored.resources, &resources(model));
    let conditions = conditions(view, &stored.conditions);
    patch.set_list(("status", "conditions"), &stored.conditions, &conditions);
    let mut write = Write::patch(model, &Key::Config, &config.preconditions, patch)?;
    if stored.conditions.iter().all(|condition| condition.r#type != OUT_OF_SYNC) {
        write.not_before = first_broken(model, model.streams.keys().copied());
    }
    Some(write)
}

/// Sets `OutOfSync` while a watch of the tree is broken. The rest of the status is unknown then.
pub(crate) fn plan_out_of_sync(view: View<'_>) -> Option<Write> {
    let model = view.model;
    first_broken(model, TREE).filter(|&at| at <= view.now)?;
    let config = model.config.as_ref().filter(|_| model.is_synced(Stream::Config))?;
    let (mut patch, stored) = (Patch::default(), &config.status.conditions);
    let mut wanted = stored.clone();
    wanted.retain(|condition| condition.r#type != OUT_OF_SYNC);
    wanted.extend(conditions::dated(vec![out_of_sync(view)?], stored, view.now));
    patch.set_list(("status", "conditions"), stored, &wanted);
    Write::patch(model, &Key::Config, &config.preconditions, patch)
}

fn first_broken(model: &Model, streams: impl IntoIterator<Item = Stream>) -> Option<Timestamp> {
    streams.into_iter().filter_map(|stream| model.streams.get(&stream)?.broken_from()).min()
}

/// Whether the next status write would change only the object counts, which are not urgent.
pub(crate) fn only_counts_differ(view: View<'_>) -> bool {
    let Some(config) = &view.model.config else {
        return false;
    };
    let uncounted = |status: &ResourceStatus| ResourceStatus {
        num_propagated_objects: None,
        num_source_objects: None,
        ..status.clone()
    };
    let (stored, wanted) = (&config.status, resources(view.model));
    (stored.resources.iter().map(uncounted)).eq(wanted.iter().map(uncounted))
        && stored.conditions == conditions(view, &stored.conditions)
}

fn resources(model: &Model) -> Vec<ResourceStatus> {
    let status = |api: &ApiKind, mode: Mode, objects: Option<&Store>| ResourceStatus {
        group: api.resource.group.clone(),
        version: api.resource.version.clone(),
        resource: api.resource.plural.clone(),
        mode,
        num_propagated_objects: objects.map(|objects| objects.copies),
        num_source_objects: objects.filter(|_| mode.propagates()).map(|o| o.sources),
    };
    let watched = model.kinds.iter().filter(|(_, kind)| kind.mode != Mode::Ignore);
    let watched = watched.map(|(_, k)| status(&k.api, k.mode, Some(&k.objects)));
    let ignored = (model.kinds.ignored.iter()).map(|api| status(api, Mode::Ignore, None));
    let mut all: Vec<ResourceStatus> = watched.chain(ignored).collect();
    all.sort_by(|a, b| (&a.group, &a.resource).cmp(&(&b.group, &b.resource)));
    all
}

fn conditions(view: View<'_>, stored: &[Condition]) -> Vec<Condition> {
    let found = [bad_configuration(view.model), out_of_sync(view), namespace_summary(view.model)];
    conditions::dated(found.into_iter().flatten().collect(), stored, view.now)
}

fn bad_configuration(model: &Model) -> Option<Condition> {
    let bad = |reason: &str, message: &str| conditions::holds("BadConfiguration", reason, message);
    if let Err(cause) = &model.config.as_ref()?.spec {
        let message = format!("The spec cannot be read, so no entry applies; correct it: {cause}");
        return Some(bad("Unknown", &message));
    }
    let mistakes = &model.kinds.mistakes;
    let reason = format!("{:?}", mistakes.first()?.reason);
    let messages = mistakes.iter().map(|mistake| mistake.message.clone());
    Some(bad(&reason, &examples(messages, mistakes.len(), "; ")))
}

fn out_of_sync(view: View<'_>) -> Option<Condition> {
    let mut causes: Vec<String> = (view.model.streams.iter())
        .filter_map(|(&stream, state)| match &state.health {
            Health::Stale(cause) => Some(format!(
                "{} are left alone until they can be watched again{}: {cause}",
                state.resource.group_resource(),
                WatchedKind::of(stream)
                    .and_then(|kind| kind.spec().while_broken)
                    .map(|it| format!(", and {it}"))
                    .unwrap_or_default()
            )),
            _ => None,
        })
        .collect();
    causes.sort();
    causes.extend(view.progress.marker_failure().map(|cause| {
        let namespace = &view.model.settings.namespace;
        format!("Nothing changes until Coppice can write its markers in {namespace:?}: {cause}")
    }));
    (!causes.is_empty()).then(|| conditions::holds(OUT_OF_SYNC, "Unknown", &causes.join("; ")))
}

/// Summarizes the namespaces' conditions, with one line for each type and reason. A halt sorts
/// first, and so becomes the summary's reason.
fn namespace_summary(model: &Model) -> Option<Condition> {
    let mut affected: BTreeMap<(&str, &str), Vec<&Name>> = BTreeMap::new();
    for node in model.forest.troubled().filter(|node| node.is_active()) {
        for condition in node.hierarchy.iter().flat_map(|h| &h.status.conditions) {
            let trouble = (condition.r#type.as_str(), condition.reason.as_str());
            affected.entry(trouble).or_default().push(&node.name);
        }
    }
    // Drop unknown types: anyone who may edit a HierarchyConfiguration can store one that is not
    // valid as the summary's reason.
    affected.retain(|(r#type, _), _| conditions::Type::ALL.iter().any(|t| t.name() == *r#type));

    let lines = affected.iter().map(|((r#type, reason), names)| {
        let shown = names.iter().take(NAMES_PER_REASON).map(|n| format!("{n:?}"));
        let noun = if names.len() == 1 { "namespace has" } else { "namespaces have" };
        let (count, names) = (names.len(), examples(shown, names.len(), ", "));
        format!("{count} {noun} {type} ({reason}): {names}")
    });
    let message = lines.collect::<Vec<_>>().join("; ");
    let (gravest, _) = affected.keys().next()?;
    Some(conditions::holds("NamespaceCondition", gravest, &message))
}
