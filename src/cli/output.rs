//! Formats and prints the commands' output.

use std::{
    collections::BTreeSet,
    io::{Write, stderr, stdout},
    process::ExitCode,
    sync::{Mutex, PoisonError},
};

use anyhow::Result;
use coppice_api::Condition;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

const COLUMN_GAP: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

#[derive(Clone, Copy, clap::Args)]
pub struct ReadArgs {
    /// Print data in place of text
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Format>,
}

impl Format {
    pub fn print(self, data: &impl Serialize) -> Result<()> {
        print(&match self {
            Self::Json => serde_json::to_string_pretty(data)? + "\n",
            Self::Yaml => serde_saphyr::to_string(data)?,
        })
    }
}

impl ReadArgs {
    pub fn show(self, data: &impl Serialize, text: impl FnOnce() -> String) -> Result<ExitCode> {
        match self.output {
            Some(format) => format.print(data)?,
            None => print(&text())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn print(text: &str) -> Result<()> {
    Ok(stdout().write_all(text.as_bytes())?)
}

/// Prints a line to standard error, so that scripts can still parse standard output.
pub fn note(text: &str) {
    let _ = writeln!(stderr(), "{}", printable(text));
}

/// Prints a warning. As in kubectl, each distinct warning is printed only once.
pub fn warn(text: &str) {
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if GIVEN.lock().unwrap_or_else(PoisonError::into_inner).insert(text.to_owned()) {
        note(&format!("Warning: {text}"));
    }
}

/// Replaces control characters, so that text from a cluster cannot send terminal escape sequences.
pub fn printable(text: &str) -> String {
    // Bidirectional overrides and isolates would let one name reorder the rest of its line.
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || reorders(c), "\u{fffd}")
}

/// Like [`printable`], but keeps line breaks, since an error message can contain a list.
pub fn printable_lines(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(|line| printable(&line.replace('\t', " "))).collect();
    lines.join("\n")
}

pub fn condition_line(Condition { r#type, reason, message, .. }: &Condition) -> String {
    printable(&format!("{type} ({reason}): {message}"))
}

pub fn object_list(items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// Aligned columns. It remembers their widths, so that the rows of a watch line up with the list.
#[derive(Default)]
pub struct Columns(Vec<usize>);

impl Columns {
    pub fn layout(&mut self, rows: &[Vec<String>]) -> String {
        for row in rows {
            self.0.resize(self.0.len().max(row.len()), 0);
            for (width, cell) in self.0.iter_mut().zip(row) {
                *width = cell.chars().count().max(*width);
            }
        }
        let line = |row: &Vec<String>| {
            let padded = row.iter().zip(&self.0).map(|(cell, width)| {
                printable(cell) + &" ".repeat(width + COLUMN_GAP - cell.chars().count())
            });
            padded.collect::<String>().trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }
}

pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let headings = headings.iter().map(ToString::to_string).collect();
    Columns::default().layout(&[headings].into_iter().chain(rows).collect::<Vec<_>>())
}

/// Formats the time since a timestamp, for an AGE column.
pub fn age(timestamp: &str) -> String {
    let since = |then: Timestamp| span(Timestamp::now().as_second() - then.as_second());
    timestamp.parse().map_or_else(|_| "<unknown>".to_owned(), since)
}

/// Formats an anchor's deadline, as in `expires in 2d23h, at 2030-01-04T00:00:00Z`.
pub fn expiry(deadline: Timestamp) -> String {
    match deadline.as_second() - Timestamp::now().as_second() {
        ..=0 => format!("expired at {deadline}"),
        left => format!("expires in {}, at {deadline}", span(left)),
    }
}

/// Formats a duration with kubectl's precision, which is two or three digits.
fn span(seconds: i64) -> String {
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86400);
    let two = |large: i64, large_unit: char, small: i64, small_unit: char| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    match (minutes, hours, days) {
        (..2, _, _) => format!("{}s", seconds.max(0)),
        (..10, _, _) => two(minutes, 'm', seconds % 60, 's'),
        (_, ..3, _) => format!("{minutes}m"),
        (_, ..8, _) => two(hours, 'h', minutes % 60, 'm'),
        (_, ..48, _) => format!("{hours}h"),
        (_, _, ..8) => two(days, 'd', hours % 24, 'h'),
        (_, _, ..730) => format!("{days}d"),
        _ => two(days / 365, 'y', days % 365, 'd'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_read_as_kubectls() {
        let spans = [-5, 119, 120, 125, 7200, 11_000, 100_000, 200_000, 900_000, 70_000_000];
        assert_eq!(spans.map(span).join(" "), "0s 119s 2m 2m5s 120m 3h3m 27h 2d7h 10d 2y80d");
    }

    #[test]
    fn cells_stay_text_and_later_rows_line_up() {
        let mut columns = Columns::default();
        let row = |cells: [&str; 2]| vec![cells.map(String::from).to_vec()];
        assert_eq!(columns.layout(&row(["a\x1b\nb", "é"])), "a\u{fffd}\u{fffd}b   é\n");
        assert_eq!(columns.layout(&row(["c", "d"])), "c      d\n");
    }
}
