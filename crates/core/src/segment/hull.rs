//! Convex outlines on the table.

use nalgebra::{Matrix3, Vector3};

/// A place on the table, in metres.
pub(super) type Spot = nalgebra::Vector2<f32>;

/// A convex polygon, anticlockwise.
#[derive(Clone, Debug, Default)]
pub(super) struct Hull(Vec<Spot>);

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
        Self(corners)
    }

    fn direction(side: usize) -> Spot {
        let (sin, cos) = (side as f32 * std::f32::consts::TAU / Self::SIDES as f32).sin_cos();
        Spot::new(cos, sin)
    }

    fn edges(&self) -> impl Iterator<Item = (&Spot, &Spot)> {
        self.0.iter().zip(self.0.iter().cycle().skip(1)).filter(|(from, to)| from != to)
    }

    /// The greatest distance across.
    pub fn length_m(&self) -> f32 {
        self.0
            .iter()
            .flat_map(|a| self.0.iter().map(move |b| (a - b).norm_squared()))
            .fold(0.0, f32::max)
            .sqrt()
    }

    /// The least distance across.
    pub fn width_m(&self) -> f32 {
        let across = |(from, to): (&Spot, &Spot)| {
            self.0.iter().map(|corner| (to - from).perp(&(corner - from))).fold(0.0, f32::max)
                / (to - from).norm()
        };
        self.edges().map(across).reduce(f32::min).unwrap_or(0.0)
    }

    /// About how far `spot` is outside; negative inside.
    pub fn distance_m(&self, spot: &Spot) -> f32 {
        let beyond = |(from, to): (&Spot, &Spot)| (spot - from).perp(&(to - from)) / (to - from).norm();
        self.edges().map(beyond).reduce(f32::max).unwrap_or(f32::MAX)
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
        let mean = self.0.iter().sum::<Spot>() / self.0.len() as f32;
        let (mut normal, mut target) = (Matrix3::zeros(), Vector3::zeros());
        for corner in self.0.iter().map(|corner| corner - mean) {
            let row = (2.0 * corner).push(1.0);
            normal += row * row.transpose();
            target += row * corner.norm_squared();
        }
        let solution = normal.cholesky()?.solve(&target);
        Some((mean + solution.xy(), (solution.z + solution.xy().norm_squared()).sqrt()))
    }
}
