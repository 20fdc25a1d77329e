//! The default method: several blocks of descriptors, a small dictionary for each, and a verdict on strangers.
//!
//! An object's misfit is the weighted mean of its blocks' log losses, each taken relative to what is typical of a
//! taught object in a new view. The object with the least misfit wins. `docs/methods.md` has the whole account.

mod blocks;
mod fit;
mod fitted;
mod perturb;
mod subspace;
mod whitening;

use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

pub use fit::Specimen;
pub use fitted::Fitted;

use super::{CANDIDATES, CategoryVerdict, Descriptor, Member, Method, Reason, Scores, Trained};
use crate::describe::{Dino, MIN_POINTS};
use crate::frame::View;
use crate::simd;
use crate::sparse::Dictionary;
use blocks::{BLOCKS, Block, MODEL, span};
use fitted::PerBlock;
use subspace::Subspace;

const MOST_OBJECT_ATOMS: usize = 16;
const MOST_CATEGORY_ATOMS: usize = 32;
/// The name of the matrix with two rows: each block's ridge, and its mean log loss on views left out.
const STATISTICS: &str = "statistics";
/// An object that varies more than most gets a wider limit. This is how much of the limit follows its own losses.
const OWN_SHARE: f32 = 0.3;
/// Added to each block's loss, in units of the typical one. Without it, a perfect match of size would
/// excuse another pattern.
const FLOOR: f32 = 0.15;
/// The first of two candidates is named if it is at least this likely to be the right one of the two.
const LEAST_LEAD: f32 = 0.65;

/// The `fused` method.
pub struct Fused {
    model: Option<Dino>,
    fitted: Arc<Fitted>,
}

/// How badly one object or category fits a view.
#[derive(Clone, Copy)]
struct Misfit {
    index: usize,
    /// Above zero, past the limit for an object that varies as much as most.
    excess: f32,
    /// How many blocks were compared.
    blocks: usize,
}

/// What a comparison is with.
#[derive(Clone, Copy)]
enum Level {
    Object,
    Category,
}

impl Level {
    fn weight(self, block: &Block) -> f32 {
        match self {
            Self::Object => block.object_weight,
            Self::Category => block.category_weight,
        }
    }

    /// The weighted mean of `value` over the first `blocks` blocks.
    #[inline(always)]
    fn mean(self, blocks: usize, value: impl Fn(usize) -> f32) -> f32 {
        let weights = BLOCKS[..blocks].iter().map(|block| self.weight(block));
        let counted = weights.clone().enumerate().filter(|&(_, weight)| weight > 0.0);
        counted.map(|(block, weight)| weight * value(block)).sum::<f32>() / weights.sum::<f32>()
    }
}

impl Fused {
    /// Without a model it uses colour, texture and size alone.
    pub fn new(model: Option<Dino>) -> Self {
        Self { model, fitted: Fitted::shipped() }
    }

    fn version_of(&self, has_model: bool) -> String {
        format!("{}-{}", if has_model { "fused-dinov2-2" } else { "fused-1" }, self.fitted.version)
    }

    fn misfit(&self, level: Level, descriptor: &[f32], index: usize, trained: &Trained) -> Misfit {
        let (losses, blocks) = dispatch!(simd::level(), simd => losses_of(simd, level, descriptor, trained));
        let limits = self.fitted.limits(blocks);
        let (typical, limit) = match level {
            Level::Object => (&self.fitted.object_losses, limits.object),
            Level::Category => (&self.fitted.category_losses, limits.category),
        };
        Misfit {
            index,
            excess: level.mean(blocks, |block| (losses[block] * (-typical[block]).exp() + FLOOR).ln())
                - limit,
            blocks,
        }
    }

    fn best(&self, level: Level, descriptor: &[f32], among: &[Arc<Trained>]) -> Vec<Misfit> {
        let indexed = among.par_iter().with_min_len(128).enumerate();
        let mut misfits: Vec<Misfit> =
            indexed.map(|(index, trained)| self.misfit(level, descriptor, index, trained)).collect();
        let order = |a: &Misfit, b: &Misfit| a.excess.total_cmp(&b.excess).then(a.index.cmp(&b.index));
        if misfits.len() > CANDIDATES {
            misfits.select_nth_unstable_by(CANDIDATES, order);
            misfits.truncate(CANDIDATES);
        }
        misfits.sort_by(order);
        misfits
    }

