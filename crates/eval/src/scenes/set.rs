//! A set of labelled scenes: `objects.json`, and BOP scenes under `test/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use whatsit_core::frame::{Frame, Mask};
use whatsit_core::name::Name;
use whatsit_rig::formats::recording::FrameFiles;
use whatsit_rig::formats::{self, Fault};

use crate::Error;

/// An object of `objects.json`.
#[derive(Clone, Debug, Deserialize)]
pub struct Known {
    /// What the set calls it.
    pub name: Name,
    /// It tells twins from strangers.
    pub category: Option<Name>,
    /// What it was taught as, if that is another name.
    #[serde(skip)]
    alias: Option<Name>,
    /// Whether it ought to be named.
    #[serde(skip)]
    pub role: Role,
}

impl Known {
    /// The name that a right answer gives.
    pub fn taught_name(&self) -> &Name {
        self.alias.as_ref().unwrap_or(&self.name)
    }
}

/// What an object is to the recogniser.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    /// It ought to be named.
    #[default]
    Taught,
    /// It is not taught, but another of its category is.
    Twin,
    /// Nothing of its category is taught.
    Stranger,
}

/// Every other object, in the order of their names.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Half {
    /// The first, the third and so on
    Odd,
    /// The second, the fourth and so on
    Even,
}

/// A test frame, and what it shows.
pub struct LabelledFrame {
    /// The name of its scene's folder.
    pub scene: String,
    /// Its number in the scene.
    pub image: u64,
    /// Its `annotated` has a mask for each of `objects`.
    pub files: FrameFiles,
    /// Keys of [`SceneSet::objects`]. An object may come more than once.
    pub objects: Vec<u32>,
}

impl LabelledFrame {
    /// The frame, and the visible part of each of its objects.
    pub(super) fn load(&self) -> Result<(Frame, Vec<Mask>), Error> {
        let frame = self.files.load()?;
        let masks =
            self.files.annotated.iter().map(|files| files.mask_of(&frame)).collect::<Result<_, _>>()?;
        Ok((frame, masks))
    }
}

/// Labelled scenes to test on.
pub struct SceneSet {
    /// The folder with `objects.json`.
    pub root: PathBuf,
    /// By their ids in `scene_gt.json`.
    pub objects: BTreeMap<u32, Known>,
    /// There is at least one.
    pub frames: Vec<LabelledFrame>,
}

