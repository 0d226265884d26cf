//! Reads manifests for every command. It accepts what kubectl accepts, and parses it the same way.

mod budget;
mod documents;
mod scalar;
#[cfg(test)]
mod tests;
mod yaml;

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use budget::Budget;

const MIB: usize = 1 << 20;
/// The most bytes that a command reads, from all its files together.
const MAX_SIZE: usize = 32 * MIB;
/// The most memory, in bytes, that the parsed values may take. A command holds a few copies of them.
const MAX_PARSED: usize = 192 * MIB;
/// The most memory, in bytes, that expanding YAML anchors and aliases may add.
const MAX_EXPANSION: usize = 64 * MIB;
/// The deepest nesting allowed: below the JSON parser's own limit, and far above any real object.
const MAX_DEPTH: usize = 127;

const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];
const STDIN: &str = "-";

/// An object that has an `apiVersion` and a `kind`, and is not a list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Manifest {
    /// The whole object, as the JSON that kubectl would send.
    pub object: Value,
    /// Where the object was read from, for error messages.
    pub origin: Origin,
}

/// The file and line at which an object begins.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The file's path, or `<stdin>`.
    pub file: String,
    /// The line number, counted from 1.
    pub line: usize,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Why a file cannot be read.
#[derive(Debug)]
struct Flaw {
    line: usize,
    cause: String,
}

impl Flaw {
    fn new(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}

/// Reads every object in these files and directories, in the order in which kubectl would apply
/// them. `-` is standard input. With `recursive`, it reads the directories within a directory too.
pub fn read(paths: &[PathBuf], recursive: bool) -> Result<Vec<Manifest>> {
    let is_stdin = |path: &&PathBuf| path.as_os_str() == STDIN;
    ensure!(paths.iter().filter(is_stdin).count() < 2, "-f - can be given only once");
    let mut reader = Reader::default();
    for path in paths {
        if is_stdin(&path) {
            reader.add("<stdin>", io::stdin().lock())?;
            continue;
        }
        for file in files(path, recursive)? {
            let name = file.display().to_string();
            reader.add(&name, File::open(&file).with_context(|| cannot_read(&file))?)?;
        }
    }
    Ok(reader.manifests)
}

/// Reads the objects in a text, which errors call `name`.
pub fn parse(name: &str, text: &str) -> Result<Vec<Manifest>> {
    let mut reader = Reader::default();
    reader.add(name, text.as_bytes())?;
    Ok(reader.manifests)
}

fn files(path: &Path, recursive: bool) -> Result<Vec<PathBuf>> {
    if path.starts_with("http:") || path.starts_with("https:") {
        bail!("{} is a URL; download it, and give the file or use -f -", path.display());
    }
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let (mut files, mut directories) = (Vec::new(), vec![path.to_owned()]);
    while let Some(directory) = directories.pop() {
        let entries = fs::read_dir(&directory).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        for entry in entries.with_context(|| cannot_read(&directory))? {
            let path = entry.path();
            // Symlinks to directories are not followed, so the walk cannot loop.
            if recursive && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                directories.push(path);
            } else if is_manifest(&path) {
                files.push(path);
            }
        }
    }
    let tip = if recursive { "" } else { "; -R reads the directories within it" };
    ensure!(!files.is_empty(), "{} has no .json, .yaml or .yml file{tip}", path.display());
    files.sort();
    Ok(files)
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known))
        && !path.is_dir()
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Reads files against shared limits, so that many small files cannot add up past them.
#[derive(Default)]
struct Reader {
    manifests: Vec<Manifest>,
    size: usize,
    budget: Budget,
}

impl Reader {
    fn add(&mut self, file: &str, source: impl Read) -> Result<()> {
        let mut bytes = Vec::new();
        let mut bounded = source.take((MAX_SIZE + 1).saturating_sub(self.size) as u64);
        self.size += bounded.read_to_end(&mut bytes).with_context(|| cannot_read(file.as_ref()))?;
        ensure!(self.size <= MAX_SIZE, "{file}: the input is larger than {} MiB", MAX_SIZE / MIB);

        let origin = |line| Origin { file: file.into(), line };
        let objects = documents::objects(&bytes, &mut self.budget)
            .map_err(|Flaw { line, cause }| anyhow!("{}: {cause}", origin(line)))?;
        let located = |(line, object)| Manifest { object, origin: origin(line) };
        self.manifests.extend(objects.into_iter().map(located));
        Ok(())
    }
}
