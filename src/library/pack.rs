//! A pack: one object in a safetensors file, for another station or for Python.
//!
//! `docs/fleet.md` lists the tensors and the metadata.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{FORMAT, ViewKey};
use crate::formats::png::MAX_SIDE_PX;
use crate::frame::{Image, Intrinsics, View};
use crate::methods::{Trained, reader_of};
use crate::name::Name;
use crate::sparse::Dictionary;

/// No dictionary has a larger value, and sums of squares of these stay finite.
const LARGEST_VALUE: f32 = 1e6;

/// Why some bytes are not a [`Pack`].
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    /// They are cut short, or no safetensors file at all.
    #[error("it is not a whole safetensors file ({0})")]
    Container(#[from] safetensors::SafeTensorError),
    /// They lack a pack's metadata.
    #[error("it is a safetensors file, but no pack")]
    Foreign,
    /// A later version has written them, in this format.
    #[error("it has format {0}, and this version of whatsit reads up to {FORMAT}; upgrade whatsit")]
    Newer(u32),
    /// They have changed since they were written.
    #[error("it is damaged: its content does not match its checksum")]
    Checksum,
    /// The checksum holds, but this part is not as it should be.
    #[error("it is damaged: {0}")]
    Content(String),
}

/// What a pack says of its object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The object's own, which an import keeps.
    pub id: Uuid,
    /// An import adds a number if another object has it.
    pub name: Name,
    /// An import leaves that of a known object as it is.
    pub category: Option<Name>,
    /// When the object was first taught.
    #[serde(with = "humantime_serde")]
    pub created: SystemTime,
    /// For each method that has dictionaries in the pack, the version of the code that made them.
    pub methods: BTreeMap<String, String>,
    /// What a fleet notes of the object's past.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub fleet: serde_json::Value,
}

impl Header {
    /// With no category and no methods.
    pub fn new(id: Uuid, name: Name) -> Self {
        Self {
            id,
            name,
            category: None,
            created: SystemTime::UNIX_EPOCH,
            methods: BTreeMap::new(),
            fleet: serde_json::Value::Null,
        }
    }
}

/// One object as a safetensors file, to be taken to another station.
#[derive(Clone, Debug, PartialEq)]
pub struct Pack {
    /// Kept as JSON in the file's metadata.
    pub header: Header,
    /// By method.
    pub dictionaries: BTreeMap<String, Trained>,
    /// Of all the views that the dictionaries were learned from.
    pub keys: Vec<ViewKey>,
    /// Some, all or none of those.
    pub views: Vec<View>,
}

/// Whether this build can score dictionaries of that version.
pub(super) fn is_current(version: &str) -> bool {
    reader_of(version).is_some()
}

/// Whether a pack with dictionaries of these versions lets this build recognise its object without the views.
pub(super) fn is_usable<'a>(versions: impl Iterator<Item = &'a String> + Clone) -> bool {
    // An export has `covariance` too, which is of no use to a station with the default method.
    let is_outdated_default = |version: &String| version.starts_with("fused") && !is_current(version);
    versions.clone().any(|version| is_current(version)) && !versions.clone().any(is_outdated_default)
}

type Tensor = (Dtype, Vec<usize>, Vec<u8>);

impl Pack {
    /// With neither dictionaries nor views.
    pub fn empty(header: Header) -> Self {
        Self { header, dictionaries: BTreeMap::new(), keys: Vec::new(), views: Vec::new() }
    }

    /// Whether this build can recognise the object by its dictionaries alone.
    pub fn is_usable(&self) -> bool {
        is_usable(self.header.methods.values())
    }

