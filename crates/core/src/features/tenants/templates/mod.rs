//! The objects that a Tenant's `spec.objects` asks for.
//!
//! They may be of any kind and anywhere, so they are applied (`plan/apply`), and found by a label.
//! The Tenant's status lists a kind before the first object of it is created. A restarted controller
//! therefore knows where to look for the objects that no entry wants any more.

mod claims;
mod entry;
mod objects;
mod render;
mod status;
mod watches;

pub(crate) use claims::{keys_in, keys_of, rivals_of};
pub(crate) use entry::Entry;
pub(crate) use objects::{failure_findings, is_compared, is_name_taken, plan_object};
pub(super) use status::{are_pending, condition, needs_finalizer, set_kinds};
pub(crate) use watches::{demand, object_watches, singles_in, singles_of, tenants_using};
