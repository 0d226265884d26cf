//! The admission rules for the HNCConfiguration.

use std::sync::Arc;

use coppice_api::{ConfigSpec, Mode};

use super::{
    Admitted,
    context::{AdmissionContext, AdmissionResult, deny, refuse_invalid},
    moves::overwrite_message,
};
use crate::{query::sources::Sources, state::ApiKind, state::objects::Class};

pub(super) fn validate(context: &AdmissionContext<'_>) -> AdmissionResult {
    let [old, new]: [ConfigSpec; 2] = context.specs();
    let catalog = context.catalog()?;
    let (before, after) = (catalog.resolve(&old.resources), catalog.resolve(&new.resources));

    // An entry that was already invalid, for example because its CRD is gone, must not block edits.
    let mut excused: Vec<_> = before.mistakes.iter().map(|mistake| &mistake.message).collect();
    let causes = after.mistakes.iter().filter_map(|mistake| {
        if let Some(index) = excused.iter().position(|&message| *message == mistake.message) {
            excused.swap_remove(index);
            return None;
        }
        Some((format!("spec.resources[{}]", mistake.entry), mistake.message.clone()))
    });
    refuse_invalid(causes.collect())?;

    for (kind, mode) in &after.kinds {
        let earlier = before.kinds.iter().find(|(other, _)| other == kind);
        let earlier = earlier.map_or(Mode::Ignore, |(_, mode)| *mode);
        if mode.propagates() && earlier != *mode && earlier != Mode::Propagate {
            refuse_collisions(context, kind, earlier, *mode)?;
        }
    }
    Ok(Admitted::default())
}

fn refuse_collisions(
    context: &AdmissionContext<'_>,
    kind: &Arc<ApiKind>,
    from: Mode,
    to: Mode,
) -> AdmissionResult<()> {
    let (model, objects) = (context.model, context.objects(kind)?);
    let class = Class::of(&kind.resource);
    let [before, after] = [from, to].map(|mode| Sources { mode, class, objects, instead: None });
    let resource = kind.resource.group_resource();
    let mut collisions = Vec::new();
    for node in model.forest.nodes().filter(|node| node.is_active() && node.parent.is_some()) {
        let lineage = model.forest.lineage(node);
        let new = (objects.source_names(&node.name)).filter(|name| {
            after.collides(model, &lineage, name) && !before.collides(model, &lineage, name)
        });
        collisions.extend(new.map(|name| format!("{resource}/{name} in {:?}", node.name)));
    }
    if collisions.is_empty() {
        return Ok(());
    }
    collisions.sort();
    let (what, total) =
        (format!("{to:?} for {resource} would overwrite these objects"), collisions.len());
    deny(409, overwrite_message(&what, collisions.into_iter(), total))
}
