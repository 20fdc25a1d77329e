//! The lasso for any number of signals: single precision, checked, with double precision where that fails.

use fearless_simd::dispatch;

use super::Dictionary;
use super::lanes::Real;
use super::lars::Lars;
use crate::simd;

/// A loss is accepted when a dual bound proves it to within this share.
pub(super) const TOLERANCE: f64 = 1e-4;
/// A code is accepted when it meets the optimality conditions to within this share of λ.
const DRIFT: f64 = 1e-3;

/// The atoms that make up a signal, and the loss that they leave.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    /// Index and coefficient of each atom in use.
    pub terms: Vec<(usize, f32)>,
    /// ½‖x − Dα‖² + λ‖α‖₁ at these coefficients.
    pub loss: f64,
}

/// A lasso solver. It keeps its working memory, so use one for many problems.
///
/// Signals are given one after another in a slice, each as long as the dictionary's atoms.
pub struct Lasso {
    lambda: f32,
    single: Lars<f32>,
    double: Lars<f64>,
}

impl Lasso {
    /// # Panics
    /// If `lambda` is not positive.
    pub fn new(lambda: f32) -> Self {
        assert!(lambda > 0.0, "λ is positive");
        Self { lambda, single: Lars::default(), double: Lars::default() }
    }

    /// The code of each signal.
    pub fn codes(&mut self, dictionary: &Dictionary, signals: &[f32]) -> Vec<Code> {
        let mut codes = Vec::with_capacity(signals.len() / dictionary.dimension);
        self.solve(dictionary, signals, f64::INFINITY, |index, loss, terms| {
            codes.resize_with(codes.len().max(index + 1), Code::default);
            codes[index] = Code { terms: terms.map(|(atom, size)| (atom, size as f32)).collect(), loss };
        });
        codes
    }

    /// The mean loss of the signals, or `None` as soon as it is sure to be above `ceiling`.
    pub fn mean_loss(&mut self, dictionary: &Dictionary, signals: &[f32], ceiling: f64) -> Option<f64> {
        let count = (signals.len() / dictionary.dimension) as f64;
        let mut total = 0.0;
        self.solve(dictionary, signals, ceiling * count, |_, loss, _| total += loss).then_some(total / count)
    }

    /// A quick lower bound on the mean loss.
    pub(super) fn mean_loss_bound(&mut self, dictionary: &Dictionary, signals: &[f32]) -> f64 {
        let n = dictionary.dimension;
        let mut total = 0.0;
        for batch in signals.chunks(n * f32::LANES) {
            self.single.load(n, batch.chunks_exact(n));
            dispatch!(simd::level(), simd => self.single.estimate(simd, dictionary, self.lambda));
            total += self.single.lower.sum();
        }
        total / (signals.len() / n) as f64
    }

    /// Reports each signal's index, loss and code, in any order. False if the sum passed `ceiling`.
    fn solve(
        &mut self,
        dictionary: &Dictionary,
        signals: &[f32],
        mut ceiling: f64,
        mut report: impl FnMut(usize, f64, &mut dyn Iterator<Item = (usize, f64)>),
    ) -> bool {
        let (n, lambda) = (dictionary.dimension, self.lambda);
        let signal = |index: usize| &signals[index * n..][..n];
        let count = signals.len() / n;
        let mut doubtful = Vec::new();
        for first in (0..count).step_by(f32::LANES) {
            let batch = first..count.min(first + f32::LANES);
            self.single.load(n, batch.clone().map(signal));
            if !run(&mut self.single, dictionary, lambda, ceiling) {
                return false;
            }
            for (lane, index) in batch.enumerate() {
                let (lower, upper) = (self.single.lower.lane(lane), self.single.upper.lane(lane));
                if upper - lower <= TOLERANCE * upper
                    && self.single.drift.lane(lane) <= DRIFT * f64::from(lambda)
                {
                    ceiling -= lower;
                    report(index, upper, &mut self.single.code(lane, lambda));
                } else {
                    doubtful.push(index);
                }
            }
        }
        // Atoms that are nearly twins need more digits than single precision has.
        for batch in doubtful.chunks(f64::LANES) {
            self.double.load(n, batch.iter().map(|&index| signal(index)));
            run(&mut self.double, dictionary, lambda, f64::INFINITY);
            for (lane, &index) in batch.iter().enumerate() {
                report(index, self.double.upper.lane(lane), &mut self.double.code(lane, lambda));
            }
        }
        true
    }
}

/// Solves and certifies the loaded signals, unless their losses add up to more than `ceiling`.
fn run<T: Real>(lars: &mut Lars<T>, dictionary: &Dictionary, lambda: f32, ceiling: f64) -> bool {
    if !dispatch!(simd::level(), simd => lars.solve(simd, dictionary, lambda, ceiling)) {
        return false;
    }
    dispatch!(simd::level(), simd => lars.certify(simd, dictionary, lambda));
    // A lane that rounding led off the path has had no bound since, and gets one only here.
    let is_ruled_out = lars.lower.sum() > ceiling;
    !is_ruled_out
}
