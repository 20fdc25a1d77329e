//! What lies between two regions, as sums over pairs of cells that face each other.
//!
//! Cells face each other if they are neighbours, or if only a short gap or something nearer lies between them.

use nalgebra::SVector;

use super::colour::distance;
use super::foreground::{Cell, Evidence, Foreground};
use super::moments::Moments;
use super::network::squashed;
use super::pieces::Pieces;
use super::region::Region;

/// The length of [`Border::features`].
pub(super) const FEATURES: usize = 40;
/// Shadows and dark patches leave gaps without depth of up to so many cells.
const DEPTH_GAP: usize = 12;
/// A shiny thing has stretches of the table's own colour, of up to so many cells.
const COLOUR_GAP: usize = 4;
/// The widest thing to look behind.
const WIDEST_SCREEN_M: f32 = 0.16;
/// A screen is nearer than what it hides by at least this.
const SCREEN_STEP_M: f32 = 0.012;
/// Normals and colours are taken this many cells back from a border, where they are sound.
const INSET: usize = 2;
/// A stereo camera rounds a crease off over so many.
const WIDE_INSET: usize = 4;

/// Each sum begins with its number of pairs.
#[derive(Clone, Default)]
pub(super) struct Border {
    /// Over neighbours and short gaps.
    colour: SVector<f32, 7>,
    /// Over those of them that have depth on both sides.
    depth: SVector<f32, 13>,
    /// Over the pairs that something nearer parts.
    behind: SVector<f32, 5>,
    /// Over the pairs of `depth`, for the first region and for the second.
    sides: [SVector<f32, 3>; 2],
    /// Where the pairs of `colour` are in the picture. Two things meet in a clean line, and two pieces in a ragged one.
    course: Moments<2>,
}

/// A border, and the two regions that it parts. The first has the lower index.
pub(super) type Link = ([usize; 2], Border);

impl Border {
    pub fn absorb(&mut self, other: &Self) {
        self.colour += other.colour;
        self.depth += other.depth;
        self.behind += other.behind;
        self.course.absorb(&other.course);
        self.sides = [0, 1].map(|side| self.sides[side] + other.sides[side]);
    }

    /// The same, with the second region first.
    pub fn reverse(&mut self) {
        self.sides.swap(0, 1);
    }

    /// The pairs of neighbours.
    pub fn length(&self) -> f32 {
        self.colour[1]
    }

    /// What a network is told of it. `order` puts the smaller of the two regions first.
    pub fn features(&self, order: [usize; 2], [small, large]: [&Region; 2]) -> [f32; FEATURES] {
        let mut features = Vec::with_capacity(FEATURES);
        for sums in [self.colour.as_slice(), self.depth.as_slice(), self.behind.as_slice()] {
            features.push(sums[0].ln_1p());
            features.extend(sums[1..].iter().map(|sum| sum / sums[0].max(1.0)));
        }
        for (side, region) in order.into_iter().zip([small, large]) {
            let [height_m, facing_up, in_front] = (self.sides[side] / self.depth[0].max(1.0)).into();
            let below_top_m = (region.top_m() - height_m).max(0.0);
            features.extend([
                height_m / (height_m.abs() + 0.02),
                below_top_m / (below_top_m + 0.015),
                facing_up,
                in_front,
            ]);
        }
        let share_of = |region: &Region| (self.colour[0] / region.outline().max(1.0)).min(1.0);
        features.extend([share_of(small), share_of(large), (self.behind[1] / small.cells().sqrt()).min(2.0)]);
        let [across, along] = self.course.deviations();
        let waist = along / small.narrowest();
        features.extend([
            across.ln(),
            (across / along).ln(),
            squashed(self.colour[0] / along, 5.0),
            squashed(waist, 1.0),
        ]);
        features.try_into().expect("they are counted right")
    }
}

struct Survey<'a> {
    evidence: &'a Evidence,
    foreground: &'a Foreground,
    pieces: &'a Pieces,
    /// For each piece, its borders with those of a higher index.
    borders: Vec<Vec<(usize, Border)>>,
}

