//! Changes that other stations have made. They come in batches, since a new station takes in thousands.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rayon::prelude::*;
use uuid::Uuid;

use super::{Error, Object, Pack, PackRecord, Store, ViewKey, at};
use crate::durable;
use crate::frame::View;
use crate::name::Name;

/// What one object is to become.
pub struct Adoption {
    /// As another station made it.
    pub pack: Pack,
    /// Its name, its category and all its views; `None` removes it.
    pub wanted: Option<(Name, Option<Name>, BTreeSet<ViewKey>)>,
    /// Its revision here when that was decided, if it was here.
    pub revision: Option<u64>,
}

impl Store {
    /// Views and objects that have to go are moved to the trash. Two objects may come to have one name, which
    /// [`Self::separate_names`] mends. Nothing is done if one of them has changed since its `revision`.
    pub fn adopt(&self, adoptions: Vec<Adoption>) -> Result<(), Error> {
        if adoptions.is_empty() {
            return Ok(());
        }
        let encoded: Vec<Vec<u8>> = adoptions.par_iter().map(|adoption| adoption.pack.to_bytes()).collect();
        let mut writer = self.writer()?;
        if adoptions.iter().any(|adoption| {
            writer.object(adoption.pack.header.id).ok().map(|object| object.revision) != adoption.revision
        }) {
            return Err(Error::Changed);
        }
        let (mut objects, mut written, mut repacked) = (Vec::new(), Vec::new(), Vec::new());
        for (Adoption { pack, wanted, .. }, bytes) in adoptions.into_iter().zip(encoded) {
            let (id, old) = (pack.header.id, writer.object(pack.header.id).ok());
            let Some((name, category, views)) = wanted else {
                old.map_or(Ok(()), |_| self.bury(&mut writer, id).map(drop))?;
                continue;
            };
            let fresh = || Object { created: pack.header.created, ..Object::new(id, name.clone()) };
            let mut object = old.as_deref().cloned().unwrap_or_else(fresh);
            let has_same_views = BTreeSet::from_iter(object.all_views()) == views;
            let unwanted: Vec<ViewKey> = object.views.extract_if(.., |key| !views.contains(key)).collect();
            if let Some(old) = old.filter(|_| !unwanted.is_empty()) {
                self.copy_to_trash(&old, &unwanted)?;
            }
            if let Some(record) = outlasting_pack(&object, &pack, &views) {
                object.pack = Some(record);
            } else if !has_same_views || object.summary().needs_views {
                // Views that only this station has are not the pack's, and are learned on top of it.
                let packed = BTreeSet::from_iter(&pack.keys);
                let is_packed = |key: &&ViewKey| packed.contains(key) || !object.views.contains(key);
                let record = PackRecord::new(&pack, views.iter().filter(is_packed).copied().collect());
                let (folder, path) = (self.object_folder(id), self.pack_path(id, record.id));
                fs::create_dir_all(&folder).and_then(|()| fs::write(&path, bytes)).map_err(at(&path))?;
                repacked.extend(object.pack.replace(record).map(|old| self.pack_path(id, old.id)));
                written.push(path);
            }
            objects.push((Object { name, category, ..object }, unwanted));
        }
        durable::sync_all(&written).map_err(at(self.root()))?;
        writer.commit_all(objects.iter().map(|(object, _)| object.clone()).collect())?;
        let unused = objects.iter().flat_map(|(object, keys)| {
            keys.iter().flat_map(|&key| super::views::paths(&self.views_folder(object.id), key))
        });
        // One that stays behind does no harm.
        unused.chain(repacked).for_each(|path| _ = fs::remove_file(path));
        Ok(())
    }

    /// Of objects with one name, the oldest keeps it. Every station gives the others the same new names.
    /// Says what those were called.
    pub fn separate_names(&self) -> Result<BTreeMap<Uuid, Name>, Error> {
        let mut renamed = BTreeMap::new();
        for namesakes in
            self.objects()?.chunk_by_mut(|a, b| a.name == b.name).filter(|namesakes| namesakes.len() > 1)
        {
            namesakes.sort_by_key(|object| (object.created, object.id));
            for object in &namesakes[1..] {
                let mut writer = self.writer()?;
                let name = object.name.with_suffix(&object.id.to_string()[..4]);
                writer.commit(Object { name, ..Object::clone(&*writer.object(object.id)?) })?;
                renamed.insert(object.id, object.name.clone());
            }
        }
        Ok(renamed)
    }

    /// Adds views that the object is known to have elsewhere, unless that has changed since they were asked for.
    pub fn add_absent_views(&self, id: Uuid, views: &[View]) -> Result<(), Error> {
        let still_absent = |writer: &super::store::Writer| {
            let object = writer.object(id)?;
            let known = BTreeSet::from_iter(object.all_views());
            if views.iter().all(|view| known.contains(&ViewKey::of(view))) {
                Ok(Object::clone(&object))
            } else {
                Err(Error::Changed)
            }
        };
        self.write_views(views, still_absent).map(drop)
    }
}

/// The object's own pack, brought to `views`, if it is needed and `incoming` is from a release that this build cannot
/// read. The absent views may be nowhere to be had, and then nothing else can recognise them.
fn outlasting_pack(object: &Object, incoming: &Pack, views: &BTreeSet<ViewKey>) -> Option<PackRecord> {
    if incoming.is_usable() || !object.depends_on_pack() {
        return None;
    }
    let mut record = object.pack.clone()?;
    record.views.retain(|key| views.contains(key));
    let is_later = |key: &&ViewKey| !record.views.contains(key) && !object.views.contains(key);
    record.later_views = views.iter().filter(is_later).copied().collect();
    (!record.views.is_empty()).then_some(record)
}
