//! Household things of random sizes and colours, for clutter.

use std::sync::Arc;

use fastrand::Rng;
use whatsit_core::frame::Vec3;
use whatsit_core::mesh::Mesh;

use super::noise::Draw;
use super::{Finish, Model, Paint, Part, Pattern, Scan, Solid, catalogue};

/// A model, and how it can take part in a heap.
#[derive(Clone)]
pub(super) struct Thing {
    pub model: Model,
    /// It is as often on its side as upright.
    pub may_lie: bool,
    pub carries: Carries,
}

/// Where another thing can rest on a thing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Carries {
    Nothing,
    OnTop,
    /// On its floor, at this height.
    Inside(f32),
}

type Maker = fn(&mut Rng) -> Thing;

/// Each kind of thing, and how common it is.
const KINDS: [(Maker, u32); 17] = [
    (carton, 16),
    (book, 8),
    (can, 8),
    (bottle, 5),
    (mug, 4),
    (cup, 5),
    (dish, 7),
    (fruit, 6),
    (pen, 6),
    (cutlery, 8),
    (scissors, 3),
    (drill, 2),
    (toy, 5),
    (computer, 6),
    (gadget, 3),
    (bracket, 2),
    (catalogued, 8),
];
/// The share of things that are scans, if there are any.
const SCANNED_SHARE: f32 = 0.17;

pub(super) fn random(rng: &mut Rng, scans: &[Arc<Mesh>]) -> Thing {
    if !scans.is_empty() && rng.chance(SCANNED_SHARE) {
        let paint = rng.chance(0.4).then(|| surface(rng));
        let scan =
            Scan { mesh: scans[rng.usize(..scans.len())].clone(), scale: rng.between(0.8, 1.3), paint };
        return standing(Model { scan: Some(scan), ..of_parts(Vec::new()) });
    }
    let mut ticket = rng.u32(..KINDS.iter().map(|(_, tickets)| tickets).sum::<u32>());
    for (make, tickets) in KINDS {
        if ticket < tickets {
            return make(rng);
        }
        ticket -= tickets;
    }
    unreachable!("a ticket belongs to some kind")
}

/// A box, a can or a dish: what people stack and line up.
pub(super) fn grocery(rng: &mut Rng) -> Thing {
    const KINDS: [Maker; 12] =
        [carton, carton, carton, carton, carton, carton, book, can, can, mug, dish, catalogued];
    KINDS[rng.usize(..KINDS.len())](rng)
}

/// Something that fits into a bowl or a tray.
pub(super) fn titbit(rng: &mut Rng) -> Thing {
    if rng.bool() { fruit(rng) } else { bracket(rng) }
}

fn of_parts(parts: Vec<Part>) -> Model {
    catalogue::model("thing", "thing", parts)
}

fn standing(model: Model) -> Thing {
    Thing { model, may_lie: false, carries: Carries::Nothing }
}

/// White, black and grey are as common as all hues together.
pub(super) fn colour(rng: &mut Rng) -> [u8; 3] {
    let (level, tint) = match rng.u32(..10) {
        0 | 1 => (rng.between(190.0, 245.0), 0.05),
        2 => (rng.between(8.0, 45.0), 0.2),
        3 => (rng.between(60.0, 180.0), 0.1),
        _ => {
            let mut channels = [rng.between(110.0, 250.0), rng.between(20.0, 220.0), rng.between(10.0, 90.0)];
            if rng.chance(0.6) {
                rng.shuffle(&mut channels);
            }
            return channels.map(|channel| channel as u8);
        }
    };
    [(); 3].map(|()| (level * (1.0 + rng.within(tint))) as u8)
}

fn finish(rng: &mut Rng) -> Finish {
    match rng.u32(..10) {
        0..5 => Finish::Matte,
        5..8 => Finish::Glossy(0.0),
        _ => Finish::Glossy(rng.f32()),
    }
}