/// The borders between all pieces.
pub(super) fn links(evidence: &Evidence, foreground: &Foreground, pieces: &Pieces) -> Vec<Link> {
    let mut survey = Survey { evidence, foreground, pieces, borders: vec![Vec::new(); pieces.count] };
    for index in 0..foreground.cells.len() {
        for step in [1, evidence.grid.pitch] {
            survey.look_along(index, step);
        }
    }
    let of_piece = |(first, borders): (usize, Vec<(usize, Border)>)| {
        borders.into_iter().map(move |(second, border)| ([first, second], border))
    };
    survey.borders.into_iter().enumerate().flat_map(of_piece).collect()
}

impl Survey<'_> {
    /// Finds the cells that one faces, to its right or below it.
    #[inline(always)]
    fn look_along(&mut self, index: usize, step: usize) {
        let (foreground, nearness) = (self.foreground, &self.evidence.grid.smooth);
        let cell = &foreground.cells[index];
        let ahead = |most: usize| {
            (1..=most).map(|cells| cell.at + cells * step).take_while(|&at| at < nearness.len())
        };
        let nearest = ahead(COLOUR_GAP).find_map(|at| foreground.index_of(at));
        nearest.inspect(|&other| self.note(index, other, step, Self::measure));
        if !cell.has_depth {
            return;
        }
        let Some(next) = ahead(DEPTH_GAP).find(|&at| nearness[at] > 0.0) else { return };
        let Some(other) = foreground.index_of(next) else { return };
        if Some(other) != nearest {
            self.note(index, other, step, Self::measure);
        }
        let screen = &foreground.cells[other];
        if screen.point.z < cell.point.z - SCREEN_STEP_M && screen.height_m > cell.height_m {
            self.emerges(screen, step)
                .inspect(|&beyond| self.note(index, beyond, step, Self::measure_behind));
        }
    }

    /// The cell at which a line that has passed behind `screen` comes out, if that is a thing's.
    fn emerges(&self, screen: &Cell, step: usize) -> Option<usize> {
        let grid = &self.evidence.grid;
        let longest = (WIDEST_SCREEN_M / (grid.cell_rad() * screen.point.z)) as usize;
        let line = (1..longest).map(|cells| screen.at + cells * step).take_while(|&at| at < grid.len());
        let mut z_m = screen.point.z;
        for at in line.filter(|&at| grid.smooth[at] > 0.0) {
            let index = self.foreground.index_of(at)?;
            let next_m = self.foreground.cells[index].point.z;
            if next_m > z_m + SCREEN_STEP_M {
                return Some(index);
            }
            z_m = next_m;
        }
        None
    }

    #[inline(always)]
    fn note(
        &mut self,
        first: usize,
        second: usize,
        step: usize,
        measure: fn(&Self, [usize; 2], usize) -> Border,
    ) {
        let owners = [first, second].map(|index| self.pieces.owners[index] as usize);
        if owners[0] == owners[1] {
            return;
        }
        let mut border = measure(self, [first, second], step);
        if owners[0] > owners[1] {
            border.reverse();
        }
        let (borders, other) = (&mut self.borders[owners[0].min(owners[1])], owners[0].max(owners[1]));
        match borders.iter_mut().find(|(known, _)| *known == other) {
            Some((_, known)) => known.absorb(&border),
            None => borders.push((other, border)),
        }
    }

    /// The cells a little way back from each of a pair, or those themselves where the surface ends sooner.
    fn insets(&self, [a, b]: [&Cell; 2], step: usize, cells: usize) -> [Cell; 2] {
        let reach_m = 0.0125 * cells as f32;
        [(a, a.at - cells * step), (b, b.at + cells * step)].map(|(cell, at)| {
            let is_sound = |inset: &&Cell| {
                !cell.has_depth
                    || (inset.normal.z != 0.0
                        && (inset.point - cell.point).norm_squared() < reach_m * reach_m)
            };
            *self.foreground.at(at).filter(is_sound).unwrap_or(cell)
        })
    }

    fn measure(&self, pair: [usize; 2], step: usize) -> Border {
        let (grid, [a, b]) = (&self.evidence.grid, pair.map(|index| &self.foreground.cells[index]));
        let [inset_a, inset_b] = self.insets([a, b], step, INSET);
        let colour = |cell: &Cell| grid.colour(cell.at);
        let is_neighbour = b.at == a.at + step;
        let is_over_table = !is_neighbour && grid.smooth[a.at + step] > 0.0;
        // Little light gets between two things.
        let (darkest, flanks) = (colour(a).x.min(colour(b).x), colour(&inset_a).x.min(colour(&inset_b).x));
        let colour_sums = [
            1.0,
            f32::from(is_neighbour),
            f32::from(is_over_table),
            squashed(distance(&colour(a), &colour(b)), 0.15),
            squashed(distance(&colour(&inset_a), &colour(&inset_b)), 0.2),
            squashed((flanks - darkest) / (flanks + 0.05), 0.15),
            f32::from(a.has_depth != b.has_depth),
        ];
        let mut border = Border { colour: colour_sums.into(), ..Border::default() };
        let (column, row) = grid.place(a.at);
        border.course.add([column as f32, row as f32].into());
        if !(a.has_depth && b.has_depth) {
            return border;
        }
        let (gap_m, across) = ((a.point - b.point).norm(), inset_a.point - inset_b.point);
        let convexity = (inset_a.normal - inset_b.normal).dot(&across) / across.norm();
        let [wide_a, wide_b] = self.insets([a, b], step, WIDE_INSET);
        let wide = wide_a.point - wide_b.point;
        let is_step = (a.point.z - b.point.z).abs() > 0.02 * a.point.z;
        let crease = self.pieces.creases[pair[0]].max(self.pieces.creases[pair[1]]);
        let groove_m = a.point.z + b.point.z - inset_a.point.z - inset_b.point.z;
        border.depth = [
            1.0,
            squashed(gap_m, 0.012),
            f32::from(is_step),
            f32::from(is_neighbour && !is_step && crease < 0.8),
            if is_step { 0.0 } else { squashed(convexity, 0.4) },
            f32::from(!is_step && convexity < -0.3),
            f32::from(!is_step && convexity > 0.3),
            inset_a.normal.dot(&inset_b.normal),
            squashed((inset_a.normal + inset_b.normal).dot(&across).abs(), 0.008),
            squashed(groove_m, 0.004),
            squashed(crease, 1.0),
            if is_step {
                0.0
            } else {
                squashed((wide_a.normal - wide_b.normal).dot(&wide) / wide.norm(), 0.4)
            },
            squashed((wide_a.normal + wide_b.normal).dot(&wide).abs(), 0.012),
        ]
        .into();
        let up = self.evidence.table.surface.table.normal;
        border.sides = [(a, inset_a, b), (b, inset_b, a)].map(|(cell, inset, other)| {
            [cell.height_m, inset.normal.dot(&up), f32::from(is_step && cell.point.z < other.point.z)].into()
        });
        border
    }

    fn measure_behind(&self, pair: [usize; 2], step: usize) -> Border {
        let [a, b] = self.insets(pair.map(|index| &self.foreground.cells[index]), step, INSET);
        let (across, grid) = (a.point - b.point, &self.evidence.grid);
        let offset_m = (a.normal + b.normal).dot(&across).abs() / 2.0;
        let runs_on = a.normal.dot(&b.normal) > 0.85 && offset_m < 0.003 + 0.12 * across.norm();
        let colour = squashed(distance(&grid.colour(a.at), &grid.colour(b.at)), 0.2);
        let behind =
            [1.0, f32::from(runs_on), squashed(offset_m, 0.006), squashed(across.norm(), 0.08), colour];
        Border { behind: behind.into(), ..Border::default() }
    }
}
