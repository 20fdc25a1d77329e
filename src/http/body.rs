//! Small JSON bodies.

use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;

use super::problem::Problem;

const MAX_BYTES: usize = 64 << 10;

/// A JSON body, whatever its `Content-Type` says: `curl -d` calls it a form.
pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let bytes = tokio::time::timeout(
            Duration::from_secs(10),
            axum::body::to_bytes(request.into_body(), MAX_BYTES),
        )
        .await
        .map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took more than 10 seconds"))?
        .map_err(|_| {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("a JSON body may be {} kB at most", MAX_BYTES >> 10),
            )
        })?;
        Ok(Self(Json::from_bytes(&bytes).map_err(|fault| Problem::new(fault.status(), fault.body_text()))?.0))
    }
}
