//! The report's page. It has no script and asks for no other file.

use std::collections::BTreeSet;
use std::path::Path;

use base64::prelude::*;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Table, charts};
use crate::{Dataset, Evaluation, Level, Outcome, Prediction, Split, Study};
use whatsit_core::describe::Portrait;
use whatsit_rig::formats::png;

const MISTAKES: usize = 5;
const PICTURE_PX: usize = 96;
const MOST_KEY_PICTURES: usize = 10;

/// A whole page about the dataset in `root`.
pub(crate) fn document(root: &Path, content: Markup) -> Markup {
    let name =
        root.canonicalize().ok().and_then(|root| Some(root.file_name()?.to_string_lossy().into_owned()));
    let title = format!("whatsit on {}", name.unwrap_or_else(|| root.display().to_string()));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                (content)
            }
        }
    }
}

pub(super) fn page(evaluation: &Evaluation, seed: u64) -> Markup {
    let content = html! {
        p { (evaluation.summary()) " Seed " (seed) ", whatsit " (env!("CARGO_PKG_VERSION")) "." }
        (table(&evaluation.outcome_table()))
        p.note {
            "Figures are the mean and the standard deviation over the trials. A vote is among an object's "
            "test views. Training is timed for a trial, with any choice of λ; the other times are for a view. "
            (evaluation.paper_note().unwrap_or_default())
        }
        @for (curves, figures) in evaluation.studies() {
            h2 {
                @if curves[0].study == Study::ViewsKept { "Accuracy against the share of views kept" }
                @else { "Feature sets as the categories grow in number" }
                ", " (curves[0].protocol.to_string())
            }
            .row {
                (charts::lines(curves, "Per view, %", |point| &point.per_view))
                (charts::lines(curves, "By vote, %", |point| &point.by_vote))
            }
            details { summary { "The figures" } (table(&figures)) }
        }
        @for experiment in evaluation.experiments {
            h2 { (experiment.protocol.to_string()) }
            @for outcome in evaluation.outcomes.iter().filter(|outcome| outcome.protocol == experiment.protocol) {
                (details(evaluation.dataset, &experiment.splits, outcome))
            }
        }
    };
    document(&evaluation.dataset.root, content)
}

pub(crate) fn table(Table { header, rows }: &Table) -> Markup {
    html! {
        table {
            tr { @for heading in header { th { (heading) } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        }
    }
}

fn details(dataset: &Dataset, splits: &[Split], outcome: &Outcome) -> Markup {
    let mistakes = worst_mistakes(dataset, splits, outcome);
    html! {
        details open {
            summary { (outcome.title()) ": " (outcome.per_view.to_string()) "% per view" }
            h3 { "Confusion" }
            p.note { "A row for each truth, a column for each answer. Point at a cell for its count." }
            (charts::confusion(outcome, dataset.names(outcome.level)))
            @if !mistakes.is_empty() {
                h3 { "Worst mistakes" }
                p.note { "Each view is beside a training view of what it was taken for." }
                .row { @for mistake in mistakes { (mistake) } }
            }
            @if outcome.views_kept.is_some() { (key_views(dataset, splits, outcome)) }
        }
    }
}

/// The wrong answers with the greatest lead over the truth, no two for one object.
fn worst_mistakes(dataset: &Dataset, splits: &[Split], outcome: &Outcome) -> Vec<Markup> {
    let all = splits
        .iter()
        .zip(&outcome.trials)
        .flat_map(|(split, trial)| trial.predictions.iter().map(move |view| (split, view)));
    let mut wrong: Vec<(&Split, &Prediction)> = all.filter(|(_, view)| view.answer != view.truth).collect();
    wrong.sort_by(|a, b| b.1.lead.total_cmp(&a.1.lead));
    let mut shown = BTreeSet::new();
    wrong.retain(|(_, view)| shown.insert(dataset.samples[view.view].object));
    let figure = |(split, &Prediction { view, truth, answer, .. }): (&Split, &Prediction)| {
        let example = split.train.iter().find(|&&other| Some(dataset.label(other, outcome.level)) == answer);
        html! {
            figure.mistake {
                (picture(dataset, view))
                @if let Some(&example) = example { (picture(dataset, example)) }
                figcaption {
                    b { (dataset.objects[dataset.samples[view].object]) }
                    @if truth.is_none() { ", a stranger," }
                    @match answer {
                        Some(answer) => { " as " b { (dataset.names(outcome.level)[answer]) } }
                        None => " without a name",
                    }
                    br;
                    (dataset.source(view))
                }
            }
        }
    };
    wrong.into_iter().take(MISTAKES).map(figure).collect()
}

/// The histogram of all trials, and the first trial's key views of two objects.
fn key_views(dataset: &Dataset, splits: &[Split], outcome: &Outcome) -> Markup {
    let kept: Vec<&[usize]> = outcome.trials.iter().filter_map(|trial| trial.key_views.as_deref()).collect();
    let counts = splits.iter().zip(&kept).flat_map(|(split, kept)| {
        let objects = dataset.grouped(&split.train, Level::Instance).into_iter();
        objects.map(|views| views.iter().filter(|view| kept.binary_search(view).is_ok()).count())
    });
    let mut objects = dataset.grouped(kept[0], Level::Instance);
    objects.sort_by_key(|views| views.len());
    let ends = objects.first().into_iter().chain(objects.iter().skip(1).last());
    html! {
        h3 { "Views kept" }
        (charts::histogram(&counts.collect::<Vec<_>>()))
        @for views in ends {
            figure {
                @for &view in views.iter().take(MOST_KEY_PICTURES) { (picture(dataset, view)) }
                figcaption { b { (dataset.objects[dataset.samples[views[0]].object]) } " keeps " (views.len()) " in the first trial" }
            }
        }
    }
}

fn picture(dataset: &Dataset, view: usize) -> Markup {
    let Ok(loaded) = dataset.samples[view].files.load() else { return html! {} };
    let pixels = Portrait::of(&loaded, PICTURE_PX)
        .on_grey()
        .map(|pixel| pixel.map(|part| (255.0 * part).round() as u8));
    html! {
        img width=(PICTURE_PX) height=(PICTURE_PX) alt=(dataset.source(view)) title=(dataset.source(view))
            src={ "data:image/png;base64," (BASE64_STANDARD.encode(png::encode_rgb(&pixels))) };
    }
}
