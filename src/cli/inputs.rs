//! The frames and views that a command is given.

use std::path::PathBuf;

use clap::Args;

use super::output::Output;
use crate::formats::{self, Input, Lens};
use crate::frame::{Frame, OrientedBox, View};
use crate::segment::Segmenter;

#[derive(Args, Clone, Copy, Default)]
pub(super) struct LensFlags {
    /// For files that do not say: FX,FY,CX,CY in pixels, or a JSON file with them
    #[arg(long, global = true, value_parser = parse_lens)]
    intrinsics: Option<Lens>,
    /// Metres for one step of depth, or for one unit of a cloud: 0.001, 1/5000 or mm
    #[arg(long, global = true, value_name = "UNIT", value_parser = parse_unit)]
    depth_unit: Option<f32>,
}

impl LensFlags {
    pub fn lens(&self) -> Lens {
        Lens { pinhole: None, depth_unit_m: self.depth_unit }.or(self.intrinsics.unwrap_or_default())
    }
}

fn parse_lens(text: &str) -> Result<Lens, String> {
    let numbers = text
        .split(|letter: char| ",;".contains(letter) || letter.is_whitespace())
        .filter(|word| !word.is_empty())
        .map(str::parse::<f32>);
    let lens = match numbers.collect::<Result<Vec<_>, _>>().map(<[f32; 4]>::try_from) {
        Ok(Ok(pinhole)) => Lens { pinhole: Some(pinhole), depth_unit_m: None },
        Ok(Err(_)) => return Err("expected four numbers: FX,FY,CX,CY".into()),
        Err(_) => formats::read(text.as_ref(), Lens::decode).map_err(|error| error.to_string())?,
    };
    lens.intrinsics().map(|_| lens).map_err(|fault| fault.to_string())
}

fn parse_unit(text: &str) -> Result<f32, &'static str> {
    let number = |text: &str| text.trim().parse::<f32>().ok();
    let unit_m = match (text.trim().to_lowercase().as_str(), text.split_once('/')) {
        ("m", _) => Some(1.0),
        ("cm", _) => Some(0.01),
        ("mm", _) => Some(0.001),
        (_, Some((above, below))) => number(above).zip(number(below)).map(|(above, below)| above / below),
        (text, None) => number(text),
    };
    unit_m
        .filter(|unit_m| (1e-6..=1.0).contains(unit_m))
        .ok_or("expected metres for one step, such as 0.001 or 1/5000")
}

/// Every frame and view under `paths`. Views that lack their mask are left out, as the full dataset has a few.
pub(super) fn scan_all(paths: &[PathBuf], flags: &LensFlags, output: &Output) -> anyhow::Result<Vec<Input>> {
    let mut inputs = formats::scan_each(paths, &flags.lens())?;
    let lacks_mask = |input: &Input| matches!(input, Input::View(files) if !files.has_mask());
    if !inputs.iter().all(lacks_mask) {
        for input in inputs.extract_if(.., |input| lacks_mask(input)) {
            output.warn(format_args!(
                "{} is left out: its _maskcrop.png file is missing",
                input.source().display()
            ));
        }
    }
    Ok(inputs)
}

pub(super) enum Loaded {
    Frame(Frame),
    View(View),
}

pub(super) fn load(input: &Input) -> Result<Loaded, formats::Error> {
    Ok(match input {
        Input::View(files) => Loaded::View(files.load()?),
        Input::Frame(files) => {
            let frame = files.load()?;
            files.is_cloud().then(|| lone_object(&frame)).flatten().map_or(Loaded::Frame(frame), Loaded::View)
        }
    })
}

/// All of a cloud as one view, if it is no larger than an object and shows no table with things on it.
pub(super) fn lone_object(frame: &Frame) -> Option<View> {
    let view = frame.masked(&frame.depth().map(|&depth| depth != 0)).ok()?;
    let points = view.sample_points(2000);
    let [length_m, width_m, _] = OrientedBox::around(&points)?.size_m;
    let is_scene = || {
        let segmentation = Segmenter::default().segment(frame);
        segmentation.surface.is_some_and(|surface| {
            let flat = points.iter().filter(|point| surface.table.height_m(point).abs() < 0.005).count();
            width_m > 0.2 && 2 * flat > points.len() && !segmentation.segments.is_empty()
        })
    };
    // A handful of scattered points is no surface.
    let is_surface =
        view.point_count() >= crate::describe::MIN_POINTS && 10 * view.point_count() > view.bbox_px().area();
    (length_m < crate::segment::LARGEST_OBJECT_M && is_surface && !is_scene()).then_some(view)
}
