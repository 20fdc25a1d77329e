//! The three small networks of the segmentation.

use std::sync::{Arc, LazyLock};

use rten_gemm::{BiasVector, GemmInputB, GemmOptions, PackedBMatrix};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::{foreground, joining};
use crate::simd::{logistic, multiply, pack, rows};

/// The name of each network, and the widths of its inputs and of its two hidden layers.
pub(super) const SHAPES: [(&str, [usize; 3]); 3] = [
    ("cell", [foreground::FEATURES, 32, 16]),
    ("pair", [joining::PAIR_FEATURES, 128, 48]),
    ("thing", [joining::THING_FEATURES, 48, 32]),
];

/// From -1 to 1, and one half at `half`. It keeps an outlier from swamping a mean.
#[inline(always)]
pub(super) fn squashed(value: f32, half: f32) -> f32 {
    value / (value.abs() + half)
}

/// A perceptron with rectified hidden layers, which gives the chance of a yes.
pub(super) struct Network {
    layers: Vec<Layer>,
}

struct Layer {
    inputs: usize,
    /// A row for each input, and then the biases.
    weights: Vec<f32>,
    packed: PackedBMatrix<f32>,
}

/// The numbers of inputs and outputs of each layer.
pub(super) fn layer_sizes([inputs, first, second]: [usize; 3]) -> [[usize; 2]; 3] {
    [[inputs, first], [first, second], [second, 1]]
}

impl Network {
    /// Each layer has a row of weights for each input, and then its biases.
    pub fn new(widths: [usize; 3], weights: Vec<Vec<f32>>) -> Self {
        let layer = |([inputs, outputs], weights): ([usize; 2], Vec<f32>)| Layer {
            inputs,
            packed: pack(rows(&weights, [inputs, outputs], outputs)),
            weights,
        };
        Self { layers: layer_sizes(widths).into_iter().zip(weights).map(layer).collect() }
    }

    /// One for each row of `features`.
    pub fn chances(&self, features: &[f32]) -> Vec<f32> {
        let count = features.len() / self.layers[0].inputs;
        let mut values = Vec::new();
        for (depth, layer) in self.layers.iter().enumerate().filter(|_| count > 0) {
            values.iter_mut().for_each(|value: &mut f32| *value = value.max(0.0));
            let biases = &layer.weights[layer.inputs * layer.packed.cols()..];
            let inputs =
                rows(if depth == 0 { features } else { &values }, [count, layer.inputs], layer.inputs);
            let mut outputs = vec![0.0; count * biases.len()];
            let options = GemmOptions { bias: Some(BiasVector::Row(biases)), ..Default::default() };
            multiply(&mut outputs, inputs, GemmInputB::Packed(&layer.packed), options);
            values = outputs;
        }
        values.into_iter().map(logistic).collect()
    }
}

/// What the segmentation has learned from simulated clutter.
pub struct Networks {
    /// Does a cell belong to a thing?
    pub(super) cell: Network,
    /// Are two regions parts of one thing?
    pub(super) pair: Network,
    /// Is a region a thing, or a scrap?
    pub(super) thing: Network,
}

impl Networks {
    pub(super) fn shipped() -> Arc<Self> {
        static SHIPPED: LazyLock<Arc<Networks>> = LazyLock::new(|| {
            Arc::new(Networks::from_bytes(include_bytes!("networks.safetensors")).expect("the file is sound"))
        });
        SHIPPED.clone()
    }

    /// In the form in which they are built into the program.
    pub fn to_bytes(&self) -> Vec<u8> {
        let networks = SHAPES.iter().zip([&self.cell, &self.pair, &self.thing]);
        let tensors = networks.flat_map(|((name, _), network)| {
            network.layers.iter().enumerate().map(move |(depth, layer)| {
                let shape = vec![layer.inputs + 1, layer.packed.cols()];
                let tensor = TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(&layer.weights));
                (format!("{name}.{depth}"), tensor.expect("the shape fits"))
            })
        });
        safetensors::serialize(tensors, None).expect("the tensors are well formed")
    }

    /// `None` unless [`Self::to_bytes`] made them, for networks of today's shapes.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let file = SafeTensors::deserialize(bytes).ok()?;
        let [cell, pair, thing] = SHAPES.map(|(name, widths)| {
            let layer = |(depth, [inputs, outputs]): (usize, [usize; 2])| {
                let tensor = file.tensor(&format!("{name}.{depth}")).ok()?;
                (tensor.shape() == [inputs + 1, outputs]).then(|| bytemuck::pod_collect_to_vec(tensor.data()))
            };
            Some(Network::new(
                widths,
                layer_sizes(widths).into_iter().enumerate().map(layer).collect::<Option<_>>()?,
            ))
        });
        Some(Self { cell: cell?, pair: pair?, thing: thing? })
    }
}
