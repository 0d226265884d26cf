//! The commands, flags and values that the release accepted.

use std::process::Command;

use super::*;

/// The parser refuses what it does not know before it comes to `--help`, and runs nothing after it.
fn parse(command: &str, arguments: &str) -> Output {
    let mut words = command.split(' ').chain(arguments.split_whitespace());
    let program = if words.next() == Some("kubectl-hns") { PLUGIN } else { COPPICE };
    output(Command::new(program).args(words).arg("--help"))
}

#[test]
fn every_released_command_line_is_still_accepted() {
    let (mut commands, mut shared, mut refused) = (Vec::new(), Vec::new(), Vec::new());
    for line in lines(&fixture("commands.txt")) {
        if let Some((name, flags)) = line.split_once(" = ") {
            shared.push((name.to_owned(), flags.to_owned()));
        } else if let Some(arguments) = line.strip_prefix("  ") {
            let expand = |line: String, (name, flags): &(String, String)| line.replace(name, flags);
            let arguments = shared.iter().fold(arguments.to_owned(), expand);
            let results = commands.iter().map(|it: &String| (it, parse(it, &arguments)));
            let failures = results.filter(|(_, result)| result.code != Some(0));
            refused.extend(failures.map(|(it, result)| format!("{it}: {}", result.stderr.trim())));
        } else {
            commands = line.split(" | ").map(String::from).collect();
            // If `--help` came to win over an unknown flag, every line would pass.
            for command in &commands {
                let result = parse(command, "--no-such-flag");
                if !result.stderr.contains("--no-such-flag") {
                    refused.push(format!("{command}: {result:?}"));
                }
            }
        }
    }
    assert_none("no longer parsed as in the release", &refused);
}

#[test]
fn both_programs_still_print_their_version() {
    for (program, flag) in
        [COPPICE, PLUGIN].into_iter().flat_map(|it| [(it, "-V"), (it, "--version")])
    {
        assert_contains(
            &output(Command::new(program).arg(flag)).success(),
            env!("CARGO_PKG_VERSION"),
        );
    }
}
