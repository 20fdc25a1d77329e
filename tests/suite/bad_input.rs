use std::fs;

use whatsit::formats::png;
use whatsit::formats::recording::write_frame;
use whatsit::frame::{Frame, Image};
use whatsit::sim::Scene;

use crate::bench::{Bench, copy_folder, fixture, names};

/// A bench with a copy of the desk recording in `desk`, after `spoil` has had its way with one of its files.
fn spoiled(file: &str, spoil: impl FnOnce(Vec<u8>) -> Option<Vec<u8>>) -> Bench {
    let bench = Bench::new();
    copy_folder(fixture("desk"), bench.path("desk"));
    let path = bench.path("desk").join(file);
    match spoil(fs::read(&path).unwrap()) {
        Some(bytes) => fs::write(path, bytes).unwrap(),
        None => fs::remove_file(path).unwrap(),
    }
    bench
}

/// Every command that reads frames names the fault.
#[track_caller]
fn is_refused(bench: &Bench, words: &[&str]) {
    for command in [
        &["classify", "desk"][..],
        &["segment", "desk", "--out", "out"],
        &["teach", "desk", "--name", "x"],
        &["serve", "--source", "desk"],
    ] {
        bench.fails(command, 1, words);
    }
}

#[test]
fn a_missing_file_is_named() {
    is_refused(&Bench::new(), &["desk", "No such file"]);
    is_refused(&spoiled("depth/0.png", |_| None), &["desk/rgb/0.png", "depth image", "missing"]);
    is_refused(&spoiled("camera.json", |_| None), &["no camera.json", "intrinsics"]);
}

#[test]
fn a_truncated_file_is_named_and_the_other_frames_are_still_answered() {
    let bench = spoiled("rgb/0.png", |bytes| Some(bytes[..bytes.len() / 2].to_vec()));
    is_refused(&bench, &["desk/rgb/0.png", "not a whole PNG"]);
    assert_eq!(bench.run(&["classify", "desk", "--json"]).lines().len(), 1);
    is_refused(&spoiled("depth/0.png", |_| Some(Vec::new())), &["desk/depth/0.png", "not a whole PNG"]);
}

#[test]
fn depth_of_another_size_or_of_eight_bits_is_refused() {
    is_refused(
        &spoiled("depth/0.png", |_| Some(png::encode_depth(&Image::filled(320, 240, 800)))),
        &["640×480", "320×240"],
    );
    is_refused(
        &spoiled("depth/0.png", |_| Some(png::encode_mask(&Image::filled(640, 480, true)))),
        &["16-bit", "8 bits"],
    );
    is_refused(
        &spoiled("rgb/0.png", |_| Some(png::encode_depth(&Image::filled(640, 480, 800)))),
        &["depth and not colour"],
    );
}

#[test]
fn impossible_intrinsics_are_refused_by_name() {
    is_refused(
        &spoiled("camera.json", |_| Some(r#"{"fx": 570, "fy": 570, "cx": 319, "cy": 239}"#.into())),
        &["camera.json", "`depth_unit_m`"],
    );
    let in_metres = r#"{"fx": 0.0036, "fy": 570, "cx": 319, "cy": 239, "depth_unit_m": 0.001}"#;
    is_refused(&spoiled("camera.json", |_| Some(in_metres.into())), &["fx is 0.0036", "in pixels"]);
}

#[test]
fn frames_without_a_table_give_empty_answers() {
    let bench = Bench::taught();
    let blank = Scene::void().shoot(0).frame;
    let mut rng = fastrand::Rng::with_seed(1);
    let noise =
        Frame::new(blank.rgb().clone(), Image::from_fn(640, 480, |_, _| rng.u16(..)), *blank.intrinsics())
            .unwrap();
    let dot = Frame::new(Image::filled(1, 1, [9; 3]), Image::filled(1, 1, 700), *blank.intrinsics()).unwrap();
    let wall = Scene::void().with_wall(0.2).seen_from(0.8, 0.0, 0.0).shoot(0).frame;
    for (name, frame) in [("blank", blank), ("noise", noise), ("dot", dot), ("wall", wall)] {
        write_frame(&bench.path("bare"), name, &frame).unwrap();
    }
    let answers = bench.json(&["classify", "bare"]);
    assert!(answers.len() == 4 && answers.iter().all(|answer| names(answer).is_empty()), "{answers:?}");
    bench.fails(&["teach", "bare", "--name", "x"], 1, &["no table was found", "no view of \"x\""]);
    assert_eq!(bench.json(&["objects", "list"])[0].as_array().unwrap().len(), 3);
}

#[test]
fn an_empty_library_finds_objects_and_says_why_it_names_none() {
    let outcome = Bench::new().run(&["classify", &fixture("desk"), "--json"]);
    assert!(
        outcome.code == Some(0) && outcome.stderr.contains("nothing has been taught"),
        "{}",
        outcome.stderr
    );
    assert_eq!(names(&outcome.lines()[0]), ["?"; 4]);
    assert_eq!(outcome.lines()[0]["objects"][0]["reason"], "empty_library");
}

#[test]
fn a_wrong_call_exits_with_two() {
    let bench = Bench::new();
    bench.fails(&["teach", &fixture("desk")], 2, &["give --name"]);
    bench.fails(&["teach", &fixture("desk"), "--name", " "], 2, &["cannot be empty"]);
    bench.fails(&["classify", &fixture("desk"), "--method", "magic"], 2, &["fused", "covariance"]);
    bench.fails(&["serve", "--source", "sim", "--listen", "0.0.0.0:0"], 2, &["whole network"]);
}

#[test]
fn an_unknown_config_key_is_named() {
    let bench = Bench::new();
    bench.configure("[server]\nlisen = '127.0.0.1:1'");
    bench.fails(&["objects", "list"], 1, &["whatsit.toml", "unknown field `lisen`"]);
    bench.fails(&["objects", "list", "--config", "absent.toml"], 1, &["absent.toml"]);
}
