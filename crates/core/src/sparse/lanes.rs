//! Vectors that hold one signal in each SIMD lane, in either precision.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};

/// A precision that the solver runs in.
pub(super) trait Real:
    fearless_simd::SimdFloatElement + Copy + Default + PartialOrd + From<f32> + Into<f64>
{
    const LANES: usize;
    /// Correlations below this share of the signal's length are rounding error.
    const NOISE: f32;
    /// An atom that is nearer than this to the span of the active ones lies in it.
    const LEAST_NOVELTY: f32;
    type Row: Copy + Default + AsRef<[Self]> + AsMut<[Self]>;
    type Lanes<S: Simd>: SimdFloat<S, Element = Self, Array = Self::Row>;
}

impl Real for f32 {
    const LANES: usize = 16;
    const NOISE: f32 = 2e-7;
    const LEAST_NOVELTY: f32 = 1e-4;
    type Row = [f32; 16];
    type Lanes<S: Simd> = f32x16<S>;
}

impl Real for f64 {
    const LANES: usize = 8;
    const NOISE: f32 = 1e-7;
    const LEAST_NOVELTY: f32 = 1e-6;
    type Row = [f64; 8];
    type Lanes<S: Simd> = f64x8<S>;
}

pub(super) type Lanes<T, S> = <T as Real>::Lanes<S>;
pub(super) type Mask<T, S> = <Lanes<T, S> as SimdBase<S>>::Mask;

/// One number for each lane, on its own cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Cell<T: Real>(T::Row);

impl<T: Real> Cell<T> {
    #[inline(always)]
    pub(super) fn get<S: Simd>(&self, simd: S) -> Lanes<T, S> {
        SimdBase::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(super) fn set<S: Simd>(&mut self, lanes: Lanes<T, S>) {
        lanes.store_array(&mut self.0);
    }

    #[inline(always)]
    pub(super) fn lane(&self, lane: usize) -> f64 {
        self.0.as_ref()[lane].into()
    }

    pub(super) fn sum(&self) -> f64 {
        (0..T::LANES).map(|lane| self.lane(lane)).sum()
    }

    #[inline(always)]
    pub(super) fn set_lane(&mut self, lane: usize, value: f32) {
        self.0.as_mut()[lane] = value.into();
    }
}

#[inline(always)]
pub(super) fn splat<T: Real, S: Simd>(simd: S, value: f32) -> Lanes<T, S> {
    SimdBase::splat(simd, T::from(value))
}

#[inline(always)]
pub(super) fn dot<T: Real, S: Simd>(simd: S, a: &[Cell<T>], b: &[Cell<T>]) -> Lanes<T, S> {
    let mut sum = splat::<T, S>(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sum = a.get(simd).mul_add(b.get(simd), sum);
    }
    sum
}

#[inline(always)]
pub(super) fn add_scaled<T: Real, S: Simd>(
    simd: S,
    target: &mut [Cell<T>],
    scale: Lanes<T, S>,
    source: &[Cell<T>],
) {
    for (target, source) in target.iter_mut().zip(source) {
        target.set(source.get(simd).mul_add(scale, target.get(simd)));
    }
}

#[inline(always)]
pub(super) fn copy_where<T: Real, S: Simd>(
    simd: S,
    lanes: Mask<T, S>,
    target: &mut [Cell<T>],
    source: &[Cell<T>],
) {
    for (target, source) in target.iter_mut().zip(source) {
        target.set(lanes.select(source.get(simd), target.get(simd)));
    }
}
