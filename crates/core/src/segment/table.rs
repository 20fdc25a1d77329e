//! The table, with the platter on it and the walls around it.

use nalgebra::{SMatrix, SVector};

use super::bare::noise_growth;
use super::grid::{BORDER, Grid};
use super::hull::{Hull, Spot};
use super::network::squashed;
use super::planes::{Patch, RANGE_M, Sample, Survey, solid, tolerance_m};
use super::{Platter, Surface, choice};
use crate::frame::{Plane, Vec3};

/// The cosine between the normals of planes that count as parallel.
pub(super) const PARALLEL: f32 = 0.985;
/// The cosine between the normals of planes that count as square to each other. Boards lean.
const SQUARE: f32 = 0.4;
/// A level surface this far above another is a table above a floor, and not a box on a table.
pub(super) const TABLE_HEIGHT_M: f32 = 0.35;
/// Whatever is wider than this is furniture.
pub const LARGEST_OBJECT_M: f32 = 0.55;

/// No thing reaches farther than this beyond what is seen of the table.
const OVERHANG_M: f32 = 0.15;

/// What a cell is over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Support {
    Table,
    Platter,
}

/// The fixed parts of a scene.
pub(super) struct Table {
    pub surface: Surface,
    tangents: [Vec3; 2],
    /// The table's height above its plane, as a quadratic in the ray: depth cameras bend planes a little.
    warp: SVector<f32, 6>,
    /// The deviation of the table's cells from that, for each metre of depth.
    roughness: f32,
    /// As much of the table as can be seen.
    pub outline: Hull,
    pub walls: Vec<Wall>,
}

pub(super) struct Wall {
    plane: Plane,
    along: Vec3,
    reach_m: std::ops::Range<f32>,
}

impl Wall {
    /// Whether a point is on the wall or behind it.
    #[inline(always)]
    pub fn hides(&self, point: &Vec3) -> bool {
        self.plane.height_m(point) < 0.004 + 1.5 * tolerance_m(point.z)
            && self.reach_m.contains(&self.along.dot(point))
    }
}

impl Table {
    /// `before` is the surface of the previous frame, which is kept while it still fits.
    pub fn find(
        grid: &Grid,
        before: Option<&Surface>,
        is_in_workspace: impl Fn(&Vec3) -> bool,
    ) -> Option<Self> {
        let survey = Survey::of(grid, is_in_workspace);
        let patches = survey.patches(before.map(|surface| &surface.table));
        let table = choice::table(&survey, &patches, before.map(|surface| &surface.table))?;
        let (warp, roughness) = fit_warp(table);
        let mut found = Self {
            surface: Surface { table: table.plane, platter: None },
            tangents: table.plane.tangents(),
            warp,
            roughness,
            outline: Hull::default(),
            walls: Vec::new(),
        };
        // The plane leaves out the corners that the camera has bent away from it.
        let is_flat = |sample: &&Sample| {
            let is_level = sample.normal.dot(&table.plane.normal) > 0.9;
            is_level && found.height_m(&sample.point).abs() < 0.004 + found.clearance_m(sample.point.z)
        };
        let islands = survey.islands(&Vec::from_iter(survey.samples.iter().filter(is_flat).copied()));
        found.outline = found.hull_of(solid(&islands).chain(solid(&table.islands)));
        for patch in patches.iter().filter(|&patch| !std::ptr::eq(patch, table)) {
            let upness = patch.plane.normal.dot(&table.plane.normal);
            if upness.abs() < SQUARE {
                found.walls.extend(found.as_wall(&survey, patch));
            } else if upness > PARALLEL && found.surface.platter.is_none() {
                found.surface.platter =
                    found.as_platter(&survey, patch, before.and_then(|surface| surface.platter));
            }
        }
        Some(found)
    }

    /// The place on the table below a point.
    #[inline(always)]
    pub fn spot(&self, point: &Vec3) -> Spot {
        Spot::new(self.tangents[0].dot(point), self.tangents[1].dot(point))
    }

