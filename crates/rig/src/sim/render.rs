//! Ray casting, a row at a time.

use std::ops::Range;

use nalgebra::Isometry3;
use rayon::prelude::*;

use super::sensor::Sample;
use super::solid::Target;
use super::{Paint, Part, Placed, Scene, sensor};
use whatsit_core::frame::{Frame, Image, LabelImage, Vec3, View};

/// A simulated frame, and the truth about it for tests to check against.
pub struct Shot {
    /// What the camera gives.
    pub frame: Frame,
    /// Which object each pixel shows, even where it has no depth.
    pub labels: LabelImage,
}

impl Shot {
    /// The object with this label, cut out by its true mask. `None` if none of it is in view.
    pub fn view(&self, label: u16) -> Option<View> {
        self.frame.cut(&self.labels, label, self.labels.map(|&pixel| pixel == label).bounds()?).ok()
    }
}

/// A part in the camera's frame, and the pixels that it may cover.
struct Visible {
    solid: Target,
    cavity: Option<Target>,
    paint: Paint,
    model_from_camera: Isometry3<f32>,
    label: u16,
    columns: Range<usize>,
    rows: Range<usize>,
}

impl Visible {
    /// The depth at which `ray` meets the part, and the surface that it meets there.
    #[inline(always)]
    fn hit(&self, ray: &Vec3) -> Option<(f32, &Target)> {
        let (enter, leave) = self.solid.span(ray)?;
        match self.cavity.as_ref().and_then(|cavity| Some((cavity, cavity.span(ray)?))) {
            Some((cavity, (from, to))) if (from..to).contains(&enter) => (to < leave).then_some((to, cavity)),
            _ => Some((enter, &self.solid)),
        }
    }
}

impl Scene {
    /// One frame with the sensor's noise and holes. The same seed gives the same frame.
    pub fn shoot(&self, seed: u64) -> Shot {
        self.develop(|row, y, rgb, depth| sensor::expose(row, y, seed, &self.intrinsics, rgb, depth))
    }

    /// One frame from a faultless sensor, which only rounds depth to whole millimetres.
    pub fn shoot_ideal(&self) -> Shot {
        self.develop(|row, _, rgb, depth| {
            for ((sample, rgb), depth) in row.iter().zip(rgb).zip(depth) {
                *rgb = sample.colour.map(|channel| channel as u8).into();
                *depth = (sample.z_m / self.intrinsics.depth_unit_m).round() as u16;
            }
        })
    }

    fn develop(&self, expose: impl Fn(&[Sample], usize, &mut [[u8; 3]], &mut [u16]) + Sync) -> Shot {
        let [width, height] = self.size_px;
        let parts = self.placed.iter().flat_map(|placed| placed.parts.iter().map(move |part| (placed, part)));
        let visible: Vec<Visible> = parts.map(|(placed, part)| self.aim_at(placed, part)).collect();
        let mut rgb = Image::filled(width, height, [0; 3]);
        let mut depth = Image::filled(width, height, 0);
        let mut labels = Image::filled(width, height, 0);
        let rows = (rgb.pixels_mut().par_chunks_mut(width), depth.pixels_mut().par_chunks_mut(width));
        rows.into_par_iter().zip(labels.pixels_mut().par_chunks_mut(width)).enumerate().for_each(
            |(y, ((rgb, depth), labels))| {
                let row = self.cast_row(&visible, y);
                expose(&row, y, rgb, depth);
                labels.iter_mut().zip(&row).for_each(|(label, sample)| *label = sample.label);
            },
        );
        let frame = Frame::new(rgb, depth, self.intrinsics).expect("the scene's lens is a possible one");
        Shot { frame, labels }
    }

    fn aim_at(&self, placed: &Placed, part: &Part) -> Visible {
        let camera_from_model = self.world_from_camera.inv_mul(&placed.world_from_model);
        let solid = part.solid.transformed(&camera_from_model);
        let corners = solid.corners();
        let covered = |axis: usize| {
            let side = self.size_px[axis];
            if corners.iter().any(|corner| corner.z < 0.01) {
                return 0..side;
            }
            let pixels = corners.map(|corner| self.intrinsics.project(&corner)[axis]);
            let (first, last) =
                (pixels.into_iter().fold(f32::MAX, f32::min), pixels.into_iter().fold(-1.0, f32::max));
            (first as usize).min(side)..((last + 1.0) as usize).min(side)
        };
        Visible {
            solid: solid.target(),
            cavity: part.cavity.map(|cavity| cavity.transformed(&camera_from_model).target()),
            paint: part.paint,
            model_from_camera: camera_from_model.inverse(),
            label: placed.label,
            columns: covered(0),
            rows: covered(1),
        }
    }

    fn cast_row(&self, visible: &[Visible], y: usize) -> Vec<Sample> {
        let rays: Vec<Vec3> =
            (0..self.size_px[0]).map(|x| self.intrinsics.backproject(x as f32, y as f32, 1.0)).collect();
        let mut nearest: Vec<Option<(f32, &Target, &Visible)>> = vec![None; rays.len()];
        for part in visible.iter().filter(|part| part.rows.contains(&y)) {
            for x in part.columns.clone() {
                if let Some((z_m, surface)) = part.hit(&rays[x])
                    && nearest[x].is_none_or(|(nearest_m, ..)| z_m < nearest_m)
                {
                    nearest[x] = Some((z_m, surface, part));
                }
            }
        }
        let to_lamp = self.world_from_camera.inverse_transform_vector(&Vec3::new(-0.36, -0.48, 0.8));
        let shade = |(hit, ray): (Option<(f32, &Target, &Visible)>, &Vec3)| {
            let Some((z_m, surface, part)) = hit else { return Sample::default() };
            let point = ray * z_m;
            let outward = surface.normal(&point);
            let along_ray = outward.dot(ray) / ray.norm();
            // The wall of a cavity faces inward.
            let light = 0.55 + 0.5 * (-along_ray.signum() * outward.dot(&to_lamp)).max(0.0);
            let colour = part.paint.at(&part.model_from_camera.transform_point(&point.into()).coords) * light;
            Sample { z_m, facing: along_ray.abs(), colour, label: part.label }
        };
        nearest.into_iter().zip(&rays).map(shade).collect()
    }
}