fn plain(rng: &mut Rng) -> Paint {
    Paint::plain(colour(rng)).finished(finish(rng))
}

fn printed(rng: &mut Rng) -> Paint {
    let print = Pattern::Print { panel_m: rng.between(0.035, 0.14), seed: rng.u32(..1 << 30) };
    Paint::new(colour(rng), colour(rng), print).finished(finish(rng))
}

fn surface(rng: &mut Rng) -> Paint {
    if rng.chance(0.35) { printed(rng) } else { plain(rng) }
}

fn wrapping(rng: &mut Rng) -> Paint {
    if rng.chance(0.8) { printed(rng) } else { plain(rng) }
}

fn metal(rng: &mut Rng) -> Paint {
    Paint::plain([rng.u8(70..220); 3]).finished(Finish::Metal)
}

fn black(rng: &mut Rng) -> Paint {
    let keys = Pattern::Spots { spacing_m: rng.between(0.008, 0.02) };
    Paint::new([rng.u8(5..30); 3], [rng.u8(10..55); 3], keys).finished(Finish::Glossy(rng.f32().powi(2)))
}

fn carton(rng: &mut Rng) -> Thing {
    let [x, y, z] = [rng.scaled(0.04, 0.22), rng.scaled(0.025, 0.12), rng.scaled(0.04, 0.28)];
    let paint = wrapping(rng);
    let mut parts = vec![Part::new(Solid::cuboid([x, y, z]), paint)];
    if rng.chance(0.15) {
        let slope_m = y / std::f32::consts::SQRT_2;
        let gable = Solid::cuboid([x, slope_m, slope_m]).moved([0.0, 0.0, -slope_m / 2.0]).tipped(45.0);
        parts.push(Part::new(gable.moved([0.0, 0.0, z]), paint));
        parts.push(Part::new(Solid::cuboid([x, 0.003, y / 2.0 + 0.015]).moved([0.0, 0.0, z]), paint));
        return standing(of_parts(parts));
    }
    if rng.chance(0.25) {
        // Its top is printed otherwise than its sides.
        parts.push(Part::new(Solid::cuboid([x, y, 0.001]).moved([0.0, 0.0, z]), surface(rng)));
    }
    Thing { model: of_parts(parts), may_lie: true, carries: Carries::OnTop }
}

fn book(rng: &mut Rng) -> Thing {
    let (length_m, thick_m) = (rng.between(0.09, 0.28), rng.scaled(0.004, 0.04));
    let solid = Solid::cuboid([length_m, length_m * rng.between(0.5, 0.85), thick_m]);
    let mut parts = vec![Part::new(solid, wrapping(rng))];
    if rng.bool() {
        let picture = Solid::cuboid([
            length_m * rng.between(0.2, 0.6),
            length_m * rng.between(0.2, 0.45),
            thick_m + 0.0002,
        ]);
        parts.push(Part::new(picture.moved([rng.within(0.18) * length_m, 0.0, 0.0]), wrapping(rng)));
    }
    Thing { carries: Carries::OnTop, ..standing(of_parts(parts)) }
}

fn can(rng: &mut Rng) -> Thing {
    let (diameter_m, height_m) = (rng.between(0.045, 0.11), rng.scaled(0.035, 0.25));
    let lid =
        Solid::cylinder(diameter_m + rng.within(0.003), rng.scaled(0.002, 0.02)).moved([0.0, 0.0, height_m]);
    let lid_paint = if rng.chance(0.5) { metal(rng) } else { plain(rng) };
    let parts =
        vec![Part::new(Solid::cylinder(diameter_m, height_m), wrapping(rng)), Part::new(lid, lid_paint)];
    Thing { model: of_parts(parts), may_lie: rng.chance(0.4), carries: Carries::OnTop }
}

