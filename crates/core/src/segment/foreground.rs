//! The cells that belong to some thing, and not to the table, a shadow or glare.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::colour::distance;
use super::cues::{Cue, Cues, HEIGHT, NO_DEPTH, OFF_COLOUR, OTHER_HUE, RAISED};
use super::grid::{BORDER, Grid};
use super::network::{Network, squashed};
use super::table::Table;
use crate::frame::{Mask, Vec3};
use crate::simd;

/// The length of [`Evidence::features`].
pub(super) const FEATURES: usize = 68;
/// Marks a cell that is not in the foreground.
const ABSENT: u32 = u32::MAX;
/// A cell that is this high, among others that are and that lack the table's colour, needs no second look.
const PLAINLY_RAISED_M: f32 = 0.02;
/// Nor does one whose hue is this far from that of a table of one hue. No shadow or glare moves it so much.
const PLAINLY_OTHER_HUE: f32 = 0.7;
/// A cell is looked at if this share of those around it differ from the table.
const LEAST_SUSPICION: f32 = 0.2;
/// The widest shadow of a projector that is looked across, in cells.
const WIDEST_SHADOW: usize = 32;

/// A cell of the foreground.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// Its index in the grid.
    pub at: usize,
    pub has_depth: bool,
    /// Without depth, where its ray meets the table.
    pub point: Vec3,
    /// Zero where the surface is too narrow to have one, or has no depth.
    pub normal: Vec3,
    pub height_m: f32,
    /// That it belongs to a thing.
    pub chance: f32,
}

pub(super) struct Foreground {
    /// In the order of the grid.
    pub cells: Vec<Cell>,
    /// Each grid cell's index in `cells`.
    index: Vec<u32>,
}

/// All that is known of a frame before things are looked for.
pub(super) struct Evidence {
    pub grid: Grid,
    pub table: Table,
    pub cues: Cues,
}

impl Evidence {
    /// The cells that differ from the table: those that plainly belong to things, and those in doubt.
    pub fn suspects(&self) -> (Vec<usize>, Vec<usize>) {
        let (grid, heights_m) = (&self.grid, &self.cues.heights_m);
        let (mut plain, mut doubtful) = (Vec::new(), Vec::new());
        for row in BORDER..grid.ray_y.len() - BORDER {
            for column in BORDER..grid.pitch - BORDER {
                let (cell, around) =
                    (row * grid.pitch + column, &self.cues.pyramid[0][(column / 2, row / 2)]);
                if heights_m[cell].is_nan()
                    || around[RAISED] + around[OFF_COLOUR] + around[NO_DEPTH] < LEAST_SUSPICION
                {
                    continue;
                }
                let is_high = |cell: usize| heights_m[cell] > PLAINLY_RAISED_M;
                let is_plain = is_high(cell)
                    && around[RAISED] > 0.9
                    && around[OFF_COLOUR] > 0.3
                    && grid.around(cell).into_iter().all(is_high);
                let hue = self.cues.cells.pixels()[cell][OTHER_HUE];
                let is_painted = self.cues.is_one_hue
                    && around[NO_DEPTH] < 0.1
                    && hue > PLAINLY_OTHER_HUE
                    && around[OTHER_HUE] > 0.5 * PLAINLY_OTHER_HUE;
                if is_plain || is_painted { plain.push(cell) } else { doubtful.push(cell) }
            }
        }
        (plain, doubtful)
    }

    /// A row of [`FEATURES`] for each cell.
    pub fn features(&self, cells: &[usize]) -> Vec<f32> {
        dispatch!(simd::level(), simd => self.features_of(simd, cells))
    }

    /// A cell's cues, those around it at four scales, what the table is like, and what lies above, below and beside.
    #[simd]
    fn features_of<S: Simd>(&self, _: S, cells: &[usize]) -> Vec<f32> {
        let (grid, cues, up) = (&self.grid, self.cues.cells.pixels(), self.table.surface.table.normal);
        let [halves, quarters, eighths] = &self.cues.pyramid;
        let mut features = Vec::with_capacity(cells.len() * FEATURES);
        for &cell in cells {
            let (column, row) = grid.place(cell);
            let (mut sum, mut most) = (Cue::zeros(), cues[cell]);
            for middle in [cell - grid.pitch, cell, cell + grid.pitch] {
                for cue in &cues[middle - 1..middle + 2] {
                    for kind in 0..8 {
                        sum[kind] += cue[kind];
                        most[kind] = if cue[kind] > most[kind] { cue[kind] } else { most[kind] };
                    }
                }
            }
            features.extend_from_slice(cues[cell].as_slice());
            features.extend_from_slice(sum.as_slice());
            features.extend_from_slice(most.as_slice());
            features.extend_from_slice(halves.interpolated::<2>(column, row).as_slice());
            features.extend_from_slice(quarters.interpolated::<4>(column, row).as_slice());
            features.extend_from_slice(
                eighths[((column / 8).min(eighths.width() - 1), (row / 8).min(eighths.height() - 1))]
                    .as_slice(),
            );
            features.extend_from_slice(&self.cues.spread);
            // A thing's shadow lies at its foot, and its side below its top.
            for cells in [6.0, -6.0] {
                let along =
                    |at: usize, direction: f32| (at as i32 + (cells * direction) as i32).max(0) as usize / 2;
                let cue = &halves[(
                    along(column, up.x).min(halves.width() - 1),
                    along(row, up.y).min(halves.height() - 1),
                )];
                features.extend_from_slice(&[cue[HEIGHT], cue[NO_DEPTH], cue[OFF_COLOUR]]);
            }
            let (point, colour) = (self.point(cell), grid.colour(cell));
            features.extend_from_slice(&[
                self.table.beyond_edge(&point),
                point.z,
                colour.x,
                colour.y.abs() + colour.z.abs(),
            ]);
            features.extend_from_slice(&self.gap_features(cell));
        }
        features
    }

