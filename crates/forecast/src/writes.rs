//! The simulated write verbs, which both the controller and the manifests use.

use std::sync::Arc;

use coppice_api::{Name, Resource};
use coppice_core::ResourceVersion;
use serde_json::{Value, json};

use crate::{
    Id,
    admission::Author,
    server::{Refusal, revision_of, set_metadata},
    simulator::Simulator,
};

/// The metadata fields that an update cannot change.
const FIXED: [&str; 7] = [
    "name",
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
];

fn require_version(stored: &Value, seen: ResourceVersion) -> Result<(), Refusal> {
    let is_current = [ResourceVersion::default(), revision_of(stored)].contains(&seen);
    is_current.then_some(()).ok_or_else(|| Refusal::new(409, "the object has been modified"))
}

impl Simulator<'_> {
    pub fn stored(&self, id: &Id) -> Result<Arc<Value>, Refusal> {
        self.server.objects.get(id).cloned().ok_or_else(|| Refusal::new(404, "not found"))
    }

    /// Ignores the status in a write to the main resource, if the kind has a status subresource.
    fn keep_status(&self, id: &Id, object: &mut Value, old: Option<&Value>) {
        if let Some(fields) = object.as_object_mut()
            && self.server.kind(id.kind_id()).is_some_and(|kind| kind.has_status_subresource)
        {
            fields.remove("status");
            fields.extend(
                old.and_then(|old| old.get("status")).map(|it| ("status".to_owned(), it.clone())),
            );
        }
    }

    pub fn create(
        &mut self,
        author: Author,
        id: &Id,
        resource: &Resource,
        mut object: Value,
    ) -> Result<ResourceVersion, Refusal> {
        self.server.check_namespace(id)?;
        if self.server.objects.get(id).is_some() {
            return Err(Refusal::new(
                409,
                format!("{} {:?} already exists", resource.group_resource(), id.name),
            ));
        }
        set_metadata(
            &mut object,
            json!({"namespace": Name::non_empty(&id.namespace), "name": id.name}),
        );
        self.keep_status(id, &mut object, None);
        self.server.fill_in_defaults(id, &mut object, None);
        self.server.set_created(&mut object);
        self.admit(author, id, resource, Some(&mut object), None)?;
        Ok(self.server.store(id, object, None))
    }

    pub fn update(
        &mut self,
        author: Author,
        id: &Id,
        resource: &Resource,
        mut object: Value,
    ) -> Result<ResourceVersion, Refusal> {
        let old = self.stored(id)?;
        require_version(&old, revision_of(&object))?;
        set_metadata(
            &mut object,
            FIXED
                .map(|it| (it, json!(old.get("metadata").and_then(|all| all.get(it)))))
                .into_iter()
                .collect(),
        );
        self.keep_status(id, &mut object, Some(&old));
        self.server.fill_in_defaults(id, &mut object, Some(&old));
        self.admit(author, id, resource, Some(&mut object), Some(&old))?;
        // Admission may have updated the stored object, as it does for a Tenant's ledger.
        require_version(&*self.stored(id)?, revision_of(&old))?;
        Ok(self.server.store(id, object, Some(&old)))
    }

    pub fn patch(
        &mut self,
        author: Author,
        id: &Id,
        resource: &Resource,
        patch: &Value,
    ) -> Result<ResourceVersion, Refusal> {
        let mut object = Value::clone(&*self.stored(id)?);
        json_patch::merge(&mut object, patch);
        self.update(author, id, resource, object)
    }

    pub fn patch_status(&mut self, id: &Id, patch: &Value) -> Result<ResourceVersion, Refusal> {
        let old = self.stored(id)?;
        require_version(&old, revision_of(patch))?;
        let mut object = Value::clone(&old);
        json_patch::merge(
            &mut object,
            &json!({"status": patch.get("status").unwrap_or(&json!({}))}),
        );
        Ok(self.server.store(id, object, Some(&old)))
    }

    pub fn delete(
        &mut self,
        author: Author,
        id: &Id,
        resource: &Resource,
        seen: Option<ResourceVersion>,
    ) -> Result<(), Refusal> {
        let old = self.stored(id)?;
        require_version(&old, seen.unwrap_or_default())?;
        self.admit(author, id, resource, None, Some(&old))?;
        self.server.delete(id);
        Ok(())
    }
}
