//! The layout of the Washington RGB-D Object Dataset, with a file for what that cannot say.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Error, Export, Subject, Summary};
use crate::formats::washington::{self, Sidecar, ViewRecord};
use crate::library::{Pass, Shot, ViewKey};
use crate::name::Name;

/// The dataset's videos, and the elevations that they were taken at.
const VIDEOS: [(u32, f32); 3] = [(1, 30.0), (2, 45.0), (4, 60.0)];

pub(super) fn write(export: &Export, subjects: &[Subject]) -> Result<Summary, Error> {
    let mut folders = BTreeMap::<Option<&Name>, (String, usize)>::new();
    let mut summary = Summary::default();
    for subject in subjects {
        let category = subject.object.category.as_ref();
        if !folders.contains_key(&category) {
            let plain = category.map_or("object".into(), Name::slug);
            let mut choices = (0..).map(|clashes| format!("{plain}{}", "x".repeat(clashes)));
            let free = choices.find(|choice| folders.values().all(|(taken, _)| taken != choice));
            folders.insert(category, (free.unwrap_or(plain), 0));
        }
        let (folder, count) = folders.entry(category).or_default();
        *count += 1;
        let instance = format!("{folder}_{count}");
        write_object(export, subject, &format!("{folder}/{instance}"), &instance)?;
        summary.objects.push(subject.entry(instance, subject.object.views.len()));
        export.progress.advance(1);
    }
    Ok(summary)
}

fn write_object(export: &Export, subject: &Subject, folder: &str, instance: &str) -> Result<(), Error> {
    let mut taken = BTreeSet::new();
    let mut video_at = |elevation_deg: Option<f32>| {
        let own = VIDEOS.iter().filter(|(_, usual_deg)| {
            elevation_deg.is_some_and(|elevation_deg| (elevation_deg - usual_deg).abs() <= 7.5)
        });
        own.map(|&(video, _)| video)
            .chain([3])
            .chain(5..)
            .find(|&video| taken.insert(video))
            .unwrap_or_default()
    };
    let mut views = Vec::<(String, ViewKey, Option<(&Pass, &Shot)>)>::new();
    for pass in &subject.passes {
        let video = video_at(Some(pass.elevation_deg));
        views.extend(
            (1..)
                .zip(&pass.shots)
                .map(|(frame, shot)| (format!("{instance}_{video}_{frame}"), shot.key, Some((pass, shot)))),
        );
    }
    let video = video_at(None);
    views.extend(
        (1..).zip(&subject.loose).map(|(frame, &key)| (format!("{instance}_{video}_{frame}"), key, None)),
    );

    let write_view = |(stem, key, origin): (String, ViewKey, Option<(&Pass, &Shot)>)| {
        let view = export.view(&subject.object, key)?;
        washington::encode(&view)
            .iter()
            .try_for_each(|(suffix, bytes)| export.write(&format!("{folder}/{stem}{suffix}"), bytes))?;
        let capture = origin.map(|(pass, shot)| {
            serde_json::json!({
                "time": humantime_serde::Serde::from(shot.time), "device": pass.device.as_ref().map(|device| &device.model),
                "side": pass.side, "elevation_deg": pass.elevation_deg, "angle_deg": shot.angle_deg,
                "camera_from_object": shot.camera_from_object, "object_frame": pass.frame,
            })
        });
        Ok((stem, ViewRecord { intrinsics: *view.intrinsics(), capture }))
    };
    let views = views.into_par_iter().map(write_view).collect::<Result<_, Error>>()?;
    let sidecar =
        Sidecar { name: subject.object.name.clone(), category: subject.object.category.clone(), views };
    export.write_json(&format!("{folder}/{}", washington::SIDECAR), &sidecar)
}
