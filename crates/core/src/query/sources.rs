//! Finds the source of each copy: the highest eligible source among a namespace's ancestors wins.

use std::{borrow::Cow, cell::LazyCell};

use coppice_api::{Mode, Name, keys, tenant::Isolation};

use super::{tenancy, tree};
use crate::{
    state::{
        Kind, Model,
        forest::{Lineage, Node},
        objects::{Class, Content, Exclusion, Freeze, Object, Offer, Provenance, Store},
    },
    types::conditions::Reason,
};

/// An object that a namespace should hold.
pub(crate) struct Wanted<'a> {
    pub content: Cow<'a, Content>,
    /// The source's namespace, if the object is a copy.
    pub from: Option<&'a Name>,
    /// Whether the object may overwrite a user's own object.
    pub overwrite: bool,
    /// Whether the whole source could be parsed. If not, an existing copy stays as it is.
    pub is_whole: bool,
}

/// Why a source does not propagate to a descendant.
#[derive(Clone, Copy)]
pub(crate) enum Bar<'a> {
    Excluded(Exclusion),
    /// The object is a package's, or is a tenant's and of a kind that stays in the root.
    Local,
    Mode,
    Frozen(&'a Freeze),
    Selector,
    /// The selector matches, but in the nested tenant with this root, whose owner chooses the names
    /// and labels.
    NestedTenant(&'a Node),
}

/// One kind's sources under one mode. Admission also uses it to test a proposed mode or source.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub mode: Mode,
    pub class: Class,
    pub objects: &'a Store,
    /// A namespace, and a proposed source to use in place of the one that is cached there.
    pub instead: Option<(&'a Name, &'a Object)>,
}

impl<'a> Sources<'a> {
    pub fn of(kind: &'a Kind) -> Self {
        Self { mode: kind.mode, class: kind.class, objects: &kind.objects, instead: None }
    }

    /// Returns the ancestors that have a source of this name, highest first, each with the source's
    /// offer or the reason why it does not propagate here.
    pub fn candidates(
        self,
        model: &Model,
        lineage: &Lineage<'a>,
        name: &str,
    ) -> impl Iterator<Item = (&'a Name, Result<&'a Offer, Bar<'a>>)> {
        let labels = LazyCell::new(|| tree::metadata(model, lineage).labels);
        let held_from = self.objects.get(&lineage.node.name, name).and_then(Object::inherited_from);
        // No source above a tenant's root may override that tenant's object.
        let tenant = tenancy::tenant_named_in(name);
        let root = lineage.ancestors.iter().position(|a| tenant.is_some() && a.root_of() == tenant);
        let ancestors = lineage.ancestors.iter().take(root.map_or(usize::MAX, |root| root + 1));
        ancestors.rev().filter_map(move |&ancestor| {
            let source = match self.instead {
                Some((namespace, source)) if *namespace == ancestor.name => source,
                _ => self.objects.source(&ancestor.name, name)?,
            };
            let verdict = offer(self.mode, source).and_then(|offer| match &offer.freeze {
                Some(freeze) if held_from != Some(&ancestor.name) => Err(Bar::Frozen(freeze)),
                _ if offer.selector.selects_everything() => Ok(offer),
                _ if !offer.selector.matches(&labels) => Err(Bar::Selector),
                _ => self
                    .border(model, lineage, ancestor, offer)
                    .map_or(Ok(offer), |it| Err(Bar::NestedTenant(it))),
            });
            Some((&ancestor.name, verdict))
        })
    }

    /// Returns the root of a nested tenant that a selective source in `home` does not enter.
    fn border(
        self,
        model: &Model,
        lineage: &Lineage<'a>,
        home: &Node,
        offer: &Offer,
    ) -> Option<&'a Node> {
        let below = lineage.chain().take_while(|node| node.name != home.name);
        let root = below.filter(|node| node.root_of().is_some()).last()?;
        let named = Vec::from_iter(
            offer.selector.demands().filter_map(|(key, _)| keys::tree_label_ancestor(key)),
        );
        let only_excludes = named.is_empty() && offer.selector.tests_only_the_tree();
        // Without a restriction, the nested tenant would be looser than the one around it.
        let enters = self.class == Class::Restriction
            || offer.enters_nested_tenants
            || only_excludes
            || named.contains(&&*root.name);
        let is_isolated =
            || tenancy::isolation(model, &tenancy::around_node(model, home)) > Isolation::None;
        (!enters && is_isolated()).then_some(root)
    }

    pub fn wanted(self, model: &Model, lineage: &Lineage<'a>, name: &str) -> Option<Wanted<'a>> {
        let mut candidates = self.candidates(model, lineage, name);
        let (from, offer) = candidates.find_map(|(from, verdict)| Some((from, verdict.ok()?)))?;
        // A team may not replace what its own Tenant asks for.
        let present = || self.objects.get(&lineage.node.name, name);
        let may_replace = || {
            let mut below = lineage.chain().take_while(|node| node.name != *from);
            !present().is_some_and(Object::is_from_a_template)
                || below.any(|node| node.root_of().is_some())
        };
        Some(Wanted {
            content: Cow::Borrowed(&offer.content),
            from: Some(from),
            overwrite: offer.overwrite && may_replace(),
            is_whole: offer.freeze != Some(Freeze::Unreadable),
        })
    }

    /// Whether the namespace should hold a copy of this name.
    pub fn reach(self, model: &Model, lineage: &Lineage<'a>, name: &str) -> bool {
        self.wanted(model, lineage, name).is_some()
    }

    /// Whether a user's own object blocks a source that does not ask to overwrite it.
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

/// Returns why a source is frozen, if that is worth reporting in a condition.
pub(crate) fn frozen(kind: &Kind, node: &Node, object: &Object) -> Option<(Reason, String)> {
    match offer(kind.mode, object).ok()?.freeze.as_ref()? {
        Freeze::InvalidSelector(why) => Some((Reason::InvalidSelector, why.clone())),
        Freeze::Unreadable => {
            Some((Reason::UnreadableSource, "It is nested too deeply to be copied".to_owned()))
        }
        // Rancher's label is common, so report only restrictions, whose absence would go unnoticed.
        Freeze::Rancher if kind.class == Class::Restriction && !node.children.is_empty() => {
            let why = "It has Rancher's label cattle.io/creator=norman";
            Some((Reason::CreatedByRancher, why.to_owned()))
        }
        Freeze::Redundant | Freeze::Rancher => None,
        // Finalizers are common, and freezing has no effect in a namespace without children.
        Freeze::Finalizer if node.children.is_empty() => None,
        Freeze::Finalizer => {
            let why = "Objects with finalizers cannot be propagated";
            Some((Reason::HasFinalizer, why.to_owned()))
        }
    }
}

pub(crate) fn offer(mode: Mode, object: &Object) -> Result<&Offer, Bar<'_>> {
    let offer = object.offer().ok_or(match object.provenance {
        Provenance::Source(Err(exclusion)) => Bar::Excluded(exclusion),
        _ => Bar::Local,
    })?;
    let is_allowed = match mode {
        Mode::Propagate => true,
        Mode::AllowPropagate => offer.opted_in,
        Mode::Remove | Mode::Ignore => offer.is_provided,
    };
    is_allowed.then_some(offer).ok_or(Bar::Mode)
}
