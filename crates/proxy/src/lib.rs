//! A proxy that lets a team's tools list and watch across the team's namespaces.
//!
//! It has no rights of its own. Every request that it sends has the caller's credentials, so it can
//! never show more than the API server would. It first sends a request on as it is, and steps in
//! only if the answer is 403.

// These decide, and do no I/O.
mod cursor;
mod event;
mod failure;
mod history;
mod page;
mod part;
mod query;
mod route;

// These talk to the caller and to the API server.
mod access_review;
mod authentication;
mod caller;
mod collection;
mod creation;
mod forward;
mod limits;
mod list;
mod missing;
mod server;
mod visible;
mod watch;

pub use limits::Limits;
pub use server::{Login, Server};
