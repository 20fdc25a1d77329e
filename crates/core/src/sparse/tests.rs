use fastrand::Rng;
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;

use super::*;

fn random_vector(rng: &mut Rng, length: usize, size: f32) -> Vec<f32> {
    (0..length).map(|_| size * (2.0 * rng.f32() - 1.0)).collect()
}

/// Unit atoms. Each has an even chance of being within `twin_distance` of an earlier one, or of its negative.
fn random_dictionary(
    rng: &mut Rng,
    dimension: usize,
    count: usize,
    twin_distance: Option<f32>,
) -> Dictionary {
    let mut atoms: Vec<DVector<f32>> = Vec::new();
    for index in 0..count {
        let fresh = DVector::from_vec(random_vector(rng, dimension, 1.0)).normalize();
        atoms.push(match twin_distance {
            Some(distance) if index > 0 && rng.bool() => {
                &atoms[rng.usize(..index)] * if rng.bool() { 1.0 } else { -1.0 } + fresh * distance
            }
            _ => fresh,
        });
    }
    Dictionary::new(dimension, atoms.iter().flatten().copied().collect())
}

fn mean_loss(dictionary: &Dictionary, signals: &[f32], lambda: f32) -> f64 {
    Lasso::new(lambda).mean_loss(dictionary, signals, f64::INFINITY).unwrap()
}

fn twin_distances() -> impl Strategy<Value = Option<f32>> {
    prop::sample::select(vec![
        None,
        Some(0.0),
        Some(1e-7),
        Some(1e-6),
        Some(1e-5),
        Some(1e-4),
        Some(1e-3),
        Some(1e-2),
    ])
}

proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(1000))]

    #[test]
    fn codes_satisfy_the_optimality_conditions(
        seed: u64, dimension in 1..22usize, atoms in 1..130usize, count in 1..40usize,
        twins in twin_distances(), size in 0.01..4f32, lambda in 0.05..0.5f32,
    ) {
        let mut rng = Rng::with_seed(seed);
        let dictionary = random_dictionary(&mut rng, dimension, atoms, twins);
        let signals = random_vector(&mut rng, dimension * count, size);
        let matrix = DMatrix::from_column_slice(dimension, atoms, dictionary.values()).cast::<f64>();
        let codes = Lasso::new(lambda).codes(&dictionary, &signals);
        prop_assert_eq!(codes.len(), count);
        let lambda = f64::from(lambda);
        for (signal, code) in signals.chunks(dimension).zip(codes) {
            let signal = DVector::from_column_slice(signal).cast::<f64>();
            let mut coefficients = DVector::zeros(atoms);
            code.terms.iter().for_each(|&(atom, size)| coefficients[atom] += f64::from(size));
            let residual = &signal - &matrix * &coefficients;
            let correlations = matrix.tr_mul(&residual);
            for (correlation, coefficient) in correlations.iter().zip(&coefficients) {
                prop_assert!(correlation.abs() <= lambda * 1.002, "{correlation} is beyond λ = {lambda}");
                if coefficient.abs() > 1e-4 {
                    prop_assert!(correlation * coefficient.signum() >= lambda * 0.998, "{correlation} is slack");
                }
            }
            let loss = residual.norm_squared() / 2.0 + lambda * coefficients.abs().sum();
            prop_assert!((code.loss - loss).abs() <= 1e-5 * loss, "reported {}, really {loss}", code.loss);
        }
    }

    #[test]
    fn the_search_finds_what_solving_every_dictionary_finds(
        seed: u64, rivals in 1..40usize, wanted in 1..7usize, count in 1..22usize, twins in twin_distances(),
    ) {
        let mut rng = Rng::with_seed(seed);
        let dictionaries: Vec<_> = (0..rivals).map(|_| random_dictionary(&mut rng, 9, 24, twins)).collect();
        let signals = random_vector(&mut rng, 9 * count, 2.0);
        let mut all: Vec<_> = dictionaries.iter().map(|d| mean_loss(d, &signals, 0.15)).enumerate().collect();
        all.sort_by(|a, b| a.1.total_cmp(&b.1));
        all.truncate(wanted);
        prop_assert_eq!(lowest_losses(&dictionaries.iter().collect::<Vec<_>>(), &signals, 0.15, wanted), all);
    }
}

#[test]
fn orthonormal_atoms_give_soft_thresholding() {
    let identity = Dictionary::new(3, vec![1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    let codes = Lasso::new(0.25).codes(&identity, &[2.0, -1.0, 0.125, 0.0, 0.0, 0.0]);
    assert_eq!(codes[0].terms, [(0, 1.75), (1, -0.75)]);
    assert_eq!(codes[0].loss, (0.0625 + 0.0625 + 0.015625) / 2.0 + 0.25 * 2.5);
    assert_eq!(codes[1], Code::default());
}

#[test]
fn learning_does_as_well_as_the_atoms_that_made_the_signals() {
    let mut rng = Rng::with_seed(5);
    let truth = random_dictionary(&mut rng, 15, 20, None);
    let mut signals = Vec::new();
    for _ in 0..2000 {
        let (first, second) = (truth.atom(rng.usize(..20)), truth.atom(rng.usize(..20)));
        let (a, b) = (1.0 + rng.f32(), 1.0 + rng.f32());
        signals.extend(first.iter().zip(second).map(|(first, second)| a * first - b * second));
    }
    let schedule = Schedule { atoms: 32, lambda: 0.15, batch_size: 400, most_batches: 300, least_gain: 1e-4 };
    let learned = learn(&signals, 15, &schedule);
    let untrained = learn(&signals, 15, &Schedule { most_batches: 0, ..schedule });
    let best = mean_loss(&truth, &signals, 0.15);
    assert!(mean_loss(&untrained, &signals, 0.15) > 1.2 * best);
    assert!(mean_loss(&learned, &signals, 0.15) < 1.02 * best);
    assert!((0..32).all(|atom| DVector::from_column_slice(learned.atom(atom)).norm() < 1.0001));

    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(one_thread.install(|| learn(&signals, 15, &schedule)), learned);
}

#[test]
fn fewer_signals_than_atoms_and_zero_signals_can_be_learned() {
    let schedule = Schedule { atoms: 64, lambda: 0.15, batch_size: 400, most_batches: 100, least_gain: 1e-4 };
    let signals = [3.0, 4.0, 0.0, 0.0];
    let loss = mean_loss(&learn(&signals, 2, &schedule), &signals, 0.15);
    assert!((loss - (0.15 * 5.0 - 0.15 * 0.15 / 2.0) / 2.0).abs() < 1e-5, "{loss}");
}
