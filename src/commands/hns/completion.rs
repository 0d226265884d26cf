//! Shell completions.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;

use super::Cli;
use crate::cli::output::print;

/// Tells kubectl's completion script not to offer file names.
const NO_FILES: &str = ":4";

pub fn script(shell: Shell, mut program: Command) -> Result<ExitCode> {
    let (name, mut script) = (program.get_name().to_owned(), Vec::new());
    // For bash, clap_complete escapes a hyphen in the name inconsistently, so use a placeholder.
    let stand_in = if shell == Shell::Bash { name.replace('-', "_") } else { name.clone() };
    clap_complete::generate(shell, &mut program, &stand_in, &mut script);
    print(&String::from_utf8_lossy(&script).replace(&stand_in, &name))?;
    Ok(ExitCode::SUCCESS)
}

/// Prints completions for kubectl, which passes the words after `hns`. The last is being typed.
pub fn complete(words: Vec<String>) -> Result<ExitCode> {
    let mut plugin = Cli::command();
    plugin.build();
    let lines: String =
        candidates(&plugin, &words).iter().map(|word| format!("{word}\n")).collect();
    print(&format!("{lines}{NO_FILES}\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn candidates(mut command: &Command, words: &[String]) -> Vec<String> {
    let (typed, before) = words.split_last().map_or(("", words), |(last, rest)| (last, rest));
    let mut awaiting_value: Option<&Arg> = None;
    for word in before {
        if awaiting_value.take().is_none() {
            awaiting_value = flag(command, word).filter(|flag| !flag.is_require_equals_set());
            command = command.find_subcommand(word).unwrap_or(command);
        }
    }
    let values = |arg: &Arg| -> Vec<String> {
        arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect()
    };
    let (prefix, mut all): (&str, Vec<String>) = match (awaiting_value, typed.split_once('=')) {
        (Some(flag), _) => (typed, values(flag)),
        (None, Some((name, value))) => (value, flag(command, name).map(values).unwrap_or_default()),
        (None, None) if typed.starts_with('-') => {
            let shown = command.get_arguments().filter(|arg| !arg.is_hide_set());
            (typed, shown.filter_map(Arg::get_long).map(|long| format!("--{long}")).collect())
        }
        (None, None) => {
            let names = command.get_subcommands().map(|command| command.get_name().to_owned());
            (typed, names.chain(command.get_positionals().flat_map(values)).collect())
        }
    };
    all.retain(|candidate| candidate.starts_with(prefix));
    all
}

/// Returns the flag that `word` names, if it takes a value.
fn flag<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    command.get_arguments().filter(|arg| arg.get_action().takes_values()).find(|arg| {
        arg.get_long().is_some_and(|long| word == format!("--{long}"))
            || arg.get_short().is_some_and(|short| word == format!("-{short}"))
    })
}
