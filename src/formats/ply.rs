//! Clouds and meshes as PLY.

use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{
    Addable, DefaultElement, ElementDef, Encoding, Ply, Property, PropertyDef, PropertyType, ScalarType,
};
use ply_rs_bw::ply::{PropertyAccess, PropertyAccessResult};
use ply_rs_bw::writer::Writer;

use super::Fault;
use super::cloud::{Cloud, GREY, MAX_POINTS};
use crate::frame::Vec3;

/// A coloured point, and its normal if it has one.
pub type Vertex = (Vec3, Option<Vec3>, [u8; 3]);

/// Binary. Without triangles it is a cloud. Either all the vertices have normals or none has.
pub fn encode(vertices: &[Vertex], triangles: &[[u32; 3]]) -> Vec<u8> {
    let fields = |(position, normal, colour): &Vertex| -> Vec<(&str, Property)> {
        let floats = position.iter().chain(normal.iter().flatten()).map(|&value| Property::Float(value));
        let colours = ["red", "green", "blue"].into_iter().zip(colour.map(Property::UChar));
        ["x", "y", "z", "nx", "ny", "nz"].into_iter().zip(floats).chain(colours).collect()
    };
    let mut ply = Ply::<DefaultElement>::new();
    ply.header.encoding = Encoding::BinaryLittleEndian;
    let mut vertex = ElementDef::new("vertex".into());
    for (name, value) in fields(vertices.first().unwrap_or(&Vertex::default())) {
        let kind = if matches!(value, Property::UChar(_)) { ScalarType::UChar } else { ScalarType::Float };
        vertex.properties.add(PropertyDef::new(name.into(), PropertyType::Scalar(kind)));
    }
    ply.header.elements.add(vertex);
    let element = |fields: Vec<(&str, Property)>| {
        fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    };
    ply.payload.insert("vertex".into(), vertices.iter().map(fields).map(element).collect());
    if !triangles.is_empty() {
        let mut face = ElementDef::new("face".into());
        face.properties.add(PropertyDef::new(
            "vertex_indices".into(),
            PropertyType::List(ScalarType::UChar, ScalarType::Int),
        ));
        ply.header.elements.add(face);
        let corners = |triangle: &[u32; 3]| {
            vec![("vertex_indices", Property::ListInt(triangle.map(u32::cast_signed).into()))]
        };
        ply.payload.insert("face".into(), triangles.iter().map(corners).map(element).collect());
    }
    let mut bytes = Vec::new();
    Writer::new()
        .write_ply(&mut bytes, &mut ply)
        .expect("the header fits the elements, and memory takes any write");
    bytes
}

/// A vertex as it is read.
struct Read(Vec3, [u8; 3]);

impl PropertyAccess for Read {
    fn new() -> Self {
        Self(Vec3::repeat(f32::NAN), GREY)
    }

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
        match name.trim_start_matches("diffuse_") {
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
