//! Putting recorded objects into an API server as they were.

use std::collections::BTreeMap;

use super::*;

/// The address of the controller in the recorded webhook configurations.
pub const WEBHOOK_URL: &str = "https://webhook-url.invalid";

pub fn read(file: &Path) -> Vec<Value> {
    serde_saphyr::from_multiple(&fs::read_to_string(file).unwrap()).unwrap()
}

/// All kinds in the fixtures form their plurals regularly.
pub fn collection(object: &Value) -> String {
    let (version, singular) = (text(&object["apiVersion"]), text(&object["kind"]).to_lowercase());
    let root = if version == "v1" { "api" } else { "apis" };
    let plural = singular.strip_suffix('y').map_or(format!("{singular}s"), |it| format!("{it}ies"));
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
        None => format!("/{root}/{version}/{plural}"),
    }
}

pub fn path(object: &Value) -> String {
    format!("{}/{}", collection(object), text(&object["metadata"]["name"]))
}

/// Tries again while the server is not yet ready for the object's kind or namespace.
pub fn create(api: &Api, object: &Value) -> Value {
    let mut created = Value::Null;
    let attempt = || api.call("POST", &collection(object), object).map(|it| created = it);
    eventually(attempt, Ok(()));
    created
}

pub fn without(object: &Value, metadata: &[&str]) -> Value {
    let mut object = object.clone();
    object["metadata"].as_object_mut().unwrap().retain(|field, _| !metadata.contains(&&**field));
    object
}

/// A server gives each object a new UID. Owner references, a CRD's claims, a quota's ledger and a
/// journal all hold the recorded ones, so these are replaced wherever they appear.
#[derive(Clone, Default)]
pub struct Uids(BTreeMap<String, String>);

impl Uids {
    pub fn pair(&mut self, recorded: &Value, stored: &Value) {
        self.0.insert(text(&recorded["metadata"]["uid"]), text(&stored["metadata"]["uid"]));
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    fn replace_in(&self, object: &Value) -> Value {
        let json =
            self.0.iter().fold(object.to_string(), |json, (old, new)| json.replace(old, new));
        serde_json::from_str(&json).unwrap()
    }
}

/// Stores the objects of these fixtures, with their owners, status and field managers.
pub fn load(k: &Cluster, uids: &mut Uids, names: &[&str]) {
    let prepare = |object: Value| {
        let json = without(&object, &["creationTimestamp", "generation"]).to_string();
        serde_json::from_str(&json.replace(WEBHOOK_URL, &k.webhook_url)).unwrap()
    };
    let objects: Vec<Value> = names.iter().flat_map(|it| read(&fixture(it))).map(prepare).collect();
    for object in &objects {
        // The garbage collector would take an object whose owner has no such UID.
        uids.pair(
            object,
            &create(k, &without(object, &["uid", "ownerReferences", "managedFields"])),
        );
    }
    for object in objects.iter().map(|object| uids.replace_in(object)) {
        let patch = |path: &str, patch: &Value| k.call("PATCH", path, patch).unwrap();
        let (path, status) = (path(&object), &object["status"]);
        let mut content = without(&object, &["managedFields"]);
        content.as_object_mut().unwrap().remove("status");
        let stored = patch(&path, &content);
        // The status of a CRD is the server's own.
        if object["kind"] != CRD.2 && !status.is_null() && stored["status"] != *status {
            patch(&format!("{path}/status"), &json!({"status": status}));
        }
        // An apply removes just the fields that it has set before, so an upgrade depends on these.
        if let managers @ Value::Array(_) = &object["metadata"]["managedFields"] {
            patch(&path, &json!({"metadata": {"managedFields": managers}}));
        }
    }
}
