//! Splits the raised cells into convex regions.
//!
//! Cells are first grouped into small tiles that no step or concave crease runs through. Tiles are then
//! joined while most of the border between two groups is smooth, so one weak place in a crease joins nothing.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use super::grid::{BORDER, Grid, SAME_SURFACE};
use super::relief::{Raised, Relief};
use crate::frame::Vec3;

/// A crease is judged by the surface this far to each side.
const CREASE_REACH_M: f32 = 0.004;
/// The normals on the two sides of a crease differ by more than this.
const CREASE_RAD: f32 = 0.4;
const TILE_CELLS: usize = 12;
/// Shadows and dark patches leave gaps of up to this many cells between neighbours.
const GAP_CELLS: usize = 8;
const UNOWNED: u32 = u32::MAX;

/// What lies between two regions, counted in pairs of neighbouring cells.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Border {
    pub length: u32,
    /// Where the surface runs on, flat or convex.
    pub smooth: u32,
    /// Where the two are close in space, and not only in the image.
    pub touching: u32,
    /// Where the other region hides this one.
    pub hidden: u32,
    /// Where the other region, a little way on, faces up and is no higher.
    pub over_top_face: u32,
}

impl AddAssign for Border {
    fn add_assign(&mut self, other: Self) {
        self.length += other.length;
        self.smooth += other.smooth;
        self.touching += other.touching;
        self.hidden += other.hidden;
        self.over_top_face += other.over_top_face;
    }
}

#[derive(Clone, Default)]
pub(super) struct Region {
    /// Indices into [`Relief::cells`]. Empty once the region has joined another.
    pub members: Vec<u32>,
    pub borders: BTreeMap<usize, Border>,
    /// The length of its border with the table.
    pub shore: u32,
}

pub(super) struct Regions(pub Vec<Region>);

impl Regions {
    /// Makes `part` a part of `host`.
    pub fn join(&mut self, host: usize, part: usize) {
        let Region { members, borders, shore } = std::mem::take(&mut self.0[part]);
        self.0[host].members.extend(members);
        self.0[host].shore += shore;
        for (other, border) in borders {
            let reverse = self.0[other].borders.remove(&part).unwrap_or_default();
            if other != host {
                *self.0[host].borders.entry(other).or_default() += border;
                *self.0[other].borders.entry(host).or_default() += reverse;
            }
        }
    }

    /// Joins the smoothest borders first.
    fn join_smooth(&mut self) {
        for least_share in [0.95, 0.85, 0.7, 0.55] {
            for host in 0..self.0.len() {
                while let Some(part) = self.smoothest_neighbour(host, least_share) {
                    self.join(host, part);
                }
            }
        }
    }

    fn smoothest_neighbour(&self, host: usize, least_share: f32) -> Option<usize> {
        let is_smooth = |&(&other, border): &(&usize, &Border)| {
            // Two large regions that meet only at a narrow neck are two things that touch.
            let neck = 0.3 * (self.0[host].members.len().min(self.0[other].members.len()) as f32).sqrt();
            border.smooth as f32 >= least_share * (border.length as f32).max(neck)
        };
        self.0[host]
            .borders
            .iter()
            .filter(is_smooth)
            .max_by_key(|(_, border)| border.smooth)
            .map(|(&other, _)| other)
    }
}

pub(super) fn split(grid: &Grid, relief: &Relief, up: &Vec3) -> Regions {
    let creased: Vec<bool> = relief.cells.iter().map(|raised| is_creased(grid, relief, raised)).collect();
    let (owners, count) = tiles(grid, relief, &creased);
    let mut regions = Regions(vec![Region::default(); count]);
    for (index, (raised, &owner)) in relief.cells.iter().zip(&owners).enumerate() {
        let region = &mut regions.0[owner as usize];
        region.members.push(index as u32);
        for next in grid.around(raised.cell) {
            let step = next.wrapping_sub(raised.cell);
            let ahead = |cells: usize| raised.cell.wrapping_add(step.wrapping_mul(cells));
            let Some(cell) = (1..=GAP_CELLS)
                .map(ahead)
                .take_while(|&cell| cell < grid.len())
                .find(|&cell| grid.smooth[cell] > 0.0)
            else {
                continue;
            };
            let other_index = relief.index[cell] as usize;
            match owners.get(other_index) {
                None => region.shore += 1,
                Some(&other) if other != owner => {
                    let is_smooth = cell == next
                        && !creased[index]
                        && !creased[other_index]
                        && is_continuous(grid, raised.cell, cell);
                    let beyond = relief.at(ahead(4)).filter(|beyond| is_near(beyond, raised, 0.04));
                    *region.borders.entry(other as usize).or_default() +=
                        border(raised, &relief.cells[other_index], beyond, is_smooth, up);
                }
                Some(_) => {}
            }
        }
    }
    regions.join_smooth();
    regions
}

