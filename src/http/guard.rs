//! Keeps other sites' pages from using a browser to reach the daemon.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::problem::Problem;

/// A foreign `Host` is a DNS name that has been rebound to this machine. A foreign `Origin` is another site's page.
pub(super) async fn require_own_origin(request: Request, next: Next) -> Result<Response, Problem> {
    check(request.headers())?;
    Ok(next.run(request).await)
}

fn check(headers: &HeaderMap) -> Result<(), Problem> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = text("host").unwrap_or_default();
    // The port is not compared with ours, which an SSH tunnel would fail.
    if !host.parse().is_ok_and(|host| is_loopback(&host)) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            format!("the Host {host:?} is not this machine; use localhost or 127.0.0.1"),
        ));
    }
    if let Some(origin) =
        text("origin").filter(|origin| !origin.eq_ignore_ascii_case(&format!("http://{host}")))
    {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            format!("pages from {origin:?} may not call this daemon"),
        ));
    }
    // An image or a script tag sends no Origin. A link may still lead here.
    if matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"))
        && text("sec-fetch-dest") != Some("document")
    {
        return Err(Problem::new(StatusCode::FORBIDDEN, "other sites' pages may not embed this daemon"));
    }
    Ok(())
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host();
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    is_loopback && !authority.as_str().contains('@')
}

pub(super) async fn add_headers(mut response: Response) -> Response {
    let policy = "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
