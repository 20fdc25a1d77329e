//! The distances from every training view to a few of them, feature by feature.

use std::ops::Range;

use rayon::prelude::*;
use rten_tensor::Matrix;

use super::features_of;
use super::functions::{Moments, PerFeature, distances, scale};
use crate::describe::{FEATURES, FEATURES_LENGTH, feature_span};
use crate::methods::Cues;
use crate::simd::{pack, product, rows};

/// So many views are multiplied at a time, which keeps their part of the table in the cache.
const TILE: usize = 48;

/// The training views, ready to be compared.
pub struct Distances {
    /// One after another, less their mean: that keeps the digits when a distance is had from products.
    centred: Vec<f32>,
    squared_lengths: Vec<PerFeature>,
    pub(super) features: Range<usize>,
    /// What brings each feature's mean distance to 1.
    pub(super) scales: PerFeature,
}

impl Distances {
    /// The distances of each feature between these descriptors.
    pub fn among(views: &[&[f32]], cues: Cues) -> Self {
        let Moments { centre, spreads, .. } = Moments::evenly(views);
        let mut centred = Vec::with_capacity(views.len() * FEATURES_LENGTH);
        views
            .iter()
            .for_each(|view| centred.extend(view.iter().zip(&centre).map(|(value, mean)| value - mean)));
        let squared_lengths = views.par_iter().map(|view| distances(view, &centre)).collect();
        Self { centred, squared_lengths, features: features_of(cues), scales: spreads.map(scale) }
    }

    /// A row for each view. It has the scaled distances in every feature to the first of `anchors`, then those to
    /// the second, and so on, all times `factor`.
    pub fn to(&self, anchors: Range<usize>, factor: f32) -> Vec<f32> {
        let (width, count) = (self.features.len(), anchors.len());
        let of_anchors = self.rows(anchors.clone());
        let packed: Vec<_> =
            self.features.clone().map(|feature| pack(columns(of_anchors, feature).transposed())).collect();
        let anchor_lengths = &self.squared_lengths[anchors];
        let mut table = vec![0.0; self.squared_lengths.len() * count * width];
        table.par_chunks_mut(TILE * count * width).enumerate().for_each(|(tile, part)| {
            let views = tile * TILE..tile * TILE + part.len() / (count * width);
            let rows = self.rows(views.clone());
            let mut products = [const { Vec::new() }; FEATURES];
            for (feature, packed) in self.features.clone().zip(&packed) {
                products[feature] = product(columns(rows, feature), packed);
            }
            let pairs = self.squared_lengths[views]
                .iter()
                .flat_map(|own| anchor_lengths.iter().map(move |other| (own, other)));
            for (pair, (cells, (own, other))) in part.chunks_exact_mut(width).zip(pairs).enumerate() {
                for (cell, feature) in cells.iter_mut().zip(self.features.clone()) {
                    let distance = own[feature] + other[feature] - 2.0 * products[feature][pair];
                    *cell = distance.max(0.0) * self.scales[feature] * factor;
                }
            }
        });
        table
    }

    fn rows(&self, views: Range<usize>) -> &[f32] {
        &self.centred[views.start * FEATURES_LENGTH..views.end * FEATURES_LENGTH]
    }
}

/// One feature of some descriptors, a row for each.
fn columns(descriptors: &[f32], feature: usize) -> Matrix<'_, f32> {
    let (span, count) = (feature_span(feature), descriptors.len() / FEATURES_LENGTH);
    rows(&descriptors[span.start..], [count, span.len()], FEATURES_LENGTH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_the_plain_distances_with_a_mean_of_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        let views: Vec<Vec<f32>> =
            (0..TILE + 1).map(|_| (0..FEATURES_LENGTH).map(|_| rng.f32()).collect()).collect();
        let among = Distances::among(&super::super::slices(&views), Cues::Both);
        let table = among.to(0..views.len(), 1.0);
        for (pair, cells) in table.chunks(FEATURES).enumerate() {
            let plain = distances(&views[pair / views.len()], &views[pair % views.len()]);
            assert!(
                (0..FEATURES)
                    .all(|feature| (cells[feature] - plain[feature] * among.scales[feature]).abs() < 1e-4)
            );
        }
        assert!((table.iter().sum::<f32>() / table.len() as f32 - 1.0).abs() < 1e-3);
    }
}
