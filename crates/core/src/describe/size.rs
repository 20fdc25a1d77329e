//! How large an object is.

use nalgebra::{Matrix2, Matrix3, Vector2};

use crate::frame::{Vec3, View};

/// The length of [`log_sizes`].
pub const SIZES: usize = 14;

/// The logarithms of lengths in metres: spreads and widths of the outline, and spreads of the points.
pub fn log_sizes(view: &View) -> Option<[f32; SIZES]> {
    let depth_m = view.median_depth_m()?;
    let pixel_m = Vector2::new(depth_m / view.intrinsics().fx, depth_m / view.intrinsics().fy);
    let (mut count, mut sum, mut squares) = (0.0, Vector2::<f64>::zeros(), Matrix2::<f64>::zeros());
    let mut outline = Vec::new();
    for y in 0..view.mask().height() {
        let row = view.mask().row(y);
        let at = |x: usize| Vector2::new(x as f32, y as f32).component_mul(&pixel_m);
        outline.extend(
            [row.iter().position(|&set| set), row.iter().rposition(|&set| set)].into_iter().flatten().map(at),
        );
        for pixel in (0..row.len()).filter(|&x| row[x]).map(|x| at(x).cast::<f64>()) {
            (count, sum, squares) = (count + 1.0, sum + pixel, squares + pixel * pixel.transpose());
        }
    }
    let spread = (squares / count - sum * sum.transpose() / (count * count)).cast::<f32>();
    let outline_spreads = (spread + Matrix2::identity() * pixel_m.x.powi(2) / 12.0).symmetric_eigenvalues();
    let widths: [f32; 12] = std::array::from_fn(|heading| {
        let (sin, cos) = (heading as f32 * std::f32::consts::PI / 12.0).sin_cos();
        let along = outline.iter().map(|pixel| pixel.x * cos + pixel.y * sin);
        along.clone().fold(f32::MIN, f32::max) - along.fold(f32::MAX, f32::min) + pixel_m.x
    });
    let (narrowest, widest) =
        (widths.into_iter().fold(f32::MAX, f32::min), widths.into_iter().fold(0.0, f32::max));

    let mut points = view.sample_points(1500);
    // A mask that is a little too wide takes in points far behind the object.
    points.retain(|point| (point.z - depth_m).abs() < 1.2 * widest);
    let centre = points.iter().sum::<Vec3>() / points.len() as f32;
    let scatter: Matrix3<f32> =
        points.iter().map(|point| (point - centre) * (point - centre).transpose()).sum();
    let mut radii: Vec<f32> = points.iter().map(|point| (point - centre).norm()).collect();
    radii.sort_unstable_by(f32::total_cmp);
    let radius = |percent: usize| Some(radii.get(radii.len() * percent / 100)? + 1e-4);
    let radii = [radius(10)?, radius(50)?, radius(90)?, radius(98)?];
    let mut spreads: [f32; 3] = (scatter / points.len() as f32).symmetric_eigenvalues().into();
    spreads.sort_by(f32::total_cmp);
    // Anything thinner than 2 mm is lost in the camera's noise.
    let spreads = spreads.map(|variance| (variance + 4e-6).sqrt());

    let side_m = (count as f32 * pixel_m.x * pixel_m.y).sqrt();
    let [least, most] = [outline_spreads.min().sqrt(), outline_spreads.max().sqrt()];
    let flat = [least, most, side_m, widest, narrowest, widths[0], widths[6]];
    let mut lengths = flat.into_iter().chain(spreads).chain(radii);
    Some(std::array::from_fn(|_| lengths.next().map_or(0.0, f32::ln)))
}
