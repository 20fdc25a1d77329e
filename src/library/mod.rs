//! The taught objects: on disk in a [`Store`], and in memory as a [`Library`].
//!
//! `docs/data-folder.md` has the layout, and the rules that keep it whole through a crash.

mod adopt;
mod advice;
mod background;
mod check;
mod derived;
mod exchange;
mod hardware;
mod index;
mod object;
mod pack;
mod passes;
mod snapshot;
mod store;
mod trash;
mod views;
mod workspace;

use std::path::{Path, PathBuf};

pub use adopt::Adoption;
pub use advice::Advice;
pub use check::Findings;
pub use exchange::{Imported, Outcome, packed_methods};
pub use hardware::Claim;
pub use object::{Object, PackRecord, Summary};
pub use pack::{Flaw, Header, Pack};
pub use passes::{Draft, Motion, Omission, Pass, Shot, Stand, Tripod};
pub use snapshot::Library;
pub use store::{Edit, Generation, Store, Taught};
pub use trash::Removed;
pub use views::{StoredView, ViewKey};
pub use whatsit_rig::recipe::{MethodName, Recipe};

/// The version of the data folder's layout.
pub const FORMAT: u32 = 1;

/// Why the store could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file or folder could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The one that failed.
        path: PathBuf,
        /// What the system, or the JSON parser, said.
        cause: std::io::Error,
    },
    /// A picture or a view is damaged.
    #[error(transparent)]
    File(#[from] crate::formats::Error),
    /// A later version has written the folder.
    #[error("{} has format {found}, and this version of whatsit reads up to {FORMAT}; upgrade whatsit", path.display())]
    NewerFormat {
        /// The data folder, or a capture in it.
        path: PathBuf,
        /// The format that it has.
        found: u32,
    },
    /// No object has this name or id.
    #[error("there is no object {0:?}; `whatsit objects list` shows those that there are")]
    NoSuchObject(String),
    /// The object has no view with this key.
    #[error("the object has no view {0}")]
    NoSuchView(String),
    /// No folder of the trash has this name.
    #[error("there is nothing called {0:?} in the trash")]
    NotInTrash(String),
    /// The named object has views that are not on this station.
    #[error("{0:?} came as a pack without its views, which this needs")]
    NeedsViews(String),
    /// A pack cannot be imported.
    #[error("the pack is refused: {0}")]
    Pack(#[from] Flaw),
    /// The name fits more than one object.
    #[error("{0:?} fits several objects; give the exact name or the id")]
    SeveralObjects(String),
    /// Two objects would have this name.
    #[error("another object is already called {0:?}")]
    NameTaken(String),
    /// Another process holds the draft of the named object.
    #[error("{0:?} is being captured by another command or by the daemon")]
    BeingCaptured(String),
    /// Some text cannot be a name.
    #[error(transparent)]
    BadName(#[from] crate::name::BadName),
    /// Another writer came between a look and the change that rested on it.
    #[error("the library changed while it was being read; try again")]
    Changed,
    /// The [`Progress`](crate::progress::Progress) asked for it.
    #[error("cancelled")]
    Cancelled,
}

/// Says which file or folder an operation failed on.
fn at(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}

/// The folders in `parent`; none if it cannot be read.
fn folders_in(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_dir())
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = std::fs::read(path).map_err(at(path))?;
    serde_json::from_slice(&bytes).map_err(|cause| at(path)(cause.into()))
}

fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("records have only string keys");
    bytes.push(b'\n');
    bytes
}

/// `None` for a file or folder that is not there.
fn if_found<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(Error::Io { cause, .. }) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
