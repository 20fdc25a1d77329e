//! Finds the frames and views under a path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::layouts::{self, COLOUR_FOLDERS};
use super::listing::{Listing, folded_name, is_stray};
use super::recording::{FrameFiles, Origin};
use super::washington::{self, Label, Place, Sidecar, ViewFiles};
use super::{At, Error, Fault, Lens, pcd, ply, read};

/// A frame or a view on disk, not yet read.
#[derive(Clone, Debug)]
pub enum Input {
    /// A whole scene, or a cloud.
    Frame(FrameFiles),
    /// One object, with its mask.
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

    /// The image files that it is made of, with those of its annotations. A cloud has none.
    pub fn images(&self) -> Vec<&Path> {
        let images: Vec<&PathBuf> = match self {
            Self::View(files) => [&files.rgb].into_iter().chain(&files.depth).chain(&files.mask).collect(),
            Self::Frame(FrameFiles { rgb, origin: Origin::Images { depth, .. }, annotated }) => {
                [rgb].into_iter().chain(depth).chain(annotated.iter().flat_map(|files| &files.mask)).collect()
            }
            Self::Frame(_) => Vec::new(),
        };
        images.into_iter().map(PathBuf::as_path).collect()
    }
}

/// Every frame and view at or below `path`, with numbers in names sorted by value.
/// A file stands for the frame or view that it is a part of.
pub fn scan(path: &Path) -> Result<Vec<Input>, Error> {
    scan_one(path, &Lens::default(), &mut Folders::new())
}

/// [`scan`] for each of `paths` in turn, with what the user says of the camera. A folder is listed once, however
/// many of its files are named.
pub fn scan_each(paths: &[PathBuf], lens: &Lens) -> Result<Vec<Input>, Error> {
    let (mut found, mut folders) = (Vec::new(), Folders::new());
    for path in paths {
        found.extend(scan_one(path, lens, &mut folders)?);
    }
    Ok(found)
}

/// For each folder in which a file has been named, its frames and views by their [`shared_stem`].
type Folders = BTreeMap<PathBuf, BTreeMap<String, Vec<Input>>>;

fn scan_one(path: &Path, lens: &Lens, folders: &mut Folders) -> Result<Vec<Input>, Error> {
    let is_folder = path.metadata().at(path)?.is_dir();
    let mut found = if is_folder { scan_tree(path, lens)? } else { scan_file(path, lens, folders)? };
    if found.is_empty() {
        return Err(Fault::NothingFound).at(path);
    }
    found.sort_by(|a, b| natord::compare(&a.source().to_string_lossy(), &b.source().to_string_lossy()));
    Ok(found)
}

/// The whole frames at or below `path`, of which there is at least one.
pub fn scan_frames(path: &Path) -> Result<Vec<FrameFiles>, Error> {
    scan_frames_with(path, &Lens::default())
}

