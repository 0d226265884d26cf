//! Validates a Package's contents, for both the publishing command and the controller.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use coppice_api::{
    Metadata, Name, Resource, SelectorError, StringMap, is_dns_subdomain, is_path_segment, keys,
    package::{Installed, PackageSpec, Release, ReleaseError, UsedDefinition},
};
use serde_json::{Value, json};

use super::{
    portable::{check_portable, home, make_portable},
    schema::Shape,
    shared,
};
use crate::{
    json::{field, text},
    state::{
        applied::Manifest,
        objects::{KnownKind, Level, Provider},
    },
    types::{Digest, conditions::quoted},
};

/// The most bytes that a Package's objects may take as JSON.
pub const MAX_SIZE: usize = 16 << 20;
/// etcd stores no larger object.
const MAX_OBJECT_SIZE: usize = 3 << 19;
/// The deepest nesting allowed in an object. It leaves room within the parser's limit for the
/// Package and the list around the object.
const MAX_LEVELS: usize = 100;

/// The validated contents of a Package.
#[derive(Debug)]
pub(crate) struct Bundle {
    pub release: Release,
    pub retain: bool,
    pub definitions: BTreeMap<Name, Offered>,
    /// The controller that each install gets, unless the package is shared.
    pub objects: BTreeMap<(KnownKind, Name), Value>,
    /// The namespace of the controller, if the package is shared.
    pub home: Option<Name>,
    /// The objects of that controller, its Namespace among them.
    pub manifests: Vec<Arc<Manifest>>,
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
    #[error("the objects take {} KiB as JSON, and a package holds at most {} MiB; split it", .0.div_ceil(1024), MAX_SIZE >> 20)]
    TooLarge(usize),
    /// The package contains no CustomResourceDefinition.
    #[error("a package needs at least one CustomResourceDefinition")]
    NoDefinition,
    /// Some objects are not allowed. Each entry has an object's index, and a message that names it.
    #[error("{}", .0.iter().map(|(_, why)| why.as_str()).collect::<Vec<_>>().join("; "))]
    Objects(Vec<(usize, String)>),
    /// The PackageParts do not hold a list of manifests, for this reason.
    #[error("its parts cannot be read: {0}")]
    Parts(String),
}

/// Fails unless a Package with this spec could be installed.
pub fn check(spec: &PackageSpec) -> Result<(), PackageError> {
    Bundle::read(spec.clone()).map(drop)
}

