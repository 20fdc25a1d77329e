//! Trains a network by Adam on the cross-entropy.

use fastrand::Rng;
use rten_gemm::{BiasVector, GemmInputB, GemmOptions};

use crate::segment::network::{Network, layer_sizes};
use crate::simd::{add_scaled, logistic, multiply, rows};

const BATCH: usize = 256;
const LEARNING_RATE: f32 = 0.003;
const WEIGHT_DECAY: f32 = 0.03;
/// Added to every standardised input, so that the network leans on no fine detail of the simulator.
const INPUT_NOISE: f32 = 0.3;

/// Questions, and their right answers.
#[derive(Default)]
pub(super) struct Cases {
    /// A row for each.
    features: Vec<f32>,
    /// The chance of a yes.
    targets: Vec<f32>,
}

impl Cases {
    pub fn push(&mut self, features: &[f32], target: f32) {
        self.features.extend(features);
        self.targets.push(target);
    }

    pub fn with(mut self, other: Self) -> Self {
        self.features.extend(other.features);
        self.targets.extend(other.targets);
        self
    }

    /// A network with these widths, after so many steps. The same cases give the same network.
    pub fn train(&self, widths: [usize; 3], steps: usize) -> Network {
        let (mut rng, width) = (Rng::with_seed(0), widths[0]);
        let (means, gains) = self.standardisation(width);
        let mut layers = layer_sizes(widths).map(|size| Layer::random(size, &mut rng));
        let noise: Vec<f32> = (0..1 << 16).map(|_| INPUT_NOISE * (2.0 * rng.f32() - 1.0)).collect();
        for step in 0..steps {
            let batch: Vec<usize> = (0..BATCH).map(|_| rng.usize(..self.targets.len())).collect();
            let mut inputs = Vec::with_capacity(BATCH * width);
            for &case in &batch {
                let (row, noise) =
                    (&self.features[case * width..][..width], &noise[rng.usize(..noise.len() - width)..]);
                inputs.extend(
                    (0..width).map(|input| (row[input] - means[input]) * gains[input] + noise[input]),
                );
            }
            let mut values = vec![inputs];
            for (depth, layer) in layers.iter().enumerate() {
                let mut outputs = layer.forward(&values[depth]);
                if layer.outputs > 1 {
                    outputs.iter_mut().for_each(|value| *value = value.max(0.0));
                }
                values.push(outputs);
            }
            let error =
                |(&log_odds, &case): (&f32, &usize)| (logistic(log_odds) - self.targets[case]) / BATCH as f32;
            let mut errors: Vec<f32> = values[layers.len()].iter().zip(&batch).map(error).collect();
            let progress = step as f32 / steps as f32;
            let rate = LEARNING_RATE * (50.0 * progress).min(1.0 - progress);
            for (depth, layer) in layers.iter_mut().enumerate().rev() {
                let earlier = if depth > 0 { layer.backward(&values[depth], &errors) } else { Vec::new() };
                layer.descend(&values[depth], &errors, rate);
                errors = earlier;
            }
        }
        layers[0].absorb_standardisation(&means, &gains);
        Network::new(widths, layers.map(|layer| layer.weights).into())
    }

    /// The mean of each input, and the reciprocal of its deviation.
    fn standardisation(&self, width: usize) -> (Vec<f32>, Vec<f32>) {
        let sample: Vec<&[f32]> =
            self.features.chunks(width).step_by(self.targets.len().div_ceil(20_000)).collect();
        let mean = |value: &dyn Fn(&[f32]) -> f32| {
            sample.iter().map(|row| value(row)).sum::<f32>() / sample.len() as f32
        };
        let of_input = |input: usize| {
            let middle = mean(&|row| row[input]);
            (middle, (mean(&|row| (row[input] - middle).powi(2)).sqrt() + 1e-3).recip())
        };
        (0..width).map(of_input).unzip()
    }
}

struct Layer {
    inputs: usize,
    outputs: usize,
    /// A row for each input, and then the biases.
    weights: Vec<f32>,
    /// The running means of each weight's gradient, and of its square.
    momenta: Vec<[f32; 2]>,
}

