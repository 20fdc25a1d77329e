//! A network's dense layer, in floats or in bytes.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16, u32x16};
use fearless_simd_macros::simd;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};

use crate::simd::{multiply, pack, rows};

/// AVX2 adds the products of two neighbouring weights with their bytes in 16 bits. So that cannot overflow,
/// the sum of the two is held to this as well.
const LARGEST_STEP: f32 = 126.0;
/// Adding this to a small float leaves it, rounded, in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32;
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
    /// `weights` has a row for each output. For bytes, both sides are multiples of 32.
    pub fn new(weights: &[f32], bias: Vec<f32>, precision: Precision) -> Self {
        let shape @ [_, inputs] = [bias.len(), weights.len() / bias.len()];
        if precision == Precision::Floats {
            return Self {
                inputs,
                weights: Weights::Floats(pack(rows(weights, shape, inputs).transposed())),
                bias,
            };
        }
        let (steps, scales, sums) = dispatch!(crate::simd::level(), simd => in_steps(simd, weights, inputs));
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
                let mut room = Vec::with_capacity(output.len());
                let products = GemmExecutor::<u8, i8, i32>::new()
                    .gemm_uninit(
                        &mut room.spare_capacity_mut()[..output.len()],
                        GemmInputA::Unpacked(rows(&bytes, shape, self.inputs)),
                        GemmInputB::Packed(steps),
                        Default::default(),
                    )
                    .expect("the shapes were checked on loading");
                dispatch!(crate::simd::level(), simd => restore(simd, products, &ranges, [scales, sums, &self.bias], output, kept));
            }
        }
    }
}

/// Each row of weights as whole steps, the value of one step, and the sum of the row as it was rounded.
#[simd]
fn in_steps<S: Simd>(_: S, weights: &[f32], width: usize) -> (Vec<i8>, Vec<f32>, Vec<f32>) {
    let (mut steps, mut scales, mut sums) = (vec![0; weights.len()], Vec::new(), Vec::new());
    for (row, steps) in weights.chunks_exact(width).zip(steps.chunks_exact_mut(width)) {
        // The bits of positive floats are in their order, and unlike those they are compared many at a time.
        let size = |&[a, b]: &[f32; 2]| {
            [a, b, a + b].map(|value| value.abs().to_bits()).into_iter().fold(0, u32::max)
        };
        let scale =
            f32::from_bits(row.as_chunks().0.iter().map(size).fold(0, u32::max)).max(1e-20) / LARGEST_STEP;
        for (step, weight) in steps.iter_mut().zip(row) {
            *step = (weight / scale + ROUNDER).to_bits() as i8;
        }
        scales.push(scale);
        sums.push(scale * steps.iter().map(|&step| i32::from(step)).sum::<i32>() as f32);
    }
    (steps, scales, sums)
}

/// Each row as bytes, with the value of 0 and that of one step.
#[simd]
fn quantised<S: Simd>(simd: S, input: &[f32], width: usize) -> (Vec<u8>, Vec<[f32; 2]>) {
    let (mut bytes, mut ranges) = (Vec::with_capacity(input.len()), Vec::with_capacity(input.len() / width));
    for row in input.chunks_exact(width) {
        let row = row.as_chunks::<LANES>().0;
        let (mut lows, mut highs) = (f32x16::splat(simd, f32::MAX), f32x16::splat(simd, f32::MIN));
        for values in row {
            let values = f32x16::load_array_ref(simd, values);
            (lows, highs) = (lows.min(values), highs.max(values));
        }
        let low = lows.reduce_min();
        let step = (highs.reduce_max() - low).max(1e-20) / 255.0;
        let (per_step, rounder) = (f32x16::splat(simd, step.recip()), f32x16::splat(simd, ROUNDER));
        for pair in row.as_chunks::<2>().0 {
            let [first, second]: [u32x16<S>; 2] = [
                (f32x16::load_array_ref(simd, &pair[0]) - low).mul_add(per_step, rounder).bitcast(),
                (f32x16::load_array_ref(simd, &pair[1]) - low).mul_add(per_step, rounder).bitcast(),
            ];
            let (first, second) = (first & 255).relaxed_narrow(second & 255).split();
            bytes.extend_from_slice(first.relaxed_narrow(second).as_slice());
        }
        ranges.push([low, step]);
    }
    (bytes, ranges)
}

#[simd]
fn restore<S: Simd>(
    simd: S,
    products: &[i32],
    ranges: &[[f32; 2]],
    columns: [&[f32]; 3],
    output: &mut [f32],
    kept: f32,
) {
    let [scales, sums, bias] = columns.map(|column| column.as_chunks::<LANES>().0);
    let rows = output
        .as_chunks_mut()
        .0
        .chunks_exact_mut(bias.len())
        .zip(products.as_chunks().0.chunks_exact(bias.len()));
    for ((output, products), &[low, step]) in rows.zip(ranges) {
        for ((output, products), ((scale, sum), bias)) in
            output.iter_mut().zip(products).zip(scales.iter().zip(sums).zip(bias))
        {
            let offset = f32x16::load_array_ref(simd, sum).mul_add(low, f32x16::load_array_ref(simd, bias));
            let products: f32x16<S> = i32x16::load_array_ref(simd, products).to_float();
            let result = products.mul_add(f32x16::load_array_ref(simd, scale) * step, offset);
            f32x16::load_array_ref(simd, output).mul_add(kept, result).store_array(output);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(30))]

        #[test]
        fn bytes_give_what_floats_give(seed: u64, tokens in 1..20usize, is_extreme: bool) {
            let mut rng = fastrand::Rng::with_seed(seed);
            // Values at the ends of their range are the ones that would overflow.
            let mut values = |count: usize| (0..count).map(|_| 2.0 * rng.f32() - 0.8).map(|value| if is_extreme { value.signum() } else { value }).collect::<Vec<_>>();
            let (weights, bias, input, before) = (values(32 * 64), values(32), values(tokens * 64), values(tokens * 32));
            let [floats, bytes] = [Precision::Floats, Precision::Bytes].map(|precision| {
                let mut output = before.clone();
                Linear::new(&weights, bias.clone(), precision).apply(&input, &mut output, 1.0);
                output
            });
            prop_assert!(floats.iter().zip(&bytes).all(|(float, byte)| (float - byte).abs() < 0.2));
        }
    }
}
