//! One module for each command. `hns` holds those of the kubectl plugin.

pub mod access;
pub mod doctor;
pub mod graph;
pub mod hns;
pub mod import;
pub mod install;
pub mod moving;
pub mod package;
pub mod plan;
pub mod proxy;
pub mod run;
pub mod sandbox;
pub mod tenant;
pub mod uninstall;
pub mod why;
