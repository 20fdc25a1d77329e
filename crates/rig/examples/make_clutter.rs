//! Writes seeded clutter as a recording, with a label image for each frame.
//!
//!     cargo run -p whatsit-rig --example make_clutter -- MESHES_DIR OUT_DIR FRAMES

use std::path::Path;

use anyhow::bail;
use rayon::prelude::*;
use whatsit_rig::formats::{glb, png, recording};
use whatsit_rig::sim::clutter::Clutter;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [meshes, out, frames] = arguments.as_slice() else {
        bail!("usage: make_clutter MESHES_DIR OUT_DIR FRAMES")
    };
    let scans = glb::read_folder(meshes.as_ref())?;
    (0..frames.parse::<u64>()?).into_par_iter().try_for_each(|seed| {
        // Each has a camera of its own.
        let (shot, folder) =
            (Clutter::random(seed, &scans).shoot(), Path::new(out).join(format!("{seed:04}")));
        recording::write_frame(&folder, "0", &shot.frame)?;
        std::fs::create_dir_all(folder.join("label"))?;
        Ok(std::fs::write(folder.join("label/0.png"), png::encode_labels(&shot.labels))?)
    })
}
