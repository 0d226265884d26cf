//! A TenantOwner, as the model keeps it.

use coppice_api::{
    Selector, StringMap,
    tenant::{Owner, Subject, TenantOwnerStatus},
};

use crate::state::facts::Custom;

#[derive(Debug)]
pub(crate) struct OwnerObject {
    pub object: Custom<Owner, TenantOwnerStatus>,
    pub labels: StringMap,
}

impl OwnerObject {
    pub fn subject(&self) -> Result<Subject, String> {
        self.object.spec.as_ref().map_err(String::clone)?.subject().map_err(|e| e.to_string())
    }

    /// Whether `selector` selects this TenantOwner. One without labels never matches, even an empty
    /// selector. A terminating one never does either, so a finalizer cannot preserve access.
    pub fn is_picked_by(&self, selector: &Selector) -> bool {
        !self.labels.is_empty() && !self.object.terminating() && selector.matches(&self.labels)
    }

    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        self.labels == other.labels && self.object.asks_the_same_as(&other.object)
    }
}
