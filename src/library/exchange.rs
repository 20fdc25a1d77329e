//! Objects leave and enter the data folder as packs.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use uuid::Uuid;

use super::derived::Derived;
use super::pack::is_current;
use super::{Error, Flaw, Header, Object, Pack, PackRecord, Store, Summary, ViewKey, at};
use crate::durable;
use crate::methods::Method;
use crate::name::Name;

/// What an import did with a pack.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, utoipa::ToSchema)]
#[schema(as = ImportOutcome)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is new here.
    Added,
    /// It was added under another name, since another object has its own.
    Renamed,
    /// It was there, and has gained views or dictionaries. Its name and its category stay.
    Updated,
    /// It was there, with all that the pack has.
    Unchanged,
}

/// An object as it is here after its import.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Imported {
    /// With the name that it has here.
    #[serde(flatten)]
    pub object: Summary,
    /// What the import changed.
    pub outcome: Outcome,
}

/// The methods whose objects are independent, and so go in a pack. `loaded` saves loading the model again.
pub fn packed_methods(loaded: &Arc<dyn Method>, recipe: &super::Recipe) -> [Arc<dyn Method>; 2] {
    let fused =
        if loaded.name() == "fused" { loaded.clone() } else { Arc::new(crate::methods::Fused::new(None)) };
    [fused, Arc::new(crate::methods::Covariance(recipe.covariance))]
}

impl Store {
    /// `object` with a dictionary of each of `methods`, which are learned if need be.
    pub fn pack(
        &self,
        object: &Object,
        methods: &[Arc<dyn Method>],
        with_views: bool,
    ) -> Result<Pack, Error> {
        let Object { id, created, .. } = *object;
        let header =
            Header { category: object.category.clone(), created, ..Header::new(id, object.name.clone()) };
        let mut pack = Pack { keys: object.all_views(), ..Pack::empty(header) };
        // What it came with may be more than this station can make, as with a model that it lacks.
        if let Some(mut kept) =
            self.kept_pack(object).filter(|_| object.is_as_packed() || object.lacks_views())
        {
            // It has been taught more since. Another release's dictionaries cannot be brought up to date here, but
            // they are all that its stations have of the absent views.
            if !object.is_as_packed() {
                kept.header.methods.retain(|_, version| !is_current(version));
                kept.dictionaries.retain(|method, _| kept.header.methods.contains_key(method));
            }
            (pack.header.methods, pack.dictionaries) = (kept.header.methods, kept.dictionaries);
        }
        for method in methods {
            let is_there = pack.header.methods.get(method.name()).is_some_and(|version| {
                is_current(version) && (*version == method.version() || !method.has_slow_part())
            });
            let derived = Derived { store: self, method: &**method, progress: &() };
            // Learned from only some of the views, it would pass for the whole and keep others from fetching them.
            let would_be_partial = object.lacks_views()
                && (pack.header.methods.contains_key(method.name())
                    || !object.is_learned_from_pack(&**method));
            if is_there || would_be_partial {
                continue;
            }
            let origin = derived.origin_of(object);
            if let Some(trained) = derived
                .stored_object(object, origin)
                .map_or_else(|| derived.train_object(object, origin), |stored| Ok(Some(stored)))?
            {
                pack.header.methods.insert(method.name().into(), method.version());
                pack.dictionaries.insert(method.name().into(), trained);
            }
        }
        if with_views {
            pack.views = object.views.iter().map(|&key| self.read_view(id, key)).collect::<Result<_, _>>()?;
        }
        Ok(pack)
    }

