//! Finds the frames and views under a path.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::recording::{FrameFiles, decode_intrinsics};
use super::washington::{self, Label, Sidecar, ViewFiles};
use super::{At, Error, Fault, read};

/// A frame or a view on disk, not yet read.
#[derive(Clone, Debug)]
pub enum Input {
    Frame(FrameFiles),
    View(ViewFiles),
}

impl Input {
    /// The colour file.
    pub fn source(&self) -> &Path {
        match self {
            Self::Frame(files) => &files.rgb,
            Self::View(files) => &files.rgb,
        }
    }
}

/// Every frame and view at or below `path`, with numbers in names sorted by value.
/// A file stands for the frame or view that it is a part of.
pub fn scan(path: &Path) -> Result<Vec<Input>, Error> {
    let mut found = if path.metadata().at(path)?.is_dir() { scan_tree(path)? } else { scan_file(path)? };
    if found.is_empty() {
        return Err(Fault::NothingFound).at(path);
    }
    found.sort_by(|a, b| natord::compare(&a.source().to_string_lossy(), &b.source().to_string_lossy()));
    Ok(found)
}

/// The whole frames at or below `path`, of which there is at least one.
pub fn scan_frames(path: &Path) -> Result<Vec<FrameFiles>, Error> {
    let frame = |input: Input| if let Input::Frame(files) = input { Some(files) } else { None };
    let frames: Vec<_> = scan(path)?.into_iter().filter_map(frame).collect();
    if frames.is_empty() { Err(Fault::NoFrames).at(path) } else { Ok(frames) }
}

/// `path` itself if it is a file, or else the files below it whose names end in `suffix`, in any letter case.
pub fn files_ending_in(path: &Path, suffix: &'static str) -> Result<Vec<PathBuf>, Error> {
    if !path.metadata().at(path)?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_stray(entry.file_name()));
    let mut files: Vec<PathBuf> = entries
        .map(|entry| Ok(entry.map_err(std::io::Error::from).at(path)?.into_path()))
        .collect::<Result<_, Error>>()?;
    files.retain(|file| folded_name(file).ends_with(suffix) && file.is_file());
    if files.is_empty() { Err(Fault::NoFiles(suffix)).at(path) } else { Ok(files) }
}

fn scan_tree(root: &Path) -> Result<Vec<Input>, Error> {
    if let Some(recording) = recording_around(root) {
        return Listing::of(&recording)?.frames();
    }
    let mut found = Vec::new();
    let walk = WalkDir::new(root).follow_links(true).into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_stray(entry.file_name())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {
                let listing = Listing::of(entry.path())?;
                found.extend(listing.views()?);
                found.extend(listing.frames()?);
            }
            Ok(_) => {}
            // A dangling or circular link hides no data.
            Err(error) if error.path().is_some_and(Path::is_symlink) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                return Err(std::io::Error::from(error)).at(&path);
            }
        }
    }
    Ok(found)
}

fn scan_file(file: &Path) -> Result<Vec<Input>, Error> {
    let folder = file.parent().unwrap_or(Path::new(""));
    let name = folded_name(file);
    let parts = [washington::RGB, washington::DEPTH, washington::MASK, washington::LOCATION];
    let (mut siblings, rgb_name) = match parts.iter().find_map(|suffix| name.strip_suffix(suffix)) {
        Some(stem) => (Listing::of(folder)?.views()?, format!("{stem}{}", washington::RGB)),
        None => match recording_around(folder) {
            Some(recording) => (Listing::of(&recording)?.frames()?, name),
            None => return Ok(Vec::new()),
        },
    };
    siblings.retain(|input| folded_name(input.source()) == rgb_name);
    Ok(siblings)
}

