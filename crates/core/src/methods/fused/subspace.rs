//! Dictionaries with orthogonal atoms, whose ridge loss has a closed form.
//!
//! The atoms are the leading eigenvectors of the signals' second moment. An atom of eigenvalue `e` is scaled by
//! √(e / (e + ridge)), which makes the loss of a unit vector `x` simply 1 − ‖Dᵀx‖².

use fastrand::Rng;
use fearless_simd::Simd;
use nalgebra::DMatrix;

use crate::simd::dot;
use crate::sparse::Dictionary;

/// A dictionary, and the ridge that it was made with.
pub(super) struct Subspace {
    pub atoms: Dictionary,
    pub ridge: f32,
}

impl Subspace {
    /// The ridge is this share of the signals' variance.
    const RIDGE_SHARE: f64 = 0.01;
    /// Those that [`Self::learn`] can give.
    pub const RIDGES: std::ops::Range<f32> = 1e-7..Self::RIDGE_SHARE as f32;

    /// Keeps the directions, up to `most_atoms`, that explain more than the ridge takes away: few for a plain
    /// ball, many for a drill. The signals' second moment is the sum of their outer products over `count`.
    pub fn learn(signals: &[&[f32]], count: usize, most_atoms: usize) -> Self {
        let dimension = signals[0].len();
        let signals = DMatrix::from_iterator(
            dimension,
            signals.len(),
            signals.iter().flat_map(|signal| signal.iter().map(|&value| f64::from(value))),
        );
        let directions = leading_directions(&signals, most_atoms);
        let energies = || directions.iter().map(|(energy, direction)| (energy / count as f64, direction));
        let first = energies().next().map_or(0.0, |(energy, _)| energy);
        let ridge = Self::RIDGE_SHARE * (1.0 - first).max(1e-4);
        let kept = energies().enumerate().take_while(|&(index, (energy, _))| index == 0 || energy > ridge);
        let atoms = kept.flat_map(|(_, (energy, direction))| {
            direction.iter().map(move |value| (value * (energy / (energy + ridge)).sqrt()) as f32)
        });
        Self { atoms: Dictionary::new(dimension, atoms.collect()), ridge: ridge as f32 }
    }

    /// Signals with the same second moment as those that `atoms` were learned from.
    pub fn stand_ins(atoms: &Dictionary, ridge: f32) -> impl Iterator<Item = Vec<f32>> {
        (0..atoms.atom_count()).map(move |index| {
            let length_sq: f64 = atoms.atom(index).iter().map(|&value| f64::from(value).powi(2)).sum();
            // The first atom has all but unit length, so its eigenvalue is had from the ridge.
            let energy = match index {
                0 => 1.0 - f64::from(ridge) / Self::RIDGE_SHARE,
                _ => f64::from(ridge) * length_sq / (1.0 - length_sq).max(1e-7),
            };
            atoms.atom(index).iter().map(|value| value * (energy / length_sq).sqrt() as f32).collect()
        })
    }
}

/// The loss of a unit vector.
#[inline(always)]
pub(super) fn loss<S: Simd>(simd: S, atoms: &Dictionary, signal: &[f32]) -> f32 {
    let mut explained = 0.0;
    for atom in atoms.values().chunks_exact(signal.len()) {
        explained += dot(simd, atom, signal).powi(2);
    }
    (1.0 - explained).max(1e-6)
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
