//! A piece, or several that have been joined, as sums that add up when two regions join.

use std::f32::consts::FRAC_1_SQRT_2;

use nalgebra::{Matrix3, SVector, Vector2, Vector6};

use super::colour::distance;
use super::cues::{DEEPER_HUE, EDGE, HEIGHT, LIGHTER, OFF_COLOUR, OTHER_HUE, RAISED};
use super::foreground::{Cell, Evidence, Foreground};
use super::moments::Moments;
use super::network::squashed;
use super::pieces::Pieces;
use crate::frame::Vec3;

/// The length of [`Region::traits`].
pub(super) const TRAITS: usize = 36;
/// The length of [`Region::relations`].
pub(super) const RELATIONS: usize = 14;
/// Three levels of lightness, by grey and eight hues.
const COLOURS: usize = 3 * 9;

/// Four directions, 45° apart.
const AXES: [[f32; 2]; 4] =
    [[1.0, 0.0], [FRAC_1_SQRT_2, FRAC_1_SQRT_2], [0.0, 1.0], [-FRAC_1_SQRT_2, FRAC_1_SQRT_2]];

/// The least octagon round some places: how far they reach along each of [`AXES`], and against it.
#[derive(Clone, Copy)]
struct Octagon([f32; 8]);

impl Default for Octagon {
    fn default() -> Self {
        Self([-1e3; 8])
    }
}

impl Octagon {
    #[inline(always)]
    fn around(place: Vector2<f32>) -> Self {
        let along = AXES.map(|[x, y]| x * place.x + y * place.y);
        Self(std::array::from_fn(|side| if side < 4 { along[side] } else { -along[side - 4] }))
    }

    #[inline(always)]
    fn absorb(&mut self, other: &Self) {
        self.0 = std::array::from_fn(
            |side| if other.0[side] > self.0[side] { other.0[side] } else { self.0[side] },
        );
    }

    fn widths(&self) -> [f32; 4] {
        std::array::from_fn(|axis| (self.0[axis] + self.0[axis + 4]).max(0.0))
    }

    fn area(&self) -> f32 {
        let side =
            |at: usize| (self.0[(at + 1) % 8] + self.0[(at + 7) % 8]) / FRAC_1_SQRT_2 - 2.0 * self.0[at];
        (0..8).map(|at| side(at) * self.0[at] / 2.0).sum::<f32>().max(0.0)
    }

    /// How far this reaches beyond `other` where it does so most, and the widest gap between the two.
    fn overhang_and_gap(&self, other: &Self) -> [f32; 2] {
        let most = |value: &dyn Fn(usize) -> f32| (0..8).map(value).fold(f32::MIN, f32::max);
        [most(&|side| self.0[side] - other.0[side]), most(&|side| -self.0[side] - other.0[(side + 4) % 8])]
    }
}

#[derive(Clone, Default)]
pub(super) struct Region {
    /// Of every cell: its column and its row.
    picture: Moments<2>,
    silhouette: Octagon,
    /// Of the cells that have a normal: the point, and then the normal.
    solid: Moments<6>,
    /// Of the cells that have depth, seen from above, in metres.
    footprint: Octagon,
    top_m: f32,
    /// From its lowest cell up to [`CEILING_M`], so that 0 serves until there is depth.
    headroom_m: f32,
    colours: SVector<f32, COLOURS>,
    colour: Moments<3>,
    /// Over its cells, as [`cell_sums`] lists them.
    sums: SVector<f32, 13>,
    /// Over its border with what is no thing, as [`edge_sums`] lists them.
    edge_sums: SVector<f32, 6>,
    /// Its border with other regions, in cells.
    pub contact: f32,
}

/// No thing is higher than this.
const CEILING_M: f32 = 1.0;

impl Region {
    /// One for each piece.
    pub fn all(evidence: &Evidence, foreground: &Foreground, pieces: &Pieces) -> Vec<Self> {
        let (grid, mut regions) = (&evidence.grid, vec![Self::default(); pieces.count]);
        for (cell, &owner) in foreground.cells.iter().zip(&pieces.owners) {
            let (region, (column, row)) = (&mut regions[owner as usize], grid.place(cell.at));
            let place = Vector2::new(column as f32, row as f32);
            region.picture.add(place);
            region.silhouette.absorb(&Octagon::around(place));
            region.colour.add(grid.colour(cell.at));
            region.colours[colour_class(&grid.colour(cell.at))] += 1.0;
            region.sums += cell_sums(evidence, cell);
            if cell.normal.z != 0.0 {
                let (point, normal) = (cell.point, cell.normal);
                region.solid.add(Vector6::new(point.x, point.y, point.z, normal.x, normal.y, normal.z));
            }
            if cell.has_depth {
                region.footprint.absorb(&Octagon::around(evidence.table.spot(&cell.point)));
                region.top_m = region.top_m.max(cell.height_m);
                region.headroom_m = region.headroom_m.max(CEILING_M - cell.height_m);
            }
            for next in grid.around(cell.at) {
                match foreground.index_of(next) {
                    None => region.edge_sums += edge_sums(evidence, cell, next),
                    Some(other) => region.contact += f32::from(pieces.owners[other] != owner),
                }
            }
        }
        regions
    }

