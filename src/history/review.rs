//! Views of strangers and of doubtful objects, grouped by likeness until somebody names them.

use std::time::SystemTime;

use rusqlite::{OptionalExtension, Row, params};
use serde::Serialize;

use super::{Error, History, millis, time_of};
use crate::describe::{Appearance, inner_edges};
use crate::frame::View;
use crate::library::StoredView;

/// The share of their colours from which on two views of like size are taken for one thing.
const ALIKE: f32 = 0.88;
/// From both of these on, the second adds nothing.
const SAME_COLOURS: f32 = 0.995;
const SAME_EDGES: f32 = 0.98;
const VIEWS_A_GROUP: usize = 40;

/// A view that the recogniser could not name, or named with little confidence.
pub struct Doubt<'a> {
    /// Only this crop is kept, not its frame.
    pub view: &'a View,
    /// The sides of its box, longest first.
    pub size_m: [f32; 3],
    /// When its frame was captured.
    pub time: SystemTime,
    /// As in an answer, or `doubtful` for a name with little confidence.
    pub reason: String,
    /// The name of the best candidate.
    pub candidate: Option<String>,
    /// That of the track's earlier views.
    pub group: Option<i64>,
}

/// One view that waits for review.
#[derive(Debug, Serialize, utoipa::ToSchema)]
#[schema(as = ReviewItem)]
pub struct Item {
    /// Goes up with time, and is never used again.
    pub id: i64,
    /// When its frame was captured.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String, format = DateTime)]
    pub time: SystemTime,
    /// As in an answer, or `doubtful` for a name with little confidence.
    pub reason: String,
    /// The name of the best candidate.
    pub candidate: Option<String>,
}

/// Views that look alike, so that one name teaches them all.
#[derive(Debug, Serialize, utoipa::ToSchema)]
#[schema(as = ReviewGroup)]
pub struct Group {
    /// That of its first item, even once that has gone.
    pub id: i64,
    /// Newest first.
    pub items: Vec<Item>,
}

/// The two longest sides, the colours and the edges. The last two are of unit length.
struct Look(Vec<f32>);

impl Look {
    fn of(view: &View, size_m: [f32; 3]) -> Option<Self> {
        let (colour, edges) = (Appearance::of(view)?.colour, inner_edges(view));
        let length = edges.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-6);
        Some(Self(
            size_m[..2]
                .iter()
                .copied()
                .chain(colour)
                .chain(edges.iter().map(|value| value / length))
                .collect(),
        ))
    }

    /// Of the colours and of the edges, from 0 to 1. Things of different sizes have none.
    fn likeness(&self, other: &Self) -> [f32; 2] {
        let is_as_large = self.0.len() == other.0.len()
            && (0..2).all(|side| (self.0[side] / other.0[side]).ln().abs() < [0.2, 0.3][side]);
        let border = 2 + Appearance::COLOUR_LENGTH;
        [2..border, border..self.0.len()].map(|span| {
            if is_as_large { span.map(|index| self.0[index] * other.0[index]).sum() } else { 0.0 }
        })
    }
}

impl History {
    /// Gives the group that it belongs to, whether or not it was new enough to be kept.
    pub fn add_doubt(&self, doubt: &Doubt) -> Result<Option<i64>, Error> {
        let Some(look) = Look::of(doubt.view, doubt.size_m) else { return Ok(doubt.group) };
        let compare = |row: &Row| {
            let other = Look(bytemuck::pod_collect_to_vec(&row.get::<_, Vec<u8>>(1)?));
            Ok((row.get(0)?, look.likeness(&other)))
        };
        // A new group takes the number of its first view.
        let insert = "
            INSERT INTO review VALUES (
                NULL, coalesce(?, (SELECT seq + 1 FROM sqlite_sequence WHERE name = 'review'), 1),
                ?, ?, ?, ?, ?, ?, ?, ?, ?)
            RETURNING grouping";
        self.with(|connection| {
            let mut looks = connection.prepare_cached("SELECT grouping, look FROM review")?;
            let others: Vec<(i64, [f32; 2])> = looks.query_map([], compare)?.collect::<Result<_, _>>()?;
            let nearest = others
                .iter()
                .filter(|(_, [colours, _])| *colours > ALIKE)
                .max_by(|a, b| a.1[0].total_cmp(&b.1[0]));
            let group = doubt.group.or(nearest.map(|&(group, _)| group));
            let members = || others.iter().filter(|(other, _)| Some(*other) == group);
            // A thing that stays in view must not bring back the group that the user has dealt with.
            let is_dealt_with = doubt.group.is_some() && members().next().is_none();
            let is_repeat =
                members().any(|(_, [colours, edges])| *colours > SAME_COLOURS && *edges > SAME_EDGES);
            if is_dealt_with || is_repeat || members().count() >= VIEWS_A_GROUP {
                return Ok(group);
            }
            let StoredView { rgb, depth, mask, record } = StoredView::of(doubt.view);
            let (look, time_ms): (&[u8], _) = (bytemuck::cast_slice(&look.0), millis(doubt.time));
            let bytes = (rgb.len() + depth.len() + mask.len() + look.len()) as i64;
            let values =
                params![group, time_ms, doubt.reason, doubt.candidate, look, bytes, record, rgb, depth, mask];
            Ok(connection.query_row(insert, values, |row| row.get(0))?)
        })
    }

    /// The group that was last added to comes first.
    pub fn groups(&self) -> Result<Vec<Group>, Error> {
        self.with(|connection| {
            let item = |row: &Row| {
                Ok((
                    row.get(0)?,
                    Item {
                        id: row.get(1)?,
                        time: time_of(row.get(2)?),
                        reason: row.get(3)?,
                        candidate: row.get(4)?,
                    },
                ))
            };
            let mut groups = Vec::<Group>::new();
            for row in connection
                .prepare_cached(
                    "SELECT grouping, id, time_ms, reason, candidate FROM review ORDER BY id DESC",
                )?
                .query_map([], item)?
            {
                let (id, item) = row?;
                match groups.iter_mut().find(|group| group.id == id) {
                    Some(group) => group.items.push(item),
                    None => groups.push(Group { id, items: vec![item] }),
                }
            }
            Ok(groups)
        })
    }

    /// A group that has lost its last item is no more.
    pub fn group(&self, id: i64) -> Result<Group, Error> {
        self.groups()?.into_iter().find(|group| group.id == id).ok_or(Error::NoSuchItem(id))
    }

    /// The view that was kept of an item.
    pub fn item_view(&self, item: i64) -> Result<View, Error> {
        let stored = |row: &Row| {
            Ok(StoredView { rgb: row.get(0)?, depth: row.get(1)?, mask: row.get(2)?, record: row.get(3)? })
        };
        let stored = self.with(|connection| {
            Ok(connection
                .query_row("SELECT rgb, depth, mask, record FROM review WHERE id = ?", [item], stored)
                .optional()?)
        })?;
        Ok(stored.ok_or(Error::NoSuchItem(item))?.decode()?)
    }

    /// Deletes these for good, and says how many of them were there.
    pub fn dismiss(&self, items: &[i64]) -> Result<usize, Error> {
        self.with(|connection| {
            items.iter().map(|item| Ok(connection.execute("DELETE FROM review WHERE id = ?", [item])?)).sum()
        })
    }
}
