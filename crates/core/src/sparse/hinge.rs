//! Non-negative weights under the squared hinge loss and a group-lasso penalty.
//!
//! With f = w·x + b for each row x, it minimises
//! Σ max(0, 1 + f)² over near rows + Σ max(0, 1 − f)² over far rows + λ Σ ‖w_g‖ over groups of columns,
//! subject to w ≥ 0.
//!
//! Most rows lie beyond their margin and cost nothing. So accelerated proximal gradient steps run on a working
//! set of rows, which grows until no other row is inside its margin.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::simd::{self, add_scaled, dot};

/// Steps end once a dual bound proves the objective to within this share.
const TOLERANCE: f64 = 9e-4;
/// The same while the working set is still far from complete.
const ROUGH_TOLERANCE: f64 = 0.2;
/// The share of the objective that rows outside the working set may add.
const MOST_MISSED: f64 = 1e-4;
const STEPS_A_CHECK: usize = 8;
const MOST_STEPS: usize = 20_000;
/// A row this far beyond its margin leaves the working set.
const SPARE_MARGIN: f64 = 0.3;

/// Where a row belongs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// At f ≤ −1.
    Near,
    /// At f ≥ 1.
    Far,
    /// Anywhere: it adds nothing to the loss.
    Ignored,
}

impl Side {
    /// The f that a row has to reach; 0 if there is none.
    pub fn sign(self) -> f64 {
        match self {
            Self::Near => -1.0,
            Self::Far => 1.0,
            Self::Ignored => 0.0,
        }
    }
}

/// A problem for [`Hinge::solve`].
pub struct Hinge<'a> {
    /// One after another, one for each of `sides`.
    pub rows: &'a [f32],
    /// Where each row belongs.
    pub sides: &'a [Side],
    /// The weight of the penalty.
    pub lambda: f32,
    /// How many neighbouring columns make a group.
    pub group_length: usize,
}

/// The solution of a [`Hinge`].
#[derive(Clone, Debug)]
pub struct Separator {
    /// One for each column, none negative.
    pub weights: Vec<f32>,
    /// The b of f = w·x + b.
    pub bias: f32,
    /// Loss plus penalty, within 0.1% of the least.
    pub objective: f64,
    /// How many gradient steps it took.
    pub steps: usize,
}

