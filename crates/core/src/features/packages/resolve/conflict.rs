//! Puts the obstacles to a Package's CRDs in words. A team is told of its own objects and installs,
//! and only how many the others have.

use coppice_api::{Name, package::Release};

use super::Setback;
use crate::{
    state::{
        Model,
        packages::{Bundle, InstallId, InstallState},
    },
    types::{
        ObjectId,
        conditions::{examples, quoted, shorten},
    },
};

/// This leaves room for the way out in a condition's message.
const MAX_CHARS: usize = 7_000;

pub(super) struct Conflict<'a> {
    pub bundle: &'a Bundle,
    pub obstacles: Vec<Obstacle<'a>>,
}

/// Why one CRD cannot be had.
pub(super) struct Obstacle<'a> {
    pub definition: &'a Name,
    /// The release that the cluster's CRD came from.
    pub origin: Option<Release>,
    pub changes: Vec<String>,
    pub causes: Vec<Cause<'a>>,
}

pub(super) enum Cause<'a> {
    /// Coppice did not make the CRD, which does not cover the Package's.
    Foreign,
    /// The CRD has the Package's own version, but has been changed since.
    Edited,
    Impossible(String),
    NameTaken {
        name: String,
        by: Name,
    },
    /// These installs hold the CRD, and ask for another schema.
    Holders(Vec<&'a InstallId>),
    Objects(Vec<(&'a ObjectId, &'a [String])>),
}

/// Whether the reader may learn what is in a namespace, or in none.
type Sees<'a> = &'a dyn Fn(Option<&Name>) -> bool;

impl Setback<'_> {
    /// Returns the state for an install in this namespace, or with `None` for an administrator.
    pub fn seen_from(&self, model: &Model, reader: Option<&Name>) -> InstallState {
        let is_below = |namespace: &Name| {
            let chain = model.forest.node(namespace).map(|node| model.forest.lineage(node));
            chain.is_some_and(|it| it.chain().any(|node| Some(&node.name) == reader))
        };
        match self {
            Self::State(state) => state.clone(),
            Self::Conflict(conflict) => {
                let sees =
                    |namespace: Option<&Name>| reader.is_none() || namespace.is_some_and(is_below);
                InstallState::Refused("Conflict", conflict.describe(&sees))
            }
        }
    }
}

impl Conflict<'_> {
    fn describe(&self, sees: Sees<'_>) -> String {
        let share = MAX_CHARS / self.obstacles.len().max(1);
        let each: Vec<String> = self.obstacles.iter().map(|it| it.describe(sees, share)).collect();
        format!("{} cannot have {}. {}", self.bundle.release, each.join("; nor "), self.way_out())
    }

    fn way_out(&self) -> String {
        let (package, version) = (self.bundle.release.package(), self.bundle.release.version());
        let mut steps: Vec<&str> = Vec::new();
        let causes = || self.obstacles.iter().flat_map(|it| &it.causes);
        for step in causes().map(Cause::way_out) {
            steps.extend((!steps.contains(&step)).then_some(step));
        }
        let mut text = format!("To go on, {}", steps.join(", and "));
        if causes().all(|it| matches!(it, Cause::Edited | Cause::Holders(_) | Cause::Objects(_))) {
            let mut origins = self.obstacles.iter().filter_map(|it| it.origin.as_ref());
            let earlier = origins.find(|it| it.package() == package && it.version() != version);
            let diff = earlier.map(|it| {
                format!("review `coppice package diff {package} {} {version}`, and ", it.version())
            });
            text += &format!(
                ". Or an administrator can {}run `coppice package approve {package} --version {version}`",
                diff.unwrap_or_default()
            );
        }
        text
    }
}

impl Obstacle<'_> {
    /// The changes are cut first, since `coppice package diff` lists them all.
    fn describe(&self, sees: Sees<'_>, max_chars: usize) -> String {
        let causes = Vec::from_iter(self.causes.iter().map(|it| it.describe(sees))).join(", and ");
        let origin = self.origin.as_ref().map(|release| format!(", now as {release} has it"));
        let head = shorten(
            &format!("CRD {}{}: {causes}", self.definition, origin.unwrap_or_default()),
            max_chars,
        );
        match examples(self.changes.iter().cloned(), self.changes.len(), "; ") {
            none if none.is_empty() => head,
            changes => {
                format!("{head} ({})", shorten(&changes, max_chars.saturating_sub(head.len())))
            }
        }
    }
}

impl Cause<'_> {
    fn describe(&self, sees: Sees<'_>) -> String {
        match self {
            Self::Foreign => "Coppice did not make it, and it lacks something".into(),
            Self::Edited => "it has been changed since, and lacks something".into(),
            Self::Impossible(why) => why.clone(),
            Self::NameTaken { name, by } => format!("CRD {by} has the name {}", quoted(name)),
            Self::Holders(all) => {
                let own = all.iter().filter(|it| sees(Some(&it.namespace)));
                let own = own.map(|it| format!("{}/{}", it.namespace, it.name));
                format!(
                    "it is held by installs that do not ask for this version: {}",
                    list(own, all.len())
                )
            }
            Self::Objects(all) => {
                let own = all.iter().filter(|(id, _)| sees(id.namespace.as_ref()));
                let own = own.map(|(id, harms)| format!("{id} {}", harms.join(" and ")));
                format!("stored objects would be harmed: {}", list(own, all.len()))
            }
        }
    }

    fn way_out(&self) -> &'static str {
        match self {
            Self::Foreign => "have an administrator upgrade the CRD that Coppice did not make",
            Self::Edited => "have the CRD changed back",
            Self::Impossible(_) => {
                "ask for another version, or delete every object and install of that kind first"
            }
            Self::NameTaken { .. } => {
                "have an administrator remove the other CRD, or publish this one under other names"
            }
            Self::Holders(_) => "have every install ask for the same version",
            Self::Objects(_) => "have those objects changed or deleted",
        }
    }
}

/// Lists the reader's own items, and counts the rest of `total`.
fn list(own: impl Iterator<Item = String>, total: usize) -> String {
    let own: Vec<String> = own.collect();
    let (count, named) = (own.len(), examples(own.iter().cloned(), own.len(), ", "));
    match (count, total.saturating_sub(count)) {
        (_, 0) => named,
        (0, others) => format!("{others} outside this subtree"),
        (_, others) => format!("{named}, and {others} outside this subtree"),
    }
}
