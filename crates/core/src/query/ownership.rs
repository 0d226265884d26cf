//! Whether a namespace is a team's, and so no place for a controller that has rights everywhere.

use coppice_api::{Name, keys};

use crate::{
    state::{
        Model,
        objects::{KnownKind, Level},
        packages::Outline,
    },
    types::Stream,
};

/// Returns how the tree gives a team access to the namespace, in words that follow "which".
pub(crate) fn is_in_a_team(model: &Model, name: &Name) -> Option<&'static str> {
    let node = model.forest.node(name)?;
    let namespace = node.namespace.as_ref()?;
    if namespace.tenant().is_some() || namespace.root_of().is_some() {
        return Some("is in a tenant");
    }
    (node.parent.is_some() || node.subnamespace_of().is_some()).then_some("has a parent")
}

/// Also returns the weaker signs, which only keep a controller from starting. The outer `None` means
/// that the RoleBindings are not known yet.
pub(crate) fn is_used_by_a_team(model: &Model, name: &Name) -> Option<Option<&'static str>> {
    let (kind, bindings) = model.kinds.find(KnownKind::RoleBinding)?;
    let node = model.forest.node(name);
    let has_editors = bindings.objects.held_in(name).any(|(_, binding)| {
        binding.holders.as_ref().is_some_and(|holders| holders.level == Level::Edit)
    });
    let is_asked_for = model.tenants.by_root.get(name).next().is_some()
        || node.is_some_and(|it| it.namespace.is_none() && !it.claimants.is_empty());
    let signs = [
        (node.is_some_and(|it| !it.children.is_empty()), "has children"),
        (has_editors, "has a RoleBinding to admin or edit"),
        (is_asked_for, "a Tenant or an anchor asks for"),
    ];
    let sign =
        is_in_a_team(model, name).or(signs.into_iter().find(|(holds, _)| *holds).map(|(_, it)| it));
    model.has_been_listed(Stream::Objects(kind)).then_some(sign)
}

/// Returns the shared Package whose controller runs in the namespace or, if that does not exist, is
/// to run there.
pub(crate) fn reserved_for<'a>(model: &'a Model, name: &Name) -> Option<&'a Outline> {
    let is_new = model.forest.namespace(name).is_none();
    let runs_there =
        |package: &Name| model.packages.bundle(package).is_some_and(|it| it.homes().contains(name));
    let mut hosted = model
        .packages
        .shared()
        .filter(|(package, _, it)| it.home() == Some(name) || runs_there(package));
    hosted
        .find(|(_, it, _)| is_new || it.has_finalizer(keys::INSTALL_FINALIZER))
        .map(|(.., outline)| outline)
}
