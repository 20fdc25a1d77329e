//! One row for each stretch of time in which a track had one answer.

use std::time::SystemTime;

use rusqlite::types::Value;
use rusqlite::{Row, params, params_from_iter};
use serde::Serialize;
use uuid::Uuid;

use super::{Error, History, millis, time_of};

/// A stretch of time in which one track had one answer.
#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Sighting {
    /// Goes up with time. It is ignored when one is added.
    pub id: i64,
    /// Tracks count from 1 each time that the daemon starts.
    pub track: u64,
    /// The id of the taught object that it was taken for. Null if it had no name.
    pub object: Option<Uuid>,
    /// As it was then.
    pub name: Option<String>,
    /// As it was then. A stranger may have one.
    pub category: Option<String>,
    /// The chance that `name` was right, if the method could tell.
    pub confidence: Option<f32>,
    /// Why it had no name, as in an answer.
    pub reason: Option<String>,
    /// When the track got this answer.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String, format = DateTime)]
    pub first_seen: SystemTime,
    /// For what is still there, at most a few seconds ago.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String, format = DateTime)]
    pub last_seen: SystemTime,
    /// Where it was first seen, in the camera's frame.
    pub position_m: Option<[f32; 3]>,
}

/// Which sightings to list. Every field that is given has to match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// A taught object's id, which finds it under any name that it has had.
    pub object: Option<Uuid>,
    /// The name that it had then.
    pub name: Option<String>,
    /// The category that it had then.
    pub category: Option<String>,
    /// Only those that were last seen at this time or later.
    pub since: Option<SystemTime>,
    /// Only those that were first seen at this time or earlier.
    pub until: Option<SystemTime>,
    /// Only those with a lower id.
    pub before: Option<i64>,
}

impl Filter {
    /// The statement that lists the `most` newest that match, and its values.
    fn query(&self, most: usize) -> (String, Vec<Value>) {
        let mut values: Vec<Value> = vec![
            self.before.unwrap_or(i64::MAX).into(),
            self.since.map_or(0, millis).into(),
            self.until.map_or(i64::MAX, millis).into(),
        ];
        let mut labels = String::new();
        for (column, text) in [
            ("object", self.object.map(|id| id.to_string())),
            ("name", self.name.clone()),
            ("category", self.category.clone()),
        ] {
            if let Some(text) = text {
                values.push(text.into());
                labels += &format!(" AND {column} = ?{}", values.len());
            }
        }
        // CROSS makes the blocks the outer loop, and the plus keeps the index of `last_ms` out of the inner one.
        let statement = format!(
            "SELECT sightings.* FROM blocks CROSS JOIN sightings
             WHERE first_id < ?1 AND latest_ms >= ?2 AND earliest_ms <= ?3
                 AND id >= first_id AND id < min(first_id + 1024, ?1)
                 AND +last_ms >= ?2 AND first_ms <= ?3{labels}
             ORDER BY first_id DESC, id DESC LIMIT {most}"
        );
        (statement, values)
    }
}

impl Sighting {
    /// By the columns' places, since finding one by its name takes longer than reading it.
    fn of(row: &Row) -> rusqlite::Result<Self> {
        let position_m: [Option<f32>; 3] = [row.get(9)?, row.get(10)?, row.get(11)?];
        Ok(Self {
            id: row.get(0)?,
            track: row.get::<_, i64>(1)?.cast_unsigned(),
            object: row.get::<_, Option<String>>(2)?.and_then(|id| id.parse().ok()),
            name: row.get(3)?,
            category: row.get(4)?,
            confidence: row.get(5)?,
            reason: row.get(6)?,
            first_seen: time_of(row.get(7)?),
            last_seen: time_of(row.get(8)?),
            position_m: position_m[0].map(|_| position_m.map(Option::unwrap_or_default)),
        })
    }
}

