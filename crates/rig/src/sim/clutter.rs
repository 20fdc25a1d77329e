//! Seeded scenes of many things, apart, touching, stacked and leaning, in rooms and before cameras of all kinds.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::sync::Arc;

use fastrand::Rng;
use nalgebra::{Isometry3, Translation3};
use whatsit_core::frame::Vec3;
use whatsit_core::mesh::Mesh;

use super::noise::Draw;
use super::things::{self, Carries, Thing};
use super::{Faults, Finish, Lighting, Paint, Part, Pattern, Scene, Shot, Solid, catalogue};

/// A scene, and the light and the camera that go with it.
pub struct Clutter {
    /// Its table's top is the plane z = 0.
    pub scene: Scene,
    /// For [`Scene::shoot_under`]. `None` for the plain light and camera of [`Scene::shoot`].
    pub conditions: Option<(Lighting, Faults)>,
    seed: u64,
}

impl Clutter {
    /// The same seed and scans give the same scene. Some of its things are `scans`, which are in metres with z up.
    pub fn random(seed: u64, scans: &[Arc<Mesh>]) -> Self {
        let rng = &mut Rng::with_seed(seed).fork();
        let is_bin = rng.chance(0.06);
        let distance_m = if is_bin { rng.between(0.45, 0.8) } else { rng.between(0.6, 1.3) };
        let is_from_above = is_bin || rng.chance(0.08);
        let elevation_deg = if is_from_above { rng.between(70.0, 90.0) } else { rng.between(22.0, 62.0) };
        let roll_deg = if rng.chance(0.1) { rng.within(180.0) } else { rng.within(6.0) };
        let half_table_m = [rng.between(0.45, 1.0) * distance_m, rng.between(0.35, 0.85) * distance_m];
        let mut scene = room(rng, half_table_m)
            .with_lens([640, 480], rng.between(520.0, 620.0))
            .seen_from(distance_m, elevation_deg, rng.within(30.0))
            .rolled(roll_deg);

        let mut reach_m = half_table_m.map(|half_m| (half_m - 0.04).min(0.5 * distance_m));
        if is_bin {
            reach_m = [0.27 * distance_m, 0.17 * distance_m];
            scene = scene.with_litter(bin(rng, reach_m));
        }
        let is_groceries = rng.chance(0.33);
        let crowding = if is_groceries { 0.9 } else { rng.between(0.0, 0.7) };
        let mut heap = Heap { reach_m, crowding, resting: Vec::new() };
        if !is_bin && rng.chance(0.1) {
            scene = scene.with_platter();
            heap.add_platter(things::random(rng, scans), rng);
        }
        for _ in 0..rng.usize(5..(12.0 + 12.0 * distance_m) as usize) {
            heap.add_any(
                if is_bin {
                    things::titbit(rng)
                } else if is_groceries {
                    things::grocery(rng)
                } else {
                    things::random(rng, scans)
                },
                rng,
            );
        }
        // Parts of one kind of plastic have only their shapes to tell them apart.
        let one_paint = rng.chance(0.07).then(|| Paint::plain(things::colour(rng)));
        for resting in heap.resting.iter_mut().filter(|resting| !resting.is_furniture) {
            for part in &mut resting.thing.model.parts {
                part.paint = one_paint.unwrap_or(part.paint);
            }
            scene = scene.with_posed(&resting.thing.model, resting.pose);
        }
        scene = litter(rng, reach_m).into_iter().fold(scene, Scene::with_litter);
        let faults = if !is_bin && rng.chance(0.68) { Faults::kinect(rng) } else { Faults::realsense(rng) };
        Self { scene, conditions: rng.chance(0.85).then(|| (Lighting::random(rng), faults)), seed }
    }

    /// Its frame, and which thing each pixel shows.
    pub fn shoot(&self) -> Shot {
        match &self.conditions {
            Some((lighting, faults)) => self.scene.shoot_under(lighting, faults, self.seed),
            None => self.scene.shoot(self.seed),
        }
    }
}

