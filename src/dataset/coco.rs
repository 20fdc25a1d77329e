//! COCO: one category for each object, under its own category.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Error, Export, Subject, Summary};
use crate::formats::png;
use crate::frame::{Mask, RgbImage};

pub(super) fn write(export: &Export, subjects: &[Subject]) -> Result<Summary, Error> {
    let mut summary = Summary::default();
    let (mut images, mut annotations, mut categories) = (Vec::new(), Vec::new(), Vec::new());
    for (category, subject) in (1..).zip(subjects) {
        let (object, first) = (&subject.object, images.len() + 1);
        let shots: Vec<_> = subject.shots().collect();
        let picture = |index: usize| -> Result<(RgbImage, Mask), Error> {
            Ok(match shots.get(index) {
                Some((pass, shot)) => {
                    export.frame(pass, shot).map(|(frame, mask)| (frame.rgb().clone(), mask))?
                }
                // Of a view that was not captured, only the crop is kept.
                None => export
                    .view(object, subject.loose[index - shots.len()])
                    .map(|view| (view.rgb().clone(), view.mask().clone()))?,
            })
        };
        let write_image = |index: usize| -> Result<(Value, Value), Error> {
            let ((rgb, mask), id) = (picture(index)?, first + index);
            let file_name = format!("{id:08}.png");
            export.write(&format!("images/{file_name}"), &png::encode_rgb(&rgb))?;
            Ok((
                json!({"id": id, "file_name": file_name, "width": rgb.width(), "height": rgb.height()}),
                json!({
                    "id": id, "image_id": id, "category_id": category, "iscrowd": 0,
                    "bbox": mask.bounds(), "area": mask.count(),
                    "segmentation": {"size": [mask.height(), mask.width()], "counts": run_lengths(&mask)},
                }),
            ))
        };
        let written: Vec<_> =
            (0..object.views.len()).into_par_iter().map(write_image).collect::<Result<_, _>>()?;
        for (image, annotation) in written {
            images.push(image);
            annotations.push(annotation);
        }
        let supercategory = object.category.as_ref().unwrap_or(&object.name);
        categories.push(json!({"id": category, "name": object.name, "supercategory": supercategory}));
        summary.objects.push(subject.entry(category.to_string(), object.views.len()));
        export.progress.advance(1);
    }
    let info = json!({"description": "Objects on a turntable, with masks from a depth camera"});
    let everything = json!({
        "info": info, "licenses": [], "images": images, "annotations": annotations, "categories": categories,
    });
    export.write_json("annotations.json", &everything)?;
    Ok(summary)
}

/// Down each column in turn, beginning with a run of background, which may be empty.
fn run_lengths(mask: &Mask) -> Vec<usize> {
    let by_column = Mask::from_fn(mask.height(), mask.width(), |y, x| mask[(x, y)]);
    let runs = by_column.pixels().chunk_by(bool::eq).map(<[bool]>::len);
    mask[(0, 0)].then_some(0).into_iter().chain(runs).collect()
}
