use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::Context;
use super::inputs::LensFlags;
use crate::formats;
use crate::formats::recording::FrameFiles;
use crate::segment::Background;

/// The median of so many is steady enough.
const FRAMES_USED: usize = 9;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Stop reporting what some frames of a still scene show. A daemon's dashboard does this for its own camera
    Set {
        /// A recording, or one of its frames
        path: PathBuf,
        #[command(flatten)]
        lens: LensFlags,
    },
    /// Report everything again
    Clear,
}

pub(super) fn run(context: &Context, command: &Command) -> anyhow::Result<()> {
    let background = match command {
        Command::Set { path, lens } => {
            let frames = formats::scan_frames_with(path, &lens.lens())?
                .iter()
                .take(FRAMES_USED)
                .map(FrameFiles::load)
                .collect::<Result<Vec<_>, _>>()?;
            Background::of(&frames)
        }
        Command::Clear => None,
    };
    context.store()?.set_background(background.as_ref())?;
    let text = if background.is_some() { "the background is set" } else { "there is no background now" };
    Ok(context.output.either(&json!({"has_background": background.is_some()}), text)?)
}
