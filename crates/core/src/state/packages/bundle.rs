//! Validates a Package's contents, for both the publishing command and the controller.

use std::collections::BTreeMap;

use coppice_api::{
    Metadata, Name, Resource, Selector, SelectorError, StringMap, is_dns_subdomain, keys,
    package::{Installed, PackageSpec, Release, ReleaseError, UsedDefinition},
};
use serde_json::Value;

use super::{
    portable::{check_portable, home, make_portable},
    schema::Shape,
};
use crate::{
    json::{field, text},
    state::objects::{KnownKind, Level, Provider},
    types::{Digest, conditions::quoted},
};

/// The most bytes that a Package's objects may take as JSON. etcd stores no object above 1.5 MiB.
pub const MAX_SIZE: usize = 1 << 20;
/// The deepest nesting allowed in an object. It leaves room within the parser's limit for the
/// Package and the list around the object.
const MAX_LEVELS: usize = 100;

/// The validated contents of a Package.
#[derive(Debug)]
pub(crate) struct Bundle {
    pub release: Release,
    pub retain: bool,
    pub selector: Selector,
    pub definitions: BTreeMap<Name, Offered>,
    pub objects: BTreeMap<(KnownKind, Name), Value>,
    /// The `status.installed` that an install of this Package gets.
    pub record: Installed,
}

/// A CRD as a Package defines it.
#[derive(Debug)]
pub(crate) struct Offered {
    pub labels: StringMap,
    pub annotations: StringMap,
    pub shape: Shape,
}

