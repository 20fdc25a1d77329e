//! Ray casting, a row at a time.

use std::ops::Range;

use nalgebra::{Isometry3, Similarity3};
use rayon::prelude::*;

use super::sensor::Sample;
use super::solid::Target;
use super::{Faults, Finish, Lighting, Paint, Part, Placed, Scene, sensor};
use whatsit_core::frame::{Frame, Image, LabelImage, Vec3, View};
use whatsit_core::mesh::rasterise;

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

/// What one pixel's ray meets, before any light falls on it.
#[derive(Clone, Copy, Default)]
pub(super) struct Hit {
    /// 0 where the ray meets nothing.
    pub z_m: f32,
    /// In the camera's frame, and facing it.
    pub normal: Vec3,
    /// From 0 to 255. For glass, that of what is behind it.
    pub albedo: Vec3,
    pub finish: Finish,
    pub label: u16,
}

/// The scene in the camera's frame, ready for rays.
struct Aimed {
    parts: Vec<Visible>,
    /// The nearest of the meshes at each pixel. `None` if there is no mesh.
    scans: Option<Image<Hit>>,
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

    /// One frame in the light of a real room, from a camera with a real one's faults.
    pub fn shoot_under(&self, lighting: &Lighting, faults: &Faults, seed: u64) -> Shot {
        let hits = self.hits();
        let colours = lighting.shade(self, &hits);
        let (rgb, depth) = faults.expose(&hits, &colours, &self.intrinsics, seed);
        let frame = Frame::new(rgb, depth, self.intrinsics).expect("the scene's lens is a possible one");
        Shot { frame, labels: hits.map(|hit| hit.label) }
    }

    pub(super) fn hits(&self) -> Image<Hit> {
        let ([width, height], aimed) = (self.size_px, self.aimed());
        Image::new(width, height, (0..height).flat_map(|y| self.cast_row(&aimed, y)).collect())
    }

    fn develop(&self, expose: impl Fn(&[Sample], usize, &mut [[u8; 3]], &mut [u16]) + Sync) -> Shot {
        let ([width, height], aimed) = (self.size_px, self.aimed());
        let to_lamp = self.world_from_camera.inverse_transform_vector(&Vec3::new(-0.36, -0.48, 0.8));
        let mut rgb = Image::filled(width, height, [0; 3]);
        let mut depth = Image::filled(width, height, 0);
        let mut labels = Image::filled(width, height, 0);
        let rows = (rgb.pixels_mut().par_chunks_mut(width), depth.pixels_mut().par_chunks_mut(width));
        rows.into_par_iter().zip(labels.pixels_mut().par_chunks_mut(width)).enumerate().for_each(
            |(y, ((rgb, depth), labels))| {
                let lit = |(x, hit): (usize, &Hit)| {
                    let light = 0.55 + 0.5 * hit.normal.dot(&to_lamp).max(0.0);
                    Sample::of(hit, &self.intrinsics.backproject(x as f32, y as f32, 1.0), hit.albedo * light)
                };
                let hits = self.cast_row(&aimed, y);
                let row: Vec<Sample> = hits.iter().enumerate().map(lit).collect();
                expose(&row, y, rgb, depth);
                labels.iter_mut().zip(&hits).for_each(|(label, hit)| *label = hit.label);
            },
        );
        let frame = Frame::new(rgb, depth, self.intrinsics).expect("the scene's lens is a possible one");
        Shot { frame, labels }
    }

    fn aimed(&self) -> Aimed {
        let parts = self.placed.iter().flat_map(|placed| placed.parts.iter().map(move |part| (placed, part)));
        let mut aimed =
            Aimed { parts: parts.map(|(placed, part)| self.aim_at(placed, part)).collect(), scans: None };
        for placed in &self.placed {
            self.draw_scan(placed, &mut aimed.scans);
        }
        aimed
    }

    fn draw_scan(&self, placed: &Placed, hits: &mut Option<Image<Hit>>) {
        let (Some(scan), [width, height]) = (&placed.scan, self.size_px) else { return };
        let hits = hits.get_or_insert_with(|| Image::filled(width, height, Hit::default()));
        let camera_from_model = self.world_from_camera.inv_mul(&placed.world_from_model);
        let camera_from_mesh = Similarity3::from_isometry(camera_from_model, scan.scale);
        rasterise(&scan.mesh, &camera_from_mesh, &self.intrinsics, self.size_px, |(x, y), fragment| {
            let (hit, z_m) = (&mut hits[(x, y)], fragment.z_m);
            if hit.z_m > 0.0 && hit.z_m < z_m {
                return;
            }
            let point = self.intrinsics.backproject(x as f32, y as f32, z_m);
            let albedo = match &scan.paint {
                Some(paint) => paint.at(&camera_from_model.inverse_transform_point(&point.into()).coords),
                None => scan.mesh.colour_at(&fragment),
            };
            let normal = camera_from_model * scan.mesh.normal_at(&fragment);
            let finish = scan.paint.map_or(Finish::Matte, |paint| paint.finish);
            *hit = Hit { z_m, normal, albedo, finish, label: placed.label };
        });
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

    fn cast_row(&self, aimed: &Aimed, y: usize) -> Vec<Hit> {
        let rays: Vec<Vec3> =
            (0..self.size_px[0]).map(|x| self.intrinsics.backproject(x as f32, y as f32, 1.0)).collect();
        let in_row = || aimed.parts.iter().filter(|part| part.rows.contains(&y));
        let is_glass = |part: &&Visible| part.paint.finish == Finish::Glass;
        let mut hits = nearest_hits(in_row().filter(|part| !is_glass(part)), &rays);
        let is_in_front = |front: &Hit, hit: &Hit| front.z_m > 0.0 && (hit.z_m == 0.0 || front.z_m < hit.z_m);
        for (hit, scanned) in hits.iter_mut().zip(aimed.scans.iter().flat_map(|scans| scans.row(y))) {
            if is_in_front(scanned, hit) {
                *hit = *scanned;
            }
        }
        if in_row().any(|part| is_glass(&part)) {
            for (hit, glass) in hits.iter_mut().zip(nearest_hits(in_row().filter(is_glass), &rays)) {
                if is_in_front(&glass, hit) {
                    *hit = Hit { albedo: hit.albedo, ..glass };
                }
            }
        }
        hits
    }
}

/// For each ray of a row, the nearest of some parts.
fn nearest_hits<'a>(parts: impl Iterator<Item = &'a Visible>, rays: &[Vec3]) -> Vec<Hit> {
    let mut nearest: Vec<Option<(f32, &Target, &Visible)>> = vec![None; rays.len()];
    for part in parts {
        for x in part.columns.clone() {
            if let Some((z_m, surface)) = part.hit(&rays[x])
                && nearest[x].is_none_or(|(nearest_m, ..)| z_m < nearest_m)
            {
                nearest[x] = Some((z_m, surface, part));
            }
        }
    }
    let hit = |(nearest, ray): (Option<(f32, &Target, &Visible)>, &Vec3)| {
        let Some((z_m, surface, part)) = nearest else { return Hit::default() };
        let point = ray * z_m;
        let outward = surface.normal(&point);
        Hit {
            z_m,
            // The wall of a cavity faces inward.
            normal: outward * -outward.dot(ray).signum(),
            albedo: part.paint.at(&part.model_from_camera.transform_point(&point.into()).coords),
            finish: part.paint.finish,
            label: part.label,
        }
    };
    nearest.into_iter().zip(rays).map(hit).collect()
}
