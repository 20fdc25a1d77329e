//! What an object looks like, apart from its size and from how brightly it is lit.

use std::f32::consts::{PI, SQRT_2, TAU};

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::filter::{Blur, filtered, sobel_x, sobel_y};
use super::scatter::Scatter;
use super::tally::{Axis, root_shares, tally};
use super::{MIN_POINTS, Portrait};
use crate::frame::{Image, View};
use crate::simd;

const SIDE_PX: usize = 48;
/// Room for the widest blur.
const BORDER: usize = 4;
const PITCH: usize = SIDE_PX + 2 * BORDER;

const FEATURES: usize = 12;
/// The noise of each feature. Added to the covariance, it keeps a plain object's logarithm steady.
const NOISE: [f64; FEATURES] = [0.01, 0.01, 0.01, 0.03, 0.005, 0.005, 0.005, 0.005, 0.01, 0.005, 0.01, 0.01];

/// Descriptors of a view's [`Portrait`]. The histograms hold the square roots of shares.
pub struct Appearance {
    /// The upper triangle of the log-covariance of position, lightness, hue and their derivatives.
    pub covariance: Vec<f32>,
    /// A histogram over two opponent colours and lightness.
    pub colour: Vec<f32>,
    /// Histograms of contrast and of fine detail.
    pub texture: Vec<f32>,
    /// The directions of edges within the object, on a 4×4 grid.
    pub edges: Vec<f32>,
    /// The directions of the outline, on a 4×4 grid.
    pub outline: Vec<f32>,
}

impl Appearance {
    /// The length of [`Self::covariance`].
    pub const COVARIANCE_LENGTH: usize = FEATURES * (FEATURES + 1) / 2;
    /// The length of [`Self::colour`].
    pub const COLOUR_LENGTH: usize = 8 * 8 * 3;
    /// The length of [`Self::texture`].
    pub const TEXTURE_LENGTH: usize = 7 * 7 + 6 * 5;
    /// The length of [`Self::edges`], and of [`Self::outline`].
    pub const EDGES_LENGTH: usize = 4 * 4 * 8;

    /// `None` if the object is too thin to fill [`MIN_POINTS`] pixels of its portrait.
    pub fn of(view: &View) -> Option<Self> {
        dispatch!(simd::level(), simd => Self::of_portrait(simd, &Portrait::of(view, SIDE_PX)))
    }

    #[simd]
    fn of_portrait<S: Simd>(_: S, portrait: &Portrait) -> Option<Self> {
        let mut pixels = Image::filled(PITCH, PITCH, [0.0; 4]);
        (0..SIDE_PX)
            .for_each(|y| pixels.row_mut(y + BORDER)[BORDER..][..SIDE_PX].copy_from_slice(portrait.0.row(y)));
        let cover = pixels.map(|pixel| pixel[3]);
        let (inside, least_cover) = inside(cover.pixels())?;
        let weight = cover.map(|&cover| f32::from(cover > least_cover));
        let plane = |value: &dyn Fn([f32; 3]) -> f32| {
            pixels.map(
                |&[r, g, b, cover]| {
                    if cover > least_cover { value([r / cover, g / cover, b / cover]) } else { 0.0 }
                },
            )
        };
        let brightness = plane(&|[r, g, b]| (r + g + b) / 3.0);
        let exposure =
            inside.iter().map(|&at| brightness.pixels()[at]).sum::<f32>() / inside.len() as f32 + 0.02;
        // The hue of a dark pixel is mostly noise, so it is drawn towards grey.
        let damping = 0.12 * exposure + 0.02;
        let red_green = plane(&|[r, g, b]| (r - g) / (r + g + b + damping));
        let yellow_blue = plane(&|[r, g, b]| (r + g - 2.0 * b) / (r + g + b + damping) / 3f32.sqrt());
        let light = plane(&|[r, g, b]| ((r + g + b) / 3.0 / exposure + 0.15).ln());

        let (fine, coarse) = (Blur::<5>::gaussian(0.7, &weight), Blur::<9>::gaussian(2.0, &weight));
        let (fine_light, coarse_light) = (fine.of(&light), coarse.of(&light));
        let slopes = |plane: &Image<f32>| [sobel_x(plane), sobel_y(plane)];
        let [light_x, light_y] = slopes(&fine_light);
        let hue_slopes = [slopes(&fine.of(&red_green)), slopes(&fine.of(&yellow_blue))];

        let mut scatter = Scatter::<FEATURES>::new();
        let mut colour = vec![0.0; Self::COLOUR_LENGTH];
        let mut texture = vec![0.0; Self::TEXTURE_LENGTH];
        let mut edges = vec![0.0; Self::EDGES_LENGTH];
        let centre =
            [0, 1].map(|axis| inside.iter().map(|&at| place(at)[axis]).sum::<f32>() / inside.len() as f32);
        for &at in &inside {
            let [l, u, v, gx, gy, smooth, smoother] =
                [&light, &red_green, &yellow_blue, &light_x, &light_y, &fine_light, &coarse_light]
                    .map(|plane| plane.pixels()[at]);
            let [x, y] = [0, 1].map(|axis| place(at)[axis] - centre[axis]);
            let slope = (gx * gx + gy * gy).sqrt();
            let hue_slope =
                hue_slopes.as_flattened().iter().map(|plane| plane.pixels()[at].powi(2)).sum::<f32>().sqrt();
            let (blob, grain) = (smooth - smoother, (l - smooth).abs());
            scatter.add([
                x,
                y,
                (x * x + y * y).sqrt(),
                l,
                u,
                v,
                gx,
                gy,
                slope.sqrt(),
                blob,
                grain.sqrt(),
                hue_slope.sqrt(),
            ]);

            // Bins are narrowest near grey, where most colours are.
            let spread = |hue: f32| ((hue.abs() + 0.04).sqrt() - 0.2).copysign(hue);
            let lightness = |bins: usize| Axis::between(l, -0.9, 0.7, bins);
            tally(
                &mut colour,
                [
                    Axis::between(spread(u), -0.5, 0.8, 8),
                    Axis::between(spread(v), -0.7, 0.55, 8),
                    lightness(3),
                ],
                1.0,
            );
            let (contrast, detail) = texture.split_at_mut(7 * 7);
            let blob = (1.0 + blob.abs() / 0.012).ln().copysign(blob);
            tally(
                contrast,
                [Axis::between((slope + 0.005).ln(), -5.0, -1.0, 7), Axis::between(blob, -3.0, 3.0, 7)],
                1.0,
            );
            tally(detail, [Axis::between((hue_slope + 0.002).ln(), -6.0, -2.5, 6), lightness(5)], 1.0);
            tally_edge(&mut edges, at, gy.atan2(gx) / PI, slope * (smooth.exp() - 0.15).max(0.0));
        }
        let mut covariance = scatter.covariance()?;
        NOISE
            .iter()
            .enumerate()
            .for_each(|(feature, noise)| covariance.0[(feature, feature)] += noise * noise);
        Some(Self {
            covariance: upper_triangle(&covariance.logarithm()),
            colour: root_shares(colour),
            texture: root_shares(texture),
            edges: root_shares(edges),
            outline: outline(&cover),
        })
    }
}

