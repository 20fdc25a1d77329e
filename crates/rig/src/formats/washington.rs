//! Views in the layout of the Washington RGB-D Object Dataset.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{At, Error, Fault, png, read, text};
use whatsit_core::frame::{self, Frame, Intrinsics, Mask, View};
use whatsit_core::name::Name;

/// The dataset's camera; its files do not state it.
pub const INTRINSICS: Intrinsics =
    Intrinsics { fx: 570.3, fy: 570.3, cx: 319.0, cy: 239.0, depth_unit_m: 0.001 };

const RGB: &str = "_crop.png";
pub(super) const DEPTH: &str = "_depthcrop.png";
pub(super) const MASK: &str = "_maskcrop.png";
pub(super) const LOCATION: &str = "_loc.txt";

/// The name of a [`Sidecar`]'s file.
pub const SIDECAR: &str = "views.json";

/// What the layout cannot say of the views in one folder.
#[derive(Serialize, Deserialize)]
pub struct Sidecar {
    /// The object's, which need not suit a file's name.
    pub name: Name,
    /// `None` if it has none, whatever its files are called.
    pub category: Option<Name>,
    /// By the part of their files' names before `_crop.png`.
    pub views: BTreeMap<String, ViewRecord>,
}

/// What the Washington layout cannot say of a view.
#[derive(Serialize, Deserialize)]
pub struct ViewRecord {
    /// Of the frame that it was cut from.
    pub intrinsics: Intrinsics,
    /// Its angle, pose, time and device, for other programs.
    #[serde(default)]
    pub capture: Option<serde_json::Value>,
}

impl Sidecar {
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, Fault> {
        serde_json::from_str(&text(bytes)).map_err(Fault::Sidecar)
    }
}

/// The end of each file's name, and its content.
pub fn encode(view: &View) -> [(&'static str, Vec<u8>); 4] {
    let bbox = view.bbox_px();
    [
        (RGB, png::encode_rgb(view.rgb())),
        (DEPTH, png::encode_depth(view.depth())),
        (MASK, png::encode_mask(view.mask())),
        (LOCATION, format!("{},{}\n", bbox.x + 1, bbox.y + 1).into()),
    ]
}

/// Where one view is.
#[derive(Clone, Debug)]
pub struct ViewFiles {
    /// The colour file.
    pub rgb: PathBuf,
    pub(super) depth: Option<PathBuf>,
    pub(super) mask: Option<PathBuf>,
    pub(super) place: Place,
    /// `None` if the folder's [`Sidecar`] leaves it out.
    pub(super) intrinsics: Option<Intrinsics>,
    /// What the file's name says, if it follows the dataset's pattern. The names in a `views.json` come first.
    pub label: Option<Label>,
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    /// The images are crops, and this file has their corner.
    Crop(Option<PathBuf>),
    Whole,
}

/// The parts of `<category>_<n>_<video>_<frame>`.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// Only a `views.json` can say that there is none.
    pub category: Option<String>,
    /// `<category>_<n>`.
    pub instance: String,
    /// In the dataset 1, 2 and 4, from the lowest camera to the highest.
    pub video: u32,
    /// Its place in the video.
    pub frame: u32,
}

impl Label {
    /// Categories contain underscores, so the numbers are taken from the right.
    pub fn parse(stem: &str) -> Option<Self> {
        let mut parts = stem.rsplitn(4, '_');
        let (frame, video) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let number = parts.next().filter(|number| number.parse::<u32>().is_ok())?;
        let category = parts.next().filter(|category| !category.is_empty())?;
        Some(Self { category: Some(category.into()), instance: format!("{category}_{number}"), video, frame })
    }
}

impl ViewFiles {
    /// The full dataset lacks a few masks.
    pub fn has_mask(&self) -> bool {
        self.mask.is_some()
    }

    /// Reads just the mask of an object that is annotated in `frame`.
    pub fn mask_of(&self, frame: &Frame) -> Result<Mask, Error> {
        let path = self.mask.as_ref().ok_or_else(|| Fault::Missing("mask".into())).at(&self.rgb)?;
        let mask = read(path, png::decode_mask)?;
        let (rgb, size) = (frame.rgb().size(), mask.size());
        if size != rgb {
            return Err(frame::Error::SizeMismatch { rgb, other: "the mask", size }).at(path);
        }
        Ok(mask)
    }

    /// Reads and checks the view.
    pub fn load(&self) -> Result<View, Error> {
        let needed = |path: &Option<PathBuf>, suffix: &str| {
            path.clone().ok_or_else(|| Fault::Missing(format!("{suffix} file"))).at(&self.rgb)
        };
        let view = View::new(
            read(&self.rgb, png::decode_rgb)?,
            read(&needed(&self.depth, DEPTH)?, png::decode_depth)?,
            read(&needed(&self.mask, MASK)?, png::decode_mask)?,
            match &self.place {
                Place::Crop(location) => read(&needed(location, LOCATION)?, decode_location)?,
                Place::Whole => [0, 0],
            },
            self.intrinsics.ok_or(Fault::Unlisted).at(&self.rgb)?,
        )
        .at(&self.rgb)?;
        super::lens::check_image(view.depth(), view.intrinsics().depth_unit_m, super::lens::POSSIBLE_M)
            .map(|()| view)
            .at(&self.rgb)
    }
}

/// The crop's corner, counted from 0.
fn decode_location(bytes: &[u8]) -> Result<[usize; 2], Fault> {
    let text = text(bytes);
    let numbers =
        text.split(|c: char| c == ',' || c == ';' || c.is_whitespace()).filter(|word| !word.is_empty());
    let from_zero: Option<Vec<usize>> =
        numbers.map(|word| usize::from(word.parse::<u16>().ok()?).checked_sub(1)).collect();
    from_zero
        .and_then(|corner| corner.try_into().ok())
        .ok_or_else(|| Fault::Location(text.trim().chars().take(40).collect()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(256))]

        #[test]
        fn names_parse_from_the_right(category in "[a-z0-9_]{1,12}", n in 1..99u32, video: u32, frame: u32) {
            let label = Label::parse(&format!("{category}_{n}_{video}_{frame}")).unwrap();
            prop_assert_eq!(label, Label { instance: format!("{category}_{n}"), category: Some(category), video, frame });
        }

        #[test]
        fn a_location_reads_however_it_is_spaced(
            x in 1..5000usize, y in 1..5000usize, mark in "\u{feff}?", gap in " ?[,; \t] ?", end in "(\r?\n){0,2}",
        ) {
            let corner = decode_location(format!("{mark}{x}{gap}{y}{end}").as_bytes()).unwrap();
            prop_assert_eq!(corner, [x - 1, y - 1]);
        }
    }

    #[test]
    fn a_location_that_is_not_two_counts_from_one_is_refused() {
        for text in ["", "7", "0,5", "-3,5", "1,2,3", "a,b", "1.5,2"] {
            assert!(matches!(decode_location(text.as_bytes()), Err(Fault::Location(_))), "{text:?}");
        }
    }
}