    /// The platter, if a point is over or under it. The margin takes in its rim.
    #[inline(always)]
    pub fn platter_at(&self, point: &Vec3) -> Option<&Platter> {
        let reaches = |platter: &&Platter| {
            self.spot(&(point - platter.centre_m)).norm_squared() < (platter.radius_m + 0.015).powi(2)
        };
        self.surface.platter.as_ref().filter(reaches)
    }

    /// The height of a point above the table, or above the platter if it is there.
    #[inline(always)]
    pub fn height_m(&self, point: &Vec3) -> f32 {
        match self.platter_at(point) {
            Some(platter) => platter.plane.height_m(point),
            None => self.height_over_table_m(point.x / point.z, point.y / point.z, point.z),
        }
    }

    /// The height up to which a point at some depth may be the table's own noise.
    #[inline(always)]
    pub fn clearance_m(&self, z_m: f32) -> f32 {
        (3.0 * self.roughness * noise_growth(z_m)).max(0.003)
    }

    /// The top of the platter, or else of the table.
    pub fn plane(&self, on_platter: bool) -> &Plane {
        match &self.surface.platter {
            Some(platter) if on_platter => &platter.plane,
            _ => &self.surface.table,
        }
    }

    /// Where a ray meets the platter's plane or the table's, or else ends.
    #[inline(always)]
    pub fn point_along(&self, ray: &Vec3, on_platter: bool) -> Vec3 {
        let plane = self.plane(on_platter);
        ray * plane.offset_m / (-plane.normal.dot(ray)).max(plane.offset_m / (2.0 * RANGE_M))
    }

    /// From -1 well inside the table's edge to 1 far beyond it.
    #[inline(always)]
    pub fn beyond_edge(&self, point: &Vec3) -> f32 {
        squashed(self.outline.distance_m(&self.spot(point)), 0.04)
    }

    /// Each cell's height and what it is over. The height is 0 without depth, and NaN where no thing can be:
    /// below the table, on a wall, or, without depth, more than `beyond_m` past the table's edge.
    #[inline(always)]
    pub fn heights_m(&self, grid: &Grid, beyond_m: f32) -> (Vec<f32>, Vec<Support>) {
        let (mut heights_m, mut supports) = (vec![f32::NAN; grid.len()], vec![Support::Table; grid.len()]);
        for row in BORDER..grid.ray_y.len() - BORDER {
            let cells = row * grid.pitch + BORDER..(row + 1) * grid.pitch - BORDER;
            if self.surface.platter.is_none() {
                let (rays_x, nearness) = (&grid.ray_x[BORDER..], &grid.smooth[cells.clone()]);
                self.flat_heights_m(rays_x, grid.ray_y[row], nearness, &mut heights_m[cells.clone()]);
            }
            for (cell, &ray_x) in cells.zip(&grid.ray_x[BORDER..]) {
                if !heights_m[cell].is_nan() {
                    continue;
                }
                let ray = Vec3::new(ray_x, grid.ray_y[row], 1.0);
                let found = match grid.smooth[cell] {
                    0.0 => self.support_along(&ray, beyond_m).map(|support| (0.0, support)),
                    nearness => self.height_along(&ray, nearness.recip()),
                };
                if let Some(found) = found {
                    (heights_m[cell], supports[cell]) = found;
                }
            }
        }
        (heights_m, supports)
    }

    /// The quick way for most of a row: the heights of the cells that lie in the table, and NaN for the others.
    #[inline(always)]
    fn flat_heights_m(&self, rays_x: &[f32], ray_y: f32, nearness: &[f32], heights_m: &mut [f32]) {
        for ((target_m, &ray_x), &nearness) in heights_m.iter_mut().zip(rays_x).zip(nearness) {
            let z_m = nearness.recip();
            let height_m = self.height_over_table_m(ray_x, ray_y, z_m);
            *target_m =
                if (height_m.abs() < self.clearance_m(z_m)) & (z_m < RANGE_M) { height_m } else { f32::NAN };
        }
    }

