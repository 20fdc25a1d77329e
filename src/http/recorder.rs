//! The job that makes one recording in the data folder.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use tokio::sync::watch;
use utoipa::ToSchema;
use uuid::Uuid;

use super::jobs::Job;
use crate::capture::{State, Tally, record};
use crate::pipeline::{Station, Tap};
use crate::progress::Progress;

pub(super) struct Recorder {
    id: Uuid,
    station: Arc<Station>,
    frames_wanted: u64,
    tally: Tally,
    is_cancelled: AtomicBool,
    /// `None` while it runs.
    outcome: watch::Sender<Option<Result<(), String>>>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Recording {
    id: Uuid,
    state: State,
    reason: Option<String>,
    folder: String,
    frames: u64,
    frames_wanted: u64,
    /// Frames that the camera took and that are not in it.
    dropped: u64,
}

impl Recorder {
    pub fn new(station: Arc<Station>, frames_wanted: u64) -> Self {
        let (tally, is_cancelled, outcome) = Default::default();
        Self { id: Uuid::new_v4(), station, frames_wanted, tally, is_cancelled, outcome }
    }

    /// Returns once nothing more is written.
    pub fn run(&self) {
        let work = || {
            record(&mut Tap::new(&self.station), &self.folder(), Some(self.frames_wanted), &self.tally, self)
        };
        self.outcome.send_replace(Some(match self.station.contain(work) {
            Some(outcome) => outcome.map_err(|error| error.to_string()),
            None => Err("the recording failed; the log says why".into()),
        }));
    }

    /// Resolves once it is over.
    pub async fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
        let _ = self.outcome.subscribe().wait_for(Option::is_some).await;
    }

    /// It is made with the first frame.
    pub fn folder(&self) -> PathBuf {
        self.station.store.root().join("recordings").join(self.id.to_string())
    }

    pub fn describe(&self) -> Recording {
        // Read first, or the last frame could come in between and a whole recording pass for a cancelled one.
        let outcome = self.outcome.borrow().clone();
        let frames = self.tally.frames.load(Ordering::Relaxed);
        let (state, reason) = match outcome {
            None => (State::Running, None),
            Some(Ok(())) if frames < self.frames_wanted => (State::Cancelled, None),
            Some(Ok(())) => (State::Done, None),
            Some(Err(reason)) => (State::Failed, Some(reason)),
        };
        let (folder, dropped) =
            (self.folder().to_string_lossy().into(), self.tally.dropped.load(Ordering::Relaxed));
        Recording { id: self.id, state, reason, folder, frames, frames_wanted: self.frames_wanted, dropped }
    }
}

impl Job for Recorder {
    const KIND: &str = "recording";

    fn id(&self) -> Uuid {
        self.id
    }

    fn is_over(&self) -> bool {
        self.outcome.borrow().is_some()
    }
}

impl Progress for Recorder {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst) || self.station.is_stopping()
    }
}
