//! The covariance descriptors of Beksi and Papanikolopoulos (ICRA 2015).

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::filter::{Blur, sobel_x, sobel_y};
use super::scatter::{Covariance, Scatter};
use super::{SurfacePoint, luma};
use crate::frame::{Image, View};
use crate::simd;

/// x, y, z, the normal, both principal curvatures and their product: the paper's PNkK.
pub const SHAPE_FEATURES: usize = 9;
/// x, y, z, r, g, b, Ix, Iy, Ixx, Iyy, Ixy, |∇I|, Dx, Dy and |∇D|: the paper's PCIMD.
pub const VISUAL_FEATURES: usize = 15;
/// Both sets with the position once: the paper's PCIMDnKk.
pub const JOINT_FEATURES: usize = VISUAL_FEATURES + SHAPE_FEATURES - 3;

/// The shape descriptor, if there are enough points.
pub fn shape_covariance(surface: &[SurfacePoint]) -> Option<Covariance> {
    let mut scatter = Scatter::<SHAPE_FEATURES>::new();
    for SurfacePoint { position_m: p, normal: n, curvatures: [k1, k2], .. } in surface {
        scatter.add([p.x, p.y, p.z, n.x, n.y, n.z, *k1, *k2, k1 * k2]);
    }
    scatter.covariance()
}

/// The visual descriptor, if there are enough points.
pub fn visual_covariance(view: &View) -> Option<Covariance> {
    covariance_of(view, |_, visual| Some(visual))
}

/// The descriptor of both sets, if there are enough points. `surface` is the view's.
pub fn joint_covariance(view: &View, surface: &[SurfacePoint]) -> Option<Covariance> {
    let mut shapes = view.mask().map(|_| None);
    for SurfacePoint { pixel: [x, y], normal: n, curvatures: [k1, k2], .. } in surface {
        shapes[(*x, *y)] = Some([n.x, n.y, n.z, *k1, *k2, k1 * k2]);
    }
    covariance_of::<JOINT_FEATURES>(view, |pixel, visual| {
        let mut both = visual.into_iter().chain(shapes[pixel]?);
        Some(std::array::from_fn(|_| both.next().unwrap_or_default()))
    })
}

/// The covariance of what `features` makes of each pixel and its visual features.
fn covariance_of<const N: usize>(
    view: &View,
    features: impl Fn((usize, usize), [f32; VISUAL_FEATURES]) -> Option<[f32; N]>,
) -> Option<Covariance> {
    // Pixels on the outline mix the object with what is behind it, but a very thin object has no others.
    [1, 0].into_iter().find_map(|inset| {
        dispatch!(simd::level(), simd => visual_scatter(simd, view, inset, &features)).covariance()
    })
}

#[simd]
fn visual_scatter<S: Simd, const N: usize>(
    _: S,
    view: &View,
    inset: usize,
    features: &impl Fn((usize, usize), [f32; VISUAL_FEATURES]) -> Option<[f32; N]>,
) -> Scatter<N> {
    let unit_m = view.intrinsics().depth_unit_m;
    let grey = bordered(view, |rgb, _| luma(rgb.map(f32::from)) / 255.0);
    let grey = Blur::<5>::gaussian(3.0, &bordered(view, |_, _| 1.0)).of(&grey);
    let has_depth = bordered(view, |_, depth| f32::from(depth != 0));
    let depth =
        Blur::<5>::gaussian(3.0, &has_depth).of(&bordered(view, |_, depth| f32::from(depth) * unit_m));
    let (grey_x, grey_y) = (sobel_x(&grey), sobel_y(&grey));
    let second = [sobel_x(&grey_x), sobel_y(&grey_y), sobel_y(&grey_x)];
    let planes = [&grey_x, &grey_y, &second[0], &second[1], &second[2], &sobel_x(&depth), &sobel_y(&depth)];

    let mut scatter = Scatter::new();
    for y in 0..view.mask().height() {
        let rows = planes.map(|plane| &plane.row(y + BORDER)[BORDER..]);
        let around = [
            (BORDER - inset, BORDER),
            (BORDER + inset, BORDER),
            (BORDER, BORDER - inset),
            (BORDER, BORDER + inset),
        ]
        .map(|(left, top)| &has_depth.row(y + top)[left..]);
        for (x, rgb) in view.rgb().row(y).iter().enumerate() {
            let Some(p) = view.point(x, y).filter(|_| around.iter().all(|row| row[x] != 0.0)) else {
                continue;
            };
            let [r, g, b] = rgb.map(|channel| f32::from(channel) * (1.0 / 255.0));
            let [ix, iy, ixx, iyy, ixy, dx, dy] = rows.map(|row| row[x]);
            let (slope, depth_slope) = ((ix * ix + iy * iy).sqrt(), (dx * dx + dy * dy).sqrt());
            let visual = [p.x, p.y, p.z, r, g, b, ix, iy, ixx, iyy, ixy, slope, dx, dy, depth_slope];
            if let Some(features) = features((x, y), visual) {
                scatter.add(features);
            }
        }
    }
    scatter
}

/// Room around the view for the blur and two Sobel operators.
const BORDER: usize = 4;

/// `value` of each of the view's pixels, inside a border of zeros.
#[inline(always)]
fn bordered(view: &View, value: impl Fn([u8; 3], u16) -> f32) -> Image<f32> {
    let [width, height] = view.mask().size();
    let mut plane = Image::filled(width + 2 * BORDER, height + 2 * BORDER, 0.0);
    for y in 0..height {
        let pixels = view.rgb().row(y).iter().zip(view.depth().row(y)).zip(view.mask().row(y));
        for (target, ((&rgb, &depth), &is_object)) in
            plane.row_mut(y + BORDER)[BORDER..].iter_mut().zip(pixels)
        {
            *target = if is_object { value(rgb, depth) } else { 0.0 };
        }
    }
    plane
}
