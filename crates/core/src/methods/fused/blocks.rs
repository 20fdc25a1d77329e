//! The parts of a `fused` descriptor.

use std::ops::Range;

use crate::describe::{Appearance, Dino, Portrait, SIZES, log_sizes};
use crate::frame::View;

pub(super) struct Block {
    pub name: &'static str,
    /// Before whitening, which adds one.
    pub raw_length: usize,
    pub shrinkage: f64,
    pub object_weight: f32,
    pub category_weight: f32,
}

const fn block(
    name: &'static str,
    raw_length: usize,
    shrinkage: f64,
    object_weight: f32,
    category_weight: f32,
) -> Block {
    Block { name, raw_length, shrinkage, object_weight, category_weight }
}

/// In the order in which they lie in a descriptor. The model's comes last, and may be absent.
pub(super) const BLOCKS: [Block; 7] = [
    block("covariance", Appearance::COVARIANCE_LENGTH, 1.0, 1.0, 1.0),
    block("colour", Appearance::COLOUR_LENGTH, 0.1, 0.3, 0.0),
    block("size", SIZES, 0.3, 0.4, 0.5),
    block("texture", Appearance::TEXTURE_LENGTH, 1.0, 0.3, 0.0),
    block("edges", Appearance::EDGES_LENGTH, 100.0, 0.3, 1.0),
    block("outline", Appearance::EDGES_LENGTH, 0.3, 0.0, 1.0),
    block("model", Dino::LENGTH, 0.3, 1.5, 5.0),
];

pub(super) const MODEL: usize = BLOCKS.len() - 1;

/// Where a block lies in a descriptor.
pub(super) fn span(block: usize) -> Range<usize> {
    let start = BLOCKS[..block].iter().map(|earlier| earlier.raw_length + 1).sum();
    start..start + BLOCKS[block].raw_length + 1
}

/// Every block but the model's, before whitening.
pub(super) fn raw_quick(view: &View) -> Option<[Vec<f32>; MODEL]> {
    let Appearance { covariance, colour, texture, edges, outline } = Appearance::of(view)?;
    Some([covariance, colour, log_sizes(view)?.to_vec(), texture, edges, outline])
}

/// The model's block before whitening: the class token and the mean patch, each of unit length.
pub(super) fn raw_model(model: &Dino, view: &View) -> Vec<f32> {
    let mut embedding = model.embed(&Portrait::of(view, Dino::SIDE_PX).on_grey());
    for half in embedding.chunks_mut(Dino::LENGTH / 2) {
        let length = half.iter().map(|value| value * value).sum::<f32>().sqrt();
        half.iter_mut().for_each(|value| *value /= length);
    }
    embedding
}
