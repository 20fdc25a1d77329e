//! The label images and the drawings that `classify` writes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::Args;
use serde::Serialize;

use crate::cli::Usage;
use crate::drawing::{self, Mark};
use crate::durable;
use crate::formats::{Input, png};
use crate::frame::RgbImage;
use crate::pipeline::{Answer, Found};

#[derive(Args)]
pub(super) struct PictureFlags {
    /// Write a label image for each frame: 0 is background, and n is the n-th object of its answer
    #[arg(long, value_name = "DIR")]
    masks: Option<PathBuf>,
    /// Write each frame's picture with outlines and names
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
}

/// The files for one input.
#[derive(Clone, Default, Serialize)]
pub(super) struct Targets {
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy")]
    mask: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy")]
    drawing: Option<PathBuf>,
}

/// A path need not be valid Unicode, and JSON has to be.
fn lossy<S: serde::Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

impl PictureFlags {
    /// One for each input. No two inputs share a file, and no file takes an input's place.
    pub fn targets(&self, inputs: &[Input]) -> anyhow::Result<Vec<Targets>> {
        let folders: Vec<&PathBuf> = self.masks.iter().chain(&self.draw).collect();
        if folders.is_empty() {
            return Ok(vec![Targets::default(); inputs.len()]);
        }
        for folder in &folders {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot write to {}", folder.display()))?;
        }
        let sources: Vec<PathBuf> = inputs.iter().map(|input| in_real_folder(input.source())).collect();
        let names = distinct_names(&sources);
        let (input_folders, mut written) = (folders_of(inputs), BTreeMap::new());
        for (flag, folder) in folders.iter().enumerate() {
            for name in &names {
                let target = in_real_folder(&folder.canonicalize()?.join(name));
                if target.parent().is_some_and(|parent| input_folders.contains(parent)) {
                    anyhow::bail!(Usage(format!(
                        "{} would replace an input, or be taken for one; name another folder",
                        folder.join(name).display()
                    )));
                }
                if written.insert(target, flag).is_some_and(|other| other != flag) {
                    anyhow::bail!(Usage(
                        "--masks and --draw would write the same files; name two folders".into()
                    ));
                }
            }
        }
        let targets = |name: &PathBuf| Targets {
            mask: self.masks.as_ref().map(|folder| folder.join(name)),
            drawing: self.draw.as_ref().map(|folder| folder.join(name)),
        };
        Ok(names.iter().map(targets).collect())
    }
}

impl Targets {
    /// `picture` is the one that `answer` is about.
    pub fn write(&self, picture: &RgbImage, answer: &Answer) -> anyhow::Result<()> {
        if let Some(path) = &self.mask {
            write_file(path, &png::encode_labels(&answer.labels))?;
        }
        if let Some(path) = &self.drawing {
            write_file(path, &png::encode_rgb(&drawing::draw(picture, &marks(answer))))?;
        }
        Ok(())
    }
}

fn marks(answer: &Answer) -> Vec<Mark> {
    let mark = |(number, Found { identity, .. }): (u16, &Found)| {
        let (words, colour) = match (&identity.name, identity.confidence) {
            (Some(name), Some(confidence)) => (format!("{name} {confidence:.2}"), drawing::GREEN),
            (Some(name), None) => (name.to_string(), drawing::GREEN),
            (None, _) => ("unknown".into(), drawing::YELLOW),
        };
        Mark {
            mask: answer.labels.map(|&label| label == number),
            caption: format!("{number} {words}"),
            colour,
        }
    };
    (1..).zip(&answer.objects).map(mark).collect()
}

fn write_file(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    made.and_then(|()| durable::replace_unsynced(path, bytes))
        .map_err(|cause| anyhow::anyhow!("{}: {cause}", path.display()))
}

/// `file`, with the links and the dots among its folders resolved, if those exist.
fn in_real_folder(file: &Path) -> PathBuf {
    let folder = file.parent().and_then(|folder| folder.join(".").canonicalize().ok());
    folder.map_or(file.into(), |folder| folder.join(file.file_name().unwrap_or_default()))
}

/// The folders that have the inputs' images, or what those are links to.
fn folders_of(inputs: &[Input]) -> BTreeSet<PathBuf> {
    let images = inputs.iter().flat_map(Input::images);
    let real = images.flat_map(|image| [Some(in_real_folder(image)), image.canonicalize().ok()]).flatten();
    real.filter_map(|image| Some(image.parent()?.into())).collect()
}

/// A relative path for each source's picture, in the shortest form that tells all of them apart.
fn distinct_names(sources: &[PathBuf]) -> Vec<PathBuf> {
    let is_common = |folder: &&Path| sources.iter().all(|source| source.starts_with(folder));
    let common = sources.first().and_then(|first| first.ancestors().skip(1).find(is_common));
    let below_common =
        |source: &Path| source.strip_prefix(common.unwrap_or(Path::new("/"))).unwrap_or(source).to_owned();
    // NAME.png
    let alone = |source: &PathBuf| Path::new(source.file_name().unwrap_or_default()).with_extension("png");
    // SCENE/NAME.png, without the folder `rgb` between them.
    let in_scene = |source: &PathBuf| {
        below_common(source).ancestors().nth(2).unwrap_or(Path::new("")).join(alone(source))
    };
    // SCENE/rgb/NAME.jpg.png
    let whole = |source: &PathBuf| below_common(source).with_added_extension("png");

    // An input that is given twice may have one picture. Some file systems take no notice of letter case.
    let wanted = BTreeSet::from_iter(sources).len();
    let are_distinct = |names: &Vec<PathBuf>| {
        BTreeSet::from_iter(names.iter().map(|name| name.to_string_lossy().to_lowercase())).len() == wanted
    };
    [sources.iter().map(alone).collect(), sources.iter().map(in_scene).collect()]
        .into_iter()
        .find(are_distinct)
        .unwrap_or_else(|| sources.iter().map(whole).collect())
}

#[test]
fn names_grow_only_as_far_as_it_takes_to_tell_them_apart() {
    let names = |sources: &[&str]| -> Vec<String> {
        let names = distinct_names(&sources.iter().map(PathBuf::from).collect::<Vec<_>>());
        names.iter().map(|name| name.display().to_string()).collect()
    };
    assert_eq!(names(&["/a/rgb/1.5.jpg", "/b/rgb/2.png", "/b/rgb/2.png"]), ["1.5.png", "2.png", "2.png"]);
    assert_eq!(names(&["/set/a/rgb/1.jpg", "/set/b/rgb/1.jpg"]), ["a/1.png", "b/1.png"]);
    assert_eq!(names(&["/set/a/mug.pcd", "/set/b/Mug.pcd"]), ["a/mug.pcd.png", "b/Mug.pcd.png"]);
    assert_eq!(names(&["/set/mug.pcd", "/set/mug.ply"]), ["mug.pcd.png", "mug.ply.png"]);
}
