//! What a Package may hold. The command that publishes and the controller both ask here.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{
    Metadata, Name, Resource, Selector, SelectorError, StringMap, is_dns_subdomain, keys,
    package::{Installed, PackageSpec, Release, ReleaseError, UsedDefinition},
};
use serde_json::{Value, json};

use super::{Level, schema::Shape};
use crate::{
    conditions::quoted,
    json::{elements, text},
    observe::field,
    propagation::{Digest, ProvidedKind, Provider, is_claim, rbac},
};

/// The most that a Package's objects may take in JSON. etcd stores no object above 1.5 MiB.
pub const MAX_SIZE: usize = 1 << 20;
/// Leaves room for the Package, and a list, around the deepest object that can be parsed.
const MAX_LEVELS: usize = 100;

/// A Package that can be installed.
#[derive(Debug)]
pub(crate) struct Bundle {
    pub release: Release,
    pub retain: bool,
    pub selector: Selector,
    pub definitions: BTreeMap<Name, Offered>,
    pub objects: BTreeMap<(ProvidedKind, Name), Value>,
    /// What an install of it holds.
    pub record: Installed,
}

/// A CRD as a Package has it.
#[derive(Debug)]
pub(crate) struct Offered {
    pub labels: StringMap,
    pub annotations: StringMap,
    pub shape: Shape,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PackageError {
    #[error(transparent)]
    Release(#[from] ReleaseError),
    #[error("the namespace selector is not valid: {0}")]
    Selector(#[from] SelectorError),
    #[error("the objects take {} KiB as JSON, and a package holds at most {} KiB; split it", .0.div_ceil(1024), MAX_SIZE / 1024)]
    TooLarge(usize),
    #[error("a package needs at least one CustomResourceDefinition")]
    NoDefinition,
    /// The index of each object that is refused, and a sentence that names it.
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
        let size = serde_json::to_vec(&spec.objects).map_or(0, |json| json.len());
        if size > MAX_SIZE {
            return Err(PackageError::TooLarge(size));
        }
        make_portable(&mut spec.objects);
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
        for (index, object) in spec.objects.into_iter().enumerate() {
            let title = format!("{} {}", text(&object, "/kind"), quoted(name_of(&object)));
            refused.extend(bundle.add(object).err().map(|why| (index, format!("{title} {why}"))));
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

/// How an install's record names one of its controller's objects.
pub(super) fn title(kind: ProvidedKind, name: &str) -> String {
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
    } else if [keys::GROUP, keys::OWN_GROUP].contains(&group) {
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

/// Takes out what ties manifests to the namespace, the cluster or the tool that they were made for.
pub fn make_portable(objects: &mut [Value]) {
    let address = |object: &Value, at: &str| {
        ["name", "namespace"].map(|field| text(object, &format!("{at}/{field}")).to_owned())
    };
    let is_account = |object: &Value| text(object, "/kind") == "ServiceAccount";
    let accounts: BTreeSet<[String; 2]> =
        objects.iter().filter(|o| is_account(o)).map(|o| address(o, "/metadata")).collect();
    for object in objects {
        let [_, home] = address(object, "/metadata");
        let subjects = object.get_mut("subjects").and_then(Value::as_array_mut);
        for subject in subjects.into_iter().flatten().filter(|subject| is_account(subject)) {
            // `helm template` names the release's namespace in a subject, and often nowhere else.
            let [name, namespace] = address(subject, "");
            if namespace == home
                || accounts.contains(&[name.clone(), namespace])
                || accounts.contains(&[name, String::new()])
            {
                json_patch::merge(subject, &json!({"namespace": null}));
            }
        }
        reduce_metadata(object);
        if text(object, "/apiVersion").starts_with(rbac::GROUP) {
            spell_out_rbac(object);
        }
        object.sort_all_objects();
    }
}

fn reduce_metadata(object: &mut Value) {
    let mut metadata = json!({"name": name_of(object)});
    for field in ["labels", "annotations"] {
        let entries = object.pointer(&format!("/metadata/{field}")).and_then(Value::as_object);
        for (key, value) in entries.into_iter().flatten() {
            if !is_claim(key) && !keys::is_reserved(key) && key != keys::MANAGED_BY {
                json_patch::merge(&mut metadata, &json!({field: {key: value}}));
            }
        }
    }
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|field, value| field != "status" && !value.is_null());
        fields.insert("metadata".into(), metadata);
    }
}

/// As the server stores it, since what grants access is compared exactly.
fn spell_out_rbac(object: &mut Value) {
    let is_set = |value: &Value| !value.is_null() && *value != json!([]) && value != "";
    for list in ["rules", "subjects"] {
        let entries = object.get_mut(list).and_then(Value::as_array_mut);
        for entry in entries.into_iter().flatten().filter_map(Value::as_object_mut) {
            entry.retain(|_, value| is_set(value));
            if entry.get("kind").is_some_and(|kind| kind != "ServiceAccount") {
                entry.insert("apiGroup".into(), rbac::GROUP.into());
            }
        }
    }
    if let Some(role) = object.get_mut("roleRef").and_then(Value::as_object_mut) {
        role.insert("apiGroup".into(), rbac::GROUP.into());
    }
    if elements(object, "/subjects").is_empty() {
        json_patch::merge(object, &json!({"subjects": null}));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_packages_own_accounts_follow_it_to_another_namespace() {
        let account = |name, namespace| json!({"kind": "ServiceAccount", "name": name, "namespace": namespace});
        let mut objects = [
            json!({"kind": "ServiceAccount", "metadata": {"name": "operator"}}),
            json!({
                "apiVersion": "rbac.authorization.k8s.io/v1",
                "kind": "RoleBinding",
                "metadata": {"name": "b", "namespace": "built", "uid": "1", "annotations": null,
                    "labels": {"app": "x", "app.kubernetes.io/managed-by": "Helm"}},
                "roleRef": {"kind": "Role", "name": "r"},
                "subjects": [account("operator", "default"), account("default", "built"), account("scraper", "monitoring")],
            }),
        ];
        make_portable(&mut objects);
        let namespaces: Vec<_> =
            elements(&objects[1], "/subjects").iter().map(|s| text(s, "/namespace")).collect();
        assert_eq!(namespaces, ["", "", "monitoring"]);
        assert_eq!(objects[1]["metadata"], json!({"name": "b", "labels": {"app": "x"}}));

        let once = objects.clone();
        make_portable(&mut objects);
        assert_eq!(objects, once);
    }
}
