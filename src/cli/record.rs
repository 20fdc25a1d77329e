use std::path::PathBuf;
use std::sync::atomic::Ordering;

use clap::Args;
use serde_json::json;

use super::Context;
use super::client::Daemon;
use super::output::counted;
use super::rig::{Rig, RigFlags};
use crate::capture::{Tally, record};
use crate::progress::Progress;

#[derive(Args)]
pub(super) struct Arguments {
    /// The folder for the recording
    dir: PathBuf,
    /// Stop after this many frames [default: at Ctrl-C]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    #[command(flatten)]
    rig: RigFlags,
}

pub(super) fn run(context: &Context, Arguments { dir, frames, rig }: &Arguments) -> anyhow::Result<()> {
    let output = &context.output;
    let mut camera =
        Rig::new(context, rig).camera(Daemon::of(&context.store()?, &context.config).as_ref())?;
    output.catch_signals()?;
    match frames {
        Some(frames) => output.begin("Recording", *frames as usize),
        None => output.note(format_args!("Recording from {}. Ctrl-C ends it.", camera.name())),
    }
    let tally = Tally::default();
    let outcome = record(&mut *camera, dir, *frames, &tally, output);
    output.end_stage();
    let (frames, dropped) = (tally.frames.load(Ordering::Relaxed), tally.dropped.load(Ordering::Relaxed));
    if dropped > 0 {
        output.warn(format_args!(
            "{} that the camera took could not be kept",
            counted(dropped as usize, "frame")
        ));
    }
    if frames > 0 || outcome.is_ok() {
        let text = format!("{} in {}; {dropped} dropped", counted(frames as usize, "frame"), dir.display());
        output
            .either(&json!({"folder": dir.to_string_lossy(), "frames": frames, "dropped": dropped}), text)?;
    }
    Ok(outcome?)
}