    /// For a cell without depth, whether its gap is as wide as the projector's shadow would be, and what is at its ends.
    #[inline(always)]
    fn gap_features(&self, cell: usize) -> [f32; 5] {
        let (grid, cues) = (&self.grid, self.cues.cells.pixels());
        if grid.smooth[cell] > 0.0 {
            return [0.0; 5];
        }
        let (start, has_depth) = (cell - grid.place(cell).0, |&at: &usize| grid.smooth[at] > 0.0);
        let left = (start..cell).rev().take(WIDEST_SHADOW).find(has_depth);
        let right = (cell..start + grid.pitch).take(WIDEST_SHADOW).find(has_depth);
        let Some((left, right)) = left.zip(right) else { return [0.0; 5] };
        let (near, far) = if grid.smooth[left] > grid.smooth[right] { (left, right) } else { (right, left) };
        let baseline_m =
            (right - left) as f32 * grid.cell_rad() / (grid.smooth[near] - grid.smooth[far] + 1e-4);
        let likeness = |end: usize| 1.0 - squashed(distance(&grid.colour(cell), &grid.colour(end)), 0.15);
        [
            1.0 - squashed(baseline_m, 0.15),
            cues[near][HEIGHT],
            cues[far][HEIGHT],
            likeness(near),
            likeness(far),
        ]
    }

    /// What a cell sees, or else where its ray meets the table.
    #[inline(always)]
    fn point(&self, cell: usize) -> Vec3 {
        if self.grid.smooth[cell] > 0.0 {
            self.grid.point(cell)
        } else {
            self.table.point_along(&self.grid.ray(cell), self.cues.is_over_platter(cell))
        }
    }
}

impl Foreground {
    pub fn find(evidence: &Evidence, network: &Network) -> Self {
        let (grid, (plain, doubtful)) = (&evidence.grid, evidence.suspects());
        let mut chances = vec![0.0; grid.len()];
        plain.iter().for_each(|&cell| chances[cell] = 1.0);
        let judge = |cells: &[usize], chances: &mut [f32]| {
            let judged: Vec<f32> = cells
                .par_chunks(240)
                .flat_map_iter(|cells| network.chances(&evidence.features(cells)))
                .collect();
            cells.iter().zip(judged).for_each(|(&cell, chance)| chances[cell] = chance);
        };
        // The black squares of a chessboard are judged first. Where they agree, the white ones need not be.
        let (black, mut white): (Vec<usize>, Vec<usize>) = doubtful.into_iter().partition(|&cell| {
            let (column, row) = grid.place(cell);
            (column + row) % 2 == 0
        });
        judge(&black, &mut chances);
        white.retain(|&cell| {
            chances[cell] = grid.around(cell).into_iter().map(|other| chances[other]).sum::<f32>() / 4.0;
            // A line that is one cell wide may lie on white squares alone.
            let stands_out = evidence.cues.cells.pixels()[cell][OFF_COLOUR] > 0.8 && grid.smooth[cell] > 0.0;
            chances[cell] < 0.88 && (chances[cell] > 0.06 || stands_out)
        });
        judge(&white, &mut chances);

        let mut foreground = Self { cells: Vec::new(), index: vec![ABSENT; grid.len()] };
        for (at, &chance) in chances.iter().enumerate().filter(|&(_, &chance)| chance > 0.5) {
            let has_depth = grid.smooth[at] > 0.0;
            let normal = if has_depth { grid.normal(at, 1).unwrap_or_default() } else { Vec3::zeros() };
            let (point, height_m) = (evidence.point(at), evidence.cues.heights_m[at]);
            foreground.index[at] = foreground.cells.len() as u32;
            foreground.cells.push(Cell { at, has_depth, point, normal, height_m, chance });
        }
        foreground
    }

    /// All but the cells that are set in a mask of the grid.
    pub fn without(mut self, mask: &Mask) -> Self {
        self.cells.retain(|cell| !mask.pixels()[cell.at]);
        self.index.fill(ABSENT);
        (0..).zip(&self.cells).for_each(|(index, cell)| self.index[cell.at] = index);
        self
    }

    /// The index in [`Self::cells`] of a cell of the grid.
    #[inline(always)]
    pub fn index_of(&self, at: usize) -> Option<usize> {
        self.index.get(at).filter(|&&index| index != ABSENT).map(|&index| index as usize)
    }

    #[inline(always)]
    pub fn at(&self, at: usize) -> Option<&Cell> {
        self.index_of(at).map(|index| &self.cells[index])
    }
}
