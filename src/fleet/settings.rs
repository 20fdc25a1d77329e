use std::path::PathBuf;

use serde::Deserialize;

use crate::name::Name;
use crate::secret::Secret;

/// The `[fleet]` table of the config. `config/whatsit.toml` explains each key.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// It may hold a password.
    pub url: Secret,
    pub station: Option<Name>,
    pub bucket: String,
    pub replicas: usize,
    pub use_workers: bool,
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub token: Option<Secret>,
    pub nkey: Option<Secret>,
    pub credentials_file: Option<PathBuf>,
    pub tls_ca: Option<PathBuf>,
    pub tls_cert: Option<PathBuf>,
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
