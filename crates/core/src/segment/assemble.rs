//! Puts objects together from convex regions, and leaves out what does not stand on the table.
//!
//! A mug, a bowl or a toy is not convex. Its parts give themselves away because they could not be objects:
//! they are crumbs, or the inside of a wall, or they would fall.

use super::grid::Grid;
use super::regions::{Border, Region, Regions};
use super::relief::{Raised, Relief};
use super::shape::Shape;
use super::stage::{LARGEST_OBJECT_M, Stage};
use super::{occlusion, twins};
use crate::frame::{OrientedBox, Vec3};

/// An object, on the grid.
pub(super) struct Object {
    pub cells: Vec<usize>,
    pub bounds: OrientedBox,
    pub on_platter: bool,
}

struct Assembly<'a> {
    regions: Regions,
    shapes: Vec<Shape>,
    relief: &'a Relief,
    grid: &'a Grid,
    stage: &'a Stage,
}

/// The objects, largest first.
pub(super) fn objects(mut regions: Regions, relief: &Relief, grid: &Grid, stage: &Stage) -> Vec<Object> {
    sweep_up_crumbs(&mut regions);
    occlusion::join_across(&mut regions, relief, grid);
    let shapes = regions.0.iter().map(|region| Shape::of(&region.members, relief, grid, stage)).collect();
    let mut assembly = Assembly { regions, shapes, relief, grid, stage };
    // Pieces that the first round has joined can show a shape that the second knows.
    for _ in 0..2 {
        assembly.apply(Assembly::host_of_inside);
        assembly.apply(Assembly::host_of_floor);
        assembly.apply(Assembly::host_of_facet);
        assembly.apply(Assembly::host_of_fragment);
        assembly.apply(Assembly::host_of_handle);
        assembly.apply(Assembly::host_of_limb);
    }
    assembly.part_twins();
    let mut objects: Vec<Object> =
        (0..assembly.shapes.len()).filter_map(|index| assembly.object(index)).collect();
    objects.sort_by_key(|object| std::cmp::Reverse(object.cells.len()));
    objects
}

/// Regions this small are noise on another, or on nothing.
const CRUMB_CELLS: usize = 16;

fn sweep_up_crumbs(regions: &mut Regions) {
    for part in 0..regions.0.len() {
        if regions.0[part].members.len() < CRUMB_CELLS {
            let touching = regions.0[part].borders.iter().filter(|(_, border)| border.touching > 0);
            match touching.max_by_key(|(_, border)| border.touching + border.smooth) {
                Some((&host, _)) => regions.join(host, part),
                None => regions.0[part].members.clear(),
            }
        }
    }
}