impl Bundle {
    pub fn read(mut spec: PackageSpec) -> Result<Self, PackageError> {
        let release = Release::new(&spec.package, &spec.version)?;
        spec.namespace_selector.compile()?;
        let mut misfits = Vec::new();
        if spec.shared.is_none() {
            let home = home(&spec.objects);
            misfits.extend(spec.objects.iter().map(|object| check_portable(object, home)));
            make_portable(&mut spec.objects);
        }
        let size = stored_size(&spec.objects);
        if size > MAX_SIZE {
            return Err(PackageError::TooLarge(size));
        }
        let digest = match &spec.content {
            Some(content) => Digest::of(&content.parts),
            None => Digest::of(&spec.objects),
        };
        let record =
            Installed { package: release.name(), digest: digest.in_full(), ..Installed::default() };
        let mut bundle = Self {
            retain: spec.retain,
            definitions: BTreeMap::new(),
            objects: BTreeMap::new(),
            home: spec.shared.map(|shared| shared.namespace),
            manifests: Vec::new(),
            record,
            release,
        };
        if let Some(home) = &bundle.home {
            shared::normalize(&mut spec.objects, home);
        }
        let (mut refused, mut misfits) = (Vec::new(), misfits.into_iter());
        for (index, object) in spec.objects.into_iter().enumerate().filter(|(_, it)| !it.is_null())
        {
            let title =
                format!("{} {}", text(&object, "/kind"), quoted(text(&object, "/metadata/name")));
            let verdict = bundle.add(object).and(misfits.next().unwrap_or(Ok(())));
            refused.extend(verdict.err().map(|why| (index, format!("{title} {why}"))));
        }
        if let Some(home) = bundle.home.clone() {
            // This fails only if the release has its own Namespace, which then stands.
            let _ = bundle
                .add(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home}}));
        }
        match (refused.is_empty(), bundle.definitions.is_empty()) {
            (false, _) => Err(PackageError::Objects(refused)),
            (true, true) => Err(PackageError::NoDefinition),
            (true, false) => Ok(bundle),
        }
    }

    /// Returns the namespaces in which a Pod could get the rights of a shared controller.
    pub fn homes(&self) -> BTreeSet<&Name> {
        let can_act = |it: &&Arc<Manifest>| it.is_a("", "ServiceAccount") || it.is_a_workload();
        self.home
            .iter()
            .chain(self.manifests.iter().filter(can_act).map(|it| &it.namespace))
            .collect()
    }

    /// Returns every CRD with its served versions. A record has only the namespaced ones.
    pub fn index(&self) -> Vec<UsedDefinition> {
        self.definitions.iter().map(|(name, offered)| used(name, &offered.shape)).collect()
    }

    fn add(&mut self, mut object: Value) -> Result<(), String> {
        let [api_version, kind] = ["/apiVersion", "/kind"].map(|at| text(&object, at).to_owned());
        let is_a = |it: &Resource| it.api_version() == api_version && it.kind == kind;
        let Metadata { name, labels, annotations, .. } = field(&object, "metadata")
            .map_err(|error| format!("has metadata that cannot be read: {error}"))?;
        if name.is_empty() {
            return Err("has no name".into());
        }
        if is_deeper(&object, MAX_LEVELS) {
            return Err(format!("is nested more than {MAX_LEVELS} levels deep"));
        }
        if stored_size(std::slice::from_ref(&object)) > MAX_OBJECT_SIZE {
            return Err("takes more than the 1.5 MiB that etcd stores of one object".into());
        }
        if is_a(&Resource::definitions()) {
            let shape = Shape::new(object.get_mut("spec").map(Value::take).unwrap_or_default());
            return self.add_definition(name, Offered { labels, annotations, shape });
        }
        let known = Provider::Package.kinds().iter().copied().find(|it| is_a(&it.resource()));
        if Level::named(&name).is_some() || name.starts_with(keys::TENANT_OBJECT_PREFIX) {
            return Err("has a name that Coppice keeps for itself".into());
        }
        if (known, name.as_str()) == (Some(KnownKind::ServiceAccount), "default") {
            return Err("is one that every namespace has already".into());
        }
        match (&self.home, known) {
            (Some(home), _) => self.add_manifest(Manifest::new(
                object,
                home,
                (keys::SHARED_PACKAGE, self.release.package()),
            )),
            (None, Some(kind)) => {
                self.record.objects.push(title(kind, &name));
                self.objects.insert((kind, name), object).map_or(Ok(()), |_| Err(TWICE.into()))
            }
            (None, None) => Err(format!(
                "of {} cannot be in a package, unless it is shared; a team's own controller has \
                 only Deployments, ServiceAccounts, Roles, RoleBindings, ConfigMaps and Services",
                quoted(&api_version)
            )),
        }
    }

    fn add_definition(&mut self, name: Name, offered: Offered) -> Result<(), String> {
        check_definition(&name, &offered.shape)?;
        if self.home.is_none() {
            check_for_teams(&offered.shape)?;
        }
        if self.definitions.contains_key(&name) {
            return Err(TWICE.into());
        }
        let (group, names) = (offered.shape.text("/group"), offered.shape.names());
        for (other, theirs) in
            self.definitions.iter().filter(|(_, it)| it.shape.text("/group") == group)
        {
            if let Some(taken) = theirs.shape.names().iter().find(|it| names.contains(it)) {
                return Err(format!("has the name {}, as {other} does", quoted(taken)));
            }
        }
        if offered.shape.is_namespaced() {
            self.record.definitions.push(used(&name, &offered.shape));
        }
        self.definitions.insert(name, offered);
        Ok(())
    }

    fn add_manifest(&mut self, manifest: Manifest) -> Result<(), String> {
        if manifest.version.is_empty() || manifest.kind.is_empty() {
            return Err("has no apiVersion or no kind".into());
        }
        if manifest.group == Resource::definitions().group {
            return Err("must be of apiextensions.k8s.io/v1".into());
        }
        if keys::is_our_group(&manifest.group) {
            return Err("is of one of Coppice's own kinds".into());
        }
        if !is_path_segment(&manifest.name) {
            return Err("has a name that no object can have".into());
        }
        if self.manifests.iter().any(|other| other.is_same_object(&manifest)) {
            return Err(TWICE.into());
        }
        self.manifests.push(manifest.into());
        Ok(())
    }
}

const TWICE: &str = "is there twice";

fn used(name: &Name, shape: &Shape) -> UsedDefinition {
    UsedDefinition { name: name.clone(), versions: shape.served().map(str::to_owned).collect() }
}

/// Returns the size as stored. The API server escapes each `<`, `>` and `&` as six bytes.
pub(super) fn stored_size(objects: &[Value]) -> usize {
    let json = serde_json::to_vec(objects).unwrap_or_default();
    json.len() + 5 * json.iter().filter(|byte| b"<>&".contains(byte)).count()
}

/// Returns `Kind/name`, which is how an install's status lists its controller's objects.
pub(crate) fn title(kind: KnownKind, name: &str) -> String {
    format!("{}/{name}", kind.resource().kind)
}

fn check_definition(name: &str, shape: &Shape) -> Result<(), &'static str> {
    let [group, plural] = ["/group", "/names/plural"].map(|at| shape.text(at));
    if !is_dns_subdomain(name) || name.split_once('.') != Some((plural, group)) {
        Err("must be named for its plural and its group")
    } else if keys::is_our_group(group) {
        Err("is in one of Coppice's own groups")
    } else if shape.served().next().is_none() {
        Err("serves no version")
    } else {
        Ok(())
    }
}

/// Checks a CRD for which each team runs its own controller.
fn check_for_teams(shape: &Shape) -> Result<(), &'static str> {
    if !shape.is_namespaced() {
        Err("must have scope: Namespaced, since a team's objects must stay in its namespaces")
    } else if !["", "None"].contains(&shape.text("/conversion/strategy")) {
        Err("has a conversion webhook, by which one team's controller would serve all")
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
