//! Efficient match kernels from random Fourier features (Bo and Sminchisescu, 2009).
//!
//! The dot product of two lifted descriptors is about exp(−γ‖a − b‖²). So that of the means of two lifted sets
//! is about the mean of that kernel over all their pairs.

use std::f32::consts::TAU;

use fastrand::Rng;
use rten_gemm::PackedBMatrix;
use rten_simd::SimdUnaryOp;
use rten_tensor::Matrix;
use rten_vecmath::{Cos, Sin};

use crate::simd::{pack, product};

pub(super) struct MatchKernel {
    frequencies: PackedBMatrix<f32>,
}

impl MatchKernel {
    /// From descriptors of `dimension` to features of `length`: a cosine and a sine of each frequency.
    pub fn new(dimension: usize, length: usize, gamma: f32) -> Self {
        let mut rng = Rng::with_seed(dimension as u64);
        let normal = || (-4.0 * gamma * (1.0 - rng.f32()).ln()).sqrt() * (TAU * rng.f32()).cos();
        let frequencies: Vec<f32> = std::iter::repeat_with(normal).take(dimension * length / 2).collect();
        Self { frequencies: pack(Matrix::from_data([dimension, length / 2], &frequencies[..])) }
    }

    /// A feature for each of `regions`: the sum of the lifted descriptors, by that region's row of `weights`.
    pub fn pool(&self, descriptors: &[f32], weights: &[f32], regions: usize) -> Vec<f32> {
        let (dimension, half) = (self.frequencies.rows(), self.frequencies.cols());
        let count = descriptors.len() / dimension;
        if count == 0 {
            return vec![0.0; regions * 2 * half];
        }
        let mut cosines = product(Matrix::from_data([count, dimension], descriptors), &self.frequencies);
        let mut sines = cosines.clone();
        Cos::new().map_mut(&mut cosines);
        Sin::new().map_mut(&mut sines);
        let [cosines, sines] = [cosines, sines].map(|waves| {
            product(
                Matrix::from_data([regions, count], weights),
                &pack(Matrix::from_data([count, half], &waves[..])),
            )
        });
        let halves = cosines.chunks(half).zip(sines.chunks(half));
        let scale = (half as f32).sqrt().recip();
        halves.flat_map(|(cosines, sines)| cosines.iter().chain(sines)).map(|value| value * scale).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooled_features_multiply_to_the_mean_kernel_of_their_sets() {
        let (first, second) = ([0.0, 0.0, 0.5, 0.0], [0.0, 0.5]);
        let kernel = MatchKernel::new(2, 20_000, 2.0);
        let (a, b) = (kernel.pool(&first, &[0.5, 0.5], 1), kernel.pool(&second, &[1.0], 1));
        let expected = ((-2.0f32 * 0.25).exp() + (-2.0f32 * 0.5).exp()) / 2.0;
        let found: f32 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
        assert!((found - expected).abs() < 0.02, "{found} against {expected}");
    }
}
