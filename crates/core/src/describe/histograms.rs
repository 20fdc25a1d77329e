//! Histograms of a portrait's colours and textons. They hold the square roots of shares.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::Portrait;
use super::filter::{Blur, sobel_x, sobel_y};
use super::tally::{Axis, root_shares, tally};
use crate::frame::Image;
use crate::simd;

const FINE_BINS: usize = 6;
const COARSE_BINS: usize = 4;
const HUE_BINS: usize = 16;
/// Flat, slope, dark blob, light blob, dark line, light line and saddle.
const SHAPES: usize = 7;

/// The lengths of [`colour_histograms`].
pub(super) const COLOUR_LENGTHS: [usize; 6] = {
    let coarse = COARSE_BINS.pow(3);
    [FINE_BINS.pow(3), coarse, coarse, coarse, coarse, HUE_BINS.pow(2)]
};
pub(super) const TEXTONS: usize = SHAPES * SHAPES;

/// Which quarter of a square image a pixel is in.
pub(super) fn quarter([x, y]: [usize; 2], side_px: usize) -> usize {
    usize::from(2 * x >= side_px) + 2 * usize::from(2 * y >= side_px)
}

/// Of red, green and blue in the whole portrait and in each quarter, and of chromaticity.
pub(super) fn colour_histograms(Portrait(pixels): &Portrait) -> Vec<f32> {
    let mut histograms = COLOUR_LENGTHS.map(|length| vec![0.0; length]);
    for y in 0..pixels.height() {
        // One pixel in two is plenty.
        let sample = pixels.row(y).iter().enumerate().skip(y % 2).step_by(2);
        for (x, &[r, g, b, cover]) in sample.filter(|(_, pixel)| pixel[3] > 0.1) {
            let rgb = [r, g, b].map(|channel| channel / cover);
            spread(&mut histograms[0], FINE_BINS, rgb, cover);
            spread(&mut histograms[1 + quarter([x, y], pixels.width())], COARSE_BINS, rgb, cover);
            // The offset draws dark pixels, whose hue is noise, towards grey.
            let chromaticity = [rgb[0], rgb[1]].map(|part| (part + 0.02) / (rgb.iter().sum::<f32>() + 0.06));
            spread(&mut histograms[5], HUE_BINS, chromaticity, cover);
        }
    }
    histograms.into_iter().flat_map(root_shares).collect()
}

/// Shares `weight` among the bins around `place`, whose coordinates run from 0 to 1.
#[inline(always)]
fn spread<const N: usize>(histogram: &mut [f32], bins: usize, place: [f32; N], weight: f32) {
    tally(histogram, place.map(|at| Axis::between(at, 0.0, 1.0, bins)), weight);
}

/// The shares of the 3×3×3 cells in a place whose coordinates run from 0 to 1.
pub(super) fn cell_shares(place: [f32; 3]) -> [f32; 27] {
    let mut shares = [0.0; 27];
    // The outer cells' centres are a sixth in from the ends.
    spread(&mut shares, 3, place.map(|at| 1.5 * at - 0.25), 1.0);
    shares
}

/// A texton is the pair of a pixel's local shapes at two scales: the basic image features of Crosier and
/// Griffin (2010), which need no vocabulary to be learned.
pub(super) fn texton_histogram(Portrait(pixels): &Portrait) -> Vec<f32> {
    const BORDER: usize = 6;
    let bordered = |value: fn([f32; 4]) -> f32| {
        let mut plane = Image::filled(pixels.width() + 2 * BORDER, pixels.height() + 2 * BORDER, 0.0);
        for y in 0..pixels.height() {
            let row = plane.row_mut(y + BORDER)[BORDER..].iter_mut();
            row.zip(pixels.row(y)).for_each(|(target, &pixel)| *target = value(pixel));
        }
        plane
    };
    let (cover, grey) = (bordered(|pixel| pixel[3]), bordered(|[r, g, b, _]| (r + g + b) / 3.0));
    let [fine, coarse] = [0.8, 2.0]
        .map(|sigma_px| dispatch!(simd::level(), simd => local_shapes(simd, &grey, &cover, sigma_px)));
    let mut counts = vec![0.0; TEXTONS];
    for ((fine, coarse), cover) in fine.into_iter().zip(coarse).zip(cover.pixels()) {
        counts[usize::from(fine) * SHAPES + usize::from(coarse)] += cover;
    }
    root_shares(counts)
}

/// For each pixel, which of the [`SHAPES`] answers most strongly.
#[simd]
fn local_shapes<S: Simd>(_: S, grey: &Image<f32>, cover: &Image<f32>, sigma_px: f32) -> Vec<u8> {
    const FLATNESS: f32 = 0.03;
    let level = Blur::<9>::gaussian(sigma_px, cover).of(grey);
    let (across, down) = (sobel_x(&level), sobel_y(&level));
    let second = [sobel_x(&across), sobel_y(&down), sobel_y(&across)];
    let mut shapes = vec![0; level.pixels().len()];
    let [level, x, y, xx, yy, xy] = [&level, &across, &down, &second[0], &second[1], &second[2]]
        .map(|plane| &plane.pixels()[..shapes.len()]);
    for (at, shape) in shapes.iter_mut().enumerate() {
        let slope = 2.0 * sigma_px * (x[at] * x[at] + y[at] * y[at]).sqrt();
        let blob = sigma_px * sigma_px * (xx[at] + yy[at]);
        let saddle = sigma_px * sigma_px * ((xx[at] - yy[at]).powi(2) + 4.0 * xy[at] * xy[at]).sqrt();
        let lines = [saddle + blob, saddle - blob].map(|sum| sum * std::f32::consts::FRAC_1_SQRT_2);
        let mut strongest = FLATNESS * level[at];
        for (other, answer) in (1..).zip([slope, blob, -blob, lines[0], lines[1], saddle]) {
            (*shape, strongest) = if answer > strongest { (other, answer) } else { (*shape, strongest) };
        }
    }
    shapes
}
