//! Makes sure that child processes and their files are cleaned up when this process exits.
//!
//! No destructor runs after SIGKILL, but the kernel still closes the process's pipes. A watchdog
//! shell therefore waits for EOF on a pipe, then kills the children's process group and removes
//! their folder. Dropping the [`ProcessSupervisor`] closes the same pipe, so there is only one
//! cleanup path.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, bail};

/// The watchdog script. `$1` is the process group and `$2` the folder. The last line on its stdin
/// is the PID of one more process to kill, outside the group.
const WATCHDOG: &str = r#"
trap '' HUP INT TERM
while read -r line; do guest=$line; done
[ -z "$guest" ] || kill -s HUP "$guest"
kill -s KILL -- "-$1" $guest
rm -rf -- "$2" || { sleep 1; rm -rf -- "$2"; }
"#;

/// A private folder and a process group, both gone when this is dropped or the process dies.
#[derive(Debug)]
pub struct ProcessSupervisor {
    dir: PathBuf,
    /// An idle process that gives the group its ID, so that children can join it before they exec.
    leader: Child,
    watchdog: Child,
}

impl ProcessSupervisor {
    /// Creates the private folder inside `parent`, and starts the watchdog.
    pub fn new(parent: &Path) -> Result<Self> {
        let dir = tempfile::Builder::new()
            .prefix("coppice-sandbox-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in(parent)
            .with_context(|| format!("cannot make a folder in {}", parent.display()))?;
        let leader = shell("read -r _").spawn().context("cannot run /bin/sh")?;
        let watchdog = shell(WATCHDOG)
            .arg(leader.id().to_string())
            .arg(dir.path())
            .spawn()
            .context("cannot run /bin/sh")?;
        Ok(Self { dir: dir.keep(), leader, watchdog })
    }

    /// Returns the private folder, which only the current user can read.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Makes `command` start in the group, where Ctrl-C does not reach it.
    pub fn enlist<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.process_group(self.leader.id().cast_signed())
    }

    /// Starts `command` in the group, with its output appended to `<name>.log` in the folder.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        let log = self.dir.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log)?;
        let child = self
            .enlist(command)
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let name = name.to_owned();
        Ok(Process { name, child, log })
    }

    /// Registers one more process to kill, which cannot join the group because it needs the
    /// terminal. Pass `None` once it has been waited for, since its PID may then be reused.
    pub fn set_guest(&self, pid: Option<u32>) -> Result<()> {
        let line = pid.map_or_else(|| "\n".to_owned(), |pid| format!("{pid}\n"));
        let mut pipe = self.watchdog.stdin.as_ref().context("no watchdog")?;
        pipe.write_all(line.as_bytes()).context("no watchdog")
    }
}

impl Drop for ProcessSupervisor {
    fn drop(&mut self) {
        // `wait` closes the child's stdin first, which triggers the watchdog.
        let _ = self.watchdog.wait();
        let _ = self.leader.wait();
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script, "coppice-warden"])
        .env("PATH", watchdog_path())
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// Returns a PATH that finds `rm`, even if the user's has only the Kubernetes programs.
fn watchdog_path() -> std::ffi::OsString {
    let mut path = std::ffi::OsString::from("/usr/bin:/bin:");
    path.push(std::env::var_os("PATH").unwrap_or_default());
    path
}

/// A child in a [`ProcessSupervisor`]'s group. Dropping it kills it.
#[derive(Debug)]
pub struct Process {
    pub(crate) name: String,
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Returns the process ID.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Returns everything that the process has written to stdout and stderr.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Fails if the process has exited. The error includes the end of its log.
    pub fn check(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => self.failed(status),
            None => Ok(()),
        }
    }

    /// Waits for the process to exit. If it failed, the error includes the end of its log.
    pub fn finish(mut self) -> Result<()> {
        let status = self.child.wait()?;
        if status.success() {
            return Ok(());
        }
        self.failed(status)
    }

    /// Returns the last five lines of the log, indented for appending to an error.
    pub fn last_words(&self) -> String {
        let log = self.log();
        let lines: Vec<&str> = log.lines().filter(|line| !line.is_empty()).collect();
        let last = lines.rchunks(5).next().unwrap_or_default();
        last.iter().map(|line| format!("\n  {line}")).collect()
    }

    fn failed(&self, status: ExitStatus) -> Result<()> {
        bail!("{} stopped ({status}){}", self.name, self.last_words())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
