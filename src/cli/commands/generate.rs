//! `dumpview generate`.

use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use crate::{Cli, Context, Outcome, Status};

/// Print the manual page, or completions for a shell
#[derive(clap::Args)]
pub struct Args {
    /// What to print
    what: What,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    Man,
    Bash,
    Zsh,
    Fish,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let mut command = Cli::command().disable_help_subcommand(true);
    let shell = match args.what {
        What::Man => {
            context.out.raw(|out| manual(command, out));
            return Ok(Status::Good);
        }
        What::Bash => Shell::Bash,
        What::Zsh => Shell::Zsh,
        What::Fish => Shell::Fish,
    };
    // The generator panics when a write fails, so it does not get to see a pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "dumpview", &mut script);
    context.out.raw(|out| out.write_all(&script));
    Ok(Status::Good)
}

/// One page, with a section for each command.
fn manual(command: clap::Command, out: &mut dyn std::io::Write) -> std::io::Result<()> {
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    for subcommand in command.get_subcommands() {
        let mut section = Vec::new();
        let page = clap_mangen::Man::new(
            subcommand.clone().bin_name(format!("dumpview {}", subcommand.get_name())),
        );
        page.render_synopsis_section(&mut section)?;
        page.render_description_section(&mut section)?;
        page.render_options_section(&mut section)?;
        writeln!(out, ".SH \"DUMPVIEW {}\"", subcommand.get_name().to_uppercase())?;
        for line in String::from_utf8_lossy(&section).lines() {
            writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    page.render_extra_section(out)
}
