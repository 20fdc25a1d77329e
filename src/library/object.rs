//! What the library knows of one object.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Pack, ViewKey};
use crate::methods::Method;
use crate::name::Name;
use crate::recognise::Label;

pub(super) const MANIFEST: &str = "object.json";

/// A taught object: the content of its `object.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// Permanent, and the same on every station.
    pub id: Uuid,
    /// Only a label, which can change.
    pub name: Name,
    /// Objects with the same one make up a category.
    pub category: Option<Name>,
    /// Goes up with every change.
    pub revision: u64,
    /// When it was first taught, on any station.
    #[serde(with = "humantime_serde")]
    pub created: SystemTime,
    /// Those that are in the data folder, in the order in which they were taught.
    pub views: Vec<ViewKey>,
    /// The dictionaries that it came with, if it was learned elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pack: Option<PackRecord>,
}

/// Names a pack without views in the object's folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackRecord {
    /// Part of the file's name.
    pub id: Uuid,
    /// The views that its dictionaries were learned from.
    pub views: Vec<ViewKey>,
    /// The versions of the methods that it has dictionaries for.
    pub versions: Vec<String>,
    /// Views that a station of another release has added since, and that its dictionaries know nothing of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later_views: Vec<ViewKey>,
}

impl PackRecord {
    pub(super) fn new(pack: &Pack, views: Vec<ViewKey>) -> Self {
        let versions = pack.header.methods.values().cloned().collect();
        Self { id: Uuid::new_v4(), views, versions, later_views: Vec::new() }
    }

    /// Whether this build can recognise the object by it.
    pub(super) fn is_usable(&self) -> bool {
        super::pack::is_usable(self.versions.iter())
    }

    fn all_views(&self) -> impl Iterator<Item = &ViewKey> {
        self.views.iter().chain(&self.later_views)
    }
}

/// An object as the command line and the API list it.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = TaughtObject)]
pub struct Summary {
    /// Permanent, and the same on every station.
    pub id: Uuid,
    /// Only a label, which can change.
    pub name: Name,
    /// Objects with the same one make up a category.
    pub category: Option<Name>,
    /// Goes up with every change on this station.
    pub revision: u64,
    /// When it was first taught, on any station.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String, format = DateTime)]
    pub created: SystemTime,
    /// Those that are on this station.
    pub views: usize,
    /// Those that it was learned from, and that are not on this station.
    pub views_elsewhere: usize,
    /// It came as a pack that this version cannot use, so it is recognised only from the views that are here.
    pub needs_views: bool,
    /// The key of a view to show it by.
    #[schema(value_type = Option<String>)]
    pub cover: Option<ViewKey>,
}

impl Object {
    pub(super) fn new(id: Uuid, name: Name) -> Self {
        Self {
            id,
            name,
            category: None,
            revision: 0,
            created: SystemTime::now(),
            views: Vec::new(),
            pack: None,
        }
    }

    /// What a recogniser calls it.
    pub fn label(&self) -> Label {
        Label { id: self.id, name: self.name.clone(), category: self.category.clone() }
    }

    /// What lists show of it.
    pub fn summary(&self) -> Summary {
        let Self { id, revision, created, .. } = *self;
        let views_elsewhere = self.absent_views().len();
        Summary {
            id,
            name: self.name.clone(),
            category: self.category.clone(),
            revision,
            created,
            views: self.views.len(),
            views_elsewhere,
            needs_views: views_elsewhere > 0 && !self.pack.as_ref().is_some_and(PackRecord::is_usable),
            cover: self.views.first().copied(),
        }
    }

    /// The views that it is known to have elsewhere, and that are not in the data folder.
    pub fn absent_views(&self) -> Vec<ViewKey> {
        let Some(pack) = &self.pack else { return Vec::new() };
        let present: BTreeSet<&ViewKey> = self.views.iter().collect();
        pack.all_views().filter(|key| !present.contains(key)).copied().collect()
    }

    /// Whether its pack names views that this station does not have.
    pub fn lacks_views(&self) -> bool {
        !self.absent_views().is_empty()
    }

    /// For a user who asks for its views, if some are not here.
    pub(crate) fn absence(&self) -> Option<String> {
        let (name, absent) = (self.name.as_str(), self.absent_views().len());
        (absent > 0)
            .then(|| format!("{name:?} has {absent} of its views on another station, and they are left out"))
    }

    /// Whether it has a pack that was learned from just its views.
    pub fn is_as_packed(&self) -> bool {
        self.pack.as_ref().is_some_and(|pack| pack.views.len() == self.all_views().len())
    }

    /// Whether `method` starts from the pack. With all the views here, it does only if it would come to the same.
    pub(super) fn is_learned_from_pack(&self, method: &dyn Method) -> bool {
        let versions = self.pack.iter().flat_map(|pack| &pack.versions);
        let is_whole = || self.is_as_packed() && versions.clone().any(|version| *version == method.version());
        versions.clone().any(|version| method.reads(version)) && (self.lacks_views() || is_whole())
    }

    /// One that came without views is of no use to a method that cannot read its pack.
    pub(super) fn is_learnable(&self, method: &dyn Method) -> bool {
        !self.views.is_empty() || self.is_learned_from_pack(method)
    }

    /// Whether what `method` can learn of it here takes in all its views, those that are elsewhere too.
    pub fn is_wholly_known_to(&self, method: &dyn Method) -> bool {
        let Some(pack) = self.pack.as_ref().filter(|_| self.lacks_views()) else { return true };
        self.is_learned_from_pack(method) && pack.later_views.iter().all(|key| self.views.contains(key))
    }

    /// Whether its pack is all that this build can recognise some of its views by.
    pub(super) fn depends_on_pack(&self) -> bool {
        let is_absent = |key: &ViewKey| !self.views.contains(key);
        self.pack.as_ref().is_some_and(|pack| pack.is_usable() && pack.views.iter().any(is_absent))
    }

    /// Whether `method` would do better with the views that are elsewhere.
    pub fn wants_views_for(&self, method: &dyn Method) -> bool {
        let is_enough = |version: &String| {
            *version == method.version() || (method.reads(version) && !method.has_slow_part())
        };
        let is_served = self.pack.iter().flat_map(|pack| &pack.versions).any(is_enough)
            && !(method.categories_need_views() && self.category.is_some());
        self.lacks_views() && !(is_served && self.is_as_packed())
    }

    /// Every view, here or elsewhere.
    pub fn all_views(&self) -> Vec<ViewKey> {
        let mut seen = BTreeSet::new();
        self.pack
            .iter()
            .flat_map(PackRecord::all_views)
            .chain(&self.views)
            .copied()
            .filter(|&key| seen.insert(key))
            .collect()
    }

    /// A pack that was learned from one of them goes too, unless it is all that there is of some other view.
    pub(super) fn without_views(&self, keys: &[ViewKey]) -> Self {
        let mut object = Self { pack: self.pack.clone().filter(|_| self.lacks_views()), ..self.clone() };
        object
            .pack
            .iter_mut()
            .flat_map(|pack| [&mut pack.views, &mut pack.later_views])
            .chain([&mut object.views])
            .for_each(|views| views.retain(|key| !keys.contains(key)));
        object
    }

    /// A name for its pack that is safe on any file system.
    pub fn pack_file_name(&self) -> String {
        format!("{}-{}.safetensors", self.name.slug(), self.id)
    }
}