impl Assembly<'_> {
    /// Joins each region, smallest first, to the host that `rule` names for it.
    fn apply(&mut self, rule: fn(&Self, usize) -> Option<usize>) {
        let mut order: Vec<usize> =
            (0..self.shapes.len()).filter(|&index| !self.shapes[index].sample.is_empty()).collect();
        order.sort_by_key(|&index| self.regions.0[index].members.len());
        for part in order {
            if let Some(host) = rule(self, part) {
                self.regions.join(host, part);
                self.shapes[part] = Shape::default();
                self.shapes[host] =
                    Shape::of(&self.regions.0[host].members, self.relief, self.grid, self.stage);
            }
        }
    }

    fn part_twins(&mut self) {
        let mut is_seen = vec![false; self.shapes.len()];
        for first in 0..is_seen.len() {
            let top_m = self.shapes[first].top_m;
            if top_m < 0.01 || std::mem::replace(&mut is_seen[first], true) {
                continue;
            }
            // The creases have cut a row of twins in the wrong places, if at all, so it is taken as a whole.
            let mut row = vec![first];
            for next in 0.. {
                let Some(&region) = row.get(next) else { break };
                let level = self
                    .neighbours(region)
                    .filter(|(_, shape, border)| border.smooth > 0 && (shape.top_m - top_m).abs() < 0.008);
                row.extend(
                    level
                        .map(|(other, ..)| other)
                        .filter(|&other| !std::mem::replace(&mut is_seen[other], true)),
                );
            }
            let members: Vec<u32> =
                row.iter().flat_map(|&region| &self.regions.0[region].members).copied().collect();
            let twins = twins::part(&members, self.relief, self.grid, self.stage);
            let shapes: Vec<Shape> =
                twins.iter().map(|members| Shape::of(members, self.relief, self.grid, self.stage)).collect();
            let is_twin = |twin: &Shape| {
                twin.top_m > top_m - 0.015 && twin.footprint.width_m() > 0.65 * twin.footprint.length_m()
            };
            if !twins.is_empty() && shapes.iter().all(is_twin) {
                let borders: std::collections::BTreeMap<_, _> =
                    row.iter().flat_map(|&region| self.regions.0[region].borders.clone()).collect();
                row.iter().for_each(|&region| self.shapes[region] = Shape::default());
                self.shapes.extend(shapes);
                self.regions.0.extend(twins.into_iter().map(|members| Region {
                    members,
                    borders: borders.clone(),
                    shore: 0,
                }));
            }
        }
    }

    fn neighbours(&self, part: usize) -> impl Iterator<Item = (usize, &Shape, &Border)> {
        let borders = self.regions.0[part].borders.iter();
        borders
            .map(|(&other, border)| (other, &self.shapes[other], border))
            .filter(|(_, shape, _)| !shape.sample.is_empty())
    }

    /// The inside of a vessel is hollow, and shares its rim with the outside, which hides some of it.
    fn host_of_inside(&self, part: usize) -> Option<usize> {
        let inside = &self.shapes[part];
        if inside.hollowness < -0.03 || inside.lid_share > 0.3 {
            return None;
        }
        let outsides = self.neighbours(part).filter(|(_, outside, border)| {
            let is_ball_in_it = outside.lumpiness < 0.15 && outside.share_within(inside, self.stage) > 0.8;
            // The rim is often too thin to be seen where it joins the two.
            let is_near_wall = inside.hollowness > 0.15
                && border.hidden > 0
                && self.gap_m(inside, outside) < 0.3 * inside.footprint.length_m();
            (outside.top_m - inside.top_m).abs() < (0.2 * outside.top_m).min(0.015)
                && (border.touching > 0 || is_near_wall)
                && outside.lid_share < 0.3
                && !is_ball_in_it
        });
        outsides.max_by_key(|(.., border)| border.length + 2 * border.hidden).map(|(host, ..)| host)
    }

    /// The floor of a vessel has walls around it instead of the table.
    fn host_of_floor(&self, part: usize) -> Option<usize> {
        let floor = &self.shapes[part];
        let surrounds = |(_, walls, _): &(usize, &Shape, &Border)| {
            floor.top_m < walls.top_m - 0.005 && floor.share_within(walls, self.stage) > 0.8
        };
        let (host, ..) = self.neighbours(part).filter(surrounds).max_by_key(|(.., border)| border.length)?;
        let is_sheet = floor.hollowness > -0.03 || floor.top_m - floor.bottom_m < 0.008;
        (is_sheet && floor.bottom_m < self.shapes[host].bottom_m + 0.015).then_some(host)
    }

    /// A small piece that hangs on a much larger one is a handle, a cap or a fold.
    fn host_of_fragment(&self, part: usize) -> Option<usize> {
        let fragment = &self.shapes[part];
        let (width_m, height_m) = (fragment.footprint.width_m(), fragment.top_m - fragment.bottom_m);
        let is_solid = height_m > 0.008
            && ((fragment.hollowness < -0.15 && width_m > 0.012) || fragment.lid_share > 0.25);
        let stands = fragment.bottom_m < 0.01
            || (self.reaches_table(part) && height_m < 2.0 * width_m)
            || self.rests_on_a_face(part);
        let is_loose = is_solid && (stands || fragment.lumpiness < 0.12);
        if fragment.area_m2 > 0.0015 || is_loose {
            return None;
        }
        let holds = |(_, body, border): &(usize, &Shape, &Border)| {
            let is_beside = || {
                fragment.bottom_m < body.top_m
                    && self.gap_m(fragment, body) < if fragment.top_m > 0.015 { 0.015 } else { 0.0 }
            };
            2.0 * fragment.area_m2 < body.area_m2 && (border.touching > 0 || is_beside())
        };
        let bodies = self.neighbours(part).filter(holds);
        bodies
            .max_by_key(|(.., border)| (border.touching + border.smooth, border.length))
            .map(|(host, ..)| host)
    }

    /// Noise can open the crease around a handle, which then takes a piece of the wall along and looks solid.
    /// The wall runs on smoothly from there, and the handle stays below its rim. A part in a tray has a top face.
    fn host_of_handle(&self, part: usize) -> Option<usize> {
        let handle = &self.shapes[part];
        let (host, body, border) = self.neighbours(part).max_by_key(|(.., border)| border.smooth)?;
        let is_small =
            handle.area_m2 < 0.003 && 2.0 * handle.area_m2 < body.area_m2 && handle.top_m < body.top_m;
        let runs_on = border.smooth >= 4 && 5 * border.smooth > border.touching;
        (is_small && runs_on && handle.lid_share < 0.25).then_some(host)
    }

    /// A piece of a face has no thickness. It goes with the neighbour that it most nearly runs on into.
    fn host_of_facet(&self, part: usize) -> Option<usize> {
        let (host, _, border) =
            self.neighbours(part).max_by_key(|(.., border)| border.touching + 2 * border.smooth)?;
        let is_sheet = self.shapes[part].hollowness.abs() < 0.15 && self.shapes[part].flat_share > 0.35;
        (is_sheet && 6 * border.smooth > border.touching && 5 * border.touching > self.outline(part))
            .then_some(host)
    }

    /// Made things have flat or cylindrical faces, and fruit is round. A lump that is none of these takes in
    /// the limbs that would fall without it, or that have grown onto it along a seam.
    fn host_of_limb(&self, part: usize) -> Option<usize> {
        let is_irregular =
            |shape: &Shape| shape.lid_share < 0.1 && shape.lumpiness > 0.25 && shape.hollowness < 0.05;
        let is_lump = |shape: &Shape| is_irregular(shape) && shape.flat_share < 0.3;
        let limb = &self.shapes[part];
        let lumps = self.neighbours(part).filter(|(_, body, _)| is_lump(body));
        let (host, body, border) = lumps.max_by_key(|(.., border)| border.touching)?;
        let would_fall = is_lump(limb) && !self.reaches_table(part) && !self.rests_on_a_face(part);
        let has_seam = is_irregular(limb)
            && limb.area_m2 < 0.004
            && body.barrel_share < 0.7
            && 10 * border.touching > self.outline(part);
        (border.touching >= 4 && (would_fall || has_seam)).then_some(host)
    }

    /// The length of a region's outline, in cells.
    fn outline(&self, part: usize) -> u32 {
        self.regions.0[part].shore + self.neighbours(part).map(|(.., border)| border.length).sum::<u32>()
    }

    /// How far apart two regions are when seen from above.
    fn gap_m(&self, first: &Shape, second: &Shape) -> f32 {
        let distances_m =
            first.sample.iter().map(|raised| second.footprint.distance_m(&self.stage.spot(&raised.point)));
        distances_m.fold(f32::MAX, f32::min)
    }

    /// The camera does not see under a round thing, hence the allowance.
    fn reaches_table(&self, part: usize) -> bool {
        let shape = &self.shapes[part];
        shape.bottom_m < (0.3 * shape.top_m).clamp(0.012, 0.03)
    }

    fn rests_on_a_face(&self, part: usize) -> bool {
        self.neighbours(part).any(|(_, base, border)| {
            3 * border.over_top_face > border.touching
                && base.flat_share > 0.2
                && base.bottom_m < self.shapes[part].bottom_m
        })
    }

    /// Whether a region is in the air, as a hand or a lamp is.
    fn is_hovering(&self, part: usize) -> bool {
        let (shape, up) = (&self.shapes[part], self.stage.surface.table.normal);
        let is_table_seen = |raised: &Raised| {
            let foot = raised.point - up * raised.height_m;
            self.grid
                .cell_of(&foot)
                .is_none_or(|cell| self.grid.smooth[cell] > 0.0 && self.grid.point(cell).z > foot.z - 0.015)
        };
        // What holds it up may be narrower than itself, and so be hidden some way down.
        let is_held_up = |(_, base, _): (usize, &Shape, &Border)| {
            base.bottom_m < shape.bottom_m
                && base.top_m > shape.bottom_m - 0.05
                && base.share_within(shape, self.stage).max(shape.share_within(base, self.stage)) > 0.2
        };
        shape.bottom_m > 0.04 && shape.share(is_table_seen) > 0.8 && !self.neighbours(part).any(is_held_up)
    }

    fn object(&self, index: usize) -> Option<Object> {
        let (shape, stage) = (&self.shapes[index], self.stage);
        let z_m = shape.sample.first()?.point.z;
        let is_noise = shape.area_m2 < 0.0002 || shape.top_m < (1.6 * stage.clearance_m(z_m)).max(0.006);
        let is_over_table = |raised: &Raised| stage.outline.distance_m(&stage.spot(&raised.point)) < 0.0;
        if is_noise || shape.footprint.length_m() > LARGEST_OBJECT_M || self.is_hovering(index) {
            return None;
        }
        let on_platter = shape.share(|raised| stage.platter_at(&raised.point).is_some()) > 0.5;
        if !on_platter && shape.share(is_over_table) < 0.3 {
            return None;
        }
        let support =
            stage.surface.platter.filter(|_| on_platter).map_or(stage.surface.table, |platter| platter.plane);
        let members = self.regions.0[index].members.iter().map(|&member| &self.relief.cells[member as usize]);
        let points: Vec<Vec3> =
            members.clone().step_by(members.len().div_ceil(1500) | 1).map(|raised| raised.point).collect();
        Some(Object {
            cells: members.map(|raised| raised.cell).collect(),
            bounds: OrientedBox::standing_on(&support, &points)?,
            on_platter,
        })
    }
}
