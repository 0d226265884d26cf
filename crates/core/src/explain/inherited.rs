//! Explains copies, users' own objects, and why a source does not reach a namespace.

use coppice_api::{Mode, Name, keys};

use super::{Case, Cause, Explanation};
use crate::{
    query::sources::Bar,
    state::objects::{Exclusion, Freeze, Object, Offer},
    types::conditions::examples,
};

impl Case<'_> {
    pub(super) fn inheritance(&self) -> Explanation {
        let candidates: Vec<_> =
            self.sources.candidates(self.model, &self.lineage, &self.inquiry.name).collect();
        let mut reaching =
            candidates.iter().filter_map(|(from, verdict)| Some((*from, verdict.ok()?)));
        let mut barred =
            candidates.iter().filter_map(|(from, verdict)| Some(self.bar(from, verdict.err()?)));
        let held_from = self.present.and_then(Object::inherited_from);

        let found = match (held_from, reaching.next()) {
            (Some(from), _) if self.inquiry.closed.contains(from) => self
                .copy(from)
                .and(["You may not read its source, so whether it is up to date is unknown."
                    .to_owned()]),
            (_, Some((from, offer))) => self.arrival(from, offer),
            (Some(from), None) => self.leftover(from),
            (None, None) if self.present.is_some() => self.own(),
            // The user most likely means the nearest source.
            (None, None) => barred.next_back().unwrap_or_else(|| self.no_source()),
        };
        let shadowed = reaching.map(|(lower, _)| {
            format!("That shadows the one in {lower:?}, since the highest source wins.")
        });
        found.and(shadowed).and(barred.flat_map(|other| other.reasons))
    }

    pub(super) fn own(&self) -> Explanation {
        Explanation::new(Cause::Own, "It is the namespace's own object; Coppice did not make it.")
            .unless("Edit or delete it here.")
    }

    fn copy(&self, from: &Name) -> Explanation {
        let instead = self.selectors(from).map_or("", |_| ", in place of its other selector");
        let remedy = format!(
            "Edit or delete it in {from:?}, or leave this namespace out with the annotation {} there{instead}.",
            keys::TREE_SELECT
        );
        let found = Explanation::new(Cause::Copy, format!("It is a copy of the one in {from:?}."));
        let found = Explanation { path: self.path_from(from), ..found };
        match self.tenant_behind(from) {
            Some(tenant) => found.overruled_by(tenant),
            None => found.and(self.selected(from)).unless(remedy),
        }
    }

    fn selected(&self, from: &Name) -> Option<String> {
        Some(format!("The source selects this namespace with {}.", self.selectors(from)?))
    }

    /// Explains an object whose source reaches the namespace.
    fn arrival(&self, from: &Name, offer: &Offer) -> Explanation {
        let source = self.sources.objects.source(from, &self.inquiry.name);
        let due = |reason: String| Explanation {
            path: self.path_from(from),
            ..Explanation::new(Cause::Pending, reason)
        };
        match self.present {
            None if self.inquiry.closed.contains(&self.inquiry.namespace) => Explanation {
                cause: Cause::Unknown,
                ..due(format!(
                    "The one in {from:?} reaches this namespace, unless that has its own."
                ))
            },
            None => {
                due(format!("The one in {from:?} should be copied here.")).and(self.selected(from))
            }
            Some(own) if !own.is_copy() && offer.overwrite => due(format!(
                "It is the namespace's own object, and the one in {from:?} asks to overwrite it."
            )),
            Some(own) if !own.is_copy() => Explanation {
                cause: Cause::Collision,
                ..due(format!(
                    "It is the namespace's own object, and keeps out the one in {from:?}."
                ))
                .unless(format!(
                    "Rename or delete either, or annotate the one in {from:?} with {}=true.",
                    keys::OVERWRITE
                ))
            },
            // Without the controller's flags, a label that they exclude from copies would look like
            // a difference, so the contents are not compared.
            Some(copy) if copy.inherited_from() == Some(from) && !self.inquiry.knows_modes => {
                self.copy(from)
            }
            Some(copy) if source.is_some_and(|source| copy.mirrors(source)) => {
                let frozen = offer.freeze.iter().map(|_| {
                    "The source is frozen: it keeps this copy, and gets no new one.".to_owned()
                });
                self.copy(from).and(frozen)
            }
            Some(_) => due(format!("It is a copy, and differs from its source in {from:?}.")),
        }
    }

    /// Explains a copy whose source no longer reaches the namespace.
    fn leftover(&self, from: &Name) -> Explanation {
        let found = Explanation::new(
            Cause::Pending,
            format!("It is a copy from {from:?}, and no source reaches this namespace any more."),
        );
        let other = match self.lineage.top().awaited_parent() {
            _ if self.sources.mode == Mode::Ignore => Explanation::new(
                Cause::Mode,
                format!("Coppice ignores {}, so it neither updates nor deletes it.", self.plural()),
            )
            .unless("Delete it yourself, or give the kind a mode."),
            Some(parent) => Explanation::new(
                Cause::Halt,
                format!("It stays while the tree waits for {parent:?} to be restored."),
            )
            .unless(format!(
                "Restore that parent, or remove the annotation {} from {:?}.",
                keys::EXPECTED_PARENT,
                self.lineage.top().name
            )),
            None if self.present.is_some_and(|it| it.terminating) => {
                Explanation::new(Cause::Finalizer, "It has been deleted, and a finalizer holds it.")
                    .unless("Remove the finalizer.")
            }
            None => return found,
        };
        found.overruled_by(other)
    }

    fn no_source(&self) -> Explanation {
        let (here, ancestors) = (&self.inquiry.namespace, &self.lineage.ancestors);
        let (closed, open): (Vec<&Name>, Vec<&Name>) = ancestors
            .iter()
            .rev()
            .map(|node| &node.name)
            .partition(|name| self.inquiry.closed.contains(*name));
        let list = |names: &[&Name]| {
            examples(names.iter().map(|name| format!("{name:?}")), names.len(), ", ")
        };
        let found = match (open.is_empty(), closed.is_empty()) {
            (true, true) => {
                return Explanation::new(Cause::NoSource, format!("Namespace {here:?} has no parent to inherit it from."))
                    .unless(format!("Create it here, or give the namespace a parent: `kubectl hns set {here} --parent PARENT`."));
            }
            (false, true) => Explanation::new(
                Cause::NoSource,
                format!("No ancestor has one of its own: {}.", list(&open)),
            ),
            _ => Explanation::new(
                Cause::Unknown,
                format!(
                    "No ancestor that you can read has one of its own, but you may not look in {}.",
                    list(&closed)
                ),
            ),
        };
        match self.sources.mode.propagates() {
            true => found.unless("Create it here, or in an ancestor."),
            false => found.unless(format!(
                "Create it here; or in an ancestor, and {}",
                self.propagate_kind()
            )),
        }
    }

    fn propagate_kind(&self) -> String {
        let resource = &self.inquiry.kind.resource;
        let group = Name::non_empty(&resource.group).map(|group| format!(" --group {group}"));
        let force = if self.sources.mode == Mode::Ignore { " --force" } else { "" };
        format!(
            "run `kubectl hns config set-resource {}{} --mode Propagate{force}`.",
            resource.plural,
            group.unwrap_or_default()
        )
    }

    fn bar(&self, from: &Name, bar: Bar<'_>) -> Explanation {
        let (plural, mode) = (self.plural(), self.sources.mode);
        let create = || "Create one here.".to_owned();
        let (cause, why, remedy) = match bar {
            Bar::Mode if mode == Mode::AllowPropagate => (
                Cause::Mode,
                format!("{plural} are in mode AllowPropagate, and it has not opted in"),
                format!("Annotate it with {}=true, or with a selector.", keys::ALL),
            ),
            Bar::Mode => (
                Cause::Mode,
                format!("{plural} are in mode {mode:?}"),
                format!("As an administrator, {}", self.propagate_kind()),
            ),
            Bar::Selector => (
                Cause::Selector,
                format!(
                    "it does not select this namespace with {}",
                    self.selectors(from).unwrap_or_default()
                ),
                "Change that annotation, or the labels or the parent of this namespace.".to_owned(),
            ),
            Bar::NestedTenant(root) => (
                Cause::Selector,
                format!(
                    "it selects with {}, and under isolation a selector does not enter the nested tenant {:?}",
                    self.selectors(from).unwrap_or_default(),
                    root.root_of().unwrap_or_default()
                ),
                format!("Annotate it with {}=true.", keys::NESTED_TENANTS),
            ),
            Bar::Local => (
                Cause::Exclusion,
                "a tenant or a package provides it for that namespace alone".into(),
                create(),
            ),
            Bar::Excluded(exclusion) => {
                let (why, remedy) = match exclusion {
                    Exclusion::Template => (
                        "it comes from a Tenant's spec.objects".into(),
                        "select the namespace in that entry's namespaceSelector".into(),
                    ),
                    Exclusion::BelongsToItsNamespace => (
                        "Kubernetes, Helm, Istio, OpenShift or a shared package makes it for that namespace alone"
                            .into(),
                        create(),
                    ),
                    Exclusion::Terminating => {
                        ("it is being deleted".into(), "Create it again once it has gone.".into())
                    }
                    Exclusion::OpenShift => (
                        "it has the annotation openshift.io/description".into(),
                        "Remove that annotation.".into(),
                    ),
                    Exclusion::Rancher => {
                        ("Rancher has made it, and decides where it belongs".into(), create())
                    }
                    Exclusion::Label => (
                        "it has a label that the controller's --nopropagation-label names".into(),
                        "Remove that label.".into(),
                    ),
                    Exclusion::OptedOut => (
                        format!("it has the annotation {}", keys::NONE),
                        "Remove that annotation.".into(),
                    ),
                };
                (Cause::Exclusion, why, remedy)
            }
            Bar::Frozen(Freeze::Finalizer) => {
                (Cause::Finalizer, "it has a finalizer".into(), "Remove its finalizers.".into())
            }
            Bar::Frozen(Freeze::InvalidSelector(why)) => {
                (Cause::Frozen, why.clone(), "Correct that annotation.".into())
            }
            Bar::Frozen(Freeze::Unreadable) => (
                Cause::Frozen,
                "it is nested too deeply".into(),
                "Give it fewer than 128 levels.".into(),
            ),
            Bar::Frozen(Freeze::Rancher) => (
                Cause::Frozen,
                "it has Rancher's label cattle.io/creator=norman".into(),
                format!("Annotate it with {}=true.", keys::ALL),
            ),
            Bar::Frozen(Freeze::Redundant) => {
                (Cause::Frozen, "Kubernetes puts the same in every namespace".into(), create())
            }
        };
        let found =
            Explanation::new(cause, format!("The one in {from:?} is not copied here: {why}."))
                .unless(remedy);
        Explanation { path: self.path_from(from), ..found }
    }
}
