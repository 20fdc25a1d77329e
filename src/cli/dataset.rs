use std::path::PathBuf;

use clap::Subcommand;

use super::Context;
use super::output::counted;
use crate::dataset::{self, Format, Options};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write taught objects as a dataset, with checksums and a data card
    Export {
        /// A new or empty folder
        dir: PathBuf,
        /// The objects [default: all]
        names: Vec<String>,
        #[arg(long, ignore_case = true)]
        format: Format,
        /// Make all but the object black, and take its depth away
        #[arg(long)]
        blank_background: bool,
    },
}

pub(super) fn run(context: &Context, command: Command) -> anyhow::Result<()> {
    let Command::Export { dir, names, format, blank_background } = command;
    let (output, store) = (&context.output, context.store()?);
    output.catch_signals()?;
    let summary =
        dataset::export(&store, store.select(&names)?, &dir, Options { format, blank_background }, output)?;
    output.end_stage();
    summary.warnings.iter().for_each(|warning| output.warn(warning));
    let views = summary.objects.iter().map(|entry| entry.views).sum();
    let text = format!(
        "{} of {} in {}",
        counted(views, "view"),
        counted(summary.objects.len(), "object"),
        dir.display()
    );
    Ok(output.either(&summary, text)?)
}
