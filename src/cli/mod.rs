//! Code that the commands share: flags, output, and reads and writes with the caller's permissions.

pub(crate) mod connection;
pub(crate) mod files;
pub(crate) mod flags;
pub(crate) mod guest;
pub(crate) mod help;
pub(crate) mod kinds;
pub(crate) mod output;
pub(crate) mod read;
pub(crate) mod retry;
pub(crate) mod signals;
pub(crate) mod tree;
pub(crate) mod wait;
pub(crate) mod writer;

pub(crate) const PLUGIN: &str = "kubectl-hns";
/// The program that kubectl runs to complete the plugin's arguments.
pub(crate) const COMPLETER: &str = "kubectl_complete-hns";
pub(crate) const DEFAULT_NAMESPACE: &str = "coppice-system";
