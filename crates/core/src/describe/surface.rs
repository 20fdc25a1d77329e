//! Normals and principal curvatures as PCL defines them, with neighbours found on the image grid.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::frame::{Vec3, View};
use crate::simd;

const RADIUS_M: f32 = 0.01;
/// Points are thinned to about this spacing, which leaves some fifty in a neighbourhood.
const SPACING_M: f32 = 0.0025;
/// Stands for a missing point: too far off to be anyone's neighbour, and safe to multiply by zero.
const ABSENT_M: f32 = 1e4;
/// The widest SIMD vector; rows are padded by this much.
const MOST_LANES: usize = 16;

/// The surface around one point of a view.
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint {
    /// Within the view.
    pub pixel: [usize; 2],
    /// In the camera's frame.
    pub position_m: Vec3,
    /// Of unit length, facing the camera.
    pub normal: Vec3,
    /// The variance of the neighbours' normals along the two principal directions, larger first.
    pub curvatures: [f32; 2],
}

/// The thinned points of `view` that have enough neighbours within 1 cm to define a normal.
pub fn surface_points(view: &View) -> Vec<SurfacePoint> {
    let Some(mut grid) = Grid::of(view) else { return Vec::new() };
    dispatch!(simd::level(), simd => grid.estimate_normals(simd));
    dispatch!(simd::level(), simd => grid.with_curvatures(simd, view))
}

/// Three numbers for each cell, in separate planes.
type Field = [Vec<f32>; 3];

/// Every `stride`th pixel, with a border of absent points `reach` cells wide.
struct Grid {
    stride: usize,
    reach: usize,
    columns: usize,
    rows: usize,
    pitch: usize,
    /// From a cell to each cell that may be within the radius.
    neighbours: Vec<isize>,
    points: Field,
    /// Zero where there is none.
    normals: Field,
}

