//! Loopback ports.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result};

/// The ports to choose from. They are below the ephemeral range, in which an outgoing connection
/// could take a port before its server binds it.
const CANDIDATES: Range<u16> = 12_000..32_000;

/// Returns a loopback port that is free now, and that this process has not been given before.
pub fn free_port() -> Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    std::iter::repeat_with(|| fastrand::u16(CANDIDATES))
        .take(1_000)
        .find(|&port| given.insert(port) && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .context("no port on 127.0.0.1 is free")
}

/// Whether a plain HTTP server on this loopback port passes `/readyz`.
pub fn is_ready(port: u16) -> bool {
    let request = ureq::get(format!("http://127.0.0.1:{port}/readyz")).config();
    let request = request.proxy(None).timeout_global(Some(Duration::from_secs(5)));
    request.build().call().is_ok()
}
