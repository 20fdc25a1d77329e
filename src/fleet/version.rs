//! Which of two states of an object is the later, and what they come to if neither is.
//!
//! A state lists the changes that led to it. The bucket's own revisions cannot serve, since a new server starts anew.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::library::{Object, ViewKey};
use crate::name::Name;

const CHANGES_KEPT: usize = 128;
const NOTES_KEPT: usize = 8;

/// What stations have to agree on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Content {
    pub name: Name,
    pub category: Option<Name>,
    pub views: BTreeSet<ViewKey>,
}

impl Content {
    pub fn of(object: &Object) -> Self {
        Self {
            name: object.name.clone(),
            category: object.category.clone(),
            views: object.all_views().into_iter().collect(),
        }
    }
}

/// How a state came to be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lineage {
    /// A random number for each change, newest first.
    changes: Vec<u64>,
    /// Of those too that are no longer listed.
    count: u64,
    /// Where the last was made.
    station: Option<Name>,
    pub clashes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Version {
    /// `None` once the object has been removed.
    pub content: Option<Content>,
    pub lineage: Lineage,
}

impl Lineage {
    /// Whether it is within the bounds that a station keeps to.
    pub fn is_sound(&self) -> bool {
        let is_short = |note: &String| note.len() < 4096 && !note.contains(char::is_control);
        (1..=CHANGES_KEPT).contains(&self.changes.len())
            && self.count < 1 << 48
            && self.clashes.len() <= NOTES_KEPT
            && self.clashes.iter().all(is_short)
    }

    fn follows(&self, other: &Self) -> bool {
        other.changes.first().is_none_or(|change| self.changes.contains(change))
            || self.count > other.count + CHANGES_KEPT as u64
    }
}

impl Version {
    /// The state after one more change. It is this one if nothing differs.
    pub fn changed_to(&self, content: Option<Content>, mut clashes: Vec<String>, station: &Name) -> Self {
        clashes.drain(..clashes.len().saturating_sub(NOTES_KEPT));
        if (&content, &clashes) == (&self.content, &self.lineage.clashes) {
            self.clone()
        } else {
            self.succeeded_by(content, clashes, station)
        }
    }

    fn succeeded_by(&self, content: Option<Content>, clashes: Vec<String>, station: &Name) -> Self {
        let mut seen = BTreeSet::new();
        // JSON readers keep 53 bits.
        let changes = [uuid::Uuid::new_v4().as_u64_pair().1 >> 11]
            .into_iter()
            .chain(self.lineage.changes.iter().copied());
        let changes = changes.filter(|&change| seen.insert(change)).take(CHANGES_KEPT).collect();
        Self {
            content,
            lineage: Lineage {
                changes,
                count: self.lineage.count + 1,
                station: Some(station.clone()),
                clashes,
            },
        }
    }

    /// What this station's state, `self`, and the server's come to. `agreed` is the last that this station had from it.
    pub fn meet(&self, theirs: &Self, agreed: &Self, station: &Name) -> Self {
        if theirs.lineage.follows(&self.lineage)
            && (self == agreed || theirs.lineage.changes.contains(&self.lineage.changes[0]))
        {
            return theirs.clone();
        } else if self.lineage.follows(&theirs.lineage) {
            return self.clone();
        } else if self.content == theirs.content {
            return theirs.clone();
        }
        // Without a common past, nothing counts as removed.
        let ancestor = agreed.content.as_ref().filter(|_| theirs.lineage.follows(&agreed.lineage));
        let other = theirs.lineage.station.as_ref().map_or("another station", Name::as_str);
        let (content, note) = match (&self.content, &theirs.content) {
            (own, _) if own.as_ref() == ancestor && ancestor.is_some() => (theirs.content.clone(), None),
            (Some(own), Some(their)) => {
                let (content, lost) = merged(own, their, ancestor);
                (
                    Some(content),
                    Some(format!(
                        "It was changed on {other} and on {station} at once. It has the views of both{lost}."
                    )),
                )
            }
            (own, their) => {
                let (removed, changed) =
                    if own.is_none() { (station.as_str(), other) } else { (other, station.as_str()) };
                (
                    own.clone().or(their.clone()),
                    Some(format!("It was removed on {removed} but changed on {changed}, so it stays.")),
                )
            }
        };
        let mut clashes = theirs.lineage.clashes.clone();
        clashes.extend(
            self.lineage
                .clashes
                .iter()
                .filter(|note| {
                    !agreed.lineage.clashes.contains(note) && !theirs.lineage.clashes.contains(note)
                })
                .cloned()
                .chain(note),
        );
        clashes.drain(..clashes.len().saturating_sub(NOTES_KEPT));
        // The newest of both come first, so that both are still there when the list is cut short.
        let (own, their) = (&self.lineage.changes, &theirs.lineage.changes);
        let changes =
            (0..CHANGES_KEPT).flat_map(|age| [their.get(age), own.get(age)]).flatten().copied().collect();
        let both =
            Lineage { changes, count: self.lineage.count.max(theirs.lineage.count), ..Lineage::default() };
        Self { content: None, lineage: both }.succeeded_by(content, clashes, station)
    }
}

