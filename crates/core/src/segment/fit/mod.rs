//! Fits the segmentation's networks to labelled frames, each to what the ones before it leave.

mod descent;

use fastrand::Rng;
use rayon::prelude::*;

use super::border::Link;
use super::foreground::{Evidence, Foreground};
use super::joining::Assembly;
use super::network::{Network, Networks, SHAPES};
use super::pieces::Pieces;
use super::{Segmenter, things};
use crate::frame::{Frame, LabelImage};
use crate::progress::Progress;
use descent::Cases;

/// The true label of what stands out from the table and yet is no thing, such as a cable or a hand.
pub const LITTER: u16 = 255;
/// About so many cells of a frame become cases.
const CELLS_A_FRAME: f32 = 1500.0;
/// In weighing a mistake, a scrap counts as a thing of so many cells, and no thing as larger than the second.
const SCRAP_CELLS: f32 = 600.0;
const LARGE_CELLS: f32 = 1500.0;
/// A region is a thing if it has at least this share of all that is seen of one.
const LEAST_COVERAGE: f32 = 0.33;

/// A frame whose table was found, and the true thing at each of its cells.
struct Example {
    evidence: Evidence,
    labels: Vec<u16>,
    /// The number of cells of each label.
    sizes: Vec<f32>,
    rng: Rng,
}

impl Networks {
    /// Each example is a frame with its true labels. The same examples give the same networks.
    pub fn fit(examples: &[(Frame, LabelImage)], progress: &dyn Progress) -> Self {
        let count = examples.len();
        let gather = |stage: &str, every: usize, cases_of: &(dyn Fn(&mut Example) -> Cases + Sync)| {
            progress.begin(stage, count / every);
            let of_frame = |number: usize| {
                let (frame, labels) = &examples[number * every];
                progress.advance(1);
                Example::new(frame, labels, number).map(|mut example| cases_of(&mut example))
            };
            let cases: Vec<Cases> = (0..count / every).into_par_iter().filter_map(of_frame).collect();
            cases.into_iter().fold(Cases::default(), Cases::with)
        };
        let [cell_widths, pair_widths, thing_widths] = SHAPES.map(|(_, widths)| widths);
        let cell = gather("Cells", 1, &Example::cell_cases).train(cell_widths, 60_000);
        // The first network for pairs learns from faultless joining, and the second also from where the first leads.
        let faultless = gather("Pairs", 3, &|example| example.pair_cases(&cell, None));
        let first = faultless.train(pair_widths, 10_000);
        let led = gather("Pairs again", 1, &|example| example.pair_cases(&cell, Some(&first)));
        let pair = faultless.with(led).train(pair_widths, 100_000);
        let thing =
            gather("Things", 1, &|example| example.thing_cases(&cell, &pair)).train(thing_widths, 10_000);
        Self { cell, pair, thing }
    }
}

impl Example {
    /// `None` if no table was found, or a wrong one.
    fn new(frame: &Frame, truth: &LabelImage, number: usize) -> Option<Self> {
        let evidence = Segmenter::default().evidence(frame)?;
        let label = |cell: usize| evidence.grid.middle_px(cell).map_or(0, |at| truth[at]);
        let labels: Vec<u16> = (0..evidence.grid.len()).map(label).collect();
        let mut sizes = vec![0.0; usize::from(*labels.iter().max()?) + 1];
        labels.iter().for_each(|&label| sizes[usize::from(label)] += 1.0);
        let is_lost = |&(&label, height_m): &(&u16, &f32)| label != 0 && height_m.is_nan();
        let lost = labels.iter().zip(&evidence.cues.heights_m).filter(is_lost).count();
        // A platter that was not found would teach that the lower thing of a stack is a scrap.
        let is_stray = |&cell: &usize| {
            labels[cell] == 0 && evidence.table.beyond_edge(&evidence.grid.point(cell)) < -0.5
        };
        let strays = evidence.suspects().0.into_iter().filter(is_stray).count();
        let is_right = (lost as f32) < 0.3 * sizes[1..].iter().sum::<f32>() && strays < 700;
        is_right.then(|| Self { evidence, labels, sizes, rng: Rng::with_seed(number as u64) })
    }

    fn cell_cases(&mut self) -> Cases {
        let (mut cases, (_, doubtful)) = (Cases::default(), self.evidence.suspects());
        for &cell in &doubtful {
            let label = usize::from(self.labels[cell]);
            // To lose a few cells of a pen is to lose the pen.
            let weight = if label == 0 { 1.0 } else { (500.0 / self.sizes[label]).sqrt().clamp(0.8, 3.0) };
            if self.rng.f32() < weight * CELLS_A_FRAME / (doubtful.len() as f32).max(8000.0) {
                cases.push(&self.evidence.features(&[cell]), f32::from(label != 0));
            }
        }
        cases
    }

    /// For each region, the share of its cells that have each label.
    fn shares(&self, foreground: &Foreground, pieces: &Pieces, assembly: &Assembly) -> Vec<Vec<f32>> {
        let (mut shares, owners) = (vec![vec![0.0; self.sizes.len()]; pieces.count], assembly.owners());
        for (cell, &piece) in foreground.cells.iter().zip(&pieces.owners) {
            let region = owners[piece as usize];
            shares[region][usize::from(self.labels[cell.at])] += assembly.regions[region].cells().recip();
        }
        shares
    }

    /// The pairs that come up while `guide` joins, or the truth if there is none.
    fn pair_cases(&mut self, cell: &Network, guide: Option<&Network>) -> Cases {
        let foreground = Foreground::find(&self.evidence, cell);
        let pieces = Pieces::cut(&self.evidence.grid, &foreground);
        let (mut cases, mut rng) = (Cases::default(), self.rng.fork());
        Assembly::new(&self.evidence, &foreground, &pieces).join(|assembly, links| {
            let shares = self.shares(&foreground, &pieces, assembly);
            let is_one = |(pair, _): &Link| main_label(&shares[pair[0]]) == main_label(&shares[pair[1]]);
            for link in links {
                // A mistake costs as much as the smaller region is of its thing.
                let share = |region: usize| {
                    let label = main_label(&shares[region]);
                    let whole =
                        if !is_thing(label) { SCRAP_CELLS } else { self.sizes[label].min(LARGE_CELLS) };
                    assembly.regions[region].cells() / whole
                };
                if rng.f32() < 3.0 * share(link.0[0]).min(share(link.0[1])) {
                    cases.push(&assembly.pair_features(link), f32::from(is_one(link)));
                }
            }
            match guide {
                Some(guide) => assembly.chances(links, guide),
                None => {
                    links.iter().map(|link| if is_one(link) { 1.0 - 0.2 * rng.f32() } else { 0.0 }).collect()
                }
            }
        });
        cases
    }

    fn thing_cases(&mut self, cell: &Network, pair: &Network) -> Cases {
        let foreground = Foreground::find(&self.evidence, cell);
        let mut cases = Cases::default();
        for candidate in things::candidates(&self.evidence, &foreground, pair) {
            let mut counts = vec![0.0; self.sizes.len()];
            candidate.cells.iter().for_each(|cell| counts[usize::from(self.labels[cell.at])] += 1.0);
            let label = main_label(&counts);
            cases.push(
                &candidate.features,
                f32::from(is_thing(label) && counts[label] > LEAST_COVERAGE * self.sizes[label]),
            );
        }
        cases
    }
}

fn is_thing(label: usize) -> bool {
    label != 0 && label != usize::from(LITTER)
}

fn main_label(shares: &[f32]) -> usize {
    (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0)
}
