//! Loose points, put on a pinhole grid so that the rest of the program sees a frame.

use std::f64::consts::TAU;

use nalgebra::Vector2;

use super::lens::{SEEN_M, check_depths};
use super::png::MAX_SIDE_PX;
use super::{Fault, Lens};
use whatsit_core::frame::{Frame, Image, Intrinsics, Vec3};

/// A 4K frame has 8.3 million.
pub(super) const MAX_POINTS: usize = 20_000_000;
/// For points that have no colour.
pub(super) const GREY: [u8; 3] = [128; 3];
/// A point that is further from the axis than this many times its depth is outside any camera's view.
const WIDEST_SLOPE: f32 = 1.5;
const LONGEST_FOCAL_PX: f32 = 1400.0;

/// fx, fy, cx and cy; and the width and the height.
type Grid = ([f32; 4], [usize; 2]);

/// Points in a camera's frame: x right, y down, z forward. Those that are not finite are holes.
#[derive(Debug, Default, PartialEq)]
pub struct Cloud {
    /// Each with its red, green and blue.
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
        let seen = || self.points.iter().filter(|(point, _)| is_in_view(point));
        let depths_m = || seen().map(|(point, _)| point.z);
        check_depths(depths_m(), SEEN_M)?;

        let own_grid = self.own_grid();
        let ([fx, fy, cx, cy], [width, height]) = own_grid.unwrap_or_else(|| {
            let mut rays = Vec::with_capacity(self.points.len());
            rays.extend(seen().map(|(point, _)| ray_to(point)));
            grid_for(&rays, lens)
        });
        let depth_unit_m = if depths_m().all(|z_m| z_m < 6.5) { 1e-4 } else { 1e-3 };
        let intrinsics = Intrinsics { fx, fy, cx, cy, depth_unit_m };
        let (mut rgb, mut depth) = (Image::filled(width, height, [0; 3]), Image::filled(width, height, 0u16));
        // In an organised cloud, a hole may still have its colour.
        if own_grid.is_some() {
            rgb.pixels_mut().iter_mut().zip(&self.points).for_each(|(pixel, (_, colour))| *pixel = *colour);
        }
        for (point, colour) in seen() {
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

    /// The camera whose pixels the points are, if they are in rows and a pinhole explains them.
    fn own_grid(&self) -> Option<Grid> {
        let columns = self.columns?;
        let size = [columns, self.points.len().checked_div(columns)?];
        if size.iter().any(|&side| side > MAX_SIDE_PX as usize) {
            return None;
        }
        let pairs = self.points.chunks(columns).zip(0u32..).flat_map(|(row, y)| {
            let seen = row.iter().zip(0u32..).filter(|((point, _), _)| is_in_view(point));
            seen.map(move |((point, _), x)| {
                [ray_to(point).map(f64::from), [x, y].map(f64::from)].map(Vector2::from)
            })
        });
        Some((fit_pinhole(pairs)?, size))
    }
}

fn is_in_view(point: &Vec3) -> bool {
    let widest = WIDEST_SLOPE * point.z;
    point.z.is_finite() && point.x.abs() < widest && point.y.abs() < widest
}

/// Where the line of sight is at a depth of 1.
fn ray_to(point: &Vec3) -> [f32; 2] {
    [point.x / point.z, point.y / point.z]
}

/// fx, fy, cx and cy by least squares from pairs of a ray and its pixel. `None` if no pinhole camera gives them.
fn fit_pinhole(pairs: impl Iterator<Item = [Vector2<f64>; 2]> + Clone) -> Option<[f32; 4]> {
    let zero = Vector2::<f64>::zeros();
    let (count, rays, pixels) =
        pairs.clone().fold((0.0f64, zero, zero), |(count, rays, pixels), [ray, pixel]| {
            (count + 1.0, rays + ray, pixels + pixel)
        });
    let (mean_ray, mean_pixel) = (rays / count, pixels / count);
    let (products, squares) = pairs.clone().fold((zero, zero), |(products, squares), [ray, pixel]| {
        let (ray, pixel) = (ray - mean_ray, pixel - mean_pixel);
        (products + ray.component_mul(&pixel), squares + ray.component_mul(&ray))
    });
    let focal = (products / count).component_div(&(squares / count));
    let centre = mean_pixel - focal.component_mul(&mean_ray);
    let misses = pairs.fold(zero, |misses, [ray, pixel]| {
        let miss = focal.component_mul(&ray) + centre - pixel;
        misses + miss.component_mul(&miss)
    });
    let fits = |axis: usize| {
        (20.0..2e4).contains(&focal[axis]) && centre[axis].abs() < 2e4 && misses[axis] / count < 0.1
    };
    (fits(0) && fits(1)).then(|| [focal.x, focal.y, centre.x, centre.y].map(|value| value as f32))
}

/// A grid that the rays fill without holes. For a cloud from a depth camera, it is that camera's.
fn grid_for(rays: &[[f32; 2]], lens: &Lens) -> Grid {
    let mut focal_px = lens.pinhole.map_or_else(
        || spacing(rays).recip().clamp(60.0, LONGEST_FOCAL_PX),
        |[fx, ..]| fx.min(LONGEST_FOCAL_PX),
    );
    loop {
        // The centre is put where most rays then meet the middle of a pixel.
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
        let ((cx, width), (cy, height)) = rayon::join(|| axis(0), || axis(1));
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
        let squares = rays.iter().map(|[u, v]| (u - x).powi(2) + (v - y).powi(2));
        // Positive floats are in the order of their bits, and only a minimum of integers is vectorised.
        let bits = squares.map(|square| if square > 1e-10 { square } else { 1.0 }).map(f32::to_bits);
        f32::from_bits(bits.fold(1f32.to_bits(), u32::min)).sqrt()
    };
    let mut gaps: Vec<f32> = rays.iter().step_by(rays.len().div_ceil(31).max(1)).map(nearest).collect();
    gaps.sort_by(f32::total_cmp);
    gaps.get(gaps.len() / 2).copied().unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cameras_points_give_its_depths_back_whether_or_not_they_are_in_rows() {
        let camera = Intrinsics { fx: 300.0, fy: 300.0, cx: 19.25, cy: 15.5, depth_unit_m: 1e-4 };
        let depth = Image::from_fn(40, 30, |x, y| if x == y { 0 } else { (5000 + 40 * y + x) as u16 });
        let frame = Frame::new(Image::filled(40, 30, GREY), depth, camera).unwrap();
        let again = |columns: Option<usize>| {
            let point = |at| (frame.point(at).unwrap_or(Vec3::repeat(f32::NAN)), GREY);
            let points = frame.bounds().pixels().map(point).collect();
            Cloud { points, columns }.into_frame(&Lens::default()).unwrap()
        };
        let (organised, loose) = (again(Some(40)), again(None));
        let Intrinsics { fx, fy, cx, cy, .. } = *organised.intrinsics();
        assert!([fx - 300.0, fy - 300.0, cx - 19.25, cy - 15.5].iter().all(|miss| miss.abs() < 0.01));
        assert_eq!(organised.depth(), frame.depth());
        let readings = |frame: &Frame| -> Vec<u16> {
            frame.depth().pixels().iter().copied().filter(|&steps| steps != 0).collect()
        };
        assert!((loose.intrinsics().fx - 300.0).abs() < 0.1);
        assert_eq!(readings(&loose), readings(&frame));
    }
}