/// A table, a floor, and perhaps a wall and other furniture.
fn room(rng: &mut Rng, [half_x_m, half_y_m]: [f32; 2]) -> Scene {
    let top = Solid::cuboid([2.0 * half_x_m, 2.0 * half_y_m, 0.03]).moved([0.0, 0.0, -0.03]);
    let floor = Solid::cuboid([8.0, 8.0, 0.01]).moved([0.0, 0.0, -0.75]);
    let mut furniture =
        vec![Part::new(top, table_paint(rng)), Part::new(floor, table_paint(rng).finished(far_finish(rng)))];
    if rng.chance(0.4) {
        let wall = Solid::cuboid([6.0, 0.02, 3.0]).moved([0.0, half_y_m + rng.scaled(0.01, 0.4), -0.75]);
        furniture.push(Part::new(wall, Paint::plain(things::colour(rng)).finished(far_finish(rng))));
    }
    for _ in 0..rng.usize(..4) {
        let size_m = [rng.between(0.05, 0.5), rng.between(0.05, 0.4), rng.between(0.5, 1.2)];
        let chair = Solid::cuboid(size_m).moved([rng.within(0.8), half_y_m + 0.03 + size_m[1] / 2.0, -0.75]);
        furniture.push(Part::new(chair, Paint::plain(things::colour(rng)).finished(far_finish(rng))));
    }
    furniture.into_iter().fold(Scene::void(), Scene::with_furniture)
}

/// What is far off or dark often gives no depth.
fn far_finish(rng: &mut Rng) -> Finish {
    if rng.chance(0.35) { Finish::Glossy(rng.between(0.5, 2.0)) } else { Finish::Matte }
}

/// Mostly plain or wooden, and sometimes boldly patterned.
fn table_paint(rng: &mut Rng) -> Paint {
    let level = rng.between(70.0, 230.0);
    let wood = [1.0, rng.between(0.68, 0.88), rng.between(0.45, 0.72)].map(|share| (share * level) as u8);
    let grey = [(); 3].map(|()| (level * (1.0 + rng.within(0.06))) as u8);
    let base = [wood, wood, grey, grey, things::colour(rng)][rng.usize(..5)];
    let darker = |share: f32| base.map(|channel| (f32::from(channel) * share) as u8);
    let size_m = rng.scaled(0.015, 0.12);
    match rng.u32(..20) {
        0..4 => Paint::plain(base),
        4..12 => {
            let boards =
                Pattern::Boards { width_m: rng.scaled(0.1, 0.9), seam_darkness: rng.between(0.0, 0.7) };
            Paint::new(base, darker(1.0 - rng.scaled(0.04, 0.45)), boards)
        }
        12..16 => Paint::new(
            base,
            darker(1.0 - rng.scaled(0.05, 0.6)),
            Pattern::Mottle { size_m: [0.3 * size_m; 3] },
        ),
        16 | 17 => Paint::new(base, things::colour(rng), Pattern::Checks { side_m: size_m }),
        18 => Paint::new(base, things::colour(rng), Pattern::Blots { size_m }),
        _ => Paint::new(
            base,
            things::colour(rng),
            Pattern::Print { panel_m: 2.0 * size_m, seed: rng.u32(..1 << 30) },
        ),
    }
}

/// The walls of a bin, a little farther out than the middles of its things. The table is its floor.
fn bin(rng: &mut Rng, reach_m: [f32; 2]) -> Part {
    let ([x, y], height_m) = (reach_m.map(|reach_m| 2.0 * reach_m + 0.11), rng.between(0.07, 0.16));
    let inside = Solid::cuboid([x, y, 1.0]).moved([0.0, 0.0, -0.1]);
    Part::new(Solid::cuboid([x + 0.02, y + 0.02, height_m]), Paint::plain(things::colour(rng)))
        .hollowed(inside)
}

/// What is on or over a table and is no thing: cables, crumbs and a hand.
fn litter(rng: &mut Rng, reach_m: [f32; 2]) -> Vec<Part> {
    let place = |rng: &mut Rng, z_m: f32| Vec3::new(rng.within(reach_m[0]), rng.within(reach_m[1]), z_m);
    let mut parts = Vec::new();
    while rng.chance(0.3) {
        let (paint, thick_m) =
            (Paint::plain([if rng.chance(0.8) { 20 } else { 220 }; 3]), rng.between(0.003, 0.007));
        let (mut at, mut heading, mut bend) = (place(rng, thick_m / 2.0), rng.within(TAU), 0.0);
        for _ in 0..rng.usize(12..50) {
            bend = 0.8 * bend + rng.within(0.45);
            heading += bend;
            let step = Vec3::new(heading.cos(), heading.sin(), 0.0) * 0.018;
            parts.push(Part::new(Solid::rod(at, at + 1.1 * step, thick_m), paint));
            at += step;
        }
    }
    while rng.chance(0.5) {
        let crumb = Solid::cylinder(rng.between(0.003, 0.01), 0.0005).moved(place(rng, 0.0).into());
        parts.push(Part::new(crumb, Paint::plain(things::colour(rng))));
    }
    if rng.chance(0.12) {
        let (skin, height_m) =
            (Paint::plain([rng.u8(150..235), rng.u8(110..175), rng.u8(80..145)]), rng.between(0.12, 0.28));
        let hand = Solid::ellipsoid([rng.between(0.07, 0.14), rng.between(0.14, 0.24), 0.03])
            .turned(rng.within(90.0));
        parts.push(Part::new(hand.moved(place(rng, height_m).into()), skin));
    }
    parts
}

