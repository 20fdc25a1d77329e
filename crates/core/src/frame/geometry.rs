use nalgebra::Matrix3;

/// A point or a direction. Points are in metres.
pub type Vec3 = nalgebra::Vector3<f32>;

/// The points `p` with `normal · p + offset_m = 0`. The unit normal is on the camera's side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    /// Of length 1.
    pub normal: Vec3,
    /// The camera's height above the plane.
    pub offset_m: f32,
}

impl Plane {
    /// The plane through `point` across the unit vector `normal`, turned to face the camera.
    pub fn through(point: &Vec3, normal: &Vec3) -> Self {
        let normal = if normal.dot(point) > 0.0 { -normal } else { *normal };
        Self { normal, offset_m: -normal.dot(point) }
    }

    /// The least-squares plane of at least three points.
    pub fn fit(points: &[Vec3]) -> Option<Self> {
        (points.len() >= 3).then(|| {
            let (centroid, axes) = principal_axes(points);
            Self::through(&centroid, &axes[2])
        })
    }

    /// How far `point` is from the plane; positive on the camera's side.
    #[inline(always)]
    pub fn height_m(&self, point: &Vec3) -> f32 {
        self.normal.dot(point) + self.offset_m
    }

    /// The point of the plane that is straight below `point`.
    pub fn foot_m(&self, point: &Vec3) -> Vec3 {
        point - self.normal * self.height_m(point)
    }

    /// Two unit directions within the plane, at right angles.
    pub fn tangents(&self) -> [Vec3; 2] {
        let across = if self.normal.x.abs() < 0.9 { Vec3::x() } else { Vec3::y() };
        let second = self.normal.cross(&across).normalize();
        [second.cross(&self.normal), second]
    }
}

/// The centroid, and the directions of most to least spread.
pub(crate) fn principal_axes(points: &[Vec3]) -> (Vec3, [Vec3; 3]) {
    let centroid = points.iter().sum::<Vec3>() / points.len() as f32;
    let scatter: Matrix3<f32> = points.iter().map(|p| (p - centroid) * (p - centroid).transpose()).sum();
    let eigen = scatter.cast::<f64>().symmetric_eigen();
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    (centroid, order.map(|axis| eigen.eigenvectors.column(axis).into_owned().cast()))
}

/// A box around an object, in the camera's frame, with its longest side first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OrientedBox {
    /// Halfway along each side.
    pub centre_m: Vec3,
    /// The unit direction of each side. They need not be right-handed.
    pub axes: [Vec3; 3],
    /// The length along each of `axes`.
    pub size_m: [f32; 3],
}

impl OrientedBox {
    /// The box along the points' principal axes, for when nothing says which way is up.
    pub fn around(points: &[Vec3]) -> Option<Self> {
        (!points.is_empty())
            .then(|| Self::spanning(principal_axes(points).1.map(|axis| Span::of(points, axis))))
    }

    /// The upright box whose sides hug the points best. It reaches down to `support` if the points nearly do,
    /// since the camera never sees an object's underside.
    pub fn standing_on(support: &Plane, points: &[Vec3]) -> Option<Self> {
        const COARSE_STEP_DEG: f32 = 5.0;
        if points.is_empty() {
            return None;
        }
        let [east, north] = support.tangents();
        let sides_at = |heading_deg: f32| {
            let (sin, cos) = heading_deg.to_radians().sin_cos();
            [east * cos + north * sin, north * cos - east * sin]
        };
        let rough: Vec<Vec3> = points.iter().step_by(points.len().div_ceil(256) | 1).copied().collect();
        let best_of = |first_deg: f32, step_deg: f32, count: usize| {
            let headings_deg = (0..count).map(|step| first_deg + step_deg * step as f32);
            let costs =
                headings_deg.map(|heading_deg| (looseness_m(&rough, sides_at(heading_deg)), heading_deg));
            costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(first_deg, |(_, heading_deg)| heading_deg)
        };
        let coarse_deg = best_of(0.0, COARSE_STEP_DEG, 18);
        let [length, width] = sides_at(best_of(coarse_deg - 3.0, 1.0, 7)).map(|axis| Span::of(points, axis));
        let mut height = Span::of(points, support.normal);
        if height.low + support.offset_m < 0.025 {
            height.low = height.high.min(-support.offset_m);
        }
        Some(Self::spanning([length, width, height]))
    }

    fn spanning(mut spans: [Span; 3]) -> Self {
        spans.sort_by(|a, b| (b.high - b.low).total_cmp(&(a.high - a.low)));
        Self {
            centre_m: spans.iter().map(|span| span.axis * (span.low + span.high) / 2.0).sum(),
            axes: spans.each_ref().map(|span| span.axis),
            size_m: spans.each_ref().map(|span| span.high - span.low),
        }
    }
}

/// How loosely the rectangle along two directions fits some points, seen from above.
///
/// Its size alone cannot tell: round the two faces that a carton shows, the rectangle along their diagonal is as small
/// as the true one. So it also counts how far the points are from its sides.
fn looseness_m(points: &[Vec3], sides: [Vec3; 2]) -> f32 {
    let places: Vec<[f32; 2]> = points.iter().map(|point| sides.map(|side| side.dot(point))).collect();
    let [(left, right), (near, far)] = [0, 1].map(|axis| {
        places
            .iter()
            .fold((f32::MAX, f32::MIN), |(low, high), place| (low.min(place[axis]), high.max(place[axis])))
    });
    let insets_m = places.iter().map(|&[x, y]| (x - left).min(right - x).min(y - near).min(far - y));
    0.5 * ((right - left) * (far - near)).sqrt() + insets_m.sum::<f32>() / places.len() as f32
}

struct Span {
    axis: Vec3,
    low: f32,
    high: f32,
}

impl Span {
    /// Leaves out half a percent at each end: depth cameras scatter points behind an object's outline.
    fn of(points: &[Vec3], axis: Vec3) -> Self {
        let mut along: Vec<f32> = points.iter().map(|point| axis.dot(point)).collect();
        let strays = along.len() / 200;
        let mut nth = |rank: usize| *along.select_nth_unstable_by(rank, f32::total_cmp).1;
        Self { axis, low: nth(strays), high: nth(points.len() - 1 - strays) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turned_brick_gets_its_own_sides_and_reaches_the_table() {
        let table = Plane::through(&Vec3::new(0.0, 0.1, 0.7), &Vec3::new(0.0, -0.8, -0.6));
        let [east, north] = table.tangents();
        let (along, across) = (east * 0.866 + north * 0.5, north * 0.866 - east * 0.5);
        let corner = Vec3::new(0.0, 0.1, 0.7);
        let mut points = Vec::new();
        for (i, j, k) in (0..=20).flat_map(|i| (0..=10).flat_map(move |j| (1..=4).map(move |k| (i, j, k)))) {
            points.push(corner + (along * i as f32 + across * j as f32 + table.normal * k as f32) * 0.01);
        }
        let found = OrientedBox::standing_on(&table, &points).unwrap();
        let centre = corner + along * 0.1 + across * 0.05 + table.normal * 0.02;
        assert!((Vec3::from(found.size_m) - Vec3::new(0.2, 0.1, 0.04)).norm() < 0.003, "{found:?}");
        assert!((found.centre_m - centre).norm() < 0.002, "{found:?}");
    }
}