/// An upright ring beside a body of this radius.
fn handle(radius_m: f32, level_m: f32, across_m: f32, paint: Paint) -> Part {
    let disc = |diameter_m: f32, thick_m: f32| {
        Solid::cylinder(diameter_m, thick_m).tipped(90.0).moved([
            radius_m + 0.15 * across_m,
            thick_m / 2.0,
            level_m,
        ])
    };
    Part::new(disc(across_m, 0.016), paint).hollowed(disc(across_m - 0.022, 0.03))
}

fn bottle(rng: &mut Rng) -> Thing {
    let (diameter_m, height_m, paint) = (rng.between(0.045, 0.13), rng.between(0.07, 0.19), surface(rng));
    let (shoulder_m, neck_m) = (rng.between(0.03, 0.12), rng.between(0.018, 0.04));
    let shoulder =
        Solid::ellipsoid([diameter_m, diameter_m, shoulder_m]).moved([0.0, 0.0, height_m - shoulder_m / 2.0]);
    let cap = Solid::cylinder(neck_m, rng.between(0.02, 0.05)).moved([0.0, 0.0, height_m + 0.4 * shoulder_m]);
    let label = Solid::cylinder(diameter_m + 0.001, 0.6 * height_m).moved([0.0, 0.0, 0.2 * height_m]);
    let mut parts = vec![
        Part::new(Solid::cylinder(diameter_m, height_m), paint),
        Part::new(shoulder, paint),
        Part::new(cap, plain(rng)),
        Part::new(label, wrapping(rng)),
    ];
    if diameter_m > 0.09 {
        parts.push(handle(diameter_m / 2.0, 0.6 * height_m, 0.7 * height_m, paint));
    }
    Thing { may_lie: rng.chance(0.4), ..standing(of_parts(parts)) }
}

/// A vessel's wall, with a lining that may have another colour.
fn vessel(rng: &mut Rng, diameter_m: f32, height_m: f32, foot_share: f32, paint: Paint) -> Vec<Part> {
    let wall_m = rng.between(0.002, 0.006);
    let shell = |inset_m: f32| {
        Solid::tapered(diameter_m - 2.0 * inset_m, height_m, foot_share).moved([0.0, 0.0, inset_m])
    };
    if paint.finish == Finish::Glass || rng.chance(0.6) {
        return vec![Part::new(shell(0.0), paint).hollowed(shell(wall_m))];
    }
    vec![
        Part::new(shell(0.0), paint).hollowed(shell(wall_m / 2.0)),
        Part::new(shell(wall_m / 2.0), plain(rng)).hollowed(shell(wall_m)),
    ]
}

fn mug(rng: &mut Rng) -> Thing {
    let (diameter_m, paint) = (rng.between(0.065, 0.13), surface(rng));
    let height_m = diameter_m * rng.between(0.8, 1.6);
    let mut parts = vessel(rng, diameter_m, height_m, 1.0, paint);
    parts.push(handle(diameter_m / 2.0 + 0.006, height_m / 2.0, 0.65 * height_m, paint));
    standing(of_parts(parts))
}

fn cup(rng: &mut Rng) -> Thing {
    let paint = if rng.chance(0.4) { Paint::plain([255; 3]).finished(Finish::Glass) } else { surface(rng) };
    let (diameter_m, height_m, foot_share) =
        (rng.between(0.055, 0.1), rng.between(0.06, 0.14), rng.between(0.6, 0.95));
    standing(of_parts(vessel(rng, diameter_m, height_m, foot_share, paint)))
}

/// A bowl, a plate or a tray.
fn dish(rng: &mut Rng) -> Thing {
    let paint = if rng.chance(0.4) {
        Paint::plain([rng.u8(190..245); 3]).finished(finish(rng))
    } else {
        surface(rng)
    };
    let (across_m, foot_share) = (rng.between(0.11, 0.27), rng.between(0.3, 0.7));
    let height_m = if across_m > 0.19 { rng.scaled(0.012, 0.06) } else { rng.between(0.04, 0.085) };
    let mut floor_m = 0.005;
    let parts = if rng.chance(0.15) {
        let [x, y] = [1.3 * across_m, across_m];
        floor_m = rng.between(0.002, 0.012);
        let inside = Solid::cuboid([x - 0.012, y - 0.012, 0.2]).moved([0.0, 0.0, floor_m]);
        vec![Part::new(Solid::cuboid([x, y, height_m + 0.015]), paint).hollowed(inside)]
    } else {
        vessel(rng, across_m, height_m, foot_share, paint)
    };
    Thing { carries: Carries::Inside(floor_m), ..standing(of_parts(parts)) }
}