/// A thing in its place.
#[derive(Clone)]
struct Resting {
    thing: Thing,
    pose: Isometry3<f32>,
    heading: f32,
    /// Their convex hull stands for it.
    extremes: Vec<Vec3>,
    /// It only takes up room: the scene has it already.
    is_furniture: bool,
}

impl Resting {
    /// On the table at the origin, tipped about x and then turned.
    fn new(thing: Thing, tip: f32, heading: f32) -> Self {
        let pose = Isometry3::rotation(Vec3::z() * heading) * Isometry3::rotation(Vec3::x() * tip);
        let solids = thing.model.parts.iter().flat_map(|part| part.solid.extremes());
        let scanned = thing.model.scan.iter().flat_map(|scan| {
            scan.mesh
                .vertices
                .iter()
                .step_by(scan.mesh.vertices.len().div_ceil(200))
                .map(|vertex| vertex.position_m * scan.scale)
        });
        let extremes = solids.chain(scanned).map(|point| pose.rotation * point).collect();
        let mut resting = Self { thing, pose, heading, extremes, is_furniture: false };
        let middle = resting.middle();
        resting.shift(Vec3::new(-middle.x, -middle.y, resting.reach(&-Vec3::z())));
        resting
    }

    fn shift(&mut self, by_m: Vec3) {
        self.pose = Translation3::from(by_m) * self.pose;
        self.extremes.iter_mut().for_each(|point| *point += by_m);
    }

    /// How far it reaches in a direction.
    fn reach(&self, direction: &Vec3) -> f32 {
        self.extremes.iter().map(|point| point.dot(direction)).fold(f32::MIN, f32::max)
    }

    /// Of its footprint, on the table.
    fn middle(&self) -> Vec3 {
        [Vec3::x(), Vec3::y()].iter().map(|axis| axis * (self.reach(axis) - self.reach(&-axis)) / 2.0).sum()
    }

    /// Twins with flat sides would meet without a seam, as real ones never do.
    fn is_round(&self) -> bool {
        let width_m =
            |turn: f32| self.reach(&level(self.heading + turn)) + self.reach(&-level(self.heading + turn));
        [FRAC_PI_2, FRAC_PI_2 / 2.0].into_iter().all(|turn| (width_m(turn) / width_m(0.0) - 1.0).abs() < 0.15)
    }

    /// Whether no upright or level plane parts the two.
    fn collides(&self, other: &Self) -> bool {
        let around = [self.heading, other.heading]
            .into_iter()
            .flat_map(|heading| (0..12).map(move |step| level(heading + step as f32 * TAU / 12.0)));
        around
            .chain([Vec3::z(), -Vec3::z()])
            .all(|direction| self.reach(&direction) + other.reach(&-direction) > 0.001)
    }
}

fn level(heading: f32) -> Vec3 {
    Vec3::new(heading.cos(), heading.sin(), 0.0)
}

/// The things that have been put on a table so far.
struct Heap {
    /// How far from the table's middle a thing may be, along x and y.
    reach_m: [f32; 2],
    /// The share of things that touch an earlier one.
    crowding: f32,
    resting: Vec<Resting>,
}

impl Heap {
    /// Keeps the platter's place free, and puts a thing on it.
    fn add_platter(&mut self, thing: Thing, rng: &mut Rng) {
        let model =
            catalogue::can("", Scene::PLATTER_DIAMETER_M, Scene::PLATTER_HEIGHT_M, Paint::plain([0; 3]));
        let platter = Resting::new(Thing { model, may_lie: false, carries: Carries::Nothing }, 0.0, 0.0);
        let mut load = Resting::new(thing, 0.0, rng.within(TAU));
        load.shift(Vec3::z() * Scene::PLATTER_HEIGHT_M);
        self.resting.extend([Resting { is_furniture: true, ..platter }, load]);
    }

