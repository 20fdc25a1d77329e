//! Captures as jobs. One runs at a time.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use base64::Engine;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::App;
use super::body::Body;
use super::images::{self, Binary};
use super::page::{Page, Paging};
use super::problem::Problem;
use crate::camera::Camera;
use crate::capture::{self, Bench, CaptureError, Job, Order, Preview, Report, Request};
use crate::formats::png;
use crate::name::Name;
use crate::pipeline::Tap;

impl From<CaptureError> for Problem {
    fn from(error: CaptureError) -> Self {
        match error {
            CaptureError::Motion(error) => error.into(),
            CaptureError::Library(error) => error.into(),
            error => Self::conflict(error),
        }
    }
}

/// Start a capture, or go on with an unfinished one of this name
#[utoipa::path(post, path = "/captures", tag = "capture", request_body = Request, responses((status = ACCEPTED, body = Report)))]
pub(super) async fn start_capture(
    State(app): State<App>,
    Body(request): Body<Request>,
) -> Result<(StatusCode, Json<Report>), Problem> {
    let job = app.captures.add(Job::new(request).map_err(Problem::bad_request)?)?;
    let report = job.report();
    tokio::spawn(run(app, job));
    Ok((StatusCode::ACCEPTED, Json(report)))
}

/// A job is done only once the scene can name its object.
async fn run(app: App, job: Arc<Job>) {
    let running = job.clone();
    let capture = move |App { station, .. }: &App| {
        let (mut camera, segment) = (Tap::new(station), station.segmenter.load().settings().clone());
        let bench = Bench {
            store: &station.store,
            camera: &mut camera,
            drive: station.turntable.as_deref(),
            segment: &segment,
        };
        // A pool of its own, since a capture mostly waits.
        Ok(crate::pipeline::background_pool("capture", 3)
            .install(|| capture::capture(&running, bench, &|| station.is_stopping())))
    };
    let outcome = app
        .blocking(capture)
        .await
        .unwrap_or(Err(CaptureError::Request("the capture failed; the log says why")));
    if let Some(object) = job.report().object {
        app.catch_up_within(Duration::from_secs(60), 3).await;
        let library = app.station.library.borrow().clone();
        let compare = move |app: &App| {
            Ok(library.map(|library| library.lookalikes(&app.station.store, object.id)).unwrap_or_default())
        };
        let lookalikes = app.computing(compare).await.unwrap_or_default();
        job.update(|report| report.lookalikes = lookalikes.iter().map(|other| other.name.clone()).collect());
    }
    job.end(outcome);
}

/// A capture that was cut short. Capturing its name again goes on with it.
#[derive(Serialize, ToSchema)]
pub(super) struct UnfinishedCapture {
    name: Name,
    category: Option<Name>,
    side: Option<Name>,
    views: usize,
    views_wanted: usize,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Captures {
    /// Those since the daemon started, newest first.
    captures: Vec<Report>,
    unfinished: Vec<UnfinishedCapture>,
    #[serde(flatten)]
    page: Page,
}

/// List the captures
#[utoipa::path(get, path = "/captures", tag = "capture", params(Paging), responses((status = OK, body = Captures)))]
pub(super) async fn list_captures(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Captures>, Problem> {
    let reports: Vec<Report> = app.captures.all().iter().map(|job| job.report()).collect();
    let running = reports.first().filter(|report| !report.state.is_over()).map(|report| report.name.clone());
    let drafts = app
        .blocking(|app| Ok(app.station.store.drafts()))
        .await?
        .into_iter()
        .filter(|pass| Some(&pass.name) != running.as_ref());
    let unfinished = drafts.map(|pass| UnfinishedCapture {
        views: pass.shots.len(),
        views_wanted: pass.views_wanted,
        name: pass.name,
        category: pass.category,
        side: pass.side,
    });
    let (captures, page) = paging.cut(reports.into_iter())?;
    Ok(Json(Captures { captures, unfinished: unfinished.collect(), page }))
}

/// How far a capture has come
#[utoipa::path(get, path = "/captures/{id}", tag = "capture", responses((status = OK, body = Report)))]
pub(super) async fn get_capture(
    State(app): State<App>,
    Path(id): Path<Uuid>,
) -> Result<Json<Report>, Problem> {
    Ok(Json(app.captures.find(id)?.report()))
}

/// Pause, resume, finish or cancel a capture
///
/// `cancel` answers once it has stopped. Its views stay, so that it can be resumed.
#[utoipa::path(post, path = "/captures/{id}/{order}", tag = "capture", params(("id" = Uuid, Path), ("order" = inline(Order), Path)), responses((status = OK, body = Report)))]
pub(super) async fn steer_capture(
    State(app): State<App>,
    Path((id, order)): Path<(Uuid, Order)>,
) -> Result<Json<Report>, Problem> {
    let job = app.captures.find(id)?;
    job.give(order);
    while order == Order::Cancel && !job.report().state.is_over() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(Json(job.report()))
}

/// One view of a capture, counted from 0, with its mask outlined
#[utoipa::path(get, path = "/captures/{id}/views/{view}", tag = "capture", responses((status = OK, body = Binary, content_type = "image/png")))]
pub(super) async fn get_capture_view(
    State(app): State<App>,
    Path((id, view)): Path<(Uuid, usize)>,
) -> Result<impl IntoResponse, Problem> {
    let job = app.captures.find(id)?;
    app.blocking(move |_| {
        let read = || job.pass().and_then(|pass| pass.read_frame(pass.shots.get(view)?).ok());
        // Its folder moves when the capture ends.
        let (frame, mask) = read()
            .or_else(|| {
                std::thread::sleep(Duration::from_millis(100));
                read()
            })
            .ok_or_else(|| Problem::not_found(format!("the capture has no view {view}")))?;
        Ok(images::png(png::encode_rgb(&capture::tile(&frame, &mask))))
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub(super) struct CapturePreview {
    #[serde(flatten)]
    preview: Preview,
    /// The object with its mask outlined: a PNG in base 64.
    png: Option<String>,
}

/// What a capture would cut out now
#[utoipa::path(get, path = "/captures/preview", tag = "capture", responses((status = OK, body = CapturePreview)))]
pub(super) async fn preview_capture(State(app): State<App>) -> Result<Json<CapturePreview>, Problem> {
    let live = app.live(|_| true).await?;
    app.computing(move |App { station, .. }| {
        let preview = Preview::of(&live.frame, station.segmenter.load().settings(), &station.store);
        let png = preview.mask.as_ref().map(|mask| {
            base64::engine::general_purpose::STANDARD
                .encode(png::encode_rgb(&capture::tile(&live.frame, mask)))
        });
        Ok(Json(CapturePreview { preview, png }))
    })
    .await
}

/// Keep a picture of the empty platter, for the masks of dark and shiny objects
#[utoipa::path(post, path = "/captures/empty-platter", tag = "capture", responses((status = NO_CONTENT)))]
pub(super) async fn keep_empty_platter(State(app): State<App>) -> Result<StatusCode, Problem> {
    app.blocking(|App { station, .. }| {
        let camera: &mut dyn Camera = &mut Tap::new(station);
        capture::keep_empty_platter(camera, station.segmenter.load().settings(), &station.store)?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
