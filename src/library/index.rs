//! The records of a data folder's objects, in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use uuid::Uuid;

use super::object::MANIFEST;
use super::{Error, Object, at, if_found, read_json};
use crate::name::Name;

#[derive(Default)]
pub(super) struct Index {
    objects: BTreeMap<Uuid, Arc<Object>>,
    /// In lower case.
    names: BTreeSet<(String, Uuid)>,
    sorted: OnceLock<Vec<Arc<Object>>>,
}

fn name_entry(object: &Object) -> (String, Uuid) {
    (object.name.as_str().to_lowercase(), object.id)
}

impl Index {
    /// Reads the objects in `folder`. A damaged one is named in the log and left out.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let mut index = Self::default();
        for entry in if_found(folder.read_dir().map_err(at(folder)))?.into_iter().flatten() {
            let entry = entry.map_err(at(folder))?;
            let Some(id) = entry.file_name().to_str().and_then(|name| name.parse::<Uuid>().ok()) else {
                continue;
            };
            // A first teaching that never finished has no record.
            match if_found(read_json::<Object>(&entry.path().join(MANIFEST))) {
                Ok(found) => found.into_iter().for_each(|object| index.insert(Object { id, ..object })),
                Err(error) => tracing::warn!("an object is left out: {error}"),
            }
        }
        Ok(index)
    }

    pub fn insert(&mut self, object: Object) {
        self.remove(object.id);
        self.names.insert(name_entry(&object));
        self.objects.insert(object.id, Arc::new(object));
    }

    pub fn remove(&mut self, id: Uuid) {
        self.sorted.take();
        if let Some(old) = self.objects.remove(&id) {
            self.names.remove(&name_entry(&old));
        }
    }

    pub fn get(&self, id: Uuid) -> Option<&Arc<Object>> {
        self.objects.get(&id)
    }

    /// Those that have this name in any letter case.
    pub fn alike(&self, name: &Name) -> impl Iterator<Item = &Arc<Object>> {
        let folded = name.as_str().to_lowercase();
        self.names
            .range((folded.clone(), Uuid::nil())..=(folded, Uuid::max()))
            .map(|(_, id)| &self.objects[id])
    }

    pub fn named(&self, name: &Name) -> Option<&Arc<Object>> {
        self.alike(name).find(|object| object.name == *name)
    }

    /// By name, as people sort: in any letter case, and 2 before 10.
    pub fn sorted(&self) -> &[Arc<Object>] {
        self.sorted.get_or_init(|| {
            let mut entries: Vec<_> =
                self.names.iter().map(|(folded, id)| (folded, &self.objects[id])).collect();
            entries.sort_by(|a, b| natord::compare(a.0, b.0).then_with(|| a.1.name.cmp(&b.1.name)));
            entries.into_iter().map(|(_, object)| object.clone()).collect()
        })
    }
}
