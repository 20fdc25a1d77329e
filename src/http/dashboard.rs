//! The dashboard's files, built into the program.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use super::App;

static FILES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src/http/dashboard");

pub(super) fn routes() -> Router<App> {
    FILES.files().fold(Router::new(), |router, file| {
        let name = file.path().to_string_lossy();
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => return router,
        };
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router.route(&path, get(async move || ([(header::CONTENT_TYPE, kind)], file.contents())))
    })
}
