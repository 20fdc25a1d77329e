//! `whatsit eval`.

use super::Context;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_context: &Context, _arguments: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}
