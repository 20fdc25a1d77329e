//! Recordings that the daemon makes in its data folder, and the stream from which a command makes its own.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use utoipa::ToSchema;
use uuid::Uuid;

use super::images::Binary;
use super::jobs::Job;
use super::page::{Page, Paging};
use super::problem::Problem;
use super::recorder::{Recorder, Recording};
use super::{App, body};
use crate::camera::wire::{Counters, Report};
use crate::camera::{Blind, Camera};
use crate::pipeline::Tap;

/// An hour.
const MOST_FRAMES: u64 = 108_000;

#[derive(Serialize, ToSchema)]
pub(super) struct Recordings {
    recordings: Vec<Recording>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = RecordingRequest)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    frames: u64,
}

/// Start a recording in the data folder
#[utoipa::path(post, path = "/recordings", tag = "recording", request_body = Request, responses((status = ACCEPTED, body = Recording)))]
pub(super) async fn start_recording(
    State(app): State<App>,
    body::Body(Request { frames }): body::Body<Request>,
) -> Result<(StatusCode, Json<Recording>), Problem> {
    if !(1..=MOST_FRAMES).contains(&frames) {
        return Err(Problem::bad_request(format!("frames has to be from 1 to {MOST_FRAMES}")));
    }
    let job = app.recordings.add(Recorder::new(app.station.clone(), frames))?;
    let description = job.describe();
    tokio::task::spawn_blocking(move || job.run());
    Ok((StatusCode::ACCEPTED, Json(description)))
}

/// List the recordings since the daemon started
#[utoipa::path(get, path = "/recordings", tag = "recording", params(Paging), responses((status = OK, body = Recordings)))]
pub(super) async fn list_recordings(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Recordings>, Problem> {
    let (recordings, page) = paging.cut(app.recordings.all().iter().map(|job| job.describe()))?;
    Ok(Json(Recordings { recordings, page }))
}

/// How far a recording has come
#[utoipa::path(get, path = "/recordings/{id}", tag = "recording", responses((status = OK, body = Recording)))]
pub(super) async fn get_recording(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<Json<Recording>, Problem> {
    Ok(Json(app.recordings.find(id)?.describe()))
}

/// End a recording. What has been written stays
#[utoipa::path(post, path = "/recordings/{id}/cancel", tag = "recording", responses((status = OK, body = Recording)))]
pub(super) async fn cancel_recording(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<Json<Recording>, Problem> {
    let job = app.recordings.find(id)?;
    job.cancel().await;
    Ok(Json(job.describe()))
}

/// Delete a recording for good. One that is running has to be cancelled first
#[utoipa::path(delete, path = "/recordings/{id}", tag = "recording", responses((status = NO_CONTENT)))]
pub(super) async fn delete_recording(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode, Problem> {
    let job = app.recordings.find(id)?;
    if !job.is_over() {
        return Err(Problem::conflict("the recording is still running; cancel it first"));
    }
    app.blocking(move |app| match std::fs::remove_dir_all(job.folder()) {
        // One that got no frame has no folder.
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(Problem::internal(format!("{}: {error}", job.folder().display())))
        }
        _ => {
            app.recordings.forget(id);
            Ok(StatusCode::NO_CONTENT)
        }
    })
    .await
}

/// Every frame, raw, as a driver would send it
#[utoipa::path(get, path = "/camera/frames", tag = "recording", responses((status = OK, body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn stream_frames(State(app): State<App>) -> Result<impl IntoResponse, Problem> {
    let permit = app
        .frame_streams
        .clone()
        .try_acquire_owned()
        .map_err(|_| Problem::unavailable("too many streams of frames are open"))?;
    let (sender, mut receiver) = mpsc::channel(1);
    let (tap, stopped) = (Tap::new(&app.station), app.station.stopped());
    tokio::task::spawn_blocking(move || {
        let _permit = permit;
        app.station.contain(|| relay(tap, &sender))
    });
    let reports =
        futures_util::stream::poll_fn(move |context| receiver.poll_recv(context)).take_until(stopped);
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], Body::from_stream(reports)))
}

/// Sends frames and faults until the client has gone.
fn relay(mut tap: Tap, client: &mpsc::Sender<std::io::Result<Vec<u8>>>) {
    let mut lost_before = tap.health().frames_lost;
    while !client.is_closed() {
        let report = match tap.next_frame() {
            Ok(None) => continue,
            Ok(Some(frame)) => {
                let lost_so_far = tap.health().frames_lost;
                let lost = lost_so_far - std::mem::replace(&mut lost_before, lost_so_far);
                Report::Frame(frame, Counters { lost, ..Counters::default() })
            }
            Err(Blind(reason)) => Report::Fault(reason),
        };
        let mut bytes = Vec::new();
        let _ = client.blocking_send(report.write(&mut bytes).map(|()| bytes));
    }
}
