//! One layer of the transformer.

use rten_gemm::{BiasVector, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use super::WIDTH;
use super::linear::Linear;
use crate::simd::{multiply, rows};

const HEAD_WIDTH: usize = 64;

pub(super) struct Layer {
    pub attention_norm: Norm,
    pub query_key_value: Linear,
    pub attention_out: Linear,
    pub mlp_norm: Norm,
    pub widen: Linear,
    pub narrow: Linear,
}

impl Layer {
    /// A row for each of `tokens`: its query, its key and its value.
    pub fn project(&self, tokens: &[f32], projected: &mut [f32]) {
        self.query_key_value.apply(&self.attention_norm.of(tokens), projected, 0.0);
    }

    /// Takes `tokens` through the rest of the layer. `own` is their part of `projected`, which has every token's.
    pub fn update(&self, tokens: &mut [f32], own: &[f32], projected: &[f32], log_counts: &[f32]) {
        self.attention_out.apply(&attend(own, projected, log_counts), tokens, 1.0);
        let mut wide = vec![0.0; 4 * tokens.len()];
        self.widen.apply(&self.mlp_norm.of(tokens), &mut wide, 0.0);
        Gelu {}.map_mut(&mut wide);
        self.narrow.apply(&wide, tokens, 1.0);
    }
}

/// A token that stands for several draws as much attention as they would.
fn attend(own: &[f32], projected: &[f32], log_counts: &[f32]) -> Vec<f32> {
    let (askers, all) = (own.len() / (3 * WIDTH), log_counts.len());
    let mut output = vec![0.0; askers * WIDTH];
    let (mut weights, mut mixed) = (vec![0.0; askers * all], vec![0.0; askers * HEAD_WIDTH]);
    for head in (0..WIDTH).step_by(HEAD_WIDTH) {
        let query = rows(&own[head..], [askers, HEAD_WIDTH], 3 * WIDTH);
        let [key, value] =
            [1, 2].map(|part| rows(&projected[part * WIDTH + head..], [all, HEAD_WIDTH], 3 * WIDTH));
        let options = GemmOptions {
            alpha: (HEAD_WIDTH as f32).sqrt().recip(),
            bias: Some(BiasVector::Row(log_counts)),
            ..Default::default()
        };
        multiply(&mut weights, query, GemmInputB::Unpacked(key.transposed()), options);
        weights.chunks_exact_mut(all).for_each(|row| _ = Softmax::new_mut(row).dispatch());
        multiply(
            &mut mixed,
            rows(&weights, [askers, all], all),
            GemmInputB::Unpacked(value),
            GemmOptions::default(),
        );
        for (token, part) in output.chunks_exact_mut(WIDTH).zip(mixed.chunks_exact(HEAD_WIDTH)) {
            token[head..][..HEAD_WIDTH].copy_from_slice(part);
        }
    }
    output
}

pub(super) struct Norm {
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Norm {
    pub fn of(&self, tokens: &[f32]) -> Vec<f32> {
        let mut normed = tokens.to_vec();
        for token in normed.chunks_exact_mut(WIDTH) {
            let mean = Sum::new(token).dispatch() / WIDTH as f32;
            let variance = SumSquareSub::new(token, mean).dispatch() / WIDTH as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + 1e-6).sqrt().recip(),
                element_scale: Some(&self.gain),
                element_bias: Some(&self.bias),
                ..Default::default()
            };
            Normalize::new_mut(token, options).dispatch();
        }
        normed
    }
}
