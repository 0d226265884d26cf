//! The producer of copies: the highest eligible source among a namespace's ancestors wins.

use std::{borrow::Cow, cell::LazyCell};

use coppice_api::{Mode, Name};

use super::{
    content::Content,
    eligibility::{Freeze, Offer},
    store::{Object, Store},
};
use crate::{
    conditions::Reason,
    config::Kind,
    forest::{Lineage, Node},
    hierarchy,
    model::Model,
    tenants,
};

/// An object that a namespace should hold.
pub(super) struct Wanted<'a> {
    pub content: Cow<'a, Content>,
    /// The namespace of its source, if it is a copy.
    pub from: Option<&'a Name>,
    /// Whether it may take the place of a user's own object.
    pub overwrite: bool,
    /// Whether `content` is all of the source. If not, an existing copy stays as it is.
    pub is_whole: bool,
}

/// One kind's sources under one mode. Admission asks about modes and sources that are not yet so.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub mode: Mode,
    pub objects: &'a Store,
    /// What to take this namespace to hold, in place of what it does.
    pub instead: Option<(&'a Name, &'a Object)>,
}

impl<'a> Sources<'a> {
    pub fn of(kind: &'a Kind) -> Self {
        Self { mode: kind.mode, objects: &kind.objects, instead: None }
    }

    pub(super) fn wanted(
        self,
        model: &Model,
        lineage: &Lineage<'a>,
        name: &str,
    ) -> Option<Wanted<'a>> {
        let labels = LazyCell::new(|| hierarchy::metadata(model, lineage).labels);
        let held_from = self.objects.get(&lineage.node.name, name).and_then(Object::inherited_from);
        // Nothing from further up takes the place of a tenant's object.
        let tenant = tenants::tenant_named_in(name);
        let root = lineage.ancestors.iter().position(|a| tenant.is_some() && a.root_of() == tenant);
        lineage.ancestors.iter().take(root.map_or(usize::MAX, |root| root + 1)).rev().find_map(
            |ancestor| {
                let source = match self.instead {
                    Some((namespace, source)) if *namespace == ancestor.name => source,
                    _ => self.objects.source(&ancestor.name, name)?,
                };
                let offer = offer(self.mode, source)?;
                let reaches = (offer.freeze.is_none() || held_from == Some(&ancestor.name))
                    && (offer.selector.selects_everything() || offer.selector.matches(&labels));
                reaches.then_some(Wanted {
                    content: Cow::Borrowed(&offer.content),
                    from: Some(&ancestor.name),
                    overwrite: offer.overwrite,
                    is_whole: offer.freeze != Some(Freeze::Unreadable),
                })
            },
        )
    }

    /// Whether the namespace should hold a copy of this name.
    pub fn reach(self, model: &Model, lineage: &Lineage<'a>, name: &str) -> bool {
        self.wanted(model, lineage, name).is_some()
    }

    /// Whether a user's own object is in the way of a source that does not ask to replace it.
    pub fn collides(self, model: &Model, lineage: &Lineage<'a>, name: &str) -> bool {
        self.objects.source(&lineage.node.name, name).is_some()
            && self.wanted(model, lineage, name).is_some_and(|wanted| !wanted.overwrite)
    }

    /// Whether `copy` is what the namespace should hold under this name.
    pub fn would_write(
        self,
        model: &Model,
        lineage: &Lineage<'a>,
        name: &str,
        copy: &Object,
    ) -> bool {
        self.wanted(model, lineage, name).is_some_and(|wanted| copy.is_copy_of(&wanted.content))
    }
}

/// Why a namespace's own object reaches no new namespace, if its owner should hear of it.
pub(super) fn frozen(kind: &Kind, node: &Node, object: &Object) -> Option<(Reason, String)> {
    match offer(kind.mode, object)?.freeze.as_ref()? {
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

fn offer(mode: Mode, object: &Object) -> Option<&Offer> {
    object.offer().filter(|offer| match mode {
        Mode::Propagate => true,
        Mode::AllowPropagate => offer.opted_in,
        Mode::Remove | Mode::Ignore => offer.is_provided,
    })
}
