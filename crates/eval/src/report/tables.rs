//! The figures as people read them, in a terminal or on the page.

use crate::{Curve, Evaluation, Figure, Outcome, Strangers, Study};
use whatsit_core::methods::Cues;

/// Cells of text, for a terminal or a page.
pub struct Table {
    /// A title for each column.
    pub header: Vec<&'static str>,
    /// Each as long as the header.
    pub rows: Vec<Vec<String>>,
}

/// A heading, and what each item has under it.
type Column<'a, T> = (&'static str, &'a dyn Fn(&T) -> Option<String>);

impl Table {
    /// A column in which no item has anything is left out.
    fn of<T>(items: &[T], columns: &[Column<T>]) -> Self {
        let used: Vec<_> =
            columns.iter().filter(|(_, cell)| items.iter().any(|item| cell(item).is_some())).collect();
        let row = |item: &T| used.iter().map(|(_, cell)| cell(item).unwrap_or("-".into())).collect();
        Self {
            header: used.iter().map(|(heading, _)| *heading).collect(),
            rows: items.iter().map(row).collect(),
        }
    }
}

impl Outcome {
    /// The method, with its cues unless they are the usual ones.
    pub(super) fn title(&self) -> String {
        match self.cues {
            Cues::Both => self.method.into(),
            cues => format!("{} ({})", self.method, super::keyword(cues)),
        }
    }
}

impl Curve {
    /// What a point's `x` is.
    pub(super) fn axis(&self) -> &'static str {
        if self.study == Study::ViewsKept { "Views kept, %" } else { "Categories" }
    }
}

impl Evaluation<'_> {
    /// A line on the dataset, and on what was not used of it.
    pub fn summary(&self) -> String {
        let dataset = self.dataset;
        let (views, objects, categories) =
            (dataset.samples.len(), dataset.objects.len(), dataset.categories.len());
        let asides = [
            (dataset.without_mask, "skipped for want of a mask"),
            (self.unreadable().len(), "unreadable"),
            (self.too_small(), "too small to describe"),
        ];
        let asides =
            asides.into_iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("; {count} {why}"));
        format!("Views: {views}, objects: {objects}, categories: {categories}{}.", asides.collect::<String>())
    }

    /// What the table's column of published figures is, if it has one.
    pub fn paper_note(&self) -> Option<String> {
        let paper = self.paper.filter(|_| self.outcomes.iter().any(|outcome| outcome.paper.is_some()))?;
        Some(format!("The paper's figures are {}.", paper.basis()))
    }

    /// The figures of every experiment that has been run.
    pub fn outcome_table(&self) -> Table {
        let open = |outcome: &Outcome, figure: fn(&Strangers) -> &Figure| {
            Some(figure(outcome.strangers.as_ref()?).to_string())
        };
        let lambdas = |outcome: &Outcome| {
            let values = || outcome.lambdas.iter().copied();
            let (least, most) = (values().reduce(f32::min)?, values().reduce(f32::max)?);
            Some(if least == most { least.to_string() } else { format!("{least} to {most}") })
        };
        Table::of(
            &self.outcomes,
            &[
                ("Protocol", &|outcome| Some(outcome.protocol.to_string())),
                ("Method", &|outcome| Some(outcome.title())),
                ("Trials", &|outcome| Some(outcome.trials.len().to_string())),
                ("Per view, %", &|outcome| Some(outcome.per_view.to_string())),
                ("By vote, %", &|outcome| Some(outcome.by_vote.to_string())),
                ("Paper, %", &|outcome| outcome.paper.map(|figure| format!("{figure:.1}"))),
                ("Strangers named, %", &|outcome| open(outcome, |open| &open.strangers_named)),
                ("Taught right, %", &|outcome| open(outcome, |open| &open.taught_named_right)),
                ("Right at 5%", &|outcome| open(outcome, |open| &open.right_at_5_percent)),
                ("Views kept, %", &|outcome| {
                    outcome.views_kept.as_ref().map(|kept| format!("{:.1}", kept.mean))
                }),
                ("Lambda", &lambdas),
                ("Describe, ms", &|outcome| Some(format!("{:.2}", outcome.describe_ms_per_view))),
                ("Train, s", &|outcome| Some(format!("{:.2}", outcome.train_secs_per_trial))),
                ("Test, ms", &|outcome| Some(format!("{:.3}", outcome.test_ms_per_view))),
            ],
        )
    }

    /// The curves that share a chart, and their table.
    pub fn studies(&self) -> Vec<(&[Curve], Table)> {
        let table = |curves: &[Curve]| {
            let points: Vec<_> = curves
                .iter()
                .flat_map(|curve| curve.points.iter().map(move |point| (curve, point)))
                .collect();
            let is_kept = curves[0].study == Study::ViewsKept;
            Table::of(
                &points,
                &[
                    ("Protocol", &|(curve, _)| Some(curve.protocol.to_string())),
                    (if is_kept { "Method" } else { "Features" }, &|(curve, _)| Some(curve.name.into())),
                    ("Lambda", &|(_, point)| is_kept.then(|| point.lambda.to_string())),
                    (curves[0].axis(), &|(_, point)| Some(format!("{:.*}", usize::from(is_kept), point.x))),
                    ("Per view, %", &|(_, point)| Some(point.per_view.to_string())),
                    ("By vote, %", &|(_, point)| Some(point.by_vote.to_string())),
                ],
            )
        };
        let charts = self.curves.chunk_by(|a, b| (a.study, a.protocol) == (b.study, b.protocol));
        charts.map(|curves| (curves, table(curves))).collect()
    }
}