fn fruit(rng: &mut Rng) -> Thing {
    let skin = colour(rng);
    let blush = if rng.chance(0.4) { colour(rng) } else { skin };
    let paint = Paint::new(skin, blush, Pattern::Mottle { size_m: [0.03; 3] }).finished(finish(rng));
    let across_m = rng.between(0.03, 0.1);
    if rng.chance(0.25) {
        let bend = rng.between(0.15, 0.35);
        let along = |step: f32| Vec3::new((bend * step).sin(), (bend * step).cos() - 1.0, 0.0) * 0.03 / bend;
        let section = |step: i32| {
            let thick_m = 0.037 - 0.002 * (step * step) as f32;
            Part::new(Solid::rod(along(step as f32 - 0.6), along(step as f32 + 0.6), thick_m), paint)
        };
        return standing(of_parts((-3..=3).map(section).collect()));
    }
    let size_m = [across_m * rng.between(1.0, 1.4), across_m, across_m * rng.between(0.85, 1.05)];
    standing(of_parts(vec![Part::new(Solid::ellipsoid(size_m), paint)]))
}

fn pen(rng: &mut Rng) -> Thing {
    let (length_m, thick_m, joint) =
        (rng.between(0.11, 0.17), rng.scaled(0.007, 0.02), rng.between(0.6, 0.85));
    let body = if rng.chance(0.3) { black(rng) } else { surface(rng) };
    let cap = if rng.chance(0.6) { plain(rng) } else { body };
    let direction = if thick_m > 0.013 && rng.chance(0.25) { Vec3::z() } else { Vec3::x() };
    let along = |share: f32| direction * share * length_m;
    standing(of_parts(vec![
        Part::new(Solid::rod(along(0.0), along(joint), thick_m), body),
        Part::new(Solid::rod(along(joint), along(1.0), thick_m * rng.between(0.7, 1.15)), cap),
    ]))
}

fn cutlery(rng: &mut Rng) -> Thing {
    let (steel, handle_m, head_m) = (metal(rng), rng.between(0.08, 0.12), rng.between(0.05, 0.1));
    let grip = if rng.chance(0.5) { steel } else { plain(rng) };
    let handle = Solid::cuboid([handle_m, rng.between(0.009, 0.018), rng.between(0.002, 0.009)]);
    let neck = Solid::cuboid([0.05, rng.between(0.004, 0.009), 0.003]).moved([0.015, 0.0, 0.003]);
    let head = Solid::ellipsoid([head_m, rng.between(0.016, 0.04), rng.between(0.002, 0.008)]);
    standing(of_parts(vec![
        Part::new(handle.moved([-handle_m / 2.0, 0.0, 0.0]), grip),
        Part::new(neck, steel),
        Part::new(head.moved([rng.between(0.0, 0.025) + head_m / 2.0, 0.0, 0.0]), steel),
    ]))
}

fn scissors(rng: &mut Rng) -> Thing {
    let (steel, blade_m, ring_m) = (metal(rng), rng.between(0.11, 0.15), rng.between(0.025, 0.045));
    let (grip, opening_deg) = (if rng.chance(0.3) { steel } else { plain(rng) }, rng.scaled(1.0, 15.0));
    let half = |side: f32| {
        let ring = |diameter_m: f32, thick_m: f32| {
            let at_m = [-0.35 * blade_m - 0.4 * ring_m, -side * 0.4 * ring_m, 0.003 - thick_m / 2.0];
            Solid::cylinder(diameter_m, thick_m).moved(at_m).turned(side * opening_deg)
        };
        let blade = Solid::ellipsoid([blade_m, 0.012, 0.004]).moved([0.1 * blade_m, 0.0, 0.0]);
        [
            Part::new(blade.turned(side * opening_deg), steel),
            Part::new(ring(ring_m, 0.006), grip).hollowed(ring(0.72 * ring_m, 0.02)),
        ]
    };
    standing(of_parts([half(-1.0), half(1.0)].concat()))
}

