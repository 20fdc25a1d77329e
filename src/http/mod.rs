//! The HTTP API and the dashboard. `docs/api.md` describes the routes.

mod access;
mod app;
mod body;
mod captures;
mod connections;
mod dashboard;
mod download;
mod events;
mod fleet;
mod guard;
mod images;
mod jobs;
mod lessons;
mod metrics;
mod model;
mod naming;
mod objects;
mod packs;
mod page;
mod panics;
mod picture;
mod problem;
mod recorder;
mod recordings;
mod review;
mod routes;
mod scene;
mod sightings;
mod status;
mod time;
mod tracks;
mod turntable;
mod upload;
mod workspace;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};

pub use access::Settings;

use crate::fleet::Fleet;
use crate::pipeline::Station;
use app::App;

/// After a signal, open requests get this long to finish.
const GRACE: Duration = Duration::from_secs(2);

/// Serves until SIGTERM or SIGINT comes, or the station stops. `on_ready` is called once signals are caught.
pub fn serve(
    station: &Arc<Station>,
    listener: TcpListener,
    settings: &Settings,
    fleet: Option<Arc<Fleet>>,
    on_ready: impl FnOnce(),
) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("http")
        // However many clients there are, the frame loop comes first.
        .on_thread_start(|| _ = rustix::process::setpriority_process(None, 5))
        .enable_all()
        .build()?;
    let app = App::new(station.clone(), guard::Guard::new(settings, listener.local_addr()?), fleet);
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut hangup =
            signal(if crate::hangup::is_ignored() { SignalKind::terminate() } else { SignalKind::hangup() })?;
        listener.set_nonblocking(true)?;
        let mut server = tokio::spawn(connections::accept(
            tokio::net::TcpListener::from_std(listener)?,
            routes::router(app),
            station.clone(),
        ));
        on_ready();
        tokio::spawn(report_to_systemd(station.clone()));
        let ended = tokio::select! {
            _ = terminate.recv() => None,
            _ = interrupt.recv() => None,
            _ = hangup.recv() => None,
            () = station.stopped() => None,
            // After a panic, the watchdog would go on being fed although nobody can connect.
            outcome = &mut server => Some(outcome),
        };
        tracing::info!("stopping");
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
        station.stop();
        match ended {
            Some(outcome) => outcome?,
            None => _ = tokio::time::timeout(GRACE, server).await,
        }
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