    #[inline(always)]
    fn height_over_table_m(&self, x: f32, y: f32, z_m: f32) -> f32 {
        let (Plane { normal, offset_m }, warp) = (self.surface.table, &self.warp);
        let warp_m = warp[0] + (warp[2] + warp[5] * y) * y + (warp[1] + warp[4] * y + warp[3] * x) * x;
        z_m * (normal.x * x + normal.y * y + normal.z) + offset_m - warp_m
    }

    #[inline(always)]
    fn height_along(&self, ray: &Vec3, z_m: f32) -> Option<(f32, Support)> {
        let point = ray * z_m;
        let (height_m, support) = match self.platter_at(&point) {
            Some(platter) => (platter.plane.height_m(&point), Support::Platter),
            None => (self.height_over_table_m(ray.x, ray.y, z_m), Support::Table),
        };
        let clearance_m = self.clearance_m(z_m);
        let is_possible = z_m < RANGE_M
            && (-0.008 - clearance_m..1.5 * LARGEST_OBJECT_M).contains(&height_m)
            && (height_m < clearance_m || !self.is_off_table(&point));
        is_possible.then_some((height_m, support))
    }

    #[inline(always)]
    fn is_off_table(&self, point: &Vec3) -> bool {
        self.outline.distance_m(&self.spot(point)) > OVERHANG_M
            || self.walls.iter().any(|wall| wall.hides(point))
    }

    #[inline(always)]
    fn support_along(&self, ray: &Vec3, beyond_m: f32) -> Option<Support> {
        if self.platter_at(&self.point_along(ray, true)).is_some() {
            return Some(Support::Platter);
        }
        let point = self.point_along(ray, false);
        let is_possible =
            self.platter_at(&point).is_none() && self.outline.distance_m(&self.spot(&point)) < beyond_m;
        is_possible.then_some(Support::Table)
    }

