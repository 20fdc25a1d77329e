//! Captures on disk. One is a draft in `captures/` until its views are taught, and then a pass of its object.
//!
//! The folder of either is a recording, with a `mask/` beside `rgb/` and `depth/`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Error, FORMAT, Store, Taught, ViewKey, at, folders_in, if_found, read_json, to_json};
use crate::camera::DeviceInfo;
use crate::durable;
use crate::formats::{self, png};
use crate::frame::{Frame, Intrinsics, Mask, Plane, RgbImage, Vec3, View};
use crate::name::Name;
use crate::pose::Matrix;

const RECORD: &str = "pass.json";
const EMPTY_PLATTER: &str = "empty-platter.png";
const SHEET: &str = "masks.png";

/// How the object comes to be seen from every side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    /// A motor stops for each view.
    Stepped,
    /// The user turns the platter by what is asked.
    Manual,
    /// A motor turns once around without stopping.
    Continuous,
    /// The platter spins by itself.
    Free,
    /// The user shows one pose after another.
    Shown,
    /// The frames come from a recording.
    Recorded,
}

/// How the camera stands over the table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tripod {
    /// Of the lens above the table.
    pub height_m: f32,
    /// How far it looks down.
    pub tilt_deg: f32,
}

impl Tripod {
    /// The camera's place, given the table's plane in its frame.
    pub fn over(table: &Plane) -> Self {
        Self { height_m: table.offset_m, tilt_deg: (-table.normal.z).asin().to_degrees() }
    }

    /// Whether the tripod has been left where it was, within 3 cm and 4°.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.height_m - other.height_m).abs() < 0.03 && (self.tilt_deg - other.tilt_deg).abs() < 4.0
    }
}

/// What an object stands on in one frame, in the camera's frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stand {
    /// Of unit length, pointing up.
    pub normal: [f32; 3],
    /// The middle of the platter; without one, the place below the object.
    pub centre_m: [f32; 3],
    /// `None` without a platter.
    pub platter_radius_m: Option<f32>,
}

impl Stand {
    /// The surface that the object stands on.
    pub fn plane(&self) -> Plane {
        Plane::through(&self.centre_m.into(), &self.normal.into())
    }

    /// How far a point is from the upright line through the centre.
    pub fn reach_m(&self, point_m: &Vec3) -> f32 {
        (point_m - Vec3::from(self.centre_m)).cross(&Vec3::from(self.normal)).norm()
    }
}

/// One view of a pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shot {
    /// Names its files.
    pub number: usize,
    /// Of the view that its mask cuts from its frame.
    pub key: ViewKey,
    /// When the frame was taken.
    #[serde(with = "humantime_serde")]
    pub time: SystemTime,
    /// As it was found in this frame.
    pub stand: Stand,
    /// How far the pass had come: in degrees where the platter stops, and otherwise in seconds or frames.
    pub clock: f32,
    /// Goes up when the clock has lost count, so that only readings of one leg can be compared.
    pub leg: u32,
    /// The platter's, anticlockwise from above.
    pub angle_deg: Option<f32>,
    /// In the frame of [`Pass::frame`].
    pub camera_from_object: Option<Matrix>,
}

/// A view that was wanted and is not there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Omission {
    /// The angle or the frame.
    pub at: String,
    /// In words for the user.
    pub reason: String,
}

