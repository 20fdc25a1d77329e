//! The parts of a `fused` descriptor: the view's [`Conditions`], and then the blocks.

use std::ops::Range;

use super::conditions::Conditions;
use crate::describe::{Appearance, Dino, EDGES_LENGTH, Form, Portrait, elevation_rad, outline};
use crate::frame::View;

pub(super) struct Block {
    pub name: &'static str,
    pub length: usize,
    /// The greater, the less it is whitened. Histograms gain nothing by it: their changes depend on the object.
    pub shrinkage: f64,
    /// Added to an object's loss, where 1 is that of a much changed view. The lower it is, the more a perfect match
    /// counts for. Many things have one size or colour, but few one covariance.
    pub floor: f32,
    pub object_weight: f32,
    pub category_weight: f32,
}

const fn block(name: &'static str, length: usize, shrinkage: f64, floor: f32, weights: [f32; 2]) -> Block {
    Block { name, length, shrinkage, floor, object_weight: weights[0], category_weight: weights[1] }
}

/// In the order in which they lie in a descriptor. The model's comes last, and may be absent.
pub(super) const BLOCKS: [Block; 9] = [
    block("size", Form::SIZE_LENGTH, 1.0, 0.13, [0.75, 2.0]),
    block("colour", Appearance::COLOUR_LENGTH, 100.0, 0.33, [1.0, 1.0]),
    block("standard_colour", Appearance::STANDARD_COLOUR_LENGTH, 100.0, 0.3, [1.2, 0.0]),
    block("covariance", Appearance::COVARIANCE_LENGTH, 3.0, 0.025, [1.1, 0.0]),
    block("standard_covariance", Appearance::COVARIANCE_LENGTH, 10.0, 0.07, [0.3, 1.0]),
    block("zones", Appearance::ZONES_LENGTH, 100.0, 0.2, [0.5, 0.0]),
    block("shape", Form::SHAPE_LENGTH, 1.0, 0.2, [0.3, 2.0]),
    block("outline", EDGES_LENGTH, 0.3, 0.2, [0.0, 3.0]),
    block("model", Dino::LENGTH, 0.3, 0.2, [2.2, 12.0]),
];

pub(super) const SIZE: usize = 0;
pub(super) const COLOUR: usize = 1;
pub(super) const MODEL: usize = BLOCKS.len() - 1;

/// Where a block lies in a descriptor.
#[inline(always)]
pub(super) fn span(block: usize) -> Range<usize> {
    let start = Conditions::LENGTH + BLOCKS[..block].iter().map(|earlier| earlier.length).sum::<usize>();
    start..start + BLOCKS[block].length
}

/// The conditions, and every block but the model's before whitening.
pub(super) fn raw_quick(view: &View) -> Option<(Conditions, [Vec<f32>; MODEL])> {
    if !view.is_usable() {
        return None;
    }
    let distance_m = view.distance_m()?;
    let Form { size, shape } = Form::of(view, distance_m)?;
    let Appearance { colour, standard_colour, covariance, standard_covariance, zones, tint } =
        Appearance::of(view)?;
    Some((
        Conditions::new(view.intrinsics().fx, distance_m, elevation_rad(view), tint),
        [size, colour, standard_colour, covariance, standard_covariance, zones, shape, outline(view)],
    ))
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