fn drill(rng: &mut Rng) -> Thing {
    let (housing, trim, height_m) = (plain(rng), black(rng), rng.between(0.11, 0.17));
    let top = |x_m: f32| Vec3::new(x_m, 0.0, height_m);
    let parts = vec![
        Part::new(Solid::cuboid([rng.between(0.07, 0.11), 0.06, rng.between(0.025, 0.05)]), trim),
        Part::new(
            Solid::rod(Vec3::new(-0.015, 0.0, 0.02), top(0.0), 0.038),
            if rng.bool() { housing } else { trim },
        ),
        Part::new(Solid::rod(top(-0.05), top(0.07), rng.between(0.045, 0.06)), housing),
        Part::new(Solid::rod(top(0.07), top(rng.between(0.1, 0.13)), 0.035), trim),
    ];
    Thing { may_lie: true, ..standing(of_parts(parts)) }
}

/// A body with a head and limbs, plump as a soft toy or slim as a figure.
fn toy(rng: &mut Rng) -> Thing {
    let (fur, trim, size_m) = (surface(rng), plain(rng), rng.between(0.05, 0.13));
    let (girth, legs_m) = (rng.between(0.45, 1.0), size_m * rng.between(0.2, 1.2));
    let head_m = size_m * girth * rng.between(0.6, 1.35);
    let mut paint = || if rng.chance(0.65) { fur } else { trim };
    let mut parts = vec![
        Part::new(
            Solid::ellipsoid([girth * size_m, 0.8 * girth * size_m, size_m]).moved([0.0, 0.0, 0.8 * legs_m]),
            paint(),
        ),
        Part::new(Solid::ellipsoid([head_m; 3]).moved([0.0, 0.0, 0.8 * legs_m + 0.85 * size_m]), paint()),
    ];
    let (legs, arms) = (paint(), paint());
    for side in [-girth * size_m, girth * size_m] {
        let (hip, shoulder) = (
            Vec3::new(0.2 * side, 0.0, legs_m + 0.2 * size_m),
            Vec3::new(0.3 * side, 0.0, legs_m + 0.6 * size_m),
        );
        let hand =
            shoulder + Vec3::new(0.6 * side, rng.within(0.4) * size_m, rng.between(-0.7, 0.3) * size_m);
        parts.push(Part::new(Solid::rod(Vec3::new(0.45 * side, 0.0, 0.0), hip, 0.4 * side.abs()), legs));
        parts.push(Part::new(Solid::rod(shoulder, hand, 0.3 * side.abs()), arms));
    }
    if rng.chance(0.25) {
        parts.push(Part::new(
            Solid::cuboid([1.4 * size_m, 0.7 * size_m, 0.025]).moved([0.0, 0.0, -0.025]),
            plain(rng),
        ));
    }
    Thing { may_lie: rng.chance(0.3), ..standing(of_parts(parts)) }
}

/// Rows of keys with gaps between their blocks, which stand up from a slab of this size.
fn keys(rng: &mut Rng, [width_m, depth_m, thick_m]: [f32; 3]) -> Vec<Part> {
    let (paint, rise_m, gap_m) = (black(rng), rng.between(0.003, 0.01), rng.between(0.006, 0.02));
    let blocks = [(-0.5, 0.12), (0.12, 0.3), (0.3, 0.5)].map(|(from, to)| (from * width_m, to * width_m));
    let rows = (0..6).flat_map(|row| blocks.map(|block| (row, block)));
    let key_row = |(row, (from_m, to_m)): (u32, (f32, f32))| {
        let solid = Solid::cuboid([to_m - from_m - gap_m, depth_m / 6.0 - 0.004, thick_m + rise_m]);
        rng.chance(0.85).then(|| {
            Part::new(solid.moved([(from_m + to_m) / 2.0, (row as f32 - 2.5) * depth_m / 6.0, 0.0]), paint)
        })
    };
    rows.filter_map(key_row).collect()
}

