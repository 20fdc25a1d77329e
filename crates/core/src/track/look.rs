//! A cheap sketch of an object, for telling whether it is the same one and whether it has moved.

use super::probes::{differ, reading};
use crate::frame::{DepthImage, Frame, Image, LabelImage, OrientedBox, Vec3, View};

/// With depth for less than this share of its pixels, a thing's few readings are too unsteady to say where it is.
const LEAST_DEPTH_SHARE: f32 = 0.5;
/// A shift of less than this share of its distance is a camera's noise.
const LEAST_SHIFT: f32 = 0.008;

/// A pixel of the object, with its depth and its colour.
#[derive(Clone, Copy)]
struct Probe {
    at: (usize, usize),
    /// 0 if it has no reading.
    z_m: f32,
    colour: Vec3,
}

/// A cheap summary of a sighting, by which tracks are matched.
#[derive(Clone)]
pub struct Look {
    pub(super) area_m2: f32,
    /// The ray through the middle of its pixels, with a z of 1.
    direction: Vec3,
    /// The mean of its readings, if it has enough.
    depth_m: Option<f32>,
    /// No part of its box is nearer than this. It stands in for the readings that are missing.
    front_m: f32,
    colour: Vec3,
    /// The share of its outline behind which it may go on, because something nearer begins there.
    pub(super) cover: f32,
    probes: Vec<Probe>,
}

impl Look {
    /// `bounds` is the segment's box, and `depth` is that of the whole frame. The view needs no depth of its own.
    pub fn of(view: &View, bounds: &OrientedBox, depth: &DepthImage) -> Self {
        let (pixels, camera) = (view.mask().count(), view.intrinsics());
        let samples = sample(view, ((pixels as f32 / 600.0).sqrt() as usize).max(1));
        let count = samples.len() as f32;
        let readings: Vec<f32> = samples.iter().map(|probe| probe.z_m).filter(|&z_m| z_m > 0.0).collect();
        let has_depth = readings.len() as f32 >= LEAST_DEPTH_SHARE * count;
        let ray = |&Probe { at: (x, y), .. }: &Probe| camera.backproject(x as f32, y as f32, 1.0);
        let half_depth_m: f32 =
            (0..3).map(|side| bounds.axes[side].z.abs() * bounds.size_m[side] / 2.0).sum();
        let front_m = bounds.centre_m.z - half_depth_m;
        Self {
            area_m2: pixels as f32 * bounds.centre_m.z.powi(2) / (camera.fx * camera.fy),
            direction: samples.iter().map(ray).sum::<Vec3>() / count,
            depth_m: has_depth.then(|| readings.iter().sum::<f32>() / readings.len() as f32),
            front_m,
            colour: samples.iter().map(|probe| probe.colour).sum::<Vec3>() / count,
            cover: cover_of(view, depth, (!has_depth).then_some(front_m)),
            probes: samples.iter().step_by(samples.len().div_ceil(200) | 1).copied().collect(),
        }
    }

    /// From 1 on, the two are not one thing in consecutive frames.
    pub(super) fn change(&self, other: &Self) -> f32 {
        self.colour_change(other).max((self.area_m2 / other.area_m2).ln().abs() / 0.8)
    }

    pub(super) fn colour_change(&self, other: &Self) -> f32 {
        let [old, new] = [self, other].map(|look| look.colour.add_scalar(12.0).map(f32::ln));
        let exposure = (new - old).mean();
        ((new - old).add_scalar(-exposure).norm() / 0.3).max(exposure.abs() / 0.6)
    }

    /// Whether `frame`, in which the object looks like `now`, differs by more than a camera's noise.
    pub(super) fn has_moved(&self, now: &Self, frame: &Frame) -> bool {
        let differs = |probe: &Probe| differ((probe.z_m, probe.colour), reading(frame, probe.at));
        let across = (now.direction - self.direction).norm();
        let along = self.depth_m.zip(now.depth_m).map_or(0.0, |(before, after)| after / before - 1.0);
        self.share(frame.depth(), differs) > 0.1 || across.hypot(along) > LEAST_SHIFT
    }