    /// The excess over the limit of this very object.
    fn own_excess(&self, misfit: &Misfit, trained: &Trained) -> f32 {
        let Some(own) = trained.get(STATISTICS).map(|statistics| statistics.atom(1)) else {
            return misfit.excess;
        };
        let leeway = |block: usize| {
            let variation = (own[block] - self.fitted.own_losses[block]).exp().min(4.0);
            (1.0 + OWN_SHARE * (variation - 1.0) / (1.0 + FLOOR)).ln()
        };
        misfit.excess - Level::Object.mean(misfit.blocks, leeway)
    }
}

/// The loss of each block that counts, 1 for the others, and how many blocks the two have in common.
#[simd]
fn losses_of<S: Simd>(simd: S, level: Level, descriptor: &[f32], trained: &Trained) -> (PerBlock, usize) {
    let mut losses = [1.0; BLOCKS.len()];
    for (index, block) in BLOCKS.iter().enumerate().filter(|(_, block)| level.weight(block) > 0.0) {
        let (Some(signal), Some(atoms)) = (descriptor.get(span(index)), trained.get(block.name)) else {
            return (losses, index);
        };
        losses[index] = subspace::loss(simd, atoms, signal);
    }
    (losses, BLOCKS.len())
}

/// From each block's dictionary, and its mean log loss on views left out.
fn assembled(mut learned: Vec<(Subspace, f32)>) -> Trained {
    // The model's block is over half of a pack, which keeps it exactly in 16 bits once it has been rounded to them.
    if let Some((Subspace { atoms, .. }, _)) = learned.get_mut(MODEL) {
        *atoms = Dictionary::new(
            atoms.dimension(),
            atoms.values().iter().map(|&value| half::f16::from_f32(value).to_f32()).collect(),
        );
    }
    let statistics = learned
        .iter()
        .map(|(subspace, _)| subspace.ridge)
        .chain(learned.iter().map(|&(_, own_loss)| own_loss));
    let statistics = (STATISTICS, Dictionary::new(learned.len(), statistics.collect()));
    BLOCKS
        .iter()
        .zip(learned)
        .map(|(block, (subspace, _))| (block.name, subspace.atoms))
        .chain([statistics])
        .collect()
}

