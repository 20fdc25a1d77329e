//! The experiments of the papers, on any dataset in the Washington layout, and the scores of whole [`scenes`].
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
pub mod scenes;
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
    /// The dataset or the list of splits could not be read.
    #[error(transparent)]
    File(#[from] whatsit_rig::formats::Error),
    /// A report or descriptors could not be written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or the folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// This folder has only whole frames.
    #[error("{}: these are whole frames, and an experiment needs views of single objects in the Washington layout", .0.display())]
    NoViews(PathBuf),
    /// Every view in this folder lacks its mask.
    #[error("{}: no view has its _maskcrop.png file", .0.display())]
    NoMasks(PathBuf),
    /// This view's name gives no label.
    #[error("{} does not say what it shows; name it CATEGORY_N_VIDEO_FRAME_crop.png, or move it away", .0.display())]
    Unnamed(PathBuf),
    /// These two views have the same label.
    #[error("{} and {} are the same frame of the same object; give one dataset at a time", .0.display(), .1.display())]
    Twice(PathBuf, PathBuf),
    /// The dataset cannot be divided in that way.
    #[error("{protocol} does not fit this dataset: {why}")]
    Unfit {
        /// The one that was asked for.
        protocol: Protocol,
        /// What the dataset lacks for it.
        why: String,
    },
    /// A set of scenes, or what is to be taught for it, is malformed or incomplete.
    #[error("{}: {why}", path.display())]
    BadSet {
        /// The file or the folder.
        path: PathBuf,
        /// Its fault.
        why: String,
    },
    /// A list of splits is malformed, or does not suit the dataset.
    #[error("{}: {why}", path.display())]
    HeldOut {
        /// The list.
        path: PathBuf,
        /// The line or the trial, and its fault.
        why: String,
    },
}
