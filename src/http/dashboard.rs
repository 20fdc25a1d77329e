//! The dashboard's files, built into the program.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use super::App;

const FILES: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("dashboard/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("dashboard/style.css")),
    ("/main.js", "text/javascript; charset=utf-8", include_str!("dashboard/main.js")),
    ("/icon.svg", "image/svg+xml", include_str!("dashboard/icon.svg")),
];

pub(super) fn routes() -> Router<App> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, content)| {
        router.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], content)))
    })
}
