//! Frames and views on disk, in the layouts that users bring.

pub mod cloud;
pub mod glb;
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
    /// The file or the folder.
    pub path: PathBuf,
    /// What is wrong with it.
    pub fault: Fault,
}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// It could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A picture is damaged, or in another format.
    #[error("not a whole PNG or JPEG image ({0})")]
    Image(#[from] image::ImageError),
    /// A side is longer than [`png::MAX_SIDE_PX`].
    #[error("the image is larger than the limit of {0}×{0} pixels", png::MAX_SIDE_PX)]
    ImageTooLarge,
    /// A picture that should be depth is not.
    #[error("depth must be a 16-bit image with one channel, but this has {channels} of {bits} bits")]
    DepthFormat {
        /// Three for colour, four with alpha.
        channels: u8,
        /// Of each channel.
        bits: u16,
    },
    /// A depth image stands where colour belongs.
    #[error("this is a 16-bit image with one channel, so it is depth and not colour")]
    DepthAsColour,
    /// A camera's JSON is damaged or lacks a key.
    #[error("expected JSON with fx, fy, cx, cy and depth_unit_m ({0})")]
    Intrinsics(#[from] serde_json::Error),
    /// Neither a file nor the user gives the camera.
    #[error(
        "no camera.json here; it gives the intrinsics: fx, fy, cx, cy and depth_unit_m. So do --intrinsics and --depth-unit"
    )]
    NoIntrinsics,
    /// This part of a frame or a view is absent.
    #[error("its {0} is missing")]
    Missing(String),
    /// A `_loc.txt` begins like this, which is no corner.
    #[error("expected the crop's corner as \"x,y\", counted from 1, but found {0:?}")]
    Location(String),
    /// This other file has the same name but for letter case.
    #[error("its name differs from that of {0:?} only in letter case; rename one")]
    Ambiguous(String),
    /// Each part is readable, but together they make no frame or view.
    #[error(transparent)]
    Frame(#[from] whatsit_core::frame::Error),
    /// Nothing under the path is in a known layout.
    #[error(
        "no frames or views; expected rgb/NAME.png with depth/NAME.png and camera.json, \
         or NAME_crop.png with its depthcrop, maskcrop and loc files, a .pcd or .ply cloud, or a TUM, BOP or Open3D folder"
    )]
    NothingFound,
    /// There are only views.
    #[error("these are views of single objects, and whole frames are needed here")]
    NoFrames,
    /// Why a capture list is refused.
    #[error("{0}")]
    List(String),
    /// Why a PCD or PLY file is refused.
    #[error("{0}")]
    Cloud(String),
    /// Why a GLB file is refused.
    #[error("not a GLB file of one scan: {0}")]
    Mesh(String),
    /// A cloud's header claims more than any camera gives.
    #[error("it has more than the limit of {} million points", cloud::MAX_POINTS / 1_000_000)]
    TooManyPoints,
    /// It is refused unread.
    #[error("the file is larger than the limit of {} GB", MAX_FILE_BYTES >> 30)]
    FileTooLarge,
    /// The unit of depth is likely wrong: this is the median, in metres.
    #[error(
        "by its depth unit, what it shows is about {0} m away, where no object can be seen; if the unit is wrong, --depth-unit or camera.json's depth_unit_m sets it"
    )]
    AbsurdDepth(f32),
    /// One of a BOP scene's JSON files is damaged.
    #[error("expected the JSON of a BOP scene ({0})")]
    Bop(serde_json::Error),
    /// Only the RealSense driver reads these.
    #[error(
        "a .bag file only plays as a camera; `whatsit record DIR --source FILE --frames N` makes a recording of it"
    )]
    Bag,
    /// No name in the folder ends like this.
    #[error("there is no {0} file here")]
    NoFiles(&'static str),
    /// Bare pixels came without their width and height.
    #[error("it is no PNG or JPEG, and as a raw image it needs `width` and `height` in the camera's JSON")]
    RawWithoutSize,
    /// Bare pixels do not add up to their stated size.
    #[error("a raw image of {}×{} has {expected} bytes, but this has {found}", size_px[0], size_px[1])]
    RawLength {
        /// The stated width and height.
        size_px: [u16; 2],
        /// The bytes that this size takes.
        expected: usize,
        /// The bytes that came.
        found: usize,
    },
    /// A `views.json` is damaged or lacks a key.
    #[error(
        "expected the name, the category and the views' intrinsics, as `dataset export` writes them ({0})"
    )]
    Sidecar(serde_json::Error),
    /// A view is not in its folder's `views.json`.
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