impl History {
    /// Gives their ids.
    pub fn add_sightings(&self, sightings: &[Sighting]) -> Result<Vec<i64>, Error> {
        self.with(|connection| {
            let transaction = connection.unchecked_transaction()?;
            let add = |seen: &Sighting| {
                let [x_m, y_m, z_m] =
                    [0, 1, 2].map(|axis| seen.position_m.map(|position_m| position_m[axis]));
                let (object, times) =
                    (seen.object.map(|id| id.to_string()), [seen.first_seen, seen.last_seen].map(millis));
                transaction
                    .prepare_cached("INSERT INTO sightings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
                    .insert(params![
                        seen.track.cast_signed(),
                        object,
                        seen.name,
                        seen.category,
                        seen.confidence,
                        seen.reason,
                        times[0],
                        times[1],
                        x_m,
                        y_m,
                        z_m
                    ])
            };
            let ids = sightings.iter().map(add).collect::<Result<_, _>>()?;
            transaction.commit()?;
            Ok(ids)
        })
    }

    /// Notes that these were still there at `time`.
    pub fn prolong(&self, ids: impl IntoIterator<Item = i64>, time: SystemTime) -> Result<(), Error> {
        self.with(|connection| {
            let mut statement =
                connection.prepare_cached("UPDATE sightings SET last_ms = max(last_ms, ?) WHERE id = ?")?;
            Ok(ids.into_iter().try_for_each(|id| statement.execute((millis(time), id)).map(drop))?)
        })
    }

    /// Newest first. A sighting counts if any of it is between `since` and `until`.
    pub fn sightings(&self, filter: &Filter, most: usize) -> Result<Vec<Sighting>, Error> {
        let (statement, values) = filter.query(most);
        self.with(|connection| {
            let mut statement = connection.prepare_cached(&statement)?;
            Ok(statement.query_map(params_from_iter(values), Sighting::of)?.collect::<Result<_, _>>()?)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use rusqlite::{Connection, StatementStatus};

    use super::*;
    use crate::history::{FILE, SCHEMA, Settings};

    fn at(second: i64) -> SystemTime {
        time_of(1000 * second)
    }

    /// A file from before there were blocks, in which each sighting's id is its second.
    fn without_blocks(folder: &Path, count: i64, settings: Settings) -> History {
        let connection = Connection::open(folder.join(FILE)).unwrap();
        connection.execute_batch(SCHEMA).unwrap();
        let fill = "
            WITH RECURSIVE seconds (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM seconds WHERE n < ?)
            INSERT INTO sightings (track, first_ms, last_ms) SELECT n, 1000 * n, 1000 * n FROM seconds";
        connection.execute(fill, [count]).unwrap();
        History::new(folder, settings)
    }

    #[test]
    fn a_search_by_time_finds_what_lasted_long_and_what_came_after_the_clock_was_put_back() {
        let folder = tempfile::tempdir().unwrap();
        let history =
            without_blocks(folder.path(), 4094, Settings { most_sightings: 3000, ..Settings::default() });
        history.prolong([1500], at(3500)).unwrap();
        let seen = |id: i64| Sighting {
            id,
            track: 7,
            object: Some(Uuid::from_u128(8)),
            name: Some("blue mug".into()),
            category: Some("mug".into()),
            confidence: Some(0.5),
            reason: Some("ambiguous".into()),
            first_seen: at(2),
            last_seen: at(3),
            position_m: Some([0.1, 0.2, 0.3]),
        };
        // They end one block and begin the next.
        let late = [seen(4096), seen(4095)];
        history.add_sightings(&late).unwrap();
        let ids = |since: i64, until: i64, before: Option<i64>| -> Vec<i64> {
            let filter =
                Filter { since: Some(at(since)), until: Some(at(until)), before, ..Filter::default() };
            history.sightings(&filter, 4).unwrap().iter().map(|seen| seen.id).collect()
        };
        assert_eq!(ids(3400, 3401, None), [3401, 3400, 1500]);
        assert_eq!(ids(3, 3, None), [4096, 4095, 3]);
        assert_eq!(ids(0, 5000, Some(1026)), [1025, 1024, 1023, 1022]);
        let Sighting { object, name, category, .. } = seen(0);
        let labelled = Filter { object, name, category, ..Filter::default() };
        assert_eq!(history.sightings(&labelled, 4).unwrap(), late);

        history.prune(at(5000)).unwrap();
        assert_eq!(ids(0, 1098, None), [4096, 4095, 1098, 1097]);
    }

    #[test]
    fn a_page_of_any_time_is_found_without_reading_the_rest() {
        const COUNT: i64 = 60_000;
        let folder = tempfile::tempdir().unwrap();
        let history = without_blocks(folder.path(), COUNT, Settings::default());
        history.prolong([1], at(COUNT)).unwrap();
        for (since, until) in [(None, None), (None, Some(at(500))), (Some(at(COUNT - 9)), None)] {
            let (statement, values) = Filter { since, until, ..Filter::default() }.query(100);
            let steps = history.with(|connection| {
                let mut statement = connection.prepare(&statement)?;
                assert!(statement.query_map(params_from_iter(values), Sighting::of)?.count() > 10);
                Ok(statement.get_status(StatementStatus::VmStep))
            });
            // To read a row takes three steps at least.
            assert!(i64::from(steps.unwrap()) < COUNT / 2, "{since:?} to {until:?}");
        }
    }
}
