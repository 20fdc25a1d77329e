//! The page's charts, as SVG.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, PreEscaped, html};
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::{Curve, Figure, Outcome, Point};

const SIZE_PX: (u32, u32) = (520, 340);
const FONT: (&str, u32) = ("sans-serif", 16);
/// These stay apart for colour-blind readers.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

fn chart(draw: impl FnOnce(&mut ChartBuilder<SVGBackend>) -> Drawn) -> Markup {
    let mut svg = String::new();
    {
        let area: DrawingArea<_, Shift> = SVGBackend::with_string(&mut svg, SIZE_PX).into_drawing_area();
        let drawn = draw(ChartBuilder::on(&area).margin(14).x_label_area_size(42).y_label_area_size(52));
        drawn.and_then(|()| area.present()).expect("writing to a string cannot fail");
    }
    PreEscaped(svg)
}

/// One of the points' figures, with a line for each curve.
pub(super) fn lines(curves: &[Curve], heading: &str, figure: fn(&Point) -> &Figure) -> Markup {
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let right = points().map(|point| point.x).fold(1.0, f64::max);
    let lowest = points().map(|point| figure(point).mean).fold(95.0, f64::min);
    chart(|builder| {
        let mut chart =
            builder.build_cartesian_2d(0.0..1.05 * right, (1.25 * lowest - 26.0).max(0.0)..100.5)?;
        (chart.configure_mesh().max_light_lines(0).bold_line_style(BLACK.mix(0.1)).label_style(FONT))
            .x_labels(right.clamp(2.0, 10.0) as usize + 1)
            .x_label_formatter(&|x| format!("{x:.0}"))
            .y_label_formatter(&|y| format!("{y:.0}"))
            .y_labels(7)
            .x_desc(curves[0].axis())
            .y_desc(heading)
            .draw()?;
        for (curve, colour) in curves.iter().zip(COLOURS) {
            let line = curve.points.iter().map(|point| (point.x, figure(point).mean));
            let style = colour.filled().stroke_width(2);
            (chart.draw_series(LineSeries::new(line, style).point_size(3))?.label(curve.name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
        }
        (chart.configure_series_labels().label_font(FONT).background_style(WHITE.mix(0.8)))
            .position(SeriesLabelPosition::LowerLeft)
            .draw()
    })
}

/// How many objects keep each number of views.
pub(super) fn histogram(views_kept: &[usize]) -> Markup {
    let most = views_kept.iter().copied().max().unwrap_or(0);
    let count = |views: usize| views_kept.iter().filter(|&&kept| kept == views).count();
    chart(|builder| {
        let tallest = (0..=most).map(count).max().unwrap_or(0);
        let mut chart = builder.build_cartesian_2d((0..most + 1).into_segmented(), 0..tallest + 1)?;
        (chart.configure_mesh().disable_mesh().label_style(FONT))
            .x_desc("Views kept")
            .y_desc("Objects, over all trials")
            .draw()?;
        let bars = Histogram::vertical(&chart).style(COLOURS[0].filled()).margin(1);
        chart.draw_series(bars.data(views_kept.iter().map(|&kept| (kept, 1)))).map(drop)
    })
}

/// A row for each truth and a column for each answer, over all trials. A cell is as dark as its share of the row.
pub(super) fn confusion(outcome: &Outcome, names: &[String]) -> Markup {
    const CELL: usize = 18;
    // The place after the last name stands for none.
    let place = |label: Option<usize>| label.unwrap_or(names.len());
    let mut counts = BTreeMap::<usize, BTreeMap<usize, usize>>::new();
    for prediction in outcome.trials.iter().flat_map(|trial| &trial.predictions) {
        *counts.entry(place(prediction.truth)).or_default().entry(place(prediction.answer)).or_default() += 1;
    }
    let seen: BTreeSet<usize> =
        counts.iter().flat_map(|(truth, row)| row.keys().chain([truth])).copied().collect();
    let labels = Vec::from_iter(seen);
    let name = |label: usize| names.get(label).map_or("(no name)", String::as_str);
    let margin = 12 + 7 * labels.iter().map(|&label| name(label).chars().count().min(40)).max().unwrap_or(0);
    let at = |label: usize| margin + CELL * labels.partition_point(|&other| other < label);
    let side = margin + CELL * labels.len() + 1;
    html! {
        svg.confusion width=(side) viewBox={ "0 0 " (side) " " (side) } role="img" aria-label="Confusion matrix" {
            rect.frame x=(margin) y=(margin) width=(CELL * labels.len()) height=(CELL * labels.len()) {}
            @for &label in &labels {
                text x=(margin - 5) y=(at(label) + 13) text-anchor="end" { (name(label)) }
                text transform={ "translate(" (at(label) + 13) " " (margin - 5) ") rotate(-90)" } { (name(label)) }
            }
            @for (&truth, row) in &counts {
                @let total: usize = row.values().sum();
                @for (&answer, &count) in row {
                    rect.right[truth == answer] x=(at(answer)) y=(at(truth)) width=(CELL) height=(CELL)
                        opacity=(format!("{:.2}", 0.08 + 0.92 * count as f64 / total as f64)) {
                        title { (name(truth)) " as " (name(answer)) ": " (count) " of " (total) }
                    }
                }
            }
        }
    }
}