impl Grid {
    fn of(view: &View) -> Option<Self> {
        let mut depths_m: Vec<f32> = view.sample_points(256).iter().map(|point| point.z).collect();
        depths_m.sort_by(f32::total_cmp);
        let (near_m, median_m) = (*depths_m.get(depths_m.len() / 20)?, depths_m[depths_m.len() / 2]);
        let focal_px = view.intrinsics().fx.max(view.intrinsics().fy);
        // A small object needs all its points to give a covariance.
        let thinnest = (view.point_count() as f32 / 400.0).sqrt().floor();
        let stride = (SPACING_M * focal_px / median_m).round().min(thinnest).max(1.0) as usize;
        let radius = (RADIUS_M * focal_px / near_m / stride as f32).min(12.0) + 0.5;
        let reach = radius as usize;
        let [columns, rows] = view.mask().size().map(|side| side.div_ceil(stride));
        let pitch = columns + 2 * reach + MOST_LANES;
        let span = -(reach as isize)..=reach as isize;
        let neighbours = (span.clone().flat_map(|dy| span.clone().map(move |dx| (dx, dy))))
            .filter(|(dx, dy)| ((dx * dx + dy * dy) as f32) < radius * radius)
            .map(|(dx, dy)| dy * pitch as isize + dx)
            .collect();
        let field = |value: f32| std::array::from_fn(|_| vec![value; pitch * (rows + 2 * reach)]);
        let mut grid = Self {
            stride,
            reach,
            columns,
            rows,
            pitch,
            neighbours,
            points: field(ABSENT_M),
            normals: field(0.0),
        };
        for (column, row) in (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row))) {
            if let Some(point) = view.point(column * stride, row * stride) {
                let cell = grid.cell(column, row);
                (0..3).for_each(|axis| grid.points[axis][cell] = point[axis]);
            }
        }
        Some(grid)
    }

    #[inline(always)]
    fn cell(&self, column: usize, row: usize) -> usize {
        (row + self.reach) * self.pitch + column + self.reach
    }

    /// The first column and row of each run of `lanes` cells.
    fn runs(&self, lanes: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let columns = (0..self.columns).step_by(lanes);
        (0..self.rows).flat_map(move |row| columns.clone().map(move |column| (column, row)))
    }

    #[simd]
    fn estimate_normals<S: Simd>(&mut self, simd: S) {
        for (column, row) in self.runs(S::f32s::LEN) {
            let cell = self.cell(column, row);
            let centre = load(simd, &self.points, cell);
            let present = centre[2].simd_lt(ABSENT_M);
            if !present.any_true() {
                continue;
            }
            let mut spread = Moments::new(simd);
            for &step in &self.neighbours {
                let offset = minus::<S>(load(simd, &self.points, cell.wrapping_add_signed(step)), centre);
                spread.add(simd, dot::<S>(offset, offset).simd_lt(RADIUS_M * RADIUS_M), offset);
            }
            let (normal, is_defined) = least_spread(simd, spread.covariance());
            let facing = S::f32s::splat(simd, 1.0).copysign(-dot::<S>(normal, centre));
            let usable = present & is_defined & spread.count.simd_ge(3.0);
            for (plane, component) in self.normals.iter_mut().zip(normal) {
                let component = usable.select(component * facing, S::f32s::splat(simd, 0.0));
                component.store_slice(&mut plane[cell..][..S::f32s::LEN]);
            }
        }
    }

    #[simd]
    fn with_curvatures<S: Simd>(&self, simd: S, view: &View) -> Vec<SurfacePoint> {
        let mut found = Vec::with_capacity(view.point_count() / (self.stride * self.stride) + self.columns);
        for (column, row) in self.runs(S::f32s::LEN) {
            let cell = self.cell(column, row);
            let (centre, normal) = (load(simd, &self.points, cell), load(simd, &self.normals, cell));
            let usable = dot::<S>(normal, normal).simd_gt(0.5);
            if !usable.any_true() {
                continue;
            }
            let mut spread = Moments::new(simd);
            for &step in &self.neighbours {
                let other = cell.wrapping_add_signed(step);
                let offset = minus::<S>(load(simd, &self.points, other), centre);
                let other_normal = load(simd, &self.normals, other);
                let is_near = dot::<S>(offset, offset).simd_lt(RADIUS_M * RADIUS_M);
                spread.add(simd, is_near & other_normal[2].simd_ne(0.0), minus::<S>(other_normal, normal));
            }
            let [larger, smaller] = tangent_variances(simd, spread.covariance(), normal);
            for lane in (0..S::f32s::LEN).filter(|&lane| usable.test(lane)) {
                found.push(SurfacePoint {
                    pixel: [(column + lane) * self.stride, row * self.stride],
                    position_m: Vec3::new(centre[0][lane], centre[1][lane], centre[2][lane]),
                    normal: Vec3::new(normal[0][lane], normal[1][lane], normal[2][lane]),
                    curvatures: [larger[lane], smaller[lane]],
                });
            }
        }
        found
    }
}

/// A vector in each lane.
type Vectors<S> = [<S as Simd>::f32s; 3];

#[inline(always)]
fn load<S: Simd>(simd: S, field: &Field, cell: usize) -> Vectors<S> {
    let cells = cell..cell + S::f32s::LEN;
    let [x, y, z] = [&field[0][cells.clone()], &field[1][cells.clone()], &field[2][cells]];
    [S::f32s::from_slice(simd, x), S::f32s::from_slice(simd, y), S::f32s::from_slice(simd, z)]
}

#[inline(always)]
fn minus<S: Simd>(a: Vectors<S>, b: Vectors<S>) -> Vectors<S> {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline(always)]
fn scaled<S: Simd>(a: Vectors<S>, scale: S::f32s) -> Vectors<S> {
    [a[0] * scale, a[1] * scale, a[2] * scale]
}

