//! From objects on the grid to labels on the frame's own pixels.

use super::Segment;
use super::assemble::Object;
use super::grid::{BORDER, Grid, SAME_SURFACE};
use super::stage::Stage;
use crate::frame::{DepthImage, Frame, Image, LabelImage, Rect};

pub(super) fn draw(
    frame: &Frame,
    grid: &Grid,
    stage: &Stage,
    objects: &[Object],
) -> (LabelImage, Vec<Segment>) {
    let mut owners = vec![0u16; grid.len()];
    for (label, object) in (1..=u16::MAX).zip(objects) {
        object.cells.iter().for_each(|&cell| owners[cell] = label);
    }
    let mut canvas = Canvas {
        labels: Image::filled(frame.depth().width(), frame.depth().height(), 0),
        boxes: vec![None; objects.len()],
        grid,
    };
    let mut is_drawn = vec![false; grid.len()];
    for &cell in objects.iter().flat_map(|object| &object.cells) {
        let around = grid.around(cell);
        if around.iter().all(|&other| owners[other] == owners[cell]) {
            canvas.paint(cell, |_, _| owners[cell]);
            continue;
        }
        for edge in around.into_iter().chain([cell]) {
            if !std::mem::replace(&mut is_drawn[edge], true) && grid.smooth[edge] > 0.0 {
                canvas.paint(edge, |x, y| label_on_edge(frame, grid, stage, &owners, edge, (x, y)));
            }
        }
    }
    let Canvas { mut labels, boxes, .. } = canvas;
    for (label, bbox_px) in (1..=u16::MAX).zip(&boxes) {
        bbox_px.inspect(|&bbox_px| fill_holes(&mut labels, frame.depth(), label, bbox_px));
    }
    let sight = field_of_view(frame, grid);
    let segments = (1..=u16::MAX).zip(objects).zip(boxes).filter_map(|((label, object), bbox_px)| {
        let bbox_px = bbox_px?;
        let cut_off = bbox_px.overlap(&sight) < bbox_px.area();
        Some(Segment { label, bbox_px, bounds: object.bounds, on_platter: object.on_platter, cut_off })
    });
    (labels, segments.collect())
}

struct Canvas<'a> {
    labels: LabelImage,
    boxes: Vec<Option<Rect>>,
    grid: &'a Grid,
}

impl Canvas<'_> {
    #[inline(always)]
    fn paint(&mut self, cell: usize, label_at: impl Fn(usize, usize) -> u16) {
        let (stride, (column, row)) = (self.grid.stride, self.grid.place(cell));
        for y in (row - BORDER) * stride..(row - BORDER + 1) * stride {
            for x in (column - BORDER) * stride..(column - BORDER + 1) * stride {
                let label = label_at(x, y);
                if label != 0 {
                    self.labels[(x, y)] = label;
                    let (pixel, bbox) =
                        (Rect { x, y, width: 1, height: 1 }, &mut self.boxes[usize::from(label) - 1]);
                    *bbox = Some(bbox.map_or(pixel, |bbox| bbox.union(pixel)));
                }
            }
        }
    }
}

/// A pixel of a cell on an outline goes with the object whose depth is nearest its own.
fn label_on_edge(
    frame: &Frame,
    grid: &Grid,
    stage: &Stage,
    owners: &[u16],
    cell: usize,
    (x, y): (usize, usize),
) -> u16 {
    let z_m = f32::from(frame.depth()[(x, y)]) * frame.intrinsics().depth_unit_m;
    if z_m == 0.0 {
        return 0;
    }
    let mismatch = |cell: usize| (grid.smooth[cell] * z_m - 1.0).abs();
    if stage.height_m(&frame.intrinsics().backproject(x as f32, y as f32, z_m)) < stage.clearance_m(z_m) {
        return 0;
    }
    if owners[cell] != 0 && mismatch(cell) < SAME_SURFACE {
        return owners[cell];
    }
    let candidates = grid
        .around(cell)
        .into_iter()
        .filter(|&other| owners[other] != 0 && mismatch(other) < 2.0 * SAME_SURFACE);
    candidates.min_by(|&a, &b| mismatch(a).total_cmp(&mismatch(b))).map_or(0, |other| owners[other])
}

/// Dark and shiny patches give no depth. Those that an object flanks on both sides are part of it.
fn fill_holes(labels: &mut LabelImage, depth: &DepthImage, label: u16, bbox_px: Rect) {
    let width = labels.width();
    let rows = bbox_px.rows().map(|y| (y * width + bbox_px.x, 1, bbox_px.width, bbox_px.width));
    // The projector's shadow lies beside an object, so a long gap in a column may be that.
    let columns =
        bbox_px.columns().map(|x| (bbox_px.y * width + x, width, bbox_px.height, bbox_px.height / 6));
    let (labels, depth) = (labels.pixels_mut(), depth.pixels());
    for (first, step, length, longest_gap) in rows.chain(columns) {
        let mut flank = None;
        for pixel in (0..length).map(|index| first + index * step) {
            if labels[pixel] == label {
                if let Some(flank) =
                    flank.filter(|flank| (2 * step..=longest_gap * step).contains(&(pixel - flank)))
                {
                    (flank..pixel).step_by(step).for_each(|hole| labels[hole] = label);
                }
                flank = Some(pixel);
            } else if depth[pixel] != 0 || labels[pixel] != 0 {
                flank = None;
            }
        }
    }
}

/// The pixels well inside what the camera sees. Aligning depth to colour leaves blank bands at the sides.
fn field_of_view(frame: &Frame, grid: &Grid) -> Rect {
    let inner = |axis: usize| {
        let (lines, across) =
            if axis == 0 { (grid.pitch, grid.ray_y.len()) } else { (grid.ray_y.len(), grid.pitch) };
        let cell =
            |line: usize, at: usize| if axis == 0 { at * grid.pitch + line } else { line * grid.pitch + at };
        let has_depth =
            |line: usize| (0..across).filter(|&at| grid.smooth[cell(line, at)] > 0.0).count() > across / 8;
        let band = lines / 8;
        let first = (BORDER..band).find(|&line| has_depth(line)).unwrap_or(BORDER);
        let last = (BORDER..band).find(|&line| has_depth(lines - 1 - line)).unwrap_or(BORDER);
        let start = (first - BORDER + 1) * grid.stride;
        (start, frame.depth().size()[axis].saturating_sub(start + (last - BORDER + 1) * grid.stride))
    };
    let ((x, width), (y, height)) = (inner(0), inner(1));
    Rect { x, y, width, height }
}
