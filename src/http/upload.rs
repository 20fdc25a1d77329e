//! Frames that clients send: to be classified, or as the next frame of the `push` source.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::multipart::MultipartError;
use axum::extract::{Multipart, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::problem::Problem;
use crate::formats::{Fault, lens, recording};
use crate::frame::Frame;
use crate::pipeline::{Answer, Scene, classify_frame_with};

/// A 4K frame as uncompressed PNG is 41 MB.
pub(super) const MAX_BYTES: usize = 64 << 20;
const PARTS: [&str; 3] = ["rgb", "depth", "camera"];
const UPLOAD_TIME: Duration = Duration::from_secs(20);

/// One frame.
#[derive(ToSchema)]
struct Upload {
    /// PNG or JPEG, or three raw bytes for each pixel.
    #[schema(value_type = String, format = Binary)]
    rgb: Bytes,
    /// A 16-bit PNG, or two raw little-endian bytes for each pixel.
    #[schema(value_type = String, format = Binary)]
    depth: Bytes,
    /// JSON with fx, fy, cx, cy and depth_unit_m; for raw images, width and height too.
    #[schema(value_type = String)]
    camera: Bytes,
}

/// Recognise every object in one frame
#[utoipa::path(post, path = "/classify", tag = "scene",
    params(
        ("min_confidence" = Option<f32>, Query, description = "Give a name exactly when it is at least this sure"),
        ("among" = Option<Vec<String>>, Query, description = "Only these objects can be there; once for each")),
    request_body(content = Upload, content_type = "multipart/form-data"), responses((status = OK, body = Answer)))]
pub(super) async fn classify(
    State(app): State<App>,
    Query(query): Query<Vec<(String, String)>>,
    form: Multipart,
) -> Result<Json<Answer>, Problem> {
    let library = app.library_for(&query).await;
    // A client that is still sending would see a broken connection, and not what is wrong.
    let (upload, turn) = app.receive(Upload::read(form)).await?;
    let library = library?;
    app.computing(move |app| {
        let (_turn, mut segmenter) = (turn, crate::segment::Segmenter::clone(&app.station.segmenter.load()));
        // The workspace was drawn for the daemon's own picture.
        segmenter.set_outline(None);
        Ok(Json(classify_frame_with(
            &upload.decode(lens::SEEN_M)?,
            &segmenter,
            &library,
            app.station.assistant(),
        )))
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct Push {
    /// Answer with the scene once this frame has been through the loop.
    #[serde(default)]
    wait: bool,
}

/// Hand in the next frame of the `push` source
#[utoipa::path(post, path = "/frames", tag = "scene", params(Push), request_body(content = Upload, content_type = "multipart/form-data"),
    responses((status = NO_CONTENT, description = "It is on its way"), (status = OK, body = Scene)))]
pub(super) async fn push(
    State(app): State<App>,
    Query(Push { wait }): Query<Push>,
    form: Multipart,
) -> Result<Response, Problem> {
    let (upload, turn) = app.receive(Upload::read(form)).await?;
    let inlet = app.station.inlet.clone().ok_or_else(|| {
        Problem::conflict("the daemon has a camera of its own; `serve --source push` takes frames")
    })?;
    let mut live = app.station.live.subscribe();
    let hand_in = move |_: &App| {
        let (_turn, frame) = (turn, upload.decode(lens::POSSIBLE_M)?);
        let time = frame.time;
        inlet
            .send_timeout(frame, Duration::from_secs(2))
            .map(|()| time)
            .map_err(|_| Problem::unavailable("the frame loop does not take frames"))
    };
    let time = app.computing(hand_in).await?;
    if !wait {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let arrival = live.wait_for(|live| live.as_ref().is_some_and(|live| live.scene.time >= time));
    let live =
        tokio::time::timeout(Duration::from_secs(5), arrival).await.ok().and_then(|live| live.ok()?.clone());
    Ok(Json(
        live.ok_or_else(|| {
            Problem::unavailable("the frame was not processed; the library may still be loading")
        })?
        .scene
        .clone(),
    )
    .into_response())
}

impl App {
    /// Reads a large body once it is its turn. The turn lasts until the permit is dropped.
    pub(super) async fn receive<T>(
        &self,
        read: impl Future<Output = Result<T, Problem>>,
    ) -> Result<(T, OwnedSemaphorePermit), Problem> {
        let _place = self
            .upload_queue
            .try_acquire()
            .map_err(|_| Problem::unavailable("too many uploads are waiting; try again"))?;
        let turn = self.uploads.clone().acquire_owned().await.map_err(Problem::unavailable)?;
        let late = |_| {
            Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                format!("the upload took more than {} seconds", UPLOAD_TIME.as_secs()),
            )
        };
        Ok((tokio::time::timeout(UPLOAD_TIME, read).await.map_err(late)??, turn))
    }
}

pub(super) fn too_large() -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("an upload may be {} MB at most", MAX_BYTES >> 20))
}

impl Upload {
    async fn read(mut form: Multipart) -> Result<Self, Problem> {
        let unreadable = |error: MultipartError| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            status => Problem::new(status, error.body_text()),
        };
        let mut parts = [const { None }; 3];
        while let Some(field) = form.next_field().await.map_err(unreadable)? {
            let name = field.name().unwrap_or_default().to_owned();
            let index = PARTS.iter().position(|part| *part == name).filter(|&index| parts[index].is_none());
            let index = index.ok_or_else(|| {
                Problem::bad_request(format!(
                    "the part {name:?} is unknown or comes twice; send rgb, depth and camera"
                ))
            })?;
            parts[index] = Some(field.bytes().await.map_err(unreadable)?);
        }
        if let Some(index) = parts.iter().position(Option::is_none) {
            return Err(Problem::bad_request(format!(
                "the part {:?} is missing; send rgb, depth and camera",
                PARTS[index]
            )));
        }
        let [rgb, depth, camera] = parts.map(Option::unwrap_or_default);
        Ok(Self { rgb, depth, camera })
    }

    fn decode(&self, range_m: std::ops::Range<f32>) -> Result<Frame, Problem> {
        let check = |frame: Frame| {
            lens::check_image(frame.depth(), frame.intrinsics().depth_unit_m, range_m)
                .map(|()| frame)
                .map_err(|fault| ("depth", fault))
        };
        recording::decode_frame(&self.rgb, &self.depth, &self.camera)
            .and_then(check)
            .map_err(|(part, fault): (&str, Fault)| Problem::bad_request(format!("{part}: {fault}")))
    }
}
