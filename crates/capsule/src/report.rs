//! The notes, losses and errors that an import reports about its input.

use std::collections::{BTreeMap, BTreeSet};

use coppice_manifests::Origin;

/// The most objects that a note lists by name.
const NAMED: usize = 3;

/// How serious a finding is, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Nothing is lost, but something works differently in Coppice.
    Note,
    /// Coppice has no equivalent, so the setting or object is left out of the manifests.
    Unsupported,
    /// The input has an error, so no correct manifest can be produced.
    Invalid,
}

#[derive(Debug)]
struct Finding {
    severity: Severity,
    origin: Option<Origin>,
    /// The object, like `Tenant/shop`. Empty for the import as a whole.
    object: String,
    /// The field, like `spec.rules[0]`. Empty for the object as a whole.
    path: String,
    message: String,
}

/// All findings of one import.
#[derive(Debug, Default)]
pub struct Report(Vec<Finding>);

/// Adds findings about one object.
pub struct Remarks<'a> {
    report: &'a mut Report,
    origin: Option<&'a Origin>,
    object: String,
}

impl Report {
    /// Returns a handle that adds findings about `object`, which is written like `Tenant/shop`.
    pub fn about<'a>(&'a mut self, object: String, origin: Option<&'a Origin>) -> Remarks<'a> {
        Remarks { report: self, origin, object }
    }

    /// Adds a note about the import as a whole.
    pub fn note(&mut self, message: impl Into<String>) {
        self.about(String::new(), None).note("", message);
    }

    /// Whether any finding has exactly this severity.
    pub fn has(&self, severity: Severity) -> bool {
        self.0.iter().any(|finding| finding.severity == severity)
    }

    /// Returns the lines to print: each distinct note once, and then every loss and error, which
    /// come last so that the user sees them.
    pub fn lines(&self) -> Vec<String> {
        let mut notes: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        let mut losses = Vec::new();
        // A resource is translated once for each of its Tenants.
        let mut seen = BTreeSet::new();
        for Finding { severity, origin, object, path, message } in &self.0 {
            let origin = origin.as_ref().map(Origin::to_string).unwrap_or_default();
            if !seen.insert((origin.clone(), object, path, message)) {
                continue;
            }
            let loss = |label| (severity, line(&[label, &origin, object, path, message]));
            match severity {
                Severity::Note => notes.entry((path, message)).or_default().push(object),
                Severity::Unsupported => losses.push(loss("unsupported")),
                Severity::Invalid => losses.push(loss("invalid")),
            }
        }
        losses.sort_by_key(|(severity, _)| *severity);
        let notes = (notes.into_iter())
            .map(|((path, message), objects)| line(&["note", &some_of(&objects), path, message]));
        notes.chain(losses.into_iter().map(|(_, line)| line)).collect()
    }
}

impl Remarks<'_> {
    /// Adds a finding about the field at `path`, or about the whole object if that is empty.
    pub fn add(&mut self, severity: Severity, path: &str, message: impl Into<String>) {
        let (origin, object) = (self.origin.cloned(), self.object.clone());
        let (path, message) = (path.into(), message.into());
        self.report.0.push(Finding { severity, origin, object, path, message });
    }

    /// Adds a finding with [`Severity::Note`].
    pub fn note(&mut self, path: &str, message: impl Into<String>) {
        self.add(Severity::Note, path, message);
    }

    /// Adds a finding with [`Severity::Unsupported`].
    pub fn unsupported(&mut self, path: &str, message: impl Into<String>) {
        self.add(Severity::Unsupported, path, message);
    }

    /// Adds a finding with [`Severity::Invalid`].
    pub fn invalid(&mut self, path: &str, message: impl Into<String>) {
        self.add(Severity::Invalid, path, message);
    }
}

fn line(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

fn some_of(objects: &[&str]) -> String {
    match objects.split_at_checked(NAMED) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => objects.join(", "),
    }
}
