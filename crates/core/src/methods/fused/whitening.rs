//! A fixed map that damps the directions in which life changes a view.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use nalgebra::{DMatrix, DVector};

use super::subspace::leading_directions;
use crate::simd::{self, add_scaled, dot};
use crate::sparse::Dictionary;

/// Beyond this many directions, the rest are damped alike.
const RANK: usize = 128;
/// A direction that would lose less than this share of its length is left alone.
const LEAST_DAMPING: f64 = 0.02;

/// Maps `x` to `y = x − mean`, less `d·(d·y)` for each direction `d`, times `scale`.
#[derive(Clone, Debug)]
pub(super) struct Whitening {
    /// The mean, and then the directions.
    pub rows: Dictionary,
    pub scale: f32,
}

impl Whitening {
    /// `signals` are of many objects, and `changes` are differences between views of one. Afterwards the former have
    /// the mean 0 and the latter the mean squared length 1. A greater `shrinkage` whitens less.
    pub fn fit(signals: &[DVector<f32>], changes: &[DVector<f32>], shrinkage: f64) -> Self {
        let mean = signals.iter().sum::<DVector<f32>>() / signals.len() as f32;
        let columns = DMatrix::from_columns(changes).cast::<f64>();
        let floor = shrinkage * columns.norm_squared() / mean.len() as f64;
        let directions = leading_directions(&columns, RANK);
        let least = directions.last().map_or(0.0, |(energy, _)| *energy);
        let mut rows = mean.as_slice().to_vec();
        for (energy, direction) in directions {
            let damping = 1.0 - ((least + floor) / (energy + floor)).sqrt();
            if damping > LEAST_DAMPING {
                rows.extend(direction.iter().map(|value| (value * damping.sqrt()) as f32));
            }
        }
        let unscaled = Self { rows: Dictionary::new(mean.len(), rows), scale: 1.0 };
        let length_sq =
            |change: &DVector<f32>| DVector::from(unscaled.of_change(change.as_slice())).norm_squared();
        let scale = (changes.iter().map(length_sq).sum::<f32>() / changes.len() as f32).sqrt().recip();
        Self { scale, ..unscaled }
    }

    pub fn apply(&self, raw: &[f32]) -> Vec<f32> {
        let mut centred = raw.to_vec();
        add_scaled(&mut centred, -1.0, self.rows.atom(0));
        self.of_change(&centred)
    }

    /// What becomes of a difference between two raw signals.
    pub fn of_change(&self, change: &[f32]) -> Vec<f32> {
        dispatch!(simd::level(), simd => self.damped(simd, change))
    }

    #[simd]
    fn damped<S: Simd>(&self, simd: S, change: &[f32]) -> Vec<f32> {
        let mut vector: Vec<f32> = change.iter().map(|value| value * self.scale).collect();
        // The directions are orthogonal, so they can be taken out one after another.
        for direction in self.rows.values().chunks_exact(change.len()).skip(1) {
            let along = dot(simd, direction, &vector);
            add_scaled(&mut vector, -along, direction);
        }
        vector
    }
}