/// With it come the words for a label that had to give way.
fn merged(own: &Content, their: &Content, ancestor: Option<&Content>) -> (Content, String) {
    let mut lost = String::new();
    let mut choose = |what: &str, label: fn(&Content) -> Option<&Name>| match (
        label(own),
        label(their),
        ancestor.map(label),
    ) {
        (own, their, before) if before == Some(their) => own.cloned(),
        (Some(own), their, before) if Some(own) != their && before != Some(Some(own)) => {
            lost += &format!("; its other {what} was {:?}", own.as_str());
            their.cloned()
        }
        (_, their, _) => their.cloned(),
    };
    let name = choose("name", |content| Some(&content.name)).unwrap_or_else(|| their.name.clone());
    let category = choose("category", |content| content.category.as_ref());
    let all = &own.views | &their.views;
    let is_kept = |key: &&ViewKey| {
        ancestor.is_none_or(|ancestor| {
            !ancestor.views.contains(key) || (own.views.contains(key) && their.views.contains(key))
        })
    };
    let kept: BTreeSet<ViewKey> = all.iter().filter(is_kept).copied().collect();
    (Content { name, category, views: if kept.is_empty() { all } else { kept } }, lost)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A station: what it has, and what it last had from the server.
    #[derive(Clone, Default)]
    struct Replica {
        content: Option<Content>,
        agreed: Version,
    }

    impl Replica {
        fn sync(&mut self, server: &mut Option<Version>) {
            let name = "here".parse().unwrap();
            let own =
                self.agreed.changed_to(self.content.clone(), self.agreed.lineage.clashes.clone(), &name);
            self.agreed = server.as_ref().map_or(own.clone(), |theirs| own.meet(theirs, &self.agreed, &name));
            self.content = self.agreed.content.clone();
            *server = Some(self.agreed.clone()).filter(|version| version.lineage.is_sound());
        }

        fn teach(&mut self, view: u8) {
            let fresh = Content { name: "mug".parse().unwrap(), category: None, views: BTreeSet::new() };
            self.content.get_or_insert(fresh).views.insert([view; 12].into());
        }
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(500))]

        #[test]
        fn stations_come_to_agree_and_keep_every_view_whatever_happens_to_the_server(steps in prop::collection::vec((0..3usize, 0..8u8), 1..40)) {
            let (mut stations, mut server, mut taught) = (vec![Replica::default(); 3], None, BTreeSet::<ViewKey>::new());
            for (number, (station, step)) in (0..).zip(steps) {
                let station = &mut stations[station];
                match step {
                    0 | 1 => {
                        station.teach(number);
                        taught.insert([number; 12].into());
                    }
                    2 => station.content.iter_mut().for_each(|content| content.name = number.to_string().parse().unwrap()),
                    3 => server = None,
                    _ => station.sync(&mut server),
                }
            }
            (0..6).for_each(|turn| stations[turn % 3].sync(&mut server));
            prop_assert!(stations.iter().all(|station| station.agreed == stations[0].agreed));
            prop_assert_eq!(stations[0].content.clone().map(|content| content.views).unwrap_or_default(), taught);
        }
    }

    #[test]
    fn a_removal_spreads_unless_the_object_was_changed_meanwhile() {
        for is_changed in [false, true] {
            let (mut first, mut second, mut server) = (Replica::default(), Replica::default(), None);
            first.teach(1);
            first.sync(&mut server);
            second.sync(&mut server);
            first.content = None;
            first.sync(&mut server);
            if is_changed {
                second.teach(2);
            }
            second.sync(&mut server);
            first.sync(&mut server);
            assert_eq!(
                (first.content.is_some(), first.agreed.lineage.clashes.len()),
                (is_changed, is_changed.into())
            );
        }
    }
}
