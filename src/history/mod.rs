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

/// The stretch of time of each 1,024 sightings, so that a search by time skips them whole. An index would not serve:
/// the order is by id, and a sighting may last for weeks. Triggers keep it true even if an older whatsit writes.
const BLOCKS: &str = "
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS blocks (
        first_id INTEGER PRIMARY KEY, earliest_ms INTEGER NOT NULL, latest_ms INTEGER NOT NULL);
    REPLACE INTO blocks SELECT id & ~1023, min(first_ms), max(last_ms) FROM sightings GROUP BY 1;
    CREATE TRIGGER IF NOT EXISTS block_of_added AFTER INSERT ON sightings BEGIN
        INSERT INTO blocks VALUES (new.id & ~1023, new.first_ms, new.last_ms) ON CONFLICT (first_id) DO UPDATE
        SET earliest_ms = min(earliest_ms, new.first_ms), latest_ms = max(latest_ms, new.last_ms);
    END;
    CREATE TRIGGER IF NOT EXISTS block_of_prolonged AFTER UPDATE OF last_ms ON sightings BEGIN
        UPDATE blocks SET latest_ms = max(latest_ms, new.last_ms) WHERE first_id = new.id & ~1023;
    END;
    COMMIT;";

/// Why the history could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// SQLite has failed, perhaps on a full disk or a damaged file.
    #[error("{FILE}: {0}")]
    Sqlite(#[from] rusqlite::Error),
    /// The file has a later format, and is left alone.
    #[error("{FILE} was written by a newer whatsit; upgrade this one")]
    Newer,
    /// A view of the review queue does not decode.
    #[error("a view in {FILE} is damaged: {0}")]
    View(#[from] crate::formats::Fault),
    /// No view or group of the review queue has this number.
    #[error("nothing with the number {0} waits for review")]
    NoSuchItem(i64),
}

/// The `[history]` table of the config. The oldest go first, and 0 keeps nothing.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long a sighting is kept after it was last seen.
    pub sightings_days: u32,
    /// How many sightings are kept.
    pub most_sightings: u32,
    /// How long a view waits for review.
    pub review_days: u32,
    /// How many views wait for review, in all groups together.
    pub most_review_views: u32,
    /// How much of the disk those views take.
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
        if !connection.table_exists(None, "blocks")? {
            connection.execute_batch(BLOCKS)?;
        }
        Ok(connection)
    }

    /// Forgets what is past the bounds.
    pub fn prune(&self, now: SystemTime) -> Result<(), Error> {
        let oldest_ms = |days: u32| millis(now) - i64::from(days) * 86_400_000;
        let Settings { sightings_days, most_sightings, review_days, most_review_views, most_review_mb } =
            self.settings;
        let surplus_sightings = "DELETE FROM sightings WHERE id <= (SELECT max(id) FROM sightings) - ?";
        let empty_blocks = "DELETE FROM blocks WHERE first_id < (SELECT min(id) FROM sightings) & ~1023";
        let old_or_surplus_views = "
            DELETE FROM review WHERE time_ms <= ? OR id IN (
                SELECT id FROM (
                    SELECT id, count(*) OVER newer AS views, sum(bytes) OVER newer AS bytes
                    FROM review WINDOW newer AS (ORDER BY id DESC))
                WHERE views > ? OR bytes > ?)";
        self.with(|connection| {
            connection.execute("DELETE FROM sightings WHERE last_ms <= ?", [oldest_ms(sightings_days)])?;
            connection.execute(surplus_sightings, [most_sightings])?;
            connection.execute(empty_blocks, [])?;
            let most_bytes = i64::from(most_review_mb) * 1_000_000;
            connection
                .execute(old_or_surplus_views, (oldest_ms(review_days), most_review_views, most_bytes))?;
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