    /// As a safetensors file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut tensors = BTreeMap::<String, Tensor>::new();
        for (method, (name, matrix)) in self
            .dictionaries
            .iter()
            .flat_map(|(method, trained)| trained.iter().map(move |named| (method, named)))
        {
            let (shape, halves) = (
                vec![matrix.atom_count(), matrix.dimension()],
                matrix.values().iter().map(|&value| f16::from_f32(value)),
            );
            let tensor =
                match halves.clone().zip(matrix.values()).all(|(half, &value)| half.to_f32() == value) {
                    true => (Dtype::F16, shape, halves.flat_map(f16::to_le_bytes).collect()),
                    false => (Dtype::F32, shape, bytemuck::cast_slice(matrix.values()).into()),
                };
            tensors.insert(format!("{method}/{name}"), tensor);
        }
        let keys = self.keys.iter().flat_map(ViewKey::as_bytes).copied().collect();
        tensors.insert("view_keys".into(), (Dtype::U8, vec![self.keys.len(), ViewKey::LENGTH], keys));
        for (number, view) in self.views.iter().enumerate() {
            let (bbox, Intrinsics { fx, fy, cx, cy, depth_unit_m }) = (view.bbox_px(), *view.intrinsics());
            let (size, camera) =
                (vec![bbox.height, bbox.width], [fx, fy, cx, cy, depth_unit_m, bbox.x as f32, bbox.y as f32]);
            let parts: [(&str, Tensor); 4] = [
                (
                    "rgb",
                    (Dtype::U8, vec![bbox.height, bbox.width, 3], view.rgb().pixels().as_flattened().into()),
                ),
                ("depth", (Dtype::U16, size.clone(), bytemuck::cast_slice(view.depth().pixels()).into())),
                ("mask", (Dtype::BOOL, size, bytemuck::cast_slice(view.mask().pixels()).into())),
                ("camera", (Dtype::F32, vec![7], bytemuck::cast_slice(&camera).into())),
            ];
            tensors.extend(parts.map(|(part, tensor)| (format!("views/{number}/{part}"), tensor)));
        }
        let tensors: BTreeMap<&str, TensorView> = tensors
            .iter()
            .map(|(name, (kind, shape, bytes))| {
                (name.as_str(), TensorView::new(*kind, shape.clone(), bytes).expect("the shape fits"))
            })
            .collect();
        let object = serde_json::to_string(&self.header).expect("a header has only string keys");
        let checksum = checksum(&object, &tensors);
        let metadata = [("whatsit_pack", FORMAT.to_string()), ("object", object), ("blake3", checksum)];
        safetensors::serialize(tensors, Some(HashMap::from(metadata.map(|(key, value)| (key.into(), value)))))
            .expect("the tensors are well formed")
    }

    /// Reads and checks a pack from anywhere.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Flaw> {
        let (file, (_, layout)) = (SafeTensors::deserialize(bytes)?, SafeTensors::read_metadata(bytes)?);
        let field = |key: &str| {
            layout.metadata().as_ref().and_then(|metadata| metadata.get(key)).ok_or(Flaw::Foreign)
        };
        if let format @ 2.. = field("whatsit_pack")?.parse().map_err(|_| Flaw::Foreign)? {
            return Err(Flaw::Newer(format));
        }
        let tensors: BTreeMap<&str, TensorView> = file.iter().collect();
        if checksum(field("object")?, &tensors) != *field("blake3")? {
            return Err(Flaw::Checksum);
        }
        let header: Header =
            serde_json::from_str(field("object")?).map_err(|fault| Flaw::Content(fault.to_string()))?;
        let invalid = |name: &str| {
            Flaw::Content(format!(
                "{name:?} is missing, or does not have the type, the shape or the values that it should"
            ))
        };
        let trained_of = |(method, version): (&String, &String)| {
            let own = tensors.iter().filter_map(|(&name, tensor)| {
                Some((name.strip_prefix(method.as_str())?.strip_prefix('/')?, name, tensor))
            });
            let matrices =
                own.map(|(short, name, tensor)| Ok((short, matrix(tensor).ok_or_else(|| invalid(name))?)));
            let trained: Trained = matrices.collect::<Result<_, Flaw>>()?;
            let is_unfit = reader_of(version)
                .is_some_and(|reader| reader.name() != method || !reader.is_sound(&trained));
            if is_unfit { Err(invalid(method)) } else { Ok((method.clone(), trained)) }
        };
        let keys = tensors
            .get("view_keys")
            .filter(|keys| keys.dtype() == Dtype::U8 && keys.shape().get(1) == Some(&ViewKey::LENGTH));
        let keys: Vec<ViewKey> = keys
            .ok_or_else(|| invalid("view_keys"))?
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|&key| key.into())
            .collect();
        let names = (0..)
            .map(|number| format!("views/{number}"))
            .take_while(|name| tensors.contains_key(format!("{name}/rgb").as_str()));
        let views = names
            .map(|name| view(&tensors, &name).ok_or_else(|| invalid(&name)))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            dictionaries: header.methods.iter().map(trained_of).collect::<Result<_, Flaw>>()?,
            header,
            keys,
            views,
        })
    }
}