/// One turn of an object before one camera position: the content of `pass.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// The [`FORMAT`] that it was written in.
    pub format: u32,
    /// Names its folder.
    pub id: Uuid,
    /// As it was when the capture began.
    pub name: Name,
    /// As it was given for the capture.
    pub category: Option<Name>,
    /// What the user calls the side that it rests on.
    pub side: Option<Name>,
    /// How the object was turned.
    pub motion: Motion,
    /// How many were asked for; `shots` may have fewer.
    pub views_wanted: usize,
    /// When the capture began, before any pause.
    #[serde(with = "humantime_serde")]
    pub started: SystemTime,
    /// The kind of camera, or the recording.
    pub source: String,
    /// The camera, if it says what it is.
    pub device: Option<DeviceInfo>,
    /// Of all its frames.
    pub intrinsics: Intrinsics,
    /// Where the camera stood.
    pub tripod: Tripod,
    /// Of the camera, from the middle of the platter.
    pub elevation_deg: f32,
    /// The pass whose object frame the poses are in. Passes with the same one are registered to each other.
    pub frame: Option<Uuid>,
    /// In the order in which they were taken.
    pub shots: Vec<Shot>,
    /// The views that could not be had, and why.
    pub left_out: Vec<Omission>,
    /// Where it is on disk now.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Pass {
    pub(super) fn read(folder: PathBuf) -> Result<Self, Error> {
        match read_json::<Self>(&folder.join(RECORD))? {
            Self { format: found, .. } if found > FORMAT => Err(Error::NewerFormat { path: folder, found }),
            pass => Ok(Self { folder, ..pass }),
        }
    }

    /// `kind` is `rgb`, `depth` or `mask`.
    pub fn image_path(&self, shot: &Shot, kind: &str) -> PathBuf {
        self.folder.join(format!("{kind}/{:06}.png", shot.number))
    }

    /// The file of its contact sheet.
    pub fn sheet_path(&self) -> PathBuf {
        self.folder.join(SHEET)
    }

    /// The whole frame, and the object's mask in it.
    pub fn read_frame(&self, shot: &Shot) -> Result<(Frame, Mask), Error> {
        let rgb = formats::read(&self.image_path(shot, "rgb"), png::decode_rgb)?;
        let depth = formats::read(&self.image_path(shot, "depth"), png::decode_depth)?;
        let frame = Frame::new(rgb, depth, self.intrinsics).map_err(|fault| self.fault(shot, fault))?;
        Ok((frame, formats::read(&self.image_path(shot, "mask"), png::decode_mask)?))
    }

    /// A shot's frame, cut by its mask.
    pub fn read_view(&self, shot: &Shot) -> Result<View, Error> {
        let (frame, mask) = self.read_frame(shot)?;
        frame.masked(&mask).map_err(|fault| self.fault(shot, fault))
    }

    fn fault(&self, shot: &Shot, fault: crate::frame::Error) -> Error {
        formats::Error { path: self.image_path(shot, "rgb"), fault: fault.into() }.into()
    }
}

/// A capture that has not ended, and the sole right to go on with it.
pub struct Draft {
    /// As far as it has come. [`Self::save`] keeps changes.
    pub pass: Pass,
    _lock: File,
}

impl Draft {
    fn lock(pass: Pass) -> Result<Self, Error> {
        let lock = File::open(&pass.folder).map_err(at(&pass.folder))?;
        lock.try_lock().map_err(|_| Error::BeingCaptured(pass.name.to_string()))?;
        Ok(Self { pass, _lock: lock })
    }

    /// The record comes last, so that it names only whole shots.
    pub fn add(&mut self, shot: Shot, frame: &Frame, mask: &Mask) -> Result<(), Error> {
        let (rgb, depth) = rayon::join(|| png::encode_rgb(frame.rgb()), || png::encode_depth(frame.depth()));
        for (kind, bytes) in [("mask", png::encode_mask(mask)), ("depth", depth), ("rgb", rgb)] {
            write(&self.pass.image_path(&shot, kind), &bytes)?;
        }
        self.pass.shots.push(shot);
        self.save().inspect_err(|_| _ = self.pass.shots.pop())
    }

    /// Takes a shot out again, with its files.
    pub fn withdraw(&mut self, index: usize, omission: Omission) -> Result<(), Error> {
        let shot = self.pass.shots.remove(index);
        self.pass.left_out.push(omission);
        self.save()?;
        let paths = ["rgb", "depth", "mask"].map(|kind| self.pass.image_path(&shot, kind));
        paths.iter().try_for_each(|path| fs::remove_file(path).map_err(at(path)))
    }