fn is_near(a: &Raised, b: &Raised, within_m: f32) -> bool {
    (a.point - b.point).norm_squared() < within_m * within_m
}

fn border(here: &Raised, other: &Raised, beyond: Option<&Raised>, is_smooth: bool, up: &Vec3) -> Border {
    let is_touching = is_near(here, other, 0.02);
    Border {
        length: 1,
        smooth: is_smooth.into(),
        touching: is_touching.into(),
        hidden: (!is_touching && other.point.z < here.point.z).into(),
        over_top_face: beyond
            .is_some_and(|beyond| beyond.normal.dot(up) > 0.9 && beyond.height_m < here.height_m + 0.003)
            .into(),
    }
}

#[inline(always)]
fn is_continuous(grid: &Grid, cell: usize, other: usize) -> bool {
    (grid.smooth[cell] - grid.smooth[other]).abs() < SAME_SURFACE * grid.smooth[cell]
}

/// Whether the normals on either side of a cell lean towards each other.
#[inline(always)]
fn is_creased(grid: &Grid, relief: &Relief, raised: &Raised) -> bool {
    let reach = ((CREASE_REACH_M / (grid.cell_rad() * raised.point.z) + 0.5) as usize).clamp(2, BORDER);
    [reach, reach * grid.pitch].into_iter().any(|step| {
        let side = |cell: usize| {
            relief
                .at(cell)
                .filter(|other| {
                    other.normal.z != 0.0 && is_near(other, raised, 0.03 * raised.point.z.max(0.7))
                })
                .unwrap_or(raised)
        };
        let (before, after) = (side(raised.cell - step), side(raised.cell + step));
        let (across, turn) = (after.point - before.point, before.normal - after.normal);
        let lean = turn.dot(&across);
        // Normals are lost in a narrow groove, but its depth gives it away.
        let flanks = [raised.cell - step, raised.cell + step]
            .map(|cell| grid.smooth[cell] / grid.smooth[raised.cell] - 1.0);
        (lean > 0.0 && lean * lean > CREASE_RAD * CREASE_RAD * across.norm_squared())
            || flanks[0].min(flanks[1]) > 0.003
    })
}

/// The tile of each raised cell, and how many tiles there are.
fn tiles(grid: &Grid, relief: &Relief, creased: &[bool]) -> (Vec<u32>, usize) {
    let mut owners = vec![UNOWNED; relief.cells.len()];
    let mut count = 0;
    let mut queue: Vec<usize> = Vec::with_capacity(owners.len());
    // Hands the owners of the queued cells on to their neighbours, from `next` to the end of the queue.
    let spread =
        |owners: &mut [u32], queue: &mut Vec<usize>, mut next: usize, may_take: &dyn Fn(usize) -> bool| {
            while let Some(&index) = queue.get(next) {
                let cell = relief.cells[index].cell;
                for other_cell in grid.around(cell) {
                    let other = relief.index[other_cell] as usize;
                    if owners.get(other) == Some(&UNOWNED)
                        && is_continuous(grid, cell, other_cell)
                        && may_take(other)
                    {
                        owners[other] = owners[index];
                        queue.push(other);
                    }
                }
                next += 1;
            }
        };
    let tile_of = |index: usize| {
        let (column, row) = grid.place(relief.cells[index].cell);
        (column / TILE_CELLS, row / TILE_CELLS)
    };
    for is_last_round in [false, true] {
        for start in 0..owners.len() {
            if owners[start] == UNOWNED && (is_last_round || !creased[start]) {
                owners[start] = count as u32;
                count += 1;
                queue.push(start);
                let (tile, first) = (tile_of(start), queue.len() - 1);
                spread(&mut owners, &mut queue, first, &|other| {
                    is_last_round || (!creased[other] && tile_of(other) == tile)
                });
            }
        }
        // Each crease is shared out between the tiles on its two sides.
        if !is_last_round {
            spread(&mut owners, &mut queue, 0, &|_| true);
        }
    }
    (owners, count)
}
