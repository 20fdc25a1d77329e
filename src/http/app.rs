//! What every handler has, and the ways in which it may work.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRef;
use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::download::Download;
use super::guard::Guard;
use super::images::JpegCache;
use super::jobs::Jobs;
use super::lessons::Lessons;
use super::problem::Problem;
use super::recorder::Recorder;
use crate::capture;
use crate::fleet::Fleet;
use crate::library::{Library, Store};
use crate::pipeline::{CameraState, Live, Station, background_pool};

/// Requests whose upload is being read or worked on. So many more may wait their turn.
const MAX_UPLOADS: usize = 4;
const MAX_WAITING_UPLOADS: usize = 64;
const MAX_STREAMS: usize = 256;
const MAX_FRAME_STREAMS: usize = 4;
/// For a scene.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct App {
    pub station: Arc<Station>,
    pub guard: Arc<Guard>,
    pub fleet: Option<Arc<Fleet>>,
    pub uploads: Arc<Semaphore>,
    pub upload_queue: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    pub frame_streams: Arc<Semaphore>,
    /// Keeps the work of requests out of the frame loop's threads.
    pool: Arc<rayon::ThreadPool>,
    pub pictures: Arc<JpegCache>,
    pub recordings: Arc<Jobs<Recorder>>,
    pub captures: Arc<Jobs<capture::Job>>,
    pub download: Arc<Download>,
    pub lessons: Arc<Lessons>,
}

impl FromRef<App> for Arc<Guard> {
    fn from_ref(app: &App) -> Self {
        app.guard.clone()
    }
}

impl App {
    pub fn new(station: Arc<Station>, guard: Guard, fleet: Option<Arc<Fleet>>) -> Self {
        let [uploads, upload_queue, streams, frame_streams] =
            [MAX_UPLOADS, MAX_UPLOADS + MAX_WAITING_UPLOADS, MAX_STREAMS, MAX_FRAME_STREAMS]
                .map(|permits| Arc::new(Semaphore::new(permits)));
        let (pictures, recordings, captures, download, lessons) = Default::default();
        let pool = Arc::new(background_pool("request", 3));
        Self {
            station,
            guard: guard.into(),
            fleet,
            uploads,
            upload_queue,
            streams,
            frame_streams,
            pool,
            pictures,
            recordings,
            captures,
            download,
            lessons,
        }
    }

    /// Runs work that waits or touches the disk. A panic in it fails the request, and nothing else.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let app = self.clone();
        // It is counted in the task itself, which goes on if the client hangs up.
        let outcome = tokio::task::spawn_blocking(move || app.station.contain(|| work(&app))).await;
        outcome.ok().flatten().ok_or_else(Problem::panicked)?
    }

    /// Runs work that uses several threads.
    pub async fn computing<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.blocking(|app| app.pool.install(|| work(app))).await
    }

    /// Changes the library, and waits a little until that shows in the answers.
    pub async fn changing<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Store) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let outcome = self.computing(|app| change(&app.station.store)).await?;
        self.catch_up(3).await;
        Ok(outcome)
    }

    pub fn stream_permit(&self) -> Result<OwnedSemaphorePermit, Problem> {
        self.streams
            .clone()
            .try_acquire_owned()
            .map_err(|_| Problem::unavailable(format!("{MAX_STREAMS} streams are open, which is the limit")))
    }

    /// Waits a little for the library if the daemon has just started.
    pub async fn library(&self) -> Result<Arc<Library>, Problem> {
        let mut library = self.station.library.subscribe();
        let _ = tokio::time::timeout(Duration::from_secs(10), library.wait_for(Option::is_some)).await;
        let library = library.borrow().clone();
        library.ok_or_else(|| {
            let error = self.station.library_error.lock().clone();
            Problem::unavailable(error.unwrap_or_else(|| "the library is still being learned".into()))
        })
    }

    /// The latest frame that `is_wanted`, waiting for one if need be. A blind camera is an error at once.
    pub async fn live(&self, is_wanted: impl Fn(&Live) -> bool) -> Result<Arc<Live>, Problem> {
        self.library().await?;
        let (mut live, mut camera) = (self.station.live.subscribe(), self.station.camera.subscribe());
        let blindness = async {
            match camera.wait_for(|state| matches!(state, CameraState::Blind(_))).await.as_deref() {
                Ok(CameraState::Blind(reason)) => format!("the camera is blind: {reason}"),
                _ => "the camera is blind".into(),
            }
        };
        let arrival =
            async { live.wait_for(|live| live.as_deref().is_some_and(&is_wanted)).await.ok()?.clone() };
        tokio::select! {
            biased;
            reason = blindness => Err(Problem::unavailable(reason)),
            Some(live) = arrival => Ok(live),
            () = self.station.stopped() => Err(Problem::unavailable("the daemon is stopping")),
            () = tokio::time::sleep(LONGEST_WAIT) => {
                let detail = format!("no such scene came within {} seconds", LONGEST_WAIT.as_secs());
                Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, detail))
            }
        }
    }

    /// Waits a little until a change that a request has made shows in the answers. The tracks need `frames` to follow.
    pub async fn catch_up(&self, frames: u64) {
        self.catch_up_within(Duration::from_secs(3), frames).await;
    }

    pub async fn catch_up_within(&self, patience: Duration, frames: u64) {
        let mut generation = self.station.generation.subscribe();
        let is_current = |seen: &Option<_>| *seen == Some(self.station.store.generation());
        let _ = tokio::time::timeout(patience, generation.wait_for(is_current)).await;
        let enough = self.station.frames_processed() + frames;
        let _ = tokio::time::timeout(
            Duration::from_secs(1),
            self.live(|_| self.station.frames_processed() >= enough),
        )
        .await;
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::camera::Pushed;

    #[test]
    fn a_panic_is_counted_although_its_client_has_hung_up() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let station = Station::new(store, Default::default(), Default::default(), &Pushed::default(), None);
        let app =
            App::new(station.clone(), Guard::new(&Default::default(), ([127, 0, 0, 1], 0).into()), None);
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (go, wait) = crossbeam_channel::bounded(0);
        let work = move |_: &App| -> Result<(), Problem> {
            wait.recv().unwrap();
            panic!("as this test wants")
        };
        assert!(runtime.block_on(async { app.blocking(work).now_or_never() }).is_none());
        go.send(()).unwrap();
        // This waits for the work.
        drop(runtime);
        assert_eq!((station.panics(), station.is_stopping()), (1, false));
    }
}
