//! A collection that the caller may not read as a whole, and the parts that it is read in.

use coppice_api::{
    Name, Resource,
    json::{elements, text},
};
use coppice_client::{Action, Path};

use crate::{caller::Caller, failure::Result, history::Key, query::Query, visible::Visible};

/// What the parts of a collection are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Each part holds the objects of one namespace.
    Namespaced,
    /// Each part is one Namespace.
    Namespaces,
    /// Each part is one Tenant.
    Tenants,
}

pub(crate) struct Collection {
    pub resource: Resource,
    pub scope: Scope,
    pub query: Query,
}

/// Returns what the lists and watches share that can resume each other.
pub(crate) fn key(caller: &Caller, resource: &Resource, query: &Query) -> Key {
    let selectors = ["labelSelector", "fieldSelector"].map(|name| query.get(name));
    let text = format!("{:?}", (&resource.group, &resource.plural, selectors));
    blake3::keyed_hash(caller.session.id.as_bytes(), text.as_bytes())
}

impl Scope {
    /// Returns the scope of the two cluster-scoped kinds that can be read in parts.
    pub fn by_name(group: &str, plural: &str) -> Option<(Self, Resource)> {
        let all =
            [(Self::Namespaces, Resource::namespaces()), (Self::Tenants, Resource::tenants())];
        all.into_iter().find(|(_, it)| (&*it.group, &*it.plural) == (group, plural))
    }
}

impl Collection {
    /// Returns `None` for a resource that cannot be read in parts, such as Nodes.
    pub async fn find(
        caller: &Caller,
        mut resource: Resource,
        query: Query,
    ) -> Result<Option<Self>> {
        if let Some((scope, known)) = Scope::by_name(&resource.group, &resource.plural) {
            resource.kind = known.kind;
            return Ok(Some(Self { resource, scope, query }));
        }
        let discovery = caller.cluster.get(Path::of_version(&resource)).await?.unwrap_or_default();
        let mut served = elements(&discovery, "/resources").iter();
        let found = served.find(|it| text(it, "/name") == resource.plural);
        Ok(found.filter(|it| it.get("namespaced").is_some_and(|it| it == true)).map(|found| {
            resource.kind = text(found, "/kind").into();
            Self { resource, scope: Scope::Namespaced, query }
        }))
    }

    pub fn key(&self, caller: &Caller) -> Key {
        key(caller, &self.resource, &self.query)
    }

    /// Returns what the API server sorts a part's objects by, so `a-b/x` comes before `a/x`.
    pub fn order(&self, part: &str) -> String {
        if self.scope == Scope::Namespaced { format!("{part}/") } else { part.into() }
    }

    /// Returns the parts that are worth trying, in the API server's order.
    pub fn parts(&self, visible: &Visible) -> Vec<Name> {
        let (mut parts, field): (Vec<Name>, _) = match self.scope {
            Scope::Namespaced => (visible.namespaces().cloned().collect(), "metadata.namespace"),
            Scope::Namespaces => (visible.namespaces().cloned().collect(), "metadata.name"),
            Scope::Tenants => (visible.tenants.iter().cloned().collect(), "metadata.name"),
        };
        if let Some(only) = self.query.required(field) {
            parts.retain(|part| **part == *only);
        }
        parts.sort_by_cached_key(|part| self.order(part));
        parts
    }

    /// Returns the path of one part, with the caller's selectors.
    pub fn path(&self, part: &Name) -> Path {
        let namespace = (self.scope == Scope::Namespaced).then_some(part.as_str());
        self.select(Path::of(&self.resource, namespace), part)
    }

    pub fn select(&self, path: Path, part: &Name) -> Path {
        let by_name = (self.scope != Scope::Namespaced).then(|| format!("metadata.name={part}"));
        let fields =
            Vec::from_iter(by_name.as_deref().into_iter().chain(self.query.get("fieldSelector")));
        let path =
            if fields.is_empty() { path } else { path.with("fieldSelector", &fields.join(",")) };
        self.query.pass_on(["labelSelector", "includeObject"], path)
    }

    /// Returns what the API server authorizes when a part is read with this verb.
    pub fn action(&self, verb: &str, part: &Name) -> Action {
        let action = Action::new(verb, &self.resource.group_resource());
        match self.scope {
            Scope::Namespaced => action
                .in_namespace(part)
                .named(self.query.required("metadata.name").unwrap_or_default()),
            Scope::Namespaces => action.in_namespace(part).named(part),
            Scope::Tenants => action.named(part),
        }
    }
}
