//! What a user asks of an answer: a least confidence, a choice of objects, masks and drawings.

use std::fs;

use serde_json::{Value, json};
use whatsit::formats::png;
use whatsit::formats::recording::write_frame;
use whatsit::frame::{Frame, Image};

use crate::bench::{Bench, DESK, Daemon, Reply, copy_folder, first_frame, fixture, names};

fn classify(bench: &Bench, flags: &[&str]) -> Value {
    bench.json(&[&["classify", &fixture("desk/rgb/0.png")], flags].concat()).remove(0)
}

fn objects(answer: &Value) -> &[Value] {
    answer["objects"].as_array().unwrap()
}

pub fn upload_desk(daemon: &Daemon, route: &str) -> Reply {
    let [rgb, depth, camera] = ["rgb/0.png", "depth/0.png", "camera.json"]
        .map(|file| fs::read(fixture(&format!("desk/{file}"))).unwrap());
    daemon.upload(route, &[("rgb", &rgb), ("depth", &depth), ("camera", &camera)])
}

#[test]
fn a_name_is_given_exactly_when_it_is_as_sure_as_was_asked() {
    let bench = Bench::taught();
    let (usual, all) = (classify(&bench, &[]), classify(&bench, &["--min-confidence", "0"]));
    assert_eq!(names(&usual), DESK);
    assert!(objects(&all).iter().all(|object| object["name"].is_string() && object["category"].is_string()));
    let confidence = |object: &Value| object["confidence"].as_f64().unwrap() as f32;
    for least in objects(&all).iter().map(confidence).flat_map(|own| [own, own.next_up().min(1.0)]) {
        let answer = classify(&bench, &["--min-confidence", &least.to_string()]);
        for ((object, named), usual) in objects(&answer).iter().zip(objects(&all)).zip(objects(&usual)) {
            if confidence(named) >= least {
                assert_eq!(object, named);
            } else {
                assert!(object["name"].is_null() && object["confidence"].is_null(), "{object} at {least}");
                assert_eq!(object["reason"], usual["reason"].as_str().unwrap_or("low_confidence"));
            }
        }
    }
    bench.configure("min_confidence = 0");
    assert_eq!(classify(&bench, &[])["objects"], all["objects"]);
}

#[test]
fn only_the_objects_that_can_be_there_are_candidates() {
    let bench = Bench::taught();
    bench.configure("among = ['orange ball']");
    assert_eq!(names(&classify(&bench, &[])), ["?", "?", "?", "orange ball"]);
    let answer = classify(&bench, &["--among", "Blue Mug", "tea box"]);
    assert_eq!(names(&answer), ["?", "?", "blue mug", "tea box"]);
    assert!(!answer["objects"].to_string().contains("ball"), "neither the object nor its category: {answer}");
    assert_eq!(names(&classify(&bench, &["--method", "covariance"])), ["orange ball"; 4]);
}

#[test]
fn what_cannot_be_asked_is_refused_with_the_reason() {
    let (bench, desk) = (Bench::taught(), fixture("desk"));
    for command in [&["classify", &desk][..], &["serve", "--source", "push", "--listen", "127.0.0.1:0"]] {
        let fails = |flags: &[&str], words: &[&str]| _ = bench.fails(&[command, flags].concat(), 2, words);
        fails(&["--among", "tea box", "teapot"], &["no taught object \"teapot\""]);
        fails(&["--min-confidence", "0.5", "--method", "nic"], &["nic gives no confidence"]);
        for bad in ["80", "-0.1", "NaN", "high"] {
            fails(&["--min-confidence", bad], &["from 0 to 1", bad]);
        }
    }
    bench.configure("min_confidence = 1.5");
    bench.fails(&["classify", &desk], 1, &["line 1", "from 0 to 1"]);
}

