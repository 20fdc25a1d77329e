//! A simulated dataset in the Washington layout.

use std::path::Path;
use std::{fs, io};

use rayon::prelude::*;
use whatsit::formats::png;
use whatsit::formats::washington::INTRINSICS;
use whatsit::sim::{Scene, catalogue};

/// Each video's number, and how steeply it looks down.
const VIDEOS: [(u64, f32); 3] = [(1, 30.0), (2, 45.0), (4, 60.0)];
const SIDE_PX: usize = 160;

/// The objects are `kind0_1`, `kind1_1` and so on, and then `kind0_2`. Each has three videos.
pub fn write(root: &Path, objects: u64, categories: u64, views: u64) -> io::Result<()> {
    (0..objects).into_par_iter().try_for_each(|object| {
        let (kind, member) = (object % categories, object / categories);
        let (model, name) = (catalogue::random(kind + 51 * member), format!("kind{kind}_{}", member + 1));
        let folder = root.join(format!("kind{kind}")).join(&name);
        fs::create_dir_all(&folder)?;
        for index in 0..views {
            let (video, pitch_deg) = VIDEOS[index as usize % 3];
            let camera = Scene::void().with_lens([SIDE_PX; 2], INTRINSICS.fx).seen_from(0.8, pitch_deg, 0.0);
            let scene = camera.with(&model, [0.0; 3], 360.0 * index as f32 / views as f32);
            let Some(view) = scene.shoot(object * views + index).view(1) else { continue };
            // The small picture is the middle of the dataset's frame, whose pixels count from 1.
            let (bbox, lens) = (view.bbox_px(), view.intrinsics());
            let [x, y] = [bbox.x as f32 + INTRINSICS.cx - lens.cx, bbox.y as f32 + INTRINSICS.cy - lens.cy];
            for (part, bytes) in [
                ("crop.png", png::encode_rgb(view.rgb())),
                ("depthcrop.png", png::encode_depth(view.depth())),
                ("maskcrop.png", png::encode_mask(view.mask())),
                ("loc.txt", format!("{:.0},{:.0}\n", x + 1.0, y + 1.0).into_bytes()),
            ] {
                fs::write(folder.join(format!("{name}_{video}_{}_{part}", index / 3 + 1)), bytes)?;
            }
        }
        Ok(())
    })
}
