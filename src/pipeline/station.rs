//! What the daemon's threads share with each other and with HTTP.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::metrics::Metrics;
use super::outlets::Outlets;
use super::{Assistant, Events, Live, Robot};
use crate::camera::{Camera, Health};
use crate::formats::recording::FrameFiles;
use crate::frame::Frame;
use crate::history::{self, History};
use crate::library::{self, Generation, Library, Recipe, Store};
use crate::recognise::Naming;
use crate::segment::{self, Outline, Segmenter};
use crate::turntable::Drive;

/// How many of the latest frames are kept, for declaring a background.
const RECENT_FRAMES: usize = 5;
const STALL: Duration = Duration::from_secs(15);
const RATE_WINDOW: Duration = Duration::from_secs(2);

/// Whether frames are coming.
#[derive(Clone, Debug, PartialEq)]
pub enum CameraState {
    /// Neither a frame nor a fault has come yet.
    Starting,
    /// Frames come.
    Streaming,
    /// With the reason.
    Blind(String),
}

/// The parts of the config that a station needs.
#[derive(Default)]
pub struct Settings {
    /// How objects are cut from frames.
    pub segment: segment::Settings,
    /// How much of the past is kept.
    pub history: history::Settings,
    /// Without it, no place is given in a robot's frame.
    pub robot: Option<Robot>,
}

/// One camera, one library, and what is known of both.
pub struct Station {
    /// The data folder. Whatever is written to it reaches `library` by itself.
    pub store: Store,
    /// The method that `library` is learned with.
    pub recipe: Recipe,
    pub(crate) camera_name: String,
    /// The frames that the camera replays.
    pub(super) recording: Option<Arc<[FrameFiles]>>,
    /// Takes the frames of the `push` source.
    pub(crate) inlet: Option<crossbeam_channel::Sender<Frame>>,
    pub(crate) robot: Option<Robot>,
    naming: Mutex<Naming>,
    /// The sightings and the review queue.
    pub history: History,
    pub(crate) assistant: OnceLock<Arc<dyn Assistant>>,
    /// For each track that waits for review, its group.
    pub(crate) review_groups: Mutex<BTreeMap<u64, i64>>,
    pub(crate) metrics: Metrics,
    panics: AtomicU64,
    pub(crate) started: Instant,
    /// Tracks that appear, change and disappear.
    pub events: Events,
    /// Has the settings and the background, and no memory of any frame.
    pub(crate) segmenter: ArcSwap<Segmenter>,
    /// Whether frames are coming.
    pub camera: watch::Sender<CameraState>,
    pub(crate) camera_health: Mutex<Health>,
    pub(crate) turntable: Option<Arc<Drive>>,
    /// `None` until it has first been loaded.
    pub library: watch::Sender<Option<Arc<Library>>>,
    /// The generation of the store that `library` has caught up with.
    pub generation: watch::Sender<Option<Generation>>,
    /// Why the library could not be brought up to date.
    pub library_error: Mutex<Option<String>>,
    /// The latest frame and what is in it. `None` while the camera is blind.
    pub live: watch::Sender<Option<Arc<Live>>>,
    stopping: watch::Sender<bool>,
    pub(super) frames_dropped: AtomicU64,
    pub(super) frames_processed: AtomicU64,
    pub(super) outlets: Outlets,
    /// How many taps want the exposure held.
    pub(super) exposure_holds: AtomicU64,
    pub(super) pulse: Mutex<Pulse>,
    recent: Mutex<Recent>,
}

/// A daemon that has lost a thread must not go on looking healthy.
pub(crate) struct StopOnExit<'a>(pub &'a Station);

impl Drop for StopOnExit<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

/// Signs that the frame loop is alive.
pub(super) struct Pulse {
    /// When the camera's thread began the round whose health is in [`Station::camera_health`].
    pub camera_asked: Instant,
    /// When the first frame came that the last stage has not yet answered.
    pub frame_waiting_since: Option<Instant>,
}

#[derive(Default)]
struct Recent {
    frames: VecDeque<Arc<Frame>>,
    times: VecDeque<Instant>,
}

impl Station {
    /// It does nothing until a [`super::Pipeline`] is started on it.
    pub fn new(
        store: Store,
        recipe: Recipe,
        settings: Settings,
        camera: &dyn Camera,
        turntable: Option<Arc<Drive>>,
    ) -> Arc<Self> {
        let mut segmenter = Segmenter::new(settings.segment);
        segmenter.set_outline(
            store
                .workspace()
                .inspect_err(|error| tracing::warn!("the workspace is left out: {error}"))
                .ok()
                .flatten(),
        );
        Arc::new(Self {
            history: History::new(store.root(), settings.history),
            store,
            recipe,
            inlet: camera.inlet(),
            robot: settings.robot,
            naming: Mutex::default(),
            assistant: OnceLock::new(),
            review_groups: Mutex::default(),
            metrics: Metrics::new(),
            panics: AtomicU64::new(0),
            camera_name: camera.name(),
            recording: camera.recording(),
            exposure_holds: AtomicU64::new(0),
            started: Instant::now(),
            events: Events::new(),
            segmenter: ArcSwap::from_pointee(segmenter),
            camera: watch::Sender::new(CameraState::Starting),
            library: watch::Sender::new(None),
            generation: watch::Sender::new(None),
            library_error: Mutex::default(),
            live: watch::Sender::new(None),
            stopping: watch::Sender::new(false),
            frames_dropped: AtomicU64::new(0),
            frames_processed: AtomicU64::new(0),
            camera_health: Mutex::default(),
            turntable,
            outlets: Outlets::default(),
            pulse: Mutex::new(Pulse { camera_asked: Instant::now(), frame_waiting_since: None }),
            recent: Mutex::default(),
        })
    }

