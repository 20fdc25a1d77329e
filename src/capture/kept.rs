//! The views that a capture holds in memory, and how one is judged by the others.

use rayon::prelude::*;

use super::cutout::bare_platter;
use super::job::CaptureError;
use super::{LeftOut, flaws};
use crate::frame::{Frame, Mask, View};
use crate::library::{Motion, Pass, Shot, Stand};
use crate::pose::Patch;

/// A shot, as it is needed for judging the next.
pub(super) struct Kept {
    pub view: View,
    pub patch: Patch,
    sharpness: f32,
    height_m: f32,
}

impl Kept {
    /// `None` if the mask is empty.
    pub fn of(frame: &Frame, mask: &Mask, stand: &Stand) -> Option<Self> {
        let view = frame.masked(mask).ok()?;
        let patch = Patch::of(&view);
        Some(Self {
            patch: match bare_platter(frame, view.bbox_px(), stand) {
                Some(platter) => patch.with_marks_of(&platter, &stand.normal.into()),
                None => patch,
            },
            sharpness: flaws::sharpness(&view),
            height_m: flaws::height_m(&view, stand),
            view,
        })
    }

    /// Reads the shots of an unfinished capture back.
    pub fn all_of(pass: &Pass) -> Result<Vec<Self>, CaptureError> {
        let of_shot = |shot: &Shot| {
            let (frame, mask) = pass.read_frame(shot)?;
            Self::of(&frame, &mask, &shot.stand).ok_or(CaptureError::NoView(LeftOut::Empty))
        };
        pass.shots.par_iter().map(of_shot).collect()
    }

    /// What sets it apart from most of `others`.
    pub fn flaw(&self, others: &[Self], motion: Motion) -> Option<LeftOut> {
        let median = |value: fn(&Self) -> f32| {
            let mut values: Vec<f32> = others.iter().map(value).collect();
            values.sort_by(f32::total_cmp);
            values.get(values.len() / 2).copied().filter(|_| values.len() >= 3)
        };
        let is_on_one_side = !matches!(motion, Motion::Shown | Motion::Recorded);
        if self.sharpness < 0.4 * median(|kept| kept.sharpness)? {
            Some(LeftOut::Blurred)
        } else {
            (is_on_one_side && self.height_m > 0.02 + 1.2 * median(|kept| kept.height_m)?)
                .then_some(LeftOut::Hand)
        }
    }
}
