//! The warnings for a Tenant that is admitted, but will not do all that it seems to.

use coppice_api::tenant::{Isolation, TenantSpec};

use crate::{
    admission::context::{AdmissionContext, AdmissionResult, Subject},
    query::tenancy::lint,
    state::{WatchedKind, referents::Reference},
    types::{Outcome, Request, Verb},
};

/// How many references that the cache cannot resolve are looked up. The condition covers the rest.
const MAX_LOOKUPS: usize = 16;

impl AdmissionContext<'_> {
    pub(super) fn tenant_warnings(&self, spec: &TenantSpec) -> AdmissionResult<Vec<String>> {
        let model = self.model;
        let mut warnings = Vec::from_iter(self.isolation_warning(spec));
        if let Some(parent) = spec.parent.as_ref().filter(|it| model.tenants.entry(it).is_none()) {
            warnings.push(format!("Tenant {parent:?} does not exist, so this one waits for it"));
        }
        let references = Reference::all_in(spec).into_iter();
        for reference in
            references.filter(|it| !model.referents.resolve(it, spec)).take(MAX_LOOKUPS)
        {
            warnings
                .extend(self.is_missing(&reference, spec)?.then(|| lint::not_found(&reference)));
        }
        warnings.extend(lint::unmatched_owners(model, spec));
        let mut defaulted = spec.clone();
        defaulted.isolation.get_or_insert(model.options.default_isolation);
        warnings.extend(lint::ineffective(model, &defaulted));
        Ok(warnings)
    }

    fn isolation_warning(&self, spec: &TenantSpec) -> Option<String> {
        let outer = spec.parent.iter().flat_map(|parent| self.model.tenants.chain(parent));
        let inherited = outer.map(|tenant| tenant.isolation()).max().unwrap_or_default();
        match spec.isolation {
            Some(own) if own < inherited => Some(format!(
                "spec.isolation is {own}, but {inherited} holds, since a nested tenant is never looser than the one around it"
            )),
            None if inherited.max(self.model.options.default_isolation) == Isolation::None => {
                Some(format!(
                    "tenant {:?} has no spec.isolation, so its owners can take over the nodes; set it to Baseline, or to None to accept that",
                    self.metadata.name
                ))
            }
            _ => None,
        }
    }

    /// Looks an object up live, since its kind may not be watched yet. A failed lookup is no warning.
    fn is_missing(&self, reference: &Reference, spec: &TenantSpec) -> AdmissionResult<bool> {
        let Reference { kind, id } = reference;
        if *kind == WatchedKind::Node {
            let is_cached = self.model.watches(*kind) && self.model.is_synced(kind.stream());
            return Ok(is_cached || !self.nodes()?.resolve(reference, spec));
        }
        // The condition reports a selector that matches nothing, once the kind is watched.
        if reference.is_a_selector() {
            return Ok(self.model.knows(*kind));
        }
        let watched = self.model.resource(kind.stream()).cloned();
        let find = || Request {
            resource: watched.unwrap_or_else(|| (kind.spec().resource)().into()),
            namespace: id.namespace.clone(),
            verb: Verb::Find(id.name.clone()),
        };
        let outcome = self.send(Subject::Referent(reference.clone()), find)?;
        Ok(matches!(outcome, Outcome::Listed(_, found) if found.is_empty()))
    }
}
