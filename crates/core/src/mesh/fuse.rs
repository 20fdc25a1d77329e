//! A closed, coloured surface, fused from views whose poses are known.

use fast_surface_nets::ndshape::{RuntimeShape, Shape};
use fast_surface_nets::{SurfaceNetsBuffer, surface_nets};
use rayon::prelude::*;

use super::{Mesh, Vertex};
use crate::frame::{Plane, Vec3, View};
use crate::pose::Pose;

const FINEST_VOXEL_M: f32 = 0.0015;
const MOST_VOXELS_A_SIDE: f32 = 96.0;

/// One view of the object.
pub struct Witness<'a> {
    /// Its mask carves the surface, and its depth places it.
    pub view: &'a View,
    /// All witnesses have to share the object's frame.
    pub camera_from_object: Pose,
    /// What it rests on in this view, in the camera's frame. Nothing of it is below that.
    pub support: Plane,
}

impl Witness<'_> {
    /// The view's pixel at which a point is seen, if that is one of the object's, and the point in the camera's frame.
    #[inline(always)]
    fn locate(&self, point_m: &Vec3) -> (Option<(usize, usize)>, Vec3) {
        let (in_camera_m, bbox) =
            (self.camera_from_object.transform_point(&(*point_m).into()).coords, self.view.bbox_px());
        let [x, y] = self.view.intrinsics().project(&in_camera_m);
        let (x, y) = (x + 0.5 - bbox.x as f32, y + 0.5 - bbox.y as f32);
        let is_inside = (0.0..bbox.width as f32).contains(&x) && (0.0..bbox.height as f32).contains(&y);
        (Some((x as usize, y as usize)).filter(|&at| is_inside && self.view.mask()[at]), in_camera_m)
    }
}

impl Mesh {
    /// What no view shows, such as the underside, is closed as tightly as the outlines allow.
    /// `None` if the views have no depth.
    pub fn fuse(witnesses: &[Witness]) -> Option<Self> {
        let points = witnesses.iter().flat_map(|witness| {
            let points = witness.view.sample_points(2000).into_iter();
            points.map(|point| witness.camera_from_object.inverse_transform_point(&point.into()).coords)
        });
        let (low_m, high_m) =
            points.map(|point| (point, point)).reduce(|a, b| (a.0.inf(&b.0), a.1.sup(&b.1)))?;
        let voxel_m = ((high_m - low_m).max() / MOST_VOXELS_A_SIDE).max(FINEST_VOXEL_M);
        // The margin leaves room for parts that give no depth.
        let margin_m = 0.012 + 2.0 * voxel_m;
        let corner_m = low_m.add_scalar(-margin_m);
        let size: [u32; 3] =
            (high_m - low_m).map(|side_m| ((side_m + 2.0 * margin_m) / voxel_m) as u32 + 2).into();
        let (shape, last) = (RuntimeShape::<u32, 3>::new(size), size.map(|side| side - 1));
        let place_m = |cell: [f32; 3]| corner_m + Vec3::from(cell) * voxel_m;
        // Further behind a surface, the other side of a thin wall may begin.
        let reach_m = (2.0 * voxel_m).max(0.004);
        let distance_of = |index: u32| match shape.delinearize(index) {
            cell if (0..3).any(|axis| cell[axis] == 0 || cell[axis] == last[axis]) => reach_m,
            cell => signed_distance_m(witnesses, &place_m(cell.map(|along| along as f32)), reach_m),
        };
        let distances_m: Vec<f32> = (0..shape.size()).into_par_iter().map(distance_of).collect();
        let mut surface = SurfaceNetsBuffer::default();
        surface_nets(&distances_m, &shape, [0; 3], last, &mut surface);
        let vertex = |(&cell, &slope): (&[f32; 3], &[f32; 3])| {
            let (position_m, normal) =
                (place_m(cell), Vec3::from(slope).try_normalize(1e-12).unwrap_or(Vec3::z()));
            Vertex { position_m, normal, colour: colour(witnesses, &position_m, &normal, reach_m) }
        };
        let vertices: Vec<Vertex> = surface.positions.par_iter().zip(&surface.normals).map(vertex).collect();
        (!surface.indices.is_empty()).then(|| Self {
            vertices,
            triangles: surface.indices.as_chunks().0.to_vec(),
            texture: None,
        })
    }

