//! The vote over a track's recent identities.

use std::collections::VecDeque;

use crate::methods::Identity;

/// A view without a name still upholds the verdict if its first candidate keeps this share of the verdict's score.
const NEAR_MISS: f32 = 0.5;
const WINDOW: usize = 15;
/// This many ballots settle a track.
const QUORUM: usize = 3;

#[derive(Clone, Default)]
pub(super) struct Votes {
    /// Newest last, each with its weight.
    ballots: VecDeque<(Identity, u32)>,
    verdict: Identity,
}

fn agree(a: &Identity, b: &Identity) -> bool {
    a.id == b.id && (a.id.is_some() || a.category == b.category)
}

impl Votes {
    pub fn verdict(&self) -> &Identity {
        &self.verdict
    }

    pub fn is_empty(&self) -> bool {
        self.ballots.is_empty()
    }

    /// Enough ballots are in, and the latest is with the verdict or has been outvoted by a full window.
    pub fn is_decided(&self) -> bool {
        let is_confirmed = self.ballots.back().is_some_and(|(latest, _)| agree(latest, &self.verdict));
        self.ballots.len() >= QUORUM && (is_confirmed || self.ballots.len() == WINDOW)
    }

    /// The verdict stands until the next ballot.
    pub fn reopen(&mut self) {
        self.ballots.clear();
    }

    /// Keeps only the latest ballot, so that two against it overturn the verdict.
    pub fn put_on_probation(&mut self) {
        self.ballots.drain(..self.ballots.len().saturating_sub(1));
    }

    /// Whether the verdict has a name that `identity` neither gives nor narrowly misses.
    pub fn is_contradicted_by(&self, identity: &Identity) -> bool {
        let first = identity.candidates.first();
        let least_score = NEAR_MISS * self.verdict.candidates.first().map_or(0.0, |named| named.score);
        let is_upheld = identity.id == self.verdict.id
            || first.is_some_and(|first| Some(first.id) == self.verdict.id && first.score > least_score);
        !self.is_empty() && self.verdict.id.is_some() && !is_upheld
    }

    pub fn cast(&mut self, identity: Identity, weight: u32) {
        if self.ballots.len() == WINDOW {
            self.ballots.pop_front();
        }
        self.ballots.push_back((identity.clone(), weight));
        let support = |side: &Identity| {
            self.ballots
                .iter()
                .filter(|(ballot, _)| agree(ballot, side))
                .map(|(_, weight)| weight)
                .sum::<u32>()
        };
        // A challenger needs twice the support, so that a near tie does not flicker.
        if agree(&identity, &self.verdict) || support(&identity) >= 2 * support(&self.verdict) {
            let confidences = self
                .ballots
                .iter()
                .filter(|(ballot, _)| agree(ballot, &identity))
                .filter_map(|(ballot, _)| ballot.confidence);
            let (sum, count) =
                confidences.fold((0.0, 0.0), |(sum, count), confidence| (sum + confidence, count + 1.0));
            self.verdict = Identity { confidence: identity.confidence.map(|_| sum / count), ..identity };
        }
    }
}
