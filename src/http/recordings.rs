//! Recordings that the daemon makes in its data folder, and the stream from which a command makes its own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::images::Binary;
use super::page::{Page, Paging};
use super::problem::Problem;
use super::{App, body, stopped};
use crate::camera::wire::{Counters, Report};
use crate::camera::{Blind, Camera};
use crate::capture::{State as JobState, Tally, record};
use crate::pipeline::{Station, Tap};
use crate::progress::Progress;

/// An hour.
const MOST_FRAMES: u64 = 108_000;
const JOBS_KEPT: usize = 100;

/// Newest first.
pub(super) type Jobs = Mutex<VecDeque<Arc<Job>>>;

pub(super) struct Job {
    id: Uuid,
    station: Arc<Station>,
    wanted: u64,
    tally: Tally,
    is_cancelled: AtomicBool,
    /// `None` while it runs.
    outcome: tokio::sync::watch::Sender<Option<Result<(), String>>>,
}

impl Progress for Job {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst) || self.station.is_stopping()
    }
}

impl Job {
    fn folder(&self) -> std::path::PathBuf {
        self.station.store.root().join("recordings").join(self.id.to_string())
    }

    fn describe(&self) -> Recording {
        let frames = self.tally.frames.load(Ordering::Relaxed);
        let (state, reason) = match self.outcome.borrow().clone() {
            None => (JobState::Running, None),
            Some(Ok(())) if frames < self.wanted => (JobState::Cancelled, None),
            Some(Ok(())) => (JobState::Done, None),
            Some(Err(reason)) => (JobState::Failed, Some(reason)),
        };
        let (folder, dropped) =
            (self.folder().to_string_lossy().into(), self.tally.dropped.load(Ordering::Relaxed));
        Recording { id: self.id, state, reason, folder, frames, frames_wanted: self.wanted, dropped }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Recording {
    id: Uuid,
    state: JobState,
    reason: Option<String>,
    folder: String,
    frames: u64,
    frames_wanted: u64,
    /// Frames that the camera took and that are not in it.
    dropped: u64,
}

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
    let mut jobs = app.recordings.lock();
    if jobs.front().is_some_and(|job| job.outcome.borrow().is_none()) {
        return Err(Problem::new(StatusCode::CONFLICT, "a recording is already running"));
    }
    let (tally, is_cancelled, outcome) = Default::default();
    let job = Arc::new(Job {
        id: Uuid::new_v4(),
        station: app.station.clone(),
        wanted: frames,
        tally,
        is_cancelled,
        outcome,
    });
    jobs.push_front(job.clone());
    jobs.truncate(JOBS_KEPT);
    let description = job.describe();
    let (app, running) = (app.clone(), job.clone());
    let record = move |app: &App| {
        record(&mut Tap::new(&app.station), &running.folder(), Some(frames), &running.tally, &*running)
            .map_err(Problem::unavailable)
    };
    tokio::spawn(async move {
        job.outcome.send_replace(Some(app.blocking(record).await.map_err(|problem| problem.detail)))
    });
    Ok((StatusCode::ACCEPTED, Json(description)))
}

/// List the recordings since the daemon started
#[utoipa::path(get, path = "/recordings", tag = "recording", params(Paging), responses((status = OK, body = Recordings)))]
pub(super) async fn list_recordings(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Recordings>, Problem> {
    let (recordings, page) = paging.cut(app.recordings.lock().iter().map(|job| job.describe()))?;
    Ok(Json(Recordings { recordings, page }))
}

fn find(app: &App, id: Uuid) -> Result<Arc<Job>, Problem> {
    app.recordings
        .lock()
        .iter()
        .find(|job| job.id == id)
        .cloned()
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format!("there is no recording {id}")))
}

/// How far a recording has come
#[utoipa::path(get, path = "/recordings/{id}", tag = "recording", responses((status = OK, body = Recording)))]
pub(super) async fn get_recording(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<Json<Recording>, Problem> {
    Ok(Json(find(&app, id)?.describe()))
}

/// End a recording. What has been written stays
#[utoipa::path(post, path = "/recordings/{id}/cancel", tag = "recording", responses((status = OK, body = Recording)))]
pub(super) async fn cancel_recording(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<Json<Recording>, Problem> {
    let job = find(&app, id)?;
    job.is_cancelled.store(true, Ordering::SeqCst);
    let _ = job.outcome.subscribe().wait_for(Option::is_some).await;
    Ok(Json(job.describe()))
}

/// Every frame, raw, as a driver would send it
#[utoipa::path(get, path = "/camera/frames", tag = "recording", responses((status = OK, body = Binary, content_type = "application/octet-stream")))]
pub(super) async fn stream_frames(
    State(app): State<App>,
) -> Result<impl axum::response::IntoResponse, Problem> {
    let permit = app
        .frame_streams
        .clone()
        .try_acquire_owned()
        .map_err(|_| Problem::unavailable("too many streams of frames are open"))?;
    let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
    let mut tap = Tap::new(&app.station);
    tokio::task::spawn_blocking(move || {
        let (_permit, mut lost_before) = (permit, tap.health().frames_lost);
        while !sender.is_closed() {
            let report = match tap.next_frame() {
                Ok(None) => continue,
                Ok(Some(frame)) => {
                    let lost = tap.health().frames_lost;
                    Report::Frame(
                        frame,
                        Counters {
                            lost: lost - std::mem::replace(&mut lost_before, lost),
                            ..Counters::default()
                        },
                    )
                }
                Err(Blind(reason)) => Report::Fault(reason),
            };
            let mut bytes = Vec::new();
            let _ = sender.blocking_send(report.write(&mut bytes).map(|()| bytes));
        }
    });
    let reports = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context))
        .take_until(stopped(app.station));
    Ok(([(axum::http::header::CONTENT_TYPE, "application/octet-stream")], Body::from_stream(reports)))
}
