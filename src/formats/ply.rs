//! Clouds and meshes as PLY.

use ply_rs_bw::ply::{
    Addable, DefaultElement, ElementDef, Encoding, Ply, Property, PropertyDef, PropertyType, ScalarType,
};
use ply_rs_bw::writer::Writer;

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