#[inline(always)]
fn dot<S: Simd>(a: Vectors<S>, b: Vectors<S>) -> S::f32s {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

#[inline(always)]
fn cross<S: Simd>(a: Vectors<S>, b: Vectors<S>) -> Vectors<S> {
    [a[1].mul_sub(b[2], a[2] * b[1]), a[2].mul_sub(b[0], a[0] * b[2]), a[0].mul_sub(b[1], a[1] * b[0])]
}

/// Sums over the vectors that count in each lane.
struct Moments<S: Simd> {
    count: S::f32s,
    sum: Vectors<S>,
    squares: Vectors<S>,
    /// xy, yz and zx.
    products: Vectors<S>,
}

impl<S: Simd> Moments<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = S::f32s::splat(simd, 0.0);
        Self { count: zero, sum: [zero; 3], squares: [zero; 3], products: [zero; 3] }
    }

    #[inline(always)]
    fn add(&mut self, simd: S, counts: S::mask32s, vector: Vectors<S>) {
        let weight = counts.select(S::f32s::splat(simd, 1.0), S::f32s::splat(simd, 0.0));
        let vector = scaled::<S>(vector, weight);
        self.count += weight;
        for axis in 0..3 {
            self.sum[axis] += vector[axis];
            self.squares[axis] = vector[axis].mul_add(vector[axis], self.squares[axis]);
            self.products[axis] = vector[axis].mul_add(vector[(axis + 1) % 3], self.products[axis]);
        }
    }

    #[inline(always)]
    fn covariance(&self) -> [Vectors<S>; 3] {
        let share = self.count.max(1.0).recip();
        let mean = scaled::<S>(self.sum, share);
        let ([xx, yy, zz], [xy, yz, zx]) =
            (scaled::<S>(self.squares, share), scaled::<S>(self.products, share));
        [
            minus::<S>([xx, xy, zx], scaled::<S>(mean, mean[0])),
            minus::<S>([xy, yy, yz], scaled::<S>(mean, mean[1])),
            minus::<S>([zx, yz, zz], scaled::<S>(mean, mean[2])),
        ]
    }
}

/// The unit eigenvector of a covariance's smallest eigenvalue, and whether it has just one.
#[inline(always)]
fn least_spread<S: Simd>(simd: S, rows: [Vectors<S>; 3]) -> (Vectors<S>, S::mask32s) {
    let per_trace = (rows[0][0] + rows[1][1] + rows[2][2]).max(1e-20).recip();
    let mut rows =
        [scaled::<S>(rows[0], per_trace), scaled::<S>(rows[1], per_trace), scaled::<S>(rows[2], per_trace)];
    let minors =
        cross::<S>(rows[1], rows[2])[0] + cross::<S>(rows[2], rows[0])[1] + cross::<S>(rows[0], rows[1])[2];
    let determinant = dot::<S>(rows[0], cross::<S>(rows[1], rows[2]));
    // From zero, Newton's method climbs the characteristic polynomial to its first root without overshooting.
    let mut root = S::f32s::splat(simd, 0.0);
    for _ in 0..6 {
        let value = (root - 1.0).mul_add(root, minors).mul_sub(root, determinant);
        root -= value / (root * 3.0 - 2.0).mul_add(root, minors).max(1e-9);
    }
    for (axis, row) in rows.iter_mut().enumerate() {
        row[axis] -= root;
    }
    let mut longest = cross::<S>(rows[0], rows[1]);
    for other in [cross::<S>(rows[1], rows[2]), cross::<S>(rows[2], rows[0])] {
        let is_longer = dot::<S>(other, other).simd_gt(dot::<S>(longest, longest));
        for axis in 0..3 {
            longest[axis] = is_longer.select(other[axis], longest[axis]);
        }
    }
    let length = dot::<S>(longest, longest).sqrt();
    (scaled::<S>(longest, length.recip()), length.simd_gt(1e-4))
}

