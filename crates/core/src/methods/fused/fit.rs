//! Fits the constants of `fused` to turntable views of many objects.
//!
//! Objects are taught from some camera heights and tested from the middle one, in views that `perturb` has
//! moved and lit anew.

use std::collections::BTreeMap;
use std::sync::Arc;

use fearless_simd::dispatch;
use nalgebra::{Matrix2, Vector2};
use rayon::prelude::*;

use super::blocks::{self, BLOCKS, MODEL, span};
use super::fitted::{Fitted, Limits, PerBlock};
use super::perturb::perturbed;
use super::whitening::Whitening;
use super::{Fused, Level, STATISTICS, logistic, losses_of};
use crate::describe::Dino;
use crate::frame::View;
use crate::methods::{Descriptor, Member, Method, Trained};
use crate::simd;

/// The limit for a name lets in this share of a taught object's new views: without the model, and with it.
const NAMED_SHARES: [f32; 2] = [0.91, 0.93];
/// The limit for a category keeps out this share of the views of objects whose category was never taught.
const REFUSED_SHARE: f32 = 0.8;

/// One object of the set that the constants are fitted to.
pub struct Specimen {
    /// Specimens with the same one are of a kind.
    pub category: String,
    /// From the lowest, the middle and the highest camera.
    pub views: [Vec<View>; 3],
}

/// One object's views, each as something.
struct Sets<T> {
    taught: [Vec<T>; 3],
    /// Every view perturbed once, to show how an object varies.
    varied: Vec<T>,
    /// The middle camera's views, perturbed otherwise.
    test: Vec<T>,
}

impl<T> Sets<T> {
    fn map<U>(&self, convert: impl Fn(&T) -> U) -> Sets<U> {
        let all = |items: &Vec<T>| items.iter().map(&convert).collect();
        Sets { taught: self.taught.each_ref().map(all), varied: all(&self.varied), test: all(&self.test) }
    }
}

impl Fitted {
    /// Fits the constants of `fused` to a set of objects.
    pub fn fit(specimens: &[Specimen], model: &Dino) -> Self {
        let raw: Vec<Sets<Vec<Vec<f32>>>> = specimens
            .par_iter()
            .enumerate()
            .map(|(index, specimen)| raw_blocks(specimen, index, model))
            .collect();
        let whiten = |block: usize| {
            let objects = raw.iter().map(|sets| {
                sets.taught.iter().flatten().chain(&sets.varied).map(|raw| raw[block].as_slice()).collect()
            });
            Whitening::fit(&objects.collect::<Vec<_>>(), BLOCKS[block].shrinkage)
        };
        let zeros = PerBlock::default();
        let whitenings = (0..BLOCKS.len()).into_par_iter().map(whiten).collect();
        let mut fitted = Self {
            version: String::new(),
            whitenings,
            object_losses: zeros,
            own_losses: zeros,
            category_losses: zeros,
            limits: Default::default(),
        };
        let sets: Vec<Sets<Descriptor>> = raw.iter().map(|sets| sets.map(|raw| fitted.whiten(raw))).collect();

        let method = fitted.method();
        let teach = |heights: &[usize]| -> Vec<Arc<Trained>> {
            let descriptors = |sets: &Sets<Descriptor>| {
                heights.iter().flat_map(|&height| sets.taught[height].clone()).collect::<Vec<_>>()
            };
            sets.par_iter().map(|sets| Arc::new(method.train_object(&descriptors(sets)))).collect()
        };
        let (objects, from_one_height) = (teach(&[0, 2]), teach(&[0]));
        let mut members = BTreeMap::<&str, Vec<usize>>::new();
        specimens
            .iter()
            .enumerate()
            .for_each(|(index, specimen)| members.entry(&specimen.category).or_default().push(index));
        let category = |members: &[usize], without: usize| {
            let members: Vec<_> = members
                .iter()
                .filter(|&&member| member != without)
                .map(|&member| Member { trained: &objects[member], descriptors: &[] })
                .collect();
            (!members.is_empty()).then(|| Arc::new(method.train_category(&members)))
        };
        let kin: Vec<Option<Arc<Trained>>> = (0..sets.len())
            .into_par_iter()
            .map(|index| category(&members[specimens[index].category.as_str()], index))
            .collect();
        let categories: Vec<(&str, Arc<Trained>)> = members
            .iter()
            .filter_map(|(&name, members)| Some((name, category(members, usize::MAX)?)))
            .collect();

        let tests = || {
            sets.iter().enumerate().flat_map(|(index, sets)| sets.test.iter().map(move |test| (index, test)))
        };
        let losses = |level: Level, test: &[f32], trained: &Trained| {
            dispatch!(simd::level(), simd => losses_of(simd, level, test, trained)).0.map(f32::ln)
        };
        fitted.object_losses =
            mean(tests().map(|(index, test)| losses(Level::Object, test, &objects[index])));
        fitted.category_losses = mean(
            tests().filter_map(|(index, test)| Some(losses(Level::Category, test, kin[index].as_ref()?))),
        );
        fitted.own_losses =
            mean(objects.iter().filter_map(|object| object.get(STATISTICS)?.atom(1).try_into().ok()));

        let method = fitted.method();
        fitted.limits = [0, 1].map(|with_model| {
            let length = [span(MODEL).start, span(MODEL).end][with_model];
            let tests: Vec<(usize, &[f32])> = tests().map(|(index, test)| (index, &test[..length])).collect();
            let foreign = |&(index, test): &(usize, &[f32])| {
                let others: Vec<_> = categories
                    .iter()
                    .filter(|(name, _)| *name != specimens[index].category)
                    .map(|(_, trained)| trained.clone())
                    .collect();
                method.best(Level::Category, test, &others)[0].excess
            };
            let category = quantile(tests.iter().map(foreign).collect(), 1.0 - REFUSED_SHARE);
            Limits {
                category,
                ..object_limits(&method, &tests, NAMED_SHARES[with_model], &objects, &from_one_height)
            }
        });
        fitted
    }

