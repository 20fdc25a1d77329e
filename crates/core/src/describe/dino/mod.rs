//! DINOv2-small (Oquab et al., 2023) on a 154 px picture. At 112 px it confuses like categories twice as often.

mod layer;
mod linear;
mod patches;
mod weights;

use rayon::prelude::*;
use safetensors::SafeTensors;

pub use weights::WeightsError;

use crate::frame::Image;
use crate::simd::add_scaled;
use layer::{Layer, Norm};
use linear::Linear;
use patches::{GRID, PATCH_PX};
use weights::Weights;

const WIDTH: usize = 384;
const LAYERS: usize = 12;

/// The model, with its weights packed for this processor.
pub struct Dino {
    patches: Linear,
    /// The class token and the position embeddings.
    first_tokens: Vec<f32>,
    layers: Vec<Layer>,
    last_norm: Norm,
}

impl Dino {
    /// The side of the pictures that [`Self::embed`] takes.
    pub const SIDE_PX: usize = GRID * PATCH_PX;
    /// The length of an embedding.
    pub const LENGTH: usize = 2 * WIDTH;

    /// Takes the content of the model's `model.safetensors`.
    pub fn new(bytes: &[u8]) -> Result<Self, WeightsError> {
        let weights = Weights(SafeTensors::deserialize(bytes)?);
        let layers = (0..LAYERS).into_par_iter().map(|layer| weights.layer(layer));
        Ok(Self {
            patches: weights.patches()?,
            first_tokens: weights.first_tokens()?,
            layers: layers.collect::<Result<_, _>>()?,
            last_norm: weights.norm("layernorm")?,
        })
    }

    /// The class token and then the mean patch token, for a picture with colours from 0 to 1. It is the quicker
    /// the more of the picture is mid-grey.
    ///
    /// # Panics
    /// If the picture is not [`Self::SIDE_PX`] square.
    pub fn embed(&self, picture: &Image<[f32; 3]>) -> Vec<f32> {
        assert_eq!(picture.size(), [Self::SIDE_PX; 2]);
        let (kept, counts): (Vec<usize>, Vec<f32>) = patches::kept(picture).into_iter().unzip();
        let mut tokens = self.first_tokens[..WIDTH].to_vec();
        tokens.extend(kept.iter().flat_map(|patch| &self.first_tokens[(1 + patch) * WIDTH..][..WIDTH]));
        let log_counts: Vec<f32> = [0.0].into_iter().chain(counts.iter().map(|count| count.ln())).collect();
        // From within the pool, the many short steps need not wake its threads.
        rayon::scope(|_| {
            self.patches.apply(&patches::values(picture, kept.into_iter()), &mut tokens[WIDTH..], 1.0);
            self.transform(&mut tokens, &log_counts);
        });
        let normed = self.last_norm.of(&tokens);
        let mut embedding = normed[..WIDTH].to_vec();
        embedding.resize(Self::LENGTH, 0.0);
        for (token, count) in normed[WIDTH..].chunks_exact(WIDTH).zip(counts) {
            add_scaled(&mut embedding[WIDTH..], count / (GRID * GRID) as f32, token);
        }
        embedding
    }

    /// Each thread keeps to its own tokens, and they meet once a layer, to see each other's keys and values.
    fn transform(&self, tokens: &mut [f32], log_counts: &[f32]) {
        let share = log_counts.len().div_ceil(rayon::current_num_threads().min(4)) * WIDTH;
        let [mut projected, mut next_projected] = [(); 2].map(|()| vec![0.0; 3 * tokens.len()]);
        for next in 0..=LAYERS {
            (
                tokens.par_chunks_mut(share),
                projected.par_chunks(3 * share),
                next_projected.par_chunks_mut(3 * share),
            )
                .into_par_iter()
                .for_each(|(tokens, own, next_own)| {
                    if let Some(layer) = self.layers[..next].last() {
                        layer.update(tokens, own, &projected, log_counts);
                    }
                    if let Some(layer) = self.layers.get(next) {
                        layer.project(tokens, next_own);
                    }
                });
            std::mem::swap(&mut projected, &mut next_projected);
        }
    }
}
