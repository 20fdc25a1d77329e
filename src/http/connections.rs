//! Accepts connections, and bounds what any client can hold.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::panics;
use crate::pipeline::Station;

/// Well below the usual limit of 1,024 open files. More wait in the kernel's queue.
const MAX_CONNECTIONS: u32 = 600;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For the head of a request, and so for a connection that idles between two.
const HEAD_TIME: Duration = Duration::from_secs(20);
/// A client that takes no data for this long is dropped.
const DEAF_TIME: Duration = Duration::from_secs(60);
const SEND_BUFFER_BYTES: usize = 256 << 10;

/// Returns once the station is stopping and the open requests have been answered.
pub(super) async fn accept(mut listener: TcpListener, router: Router, station: Arc<Station>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    loop {
        let next = async {
            (places.clone().acquire_owned().await, axum::serve::Listener::accept(&mut listener).await.0)
        };
        let (place, stream) = tokio::select! {
            next = next => next,
            () = station.stopped() => break,
        };
        let socket = socket2::SockRef::from(&stream);
        let _ = (
            stream.set_nodelay(true),
            socket.set_tcp_user_timeout(Some(DEAF_TIME)),
            socket.set_send_buffer_size(SEND_BUFFER_BYTES),
        );
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
        let connection =
            builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        let (station, stopping) = (station.clone(), station.stopped());
        let serve = async move {
            let (_place, mut connection) = (place, std::pin::pin!(connection));
            tokio::select! {
                _ = &mut connection => return,
                () = stopping => connection.as_mut().graceful_shutdown(),
            }
            let _ = connection.await;
        };
        // A streamed body is made here, after its handler has returned.
        tokio::spawn(async move { panics::contain(&station, serve).await });
    }
    drop(listener);
    let _ = places.acquire_many(MAX_CONNECTIONS).await;
}
