//! Views in the data folder: three PNG files and a JSON file each.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Error, FORMAT, at, to_json};
use crate::formats::{self, png};
use crate::frame::{Intrinsics, View};

/// A hash of a view's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ViewKey(#[serde(with = "hex")] [u8; Self::LENGTH]);

impl From<[u8; ViewKey::LENGTH]> for ViewKey {
    fn from(bytes: [u8; Self::LENGTH]) -> Self {
        Self(bytes)
    }
}

impl ViewKey {
    pub const LENGTH: usize = 12;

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
        let mut key = [0; Self::LENGTH];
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

/// The content of a view's files.
pub struct StoredView {
    pub rgb: Vec<u8>,
    pub depth: Vec<u8>,
    pub mask: Vec<u8>,
    pub record: Vec<u8>,
}

impl StoredView {
    pub fn of(view: &View) -> Self {
        let bbox = view.bbox_px();
        let record =
            to_json(&Record { format: FORMAT, origin_px: [bbox.x, bbox.y], intrinsics: *view.intrinsics() });
        Self {
            rgb: png::encode_rgb(view.rgb()),
            depth: png::encode_depth(view.depth()),
            mask: png::encode_mask(view.mask()),
            record,
        }
    }

    pub fn decode(&self) -> Result<View, formats::Fault> {
        let Record { origin_px, intrinsics, .. } = serde_json::from_slice(&self.record)?;
        Ok(View::new(
            png::decode_rgb(&self.rgb)?,
            png::decode_depth(&self.depth)?,
            png::decode_mask(&self.mask)?,
            origin_px,
            intrinsics,
        )?)
    }

    /// In the order of [`paths`].
    pub(super) fn files(&self) -> [&[u8]; 4] {
        [&self.rgb, &self.depth, &self.mask, &self.record].map(Vec::as_slice)
    }
}

pub(super) fn read(folder: &Path, key: ViewKey) -> Result<View, Error> {
    let [rgb, depth, mask, record] = paths(folder, key).map(|path| std::fs::read(&path).map_err(at(&path)));
    let stored = StoredView { rgb: rgb?, depth: depth?, mask: mask?, record: record? };
    stored.decode().map_err(|fault| formats::Error { path: folder.join(format!("{key}.*")), fault }.into())
}
