use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::multipart::MultipartError;
use axum::extract::{Multipart, State};
use axum::http::StatusCode;

use super::problem::Problem;
use super::{App, MAX_UPLOAD_BYTES};
use crate::formats::{Fault, png, recording};
use crate::frame::Frame;
use crate::pipeline::{Answer, classify_frame};

const PARTS: [&str; 3] = ["rgb", "depth", "camera"];
const UPLOAD_TIME: Duration = Duration::from_secs(20);

pub(super) async fn post(State(app): State<App>, form: Multipart) -> Result<Json<Answer>, Problem> {
    let library = app.library().await?;
    let turn = app.uploads.clone().acquire_owned().await.map_err(Problem::unavailable)?;
    let late = |_| {
        Problem::new(
            StatusCode::REQUEST_TIMEOUT,
            format!("the upload took more than {} seconds", UPLOAD_TIME.as_secs()),
        )
    };
    let upload = tokio::time::timeout(UPLOAD_TIME, Upload::read(form)).await.map_err(late)??;
    app.blocking(move |app| {
        let _turn = turn;
        app.pool
            .install(|| Ok(Json(classify_frame(&upload.decode()?, &app.station.segmenter.load(), &library))))
    })
    .await
}

/// The content of each of [`PARTS`].
struct Upload([Bytes; 3]);

impl Upload {
    async fn read(mut form: Multipart) -> Result<Self, Problem> {
        let unreadable = |error: MultipartError| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Problem::new(
                error.status(),
                format!("an upload may be {} MB at most", MAX_UPLOAD_BYTES >> 20),
            ),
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
        match parts.iter().position(Option::is_none) {
            Some(index) => Err(Problem::bad_request(format!(
                "the part {:?} is missing; send rgb, depth and camera",
                PARTS[index]
            ))),
            None => Ok(Self(parts.map(Option::unwrap_or_default))),
        }
    }

    fn decode(&self) -> Result<Frame, Problem> {
        let at = |part: &'static str| move |fault: Fault| Problem::bad_request(format!("{part}: {fault}"));
        let [rgb, depth, camera] = &self.0;
        let intrinsics = recording::decode_intrinsics(camera).map_err(at("camera"))?;
        let (rgb, depth) = rayon::join(|| png::decode_rgb(rgb), || png::decode_depth(depth));
        Frame::new(rgb.map_err(at("rgb"))?, depth.map_err(at("depth"))?, intrinsics)
            .map_err(Problem::bad_request)
    }
}
