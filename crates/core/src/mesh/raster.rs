//! Which pixels a mesh covers, and at what depth.

use nalgebra::{Similarity3, Vector2};

use super::Mesh;
use crate::frame::Intrinsics;

/// A triangle with a corner nearer than this is left out. No depth camera sees there.
const NEAREST_M: f32 = 0.01;

/// The point of one triangle that one pixel's ray meets.
#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    /// An index into [`Mesh::triangles`].
    pub triangle: usize,
    /// Of the triangle's corners. They add up to 1.
    pub weights: [f32; 3],
    /// Along the camera's axis.
    pub z_m: f32,
}

/// Calls `draw` with the x and y of every pixel that a triangle facing the camera covers. The caller keeps the nearest.
pub fn rasterise(
    mesh: &Mesh,
    camera_from_mesh: &Similarity3<f32>,
    intrinsics: &Intrinsics,
    [width, height]: [usize; 2],
    mut draw: impl FnMut((usize, usize), Fragment),
) {
    let project = |position_m: crate::frame::Vec3| {
        let point = camera_from_mesh.transform_point(&position_m.into()).coords;
        (Vector2::from(intrinsics.project(&point)), point.z)
    };
    let projected: Vec<_> = mesh.vertices.iter().map(|vertex| project(vertex.position_m)).collect();
    for (triangle, corners) in mesh.triangles.iter().enumerate() {
        let [(a, a_m), (b, b_m), (c, c_m)] = corners.map(|vertex| projected[vertex as usize]);
        // The picture's y runs down, so a triangle that faces the camera has a negative area.
        let area = (b - a).perp(&(c - a));
        if area >= 0.0 || a_m.min(b_m).min(c_m) < NEAREST_M {
            continue;
        }
        let (low, high) = (a.inf(&b).inf(&c), a.sup(&b).sup(&c));
        let pixels =
            |low: f32, high: f32, side: usize| low.ceil() as usize..((high + 1.0) as usize).min(side);
        for y in pixels(low.y, high.y, height) {
            for x in pixels(low.x, high.x, width) {
                let [a, b, c] = [a, b, c].map(|corner| corner - Vector2::new(x as f32, y as f32));
                let shares =
                    [b.perp(&c) / (area * a_m), c.perp(&a) / (area * b_m), a.perp(&b) / (area * c_m)];
                if shares.iter().all(|&share| share >= 0.0) {
                    let z_m = shares.iter().sum::<f32>().recip();
                    draw((x, y), Fragment { triangle, weights: shares.map(|share| share * z_m), z_m });
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Vec3;
    use crate::mesh::Vertex;

    #[test]
    fn every_fragment_of_a_slanted_triangle_lies_on_its_pixels_ray_and_its_back_is_not_drawn() {
        let corners = [Vec3::new(-0.2, -0.1, 0.5), Vec3::new(-0.1, 0.2, 1.0), Vec3::new(0.9, 0.0, 0.8)];
        let vertices = corners.map(|position_m| Vertex { position_m, normal: -Vec3::z(), colour: [0; 3] });
        let mesh = Mesh { vertices: vertices.into(), triangles: vec![[0, 1, 2], [0, 2, 1]], texture: None };
        let lens = Intrinsics { fx: 100.0, fy: 100.0, cx: 50.0, cy: 50.0, depth_unit_m: 0.001 };
        let mut count = 0;
        rasterise(&mesh, &Similarity3::identity(), &lens, [100, 100], |(x, y), fragment| {
            let point = mesh.blend(&fragment, |vertex| corners[vertex]);
            assert!((point - lens.backproject(x as f32, y as f32, fragment.z_m)).norm() < 1e-5);
            assert_eq!(fragment.triangle, 0);
            count += 1;
        });
        // The whole triangle covers 2,750 pixels, of which 500 lie beyond the right edge.
        assert!((2100..2300).contains(&count), "{count}");
    }
}
