//! The data folder, and every change to it.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::index::Index;
use super::object::MANIFEST;
use super::{Error, FORMAT, Object, StoredView, ViewKey, at, if_found, read_json, to_json, views};
use crate::durable;
use crate::frame::View;
use crate::name::Name;
use crate::recognise::Label;

/// What [`Store::teach`] did.
#[derive(Clone, Debug)]
pub struct Taught {
    /// As it is now.
    pub object: Arc<Object>,
    /// How many of the views were new.
    pub added: usize,
}

/// A change to an object's labels. `None` leaves one as it is.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// It must be no other object's.
    pub name: Option<Name>,
    /// `Some(None)` takes the category away.
    pub category: Option<Option<Name>>,
}

/// Differs after every change to a data folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Generation(Vec<u8>);

#[derive(Serialize, Deserialize)]
struct Stamp {
    format: u32,
}

/// The objects as they were at some generation.
#[derive(Default)]
struct Seen {
    generation: Option<Generation>,
    index: Index,
}

impl Seen {
    fn object(&self, id: Uuid) -> Result<Arc<Object>, Error> {
        self.index.get(id).cloned().ok_or_else(|| Error::NoSuchObject(id.to_string()))
    }
}

/// A data folder. Any number of processes may have one open.
pub struct Store {
    root: PathBuf,
    seen: Mutex<Seen>,
}

impl Store {
    /// The folder need not exist: the first write creates it.
    pub fn open(root: impl Into<PathBuf>) -> Result<Self, Error> {
        let store = Self { root: root.into(), seen: Mutex::default() };
        store.is_created()?;
        Ok(store)
    }

    /// The data folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Differs after every change, by this process or another.
    pub fn generation(&self) -> Generation {
        Generation(fs::read(self.root.join("generation")).unwrap_or_default())
    }

    /// Every object, sorted by name.
    pub fn objects(&self) -> Result<Vec<Arc<Object>>, Error> {
        Ok(self.look()?.index.sorted().into())
    }

    /// The object with just this name.
    pub fn named(&self, name: &Name) -> Result<Option<Arc<Object>>, Error> {
        Ok(self.look()?.index.named(name).cloned())
    }

    /// The object with this id.
    pub fn object(&self, id: Uuid) -> Result<Arc<Object>, Error> {
        self.look()?.object(id)
    }

    /// The object with this name or id. Letter case matters only if it has to.
    pub fn find(&self, text: &str) -> Result<Arc<Object>, Error> {
        let (seen, name): (_, Name) = (self.look()?, text.parse()?);
        let index = &seen.index;
        if let Some(object) = text.trim().parse().ok().and_then(|id| index.get(id)) {
            return Ok(object.clone());
        }
        let is_taken = index.named(&name).is_some();
        let mut alike = index.alike(&name).filter(|object| !is_taken || object.name == name);
        match (alike.next(), alike.next()) {
            (Some(object), None) => Ok(object.clone()),
            (Some(_), Some(_)) => Err(Error::SeveralObjects(text.into())),
            (None, _) => Err(Error::NoSuchObject(text.into())),
        }
    }

    /// The objects with these names or ids, each once; all of them if there is none.
    pub fn select(&self, texts: &[String]) -> Result<Vec<Arc<Object>>, Error> {
        let ids: BTreeSet<Uuid> =
            texts.iter().map(|text| Ok(self.find(text)?.id)).collect::<Result<_, Error>>()?;
        Ok(self.objects()?.into_iter().filter(|object| ids.is_empty() || ids.contains(&object.id)).collect())
    }

    /// A view's files as they are, undecoded.
    pub fn read_stored_view(&self, id: Uuid, key: ViewKey) -> Result<StoredView, Error> {
        StoredView::read(&self.views_folder(id), key)
    }

    /// Decodes one view of the object with this id.
    pub fn read_view(&self, id: Uuid, key: ViewKey) -> Result<View, Error> {
        views::read(&self.views_folder(id), key)
    }

    /// Adds views to the object called `name`, which is created if there is none. A category replaces the old one.
    pub fn teach(&self, name: &Name, category: Option<&Name>, views: &[View]) -> Result<Taught, Error> {
        self.write_views(views, |writer| {
            let object = writer
                .named(name)
                .map_or_else(|| Object::new(Uuid::new_v4(), name.clone()), |old| Object::clone(&old));
            Ok(Object { category: category.cloned().or(object.category), ..object })
        })
    }

