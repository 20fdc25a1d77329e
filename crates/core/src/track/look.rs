//! A cheap sketch of an object, for telling whether it is the same one and whether it has moved.

use super::probes::{differ, reading};
use crate::frame::{DepthImage, Frame, Image, LabelImage, Vec3, View};

/// A pixel of the object, with its depth and its colour.
#[derive(Clone, Copy)]
struct Probe {
    at: (usize, usize),
    z_m: f32,
    colour: Vec3,
}

/// A cheap summary of a sighting, by which tracks are matched.
#[derive(Clone)]
pub struct Look {
    pub(super) area_m2: f32,
    centre_m: Vec3,
    colour: Vec3,
    /// The share of its outline behind which it may go on, because something nearer begins there.
    pub(super) cover: f32,
    probes: Vec<Probe>,
}

impl Look {
    /// `depth` is that of the view's whole frame. `None` if the view has no depth.
    pub fn of(view: &View, depth: &DepthImage) -> Option<Self> {
        let (bbox, pixels) = (view.bbox_px(), view.point_count());
        let stride = ((pixels as f32 / 600.0).sqrt() as usize).max(1);
        let grid = (0..bbox.height)
            .step_by(stride)
            .flat_map(|y| (0..bbox.width).step_by(stride).map(move |x| (x, y)));
        let sample = |(x, y): (usize, usize)| {
            Some(((x, y), view.point(x, y)?, Vec3::from(view.rgb()[(x, y)].map(f32::from))))
        };
        let samples: Vec<((usize, usize), Vec3, Vec3)> = grid.filter_map(sample).collect();
        let count = (!samples.is_empty()).then_some(samples.len() as f32)?;
        let centre_m = samples.iter().map(|(_, point, _)| point).sum::<Vec3>() / count;
        let colour = samples.iter().map(|(.., colour)| colour).sum::<Vec3>() / count;
        let area_m2 = pixels as f32 * centre_m.z * centre_m.z / (view.intrinsics().fx * view.intrinsics().fy);
        let probe = |&((x, y), point, colour): &((usize, usize), Vec3, Vec3)| Probe {
            at: (bbox.x + x, bbox.y + y),
            z_m: point.z,
            colour,
        };
        let probes = samples.iter().step_by(samples.len().div_ceil(200) | 1).map(probe).collect();
        Some(Self { area_m2, centre_m, colour, cover: cover(view, depth), probes })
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
        self.share(frame.depth(), differs) > 0.1
            || (self.centre_m - now.centre_m).norm() > 0.008 * self.centre_m.z
    }

    /// The share of the object's place in front of which there now is something.
    pub(super) fn hidden_share(&self, frame: &Frame) -> f32 {
        self.share(frame.depth(), |probe| {
            let (z_m, _) = reading(frame, probe.at);
            z_m > 0.0 && z_m < probe.z_m - 0.025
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

/// The share of a view's outline at which something nearer begins. `depth` is that of the whole frame.
///
/// It walks outward from both ends of some rows and columns, across any shadow, to the first depth reading.
pub fn cover(view: &View, depth: &DepthImage) -> f32 {
    const LINES: usize = 16;
    const WIDEST_SHADOW_PX: usize = 80;
    let (bbox, unit_m) = (view.bbox_px(), view.intrinsics().depth_unit_m);
    let (mut ends, mut covered) = (0.0, 0.0);
    for (dx, dy) in [(1, 0), (-1, 0), (0, 1), (0, -1)] {
        let (lines, length) = if dy == 0 { (bbox.height, bbox.width) } else { (bbox.width, bbox.height) };
        for line in (0..LINES).map(|index| (2 * index + 1) * lines / (2 * LINES)) {
            let inward = (0..length).map(|step| if dx + dy > 0 { length - 1 - step } else { step });
            let mut pixels = inward.map(|along| if dy == 0 { (along, line) } else { (line, along) });
            let Some(((x, y), end)) = pixels.find_map(|(x, y)| Some(((x, y), view.point(x, y)?))) else {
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
            covered += f32::from(beyond.is_some_and(|reading| f32::from(reading) * unit_m < end.z - 0.05));
        }
    }
    covered / f32::max(ends, 1.0)
}
