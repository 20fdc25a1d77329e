//! Whole frames: `rgb/NAME.png`, `depth/NAME.png` and `camera.json`.

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use super::cloud::Cloud;
use super::washington::ViewFiles;
use super::{At, Error, Fault, Lens, lens, png, read, text};
use crate::durable;
use whatsit_core::frame::{Frame, Image, Intrinsics};

/// Where one frame of a recording is.
#[derive(Clone, Debug)]
pub struct FrameFiles {
    /// The colour file, or the cloud.
    pub rgb: PathBuf,
    pub(super) origin: Origin,
    /// The objects that the dataset has masks for.
    pub annotated: Vec<ViewFiles>,
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Images { depth: Option<PathBuf>, intrinsics: Intrinsics },
    Cloud { decode: fn(&[u8]) -> Result<Cloud, Fault>, lens: Lens },
}

impl FrameFiles {
    /// Whether one of its images is in `folder`.
    pub fn lies_in(&self, folder: &Path) -> bool {
        let Origin::Images { depth, .. } = &self.origin else { return false };
        let is_there = |image: &PathBuf| {
            image.parent().and_then(|parent| parent.join(".").canonicalize().ok())
                == folder.canonicalize().ok()
        };
        folder.exists() && depth.iter().chain([&self.rgb]).any(is_there)
    }

    /// A cloud may hold a whole scene, or one object alone.
    pub fn is_cloud(&self) -> bool {
        matches!(self.origin, Origin::Cloud { .. })
    }

    /// Reads and checks the frame.
    pub fn load(&self) -> Result<Frame, Error> {
        let (depth, intrinsics) = match &self.origin {
            Origin::Cloud { decode, lens } => {
                return read(&self.rgb, |bytes| decode(bytes)?.into_frame(lens));
            }
            Origin::Images { depth, intrinsics } => (depth, *intrinsics),
        };
        let missing = || Fault::Missing("depth image, of the same name under depth/,".into());
        let path = depth.as_deref().ok_or_else(missing).at(&self.rgb)?;
        let (rgb, depth) = (read(&self.rgb, png::decode_rgb)?, read(path, png::decode_depth)?);
        lens::check_image(&depth, intrinsics.depth_unit_m, lens::SEEN_M).at(path)?;
        Frame::new(rgb, depth, intrinsics).at(&self.rgb)
    }
}

/// A frame from the contents of its three files. The images may be raw if the JSON gives their size.
/// A fault comes with the part that has it.
pub fn decode_frame(rgb: &[u8], depth: &[u8], camera: &[u8]) -> Result<Frame, (&'static str, Fault)> {
    #[derive(serde::Deserialize)]
    struct Size {
        width: NonZero<u16>,
        height: NonZero<u16>,
    }
    fn image<T: bytemuck::Pod>(
        bytes: &[u8],
        size: Option<&Size>,
        decode: fn(&[u8]) -> Result<Image<T>, Fault>,
    ) -> Result<Image<T>, Fault> {
        let size_px = size.map(|size| [size.width.get(), size.height.get()]);
        let expected =
            size_px.map_or(0, |[width, height]| usize::from(width) * usize::from(height) * size_of::<T>());
        match size_px {
            Some([width, height]) if u32::from(width.max(height)) > png::MAX_SIDE_PX => {
                Err(Fault::ImageTooLarge)
            }
            Some([width, height]) if bytes.len() == expected => {
                Ok(Image::new(width.into(), height.into(), bytemuck::pod_collect_to_vec(bytes)))
            }
            _ if image::guess_format(bytes).is_ok() => decode(bytes),
            Some(size_px) => Err(Fault::RawLength { size_px, expected, found: bytes.len() }),
            None => Err(Fault::RawWithoutSize),
        }
    }
    let intrinsics = lens::decode_intrinsics(camera).map_err(|fault| ("camera", fault))?;
    let size: Option<Size> = serde_json::from_str(&text(camera)).ok();
    let (rgb, depth) = rayon::join(
        || image(rgb, size.as_ref(), png::decode_rgb),
        || image(depth, size.as_ref(), png::decode_depth),
    );
    Frame::new(rgb.map_err(|fault| ("rgb", fault))?, depth.map_err(|fault| ("depth", fault))?, intrinsics)
        .map_err(|fault| ("depth", fault.into()))
}

/// Adds `frame` to the recording in `folder`. Its colour file comes last and appears whole, so that a recording
/// that is cut short has only whole frames.
pub fn write_frame(folder: &Path, name: &str, frame: &Frame) -> Result<(), Error> {
    let write_image = |kind: &str, bytes: Vec<u8>| {
        let path = folder.join(kind).join(format!("{name}.png"));
        fs::create_dir_all(folder.join(kind))
            .and_then(|()| durable::replace_unsynced(&path, &bytes))
            .at(&path)
    };
    let (path, camera) = (folder.join("camera.json"), serde_json::to_vec(frame.intrinsics()).at(folder)?);
    write_image("depth", png::encode_depth(frame.depth()))?;
    // Reading it costs less than writing it again.
    if fs::read(&path).ok().as_ref() != Some(&camera) {
        durable::replace_unsynced(&path, &camera).at(&path)?;
    }
    write_image("rgb", png::encode_rgb(frame.rgb()))
}
