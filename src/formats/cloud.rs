//! Loose points, put on a pinhole grid so that the rest of the program sees a frame.

use std::f64::consts::TAU;

use super::{Fault, Lens};
use crate::frame::{Frame, Image, Intrinsics, Vec3};

/// A 4K frame has 8.3 million.
pub const MAX_POINTS: usize = 20_000_000;
/// For points that have no colour.
pub const GREY: [u8; 3] = [128; 3];
/// A point that is further from the axis than this many times its depth is outside any camera's view.
const WIDEST_SLOPE: f32 = 1.5;
const LONGEST_FOCAL_PX: f32 = 1400.0;

/// Points in a camera's frame: x right, y down, z forward. Those that are not finite are holes.
#[derive(Debug, Default, PartialEq)]
pub struct Cloud {
    pub points: Vec<(Vec3, [u8; 3])>,
    /// The length of a row, if they are in rows as the camera took them.
    pub columns: Option<usize>,
}

impl Cloud {
    /// The nearest point at each pixel. A cloud with nothing in view gives a frame without depth.
    pub fn into_frame(mut self, lens: &Lens) -> Result<Frame, Fault> {
        // Graphics programs, the RealSense viewer among them, have y up and look along −z.
        let count = |sign: f32| self.points.iter().filter(|(point, _)| sign * point.z > 0.0).count();
        let sign = if count(-1.0) > 10 * count(1.0) { -1.0 } else { 1.0 };
        let scale = Vec3::new(1.0, sign, sign) * lens.depth_unit_m.unwrap_or(1.0);
        self.points.iter_mut().for_each(|(point, _)| point.component_mul_assign(&scale));
        let is_in_view = |point: &Vec3| {
            point.z > 0.0
                && point.z.is_finite()
                && point.xy().iter().all(|along| along.abs() < WIDEST_SLOPE * point.z)
        };
        let seen: Vec<(usize, &(Vec3, [u8; 3]))> =
            self.points.iter().enumerate().filter(|(_, (point, _))| is_in_view(point)).collect();
        let rays: Vec<[f32; 2]> =
            seen.iter().map(|(_, (point, _))| [point.x / point.z, point.y / point.z]).collect();
        let depths_m = || seen.iter().map(|(_, (point, _))| point.z);
        super::lens::check_depths(depths_m(), super::lens::SEEN_M)?;

        let own_grid = self.columns.and_then(|columns| {
            let pixels: Vec<[usize; 2]> =
                seen.iter().map(|(index, _)| [index % columns, index / columns]).collect();
            let [(fx, cx), (fy, cy)] = [fit_axis(&rays, &pixels, 0)?, fit_axis(&rays, &pixels, 1)?];
            Some(([fx, fy, cx, cy], [columns, self.points.len() / columns]))
                .filter(|(_, size)| size.iter().all(|&side| side <= super::png::MAX_SIDE_PX as usize))
        });
        let ([fx, fy, cx, cy], [width, height]) = own_grid.unwrap_or_else(|| grid_for(&rays, lens));
        let depth_unit_m = if depths_m().all(|z_m| z_m < 6.5) { 1e-4 } else { 1e-3 };
        let intrinsics = Intrinsics { fx, fy, cx, cy, depth_unit_m };
        let (mut rgb, mut depth) = (Image::filled(width, height, [0; 3]), Image::filled(width, height, 0u16));
        // In an organised cloud, a hole may still have its colour.
        if own_grid.is_some() {
            rgb.pixels_mut().iter_mut().zip(&self.points).for_each(|(pixel, (_, colour))| *pixel = *colour);
        }
        for (_, (point, colour)) in seen {
            let ([x, y], steps) =
                (intrinsics.project(point).map(f32::round), (point.z / depth_unit_m).round());
            let at = (x as usize, y as usize);
            if x >= 0.0
                && y >= 0.0
                && at.0 < width
                && at.1 < height
                && steps < 65536.0
                && (depth[at] == 0 || (steps as u16) < depth[at])
            {
                (rgb[at], depth[at]) = (*colour, steps as u16);
            }
        }
        Ok(Frame::new(rgb, depth, intrinsics)?)
    }
}

/// The focal length and the centre along one axis, if the pixels are those of a pinhole camera.
fn fit_axis(rays: &[[f32; 2]], pixels: &[[usize; 2]], axis: usize) -> Option<(f32, f32)> {
    let pairs = || rays.iter().zip(pixels).map(|(ray, pixel)| (f64::from(ray[axis]), pixel[axis] as f64));
    let mean = |term: &dyn Fn((f64, f64)) -> f64| pairs().map(term).sum::<f64>() / rays.len() as f64;
    let (slope, pixel) = (mean(&|pair| pair.0), mean(&|pair| pair.1));
    let focal = mean(&|pair| (pair.0 - slope) * (pair.1 - pixel)) / mean(&|pair| (pair.0 - slope).powi(2));
    let centre = pixel - focal * slope;
    ((20.0..2e4).contains(&focal)
        && centre.abs() < 2e4
        && mean(&|pair| (focal * pair.0 + centre - pair.1).powi(2)) < 0.1)
        .then_some((focal as f32, centre as f32))
}

/// A grid that the rays fill without holes. For a cloud from a depth camera, it is that camera's.
fn grid_for(rays: &[[f32; 2]], lens: &Lens) -> ([f32; 4], [usize; 2]) {
    let mut focal_px = lens.pinhole.map_or_else(
        || spacing(rays).recip().clamp(60.0, LONGEST_FOCAL_PX),
        |[fx, ..]| fx.min(LONGEST_FOCAL_PX),
    );
    loop {
        let axis = |axis: usize| {
            let (sin, cos) = rays
                .iter()
                .map(|ray| (TAU * f64::from(ray[axis] * focal_px)).sin_cos())
                .fold((0.0, 0.0), |sum, next| (sum.0 + next.0, sum.1 + next.1));
            let half_px = rays
                .iter()
                .map(|ray| (ray[axis] * focal_px).abs() + 2.0)
                .fold([320.0, 240.0][axis], f32::max)
                .ceil();
            (half_px - (f64::atan2(sin, cos) / TAU) as f32, 2 * half_px as usize + 1)
        };
        let ((cx, width), (cy, height)) = (axis(0), axis(1));
        let mut is_hit = Image::filled(width + 1, height + 1, false);
        rays.iter().for_each(|[x, y]| {
            is_hit[((x * focal_px + cx + 0.5) as usize, (y * focal_px + cy + 0.5) as usize)] = true
        });
        let is_inner =
            |&(x, y): &(usize, usize)| x < width && y < height && is_hit[(x + 1, y)] && is_hit[(x, y + 1)];
        if focal_px < 70.0 || 5 * is_hit.set_pixels().filter(is_inner).count() >= 4 * is_hit.count() {
            return ([focal_px, focal_px, cx, cy], [width, height]);
        }
        focal_px *= 0.85;
    }
}

/// The usual distance from a ray to its nearest neighbour.
fn spacing(rays: &[[f32; 2]]) -> f32 {
    let nearest = |[x, y]: &[f32; 2]| {
        rays.iter()
            .map(|[u, v]| (u - x).powi(2) + (v - y).powi(2))
            .filter(|&square| square > 1e-10)
            .fold(1.0, f32::min)
            .sqrt()
    };
    let mut gaps: Vec<f32> = rays.iter().step_by(rays.len().div_ceil(31).max(1)).map(nearest).collect();
    gaps.sort_by(f32::total_cmp);
    gaps.get(gaps.len() / 2).copied().unwrap_or(1.0)
}
