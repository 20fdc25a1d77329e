//! Point Cloud Library files: ASCII, binary and compressed.
//!
//! The crates for this insist on a `VERSION` line, which the Washington dataset lacks, and allocate what a header claims.

use std::collections::BTreeMap;

use nalgebra::{Isometry3, Quaternion, UnitQuaternion};

use super::Fault;
use super::cloud::{Cloud, GREY, MAX_POINTS};
use whatsit_core::frame::Vec3;

/// No LZF data grows by more than this.
const GREATEST_RATIO: usize = 90;
const MOST_BYTES: usize = 1 << 30;

/// Of a point or a part of one: as text, and as binary.
#[derive(Clone, Copy, Default)]
struct Length {
    values: usize,
    bytes: usize,
}

struct Field {
    name: String,
    /// `f`, `i` or `u`.
    kind: u8,
    size: usize,
    /// How much of a point comes before it.
    before: Length,
    count: usize,
}

struct Header {
    fields: Vec<Field>,
    /// Of one point.
    length: Length,
    points: usize,
    columns: Option<usize>,
    sensor_from_cloud: Isometry3<f32>,
    encoding: String,
}

fn fault(text: impl std::fmt::Display) -> Fault {
    Fault::Cloud(format!("not a whole PCD file: {text}"))
}

