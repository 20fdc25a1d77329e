//! What `fused` keeps of an object or a category: a dictionary for each block, and three small tables.

use rayon::prelude::*;

use super::blocks::{BLOCKS, MODEL, span};
use super::conditions::{self, Conditions};
use super::subspace;
use crate::methods::{Descriptor, Member, Trained};
use crate::sparse::Dictionary;

/// The name of the row with each block's [breadth](subspace::breadth).
pub(super) const BREADTHS: &str = "breadths";
/// The name of the [range of conditions](conditions::range_of) that an object was taught in.
pub(super) const CONDITIONS: &str = "conditions";
/// The name of the one number that says how many views an object was learned from.
const VIEWS: &str = "views";
const MOST_OBJECT_ATOMS: usize = 10;
const MOST_CATEGORY_ATOMS: usize = 24;

/// From an object's views, and from what was learned `earlier` of others. It has the blocks that all of these have.
pub(super) fn object(descriptors: &[Descriptor], earlier: Option<&Trained>) -> Trained {
    let parts = |name: &str, span: std::ops::Range<usize>| -> Option<Vec<(f32, &[f32])>> {
        let views = descriptors.iter().map(|descriptor| Some((1.0, descriptor.get(span.clone())?)));
        views.chain(earlier.map(|earlier| Some((view_count(earlier), earlier.get(name)?.values())))).collect()
    };
    let learn = |block: usize| {
        let parts = parts(BLOCKS[block].name, span(block))?;
        Some(subspace::learn(&parts, BLOCKS[block].length, MOST_OBJECT_ATOMS))
    };
    let dictionaries: Vec<Dictionary> = (0..BLOCKS.len()).into_par_iter().filter_map(learn).collect();
    let breadths = Dictionary::new(dictionaries.len(), dictionaries.iter().map(subspace::breadth).collect());
    let range =
        parts(CONDITIONS, 0..Conditions::LENGTH).map(|parts| (CONDITIONS, conditions::range_of(&parts)));
    let views = Dictionary::new(1, vec![descriptors.len() as f32 + earlier.map_or(0.0, view_count)]);
    let tables = [(BREADTHS, breadths), (VIEWS, views)].into_iter().chain(range);
    BLOCKS.iter().map(|block| block.name).zip(dictionaries).chain(tables).collect()
}

/// How many views an object was learned from.
fn view_count(trained: &Trained) -> f32 {
    trained.get(VIEWS).map_or(0.0, |views| views.values()[0])
}

/// From its members' dictionaries, which count alike.
pub(super) fn category(members: &[Member]) -> Trained {
    let counted = BLOCKS.par_iter().filter(|block| block.category_weight > 0.0);
    let learned = counted.filter_map(|block| {
        let parts: Vec<_> = members
            .iter()
            .filter_map(|member| Some((1.0, member.trained.get(block.name)?.values())))
            .collect();
        (!parts.is_empty()).then(|| (block.name, subspace::learn(&parts, block.length, MOST_CATEGORY_ATOMS)))
    });
    learned.collect::<Vec<_>>().into_iter().collect()
}

/// Whether it has the form that [`object`] gives.
pub(super) fn is_sound(trained: &Trained) -> bool {
    let (Some(breadths), Some(range)) = (trained.get(BREADTHS), trained.get(CONDITIONS)) else {
        return false;
    };
    let has_sound_dictionary = |block: usize| {
        trained.get(BLOCKS[block].name).is_some_and(|dictionary| {
            dictionary.dimension() == BLOCKS[block].length
                && dictionary.atom_count() <= 1 + MOST_OBJECT_ATOMS
                && subspace::is_sound(dictionary)
        })
    };
    let blocks = breadths.dimension();
    (MODEL..=BLOCKS.len()).contains(&blocks)
        && trained.iter().count() == blocks + 3
        && view_count(trained) >= 1.0
        && (0..blocks).all(has_sound_dictionary)
        && breadths.atom_count() == 1
        && breadths.values().iter().all(|&breadth| breadth >= 0.0)
        && (range.dimension(), range.atom_count()) == (Conditions::LENGTH, 2)
}
