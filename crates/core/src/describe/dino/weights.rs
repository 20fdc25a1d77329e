//! Reads the model from its safetensors file.

use safetensors::{Dtype, SafeTensors};

use super::WIDTH;
use super::layer::{Layer, Norm};
use super::linear::{Linear, Precision};
use super::patches::{GRID, PATCH_LENGTH};

/// Patches along a side of the 518 px pictures that the position embeddings were learned for.
const TRAINED_GRID: usize = 37;

/// Why some bytes are not the model's weights.
#[derive(Debug, thiserror::Error)]
pub enum WeightsError {
    /// They are no safetensors file, or one that lacks a tensor.
    #[error(transparent)]
    File(#[from] safetensors::SafeTensorError),
    /// The named tensor is another model's.
    #[error("tensor {0} does not have the type and size that it has in facebook/dinov2-small")]
    Tensor(String),
}

/// Reads the model's parts by the names that Hugging Face's Transformers gives them.
pub(super) struct Weights<'a>(pub SafeTensors<'a>);

impl Weights<'_> {
    fn values(&self, name: &str, count: usize) -> Result<Vec<f32>, WeightsError> {
        let tensor = self.0.tensor(name)?;
        if tensor.dtype() != Dtype::F32 || tensor.data().len() != 4 * count {
            return Err(WeightsError::Tensor(name.into()));
        }
        Ok(bytemuck::pod_collect_to_vec(tensor.data()))
    }

    pub fn norm(&self, name: &str) -> Result<Norm, WeightsError> {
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

    pub fn layer(&self, layer: usize) -> Result<Layer, WeightsError> {
        let name = |part: &str| format!("encoder.layer.{layer}.{part}");
        // A few of the first MLP's values are so large that bytes would lose the others.
        let mlp_precision = if layer == 0 { Precision::Floats } else { Precision::Bytes };
        let projections = ["query", "key", "value"].map(|part| name(&format!("attention.attention.{part}")));
        Ok(Layer {
            attention_norm: self.norm(&name("norm1"))?,
            query_key_value: self.linear(&projections, WIDTH, WIDTH, None, Precision::Bytes)?,
            attention_out: self.linear(
                &[name("attention.output.dense")],
                WIDTH,
                WIDTH,
                Some(name("layer_scale1.lambda1")),
                Precision::Bytes,
            )?,
            mlp_norm: self.norm(&name("norm2"))?,
            widen: self.linear(&[name("mlp.fc1")], WIDTH, 4 * WIDTH, None, mlp_precision)?,
            narrow: self.linear(
                &[name("mlp.fc2")],
                4 * WIDTH,
                WIDTH,
                Some(name("layer_scale2.lambda1")),
                mlp_precision,
            )?,
        })
    }

    pub fn patches(&self) -> Result<Linear, WeightsError> {
        let name = "embeddings.patch_embeddings.projection".into();
        self.linear(&[name], PATCH_LENGTH, WIDTH, None, Precision::Floats)
    }

    /// The position embeddings are shrunk to our grid by PyTorch's bicubic rule.
    pub fn first_tokens(&self) -> Result<Vec<f32>, WeightsError> {
        let trained =
            self.values("embeddings.position_embeddings", (1 + TRAINED_GRID * TRAINED_GRID) * WIDTH)?;
        let mut tokens = self.values("embeddings.cls_token", WIDTH)?;
        tokens.resize((1 + GRID * GRID) * WIDTH, 0.0);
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
