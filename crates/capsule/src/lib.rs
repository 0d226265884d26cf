//! Translates Capsule's objects into Coppice's. This crate does no I/O.

mod bindings;
mod configuration;
mod gaps;
mod metadata;
mod namespaces;
mod proxy;
mod references;
mod report;
mod resources;
mod rules;
mod schema;
mod selectors;
mod tenant;
#[cfg(test)]
mod tests;
mod v1beta1;

use std::collections::BTreeMap;

use anyhow::Result;
use coppice_api::{Resource, is_dns_label, is_dns_subdomain, json::text, keys};
use coppice_manifests::{Manifest, Origin};
use serde_json::{Value, json};

use configuration::Configuration;
use namespaces::{Forest, Root};
use report::Remarks;
pub use report::{Report, Severity};
pub use resources::source_kinds;
use schema::Schemas;

/// Capsule's API group.
pub const GROUP: &str = "capsule.clastix.io";
/// Capsule's label that names the tenant, on TenantOwners and on objects in a tenant's namespaces.
const OWNER_LABEL: &str = "projectcapsule.dev/tenant";
const NAMESPACE_LABEL: &str = "capsule.clastix.io/tenant";

/// The objects to import, and the state of the cluster that they come from.
pub struct Input {
    /// The objects to translate. Those that are not Capsule's are reported and skipped.
    pub objects: Vec<Object>,
    /// The cluster's other objects, or `None` when the input comes from files.
    pub existing: Option<Existing>,
}

/// One object to import.
pub struct Object {
    /// The whole object, as untyped JSON.
    pub value: Value,
    /// The file and line of the object, or `None` if it was read from a cluster.
    pub origin: Option<Origin>,
}

/// What the cluster holds besides Capsule's objects.
#[derive(Default)]
pub struct Existing {
    /// All Namespaces, whose ownerReferences say which Capsule tenant each is in.
    pub namespaces: Vec<Value>,
    /// All HierarchyConfigurations, which give the parents that namespaces already have.
    pub hierarchies: Vec<Value>,
    /// Coppice's Tenants. An import overwrites only those that an earlier import created.
    pub tenants: Vec<Value>,
    /// Coppice's TenantOwners. An import overwrites only those that an earlier import created.
    pub owners: Vec<Value>,
    /// The objects of the [`source_kinds`], each with its `apiVersion`, kind and metadata.
    pub sources: Vec<Value>,
}

impl From<Vec<Manifest>> for Input {
    fn from(manifests: Vec<Manifest>) -> Self {
        let object =
            |Manifest { object, origin, .. }| Object { value: object, origin: Some(origin) };
        Self { objects: manifests.into_iter().map(object).collect(), existing: None }
    }
}

impl Object {
    fn name(&self) -> &str {
        name(&self.value)
    }

    fn remarks<'a>(&'a self, report: &'a mut Report) -> Remarks<'a> {
        let parts =
            ["/kind", "/metadata/namespace", "/metadata/name"].map(|p| text(&self.value, p));
        let title: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        report.about(title.join("/"), self.origin.as_ref())
    }
}

fn name(object: &Value) -> &str {
    text(object, "/metadata/name")
}

type ByName<'a> = BTreeMap<&'a str, &'a Object>;

/// Returns Coppice's manifests, ordered so that one `kubectl apply` succeeds, and a report.
///
/// The trees come before the Tenants, so that no quota or cordon keeps an existing namespace out.
pub fn translate(input: &Input) -> Result<(Vec<Value>, Report)> {
    let (schemas, mut report) = (Schemas::load()?, Report::default());
    let [mut tenants, mut owners, configurations] = sort(&input.objects, &mut report);
    let configuration = Configuration::choose(&configurations, &mut report);

    let nothing = Existing::default();
    let existing = input.existing.as_ref().unwrap_or(&nothing);
    let strangers = metadata::not_imported(&existing.tenants);
    let strange_owners = metadata::not_imported(&existing.owners);
    tenants.retain(|name, object| {
        is_importable(object, is_dns_label(name), strangers.contains(name), &mut report)
    });
    owners.retain(|name, object| {
        is_importable(object, is_dns_subdomain(name), strange_owners.contains(name), &mut report)
    });

    let mut forest = input.existing.as_ref().map(|all| Forest::new(all, tenants.keys().copied()));
    let mut objects = resources::translate(input, &tenants, &schemas, &mut report);
    let (mut trees, mut our_tenants) = (Vec::new(), Vec::new());
    for (name, object) in &tenants {
        let root = match &mut forest {
            Some(forest) => forest.plant(name, &mut trees, &mut report),
            None => Root::New(name.to_string()),
        };
        let remarks = &mut object.remarks(&mut report);
        let objects = objects.remove(name).unwrap_or_default();
        our_tenants.push(tenant::translate(
            object,
            &root,
            objects,
            &configuration,
            &schemas,
            remarks,
        ));
    }

    let mut our_owners = Vec::new();
    for object in owners.values() {
        let remarks = &mut object.remarks(&mut report);
        let mut owner = schemas.owner.fit(object.value.clone(), remarks);
        configuration.rename_roles(owner.pointer_mut("/spec/clusterRoles"));
        metadata::tidy(&mut owner, remarks);
        metadata::relabel_owner(&mut owner, &strangers, remarks);
        our_owners.push(typed(&Resource::tenant_owners(), owner));
    }

    if !tenants.is_empty() {
        add_general_notes(input, &configurations, &mut report);
    }
    Ok(([trees, our_owners, our_tenants].concat(), report))
}

