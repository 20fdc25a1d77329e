//! A fixed map that damps the directions in which views of one object differ.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use nalgebra::DMatrix;

use super::subspace::leading_directions;
use crate::simd::{self, add_scaled, dot};
use crate::sparse::Dictionary;

/// Beyond this many directions, the rest are damped alike.
const RANK: usize = 80;

/// Maps `x` to `y = x − mean`, less `d·(d·y)` for each direction `d`, times `scale`.
#[derive(Clone, Debug)]
pub(super) struct Whitening {
    /// The mean, and then the directions.
    pub rows: Dictionary,
    pub scale: f32,
}

impl Whitening {
    /// `objects` holds the descriptors of each object's views. A greater `shrinkage` whitens less.
    pub fn fit(objects: &[Vec<&[f32]>], shrinkage: f64) -> Self {
        let dimension = objects[0][0].len();
        let mean = |views: &[&[f32]]| -> Vec<f32> {
            (0..dimension)
                .map(|row| {
                    (views.iter().map(|view| f64::from(view[row])).sum::<f64>() / views.len() as f64) as f32
                })
                .collect()
        };
        let all = objects.concat();
        let deviations = objects.iter().flat_map(|views| {
            let mean = mean(views);
            views.iter().flat_map(move |view| {
                view.iter().zip(mean.clone()).map(|(value, mean)| f64::from(value - mean))
            })
        });
        let deviations = DMatrix::from_iterator(dimension, all.len(), deviations);
        let floor = shrinkage * deviations.norm_squared() / dimension as f64;
        let directions = leading_directions(&deviations, RANK);
        let least = directions.last().map_or(0.0, |(energy, _)| *energy);
        let mut rows = mean(&all);
        for (energy, direction) in directions {
            let removed = 1.0 - ((least + floor) / (energy + floor)).sqrt();
            rows.extend(direction.iter().map(|value| (value * removed.sqrt()) as f32));
        }
        let mut whitening = Self { rows: Dictionary::new(dimension, rows), scale: 1.0 };
        let length_sq = |view: &&[f32]| {
            dispatch!(simd::level(), simd => whitening.damped(simd, view))
                .iter()
                .map(|value| value * value)
                .sum::<f32>()
        };
        whitening.scale = (all.iter().map(length_sq).sum::<f32>() / all.len() as f32).sqrt().recip();
        whitening
    }

    /// A unit vector, one longer than `raw`. The added constant keeps the distance from the mean, which
    /// scaling to unit length would lose.
    pub fn apply(&self, raw: &[f32]) -> Vec<f32> {
        let mut vector = dispatch!(simd::level(), simd => self.damped(simd, raw));
        vector.push(self.scale.recip());
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|value| *value /= length);
        vector
    }

    #[simd]
    fn damped<S: Simd>(&self, simd: S, raw: &[f32]) -> Vec<f32> {
        let mut vector = raw.to_vec();
        add_scaled(&mut vector, -1.0, self.rows.atom(0));
        // The directions are orthogonal, so they can be taken out one after another.
        for direction in self.rows.values().chunks_exact(raw.len()).skip(1) {
            let along = dot(simd, direction, &vector);
            add_scaled(&mut vector, -along, direction);
        }
        vector
    }
}