/// A keyboard, a laptop or a monitor.
fn computer(rng: &mut Rng) -> Thing {
    let (case, width_m) =
        (if rng.bool() { black(rng) } else { Paint::plain([rng.u8(50..200); 3]) }, rng.between(0.28, 0.48));
    let screen = Paint::plain([rng.u8(3..25); 3]).finished(Finish::Glossy(rng.between(0.2, 1.2)));
    let lid = Solid::cuboid([width_m, 0.008, 0.6 * width_m]);
    standing(of_parts(match rng.u32(..5) {
        0 | 1 => {
            let thick_m = rng.between(0.008, 0.022);
            let mut parts = keys(rng, [width_m - 0.01, 0.13, thick_m]);
            parts.push(Part::new(Solid::cuboid([width_m, 0.14, thick_m]), black(rng)));
            parts
        }
        2 | 3 => vec![
            Part::new(Solid::cuboid([width_m, 0.65 * width_m, 0.016]), case),
            Part::new(
                Solid::cuboid([0.85 * width_m, 0.3 * width_m, 0.017]).moved([0.0, 0.03, 0.0]),
                black(rng),
            ),
            Part::new(lid.tipped(rng.between(-25.0, 20.0)).moved([0.0, 0.32 * width_m, 0.01]), screen),
        ],
        _ => vec![
            Part::new(Solid::cuboid([0.22, 0.17, 0.012]), case),
            Part::new(Solid::cuboid([0.06, 0.025, 0.2]).moved([0.0, 0.03, 0.0]), case),
            Part::new(lid.moved([0.0, 0.01, rng.between(0.05, 0.12)]), screen),
        ],
    }))
}

/// A mouse, a stapler or a phone: small, dark and shiny.
fn gadget(rng: &mut Rng) -> Thing {
    let size_m = [rng.between(0.08, 0.16), rng.between(0.03, 0.07), rng.scaled(0.008, 0.05)];
    let paint = Paint::plain([rng.u8(5..50); 3]).finished(Finish::Glossy(rng.between(0.0, 1.3)));
    let body = if rng.bool() { Solid::cuboid(size_m) } else { Solid::ellipsoid(size_m) };
    let trim = Solid::ellipsoid([0.5 * size_m[0], 0.5 * size_m[1], 1.05 * size_m[2]]).moved([
        rng.within(0.02),
        0.0,
        0.0,
    ]);
    standing(of_parts(vec![
        Part::new(body, paint),
        Part::new(trim, if rng.bool() { metal(rng) } else { paint }),
    ]))
}

/// A plain machine part or a block.
fn bracket(rng: &mut Rng) -> Thing {
    let (paint, length_m, thick_m) = (plain(rng), rng.scaled(0.016, 0.13), rng.between(0.008, 0.025));
    let mut parts = vec![Part::new(Solid::cuboid([length_m, (0.4 * length_m).max(0.016), thick_m]), paint)];
    if length_m > 0.05 {
        let arm = Solid::cuboid([0.35 * length_m, 0.7 * length_m, thick_m]);
        parts.push(Part::new(arm.moved([0.3 * length_m, 0.3 * length_m, 0.0]), paint));
    }
    standing(of_parts(parts))
}

fn catalogued(rng: &mut Rng) -> Thing {
    let models = catalogue::objects();
    standing(if rng.bool() {
        models[rng.usize(..models.len())].clone()
    } else {
        catalogue::random(rng.u64(..1 << 32))
    })
}