    /// Adds a pack's object. Nothing that is in the library is overwritten. One that this build cannot use and that has
    /// no views is kept as it is; see [`Summary::needs_views`].
    pub fn import(&self, mut pack: Pack) -> Result<Imported, Error> {
        let views = std::mem::take(&mut pack.views);
        pack.header.fleet.take();
        if views.is_empty() && pack.keys.is_empty() {
            return Err(Flaw::Content("it names no view".into()).into());
        }
        let (header, mut old) = (&pack.header, None);
        let taught = self.write_views(&views, |writer| {
            old = writer.object(header.id).ok();
            let mut object = match old.as_deref() {
                Some(old) => old.clone(),
                None => {
                    let mut names = [header.name.clone()]
                        .into_iter()
                        .chain((2..).map(|number| header.name.with_suffix(number)));
                    let name: Name = names
                        .find(|name| writer.named(name).is_none())
                        .unwrap_or_else(|| header.name.clone());
                    Object {
                        category: header.category.clone(),
                        created: header.created,
                        ..Object::new(header.id, name)
                    }
                }
            };
            // Its dictionaries take the place of those that are here only if they know all that those do, and more.
            let (theirs, ours): (BTreeSet<&ViewKey>, _) = (pack.keys.iter().collect(), object.all_views());
            let is_fuller = object.absent_views().iter().all(|key| theirs.contains(key))
                && theirs.iter().any(|key| !ours.contains(key));
            let is_remedy = object.summary().needs_views
                && pack.is_usable()
                && ours.iter().all(|key| theirs.contains(key));
            let would_blind = object.depends_on_pack() && !pack.is_usable() && views.len() < pack.keys.len();
            if (is_fuller && !would_blind) || is_remedy {
                object.pack = Some(self.keep_pack(&pack)?);
            }
            Ok(object)
        })?;
        self.sweep_packs(&taught.object);
        let outcome = match old {
            Some(old) if old.revision == taught.object.revision => Outcome::Unchanged,
            Some(_) => Outcome::Updated,
            None if taught.object.name == header.name => Outcome::Added,
            None => Outcome::Renamed,
        };
        Ok(Imported { object: taught.object.summary(), outcome })
    }

    /// The pack that `object` came with. A damaged one is named in the log.
    pub(super) fn kept_pack(&self, object: &Object) -> Option<Pack> {
        self.read_pack(object)
            .transpose()?
            .inspect_err(|error| {
                tracing::warn!("the pack of {:?} is left out: {error}", object.name.as_str())
            })
            .ok()
    }

    pub(super) fn read_pack(&self, object: &Object) -> Result<Option<Pack>, Error> {
        let Some(path) = object.pack.as_ref().map(|record| self.pack_path(object.id, record.id)) else {
            return Ok(None);
        };
        Ok(Some(
            Pack::from_bytes(&fs::read(&path).map_err(at(&path))?)
                .map_err(std::io::Error::other)
                .map_err(at(&path))?,
        ))
    }

    /// Each has a name of its own, so that replacing the object's record replaces both at once.
    fn keep_pack(&self, pack: &Pack) -> Result<PackRecord, Error> {
        let record = PackRecord::new(pack, pack.keys.clone());
        let (folder, path) = (self.object_folder(pack.header.id), self.pack_path(pack.header.id, record.id));
        fs::create_dir_all(&folder)
            .and_then(|()| durable::replace(&path, &pack.to_bytes()))
            .map_err(at(&path))?;
        Ok(record)
    }

    fn sweep_packs(&self, object: &Object) {
        let Ok(writer) = self.writer() else { return };
        let current = writer
            .object(object.id)
            .ok()
            .and_then(|object| Some(self.pack_path(object.id, object.pack.as_ref()?.id)));
        let files = self.object_folder(object.id).read_dir().into_iter().flatten().flatten();
        let stale = files.filter(|file| {
            file.file_name().as_encoded_bytes().starts_with(b"pack-") && Some(file.path()) != current
        });
        // One that stays behind does no harm.
        stale.for_each(|file| _ = fs::remove_file(file.path()));
    }

    pub(super) fn pack_path(&self, object: Uuid, pack: Uuid) -> PathBuf {
        self.object_folder(object).join(format!("pack-{pack}.safetensors"))
    }
}
