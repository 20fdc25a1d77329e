//! The format of the Benchmark for 6D Object Pose Estimation: one scene and one model for each object.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Error, Export, Subject, Summary};
use crate::formats::{ply, png};
use crate::frame::{Intrinsics, Vec3, View};
use crate::library::{Pass, Shot};
use crate::mesh::{Mesh, Witness};
use crate::pose::Pose;

const MM_A_METRE: f32 = 1000.0;
/// More views than this add time to a mesh, and nothing else.
const VIEWS_FUSED: usize = 144;

type Posed<'a> = (&'a Pass, &'a Shot, Pose);

pub(super) fn write(export: &Export, subjects: &[Subject]) -> Result<Summary, Error> {
    let (mut summary, mut models, mut names) = (Summary::default(), BTreeMap::new(), BTreeMap::new());
    for subject in subjects {
        let (object, shots) = (&subject.object, posed_shots(subject));
        let name = object.name.as_str();
        export.progress.advance(1);
        let Some(mesh) = fuse(export, subject, &shots)? else {
            summary
                .warnings
                .push(format!("{name:?} is left out: none of its views has both a pose and depth"));
            continue;
        };
        if let missing @ 1.. = object.views.len() - shots.len() {
            summary.warnings.push(format!(
                "{missing} views of {name:?} are left out: they have no pose, or their pass is not registered"
            ));
        }
        let id = models.len() + 1;
        // The format has a model's origin in the middle of its box.
        let [low_m, high_m] = mesh.bounds_m();
        let (middle_m, size_mm) = ((low_m + high_m) / 2.0, (high_m - low_m) * MM_A_METRE);
        let vertices: Vec<ply::Vertex> = mesh
            .vertices
            .iter()
            .map(|vertex| ((vertex.position_m - middle_m) * MM_A_METRE, Some(vertex.normal), vertex.colour))
            .collect();
        export.write(&format!("models/obj_{id:06}.ply"), &ply::encode(&vertices, &mesh.triangles))?;
        models.insert(
            id,
            json!({
                "diameter": mesh.diameter_m() * MM_A_METRE,
                "min_x": -size_mm.x / 2.0, "min_y": -size_mm.y / 2.0, "min_z": -size_mm.z / 2.0,
                "size_x": size_mm.x, "size_y": size_mm.y, "size_z": size_mm.z,
            }),
        );
        names.insert(id, json!({"name": object.name, "category": object.category}));
        write_scene(export, id, &shots, middle_m)?;
        summary.objects.push(subject.entry(id.to_string(), shots.len()));
    }
    export.write_json("models/models_info.json", &models)?;
    export.write_json("objects.json", &names)?;
    Ok(summary)
}

/// The largest group of views whose poses are in one frame.
fn posed_shots(subject: &Subject) -> Vec<Posed<'_>> {
    let group = |frame| {
        subject
            .shots()
            .filter(|(pass, _)| pass.frame == frame)
            .filter_map(|(pass, shot)| Some((pass, shot, shot.camera_from_object?.into())))
            .collect()
    };
    subject.passes.iter().rev().map(|pass| group(pass.frame)).max_by_key(Vec::len).unwrap_or_default()
}

fn fuse(export: &Export, subject: &Subject, shots: &[Posed]) -> Result<Option<Mesh>, Error> {
    let chosen: Vec<&Posed> = shots.iter().step_by(shots.len().div_ceil(VIEWS_FUSED).max(1)).collect();
    let views: Vec<View> = chosen
        .par_iter()
        .map(|(_, shot, _)| export.view(&subject.object, shot.key))
        .collect::<Result<_, _>>()?;
    let witnesses = views.iter().zip(chosen).map(|(view, &(_, shot, camera_from_object))| Witness {
        view,
        camera_from_object,
        support: shot.stand.plane(),
    });
    Ok(Mesh::fuse(&witnesses.collect::<Vec<_>>()))
}

fn write_scene(export: &Export, id: usize, shots: &[Posed], middle_m: Vec3) -> Result<(), Error> {
    let folder = format!("train/{id:06}");
    let write_image =
        |(image, &(pass, shot, camera_from_object)): (usize, &Posed)| -> Result<[Value; 3], Error> {
            let (frame, mask) = export.frame(pass, shot)?;
            export.write(&format!("{folder}/rgb/{image:06}.png"), &png::encode_rgb(frame.rgb()))?;
            export.write(&format!("{folder}/depth/{image:06}.png"), &png::encode_depth(frame.depth()))?;
            // Covered views are not captured, so all of an object is visible.
            let encoded = png::encode_mask(&mask);
            ["mask", "mask_visib"].iter().try_for_each(|kind| {
                export.write(&format!("{folder}/{kind}/{image:06}_000000.png"), &encoded)
            })?;
            let Intrinsics { fx, fy, cx, cy, depth_unit_m } = pass.intrinsics;
            let depth_scale = (f64::from(depth_unit_m) * 1e9).round() / 1e6;
            if (id, image) == (1, 0) {
                let [width, height] = mask.size();
                let camera = json!({
                    "fx": fx, "fy": fy, "cx": cx, "cy": cy, "depth_scale": depth_scale,
                    "width": width, "height": height,
                });
                export.write_json("camera.json", &camera)?;
            }
            let rotation = camera_from_object.rotation.to_rotation_matrix().into_inner().transpose();
            let translation_mm = camera_from_object.transform_point(&middle_m.into()).coords * MM_A_METRE;
            let (bbox, pixels) = (mask.bounds(), mask.count());
            Ok([
                json!({"cam_K": [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0], "depth_scale": depth_scale}),
                json!([{"obj_id": id, "cam_R_m2c": rotation.as_slice(), "cam_t_m2c": translation_mm.as_slice()}]),
                json!([{
                    "bbox_obj": bbox, "bbox_visib": bbox,
                    "px_count_all": pixels, "px_count_visib": pixels, "visib_fract": 1.0,
                    "px_count_valid": mask.set_pixels().filter(|&at| frame.depth()[at] != 0).count(),
                }]),
            ])
        };
    let images: Vec<[Value; 3]> = shots.par_iter().enumerate().map(write_image).collect::<Result<_, _>>()?;
    ["scene_camera", "scene_gt", "scene_gt_info"].iter().enumerate().try_for_each(|(part, name)| {
        let by_image: BTreeMap<usize, &Value> = images.iter().map(|parts| &parts[part]).enumerate().collect();
        export.write_json(&format!("{folder}/{name}.json"), &by_image)
    })
}