/// The pixels to describe, and the cover from which a pixel has a colour. Those on the outline mix the object
/// with what is behind it, so they are left out unless the object is thin.
fn inside(cover: &[f32]) -> Option<(Vec<usize>, f32)> {
    let covered = |least: f32| (0..cover.len()).filter(|&at| cover[at] > least).collect::<Vec<_>>();
    let full = covered(0.9);
    let is_inner =
        |&&at: &&usize| [at - 1, at + 1, at - PITCH, at + PITCH].iter().all(|&other| cover[other] > 0.9);
    let inner: Vec<usize> = full.iter().filter(is_inner).copied().collect();
    if inner.len() > 40.max(full.len() * 45 / 100) {
        return Some((inner, 0.5));
    }
    [(full, 0.5), (covered(0.05), 0.05)].into_iter().find(|(pixels, _)| pixels.len() >= MIN_POINTS)
}

/// From 0 to 1 across the portrait.
#[inline(always)]
fn place(at: usize) -> [f32; 2] {
    [at % PITCH, at / PITCH].map(|index| (index as f32 + 0.5 - BORDER as f32) / SIDE_PX as f32)
}

#[inline(always)]
fn outline(cover: &Image<f32>) -> Vec<f32> {
    let soft = filtered(cover, [0.25, 0.5, 0.25], [0.25, 0.5, 0.25]);
    let (across, down) = (sobel_x(&soft), sobel_y(&soft));
    let mut histogram = vec![0.0; Appearance::EDGES_LENGTH];
    for (at, (&gx, &gy)) in across.pixels().iter().zip(down.pixels()).enumerate() {
        let slope = (gx * gx + gy * gy).sqrt();
        if slope > 0.01 {
            tally_edge(&mut histogram, at, gy.atan2(gx) / TAU, slope);
        }
    }
    root_shares(histogram)
}

#[inline(always)]
fn tally_edge(histogram: &mut [f32], at: usize, turns: f32, weight: f32) {
    let [x, y] = place(at).map(|along| Axis::between(along, 0.125, 0.875, 4));
    tally(histogram, [y, x, Axis::around(turns, 8)], weight);
}

/// Scaled so that distances are those between the whole matrices.
fn upper_triangle(matrix: &[f32]) -> Vec<f32> {
    let entries = (0..FEATURES).flat_map(|row| (row..FEATURES).map(move |column| (row, column)));
    entries
        .map(|(row, column)| matrix[row * FEATURES + column] * if row == column { 1.0 } else { SQRT_2 })
        .collect()
}
