//! Clouds and meshes as PLY.

use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{
    Addable, DefaultElement, ElementDef, Encoding, Header, Property, PropertyAccess, PropertyAccessResult,
    PropertyDef, PropertyType, ScalarType,
};
use ply_rs_bw::writer::Writer;

use super::Fault;
use super::cloud::{Cloud, GREY, MAX_POINTS};
use whatsit_core::frame::Vec3;

/// A coloured point, and its normal if it has one.
pub type Vertex = (Vec3, Option<Vec3>, [u8; 3]);

/// Binary. Without triangles it is a cloud. Either all the vertices have normals or none has.
pub fn encode(vertices: &[Vertex], triangles: &[[u32; 3]]) -> Vec<u8> {
    let has_normals = vertices.first().is_some_and(|(_, normal, _)| normal.is_some());
    let mut bytes = Vec::new();
    Writer::<DefaultElement>::new()
        .write_header(&mut bytes, &header(vertices.len(), has_normals, triangles.len()))
        .expect("the header is valid, and memory takes any write");
    // The library would look each value up by its name.
    bytes.reserve(vertices.len() * if has_normals { 27 } else { 15 } + triangles.len() * 13);
    let floats = |vector: &Vec3| [vector.x, vector.y, vector.z].map(f32::to_le_bytes);
    for (position, normal, colour) in vertices {
        bytes.extend_from_slice(floats(position).as_flattened());
        if has_normals {
            bytes.extend_from_slice(floats(&normal.unwrap_or_default()).as_flattened());
        }
        bytes.extend_from_slice(colour);
    }
    for corners in triangles {
        bytes.push(3);
        bytes.extend_from_slice(corners.map(u32::to_le_bytes).as_flattened());
    }
    bytes
}

fn header(vertices: usize, has_normals: bool, triangles: usize) -> Header {
    let mut header = Header { encoding: Encoding::BinaryLittleEndian, ..Header::new() };
    let mut vertex = ElementDef { count: vertices, ..ElementDef::new("vertex".into()) };
    let mut add = |names: [&str; 3], kind: ScalarType| {
        for name in names {
            vertex.properties.add(PropertyDef::new(name.into(), PropertyType::Scalar(kind.clone())));
        }
    };
    add(["x", "y", "z"], ScalarType::Float);
    if has_normals {
        add(["nx", "ny", "nz"], ScalarType::Float);
    }
    add(["red", "green", "blue"], ScalarType::UChar);
    header.elements.add(vertex);
    if triangles > 0 {
        let mut face = ElementDef { count: triangles, ..ElementDef::new("face".into()) };
        let corners = PropertyType::List(ScalarType::UChar, ScalarType::Int);
        face.properties.add(PropertyDef::new("vertex_indices".into(), corners));
        header.elements.add(face);
    }
    header
}

/// A vertex as it is read.
struct Read(Vec3, [u8; 3]);

impl PropertyAccess for Read {
    fn new() -> Self {
        Self(Vec3::repeat(f32::NAN), GREY)
    }

    #[inline(always)]
    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        let (value, channel) = match property {
            Property::Float(value) => (value, value * 255.0),
            Property::Double(value) => (value as f32, value as f32 * 255.0),
            Property::UChar(value) => (value.into(), value.into()),
            Property::UShort(value) => (value.into(), f32::from(value) / 257.0),
            Property::Short(value) => (value.into(), value.into()),
            Property::Int(value) => (value as f32, value as f32),
            Property::UInt(value) => (value as f32, value as f32),
            _ => return PropertyAccessResult::Ignored,
        };
        match name.strip_prefix("diffuse_").unwrap_or(name) {
            "x" => self.0.x = value,
            "y" => self.0.y = value,
            "z" => self.0.z = value,
            "red" | "r" => self.1[0] = channel.round() as u8,
            "green" | "g" => self.1[1] = channel.round() as u8,
            "blue" | "b" => self.1[2] = channel.round() as u8,
            _ => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

/// The vertices, as text or binary. Faces are passed over.
pub fn decode(bytes: &[u8]) -> Result<Cloud, Fault> {
    let fault = |text: &dyn std::fmt::Display| {
        Fault::Cloud(format!(
            "not a whole PLY file: {}",
            text.to_string().lines().next().unwrap_or_default().escape_debug()
        ))
    };
    let (parser, mut reader) =
        (Parser::<Read>::new(), Reader::new(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)));
    let header = parser.read_header(&mut reader).map_err(|error| fault(&error))?;
    for element in header.elements.values() {
        if element.count > MAX_POINTS {
            return Err(Fault::TooManyPoints);
        } else if element.count > bytes.len() {
            return Err(fault(&"its header names more elements than it can hold"));
        }
        let read =
            parser.read_payload_for_element(&mut reader, element, &header).map_err(|error| fault(&error))?;
        if element.name == "vertex"
            && ["x", "y", "z"].iter().all(|&axis| element.properties.contains_key(axis))
        {
            return Ok(Cloud {
                points: read.into_iter().map(|Read(point, colour)| (point, colour)).collect(),
                columns: None,
            });
        }
    }
    Err(fault(&"it has no vertices with x, y and z"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const POINTS: [(Vec3, [u8; 3]); 2] =
        [(Vec3::new(0.5, -0.25, 1.0), [255, 0, 51]), (Vec3::new(0.0, 0.125, 2.0), [0, 102, 255])];

    #[test]
    fn the_library_reads_what_is_written_and_writes_it_the_same() {
        for (normal, triangles) in [(None, &[][..]), (Some(Vec3::z()), &[[0, 1, 0]][..])] {
            let bytes = encode(&POINTS.map(|(point, colour)| (point, normal, colour)), triangles);
            let mut read = Parser::<DefaultElement>::new().read_ply(&mut &bytes[..]).unwrap();
            let mut again = Vec::new();
            Writer::new().write_ply(&mut again, &mut read).unwrap();
            assert_eq!(again, bytes);
            assert_eq!(decode(&bytes).unwrap().points, POINTS);
        }
    }

    #[test]
    fn colours_may_be_diffuse_and_go_from_zero_to_one() {
        let properties = ["x", "y", "z", "diffuse_red", "diffuse_green", "diffuse_blue"]
            .map(|name| format!("property float {name}\n"))
            .concat();
        let rows = "0.5 -0.25 1 1 0 0.2\n0 0.125 2 0 0.4 1\n";
        let text = format!("ply\nformat ascii 1.0\nelement vertex 2\n{properties}end_header\n{rows}");
        assert_eq!(decode(text.as_bytes()).unwrap().points, POINTS);
    }
}