impl Header {
    /// Takes the header off the front of `bytes`.
    fn take(bytes: &mut &[u8]) -> Result<Self, Fault> {
        let mut lines = BTreeMap::<String, Vec<String>>::new();
        for line in
            bytes.split_inclusive(|&byte| byte == b'\n').take(1000).take_while(|line| line.len() < 1 << 16)
        {
            *bytes = &bytes[line.len()..];
            let text = super::text(line).to_lowercase();
            let mut words = text.split_whitespace().map(String::from);
            if let Some(key) = words.next() {
                lines.insert(key, words.collect());
            }
            if lines.contains_key("data") {
                break;
            }
        }
        let words = |key: &str| {
            lines
                .get(key)
                .filter(|words| !words.is_empty())
                .ok_or_else(|| fault(format_args!("its header has no {}", key.to_uppercase())))
        };
        let numbers = |key: &str| {
            let numbers = words(key)?.iter().map(|word| word.parse::<u32>().map(|number| number as usize));
            numbers
                .collect::<Result<Vec<_>, _>>()
                .map_err(|_| fault(format_args!("{} is no count", key.to_uppercase())))
        };
        let (names, sizes, kinds) = (words("fields")?, numbers("size")?, words("type")?);
        let counts = if lines.contains_key("count") { numbers("count")? } else { vec![1; names.len()] };
        let (mut fields, mut length) = (Vec::new(), Length::default());
        for (index, name) in names.iter().enumerate() {
            let (
                Some(&size @ (1 | 2 | 4 | 8)),
                Some(&[kind @ (b'f' | b'i' | b'u')]),
                Some(&count @ 1..=65536),
            ) = (sizes.get(index), kinds.get(index).map(String::as_bytes), counts.get(index))
            else {
                return Err(fault(format_args!("the field {name:?} has no valid SIZE, TYPE or COUNT")));
            };
            fields.push(Field { name: name.clone(), kind, size, before: length, count });
            length = Length { values: length.values + count, bytes: length.bytes + count * size };
        }
        let [width, height] = ["width", "height"].map(|key| numbers(key).map(|numbers| numbers[0]));
        let (height, width) =
            (height.unwrap_or(1), width.or_else(|_| numbers("points").map(|numbers| numbers[0]))?);
        let points = numbers("points").map_or(width * height, |numbers| numbers[0]);
        if points > MAX_POINTS {
            return Err(Fault::TooManyPoints);
        }
        let viewpoint: Vec<f32> =
            lines.get("viewpoint").into_iter().flatten().filter_map(|word| word.parse().ok()).collect();
        let cloud_from_sensor = match viewpoint[..] {
            [x, y, z, w, i, j, k] => UnitQuaternion::try_new(Quaternion::new(w, i, j, k), 1e-3)
                .map(|rotation| Isometry3::from_parts([x, y, z].into(), rotation)),
            _ => None,
        };
        let columns = (height > 1 && points > 0 && width * height == points).then_some(width);
        Ok(Self {
            fields,
            length,
            points,
            columns,
            sensor_from_cloud: cloud_from_sensor.unwrap_or_default().inverse(),
            encoding: words("data")?[0].clone(),
        })
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

/// One value as it is stored.
#[derive(Clone, Copy)]
enum Cell<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl Cell<'_> {
    #[inline(always)]
    fn number(self, field: &Field) -> Option<f32> {
        let bytes = match self {
            Self::Text(text) => return text.parse::<f64>().ok().map(|number| number as f32),
            Self::Bytes(bytes) => bytes,
        };
        let bits = || bytes.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
        match (field.kind, field.size) {
            (b'f', 4) => Some(f32::from_le_bytes(bytes.try_into().ok()?)),
            (b'f', 8) => Some(f64::from_le_bytes(bytes.try_into().ok()?) as f32),
            (b'i', size) => Some(((bits() << (64 - 8 * size)).cast_signed() >> (64 - 8 * size)) as f32),
            (b'u', _) => Some(bits() as f32),
            _ => None,
        }
    }

    /// Colour is four bytes, which writers have put in text both as a whole number and as the float that they make.
    #[inline(always)]
    fn packed_colour(self) -> Option<[u8; 3]> {
        let [blue, green, red, _] = match self {
            Self::Bytes(bytes) => bytes.try_into().ok()?,
            Self::Text(text) => match text.parse::<f64>().ok()? {
                whole if whole.fract() == 0.0 && whole.abs() <= u32::MAX.into() => {
                    (whole as i64 as u32).to_le_bytes()
                }
                float => (float as f32).to_le_bytes(),
            },
        };
        Some([red, green, blue])
    }
}

/// The fields that a point is made from.
struct Layout<'a> {
    position: [&'a Field; 3],
    packed_colour: Option<&'a Field>,
    channels: Option<[&'a Field; 3]>,
    /// It has y for depth and z for up.
    is_washington: bool,
    sensor_from_cloud: Isometry3<f32>,
}

impl<'a> Layout<'a> {
    fn of(header: &'a Header) -> Option<Self> {
        let all = |names: [&str; 3]| {
            Some([header.field(names[0])?, header.field(names[1])?, header.field(names[2])?])
        };
        Some(Self {
            position: all(["x", "y", "z"])?,
            packed_colour: header.field("rgb").or(header.field("rgba")),
            channels: all(["r", "g", "b"]).or(all(["red", "green", "blue"])),
            // Only that dataset has these fields.
            is_washington: header.field("imx").is_some() && header.field("imy").is_some(),
            sensor_from_cloud: header.sensor_from_cloud,
        })
    }

    fn point<'b>(&self, cell: impl Fn(&Field) -> Cell<'b>) -> Option<(Vec3, [u8; 3])> {
        let number = |field: &Field| cell(field).number(field);
        let [x, y, z] = self.position;
        let (x, y, z) = (number(x)?, number(y)?, number(z)?);
        let point = if self.is_washington { [x, -z, y] } else { [x, y, z] };
        let colour = match (self.packed_colour, self.channels) {
            (Some(field), _) => cell(field).packed_colour()?,
            (None, Some(fields)) => fields.map(|field| number(field).unwrap_or(0.0) as u8),
            (None, None) => GREY,
        };
        Some((self.sensor_from_cloud.transform_point(&point.into()).coords, colour))
    }
}

/// Reads an ASCII, binary or compressed PCD file.
pub fn decode(mut bytes: &[u8]) -> Result<Cloud, Fault> {
    let header = Header::take(&mut bytes)?;
    let layout = Layout::of(&header).ok_or_else(|| fault("it has no x, y and z"))?;
    let (count, length) = (header.points, header.length);
    // The header's count is believed only as far as the file could hold it.
    let mut points = Vec::with_capacity(count.min(bytes.len() / length.bytes));
    match header.encoding.as_str() {
        "ascii" => {
            let (text, mut words) = (super::text(bytes), Vec::new());
            let rows = text.lines().filter(|line| !line.trim_start().is_empty());
            points.extend(rows.take(count).map_while(|line| {
                words.clear();
                if line.is_ascii() {
                    words.extend(line.split_ascii_whitespace());
                } else {
                    words.extend(line.split_whitespace());
                }
                let words = words.get(..length.values)?;
                layout.point(|field| Cell::Text(words[field.before.values]))
            }));
        }
        "binary" => {
            let rows = bytes.chunks_exact(length.bytes).take(count);
            points.extend(rows.map_while(|row| {
                layout.point(|field| Cell::Bytes(&row[field.before.bytes..][..field.size]))
            }));
        }
        "binary_compressed" => {
            let columns = decompressed(bytes, count * length.bytes)?;
            let start =
                |field: &Field, index: usize| field.before.bytes * count + index * field.size * field.count;
            points.extend((0..count).map_while(|index| {
                layout.point(|field| Cell::Bytes(&columns[start(field, index)..][..field.size]))
            }));
        }
        other => return Err(fault(format_args!("DATA {other} is unknown"))),
    }
    match points.len() {
        found if found < count => {
            Err(fault(format_args!("its header says {count} points, and only {found} can be read")))
        }
        _ => Ok(Cloud { points, columns: header.columns }),
    }
}

fn decompressed(bytes: &[u8], length: usize) -> Result<Vec<u8>, Fault> {
    let damaged = || fault("its compressed data is cut short or damaged");
    if length == 0 {
        return Ok(Vec::new());
    }
    let (sizes, rest) = bytes.split_first_chunk::<8>().ok_or_else(damaged)?;
    let packed = rest
        .get(..u64::from_le_bytes(*sizes) as u32 as usize)
        .filter(|packed| length <= (packed.len() * GREATEST_RATIO).min(MOST_BYTES));
    let packed = packed.ok_or_else(damaged)?;
    let mut plain = vec![0; length];
    lzf_rust::decompress(packed, &mut plain)
        .ok()
        .filter(|&written| written == length)
        .map(|_| plain)
        .ok_or_else(damaged)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn encoded(points: &[([f32; 3], [u8; 3])], encoding: &str) -> Vec<u8> {
        let count = points.len();
        let header = format!(
            "# a cloud\nFIELDS x y z _ rgb\r\nSIZE 4 4 4 4 4\nTYPE F F F F F\nCOUNT 1 1 1 1 1\nWIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA {encoding}\n"
        );
        let rows: Vec<[f32; 5]> = points
            .iter()
            .map(|&([x, y, z], [r, g, b])| [x, y, z, 7.0, f32::from_le_bytes([b, g, r, 0])])
            .collect();
        let body: Vec<u8> = match encoding {
            "ascii" => rows
                .iter()
                .flat_map(|row| (row.map(|value| format!("{value:e}")).join(" ") + "\r\n").into_bytes())
                .collect(),
            "binary" => bytemuck::cast_slice(&rows).into(),
            _ => {
                let columns: Vec<u8> = (0..5)
                    .flat_map(|field| rows.iter().flat_map(move |row| row[field].to_le_bytes()))
                    .collect();
                let mut packed = vec![0; 2 * columns.len() + 16];
                let length = lzf_rust::compress(&columns, &mut packed).unwrap();
                [&(length as u32).to_le_bytes(), &(columns.len() as u32).to_le_bytes(), &packed[..length]]
                    .concat()
            }
        };
        [header.into_bytes(), body].concat()
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(600))]

        #[test]
        fn every_encoding_gives_its_points_and_no_damage_makes_a_panic(
            points in prop::collection::vec(([-2f32..2.0, -2f32..2.0, 0.2f32..2.0], any::<[u8; 3]>()), 1..20),
            encoding in "ascii|binary|binary_compressed", changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        ) {
            let mut bytes = encoded(&points, &encoding);
            prop_assert_eq!(decode(&bytes).unwrap().points, points.iter().map(|&(point, colour)| (point.into(), colour)).collect::<Vec<_>>());
            prop_assert!(decode(&bytes[..bytes.len() - 40.min(20 * points.len())]).is_err());
            for (place, byte) in changes {
                let place = place.index(bytes.len());
                bytes[place] = if byte % 2 == 0 { b'0' + byte % 10 } else { byte };
            }
            let _ = decode(&bytes).and_then(|cloud| cloud.into_frame(&Default::default()));
        }
    }
}
