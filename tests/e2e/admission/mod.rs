//! The admission rules, as users with few rights meet them: each refusal, and the nearest thing
//! that must pass.

mod anchors;
mod bodies;
mod config;
mod hierarchy;
mod namespaces;
mod objects;
mod outage;
mod restore;
