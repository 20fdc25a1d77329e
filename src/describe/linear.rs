//! A network's dense layer, in floats or in bytes.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};

use crate::simd::{multiply, pack, rows};

/// AVX2 adds two products of a byte and a weight in 16 bits, which larger weights would overflow.
const LARGEST_WEIGHT: f32 = 64.0;
/// Adding this to a float from 0 to 255 leaves it, rounded, in the lowest byte.
const ROUNDER: f32 = (1 << 23) as f32;
const LANES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precision {
    Floats,
    /// Each output has a scale for its weights, and each row of the input a range of its own.
    Bytes,
}

pub(super) struct Linear {
    inputs: usize,
    weights: Weights,
    bias: Vec<f32>,
}

enum Weights {
    Floats(PackedBMatrix<f32>),
    Bytes { steps: PackedBMatrix<i8>, scales: Vec<f32>, sums: Vec<f32> },
}

impl Linear {
    /// `weights` has a row for each output.
    pub fn new(weights: &[f32], bias: Vec<f32>, precision: Precision) -> Self {
        let shape @ [_, inputs] = [bias.len(), weights.len() / bias.len()];
        if precision == Precision::Floats {
            return Self {
                inputs,
                weights: Weights::Floats(pack(rows(weights, shape, inputs).transposed())),
                bias,
            };
        }
        let scale_of = |row: &[f32]| {
            row.iter().fold(1e-20, |largest, weight| weight.abs().max(largest)) / LARGEST_WEIGHT
        };
        let scales: Vec<f32> = weights.chunks(inputs).map(scale_of).collect();
        let steps: Vec<i8> = weights
            .chunks(inputs)
            .zip(&scales)
            .flat_map(|(row, scale)| row.iter().map(move |weight| (weight / scale).round() as i8))
            .collect();
        let sums = steps
            .chunks(inputs)
            .zip(&scales)
            .map(|(row, scale)| scale * row.iter().map(|&step| f32::from(step)).sum::<f32>())
            .collect();
        let steps = GemmExecutor::<u8, i8, i32>::new().prepack_b(rows(&steps, shape, inputs).transposed());
        Self { inputs, weights: Weights::Bytes { steps, scales, sums }, bias }
    }

    /// Sets each row of `output` to the layer's result plus `kept` times what was there.
    pub fn apply(&self, input: &[f32], output: &mut [f32], kept: f32) {
        let shape = [input.len() / self.inputs, self.inputs];
        match &self.weights {
            Weights::Floats(weights) => {
                let options =
                    GemmOptions { beta: kept, bias: Some(BiasVector::Row(&self.bias)), ..Default::default() };
                multiply(output, rows(input, shape, self.inputs), GemmInputB::Packed(weights), options);
            }
            Weights::Bytes { steps, scales, sums } => {
                let (bytes, ranges) =
                    dispatch!(crate::simd::level(), simd => quantised(simd, input, self.inputs));
                let mut products = vec![0; output.len()];
                GemmExecutor::<u8, i8, i32>::new()
                    .gemm(
                        &mut products,
                        GemmInputA::Unpacked(rows(&bytes, shape, self.inputs)),
                        GemmInputB::Packed(steps),
                        GemmOptions::default(),
                    )
                    .expect("the shapes were checked on loading");
                dispatch!(crate::simd::level(), simd => restore(simd, &products, &ranges, [scales, sums, &self.bias], output, kept));
            }
        }
    }
}

/// Each row as bytes, with the value of 0 and that of one step. `width` is a multiple of [`LANES`].
#[simd]
fn quantised<S: Simd>(_: S, input: &[f32], width: usize) -> (Vec<u8>, Vec<[f32; 2]>) {
    let (mut bytes, mut ranges) = (vec![0; input.len()], Vec::new());
    for (row, bytes) in input.chunks_exact(width).zip(bytes.chunks_exact_mut(width)) {
        let (mut lows, mut highs) = ([f32::MAX; LANES], [f32::MIN; LANES]);
        for values in row.as_chunks::<LANES>().0 {
            for lane in 0..LANES {
                lows[lane] = if values[lane] < lows[lane] { values[lane] } else { lows[lane] };
                highs[lane] = if values[lane] > highs[lane] { values[lane] } else { highs[lane] };
            }
        }
        let (low, high) =
            (lows.into_iter().fold(f32::MAX, f32::min), highs.into_iter().fold(f32::MIN, f32::max));
        let steps_a_unit = 255.0 / (high - low).max(1e-20);
        for (byte, value) in bytes.iter_mut().zip(row) {
            *byte = ((value - low) * steps_a_unit + ROUNDER).to_bits() as u8;
        }
        ranges.push([low, steps_a_unit.recip()]);
    }
    (bytes, ranges)
}

#[simd]
fn restore<S: Simd>(
    _: S,
    products: &[i32],
    ranges: &[[f32; 2]],
    [scales, sums, bias]: [&[f32]; 3],
    output: &mut [f32],
    kept: f32,
) {
    let width = bias.len();
    let (scales, sums) = (&scales[..width], &sums[..width]);
    for ((output, products), &[low, step]) in
        output.chunks_exact_mut(width).zip(products.chunks_exact(width)).zip(ranges)
    {
        for index in 0..width {
            output[index] = kept * output[index]
                + products[index] as f32 * step * scales[index]
                + low * sums[index]
                + bias[index];
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(30))]

        #[test]
        fn bytes_give_what_floats_give(seed: u64, tokens in 1..20usize, is_extreme: bool) {
            let mut rng = fastrand::Rng::with_seed(seed);
            // Values at the ends of their range are the ones that would overflow.
            let mut values = |count: usize| (0..count).map(|_| 2.0 * rng.f32() - 0.8).map(|value| if is_extreme { value.signum() } else { value }).collect::<Vec<_>>();
            let (weights, bias, input, before) = (values(24 * 64), values(24), values(tokens * 64), values(tokens * 24));
            let [floats, bytes] = [Precision::Floats, Precision::Bytes].map(|precision| {
                let mut output = before.clone();
                Linear::new(&weights, bias.clone(), precision).apply(&input, &mut output, 1.0);
                output
            });
            prop_assert!(floats.iter().zip(&bytes).all(|(float, byte)| (float - byte).abs() < 0.2));
        }
    }
}
