//! The large flat patches of a frame, by RANSAC.

use fastrand::Rng;

use super::grid::{BORDER, Grid};
use crate::frame::{Plane, Vec3};

/// Samples are this many cells apart.
const SPACING: usize = 4;
const MOST_PLANES: usize = 8;
const TRIALS: usize = 32;
/// A trial is judged on this many samples.
const TRIAL_SAMPLES: usize = 256;
/// A plane covers at least this share of the samples.
const LEAST_SHARE: f32 = 0.008;
/// What a sample outside the workspace counts for.
const OUTSIDE_WEIGHT: f32 = 0.001;
/// Neighbouring samples hang together unless their depths differ by more than this share.
const GREATEST_STEP: f32 = 0.07;
/// Farther off, a depth camera is too coarse to show an object.
pub(super) const RANGE_M: f32 = 3.0;

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub point: Vec3,
    pub normal: Vec3,
    /// Column and row among the samples.
    place: [usize; 2],
    /// How much it counts: most in the middle of the picture, and next to nothing outside the workspace.
    weight: f32,
}

impl Sample {
    #[inline(always)]
    pub fn lies_on(&self, plane: &Plane) -> bool {
        (plane.height_m(&self.point).abs() < tolerance_m(self.point.z))
            & (plane.normal.dot(&self.normal) > 0.9)
    }
}

/// How far from a plane a point at some depth may be and still belong to it.
#[inline(always)]
pub(super) fn tolerance_m(z_m: f32) -> f32 {
    0.003 + 0.003 * z_m * z_m
}

/// Samples on one plane.
pub(super) struct Patch {
    pub plane: Plane,
    pub samples: Vec<Sample>,
    /// The groups of them that hang together, largest first.
    pub islands: Vec<Vec<Sample>>,
}

/// The samples of the larger of some islands. Slices of other things lie in a table's plane too, but they are small.
pub(super) fn solid(islands: &[Vec<Sample>]) -> impl Iterator<Item = &Sample> {
    islands.iter().filter(|island| 12 * island.len() >= islands[0].len()).flatten()
}

/// An even sample of a frame's surfaces.
pub(super) struct Survey {
    pub samples: Vec<Sample>,
    size: [usize; 2],
}

impl Survey {
    pub fn of(grid: &Grid, is_in_workspace: impl Fn(&Vec3) -> bool) -> Self {
        let size = [grid.ray_x.len(), grid.ray_y.len()].map(|cells| (cells - 2 * BORDER) / SPACING);
        let mut samples = Vec::with_capacity(size[0] * size[1]);
        for place in (0..size[1]).flat_map(|row| (0..size[0]).map(move |column| [column, row])) {
            let [column, row] = place.map(|index| BORDER + index * SPACING + SPACING / 2);
            let cell = row * grid.pitch + column;
            if grid.smooth[cell] > RANGE_M.recip()
                && let Some(normal) = grid.normal(cell, 3)
            {
                let off_centre =
                    |axis: usize| (2.0 * (place[axis] as f32 + 0.5) / size[axis] as f32 - 1.0).abs();
                let (point, centrality) = (grid.point(cell), (1.1 - off_centre(0)) * (1.2 - off_centre(1)));
                let weight = if is_in_workspace(&point) { centrality } else { OUTSIDE_WEIGHT * centrality };
                samples.push(Sample { point, normal, place, weight });
            }
        }
        Self { samples, size }
    }

    /// The planes, roughly largest first. `hint` is tried before any other.
    pub fn patches(&self, hint: Option<&Plane>) -> Vec<Patch> {
        let mut rng = Rng::with_seed(0);
        let least = ((LEAST_SHARE * self.samples.len() as f32) as usize).max(30);
        let mut free = self.samples.clone();
        let mut patches = Vec::new();
        let mut hint = hint.copied();
        while patches.len() < MOST_PLANES && free.len() >= least {
            let is_hint = hint.is_some();
            let guess = hint.take().or_else(|| best_trial(&free, &mut rng));
            let plane = guess.and_then(|guess| refined(&free, refined(&free, guess)?));
            match plane.filter(|plane| free.iter().filter(|sample| sample.lies_on(plane)).count() >= least) {
                Some(plane) => {
                    let samples: Vec<Sample> = free.extract_if(.., |sample| sample.lies_on(&plane)).collect();
                    patches.push(Patch { plane, islands: self.islands(&samples), samples });
                }
                None if is_hint => {}
                None => break,
            }
        }
        patches
    }

