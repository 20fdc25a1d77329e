//! Frames and views on disk, in the layouts that users bring.

pub mod cloud;
mod layouts;
pub mod lens;
pub mod list;
mod listing;
pub mod pcd;
pub mod ply;
pub mod png;
pub mod recording;
mod scan;
pub mod spreadsheet;
pub mod washington;

use std::path::{Path, PathBuf};

pub use lens::Lens;
pub use scan::{Input, files_ending_in, scan, scan_each, scan_frames, scan_frames_with};

/// No frame, cloud or list comes near this.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// A fault, and the file or folder that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub fault: Fault,
}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("not a whole PNG or JPEG image ({0})")]
    Image(#[from] image::ImageError),
    #[error("the image is larger than the limit of {0}×{0} pixels", png::MAX_SIDE_PX)]
    ImageTooLarge,
    #[error("depth must be a 16-bit image with one channel, but this has {channels} of {bits} bits")]
    DepthFormat { channels: u8, bits: u16 },
    #[error("this is a 16-bit image with one channel, so it is depth and not colour")]
    DepthAsColour,
    #[error("expected JSON with fx, fy, cx, cy and depth_unit_m ({0})")]
    Intrinsics(#[from] serde_json::Error),
    #[error(
        "no camera.json here; it gives the intrinsics: fx, fy, cx, cy and depth_unit_m. So do --intrinsics and --depth-unit"
    )]
    NoIntrinsics,
    #[error("its {0} is missing")]
    Missing(String),
    #[error("expected the crop's corner as \"x,y\", counted from 1, but found {0:?}")]
    Location(String),
    #[error("its name differs from that of {0:?} only in letter case; rename one")]
    Ambiguous(String),
    #[error(transparent)]
    Frame(#[from] crate::frame::Error),
    #[error(
        "no frames or views; expected rgb/NAME.png with depth/NAME.png and camera.json, \
         or NAME_crop.png with its depthcrop, maskcrop and loc files, a .pcd or .ply cloud, or a TUM, BOP or Open3D folder"
    )]
    NothingFound,
    #[error("these are views of single objects, and whole frames are needed here")]
    NoFrames,
    #[error("{0}")]
    List(String),
    #[error("{0}")]
    Cloud(String),
    #[error("it has more than the limit of {} million points", cloud::MAX_POINTS / 1_000_000)]
    TooManyPoints,
    #[error("the file is larger than the limit of {} GB", MAX_FILE_BYTES >> 30)]
    FileTooLarge,
    #[error(
        "by its depth unit, what it shows is about {0} m away, where no object can be seen; if the unit is wrong, --depth-unit or camera.json's depth_unit_m sets it"
    )]
    AbsurdDepth(f32),
    #[error("expected the JSON of a BOP scene ({0})")]
    Bop(serde_json::Error),
    #[error(
        "a .bag file only plays as a camera; `whatsit record DIR --source FILE --frames N` makes a recording of it"
    )]
    Bag,
    #[error("there is no {0} file here")]
    NoFiles(&'static str),
    #[error("it is no PNG or JPEG, and as a raw image it needs `width` and `height` in the camera's JSON")]
    RawWithoutSize,
    #[error("a raw image of {}×{} has {expected} bytes, but this has {found}", size_px[0], size_px[1])]
    RawLength { size_px: [u16; 2], expected: usize, found: usize },
    #[error(
        "expected the name, the category and the views' intrinsics, as `dataset export` writes them ({0})"
    )]
    Sidecar(serde_json::Error),
    #[error("views.json does not list it, so its camera is unknown")]
    Unlisted,
}

/// Says where a fault was met.
trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<Fault>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|fault| Error { path: path.to_owned(), fault: fault.into() })
    }
}

/// Reads a file and decodes it.
pub fn read<T>(path: &Path, decode: impl FnOnce(&[u8]) -> Result<T, Fault>) -> Result<T, Error> {
    if path.metadata().at(path)?.len() > MAX_FILE_BYTES {
        return Err(Fault::FileTooLarge).at(path);
    }
    decode(&std::fs::read(path).at(path)?).at(path)
}

/// The text of a small file, with or without a byte-order mark.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
