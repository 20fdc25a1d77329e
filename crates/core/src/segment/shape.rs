//! What the rules of `assemble` need to know about a region.

use nalgebra::Matrix3;

use super::grid::Grid;
use super::hull::{Hull, Spot};
use super::relief::{Raised, Relief};
use super::stage::Stage;
use crate::frame::Vec3;

#[derive(Default)]
pub(super) struct Shape {
    /// As the camera sees it.
    pub area_m2: f32,
    pub bottom_m: f32,
    pub top_m: f32,
    pub footprint: Hull,
    /// From -1 to 1: how far the normals point towards the region's own middle.
    pub hollowness: f32,
    /// The share of its cells on its largest flat face.
    pub flat_share: f32,
    /// The share of its cells that fit the side or the ends of one cylinder.
    pub barrel_share: f32,
    /// The share of its cells on a level face at its top.
    pub lid_share: f32,
    /// How far it is from a sphere, as a share of its size.
    pub lumpiness: f32,
    /// Empty if the region is.
    pub sample: Vec<Raised>,
}

impl Shape {
    pub fn of(members: &[u32], relief: &Relief, grid: &Grid, stage: &Stage) -> Self {
        if members.is_empty() {
            return Self::default();
        }
        let thinned = members.iter().step_by(members.len().div_ceil(300) | 1);
        let sample: Vec<Raised> = thinned.map(|&index| relief.cells[index as usize]).collect();
        let count = sample.len() as f32;
        let centre = sample.iter().map(|raised| raised.point).sum::<Vec3>() / count;
        let mut heights_m: Vec<f32> = sample.iter().map(|raised| raised.height_m).collect();
        heights_m.sort_unstable_by(f32::total_cmp);
        let inward = |raised: &Raised| {
            raised.normal.dot(&(centre - raised.point)) / ((centre - raised.point).norm() + 1e-6)
        };
        let mut shape = Self {
            area_m2: members.len() as f32 * (grid.cell_rad() * centre.z).powi(2),
            bottom_m: heights_m[heights_m.len() / 100],
            top_m: heights_m[heights_m.len() * 98 / 100],
            footprint: Hull::of(
                &sample.iter().map(|raised| stage.spot(&raised.point)).collect::<Vec<Spot>>(),
            ),
            hollowness: sample.iter().map(inward).sum::<f32>() / count,
            lumpiness: lumpiness(&sample, &centre),
            sample,
            ..Self::default()
        };
        let face_share = |on: &Raised| {
            shape.share(|raised| {
                raised.normal.dot(&on.normal) > 0.98
                    && on.normal.dot(&(raised.point - on.point)).abs() < 0.004
            })
        };
        let flat_share =
            shape.sample.iter().step_by(shape.sample.len().div_ceil(16)).map(face_share).fold(0.0, f32::max);
        let scatter: Matrix3<f32> =
            shape.sample.iter().map(|raised| raised.normal * raised.normal.transpose()).sum();
        let eigen = scatter.symmetric_eigen();
        let axis = eigen.eigenvectors.column(eigen.eigenvalues.imin());
        shape.barrel_share = shape.share(|raised| !(0.2..0.95).contains(&axis.dot(&raised.normal).abs()));
        let up = stage.surface.table.normal;
        shape.lid_share =
            shape.share(|raised| raised.normal.dot(&up) > 0.95 && raised.height_m > shape.top_m - 0.007);
        Self { flat_share, ..shape }
    }

    /// The share of the sample for which `test` holds.
    pub fn share(&self, test: impl Fn(&Raised) -> bool) -> f32 {
        self.sample.iter().filter(|raised| test(raised)).count() as f32 / self.sample.len() as f32
    }

    /// The share of this region that is above or below `other`.
    pub fn share_within(&self, other: &Self, stage: &Stage) -> f32 {
        self.share(|raised| other.footprint.distance_m(&stage.spot(&raised.point)) < 0.0)
    }
}

/// On a sphere, each point is the centre plus the radius times its normal. This is the share of the points'
/// spread that no radius explains.
fn lumpiness(sample: &[Raised], centre: &Vec3) -> f32 {
    let mean_normal = sample.iter().map(|raised| raised.normal).sum::<Vec3>() / sample.len() as f32;
    let (mut points, mut normals, mut both) = (1e-9, 1e-9, 0.0f32);
    for raised in sample.iter().filter(|raised| raised.normal.z != 0.0) {
        let (point, normal) = (raised.point - centre, raised.normal - mean_normal);
        points += point.norm_squared();
        normals += normal.norm_squared();
        both += point.dot(&normal);
    }
    1.0 - both.max(0.0).powi(2) / (points * normals)
}
