//! Sparse coding: the lasso, dictionary learning, the search for the dictionary that fits best,
//! and the group lasso of distance learning.
//!
//! The loss of a signal `x` under a dictionary `D` is the least value of ½‖x − Dα‖² + λ‖α‖₁.

mod hinge;
mod lanes;
mod lars;
mod lasso;
mod learn;
mod search;
#[cfg(test)]
mod tests;

pub use hinge::{Hinge, Separator, Side};
pub use lasso::{Code, Lasso};
pub use learn::{Schedule, learn};
pub use search::lowest_losses;

/// Atoms of one length, one after another.
#[derive(Clone, Debug, PartialEq)]
pub struct Dictionary {
    dimension: usize,
    values: Vec<f32>,
}

impl Dictionary {
    /// # Panics
    /// If `atoms` is not a whole, positive number of atoms.
    pub fn new(dimension: usize, atoms: Vec<f32>) -> Self {
        assert!(
            !atoms.is_empty() && atoms.len().is_multiple_of(dimension),
            "whole atoms of length {dimension}"
        );
        Self { dimension, values: atoms }
    }

    /// The length of each atom.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// At least one.
    pub fn atom_count(&self) -> usize {
        self.values.len() / self.dimension
    }

    /// Every atom, one after another.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// # Panics
    /// If there are not that many atoms.
    #[inline(always)]
    pub fn atom(&self, index: usize) -> &[f32] {
        &self.values[index * self.dimension..][..self.dimension]
    }
}
