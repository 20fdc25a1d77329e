//! Hands the daemon's frames to other work, such as a recording, as if it had the camera to itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::{CameraState, Station};
use crate::camera::{Blind, Camera, Health};
use crate::formats::recording::FrameFiles;
use crate::frame::Frame;

/// A queue of the camera's frames, for a capture or a recording beside the frame loop.
pub struct Tap {
    station: Arc<Station>,
    frames: Receiver<Arc<Frame>>,
    lost: Arc<AtomicU64>,
    /// When it asked for the exposure to be held.
    held_since: Option<Instant>,
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.hold_exposure(false);
    }
}

impl Tap {
    /// It gets every frame from now until it is dropped.
    pub fn new(station: &Arc<Station>) -> Self {
        let (frames, lost) = station.outlets.open();
        Self { station: station.clone(), frames, lost, held_since: None }
    }
}

impl Camera for Tap {
    fn name(&self) -> String {
        self.station.camera_name.clone()
    }

    fn health(&self) -> Health {
        let is_unheard = self.held_since.is_some_and(|since| self.station.pulse.lock().camera_asked < since);
        let health = self.station.camera_health.lock().clone();
        Health {
            frames_lost: health.frames_lost + self.lost.load(Ordering::Relaxed),
            is_adjusting: health.is_adjusting || is_unheard,
            ..health
        }
    }

    fn hold_exposure(&mut self, is_held: bool) {
        match (self.held_since.take(), is_held) {
            (None, true) => _ = self.station.exposure_holds.fetch_add(1, Ordering::SeqCst),
            (Some(_), false) => _ = self.station.exposure_holds.fetch_sub(1, Ordering::SeqCst),
            _ => {}
        }
        self.held_since = is_held.then(Instant::now);
    }

    fn recording(&self) -> Option<Arc<[FrameFiles]>> {
        self.station.recording.clone()
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        match (self.frames.recv_timeout(Duration::from_millis(100)), &*self.station.camera.borrow()) {
            (Ok(frame), _) => Ok(Some(Arc::unwrap_or_clone(frame))),
            (Err(_), CameraState::Blind(reason)) => Err(Blind(reason.clone())),
            (Err(_), _) if self.station.is_stopping() => Err(Blind("the daemon is stopping".into())),
            (Err(_), _) => Ok(None),
        }
    }
}
