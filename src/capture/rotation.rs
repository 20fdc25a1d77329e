//! How far an object has turned on the table between two frames.

use nalgebra::{Rotation3, Unit, Vector2};
use rayon::prelude::*;

use crate::describe::{SurfacePoint, surface_points};
use crate::frame::{Frame, Plane, Vec3};
use crate::segment::Segmenter;

/// The greatest turn that is looked for.
const REACH_DEG: f32 = 48.0;

/// The coloured points of the object on the platter.
pub(super) struct Subject {
    points: Vec<(SurfacePoint, Vec3)>,
    table: Plane,
    /// Roughly on the axis.
    pivot_m: Vec3,
    /// How far off the axis that may be.
    pivot_error_m: f32,
}

#[derive(Clone, Copy)]
struct Pose {
    angle_deg: f32,
    shift_m: Vector2<f32>,
    misfit: f32,
}

impl Subject {
    pub fn in_frame(frame: &Frame) -> Option<Self> {
        let segmentation = Segmenter::default().segment(frame);
        let (surface, segment) =
            (segmentation.surface?, *super::pick::by_likelihood(frame, &segmentation).first()?);
        let view = frame.cut(&segmentation.labels, segment.label, segment.bbox_px).ok()?;
        let mut surface_points = surface_points(&view);
        surface_points.retain(|point| faces_camera(&point.position_m, &point.normal));
        let coloured = |point: &SurfacePoint| Some((*point, sample(frame, &point.position_m)?.1));
        let points =
            surface_points.iter().step_by(surface_points.len() / 1500 + 1).filter_map(coloured).collect();
        let (pivot_m, pivot_error_m) =
            surface.platter.map_or((segment.bounds.centre_m, 0.08), |platter| (platter.centre_m, 0.012));
        Some(Self { points, table: surface.table, pivot_m, pivot_error_m })
    }

    /// Anticlockwise from above. `None` if the object fits other angles nearly as well, as a plain can does.
    pub fn turn_deg(&self, frame: &Frame) -> Option<f32> {
        let scan = |middle_deg: f32, step_deg: f32| -> Vec<Pose> {
            (-16..=16)
                .into_par_iter()
                .map(|step| self.pose_at(frame, middle_deg + step as f32 * step_deg))
                .collect()
        };
        let best_of = |poses: &[Pose]| poses.iter().copied().min_by(|a, b| a.misfit.total_cmp(&b.misfit));
        let coarse = scan(0.0, REACH_DEG / 16.0);
        let best = best_of(&scan(best_of(&coarse)?.angle_deg, 0.2))?;
        let rival = coarse
            .iter()
            .filter(|pose| (pose.angle_deg - best.angle_deg).abs() > 14.0)
            .map(|pose| pose.misfit)
            .fold(1.0, f32::min);
        (best.misfit < 0.88 * rival && best.misfit + 0.02 < rival).then_some(best.angle_deg)
    }

    /// A pivot that is off the axis shifts the object, the more the further it turns. A pattern search finds that shift.
    fn pose_at(&self, frame: &Frame, angle_deg: f32) -> Pose {
        let longest_m = self.pivot_error_m * angle_deg.to_radians().abs();
        let pose = |shift_m: Vector2<f32>| Pose {
            angle_deg,
            shift_m,
            misfit: self.misfit(frame, angle_deg, shift_m),
        };
        let mut best = pose(Vector2::zeros());
        for step_m in std::iter::successors(Some(longest_m / 3.0), |step_m| Some(step_m / 2.0))
            .take_while(|&step_m| step_m > 2e-4)
        {
            for _ in 0..3 {
                let shifts_m = [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]]
                    .map(|way| best.shift_m + Vector2::from(way) * step_m);
                let tried = shifts_m.into_iter().filter(|shift_m| shift_m.norm() <= longest_m).map(pose);
                match tried
                    .filter(|tried| tried.misfit < best.misfit)
                    .min_by(|a, b| a.misfit.total_cmp(&b.misfit))
                {
                    Some(better) => best = better,
                    None => break,
                }
            }
        }
        best
    }

    /// From 0 to 1. Points that turn away are left out, or no turn at all would fit best.
    /// The rest count for 1 at most, since some become hidden.
    fn misfit(&self, frame: &Frame, angle_deg: f32, shift_m: Vector2<f32>) -> f32 {
        let rotation =
            Rotation3::from_axis_angle(&Unit::new_unchecked(self.table.normal), angle_deg.to_radians());
        let [east, north] = self.table.tangents();
        let target_m = self.pivot_m + east * shift_m.x + north * shift_m.y;
        let of_point = |(point, colour): &(SurfacePoint, Vec3)| {
            let moved = rotation * (point.position_m - self.pivot_m) + target_m;
            faces_camera(&moved, &(rotation * point.normal)).then_some(())?;
            let Some((z_m, seen)) = sample(frame, &moved) else { return Some(1.0) };
            // The lamp stays where it is, so a face grows lighter or darker as it turns.
            let gain = ((colour.sum() + 10.0) / (seen.sum() + 10.0)).clamp(0.8, 1.25);
            Some(
                (((z_m - moved.z) / 0.008).powi(2) + (seen * gain - colour).norm_squared() / 3600.0).min(1.0),
            )
        };
        // The start makes an angle that leaves only a few points a poor fit.
        let (sum, count) = self
            .points
            .iter()
            .filter_map(of_point)
            .fold((5.0, 5.0), |(sum, count), misfit| (sum + misfit, count + 1.0));
        sum / count
    }
}

fn faces_camera(point: &Vec3, normal: &Vec3) -> bool {
    normal.dot(point) < -0.35 * point.norm()
}

/// The depth and the colour where a point is seen, between the pixels.
fn sample(frame: &Frame, point: &Vec3) -> Option<(f32, Vec3)> {
    let [x, y] = frame.intrinsics().project(point);
    let [width, height] = frame.depth().size();
    if !(0.0..(width - 1) as f32).contains(&x) || !(0.0..(height - 1) as f32).contains(&y) {
        return None;
    }
    let (mut z_m, mut colour, mut weights) = (0.0, Vec3::zeros(), 0.0);
    for at in [(0, 0), (1, 0), (0, 1), (1, 1)]
        .map(|(dx, dy)| (x as usize + dx, y as usize + dy))
        .into_iter()
        .filter(|&at| frame.depth()[at] != 0)
    {
        let weight = (1.0 - (at.0 as f32 - x).abs()) * (1.0 - (at.1 as f32 - y).abs());
        z_m += weight * f32::from(frame.depth()[at]) * frame.intrinsics().depth_unit_m;
        colour += weight * Vec3::from(frame.rgb()[at].map(f32::from));
        weights += weight;
    }
    (weights > 0.2).then(|| (z_m / weights, colour / weights))
}
