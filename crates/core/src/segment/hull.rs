//! Convex outlines on the table.

use nalgebra::{Matrix3, Vector3};

/// A place on the table, in metres.
pub(super) type Spot = nalgebra::Vector2<f32>;

/// A convex polygon, anticlockwise.
#[derive(Clone, Debug, Default)]
pub(super) struct Hull {
    corners: Vec<Spot>,
    /// For each side: the x and the y of its outward normal, and how far it lies along that.
    sides: [[f32; Self::SIDES]; 3],
}

impl Hull {
    /// Directions in which the outermost spot is taken. The polygon of a circle is within 1% of it.
    const SIDES: usize = 24;

    pub fn of(spots: &[Spot]) -> Self {
        let outermost = |side: usize| {
            let direction = Self::direction(side);
            let reaches = spots.iter().map(|spot| (spot.dot(&direction), spot));
            reaches.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, &spot)| spot)
        };
        let mut corners: Vec<Spot> = (0..Self::SIDES).filter_map(outermost).collect();
        corners.dedup();
        let mut sides = [[0.0; Self::SIDES], [0.0; Self::SIDES], [-1e3; Self::SIDES]];
        let edges = corners.iter().zip(corners.iter().cycle().skip(1)).filter(|(from, to)| from != to);
        for (side, (from, to)) in (0..Self::SIDES).zip(edges.cycle()) {
            let outward = Spot::new(to.y - from.y, from.x - to.x).normalize();
            [sides[0][side], sides[1][side], sides[2][side]] = [outward.x, outward.y, outward.dot(from)];
        }
        Self { corners, sides }
    }

    fn direction(side: usize) -> Spot {
        let (sin, cos) = (side as f32 * std::f32::consts::TAU / Self::SIDES as f32).sin_cos();
        Spot::new(cos, sin)
    }

    /// The greatest distance across.
    pub fn length_m(&self) -> f32 {
        self.corners
            .iter()
            .flat_map(|a| self.corners.iter().map(move |b| (a - b).norm_squared()))
            .fold(0.0, f32::max)
            .sqrt()
    }

    /// About how far `spot` is outside; negative inside.
    #[inline(always)]
    pub fn distance_m(&self, spot: &Spot) -> f32 {
        let [x, y, reach] = &self.sides;
        let beyond: [f32; Self::SIDES] =
            std::array::from_fn(|side| x[side] * spot.x + y[side] * spot.y - reach[side]);
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        let thirds: [f32; 8] =
            std::array::from_fn(|side| larger(larger(beyond[side], beyond[side + 8]), beyond[side + 16]));
        thirds.into_iter().fold(f32::MIN, larger)
    }

    /// The share of a circle's rim that the polygon comes close to.
    pub fn share_of_rim(&self, centre: &Spot, radius_m: f32) -> f32 {
        let is_reached = |side: &usize| {
            self.distance_m(&(centre + Self::direction(*side) * radius_m)).abs() < 0.07 * radius_m
        };
        (0..Self::SIDES).filter(is_reached).count() as f32 / Self::SIDES as f32
    }

    /// The centre and radius of the circle that fits the corners best.
    pub fn circle(&self) -> Option<(Spot, f32)> {
        let mean = self.corners.iter().sum::<Spot>() / self.corners.len() as f32;
        let (mut normal, mut target) = (Matrix3::zeros(), Vector3::zeros());
        for corner in self.corners.iter().map(|corner| corner - mean) {
            let row = (2.0 * corner).push(1.0);
            normal += row * row.transpose();
            target += row * corner.norm_squared();
        }
        let solution = normal.cholesky()?.solve(&target);
        Some((mean + solution.xy(), (solution.z + solution.xy().norm_squared()).sqrt()))
    }
}
