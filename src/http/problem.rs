//! Errors as RFC 9457 problem documents.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::{history, library};

const CONTENT_TYPE: HeaderValue = HeaderValue::from_static("application/problem+json");

pub(super) struct Problem {
    status: StatusCode,
    pub detail: String,
}

/// RFC 9457.
#[derive(serde::Serialize, utoipa::ToSchema)]
#[schema(as = Problem)]
pub(super) struct Document<'a> {
    r#type: &'a str,
    title: &'a str,
    status: u16,
    detail: &'a str,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn not_found(detail: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn conflict(detail: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    pub fn unavailable(detail: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    pub fn internal(detail: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }

    pub fn panicked() -> Self {
        Self::internal("the request failed; the log says why")
    }

    fn body(&self) -> String {
        let title = self.status.canonical_reason().unwrap_or_default();
        serde_json::json!(Document {
            r#type: "about:blank",
            title,
            status: self.status.as_u16(),
            detail: &self.detail
        })
        .to_string()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, [(header::CONTENT_TYPE, CONTENT_TYPE)], self.body()).into_response()
    }
}

impl From<library::Error> for Problem {
    fn from(error: library::Error) -> Self {
        let status = match error {
            library::Error::NoSuchObject(_)
            | library::Error::NoSuchView(_)
            | library::Error::NotInTrash(_) => StatusCode::NOT_FOUND,
            library::Error::NameTaken(_) | library::Error::NeedsViews(_) => StatusCode::CONFLICT,
            library::Error::BadName(_) | library::Error::Pack(_) => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<history::Error> for Problem {
    fn from(error: history::Error) -> Self {
        match error {
            history::Error::NoSuchItem(_) => Self::not_found(error),
            _ => Self::internal(error),
        }
    }
}

/// Makes a problem document of the errors that the framework answers with by itself.
pub(super) async fn for_every_error(response: Response) -> Response {
    if response.status().as_u16() < 400 || response.headers().get(header::CONTENT_TYPE) == Some(&CONTENT_TYPE)
    {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, 1 << 16).await.unwrap_or_default();
    let detail = match parts.status {
        StatusCode::NOT_FOUND => "there is no such route".into(),
        StatusCode::METHOD_NOT_ALLOWED => {
            "this route takes other methods; the Allow header lists them".into()
        }
        _ => String::from_utf8_lossy(&text),
    };
    parts.headers.insert(header::CONTENT_TYPE, CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    let body = Problem::new(parts.status, detail).body();
    Response::from_parts(parts, body.into())
}
