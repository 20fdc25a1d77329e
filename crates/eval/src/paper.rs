//! What each paper ran, and what it found.

use super::{Protocol, Thinning};
use whatsit_core::methods::Cues;

/// The papers whose experiments can be run.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Paper {
    /// Beksi and Papanikolopoulos (2015): table I and figure 6
    Covariance,
    /// Lai, Bo, Ren and Fox (2011): tables II and III, and figure 4
    Distance,
}

impl Paper {
    /// Each with its number of trials.
    pub fn protocols(self) -> &'static [(Protocol, usize)] {
        match self {
            Self::Covariance => &[
                (Protocol::LeaveSequenceOut, 1),
                (Protocol::AlternatingFrames, 10),
                (Protocol::LeaveInstanceOut, 10),
            ],
            Self::Distance => &[(Protocol::LeaveInstanceOut, 5), (Protocol::RandomViews, 5)],
        }
    }

    /// Which views the paper uses.
    pub fn thinning(self) -> Thinning {
        match self {
            Self::Covariance => Thinning::FrameNumbers(5),
            Self::Distance => Thinning::AtMost(33),
        }
    }

    /// How its figures are counted, and on what.
    pub(super) fn basis(self) -> &'static str {
        match self {
            Self::Covariance => "by vote, on its own 300 objects in 51 categories",
            Self::Distance => "per view, on its own 159 objects in 31 categories",
        }
    }

    /// The accuracy that the paper prints. That of `idl-sparse` is with 19% of the views.
    pub fn published(self, protocol: Protocol, method: &str, cues: Cues) -> Option<f64> {
        use Protocol::{AlternatingFrames, LeaveInstanceOut, LeaveSequenceOut, RandomViews};
        Some(match (self, protocol, method, cues) {
            (Self::Covariance, LeaveSequenceOut, "covariance", Cues::Both) => 93.7,
            (Self::Covariance, AlternatingFrames, "covariance", Cues::Both) => 96.9,
            (Self::Covariance, LeaveInstanceOut, "covariance", Cues::Both) => 85.7,
            (Self::Distance, LeaveInstanceOut, "nic", Cues::Both) => 51.5,
            (Self::Distance, LeaveInstanceOut, "eb-local", Cues::Both) => 80.0,
            (Self::Distance, LeaveInstanceOut, "idl-sparse", Cues::Both) => 85.2,
            (Self::Distance, LeaveInstanceOut, "idl", Cues::Shape) => 71.6,
            (Self::Distance, LeaveInstanceOut, "idl", Cues::Vision) => 73.6,
            (Self::Distance, LeaveInstanceOut, "idl", Cues::Both) => 84.0,
            (Self::Distance, RandomViews, "idl", Cues::Shape) => 68.6,
            (Self::Distance, RandomViews, "idl", Cues::Vision) => 85.2,
            (Self::Distance, RandomViews, "idl", Cues::Both) => 93.0,
            _ => return None,
        })
    }
}
