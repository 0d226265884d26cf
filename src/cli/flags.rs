//! Parses flags as kubectl and other Go programs do.

use std::{ffi::OsString, time::Duration};

use anyhow::Result;
use clap::FromArgMatches;
use coppice_api::Quantity;

pub(crate) fn parse<T: FromArgMatches>(
    command: clap::Command,
    args: Vec<OsString>,
) -> Result<T, clap::Error> {
    T::from_arg_matches(&command.try_get_matches_from(args)?)
}

/// Shortens a clap error to its message and suggestion on one line, without the usage.
pub(crate) fn one_sentence(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.split("\n\n").map(str::trim);
    let wanted = paragraphs.filter(|p| p.starts_with("error:") || p.starts_with("tip: a similar"));
    let joined = wanted.map(|p| p.trim_start_matches("tip: ")).collect::<Vec<_>>().join("; ");
    joined.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

pub(crate) fn parse_namespace(text: &str) -> Result<coppice_api::Name, &'static str> {
    let valid = coppice_api::is_dns_label(text);
    valid.then(|| text.into()).ok_or("not a valid namespace name")
}

/// Parses a duration as kubectl does: `90s`, `1m30s`, or a bare number of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_units = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let duration = text.parse().ok().map(Duration::from_secs).or_else(with_units);
    duration.ok_or("not a duration such as 30s or 2m")
}

pub(crate) fn parse_bytes(text: &str) -> Result<u64, &'static str> {
    let quantity = text.parse::<Quantity>().ok().filter(|it| *it >= Quantity::ONE);
    quantity
        .map(|it| it.share_of(Quantity::ONE) as u64)
        .ok_or("expected a size such as 500Mi or 2Gi")
}

/// Lets a boolean flag take a value, as Go's do in `--force=true`. Use it as `#[arg(switch())]`.
pub(crate) trait Switch {
    fn switch(self) -> Self;
}
