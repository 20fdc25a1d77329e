//! Tells the table from the floor and the walls, and finds a platter on it.

use nalgebra::{SMatrix, SVector};

use super::grid::Grid;
use super::hull::{Hull, Spot};
use super::planes::{Patch, RANGE_M, Sample, Survey, tolerance_m};
use super::{Platter, Surface};
use crate::frame::{Plane, Vec3};

/// The cosine between the normals of planes that count as parallel.
const PARALLEL: f32 = 0.985;
/// The cosine between the normals of planes that count as square to each other. Boards lean.
const SQUARE: f32 = 0.4;
/// A level surface this far above another is a table above a floor, and not a box on a table.
const TABLE_HEIGHT_M: f32 = 0.35;
/// Whatever is wider than this is furniture.
pub const LARGEST_OBJECT_M: f32 = 0.55;

/// The fixed parts of a scene.
pub(super) struct Stage {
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

impl Stage {
    /// `before` is the surface of the previous frame, which is kept while it still fits.
    pub fn find(grid: &Grid, before: Option<&Surface>) -> Option<Self> {
        let survey = Survey::of(grid);
        let patches = survey.patches(before.map(|surface| &surface.table));
        let table = choose_table(&survey, &patches, before.map(|surface| &surface.table))?;
        let (warp, roughness) = fit_warp(table);
        let mut stage = Self {
            surface: Surface { table: table.plane, platter: None },
            tangents: table.plane.tangents(),
            warp,
            roughness,
            outline: Hull::default(),
            walls: Vec::new(),
        };
        // Slices of other things lie in the table's plane too, but they are small.
        let islands = survey.islands(table);
        let solid = islands.iter().filter(|island| 12 * island.len() >= islands[0].len());
        stage.outline = stage.hull_of(solid.flatten());
        for patch in patches.iter().filter(|&patch| !std::ptr::eq(patch, table)) {
            let upness = patch.plane.normal.dot(&table.plane.normal);
            if upness.abs() < SQUARE {
                stage.walls.extend(stage.as_wall(&survey, patch));
            } else if upness > PARALLEL && stage.surface.platter.is_none() {
                stage.surface.platter =
                    stage.as_platter(&survey, patch, before.and_then(|surface| surface.platter));
            }
        }
        Some(stage)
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
            None => self.surface.table.height_m(point) - self.warp.dot(&warp_terms(point)),
        }
    }

    /// The height up to which a point at some depth may be the table's own noise.
    #[inline(always)]
    pub fn clearance_m(&self, z_m: f32) -> f32 {
        (3.0 * self.roughness * z_m.max(z_m * z_m)).max(0.003)
    }

    /// By how much each cell of a row clears the table: the first, quick test of every cell.
    pub fn table_margins_m(&self, rays_x: &[f32], ray_y: f32, nearness: &[f32], margins_m: &mut [f32]) {
        let Plane { normal, offset_m } = self.surface.table;
        let warp = &self.warp;
        let (constant, linear) = (warp[0] + (warp[2] + warp[5] * ray_y) * ray_y, warp[1] + warp[4] * ray_y);
        for ((margin_m, &x), &nearness) in margins_m.iter_mut().zip(rays_x).zip(nearness) {
            let z_m = nearness.recip();
            let height_m = z_m * (normal.x * x + normal.y * ray_y + normal.z) + offset_m;
            let margin = height_m - (constant + (linear + warp[3] * x) * x) - self.clearance_m(z_m);
            *margin_m = if z_m < RANGE_M { margin } else { 0.0 };
        }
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
        let mut largest = survey.islands(patch).swap_remove(0);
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
        let islands = survey.islands(patch);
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
        let is_round = hull.share_of_rim(&centre, radius_m) > 0.65;
        let is_loaded = heights_m(0.0..radius_m).filter(|&height_m| height_m > 0.006).count() >= 4;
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

fn choose_table<'a>(survey: &Survey, patches: &'a [Patch], before: Option<&Plane>) -> Option<&'a Patch> {
    let weight = |patch: &Patch| {
        let is_known = before.is_some_and(|before| {
            before.normal.dot(&patch.plane.normal) > PARALLEL
                && (before.offset_m - patch.plane.offset_m).abs() < 0.02
        });
        survey.prominence(&patch.samples) * if is_known { 2.0 } else { 1.0 }
    };
    let heaviest =
        |patches: &mut dyn Iterator<Item = &'a Patch>| patches.max_by(|a, b| weight(a).total_cmp(&weight(b)));
    let length_m = |patch: &Patch| {
        let [east, north] = patch.plane.tangents();
        let spot = |sample: &Sample| Spot::new(east.dot(&sample.point), north.dot(&sample.point));
        Hull::of(&survey.islands(patch)[0].iter().map(spot).collect::<Vec<_>>()).length_m()
    };
    let is_furniture = |patch: &Patch| survey.sides_reached(&patch.samples) > 0 || length_m(patch) > 0.3;

    // Cameras stand upright, so of two planes at right angles the level one faces the top of the picture.
    let main = heaviest(&mut patches.iter())?;
    let is_more_level = |patch: &&Patch| {
        let normal = patch.plane.normal;
        normal.dot(&main.plane.normal).abs() < SQUARE
            && normal.y < -0.3
            && main.plane.normal.y > -0.25
            && is_furniture(patch)
    };
    let up = heaviest(&mut patches.iter().filter(is_more_level)).unwrap_or(main).plane.normal;

    let level: Vec<&Patch> = patches.iter().filter(|patch| patch.plane.normal.dot(&up) > PARALLEL).collect();
    let rise_m =
        |upper: &Patch, lower: &Patch| lower.plane.height_m(&upper.samples[upper.samples.len() / 2].point);
    let is_floor = |lower: &Patch| {
        level.iter().any(|upper| {
            rise_m(upper, lower) > TABLE_HEIGHT_M
                && 5.0 * weight(upper) > weight(lower)
                && length_m(upper) > 0.3
        })
    };
    let is_lid = |upper: &Patch| {
        level.iter().any(|lower| {
            (0.005..TABLE_HEIGHT_M).contains(&rise_m(upper, lower)) && 12.0 * weight(lower) > weight(upper)
        }) && length_m(upper) < LARGEST_OBJECT_M
    };
    heaviest(&mut level.iter().copied().filter(|patch| !is_floor(patch) && !is_lid(patch)))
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
            (table.plane.height_m(point) - warp.dot(&warp_terms(point))).abs()
                / point.z.max(point.z * point.z)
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
