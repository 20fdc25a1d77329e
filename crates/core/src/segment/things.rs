//! From the foreground to the things in it.

use super::foreground::{Cell, Evidence, Foreground};
use super::joining::{Assembly, THING_FEATURES};
use super::network::{Network, Networks, squashed};
use super::pieces::Pieces;
use super::table::LARGEST_OBJECT_M;
use super::{bin, twins};
use crate::frame::{OrientedBox, Rect, Vec3};

/// Fewer cells than this are a speck, and could not be described.
const LEAST_CELLS: usize = 12;
/// A region is reported if it is at least this likely to be a thing: the first if it is tiny, and the second if it is
/// huge. Most scraps are small, and to lose a large thing is the worse mistake.
const LEAST_CHANCES: [f32; 2] = [0.93, 0.1];
/// A region of so many cells is halfway between.
const LARGE_CELLS: f32 = 600.0;
/// With depth at fewer than this share of its cells, a thing is placed where it meets the table.
const LEAST_DEPTH_SHARE: f32 = 0.2;
/// With depth at this share of its cells, a thing is one whose surface the camera can measure.
const MEASURED_SHARE: f32 = 0.9;
/// Below this mean height, the projector casts no shadow to speak of.
const LOW_M: f32 = 0.015;
/// At least this share of a thing is over what is seen of the table, or within 4 cm of it: one in a corner hides that.
const LEAST_SHARE_OVER_TABLE: f32 = 0.4;
/// A thing whose mean height is under this cannot be told from a mark on the table.
const FLAT_M: f32 = 0.0025;

/// A region that no other will join.
pub(super) struct Candidate {
    pub cells: Vec<Cell>,
    pub features: [f32; THING_FEATURES],
}

/// A thing, on the grid.
pub(super) struct Thing {
    pub cells: Vec<usize>,
    /// The columns and the rows of its cells.
    pub span: Rect,
    pub bounds: OrientedBox,
    pub on_platter: bool,
    pub is_flat: bool,
    /// Nearly all of it has depth, and it is tall enough for the projector to cast its shadow.
    pub is_measured: bool,
}

/// The things, largest first.
pub(super) fn find(evidence: &Evidence, networks: &Networks) -> Vec<Thing> {
    let foreground = Foreground::find(evidence, &networks.cell);
    let mut candidates = candidates(evidence, &foreground, &networks.pair);
    // Parts of a bin's colour tend to join its walls, so they are looked for again without those.
    if let Some(walls) = candidates.iter().find_map(|candidate| bin::walls(&candidate.cells, evidence)) {
        candidates = self::candidates(evidence, &foreground.without(&walls), &networks.pair);
    }
    let features: Vec<f32> = candidates.iter().flat_map(|candidate| candidate.features).collect();
    let is_likely = |(candidate, chance): &(Candidate, f32)| {
        let [tiny, huge] = LEAST_CHANCES;
        *chance >= tiny + (huge - tiny) * squashed(candidate.cells.len() as f32, LARGE_CELLS)
    };
    let likely = candidates.into_iter().zip(networks.thing.chances(&features)).filter(is_likely);
    let parted = twins::parted(likely.map(|(candidate, _)| candidate.cells).collect(), evidence);
    let mut things: Vec<Thing> = parted.iter().filter_map(|cells| placed(cells, evidence)).collect();
    things.sort_by_key(|thing| std::cmp::Reverse(thing.cells.len()));
    things
}

pub(super) fn candidates(evidence: &Evidence, foreground: &Foreground, pair: &Network) -> Vec<Candidate> {
    let pieces = Pieces::cut(&evidence.grid, foreground);
    let mut assembly = Assembly::new(evidence, foreground, &pieces);
    assembly.join(|assembly, links| assembly.chances(links, pair));
    let (owners, mut members) = (assembly.owners(), vec![Vec::new(); pieces.count]);
    for (cell, &piece) in foreground.cells.iter().zip(&pieces.owners) {
        members[owners[piece as usize]].push(*cell);
    }
    let candidate = |(region, cells): (usize, Vec<Cell>)| Candidate {
        features: assembly.thing_features(region, evidence, &cells[cells.len() / 2]),
        cells,
    };
    members.into_iter().enumerate().filter(|(_, cells)| cells.len() >= LEAST_CELLS).map(candidate).collect()
}

/// `None` if it is furniture, or is not on the table.
fn placed(cells: &[Cell], Evidence { grid, table, cues }: &Evidence) -> Option<Thing> {
    let sample: Vec<&Cell> = cells.iter().step_by(cells.len().div_ceil(1500) | 1).collect();
    let with_depth: Vec<&Cell> = sample.iter().copied().filter(|cell| cell.has_depth).collect();
    // Where the depth camera never sees, a lack of depth says nothing, and the table's colour is only a guess.
    if 4 * sample.iter().filter(|cell| grid.is_in_sight(cell.at) || cell.height_m > 0.01).count()
        < sample.len()
    {
        return None;
    }
    let has_depth = with_depth.len() as f32 >= LEAST_DEPTH_SHARE * sample.len() as f32;
    let is_measured = with_depth.len() as f32 >= MEASURED_SHARE * sample.len() as f32;
    let sample = if has_depth { with_depth } else { sample };
    let share = |test: &dyn Fn(&Cell) -> bool| {
        sample.iter().filter(|cell| test(cell)).count() as f32 / sample.len() as f32
    };

    let on_platter = share(&|cell| cues.is_over_platter(cell.at)) > 0.5;
    if !on_platter && share(&|cell| table.beyond_edge(&cell.point) < 0.5) < LEAST_SHARE_OVER_TABLE {
        return None;
    }
    let mean_height_m = sample.iter().map(|cell| cell.height_m).sum::<f32>() / sample.len() as f32;
    // A shadow or a mark that has joined a tall thing must not widen its box.
    let is_solid = |cell: &&&Cell| mean_height_m < LOW_M || cell.height_m > table.clearance_m(cell.point.z);
    let mut points: Vec<Vec3> = sample.iter().filter(is_solid).map(|cell| cell.point).collect();
    let span = grid.span(cells.iter().map(|cell| cell.at));
    drop_strays(&mut points, (span.width as f32).hypot(span.height as f32) * grid.cell_rad());
    let bounds = OrientedBox::standing_on(table.plane(on_platter), &points)?;
    (bounds.size_m[0] <= LARGEST_OBJECT_M || !has_depth).then(|| Thing {
        cells: cells.iter().map(|cell| cell.at).collect(),
        span,
        bounds,
        on_platter,
        is_measured: is_measured && mean_height_m > LOW_M,
        is_flat: has_depth && mean_height_m < FLAT_M,
    })
}

/// A few cells on an outline may have the depth of what is far behind. A thing that spans `across_rad` of the picture
/// is not much deeper than it is wide.
fn drop_strays(points: &mut Vec<Vec3>, across_rad: f32) {
    const DEPTH_TO_WIDTH: f32 = 1.5;
    if !points.is_empty() {
        let middle = points.len() / 2;
        let z_m = points.select_nth_unstable_by(middle, |a, b| a.z.total_cmp(&b.z)).1.z;
        points.retain(|point| (point.z - z_m).abs() < DEPTH_TO_WIDTH * across_rad * z_m);
    }
}
