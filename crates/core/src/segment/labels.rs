//! From things on the grid to labels on the frame's own pixels.

use super::Segment;
use super::colour::{distance, opponent};
use super::cues::OFF_COLOUR;
use super::foreground::Evidence;
use super::grid::{BORDER, SAME_SURFACE};
use super::things::Thing;
use crate::frame::{Frame, Image, LabelImage, Mask, Rect};

/// How many cells wide the band without depth is that a camera leaves along an outline.
const FRINGE_CELLS: usize = 3;

/// Half the width of the widest bite that is filled, as a share of the side of a square as large as the thing.
const WIDEST_BITE: f32 = 0.3;
/// A tall thing's foot is higher than this.
const NO_HEIGHT_M: f32 = 0.001;

pub(super) fn draw(frame: &Frame, evidence: &Evidence, things: &[Thing]) -> (LabelImage, Vec<Segment>) {
    let grid = &evidence.grid;
    let mut owners = vec![0u16; grid.len()];
    for (label, thing) in (1..=u16::MAX).zip(things) {
        thing.cells.iter().for_each(|&cell| owners[cell] = label);
    }
    for (label, thing) in (1..=u16::MAX).zip(things) {
        if thing.is_measured {
            trim_fringe(&mut owners, label, thing, evidence);
        }
        fill_gaps(&mut owners, label, thing, evidence);
    }
    let mut labels = Image::filled(frame.depth().width(), frame.depth().height(), 0);
    let mut boxes: Vec<Option<Rect>> = vec![None; things.len()];
    for row in BORDER..grid.ray_y.len() - BORDER {
        for column in BORDER..grid.pitch - BORDER {
            let cell = row * grid.pitch + column;
            let is_on_outline =
                grid.around(cell).into_iter().fold(false, |any, other| any | (owners[other] != owners[cell]));
            if !is_on_outline && owners[cell] == 0 {
                continue;
            }
            let [x, y] = [column, row].map(|index| (index - BORDER) * grid.stride);
            let square = Rect { x, y, width: grid.stride, height: grid.stride };
            if !is_on_outline {
                square.rows().for_each(|y| labels.row_mut(y)[square.columns()].fill(owners[cell]));
                grow(&mut boxes[usize::from(owners[cell]) - 1], square);
                continue;
            }
            for (x, y) in square.pixels() {
                let label = label_on_outline(frame, evidence, (&owners, things), cell, (x, y));
                if label != 0 {
                    labels[(x, y)] = label;
                    grow(&mut boxes[usize::from(label) - 1], Rect { x, y, width: 1, height: 1 });
                }
            }
        }
    }
    let sight = grid.sight_px();
    let segments = (1..=u16::MAX).zip(things).zip(boxes).filter_map(|((label, thing), bbox_px)| {
        let (bbox_px, &Thing { bounds, on_platter, is_flat, .. }) = (bbox_px?, thing);
        Some(Segment {
            label,
            bbox_px,
            bounds,
            on_platter,
            is_flat,
            cut_off: bbox_px.overlap(&sight) < bbox_px.area(),
        })
    });
    (labels, segments.collect())
}

#[inline(always)]
fn grow(bbox: &mut Option<Rect>, by: Rect) {
    *bbox = Some(bbox.map_or(by, |bbox| bbox.union(by)));
}

/// Holes in a thing, and bites out of its outline, are part of it unless the table is seen there.
fn fill_gaps(owners: &mut [u16], label: u16, thing: &Thing, Evidence { grid, table, cues }: &Evidence) {
    let span = thing.span.grown(1, [grid.pitch, grid.ray_y.len()]);
    let cell = |(x, y): (usize, usize)| (span.y + y) * grid.pitch + span.x + x;
    let radius = (WIDEST_BITE * (thing.cells.len() as f32).sqrt()).round() as usize;
    let closed = Mask::from_fn(span.width, span.height, |x, y| owners[cell((x, y))] == label).closed(radius);
    let outside = Mask::from_fn(span.width, span.height, |x, y| x + y == 0).flooded(|_, next| !closed[next]);
    for at in (Rect { x: 0, y: 0, ..span }).pixels().filter(|&at| !outside[at]).map(cell) {
        let is_raised =
            grid.smooth[at] > 0.0 && cues.heights_m[at] > table.clearance_m(grid.smooth[at].recip());
        let is_unseen = grid.smooth[at] == 0.0;
        let is_off_colour = cues.cells.pixels()[at][OFF_COLOUR] > 0.5;
        // Beside a tall thing, what is off colour and has depth is its shadow.
        let is_foreign = is_off_colour && (is_unseen || !(thing.is_measured || cues.heights_m[at].is_nan()));
        if owners[at] == 0 && (is_raised || is_foreign) {
            owners[at] = label;
        }
    }
}

/// Along the outline of a thing that gives depth, what has none is as likely to be the projector's shadow, and
/// what has no height is a shadow or a mark.
fn trim_fringe(owners: &mut [u16], label: u16, thing: &Thing, Evidence { grid, cues, .. }: &Evidence) {
    let mut unmeasured: Vec<usize> = thing
        .cells
        .iter()
        .copied()
        .filter(|&cell| grid.smooth[cell] == 0.0 || cues.heights_m[cell] < NO_HEIGHT_M)
        .collect();
    for _ in 0..FRINGE_CELLS {
        let is_outermost =
            |cell: &mut usize| grid.around(*cell).into_iter().any(|other| owners[other] != label);
        let outermost: Vec<usize> = unmeasured.extract_if(.., is_outermost).collect();
        outermost.into_iter().for_each(|cell| owners[cell] = 0);
    }
}

/// A raised pixel goes with the thing whose depth is nearest its own. Any other goes with the cell, its own or a
/// neighbour, whose colour is most like its own.
#[inline(always)]
fn label_on_outline(
    frame: &Frame,
    Evidence { grid, table, cues }: &Evidence,
    (owners, things): (&[u16], &[Thing]),
    cell: usize,
    at: (usize, usize),
) -> u16 {
    /// A neighbour's colour has to be nearer than the own cell's by this much.
    const HANDICAP: f32 = 0.03;
    let [left, right, above, below] = grid.around(cell);
    let (cells, point) = ([cell, left, right, above, below], frame.point(at));
    if let Some(point) =
        point.filter(|point| table.height_m(point) - cues.warps_m[cell] > table.clearance_m(point.z))
    {
        // A neighbour that is barely raised has a noisy table beside it, and no edge in depth.
        let raised = cells
            .into_iter()
            .filter(|&other| owners[other] != 0 && cues.heights_m[other] > table.clearance_m(point.z));
        let nearest = least(raised, |other| (grid.smooth[other] * point.z - 1.0).abs());
        if let Some((_, other)) = nearest.filter(|&(mismatch, _)| mismatch < 2.0 * SAME_SURFACE) {
            return owners[other];
        }
    }
    let colour = opponent(frame.rgb()[at].map(f32::from));
    let unlikeness =
        |other: usize| distance(&colour, &grid.colour(other)) + if other == cell { 0.0 } else { HANDICAP };
    let label = least(cells.into_iter(), unlikeness).map_or(0, |(_, other)| owners[other]);
    let is_fringe = label != 0 && point.is_none() && things[usize::from(label) - 1].is_measured;
    if is_fringe { 0 } else { label }
}

/// The least cost of some cells, and the first cell that has it.
#[inline(always)]
fn least(cells: impl Iterator<Item = usize>, cost: impl Fn(usize) -> f32) -> Option<(f32, usize)> {
    cells.map(|cell| (cost(cell), cell)).reduce(|best, next| if next.0 < best.0 { next } else { best })
}
