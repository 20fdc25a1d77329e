//! Which way edges run in each part of a view. Unlike the other descriptors of `fused`, these turn with the object.

use std::f32::consts::TAU;

use super::filter::{filtered, sobel_x, sobel_y};
use super::tally::{Axis, root_shares, tally};
use super::{Portrait, luma};
use crate::frame::{Image, View};

const SIDE_PX: usize = 32;
/// Room for the filters.
const BORDER_PX: usize = 2;
/// A slope below this, per pixel, is noise.
const LEAST_SLOPE: f32 = 0.004;

/// The length of [`outline`] and of [`inner_edges`]: eight directions on a 4×4 grid.
pub const EDGES_LENGTH: usize = 4 * 4 * 8;

/// The directions of the outline, as square roots of shares.
pub fn outline(view: &View) -> Vec<f32> {
    let cover = smoothed(&portrait(view).0.map(|pixel| pixel[3]));
    directions(&cover, |_| true)
}

/// The directions of the edges within the outline, as square roots of shares.
pub fn inner_edges(view: &View) -> Vec<f32> {
    let portrait = portrait(view);
    let cover = smoothed(&smoothed(&portrait.0.map(|pixel| pixel[3])));
    let grey = smoothed(&portrait.0.map(|&[r, g, b, _]| luma([r, g, b])));
    directions(&grey, |at| cover[at] > 0.99)
}

fn portrait(view: &View) -> Portrait {
    Portrait::sampled(view, SIDE_PX).with_border(BORDER_PX)
}

fn smoothed(plane: &Image<f32>) -> Image<f32> {
    filtered(plane, [0.25, 0.5, 0.25], [0.25, 0.5, 0.25])
}

fn directions(plane: &Image<f32>, counts: impl Fn((usize, usize)) -> bool) -> Vec<f32> {
    let (across, down) = (sobel_x(plane), sobel_y(plane));
    let cell = |index: usize| {
        Axis::between((index as f32 + 0.5 - BORDER_PX as f32) / SIDE_PX as f32, 0.125, 0.875, 4)
    };
    let mut histogram = vec![0.0; EDGES_LENGTH];
    for y in 0..plane.height() {
        for x in 0..plane.width() {
            let (dx, dy) = (across[(x, y)], down[(x, y)]);
            let slope = (dx * dx + dy * dy).sqrt();
            if slope > LEAST_SLOPE && counts((x, y)) {
                tally(&mut histogram, [cell(y), cell(x), Axis::around(dy.atan2(dx) / TAU, 8)], slope);
            }
        }
    }
    root_shares(histogram)
}
