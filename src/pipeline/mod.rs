//! The daemon's threads, and the channels between them.
//!
//! ```text
//! camera ──► perceive ──► scene, events
//!             ▲     ▲
//!         model     library
//! ```
//!
//! The first two are the frame loop. The others, and the one that keeps the history, run at a low priority and are
//! never waited for.

mod assistant;
mod events;
mod historian;
mod librarian;
mod metrics;
mod outlets;
mod perceive;
mod pool;
mod scene;
mod station;
mod tap;
mod watch;

use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::bounded;

pub use assistant::{Assistant, classify_frame_with};
pub use events::{Event, Events, Log};
pub(crate) use pool::background_pool;
pub use scene::{Live, Unseen};
pub(crate) use station::StopOnExit;
pub use station::{CameraState, Settings, Station};
pub use tap::Tap;
pub use whatsit_core::perceive::{ForRobot, OnTable, Placement, Robot, Scene, Tracked, camera_from_table};
pub use whatsit_core::recognise::{Answer, Found, Timing, classify_frame, classify_view};

use crate::camera::Camera;
use crate::library::Library;

/// The running threads of a [`Station`].
pub struct Pipeline {
    station: Arc<Station>,
    threads: Vec<JoinHandle<()>>,
}

impl Pipeline {
    /// `library` is what the station's first library is brought up to date from. It may be empty.
    pub fn start(station: &Arc<Station>, camera: Box<dyn Camera>, library: Library) -> std::io::Result<Self> {
        let mut pipeline = Self::without_camera(station, library)?;
        let (frames_in, frames_out) = bounded(2);
        let ((errands_in, errands_out), (replies_in, replies_out)) = (bounded(1), bounded(1));
        let overflow = frames_out.clone();
        pipeline
            .spawn("camera", move |station| watch::watch_camera(station, camera, &frames_in, &overflow))?;
        pipeline.spawn("perceive", move |station| {
            perceive::run(station, &frames_out, &errands_in, &replies_out)
        })?;
        pipeline
            .spawn("model", move |station| perceive::answer_requests(station, &errands_out, &replies_in))?;
        pipeline.spawn("history", historian::run)?;
        if station.turntable.is_some() {
            pipeline.spawn("turntable", keep_turntable)?;
        }
        Ok(pipeline)
    }

    /// Only keeps the station's library up to date.
    pub fn without_camera(station: &Arc<Station>, library: Library) -> std::io::Result<Self> {
        let mut pipeline = Self { station: station.clone(), threads: Vec::new() };
        pipeline.spawn("library", move |station| librarian::run(station, library))?;
        Ok(pipeline)
    }

    /// Stops every thread. False if one of them had panicked.
    pub fn stop(mut self) -> bool {
        self.join()
    }

    /// Adds a thread. The station stops when it ends, and it has to end when the station stops.
    pub fn spawn(&mut self, name: &str, work: impl FnOnce(&Station) + Send + 'static) -> std::io::Result<()> {
        let station = self.station.clone();
        // Only a debug build can be told to fail, for the tests.
        let is_doomed = cfg!(debug_assertions)
            && std::env::var_os("WHATSIT_PANIC_IN").is_some_and(|doomed| doomed == name);
        self.threads.push(std::thread::Builder::new().name(name.into()).spawn(move || {
            let StopOnExit(station) = &StopOnExit(&station);
            assert!(!is_doomed, "WHATSIT_PANIC_IN names this thread");
            work(station);
        })?);
        Ok(())
    }

    fn join(&mut self) -> bool {
        self.station.stop();
        self.threads.drain(..).fold(true, |all, thread| thread.join().is_ok() & all)
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.join();
    }
}

/// Holds the port open, since opening it resets most boards, and opens it again after it has been lost.
fn keep_turntable(station: &Station) {
    let Some(drive) = &station.turntable else { return };
    let mut reported = None;
    for tick in (0u64..).take_while(|_| !station.is_stopping()) {
        if tick % 20 == 0 {
            drive.keep_connected(&|| station.is_stopping());
            let reason = drive.status().reason.filter(|_| !station.is_stopping());
            if let Some(reason) = reason.as_ref().filter(|_| reason != reported) {
                tracing::warn!("turntable: {reason}");
            }
            reported = reason;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    drive.wait_until_stopped();
}
