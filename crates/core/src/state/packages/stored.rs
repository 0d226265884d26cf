//! A CRD as the cluster stores it, and the validation rule that closes it to new objects.

use coppice_api::{
    Metadata, keys,
    package::{Claim, Release},
};
use serde_json::{Value, json};

use super::schema::{RULES, Shape};
use crate::{
    json::{elements, field, text},
    types::Preconditions,
};

const CLOSED: &str = "this kind is being removed, since no PackageInstall claims it any longer";

#[derive(Debug)]
pub(crate) struct Stored {
    pub preconditions: Preconditions,
    pub metadata: Metadata,
    /// The CRD's spec, without the rule that closes it.
    pub shape: Shape,
    pub is_closed: bool,
    /// Why the CRD is not Established yet. A CRD never loses that condition once it has it.
    pub unserved: Option<String>,
    pub stored_versions: Vec<String>,
    pub claims: Vec<Claim>,
}

impl Stored {
    pub fn read(mut json: Value) -> Result<Self, String> {
        let metadata: Metadata = field(&json, "metadata").map_err(|error| error.to_string())?;
        let revision =
            metadata.resource_version.parse().map_err(|_| "it has no resourceVersion")?;
        let conditions = elements(&json, "/status/conditions");
        let is_established =
            |c: &Value| (text(c, "/type"), text(c, "/status")) == ("Established", "True");
        let unserved = (!conditions.iter().any(is_established)).then(|| {
            let unmet = conditions.iter().find(|c| text(c, "/status") == "False");
            unmet.map_or("it has just been created", |c| text(c, "/message")).to_owned()
        });
        let versions = elements(&json, "/status/storedVersions").iter();
        let stored_versions = versions.map(|version| text(version, "").to_owned()).collect();
        let claims = metadata.annotations.get(keys::CLAIMS);
        let mut spec = json.get_mut("spec").map(Value::take).unwrap_or_default();
        Ok(Self {
            preconditions: Preconditions { uid: metadata.uid.as_str().into(), revision },
            is_closed: open(&mut spec),
            shape: Shape::new(spec),
            unserved,
            stored_versions,
            claims: claims.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default(),
            metadata,
        })
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    /// Whether Coppice created the CRD, and nobody has taken it over.
    pub fn is_ours(&self) -> bool {
        self.metadata.labels.get(keys::MANAGED_BY).is_some_and(|by| by == keys::COPPICE)
            && self.annotation(keys::PACKAGE).is_some()
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Returns the package release that the CRD's schema came from.
    pub fn release(&self) -> Option<Release> {
        self.annotation(keys::PACKAGE)?.parse().ok()
    }

    /// Whether the CRD was restored from a backup since it was last claimed. A restore creates the
    /// CRD before its installs and objects, so it must not be deleted as unused.
    pub fn is_restored(&self) -> bool {
        self.annotation(keys::CLAIMED_UID).is_some_and(|uid| *uid != *self.preconditions.uid)
    }
}

fn schemas(spec: &mut Value) -> impl Iterator<Item = &mut serde_json::Map<String, Value>> {
    let versions = spec.get_mut("versions").and_then(Value::as_array_mut).into_iter().flatten();
    versions.filter_map(|version| version.pointer_mut("/schema/openAPIV3Schema")?.as_object_mut())
}

/// Adds a validation rule that rejects new objects. The rule is part of the CRD, so a delete's
/// resourceVersion precondition also guarantees that the CRD is still closed.
pub(crate) fn close(spec: &mut Value) {
    let rule = json!({"rule": "oldSelf.hasValue()", "optionalOldSelf": true, "message": CLOSED});
    for schema in schemas(spec) {
        if let Some(rules) = schema.entry(RULES).or_insert(json!([])).as_array_mut() {
            rules.push(rule.clone());
        }
    }
}

/// Removes the rule that `close` adds, and returns whether every version had it.
fn open(spec: &mut Value) -> bool {
    let mut closed = Vec::new();
    for schema in schemas(spec) {
        let rules = schema.get_mut(RULES).and_then(Value::as_array_mut);
        let is_ours = |rule: &mut Value| text(rule, "/message") == CLOSED;
        closed.push(rules.is_some_and(|rules| rules.extract_if(.., is_ours).count() > 0));
        schema.retain(|keyword, value| keyword != RULES || *value != json!([]));
    }
    !closed.is_empty() && !closed.contains(&false)
}

/// Returns the merge patch that lets a CRD accept new objects again, if it was closed for removal.
pub fn reopening(definition: &Value) -> Option<Value> {
    let stored = Stored::read(definition.clone()).ok().filter(|stored| stored.is_closed)?;
    let versions = stored.shape.spec.get("versions");
    Some(json!({"metadata": stored.preconditions.to_json(), "spec": {"versions": versions}}))
}
