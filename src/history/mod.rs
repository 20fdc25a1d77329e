//! What has been seen, and what waits to be named: one SQLite file in the data folder.

mod review;
mod sightings;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use rusqlite::Connection;
use serde::Deserialize;

pub use review::{Doubt, Group, Item};
pub use sightings::{Filter, Sighting};

const FILE: &str = "history.sqlite";
const VERSION: u32 = 1;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS sightings (
        id INTEGER PRIMARY KEY AUTOINCREMENT, track INTEGER NOT NULL, object TEXT, name TEXT, category TEXT, confidence REAL, reason TEXT,
        first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL, x_m REAL, y_m REAL, z_m REAL);
    CREATE INDEX IF NOT EXISTS sightings_by_object ON sightings (object);
    CREATE INDEX IF NOT EXISTS sightings_by_name ON sightings (name);
    CREATE INDEX IF NOT EXISTS sightings_by_category ON sightings (category);
    CREATE INDEX IF NOT EXISTS sightings_by_end ON sightings (last_ms);
    CREATE TABLE IF NOT EXISTS review (
        id INTEGER PRIMARY KEY AUTOINCREMENT, grouping INTEGER NOT NULL, time_ms INTEGER NOT NULL, reason TEXT NOT NULL,
        candidate TEXT, look BLOB NOT NULL, bytes INTEGER NOT NULL, record BLOB, rgb BLOB, depth BLOB, mask BLOB);
    CREATE INDEX IF NOT EXISTS review_by_grouping ON review (grouping);
    PRAGMA user_version = 1;";

/// Why the history could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{FILE}: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("{FILE} was written by a newer whatsit; upgrade this one")]
    Newer,
    #[error("a view in {FILE} is damaged: {0}")]
    View(#[from] crate::formats::Fault),
    #[error("nothing with the number {0} waits for review")]
    NoSuchItem(i64),
}

/// The `[history]` table of the config. The oldest go first, and 0 keeps nothing.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub sightings_days: u32,
    pub most_sightings: u32,
    pub review_days: u32,
    pub most_review_views: u32,
    pub most_review_mb: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sightings_days: 90,
            most_sightings: 1_000_000,
            review_days: 14,
            most_review_views: 1000,
            most_review_mb: 100,
        }
    }
}

/// The sightings and the review queue, in SQLite.
pub struct History {
    path: PathBuf,
    settings: Settings,
    /// Opened when it is first used, and again after a failure to open.
    connection: Mutex<Option<Connection>>,
}

impl History {
    /// The database is not opened until it is used.
    pub fn new(data_folder: &Path, settings: Settings) -> Self {
        Self { path: data_folder.join(FILE), settings, connection: Mutex::default() }
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Error>) -> Result<T, Error> {
        let mut slot = self.connection.lock();
        let connection = slot.take().map_or_else(|| self.open(), Ok)?;
        work(slot.insert(connection))
    }

    fn open(&self) -> Result<Connection, Error> {
        let _ = self.path.parent().map(std::fs::create_dir_all);
        // SQLite itself would not let the group write, whatever the umask.
        let _ = std::fs::File::create_new(&self.path);
        let connection = Connection::open(&self.path)?;
        if connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? > VERSION {
            return Err(Error::Newer);
        }
        connection.execute_batch(
            "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;",
        )?;
        connection.execute_batch(SCHEMA)?;
        Ok(connection)
    }

    /// Forgets what is past the bounds.
    pub fn prune(&self, now: SystemTime) -> Result<(), Error> {
        let oldest_ms = |days: u32| millis(now) - i64::from(days) * 86_400_000;
        let settings = &self.settings;
        self.with(|connection| {
            connection.execute("DELETE FROM sightings WHERE last_ms <= ?", [oldest_ms(settings.sightings_days)])?;
            connection.execute("DELETE FROM sightings WHERE id <= (SELECT max(id) FROM sightings) - ?", [settings.most_sightings])?;
            connection.execute(
                "DELETE FROM review WHERE time_ms <= ? OR id IN (
                    SELECT id FROM (SELECT id, count(*) OVER newer AS views, sum(bytes) OVER newer AS bytes FROM review WINDOW newer AS (ORDER BY id DESC))
                    WHERE views > ? OR bytes > ?)",
                (oldest_ms(settings.review_days), settings.most_review_views, i64::from(settings.most_review_mb) * 1_000_000),
            )?;
            Ok(())
        })
    }
}

fn millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis().min(i64::MAX as u128) as i64
}

fn time_of(millis: i64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(millis.max(0) as u64)
}
