//! The live picture: alone, as a stream, or with its masks and its scene in one reply so that they belong together.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use base64::Engine;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::images::{self, Binary};
use super::problem::Problem;
use crate::frame::Rect;
use crate::pipeline::{Live, Scene};

const TABLE_CELL_PX: usize = 4;
const STREAM_PERIOD: Duration = Duration::from_millis(60);

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum PictureKind {
    #[default]
    #[serde(alias = "color")]
    Colour,
    Depth,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    #[serde(default)]
    #[param(inline)]
    kind: PictureKind,
    /// Wait for another frame than this one.
    not_frame: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Picture {
    size_px: [usize; 2],
    /// In base 64.
    jpeg: String,
    /// One for each object of the scene: x, y and length of each run of its pixels.
    masks: Vec<Vec<[usize; 3]>>,
    has_table: bool,
    /// The pixels that lie in the table's plane, as runs that are 4 pixels tall.
    table: Vec<[usize; 3]>,
    /// The corners of the workspace, if one has been drawn.
    workspace_px: Option<Vec<[f32; 2]>>,
    scene: Scene,
}

impl App {
    async fn jpeg(
        &self,
        &Parameters { kind, not_frame }: &Parameters,
    ) -> Result<(Arc<Live>, Bytes), Problem> {
        let live = self.live(|live| Some(live.scene.frame) != not_frame).await?;
        let mut cache = self.pictures[kind as usize].lock().await;
        // Those who waited for the lock take the newest frame, and so share its picture.
        let live = self.station.live.borrow().clone().unwrap_or(live);
        if let Some((_, jpeg)) = cache.as_ref().filter(|(frame, _)| *frame == live.scene.frame) {
            return Ok((live, jpeg.clone()));
        }
        let frame = live.frame.clone();
        let encode = move |_: &App| match kind {
            PictureKind::Colour => images::jpeg(frame.rgb()),
            PictureKind::Depth => images::jpeg(&images::depth_in_colour(&frame)),
        };
        let jpeg = cache.insert((live.scene.frame, self.blocking(encode).await?.into())).1.clone();
        Ok((live, jpeg))
    }
}

/// The scene with its picture and its masks, as the dashboard draws it
#[utoipa::path(get, path = "/picture", tag = "scene", params(Parameters), responses((status = OK, body = Picture)))]
pub(super) async fn get_picture(
    State(app): State<App>,
    Query(parameters): Query<Parameters>,
) -> Result<Json<Picture>, Problem> {
    let (live, jpeg) = app.jpeg(&parameters).await?;
    let Live { scene, frame, segmentation, .. } = &*live;
    let mask_of = |track: u64| {
        live.segment(track)
            .map(|segment| runs(segment.bbox_px, 1, |at| segmentation.labels[at] == segment.label))
    };
    let table = segmentation.surface.map(|surface| {
        runs(frame.bounds(), TABLE_CELL_PX, |at| {
            frame
                .point(at)
                .is_some_and(|point| surface.table.height_m(&point).abs() < 0.003 + 0.005 * point.z)
        })
    });
    Ok(Json(Picture {
        size_px: frame.rgb().size(),
        jpeg: base64::engine::general_purpose::STANDARD.encode(jpeg),
        masks: scene.objects.iter().map(|object| mask_of(object.track).unwrap_or_default()).collect(),
        has_table: table.is_some(),
        table: table.unwrap_or_default(),
        workspace_px: app
            .station
            .segmenter
            .load()
            .outline_for(frame)
            .map(|outline| outline.corners_px.clone()),
        scene: scene.clone(),
    }))
}

/// The latest picture
#[utoipa::path(get, path = "/snapshot", tag = "scene", params(Parameters), responses((status = OK, body = Binary, content_type = "image/jpeg")))]
pub(super) async fn get_snapshot(
    State(app): State<App>,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, Problem> {
    Ok(([(header::CONTENT_TYPE, "image/jpeg")], app.jpeg(&parameters).await?.1))
}

/// The picture as MJPEG, at about 15 frames a second. It waits through a camera's blindness
#[utoipa::path(get, path = "/stream", tag = "scene", params(Parameters), responses((status = OK, body = Binary, content_type = "multipart/x-mixed-replace")))]
pub(super) async fn stream_pictures(
    State(app): State<App>,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, Problem> {
    let (permit, stopped) = (app.stream_permit()?, app.station.stopped());
    app.live(|_| true).await?;
    let parts =
        futures_util::stream::unfold((app, parameters, permit), async |(app, mut parameters, permit)| {
            let jpeg = loop {
                tokio::time::sleep(STREAM_PERIOD).await;
                if let Ok((live, jpeg)) = app.jpeg(&parameters).await {
                    parameters.not_frame = Some(live.scene.frame);
                    break jpeg;
                }
            };
            let head =
                format!("--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n", jpeg.len());
            Some((
                Ok::<_, std::convert::Infallible>([head.as_bytes(), &jpeg, b"\r\n"].concat()),
                (app, parameters, permit),
            ))
        });
    Ok((
        [(header::CONTENT_TYPE, "multipart/x-mixed-replace; boundary=frame")],
        Body::from_stream(parts.take_until(stopped)),
    ))
}

/// x, y and length of each run of cells within `region` whose first pixel `is_set`.
fn runs(region: Rect, cell_px: usize, is_set: impl Fn((usize, usize)) -> bool) -> Vec<[usize; 3]> {
    let mut runs = Vec::<[usize; 3]>::new();
    for (x, y) in region
        .rows()
        .step_by(cell_px)
        .flat_map(|y| region.columns().step_by(cell_px).map(move |x| (x, y)))
        .filter(|&at| is_set(at))
    {
        match runs.last_mut() {
            Some([start, row, length]) if *row == y && *start + *length == x => *length += cell_px,
            _ => runs.push([x, y, cell_px]),
        }
    }
    runs
}
