//! Groups the commands by task in `coppice --help`, since clap has headings only for flags.

use clap::{Command, builder::StyledStr};

const GROUPS: [(&str, &[&str]); 7] = [
    ("Set up and operate", &["sandbox", "install", "run", "doctor", "config", "uninstall"]),
    ("Manage teams", &["tenant", "package", "move", "import"]),
    ("Work in a team", &["proxy"]),
    ("Change the tree", &["create", "delete", "undelete", "set", "reparent", "adopt", "release"]),
    ("Look at the tree", &["tree", "describe", "get", "hrq", "graph"]),
    ("Explain and preview", &["why", "who-can", "access", "plan"]),
    ("Other", &["completion", "version", "help"]),
];

/// Gives the program a help page that lists its commands in [`GROUPS`].
pub fn grouped(program: Command) -> Command {
    let styles = program.get_styles();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        template += &format!("\n{heading}{title}:{heading:#}\n");
        for name in names {
            // `help` is not found here, since clap adds it only when it parses.
            let about = program.find_subcommand(name).and_then(Command::get_about);
            let about = about.map_or("Print the help of a command".into(), StyledStr::to_string);
            template += &format!("  {literal}{name:<12}{literal:#}{about}\n");
        }
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}");
    program.help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut program = crate::all_commands();
        program.build();
        let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
        let mut commands = Vec::from_iter(shown.map(Command::get_name));
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        commands.sort();
        grouped.sort();
        assert_eq!(grouped, commands);
    }
}
