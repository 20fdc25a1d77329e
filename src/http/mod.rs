//! The HTTP API and the dashboard. `docs/api.md` describes the routes.

mod background;
mod body;
mod classify;
mod dashboard;
mod events;
mod guard;
mod objects;
mod picture;
mod problem;
mod recordings;
mod scene;
mod status;
mod turntable;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use axum::serve::ListenerExt;
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

use crate::library::Library;
use crate::pipeline::Station;
use problem::Problem;

/// A 4K frame as uncompressed PNG is 41 MB.
const MAX_UPLOAD_BYTES: usize = 64 << 20;
/// Requests whose upload is being read or worked on. The rest wait their turn.
const MAX_UPLOADS: usize = 4;
const MAX_STREAMS: usize = 256;
const MAX_FRAME_STREAMS: usize = 4;
/// After a signal, open requests get this long to finish.
const GRACE: Duration = Duration::from_secs(2);

/// What every handler has.
#[derive(Clone)]
struct App {
    station: Arc<Station>,
    uploads: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    /// Keeps the work of requests out of the frame loop's threads.
    pool: Arc<rayon::ThreadPool>,
    pictures: Arc<picture::Cache>,
    frame_streams: Arc<Semaphore>,
    recordings: Arc<recordings::Jobs>,
}

impl App {
    /// Runs work that computes or touches the disk.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let app = self.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&app)).await;
        outcome.unwrap_or_else(|_| {
            Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the request failed; the log says why"))
        })
    }

    /// Waits a little for the library if the daemon has just started.
    async fn library(&self) -> Result<Arc<Library>, Problem> {
        let mut library = self.station.library.subscribe();
        let _ = tokio::time::timeout(Duration::from_secs(10), library.wait_for(Option::is_some)).await;
        let library = library.borrow().clone();
        library.ok_or_else(|| {
            let error = self.station.library_error.lock().clone();
            Problem::unavailable(error.unwrap_or_else(|| "the library is still being learned".into()))
        })
    }

    /// Waits a little until a change that a request has made shows in the answers.
    /// The tracks need `frames` to follow.
    async fn catch_up(&self, frames: u64) {
        let mut generation = self.station.generation.subscribe();
        let is_current = |seen: &Option<_>| *seen == Some(self.station.store.generation());
        let _ = tokio::time::timeout(Duration::from_secs(3), generation.wait_for(is_current)).await;
        let enough = self.station.frames_processed() + frames;
        let _ = tokio::time::timeout(
            Duration::from_secs(1),
            self.live(|_| self.station.frames_processed() >= enough),
        )
        .await;
    }
}

fn router(app: App) -> Router {
    let api = Router::new()
        .route("/status", get(status::get))
        .route("/scene", get(scene::get))
        .route("/picture", get(picture::get))
        .route("/events", get(events::stream))
        .route("/classify", post(classify::post))
        .route("/objects", get(objects::list))
        .route("/objects/{id}", get(objects::get).patch(objects::patch).delete(objects::delete))
        .route("/camera/frames", get(recordings::stream))
        .route("/recordings", get(recordings::list).post(recordings::start))
        .route("/recordings/{id}", get(recordings::get))
        .route("/recordings/{id}/cancel", post(recordings::cancel))
        .route("/turntable", get(turntable::get))
        .route("/turntable/move", post(turntable::turn))
        .route("/turntable/stop", post(turntable::stop))
        .route("/turntable/confirm", post(turntable::confirm))
        .route("/turntable/calibrate", post(turntable::calibrate))
        .route("/background", put(background::put).delete(background::delete));
    Router::new()
        .nest("/api/v1", api)
        .route("/healthz", get(status::health))
        .merge(dashboard::routes())
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES))
        .layer(axum::middleware::from_fn(guard::require_own_origin))
        .layer(axum::middleware::map_response(problem::for_every_error))
        .layer(axum::middleware::map_response(guard::add_headers))
        .with_state(app)
}

/// Serves until SIGTERM or SIGINT comes, or the station stops. `on_ready` is called once signals are caught.
pub fn serve(station: &Arc<Station>, listener: TcpListener, on_ready: impl FnOnce()) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("http")
        .enable_all()
        .build()?;
    let app = App {
        station: station.clone(),
        uploads: Arc::new(Semaphore::new(MAX_UPLOADS)),
        streams: Arc::new(Semaphore::new(MAX_STREAMS)),
        pool: Arc::new(crate::pipeline::background_pool("request", 3)),
        pictures: Arc::default(),
        frame_streams: Arc::new(Semaphore::new(MAX_FRAME_STREAMS)),
        recordings: Arc::default(),
    };
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut hangup =
            signal(if crate::hangup::is_ignored() { SignalKind::terminate() } else { SignalKind::hangup() })?;
        listener.set_nonblocking(true)?;
        let router = router(app);
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        let server = axum::serve(listener, router).with_graceful_shutdown(stopped(station.clone()));
        let server = tokio::spawn(server.into_future());
        on_ready();
        tokio::spawn(report_to_systemd(station.clone()));
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
            () = stopped(station.clone()) => {}
        }
        tracing::info!("stopping");
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
        station.stop();
        let _ = tokio::time::timeout(GRACE, server).await;
        Ok(())
    });
    runtime.shutdown_timeout(GRACE);
    outcome
}

/// Says that the API listens, camera or not, and then that the frame loop lives.
async fn report_to_systemd(station: Arc<Station>) {
    let _ = sd_notify::notify(&[NotifyState::Ready]);
    while let Some(period) = sd_notify::watchdog_enabled() {
        if !station.is_stalled() {
            let _ = sd_notify::notify(&[NotifyState::Watchdog]);
        }
        tokio::time::sleep(period / 2).await;
    }
}

async fn stopped(station: Arc<Station>) {
    let _ = station.stopping.subscribe().wait_for(|&is_stopping| is_stopping).await;
}
