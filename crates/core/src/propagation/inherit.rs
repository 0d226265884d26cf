//! The producer of copies: the highest eligible source among a namespace's ancestors wins.

use std::{cell::LazyCell, sync::Arc};

use coppice_api::{Mode, Name};

use super::{
    content::Content,
    eligibility::{Freeze, Offer},
    store::Object,
};
use crate::{
    conditions::Reason,
    config::Kind,
    forest::{Lineage, Node},
    hierarchy,
    model::Model,
};

/// An object that a namespace should hold.
pub(super) struct Wanted<'a> {
    pub content: &'a Arc<Content>,
    pub from: &'a Name,
    /// Whether it may take the place of a user's own object.
    pub overwrite: bool,
    /// Whether `content` is all of the source. If not, an existing copy stays as it is.
    pub is_whole: bool,
}

pub(super) fn wanted<'a>(
    model: &Model,
    kind: &'a Kind,
    lineage: &Lineage<'a>,
    name: &str,
    present: Option<&Object>,
) -> Option<Wanted<'a>> {
    let labels = LazyCell::new(|| hierarchy::labels(model, lineage));
    let held_from = present.and_then(Object::inherited_from);
    lineage.ancestors.iter().rev().find_map(|ancestor| {
        let offer = offer(kind, kind.objects.source(&ancestor.name, name)?)?;
        let reaches = (offer.freeze.is_none() || held_from == Some(&ancestor.name))
            && (offer.selector.selects_everything() || offer.selector.matches(&labels));
        reaches.then_some(Wanted {
            content: &offer.content,
            from: &ancestor.name,
            overwrite: offer.overwrite,
            is_whole: offer.freeze != Some(Freeze::Unreadable),
        })
    })
}

/// Why a namespace's own object reaches no new namespace, if its owner should hear of it.
pub(super) fn frozen(kind: &Kind, node: &Node, object: &Object) -> Option<(Reason, String)> {
    match offer(kind, object)?.freeze.as_ref()? {
        Freeze::InvalidSelector(why) => Some((Reason::InvalidSelector, why.clone())),
        Freeze::Unreadable => {
            Some((Reason::UnreadableSource, "It is nested too deeply to be copied".to_owned()))
        }
        Freeze::Redundant => None,
        // Finalizers are everywhere, and without children they cost nothing.
        Freeze::Finalizer if node.children.is_empty() => None,
        Freeze::Finalizer => {
            let why = "Objects with finalizers cannot be propagated";
            Some((Reason::HasFinalizer, why.to_owned()))
        }
    }
}

fn offer<'a>(kind: &Kind, object: &'a Object) -> Option<&'a Offer> {
    object.offer().filter(|offer| match kind.mode {
        Mode::Propagate => true,
        Mode::AllowPropagate => offer.opted_in,
        Mode::Remove | Mode::Ignore => false,
    })
}
