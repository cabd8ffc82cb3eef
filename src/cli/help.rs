//! The top-level help, which lists the commands by job.

use clap::Command;

/// Each job with its commands, and a few words on each. A command's own help says more.
const JOBS: [(&str, &[(&str, &str)]); 5] = [
    (
        "Is my application memory-bound?",
        &[
            ("check", "Run it once, and say what bounds it and where"),
            ("explain", "Say what a log of PETSc, perf, LIKWID, STREAM and others shows"),
            ("knee", "Find where your own scaling curve levels off"),
            ("markers", "Write the header and library for marking regions"),
        ],
    ),
    (
        "What can this node do?",
        &[
            ("run", "Its bandwidth, and the cores that saturate it (the default)"),
            ("stream", "Only the bandwidth of each domain, each socket and the node"),
            ("sweep", "Only one kernel on more and more cores"),
            ("gpu", "Its GPUs' bandwidth, and the problem size that pays"),
            ("topology", "Its sockets, caches, NUMA domains and DIMMs"),
        ],
    ),
    (
        "Is it as it should be?",
        &[
            ("health", "Test it in a few seconds, for a prolog"),
            ("cores", "Find slow or shared cores"),
            ("compare", "Find the odd nodes of a fleet, or set two records side by side"),
            ("watch", "Show its memory traffic live, or feed a dashboard"),
            ("doctor", "Say which counters work, and how to get them"),
        ],
    ),
    (
        "Pages and figures",
        &[
            ("report", "Show a saved record again, or write it as HTML, Markdown or CSV"),
            ("plot", "Draw one figure, as SVG or PNG"),
        ],
    ),
    (
        "About memsat",
        &[
            ("schema", "Print the JSON Schema of the record"),
            ("man", "Write the man pages"),
            ("completions", "Print a shell's completions"),
            ("help", "Print a command's own help"),
        ],
    ),
];

pub fn by_job(command: Command) -> Command {
    let (header, literal) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, commands) in JOBS {
        template += &format!("\n{header}{job}{header:#}\n");
        commands.iter().for_each(|(name, words)| template += &format!("  {literal}{name:12}{literal:#} {words}\n"));
    }
    command.help_template(format!("{template}\n{header}Options of run:{header:#}\n{{options}}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use std::collections::BTreeSet;

    #[test]
    fn every_command_is_listed_under_a_job() {
        let command = crate::cli::Cli::command();
        let shown = command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name()).chain(["help"]);
        let listed = super::JOBS.iter().flat_map(|(_, commands)| commands.iter().map(|(name, _)| *name));
        assert_eq!(BTreeSet::from_iter(listed), BTreeSet::from_iter(shown));
    }
}
