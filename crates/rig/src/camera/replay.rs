use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::{Blind, Camera, Pace};
use crate::formats::recording::FrameFiles;
use crate::formats::{self, Lens};
use whatsit_core::frame::Frame;

/// A recording of up to this many pixels in all is decoded only once.
const KEPT_PIXELS: usize = 10_000_000;

/// A recording, looped at 30 frames a second.
pub struct Replay {
    path: PathBuf,
    frames: Vec<(FrameFiles, Option<Frame>)>,
    next: usize,
    pace: Pace,
}

impl Replay {
    /// Fails unless the recording's first frame can be read.
    pub fn open(path: &Path) -> Result<Self, formats::Error> {
        Self::with_lens(path, &Lens::default())
    }

    /// [`Self::open`], with what the user says of the camera.
    pub fn with_lens(path: &Path, lens: &Lens) -> Result<Self, formats::Error> {
        let frames: Vec<_> =
            formats::scan_frames_with(path, lens)?.into_iter().map(|files| (files, None)).collect();
        frames[0].0.load()?;
        Ok(Self { path: path.into(), frames, next: 0, pace: Pace::new() })
    }
}

impl Camera for Replay {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn recording(&self) -> Option<Arc<[FrameFiles]>> {
        Some(self.frames.iter().map(|(files, _)| files.clone()).collect())
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        let count = self.frames.len();
        let (files, kept) = &mut self.frames[self.next];
        self.next = (self.next + 1) % count;
        let frame = kept.clone().map_or_else(|| files.load(), Ok);
        self.pace.wait();
        let mut frame = frame.map_err(|error| Blind(error.to_string()))?;
        if kept.is_none() && frame.depth().pixels().len() * count <= KEPT_PIXELS {
            *kept = Some(frame.clone());
        }
        frame.time = SystemTime::now();
        Ok(Some(frame))
    }
}
