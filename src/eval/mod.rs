//! The experiments of the papers, on any dataset in the Washington layout.
//!
//! A [`Protocol`] divides a [`Dataset`] into [`Split`]s, and an [`Evaluation`] runs [`Contender`]s on them.
//! `docs/eval.md` has the rules.

mod dataset;
mod evaluation;
mod figures;
mod held_out;
mod paper;
mod protocol;
mod report;
mod study;
mod trial;

use std::path::PathBuf;

pub use dataset::{Dataset, Descriptors, Level, Sample, Thinning};
pub use evaluation::{Contender, Evaluation, Experiment, Outcome};
pub use figures::{Figure, Strangers};
pub use held_out::HeldOut;
pub use paper::Paper;
pub use protocol::{Protocol, Split};
pub use report::Table;
pub use study::{Curve, Point, Study};
pub use trial::{Prediction, Trial};

/// Why an evaluation could not be run or reported.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] crate::formats::Error),
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: these are whole frames, and an experiment needs views of single objects in the Washington layout", .0.display())]
    NoViews(PathBuf),
    #[error("{}: no view has its _maskcrop.png file", .0.display())]
    NoMasks(PathBuf),
    #[error("{} does not say what it shows; name it CATEGORY_N_VIDEO_FRAME_crop.png, or move it away", .0.display())]
    Unnamed(PathBuf),
    #[error("{} and {} are the same frame of the same object; give one dataset at a time", .0.display(), .1.display())]
    Twice(PathBuf, PathBuf),
    #[error("{protocol} does not fit this dataset: {why}")]
    Unfit { protocol: Protocol, why: String },
    #[error("{}: {why}", path.display())]
    HeldOut { path: PathBuf, why: String },
}