impl Hinge<'_> {
    /// Starts from `weights`, which are not negative. There is at least one near row.
    pub fn solve(&self, weights: Vec<f32>) -> Separator {
        dispatch!(simd::level(), simd => self.solve_with(simd, weights))
    }

    /// w·x for every row.
    pub fn responses(&self, weights: &[f32]) -> Vec<f64> {
        let mut responses = vec![0.0; self.sides.len()];
        dispatch!(simd::level(), simd => respond(simd, self.rows, weights, &mut responses));
        responses
    }

    #[simd]
    fn solve_with<S: Simd>(&self, simd: S, mut weights: Vec<f32>) -> Separator {
        let signs: Vec<f64> = self.sides.iter().map(|side| side.sign()).collect();
        if !self.sides.contains(&Side::Far) {
            return Separator { weights: vec![0.0; weights.len()], bias: -1.0, objective: 0.0, steps: 0 };
        }
        let mut is_working = vec![false; signs.len()];
        // A row leaves only once, so that the rounds end.
        let mut has_left = is_working.clone();
        let mut responses = self.responses(&weights);
        let mut bias = best_bias(&responses, &signs, 0.0);
        let mut descent =
            Descent { problem: self, rows: Vec::new(), signs: Vec::new(), step_size: 1e-2, steps: 0 };
        let (mut tolerance, mut objective) = (f64::INFINITY, f64::MIN_POSITIVE);
        loop {
            let slack = |row: usize| 1.0 - signs[row] * (responses[row] + bias);
            let mut outside: Vec<usize> =
                (0..signs.len()).filter(|&row| !is_working[row] && signs[row] != 0.0).collect();
            let missed: f64 = outside.iter().map(|&row| slack(row).max(0.0).powi(2)).sum();
            if tolerance == TOLERANCE && missed <= MOST_MISSED * objective {
                return Separator {
                    weights,
                    bias: bias as f32,
                    objective: objective + missed,
                    steps: descent.steps,
                };
            }
            let is_first = tolerance.is_infinite();
            tolerance = if !is_first && missed < 0.05 * objective { TOLERANCE } else { ROUGH_TOLERANCE };

            for row in 0..signs.len() {
                if is_working[row] && !has_left[row] && slack(row) < -SPARE_MARGIN {
                    (is_working[row], has_left[row]) = (false, true);
                }
            }
            let room = is_working.iter().filter(|&&is| is).count().max(32);
            outside.retain(|&row| is_first || slack(row) > -SPARE_MARGIN / 3.0);
            for side in [Side::Near, Side::Far] {
                let mut worst: Vec<usize> =
                    outside.iter().copied().filter(|&row| self.sides[row] == side).collect();
                if worst.len() > room {
                    worst
                        .select_nth_unstable_by(room, |&a, &b| slack(b).total_cmp(&slack(a)).then(a.cmp(&b)));
                }
                worst.into_iter().take(room).for_each(|row| is_working[row] = true);
            }

            descent.rows.clear();
            descent.signs.clear();
            for row in (0..signs.len()).filter(|&row| is_working[row]) {
                descent.rows.extend_from_slice(&self.rows[row * weights.len()..][..weights.len()]);
                descent.signs.push(signs[row]);
            }
            objective = descent.run(simd, &mut weights, &mut bias, tolerance);
            respond(simd, self.rows, &weights, &mut responses);
        }
    }

    #[inline(always)]
    fn penalty<S: Simd>(&self, simd: S, weights: &[f32]) -> f64 {
        let mut lengths = 0.0;
        for group in weights.chunks(self.group_length) {
            lengths += f64::from(dot(simd, group, group)).sqrt();
        }
        f64::from(self.lambda) * lengths
    }

    /// A lower bound on the objective, from the slopes of the loss: `pulls` for each row, `gradient` for each weight.
    /// They solve the dual problem once they are scaled so that no group is pulled up by more than λ.
    #[inline(always)]
    fn dual_bound(&self, pulls: &[f64], gradient: &[f32]) -> f64 {
        let upward = |group: &[f32]| group.iter().map(|slope| slope.min(0.0).powi(2)).sum::<f32>();
        let strongest = gradient.chunks(self.group_length).map(upward).fold(0.0, f32::max).sqrt();
        let scale = f64::from(self.lambda / strongest.max(self.lambda));
        pulls.iter().map(|pull| scale * pull.abs()).map(|dual| dual - dual * dual / 4.0).sum()
    }

    /// The proximal step: clips at zero, then shortens each group.
    #[inline(always)]
    fn shrink<S: Simd>(&self, simd: S, weights: &mut [f32], step_size: f32) {
        weights.iter_mut().for_each(|weight| *weight = if *weight > 0.0 { *weight } else { 0.0 });
        for group in weights.chunks_mut(self.group_length) {
            let kept = (1.0 - step_size * self.lambda / dot(simd, group, group).sqrt()).max(0.0);
            group.iter_mut().for_each(|weight| *weight *= kept);
        }
    }
}

/// FISTA with backtracking and restarts, on the working set.
///
/// The bias is always at its best for the weights. That takes the rows' common mean out of the curvature, where it
/// would be by far the largest part.
struct Descent<'a> {
    problem: &'a Hinge<'a>,
    rows: Vec<f32>,
    signs: Vec<f64>,
    step_size: f32,
    steps: usize,
}

