//! Shows a progress bar on a terminal. Otherwise, prints a line for each wait.

use std::{cell::RefCell, collections::BTreeSet, time::Duration};

use coppice_mover_io::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::output::{note, printable};

#[derive(Default)]
pub struct Bars {
    current: RefCell<Option<ProgressBar>>,
    mentioned: RefCell<BTreeSet<String>>,
}

impl Bars {
    pub fn clear(&self) {
        self.current.take().inspect(|bar| bar.finish_and_clear());
    }
}

impl Progress for Bars {
    fn begin(&self, step: &'static str, objects: Option<usize>) {
        self.clear();
        let (bar, template) = match objects {
            Some(total) => {
                (ProgressBar::new(total as u64), "{prefix} {bar:30} {pos}/{len} {wide_msg}")
            }
            None => (ProgressBar::new_spinner(), "{spinner} {prefix} {wide_msg}"),
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = bar.with_style(style).with_prefix(step).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        self.current.replace(Some(bar));
    }

    fn advance(&self) {
        if let Some(bar) = &*self.current.borrow() {
            bar.set_message("");
            bar.inc(1);
        }
    }

    fn wait_for(&self, obstacle: &str) {
        let line = format!("Waiting: {obstacle}");
        match &*self.current.borrow() {
            Some(bar) if !bar.is_hidden() => bar.set_message(printable(&line)),
            _ if self.mentioned.borrow_mut().insert(line.clone()) => note(&line),
            _ => {}
        }
    }
}
