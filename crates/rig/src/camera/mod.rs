//! Sources of frames.

mod child;
pub mod driver;
mod pushed;
mod replay;
mod settings;
mod simulated;
mod supervised;
pub mod wire;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use pushed::Pushed;
pub use replay::Replay;
pub use settings::{KinectSettings, Mains, Mode, Preset, RealSenseSettings, Settings, SimSettings, Source};
pub use simulated::Simulated;
pub use supervised::Supervised;

use crate::formats::recording::FrameFiles;
use whatsit_core::frame::Frame;

/// Why a camera has no picture, in words for the user.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Blind(pub String);

/// What a driver says of the device that it has opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DeviceInfo {
    /// As its SDK names it.
    pub model: String,
    /// Null if the driver does not know it.
    pub serial: Option<String>,
    /// What the device could not do as it was asked.
    pub warnings: Vec<String>,
}

/// What is known of the device behind a camera.
#[derive(Clone, Debug, Default, PartialEq, Serialize, utoipa::ToSchema)]
#[schema(as = CameraHealth)]
pub struct Health {
    /// Null unless a driver has one open.
    pub device: Option<DeviceInfo>,
    /// How often its driver has had to be started again.
    pub restarts: u64,
    /// Frames that it took and that never arrived.
    pub frames_lost: u64,
    /// It has been asked to hold its exposure, and does not do so yet.
    #[serde(skip)]
    pub is_adjusting: bool,
}

/// A source of frames: a device, a recording, the simulator, or a robot that posts them.
pub trait Camera: Send {
    /// What `status` calls it.
    fn name(&self) -> String;

    /// All zero for a camera that has no device.
    fn health(&self) -> Health {
        Health::default()
    }

    /// Keeps the exposure and the white balance as they are, or leaves them to the config again.
    fn hold_exposure(&mut self, _is_held: bool) {}

    /// The frames that it replays.
    fn recording(&self) -> Option<Arc<[FrameFiles]>> {
        None
    }

    /// Where frames are handed in, if that is how it gets them.
    fn inlet(&self) -> Option<crossbeam_channel::Sender<Frame>> {
        None
    }

    /// False if it takes a frame only when it is asked for one.
    fn is_live(&self) -> bool {
        true
    }

    /// Waits a fraction of a second at most; `None` means that no frame came in that time.
    /// After an error it is simply asked again, and mends itself if it can.
    fn next_frame(&mut self) -> Result<Option<Frame>, Blind>;
}

/// Keeps a camera that could run faster to 30 frames a second.
struct Pace {
    due: Instant,
}

impl Pace {
    const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 30);

    fn new() -> Self {
        Self { due: Instant::now() }
    }

    fn wait(&mut self) {
        let now = Instant::now();
        std::thread::sleep(self.due.saturating_duration_since(now));
        // One late frame is made up for, but a long stall brings no burst.
        self.due = (self.due + Self::PERIOD).max(now);
    }
}