    /// Stores the outline, and applies it from the next frame on.
    pub fn set_workspace(&self, outline: Option<&Outline>) -> Result<(), library::Error> {
        self.store.set_workspace(outline)?;
        self.segmenter.rcu(|segmenter| {
            let mut segmenter = Segmenter::clone(segmenter);
            segmenter.set_outline(outline.cloned());
            segmenter
        });
        Ok(())
    }

    /// What is asked of names now.
    pub fn naming(&self) -> Naming {
        self.naming.lock().clone()
    }

    /// It reaches `library` by itself. Names in it that no object has are passed over.
    pub fn set_naming(&self, naming: Naming) {
        *self.naming.lock() = naming;
    }

    /// The one that is there to be asked now.
    pub(crate) fn assistant(&self) -> Option<&dyn Assistant> {
        self.assistant.get().map(|assistant| &**assistant).filter(|assistant| assistant.is_available())
    }

    /// Whether its answers come with the model's help now, which is not so while the library is learned with it.
    pub fn has_model(&self) -> bool {
        self.library.borrow().as_ref().is_some_and(|library| library.method().has_slow_part())
    }

    /// How many objects it can recognise now.
    pub fn object_count(&self) -> usize {
        self.library.borrow().as_ref().map_or(0, |library| library.objects().len())
    }

    /// Asks every thread to end.
    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    /// Resolves once the station is stopping.
    pub fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stopping = self.stopping.subscribe();
        async move { _ = stopping.wait_for(|&is_stopping| is_stopping).await }
    }

    /// It has been asked to stop, or one of its threads has ended.
    pub fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    /// A stage of the frame loop has hung. A blind camera is no stall.
    pub fn is_stalled(&self) -> bool {
        let pulse = self.pulse.lock();
        pulse.frame_waiting_since.into_iter().chain([pulse.camera_asked]).any(|time| time.elapsed() > STALL)
    }

    /// Frames that went through the whole loop.
    pub fn frames_processed(&self) -> u64 {
        self.frames_processed.load(Ordering::Relaxed)
    }

    /// Frames that a newer one overtook.
    pub fn frames_dropped(&self) -> u64 {
        self.frames_dropped.load(Ordering::Relaxed)
    }

    /// Runs the work of a request or a job. If that panics, this gives `None` and the daemon goes on.
    pub(crate) fn contain<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| self.count_panic()).ok()
    }

    /// Notes that a request or a job has panicked. The panic itself has written to the log.
    pub(crate) fn count_panic(&self) {
        self.panics.fetch_add(1, Ordering::Relaxed);
    }

    /// How many requests and jobs have panicked.
    pub fn panics(&self) -> u64 {
        self.panics.load(Ordering::Relaxed)
    }

    /// Frames processed in a second, lately.
    pub fn frame_rate(&self) -> f32 {
        let recent = self.recent.lock();
        match (recent.times.front(), recent.times.back()) {
            (Some(first), Some(last)) if first < last && last.elapsed() < RATE_WINDOW => {
                (recent.times.len() - 1) as f32 / (*last - *first).as_secs_f32()
            }
            _ => 0.0,
        }
    }

    /// The last few frames, oldest first.
    pub(crate) fn recent_frames(&self) -> Vec<Arc<Frame>> {
        self.recent.lock().frames.iter().cloned().collect()
    }

    pub(super) fn publish(&self, live: Live) {
        {
            let Recent { frames, times } = &mut *self.recent.lock();
            frames.push_back(live.frame.clone());
            frames.drain(..frames.len().saturating_sub(RECENT_FRAMES));
            times.push_back(Instant::now());
            times.drain(..times.partition_point(|time| time.elapsed() > RATE_WINDOW));
        }
        self.metrics.observe(&live.scene);
        self.frames_processed.fetch_add(1, Ordering::Relaxed);
        // A frame that was on its way when the camera went blind must not outlast the blindness. While this
        // borrow lasts, the state cannot change.
        let camera = self.camera.borrow();
        self.live.send_replace((!matches!(*camera, CameraState::Blind(_))).then(|| Arc::new(live)));
    }

    pub(super) fn set_camera(&self, state: CameraState) {
        if *self.camera.borrow() == state {
            return;
        }
        // The state comes first, so that no scene is published after the last has been taken away.
        self.camera.send_replace(state.clone());
        if let CameraState::Blind(reason) = state {
            self.live.send_replace(None);
            tracing::warn!("the camera is blind: {reason}");
        } else {
            tracing::info!(source = self.camera_name, "the camera is streaming");
        }
    }
}