    /// The two as one. They touch along `border` cells.
    pub fn joined(&self, other: &Self, border: f32) -> Self {
        let mut both = self.clone();
        both.picture.absorb(&other.picture);
        both.silhouette.absorb(&other.silhouette);
        both.solid.absorb(&other.solid);
        both.footprint.absorb(&other.footprint);
        both.colour.absorb(&other.colour);
        both.top_m = self.top_m.max(other.top_m);
        both.headroom_m = self.headroom_m.max(other.headroom_m);
        both.colours += other.colours;
        both.sums += other.sums;
        both.edge_sums += other.edge_sums;
        both.contact += other.contact - 2.0 * border;
        both
    }

    pub fn cells(&self) -> f32 {
        self.picture.count
    }

    /// 0 without depth.
    pub fn distance_m(&self) -> f32 {
        self.centre().z
    }

    pub fn top_m(&self) -> f32 {
        self.top_m
    }

    fn bottom_m(&self) -> f32 {
        (CEILING_M - self.headroom_m).min(self.top_m)
    }

    /// The length of its whole outline, in cells.
    pub fn outline(&self) -> f32 {
        self.edge_sums[0] + self.contact
    }

    fn centre(&self) -> Vec3 {
        self.solid.mean.fixed_rows::<3>(0).into()
    }

    /// The mean of its normals, which is the shorter the more they differ.
    fn mean_normal(&self) -> Vec3 {
        self.solid.mean.fixed_rows::<3>(3).into()
    }

    /// What a network is told of it: its size, its colours, its shape, and how it meets the table.
    pub fn traits(&self, up: &Vec3) -> [f32; TRAITS] {
        let (cells, means) = (self.cells(), self.sums / self.cells());
        let cell_m = means[0];
        let edge = self.edge_sums / self.edge_sums[0].max(1.0);
        let [shortest, longest] = self.picture.deviations();
        let widths_m = self.footprint.widths();

        let covariance = self.solid.covariance();
        let block =
            |row: usize, column: usize| -> Matrix3<f32> { covariance.fixed_view::<3, 3>(row, column).into() };
        let (points, normals, both) = (block(0, 0), block(3, 3), block(0, 3));
        let facing = self.mean_normal() / (self.mean_normal().norm() + 1e-6);
        let turning = normals.trace() + 1e-4;
        let log = |value: f32, floor: f32| (1.0 + value.max(0.0) / floor).ln();
        [
            cells.ln(),
            (cells * cell_m * cell_m).ln(),
            means[1],
            means[2],
            means[3],
            means[4],
            means[5],
            means[6],
            means[7],
            means[8],
            means[9],
            means[10],
            means[11],
            means[12],
            self.colour.mean.x,
            self.colour.mean.yz().norm(),
            self.colour.covariance().trace().max(0.0).sqrt(),
            log(self.top_m, 0.005),
            log(self.bottom_m(), 0.005),
            log(widths_m.into_iter().fold(0.0, f32::max), 0.01),
            log(widths_m.into_iter().fold(f32::MAX, f32::min), 0.01),
            log(shortest * cell_m, 0.001),
            log(longest * cell_m, 0.001),
            // How nearly it fills its octagon, its ellipse and its outline: all are low for a cable.
            (cells / (self.silhouette.area() + self.outline() / 3.0)).min(1.5),
            cells / (4.0 * std::f32::consts::PI * shortest * longest),
            (cells / self.outline().max(1.0)).ln(),
            // Its thickness, were it a plane.
            log(facing.dot(&(points * facing)), 1e-6),
            turning.sqrt(),
            // 1 for a ball, and -1 for the inside of one.
            both.trace() / (points.trace() * turning + 1e-12).sqrt(),
            // 1 if its normals turn about one axis, as a can's do.
            normals.norm_squared() / (turning * turning),
            self.mean_normal().dot(up),
            self.edge_sums[0] / self.outline().max(1.0),
            edge[1],
            edge[2],
            edge[3],
            edge[4] - edge[5],
        ]
    }

