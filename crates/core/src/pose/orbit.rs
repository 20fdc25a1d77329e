//! The axis of a platter and its angle in each view of a pass, fitted to all the views at once.

use nalgebra::{DMatrix, DVector, Matrix6x4, Rotation2};
use rayon::prelude::*;

use super::fit::{Fit, Focus};
use super::turn::WORST_MISFIT;
use super::{Axis, Patch, Pose, Turn, wrapped_deg};

const REACH_DEG: f32 = 54.0;
/// Each view is compared with the next, and with those that are nearest these angles from it.
const BASELINES_DEG: [f32; 3] = [20.0, 35.0, 50.0];
/// Neighbouring points share their errors, so a pair of views is worth about this many independent ones.
const WORTH_POINTS: f32 = 60.0;
/// With less of a turn than this, a wrong axis and wrong angles can fit as well as the right ones.
const LEAST_ARC_DEG: f32 = 80.0;

/// What is known of the angles before the pictures are looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    /// Ticks are the degrees that a motor was asked for.
    Motor,
    /// Ticks are time, and the platter may or may not turn steadily.
    Time,
    /// There are no ticks.
    None,
}

/// One view of a pass.
pub struct Stop<'a> {
    /// The view, ready to be fitted.
    pub patch: &'a Patch,
    /// Since the view before, if that is known.
    pub ticks: Option<f32>,
}

/// The platter's axis, and its angle at each stop.
#[derive(Clone)]
pub struct Orbit {
    /// What the platter turns about.
    pub axis: Axis,
    /// For each stop. `None` where the views cannot tell.
    pub angles_deg: Vec<Option<f32>>,
    /// The pictures contradict the motor.
    pub has_slipped: bool,
    /// The pictures show a turn.
    pub is_seen: bool,
}

/// From one stop to the next.
#[derive(Clone, Copy)]
struct Step {
    angle_deg: Option<f32>,
    /// The ticks, if the angle is taken to follow them.
    ticks: Option<f32>,
}

struct Bundle<'a> {
    stops: &'a [Stop<'a>],
    steps: &'a [Step],
    guess: Axis,
    axis: Axis,
    angles_deg: Vec<f32>,
    degrees_a_tick: f32,
    /// How closely a step follows its ticks. `None` holds the angles as they are.
    slack_deg: Option<f32>,
}

impl Orbit {
    /// Finds the axis and the angles under which the views agree, starting from `guess`.
    pub fn fit(stops: &[Stop], guess: &Axis, clock: Clock) -> Self {
        let seen_step = |pair: &[Stop]| {
            let is_in_reach =
                clock != Clock::Motor || pair[1].ticks.is_none_or(|degrees| degrees.abs() < REACH_DEG - 6.0);
            is_in_reach.then(|| Turn::between(pair[0].patch, pair[1].patch, guess, REACH_DEG).angle_deg())?
        };
        let seen_deg: Vec<Option<f32>> = stops.par_windows(2).map(seen_step).collect();
        let is_seen = seen_deg.iter().flatten().any(|angle_deg| angle_deg.abs() > 0.5);
        let ticks = || stops.iter().skip(1).map(|stop| stop.ticks.filter(|_| clock != Clock::None));
        let rate = steady_rate(&seen_deg, ticks());

        // An angle that is far from its ticks' is a slip. Otherwise the ticks are the better start.
        let step = |(seen_deg, ticks): (&Option<f32>, Option<f32>)| match (*seen_deg, ticks.zip(rate)) {
            (seen_deg, Some((ticks, rate)))
                if seen_deg.is_none_or(|seen_deg| is_near(seen_deg, ticks * rate)) =>
            {
                Step { angle_deg: Some(ticks * rate), ticks: Some(ticks) }
            }
            (angle_deg, _) => Step { angle_deg, ticks: None },
        };
        let steps: Vec<Step> = seen_deg.iter().zip(ticks()).map(step).collect();
        let slack_deg = if clock == Clock::Motor { 0.1 } else { 1.0 };
        let (free, free_misfit) = Self::solve(stops, &steps, guess, rate, Some(slack_deg));
        if clock != Clock::Motor {
            return Self { is_seen, ..free };
        }
        // A stepper is far more exact than any picture, so its word stands unless the pictures say otherwise.
        let ordered =
            |(ticks, seen_deg): (Option<f32>, &Option<f32>)| Step { angle_deg: ticks.or(*seen_deg), ticks };
        let (exact, exact_misfit) = Self::solve(
            stops,
            &ticks().zip(&seen_deg).map(ordered).collect::<Vec<_>>(),
            guess,
            Some(1.0),
            None,
        );
        let has_slipped = is_seen && free_misfit < 0.96 * exact_misfit && free.known() >= exact.known();
        Self { is_seen, has_slipped, ..if has_slipped { free } else { exact } }
    }

