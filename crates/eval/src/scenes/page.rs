//! The report on a set of scenes: every frame, with what went wrong in it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use maud::{Markup, html};
use whatsit_core::frame::{Mask, RgbImage};
use whatsit_core::name::Name;
use whatsit_core::recognise::Answer;
use whatsit_rig::drawing::{self, Colour, Mark};

use super::{Case, Figures, Judged, SceneSet, Verdict};
use crate::report::page::{document, table};
use crate::report::write;
use crate::{Error, Table};

/// Writes `index.html` and `results.json` into the folder that [`SceneSet::judge`] has drawn the frames in.
/// `summary` says what was run.
pub fn write_report(folder: &Path, set: &SceneSet, frames: &[Judged], summary: &str) -> Result<(), Error> {
    let figures = Figures::of(set, frames);
    let page = document(&set.root, body(&figures, frames, summary));
    write(folder, "index.html", |file| file.write_all(page.into_string().as_bytes()))?;
    let results = serde_json::json!({"figures": figures, "counts": figures.counts, "frames": frames});
    write(folder, "results.json", |file| Ok(serde_json::to_writer(file, &results)?))
}

/// The frame with every segment, and with the true outline of each object that was not found.
pub(super) fn picture(rgb: &RgbImage, judged: &Judged, masks: &[Mask], answer: &Answer) -> RgbImage {
    let mark = |(index, case): (usize, &Case)| Mark {
        mask: match case.segment {
            Some(segment) => answer.labels.map(|&label| label == segment),
            None => masks[index].clone(),
        },
        caption: caption(case),
        colour: colour(case.verdict),
    };
    drawing::draw(rgb, &judged.cases.iter().enumerate().map(mark).collect::<Vec<_>>())
}

fn colour(verdict: Verdict) -> Colour {
    match verdict {
        Verdict::Right | Verdict::Refused => drawing::GREEN,
        Verdict::Unnamed => drawing::YELLOW,
        Verdict::Misnamed => drawing::RED,
        Verdict::Missed | Verdict::Split | Verdict::Merged | Verdict::Misshapen => drawing::BLUE,
        Verdict::Scrap => drawing::PINK,
    }
}

fn caption(case: &Case) -> String {
    let (truth, name) = (text(case.truth.as_ref()), text(case.name()));
    let number = case.segment.unwrap_or_default();
    match case.verdict {
        Verdict::Right => format!("{number} {name}"),
        Verdict::Refused | Verdict::Unnamed => format!("{number} ({truth})"),
        Verdict::Misnamed => format!("{number} {name} ({truth})"),
        Verdict::Scrap => format!("{number} {name}").trim_end().into(),
        not_found => format!("{}: {truth}", not_found.name()),
    }
}

fn text(name: Option<&Name>) -> &str {
    name.map_or("", Name::as_str)
}

fn body(figures: &Figures, frames: &[Judged], summary: &str) -> Markup {
    let [overall, _] = figures.tables();
    html! {
        p { (summary) }
        (table(&overall))
        h2 { "Verdicts" }
        table.words {
            @for (verdict, _, meaning) in Verdict::ALL {
                tr { td { (badge(verdict)) } td { (figures.counts[&verdict]) } td { (meaning) } }
            }
        }
        p.note {
            "An object is found if its box and a segment's overlap by half of their union. In the pictures a segment "
            "has its number and the name that it got, and the truth is in brackets. Blue outlines are the true ones."
        }
        details { summary { "By object" } (table(&by_object(frames))) }
        @for frame in frames { (section(frame)) }
    }
}

fn badge(verdict: Verdict) -> Markup {
    let [red, green, blue] = colour(verdict);
    html! { span.badge style={ "background: rgb(" (red) " " (green) " " (blue) ")" } { (verdict.name()) } }
}

/// How often each object had each verdict.
fn by_object(frames: &[Judged]) -> Table {
    let mut verdicts = BTreeMap::<&Name, Vec<Verdict>>::new();
    for case in frames.iter().flat_map(|frame| &frame.cases) {
        if let Some(truth) = &case.truth {
            verdicts.entry(truth).or_default().push(case.verdict);
        }
    }
    let columns = || Verdict::ALL.into_iter().filter(|&(verdict, ..)| verdict != Verdict::Scrap);
    let row = |(name, verdicts): (&Name, Vec<Verdict>)| {
        let counts =
            columns().map(|(column, ..)| verdicts.iter().filter(|&&verdict| verdict == column).count());
        let cells = counts.map(|count| if count == 0 { String::new() } else { count.to_string() });
        [name.to_string(), verdicts.len().to_string()].into_iter().chain(cells).collect()
    };
    Table {
        header: ["object", "shown"].into_iter().chain(columns().map(|(_, name, _)| name)).collect(),
        rows: verdicts.into_iter().map(row).collect(),
    }
}

fn section(frame: &Judged) -> Markup {
    let is_fault = |case: &&Case| !matches!(case.verdict, Verdict::Right | Verdict::Refused);
    let mut faults: Vec<&Case> = frame.cases.iter().filter(is_fault).collect();
    faults.sort_by_key(|case| (case.verdict, case.segment));
    let count = |verdict: Verdict| frame.cases.iter().filter(|case| case.verdict == verdict).count();
    let link = percent_encoding::utf8_percent_encode(&frame.picture_name(), NOT_IN_LINKS).to_string();
    html! {
        h2 title=(frame.source.display()) { "Scene " (frame.scene) ", image " (frame.image) }
        p {
            @if !frame.surface_found { b { "No surface was found. " } }
            @for (verdict, ..) in Verdict::ALL {
                @if count(verdict) > 0 { (count(verdict)) " " (badge(verdict)) " " }
            }
        }
        .row.frame {
            a href=(link) { img src=(link) loading="lazy" alt="The frame, with outlines"; }
            @if !faults.is_empty() {
                table.words {
                    tr { th {} th { "Segment" } th { "Truth" } th { "Answer" } }
                    @for case in faults {
                        tr {
                            td { (badge(case.verdict)) }
                            td { @if let Some(segment) = case.segment { (segment) } }
                            td { (text(case.truth.as_ref())) }
                            td { (answer_in_words(case)) }
                        }
                    }
                }
            }
        }
    }
}

/// A scene's folder may have any name.
const NOT_IN_LINKS: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.');

fn answer_in_words(case: &Case) -> Markup {
    let Some(identity) = &case.answer else { return html! {} };
    html! {
        (text(case.name()))
        @if let Some(confidence) = identity.confidence { (format!(" at {confidence:.2}")) }
        @if let Some(reason) = identity.reason {
            span title=(reason) { "none" }
            @if let Some(first) = case.first() { "; nearest is " (first) }
        }
    }
}