    /// The share of the object's place in front of which there now is something.
    pub(super) fn hidden_share(&self, frame: &Frame) -> f32 {
        self.share(frame.depth(), |probe| {
            let (z_m, _) = reading(frame, probe.at);
            let own_z_m = if probe.z_m > 0.0 { probe.z_m } else { self.front_m };
            z_m > 0.0 && z_m < own_z_m - 0.025
        })
    }

    /// The share of the object's place that now belongs to a segment.
    pub(super) fn taken_share(&self, labels: &LabelImage) -> f32 {
        self.share(labels, |probe| labels[probe.at] != 0)
    }

    fn share(&self, frame: &Image<u16>, test: impl Fn(&Probe) -> bool) -> f32 {
        let in_frame =
            self.probes.iter().filter(|probe| probe.at.0 < frame.width() && probe.at.1 < frame.height());
        in_frame.filter(|probe| test(probe)).count() as f32 / self.probes.len() as f32
    }
}

/// The object's pixels on a grid. There is at least one.
fn sample(view: &View, stride: usize) -> Vec<Probe> {
    let bbox = view.bbox_px();
    let probe = |(x, y): (usize, usize)| Probe {
        at: (bbox.x + x, bbox.y + y),
        z_m: f32::from(view.depth()[(x, y)]) * view.intrinsics().depth_unit_m,
        colour: view.rgb()[(x, y)].map(f32::from).into(),
    };
    let grid =
        (0..bbox.height).step_by(stride).flat_map(|y| (0..bbox.width).step_by(stride).map(move |x| (x, y)));
    let samples: Vec<Probe> = grid.filter(|&at| view.mask()[at]).map(probe).collect();
    // Something very thin can slip through the grid.
    if samples.is_empty() { view.mask().set_pixels().map(probe).collect() } else { samples }
}

/// The share of a view's outline at which something nearer begins. `depth` is that of the whole frame.
///
/// It walks outward from both ends of some rows and columns, across any shadow, to the first depth reading.
pub fn cover(view: &View, depth: &DepthImage) -> f32 {
    cover_of(view, depth, None)
}

/// [`cover`]. With `assumed_z_m`, that is the depth of the view's pixels that have none.
fn cover_of(view: &View, depth: &DepthImage, assumed_z_m: Option<f32>) -> f32 {
    const LINES: usize = 16;
    const WIDEST_SHADOW_PX: usize = 80;
    let (bbox, unit_m) = (view.bbox_px(), view.intrinsics().depth_unit_m);
    let z_m_at = |(x, y): (usize, usize)| match view.point(x, y) {
        None if view.mask()[(x, y)] => assumed_z_m,
        point => point.map(|point| point.z),
    };
    let (mut ends, mut covered) = (0.0, 0.0);
    for (dx, dy) in [(1, 0), (-1, 0), (0, 1), (0, -1)] {
        let (lines, length) = if dy == 0 { (bbox.height, bbox.width) } else { (bbox.width, bbox.height) };
        for line in (0..LINES).map(|index| (2 * index + 1) * lines / (2 * LINES)) {
            let inward = (0..length).map(|step| if dx + dy > 0 { length - 1 - step } else { step });
            let mut pixels = inward.map(|along| if dy == 0 { (along, line) } else { (line, along) });
            let Some(((x, y), end_z_m)) = pixels.find_map(|at| Some((at, z_m_at(at)?))) else {
                continue;
            };
            let outward = (3..WIDEST_SHADOW_PX as isize).map(|step| {
                ((bbox.x + x).wrapping_add_signed(dx * step), (bbox.y + y).wrapping_add_signed(dy * step))
            });
            let beyond = outward
                .take_while(|&(x, y)| x < depth.width() && y < depth.height())
                .map(|at| depth[at])
                .find(|&reading| reading != 0);
            ends += 1.0;
            covered += f32::from(beyond.is_some_and(|reading| f32::from(reading) * unit_m < end_z_m - 0.05));
        }
    }
    covered / f32::max(ends, 1.0)
}