fn logistic(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// From 0 to 1, and one half at the limit. It falls slowly enough to keep the farthest candidates apart.
fn scores(misfits: &[Misfit]) -> Vec<(usize, f32)> {
    misfits.iter().map(|misfit| (misfit.index, logistic(-3.0 * misfit.excess))).collect()
}

impl Method for Fused {
    fn name(&self) -> &'static str {
        "fused"
    }

    fn variant(&self) -> &'static str {
        if self.model.is_some() { "fused-dinov2" } else { "fused" }
    }

    fn version(&self) -> String {
        self.version_of(self.model.is_some())
    }

    /// The blocks are learned apart, so the others are the same with the model's or without.
    fn reads(&self, version: &str) -> bool {
        [false, true].iter().any(|&has_model| version == self.version_of(has_model))
    }

    fn describe_quickly(&self, view: &View) -> Option<Descriptor> {
        let raw = (view.point_count() >= MIN_POINTS).then(|| blocks::raw_quick(view))??;
        Some(self.fitted.whiten(&raw))
    }

    fn has_slow_part(&self) -> bool {
        self.model.is_some()
    }

    fn describe_slowly(&self, view: &View) -> Descriptor {
        let part = |model: &Dino| self.fitted.whitenings[MODEL].apply(&blocks::raw_model(model, view));
        self.model.as_ref().map(part).unwrap_or_default()
    }

    fn train_object(&self, descriptors: &[Descriptor]) -> Trained {
        let learn = |block: usize| {
            let signals: Vec<&[f32]> =
                descriptors.iter().map(|descriptor| descriptor.get(span(block))).collect::<Option<_>>()?;
            let learn = |signals: &[&[f32]]| Subspace::learn(signals, signals.len(), MOST_OBJECT_ATOMS);
            let share = |is_left_out: bool| {
                signals
                    .iter()
                    .enumerate()
                    .filter(move |(index, _)| (index % 3 == 1) == is_left_out)
                    .map(|(_, &signal)| signal)
            };
            // A handful of views says too little of how the object varies.
            let own_loss = if signals.len() < 9 {
                self.fitted.own_losses[block]
            } else {
                let atoms = learn(&share(false).collect::<Vec<_>>()).atoms;
                let loss = |signal: &[f32]| {
                    dispatch!(simd::level(), simd => subspace::loss(simd, &atoms, signal)).ln()
                };
                share(true).map(loss).sum::<f32>() / share(true).count() as f32
            };
            Some((learn(&signals), own_loss))
        };
        assembled((0..BLOCKS.len()).into_par_iter().filter_map(learn).collect())
    }

    fn is_sound(&self, trained: &Trained) -> bool {
        let Some(statistics) = trained.get(STATISTICS).filter(|statistics| statistics.atom_count() == 2)
        else {
            return false;
        };
        let is_sound = |(block, ridge): (usize, &f32)| {
            let has_shape = |atoms: &&Dictionary| {
                atoms.dimension() == span(block).len() && atoms.atom_count() <= MOST_OBJECT_ATOMS
            };
            Subspace::RIDGES.contains(ridge)
                && trained
                    .get(BLOCKS[block].name)
                    .filter(has_shape)
                    .is_some_and(|atoms| super::has_short_atoms(atoms, 1e-6))
        };
        let blocks = statistics.dimension();
        (MODEL..=BLOCKS.len()).contains(&blocks)
            && trained.iter().count() == blocks + 1
            && statistics.atom(0).iter().enumerate().all(is_sound)
    }

    fn extend(&self, learned: &Trained, descriptors: &[Descriptor]) -> Trained {
        /// What was learned counts for this many views.
        const WEIGHT: usize = 24;
        let learn = |block: usize| {
            let (statistics, atoms) = (learned.get(STATISTICS)?, learned.get(BLOCKS[block].name)?);
            let scaled =
                |signal: Vec<f32>| signal.iter().map(|value| value * (WEIGHT as f32).sqrt()).collect();
            let stand_ins: Vec<Vec<f32>> =
                Subspace::stand_ins(atoms, statistics.atom(0)[block]).map(scaled).collect();
            let new = descriptors.iter().map(|descriptor| descriptor.get(span(block)));
            let signals: Vec<&[f32]> =
                stand_ins.iter().map(|signal| Some(&signal[..])).chain(new).collect::<Option<_>>()?;
            Some((
                Subspace::learn(&signals, WEIGHT + descriptors.len(), MOST_OBJECT_ATOMS),
                statistics.atom(1)[block],
            ))
        };
        assembled((0..BLOCKS.len()).map_while(learn).collect())
    }

    fn categories_need_views(&self) -> bool {
        false
    }

    fn train_category(&self, members: &[Member]) -> Trained {
        let learn = |(index, block): (usize, &Block)| {
            let stand_ins = |member: &Member| {
                let ridge = *member.trained.get(STATISTICS)?.atom(0).get(index)?;
                Some(Subspace::stand_ins(member.trained.get(block.name)?, ridge).collect::<Vec<_>>())
            };
            let of_members: Vec<Vec<Vec<f32>>> = members.iter().filter_map(stand_ins).collect();
            let signals: Vec<&[f32]> = of_members.iter().flatten().map(Vec::as_slice).collect();
            (!signals.is_empty())
                .then(|| (block.name, Subspace::learn(&signals, of_members.len(), MOST_CATEGORY_ATOMS).atoms))
        };
        let counted = BLOCKS.par_iter().enumerate().filter(|(_, block)| block.category_weight > 0.0);
        counted.filter_map(learn).collect::<Vec<_>>().into_iter().collect()
    }

    fn score(&self, descriptor: &[f32], objects: &[Arc<Trained>], categories: &[Arc<Trained>]) -> Scores {
        let (best, best_categories) = (
            self.best(Level::Object, descriptor, objects),
            self.best(Level::Category, descriptor, categories),
        );
        let Some(first) = best.first() else {
            return Scores { doubt: Some(Reason::EmptyLibrary), ..Scores::default() };
        };
        let limits = self.fitted.limits(first.blocks);
        let excess = self.own_excess(first, &objects[first.index]);
        let lead =
            best.get(1).map_or(1.0, |second| logistic((second.excess - first.excess) * limits.lead_slope));
        let doubt = match () {
            () if excess > 0.0 => Some(Reason::Stranger),
            () if lead < LEAST_LEAD => Some(Reason::Ambiguous),
            () => None,
        };
        let category = match best_categories.first() {
            _ if doubt.is_none() => CategoryVerdict::OfObject,
            Some(first) if first.excess <= 0.0 => CategoryVerdict::First,
            _ => CategoryVerdict::Unknown,
        };
        let confidence = Some(lead * logistic(limits.known_odds - limits.known_slope * excess));
        Scores { objects: scores(&best), categories: scores(&best_categories), doubt, category, confidence }
    }

    fn is_close(&self, _own: f32, rival: f32) -> bool {
        // Were the view's own object not there, the rival would nearly be named.
        rival > 0.4
    }
}