    /// Its deviation across, in cells.
    pub fn narrowest(&self) -> f32 {
        self.picture.deviations()[0]
    }

    /// What a network is told of how two regions lie to each other, apart from their border.
    pub fn relations(&self, other: &Self) -> [f32; RELATIONS] {
        let shared_colours = (self.colours / self.cells()).inf(&(other.colours / other.cells())).sum();
        // Twice the angle of each long axis, so that opposite directions agree.
        let [axis, other_axis] = [self, other].map(|region| {
            let covariance = region.picture.covariance();
            Vector2::new(covariance.m11 - covariance.m22, 2.0 * covariance.m12) / (covariance.trace() + 1.0)
        });
        let mut relations = [0.0; RELATIONS];
        let (in_picture, in_space) = relations.split_at_mut(4);
        in_picture.copy_from_slice(&[
            shared_colours,
            squashed(distance(&self.colour.mean, &other.colour.mean), 0.2),
            axis.dot(&other_axis),
            squashed(self.silhouette.overhang_and_gap(&other.silhouette)[0], 5.0),
        ]);
        if self.solid.count.min(other.solid.count) >= 3.0 {
            let across = self.centre() - other.centre();
            let [normal, other_normal] = [self, other].map(|region| region.mean_normal().normalize());
            let [overhang_m, gap_m] = self.footprint.overhang_and_gap(&other.footprint);
            in_space.copy_from_slice(&[
                1.0,
                (1.0 - normal.dot(&other_normal)).max(0.0).sqrt(),
                squashed(other_normal.dot(&across), 0.006),
                squashed(-normal.dot(&across), 0.006),
                squashed(self.top_m - other.top_m, 0.01),
                squashed(self.bottom_m() - other.top_m, 0.01),
                squashed(other.bottom_m() - self.top_m, 0.01),
                squashed(overhang_m, 0.015),
                squashed(other.footprint.overhang_and_gap(&self.footprint)[0], 0.015),
                squashed(gap_m, 0.015),
            ]);
        }
        relations
    }
}

#[inline(always)]
fn colour_class(colour: &Vec3) -> usize {
    let (x, y) = (colour.y, colour.z);
    let sector = 4 * usize::from(x > 0.0) + 2 * usize::from(y > 0.0) + usize::from(x.abs() > y.abs());
    let hue = if x * x + y * y < 0.06 * 0.06 { 8 } else { sector };
    9 * (usize::from(colour.x > 0.2) + usize::from(colour.x > 0.55)) + hue
}

#[inline(always)]
fn cell_sums(evidence: &Evidence, cell: &Cell) -> SVector<f32, 13> {
    let Evidence { grid, table, cues } = evidence;
    let (cue, up) = (&cues.cells.pixels()[cell.at], table.surface.table.normal);
    // The table is seen under a hand in the air, and hidden under what stands on it.
    let foot = cell.point - up * cell.height_m;
    let is_seen_under = cell.height_m > 0.03
        && grid
            .cell_of(&foot)
            .is_none_or(|at| grid.smooth[at] > 0.0 && grid.smooth[at] * (foot.z - 0.015) < 1.0);
    [
        grid.cell_rad() * cell.point.z,
        f32::from(cell.has_depth),
        cell.chance,
        cue[HEIGHT],
        cue[RAISED],
        cue[OFF_COLOUR],
        cue[LIGHTER],
        cue[DEEPER_HUE],
        cue[OTHER_HUE],
        cue[EDGE],
        f32::from(cell.normal.dot(&up) > 0.92),
        f32::from(cell.normal.z != 0.0 && cell.normal.dot(&up).abs() < 0.25),
        f32::from(is_seen_under),
    ]
    .into()
}

/// `next` is a neighbour of the cell that belongs to no thing.
#[inline(always)]
fn edge_sums(evidence: &Evidence, cell: &Cell, next: usize) -> SVector<f32, 6> {
    let (grid, cues) = (&evidence.grid, evidence.cues.cells.pixels());
    let (inner, outer) = (2 * cell.at - next, 2 * next - cell.at);
    let contrast = distance(&grid.colour(inner), &grid.colour(outer))
        .max(distance(&grid.colour(cell.at), &grid.colour(next)));
    [
        1.0,
        f32::from(evidence.cues.heights_m[next].is_nan()),
        contrast / (contrast + 0.2),
        cues[outer][OFF_COLOUR],
        cues[cell.at][HEIGHT],
        cues[outer][HEIGHT].max(0.0),
    ]
    .into()
}