/// The reason why a Package cannot be installed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PackageError {
    /// The package's name or version is not valid.
    #[error(transparent)]
    Release(#[from] ReleaseError),
    /// The namespace selector is not valid.
    #[error("the namespace selector is not valid: {0}")]
    Selector(#[from] SelectorError),
    /// The objects take this many bytes, which is more than [`MAX_SIZE`].
    #[error("the objects take {} KiB as JSON, and a package holds at most {} KiB; split it", .0.div_ceil(1024), MAX_SIZE / 1024)]
    TooLarge(usize),
    /// The package contains no CustomResourceDefinition.
    #[error("a package needs at least one CustomResourceDefinition")]
    NoDefinition,
    /// Some objects are not allowed. Each entry has an object's index, and a message that names it.
    #[error("{}", .0.iter().map(|(_, why)| why.as_str()).collect::<Vec<_>>().join("; "))]
    Objects(Vec<(usize, String)>),
}

/// Fails unless a Package with this spec could be installed.
pub fn check(spec: &PackageSpec) -> Result<(), PackageError> {
    Bundle::read(spec.clone()).map(drop)
}

impl Bundle {
    pub fn read(mut spec: PackageSpec) -> Result<Self, PackageError> {
        let release = Release::new(&spec.package, &spec.version)?;
        let home = home(&spec.objects);
        let misfits: Vec<Result<(), String>> =
            spec.objects.iter().map(|object| check_portable(object, home)).collect();
        make_portable(&mut spec.objects);
        let size = stored_size(&spec.objects);
        if size > MAX_SIZE {
            return Err(PackageError::TooLarge(size));
        }
        let mut bundle = Self {
            retain: spec.retain,
            selector: spec.namespace_selector.compile()?,
            definitions: BTreeMap::new(),
            objects: BTreeMap::new(),
            record: Installed {
                package: release.name(),
                digest: Digest::of(&spec.objects).in_full(),
                ..Installed::default()
            },
            release,
        };
        let mut refused = Vec::new();
        for (index, (object, misfit)) in spec.objects.into_iter().zip(misfits).enumerate() {
            let title = format!("{} {}", text(&object, "/kind"), quoted(name_of(&object)));
            refused.extend(
                bundle.add(object).and(misfit).err().map(|why| (index, format!("{title} {why}"))),
            );
        }
        match (refused.is_empty(), bundle.definitions.is_empty()) {
            (false, _) => Err(PackageError::Objects(refused)),
            (true, true) => Err(PackageError::NoDefinition),
            (true, false) => Ok(bundle),
        }
    }

    fn add(&mut self, object: Value) -> Result<(), String> {
        let is_a = |kind: &Resource| {
            (text(&object, "/apiVersion"), text(&object, "/kind"))
                == (&kind.api_version(), &kind.kind)
        };
        let Metadata { name, labels, annotations, .. } = field(&object, "metadata")
            .map_err(|error| format!("has metadata that cannot be read: {error}"))?;
        if name.is_empty() {
            return Err("has no name".into());
        }
        if is_deeper(&object, MAX_LEVELS) {
            return Err(format!("is nested more than {MAX_LEVELS} levels deep"));
        }
        let mut kinds = Provider::Package.kinds().iter().copied();
        let is_repeated = if is_a(&Resource::definitions()) {
            let shape = Shape::new(object.get("spec").cloned().unwrap_or_default());
            check_definition(&name, &shape)?;
            let versions = shape.served().map(str::to_owned).collect();
            self.record.definitions.push(UsedDefinition { name: name.clone(), versions });
            self.definitions.insert(name, Offered { labels, annotations, shape }).is_some()
        } else if let Some(kind) = kinds.find(|kind| is_a(&kind.resource())) {
            if Level::named(&name).is_some() || name.starts_with(keys::TENANT_OBJECT_PREFIX) {
                return Err("has a name that Coppice keeps for itself".into());
            }
            if (kind, name.as_str()) == (KnownKind::ServiceAccount, "default") {
                return Err("is one that every namespace has already".into());
            }
            self.record.objects.push(title(kind, &name));
            self.objects.insert((kind, name), object).is_some()
        } else {
            return Err(format!(
                "of {} cannot be in a package, which holds only v1 CustomResourceDefinitions, \
                 Deployments, ServiceAccounts, Roles, RoleBindings, ConfigMaps and Services",
                quoted(text(&object, "/apiVersion"))
            ));
        };
        if is_repeated { Err("is there twice".into()) } else { Ok(()) }
    }
}

/// Returns the size as stored. The API server escapes each `<`, `>` and `&` as six bytes.
fn stored_size(objects: &[Value]) -> usize {
    let json = serde_json::to_vec(objects).unwrap_or_default();
    json.len() + 5 * json.iter().filter(|byte| b"<>&".contains(byte)).count()
}

/// Returns `Kind/name`, which is how an install's status lists its controller's objects.
pub(crate) fn title(kind: KnownKind, name: &str) -> String {
    format!("{}/{name}", kind.resource().kind)
}

fn name_of(object: &Value) -> &str {
    text(object, "/metadata/name")
}

fn check_definition(name: &str, shape: &Shape) -> Result<(), &'static str> {
    let [group, plural, scope, conversion] =
        ["/group", "/names/plural", "/scope", "/conversion/strategy"]
            .map(|at| text(&shape.spec, at));
    if scope != "Namespaced" {
        Err("must have scope: Namespaced, since a team's objects must stay in its namespaces")
    } else if !["", "None"].contains(&conversion) {
        Err("has a conversion webhook, by which one team's controller would serve all")
    } else if !is_dns_subdomain(name) || name.split_once('.') != Some((plural, group)) {
        Err("must be named for its plural and its group")
    } else if keys::is_our_group(group) {
        Err("is in one of Coppice's own groups")
    } else if shape.served().next().is_none() {
        Err("serves no version")
    } else {
        Ok(())
    }
}

fn is_deeper(json: &Value, levels: usize) -> bool {
    match json {
        Value::Array(_) | Value::Object(_) if levels == 0 => true,
        Value::Array(items) => items.iter().any(|item| is_deeper(item, levels - 1)),
        Value::Object(fields) => fields.values().any(|value| is_deeper(value, levels - 1)),
        _ => false,
    }
}
