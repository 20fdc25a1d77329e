//! `dataset export`, read back as other programs would.

use std::fs;
use std::path::Path;

use nalgebra::Matrix3;
use ply_rs_bw::ply::{DefaultElement, Property};
use serde_json::{Value, json};
use whatsit::formats::{png, read};
use whatsit::frame::{Frame, Intrinsics, Mask, Vec3};
use whatsit::library::Store;
use whatsit::sim::catalogue;

use crate::bench::{Bench, fixture};
use crate::rig::{Rig, Setup};

const NAME: &str = "=1+1 <b>Müsli</b> 碗";

/// A mug captured from two heights, and a ball that was taught from a recording.
fn library() -> (Rig, Bench, String) {
    let (rig, bench) = (Rig::new(), Bench::new());
    for (elevation_deg, heading_deg) in [(30.0, 0.0), (60.0, 100.0)] {
        rig.capture(
            NAME,
            12,
            &Setup::new(catalogue::object("spotted mug").unwrap(), elevation_deg, [0.02, 0.0], heading_deg),
        );
    }
    let data = rig.store.root().to_str().unwrap().to_owned();
    bench.json(&[
        "--data",
        &data,
        "teach",
        &fixture("orange-ball"),
        "--name",
        "ball",
        "--category",
        "../Toy Balls",
    ]);
    (rig, bench, data)
}

