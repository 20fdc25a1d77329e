//! The large flat patches of a frame, by RANSAC.

use fastrand::Rng;

use super::grid::{BORDER, Grid};
use crate::frame::{Plane, Vec3};

/// Samples are this many cells apart.
const SPACING: usize = 4;
const MOST_PLANES: usize = 8;
const TRIALS: usize = 32;
/// A trial is judged on this many samples.
const JURY: usize = 256;
/// A plane covers at least this share of the samples.
const LEAST_SHARE: f32 = 0.008;
/// Farther off, a depth camera is too coarse to show an object.
pub(super) const RANGE_M: f32 = 3.0;

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub point: Vec3,
    normal: Vec3,
    /// Column and row among the samples.
    place: [usize; 2],
}

impl Sample {
    #[inline(always)]
    fn lies_on(&self, plane: &Plane) -> bool {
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
}

/// An even sample of a frame's surfaces.
pub(super) struct Survey {
    pub samples: Vec<Sample>,
    size: [usize; 2],
}

impl Survey {
    pub fn of(grid: &Grid) -> Self {
        let size = [grid.ray_x.len(), grid.ray_y.len()].map(|cells| (cells - 2 * BORDER) / SPACING);
        let mut samples = Vec::with_capacity(size[0] * size[1]);
        for place in (0..size[1]).flat_map(|row| (0..size[0]).map(move |column| [column, row])) {
            let [column, row] = place.map(|index| BORDER + index * SPACING + SPACING / 2);
            let cell = row * grid.pitch + column;
            if grid.smooth[cell] > RANGE_M.recip()
                && let Some(normal) = grid.normal(cell, 3)
            {
                samples.push(Sample { point: grid.point(cell), normal, place });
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
                    let samples = free.extract_if(.., |sample| sample.lies_on(&plane)).collect();
                    patches.push(Patch { plane, samples });
                }
                None if is_hint => {}
                None => break,
            }
        }
        patches
    }

    /// The groups of a patch's samples that hang together in the image, largest first.
    pub fn islands(&self, patch: &Patch) -> Vec<Vec<Sample>> {
        let pitch = self.size[0] + 2;
        let index = |sample: &Sample| (sample.place[1] + 1) * pitch + sample.place[0] + 1;
        let mut unvisited = vec![None; pitch * (self.size[1] + 2)];
        patch.samples.iter().for_each(|sample| unvisited[index(sample)] = Some(sample));
        let mut islands = Vec::new();
        for start in &patch.samples {
            let mut island: Vec<Sample> = unvisited[index(start)].take().into_iter().copied().collect();
            let mut next = 0;
            while let Some(at) = island.get(next).map(index) {
                island.extend(
                    [at - 1, at + 1, at - pitch, at + pitch]
                        .into_iter()
                        .filter_map(|other| unvisited[other].take()),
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

    /// The samples' share of the frame, where the middle counts far more than the corners.
    pub fn prominence(&self, samples: &[Sample]) -> f32 {
        let centrality = |sample: &Sample| {
            let off_centre =
                |axis: usize| 2.0 * (sample.place[axis] as f32 + 0.5) / self.size[axis] as f32 - 1.0;
            (1.1 - off_centre(0).abs()) * (1.2 - off_centre(1).abs())
        };
        samples.iter().map(centrality).sum::<f32>() / (self.size[0] * self.size[1]) as f32
    }
}

/// Each trial is the plane that touches the surface at one sample.
fn best_trial(samples: &[Sample], rng: &mut Rng) -> Option<Plane> {
    let mut draw = || samples[rng.usize(..samples.len())];
    let jury: Vec<Sample> = (0..JURY).map(|_| draw()).collect();
    let trials = (0..TRIALS).map(|_| draw()).map(|sample| Plane::through(&sample.point, &sample.normal));
    let support = |plane: &Plane| jury.iter().filter(|sample| sample.lies_on(plane)).count();
    let mut trials: Vec<(usize, Plane)> = trials.map(|plane| (support(&plane), plane)).collect();
    trials.sort_by_key(|&(support, _)| std::cmp::Reverse(support));
    // One sample's normal is a few degrees off, so the leaders are fitted before they are compared.
    trials.iter().take(4).filter_map(|&(_, plane)| refined(&jury, refined(&jury, plane)?)).max_by_key(support)
}

fn refined(samples: &[Sample], plane: Plane) -> Option<Plane> {
    let thinned = samples.iter().step_by(samples.len().div_ceil(1500));
    Plane::fit(
        &thinned.filter(|sample| sample.lies_on(&plane)).map(|sample| sample.point).collect::<Vec<_>>(),
    )
}
