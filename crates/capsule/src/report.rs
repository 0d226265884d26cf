//! What an import has to say about its input.

use std::collections::BTreeMap;

use coppice_manifests::Origin;

/// How many objects a note names.
const NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Nothing is lost, but something works in another way.
    Note,
    /// Left out of the manifests.
    Unsupported,
    /// No manifest would be right.
    Invalid,
}

#[derive(Debug)]
struct Finding {
    severity: Severity,
    origin: Option<Origin>,
    /// Like `Tenant/shop`. Empty for the import as a whole.
    object: String,
    /// Like `spec.rules[0]`. Empty for the object as a whole.
    path: String,
    message: String,
}

#[derive(Debug, Default)]
pub struct Report(Vec<Finding>);

/// Adds findings about one object.
pub struct Remarks<'a> {
    report: &'a mut Report,
    origin: Option<&'a Origin>,
    object: String,
}

impl Report {
    pub fn about<'a>(&'a mut self, object: String, origin: Option<&'a Origin>) -> Remarks<'a> {
        Remarks { report: self, origin, object }
    }

    pub fn note(&mut self, message: impl Into<String>) {
        self.about(String::new(), None).note("", message);
    }

    pub fn has(&self, severity: Severity) -> bool {
        self.0.iter().any(|finding| finding.severity == severity)
    }

    /// Each note once, however many objects it is about. Then every loss, where it is seen last.
    pub fn lines(&self) -> Vec<String> {
        let mut notes: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        let mut losses = Vec::new();
        for Finding { severity, origin, object, path, message } in &self.0 {
            let origin = origin.as_ref().map(Origin::to_string).unwrap_or_default();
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
    pub fn add(&mut self, severity: Severity, path: &str, message: impl Into<String>) {
        let (origin, object) = (self.origin.cloned(), self.object.clone());
        let (path, message) = (path.into(), message.into());
        self.report.0.push(Finding { severity, origin, object, path, message });
    }

    pub fn note(&mut self, path: &str, message: impl Into<String>) {
        self.add(Severity::Note, path, message);
    }

    pub fn unsupported(&mut self, path: &str, message: impl Into<String>) {
        self.add(Severity::Unsupported, path, message);
    }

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
