//! The binaries against a real kube-apiserver.
//!
//! Most tests share one cluster and keep apart by the names of their namespaces. Those that stop
//! the controller or change cluster-wide state take turns with a second one. Moves have two more,
//! and plans one, since they read all of it. The tests with real workloads have their own two.
#![cfg(test)]

mod access;
mod admission;
mod anchors;
mod bad_input;
mod certificates;
mod chart;
mod conflicts;
mod connecting;
mod content;
mod expiry;
mod faults;
mod guardrails;
mod harness;
mod hierarchy;
mod import;
mod insight;
mod install;
mod isolation;
mod kinds;
mod limits;
mod moves;
mod observing;
mod packages;
mod packaging;
mod platforms;
mod plugin;
mod propagation;
mod proxy;
mod quota;
mod release;
mod replicas;
mod restarts;
mod rules;
mod safeguards;
mod sandbox;
mod takeover;
mod tenant_commands;
mod tenants;
mod tutorial;
mod uninstall;
mod watches;
mod ways_out;
mod workloads;