    /// What each object is called.
    pub fn labels(&self) -> Result<Vec<Label>, Error> {
        Ok(self.objects()?.iter().map(|object| object.label()).collect())
    }

    /// Adds to an object that exists. Views that it has already are left out.
    pub fn add_views(&self, id: Uuid, views: &[View]) -> Result<Taught, Error> {
        self.write_views(views, |writer| Ok(Object::clone(&*writer.object(id)?)))
    }

    /// Adds views to the object that `choose` gives, and commits that. `choose` is called under the lock.
    pub(super) fn write_views(
        &self,
        views: &[View],
        choose: impl FnOnce(&Writer) -> Result<Object, Error>,
    ) -> Result<Taught, Error> {
        let keys: Vec<ViewKey> = views.par_iter().map(ViewKey::of).collect();
        let mut seen = BTreeSet::new();
        let distinct: Vec<(ViewKey, &View)> =
            keys.into_iter().zip(views).filter(|(key, _)| seen.insert(*key)).collect();
        // The slow part comes before the lock.
        let staging = self.staging()?;
        let stage = |&(key, view): &(ViewKey, &View)| {
            let (paths, stored) = (views::paths(staging.path(), key), StoredView::of(view));
            paths
                .iter()
                .zip(stored.files())
                .try_for_each(|(path, bytes)| fs::write(path, bytes).map_err(at(path)))
        };
        distinct.par_iter().try_for_each(stage)?;
        let staged: Vec<PathBuf> =
            distinct.iter().flat_map(|&(key, _)| views::paths(staging.path(), key)).collect();
        durable::sync_all(&staged).map_err(at(staging.path()))?;

        let mut writer = self.writer()?;
        let mut object = choose(&writer)?;
        let known: BTreeSet<ViewKey> = object.views.iter().copied().collect();
        let folder = self.views_folder(object.id);
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        // Known views are written again too, which mends a damaged one.
        for &(key, _) in &distinct {
            for (from, to) in views::paths(staging.path(), key).iter().zip(views::paths(&folder, key)) {
                fs::rename(from, &to).map_err(at(&to))?;
            }
            object.views.extend((!known.contains(&key)).then_some(key));
        }
        durable::sync(&folder).map_err(at(&folder))?;
        Ok(Taught { added: object.views.len() - known.len(), object: writer.commit(object)? })
    }

    /// Changes an object's labels.
    pub fn edit(&self, id: Uuid, edit: Edit) -> Result<Arc<Object>, Error> {
        let mut writer = self.writer()?;
        let mut object = Object::clone(&*writer.object(id)?);
        if let Some(name) = edit.name {
            if writer.named(&name).is_some_and(|other| other.id != id) {
                return Err(Error::NameTaken(name.to_string()));
            }
            object.name = name;
        }
        object.category = edit.category.unwrap_or(object.category);
        writer.commit(object)
    }

    /// Where an object's files are, or would be.
    pub fn object_folder(&self, id: Uuid) -> PathBuf {
        self.root.join("objects").join(id.to_string())
    }

    pub(super) fn views_folder(&self, id: Uuid) -> PathBuf {
        self.object_folder(id).join("views")
    }

    fn is_created(&self) -> Result<bool, Error> {
        match if_found(read_json(&self.root.join("whatsit.json")))? {
            Some(Stamp { format: found }) if found > FORMAT => {
                Err(Error::NewerFormat { path: self.root.clone(), found })
            }
            stamp => Ok(stamp.is_some()),
        }
    }

    fn create(&self) -> Result<(), Error> {
        if !self.is_created()? {
            fs::create_dir_all(self.root.join("objects")).map_err(at(&self.root))?;
            let stamp = self.root.join("whatsit.json");
            durable::replace(&stamp, &to_json(&Stamp { format: FORMAT })).map_err(at(&stamp))?;
        }
        Ok(())
    }

    /// A folder for files that are not yet part of the library.
    fn staging(&self) -> Result<tempfile::TempDir, Error> {
        const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);
        self.create()?;
        let folder = self.root.join("staging");
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        for entry in folder.read_dir().map_err(at(&folder))?.flatten() {
            let age = entry
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > ABANDONED_AFTER) {
                // Another writer may be sweeping too.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o777))
            .tempdir_in(&folder)
            .map_err(at(&folder))
    }