/// The two eigenvalues of a covariance once it is projected onto the plane across `normal`.
#[inline(always)]
fn tangent_variances<S: Simd>(simd: S, rows: [Vectors<S>; 3], normal: Vectors<S>) -> [S::f32s; 2] {
    let turned = [dot::<S>(rows[0], normal), dot::<S>(rows[1], normal), dot::<S>(rows[2], normal)];
    let along_normal = dot::<S>(turned, normal);
    let sum = rows[0][0] + rows[1][1] + rows[2][2] - along_normal;
    let all_squares = dot::<S>(rows[0], rows[0]) + dot::<S>(rows[1], rows[1]) + dot::<S>(rows[2], rows[2]);
    let sum_of_squares = along_normal.mul_add(along_normal, all_squares - dot::<S>(turned, turned) * 2.0);
    let zero = S::f32s::splat(simd, 0.0);
    let gap = (sum_of_squares * 2.0 - sum * sum).max(zero).sqrt();
    [((sum + gap) * 0.5).max(zero), ((sum - gap) * 0.5).max(zero)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Image, Intrinsics};

    /// A view, in 0.1 mm steps, of the surface that `depth_m` puts on each ray.
    fn view_of(depth_m: impl Fn(Vec3) -> Option<f32>) -> View {
        let camera = Intrinsics { fx: 570.0, fy: 570.0, cx: 60.0, cy: 60.0, depth_unit_m: 1e-4 };
        let depth = Image::from_fn(120, 120, |x, y| {
            depth_m(camera.backproject(x as f32, y as f32, 1.0)).map_or(0, |z_m| (z_m * 1e4).round() as u16)
        });
        let mask = depth.map(|&depth| depth != 0);
        View::new(Image::filled(120, 120, [0; 3]), depth, mask, [0, 0], camera).unwrap()
    }

    #[test]
    fn a_tilted_plane_has_its_own_normal_and_no_curvature() {
        let normal = Vec3::new(0.36, -0.48, -0.8);
        let points = surface_points(&view_of(|ray| Some(-0.6 / normal.dot(&ray))));
        assert!(points.len() > 3000);
        for point in points {
            assert!(point.normal.angle(&normal).to_degrees() < 0.5, "{point:?}");
            assert!(point.curvatures[0] < 1e-5, "{point:?}");
        }
    }

    #[test]
    fn a_sphere_has_radial_normals_and_equal_curvatures() {
        let (centre, radius_m) = (Vec3::new(0.0, 0.0, 0.7), 0.05f32);
        let view = view_of(|ray| {
            let (along, length_sq) = (ray.dot(&centre), ray.norm_squared());
            let discriminant = along * along - length_sq * (centre.norm_squared() - radius_m * radius_m);
            (discriminant > 0.0).then(|| (along - discriminant.sqrt()) / length_sq)
        });
        let mut points = surface_points(&view);
        points.retain(|point| point.position_m.z < 0.66);
        assert!(points.len() > 300);
        // Over a disc, each coordinate has a variance of a quarter of the squared radius.
        let expected = (RADIUS_M / radius_m).powi(2) / 4.0;
        for point in points {
            assert!(point.normal.angle(&(point.position_m - centre)).to_degrees() < 1.5, "{point:?}");
            assert!(point.curvatures.iter().all(|k| (k / expected - 1.0).abs() < 0.2), "{point:?}");
        }
    }

    #[test]
    fn a_cylinder_curves_one_way() {
        let view = view_of(|ray| {
            let length_sq = ray.x * ray.x + 1.0;
            let discriminant = 0.49 - length_sq * (0.49 - 0.0016);
            (discriminant > 0.0).then(|| (0.7 - discriminant.sqrt()) / length_sq)
        });
        let points = surface_points(&view);
        let middle = points.iter().find(|point| point.position_m.xy().norm() < 0.003).unwrap();
        assert!(
            (middle.curvatures[0] / 0.0156 - 1.0).abs() < 0.2 && middle.curvatures[1] < 1e-4,
            "{middle:?}"
        );
    }
}
