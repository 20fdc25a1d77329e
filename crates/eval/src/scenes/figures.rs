//! The figures of a set of scenes. They are those of `benches/peers/score_scenes.py`, to the digit.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Case, Judged, Role, SceneSet, Verdict};
use crate::Table;

/// Shares are in percent, and all but `objects` have one decimal.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    /// How many the frames show.
    pub objects: usize,
    /// The objects that pair with a segment.
    pub found: f64,
    /// The segments that pair with no object.
    pub extra_per_frame: f64,
    /// The taught objects that are found and are their own first candidate, named or not.
    pub first_right: f64,
    /// The taught objects that are found and named right.
    pub named_right: f64,
    /// Of all names given, those on scraps too, the wrong ones.
    pub wrong_of_names: f64,
    /// The strangers that got a name. `None` if every object is taught.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strangers_named: Option<f64>,
    /// Likewise for the twins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twins_named: Option<f64>,
    /// How many cases have each verdict.
    #[serde(skip)]
    pub counts: BTreeMap<Verdict, usize>,
}

impl Figures {
    /// Sums up the frames of `set`.
    pub fn of(set: &SceneSet, frames: &[Judged]) -> Self {
        let cases = || frames.iter().flat_map(|frame| &frame.cases);
        let count = |is_counted: &dyn Fn(&Case) -> bool| cases().filter(|case| is_counted(case)).count();
        let counts: BTreeMap<Verdict, usize> =
            Verdict::ALL.map(|(verdict, ..)| (verdict, count(&|case| case.verdict == verdict))).into();
        let share_of = |role: Role, is_counted: &dyn Fn(&Case) -> bool| {
            let has_role = |case: &Case| case.role == Some(role);
            percent(count(&|case| has_role(case) && is_counted(case)), count(&has_role))
        };
        let has_name = |case: &Case| case.name().is_some();
        let (objects, names) = (count(&|case| case.truth.is_some()), count(&has_name));
        let has_untaught = set.objects.values().any(|object| object.role != Role::Taught);
        Self {
            objects,
            found: percent(count(&|case| case.truth.is_some() && case.segment.is_some()), objects),
            extra_per_frame: to_one_decimal(counts[&Verdict::Scrap] as f64 / frames.len().max(1) as f64),
            first_right: share_of(Role::Taught, &|case| case.first() == case.truth.as_ref()),
            named_right: share_of(Role::Taught, &|case| case.verdict == Verdict::Right),
            wrong_of_names: percent(names - counts[&Verdict::Right], names),
            strangers_named: has_untaught.then(|| share_of(Role::Stranger, &has_name)),
            twins_named: has_untaught.then(|| share_of(Role::Twin, &has_name)),
            counts,
        }
    }

    /// The figures, and the counts of the verdicts: a row of each.
    pub fn tables(&self) -> [Table; 2] {
        let share = |figure: f64| Some(format!("{figure:.1}%"));
        let figures = [
            ("Objects", Some(self.objects.to_string())),
            ("Found", share(self.found)),
            ("Scraps a frame", Some(format!("{:.1}", self.extra_per_frame))),
            ("First right", share(self.first_right)),
            ("Named right", share(self.named_right)),
            ("Wrong of names", share(self.wrong_of_names)),
            ("Strangers named", self.strangers_named.and_then(share)),
            ("Twins named", self.twins_named.and_then(share)),
        ];
        let counts = self.counts.iter().map(|(verdict, count)| (verdict.name(), count.to_string()));
        let figures = figures.into_iter().filter_map(|(heading, cell)| Some((heading, cell?)));
        [figures.unzip(), counts.unzip()].map(|(header, row)| Table { header, rows: vec![row] })
    }
}

fn percent(part: usize, whole: usize) -> f64 {
    to_one_decimal((100 * part) as f64 / whole.max(1) as f64)
}

/// Printing rounds the exact value, and a tie to the even digit, as Python does. Multiplying by ten would not.
fn to_one_decimal(value: f64) -> f64 {
    format!("{value:.1}").parse().expect("a printed number parses")
}

#[test]
fn shares_are_rounded_as_python_rounds_them() {
    assert_eq!([percent(1, 16), percent(3, 16), percent(7, 2000), percent(0, 0)], [6.2, 18.8, 0.3, 0.0]);
}
