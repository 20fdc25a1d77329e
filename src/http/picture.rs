//! The live picture with its masks and its scene, in one reply so that they belong together.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use base64::Engine;
use serde::{Deserialize, Serialize};

use super::App;
use super::problem::Problem;
use crate::frame::RgbImage;
use crate::pipeline::{Live, Scene};
use crate::segment::{Segment, Segmentation};

/// The latest reply and its frame. However many watch, a frame is encoded once, and never if none does.
pub(super) type Cache = tokio::sync::Mutex<Option<(u64, Bytes)>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    /// Waits for another frame than this one.
    not_frame: Option<u64>,
}

#[derive(Serialize)]
struct Picture<'a> {
    size_px: [usize; 2],
    /// In base 64.
    jpeg: String,
    /// One for each object of the scene: x, y and length of each run of its pixels.
    masks: Vec<Vec<[usize; 3]>>,
    has_table: bool,
    scene: &'a Scene,
}

pub(super) async fn get(
    State(app): State<App>,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, Problem> {
    let live = app.live(|live| Some(live.scene.frame) != parameters.not_frame).await?;
    let mut cache = app.pictures.lock().await;
    let body = match &*cache {
        Some((frame, body)) if *frame >= live.scene.frame => body.clone(),
        _ => cache
            .insert((live.scene.frame, app.blocking(move |app| app.pool.install(|| encode(&live))).await?))
            .1
            .clone(),
    };
    Ok(([(header::CONTENT_TYPE, "application/json")], body))
}

fn encode(live: &Arc<Live>) -> Result<Bytes, Problem> {
    let Live { scene, frame, segmentation } = &**live;
    let segment_of = |label: u16| segmentation.segments.iter().find(|segment| segment.label == label);
    let masks = scene.objects.iter().map(|object| {
        object.label.and_then(segment_of).map_or(Vec::new(), |segment| runs(segmentation, segment))
    });
    let picture = Picture {
        size_px: frame.rgb().size(),
        jpeg: base64::engine::general_purpose::STANDARD.encode(jpeg(frame.rgb())?),
        masks: masks.collect(),
        has_table: segmentation.surface.is_some(),
        scene,
    };
    serde_json::to_vec(&picture).map(Bytes::from).map_err(Problem::unavailable)
}

fn jpeg(rgb: &RgbImage) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut bytes, 85);
    encoder
        .encode(
            rgb.pixels().as_flattened(),
            rgb.width() as u16,
            rgb.height() as u16,
            jpeg_encoder::ColorType::Rgb,
        )
        .map_err(Problem::unavailable)?;
    Ok(bytes)
}

fn runs(segmentation: &Segmentation, segment: &Segment) -> Vec<[usize; 3]> {
    let mut runs = Vec::new();
    for y in segment.bbox_px.rows() {
        let mut x = segment.bbox_px.x;
        for run in segmentation.labels.row(y)[segment.bbox_px.columns()].chunk_by(u16::eq) {
            runs.extend((run[0] == segment.label).then_some([x, y, run.len()]));
            x += run.len();
        }
    }
    runs
}
