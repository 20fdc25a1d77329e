//! Recordings that the daemon makes in its data folder, and the stream from which a command makes its own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::problem::Problem;
use super::{App, body, stopped};
use crate::camera::wire::{Counters, Report};
use crate::camera::{Blind, Camera};
use crate::capture::{Tally, record};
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

    fn describe(&self) -> Value {
        let (state, reason) = match self.outcome.borrow().clone() {
            None => ("running", None),
            Some(Ok(())) if self.tally.frames.load(Ordering::Relaxed) < self.wanted => ("cancelled", None),
            Some(Ok(())) => ("done", None),
            Some(Err(reason)) => ("failed", Some(reason)),
        };
        json!({
            "id": self.id, "state": state, "reason": reason, "folder": self.folder().to_string_lossy(),
            "frames": self.tally.frames, "frames_wanted": self.wanted, "dropped": self.tally.dropped,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    frames: u64,
}

pub(super) async fn start(
    State(app): State<App>,
    body::Body(Request { frames }): body::Body<Request>,
) -> Result<(StatusCode, Json<Value>), Problem> {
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
    tokio::task::spawn_blocking(move || {
        let outcome = record(&mut Tap::new(&job.station), &job.folder(), Some(frames), &job.tally, &*job);
        job.outcome.send_replace(Some(outcome.map_err(|error| error.to_string())));
    });
    Ok((StatusCode::ACCEPTED, Json(description)))
}

pub(super) async fn list(State(app): State<App>) -> Json<Value> {
    Json(json!({"recordings": app.recordings.lock().iter().map(|job| job.describe()).collect::<Vec<_>>()}))
}

fn find(app: &App, id: Uuid) -> Result<Arc<Job>, Problem> {
    app.recordings
        .lock()
        .iter()
        .find(|job| job.id == id)
        .cloned()
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format!("there is no recording {id}")))
}

pub(super) async fn get(State(app): State<App>, Path(id): Path<Uuid>) -> Result<Json<Value>, Problem> {
    Ok(Json(find(&app, id)?.describe()))
}

/// What has been written stays.
pub(super) async fn cancel(State(app): State<App>, Path(id): Path<Uuid>) -> Result<Json<Value>, Problem> {
    let job = find(&app, id)?;
    job.is_cancelled.store(true, Ordering::SeqCst);
    let _ = job.outcome.subscribe().wait_for(Option::is_some).await;
    Ok(Json(job.describe()))
}

/// Every frame, as a driver would send it.
pub(super) async fn stream(State(app): State<App>) -> Result<Body, Problem> {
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
    Ok(Body::from_stream(
        futures_util::stream::poll_fn(move |context| receiver.poll_recv(context))
            .take_until(stopped(app.station)),
    ))
}
