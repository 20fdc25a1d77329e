//! The instruction set that the kernels run on, and the loops that several of them share.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;
use rten_tensor::prelude::*;

/// The widest instruction set that this processor has. `WHATSIT_SIMD=avx2` leaves AVX-512 out, for comparing the two.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = Level::new()
            .as_avx2()
            .filter(|_| std::env::var_os("WHATSIT_SIMD").is_some_and(|name| name == "avx2"))
        {
            return Level::Avx2(avx2);
        }
        Level::new()
    });
    *LEVEL
}

/// The name of [`level`], for logs and `status`.
pub fn name() -> &'static str {
    match level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "NEON",
        _ => "baseline",
    }
}

/// The dot product of two slices of one length.
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sum = f32x16::splat(simd, 0.0);
    for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        sum = f32x16::load_array_ref(simd, a).mul_add(f32x16::load_array_ref(simd, b), sum);
    }
    let rest = a.len() % 16;
    let (Some(a), Some(b)) = (a.last_chunk(), b.last_chunk()) else {
        return a.iter().zip(b).map(|(a, b)| a * b).sum();
    };
    // The last sixteen hold the rest, and some that have been counted.
    let is_new = f32x16::from_fn(simd, |lane| lane as f32).simd_ge((16 - rest) as f32);
    is_new
        .select(f32x16::load_array_ref(simd, a).mul_add(f32x16::load_array_ref(simd, b), sum), sum)
        .reduce_sum()
}

/// Adds `scale` times `source` to `target`.
#[inline(always)]
pub(crate) fn add_scaled(target: &mut [f32], scale: f32, source: &[f32]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += scale * source);
}

/// The squared distance between two slices of one length.
#[inline(always)]
pub(crate) fn squared_distance<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks(), b.as_chunks());
    let mut sum = f32x16::splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        let difference = f32x16::load_array_ref(simd, a) - f32x16::load_array_ref(simd, b);
        sum = difference.mul_add(difference, sum);
    }
    sum.reduce_sum() + a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b)).sum::<f32>()
}

/// The chance that has these log odds.
pub(crate) fn logistic(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// A matrix whose rows begin `pitch` values apart.
pub(crate) fn rows<T>(values: &[T], shape: [usize; 2], pitch: usize) -> Matrix<'_, T> {
    Matrix::from_slice_with_strides(shape, values, [pitch, 1]).expect("the slice holds the matrix")
}

pub(crate) fn multiply(
    output: &mut [f32],
    left: Matrix<f32>,
    right: GemmInputB<f32>,
    options: GemmOptions<f32, f32, f32>,
) {
    GemmExecutor::new().gemm(output, GemmInputA::Unpacked(left), right, options).expect("the shapes fit");
}

/// Lays out the right side of a [`product`].
pub(crate) fn pack(matrix: Matrix<f32>) -> PackedBMatrix<f32> {
    GemmExecutor::<f32>::new().prepack_b(matrix)
}

/// The product of two matrices, row after row. It is the same on any number of threads.
pub(crate) fn product(left: Matrix<f32>, right: &PackedBMatrix<f32>) -> Vec<f32> {
    let mut output = vec![0.0; left.size(0) * right.cols()];
    multiply(&mut output, left, GemmInputB::Packed(right), GemmOptions::default());
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_products_of_every_length_count_each_pair_once() {
        for length in 0..70 {
            let (a, b): (Vec<f32>, Vec<f32>) =
                (1..=length).map(|at| (at as f32, (at % 7 + 1) as f32)).unzip();
            let plain: f32 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            assert_eq!(fearless_simd::dispatch!(level(), simd => dot(simd, &a, &b)), plain);
        }
    }
}
