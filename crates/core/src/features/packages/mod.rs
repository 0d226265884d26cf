//! Packages: many namespaces, one set of CRDs.
//!
//! The PackageInstalls are the source of truth. In one pass, `resolve` derives a state for each
//! install and a target for each CRD, and asks `questions` where the watches do not say enough.
//! `definition` writes a CRD. Once an install's CRDs are in place, `install` records what it holds,
//! and from that record alone `controller` and `access` produce the namespace's objects. A shared
//! package has one controller for all its installs, whose objects `resolve` orders too.

mod access;
mod controller;
mod definition;
mod install;
mod package;
mod questions;
mod resolve;

pub(crate) use access::PackageAccess;
pub(crate) use controller::PackageControllers;
pub(crate) use definition::plan_definition;
pub(crate) use install::plan_install;
pub(crate) use package::{plan_applied, plan_package};
pub(crate) use questions::plan_question;
pub(crate) use resolve::resolve;
