//! A CRD as the cluster stores it.

use coppice_api::{
    Metadata, keys,
    package::{Claim, Release},
};
use serde_json::{Value, json};

use super::{fence::Fence, schema::Shape};
use crate::{
    json::{elements, field, text},
    types::{Digest, Preconditions},
};

/// The `deprecationWarning` that marks a version which the package no longer has.
const AWAITS_MIGRATION: &str = "Coppice keeps this version until no object is stored in it";

#[derive(Debug)]
pub(crate) struct Stored {
    pub preconditions: Preconditions,
    pub metadata: Metadata,
    /// The CRD's spec, without the fence, the leftovers and a conversion webhook's `caBundle`.
    pub shape: Shape,
    pub fence: Option<Fence>,
    /// The versions that an upgrade has dropped while objects were still stored in them.
    leftovers: Vec<Value>,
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
        let fence = Fence::open(&mut spec);
        let is_left =
            |version: &mut Value| text(version, "/deprecationWarning") == AWAITS_MIGRATION;
        let versions = spec.get_mut("versions").and_then(Value::as_array_mut);
        let leftovers =
            versions.map(|all| all.extract_if(.., is_left).collect()).unwrap_or_default();
        if let Some(Value::Object(client)) = spec.pointer_mut("/conversion/webhook/clientConfig") {
            client.remove("caBundle");
        }
        Ok(Self {
            preconditions: Preconditions { uid: metadata.uid.as_str().into(), revision },
            fence,
            leftovers,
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

    pub fn is_closed_for_removal(&self) -> bool {
        self.fence == Some(Fence::Removal)
    }

    /// Returns the digest by which an approval names this very CRD with this very spec.
    pub fn identity(&self) -> Digest {
        Digest::of(&(&self.preconditions.uid, self.shape.digest.in_full()))
    }

    /// Whether objects may be stored in another version than the storage version.
    pub fn needs_migration(&self) -> bool {
        self.stored_versions.iter().any(|version| Some(version.as_str()) != self.shape.storage())
    }

    fn is_stored_in(&self, version: &Value) -> bool {
        self.stored_versions.iter().any(|name| name == text(version, "/name"))
    }

    pub fn has_needless_leftovers(&self) -> bool {
        !self.leftovers.iter().all(|version| self.is_stored_in(version))
    }

    /// Returns the spec that gives the CRD this shape. The API server does not let it drop a version
    /// in which objects may be stored, so such a version stays, unserved.
    pub fn spec_for(&self, shape: &Shape) -> Value {
        let (mut spec, current) = (shape.spec(), self.shape.spec());
        let dropped = (elements(&current, "/versions").iter().chain(&self.leftovers))
            .filter(|it| self.is_stored_in(it) && !shape.has_version(text(it, "/name")));
        let marks = json!({"served": false, "storage": false, "deprecated": true, "deprecationWarning": AWAITS_MIGRATION});
        if let Some(versions) = spec.get_mut("versions").and_then(Value::as_array_mut) {
            for mut version in dropped.cloned() {
                json_patch::merge(&mut version, &marks);
                versions.push(version);
            }
        }
        spec
    }
}

/// Returns the merge patch that lets a CRD accept new objects again, if it was closed for its
/// removal or an upgrade.
pub fn reopening(definition: &Value) -> Option<Value> {
    let stored = Stored::read(definition.clone()).ok().filter(|stored| stored.fence.is_some())?;
    let spec = stored.spec_for(&stored.shape);
    Some(
        json!({"metadata": stored.preconditions.to_json(), "spec": {"versions": spec.get("versions")}}),
    )
}

/// A CRD that Coppice has created for a package.
#[derive(Debug)]
#[non_exhaustive]
pub struct PackagedDefinition {
    /// The CRD's spec, without what Coppice has added to it for the time being.
    pub spec: Value,
    /// The release that the spec came from.
    pub release: Option<Release>,
    /// The entry for `coppice.dev/approved-over` that lets a Package replace it.
    pub identity: String,
}

impl PackagedDefinition {
    /// Reads a stored CRD. Returns `None` if Coppice did not create it.
    pub fn read(definition: Value) -> Option<Self> {
        let stored = Stored::read(definition).ok().filter(Stored::is_ours)?;
        let identity = stored.identity().in_full();
        Some(Self { spec: stored.shape.spec(), release: stored.release(), identity })
    }
}
