//! The figures, the splits and every prediction, for other programs.

use std::io::{self, Write};

use serde::Serialize;

use super::keyword;
use crate::{Curve, Dataset, Evaluation, Experiment, Figure, Level, Outcome, Prediction, Trial};
use whatsit_rig::formats::spreadsheet::text_cell;

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The mean and the deviation.
fn cells(figure: Option<&Figure>) -> [String; 2] {
    [or_empty(figure.map(|figure| figure.mean)), or_empty(figure.and_then(|figure| figure.deviation))]
}

fn write_csv(file: impl Write, header: &str, rows: impl Iterator<Item = Vec<String>>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(file);
    writer.write_record(header.split(','))?;
    for row in rows {
        writer.write_record(row)?;
    }
    writer.flush()
}

fn heading(outcome: &Outcome) -> [String; 3] {
    [outcome.protocol.to_string(), outcome.method.into(), keyword(outcome.cues)]
}

pub(super) fn results(evaluation: &Evaluation, file: impl Write) -> io::Result<()> {
    let row = |outcome: &Outcome| {
        let strangers = outcome.strangers.as_ref();
        let figures = [
            Some(&outcome.per_view),
            Some(&outcome.by_vote),
            strangers.map(|open| &open.strangers_named),
            strangers.map(|open| &open.taught_named_right),
            strangers.map(|open| &open.right_at_5_percent),
            outcome.views_kept.as_ref(),
        ];
        let times = [outcome.describe_ms_per_view, outcome.train_secs_per_trial, outcome.test_ms_per_view];
        [
            &heading(outcome)[..],
            &[outcome.trials.len().to_string()],
            figures.map(cells).as_flattened(),
            &times.map(|time| format!("{time:.4}")),
        ]
        .concat()
    };
    let figures =
        ["per_view", "by_vote", "strangers_named", "taught_named_right", "right_at_5_percent", "views_kept"];
    let figures = figures.map(|name| format!("{name},{name}_deviation")).join(",");
    let header = format!(
        "protocol,method,cues,trials,{figures},describe_ms_per_view,train_secs_per_trial,test_ms_per_view"
    );
    write_csv(file, &header, evaluation.outcomes.iter().map(row))
}

pub(super) fn curves(evaluation: &Evaluation, file: impl Write) -> io::Result<()> {
    let rows = evaluation.curves.iter().flat_map(|curve| {
        curve.points.iter().map(|point| {
            let place = [
                keyword(curve.study),
                curve.protocol.to_string(),
                curve.name.into(),
                point.lambda.to_string(),
                point.x.to_string(),
            ];
            [&place[..], &cells(Some(&point.per_view)), &cells(Some(&point.by_vote))].concat()
        })
    });
    write_csv(
        file,
        "study,protocol,name,lambda,x,per_view,per_view_deviation,by_vote,by_vote_deviation",
        rows,
    )
}

pub(super) fn splits(evaluation: &Evaluation, file: impl Write) -> io::Result<()> {
    let trials = evaluation.experiments.iter().flat_map(|Experiment { protocol, splits }| {
        (1..).zip(splits).flat_map(move |(trial, split): (usize, _)| {
            [("train", &split.train), ("test", &split.test)]
                .map(|(role, views)| (protocol, trial, role, views))
        })
    });
    let rows = trials.flat_map(|(protocol, trial, role, views)| {
        views.iter().map(move |&view| {
            vec![
                protocol.to_string(),
                trial.to_string(),
                role.into(),
                text_cell(&evaluation.dataset.source(view)),
            ]
        })
    });
    write_csv(file, "protocol,trial,role,source", rows)
}

#[derive(Serialize)]
struct Answer<'a> {
    trial: usize,
    view: usize,
    truth: Option<&'a str>,
    answer: Option<&'a str>,
    score: Option<f32>,
}

fn answers<'a>(dataset: &'a Dataset, outcome: &'a Outcome) -> impl Iterator<Item = Answer<'a>> {
    let name = |label: Option<usize>| label.map(|label| dataset.names(outcome.level)[label].as_str());
    (1..).zip(&outcome.trials).flat_map(move |(trial, Trial { predictions, .. })| {
        predictions.iter().map(move |&Prediction { view, truth, answer, first, .. }| Answer {
            trial,
            view,
            truth: name(truth),
            answer: name(answer),
            score: first.map(|(_, score)| score),
        })
    })
}

pub(super) fn predictions(evaluation: &Evaluation, file: impl Write) -> io::Result<()> {
    let rows = evaluation.outcomes.iter().flat_map(|outcome| {
        answers(evaluation.dataset, outcome).map(|Answer { trial, view, truth, answer, score }| {
            let source = text_cell(&evaluation.dataset.source(view));
            let rest = [
                trial.to_string(),
                source,
                or_empty(truth.map(text_cell)),
                or_empty(answer.map(text_cell)),
                or_empty(score),
            ];
            [&heading(outcome)[..], &rest].concat()
        })
    });
    write_csv(file, "protocol,method,cues,trial,source,truth,answer,score", rows)
}

#[derive(Serialize)]
struct ViewRecord<'a> {
    source: String,
    object: &'a str,
    category: &'a str,
    video: u32,
    frame: u32,
}

fn view_records(dataset: &Dataset) -> impl Iterator<Item = ViewRecord<'_>> {
    dataset.samples.iter().enumerate().map(|(view, sample)| ViewRecord {
        source: dataset.source(view),
        object: &dataset.objects[sample.object],
        category: &dataset.categories[dataset.label(view, Level::Category)],
        video: sample.video,
        frame: sample.frame,
    })
}

pub(super) fn views(dataset: &Dataset, file: impl Write) -> io::Result<()> {
    let row = |ViewRecord { source, object, category, video, frame }| {
        vec![text_cell(&source), text_cell(object), text_cell(category), video.to_string(), frame.to_string()]
    };
    write_csv(file, "source,object,category,video,frame", view_records(dataset).map(row))
}

/// A view is a number, which counts `views` from 0.
#[derive(Serialize)]
struct Everything<'a> {
    whatsit: &'static str,
    seed: u64,
    without_mask: usize,
    too_small: usize,
    views: Vec<ViewRecord<'a>>,
    experiments: &'a [Experiment],
    results: Vec<Detailed<'a>>,
    curves: &'a [Curve],
}

#[derive(Serialize)]
struct Detailed<'a> {
    #[serde(flatten)]
    outcome: &'a Outcome,
    /// Of each trial.
    key_views: Option<Vec<&'a Vec<usize>>>,
    predictions: Vec<Answer<'a>>,
}

pub(super) fn json(evaluation: &Evaluation, seed: u64, file: impl Write) -> io::Result<()> {
    let Evaluation { dataset, experiments, outcomes, curves, .. } = evaluation;
    let results = outcomes.iter().map(|outcome| Detailed {
        outcome,
        key_views: outcome.trials.iter().map(|trial| trial.key_views.as_ref()).collect(),
        predictions: answers(dataset, outcome).collect(),
    });
    let everything = Everything {
        whatsit: env!("CARGO_PKG_VERSION"),
        seed,
        without_mask: dataset.without_mask,
        too_small: evaluation.too_small(),
        views: view_records(dataset).collect(),
        experiments,
        results: results.collect(),
        curves,
    };
    Ok(serde_json::to_writer(file, &everything)?)
}