    fn hull_of<'a>(&self, samples: impl Iterator<Item = &'a Sample>) -> Hull {
        Hull::of(&samples.map(|sample| self.spot(&sample.point)).collect::<Vec<_>>())
    }

    fn as_wall(&self, survey: &Survey, patch: &Patch) -> Option<Wall> {
        let along = patch.plane.normal.cross(&self.surface.table.normal).normalize();
        let reach_m = |samples: &[Sample]| {
            let places = samples.iter().map(|sample| along.dot(&sample.point));
            places.fold(f32::MAX..f32::MIN, |reach, at| reach.start.min(at)..reach.end.max(at))
        };
        // Boxes in a row share a plane too, so the test is on one unbroken piece.
        let mut largest = patch.islands[0].clone();
        // The table's own front edge is no wall.
        largest.retain(|sample| self.surface.table.height_m(&sample.point) > 0.02);
        let (piece_m, whole_m) = (reach_m(&largest), reach_m(&patch.samples));
        let width_m = piece_m.end - piece_m.start;
        let is_wall =
            width_m > LARGEST_OBJECT_M || (width_m > 0.3 && survey.sides_reached(&patch.samples) >= 2);
        is_wall.then_some(Wall {
            plane: patch.plane,
            along,
            reach_m: whole_m.start - 0.04..whole_m.end + 0.04,
        })
    }

    /// A platter is a level disc that ends in a drop, as a plate or a pan does not.
    fn as_platter(&self, survey: &Survey, patch: &Patch, before: Option<Platter>) -> Option<Platter> {
        let islands = &patch.islands;
        // A wide object cuts the disc in two.
        let first = self.spot(&islands[0][islands[0].len() / 2].point);
        let is_part = |island: &&Vec<Sample>| {
            8 * island.len() >= islands[0].len() && (self.spot(&island[0].point) - first).norm() < 0.4
        };
        let disc: Vec<Sample> = islands.iter().filter(is_part).flatten().copied().collect();
        let plane = Plane::fit(&disc.iter().map(|sample| sample.point).collect::<Vec<_>>())?;
        let hull = self.hull_of(disc.iter());
        let (centre, radius_m) = hull.circle()?;
        let on_table = self.tangents[0] * centre.x + self.tangents[1] * centre.y;
        let up = self.surface.table.normal;
        let centre_m = on_table - up * plane.height_m(&on_table) / plane.normal.dot(&up);
        // Samples stop short of the rim.
        let platter = Platter { plane, centre_m, radius_m: radius_m + 0.008 * centre_m.z };
        if !(0.006..TABLE_HEIGHT_M).contains(&self.surface.table.height_m(&centre_m)) {
            return None;
        }
        let heights_m = |ring_m: std::ops::Range<f32>| {
            let within = survey
                .samples
                .iter()
                .filter(move |sample| ring_m.contains(&(self.spot(&sample.point) - centre).norm()));
            within.map(|sample| plane.height_m(&sample.point))
        };
        let rim_balance: f32 =
            heights_m(radius_m + 0.01..radius_m + 0.04).map(|height_m| (height_m + 0.005).signum()).sum();
        let is_loaded = heights_m(0.0..radius_m).filter(|&height_m| height_m > 0.006).count() >= 4;
        // What stands on it may hide the far half of its rim.
        let is_round = hull.share_of_rim(&centre, radius_m) > if is_loaded { 0.45 } else { 0.65 };
        let side_samples = heights_m(radius_m - 0.005..radius_m + 0.02)
            .filter(|height_m| (-0.045..-0.025).contains(height_m))
            .count();
        let has_tall_side = self.surface.table.height_m(&centre_m) > 0.05 && side_samples > 8;
        // A small disc is more likely a cake tin, unless it is slim and carries something.
        let least_radius_m = if is_loaded && !has_tall_side { 0.07 } else { 0.11 };
        if is_round && rim_balance < 0.0 && (least_radius_m..0.35).contains(&platter.radius_m) {
            return Some(platter);
        }
        // A platter that has been seen stays one while most of it is hidden, or once it is empty.
        before.filter(|before| {
            let is_on_it = |sample: &&Sample| {
                before.plane.height_m(&sample.point).abs() < 0.005
                    && (sample.point - before.centre_m).norm() < before.radius_m
            };
            10 * disc.iter().filter(is_on_it).count() > 9 * disc.len()
        })
    }
}

#[inline(always)]
fn warp_terms(point: &Vec3) -> SVector<f32, 6> {
    let (x, y) = (point.x / point.z, point.y / point.z);
    [1.0, x, y, x * x, x * y, y * y].into()
}

/// The warp and the roughness. The second fit leaves out flat things that the plane took in.
fn fit_warp(table: &Patch) -> (SVector<f32, 6>, f32) {
    let points =
        || table.samples.iter().step_by(table.samples.len().div_ceil(800)).map(|sample| &sample.point);
    let (mut warp, mut roughness) = (SVector::zeros(), f32::MAX);
    for _ in 0..2 {
        let error = |warp: &SVector<f32, 6>, point: &Vec3| {
            (table.plane.height_m(point) - warp.dot(&warp_terms(point))).abs() / noise_growth(point.z)
        };
        // The ridge keeps the warp tame far from a table that fills little of the frame.
        let (mut normal, mut target) = (SMatrix::<f32, 6, 6>::identity() * 0.02, SVector::zeros());
        for point in points().filter(|point| error(&warp, point) / 2.5 <= roughness) {
            let terms = warp_terms(point);
            normal += terms * terms.transpose();
            target += terms * table.plane.height_m(point);
        }
        warp = normal.cholesky().map_or(warp, |factors| factors.solve(&target));
        let mut errors: Vec<f32> = points().map(|point| error(&warp, point)).collect();
        let middle = errors.len() / 2;
        roughness = 1.48 * *errors.select_nth_unstable_by(middle, f32::total_cmp).1;
    }
    (warp, roughness)
}
