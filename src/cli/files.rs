//! The flags that name manifests.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use coppice_manifests::Manifest;

#[derive(clap::Args, Debug)]
pub struct FileArgs {
    /// A file or a directory of manifests, or - for standard input (repeatable)
    #[arg(short = 'f', long = "filename", value_name = "FILE|DIR|-", value_delimiter = ',')]
    paths: Vec<PathBuf>,

    /// Read the directories within a directory too
    #[arg(short = 'R', long, requires = "paths")]
    recursive: bool,
}

impl FileArgs {
    pub fn of(path: &Path) -> Self {
        Self { paths: vec![path.into()], recursive: false }
    }

    /// Returns the arguments for other paths, with the same `--recursive` setting.
    pub fn alike(&self, paths: Vec<PathBuf>) -> Self {
        Self { paths, recursive: self.recursive }
    }

    pub fn reads_stdin(&self) -> bool {
        self.paths.iter().any(|path| path.as_os_str() == "-")
    }

    pub fn is_given(&self) -> bool {
        !self.paths.is_empty()
    }

    /// Like [`Self::read`], but accepts empty directories as a state with no objects.
    pub fn read_state(&self) -> Result<Vec<Manifest>> {
        let is_empty =
            |path: &PathBuf| fs::read_dir(path).is_ok_and(|mut all| all.next().is_none());
        let filled =
            self.alike(self.paths.iter().filter(|path| !is_empty(path)).cloned().collect());
        if filled.is_given() { filled.read() } else { Ok(Vec::new()) }
    }

    /// Reads every object, in the order in which kubectl would apply them.
    pub fn read(&self) -> Result<Vec<Manifest>> {
        coppice_manifests::read(&self.paths, self.recursive)
    }
}
