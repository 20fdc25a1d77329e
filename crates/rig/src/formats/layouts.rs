//! The layouts of whole frames in a folder: ours, Open3D's, TUM's and BOP's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::listing::{Listing, folded_name};
use super::recording::{FrameFiles, Origin};
use super::washington::{Label, Place, ViewFiles};
use super::{At, Error, Fault, Lens, read, text};

pub(super) const COLOUR_FOLDERS: [&str; 5] = ["rgb", "color", "colour", "image", "gray"];
/// What the TUM benchmark recommends for all its cameras.
const TUM: Lens = Lens { pinhole: Some([525.0, 525.0, 319.5, 239.5]), depth_unit_m: Some(1.0 / 5000.0) };
const GREATEST_SKEW_SECS: f64 = 0.02;

type Pictures<'a> = BTreeMap<&'a str, PathBuf>;

/// The frames of the recording that `listing` is the top of, if it is one.
pub(super) fn frames(listing: &Listing, lens: &Lens) -> Result<Vec<FrameFiles>, Error> {
    let Some(colours) = listing.subfolder(&COLOUR_FOLDERS)? else { return Ok(Vec::new()) };
    let (depths, is_ours) = (listing.subfolder(&["depth"])?, folded_name(&colours.folder) == "rgb");
    let colours = colours.pictures("")?;
    let depths = match depths {
        Some(depths) if !colours.is_empty() => depths,
        None if is_ours && !colours.is_empty() => {
            return Err(Fault::Missing("depth/ folder".into())).at(&listing.folder);
        }
        _ => return Ok(Vec::new()),
    };
    let depths = depths.ending_in(".png")?;
    let (colour_times, depth_times) =
        (times(listing, "rgb.txt", &colours)?, times(listing, "depth.txt", &depths)?);
    let is_tum = !colour_times.is_empty() && !depth_times.is_empty();
    let by_number: BTreeMap<u64, &PathBuf> =
        depths.iter().filter_map(|(stem, path)| Some((number(stem)?, path))).collect();
    let depth_of = |stem: &str| depths.get(stem).or_else(|| by_number.get(&number(stem)?).copied()).cloned();
    let mut pairs: Vec<(&str, PathBuf, Option<PathBuf>)> =
        if is_tum && !colours.keys().all(|stem| depths.contains_key(stem)) {
            // The two streams run freely, so some colour images have no partner, and that is no fault.
            let partner = |time: f64| {
                let after = depth_times.partition_point(|&(other, _)| other < time);
                let near = depth_times[after.saturating_sub(1)..]
                    .iter()
                    .take(2)
                    .map(|&(other, stem)| ((other - time).abs(), stem));
                near.min_by(|a, b| a.0.total_cmp(&b.0))
                    .filter(|&(skew, _)| skew <= GREATEST_SKEW_SECS)
                    .map(|(_, stem)| depths[stem].clone())
            };
            colour_times
                .iter()
                .filter_map(|&(time, stem)| Some((stem, colours[stem].clone(), Some(partner(time)?))))
                .collect()
        } else {
            colours.iter().map(|(&stem, rgb)| (stem, rgb.clone(), depth_of(stem))).collect()
        };
    // Among PNG frames, a JPEG without depth is somebody's preview.
    let is_png = |path: &PathBuf| folded_name(path).ends_with(".png");
    if colours.values().any(is_png) {
        pairs.retain(|(_, rgb, depth)| is_png(rgb) || depth.is_some());
    }

    let scene = Scene::of(listing)?;
    let fallback = match scene.cameras.is_empty() {
        true => lens_file(listing)?.unwrap_or(if is_tum { TUM } else { Lens::default() }),
        false => Lens::default(),
    };
    let frame = |(stem, rgb, depth): (&str, PathBuf, Option<PathBuf>)| {
        let own = number(stem).and_then(|image| scene.cameras.get(&image)).map_or(fallback, Camera::lens);
        let intrinsics = lens.or(own).intrinsics().at(&listing.folder)?;
        let view = |(label, mask)| ViewFiles {
            rgb: rgb.clone(),
            depth: depth.clone(),
            mask: Some(mask),
            place: Place::Whole,
            intrinsics: Some(intrinsics),
            label: Some(label),
        };
        Ok(FrameFiles {
            annotated: scene.masks(stem).map(view).collect(),
            rgb,
            origin: Origin::Images { depth, intrinsics },
        })
    };
    pairs.into_iter().map(frame).collect()
}

