//! The settings that come from the controller's flags.

use std::{collections::BTreeSet, str::FromStr, time::Duration};

use coppice_api::{Name, keys, tenant::Isolation};
use regex::Regex;
use serde::{Deserialize, Serialize};

const SYSTEM_NAMESPACES: [&str; 3] = ["kube-node-lease", "kube-public", "kube-system"];

/// The controller's configuration, which decides what it manages and what it copies.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The controller's own namespace, which holds its markers.
    pub namespace: Name,
    /// The namespaces not to manage, besides the controller's own and the system ones.
    pub excluded_namespaces: BTreeSet<Name>,
    /// The pattern that managed namespaces must match. `None` includes every namespace.
    pub included_namespaces: Option<Pattern>,
    /// Patterns for the label keys that a namespace's descendants can inherit.
    pub managed_labels: Vec<Pattern>,
    /// Patterns for the annotation keys that a namespace's descendants can inherit.
    pub managed_annotations: Vec<Pattern>,
    /// The label keys to leave off copies.
    pub unpropagated_labels: BTreeSet<String>,
    /// The annotation keys to leave off copies.
    pub unpropagated_annotations: BTreeSet<String>,
    /// An object with one of these labels, as key and value, is never copied.
    pub no_propagation_labels: Vec<(String, String)>,
    /// How long an unused package CRD must reject new objects before its final count and deletion.
    pub crd_removal_grace: Duration,
}

/// The rest of the controller's configuration. Unlike [`Settings`], it can gain fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Options {
    /// The isolation level of a Tenant that names none.
    pub default_isolation: Isolation,
    /// The most subjects that admission lets a Tenant have.
    pub max_tenant_subjects: usize,
    /// The most bytes that admission lets the sources of one top-level team multiply into.
    pub max_team_copy_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            default_isolation: Isolation::None,
            max_tenant_subjects: 1_000,
            max_team_copy_bytes: 1 << 30,
        }
    }
}

impl Settings {
    /// Returns the default settings for a controller that runs in `namespace`.
    pub fn new(namespace: Name) -> Self {
        Self {
            namespace,
            excluded_namespaces: BTreeSet::new(),
            included_namespaces: None,
            managed_labels: Vec::new(),
            managed_annotations: Vec::new(),
            unpropagated_labels: BTreeSet::new(),
            unpropagated_annotations: BTreeSet::new(),
            no_propagation_labels: Vec::new(),
            // The API server gives up on a create after 34 s.
            crd_removal_grace: Duration::from_secs(40),
        }
    }

    /// Returns the namespaces excluded by name: by a flag, the controller's own, and the system's.
    pub fn excluded(&self) -> impl Iterator<Item = &str> {
        let named = self.excluded_namespaces.iter().chain([&self.namespace]);
        named.map(Name::as_str).chain(SYSTEM_NAMESPACES)
    }

    /// Whether Coppice manages the namespace: it is not excluded, and matches any include pattern.
    pub fn manages(&self, namespace: &str) -> bool {
        self.excluded().all(|excluded| excluded != namespace)
            && (self.included_namespaces.as_ref()).is_none_or(|pattern| pattern.matches(namespace))
    }

    pub(crate) fn manages_label(&self, key: &str) -> bool {
        manages_key(&self.managed_labels, key)
    }

    pub(crate) fn manages_annotation(&self, key: &str) -> bool {
        manages_key(&self.managed_annotations, key)
    }
}

/// Whether a pattern matches `key`. Reserved keys never match, so no team can set the tree's keys.
fn manages_key(patterns: &[Pattern], key: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(key)) && !keys::is_reserved(key)
}

/// A regular expression, anchored as HNC anchors it: `a|b` is `^a|b$`.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// Returns the expression, including the `^` and `$` that were added to it.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether the anchored expression matches `text`.
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        Regex::new(&format!("^{pattern}$")).map(Self).map_err(|error| {
            // Keep only the error's last line. The others draw the pattern with a caret under it.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default();
            let cause = cause.trim_start_matches("error: ");
            format!("not a regular expression: {cause}")
        })
    }
}
