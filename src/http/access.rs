//! The `[server]` table of the config: where the daemon listens, and who may call it.

use std::net::SocketAddr;

use serde::Deserialize;

use crate::secret::Secret;

const SHORTEST_TOKEN: usize = 16;

pub(super) fn is_token(token: &Secret, given: &str) -> bool {
    // Hashes are compared in constant time.
    blake3::hash(token.reveal().as_bytes()) == blake3::hash(given.trim().as_bytes())
}

/// The name and the value of the cookie that stands for a token. Cookies ignore ports, so each token has its own name.
pub(super) fn cookie_for(token: &Secret) -> (String, Secret) {
    let derived = |purpose: &str| hex::encode(blake3::derive_key(purpose, token.reveal().as_bytes()));
    (format!("whatsit_{}", &derived("whatsit cookie name")[..8]), derived("whatsit cookie value").into())
}

/// Where the daemon listens, and who may call it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Any address but loopback needs a token.
    pub listen: SocketAddr,
    token: Option<Secret>,
    /// Other sites whose pages may call.
    pub origins: Vec<String>,
    /// Other names by which this machine is called.
    pub hosts: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { listen: ([127, 0, 0, 1], 7340).into(), token: None, origins: Vec::new(), hosts: Vec::new() }
    }
}

impl Settings {
    /// `WHATSIT_TOKEN` comes before the config.
    pub fn token(&self) -> Option<Secret> {
        std::env::var("WHATSIT_TOKEN")
            .ok()
            .filter(|token| !token.is_empty())
            .map(Secret::from)
            .or(self.token.clone())
    }

    /// Refuses what would show the camera to anyone who asks.
    pub fn check(&self, address: SocketAddr) -> Result<(), String> {
        let is_sound = |token: &Secret| {
            token.reveal().len() >= SHORTEST_TOKEN
                && token.reveal().bytes().all(|byte| byte.is_ascii_graphic())
        };
        let is_origin = |text: &&String| {
            text.parse::<axum::http::Uri>()
                .is_ok_and(|uri| uri.scheme().is_some() && uri.path() == "/" && !text.contains('*'))
        };
        match (self.token(), self.origins.iter().find(|origin| !is_origin(origin))) {
            (None, _) if !address.ip().is_loopback() => Err(format!(
                "{address} would show the camera to the whole network, so it needs a token: set `token` in the config's [server], or WHATSIT_TOKEN"
            )),
            (Some(token), _) if !is_sound(&token) => Err(format!(
                "the token has to be at least {SHORTEST_TOKEN} ASCII characters without spaces; `openssl rand -hex 24` makes one"
            )),
            (_, Some(origin)) => Err(format!("{origin:?} is no origin; write one as \"http://host:port\"")),
            _ => Ok(()),
        }
    }
}
