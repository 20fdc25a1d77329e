//! One row for each stretch of time in which a track had one answer.

use std::time::SystemTime;

use rusqlite::types::Value;
use rusqlite::{Row, params, params_from_iter};
use serde::Serialize;
use uuid::Uuid;

use super::{Error, History, millis, time_of};

/// One track, from when it appeared until it was last seen.
#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Sighting {
    /// Goes up with time. It is ignored when one is added.
    pub id: i64,
    /// Tracks count from 1 each time that the daemon starts.
    pub track: u64,
    pub object: Option<Uuid>,
    /// As it was then.
    pub name: Option<String>,
    pub category: Option<String>,
    pub confidence: Option<f32>,
    pub reason: Option<String>,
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
    pub object: Option<Uuid>,
    pub name: Option<String>,
    pub category: Option<String>,
    pub since: Option<SystemTime>,
    pub until: Option<SystemTime>,
    /// Only those with a lower id.
    pub before: Option<i64>,
}

impl Sighting {
    fn of(row: &Row) -> rusqlite::Result<Self> {
        let position_m: [Option<f32>; 3] = [row.get("x_m")?, row.get("y_m")?, row.get("z_m")?];
        Ok(Self {
            id: row.get("id")?,
            track: row.get::<_, i64>("track")?.cast_unsigned(),
            object: row.get::<_, Option<String>>("object")?.and_then(|id| id.parse().ok()),
            name: row.get("name")?,
            category: row.get("category")?,
            confidence: row.get("confidence")?,
            reason: row.get("reason")?,
            first_seen: time_of(row.get("first_ms")?),
            last_seen: time_of(row.get("last_ms")?),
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
        let conditions: [(&str, Option<Value>); 6] = [
            ("object = ?", filter.object.map(|id| id.to_string().into())),
            ("name = ?", filter.name.clone().map(Value::from)),
            ("category = ?", filter.category.clone().map(Value::from)),
            ("last_ms >= ?", filter.since.map(|time| millis(time).into())),
            ("first_ms <= ?", filter.until.map(|time| millis(time).into())),
            ("id < ?", filter.before.map(Value::from)),
        ];
        let (tests, values): (String, Vec<Value>) =
            conditions.into_iter().filter_map(|(test, value)| Some((format!(" AND {test}"), value?))).unzip();
        self.with(|connection| {
            let mut statement = connection.prepare_cached(&format!(
                "SELECT * FROM sightings WHERE true{tests} ORDER BY id DESC LIMIT {most}"
            ))?;
            Ok(statement.query_map(params_from_iter(values), Sighting::of)?.collect::<Result<_, _>>()?)
        })
    }
}
