//! The namespaces in which a RoleBinding names someone.

use std::collections::BTreeSet;

use coppice_api::Name;

use crate::state::{
    Model,
    objects::{Grantee, Object, Store},
};

pub(crate) fn namespaces_of(
    model: &Model,
    bindings: &Store,
    user: &str,
    groups: &[String],
) -> BTreeSet<Name> {
    let names = |source: &Object, grantees: &[Grantee]| {
        source.grantees.as_ref().is_some_and(|all| grantees.iter().any(|it| all.contain(it)))
    };
    let holds_one = |namespace: &Name, grantees: &[Grantee]| {
        bindings.held_in(namespace).any(|(name, binding)| {
            let source =
                binding.inherited_from().map_or(Some(binding), |from| bindings.source(from, name));
            source.is_some_and(|source| names(source, grantees))
        })
    };
    let caller =
        Vec::from_iter(groups.iter().map(|it| Grantee::group(it)).chain([Grantee::user(user)]));
    let sources = bindings.all_sources().filter(|(.., source)| names(source, &caller));

    let mut found = BTreeSet::new();
    for (home, ..) in sources {
        if !found.contains(home) {
            found.extend(model.forest.subtree(home));
        }
    }
    found.retain(|namespace| holds_one(namespace, &caller));
    let account = user.strip_prefix("system:serviceaccount:").and_then(|it| it.split_once(':'));
    let home = account.map(|(home, name)| (Name::from(home), Grantee::local_account(name)));
    found.extend(home.filter(|(home, account)| holds_one(home, &[*account])).map(|(home, _)| home));
    found
}
