//! The files that people bring: each layout gives what the plain recording gives.

use std::fmt::Write;
use std::fs;

use serde_json::{Value, json};
use whatsit::formats::{self, Lens, ply, png};
use whatsit::frame::{Intrinsics, Vec3};

use crate::bench::{Bench, DESK, dataset, first_frame, fixture, names};

fn put(bench: &Bench, name: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(bench.path(name).parent().unwrap()).unwrap();
    fs::write(bench.path(name), bytes).unwrap();
}

/// The one answer for a path has the desk's objects, each within 12 mm of its place. On another grid of pixels the
/// box around the mug may lie at another angle, which moves its centre by a centimetre.
#[track_caller]
fn shows_desk(bench: &Bench, arguments: &[&str]) {
    let [plain, found] = [&[fixture("desk/rgb/0.png").as_str()], arguments]
        .map(|arguments| bench.json(&[&["classify"], arguments].concat()));
    assert!(found.len() == 1 && names(&found[0]) == DESK, "{arguments:?}: {found:?}");
    let place = |answer: &Value, name: &Value| {
        let object =
            answer["objects"].as_array().unwrap().iter().find(|object| object["name"] == *name).unwrap();
        Vec3::from(serde_json::from_value::<[f32; 3]>(object["position_m"].clone()).unwrap())
    };
    DESK[1..].iter().for_each(|name| {
        assert!(
            (place(&plain[0], &json!(name)) - place(&found[0], &json!(name))).norm() < 0.012,
            "{arguments:?}"
        )
    });
}

#[test]
fn tum_open3d_bop_and_bare_folders_read_like_a_recording() {
    let (bench, frame) = (Bench::taught(), first_frame("desk"));
    let Intrinsics { fx, fy, cx, cy, .. } = *frame.intrinsics();
    let (rgb, depth) = (png::encode_rgb(frame.rgb()), |steps_a_mm: u16| {
        png::encode_depth(&frame.depth().map(|depth| depth * steps_a_mm))
    });
    let (pinhole, mut jpeg) = (format!("{fx},{fy},{cx},{cy}"), Vec::new());
    jpeg_encoder::Encoder::new(&mut jpeg, 100)
        .encode(frame.rgb().pixels().as_flattened(), 640, 480, jpeg_encoder::ColorType::Rgb)
        .unwrap();

    for (time, bytes) in [("1305031102.175304", &rgb), ("1305031102.275304", &rgb)] {
        put(&bench, &format!("tum/rgb/{time}.png"), bytes);
    }
    put(&bench, "tum/depth/1305031102.160407.png", depth(5));
    put(&bench, "tum/depth/1305031102.226738.png", png::encode_depth(&frame.depth().map(|_| 0)));
    shows_desk(&bench, &["tum", "--intrinsics", &pinhole]);
    put(&bench, "tum/rgb.txt", "\u{feff}# colour\r\n1305031102.175304 rgb/1305031102.175304.png\r\n");
    shows_desk(&bench, &["tum", "--intrinsics", &pinhole]);

    put(&bench, "Ö 3D/Color/000007.JPG", &jpeg);
    put(&bench, "Ö 3D/depth/7.png", depth(1));
    put(&bench, "Ö 3D/scene/integrated.ply", "not looked at");
    bench.fails(&["classify", "Ö 3D"], 1, &["--intrinsics"]);
    shows_desk(&bench, &["Ö 3D", "--intrinsics", &pinhole]);
    put(
        &bench,
        "Ö 3D/camera_intrinsic.json",
        json!({"width": 640, "height": 480, "intrinsic_matrix": [fx, 0, 0, 0, fy, 0, cx, cy, 1]}).to_string(),
    );
    shows_desk(&bench, &["Ö 3D/Color/000007.JPG"]);
    put(&bench, "Ö 3D/depth/7.png", depth(10));
    bench.fails(&["classify", "Ö 3D"], 1, &["7.png", "m away", "--depth-unit"]);
    shows_desk(&bench, &["Ö 3D", "--depth-unit", "1/10000"]);

    put(
        &bench,
        "bop/test/000001/rgb/000003.png",
        png::encode_rgba(&frame.rgb().map(|&[r, g, b]| [r, g, b, 255])),
    );
    put(&bench, "bop/test/000001/depth/000003.png", depth(10));
    put(
        &bench,
        "bop/test/000001/scene_camera.json",
        json!({"3": {"cam_K": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "depth_scale": 0.1}}).to_string(),
    );
    shows_desk(&bench, &["bop"]);
    bench.daemon(&["serve", "--source", "bop"]).sees(&DESK);
}