    fn known(&self) -> usize {
        self.angles_deg.iter().flatten().count()
    }

    /// Fits the longest run of stops whose steps are all known. Also gives the mean misfit.
    fn solve(
        stops: &[Stop],
        steps: &[Step],
        guess: &Axis,
        rate: Option<f32>,
        slack_deg: Option<f32>,
    ) -> (Self, f32) {
        let mut orbit =
            Self { axis: *guess, angles_deg: vec![None; stops.len()], has_slipped: false, is_seen: false };
        let runs = steps
            .split(|step| step.angle_deg.is_none())
            .scan(0, |next, run| Some((std::mem::replace(next, *next + run.len() + 1), run)));
        let Some((first, steps)) = runs.max_by_key(|(_, run)| run.len()).filter(|(_, run)| run.len() >= 2)
        else {
            return (orbit, 1.0);
        };
        let sums_deg = steps.iter().scan(0.0, |sum_deg, step| {
            *sum_deg += step.angle_deg?;
            Some(*sum_deg)
        });
        let mut bundle = Bundle {
            stops: &stops[first..=first + steps.len()],
            steps,
            guess: *guess,
            axis: *guess,
            angles_deg: [0.0].into_iter().chain(sums_deg).collect(),
            degrees_a_tick: rate.unwrap_or(0.0),
            slack_deg,
        };
        for (focus, rounds) in [(Focus::ROUGH, 5), (Focus::QUICK, 5), (Focus::FINE, 3)] {
            let pairs = bundle.pairs(focus);
            (0..rounds).for_each(|_| bundle.improve(&pairs, focus));
        }
        let pairs = bundle.pairs(Focus::ROUGH);
        let misfits: Vec<f32> =
            pairs.par_iter().map(|&(pair, _)| bundle.fit(pair, 0.0, Focus::QUICK).misfit()).collect();
        let sound = bundle.agreeing(&pairs, &misfits);
        let arc_deg = sound.iter().flat_map(|&a| sound.iter().map(move |&b| (a, b)));
        let arc_deg = arc_deg.map(|(a, b)| bundle.angles_deg[a] - bundle.angles_deg[b]).fold(0.0, f32::max);
        if arc_deg >= LEAST_ARC_DEG && sound.len() >= 3 {
            orbit.axis = bundle.axis;
            sound.iter().for_each(|&stop| {
                orbit.angles_deg[first + stop] = Some(bundle.angles_deg[stop].rem_euclid(360.0))
            });
        }
        (orbit, misfits.iter().sum::<f32>() / misfits.len() as f32)
    }
}

fn is_near(seen_deg: f32, expected_deg: f32) -> bool {
    (seen_deg - expected_deg).abs() < 3.0 + 0.15 * expected_deg.abs()
}

