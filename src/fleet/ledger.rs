//! What this station has agreed with the server. Losing it costs a full comparison, and no data.

use std::collections::BTreeMap;
use std::path::Path;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::version::Version;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Entry {
    /// The latest that the server is known to have had.
    pub agreed: Version,
    /// What this station has made of that since, if the server has yet to be told.
    pub unsent: Option<Version>,
    /// Of the key in the bucket; 0 if it is not there.
    pub revision: u64,
    /// The object's own revision when it was last found to be as this entry says.
    pub checked: Option<u64>,
}

impl Entry {
    pub fn latest(&self) -> &Version {
        self.unsent.as_ref().unwrap_or(&self.agreed)
    }
}

/// Values as JSON, each under a shelf and a key.
pub(super) struct Ledger(Mutex<Connection>);

impl Ledger {
    pub fn open(data_folder: &Path) -> anyhow::Result<Self> {
        let path = data_folder.join("fleet.sqlite");
        let open = || {
            let connection = Connection::open(&path)?;
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                 CREATE TABLE IF NOT EXISTS notes (shelf TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (shelf, key));",
            )?;
            Ok(Self(connection.into()))
        };
        open()
            .or_else(|error: rusqlite::Error| {
                let is_damaged = matches!(
                    error.sqlite_error_code(),
                    Some(rusqlite::ErrorCode::NotADatabase | rusqlite::ErrorCode::DatabaseCorrupt)
                );
                if is_damaged && std::fs::remove_file(&path).is_ok() { open() } else { Err(error) }
            })
            .map_err(|error| anyhow::anyhow!("{}: {error}", path.display()))
    }

    pub fn get<T: DeserializeOwned>(&self, shelf: &str, key: &str) -> anyhow::Result<Option<T>> {
        let text: Option<String> = self
            .0
            .lock()
            .query_row("SELECT value FROM notes WHERE shelf = ? AND key = ?", [shelf, key], |row| row.get(0))
            .optional()?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub fn all<T: DeserializeOwned>(&self, shelf: &str) -> anyhow::Result<BTreeMap<Uuid, T>> {
        let connection = self.0.lock();
        let mut statement = connection.prepare("SELECT key, value FROM notes WHERE shelf = ?")?;
        let rows: Vec<(String, String)> =
            statement.query_map([shelf], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
        Ok(rows
            .iter()
            .filter_map(|(key, value)| Some((key.parse().ok()?, serde_json::from_str(value).ok()?)))
            .collect())
    }

    pub fn set(&self, shelf: &str, key: impl ToString, value: &impl Serialize) -> anyhow::Result<()> {
        self.0.lock().prepare_cached("REPLACE INTO notes VALUES (?, ?, ?)")?.execute([
            shelf,
            &key.to_string(),
            &serde_json::to_string(value)?,
        ])?;
        Ok(())
    }
}
