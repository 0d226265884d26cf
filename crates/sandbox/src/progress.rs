//! Tells the user what is taking time.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Where progress goes.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// Prints a line for each step on standard error, animated if that is a terminal.
    Shown,
    /// Prints nothing.
    Hidden,
}

impl Progress {
    /// Runs `work`, showing `message` meanwhile.
    pub fn step<T>(self, message: &str, work: impl FnOnce() -> T) -> T {
        let _shown = self.begin(message);
        work()
    }

    /// Shows `message` until the result is dropped.
    pub fn begin(self, message: &str) -> impl Sized + use<> {
        self.bar(message, "{spinner} {msg} ({elapsed})")
    }

    /// Shows how much of `reader` has been read.
    pub(crate) fn transfer(self, message: &str, size: Option<u64>, reader: impl Read) -> impl Read {
        let bar = self.bar(message, "{spinner} {msg} {bar:30} {bytes}/{total_bytes}");
        if let Some(size) = size {
            bar.set_length(size);
        }
        bar.wrap_read(reader)
    }

    fn bar(self, message: &str, template: &str) -> ProgressBar {
        if matches!(self, Self::Hidden) {
            return ProgressBar::hidden();
        }
        if !io::stderr().is_terminal() {
            eprintln!("{message}...");
            return ProgressBar::hidden();
        }
        let bar = ProgressBar::new_spinner()
            .with_message(message.to_owned())
            .with_finish(ProgressFinish::AndClear);
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        bar.enable_steady_tick(Duration::from_millis(100));
        bar
    }
}
