use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::Context;
use crate::model::{self, Settings};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Get facebook/dinov2-small (88 MB) from Hugging Face and check it. From then on `fused` uses it
    Fetch {
        /// Take it from this folder, which holds its model.safetensors, instead of downloading it
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
        /// The same as DIR
        #[arg(long, value_name = "DIR", conflicts_with = "folder")]
        from: Option<PathBuf>,
    },
}

pub(super) fn run(context: &Context, Command::Fetch { folder, from }: &Command) -> anyhow::Result<()> {
    let (output, settings) = (&context.output, Settings { enabled: true, ..context.config.model.clone() });
    match folder.as_ref().or(from.as_ref()) {
        Some(folder) => settings.copy_from(folder, output)?,
        None if settings.load().is_ok_and(|model| model.is_some()) => {}
        None => settings.download(output)?,
    }
    output.end_stage();
    let path = settings.file().to_string_lossy().into_owned();
    Ok(output.either(
        &json!({"name": model::NAME, "path": path}),
        format!("{} is installed in {path}", model::NAME),
    )?)
}
