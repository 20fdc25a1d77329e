//! Separable filters on images that have an empty border.

use crate::frame::Image;

/// The two factors of the Sobel operator, scaled so that it gives the change per pixel.
const DIFFERENCE: [f32; 3] = [-0.5, 0.0, 0.5];
const SMOOTHING: [f32; 3] = [0.25, 0.5, 0.25];

/// Filters along the rows, then along the columns. Rows run into each other, but only in the border.
#[inline(always)]
pub(super) fn filtered<const TAPS: usize>(
    image: &Image<f32>,
    across: [f32; TAPS],
    down: [f32; TAPS],
) -> Image<f32> {
    let [width, height] = image.size();
    Image::new(width, height, convolved(&convolved(image.pixels(), across, 1), down, width))
}

#[inline(always)]
fn convolved<const TAPS: usize>(values: &[f32], taps: [f32; TAPS], step: usize) -> Vec<f32> {
    let length = values.len() - (TAPS - 1) * step;
    let sources: [&[f32]; TAPS] = std::array::from_fn(|tap| &values[tap * step..][..length]);
    let mut result = vec![0.0; values.len()];
    for (index, target) in result[TAPS / 2 * step..][..length].iter_mut().enumerate() {
        for (tap, source) in taps.iter().zip(sources) {
            *target += tap * source[index];
        }
    }
    result
}

/// A blur over the pixels whose weight is 1, so that holes and background leave no edges.
pub(super) struct Blur<const TAPS: usize> {
    taps: [f32; TAPS],
    coverage: Image<f32>,
}

impl<const TAPS: usize> Blur<TAPS> {
    #[inline(always)]
    pub fn gaussian(sigma_px: f32, weight: &Image<f32>) -> Self {
        let taps =
            std::array::from_fn(|tap| (-0.5 * ((tap as f32 - (TAPS / 2) as f32) / sigma_px).powi(2)).exp());
        Self { taps, coverage: filtered(weight, taps, taps) }
    }

    /// `values` are zero where the weight is. The result reaches half the taps beyond those pixels.
    #[inline(always)]
    pub fn of(&self, values: &Image<f32>) -> Image<f32> {
        let mut sums = filtered(values, self.taps, self.taps);
        for (sum, coverage) in sums.pixels_mut().iter_mut().zip(self.coverage.pixels()) {
            *sum /= coverage.max(1e-6);
        }
        sums
    }
}

#[inline(always)]
pub(super) fn sobel_x(image: &Image<f32>) -> Image<f32> {
    filtered(image, DIFFERENCE, SMOOTHING)
}

#[inline(always)]
pub(super) fn sobel_y(image: &Image<f32>) -> Image<f32> {
    filtered(image, SMOOTHING, DIFFERENCE)
}
