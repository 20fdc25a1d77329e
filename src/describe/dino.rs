//! DINOv2-small (Oquab et al., 2023) on a 154 px picture. At 112 px it confuses like categories twice as often.

use rayon::prelude::*;
use rten_gemm::{GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use safetensors::{Dtype, SafeTensors};

use super::linear::{Linear, Precision};
use crate::frame::Image;
use crate::simd::{multiply, rows};

const WIDTH: usize = 384;
const HEADS: usize = 6;
const HEAD_WIDTH: usize = WIDTH / HEADS;
const LAYERS: usize = 12;
const PATCH_PX: usize = 14;
const PATCH_LENGTH: usize = 3 * PATCH_PX * PATCH_PX;
/// Patches along a side, here and in the 518 px pictures that the position embeddings were learned for.
const GRID: usize = 11;
const TRAINED_GRID: usize = 37;
const TOKENS: usize = 1 + GRID * GRID;
/// ImageNet's statistics, by which the model's input is normalised.
const CHANNEL_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const CHANNEL_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// Why some bytes are not the model's weights.
#[derive(Debug, thiserror::Error)]
pub enum WeightsError {
    #[error(transparent)]
    File(#[from] safetensors::SafeTensorError),
    #[error("tensor {0} does not have the type and size that it has in facebook/dinov2-small")]
    Tensor(String),
}

/// The model, with its weights packed for this processor.
pub struct Dino {
    patches: Linear,
    /// The class token and the position embeddings.
    first_tokens: Vec<f32>,
    layers: Vec<Layer>,
    last_norm: Norm,
}

struct Layer {
    attention_norm: Norm,
    query_key_value: Linear,
    attention_out: Linear,
    mlp_norm: Norm,
    widen: Linear,
    narrow: Linear,
}

impl Dino {
    /// The side of the pictures that [`Self::embed`] takes.
    pub const SIDE_PX: usize = GRID * PATCH_PX;
    /// The length of an embedding.
    pub const LENGTH: usize = 2 * WIDTH;

    /// Takes the content of the model's `model.safetensors`.
    pub fn new(bytes: &[u8]) -> Result<Self, WeightsError> {
        let weights = Weights { tensors: SafeTensors::deserialize(bytes)? };
        let layers = (0..LAYERS).into_par_iter().map(|layer| weights.layer(layer));
        Ok(Self {
            patches: weights.linear(
                &["embeddings.patch_embeddings.projection".into()],
                PATCH_LENGTH,
                WIDTH,
                None,
                Precision::Floats,
            )?,
            first_tokens: weights.first_tokens()?,
            layers: layers.collect::<Result<_, _>>()?,
            last_norm: weights.norm("layernorm")?,
        })
    }

    /// The class token and then the mean patch token, for a picture with colours from 0 to 1.
    ///
    /// # Panics
    /// If the picture is not [`Self::SIDE_PX`] square.
    pub fn embed(&self, picture: &Image<[f32; 3]>) -> Vec<f32> {
        assert_eq!(picture.size(), [Self::SIDE_PX; 2]);
        let mut tokens = self.first_tokens.clone();
        self.patches.apply(&patches_of(picture), &mut tokens[WIDTH..], 1.0);
        let mut normed = vec![0.0; TOKENS * WIDTH];
        let mut query_key_value = vec![0.0; TOKENS * 3 * WIDTH];
        // Each thread keeps to its own tokens, so that they meet only for attention.
        let share = TOKENS.div_ceil(rayon::current_num_threads().min(4)) * WIDTH;
        for layer in &self.layers {
            (
                tokens.par_chunks(share),
                normed.par_chunks_mut(share),
                query_key_value.par_chunks_mut(3 * share),
            )
                .into_par_iter()
                .for_each(|(tokens, normed, query_key_value)| {
                    layer.attention_norm.apply(tokens, normed);
                    layer.query_key_value.apply(normed, query_key_value, 0.0);
                });
            self.attend(&query_key_value, &mut normed);
            tokens.par_chunks_mut(share).zip(normed.par_chunks_mut(share)).for_each(|(tokens, normed)| {
                layer.attention_out.apply(normed, tokens, 1.0);
                layer.mlp_norm.apply(tokens, normed);
                let mut wide = vec![0.0; 4 * tokens.len()];
                layer.widen.apply(normed, &mut wide, 0.0);
                Gelu {}.map_mut(&mut wide);
                layer.narrow.apply(&wide, tokens, 1.0);
            });
        }
        self.last_norm.apply(&tokens, &mut normed);
        let (class, patches) = normed.split_at(WIDTH);
        let mean =
            |feature: usize| patches[feature..].iter().step_by(WIDTH).sum::<f32>() / (GRID * GRID) as f32;
        class.iter().copied().chain((0..WIDTH).map(mean)).collect()
    }

    fn attend(&self, query_key_value: &[f32], output: &mut [f32]) {
        let head_output = |head: usize| {
            let [query, key, value] = [0, 1, 2].map(|part| {
                rows(&query_key_value[part * WIDTH + head * HEAD_WIDTH..], [TOKENS, HEAD_WIDTH], 3 * WIDTH)
            });
            let (mut weights, mut mixed) = (vec![0.0; TOKENS * TOKENS], vec![0.0; TOKENS * HEAD_WIDTH]);
            let scaled = GemmOptions { alpha: (HEAD_WIDTH as f32).sqrt().recip(), ..Default::default() };
            multiply(&mut weights, query, GemmInputB::Unpacked(key.transposed()), scaled);
            weights.chunks_exact_mut(TOKENS).for_each(|row| _ = Softmax::new_mut(row).dispatch());
            let weights = rows(&weights, [TOKENS, TOKENS], TOKENS);
            multiply(&mut mixed, weights, GemmInputB::Unpacked(value), GemmOptions::default());
            mixed
        };
        let heads: Vec<Vec<f32>> = (0..HEADS).into_par_iter().map(head_output).collect();
        for (index, part) in output.chunks_exact_mut(HEAD_WIDTH).enumerate() {
            part.copy_from_slice(&heads[index % HEADS][index / HEADS * HEAD_WIDTH..][..HEAD_WIDTH]);
        }
    }
}

/// A row for each patch, in the order of the convolution's weights: channel, y, x.
fn patches_of(picture: &Image<[f32; 3]>) -> Vec<f32> {
    let value = |index: usize| {
        let (patch, channel) = (index / PATCH_LENGTH, index / (PATCH_PX * PATCH_PX) % 3);
        let (x, y) = (
            patch % GRID * PATCH_PX + index % PATCH_PX,
            patch / GRID * PATCH_PX + index / PATCH_PX % PATCH_PX,
        );
        (picture[(x, y)][channel] - CHANNEL_MEAN[channel]) / CHANNEL_DEVIATION[channel]
    };
    (0..GRID * GRID * PATCH_LENGTH).map(value).collect()
}

struct Norm {
    gain: Vec<f32>,
    bias: Vec<f32>,
}

impl Norm {
    fn apply(&self, tokens: &[f32], normed: &mut [f32]) {
        normed.copy_from_slice(tokens);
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
    }
}

/// Reads the model's parts by the names that Hugging Face's Transformers gives them.
struct Weights<'a> {
    tensors: SafeTensors<'a>,
}

impl Weights<'_> {
    fn values(&self, name: &str, count: usize) -> Result<Vec<f32>, WeightsError> {
        let tensor = self.tensors.tensor(name)?;
        if tensor.dtype() != Dtype::F32 || tensor.data().len() != 4 * count {
            return Err(WeightsError::Tensor(name.into()));
        }
        Ok(bytemuck::pod_collect_to_vec(tensor.data()))
    }

    fn norm(&self, name: &str) -> Result<Norm, WeightsError> {
        Ok(Norm {
            gain: self.values(&format!("{name}.weight"), WIDTH)?,
            bias: self.values(&format!("{name}.bias"), WIDTH)?,
        })
    }

    /// The named layers side by side, with the `gain` that follows them folded in.
    fn linear(
        &self,
        names: &[String],
        inputs: usize,
        outputs: usize,
        gain: Option<String>,
        precision: Precision,
    ) -> Result<Linear, WeightsError> {
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weights.extend(self.values(&format!("{name}.weight"), inputs * outputs)?);
            bias.extend(self.values(&format!("{name}.bias"), outputs)?);
        }
        if let Some(gain) = gain {
            for ((row, bias), gain) in
                weights.chunks_exact_mut(inputs).zip(&mut bias).zip(self.values(&gain, outputs)?)
            {
                row.iter_mut().chain([bias]).for_each(|value| *value *= gain);
            }
        }
        Ok(Linear::new(&weights, bias, precision))
    }

    fn layer(&self, layer: usize) -> Result<Layer, WeightsError> {
        let name = |part: &str| format!("encoder.layer.{layer}.{part}");
        // With the first layer in bytes too, the cosine with the exact embedding falls from 0.997 to 0.98.
        let precision = if layer == 0 { Precision::Floats } else { Precision::Bytes };
        let projections = ["query", "key", "value"].map(|part| name(&format!("attention.attention.{part}")));
        Ok(Layer {
            attention_norm: self.norm(&name("norm1"))?,
            query_key_value: self.linear(&projections, WIDTH, WIDTH, None, precision)?,
            attention_out: self.linear(
                &[name("attention.output.dense")],
                WIDTH,
                WIDTH,
                Some(name("layer_scale1.lambda1")),
                precision,
            )?,
            mlp_norm: self.norm(&name("norm2"))?,
            widen: self.linear(&[name("mlp.fc1")], WIDTH, 4 * WIDTH, None, precision)?,
            narrow: self.linear(
                &[name("mlp.fc2")],
                4 * WIDTH,
                WIDTH,
                Some(name("layer_scale2.lambda1")),
                precision,
            )?,
        })
    }

    /// The position embeddings are shrunk to our grid by PyTorch's bicubic rule.
    fn first_tokens(&self) -> Result<Vec<f32>, WeightsError> {
        let trained =
            self.values("embeddings.position_embeddings", (1 + TRAINED_GRID * TRAINED_GRID) * WIDTH)?;
        let mut tokens = self.values("embeddings.cls_token", WIDTH)?;
        tokens.resize(TOKENS * WIDTH, 0.0);
        let mut add = |token: usize, source: usize, weight: f32| {
            for (target, value) in tokens[token * WIDTH..][..WIDTH].iter_mut().zip(&trained[source * WIDTH..])
            {
                *target += weight * value;
            }
        };
        add(0, 0, 1.0);
        for patch in 0..GRID * GRID {
            for (y, down) in bicubic_taps(patch / GRID) {
                for (x, across) in bicubic_taps(patch % GRID) {
                    add(1 + patch, 1 + y * TRAINED_GRID + x, down * across);
                }
            }
        }
        Ok(tokens)
    }
}

fn bicubic_taps(index: usize) -> [(usize, f32); 4] {
    const A: f32 = -0.75;
    let centre = (index as f32 + 0.5) * TRAINED_GRID as f32 / GRID as f32 - 0.5;
    std::array::from_fn(|tap| {
        let source = centre as usize + tap - 1;
        let d = (source as f32 - centre).abs();
        (
            source,
            if d <= 1.0 {
                ((A + 2.0) * d - (A + 3.0)) * d * d + 1.0
            } else {
                A * (((d - 5.0) * d + 8.0) * d - 4.0)
            },
        )
    })
}