/// [`scan_frames`], with what the user says of the camera.
pub fn scan_frames_with(path: &Path, lens: &Lens) -> Result<Vec<FrameFiles>, Error> {
    let frame = |input: Input| if let Input::Frame(files) = input { Some(files) } else { None };
    let frames: Vec<_> = scan_one(path, lens, &mut Folders::new())?.into_iter().filter_map(frame).collect();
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

fn scan_tree(root: &Path, lens: &Lens) -> Result<Vec<Input>, Error> {
    if let Some(recording) = recording_around(root) {
        return images(&Listing::of(&recording)?, lens);
    }
    let (mut found, mut taken) = (Vec::new(), Vec::<PathBuf>::new());
    let walk = WalkDir::new(root).follow_links(true).into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_stray(entry.file_name())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {
                let listing = Listing::of(entry.path())?;
                let images = images(&listing, lens)?;
                // A cloud beside or below frames is their reconstruction, and BOP's models are no camera's.
                taken.retain(|folder| entry.path().starts_with(folder));
                taken.extend(
                    (!images.is_empty() || listing.get("models_info.json")?.is_some())
                        .then(|| entry.path().into()),
                );
                found.extend(images);
                if taken.is_empty() {
                    let files = [listing.ending_in(".pcd")?, listing.ending_in(".ply")?];
                    found.extend(
                        files.iter().flat_map(|files| files.values()).filter_map(|file| cloud(file, lens)),
                    );
                }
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

fn scan_file(file: &Path, lens: &Lens, folders: &mut Folders) -> Result<Vec<Input>, Error> {
    if let Some(cloud) = cloud(file, lens) {
        return Ok(vec![cloud]);
    } else if folded_name(file).ends_with(".bag") {
        return Err(Fault::Bag).at(file);
    }
    let folder = file.parent().unwrap_or(Path::new(""));
    if !folders.contains_key(folder) {
        let mut by_stem = BTreeMap::<_, Vec<_>>::new();
        for input in images(&Listing::of(&recording_around(folder).unwrap_or(folder.into()))?, lens)? {
            by_stem.entry(shared_stem(input.source())).or_default().push(input);
        }
        folders.insert(folder.into(), by_stem);
    }
    let mut siblings = folders[folder].get(&shared_stem(file)).cloned().unwrap_or_default();
    // The dataset's crops and whole frames may share a folder.
    if let Some(own) = siblings
        .iter()
        .position(|input| matches!(input, Input::View(_)) == folded_name(file).contains("crop."))
    {
        return Ok(vec![siblings.swap_remove(own)]);
    }
    Ok(siblings)
}

/// What the names of one frame's or one view's files have in common.
fn shared_stem(file: &Path) -> String {
    let stem = folded_name(&file.with_extension(""));
    let parts = ["_crop", "_depthcrop", "_maskcrop", "_loc", "_depth", "_mask"];
    parts.iter().find_map(|part| stem.strip_suffix(part)).unwrap_or(&stem).to_owned()
}

/// The recording of which `folder` is the colour or the depth half.
fn recording_around(folder: &Path) -> Option<PathBuf> {
    let is_half = |name: &str| name == "depth" || COLOUR_FOLDERS.contains(&name);
    let parent = match folder.file_name() {
        Some(_) => folder.parent().filter(|_| is_half(&folded_name(folder)))?.to_owned(),
        None => Some(folder.join("..")).filter(|_| {
            folder.join(".").canonicalize().is_ok_and(|absolute| is_half(&folded_name(&absolute)))
        })?,
    };
    let listing = Listing::of(&parent).ok()?;
    let has = |names: &[&str]| listing.subfolder(names).is_ok_and(|folder| folder.is_some());
    (has(&["rgb"]) || (has(&COLOUR_FOLDERS) && has(&["depth"]))).then_some(parent)
}

fn cloud(file: &Path, &lens: &Lens) -> Option<Input> {
    let decode = match folded_name(file).rsplit_once('.')?.1 {
        "pcd" => pcd::decode,
        "ply" => ply::decode,
        _ => return None,
    };
    Some(Input::Frame(FrameFiles {
        rgb: file.into(),
        origin: Origin::Cloud { decode, lens },
        annotated: Vec::new(),
    }))
}

/// The frames and the views that are images in one folder, or in its colour and depth folders.
fn images(listing: &Listing, lens: &Lens) -> Result<Vec<Input>, Error> {
    let frames = layouts::frames(listing, lens)?.into_iter().chain(washington_frames(listing, lens)?);
    Ok(frames
        .map(Input::Frame)
        .chain(washington_views(listing, lens)?.into_iter().map(Input::View))
        .collect())
}

fn washington_views(listing: &Listing, lens: &Lens) -> Result<Vec<ViewFiles>, Error> {
    let colours = listing.pictures("_crop")?;
    let sidecar = listing.get(washington::SIDECAR)?.filter(|_| !colours.is_empty());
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
        let part = |suffix: &str| listing.get(&format!("{stem}{suffix}"));
        let own = sidecar
            .as_ref()
            .map_or(Some(washington::INTRINSICS), |sidecar| Some(sidecar.views.get(stem)?.intrinsics));
        let name = rgb.file_name().unwrap_or_default().to_string_lossy();
        Ok(ViewFiles {
            depth: part(washington::DEPTH)?,
            mask: part(washington::MASK)?,
            place: Place::Crop(part(washington::LOCATION)?),
            label: name.rsplit_once('_').and_then(|(as_typed, _)| Label::parse(as_typed)).map(named),
            intrinsics: own.map(|own| lens.or(own.into()).intrinsics()).transpose().at(&rgb)?,
            rgb,
        })
    };
    colours.into_iter().map(view).collect()
}

/// `NAME.png` with `NAME_depth.png`, and perhaps `NAME_mask.png`.
fn washington_frames(listing: &Listing, lens: &Lens) -> Result<Vec<FrameFiles>, Error> {
    let depths = listing.ending_in("_depth.png")?;
    let colours = if depths.is_empty() { Default::default() } else { listing.pictures("")? };
    let frame = |(stem, depth): (&str, PathBuf), rgb: &PathBuf| {
        let label = Label::parse(&rgb.file_stem().unwrap_or_default().to_string_lossy());
        // The dataset's scenes have shorter names than its objects, but a number at the end too.
        let is_dataset = stem.rsplitn(3, '_').take(2).filter(|part| part.parse::<u32>().is_ok()).count() == 2;
        let intrinsics = lens
            .or(if is_dataset { washington::INTRINSICS.into() } else { Lens::default() })
            .intrinsics()
            .at(rgb)?;
        let view = |mask| ViewFiles {
            rgb: rgb.clone(),
            depth: Some(depth.clone()),
            mask: Some(mask),
            place: Place::Whole,
            intrinsics: Some(intrinsics),
            label,
        };
        let annotated = listing.get(&format!("{stem}_mask.png"))?.map(view).into_iter().collect();
        Ok(FrameFiles {
            rgb: rgb.clone(),
            origin: Origin::Images { depth: Some(depth), intrinsics },
            annotated,
        })
    };
    let is_readable =
        |stem: &str| lens.pinhole.is_some() || stem.ends_with(|letter: char| letter.is_ascii_digit());
    depths
        .into_iter()
        .filter(|(stem, _)| is_readable(stem))
        .filter_map(|entry| colours.get(entry.0).map(|rgb| frame(entry, rgb)))
        .collect()
}
