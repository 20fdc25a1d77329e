//! Views in the data folder: three PNG files and a JSON file each.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Error, FORMAT, read_json, to_json};
use crate::formats::{self, png};
use crate::frame::{Intrinsics, View};

/// A hash of a view's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ViewKey(#[serde(with = "hex")] [u8; 12]);

impl ViewKey {
    pub fn of(view: &View) -> Self {
        let Intrinsics { fx, fy, cx, cy, depth_unit_m } = *view.intrinsics();
        let mut hasher = blake3::Hasher::new();
        hasher.update(
            <[usize; 4]>::from(view.bbox_px()).map(|value| (value as u32).to_le_bytes()).as_flattened(),
        );
        hasher.update([fx, fy, cx, cy, depth_unit_m].map(f32::to_le_bytes).as_flattened());
        hasher.update(view.rgb().pixels().as_flattened());
        hasher.update(view.depth().map(|depth| depth.to_le_bytes()).pixels().as_flattened());
        hasher.update(bytemuck::cast_slice(view.mask().pixels()));
        let mut key = [0; 12];
        hasher.finalize_xof().fill(&mut key);
        Self(key)
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for ViewKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// The top left corner in the frame, counted from 0.
    origin_px: [usize; 2],
    intrinsics: Intrinsics,
}

pub(super) fn paths(folder: &Path, key: ViewKey) -> [PathBuf; 4] {
    ["rgb.png", "depth.png", "mask.png", "json"].map(|part| folder.join(format!("{key}.{part}")))
}

/// The content of each of [`paths`].
pub(super) fn encode(view: &View) -> [Vec<u8>; 4] {
    let bbox = view.bbox_px();
    let record = Record { format: FORMAT, origin_px: [bbox.x, bbox.y], intrinsics: *view.intrinsics() };
    [
        png::encode_rgb(view.rgb()),
        png::encode_depth(view.depth()),
        png::encode_mask(view.mask()),
        to_json(&record),
    ]
}

pub(super) fn read(folder: &Path, key: ViewKey) -> Result<View, Error> {
    let [rgb, depth, mask, record] = paths(folder, key);
    let Record { origin_px, intrinsics, .. } = read_json(&record)?;
    let images = (formats::read(&rgb, png::decode_rgb)?, formats::read(&depth, png::decode_depth)?);
    View::new(images.0, images.1, formats::read(&mask, png::decode_mask)?, origin_px, intrinsics)
        .map_err(|fault| formats::Error { path: rgb, fault: fault.into() }.into())
}
