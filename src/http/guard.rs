//! Lets in only those who may call, and keeps other sites' pages from using a browser to reach the daemon.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};

use super::access::{Settings, cookie_for, is_token};
use super::body::Body;
use super::problem::Problem;
use crate::secret::Secret;

pub(super) struct Guard {
    token: Option<Secret>,
    /// In lower case, without a final slash.
    origins: Vec<String>,
    hosts: Vec<String>,
    is_on_network: bool,
}

impl Guard {
    pub fn new(settings: &Settings, address: SocketAddr) -> Self {
        let plain = |text: &String| text.trim().trim_end_matches('/').to_lowercase();
        let (mut hosts, is_on_network): (Vec<String>, _) =
            (settings.hosts.iter().map(plain).collect(), !address.ip().is_loopback());
        if is_on_network {
            let own = rustix::system::uname().nodename().to_string_lossy().to_lowercase();
            hosts.extend([format!("{own}.local"), own]);
        }
        Self {
            token: settings.token(),
            origins: settings.origins.iter().map(plain).collect(),
            hosts,
            is_on_network,
        }
    }

    pub fn needs_token(&self) -> bool {
        self.token.is_some()
    }

    /// Other sites' pages send the token as a header. They get no use of the cookie.
    pub fn cors(&self) -> CorsLayer {
        CorsLayer::new()
            .allow_origin(
                self.origins.iter().filter_map(|origin| origin.parse().ok()).collect::<Vec<HeaderValue>>(),
            )
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([header::LOCATION, header::CONTENT_DISPOSITION])
    }

    /// A foreign `Host` is a DNS name that has been rebound to this machine. A foreign `Origin` is another site's page.
    fn check_site(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?").to_lowercase());
        let (host, forbidden) =
            (text("host").unwrap_or_default(), |why: String| Err(Problem::new(StatusCode::FORBIDDEN, why)));
        if !host.parse().is_ok_and(|host| self.is_own(&host)) {
            return forbidden(format!(
                "the Host {host:?} is not this machine; use its address, or add the name to `hosts` in the config's [server]"
            ));
        }
        let is_listed = |url: &str| {
            self.origins.iter().any(|origin| {
                url.strip_prefix(origin.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            })
        };
        match text("origin") {
            // Behind a proxy, the page itself may have come by HTTPS.
            Some(origin)
                if is_listed(&origin) || origin.split_once("://").is_some_and(|(_, rest)| rest == host) =>
            {
                Ok(())
            }
            Some(origin) => forbidden(format!(
                "pages from {origin:?} may not call this daemon; `origins` in the config's [server] lists those that may"
            )),
            // An image or a script tag sends no Origin. A link may still lead here.
            None if matches!(text("sec-fetch-site").as_deref(), Some("cross-site" | "same-site"))
                && text("sec-fetch-dest").as_deref() != Some("document")
                && !text("referer").is_some_and(|page| is_listed(&page)) =>
            {
                forbidden("other sites' pages may not embed this daemon".into())
            }
            None => Ok(()),
        }
    }

    /// The port is not compared with ours, which an SSH tunnel would fail. An address, unlike a name, cannot be rebound.
    fn is_own(&self, authority: &Authority) -> bool {
        let host = authority.host();
        let is_own_address = host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|ip: IpAddr| ip.is_loopback() || self.is_on_network);
        let is_listed = self.hosts.iter().any(|listed| listed == host || listed == authority.as_str());
        (host == "localhost" || is_own_address || is_listed) && !authority.as_str().contains('@')
    }

    fn is_signed_in(&self, headers: &HeaderMap) -> bool {
        let Some(token) = &self.token else { return true };
        let texts = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        let (cookie_name, cookie_value) = cookie_for(token);
        let mut bearers = texts(header::AUTHORIZATION)
            .filter_map(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let mut cookies = texts(header::COOKIE)
            .flat_map(|cookies| cookies.split(';'))
            .filter_map(|cookie| cookie.trim().split_once('='));
        bearers.any(|(_, given)| is_token(token, given))
            || cookies.any(|(name, value)| name == cookie_name && is_token(&cookie_value, value))
    }
}

pub(super) async fn require_own_site(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    guard.check_site(request.headers())?;
    Ok(next.run(request).await)
}

pub(super) async fn require_token(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let is_signing_in = request.method() == Method::POST && request.uri().path() == "/api/v1/session";
    if is_signing_in || guard.is_signed_in(request.headers()) {
        return next.run(request).await;
    }
    refusal("this needs the daemon's token: send `Authorization: Bearer TOKEN`, or sign in on the page")
        .into_response()
}

fn refusal(detail: &str) -> impl IntoResponse + use<> {
    ([(header::WWW_AUTHENTICATE, "Bearer")], Problem::new(StatusCode::UNAUTHORIZED, detail))
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SignIn {
    token: String,
}

fn set_cookie(token: Option<&Secret>, age_secs: u32) -> Response {
    let cookie = token.map(cookie_for).map(|(name, value)| {
        let value = if age_secs == 0 { "" } else { value.reveal() };
        [(
            header::SET_COOKIE,
            format!("{name}={value}; HttpOnly; SameSite=Strict; Path=/; Max-Age={age_secs}"),
        )]
    });
    (StatusCode::NO_CONTENT, cookie, ()).into_response()
}

/// Sign a browser in: the reply sets a cookie for 30 days
#[utoipa::path(post, path = "/session", tag = "daemon", request_body = SignIn, security(), responses((status = NO_CONTENT)))]
pub(super) async fn sign_in(
    State(guard): State<Arc<Guard>>,
    Body(SignIn { token }): Body<SignIn>,
) -> Response {
    match &guard.token {
        Some(own) if !is_token(own, &token) => refusal("that is not the daemon's token").into_response(),
        own => set_cookie(own.as_ref(), 30 * 86_400),
    }
}

/// Sign a browser out
#[utoipa::path(delete, path = "/session", tag = "daemon", responses((status = NO_CONTENT)))]
pub(super) async fn sign_out(State(guard): State<Arc<Guard>>) -> Response {
    set_cookie(guard.token.as_ref(), 0)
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