#[test]
fn the_daemon_takes_both_from_its_flags_from_a_request_and_while_it_runs() {
    let bench = Bench::taught();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk"), "--among", "tea box"]);
    daemon.sees(&["?", "?", "?", "tea box"]);
    assert_eq!(names(&upload_desk(&daemon, "classify").json()), ["?", "?", "?", "tea box"]);
    assert_eq!(names(&upload_desk(&daemon, "classify?min_confidence=0").json()), ["tea box"; 4]);
    let others = upload_desk(&daemon, "classify?among=blue%20mug&among=orange+ball").json();
    assert_eq!(names(&others), ["?", "?", "blue mug", "orange ball"]);
    upload_desk(&daemon, "classify?among=teapot").is_problem(400, "\"teapot\"");
    upload_desk(&daemon, "classify?min_confidence=2").is_problem(400, "from 0 to 1");
    upload_desk(&daemon, "classify?min-confidence=1").is_problem(400, "min_confidence");

    daemon.api("PUT", "naming", json!({"among": ["teapot"]})).is_problem(400, "\"teapot\"");
    assert_eq!(daemon.get("naming"), json!({"min_confidence": null, "among": ["tea box"]}));
    daemon.api("PUT", "naming", json!({"min_confidence": 0, "among": ["blue mug"]})).json();
    daemon.sees(&["blue mug"; 4]);
    daemon.api("PUT", "naming", json!({})).json();
    daemon.sees(&DESK);
}

#[test]
fn an_answer_and_the_table_say_when_no_surface_was_found() {
    let (bench, desk) = (Bench::new(), first_frame("desk"));
    let blind = Frame::new(desk.rgb().clone(), desk.depth().map(|_| 0), *desk.intrinsics()).unwrap();
    write_frame(&bench.path("blind"), "0", &blind).unwrap();
    assert_eq!(classify(&bench, &[])["surface_found"], true);
    assert_eq!(bench.json(&["classify", "blind"])[0]["surface_found"], false);
    assert!(bench.run(&["classify", "blind"]).stdout.contains("no surface was found"));
}

#[test]
fn a_mask_numbers_the_objects_of_its_answer_and_a_drawing_outlines_them() {
    let bench = Bench::taught();
    let answer = classify(&bench, &["--masks", "masks", "--draw", "drawn"]);
    assert_eq!((&answer["mask"], &answer["drawing"]), (&json!("masks/0.png"), &json!("drawn/0.png")));
    let labels = png::decode_labels(&fs::read(bench.path("masks/0.png")).unwrap()).unwrap();
    let drawn = png::decode_rgb(&fs::read(bench.path("drawn/0.png")).unwrap()).unwrap();
    for (number, object) in (1..).zip(objects(&answer)) {
        let mask: Image<bool> = labels.map(|&label| label == number);
        assert_eq!(json!(mask.bounds()), object["bbox_px"]);
        let colour =
            if object["name"].is_null() { whatsit::drawing::YELLOW } else { whatsit::drawing::GREEN };
        assert_eq!(drawn[mask.set_pixels().last().unwrap()], colour);
    }
    assert_eq!(labels.pixels().iter().max(), Some(&4));
    assert_eq!(drawn.pixels().last(), first_frame("desk").rgb().pixels().last());
}

#[test]
fn pictures_replace_neither_each_other_nor_an_input() {
    let bench = Bench::new();
    copy_folder(fixture("desk"), bench.path("set/a"));
    copy_folder(fixture("desk"), bench.path("set/b"));
    let answers = bench.json(&["classify", "set", "--draw", "out"]);
    let drawings: Vec<&str> = answers.iter().map(|answer| answer["drawing"].as_str().unwrap()).collect();
    assert_eq!(drawings, ["out/a/0.png", "out/a/1.png", "out/b/0.png", "out/b/1.png"]);
    assert!(drawings.iter().all(|path| bench.path(path).is_file()));

    std::os::unix::fs::symlink("set/a/depth", bench.path("link")).unwrap();
    for folder in ["set/a/rgb", "link", "new/../set/a/depth"] {
        bench.fails(&["classify", "set/a", "--masks", folder], 2, &["would replace an input"]);
    }
    bench.fails(&["classify", "set/a", "--masks", "both", "--draw", "./both"], 2, &["two folders"]);
    bench.fails(&["classify", "set/a", "--draw", "set/a/camera.json"], 1, &["cannot write to"]);
    assert!(
        fs::read(bench.path("set/a/depth/0.png")).unwrap() == fs::read(fixture("desk/depth/0.png")).unwrap()
    );
}