/// The recording of which `folder` is the `rgb` or `depth` half.
fn recording_around(folder: &Path) -> Option<PathBuf> {
    let is_half = |name: &str| name == "rgb" || name == "depth";
    let parent = match folder.file_name() {
        Some(_) => folder.parent().filter(|_| is_half(&folded_name(folder)))?.to_owned(),
        None => Some(folder.join("..")).filter(|_| {
            folder.join(".").canonicalize().is_ok_and(|absolute| is_half(&folded_name(&absolute)))
        })?,
    };
    Listing::of(&parent).is_ok_and(|listing| listing.entries.contains_key("rgb")).then_some(parent)
}

fn is_stray(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

fn folded_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A folder's entries by their names in lower case.
struct Listing {
    folder: PathBuf,
    entries: BTreeMap<String, Vec<PathBuf>>,
}

impl Listing {
    fn of(folder: &Path) -> Result<Self, Error> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for entry in folder.join(".").read_dir().at(folder)? {
            let name = entry.at(folder)?.file_name();
            if !is_stray(&name) {
                let path = folder.join(name);
                entries.entry(folded_name(&path)).or_default().push(path);
            }
        }
        Ok(Self { folder: folder.to_owned(), entries })
    }

    fn get(&self, name: &str) -> Result<Option<PathBuf>, Error> {
        match self.entries.get(name).map(Vec::as_slice) {
            Some([first, second, ..]) => Err(Fault::Ambiguous(second.display().to_string())).at(first),
            paths => Ok(paths.and_then(<[_]>::first).cloned()),
        }
    }

    /// The entries whose names end in `suffix`, each with the rest of its name.
    fn ending_in(&self, suffix: &str) -> Result<Vec<(&str, PathBuf)>, Error> {
        let names = self.entries.keys().filter_map(|name| Some((name.strip_suffix(suffix)?, name)));
        names.filter_map(|(stem, name)| Some(self.get(name).transpose()?.map(|path| (stem, path)))).collect()
    }

    fn views(&self) -> Result<Vec<Input>, Error> {
        let colours = self.ending_in(washington::RGB)?;
        let sidecar = self.get(washington::SIDECAR)?.filter(|_| !colours.is_empty());
        let sidecar = sidecar.map(|path| read(&path, Sidecar::decode)).transpose()?;
        let named = |label: Label| match &sidecar {
            Some(Sidecar { name, category, .. }) => Label {
                instance: name.to_string(),
                category: category.as_ref().map(ToString::to_string),
                ..label
            },
            None => label,
        };
        let view = |(stem, rgb): (&str, PathBuf)| {
            let part = |suffix: &str| self.get(&format!("{stem}{suffix}"));
            let name = rgb.file_name().unwrap_or_default().to_string_lossy();
            Ok(Input::View(ViewFiles {
                depth: part(washington::DEPTH)?,
                mask: part(washington::MASK)?,
                location: part(washington::LOCATION)?,
                label: name.rsplit_once('_').and_then(|(as_typed, _)| Label::parse(as_typed)).map(named),
                intrinsics: sidecar.as_ref().map_or(Some(washington::INTRINSICS), |sidecar| {
                    Some(sidecar.views.get(stem)?.intrinsics)
                }),
                rgb,
            }))
        };
        colours.into_iter().map(view).collect()
    }

    fn frames(&self) -> Result<Vec<Input>, Error> {
        let Some(rgb_folder) = self.get("rgb")?.filter(|path| path.is_dir()) else { return Ok(Vec::new()) };
        let colours = Self::of(&rgb_folder)?;
        let colours = colours.ending_in(".png")?;
        if colours.is_empty() {
            return Ok(Vec::new());
        }
        let no_depth = || Fault::Missing("depth/ folder".into());
        let depths = Self::of(&self.get("depth")?.ok_or_else(no_depth).at(&self.folder)?)?;
        let camera = self.get("camera.json")?.ok_or(Fault::NoIntrinsics).at(&self.folder)?;
        let intrinsics = read(&camera, decode_intrinsics)?;
        let frame = |(stem, rgb): (&str, PathBuf)| {
            Ok(Input::Frame(FrameFiles { rgb, depth: depths.get(&format!("{stem}.png"))?, intrinsics }))
        };
        colours.into_iter().map(frame).collect()
    }
}