fn matrix(tensor: &TensorView) -> Option<Dictionary> {
    let &[1..=usize::MAX, dimension @ 1..=usize::MAX] = tensor.shape() else { return None };
    let values: Vec<f32> = match tensor.dtype() {
        Dtype::F32 => bytemuck::pod_collect_to_vec(tensor.data()),
        Dtype::F16 => {
            tensor.data().as_chunks().0.iter().map(|&half| f16::from_le_bytes(half).to_f32()).collect()
        }
        _ => return None,
    };
    values.iter().all(|value| value.abs() < LARGEST_VALUE).then(|| Dictionary::new(dimension, values))
}

fn view(tensors: &BTreeMap<&str, TensorView>, name: &str) -> Option<View> {
    let tensor = |part: &str| tensors.get(format!("{name}/{part}").as_str());
    let part = |part: &str, kind: Dtype, shape: &[usize]| {
        tensor(part).filter(|tensor| tensor.dtype() == kind && tensor.shape() == shape).map(TensorView::data)
    };
    let &[height, width] = tensor("mask")?.shape() else { return None };
    let &[fx, fy, cx, cy, depth_unit_m, x, y] =
        &bytemuck::pod_collect_to_vec::<u8, f32>(part("camera", Dtype::F32, &[7])?)[..]
    else {
        return None;
    };
    let sides = 1..=MAX_SIDE_PX as usize;
    [width, height, (x as usize).saturating_add(width), (y as usize).saturating_add(height)]
        .iter()
        .all(|side| sides.contains(side))
        .then_some(())?;
    View::new(
        Image::new(width, height, part("rgb", Dtype::U8, &[height, width, 3])?.as_chunks().0.into()),
        Image::new(width, height, bytemuck::pod_collect_to_vec(part("depth", Dtype::U16, &[height, width])?)),
        Image::new(
            width,
            height,
            part("mask", Dtype::BOOL, &[height, width])?.iter().map(|&set| set != 0).collect(),
        ),
        [x as usize, y as usize],
        Intrinsics { fx, fy, cx, cy, depth_unit_m },
    )
    .ok()
}

fn checksum(object: &str, tensors: &BTreeMap<&str, TensorView>) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(object.as_bytes());
    for (name, tensor) in tensors {
        let shape: Vec<String> = tensor.shape().iter().map(ToString::to_string).collect();
        hasher
            .update(format!("\0{name}\0{}\0{}\0", tensor.dtype(), shape.join(",")).as_bytes())
            .update(tensor.data());
    }
    hasher.finalize().to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sim::{catalogue, show};

    fn pack() -> Pack {
        let views = show::true_views(&catalogue::ball("", 0.02, crate::sim::Paint::plain([9; 3])), 2);
        let trained =
            [("exact", Dictionary::new(2, vec![0.1, 0.2])), ("half", Dictionary::new(1, vec![0.5, -2.0]))]
                .into_iter()
                .collect();
        let methods = [("method".into(), "1".into())].into();
        Pack {
            header: Header { methods, ..Header::new(Uuid::nil(), "Müsli".parse().unwrap()) },
            dictionaries: [("method".into(), trained)].into(),
            keys: views.iter().map(ViewKey::of).collect(),
            views,
        }
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(300))]

        #[test]
        fn a_pack_is_read_back_exactly_or_refused(place: prop::sample::Index, byte: u8, is_cut: bool) {
            let (pack, mut bytes) = (pack(), pack().to_bytes());
            prop_assert_eq!(&Pack::from_bytes(&bytes).unwrap(), &pack);
            let place = place.index(bytes.len());
            bytes[place] = byte;
            bytes.truncate(if is_cut { place } else { usize::MAX });
            prop_assert!(Pack::from_bytes(&bytes).ok().is_none_or(|read| read == pack));
        }
    }
}
