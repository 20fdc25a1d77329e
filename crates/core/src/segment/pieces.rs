//! Cuts the foreground into small pieces, none of which should span two things.
//!
//! Neighbouring cells are joined, the most alike first, until each piece is large enough to be judged. So the cuts
//! fall on depth steps, concave creases and colour edges.

use rayon::prelude::*;

use super::colour::distance;
use super::foreground::{Cell, Foreground};
use super::grid::{BORDER, Grid, SAME_SURFACE};

/// A crease is judged by the surface this far to each side.
const CREASE_REACH_M: f32 = 0.004;
/// Each of these makes two neighbours unlike by 1: the angle of a concave crease, a colour's distance, a step as a
/// share of the depth, and the depth of a groove as such a share.
const CREASE_RAD: f32 = 0.35;
const COLOUR_EDGE: f32 = 0.25;
const STEP: f32 = 0.01;
const GROOVE: f32 = 0.003;
/// A piece has at least so many cells. A crowded frame gets larger ones, which bounds the work.
const LEAST_CELLS: usize = 12;
const MOST_PIECES: usize = 900;
/// Unlikeness is sorted in so many steps to 1, up to 8.
const STEPS: usize = 16;

pub(super) struct Pieces {
    /// The piece of each cell of the foreground.
    pub owners: Vec<u32>,
    pub count: usize,
    /// How sharply concave the surface is at each cell; 1 is a plain crease.
    pub creases: Vec<f32>,
}

impl Pieces {
    pub fn cut(grid: &Grid, foreground: &Foreground) -> Self {
        let cells = &foreground.cells;
        let creases: Vec<f32> =
            cells.par_iter().with_min_len(4096).map(|cell| crease(grid, foreground, cell)).collect();
        let mut links = Vec::from_iter((0..8 * STEPS).map(|_| Vec::with_capacity(cells.len() / 16)));
        for (index, cell) in cells.iter().enumerate() {
            for other in [1, grid.pitch].into_iter().filter_map(|step| foreground.index_of(cell.at + step)) {
                if let Some(unlikeness) = unlikeness(grid, cell, &cells[other]) {
                    let rank = (unlikeness + 0.5 * (creases[index] + creases[other])) * STEPS as f32;
                    links[(rank as usize).min(8 * STEPS - 1)].push([index as u32, other as u32]);
                }
            }
        }
        let least = LEAST_CELLS.max(cells.len() / MOST_PIECES) as u32;
        let mut forest = Forest::new(cells.len());
        for link in links.into_iter().flatten() {
            let (a, b) = (forest.root(link[0]), forest.root(link[1]));
            if a != b && forest.sizes[a].min(forest.sizes[b]) < least {
                forest.join(a, b);
            }
        }
        let (mut numbers, mut count) = (vec![None; cells.len()], 0);
        let mut number = |cell: u32| {
            *numbers[forest.root(cell)].get_or_insert_with(|| {
                count += 1;
                count - 1
            })
        };
        let owners = (0..cells.len() as u32).map(&mut number).collect();
        Self { owners, count: count as usize, creases }
    }
}

/// `None` across a step in depth.
#[inline(always)]
fn unlikeness(grid: &Grid, a: &Cell, b: &Cell) -> Option<f32> {
    let colour = distance(&grid.colour(a.at), &grid.colour(b.at)) / COLOUR_EDGE;
    if !(a.has_depth && b.has_depth) {
        return Some(2.0 * colour + f32::from(a.has_depth != b.has_depth));
    }
    let step = (grid.smooth[a.at] - grid.smooth[b.at]).abs() / grid.smooth[a.at];
    (step < 2.0 * SAME_SURFACE).then_some(colour + step / STEP)
}

/// How far the normals on either side of a cell lean towards each other.
#[inline(always)]
fn crease(grid: &Grid, foreground: &Foreground, cell: &Cell) -> f32 {
    if !cell.has_depth {
        return 0.0;
    }
    let reach = ((CREASE_REACH_M / (grid.cell_rad() * cell.point.z) + 0.5) as usize).clamp(2, BORDER);
    let along = |step: usize| {
        let is_near = |other: &&Cell| {
            other.normal.z != 0.0
                && (other.point - cell.point).norm_squared() < (0.03 * cell.point.z.max(0.7)).powi(2)
        };
        let [before, after] =
            [cell.at - step, cell.at + step].map(|at| foreground.at(at).filter(is_near).unwrap_or(cell));
        let across = after.point - before.point;
        let lean = (before.normal - after.normal).dot(&across) / (across.norm() + 1e-6);
        // Normals are lost in a narrow groove, but its depth gives it away.
        let groove =
            grid.smooth[cell.at - step].min(grid.smooth[cell.at + step]) / grid.smooth[cell.at] - 1.0;
        (lean / CREASE_RAD).max(groove / GROOVE)
    };
    along(reach).max(along(reach * grid.pitch)).clamp(0.0, 3.0)
}

/// Disjoint sets.
struct Forest {
    parents: Vec<u32>,
    sizes: Vec<u32>,
}

impl Forest {
    fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect(), sizes: vec![1; count] }
    }

    #[inline(always)]
    fn root(&mut self, mut member: u32) -> usize {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            (self.parents[member as usize], member) = (grandparent, grandparent);
        }
        member as usize
    }

    #[inline(always)]
    fn join(&mut self, a: usize, b: usize) {
        let (large, small) = if self.sizes[a] < self.sizes[b] { (b, a) } else { (a, b) };
        self.parents[small] = large as u32;
        self.sizes[large] += self.sizes[small];
    }
}
