//! The mean and the scatter of some vectors, in a form that adds up.

use nalgebra::{SMatrix, SVector};

#[derive(Clone, Copy)]
pub(super) struct Moments<const N: usize> {
    pub count: f32,
    pub mean: SVector<f32, N>,
    /// About the mean. Sums about the origin would lose a plane's thickness in rounding.
    scatter: SMatrix<f32, N, N>,
}

impl<const N: usize> Default for Moments<N> {
    fn default() -> Self {
        Self { count: 0.0, mean: SVector::zeros(), scatter: SMatrix::zeros() }
    }
}

impl<const N: usize> Moments<N> {
    #[inline(always)]
    pub fn add(&mut self, value: SVector<f32, N>) {
        self.shift(value, 1.0);
    }

    #[inline(always)]
    pub fn absorb(&mut self, other: &Self) {
        if other.count > 0.0 {
            self.shift(other.mean, other.count);
            self.scatter += other.scatter;
        }
    }

    #[inline(always)]
    fn shift(&mut self, mean: SVector<f32, N>, count: f32) {
        let (offset, share) = (mean - self.mean, count / (self.count + count));
        let weighted = offset * (self.count * share);
        for column in 0..N {
            for row in 0..N {
                self.scatter[(row, column)] += weighted[row] * offset[column];
            }
        }
        self.mean += offset * share;
        self.count += count;
    }

    pub fn covariance(&self) -> SMatrix<f32, N, N> {
        self.scatter / self.count.max(1.0)
    }
}

impl Moments<2> {
    /// Across some cells and along them. A single cell has its own.
    pub fn deviations(&self) -> [f32; 2] {
        let covariance = self.covariance();
        let (middle, difference) = (covariance.trace() / 2.0, (covariance.m11 - covariance.m22) / 2.0);
        let excess = (difference * difference + covariance.m12 * covariance.m12).sqrt();
        [middle - excess, middle + excess].map(|variance| (variance.max(0.0) + 1.0 / 12.0).sqrt())
    }
}