#[test]
fn files_that_are_named_one_by_one_stand_for_their_frames_in_that_order() {
    let named = ["desk/rgb/1.png", "tea-box/rgb/1.png", "desk/depth/0.png", "desk/rgb/0.png"];
    let inputs = formats::scan_each(&named.map(|name| fixture(name).into()), &Lens::default()).unwrap();
    assert_eq!(
        inputs.iter().map(|input| input.source().to_str().unwrap()).collect::<Vec<_>>(),
        ["desk/rgb/1.png", "tea-box/rgb/1.png", "desk/rgb/0.png", "desk/rgb/0.png"].map(fixture)
    );
}

fn pcd(points: &[(Vec3, [u8; 3])], rows: usize) -> String {
    let mut text = format!(
        "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nWIDTH {}\nHEIGHT {rows}\nDATA ascii\n",
        points.len() / rows
    );
    points.iter().for_each(|(point, [r, g, b])| {
        writeln!(text, "{} {} {} {}", point.x, point.y, point.z, u32::from_be_bytes([0, *r, *g, *b])).unwrap()
    });
    text
}

#[test]
fn clouds_of_a_scene_or_of_one_object_are_recognised() {
    let (bench, frame) = (Bench::taught(), first_frame("desk"));
    let mut points: Vec<_> = frame
        .bounds()
        .pixels()
        .map(|at| (frame.point(at).unwrap_or(Vec3::repeat(f32::NAN)), frame.rgb()[at]))
        .collect();
    put(&bench, "organised.PCD", pcd(&points, 480));
    shows_desk(&bench, &["organised.PCD"]);
    points.retain(|(point, _)| point.z > 0.0);
    fastrand::Rng::with_seed(0).shuffle(&mut points);
    let as_ply = |scale: Vec3| {
        ply::encode(
            &points
                .iter()
                .map(|&(point, colour)| (point.component_mul(&scale), None, colour))
                .collect::<Vec<_>>(),
            &[],
        )
    };
    put(&bench, "viewer.ply", as_ply(Vec3::new(1.0, -1.0, -1.0)));
    shows_desk(&bench, &["viewer.ply"]);
    put(&bench, "mm.ply", as_ply(Vec3::repeat(1000.0)));
    bench.fails(&["segment", "mm.ply", "--out", "out"], 1, &["--depth-unit"]);
    shows_desk(&bench, &["mm.ply", "--depth-unit", "mm"]);

    let segmentation = whatsit::segment::Segmenter::default().segment(&frame);
    for (number, view) in segmentation.views(&frame).iter().enumerate() {
        let points: Vec<_> = view
            .mask()
            .set_pixels()
            .filter_map(|(x, y)| Some((view.point(x, y)?, view.rgb()[(x, y)])))
            .collect();
        put(&bench, &format!("things/thing_{number}_1_1.pcd"), pcd(&points, 1));
    }
    let mut found: Vec<String> =
        bench.json(&["classify", "things"]).iter().map(|answer| names(answer).join("+")).collect();
    found.sort();
    assert_eq!(found, DESK);
    assert_eq!(
        bench
            .json(&["teach", "things"])
            .iter()
            .filter(|object| object["category"] == "thing" && object["views"] == 1)
            .count(),
        4
    );
}

