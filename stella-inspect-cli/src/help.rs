//! The list of commands in `inspect --help`, grouped by purpose.

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Find and read a session", &["sessions", "find", "search", "log", "mark"]),
    ("See what went wrong", &["digest", "tools", "tendencies", "signals"]),
    ("See what it cost", &["usage", "limits", "tokens", "cache", "waste", "outcomes"]),
    ("See what it changed", &["changes", "cat", "blame", "commits"]),
    ("Keep the records", &["sources", "archive", "export"]),
    ("Use it elsewhere", &["serve", "mcp", "statusline", "completions"]),
];

/// `program`, with its commands in groups instead of clap's one list. Clap has no headings for
/// commands, so they are hidden from it. Make completions from the program as it was.
pub fn grouped(program: Command) -> Command {
    let styles = program.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let width = program.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or(0);
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n\n".to_owned();
    for (purpose, names) in GROUPS {
        template += &format!("{header}{purpose}:{header:#}\n");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let (name, about) = (command.get_name(), first_sentence(&about));
            template += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
        template += "\n";
    }
    template += "`inspect help COMMAND` explains one.\n\n{all-args}{after-help}";
    program.help_template(template).mut_subcommands(|command| command.hide(true))
}

fn first_sentence(text: &str) -> &str {
    let ends = [text.find("? ").map(|at| at + 1), text.find(". ")];
    &text[..ends.into_iter().flatten().min().unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_is_in_one_group() {
        for command in crate::args::Cli::program(&[]).get_subcommands() {
            let groups =
                super::GROUPS.iter().filter(|(_, names)| names.contains(&command.get_name()));
            assert_eq!(groups.count(), 1, "{}", command.get_name());
        }
    }
}