impl Descent<'_> {
    /// Returns the objective.
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, weights: &mut Vec<f32>, bias: &mut f64, tolerance: f64) -> f64 {
        let [mut ahead, mut next, mut gradient, mut change] = [(); 4].map(|()| weights.clone());
        let [mut responses, mut responses_ahead, mut responses_next, mut pulls] =
            [(); 4].map(|()| vec![0.0; self.signs.len()]);
        let (mut momentum, mut bound, mut objective) = (1.0f32, 0.0f64, f64::INFINITY);
        for step in 0usize.. {
            if step.is_multiple_of(8 * STEPS_A_CHECK) {
                // Responses are carried along from step to step; this sheds their rounding.
                respond(simd, &self.rows, weights, &mut responses);
                respond(simd, &self.rows, &ahead, &mut responses_ahead);
            }
            *bias = best_bias(&responses_ahead, &self.signs, *bias);
            let loss_ahead = loss(&responses_ahead, &self.signs, *bias);
            gradient.fill(0.0);
            for (index, row) in self.rows.chunks_exact(weights.len()).enumerate() {
                let sign = self.signs[index];
                pulls[index] = -2.0 * sign * (1.0 - sign * (responses_ahead[index] + *bias)).max(0.0);
                if pulls[index] != 0.0 {
                    add_scaled(&mut gradient, pulls[index] as f32, row);
                }
            }
            if step.is_multiple_of(STEPS_A_CHECK) {
                *bias = best_bias(&responses, &self.signs, *bias);
                objective = loss(&responses, &self.signs, *bias) + self.problem.penalty(simd, weights);
                bound = bound.max(self.problem.dual_bound(&pulls, &gradient));
                if objective - bound <= tolerance * objective || step > MOST_STEPS {
                    self.steps += step;
                    break;
                }
            }
            self.step_size = (1.1 * self.step_size).min(1e6);
            loop {
                next.copy_from_slice(&ahead);
                add_scaled(&mut next, -self.step_size, &gradient);
                self.problem.shrink(simd, &mut next, self.step_size);
                change.copy_from_slice(&next);
                add_scaled(&mut change, -1.0, &ahead);
                // The response to the small change keeps digits that the response to the weights would lose.
                respond(simd, &self.rows, &change, &mut responses_next);
                let foreseen: f64 = pulls.iter().zip(&responses_next).map(|(pull, moved)| pull * moved).sum();
                responses_next.iter_mut().zip(&responses_ahead).for_each(|(moved, from)| *moved += from);
                let found =
                    loss(&responses_next, &self.signs, best_bias(&responses_next, &self.signs, *bias));
                let allowed = f64::from(dot(simd, &change, &change) / (2.0 * self.step_size));
                if found - loss_ahead - foreseen <= allowed + 1e-12 * (1.0 + loss_ahead)
                    || self.step_size < 1e-20
                {
                    break;
                }
                self.step_size *= 0.5;
            }
            // From here `gradient` holds the stride from the last weights to the new ones.
            gradient.copy_from_slice(&next);
            add_scaled(&mut gradient, -1.0, weights);
            if dot(simd, &gradient, &change) < 0.0 {
                momentum = 1.0;
            }
            let carried = (momentum - 1.0) / (momentum + 2.0);
            momentum += 1.0;
            ahead.copy_from_slice(&next);
            add_scaled(&mut ahead, carried, &gradient);
            for (ahead, (next, last)) in responses_ahead.iter_mut().zip(responses_next.iter().zip(&responses))
            {
                *ahead = next + f64::from(carried) * (next - last);
            }
            std::mem::swap(weights, &mut next);
            std::mem::swap(&mut responses, &mut responses_next);
        }
        objective
    }
}

#[inline(always)]
fn respond<S: Simd>(simd: S, rows: &[f32], weights: &[f32], responses: &mut [f64]) {
    for (response, row) in responses.iter_mut().zip(rows.chunks_exact(weights.len())) {
        *response = f64::from(dot(simd, row, weights));
    }
}

