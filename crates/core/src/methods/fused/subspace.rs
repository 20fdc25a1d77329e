//! Dictionaries of a mean and orthogonal atoms, whose ridge loss has a closed form.
//!
//! The first row is the mean `m` of the signals, and the others are the leading eigenvectors of their covariance. An
//! atom of eigenvalue `e` is scaled by √(e / (e + ridge)), which makes the loss of `x` simply
//! ‖x − m‖² − ‖Dᵀ(x − m)‖². It is a squared Mahalanobis distance: cheap in the directions in which the object varies.

use fastrand::Rng;
use fearless_simd::Simd;
use half::f16;
use nalgebra::{DMatrix, DVector};

use crate::simd::dot;
use crate::sparse::Dictionary;

/// The variance that every object is granted in every direction. Whitening makes a changed view's total 1.
const RIDGE: f64 = 0.03;
/// A direction with less variance than this would change the loss too little to be worth its room.
const LEAST_VARIANCE: f64 = RIDGE / 5.0;
/// Keeps an atom shorter than 1 after rounding, so that its variance can be had back from it.
const MOST_VARIANCE: f64 = 200.0 * RIDGE;

/// Learns from weighted parts, each one signal or the rows of an earlier dictionary. A plain ball keeps few atoms, and
/// a drill many.
pub(super) fn learn(parts: &[(f32, &[f32])], dimension: usize, most_atoms: usize) -> Dictionary {
    let total: f32 = parts.iter().map(|(weight, _)| weight).sum();
    let vector = |row: &[f32]| DVector::from_column_slice(row).cast::<f64>();
    let shares = || parts.iter().map(|&(weight, rows)| (f64::from(weight / total), rows.split_at(dimension)));
    let mean: DVector<f64> = shares().map(|(share, (own_mean, _))| vector(own_mean) * share).sum();
    // The sum of these columns' outer products is the covariance of all the parts together.
    let mut columns = Vec::new();
    for (share, (own_mean, atoms)) in shares() {
        columns.push((vector(own_mean) - &mean) * share.sqrt());
        for atom in atoms.chunks_exact(dimension).map(vector) {
            columns.push(&atom * (share * RIDGE / (1.0 - atom.norm_squared())).sqrt());
        }
    }
    let mut rows: Vec<f64> = mean.iter().copied().collect();
    for (variance, direction) in leading_directions(&DMatrix::from_columns(&columns), most_atoms) {
        if variance > LEAST_VARIANCE {
            let variance = variance.min(MOST_VARIANCE);
            rows.extend(direction.iter().map(|value| value * (variance / (variance + RIDGE)).sqrt()));
        }
    }
    // A pack keeps them exactly in 16 bits once they have been rounded to that.
    Dictionary::new(dimension, rows.into_iter().map(|value| f16::from_f64(value).to_f32()).collect())
}

/// The rows after the mean.
#[inline(always)]
fn atoms(dictionary: &Dictionary) -> impl Iterator<Item = &[f32]> {
    dictionary.values().chunks_exact(dictionary.dimension()).skip(1)
}

fn length_sq(atom: &[f32]) -> f32 {
    atom.iter().map(|value| value * value).sum()
}

/// Whether the mean fits in 16 bits and every atom is shorter than 1, as [`learn`] makes them.
pub(super) fn is_sound(dictionary: &Dictionary) -> bool {
    dictionary.atom(0).iter().all(|value| value.abs() <= f16::MAX.to_f32())
        && atoms(dictionary).all(|atom| length_sq(atom) < 0.999)
}

/// How much a dictionary takes in: the log-determinant of its covariance, over that of a single signal's.
pub(super) fn breadth(dictionary: &Dictionary) -> f32 {
    atoms(dictionary).map(|atom| -(1.0 - length_sq(atom)).ln()).sum()
}

/// `residual` is room to work in.
#[inline(always)]
pub(super) fn loss<S: Simd>(
    simd: S,
    dictionary: &Dictionary,
    signal: &[f32],
    residual: &mut Vec<f32>,
) -> f32 {
    residual.clear();
    residual.extend(signal.iter().zip(dictionary.atom(0)).map(|(value, mean)| value - mean));
    let mut loss = dot(simd, residual, residual);
    for atom in atoms(dictionary) {
        loss -= dot(simd, atom, residual).powi(2);
    }
    loss.max(0.0)
}

/// How many times `step` has to be taken from `signal` to bring its loss lowest.
pub(super) fn steps_off(dictionary: &Dictionary, signal: &[f32], step: &[f32]) -> f32 {
    let step = DVector::from_column_slice(step);
    let mut weights = step.clone();
    for atom in atoms(dictionary).map(DVector::from_column_slice) {
        weights -= &atom * atom.dot(&step);
    }
    let residual = DVector::from_column_slice(signal) - DVector::from_column_slice(dictionary.atom(0));
    weights.dot(&residual) / weights.dot(&step)
}

/// The largest eigenvalues of `columns · columnsᵀ` and their unit eigenvectors, by subspace iteration.
pub(super) fn leading_directions(columns: &DMatrix<f64>, count: usize) -> Vec<(f64, Vec<f64>)> {
    let width = (count + 6).min(columns.nrows()).min(columns.ncols());
    let mut rng = Rng::with_seed(0);
    let rows = columns.transpose();
    let mut mixed = DMatrix::from_fn(columns.ncols(), width, |_, _| rng.f64() - 0.5);
    let mut basis = DMatrix::zeros(0, 0);
    for _ in 0..4 {
        basis = (columns * &mixed).qr().q();
        mixed = &rows * &basis;
    }
    let eigen = (mixed.transpose() * &mixed).symmetric_eigen();
    let vectors = basis * eigen.eigenvectors;
    let mut directions: Vec<(f64, Vec<f64>)> = eigen
        .eigenvalues
        .iter()
        .zip(vectors.column_iter())
        .map(|(&value, vector)| (value, vector.iter().copied().collect()))
        .collect();
    directions.sort_by(|a, b| b.0.total_cmp(&a.0));
    directions.truncate(count);
    directions
}