    /// The groups of some samples that hang together, largest first.
    pub fn islands(&self, samples: &[Sample]) -> Vec<Vec<Sample>> {
        let pitch = self.size[0] + 2;
        let index = |sample: &Sample| (sample.place[1] + 1) * pitch + sample.place[0] + 1;
        let mut unvisited = vec![None; pitch * (self.size[1] + 2)];
        samples.iter().for_each(|sample| unvisited[index(sample)] = Some(sample));
        let mut islands = Vec::new();
        for start in samples {
            let mut island: Vec<Sample> = unvisited[index(start)].take().into_iter().copied().collect();
            let mut next = 0;
            while let Some(&sample) = island.get(next) {
                let (at, z_m) = (index(&sample), sample.point.z);
                let is_near = |other: &mut &Sample| (other.point.z - z_m).abs() < GREATEST_STEP * z_m;
                island.extend(
                    [at - 1, at + 1, at - pitch, at + pitch]
                        .into_iter()
                        .filter_map(|other| unvisited[other].take_if(is_near)),
                );
                next += 1;
            }
            islands.extend((!island.is_empty()).then_some(island));
        }
        islands.sort_by_key(|island| std::cmp::Reverse(island.len()));
        islands
    }

    /// How many of the frame's four sides the samples come close to.
    pub fn sides_reached(&self, samples: &[Sample]) -> usize {
        let reaches = |axis: usize, is_far: bool| {
            let gap = |sample: &Sample| {
                if is_far { self.size[axis] - 1 - sample.place[axis] } else { sample.place[axis] }
            };
            samples.iter().any(|sample| gap(sample) <= self.size[axis] / 16)
        };
        [(0, false), (0, true), (1, false), (1, true)]
            .into_iter()
            .filter(|&(axis, is_far)| reaches(axis, is_far))
            .count()
    }

    /// The samples' share of the frame, by their weights.
    pub fn prominence<'a>(&self, samples: impl IntoIterator<Item = &'a Sample>) -> f32 {
        samples.into_iter().map(|sample| sample.weight).sum::<f32>() / (self.size[0] * self.size[1]) as f32
    }
}

/// Each trial is the plane that touches the surface at one sample.
fn best_trial(samples: &[Sample], rng: &mut Rng) -> Option<Plane> {
    let mut draw = || samples[rng.usize(..samples.len())];
    let panel: Vec<Sample> = (0..TRIAL_SAMPLES).map(|_| draw()).collect();
    let trials = (0..TRIALS).map(|_| draw()).map(|sample| Plane::through(&sample.point, &sample.normal));
    let support = |plane: &Plane| panel.iter().filter(|sample| sample.lies_on(plane)).count();
    let mut trials: Vec<(usize, Plane)> = trials.map(|plane| (support(&plane), plane)).collect();
    trials.sort_by_key(|&(support, _)| std::cmp::Reverse(support));
    // One sample's normal is a few degrees off, so the leaders are fitted before they are compared.
    trials
        .iter()
        .take(4)
        .filter_map(|&(_, plane)| refined(&panel, refined(&panel, plane)?))
        .max_by_key(support)
}

fn refined(samples: &[Sample], plane: Plane) -> Option<Plane> {
    let thinned = samples.iter().step_by(samples.len().div_ceil(1500));
    Plane::fit(
        &thinned.filter(|sample| sample.lies_on(&plane)).map(|sample| sample.point).collect::<Vec<_>>(),
    )
}