    /// Adds a thing, and now and then a row of its twins, or small things inside it.
    fn add_any(&mut self, thing: Thing, rng: &mut Rng) {
        let index = self.resting.len();
        self.add(thing.clone(), None, rng);
        if self.resting.len() == index {
            return;
        }
        if matches!(thing.carries, Carries::Inside(_)) && rng.chance(0.35) {
            (0..rng.usize(1..6)).for_each(|_| self.add(things::titbit(rng), Some(index), rng));
        } else if self.resting[index].is_round() && rng.chance(0.22) {
            let along = level(rng.within(TAU));
            for _ in 0..rng.usize(1..3) {
                let mut twin = self.resting[self.resting.len() - 1].clone();
                twin.shift(along * (twin.reach(&along) + twin.reach(&-along) + rng.f32().powi(3) * 0.01));
                if !self.has_room(&twin, Some(self.resting.len() - 1)) {
                    break;
                }
                self.resting.push(twin);
            }
        }
    }

    /// Whether a thing is on the table, and clear of all others but its host.
    fn has_room(&self, new: &Resting, host: Option<usize>) -> bool {
        let middle = new.middle();
        let mut others = self.resting.iter().enumerate().filter(|&(index, _)| Some(index) != host);
        middle.x.abs() < self.reach_m[0]
            && middle.y.abs() < self.reach_m[1]
            && !others.any(|(_, other)| new.collides(other))
    }

    /// A thing for which a few tries find no room is left out. `host` is the one that it has to touch.
    fn add(&mut self, thing: Thing, host: Option<usize>, rng: &mut Rng) {
        for _ in 0..6 {
            let tip = if thing.may_lie && rng.bool() { FRAC_PI_2 } else { 0.0 };
            let is_near = !self.resting.is_empty() && rng.chance(self.crowding);
            let host = host.or_else(|| is_near.then(|| rng.usize(..self.resting.len())));
            let new = match host {
                Some(host) => put_by(&self.resting[host], thing.clone(), tip, rng),
                None => {
                    let mut new = Resting::new(thing.clone(), tip, rng.within(TAU));
                    new.shift(Vec3::new(rng.within(self.reach_m[0]), rng.within(self.reach_m[1]), 0.0));
                    new
                }
            };
            if self.has_room(&new, host) {
                self.resting.push(new);
                return;
            }
        }
    }
}

/// Puts a thing in, on, against or beside another.
fn put_by(host: &Resting, thing: Thing, tip: f32, rng: &mut Rng) -> Resting {
    // People line things up.
    let is_square = rng.chance(0.45);
    let mut turn = || {
        if is_square {
            host.heading + rng.u32(..4) as f32 * FRAC_PI_2 + rng.within(0.08)
        } else {
            rng.within(TAU)
        }
    };
    let (heading, side) = (turn(), level(turn()));
    let mut new = Resting::new(thing.clone(), tip, heading);
    let (middle, top_m, floor_m) = (host.middle(), host.reach(&Vec3::z()), -host.reach(&-Vec3::z()));
    let radius_m = host.reach(&side) - middle.dot(&side);
    let new_radius_m = new.reach(&level(heading)).max(new.reach(&level(heading + FRAC_PI_2)));
    // A leaflet on a book cannot be told from a picture on its cover.
    let is_thick = new.reach(&Vec3::z()) > 0.014;
    match host.thing.carries {
        Carries::Inside(inside_m) if new_radius_m < 0.55 * radius_m => {
            new.shift(
                middle
                    + side * rng.f32() * (0.6 * radius_m - new_radius_m)
                    + Vec3::z() * (floor_m + inside_m),
            );
            return Resting { thing: Thing { carries: Carries::Nothing, ..thing }, ..new };
        }
        Carries::OnTop if top_m < 0.22 && new_radius_m < 2.5 * radius_m && is_thick && rng.chance(0.55) => {
            new.shift(middle + side * rng.between(0.0, 0.6) * radius_m + Vec3::z() * top_m);
            return new;
        }
        _ => {}
    }
    if thing.may_lie && rng.chance(0.15) {
        // Its top leans towards the host, over whose edge it then reaches.
        let leaning = Thing { carries: Carries::Nothing, ..thing };
        new = Resting::new(leaning, rng.between(0.25, 1.2), side.y.atan2(side.x) - FRAC_PI_2);
        let below_top = new.extremes.iter().map(|point| -point.dot(&side) - (point.z - top_m).max(0.0));
        new.shift(middle + side * (radius_m + below_top.fold(0.0, f32::max)));
        return new;
    }
    let gap_m = if rng.chance(0.6) { rng.between(0.0, 0.002) } else { rng.between(0.0, 0.04) };
    let along = Vec3::z().cross(&side) * rng.within(0.03);
    new.shift(middle + side * (radius_m + new.reach(&-side) + gap_m) + along);
    new
}
