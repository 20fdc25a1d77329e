//! How badly each object or category fits a view.

use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::blocks::{BLOCKS, Block, MODEL, span};
use super::learn::BREADTHS;
use super::subspace;
use crate::methods::{CANDIDATES, Trained};
use crate::simd;

/// In place of each [`Block::floor`]. No member of a category is a perfect match for a new one.
const CATEGORY_FLOOR: f32 = 0.25;
/// A broad dictionary fits everything a little better, and pays this for each unit of its breadth.
const BREADTH_PRICE: f32 = 0.013;
/// The share of a view's own oddness that is taken off its misfit. An unusual thing that nearly fits is surely the
/// taught one, while plain things resemble many.
const ODDNESS_SHARE: f32 = 0.53;
/// The greatest misfit of an object that is named in the conditions that it was taught in: without the model, and with it.
const OBJECT_LIMITS: [f32; 2] = [-0.885, -0.57];
/// The same for a category.
const CATEGORY_LIMITS: [f32; 2] = [-0.6, -0.24];

/// What a comparison is with.
#[derive(Clone, Copy)]
pub(super) enum Level {
    Object,
    Category,
}

/// How badly one object or category fits a view.
#[derive(Clone, Copy)]
pub(super) struct Misfit {
    pub index: usize,
    /// Above zero, past the limit.
    pub excess: f32,
    /// Whether the model had a say.
    pub has_model: bool,
}

impl Level {
    #[inline(always)]
    fn weight(self, block: &Block) -> f32 {
        match self {
            Self::Object => block.object_weight,
            Self::Category => block.category_weight,
        }
    }

    #[inline(always)]
    fn floor(self, block: &Block) -> f32 {
        match self {
            Self::Object => block.floor,
            Self::Category => CATEGORY_FLOOR,
        }
    }

    fn limit(self, has_model: bool) -> f32 {
        match self {
            Self::Object => OBJECT_LIMITS[usize::from(has_model)],
            Self::Category => CATEGORY_LIMITS[usize::from(has_model)],
        }
    }

    /// The [`CANDIDATES`] that fit best, best first.
    pub fn best(self, descriptor: &[f32], among: &[Arc<Trained>]) -> Vec<Misfit> {
        // Whitening puts the mean of all things at zero, so a block's length says how odd the view is.
        let oddness = |block: usize| {
            let length_sq: f32 = descriptor.get(span(block))?.iter().map(|value| value * value).sum();
            Some((length_sq + self.floor(&BLOCKS[block])).ln())
        };
        let oddness: Vec<f32> = (0..BLOCKS.len()).map_while(oddness).collect();
        let misfit = |room: &mut Vec<f32>, (index, trained): (usize, &Arc<Trained>)| {
            let (misfit, has_model) =
                dispatch!(simd::level(), simd => self.misfit(simd, descriptor, &oddness, trained, room));
            Misfit { index, excess: misfit - self.limit(has_model), has_model }
        };
        let mut misfits: Vec<Misfit> =
            among.par_iter().with_min_len(128).enumerate().map_init(Vec::new, misfit).collect();
        let order = |a: &Misfit, b: &Misfit| a.excess.total_cmp(&b.excess).then(a.index.cmp(&b.index));
        if misfits.len() > CANDIDATES {
            misfits.select_nth_unstable_by(CANDIDATES, order);
            misfits.truncate(CANDIDATES);
        }
        misfits.sort_by(order);
        misfits
    }

    /// Over the blocks that both sides have, and whether the model's is one.
    #[simd]
    fn misfit<S: Simd>(
        self,
        simd: S,
        descriptor: &[f32],
        oddness: &[f32],
        trained: &Trained,
        room: &mut Vec<f32>,
    ) -> (f32, bool) {
        let breadths = trained.get(BREADTHS);
        let (mut sum, mut total_weight, mut has_model) = (0.0, 0.0, false);
        for (index, (block, oddness)) in BLOCKS.iter().zip(oddness).enumerate() {
            let weight = self.weight(block);
            if weight > 0.0
                && let Some(dictionary) = trained.get(block.name)
            {
                let loss = subspace::loss(simd, dictionary, &descriptor[span(index)], room);
                let breadth = breadths.map_or(0.0, |breadths| breadths.values()[index]);
                sum += weight
                    * ((loss + self.floor(block)).ln() + BREADTH_PRICE * breadth - ODDNESS_SHARE * oddness);
                total_weight += weight;
                has_model |= index == MODEL;
            }
        }
        (sum / total_weight, has_model)
    }
}
