//! The library as a dataset that others can use.

mod bop;
mod card;
mod coco;
mod washington;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::frame::{Frame, Image, Mask, View};
use crate::library::{self, Object, Pass, Shot, Store, ViewKey};
use crate::progress::Progress;

/// Why an export failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A view or a pass could not be read.
    #[error(transparent)]
    Library(#[from] library::Error),
    /// The export could not be written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or the folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// This folder already holds something.
    #[error("{} is not empty; name a new folder", .0.display())]
    Occupied(PathBuf),
    /// Why no object could be written.
    #[error("there is nothing to export: {0}")]
    Nothing(String),
    /// The caller has asked to stop.
    #[error("cancelled")]
    Cancelled,
}

/// The layouts of an export.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Crops of single objects, which `teach` and `eval` read
    Washington,
    /// Whole frames with poses, and a mesh for each object
    Bop,
    /// Images with masks
    Coco,
}

/// How to export.
#[derive(Clone, Copy)]
pub struct Options {
    /// The layout to write.
    pub format: Format,
    /// All but the object is black and has no depth.
    pub blank_background: bool,
}

/// What was written of one object.
#[derive(Debug, Serialize)]
pub struct Entry {
    /// As it was taught.
    pub name: String,
    /// `None` if it has none.
    pub category: Option<String>,
    /// What the format calls it.
    pub label: String,
    /// How many were written, which for BOP may not be all.
    pub views: usize,
    /// The camera's elevation in each pass.
    pub elevations_deg: Vec<f32>,
}

/// What an export wrote.
#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// In the order in which they were given.
    pub objects: Vec<Entry>,
    /// What was left out, and why.
    pub warnings: Vec<String>,
}

/// An object with its captures.
struct Subject {
    object: Arc<Object>,
    /// Only with the shots whose views the object still has.
    passes: Vec<Pass>,
    /// The views that came from no capture.
    loose: Vec<ViewKey>,
}

impl Subject {
    fn new(store: &Store, object: Arc<Object>) -> Self {
        let mut passes = store.passes(object.id);
        let mut unclaimed: std::collections::BTreeSet<ViewKey> = object.views.iter().copied().collect();
        passes.iter_mut().for_each(|pass| pass.shots.retain(|shot| unclaimed.remove(&shot.key)));
        passes.retain(|pass| !pass.shots.is_empty());
        let loose = object.views.iter().copied().filter(|key| unclaimed.contains(key)).collect();
        Self { object, passes, loose }
    }

    fn shots(&self) -> impl Iterator<Item = (&Pass, &Shot)> {
        self.passes.iter().flat_map(|pass| pass.shots.iter().map(move |shot| (pass, shot)))
    }

    fn entry(&self, label: String, views: usize) -> Entry {
        Entry {
            name: self.object.name.to_string(),
            category: self.object.category.as_ref().map(ToString::to_string),
            label,
            views,
            elevations_deg: self.passes.iter().map(|pass| pass.elevation_deg.round()).collect(),
        }
    }
}

/// The folder that is being written.
struct Export<'a> {
    store: &'a Store,
    options: Options,
    progress: &'a dyn Progress,
    root: &'a Path,
    checksums: Mutex<BTreeMap<String, String>>,
}

impl Export<'_> {
    fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        if self.progress.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let path = self.root.join(name);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, bytes))
            .map_err(at(&path))?;
        self.checksums.lock().insert(name.into(), hex::encode(Sha256::digest(bytes)));
        Ok(())
    }

    fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        self.write(name, &serde_json::to_vec(value).expect("records have only string and number keys"))
    }

    fn view(&self, object: &Object, key: ViewKey) -> Result<View, Error> {
        let view = self.store.read_view(object.id, key)?;
        let (rgb, depth, bbox) =
            (self.blanked(view.rgb(), view.mask()), self.blanked(view.depth(), view.mask()), view.bbox_px());
        Ok(View::new(rgb, depth, view.mask().clone(), [bbox.x, bbox.y], *view.intrinsics())
            .expect("the sizes are the view's"))
    }

    fn frame(&self, pass: &Pass, shot: &Shot) -> Result<(Frame, Mask), Error> {
        let (frame, mask) = pass.read_frame(shot)?;
        let blanked =
            Frame::new(self.blanked(frame.rgb(), &mask), self.blanked(frame.depth(), &mask), pass.intrinsics);
        Ok((blanked.expect("the sizes are the frame's"), mask))
    }

    fn blanked<T: Copy + Default>(&self, image: &Image<T>, mask: &Mask) -> Image<T> {
        if !self.options.blank_background {
            return image.clone();
        }
        Image::from_fn(
            image.width(),
            image.height(),
            |x, y| {
                if mask[(x, y)] { image[(x, y)] } else { T::default() }
            },
        )
    }
}

fn at(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::Io { path: path.into(), cause }
}

/// Writes `objects` to `folder`, which has to be new or empty. After a failure it is empty again.
pub fn export(
    store: &Store,
    objects: Vec<Arc<Object>>,
    folder: &Path,
    options: Options,
    progress: &dyn Progress,
) -> Result<Summary, Error> {
    if objects.is_empty() {
        return Err(Error::Nothing("no object has been taught".into()));
    }
    fs::create_dir_all(folder).map_err(at(folder))?;
    let is_visible = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    if folder.read_dir().map_err(at(folder))?.flatten().any(is_visible) {
        return Err(Error::Occupied(folder.into()));
    }
    let draft = tempfile::tempdir_in(folder).map_err(at(folder))?;
    let export = Export { store, options, progress, root: draft.path(), checksums: Mutex::default() };
    progress.begin("Exporting", objects.len());
    let subjects: Vec<Subject> = objects.into_iter().map(|object| Subject::new(store, object)).collect();
    let mut summary = match options.format {
        Format::Washington => washington::write(&export, &subjects),
        Format::Bop => bop::write(&export, &subjects),
        Format::Coco => coco::write(&export, &subjects),
    }?;
    summary.warnings.extend(subjects.iter().filter_map(|subject| subject.object.absence()));
    if summary.objects.iter().all(|entry| entry.views == 0) {
        return Err(Error::Nothing(summary.warnings.join("; ")));
    }
    export.write("README.md", card::text(options, &subjects, &summary).as_bytes())?;
    let lines: String =
        export.checksums.lock().iter().map(|(name, checksum)| format!("{checksum}  {name}\n")).collect();
    export.write("SHA256SUMS", lines.as_bytes())?;
    for entry in draft.path().read_dir().map_err(at(folder))? {
        entry
            .and_then(|entry| fs::rename(entry.path(), folder.join(entry.file_name())))
            .map_err(at(folder))?;
    }
    Ok(summary)
}