/// Splits out the Tenants, TenantOwners and CapsuleConfigurations, and reports what nothing reads.
fn sort<'a>(objects: &'a [Object], report: &mut Report) -> [ByName<'a>; 3] {
    let [mut tenants, mut owners, mut configurations] = [const { ByName::new() }; 3];
    for object in objects {
        let mut remarks = object.remarks(report);
        let api_version = text(&object.value, "/apiVersion");
        let Some((GROUP, version)) = api_version.split_once('/') else {
            match api_version.to_lowercase().contains("capsule") {
                true => remarks.invalid("apiVersion", format!("must be like {GROUP}/v1beta2")),
                false => remarks.note("", "not Capsule's, so it is passed over"),
            }
            continue;
        };
        let of_kind = match (text(&object.value, "/kind"), version) {
            ("Tenant", "v1beta1" | "v1beta2") => &mut tenants,
            ("TenantOwner", "v1beta2") => &mut owners,
            ("CapsuleConfiguration", "v1beta2") => &mut configurations,
            _ if resources::is_resource(&object.value) => continue,
            // These hold Capsule's internal state for rules and quotas.
            ("QuantityLedger" | "RuleStatus", _) => continue,
            // Capsule makes one for each quota of a Tenant's rules.
            ("GlobalResourceQuota", _) if namespaces::owner_of(&object.value).is_some() => continue,
            (kind, _) => {
                remarks.unsupported("", format!("Coppice has nothing for {kind:?} in {version:?}"));
                continue;
            }
        };
        if object.name().is_empty() {
            remarks.invalid("metadata.name", "must be given, as a string");
        } else if let Some(other) = of_kind.insert(object.name(), object)
            && let Some(origin) = &other.origin
            && other.value != object.value
        {
            remarks.invalid("", format!("differs from the one of the same name at {origin}"));
        }
    }
    [tenants, owners, configurations]
}

fn is_importable(object: &Object, is_valid: bool, is_taken: bool, report: &mut Report) -> bool {
    let mut remarks = object.remarks(report);
    if !text(&object.value, "/metadata/deletionTimestamp").is_empty() {
        remarks.note("", "left out, because it is being deleted");
    } else if !is_valid {
        remarks.unsupported("metadata.name", "Coppice cannot take this name, so all of it is lost");
    } else if is_taken {
        remarks.unsupported("metadata.name", "Coppice has one by this name that no import made");
    } else {
        return true;
    }
    false
}

fn add_general_notes(input: &Input, configurations: &ByName, report: &mut Report) {
    report.note(
        "deleting Capsule's Tenants or CRDs DELETES THEIR NAMESPACES, even after this import; \
         first stop Capsule and remove its ownerReferences, as docs/capsule.md shows",
    );
    report.note("deleting one of Coppice's Tenants keeps its namespaces; see spec.deletionPolicy");
    report.note("owners can edit their Namespaces only with the role coppice-namespace-editor");
    if configurations.is_empty() {
        report.note("no CapsuleConfiguration was read, so its defaults are assumed");
    }
    if input.existing.is_none() {
        report
            .note("files do not say which namespaces a tenant has; without -f they are brought in");
    }
}

fn typed(resource: &Resource, mut object: Value) -> Value {
    set(&mut object, &["apiVersion"], resource.api_version().into());
    set(&mut object, &["kind"], resource.kind.as_str().into());
    object
}

/// Sets the value at `path`, creating missing parents. If a parent is not an object, it does
/// nothing, and the schema check reports that later.
fn set(json: &mut Value, path: &[&str], value: Value) {
    let Some((key, rest)) = path.split_first() else {
        *json = value;
        return;
    };
    if json.is_null() {
        *json = json!({});
    }
    if let Value::Object(fields) = json {
        set(fields.entry(*key).or_insert(Value::Null), rest, value);
    }
}

fn elements_mut<'a>(json: &'a mut Value, pointer: &str) -> &'a mut [Value] {
    json.pointer_mut(pointer).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Whether the key is one that only Coppice may set.
fn is_ours(key: &str) -> bool {
    keys::is_reserved(key) && key != keys::NAMESPACE_NAME
}