    fn method(&self) -> Fused {
        Fused { model: None, fitted: Arc::new(self.clone()) }
    }
}

fn raw_blocks(specimen: &Specimen, index: usize, model: &Dino) -> Sets<Vec<Vec<f32>>> {
    let raw = |view: &View| {
        Some(blocks::raw_quick(view)?.into_iter().chain([blocks::raw_model(model, view)]).collect())
    };
    let perturb = |views: Vec<&View>, round: u64| {
        (0..)
            .zip(views)
            .filter_map(|(number, view)| raw(&perturbed(view, round << 40 | (index as u64) << 20 | number)?))
            .collect()
    };
    Sets {
        taught: specimen.views.each_ref().map(|views| views.iter().filter_map(raw).collect()),
        varied: perturb(specimen.views.iter().flatten().collect(), 0),
        test: perturb(specimen.views[1].iter().chain(&specimen.views[1]).collect(), 1),
    }
}

fn object_limits(
    method: &Fused,
    tests: &[(usize, &[f32])],
    named_share: f32,
    objects: &[Arc<Trained>],
    from_one_height: &[Arc<Trained>],
) -> Limits {
    let own_excess = |index: usize, test: &[f32], objects: &[Arc<Trained>]| {
        method.own_excess(&method.misfit(Level::Object, test, index, &objects[index]), &objects[index])
    };
    let object =
        quantile(tests.iter().map(|&(index, test)| own_excess(index, test, objects)).collect(), named_share);

    // Each view is put to the library as it is, and to one that lacks its object. The second counts
    // twice, because a user's objects come in closer pairs than this set's do.
    let (mut known, mut leads) = (Vec::new(), Vec::new());
    for objects in [objects, from_one_height] {
        for &(index, test) in tests {
            let best = method.best(Level::Object, test, objects);
            let rival = if best[0].index == index { best[1] } else { best[0] };
            known.push((object - own_excess(index, test, objects), true));
            known.extend([(object - own_excess(rival.index, test, objects), false); 2]);
            let lead = rival.excess - method.misfit(Level::Object, test, index, &objects[index]).excess;
            leads.extend([(lead, true), (-lead, false)]);
        }
    }
    let [known_odds, known_slope] = logistic_regression(&known);
    Limits { object, category: 0.0, known_odds, known_slope, lead_slope: logistic_regression(&leads)[1] }
}

fn mean(rows: impl Iterator<Item = PerBlock>) -> PerBlock {
    let rows: Vec<PerBlock> = rows.collect();
    std::array::from_fn(|block| rows.iter().map(|row| row[block]).sum::<f32>() / rows.len() as f32)
}

fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    values.sort_by(f32::total_cmp);
    values[(share * values.len() as f32) as usize]
}

/// The intercept and the slope of the log odds, by Newton's method.
fn logistic_regression(cases: &[(f32, bool)]) -> [f32; 2] {
    let mut line = Vector2::<f32>::zeros();
    for _ in 0..30 {
        let (mut gradient, mut curvature) = (Vector2::zeros(), Matrix2::identity() * 1e-3);
        for &(x, outcome) in cases {
            let terms = Vector2::new(1.0, x);
            let chance = logistic(line.dot(&terms));
            gradient += terms * (f32::from(outcome) - chance);
            curvature += terms * terms.transpose() * chance * (1.0 - chance);
        }
        line += curvature.try_inverse().unwrap_or_default() * gradient;
    }
    line.into()
}