impl Layer {
    fn random([inputs, outputs]: [usize; 2], rng: &mut Rng) -> Self {
        let (count, limit) = ((inputs + 1) * outputs, (3.0 / inputs as f32).sqrt());
        let weights = (0..count).map(|_| limit * (2.0 * rng.f32() - 1.0)).collect();
        Self { inputs, outputs, weights, momenta: vec![[0.0; 2]; count] }
    }

    fn matrix(&self) -> rten_tensor::Matrix<'_, f32> {
        rows(&self.weights, [self.inputs, self.outputs], self.outputs)
    }

    fn forward(&self, inputs: &[f32]) -> Vec<f32> {
        let mut outputs = vec![0.0; BATCH * self.outputs];
        let bias = Some(BiasVector::Row(&self.weights[self.inputs * self.outputs..]));
        let inputs = rows(inputs, [BATCH, self.inputs], self.inputs);
        multiply(
            &mut outputs,
            inputs,
            GemmInputB::Unpacked(self.matrix()),
            GemmOptions { bias, ..Default::default() },
        );
        outputs
    }

    /// The errors of the layer before, whose rectified outputs were `inputs`.
    fn backward(&self, inputs: &[f32], errors: &[f32]) -> Vec<f32> {
        let (mut earlier, errors) =
            (vec![0.0; inputs.len()], rows(errors, [BATCH, self.outputs], self.outputs));
        multiply(
            &mut earlier,
            errors,
            GemmInputB::Unpacked(self.matrix().transposed()),
            GemmOptions::default(),
        );
        earlier.iter_mut().zip(inputs).for_each(|(error, &input)| *error *= f32::from(input > 0.0));
        earlier
    }

    fn descend(&mut self, inputs: &[f32], errors: &[f32], rate: f32) {
        let mut gradients = vec![0.0; self.weights.len()];
        let (of_weights, of_biases) = gradients.split_at_mut(self.inputs * self.outputs);
        multiply(
            of_weights,
            rows(inputs, [BATCH, self.inputs], self.inputs).transposed(),
            GemmInputB::Unpacked(rows(errors, [BATCH, self.outputs], self.outputs)),
            GemmOptions::default(),
        );
        errors.chunks(self.outputs).for_each(|errors| add_scaled(of_biases, 1.0, errors));
        for ((weight, [mean, square]), gradient) in
            self.weights.iter_mut().zip(&mut self.momenta).zip(gradients)
        {
            // A dead unit's means would sink into the slow subnormal numbers.
            let gradient = gradient + 1e-12;
            *mean += 0.1 * (gradient - *mean);
            *square += 0.01 * (gradient * gradient - *square);
            *weight -= rate * (*mean / (square.sqrt() + 1e-7) + WEIGHT_DECAY * *weight);
        }
    }

    /// From now on it takes inputs as they come.
    fn absorb_standardisation(&mut self, means: &[f32], gains: &[f32]) {
        let (rows, biases) = self.weights.split_at_mut(self.inputs * self.outputs);
        for ((row, mean), gain) in rows.chunks_mut(self.outputs).zip(means).zip(gains) {
            row.iter_mut().for_each(|weight| *weight *= gain);
            add_scaled(biases, -mean, row);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_learns_a_ring_from_inputs_of_unlike_scales() {
        let mut rng = Rng::with_seed(1);
        let mut cases = Cases::default();
        let features = |x: f32, y: f32| [500.0 + 100.0 * x, 0.1 * y];
        for _ in 0..4000 {
            let [x, y] = [(); 2].map(|()| 2.0 * rng.f32() - 1.0);
            cases.push(&features(x, y), f32::from((0.35..0.8).contains(&x.hypot(y))));
        }
        let network = cases.train([2, 32, 16], 1500);
        let chances =
            network.chances([features(0.0, 0.0), features(0.4, -0.4), features(0.9, 0.9)].as_flattened());
        assert!(chances[0] < 0.1 && chances[1] > 0.9 && chances[2] < 0.1, "{chances:?}");
    }
}
