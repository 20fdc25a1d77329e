//! Where the server is, and how to sign in to it.

use std::path::PathBuf;

use serde::Deserialize;

use crate::name::Name;
use crate::secret::Secret;

/// The `[fleet]` table of the config. `config/whatsit.toml` explains each key.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// One server, or several with commas between. It may hold a password.
    pub url: Secret,
    /// What the others call this one. `None` takes the machine's host name.
    pub station: Option<Name>,
    /// Stations with the same bucket are one fleet.
    pub bucket: String,
    /// The copies that a cluster keeps. It counts only when the buckets are made.
    pub replicas: usize,
    /// Whether a station without the model asks a worker.
    pub use_workers: bool,
    /// It comes before one in `url`.
    pub user: Option<String>,
    /// That of `user`.
    pub password: Option<Secret>,
    /// Used unless there are a user and a password.
    pub token: Option<Secret>,
    /// An NKey's seed.
    pub nkey: Option<Secret>,
    /// A `.creds` file, with a user's JWT and seed.
    pub credentials_file: Option<PathBuf>,
    /// The authority of the server's certificate, as PEM. With it, TLS is required.
    pub tls_ca: Option<PathBuf>,
    /// The station's own certificate, as PEM.
    pub tls_cert: Option<PathBuf>,
    /// The key of `tls_cert`.
    pub tls_key: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            url: String::from("nats://127.0.0.1:4222").into(),
            station: None,
            bucket: "whatsit".into(),
            replicas: 1,
            use_workers: true,
            user: None,
            password: None,
            token: None,
            nkey: None,
            credentials_file: None,
            tls_ca: None,
            tls_cert: None,
            tls_key: None,
        }
    }
}

impl Settings {
    /// The files that it names, so that relative paths can be resolved.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.credentials_file, &mut self.tls_ca, &mut self.tls_cert, &mut self.tls_key]
            .into_iter()
            .flatten()
    }
}