    fn look(&self) -> Result<MutexGuard<'_, Seen>, Error> {
        let mut seen = self.seen.lock();
        if seen.generation != Some(self.generation()) {
            let _lock = self.read_lock()?;
            self.refresh(&mut seen)?;
        }
        Ok(seen)
    }

    /// Waits for a change that is under way, and holds off the next. There is no lock file before the first write.
    pub(super) fn read_lock(&self) -> Result<Option<File>, Error> {
        let lock = File::open(self.root.join("lock")).ok();
        lock.as_ref().map_or(Ok(()), File::lock_shared).map_err(at(&self.root))?;
        Ok(lock)
    }

    pub(super) fn writer(&self) -> Result<Writer<'_>, Error> {
        self.create()?;
        let mut seen = self.seen.lock();
        let path = self.root.join("lock");
        let lock = File::options().append(true).create(true).open(&path).map_err(at(&path))?;
        lock.lock().map_err(at(&path))?;
        if seen.generation != Some(self.generation()) {
            self.refresh(&mut seen)?;
        }
        Ok(Writer { store: self, seen, _lock: lock })
    }

    fn refresh(&self, seen: &mut Seen) -> Result<(), Error> {
        let generation = Some(self.generation());
        *seen = Seen { generation, index: Index::read(&self.root.join("objects"))? };
        Ok(())
    }
}

/// The sole right to change a data folder.
pub(super) struct Writer<'a> {
    store: &'a Store,
    seen: MutexGuard<'a, Seen>,
    _lock: File,
}

impl Writer<'_> {
    /// The generation moves first. Readers then wait for the lock, and so miss no change even if this process dies.
    pub fn change(&mut self, apply: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        let (path, generation) =
            (self.store.root.join("generation"), Generation(Uuid::new_v4().to_string().into()));
        durable::replace_unsynced(&path, &generation.0).map_err(at(&path))?;
        apply()?;
        self.seen.generation = Some(generation);
        Ok(())
    }

    pub fn object(&self, id: Uuid) -> Result<Arc<Object>, Error> {
        self.seen.object(id)
    }

    /// Moves a folder within the data folder.
    pub fn relocate(&mut self, from: &Path, to: &Path) -> Result<(), Error> {
        let parents = [to, from].map(|path| path.parent().unwrap_or(path));
        fs::create_dir_all(parents[0]).map_err(at(to))?;
        self.change(|| {
            fs::rename(from, to).map_err(at(to))?;
            parents.into_iter().try_for_each(|folder| durable::sync(folder).map_err(at(folder)))
        })
    }

    pub fn named(&self, name: &Name) -> Option<Arc<Object>> {
        self.seen.index.named(name).cloned()
    }

    /// Moves an object's folder out of the library.
    pub fn take_out(&mut self, id: Uuid, to: &Path) -> Result<(), Error> {
        self.object(id)?;
        self.relocate(&self.store.object_folder(id), to)?;
        self.seen.index.remove(id);
        Ok(())
    }

    /// The reverse of [`Self::take_out`].
    pub fn put_back(&mut self, object: Object, from: &Path) -> Result<Arc<Object>, Error> {
        if self.named(&object.name).is_some() {
            return Err(Error::NameTaken(object.name.to_string()));
        }
        self.relocate(from, &self.store.object_folder(object.id))?;
        self.commit(object)
    }

    pub fn commit(&mut self, object: Object) -> Result<Arc<Object>, Error> {
        let id = object.id;
        self.commit_all(vec![object])?;
        self.object(id)
    }

    /// Each is committed by itself. Together they only wait less for the disk.
    pub fn commit_all(&mut self, mut objects: Vec<Object>) -> Result<(), Error> {
        objects.retain(|object| self.seen.index.get(object.id).is_none_or(|old| **old != *object));
        if objects.is_empty() {
            return Ok(());
        }
        objects.iter_mut().for_each(|object| object.revision += 1);
        let store = self.store;
        let files: Vec<_> = objects
            .iter()
            .map(|object| (store.object_folder(object.id).join(MANIFEST), to_json(object)))
            .collect();
        self.change(|| {
            durable::replace_all(&files)
                .and_then(|()| durable::sync(&store.root.join("objects")))
                .map_err(at(&files[0].0))
        })?;
        objects.into_iter().for_each(|object| self.seen.index.insert(object));
        Ok(())
    }
}
