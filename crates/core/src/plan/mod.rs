//! What all planners share. A key names one object, and its plan is the one write that it needs.

pub(crate) mod apply;
pub(crate) mod evidence;
pub(crate) mod findings;
mod key;
pub(crate) mod objects;
mod patch;
mod producer;
mod sync;
mod write;

pub(crate) use key::Key;
pub(crate) use patch::{Patch, map_changes};
pub(crate) use producer::{DesiredObject, Producer};
pub(crate) use sync::{Since, SyncCheck, SyncRequirement};
pub(crate) use write::{Phase, Plan, Progress, View, Write};