/// The degrees for each tick, if enough steps were seen and nearly all agree on that.
fn steady_rate(seen_deg: &[Option<f32>], ticks: impl Iterator<Item = Option<f32>>) -> Option<f32> {
    let mut known: Vec<(f32, f32)> =
        seen_deg.iter().zip(ticks).filter_map(|(&seen_deg, ticks)| seen_deg.zip(ticks)).collect();
    known.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    let (all, &(middle_deg, middle_ticks)) = (known.len(), known.get(known.len() / 2)?);
    known.retain(|&(seen_deg, ticks)| is_near(seen_deg, ticks * middle_deg / middle_ticks));
    let (sum_deg, sum_ticks) =
        known.iter().fold((0.0, 0.0), |sums, (seen_deg, ticks)| (sums.0 + seen_deg, sums.1 + ticks));
    (known.len() >= 3.max(seen_deg.len() / 3) && 5 * known.len() >= 4 * all).then_some(sum_deg / sum_ticks)
}

impl Bundle<'_> {
    fn view(&self, stop: usize, further_deg: f32) -> (&Patch, Pose) {
        (self.stops[stop].patch, self.axis.camera_from_object(self.angles_deg[stop] + further_deg))
    }

    fn fit(&self, [a, b]: [usize; 2], further_deg: f32, focus: Focus) -> Fit {
        Fit::on_platter(self.view(a, 0.0), self.view(b, further_deg), focus)
    }

    /// The stops to compare, and whether their pictures tell their angle. Noise alone would seem to, and drift.
    fn pairs(&self, focus: Focus) -> Vec<([usize; 2], bool)> {
        let count = self.stops.len();
        let nearest = |a: usize, baseline_deg: f32| {
            let error_deg =
                |b: usize| wrapped_deg(self.angles_deg[b] - self.angles_deg[a] - baseline_deg).abs();
            let b = (0..count).min_by(|&b, &c| error_deg(b).total_cmp(&error_deg(c)))?;
            (a != b && error_deg(b) < 15.0).then_some([a.min(b), a.max(b)])
        };
        let across = (0..count)
            .flat_map(|a| BASELINES_DEG.into_iter().filter_map(move |baseline_deg| nearest(a, baseline_deg)));
        let mut pairs: Vec<[usize; 2]> = (1..count).map(|b| [b - 1, b]).chain(across).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let tells = |pair: [usize; 2]| {
            let here = self.fit(pair, 0.0, focus);
            [-12.0, 12.0].iter().any(|&further_deg| here.beats(&self.fit(pair, further_deg, focus)))
        };
        pairs.into_par_iter().map(|pair| (pair, self.slack_deg.is_some() && tells(pair))).collect()
    }

    /// One step of Gauss and Newton. The unknowns are the angles, the axis's x and y, and the rate.
    fn improve(&mut self, pairs: &[([usize; 2], bool)], focus: Focus) {
        let count = self.stops.len();
        let (x, y, rate) = (count, count + 1, count + 2);
        let (mut curvature, mut gradient) =
            (DMatrix::<f64>::zeros(count + 3, count + 3), DVector::<f64>::zeros(count + 3));
        let fits: Vec<Fit> = pairs.par_iter().map(|&(pair, _)| self.fit(pair, 0.0, focus)).collect();
        for (&([a, b], tells), fit) in pairs.iter().zip(fits) {
            let unturn = |stop: usize| Rotation2::new(-self.angles_deg[stop].to_radians()).into_inner();
            let mut chain = Matrix6x4::zeros();
            (chain[(2, 0)], chain[(2, 1)]) =
                if tells { (-1f32.to_radians(), 1f32.to_radians()) } else { (0.0, 0.0) };
            chain.fixed_view_mut::<2, 2>(3, 2).copy_from(&(unturn(b) - unturn(a)));
            let worth = WORTH_POINTS / fit.tried.max(1.0);
            let (block, slope) =
                (chain.tr_mul(&fit.curvature) * chain * worth, chain.tr_mul(&fit.gradient) * worth);
            for (i, row) in [a, b, x, y].into_iter().enumerate() {
                gradient[row] += f64::from(slope[i]);
                [a, b, x, y]
                    .into_iter()
                    .enumerate()
                    .for_each(|(j, column)| curvature[(row, column)] += f64::from(block[(i, j)]));
            }
        }
        let mut hold = |terms: &[(usize, f32)], residual: f32, deviation: f32| {
            for &(row, slope) in terms {
                gradient[row] += f64::from(slope * residual / deviation.powi(2));
                terms.iter().for_each(|&(column, other)| {
                    curvature[(row, column)] += f64::from(slope * other / deviation.powi(2))
                });
            }
        };
        let drift_m = self.guess.camera_from_platter.inv_mul(&self.axis.camera_from_platter).translation;
        hold(&[(x, 1.0)], drift_m.x, self.guess.error_m);
        hold(&[(y, 1.0)], drift_m.y, self.guess.error_m);
        hold(&[(0, 1.0)], 0.0, 1e-3);
        hold(&[(rate, 1.0)], 0.0, 0.05 * self.degrees_a_tick.abs() + 1e-3);
        for (a, step) in self.steps.iter().enumerate() {
            let now_deg = self.angles_deg[a + 1] - self.angles_deg[a];
            match (self.slack_deg, step.ticks) {
                (Some(slack_deg), Some(ticks)) => hold(
                    &[(a, -1.0), (a + 1, 1.0), (rate, -ticks)],
                    now_deg - self.degrees_a_tick * ticks,
                    slack_deg,
                ),
                _ => hold(&[(a, -1.0), (a + 1, 1.0)], now_deg - step.angle_deg.unwrap_or(now_deg), 3.0),
            }
        }
        let Some(change) = curvature.cholesky().map(|factors| factors.solve(&-gradient).cast::<f32>()) else {
            return;
        };
        if self.slack_deg.is_some() {
            self.angles_deg.iter_mut().zip(&change).for_each(|(angle_deg, change)| *angle_deg += change);
            self.degrees_a_tick += change[rate];
        }
        self.axis.camera_from_platter *= Pose::translation(change[x], change[y], 0.0);
    }

    /// The largest group of stops that are linked by pairs that fit. An object that has slid splits a pass in two.
    fn agreeing(&self, pairs: &[([usize; 2], bool)], misfits: &[f32]) -> Vec<usize> {
        let baseline_deg = |[a, b]: [usize; 2]| wrapped_deg(self.angles_deg[a] - self.angles_deg[b]).abs();
        let mut groups: Vec<usize> = (0..self.stops.len()).collect();
        // The platter's marks do not slide with the object.
        let of_object = |&([a, b], _): &([usize; 2], bool)| {
            Fit::of(self.view(a, 0.0), self.view(b, 0.0), Focus::QUICK).misfit()
        };
        let object_misfits: Vec<f32> = pairs.par_iter().map(of_object).collect();
        for ((&(pair, _), &misfit), &object_misfit) in pairs.iter().zip(misfits).zip(&object_misfits) {
            // Views fit less well the further apart they are.
            let alike = pairs
                .iter()
                .zip(&object_misfits)
                .filter(|((other, _), _)| (baseline_deg(*other) - baseline_deg(pair)).abs() < 8.0);
            let mut alike: Vec<f32> = alike.map(|(_, &misfit)| misfit).collect();
            alike.sort_by(f32::total_cmp);
            if misfit < WORST_MISFIT && object_misfit < (1.5 * alike[alike.len() / 2] + 0.05).min(0.75) {
                let [kept, joined] = pair.map(|stop| groups[stop]);
                groups.iter_mut().filter(|group| **group == joined).for_each(|group| *group = kept);
            }
        }
        let members =
            |group: usize| (0..groups.len()).filter(|&stop| groups[stop] == group).collect::<Vec<_>>();
        (0..groups.len()).map(members).max_by_key(Vec::len).unwrap_or_default()
    }
}
