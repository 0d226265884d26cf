//! Whose turns a job takes.

use std::sync::Arc;

use coppice_api::Name;

use super::Engine;
use crate::{
    plan::Key,
    query::{team, tenancy},
    state::{Model, forest::Node},
};

/// Turns are shared at this many levels of a team's tree, and below that by namespace.
const LEVELS: usize = 4;

/// Where a change came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    /// A list, or a change of configuration.
    Resync,
    /// An administrator's change, or one that concerns no team in particular.
    Cluster,
    Namespace(Name),
    Tenant(Name),
}

impl From<&Name> for Flow {
    fn from(namespace: &Name) -> Self {
        Self::Namespace(namespace.clone())
    }
}

/// The root of a top-level team, and then the namespaces down to the one that a change came from.
/// It is empty for work that is no team's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Share(pub Arc<[Name]>);

impl Share {
    pub fn team(&self) -> Name {
        self.0.first().cloned().unwrap_or_default()
    }

    /// A namespace that does not exist yet counts as being below the parent that asks for it.
    fn of(model: &Model, name: &Name) -> Self {
        let node = model.forest.node(name);
        let host = || {
            let tenant = model.tenants.by_root.get(name).find_map(|it| model.tenants.get(it))?;
            tenancy::root_of(model, tenant.spec.parent.as_ref()?)
        };
        let claimant = || model.forest.node(node?.claimants.first()?);
        let nearest: Option<&Node> =
            node.filter(|it| it.namespace.is_some()).or_else(claimant).or_else(host);
        let chain = nearest.map(|it| team::chain(model, it)).unwrap_or_default();
        let above = chain.iter().rev().map(|it| &it.name).filter(|&it| it != name).take(LEVELS);
        Self(above.chain([name]).cloned().collect())
    }
}

/// The last share that was worked out, since one change marks many keys in a row.
#[derive(Debug, Default)]
pub(super) struct LastShare {
    origin: Name,
    forest_edits: u64,
    whole: Share,
    team_alone: Share,
}

impl Engine {
    /// Returns the share of a key that is marked for `flow`. Work that comes from no team is charged
    /// to the team that it is for.
    pub(super) fn share(&mut self, key: &Key, flow: &Flow) -> Share {
        let model = &self.model;
        let root = |tenant: &Name| {
            model.tenants.get(tenant).map_or(tenant.clone(), |it| it.root().clone())
        };
        let origin = match (flow, key) {
            (Flow::Namespace(name), _) => name.clone(),
            (Flow::Tenant(tenant), _) | (_, Key::Tenant(tenant)) => root(tenant),
            (_, Key::Namespace(name)) => name.clone(),
            _ => key.id().namespace.unwrap_or_default(),
        };
        if origin.is_empty() {
            return Share::default();
        }
        let (last, forest_edits) = (&mut self.last_share, model.forest.edits());
        if (&last.origin, last.forest_edits) != (&origin, forest_edits) {
            let whole = Share::of(model, &origin);
            if whole.team() != last.team_alone.team() {
                last.team_alone = Share([whole.team()].into());
            }
            (last.origin, last.forest_edits, last.whole) = (origin, forest_edits, whole);
        }
        match flow {
            Flow::Namespace(_) | Flow::Tenant(_) => last.whole.clone(),
            Flow::Resync | Flow::Cluster => last.team_alone.clone(),
        }
    }
}
