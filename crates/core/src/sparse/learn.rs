//! Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2010).

use fastrand::Rng;
use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::{Code, Dictionary, Lasso};
use crate::simd::{self, add_scaled};

/// How a dictionary is learned.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// How many the dictionary gets.
    pub atoms: usize,
    /// The lasso's penalty.
    pub lambda: f32,
    /// How many signals are coded between two updates of the atoms.
    pub batch_size: usize,
    /// Learning ends after so many at the latest.
    pub most_batches: usize,
    /// Learning ends early once a round of batches lowers the loss by less than this share.
    pub least_gain: f64,
}

/// The loss is compared after rounds of this many batches.
const ROUND: usize = 10;

/// Learns atoms of at most unit length for `signals`, which lie one after another.
/// The result depends on the arguments alone, not on the number of threads.
///
/// # Panics
/// If there is no signal.
pub fn learn(signals: &[f32], dimension: usize, schedule: &Schedule) -> Dictionary {
    let mut rng = Rng::with_seed(0);
    let mut signals: Vec<&[f32]> = signals.chunks_exact(dimension).collect();
    rng.shuffle(&mut signals);
    let batch_size = schedule.batch_size.min(signals.len());
    let yardstick = signals[..batch_size].concat();
    let mut dictionary = first_atoms(&signals, schedule.atoms, &mut rng);
    let mut statistics = Statistics::new(&dictionary);
    let mut stream = signals.iter().copied().cycle();
    let mut last_loss = f64::INFINITY;
    for done in 0..schedule.most_batches {
        if done % ROUND == 0 {
            let loss =
                encode(&dictionary, &yardstick, schedule.lambda).iter().map(|code| code.loss).sum::<f64>();
            if last_loss - loss < schedule.least_gain * loss {
                break;
            }
            last_loss = loss;
        }
        let batch = stream.by_ref().take(batch_size).collect::<Vec<_>>().concat();
        let codes = encode(&dictionary, &batch, schedule.lambda);
        // Codes made with the first, poor atoms must fade fast.
        let memory = (1.0 - 1.0 / (done + 1) as f32).powi(15);
        dispatch!(simd::level(), simd => statistics.improve(simd, &mut dictionary, &batch, &codes, memory));
        statistics.revive_unused(&mut dictionary, &batch, &mut rng);
    }
    dictionary
}

fn encode(dictionary: &Dictionary, signals: &[f32], lambda: f32) -> Vec<Code> {
    let shares = signals.par_chunks(dictionary.dimension * 80);
    shares
        .map_init(|| Lasso::new(lambda), |lasso, share| lasso.codes(dictionary, share))
        .flatten_iter()
        .collect()
}

/// Signals, as in SPAMS. Once they run out they are used again, shaken so that the copies can part.
fn first_atoms(signals: &[&[f32]], count: usize, rng: &mut Rng) -> Dictionary {
    let dimension = signals[0].len();
    let mut dictionary = Dictionary::new(dimension, vec![0.0; count * dimension]);
    for (index, atom) in dictionary.values.chunks_exact_mut(dimension).enumerate() {
        atom.copy_from_slice(signals[index % signals.len()]);
        shrink_to_unit(atom, 0.0);
        if index >= signals.len() {
            atom.iter_mut().for_each(|value| *value += 0.02 * (rng.f32() - 0.5));
            shrink_to_unit(atom, 0.0);
        }
    }
    dictionary
}

/// Gives `atom` unit length if it is longer than `allowed`.
#[inline(always)]
fn shrink_to_unit(atom: &mut [f32], allowed: f32) {
    let length = atom.iter().map(|value| value * value).sum::<f32>().sqrt();
    if length > allowed {
        atom.iter_mut().for_each(|value| *value /= length);
    }
}

/// The running sums of ααᵀ and of xαᵀ, a row for each atom.
struct Statistics {
    code_products: Vec<f32>,
    signal_products: Vec<f32>,
}

impl Statistics {
    /// An atom whose squared coefficients sum to less than this is not in use.
    const UNUSED: f32 = 1e-6;

    fn new(dictionary: &Dictionary) -> Self {
        let count = dictionary.atom_count();
        Self {
            code_products: vec![0.0; count * count],
            signal_products: vec![0.0; count * dictionary.dimension],
        }
    }

    /// Takes in a batch, then moves each atom in turn to its best place given the others.
    #[simd]
    fn improve<S: Simd>(
        &mut self,
        _: S,
        dictionary: &mut Dictionary,
        batch: &[f32],
        codes: &[Code],
        memory: f32,
    ) {
        let (n, count) = (dictionary.dimension, dictionary.atom_count());
        for sums in [&mut self.code_products, &mut self.signal_products] {
            // Flushed to zero, which keeps the products sparse and free of subnormal numbers.
            sums.iter_mut().for_each(|sum| *sum = if sum.abs() < 1e-9 { 0.0 } else { *sum * memory });
        }
        for (signal, code) in batch.chunks_exact(n).zip(codes) {
            for &(atom, size) in &code.terms {
                add_scaled(&mut self.signal_products[atom * n..][..n], size, signal);
                for &(other, other_size) in &code.terms {
                    self.code_products[atom * count + other] += size * other_size;
                }
            }
        }
        let mut target = vec![0.0; n];
        for (atom, products) in self.code_products.chunks_exact(count).enumerate() {
            if products[atom] < Self::UNUSED {
                continue;
            }
            target.copy_from_slice(&self.signal_products[atom * n..][..n]);
            for (other, &product) in products.iter().enumerate() {
                if product != 0.0 && other != atom {
                    add_scaled(&mut target, -product, dictionary.atom(other));
                }
            }
            target.iter_mut().for_each(|value| *value /= products[atom]);
            shrink_to_unit(&mut target, 1.0);
            dictionary.values[atom * n..][..n].copy_from_slice(&target);
        }
    }

    /// Moves each atom that nothing uses onto a signal.
    fn revive_unused(&self, dictionary: &mut Dictionary, batch: &[f32], rng: &mut Rng) {
        let (n, count) = (dictionary.dimension, dictionary.atom_count());
        for (index, atom) in dictionary.values.chunks_exact_mut(n).enumerate() {
            if self.code_products[index * count + index] < Self::UNUSED {
                atom.copy_from_slice(&batch[rng.usize(..batch.len() / n) * n..][..n]);
                shrink_to_unit(atom, 0.0);
            }
        }
    }
}
