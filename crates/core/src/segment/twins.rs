//! Parts round things of one height that touch: their tops or rims run into each other without a crease.

use super::foreground::{Cell, Evidence};
use super::hull::{Hull, Spot};
use crate::frame::Image;

/// Anything lower has too rough an outline in depth to show a waist.
const LEAST_HEIGHT_M: f32 = 0.03;
/// Seen from above, a twin is at least this wide.
const LEAST_WIDTH_M: f32 = 0.055;
/// The tops of twins differ by less than this.
const SAME_HEIGHT_M: f32 = 0.012;

/// Some things, with each row of twins among them cut into its members.
pub(super) fn parted(mut things: Vec<Vec<Cell>>, evidence: &Evidence) -> Vec<Vec<Cell>> {
    let (grid, mut parted) = (&evidence.grid, Vec::new());
    let span =
        |cells: &[Cell]| grid.span(cells.iter().map(|cell| cell.at)).grown(1, [grid.pitch, grid.ray_y.len()]);
    let mut outlines: Vec<_> = things.iter().map(|cells| (span(cells), top_m(cells))).collect();
    while let Some((first, (mut reach, height_m))) = things.pop().zip(outlines.pop()) {
        // Joining has cut a row in the wrong places, if at all, so it is taken as a whole.
        let mut row = vec![first];
        while let Some(next) = outlines
            .iter()
            .position(|(span, top_m)| span.overlap(&reach) > 0 && (top_m - height_m).abs() < SAME_HEIGHT_M)
        {
            reach = reach.union(outlines.swap_remove(next).0);
            row.push(things.swap_remove(next));
        }
        let twins = twins_of(&row.concat(), evidence).filter(|twins| twins.len() > row.len());
        parted.extend(twins.unwrap_or(row));
    }
    parted
}

fn top_m(cells: &[Cell]) -> f32 {
    cells.iter().map(|cell| cell.height_m).fold(0.0, f32::max)
}

/// The cells of each twin, if there are several.
fn twins_of(cells: &[Cell], Evidence { grid, table, .. }: &Evidence) -> Option<Vec<Vec<Cell>>> {
    let (height_m, measured) = (top_m(cells), Vec::from_iter(cells.iter().filter(|cell| cell.has_depth)));
    if height_m < LEAST_HEIGHT_M || 5 * measured.len() < 4 * cells.len() {
        return None;
    }
    let middle = measured[measured.len() / 2].point;
    // A level face is seen at a slant, which spreads its cells out.
    let slant = table.surface.table.normal.dot(&middle.normalize()).abs().max(0.4);
    let spacing_m = (0.7 * grid.cell_rad() * middle.z / slant).max(0.003);
    let spots: Vec<Spot> = measured.iter().map(|cell| table.spot(&cell.point)).collect();
    let discs = discs_of(&spots, spacing_m)?;
    let mut twins = vec![Vec::new(); discs.iter().max().map_or(0, |last| last + 1)];
    measured.into_iter().zip(discs).for_each(|(&cell, disc)| twins[disc].push(cell));
    // A shiny apple whose middle is dented in depth has a waist too, but its halves are narrow.
    let is_twin = |twin: &Vec<Cell>| {
        let footprint = Hull::of(&Vec::from_iter(twin.iter().map(|cell| table.spot(&cell.point))));
        top_m(twin) > height_m - SAME_HEIGHT_M && footprint.length_m() > LEAST_WIDTH_M
    };
    twins.iter().all(is_twin).then_some(twins)
}

/// For each spot, which of the discs it belongs to, if the spots cover two or more like discs and little else.
/// `spacing_m` is the widest gap between neighbouring spots.
fn discs_of(spots: &[Spot], spacing_m: f32) -> Option<Vec<usize>> {
    let (low, high) =
        spots.iter().fold((Spot::repeat(f32::MAX), Spot::repeat(f32::MIN)), |(low, high), spot| {
            (low.inf(spot), high.sup(spot))
        });
    let spacing_m = spacing_m.max((high - low).max() / 120.0);
    let on_raster = |spot: &Spot| (spot - low) / spacing_m + Spot::repeat(3.0);
    let size = on_raster(&high).map(|side| side as usize + 4);
    let mut covered = Image::filled(size.x, size.y, false);
    for at in spots.iter().map(on_raster) {
        for (dx, dy) in [(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)] {
            covered[((at.x + dx) as usize, (at.y + dy) as usize)] = true;
        }
    }
    let depths = depths_inside(&covered);
    let middle = |index: usize| Spot::new((index % size.x) as f32 + 0.5, (index / size.x) as f32 + 0.5);
    let mut inside: Vec<(Spot, f32)> = (depths.pixels().iter().enumerate())
        .filter(|&(_, &depth)| depth > 0.0)
        .map(|(index, &depth)| (middle(index), depth))
        .collect();
    inside.sort_by(|a, b| b.1.total_cmp(&a.1));

    let widest = inside.first()?.1;
    let mut discs: Vec<(Spot, f32)> = Vec::new();
    for &(at, radius) in inside.iter().take_while(|&&(_, radius)| radius > (0.65 * widest).max(3.5)) {
        if discs.iter().all(|(centre, other)| (centre - at).norm() > 0.72 * (radius + other)) {
            discs.push((at, radius));
        }
    }
    let has_waist = |a: &(Spot, f32), b: &(Spot, f32)| {
        let along = (1..8).map(|step| a.0.lerp(&b.0, step as f32 / 8.0));
        along.map(|at| depths[(at.x as usize, at.y as usize)]).any(|depth| depth < 0.72 * a.1.min(b.1))
    };
    let are_apart = discs.iter().enumerate().all(|(index, a)| discs[..index].iter().all(|b| has_waist(a, b)));
    let nearest = |at: Spot| {
        discs
            .iter()
            .map(|(centre, radius)| (centre - at).norm() / radius)
            .enumerate()
            .min_by(|a, b| a.1.total_cmp(&b.1))
    };
    let on_discs =
        || inside.iter().filter(|(at, _)| nearest(*at).is_some_and(|(_, radii)| radii < 1.25)).count();
    (discs.len() > 1 && are_apart && 100 * on_discs() > 85 * inside.len())
        .then(|| spots.iter().map(|spot| nearest(on_raster(spot)).map_or(0, |(disc, _)| disc)).collect())
}

/// How far each cell is from the open table. Whatever is enclosed counts as covered: a vessel hides its floor.
fn depths_inside(covered: &Image<bool>) -> Image<f32> {
    let [width, height] = covered.size();
    let mut depths = Image::filled(width, height, f32::MAX);
    let mut open = vec![(0usize, 0usize)];
    while let Some((x, y)) = open.pop() {
        if x < width && y < height && !covered[(x, y)] && depths[(x, y)] != 0.0 {
            depths[(x, y)] = 0.0;
            open.extend([(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)]);
        }
    }
    let cells = depths.pixels_mut();
    for _ in 0..2 {
        for cell in width + 1..cells.len() {
            let straight = cells[cell - 1].min(cells[cell - width]) + 1.0;
            cells[cell] =
                cells[cell].min(straight).min(cells[cell - width - 1].min(cells[cell - width + 1]) + 1.4);
        }
        cells.reverse();
    }
    depths
}
