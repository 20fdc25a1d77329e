//! Joins pieces into things, the likeliest pairs first.

use rayon::prelude::*;

use super::border::{self, Link};
use super::foreground::{Cell, Evidence, Foreground};
use super::network::Network;
use super::pieces::Pieces;
use super::region::{RELATIONS, Region, TRAITS};
use crate::frame::Vec3;

/// The length of [`Assembly::pair_features`].
pub(super) const PAIR_FEATURES: usize = 3 * TRAITS + RELATIONS + border::FEATURES + 2;
/// The length of [`Assembly::thing_features`].
pub(super) const THING_FEATURES: usize = TRAITS + 7;

/// Pairs are joined while they are this likely to be one thing, and then while they are as likely as the next.
/// By the time that a doubtful pair is judged, its two sides have grown and say more.
const LEAST_CHANCES: [f32; 5] = [0.99, 0.96, 0.9, 0.75, 0.5];

/// The regions of a frame, on their way to being things.
pub(super) struct Assembly {
    pub regions: Vec<Region>,
    traits: Vec<[f32; TRAITS]>,
    /// The region that each has joined, or itself.
    hosts: Vec<usize>,
    /// With the chance that the two are one thing, until either changes.
    links: Vec<(Link, Option<f32>)>,
    up: Vec3,
    /// How rough the depth of the table is, as an input to a network.
    roughness: f32,
}

impl Assembly {
    /// Each piece is a region.
    pub fn new(evidence: &Evidence, foreground: &Foreground, pieces: &Pieces) -> Self {
        let (regions, links) = rayon::join(
            || Region::all(evidence, foreground, pieces),
            || border::links(evidence, foreground, pieces),
        );
        let up = evidence.table.surface.table.normal;
        Self {
            traits: regions.iter().map(|region| region.traits(&up)).collect(),
            hosts: (0..regions.len()).collect(),
            links: links.into_iter().map(|link| (link, None)).collect(),
            regions,
            up,
            roughness: evidence.cues.spread[0],
        }
    }

    /// `judge` gives, for each of some links, the chance that its two regions are one thing.
    pub fn join(&mut self, mut judge: impl FnMut(&Self, &[&Link]) -> Vec<f32>) {
        for least_chance in LEAST_CHANCES {
            loop {
                let new: Vec<&Link> =
                    self.links.iter().filter(|(_, chance)| chance.is_none()).map(|(link, _)| link).collect();
                let chances = judge(self, &new);
                let unjudged = self.links.iter_mut().filter(|(_, chance)| chance.is_none());
                unjudged.zip(chances).for_each(|((_, chance), judged)| *chance = Some(judged));
                if !self.join_round(least_chance) {
                    break;
                }
            }
        }
    }

    /// A region joins at most one other in a round. False if none has.
    fn join_round(&mut self, least_chance: f32) -> bool {
        let mut likely: Vec<(f32, &Link)> = self
            .links
            .iter()
            .filter_map(|(link, chance)| Some((chance.filter(|&chance| chance >= least_chance)?, link)))
            .collect();
        if likely.is_empty() {
            return false;
        }
        likely.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut has_changed, mut is_spoken_for) =
            (vec![false; self.regions.len()], vec![false; self.regions.len()]);
        for (chance, &([host, part], ref border)) in likely {
            if !is_spoken_for[host] && !is_spoken_for[part] {
                (has_changed[host], has_changed[part], self.hosts[part]) = (true, true, host);
                self.regions[host] = self.regions[host].joined(&self.regions[part], border.length());
                self.traits[host] = self.regions[host].traits(&self.up);
            }
            // A region whose likeliest partner is taken waits for it, unless the next is as good as certain too.
            for region in [host, part] {
                is_spoken_for[region] |= has_changed[region] || chance < LEAST_CHANCES[0];
            }
        }
        for ((pair, border), chance) in &mut self.links {
            if pair.iter().any(|&region| has_changed[region]) {
                (*pair, *chance) = (pair.map(|region| self.hosts[region]), None);
                if pair[0] > pair[1] {
                    pair.reverse();
                    border.reverse();
                }
            }
        }
        self.links.retain(|((pair, _), _)| pair[0] != pair[1]);
        self.links.sort_by_cached_key(|((pair, _), _)| *pair);
        self.links.dedup_by(|((pair, border), _), ((kept_pair, kept), _)| {
            let is_same = pair == kept_pair;
            if is_same {
                kept.absorb(border);
            }
            is_same
        });
        true
    }

    /// The region that each piece has become a part of.
    pub fn owners(&self) -> Vec<usize> {
        let mut owners = self.hosts.clone();
        // A host has a lower index than its parts.
        (0..owners.len()).for_each(|piece| owners[piece] = owners[owners[piece]]);
        owners
    }

    /// For each link, what a network makes of [`Self::pair_features`].
    pub fn chances(&self, links: &[&Link], network: &Network) -> Vec<f32> {
        let judge = |links: &[&Link]| {
            let features: Vec<_> = links.iter().map(|link| self.pair_features(link)).collect();
            network.chances(features.as_flattened())
        };
        links.par_chunks(96).flat_map_iter(judge).collect()
    }

    /// The traits of the smaller region, of the larger and of both as one; how they lie; their border; and how noisy
    /// depth is there.
    pub fn pair_features(&self, (pair, border): &Link) -> [f32; PAIR_FEATURES] {
        let order =
            if self.regions[pair[0]].cells() <= self.regions[pair[1]].cells() { [0, 1] } else { [1, 0] };
        let [small, large] = order.map(|side| &self.regions[pair[side]]);
        concatenated(&[
            &self.traits[pair[order[0]]],
            &self.traits[pair[order[1]]],
            &small.joined(large, border.length()).traits(&self.up),
            &small.relations(large),
            &border.features(order, [small, large]),
            &[self.roughness, small.distance_m()],
        ])
    }

    /// A region's traits, the table's spread, how far inside the table's edge it is, and its best chance to be a
    /// part of another. `cell` is one from its middle.
    pub fn thing_features(&self, region: usize, evidence: &Evidence, cell: &Cell) -> [f32; THING_FEATURES] {
        let own = self.links.iter().filter(|((pair, _), _)| pair.contains(&region));
        let best_chance = own.filter_map(|(_, chance)| *chance).fold(0.0, f32::max);
        let context = [evidence.table.beyond_edge(&cell.point), best_chance];
        concatenated(&[&self.traits[region], &evidence.cues.spread, &context])
    }
}

fn concatenated<const N: usize>(parts: &[&[f32]]) -> [f32; N] {
    let (mut all, mut filled) = ([0.0; N], 0);
    for part in parts {
        all[filled..][..part.len()].copy_from_slice(part);
        filled += part.len();
    }
    debug_assert_eq!(filled, N);
    all
}