    /// Writes the pass's record, so that the capture can resume from here.
    pub fn save(&self) -> Result<(), Error> {
        write(&self.pass.folder.join(RECORD), &to_json(&self.pass))
    }

    /// Writes the contact sheet.
    pub fn set_sheet(&self, sheet: &RgbImage) -> Result<(), Error> {
        write(&self.pass.sheet_path(), &png::encode_rgb(sheet))
    }

    /// Keeps the picture that masks were completed against.
    pub fn set_empty_platter(&self, picture: &RgbImage) -> Result<(), Error> {
        write(&self.pass.folder.join(EMPTY_PLATTER), &png::encode_rgb(picture))
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| durable::replace(path, bytes))
        .map_err(at(path))
}

/// Oldest first. A damaged one is named in the log and left out.
fn passes_in(folder: &Path) -> Vec<Pass> {
    let read = |folder: PathBuf| {
        if_found(Pass::read(folder))
            .inspect_err(|error| tracing::warn!("a capture is left out: {error}"))
            .ok()?
    };
    let mut passes: Vec<Pass> = folders_in(folder).filter_map(read).collect();
    passes.sort_by_key(|pass| pass.started);
    passes
}

impl Store {
    /// The finished captures of an object, oldest first.
    pub fn passes(&self, id: Uuid) -> Vec<Pass> {
        passes_in(&self.passes_folder(id))
    }

    pub(super) fn passes_folder(&self, id: Uuid) -> PathBuf {
        self.object_folder(id).join("passes")
    }

    /// The captures that have not ended, oldest first.
    pub fn drafts(&self) -> Vec<Pass> {
        passes_in(&self.root().join("captures"))
    }

    /// The capture of `name` that has not ended, if there is one.
    pub fn resume_draft(&self, name: &Name) -> Result<Option<Draft>, Error> {
        self.drafts().into_iter().rfind(|pass| pass.name == *name).map(Draft::lock).transpose()
    }

    /// Makes the folder in which a pass grows until it is finished.
    pub fn begin_draft(&self, mut pass: Pass) -> Result<Draft, Error> {
        let _writer = self.writer()?;
        pass.folder = self.root().join("captures").join(pass.id.to_string());
        write(&pass.folder.join("camera.json"), &to_json(&pass.intrinsics))?;
        let draft = Draft::lock(pass)?;
        draft.save().map(|()| draft)
    }

    /// Moves a draft to the trash folder.
    pub fn discard_draft(&self, Draft { pass, _lock }: Draft) -> Result<(), Error> {
        self.writer()?.relocate(&pass.folder, &self.root().join(format!("trash/capture-{}", pass.id)))
    }

    /// Teaches a draft's views, and makes it a pass of their object. After a crash between the two it is done again.
    pub fn finish_draft(&self, draft: Draft, views: &[View]) -> Result<(Taught, Pass), Error> {
        draft.save()?;
        let Draft { pass, _lock } = draft;
        let taught = self.teach(&pass.name, pass.category.as_ref(), views)?;
        let (mut writer, folder) =
            (self.writer()?, self.passes_folder(taught.object.id).join(pass.id.to_string()));
        writer.object(taught.object.id)?;
        writer.relocate(&pass.folder, &folder)?;
        Ok((taught, Pass { folder, ..pass }))
    }

    /// The latest picture of the platter with nothing on it.
    pub fn empty_platter(&self) -> Option<RgbImage> {
        formats::read(&self.root().join("captures").join(EMPTY_PLATTER), png::decode_rgb).ok()
    }

    /// Keeps the picture against which masks are completed.
    pub fn set_empty_platter(&self, picture: &RgbImage) -> Result<(), Error> {
        let _writer = self.writer()?;
        write(&self.root().join("captures").join(EMPTY_PLATTER), &png::encode_rgb(picture))
    }
}