#[test]
fn a_tiny_file_that_claims_a_huge_size_is_refused_under_a_memory_cap() {
    let bench = Bench::new();
    let header = |points: u64, data: &str| {
        format!(
            "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {points}\nHEIGHT 1\nDATA {data}\n\x04\0\0\0\0\0\0\x7f1234"
        )
    };
    let mut picture = png::encode_depth(&whatsit::frame::Image::filled(60_000, 1, 0));
    picture.truncate(200);
    put(&bench, "big/camera.json", fs::read(fixture("desk/camera.json")).unwrap());
    put(&bench, "big/depth/0.png", &picture);
    for (name, bytes, words) in [
        ("a.pcd", header(4_000_000_000, "binary").into_bytes(), "limit of 20 million"),
        ("b.pcd", header(19_000_000, "binary").into(), "only 1 can be read"),
        ("c.pcd", header(19_000_000, "binary_compressed").into(), "cut short"),
        ("d.ply", "ply\nformat binary_little_endian 1.0\nelement vertex 19000000\nproperty float x\nend_header\n".into(), "more elements"),
        ("e.ply", "ply\nformat binary_little_endian 1.0\nelement face 1\nproperty list uint double i\nend_header\n\x7f\x7f\x7f\x7f".into(), "not a whole PLY"),
        ("big/rgb/0.png", picture, "limit of 8192"),
    ] {
        put(&bench, name, bytes);
        let mut capped = bench.shell(&format!("ulimit -d 120000; exec \"$0\" classify {name}"));
        let outcome = crate::bench::Outcome::from(capped.env("RAYON_NUM_THREADS", "2").output().unwrap());
        assert!(outcome.code == Some(1) && outcome.stderr.contains(words), "{name}: {}", outcome.stderr);
    }
}

#[test]
#[ignore = "needs the datasets"]
fn files_as_their_makers_saved_them_give_the_right_result() {
    let bench = Bench::new();
    let classify = |path: &str| bench.run(&["--json", "classify", &dataset(&format!("files/{path}"))]);
    let views = ["ball/ball_1", "ball/ball_2", "ball/ball_3"]
        .map(|object| dataset(&format!("views/washington/{object}")));
    bench.json(&["teach", &views[0], &views[1], &views[2]]);
    assert_eq!(bench.json(&["teach", &dataset("files/washington-whole")])[0]["name"], "apple_1");
    let clouds = classify("washington-pcd").lines();
    let named: Vec<_> = clouds.iter().map(names).filter(|names| names[..] != ["?"]).collect();
    assert!(clouds.len() == 15 && names(&clouds[0]) == ["ball_1"] && named.len() == 1, "{named:?}");
    assert!(classify("washington-whole").lines().iter().all(|answer| names(answer).contains(&"apple_1")));

    bench.json(&["teach", &dataset("files/pcl/milk_color.pcd"), "--name", "milk"]);
    // The three stand on a floor, with the legs of chairs behind them.
    let scene = classify("pcl/milk_cartoon_all_small_clorox.pcd").lines().remove(0);
    let tall = scene["objects"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|object| object["bbox_px"][3].as_u64() > Some(100));
    assert_eq!(
        tall.map(|object| &object["name"]).collect::<Vec<_>>(),
        [&json!("milk"), &Value::Null, &Value::Null]
    );
    let small = classify("small-pcd");
    let refused =
        ["ascii_empty.pcd: not a whole PCD", "ascii_invalid_header.pcd: not a whole PCD", "2 inputs"];
    assert!(
        small.lines().len() == 8
            && small.lines().iter().all(|answer| names(answer).is_empty())
            && refused.iter().all(|words| small.stderr.contains(words)),
        "{}",
        small.stderr
    );
    assert!(classify("d435.bag").stderr.contains("whatsit record"));
}
