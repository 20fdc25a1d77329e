//! Fits the segmentation's networks to what `make_clutter` has written.
//!
//!     cargo run -p whatsit-rig --example fit_segmenter -- CLUTTER_DIR crates/core/src/segment/networks.safetensors

use anyhow::bail;
use whatsit_core::progress::Progress;
use whatsit_core::segment::Networks;
use whatsit_rig::formats::{self, png};

struct Stages;

impl Progress for Stages {
    fn begin(&self, stage: &str, frames: usize) {
        eprintln!("{stage}, from {frames} frames");
    }
}

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [clutter, output] = arguments.as_slice() else { bail!("usage: fit_segmenter CLUTTER_DIR OUTPUT") };
    let load = |files: &formats::recording::FrameFiles| {
        let labels = formats::read(&files.rgb.with_file_name("../label/0.png"), png::decode_labels)?;
        anyhow::Ok((files.load()?, labels))
    };
    let examples: Vec<_> =
        formats::scan_frames(clutter.as_ref())?.iter().filter_map(|files| load(files).ok()).collect();
    let networks = Networks::fit(&examples, &Stages);
    Ok(std::fs::write(output, networks.to_bytes())?)
}
