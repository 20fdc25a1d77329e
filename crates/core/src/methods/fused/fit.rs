//! Fits the whitening of `fused` to turntable views of many objects.
//!
//! Each view is perturbed, and compared with the most similar view of its object from another camera height. Those
//! differences are what whitening damps.

use nalgebra::DVector;
use rayon::prelude::*;

use super::blocks::{self, BLOCKS};
use super::fitted::Fitted;
use super::perturb::perturbed;
use super::whitening::Whitening;
use crate::describe::Dino;
use crate::frame::View;

/// One object of the set that the constants are fitted to: its views, each with the number of its camera's height.
pub type Specimen = Vec<(u32, View)>;

/// A view's blocks before whitening.
struct Described {
    height: u32,
    plain: Vec<DVector<f32>>,
    perturbed: Vec<DVector<f32>>,
}

impl Fitted {
    /// Fits the constants of `fused` to a set of objects, each seen from two heights or more.
    pub fn fit(specimens: &[Specimen], model: &Dino) -> Self {
        let described: Vec<Vec<Described>> =
            specimens.par_iter().enumerate().map(|(number, views)| describe(views, number, model)).collect();
        let whitening = |block: usize| {
            let signals: Vec<_> = described.iter().flatten().map(|view| view.plain[block].clone()).collect();
            let changes: Vec<_> = described.iter().flat_map(|views| changes(views, block)).collect();
            Whitening::fit(&signals, &changes, BLOCKS[block].shrinkage)
        };
        Self {
            version: String::new(),
            whitenings: (0..BLOCKS.len()).into_par_iter().map(whitening).collect(),
        }
    }
}

fn describe(specimen: &Specimen, number: usize, model: &Dino) -> Vec<Described> {
    let raw = |view: &View| {
        let (_, quick) = blocks::raw_quick(view)?;
        Some(quick.into_iter().chain([blocks::raw_model(model, view)]).map(DVector::from).collect())
    };
    let described = |(seed, (height, view)): (u64, &(u32, View))| {
        Some(Described { height: *height, plain: raw(view)?, perturbed: raw(&perturbed(view, seed)?)? })
    };
    ((number as u64) << 20..).zip(specimen).filter_map(described).collect()
}

fn changes(views: &[Described], block: usize) -> impl Iterator<Item = DVector<f32>> {
    views.iter().filter_map(move |view| {
        let others = views.iter().filter(|other| other.height != view.height);
        let differences = others.map(|other| &view.perturbed[block] - &other.plain[block]);
        differences.min_by(|a, b| a.norm_squared().total_cmp(&b.norm_squared()))
    })
}