impl SceneSet {
    /// Reads the labels, and checks that every frame and mask that they speak of is there.
    pub fn open(root: &Path) -> Result<Self, Error> {
        const LAYOUT: &str = "a set of scenes has objects.json, and scenes in the BOP layout under test/";
        root.metadata().map_err(|cause| Error::Io { path: root.into(), cause })?;
        let (names, test) = (root.join("objects.json"), root.join("test"));
        if let Some(missing) = [&names, &test].into_iter().find(|path| !path.exists()) {
            return Err(bad_set(missing, format!("it is missing; {LAYOUT}")));
        }
        let objects = read_json(&names, r#"{"1": {"name": "mug", "category": null}, …}"#)?;
        let mut scenes = BTreeMap::<PathBuf, Vec<FrameFiles>>::new();
        for files in formats::scan_frames(&test)? {
            let scene = files.rgb.ancestors().nth(2).unwrap_or(&test);
            scenes.entry(scene.into()).or_default().push(files);
        }
        // A scene that has lost all its pictures must not drop out of the figures unseen.
        for labels in formats::files_ending_in(&test, "scene_gt.json")? {
            scenes.entry(labels.parent().unwrap_or(&test).into()).or_default();
        }
        let mut frames = Vec::new();
        for (folder, files) in &scenes {
            frames.extend(labelled_frames(folder, files, &objects)?);
        }
        if frames.is_empty() {
            return Err(bad_set(&test, "no scene_gt.json lists a frame".into()));
        }
        Ok(Self { root: root.into(), objects, frames })
    }

    /// Reads what the objects were taught as: a JSON object from the set's names to the taught ones.
    pub fn read_taught_names(&mut self, path: &Path) -> Result<(), Error> {
        let aliases: BTreeMap<Name, Name> = read_json(path, r#"{"name in the set": "name as taught", …}"#)?;
        for object in self.objects.values_mut() {
            object.alias = aliases.get(&object.name).cloned();
        }
        if self.objects.values().all(|object| object.alias.is_none()) {
            return Err(bad_set(path, "none of its keys is a name in the set's objects.json".into()));
        }
        Ok(())
    }

    /// The names of the objects that are left when `taught` is.
    pub fn other_half(&self, taught: Half) -> Vec<Name> {
        let names: BTreeSet<&Name> = self.objects.values().map(|object| &object.name).collect();
        let first = match taught {
            Half::Odd => 1,
            Half::Even => 0,
        };
        names.into_iter().skip(first).step_by(2).cloned().collect()
    }

    /// Makes twins and strangers of the objects that the set calls by `names`.
    pub fn leave_untaught(&mut self, names: &[Name]) -> Result<(), Error> {
        let is_known = |name: &Name| self.objects.values().any(|object| object.name == *name);
        if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
            let why = format!("it has no object {:?} to leave untaught", unknown.as_str());
            return Err(bad_set(&self.root.join("objects.json"), why));
        }
        let taught = self.objects.values().filter(|object| !names.contains(&object.name));
        let taught_categories: BTreeSet<Name> = taught.filter_map(|object| object.category.clone()).collect();
        for object in self.objects.values_mut() {
            object.role = match &object.category {
                _ if !names.contains(&object.name) => Role::Taught,
                Some(category) if taught_categories.contains(category) => Role::Twin,
                _ => Role::Stranger,
            };
        }
        Ok(())
    }

    /// Whether the object that would be taught under this name is to be left out.
    pub fn is_untaught(&self, name: &Name) -> bool {
        self.objects.values().any(|object| object.role != Role::Taught && object.taught_name() == name)
    }

    /// The objects that some frame shows.
    pub fn shown(&self) -> Vec<&Known> {
        let ids: BTreeSet<&u32> = self.frames.iter().flat_map(|frame| &frame.objects).collect();
        ids.into_iter().map(|id| &self.objects[id]).collect()
    }
}

/// The frames that a scene's `scene_gt.json` lists. `files` are those that its folder has.
fn labelled_frames(
    folder: &Path,
    files: &[FrameFiles],
    objects: &BTreeMap<u32, Known>,
) -> Result<Vec<LabelledFrame>, Error> {
    #[derive(Deserialize)]
    struct Instance {
        obj_id: u32,
    }
    let path = folder.join("scene_gt.json");
    let instances: BTreeMap<u64, Vec<Instance>> = read_json(&path, r#"{"0": [{"obj_id": 1}, …], …}"#)?;
    let number = |files: &FrameFiles| files.rgb.file_stem()?.to_str()?.parse::<u64>().ok();
    let by_number: BTreeMap<u64, &FrameFiles> =
        files.iter().filter_map(|files| Some((number(files)?, files))).collect();
    let scene = folder.file_name().unwrap_or_default().to_string_lossy();
    let frame = |(image, instances): (u64, Vec<Instance>)| {
        let ids: Vec<u32> = instances.iter().map(|instance| instance.obj_id).collect();
        let fault = |why: String| Err(bad_set(&path, format!("image {image} {why}")));
        let Some(&files) = by_number.get(&image) else {
            return fault(format!("has no picture rgb/{image:06}.png or .jpg"));
        };
        if let Some(unknown) = ids.iter().find(|id| !objects.contains_key(id)) {
            return fault(format!("shows object {unknown}, which objects.json does not list"));
        }
        if files.annotated.len() != ids.len() {
            let (objects, masks) = (ids.len(), files.annotated.len());
            return fault(format!("shows {objects} objects, but has masks in mask_visib/ for {masks}"));
        }
        Ok(LabelledFrame { scene: scene.to_string(), image, files: files.clone(), objects: ids })
    };
    instances.into_iter().map(frame).collect()
}

fn read_json<T: DeserializeOwned>(path: &Path, example: &str) -> Result<T, Error> {
    let text = formats::read(path, |bytes| Ok::<_, Fault>(formats::text(bytes).into_owned()))?;
    serde_json::from_str(&text)
        .map_err(|cause| bad_set(path, format!("expected JSON like {example} ({cause})")))
}

pub(super) fn bad_set(path: &Path, why: String) -> Error {
    Error::BadSet { path: path.into(), why }
}
