//! Removing and merging, and undoing a removal. Nothing here deletes a view for good.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;
use uuid::Uuid;

use super::object::MANIFEST;
use super::store::Writer;
use super::{Error, Object, Store, Summary, ViewKey, at, folders_in, read_json, to_json, views};
use crate::durable;

/// A removed object, or some removed views under their object's name.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Removed {
    /// The name of its folder in the trash.
    pub id: String,
    /// When it was removed.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String, format = DateTime)]
    pub time: SystemTime,
    /// Its `views` are those in the trash.
    pub object: Summary,
}

impl Store {
    /// Moves an object to the trash folder, and says where it is now.
    pub fn remove(&self, id: Uuid) -> Result<PathBuf, Error> {
        self.bury(&mut self.writer()?, id)
    }

    pub(super) fn bury(&self, writer: &mut Writer, id: Uuid) -> Result<PathBuf, Error> {
        let grave = self.new_grave(id);
        writer.take_out(id, &grave)?;
        // The trash is listed by this time.
        let _ = fs::File::open(&grave).and_then(|folder| folder.set_modified(SystemTime::now()));
        Ok(grave)
    }

    /// Whether an object that is not in the library was taken out on purpose, and not lost.
    pub fn was_removed(&self, id: Uuid) -> bool {
        let mut graves = self.root().join("trash").read_dir().into_iter().flatten().flatten();
        !self.object_folder(id).exists()
            && graves.any(|grave| grave.file_name().to_string_lossy().starts_with(&id.to_string()))
    }

    /// Moves some of an object's views to the trash folder. With the last of them, the object goes too.
    pub fn remove_views(&self, id: Uuid, keys: &[ViewKey]) -> Result<PathBuf, Error> {
        let mut writer = self.writer()?;
        let old = writer.object(id)?;
        if let Some(key) = keys.iter().find(|key| !old.views.contains(key)) {
            return Err(Error::NoSuchView(key.to_string()));
        }
        let object = old.without_views(keys);
        if object.views.is_empty() && object.pack.is_none() {
            return self.bury(&mut writer, id);
        }
        let grave = self.copy_to_trash(&old, keys)?;
        writer.commit(object)?;
        keys.iter()
            .flat_map(|&key| views::paths(&self.views_folder(id), key))
            .for_each(|path| _ = fs::remove_file(path));
        Ok(grave)
    }

    pub(super) fn copy_to_trash(&self, object: &Object, keys: &[ViewKey]) -> Result<PathBuf, Error> {
        let (grave, folder) = (self.new_grave(object.id), self.views_folder(object.id));
        fs::create_dir_all(grave.join("views")).map_err(at(&grave))?;
        let files = keys.iter().flat_map(|&key| {
            views::paths(&folder, key).into_iter().zip(views::paths(&grave.join("views"), key))
        });
        // A view that has lost a file can still be removed.
        for (from, to) in files.filter(|(from, _)| from.exists()) {
            fs::copy(&from, &to).and_then(|_| durable::sync(&to)).map_err(at(&to))?;
        }
        let record = Object { views: keys.into(), pack: None, ..object.clone() };
        durable::replace(&grave.join(MANIFEST), &to_json(&record)).map_err(at(&grave))?;
        Ok(grave)
    }

    /// Gives the views and the passes of `from` to `into`, and removes what is left.
    pub fn merge(&self, from: Uuid, into: Uuid) -> Result<Arc<Object>, Error> {
        let source = self.object(from)?;
        if from == into {
            return Ok(source);
        }
        if source.lacks_views() {
            return Err(Error::NeedsViews(source.name.to_string()));
        }
        let merged = self.absorb(&self.object_folder(from), &source, into)?;
        self.remove(from)?;
        Ok(merged)
    }

    /// Newest first.
    pub fn trash(&self) -> Vec<Removed> {
        let graves = folders_in(&self.root().join("trash"));
        let mut removed: Vec<Removed> = graves.filter_map(|grave| self.removed(&grave).ok()).collect();
        removed.sort_by_key(|removed| std::cmp::Reverse(removed.time));
        removed
    }

    /// What one folder of the trash holds.
    fn removed(&self, grave: &std::path::Path) -> Result<Removed, Error> {
        Ok(Removed {
            id: grave.file_name().unwrap_or_default().to_string_lossy().into(),
            time: grave.metadata().and_then(|folder| folder.modified()).map_err(at(grave))?,
            object: read_json::<Object>(&grave.join(MANIFEST))?.summary(),
        })
    }

    /// Undoes a removal. If the object is there, it gets the views back.
    pub fn restore(&self, removed: &str) -> Result<Arc<Object>, Error> {
        let is_plain =
            !removed.is_empty() && removed.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let grave = Some(self.root().join("trash").join(removed)).filter(|grave| is_plain && grave.is_dir());
        let grave = grave.ok_or_else(|| Error::NotInTrash(removed.into()))?;
        let object: Object = read_json(&grave.join(MANIFEST))?;
        if self.object(object.id).is_err() {
            return self.writer()?.put_back(object, &grave);
        }
        let restored = self.absorb(&grave, &object, object.id)?;
        fs::remove_dir_all(&grave).map_err(at(&grave))?;
        Ok(restored)
    }

    fn absorb(&self, folder: &std::path::Path, source: &Object, into: Uuid) -> Result<Arc<Object>, Error> {
        let views: Vec<_> = source
            .views
            .iter()
            .map(|&key| views::read(&folder.join("views"), key))
            .collect::<Result<_, _>>()?;
        let taught = self.add_views(into, &views)?;
        let mut writer = self.writer()?;
        writer.object(into)?;
        for pass in folder.join("passes").read_dir().into_iter().flatten().flatten() {
            writer.relocate(&pass.path(), &self.passes_folder(into).join(pass.file_name()))?;
        }
        Ok(taught.object)
    }

    fn new_grave(&self, id: Uuid) -> PathBuf {
        self.root().join(format!("trash/{id}-{}", Uuid::new_v4().as_fields().0))
    }
}
