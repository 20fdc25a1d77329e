//! How large an object is, and what shape, whichever way it is rolled and however little of it has depth.

use nalgebra::Matrix3;

use super::tally::{Axis, root_shares, tally};
use crate::frame::{Vec3, View, principal_axes};

/// At least this many pixels stand for a large object.
const SAMPLES: usize = 400;
/// Added to every length before its logarithm is taken. An outline is no more exact than this.
const SLACK_M: f32 = 0.006;
/// Depth is noisier than an outline, so a thickness gets this much more.
const DEPTH_SLACK_M: f32 = 0.01;
/// An evenly filled strip is this many standard deviations long.
const LENGTH_PER_SPREAD: f32 = 3.5;
const RINGS: usize = 6;
const SLICES: usize = 4;

/// The geometry of a view.
pub struct Form {
    /// The logarithms of lengths in metres: six of the outline, and five of the points in space.
    pub size: Vec<f32>,
    /// How the outline is filled and how the surface bulges, whatever the size.
    pub shape: Vec<f32>,
}

/// A pixel of the object.
struct Sample {
    /// Where it would be at the object's distance, in the camera's frame.
    point: Vec3,
    /// How much farther its reading is, if it has one.
    behind_m: Option<f32>,
}

impl Form {
    /// The length of [`Self::size`].
    pub const SIZE_LENGTH: usize = 11;
    /// The length of [`Self::shape`].
    pub const SHAPE_LENGTH: usize = 2 * RINGS + SLICES * SLICES + 6;

    /// `distance_m` is the view's [own](View::distance_m). `None` if its mask is only scattered specks.
    pub fn of(view: &View, distance_m: f32) -> Option<Self> {
        let area_px = view.mask().count();
        let mut samples = samples(view, distance_m, area_px);
        // The outline as a camera that looked straight at the object would have it, wherever it is in the frame.
        let sight = samples.iter().map(|sample| sample.point).sum::<Vec3>().try_normalize(0.0)?;
        let flat = Cloud::of(samples.iter().map(|sample| sample.point - sight * sample.point.dot(&sight)));
        let area_m2 =
            area_px as f32 * distance_m.powi(2) / (view.intrinsics().fx * view.intrinsics().fy) * sight.z;
        let [length_m, width_m] = [0, 1].map(|axis| flat.extent_m(axis));
        let spreads_m = [0, 1].map(|axis| flat.spread_m(axis) + 0.001);
        // 1, and then the place along and across the outline in standard deviations.
        let places: Vec<Vec3> = flat
            .0
            .iter()
            .map(|point| Vec3::new(1.0, point.x / spreads_m[0], point.y / spreads_m[1]))
            .collect();

        // A mask that is a little too wide takes in points far behind the object.
        let reach_m = 0.5 * length_m + 0.3 * width_m + 0.01;
        for sample in &mut samples {
            sample.behind_m = sample.behind_m.filter(|behind_m| behind_m.abs() < reach_m);
        }
        // Holes are filled from the plane through the readings.
        let plane = plane_through(&samples, &places);
        let solid = Cloud::of(samples.iter().zip(&places).map(|(sample, place)| {
            sample.point * (1.0 + sample.behind_m.unwrap_or(plane.dot(place)) / distance_m)
        }));
        let lengths_m = [
            length_m,
            width_m,
            area_m2.sqrt(),
            LENGTH_PER_SPREAD * spreads_m[0],
            LENGTH_PER_SPREAD * spreads_m[1],
            area_m2 / (length_m + SLACK_M),
            solid.extent_m(0),
            solid.extent_m(1),
            LENGTH_PER_SPREAD * solid.spread_m(0),
            LENGTH_PER_SPREAD * solid.spread_m(1),
            LENGTH_PER_SPREAD * solid.spread_m(2) + DEPTH_SLACK_M,
        ];

        let bulges = samples.iter().zip(&places).map(|(sample, place)| {
            sample.behind_m.map_or(0.0, |behind_m| behind_m - plane.dot(place))
                / (width_m / 2.0 + DEPTH_SLACK_M)
        });
        let mut shape = filling(&places, bulges);
        let slenderness = ((length_m + SLACK_M) / (width_m + SLACK_M)).ln();
        let solidity = (area_m2 / (spreads_m[0] * spreads_m[1])).ln();
        // Scaled to vary about as much as the rest.
        shape.extend([0.3 * slenderness, 0.5 * solidity]);
        Some(Self { size: lengths_m.map(|length_m| (length_m + SLACK_M).ln()).to_vec(), shape })
    }
}

