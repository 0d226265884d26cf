//! What Linux says about the machine and a process.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

/// The value after `key:` in a file like `/proc/meminfo`.
fn entry(file: &str, key: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let value = text.lines().find_map(|line| Some(line.strip_prefix(key)?.split_once(':')?.1));
    Ok(value.with_context(|| format!("no {key} in {file}"))?.trim().to_owned())
}

fn mebibytes(file: &str, key: &str) -> Result<f64> {
    Ok(entry(file, key)?.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

pub fn describe() -> Value {
    json!({
        "cores": thread::available_parallelism().map_or(0, usize::from),
        "cpu": entry("/proc/cpuinfo", "model name").ok(),
        "memoryMiB": mebibytes("/proc/meminfo", "MemTotal").ok(),
    })
}

/// In MiB.
pub fn resident(pid: u32) -> Result<f64> {
    mebibytes(&format!("/proc/{pid}/status"), "VmRSS")
}

/// In MiB.
pub fn peak_resident(pid: u32) -> Result<f64> {
    mebibytes(&format!("/proc/{pid}/status"), "VmHWM")
}

/// User and system time. Linux counts both in hundredths of a second.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    seconds_in_stat(pid, 11)
}

/// The same, of all the commands that this process has run and waited for.
pub fn cpu_seconds_of_commands() -> Result<f64> {
    seconds_in_stat(std::process::id(), 13)
}

fn seconds_in_stat(pid: u32, first: usize) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let fields = stat.rsplit_once(')').context("no command in stat")?.1.split_whitespace();
    Ok(fields.skip(first).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
}

/// Waits, within reason, for a moment in which the processors have little to do.
pub fn wait_until_quiet() -> Result<()> {
    let ticks = || -> Result<(f64, f64)> {
        let stat = fs::read_to_string("/proc/stat")?;
        let all = stat.split_whitespace().skip(1).take(8).map(str::parse);
        let all: Vec<f64> = all.collect::<Result<_, _>>()?;
        Ok((all.iter().skip(3).take(2).sum(), all.iter().sum()))
    };
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(5) {
        let (idle, total) = ticks()?;
        thread::sleep(Duration::from_millis(250));
        let (idle_now, total_now) = ticks()?;
        if idle_now - idle >= 0.9 * (total_now - total) {
            break;
        }
    }
    Ok(())
}
