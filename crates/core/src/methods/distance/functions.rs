//! Distance functions in the form in which they are kept and scored.
//!
//! A weighted sum of squared distances to many views is one squared distance to their weighted mean, plus a
//! constant. So a function costs the same however many views it was learned from.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::describe::{FEATURES, FEATURES_LENGTH, feature_span};
use crate::methods::Trained;
use crate::simd::{self, add_scaled, squared_distance};
use crate::sparse::Dictionary;

pub(super) type PerFeature = [f32; FEATURES];

/// A row for each function: its centre, each feature's weight, and the constant.
const FUNCTIONS: &str = "functions";
const ROW_LENGTH: usize = FEATURES_LENGTH + FEATURES + 1;

/// The squared distance between two descriptors in each feature.
pub(super) fn distances(a: &[f32], b: &[f32]) -> PerFeature {
    dispatch!(simd::level(), simd => distances_with(simd, a, b))
}

#[simd]
fn distances_with<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> PerFeature {
    let mut distances = [0.0; FEATURES];
    for (feature, distance) in distances.iter_mut().enumerate() {
        *distance = squared_distance(simd, &a[feature_span(feature)], &b[feature_span(feature)]);
    }
    distances
}

pub(super) fn weighted(weights: &[f32], values: &PerFeature) -> f32 {
    weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
}

/// Some weighted views, summed up for each feature.
pub(super) struct Moments {
    pub centre: Vec<f32>,
    pub weights: PerFeature,
    /// The weighted sum of the views' squared distances to the centre.
    pub spreads: PerFeature,
}

impl Moments {
    pub fn of(views: &[(&[f32], PerFeature)]) -> Self {
        let weights: PerFeature =
            std::array::from_fn(|feature| views.iter().map(|(_, weights)| weights[feature]).sum());
        let mut centre = vec![0.0; FEATURES_LENGTH];
        for (view, own) in views {
            for feature in (0..FEATURES).filter(|&feature| own[feature] > 0.0) {
                let span = feature_span(feature);
                add_scaled(&mut centre[span.clone()], own[feature] / weights[feature], &view[span]);
            }
        }
        let mut spreads = [0.0; FEATURES];
        for (view, own) in views {
            let distances = distances(view, &centre);
            (0..FEATURES).for_each(|feature| spreads[feature] += own[feature] * distances[feature]);
        }
        Self { centre, weights, spreads }
    }

    /// With equal weights that add up to one, so that the spreads are variances.
    pub fn evenly(views: &[&[f32]]) -> Self {
        let share = [(views.len() as f32).recip(); FEATURES];
        Self::of(&views.iter().map(|&view| (view, share)).collect::<Vec<_>>())
    }

    /// The row of the function that sums the weighted distances to the views, and adds `bias`.
    pub fn into_function(self, bias: f32) -> Vec<f32> {
        [&self.centre[..], &self.weights, &[bias + self.spreads.iter().sum::<f32>()]].concat()
    }
}

/// What brings each feature's mean distance between two views to 1, given its variance. Zero if it never varies.
pub(super) fn scale(variance: f32) -> f32 {
    if variance > 1e-8 { (2.0 * variance).recip() } else { 0.0 }
}

/// The matrix of some functions' rows, with its name.
pub(super) fn stored(rows: Vec<f32>) -> (&'static str, Dictionary) {
    (FUNCTIONS, Dictionary::new(ROW_LENGTH, rows))
}

/// The lowest of a class's functions at `descriptor`.
pub(super) fn lowest(trained: &Trained, descriptor: &[f32]) -> f32 {
    let value =
        |row: &[f32]| weighted(&row[FEATURES_LENGTH..], &distances(descriptor, row)) + row[ROW_LENGTH - 1];
    let rows = trained.get(FUNCTIONS).expect("it was trained by this version").values();
    rows.par_chunks(ROW_LENGTH).with_min_len(64).map(value).reduce(|| f32::MAX, f32::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folded_function_equals_the_sum_over_its_views() {
        let mut rng = fastrand::Rng::with_seed(1);
        let views: Vec<Vec<f32>> =
            (0..6).map(|_| (0..FEATURES_LENGTH).map(|_| rng.f32()).collect()).collect();
        let taught: Vec<(&[f32], PerFeature)> = views[1..]
            .iter()
            .map(|view| (&view[..], [(); FEATURES].map(|()| (rng.f32() - 0.6).max(0.0))))
            .collect();
        let term = |view: &[f32], feature: usize| {
            feature_span(feature).map(|at| (view[at] - views[0][at]).powi(2)).sum::<f32>()
        };
        let plain: f32 = (taught.iter())
            .flat_map(|(view, weights)| (0..FEATURES).map(|feature| weights[feature] * term(view, feature)))
            .sum();
        let trained = Trained::from_iter([stored(Moments::of(&taught).into_function(-3.0))]);
        assert!((lowest(&trained, &views[0]) / (plain - 3.0) - 1.0).abs() < 1e-5);
    }
}
