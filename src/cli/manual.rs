//! The man pages and the shell completions, for packages.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

pub(super) fn write(folder: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut Cli::command(), "whatsit", folder)?;
    }
    Ok(clap_mangen::generate_to(Cli::command(), folder)?)
}
