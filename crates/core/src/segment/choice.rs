//! Which of a frame's planes is the table: the one that things stand on.

use super::hull::{Hull, Spot};
use super::planes::{Patch, Sample, Survey, solid, tolerance_m};
use super::table::{LARGEST_OBJECT_M, PARALLEL, TABLE_HEIGHT_M};
use crate::frame::Plane;

/// A thing stands on a plane if it comes this close. The camera does not see under a bowl or a ball.
const CONTACT_M: f32 = 0.045;
/// How much a plane's own size counts beside what it carries. It decides where nothing stands on any.
const SIZE_WEIGHT: f32 = 0.04;
/// A plane is credited with no more load than this many times its size. The wall of a bin touches all that is in it.
const GREATEST_LOAD: f32 = 2.0;
/// How much a plane counts that does not face the top of the picture, against 1 more for one that does.
const ANY_ROLL: f32 = 0.2;
/// To face the top of the picture by less than this sine says nothing: the camera looks about straight down.
const ANY_TILT: f32 = 0.25;

/// `before` is the table of the previous frame.
pub(super) fn table<'a>(survey: &Survey, patches: &'a [Patch], before: Option<&Plane>) -> Option<&'a Patch> {
    let lengths_m: Vec<f32> =
        patches.iter().map(|patch| outline(&patch.plane, &patch.islands[0]).length_m()).collect();
    let is_furniture = |index: usize| {
        let sides = survey.sides_reached(&patches[index].samples);
        lengths_m[index] > LARGEST_OBJECT_M || (lengths_m[index] > 0.3 && sides >= 2)
    };
    let sizes: Vec<f32> = patches.iter().map(|patch| survey.prominence(&patch.samples)).collect();
    let indices = 0..patches.len();
    let load = |index: usize| {
        let others = indices.clone().filter(|&other| other == index || is_furniture(other));
        load(survey, &patches[index], others.map(|other| &patches[other]))
    };
    let loads: Vec<f32> = indices.clone().map(load).collect();

    // Of two level planes, the upper is a lid or a platter if it is near, and else the lower is the floor.
    let rise_m = |upper: usize, lower: usize| {
        let (upper, lower) = (&patches[upper], &patches[lower].plane);
        let middle = &upper.samples[upper.samples.len() / 2].point;
        if upper.plane.normal.dot(&lower.normal) > PARALLEL { lower.height_m(middle) } else { 0.0 }
    };
    let is_floor = |lower: usize| {
        indices.clone().any(|upper| {
            rise_m(upper, lower) > TABLE_HEIGHT_M
                && 5.0 * sizes[upper] > sizes[lower]
                && lengths_m[upper] > 0.3
        })
    };
    let is_lid = |upper: usize| {
        let is_under = |lower: usize| {
            let rests_on_it = || {
                let (lower, upper) = (&patches[lower], &patches[upper].samples);
                let spot = spot_on(&lower.plane, &upper[upper.len() / 2]);
                outline(&lower.plane, solid(&lower.islands)).distance_m(&spot) < 0.0
            };
            (0.005..TABLE_HEIGHT_M).contains(&rise_m(upper, lower))
                && 12.0 * sizes[lower] > sizes[upper]
                && rests_on_it()
        };
        lengths_m[upper] < LARGEST_OBJECT_M && indices.clone().any(is_under)
    };
    // Unless it faces the top of the picture, a plane has to show more than a bin's wall or a thing's face does.
    let is_plausible = |index: usize| {
        let Patch { plane, samples, islands } = &patches[index];
        let faces_another = patches.iter().any(|other| other.plane.normal.dot(&plane.normal) < -0.9);
        let is_wide =
            outline(plane, solid(islands)).length_m() > 0.15 && 20 * samples.len() > survey.samples.len();
        plane.normal.y < -0.6 || (is_wide && !faces_another)
    };
    let merit = |index: usize| {
        let plane = &patches[index].plane;
        let is_known = before.is_some_and(|before| {
            before.normal.dot(&plane.normal) > PARALLEL && (before.offset_m - plane.offset_m).abs() < 0.02
        });
        let uprightness = ANY_ROLL + (-plane.normal.y - ANY_TILT).max(0.0) / (1.0 - ANY_TILT);
        let load = loads[index].min(GREATEST_LOAD * sizes[index]);
        (load + SIZE_WEIGHT * sizes[index]) * uprightness * if is_known { 2.0 } else { 1.0 }
    };
    let possible = indices.clone().filter(|&index| is_plausible(index) && !is_floor(index) && !is_lid(index));
    possible.max_by(|&a, &b| merit(a).total_cmp(&merit(b))).map(|index| &patches[index])
}

fn spot_on(plane: &Plane, sample: &Sample) -> Spot {
    plane.tangents().map(|tangent| tangent.dot(&sample.point)).into()
}

fn outline<'a>(plane: &Plane, samples: impl IntoIterator<Item = &'a Sample>) -> Hull {
    let [east, north] = plane.tangents();
    Hull::of(&Vec::from_iter(
        samples.into_iter().map(|sample| Spot::new(east.dot(&sample.point), north.dot(&sample.point))),
    ))
}

/// The prominence of all that stands on a plane: lumps no larger than things, which touch it and lie over it.
fn load<'a>(survey: &Survey, patch: &Patch, furniture: impl Iterator<Item = &'a Patch>) -> f32 {
    let (plane, furniture) = (&patch.plane, Vec::from_iter(furniture));
    let is_loose = |sample: &&Sample| {
        plane.height_m(&sample.point) > 1.5 * tolerance_m(sample.point.z)
            && !furniture.iter().any(|patch| sample.lies_on(&patch.plane))
    };
    let loose: Vec<Sample> = survey.samples.iter().filter(is_loose).copied().collect();
    let outline = outline(plane, solid(&patch.islands));
    let weight = |lump: &Vec<Sample>| {
        let heights_m = lump.iter().map(|sample| plane.height_m(&sample.point));
        let (bottom_m, top_m) = (heights_m.clone().fold(f32::MAX, f32::min), heights_m.fold(0.0, f32::max));
        if bottom_m > CONTACT_M || top_m > LARGEST_OBJECT_M {
            return 0.0;
        }
        let is_over_it = |sample: &&Sample| outline.distance_m(&spot_on(plane, sample)) < 0.01;
        survey.prominence(lump.iter().filter(is_over_it))
    };
    survey.islands(&loose).iter().map(weight).sum()
}
