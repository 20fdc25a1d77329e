//! From predictions to percentages.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Prediction;

/// A percentage over the trials.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Figure {
    /// From 0 to 100.
    pub mean: f64,
    /// The sample standard deviation, which a single trial does not have.
    pub deviation: Option<f64>,
    /// Each trial's own percentage.
    pub trials: Vec<f64>,
}

impl FromIterator<f64> for Figure {
    fn from_iter<I: IntoIterator<Item = f64>>(trials: I) -> Self {
        let trials = Vec::from_iter(trials);
        let mean = trials.iter().sum::<f64>() / trials.len() as f64;
        let squares: f64 = trials.iter().map(|trial| (trial - mean).powi(2)).sum();
        Self {
            mean,
            deviation: (trials.len() > 1).then(|| (squares / (trials.len() - 1) as f64).sqrt()),
            trials,
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.1}", self.mean)?;
        self.deviation.map_or(Ok(()), |deviation| write!(formatter, " ± {deviation:.1}"))
    }
}

/// The share that is true; zero of none.
fn percent(outcomes: impl Iterator<Item = bool>) -> f64 {
    let (hits, count) = outcomes.fold((0, 0), |(hits, count), is_hit| (hits + u32::from(is_hit), count + 1));
    100.0 * f64::from(hits) / f64::from(count.max(1))
}

pub(super) fn per_view(predictions: &[Prediction]) -> f64 {
    percent(predictions.iter().map(|prediction| prediction.answer == prediction.truth))
}

/// The share of objects whose test views vote for the truth. The higher summed score breaks a tie.
pub(super) fn by_vote(predictions: &[Prediction], object_of: impl Fn(usize) -> usize) -> f64 {
    percent(predictions.chunk_by(|a, b| object_of(a.view) == object_of(b.view)).map(|views| {
        let mut tally = BTreeMap::<Option<usize>, (usize, f32)>::new();
        for &(label, score) in views.iter().flat_map(|view| &view.ballots) {
            let (votes, summed) = tally.entry(label).or_default();
            (*votes, *summed) = (*votes + 1, *summed + score);
        }
        let winner = tally.into_iter().max_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        winner.and_then(|(label, _)| label) == views[0].truth
    }))
}

/// How well a method tells strangers.
#[derive(Clone, Debug, Serialize)]
pub struct Strangers {
    /// The views of untaught objects that get a name.
    pub strangers_named: Figure,
    /// The views of taught objects that get their own.
    pub taught_named_right: Figure,
    /// The same under the lowest limit on the score that names no more than 5% of the test's strangers. That is a
    /// point on the ROC curve, and compares methods that have no limit of their own.
    pub right_at_5_percent: Figure,
}

impl Strangers {
    pub(super) fn of(trials: &[&[Prediction]]) -> Self {
        fn views(trial: &[Prediction], are_taught: bool) -> impl Iterator<Item = &Prediction> {
            trial.iter().filter(move |view| view.truth.is_some() == are_taught)
        }
        let right_at_5_percent = |trial: &[Prediction]| {
            let mut scores: Vec<f32> =
                views(trial, false).map(|view| view.first.map_or(f32::MIN, |first| first.1)).collect();
            scores.sort_by(|a, b| b.total_cmp(a));
            let limit = scores.get(scores.len() / 20).copied().unwrap_or(f32::MIN);
            percent(views(trial, true).map(|view| {
                view.first.is_some_and(|(label, score)| Some(label) == view.truth && score > limit)
            }))
        };
        let each = |figure: &dyn Fn(&[Prediction]) -> f64| trials.iter().map(|trial| figure(trial)).collect();
        Self {
            strangers_named: each(&|trial| percent(views(trial, false).map(|view| view.answer.is_some()))),
            taught_named_right: each(&|trial| {
                percent(views(trial, true).map(|view| view.answer == view.truth))
            }),
            right_at_5_percent: each(&right_at_5_percent),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(view: usize, truth: Option<usize>, label: usize, score: f32) -> Prediction {
        let (answer, first) = (Some(label), Some((label, score)));
        Prediction { view, truth, answer, first, lead: 0.0, ballots: vec![(answer, score)] }
    }

    #[test]
    fn a_vote_goes_to_the_most_views_and_then_to_the_higher_score() {
        let outvoted = [said(0, Some(0), 0, 9.0), said(1, Some(0), 1, 0.1), said(2, Some(0), 1, 0.1)];
        let tied = [said(10, Some(0), 0, -1.0), said(11, Some(0), 1, -2.0)];
        let all = [&outvoted[..], &tied].concat();
        assert_eq!((per_view(&all), by_vote(&all, |view| view / 10)), (40.0, 50.0));
        assert_eq!(Figure::from_iter([1.0, 2.0, 6.0]).to_string(), "3.0 ± 2.6");
    }

    #[test]
    fn the_limit_lets_one_stranger_in_twenty_through() {
        let strangers = (0..20).map(|view| said(view, None, 0, view as f32));
        let taught = [(0, 18.5), (0, 18.0), (1, 30.0), (0, 30.0)]
            .map(|(label, score)| said(20, Some(0), label, score));
        let figures = Strangers::of(&[&strangers.chain(taught).collect::<Vec<_>>()]);
        let means = [figures.strangers_named, figures.taught_named_right, figures.right_at_5_percent]
            .map(|figure| figure.mean);
        assert_eq!(means, [100.0, 75.0, 50.0]);
    }
}
