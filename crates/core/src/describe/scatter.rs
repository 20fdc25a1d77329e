//! Covariance matrices of features.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use nalgebra::DMatrix;

use super::MIN_POINTS;
use crate::simd;

/// Flat or one-coloured objects have a singular covariance, whose logarithm would not exist.
const EIGENVALUE_FLOOR: f64 = 1e-8;

/// How some features vary over an object's points.
#[derive(Clone, Debug, PartialEq)]
pub struct Covariance(pub DMatrix<f64>);

impl Covariance {
    /// The matrix logarithm, column after column.
    pub fn logarithm(self) -> Vec<f32> {
        let mut eigen = self.0.symmetric_eigen();
        eigen.eigenvalues.apply(|value| *value = value.max(EIGENVALUE_FLOOR).ln());
        eigen.recompose().iter().map(|&value| value as f32).collect()
    }
}

/// Points whose features are summed together.
const CHUNK: usize = 256;

/// Gathers the covariance of `N` features: single precision within a centred chunk, double across chunks.
pub(super) struct Scatter<const N: usize> {
    chunk: Box<[[f32; CHUNK]; N]>,
    waiting: usize,
    count: usize,
    sums: [f64; N],
    /// The lower triangle.
    products: [[f64; N]; N],
}

impl<const N: usize> Scatter<N> {
    pub fn new() -> Self {
        Self {
            chunk: Box::new([[0.0; CHUNK]; N]),
            waiting: 0,
            count: 0,
            sums: [0.0; N],
            products: [[0.0; N]; N],
        }
    }

    #[inline(always)]
    pub fn add(&mut self, features: [f32; N]) {
        for (row, feature) in self.chunk.iter_mut().zip(features) {
            row[self.waiting % CHUNK] = feature;
        }
        self.waiting += 1;
        if self.waiting == CHUNK {
            self.flush();
        }
    }

    #[inline(never)]
    fn flush(&mut self) {
        if self.waiting > 0 {
            dispatch!(simd::level(), simd => self.absorb_chunk(simd));
        }
    }

    #[simd]
    fn absorb_chunk<S: Simd>(&mut self, simd: S) {
        let count = std::mem::take(&mut self.waiting);
        let mut means = [0.0; N];
        for (row, mean) in self.chunk.iter_mut().zip(&mut means) {
            row[count..].fill(0.0);
            let centre = simd::dot(simd, row, &[1.0; CHUNK]) / count as f32;
            row[..count].iter_mut().for_each(|value| *value -= centre);
            *mean = f64::from(centre);
        }
        for i in 0..N {
            self.sums[i] += count as f64 * means[i];
            for j in 0..=i {
                let within = f64::from(simd::dot(simd, &self.chunk[i], &self.chunk[j]));
                self.products[i][j] += within + count as f64 * means[i] * means[j];
            }
        }
        self.count += count;
    }

    /// `None` for fewer than [`MIN_POINTS`].
    pub fn covariance(mut self) -> Option<Covariance> {
        self.flush();
        let count = self.count as f64;
        let entry = |i: usize, j: usize| {
            (self.products[i.max(j)][i.min(j)] - self.sums[i] * self.sums[j] / count) / (count - 1.0)
        };
        (self.count >= MIN_POINTS).then(|| Covariance(DMatrix::from_fn(N, N, entry)))
    }
}
