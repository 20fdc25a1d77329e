//! The HTTP API and the dashboard. `docs/api.md` describes the routes.

mod access;
mod app;
mod body;
mod captures;
mod connections;
mod dashboard;
mod events;
mod fleet;
mod guard;
mod images;
mod model;
mod objects;
mod packs;
mod page;
mod picture;
mod problem;
mod recordings;
mod review;
mod routes;
mod scene;
mod sightings;
mod status;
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

/// A 4K frame as uncompressed PNG is 41 MB.
const MAX_UPLOAD_BYTES: usize = 64 << 20;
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
        let server = tokio::spawn(connections::accept(
            tokio::net::TcpListener::from_std(listener)?,
            routes::router(app),
            station.clone(),
        ));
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
