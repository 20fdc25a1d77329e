//! Reads all the primary data of a data folder, and says what is wrong with it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;
use uuid::Uuid;

use super::object::MANIFEST;
use super::{Error, Object, Pass, Store, ViewKey, folders_in, if_found, read_json};
use crate::progress::Progress;

/// What a check of the data folder found.
#[derive(Debug, Default, Serialize)]
pub struct Findings {
    /// How many have a record that can be read.
    pub objects: usize,
    /// How many those have on this station, damaged or not.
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
            match if_found(read_json::<Object>(&folder.join(MANIFEST))) {
                Ok(None) => findings.notes.push(format!(
                    "{} is from a teaching that did not end, and can be deleted",
                    folder.display()
                )),
                record => faults.extend(record.err()),
            }
        }
        let parents =
            objects.iter().map(|object| self.passes_folder(object.id)).chain([self.root().join("captures")]);
        faults.extend(parents.flat_map(|parent| folders_in(&parent)).flat_map(faults_of_pass));
        findings.faults = faults.iter().map(ToString::to_string).collect();
        findings.notes.extend(self.drafts().iter().map(|pass| {
            format!("the capture of {:?} has not ended; capturing it again goes on", pass.name.as_str())
        }));

        let damage: Vec<_> = objects.par_iter().map(|object| self.damage(object, progress)).collect();
        let mut names = BTreeSet::new();
        for (object, damage) in objects.iter().zip(damage) {
            let (name, Some(Damage { views, faults })) = (object.name.as_str(), damage) else { continue };
            let twin = (!names.insert(name)).then(|| "another object has the same name".to_owned());
            findings.faults.extend(faults.iter().chain(&twin).map(|fault| format!("{name:?}: {fault}")));
            findings.notes.extend(object.summary().needs_views.then(|| {
                format!("{name:?} came as a pack that this version cannot use, and needs its views")
            }));
            findings.damaged.extend((!views.is_empty()).then_some((object.id, views)));
        }
        Ok(findings)
    }

    /// `None` if the object has been removed meanwhile.
    fn damage(&self, object: &Object, progress: &dyn Progress) -> Option<Damage> {
        let fault_of = |&key: &ViewKey| {
            progress.advance(1);
            match self.read_view(object.id, key) {
                Ok(view) if ViewKey::of(&view) == key => None,
                Ok(_) => {
                    let files = self.views_folder(object.id).join(format!("{key}.*"));
                    Some((key, format!("{}: the view has been changed", files.display())))
                }
                Err(error) => Some((key, error.to_string())),
            }
        };
        let damaged: Vec<(ViewKey, String)> = object.views.par_iter().filter_map(fault_of).collect();
        let pack = self.read_pack(object).err();
        // Another process may have changed it meanwhile.
        let now = self.object(object.id).ok()?;
        let (views, mut faults): (_, Vec<_>) =
            damaged.into_iter().filter(|(key, _)| now.views.contains(key)).unzip();
        faults.extend(pack.filter(|_| now.pack == object.pack).map(|error| error.to_string()));
        Some(Damage { views, faults })
    }
}

/// What is wrong with one object's views and pack.
struct Damage {
    views: Vec<ViewKey>,
    faults: Vec<String>,
}

fn faults_of_pass(folder: PathBuf) -> Vec<Error> {
    match if_found(Pass::read(folder)) {
        Ok(Some(pass)) => pass.shots.par_iter().filter_map(|shot| pass.read_view(shot).err()).collect(),
        outcome => Vec::from_iter(outcome.err()),
    }
}