fn samples(view: &View, distance_m: f32, area_px: usize) -> Vec<Sample> {
    let (bbox, lens) = (view.bbox_px(), view.intrinsics());
    let stride = (area_px / SAMPLES).isqrt().max(1);
    let mut samples = Vec::new();
    for y in (stride / 2..bbox.height).step_by(stride) {
        // Each row begins elsewhere, so that a thin upright thing cannot slip between the columns.
        for x in (y / stride % stride..bbox.width).step_by(stride).filter(|&x| view.mask()[(x, y)]) {
            samples.push(Sample {
                point: lens.backproject((bbox.x + x) as f32, (bbox.y + y) as f32, distance_m),
                behind_m: view.point(x, y).map(|point| point.z - distance_m),
            });
        }
    }
    samples
}

/// The least-squares weights that give a sample's `behind_m` from its place.
fn plane_through(samples: &[Sample], places: &[Vec3]) -> Vec3 {
    // The ridge holds the plane level where there are few readings.
    let mut products = Matrix3::identity() * 0.02 * samples.len() as f32;
    let mut sums = Vec3::zeros();
    for (sample, place) in samples.iter().zip(places) {
        if let Some(behind_m) = sample.behind_m {
            products += place * place.transpose();
            sums += place * behind_m;
        }
    }
    products.try_inverse().unwrap_or_default() * sums
}

/// The share of the object in each ring and in each cell of a quarter, each ring's mean bulge, and the skews.
fn filling(places: &[Vec3], bulges: impl Iterator<Item = f32>) -> Vec<f32> {
    let (mut rings, mut relief, mut cells) = (vec![0.0; RINGS], [0.0; RINGS], vec![0.0; SLICES * SLICES]);
    let mut skews = [0.0; 4];
    for (place, bulge) in places.iter().zip(bulges) {
        let (along, across) = (place.y, place.z);
        let ring = [Axis::between(place.yz().norm(), 0.2, 2.4, RINGS)];
        tally(&mut rings, ring, 1.0);
        tally(&mut relief, ring, bulge);
        tally(&mut cells, [across, along].map(|at| Axis::between(at.abs(), 0.2, 2.0, SLICES)), 1.0);
        for (power, skew) in (0..).zip(&mut skews) {
            *skew += along.powi(power) * across.powi(3 - power);
        }
    }
    let relief = relief.iter().zip(&rings).map(|(sum, count)| sum / (count + 5.0)).collect();
    let skews = skews.map(|skew| 0.5 * skew.abs() / places.len() as f32).to_vec();
    [root_shares(rings), root_shares(cells), relief, skews].concat()
}

/// Points from their centroid, along their principal axes: x the longest, z the shortest.
struct Cloud(Vec<Vec3>);

impl Cloud {
    fn of(points: impl Iterator<Item = Vec3>) -> Self {
        let points: Vec<Vec3> = points.collect();
        let (centroid, axes) = principal_axes(&points);
        let principal_from_camera = Matrix3::from_columns(&axes).transpose();
        Self(points.iter().map(|point| principal_from_camera * (point - centroid)).collect())
    }

    /// From end to end, without the outermost hundredth at each.
    fn extent_m(&self, axis: usize) -> f32 {
        let mut places: Vec<f32> = self.0.iter().map(|point| point[axis]).collect();
        let strays = places.len() / 100;
        let first = *places.select_nth_unstable_by(strays, f32::total_cmp).1;
        *places.select_nth_unstable_by(self.0.len() - 1 - strays, f32::total_cmp).1 - first
    }

    /// The standard deviation.
    fn spread_m(&self, axis: usize) -> f32 {
        (self.0.iter().map(|point| point[axis].powi(2)).sum::<f32>() / self.0.len() as f32).sqrt()
    }
}
