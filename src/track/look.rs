//! A cheap sketch of an object, for telling whether it is the same one and whether it has moved.

use crate::frame::{Frame, LabelImage, Vec3, View};

/// A pixel of the object, and its depth.
#[derive(Clone, Copy)]
struct Probe {
    at: (usize, usize),
    z_m: f32,
}

#[derive(Clone)]
pub struct Look {
    pub(super) area_m2: f32,
    centre_m: Vec3,
    colour: Vec3,
    /// How the brightness leans to the right and down, and how the depth does. They change as a thing turns.
    tilt: [f32; 4],
    probes: Vec<Probe>,
}

impl Look {
    /// `None` if the view has no depth.
    pub fn of(view: &View) -> Option<Self> {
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
        let mut tilt = [0.0; 4];
        for (_, point, rgb) in &samples {
            let (offset, brightness) =
                ((point - centre_m) / area_m2.sqrt(), (rgb.sum() - colour.sum()) / (colour.sum() + 30.0));
            let terms =
                [offset.x * brightness, offset.y * brightness, offset.x * offset.z, offset.y * offset.z];
            tilt.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term / count);
        }
        let probe = |&((x, y), point, _): &((usize, usize), Vec3, Vec3)| Probe {
            at: (bbox.x + x, bbox.y + y),
            z_m: point.z,
        };
        let probes = samples.iter().step_by(samples.len().div_ceil(80) | 1).map(probe).collect();
        Some(Self { area_m2, centre_m, colour, tilt, probes })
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

    /// Whether the difference is more than a camera's noise.
    pub(super) fn has_moved(&self, other: &Self) -> bool {
        let noise = 0.001 / self.area_m2.sqrt();
        let has_turned = self.tilt.iter().zip(other.tilt).any(|(old, new)| (old - new).abs() > 0.012 + noise);
        has_turned
            || (self.centre_m - other.centre_m).norm() > 0.008 * self.centre_m.z
            || self.change(other) > 0.12 + 4.0 * noise
    }

    /// The share of the object in front of which there now is something, other than the segment labelled `own`.
    pub(super) fn covered_share(&self, frame: &Frame, labels: &LabelImage, own: u16) -> f32 {
        self.share(labels, |probe| {
            let z_m = f32::from(frame.depth()[probe.at]) * frame.intrinsics().depth_unit_m;
            z_m > 0.0 && z_m < probe.z_m - 0.025 && (own == 0 || labels[probe.at] != own)
        })
    }

    /// The share of the object's place that now belongs to a segment.
    pub(super) fn taken_share(&self, labels: &LabelImage) -> f32 {
        self.share(labels, |probe| labels[probe.at] != 0)
    }

    fn share(&self, labels: &LabelImage, test: impl Fn(&Probe) -> bool) -> f32 {
        let in_frame =
            self.probes.iter().filter(|probe| probe.at.0 < labels.width() && probe.at.1 < labels.height());
        in_frame.filter(|probe| test(probe)).count() as f32 / self.probes.len() as f32
    }
}
