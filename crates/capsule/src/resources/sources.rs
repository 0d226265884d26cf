//! Finds the objects that `namespacedItems` copy. Coppice names each source, where Capsule can
//! select them by label.

use std::collections::BTreeSet;

use coppice_api::json::{elements, text};
use serde_json::{Value, json};

use super::{is_resource, items::Target, labels, matcher};
use crate::{Object, name, references::Context, report::Remarks};

/// Returns the `apiVersion` and the kind of the objects that [`Existing::sources`] should have.
///
/// [`Existing::sources`]: crate::Existing::sources
pub fn source_kinds(objects: &[Object]) -> BTreeSet<(&str, &str)> {
    let resources = objects.iter().map(|it| &it.value).filter(|it| is_resource(it));
    let items = resources.flat_map(|it| elements(it, "/spec/resources"));
    let references = items.flat_map(|it| elements(it, "/namespacedItems"));
    let selective = references.filter(|it| text(it, "/name").is_empty());
    selective.map(|it| (text(it, "/apiVersion"), text(it, "/kind"))).collect()
}

impl Target<'_> {
    /// Returns a value for `copyFrom` for each object that the reference stands for.
    pub(super) fn sources(
        &self,
        reference: &Value,
        path: &str,
        remarks: &mut Remarks,
    ) -> Result<Vec<Value>, String> {
        if self.is_single {
            remarks.note(path, "left out; with the scope Tenant, Capsule does not copy it either");
            return Ok(Vec::new());
        }
        let literal = |it: &str| Context::literal(self.tenant).render(it);
        let mut reference = reference.clone();
        crate::references::map_strings(&mut reference, &literal, &literal)?;
        let [api_version, kind, given, named] =
            ["/apiVersion", "/kind", "/namespace", "/name"].map(|at| text(&reference, at));
        let namespace = self.namespace_of_source(given)?;
        let source = |name: &str| json!({"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name});
        if !named.is_empty() {
            return Ok(vec![source(named)]);
        }
        let matches = matcher(reference.get("selector"))?;
        let is_selected = |it: &&&Value| {
            ["/apiVersion", "/kind", "/metadata/namespace"].map(|at| text(it, at))
                == [api_version, kind, namespace]
                && matches(&labels(it))
        };
        let found = self.surroundings.objects.iter().filter(is_selected);
        let found = Vec::from_iter(found.map(|it| source(name(it))));
        if found.is_empty() && !self.surroundings.is_live {
            return Err("it selects nothing in these files; add its sources, or give a name".into());
        }
        remarks.note(path, "the objects that it selects now are copied, and no later one");
        Ok(found)
    }

    /// A team's TenantResource must not have the controller read from outside its tenant.
    fn namespace_of_source<'a>(&'a self, given: &'a str) -> Result<&'a str, String> {
        let is_member = self.surroundings.tenants.get(given) == Some(&Some(name(self.tenant)));
        match self.home {
            None if given.is_empty() => Err("it needs the namespace of its source".into()),
            None => Ok(given),
            Some(home) if given.is_empty() || given == home => Ok(home),
            Some(_) if is_member => Ok(given),
            Some(_) => Err(format!("namespace {given:?} is not known to be the tenant's")),
        }
    }
}
