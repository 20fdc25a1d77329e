//! The DINOv2 weights on disk: where they are kept, and how they get there.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use whatsit_core::describe::{Dino, WeightsError};
use whatsit_core::progress::Progress;

/// As Hugging Face knows it.
pub const NAME: &str = "facebook/dinov2-small";
const FILE: &str = "model.safetensors";
const SIZE_BYTES: u64 = 88_249_960;
const SHA256: &str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";

/// Why the model could not be fetched or loaded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The weights could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file, the folder or the URL.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The hub did not answer, or refused.
    #[error("could not download {url}: {cause}")]
    Download {
        /// What was asked for.
        url: String,
        /// The status, or the fault of the connection.
        cause: Box<ureq::Error>,
    },
    /// The file at this path or URL is not the expected one.
    #[error(
        "{0} is damaged or is not the {FILE} of {NAME}: its checksum is wrong; `whatsit model fetch` gets a sound copy"
    )]
    Checksum(String),
    /// The file lacks what the network needs.
    #[error(transparent)]
    Weights(#[from] WeightsError),
    /// Nothing was installed.
    #[error("the download was cancelled")]
    Cancelled,
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}

/// The `[model]` table of the config.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// If false, an installed model is left unused.
    pub enabled: bool,
    /// Holds `model.safetensors`.
    pub folder: PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        Self { enabled: true, folder: dirs::cache_dir().unwrap_or_default().join("whatsit/dinov2-small") }
    }
}

impl Settings {
    /// Where the weights are kept.
    pub fn file(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// Whether the file is there. Only [`Self::load`] checks it.
    pub fn is_installed(&self) -> bool {
        self.file().is_file()
    }

    /// The model, if it is enabled and installed.
    pub fn load(&self) -> Result<Option<Dino>, Error> {
        if !self.enabled || !self.is_installed() {
            return Ok(None);
        }
        let path = self.file();
        let bytes = fs::read(&path).map_err(at(&path))?;
        let (is_sound, model) = rayon::join(|| is_genuine(&bytes), || Dino::new(&bytes));
        if !is_sound {
            return Err(Error::Checksum(path.display().to_string()));
        }
        Ok(Some(model?))
    }

    /// Downloads the model from Hugging Face, or from the mirror that `HF_ENDPOINT` names.
    pub fn download(&self, progress: &dyn Progress) -> Result<(), Error> {
        let endpoint = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let url = format!("{}/{NAME}/resolve/main/{FILE}", endpoint.trim_end_matches('/'));
        #[expect(
            deprecated,
            reason = "the other provider doubles the time of a first build, to guard a public file"
        )]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_response(Some(Duration::from_secs(300)))
            .timeout_recv_body(Some(Duration::from_secs(3600)));
        let response = config.build().new_agent().get(&url).call();
        let response = response.map_err(|cause| Error::Download { url: url.clone(), cause: cause.into() })?;
        self.install(response.into_body().into_reader(), &url, progress)
    }

    /// Takes the model from a copy of its repository, or from the weights file itself.
    pub fn copy_from(&self, source: &Path, progress: &dyn Progress) -> Result<(), Error> {
        let path = if source.is_dir() { source.join(FILE) } else { source.to_owned() };
        self.install(File::open(&path).map_err(at(&path))?, &path.to_string_lossy(), progress)
    }

    fn install(&self, source: impl Read, origin: &str, progress: &dyn Progress) -> Result<(), Error> {
        fs::create_dir_all(&self.folder).map_err(at(&self.folder))?;
        // A folder that takes no file should fail before the download.
        tempfile::tempfile_in(&self.folder).map_err(at(&self.folder))?;
        // It is gathered in memory, so that a download that is killed leaves no draft behind.
        let (mut source, mut bytes) =
            (source.take(SIZE_BYTES + 1), Vec::with_capacity(SIZE_BYTES as usize + 1));
        progress.begin("Fetching the model", SIZE_BYTES as usize);
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = source.read(&mut buffer).map_err(at(origin.as_ref()))? {
            if progress.is_cancelled() {
                return Err(Error::Cancelled);
            }
            bytes.extend_from_slice(&buffer[..count]);
            progress.advance(count);
        }
        if !is_genuine(&bytes) {
            return Err(Error::Checksum(origin.into()));
        }
        crate::durable::replace(&self.file(), &bytes).map_err(at(&self.folder))
    }
}

fn is_genuine(weights: &[u8]) -> bool {
    hex::encode(Sha256::digest(weights)) == SHA256
}