#[inline(always)]
fn loss(responses: &[f64], signs: &[f64], bias: f64) -> f64 {
    responses
        .iter()
        .zip(signs)
        .map(|(response, sign)| (1.0 - sign * (response + bias)).max(0.0).powi(2))
        .sum()
}

/// The bias with the least loss, by Newton's method within a shrinking bracket.
#[inline(always)]
fn best_bias(responses: &[f64], signs: &[f64], mut bias: f64) -> f64 {
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    for _ in 0..60 {
        let (mut pull, mut count) = (0.0, 0.0);
        for (response, sign) in responses.iter().zip(signs) {
            let slack = (1.0 - sign * (response + bias)).max(0.0);
            pull += sign * slack;
            count += f64::from(slack > 0.0) * sign * sign;
        }
        if pull.abs() < 1e-9 {
            break;
        }
        *(if pull > 0.0 { &mut low } else { &mut high }) = bias;
        bias += pull / count;
        if bias <= low || bias >= high {
            bias = (low + high) / 2.0;
        }
    }
    bias
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use proptest::prelude::*;

    use super::*;

    fn plain_objective(problem: &Hinge, weights: &[f32], bias: f32) -> f64 {
        let cost = |(row, side): (&[f32], &Side)| {
            let f = row.iter().zip(weights).map(|(&x, &w)| f64::from(x) * f64::from(w)).sum::<f64>()
                + f64::from(bias);
            side.sign().abs() * (1.0 - side.sign() * f).max(0.0).powi(2)
        };
        let length = |group: &[f32]| group.iter().map(|&w| f64::from(w).powi(2)).sum::<f64>().sqrt();
        problem.rows.chunks(weights.len()).zip(problem.sides).map(cost).sum::<f64>()
            + f64::from(problem.lambda) * weights.chunks(problem.group_length).map(length).sum::<f64>()
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(64))]

        #[test]
        fn every_start_ends_at_one_objective_that_no_nudge_lowers(
            seed: u64, count in 2..200usize, groups in 1..6usize, group_length in 1..20usize, lambda in 0.05..5.0f32,
        ) {
            let (mut rng, columns) = (Rng::with_seed(seed), groups * group_length);
            let mut sides = vec![Side::Near, Side::Far];
            sides.resize_with(count, || [Side::Near, Side::Far, Side::Far, Side::Ignored][rng.usize(..4)]);
            let rows: Vec<f32> = (0..count * columns)
                .map(|at| rng.f32() * if sides[at / columns] == Side::Far { 1.5 } else { 1.0 })
                .collect();
            let problem = Hinge { rows: &rows, sides: &sides, lambda, group_length };
            let [cold, far] = [0.0, 3.0].map(|weight| problem.solve(vec![weight; columns]));
            let least = plain_objective(&problem, &cold.weights, cold.bias);
            prop_assert!(cold.weights.iter().all(|&weight| weight >= 0.0));
            prop_assert!((cold.objective / least - 1.0).abs() < 1e-4 && (far.objective / least - 1.0).abs() < 1e-3);
            for _ in 0..50 {
                let nudged: Vec<f32> = cold.weights.iter().map(|w| (w + 0.05 * (rng.f32() - 0.5)).max(0.0)).collect();
                prop_assert!(plain_objective(&problem, &nudged, cold.bias + 0.05 * (rng.f32() - 0.5)) > least * 0.999);
            }
        }
    }

    #[test]
    fn two_rows_have_a_known_solution() {
        // Both slacks are 1 − w, so the objective is 2(1 − w)² + λw.
        let problem =
            Hinge { rows: &[1.0, 3.0], sides: &[Side::Near, Side::Far], lambda: 1.0, group_length: 1 };
        let Separator { weights, bias, .. } = problem.solve(vec![0.0]);
        assert!((weights[0] - 0.75).abs() < 1e-3 && (bias + 1.5).abs() < 1e-2, "{weights:?}, {bias}");
    }
}
