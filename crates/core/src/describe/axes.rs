//! Which way an object lies in the picture.

use nalgebra::Vector2;

use crate::frame::Mask;

/// A box around a mask.
pub(super) struct Axes {
    /// Of the box.
    pub centre_px: Vector2<f32>,
    /// A unit vector, a quarter turn from `along`.
    pub across: Vector2<f32>,
    /// A unit vector that points down the picture, or at most a quarter turn from that.
    pub along: Vector2<f32>,
    pub width_px: f32,
    pub length_px: f32,
}

impl Axes {
    /// With the sides of the picture, all of which the mask touches.
    pub fn level(mask: &Mask) -> Self {
        let [width_px, length_px] = mask.size().map(|side| side as f32);
        let centre_px = Vector2::new(width_px - 1.0, length_px - 1.0) / 2.0;
        Self { centre_px, across: Vector2::x(), along: Vector2::y(), width_px, length_px }
    }

    /// Along the direction in which the mask spreads most. It has a pixel that is set.
    pub fn principal(mask: &Mask) -> Self {
        let mut ends = Vec::new();
        let [mut count, mut x, mut y, mut xx, mut xy, mut yy] = [0.0; 6];
        for row in 0..mask.height() {
            let mut start = 0;
            for run in mask.row(row).chunk_by(|a, b| a == b) {
                if run[0] {
                    let (length, row) = (run.len() as f64, row as f64);
                    let middle = start as f64 + (length - 1.0) / 2.0;
                    count += length;
                    x += length * middle;
                    y += length * row;
                    xx += length * (middle * middle + (length * length - 1.0) / 12.0);
                    xy += length * middle * row;
                    yy += length * row * row;
                    ends.extend([start, start + run.len() - 1].map(|x| Vector2::new(x as f32, row as f32)));
                }
                start += run.len();
            }
        }
        let lean = 0.5 * f64::atan2(2.0 * (xy - x * y / count), (yy - y * y / count) - (xx - x * x / count));
        let (sin, cos) = (lean as f32).sin_cos();
        let (across, along) = (Vector2::new(cos, -sin), Vector2::new(sin, cos));
        let [(middle_across, width_px), (middle_along, length_px)] = [across, along].map(|axis| {
            let places = ends.iter().map(|end| end.dot(&axis));
            let (first, last) = (places.clone().fold(f32::MAX, f32::min), places.fold(f32::MIN, f32::max));
            ((first + last) / 2.0, last - first + 1.0)
        });
        Self { centre_px: across * middle_across + along * middle_along, across, along, width_px, length_px }
    }
}
