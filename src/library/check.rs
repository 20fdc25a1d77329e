//! Reads all the primary data of a data folder, and says what is wrong with it.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;
use uuid::Uuid;

use super::store::MANIFEST;
use super::{Error, Object, Pass, Store, ViewKey, folders_in, read_json};
use crate::progress::Progress;

/// What a check of the data folder found.
#[derive(Debug, Default, Serialize)]
pub struct Findings {
    pub objects: usize,
    pub views: usize,
    /// Each names a file, and what is wrong with it.
    pub faults: Vec<String>,
    /// What does no harm, such as what a crash has left.
    pub notes: Vec<String>,
    /// The damaged views, by object.
    #[serde(skip)]
    pub damaged: Vec<(Uuid, Vec<ViewKey>)>,
}

impl Store {
    /// Changes nothing. Derived files are not looked at, since they are made again when they do not fit.
    pub fn check(&self, progress: &dyn Progress) -> Result<Findings, Error> {
        let objects = self.objects()?;
        let mut findings = Findings {
            objects: objects.len(),
            views: objects.iter().map(|object| object.views.len()).sum(),
            ..Findings::default()
        };
        progress.begin("Checking", findings.views);
        let mut faults: Vec<Error> =
            [self.background().err(), self.workspace().err()].into_iter().flatten().collect();
        for folder in folders_in(&self.root().join("objects")) {
            match read_json::<Object>(&folder.join(MANIFEST)) {
                Err(error) if error.is_not_found() => findings.notes.push(format!(
                    "{} is from a teaching that did not end, and can be deleted",
                    folder.display()
                )),
                record => faults.extend(record.err()),
            }
        }
        let captures = objects
            .iter()
            .map(|object| self.passes_folder(object.id))
            .chain([self.root().join("captures")])
            .flat_map(|parent| folders_in(&parent));
        for pass in captures.map(Pass::read).filter(|pass| !pass.as_ref().is_err_and(Error::is_not_found)) {
            let shots = pass.map(|pass| {
                pass.shots.par_iter().filter_map(|shot| pass.read_view(shot).err()).collect::<Vec<_>>()
            });
            faults.extend(shots.unwrap_or_else(|error| vec![error]));
        }
        findings.faults = faults.iter().map(ToString::to_string).collect();
        findings.notes.extend(self.drafts().iter().map(|pass| {
            format!("the capture of {:?} has not ended; capturing it again goes on", pass.name.as_str())
        }));

        let mut names = BTreeSet::new();
        for object in &objects {
            let name = object.name.as_str();
            let fault_of = |&key: &ViewKey| {
                progress.advance(1);
                match self.read_view(object.id, key) {
                    Ok(view) if ViewKey::of(&view) == key => None,
                    Ok(_) => Some((
                        key,
                        format!(
                            "{}: the view has been changed",
                            self.views_folder(object.id).join(format!("{key}.*")).display()
                        ),
                    )),
                    Err(error) => Some((key, error.to_string())),
                }
            };
            let mut damaged: Vec<(ViewKey, String)> = object.views.par_iter().filter_map(fault_of).collect();
            let pack = self.read_pack(object).err();
            // Another process may have changed it meanwhile.
            let Ok(now) = self.object(object.id) else { continue };
            damaged.retain(|(key, _)| now.views.contains(key));
            let pack = pack.filter(|_| now.pack == object.pack).map(|error| error.to_string());
            let twin = (!names.insert(name)).then(|| "another object has the same name".to_owned());
            findings.faults.extend(
                damaged
                    .iter()
                    .map(|(_, fault)| fault)
                    .chain(&pack)
                    .chain(&twin)
                    .map(|fault| format!("{name:?}: {fault}")),
            );
            findings.notes.extend(object.summary().needs_views.then(|| {
                format!("{name:?} came as a pack that this version cannot use, and needs its views")
            }));
            findings.damaged.extend(
                (!damaged.is_empty()).then(|| (object.id, damaged.iter().map(|&(key, _)| key).collect())),
            );
        }
        Ok(findings)
    }
}