    /// The lowest and the highest corner of the box around it.
    pub fn bounds_m(&self) -> [Vec3; 2] {
        let positions = self.vertices.iter().map(|vertex| vertex.position_m);
        positions.fold([Vec3::repeat(f32::MAX), Vec3::repeat(f32::MIN)], |[low, high], at| {
            [low.inf(&at), high.sup(&at)]
        })
    }

    /// The greatest distance between two vertices.
    pub fn diameter_m(&self) -> f32 {
        let middle_m = self.bounds_m().iter().sum::<Vec3>() / 2.0;
        let mut spokes: Vec<(f32, Vec3)> = self
            .vertices
            .iter()
            .map(|vertex| ((vertex.position_m - middle_m).norm(), vertex.position_m))
            .collect();
        spokes.sort_by(|a, b| b.0.total_cmp(&a.0));
        spokes.iter().fold(0.0, |longest_m: f32, (length_m, from)| {
            let rivals = spokes.iter().take_while(|(other_m, _)| length_m + other_m > longest_m);
            rivals.map(|(_, to)| (to - from).norm_squared()).fold(longest_m * longest_m, f32::max).sqrt()
        })
    }
}

/// Positive outside, and at most `reach_m` either way.
fn signed_distance_m(witnesses: &[Witness], point_m: &Vec3, reach_m: f32) -> f32 {
    // One mask in ten may lack a part.
    let most_denials = witnesses.len() / 10;
    let (mut sum_m, mut readings, mut denials, mut sunk_m) = (0.0, 0.0, 0, f32::MIN);
    for witness in witnesses {
        let (pixel, in_camera_m) = witness.locate(point_m);
        sunk_m = sunk_m.max(-witness.support.height_m(&in_camera_m));
        match pixel.map(|(x, y)| witness.view.point(x, y)) {
            None if denials == most_denials => return reach_m,
            None => denials += 1,
            Some(Some(seen_m)) if seen_m.z - in_camera_m.z > -reach_m => {
                (sum_m, readings) = (sum_m + (seen_m.z - in_camera_m.z).min(reach_m), readings + 1.0);
            }
            Some(_) => {}
        }
    }
    // What is hidden in nearly every view is inside, whatever a stray reading says.
    let doubt = 0.5 + 0.02 * witnesses.len() as f32;
    ((sum_m - doubt * reach_m) / (readings + doubt)).max(sunk_m).min(reach_m)
}

/// The views that see a point squarely count most. A point that none sees takes the colour that is in front of it.
fn colour(witnesses: &[Witness], point_m: &Vec3, normal: &Vec3, reach_m: f32) -> [u8; 3] {
    let weighted = |witness: &Witness| {
        let (Some((x, y)), in_camera_m) = witness.locate(point_m) else { return None };
        let facing = -(witness.camera_from_object.rotation * normal).dot(&in_camera_m.normalize());
        let is_seen =
            witness.view.point(x, y).is_none_or(|seen_m| (seen_m.z - in_camera_m.z).abs() < 2.0 * reach_m);
        let weight = 1e-6 + if is_seen { facing.max(0.0).powi(4) } else { 0.0 };
        Some(Vec3::from(witness.view.rgb()[(x, y)].map(f32::from)).push(1.0) * weight)
    };
    let sum = witnesses
        .iter()
        .filter_map(weighted)
        .fold(nalgebra::Vector4::new(128.0, 128.0, 128.0, 1.0) * 1e-9, |sum, next| sum + next);
    (sum.xyz() / sum.w).map(|channel| channel.round() as u8).into()
}
