//! Views in the data folder: three PNG files and a JSON file each.

use std::fmt;
use std::path::{Path, PathBuf};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::{Deserialize, Serialize};

use super::{Error, FORMAT, at, to_json};
use crate::formats::{self, png};
use crate::frame::{Intrinsics, View};

const PARTS: [&str; 4] = ["rgb.png", "depth.png", "mask.png", "json"];

/// A hash of a view's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ViewKey(#[serde(with = "hex")] [u8; Self::LENGTH]);

impl From<[u8; ViewKey::LENGTH]> for ViewKey {
    fn from(bytes: [u8; Self::LENGTH]) -> Self {
        Self(bytes)
    }
}

impl ViewKey {
    /// In bytes.
    pub const LENGTH: usize = 12;

    /// A hash of the view's pixels and intrinsics.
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
    PARTS.map(|part| folder.join(format!("{key}.{part}")))
}

/// The content of a view's files.
pub struct StoredView {
    /// An 8-bit colour PNG.
    pub rgb: Vec<u8>,
    /// A 16-bit grey PNG.
    pub depth: Vec<u8>,
    /// A PNG that is not zero on the object.
    pub mask: Vec<u8>,
    /// JSON, with the crop's corner and the intrinsics.
    pub record: Vec<u8>,
}

impl StoredView {
    /// Encodes a view.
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

    /// The reverse of [`Self::of`].
    pub fn decode(&self) -> Result<View, formats::Fault> {
        self.decode_parts().map_err(|(_, fault)| fault)
    }

    /// A fault comes with the place of its file among [`paths`].
    fn decode_parts(&self) -> Result<View, (usize, formats::Fault)> {
        let at = |part: usize| move |fault| (part, fault);
        let Record { origin_px, intrinsics, .. } =
            serde_json::from_slice(&self.record).map_err(Into::into).map_err(at(3))?;
        let (rgb, depth) =
            (png::decode_rgb(&self.rgb).map_err(at(0))?, png::decode_depth(&self.depth).map_err(at(1))?);
        View::new(rgb, depth, png::decode_mask(&self.mask).map_err(at(2))?, origin_px, intrinsics)
            .map_err(Into::into)
            .map_err(at(0))
    }

    /// One safetensors file, with each of the four as a tensor of bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let tensor =
            |bytes| TensorView::new(Dtype::U8, vec![<[u8]>::len(bytes)], bytes).expect("the shape fits");
        safetensors::serialize(PARTS.into_iter().zip(self.files().map(tensor)), None)
            .expect("the tensors are well formed")
    }

    /// Reads the four parts from a safetensors file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SafeTensorError> {
        let file = SafeTensors::deserialize(bytes)?;
        let [rgb, depth, mask, record] =
            PARTS.map(|part| file.tensor(part).map(|tensor| tensor.data().to_vec()));
        Ok(Self { rgb: rgb?, depth: depth?, mask: mask?, record: record? })
    }

    pub(super) fn read(folder: &Path, key: ViewKey) -> Result<Self, Error> {
        let [rgb, depth, mask, record] =
            paths(folder, key).map(|path| std::fs::read(&path).map_err(at(&path)));
        Ok(Self { rgb: rgb?, depth: depth?, mask: mask?, record: record? })
    }

    /// In the order of [`paths`].
    pub(super) fn files(&self) -> [&[u8]; 4] {
        [&self.rgb, &self.depth, &self.mask, &self.record].map(Vec::as_slice)
    }
}

pub(super) fn read(folder: &Path, key: ViewKey) -> Result<View, Error> {
    StoredView::read(folder, key)?
        .decode_parts()
        .map_err(|(part, fault)| formats::Error { path: paths(folder, key)[part].clone(), fault }.into())
}
