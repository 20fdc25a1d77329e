//! Reads the views to teach, with the names that their files give.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use whatsit_core::frame::View;
use whatsit_core::name::{BadName, Name};
use whatsit_core::progress::Progress;
use whatsit_core::recognise::Lesson;
use whatsit_rig::formats::washington::ViewFiles;
use whatsit_rig::formats::{self, Input, Lens};

use super::set::bad_set;
use crate::Error;

/// A lesson for each object of the labelled scenes and the Washington views under `paths`, in the order of their names.
pub fn read_lessons(paths: &[PathBuf], progress: &dyn Progress) -> Result<Vec<Lesson>, Error> {
    let inputs = formats::scan_each(paths, &Lens::default())?;
    progress.begin("Reading", inputs.len());
    let read = inputs.par_iter().map(labelled_views).inspect(|_| progress.advance(1));
    let mut lessons = BTreeMap::<Name, Lesson>::new();
    for (files, view) in read.collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
        let label = files.label.as_ref().ok_or_else(|| Error::Unnamed(files.rgb.clone()))?;
        let parse =
            |text: &str| text.parse().map_err(|fault: BadName| bad_set(&files.rgb, fault.to_string()));
        let (name, category) = (parse(&label.instance)?, label.category.as_deref().map(parse).transpose()?);
        let lesson =
            lessons.entry(Name::clone(&name)).or_insert(Lesson { name, category, views: Vec::new() });
        // The library too keeps a view only once.
        if !lesson.views.contains(&view) {
            lesson.views.push(view);
        }
    }
    if let Some(path) = paths.first().filter(|_| lessons.is_empty()) {
        let why = "nothing here says which object it shows; teach scenes with scene_gt.json and masks, \
                   or views in the Washington layout";
        return Err(bad_set(path, why.into()));
    }
    Ok(lessons.into_values().collect())
}

fn labelled_views(input: &Input) -> Result<Vec<(&ViewFiles, View)>, Error> {
    let mut views = Vec::new();
    match input {
        Input::View(files) if files.has_mask() => views.push((files, files.load()?)),
        Input::Frame(files) if !files.annotated.is_empty() => {
            let frame = files.load()?;
            for object in &files.annotated {
                // The mask of an object that is wholly hidden is empty.
                views.extend(frame.masked(&object.mask_of(&frame)?).ok().map(|view| (object, view)));
            }
        }
        Input::View(_) | Input::Frame(_) => {}
    }
    Ok(views)
}
