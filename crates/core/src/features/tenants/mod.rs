//! Tenants: subtrees that have owners.
//!
//! A Tenant says what its root holds (`objects`), and propagation takes that down the tree.

mod objects;
mod owners;
mod root;
mod selected;
mod status;
mod strict;
pub(crate) mod templates;
mod volumes;

pub(crate) use objects::TenantObjects;
pub(crate) use owners::plan_owner;
pub(crate) use root::{adopt_root, create_root, delete_member, wanted_parent};
pub(crate) use selected::SelectedObjects;
pub(crate) use status::plan_tenant;
pub(crate) use volumes::plan_volume;