fn json_at(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_washington_layout_is_taught_back_to_the_same_views() {
    let (rig, bench, data) = library();
    let shot = Setup::new(catalogue::object("tea box").unwrap(), 45.0, [0.0; 2], 0.0).scene(0.0).shoot(0);
    let fine = Intrinsics { depth_unit_m: 1e-4, ..*shot.frame.intrinsics() };
    let frame =
        Frame::new(shot.frame.rgb().clone(), shot.frame.depth().map(|depth| depth * 10), fine).unwrap();
    rig.store
        .teach(
            &"fine".parse().unwrap(),
            Some(&"toy balls".parse().unwrap()),
            &[frame.masked(&shot.labels.map(|&label| label == 1)).unwrap()],
        )
        .unwrap();

    bench.json(&["--data", &data, "dataset", "export", "out", "--format", "washington"]);
    for file in [
        "object/object_1/object_1_1_12_crop.png",
        "object/object_1/object_1_4_1_loc.txt",
        "toy_balls/toy_balls_1/toy_balls_1_3_1_maskcrop.png",
    ] {
        assert!(bench.path("out").join(file).exists(), "{file}");
    }
    let checked = std::process::Command::new("sha256sum")
        .args(["-c", "--quiet", "SHA256SUMS"])
        .current_dir(bench.path("out"))
        .status();
    assert!(
        checked.unwrap().success()
            && fs::read_to_string(bench.path("out/README.md")).unwrap().contains(r"\<b\>Müsli")
    );
    bench.json(&["teach", "out"]);
    let contents = |store: &Store| {
        store
            .objects()
            .unwrap()
            .iter()
            .map(|object| (object.name.clone(), object.category.clone(), object.views.clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(contents(&Store::open(bench.data()).unwrap()), contents(&rig.store));

    bench.fails(&["dataset", "export", "out", "--format", "coco"], 1, &["not empty"]);
    bench.fails(&["dataset", "export", "new", "nobody", "--format", "coco"], 1, &["no object"]);
    bench.fails(&["dataset", "export", "new", "ball", "--format", "bop"], 1, &["nothing to export", "pose"]);
}

#[test]
fn the_bop_mesh_covers_each_mask_at_its_pose() {
    let (_rig, bench, data) = library();
    let summary =
        &bench.json(&["--data", &data, "dataset", "export", "out", "--format", "bop", "--blank-background"])
            [0];
    assert!(
        summary["objects"][0]["views"] == 24 && summary["warnings"][0].as_str().unwrap().contains("ball"),
        "{summary}"
    );
    let mut file = fs::File::open(bench.path("out/models/obj_000001.ply")).unwrap();
    let mesh = ply_rs_bw::parser::Parser::<DefaultElement>::new().read_ply(&mut file).unwrap().payload;
    let vector = |vertex: &DefaultElement, keys: [&str; 3]| {
        Vec3::from(
            keys.map(|key| if let Property::Float(value) = vertex[key] { value } else { panic!("{key}") }),
        )
    };
    let vertices: Vec<Vec3> = mesh["vertex"].iter().map(|vertex| vector(vertex, ["x", "y", "z"])).collect();
    let corners = |face: &DefaultElement| {
        if let Property::ListInt(corners) = &face["vertex_indices"] {
            [0, 1, 2].map(|corner| corners[corner] as usize)
        } else {
            panic!("no corners")
        }
    };
    let triangles: Vec<[usize; 3]> = mesh["face"].iter().map(corners).collect();
    // The mug is 90 mm across and 80 mm tall, and hollow: solid, it would take 509 ml.
    let volume_ml: f32 =
        triangles.iter().map(|&[a, b, c]| vertices[a].dot(&vertices[b].cross(&vertices[c])) / 6000.0).sum();
    let info = &json_at(bench.path("out/models/models_info.json"))["1"];
    assert!(
        (90.0..260.0).contains(&volume_ml) && (info["size_z"].as_f64().unwrap() - 80.0).abs() < 4.0,
        "{volume_ml} ml, {info}"
    );
    let is_outward = |&&[a, b, c]: &&[usize; 3]| {
        (vertices[b] - vertices[a])
            .cross(&(vertices[c] - vertices[a]))
            .dot(&vector(&mesh["vertex"][a], ["nx", "ny", "nz"]))
            > 0.0
    };
    let is_red = |vertex: &&DefaultElement| matches!((&vertex["red"], &vertex["green"]), (Property::UChar(red), Property::UChar(green)) if red / 2 > *green);
    assert!(
        10 * triangles.iter().filter(is_outward).count() > 9 * triangles.len()
            && 20 * mesh["vertex"].iter().filter(is_red).count() > vertices.len()
    );

    let taught = &bench.json(&["teach", "out"])[0];
    assert!(taught["name"] == NAME && taught["views"] == 24, "{taught}");

    let scene = bench.path("out/train/000001");
    let [cameras, truths, infos] =
        ["camera", "gt", "gt_info"].map(|part| json_at(scene.join(format!("scene_{part}.json"))));
    for image in 0..24 {
        let numbers = |value: &Value| serde_json::from_value::<Vec<f32>>(value.clone()).unwrap();
        let (key, matrix) = (image.to_string(), |value: &Value| Matrix3::from_row_slice(&numbers(value)));
        let (lens, rotation, shift_mm) = (
            matrix(&cameras[&key]["cam_K"]),
            matrix(&truths[&key][0]["cam_R_m2c"]),
            Vec3::from_vec(numbers(&truths[&key][0]["cam_t_m2c"])),
        );
        let pixels: Vec<_> = vertices
            .iter()
            .map(|vertex| lens * (rotation * vertex + shift_mm))
            .map(|at| at.xy() / at.z)
            .collect();
        let mask = read(&scene.join(format!("mask_visib/{image:06}_000000.png")), png::decode_mask).unwrap();
        let mut drawn = Mask::filled(mask.width(), mask.height(), false);
        for [a, b, c] in triangles.iter().map(|corners| corners.map(|corner| pixels[corner])) {
            let (low, high) = (a.inf(&b).inf(&c), a.sup(&b).sup(&c));
            for (x, y) in (low.y as usize..=high.y as usize)
                .flat_map(|y| (low.x as usize..=high.x as usize).map(move |x| (x, y)))
            {
                let at = nalgebra::Vector2::new(x as f32, y as f32);
                let sides = [(a, b), (b, c), (c, a)].map(|(from, to)| (to - from).perp(&(at - from)));
                drawn[(x, y)] |=
                    sides.iter().all(|&side| side >= 0.0) || sides.iter().all(|&side| side <= 0.0);
            }
        }
        let shared = mask.set_pixels().filter(|&at| drawn[at]).count() as f32;
        let (covered, tight) = (shared / mask.count() as f32, shared / drawn.count() as f32);
        assert!(covered > 0.97 && tight > 0.93, "image {image}: {covered} of the mask, {tight} of the mesh");
        assert_eq!(
            (&infos[&key][0]["px_count_visib"], &cameras[&key]["depth_scale"]),
            (&json!(mask.count()), &json!(1.0))
        );
        let rgb = read(&scene.join(format!("rgb/{image:06}.png")), png::decode_rgb).unwrap();
        assert_eq!(rgb.map(|&pixel| pixel != [0; 3]), mask);
    }
}

#[test]
#[ignore = "needs pycocotools in the Python that WHATSIT_PYTHON names"]
fn pycocotools_loads_the_coco_export() {
    let (_rig, bench, data) = library();
    bench.json(&["--data", &data, "dataset", "export", "out", "--format", "COCO"]);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/read_coco.py");
    let output = std::process::Command::new(std::env::var("WHATSIT_PYTHON").unwrap())
        .arg(script)
        .arg(bench.path("out"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let counts: Value =
        serde_json::from_str(String::from_utf8(output.stdout).unwrap().lines().last().unwrap()).unwrap();
    assert!(counts[NAME] == 24 && counts["ball"].as_u64() > Some(5), "{counts}");
}
