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
    atom_count: usize,
    /// Padded with zero atoms to a whole number of blocks. A zero atom is never used.
    values: Vec<f32>,
}

impl Dictionary {
    /// The solver works through this many atoms at a time.
    const BLOCK: usize = 4;

    /// # Panics
    /// If `atoms` is not a whole, positive number of atoms.
    pub fn new(dimension: usize, mut atoms: Vec<f32>) -> Self {
        assert!(
            !atoms.is_empty() && atoms.len().is_multiple_of(dimension),
            "whole atoms of length {dimension}"
        );
        let atom_count = atoms.len() / dimension;
        atoms.resize(atom_count.next_multiple_of(Self::BLOCK) * dimension, 0.0);
        Self { dimension, atom_count, values: atoms }
    }

    /// The length of each atom.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    pub fn atom_count(&self) -> usize {
        self.atom_count
    }

    /// Every atom, one after another.
    pub fn values(&self) -> &[f32] {
        &self.values[..self.atom_count * self.dimension]
    }

    #[inline(always)]
    fn blocks(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.dimension * Self::BLOCK)
    }

    #[inline(always)]
    pub fn atom(&self, index: usize) -> &[f32] {
        &self.values[index * self.dimension..][..self.dimension]
    }
}
