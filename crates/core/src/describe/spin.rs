//! Spin images (Johnson and Hebert, 1999), with the bins that PCL gives them.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x4, f32x16, i32x16};
use fearless_simd_macros::simd;

use crate::frame::Vec3;
use crate::simd;

/// Bins from the axis to the rim of the support, and from the tangent plane to either end.
const BINS: usize = 8;
const COLUMNS: usize = 2 * BINS + 1;
/// A row for each distance from the axis, and in it a value for each height along the normal.
pub const SPIN_LENGTH: usize = (BINS + 1) * COLUMNS;
/// The support is a cylinder about the normal, of this radius and twice this height.
pub const SPIN_RADIUS_M: f32 = 0.04;

const LANES: usize = 16;
const BINS_PER_M: f32 = BINS as f32 / SPIN_RADIUS_M;
/// Pads the support: too far off to be in any image.
const ABSENT: f32 = 1e6;

/// The spin image of `support` about each point with its unit normal, one after another.
/// Each adds up to 1, or to 0 if no other point is near.
pub fn spin_images(about: &[(Vec3, Vec3)], support: &[Vec3]) -> Vec<f32> {
    let block = |points: &[Vec3]| {
        [0, 1, 2].map(|axis| {
            std::array::from_fn(|lane| points.get(lane).map_or(ABSENT, |point| point[axis] * BINS_PER_M))
        })
    };
    let blocks: Vec<[[f32; LANES]; 3]> = support.chunks(LANES).map(block).collect();
    let mut images = vec![0.0; about.len() * SPIN_LENGTH];
    for (image, (point, normal)) in images.chunks_exact_mut(SPIN_LENGTH).zip(about) {
        dispatch!(simd::level(), simd => spin(simd, &blocks, point * BINS_PER_M, normal, image));
    }
    images
}

/// Lengths are in bins.
#[simd]
fn spin<S: Simd>(simd: S, blocks: &[[[f32; LANES]; 3]], origin: Vec3, normal: &Vec3, image: &mut [f32]) {
    // Each square between four bins sums 1, u, v and uv of its points' places within it. The bilinear shares
    // follow from those, and a point costs one vector addition.
    let mut squares = [f32x4::splat(simd, 0.0); 2 * BINS * BINS];
    for [x, y, z] in blocks {
        let x = f32x16::load_array_ref(simd, x) - origin.x;
        let y = f32x16::load_array_ref(simd, y) - origin.y;
        let z = f32x16::load_array_ref(simd, z) - origin.z;
        let height = x.mul_add(normal.x, y.mul_add(normal.y, z * normal.z));
        let distance_sq = x.mul_add(x, y.mul_add(y, z * z));
        let radius_sq = (distance_sq - height * height).max(0.0);
        let is_inside =
            radius_sq.max(height * height).simd_lt((BINS * BINS) as f32) & distance_sq.simd_gt(1e-8);
        let mut lanes = is_inside.to_bitmask();
        if lanes == 0 {
            continue;
        }
        let radius = radius_sq.sqrt();
        let (row, column) = (radius.floor(), height.floor());
        let (u, v) = ((radius - row).to_array(), (height - column).to_array());
        let square = row.mul_add((2 * BINS) as f32, column + BINS as f32).to_int::<i32x16<S>>().to_array();
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % LANES;
            lanes &= lanes - 1;
            squares[square[lane] as usize % (2 * BINS * BINS)] +=
                f32x4::load_array(simd, [1.0, u[lane], v[lane], u[lane] * v[lane]]);
        }
    }
    let share = squares.iter().map(|square| square[0]).sum::<f32>().max(1.0).recip();
    for (index, &square) in squares.iter().enumerate() {
        let [count, u, v, uv] = (square * share).to_array();
        let corner = index / (2 * BINS) * COLUMNS + index % (2 * BINS);
        for (step, part) in [(0, count - u - v + uv), (1, v - uv), (COLUMNS, u - uv), (COLUMNS + 1, uv)] {
            image[corner + step] += part.max(0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_neighbour_is_shared_among_its_four_bins_and_a_far_point_is_left_out() {
        let origin = Vec3::new(0.1, 0.0, 0.7);
        // 2.25 bins from the axis and 1.5 along the normal.
        let support =
            [origin, origin + Vec3::new(0.01125, 0.0, -0.0075), origin + Vec3::new(0.0, 0.041, 0.0)];
        let image = spin_images(&[(origin, -Vec3::z())], &support);
        let corner = 2 * COLUMNS + BINS + 1;
        for (step, share) in [(0, 0.375), (1, 0.375), (COLUMNS, 0.125), (COLUMNS + 1, 0.125)] {
            assert!((image[corner + step] - share).abs() < 1e-4, "{image:?}");
        }
        assert!((image.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        assert_eq!(spin_images(&[(origin, Vec3::z())], &[origin]), [0.0; SPIN_LENGTH]);
    }
}
