//! A thin Kubernetes API client. It connects as kubectl does, and sends and returns JSON.

mod access;
mod cluster;
mod connection;
mod fence;
mod items;
mod json;
mod link;
mod path;
mod retry_after;
mod throttle;
mod watch;

pub use access::Action;
pub use cluster::{ApiError, Cluster, Detail, Failure, within};
pub use connection::{Connection, Overrides};
pub use fence::Fence;
pub use json::parse_json;
pub use path::Path;
pub use retry_after::RetryAfter;
pub use watch::{Change, ChangeType, Changes, WATCH_GRACE};
