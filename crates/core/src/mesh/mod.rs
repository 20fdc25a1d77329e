//! Triangle meshes: fused from views, or read from a scan, and drawn as a camera sees them.

mod fuse;
mod raster;

pub use fuse::Witness;
pub use raster::{Fragment, rasterise};

use crate::frame::{RgbImage, Vec3};

/// In the object's frame.
pub struct Mesh {
    /// What `triangles` index.
    pub vertices: Vec<Vertex>,
    /// Anticlockwise, seen from outside.
    pub triangles: Vec<[u32; 3]>,
    /// If there is one, it gives the colours, and the vertices do not.
    pub texture: Option<Texture>,
}

/// A corner of a mesh.
pub struct Vertex {
    /// In the object's frame.
    pub position_m: Vec3,
    /// Outward, and of length 1.
    pub normal: Vec3,
    /// Red, green and blue.
    pub colour: [u8; 3],
}

/// A picture that is wrapped round a mesh.
pub struct Texture {
    /// It repeats beyond its edges.
    pub image: RgbImage,
    /// For each vertex: across and down the picture, from 0 to 1.
    pub coordinates: Vec<[f32; 2]>,
}

impl Mesh {
    /// The outward unit normal at a fragment of this mesh.
    pub fn normal_at(&self, fragment: &Fragment) -> Vec3 {
        self.blend(fragment, |vertex| self.vertices[vertex].normal).normalize()
    }

    /// The colour, from 0 to 255, at a fragment of this mesh.
    pub fn colour_at(&self, fragment: &Fragment) -> Vec3 {
        let Some(Texture { image, coordinates }) = &self.texture else {
            return self.blend(fragment, |vertex| self.vertices[vertex].colour.map(f32::from).into());
        };
        let place =
            self.blend(fragment, |vertex| Vec3::new(coordinates[vertex][0], coordinates[vertex][1], 0.0));
        let texel =
            |along: f32, side: usize| (((along - along.floor()) * side as f32) as usize).min(side - 1);
        image[(texel(place.x, image.width()), texel(place.y, image.height()))].map(f32::from).into()
    }

    fn blend(&self, fragment: &Fragment, value: impl Fn(usize) -> Vec3) -> Vec3 {
        let corners = self.triangles[fragment.triangle].iter().zip(fragment.weights);
        corners.map(|(&vertex, weight)| value(vertex as usize) * weight).sum()
    }
}
