//! The watched kinds that a cluster need not serve, such as the Gateway API's. Discovery says
//! whether it does, and in which version.

use std::collections::BTreeMap;

use super::{Model, WatchedKind};

/// Where the discovery of one kind stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lookup {
    Due,
    Running,
    /// The kind is watched if it is served.
    Done,
}

/// The optional kinds that have been asked for.
pub(crate) type OptionalKinds = BTreeMap<WatchedKind, Lookup>;

impl WatchedKind {
    pub fn is_optional(self) -> bool {
        self == Self::GatewayClass || self != Self::Ingress && self.host_kind().is_some()
    }

    /// Returns the name that the kind's CRD has.
    pub fn definition_name(self) -> String {
        (self.spec().resource)().group_resource().to_string()
    }
}

impl Model {
    /// Whether it is known yet if the kind is served.
    pub fn has_looked_up(&self, kind: WatchedKind) -> bool {
        self.watches(kind) || self.optional.get(&kind) == Some(&Lookup::Done)
    }

    /// Whether a kind that is watched on demand has been listed, or is known not to be served.
    pub fn knows(&self, kind: WatchedKind) -> bool {
        self.has_looked_up(kind) && self.has_been_listed(kind.stream())
    }
}