/// The number in a name such as `color_007`.
fn number(stem: &str) -> Option<u64> {
    stem.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok()
}

/// `camera.json`, or else a file such as Open3D's `camera_intrinsic.json`.
fn lens_file(listing: &Listing) -> Result<Option<Lens>, Error> {
    let files = listing.ending_in(".json")?;
    let file = files.get("camera").or_else(|| {
        files
            .iter()
            .find(|(stem, _)| stem.contains("intrinsic") || stem.starts_with("camera"))
            .map(|(_, path)| path)
    });
    file.map(|path| read(path, Lens::decode)).transpose()
}

/// When each picture was taken, earliest first: from TUM's list of them, or from names that are Unix times.
fn times<'a>(listing: &Listing, list: &str, pictures: &Pictures<'a>) -> Result<Vec<(f64, &'a str)>, Error> {
    let mut times: Vec<(f64, &str)> = match listing.get(list)? {
        Some(path) => read(&path, |bytes| {
            let entry = |line: &str| {
                let (time, file) = line.trim().split_once(char::is_whitespace)?;
                let name = file.rsplit(['/', '\\']).next()?.trim().to_lowercase();
                Some((time.parse().ok()?, *pictures.get_key_value(name.rsplit_once('.')?.0)?.0))
            };
            Ok(text(bytes).lines().filter_map(entry).collect())
        })?,
        None => pictures
            .keys()
            .filter(|stem| stem.contains('.'))
            .filter_map(|&stem| Some((stem.parse().ok().filter(|&time| time > 1e8)?, stem)))
            .collect(),
    };
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(times)
}

#[derive(Deserialize)]
struct Camera {
    /// Row by row.
    #[serde(rename = "cam_K")]
    matrix: [f32; 9],
    /// Millimetres for a step.
    depth_scale: Option<f32>,
}

impl Camera {
    fn lens(&self) -> Lens {
        let [fx, _, cx, _, fy, cy, ..] = self.matrix;
        Lens {
            pinhole: Some([fx, fy, cx, cy]),
            depth_unit_m: self.depth_scale.map(|step_mm| (f64::from(step_mm) / 1000.0) as f32),
        }
    }
}

#[derive(Deserialize)]
struct Instance {
    obj_id: u32,
}

#[derive(Deserialize)]
struct Names {
    name: String,
    category: Option<String>,
}

/// What a BOP scene says of its images. It is empty for any other folder.
#[derive(Default)]
struct Scene {
    cameras: BTreeMap<u64, Camera>,
    instances: BTreeMap<u64, Vec<Instance>>,
    masks: BTreeMap<String, PathBuf>,
    /// From the `objects.json` that `dataset export` writes.
    names: BTreeMap<u32, Names>,
}

impl Scene {
    fn of(listing: &Listing) -> Result<Self, Error> {
        fn json<T: DeserializeOwned + Default>(path: Option<PathBuf>) -> Result<T, Error> {
            path.map_or(Ok(T::default()), |path| {
                read(&path, |bytes| serde_json::from_str(&text(bytes)).map_err(Fault::Bop))
            })
        }
        let Some(cameras) = listing.get("scene_camera.json")? else { return Ok(Self::default()) };
        let masks = listing.subfolder(&["mask_visib", "mask"])?;
        let masks = masks.as_ref().map(|masks| masks.ending_in(".png")).transpose()?.unwrap_or_default();
        Ok(Self {
            cameras: json(Some(cameras))?,
            instances: json(listing.get("scene_gt.json")?)?,
            masks: masks.into_iter().map(|(stem, path)| (stem.into(), path)).collect(),
            names: json(Some(listing.folder.join("../../objects.json"))).unwrap_or_default(),
        })
    }

    fn masks(&self, stem: &str) -> impl Iterator<Item = (Label, PathBuf)> {
        let image = number(stem).unwrap_or(u64::MAX);
        self.instances.get(&image).into_iter().flatten().enumerate().filter_map(
            move |(index, &Instance { obj_id })| {
                let (instance, category) =
                    self.names.get(&obj_id).map_or((format!("obj_{obj_id:06}"), None), |names| {
                        (names.name.clone(), names.category.clone())
                    });
                Some((
                    Label { category, instance, video: 1, frame: image as u32 },
                    self.masks.get(&format!("{stem}_{index:06}"))?.clone(),
                ))
            },
        )
    }
}
