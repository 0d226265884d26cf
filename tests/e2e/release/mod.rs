//! Holds the code to what version 0.1.0 stored, printed and exported. Additions pass, and
//! removals fail. docs/releasing.md says how the fixtures were made.

mod commands;
mod definitions;
mod endpoints;
#[path = "0.1.0/exports.rs"]
#[rustfmt::skip]
mod exports;
mod moves;
mod outputs;
mod record;
mod stored;
mod upgrade;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use crate::harness::*;

/// The folder of what the release wrote. Nothing in it is ever written again.
const RELEASE: &str = "0.1.0";

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/release").join(name)
}

fn fixture(name: &str) -> PathBuf {
    folder(RELEASE).join(name)
}

/// The lines of a file, without comments and blank ones.
fn lines(file: &Path) -> Vec<String> {
    let content = fs::read_to_string(file).unwrap();
    let lines = content.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<String> = lines.map(String::from).collect();
    assert!(!lines.is_empty(), "{} is empty", file.display());
    lines
}

/// What the release had and the code has lost.
fn lost(released: impl IntoIterator<Item = String>, current: &BTreeSet<String>) -> Vec<String> {
    released.into_iter().filter(|entry| !current.contains(entry)).collect()
}

#[track_caller]
fn assert_none(what: &str, found: &[String]) {
    assert!(found.is_empty(), "{what}:\n{}", found.join("\n"));
}

fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
