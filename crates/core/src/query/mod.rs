//! Read-only queries of the model, which the planners, admission and `coppice why` share.

pub(crate) mod deletion;
pub(crate) mod expiry;
pub(crate) mod forest;
pub(crate) mod membership;
pub(crate) mod ownership;
pub(crate) mod quota;
pub(crate) mod sources;
pub(crate) mod team;
pub(crate) mod tenancy;
pub(crate) mod tree;
