use std::collections::BTreeMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::sparse::Dictionary;

const CHECKSUM: &str = "blake3";

/// Why some bytes are not a [`Trained`].
#[derive(Debug, thiserror::Error)]
pub enum Damage {
    /// They are cut short, or no safetensors file at all.
    #[error("not a whole safetensors file ({0})")]
    Format(#[from] SafeTensorError),
    /// The named tensor has another type or shape, or a value that is not finite.
    #[error("tensor {0:?} is not a matrix of finite 32-bit floats")]
    Tensor(String),
    /// They have changed since they were written.
    #[error("its content does not match its checksum")]
    Checksum,
}

/// What a method has learned about an object or a category: matrices, each with a name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trained(Vec<(String, Dictionary)>);

impl<N: Into<String>> FromIterator<(N, Dictionary)> for Trained {
    fn from_iter<I: IntoIterator<Item = (N, Dictionary)>>(matrices: I) -> Self {
        let mut matrices: Vec<(String, _)> =
            matrices.into_iter().map(|(name, matrix)| (name.into(), matrix)).collect();
        matrices.sort_by(|a, b| a.0.cmp(&b.0));
        Self(matrices)
    }
}

impl Trained {
    /// The matrix of this name.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Dictionary> {
        self.0.iter().find(|(other, _)| other == name).map(|(_, matrix)| matrix)
    }

    /// Each matrix with its name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Dictionary)> {
        self.0.iter().map(|(name, matrix)| (name.as_str(), matrix))
    }

    /// A safetensors file, with a row of `f32` for each atom, and a checksum among the metadata.
    pub fn to_bytes(&self, metadata: &BTreeMap<String, String>) -> Vec<u8> {
        let tensors = self.iter().map(|(name, matrix)| {
            let shape = vec![matrix.atom_count(), matrix.dimension()];
            (
                name,
                TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(matrix.values()))
                    .expect("the shape fits"),
            )
        });
        let metadata =
            metadata.clone().into_iter().chain([(CHECKSUM.into(), self.checksum(metadata))]).collect();
        safetensors::serialize(tensors, Some(metadata)).expect("the tensors are well formed")
    }

    /// The matrices and the metadata of a file that [`Self::to_bytes`] made.
    pub fn from_bytes(bytes: &[u8]) -> Result<(Self, BTreeMap<String, String>), Damage> {
        let (header_length, header) = SafeTensors::read_metadata(bytes)?;
        let data = &bytes[8 + header_length..];
        let mut matrices = Vec::new();
        for name in header.offset_keys() {
            let invalid = || Damage::Tensor(name.clone());
            let info = header.info(&name).ok_or_else(invalid)?;
            let (Dtype::F32, &[1..=usize::MAX, dimension @ 1..=usize::MAX]) =
                (info.dtype, info.shape.as_slice())
            else {
                return Err(invalid());
            };
            let values: Vec<f32> =
                bytemuck::pod_collect_to_vec(&data[info.data_offsets.0..info.data_offsets.1]);
            if !values.iter().fold(true, |all, value| all & value.is_finite()) {
                return Err(invalid());
            }
            matrices.push((name, Dictionary::new(dimension, values)));
        }
        let trained = Self::from_iter(matrices);
        let mut metadata: BTreeMap<_, _> = header.metadata().clone().into_iter().flatten().collect();
        let stated = metadata.remove(CHECKSUM);
        if stated == Some(trained.checksum(&metadata)) {
            Ok((trained, metadata))
        } else {
            Err(Damage::Checksum)
        }
    }

    fn checksum(&self, metadata: &BTreeMap<String, String>) -> String {
        // Given all at once, the hash takes several kilobytes side by side.
        let mut content = Vec::with_capacity(
            self.iter().map(|(_, matrix)| 64 + size_of_val(matrix.values())).sum::<usize>() + 256,
        );
        for (key, value) in metadata {
            content.extend_from_slice(format!("{key}\0{value}\0").as_bytes());
        }
        for (name, matrix) in self.iter() {
            content.extend_from_slice(format!("{name}\0{}\0", matrix.dimension()).as_bytes());
            content.extend_from_slice(bytemuck::cast_slice(matrix.values()));
        }
        blake3::hash(&content).to_string()
    }
}
