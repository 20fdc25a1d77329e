//! A textured scan in a binary glTF file.

use std::path::Path;
use std::sync::Arc;

use gltf::image::Source;
use whatsit_core::frame::Vec3;
use whatsit_core::mesh::{Mesh, Texture, Vertex};

use super::{Error, Fault, files_ending_in, png, read};

/// Of a mesh that has no texture.
const GREY: [u8; 3] = [160; 3];

/// Every `.glb` file under a folder, in the order of their names.
pub fn read_folder(folder: &Path) -> Result<Vec<Arc<Mesh>>, Error> {
    files_ending_in(folder, ".glb")?.iter().map(|path| read(path, decode).map(Arc::new)).collect()
}

/// Reads a file with one list of triangles, in the file's own axes and units. No other file is opened.
pub fn decode(bytes: &[u8]) -> Result<Mesh, Fault> {
    let refuse = |why: &str| Fault::Mesh(why.into());
    let file = gltf::Gltf::from_slice(bytes).map_err(|error| refuse(&error.to_string()))?;
    let blob = file.blob.as_deref().ok_or_else(|| refuse("its data is in another file"))?;
    let primitives: Vec<_> = file.meshes().flat_map(|mesh| mesh.primitives()).collect();
    let [primitive] = primitives.as_slice() else { return Err(refuse("it has to hold exactly one mesh")) };
    let reader = primitive.reader(|_| Some(blob));
    let (Some(positions), Some(indices)) = (reader.read_positions(), reader.read_indices()) else {
        return Err(refuse("it has no triangles"));
    };
    let vertex =
        |position: [f32; 3]| Vertex { position_m: position.into(), normal: Vec3::zeros(), colour: GREY };
    let mut vertices: Vec<Vertex> = positions.map(vertex).collect();
    let indices: Vec<u32> = indices.into_u32().collect();
    if indices.iter().any(|&index| index as usize >= vertices.len()) {
        return Err(refuse("a triangle has a corner that is not there"));
    }
    let triangles = indices.as_chunks().0.to_vec();
    set_normals(&mut vertices, &triangles);

    let picture = primitive.material().pbr_metallic_roughness().base_color_texture();
    let texture =
        match (picture.map(|picture| picture.texture().source().source()), reader.read_tex_coords(0)) {
            (Some(Source::View { view, .. }), Some(coordinates)) => {
                let coordinates: Vec<[f32; 2]> = coordinates.into_f32().collect();
                let encoded = blob.get(view.offset()..).and_then(|rest| rest.get(..view.length()));
                let encoded = encoded.filter(|_| coordinates.len() == vertices.len());
                let image = png::decode_rgb(encoded.ok_or_else(|| refuse("its texture is cut short"))?)?;
                Some(Texture { image, coordinates })
            }
            (Some(Source::Uri { .. }), _) => return Err(refuse("its texture is in another file")),
            _ => None,
        };
    Ok(Mesh { vertices, triangles, texture })
}

/// The mean of the triangles round each vertex, by their areas.
fn set_normals(vertices: &mut [Vertex], triangles: &[[u32; 3]]) {
    for triangle in triangles {
        let [a, b, c] = triangle.map(|corner| vertices[corner as usize].position_m);
        let normal = (b - a).cross(&(c - a));
        triangle.iter().for_each(|&corner| vertices[corner as usize].normal += normal);
    }
    for vertex in vertices {
        vertex.normal = vertex.normal.try_normalize(0.0).unwrap_or(Vec3::z());
    }
}
