//! End-to-end figures on labelled scenes in the BOP layout: a missed object counts as much as a wrong one.
//!
//! A [`SceneSet`] says what each frame shows, and [`read_lessons`] gives the views to learn a recogniser from.
//! [`SceneSet::judge`] holds the answers against the truth, and [`Figures`] sums that up.

mod figures;
mod lessons;
mod page;
mod pairing;
mod set;
mod verdict;

use std::path::Path;

use rayon::prelude::*;
use whatsit_core::progress::Progress;
use whatsit_core::recognise::{Recogniser, classify_frame};
use whatsit_core::segment::Segmenter;
use whatsit_rig::formats::png;

pub use figures::Figures;
pub use lessons::read_lessons;
pub use page::write_report;
pub use set::{Half, Known, LabelledFrame, Role, SceneSet};
pub use verdict::{Case, Judged, Verdict};

use crate::{Error, report};

impl SceneSet {
    /// Answers for each frame on its own, and judges the answer. With `pictures`, it draws each into that folder.
    pub fn judge(
        &self,
        segmenter: &Segmenter,
        recogniser: &Recogniser,
        pictures: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Vec<Judged>, Error> {
        progress.begin("Classifying", self.frames.len());
        let judge = |labelled: &LabelledFrame| {
            let (frame, masks) = labelled.load()?;
            let answer = classify_frame(&frame, segmenter, recogniser);
            let objects: Vec<&Known> = labelled.objects.iter().map(|id| &self.objects[id]).collect();
            let judged = Judged::new(labelled, &objects, &masks, &answer);
            if let Some(folder) = pictures {
                let picture = png::encode_rgb(&page::picture(frame.rgb(), &judged, &masks, &answer));
                report::write(folder, &judged.picture_name(), |file| {
                    std::io::Write::write_all(file, &picture)
                })?;
            }
            progress.advance(1);
            Ok(judged)
        };
        self.frames.par_iter().map(judge).collect()
    }
}
