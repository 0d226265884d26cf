//! Packages: many namespaces, one set of CRDs.
//!
//! Live installs are the truth. `resolve` works out from them, in one pass, a verdict for each
//! install and a target for each CRD, and asks `questions` where the watches do not say enough.
//! `definition` writes a CRD. Once its CRDs are in place, `status` records what an install holds,
//! and from that record alone `controller` and `access` produce the namespace's objects.

mod access;
mod bundle;
mod controller;
mod definition;
mod portable;
mod questions;
mod resolve;
mod schema;
mod status;
mod store;
mod stored;

use coppice_api::Name;

use crate::{
    forest::{Lineage, Node},
    model::Model,
    propagation::{ProvidedKind, Provision},
};
pub(crate) use access::{Holders, Level};
pub(crate) use bundle::{Bundle, title};
pub use bundle::{MAX_SIZE, PackageError, check};
pub(crate) use definition::plan_definition;
pub use portable::make_portable;
pub(crate) use questions::{Question, plan_question};
pub(crate) use resolve::{Resolution, resolve};
pub(crate) use status::{plan_install, plan_package};
pub(crate) use store::{Install, InstallId, PackageObject, Packages};
pub use stored::reopening;

/// The names of what the namespace should hold because of an install, there or above.
pub(crate) fn names(model: &Model, node: &Node, kind: ProvidedKind) -> Vec<Name> {
    if !model.packages.has_installs() {
        return Vec::new();
    }
    let mut names = controller::names(model, &node.name, kind);
    names.extend(access::names(model, &model.forest.lineage(node), kind));
    names
}

/// `None` for a name that no install has a use for.
pub(crate) fn provide(
    model: &Model,
    kind: ProvidedKind,
    lineage: &Lineage<'_>,
    name: &str,
) -> Option<Provision> {
    (access::provide(model, kind, lineage, name))
        .or_else(|| controller::provide(model, kind, lineage, name))
}
