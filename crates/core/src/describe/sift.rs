//! Dense SIFT (Lowe, 1999) with a flat window, as VLFeat defines it, every four pixels with cells of four.

use std::f32::consts::FRAC_PI_4;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::frame::Image;
use crate::simd::{self, add_scaled, dot};

const CELL_PX: usize = 4;
const CELLS: usize = 4;
const DIRECTIONS: usize = 8;
/// Rows of cells, then cells, then directions.
pub const SIFT_LENGTH: usize = CELLS * CELLS * DIRECTIONS;
/// No value of a unit descriptor counts for more, so that one strong edge does not decide it.
const CLAMP: f32 = 0.2;

/// The descriptors of an image, row after row.
#[derive(Default)]
pub struct DenseSift {
    /// The x and y of each descriptor's middle.
    pub centres_px: Vec<[usize; 2]>,
    /// The length of each descriptor before it was normalised.
    pub contrasts: Vec<f32>,
    /// One after another, each of unit length unless its patch is flat.
    pub descriptors: Vec<f32>,
}

/// Nothing, if the image is less than 13 pixels wide or high.
pub fn dense_sift(grey: &Image<f32>) -> DenseSift {
    if grey.width().min(grey.height()) <= (CELLS - 1) * CELL_PX {
        return DenseSift::default();
    }
    dispatch!(simd::level(), simd => describe(simd, grey))
}

#[simd]
fn describe<S: Simd>(simd: S, grey: &Image<f32>) -> DenseSift {
    // Descriptors lie a cell apart, so each cell's histogram serves sixteen of them.
    let cells = cell_histograms(&oriented_gradients(grey));
    let window: [f32; CELLS] = std::array::from_fn(window_weight);
    let weights: [f32; SIFT_LENGTH] =
        std::array::from_fn(|at| window[at / DIRECTIONS / CELLS] * window[at / DIRECTIONS % CELLS]);
    let mut sift = DenseSift::default();
    sift.descriptors.reserve(cells.pixels().len() * SIFT_LENGTH);
    for y in 0..=cells.height() - CELLS {
        for x in 0..=cells.width() - CELLS {
            let start = sift.descriptors.len();
            for row in y..y + CELLS {
                sift.descriptors.extend_from_slice(cells.row(row)[x..][..CELLS].as_flattened());
            }
            let descriptor = &mut sift.descriptors[start..];
            descriptor.iter_mut().zip(&weights).for_each(|(value, weight)| *value *= weight);
            let contrast = dot(simd, descriptor, descriptor).sqrt();
            descriptor.iter_mut().for_each(|value| *value = value.min(CLAMP * contrast));
            let scale = (dot(simd, descriptor, descriptor).sqrt() + f32::EPSILON).recip();
            descriptor.iter_mut().for_each(|value| *value *= scale);
            sift.centres_px.push([x, y].map(|cell| cell * CELL_PX + (CELLS - 1) * CELL_PX / 2));
            sift.contrasts.push(contrast);
        }
    }
    sift
}

/// The mean over a cell's reach of the descriptor's Gaussian window, whose σ is two cells.
fn window_weight(cell: usize) -> f32 {
    let reach = 1 - CELL_PX as i32..CELL_PX as i32;
    let from_centre =
        |offset_px: i32| offset_px as f32 / CELL_PX as f32 + cell as f32 - (CELLS - 1) as f32 / 2.0;
    reach.clone().map(|offset_px| (-from_centre(offset_px).powi(2) / 8.0).exp()).sum::<f32>()
        / reach.len() as f32
}

/// Each pixel's slope, shared between the two nearest directions.
#[inline(always)]
fn oriented_gradients(grey: &Image<f32>) -> Image<[f32; DIRECTIONS]> {
    let [width, height] = grey.size();
    let mut oriented = Image::filled(width, height, [0.0; DIRECTIONS]);
    let [mut across, mut slopes, mut headings] = [(); 3].map(|()| vec![0.0f32; width]);
    for y in 0..height {
        let (row, above, below) = (grey.row(y), y.saturating_sub(1), (y + 1).min(height - 1));
        for (dx, (left, right)) in across[1..].iter_mut().zip(row.iter().zip(&row[2..])) {
            *dx = 0.5 * (right - left);
        }
        (across[0], across[width - 1]) = (row[1] - row[0], row[width - 1] - row[width - 2]);
        let per_row = ((below - above) as f32).recip();
        let down =
            grey.row(above).iter().zip(grey.row(below)).map(|(above, below)| (below - above) * per_row);
        for ((slope, heading), (&dx, dy)) in slopes.iter_mut().zip(&mut headings).zip(across.iter().zip(down))
        {
            (*slope, *heading) = ((dx * dx + dy * dy).sqrt(), eighths_of_a_turn(dx, dy));
        }
        for (shares, (slope, &heading)) in oriented.row_mut(y).iter_mut().zip(slopes.iter().zip(&headings)) {
            let (first, part) = (heading as usize, heading - heading.floor());
            shares[first % DIRECTIONS] = slope * (1.0 - part);
            shares[(first + 1) % DIRECTIONS] = slope * part;
        }
    }
    oriented
}

/// A vector's direction from 0 to 8, to a tenth of a degree. Unlike `atan2` it vectorises.
#[inline(always)]
fn eighths_of_a_turn(x: f32, y: f32) -> f32 {
    let (short, long) = if x.abs() < y.abs() { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let tangent = short / (long + 1e-20);
    let octant = tangent + tangent * (1.0 - tangent) * (0.2447 + 0.0663 * tangent) * (1.0 / FRAC_PI_4);
    let quadrant = if x.abs() < y.abs() { 2.0 - octant } else { octant };
    let half = if x < 0.0 { 4.0 - quadrant } else { quadrant };
    if y < 0.0 { 8.0 - half } else { half }
}

/// Sums under a tent about every fourth pixel. The outermost pixels stand in for those beyond them.
#[inline(always)]
fn cell_histograms(oriented: &Image<[f32; DIRECTIONS]>) -> Image<[f32; DIRECTIONS]> {
    let [width, height] = oriented.size();
    let tent = |cell: usize, length: usize| {
        (1 - CELL_PX as isize..CELL_PX as isize).map(move |offset| {
            let source = (cell * CELL_PX).saturating_add_signed(offset).min(length - 1);
            (source, 1.0 - offset.abs() as f32 / CELL_PX as f32)
        })
    };
    let mut cells = Image::filled(width.div_ceil(CELL_PX), height.div_ceil(CELL_PX), [0.0; DIRECTIONS]);
    let mut band = vec![[0.0; DIRECTIONS]; width];
    for y in 0..cells.height() {
        band.fill([0.0; DIRECTIONS]);
        for (source, weight) in tent(y, height) {
            add_scaled(band.as_flattened_mut(), weight, oriented.row(source).as_flattened());
        }
        for (x, cell) in cells.row_mut(y).iter_mut().enumerate() {
            for (source, weight) in tent(x, width) {
                add_scaled(cell, weight, &band[source]);
            }
        }
    }
    cells
}
