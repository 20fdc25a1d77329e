//! `eval --protocol scenes`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use whatsit::formats::png;
use whatsit::frame::Image;
use whatsit::sim::{Scene, Shot};

use crate::bench::{Bench, dataset, installed_model};
use crate::rig::object;

/// The name and the category of the objects 1 to 4.
const OBJECTS: [(&str, &str); 4] =
    [("<b>mug", "mug"), ("box", "box"), ("orange ball", "ball"), ("purple ball", "ball")];
const MODELS: [&str; 4] = ["blue mug", "tea box", "orange ball", "purple ball"];

/// A BOP scene. Each shot comes with the ids that its labels 1, 2 and so on are said to have.
fn write_scene(folder: &Path, shots: &[(Shot, Vec<usize>)]) {
    let write = |name: String, bytes: Vec<u8>| {
        fs::create_dir_all(folder.join(&name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), bytes).unwrap();
    };
    let (mut cameras, mut truths) = (json!({}), json!({}));
    for (image, (Shot { frame, labels, .. }, ids)) in shots.iter().enumerate() {
        write(format!("rgb/{image:06}.png"), png::encode_rgb(frame.rgb()));
        write(format!("depth/{image:06}.png"), png::encode_depth(frame.depth()));
        for index in 0..ids.len() {
            let mask = labels.map(|&label| usize::from(label) == index + 1);
            write(format!("mask_visib/{image:06}_{index:06}.png"), png::encode_mask(&mask));
        }
        let lens = frame.intrinsics();
        cameras[image.to_string()] =
            json!({"cam_K": [lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1], "depth_scale": 1});
        truths[image.to_string()] = ids.iter().map(|id| json!({"obj_id": id})).collect();
    }
    write("scene_camera.json".into(), cameras.to_string().into());
    write("scene_gt.json".into(), truths.to_string().into());
}

fn shot(ids: &[usize], heading_deg: f32) -> Shot {
    let place = |scene: Scene, (index, id): (usize, &usize)| {
        let x_m = 0.18 * (index as f32 - (ids.len() - 1) as f32 / 2.0);
        scene.with(&object(MODELS[id - 1]), [x_m, 0.0, 0.0], heading_deg)
    };
    ids.iter().enumerate().fold(Scene::table().with_lens([560, 300], 570.0), place).shoot(heading_deg as u64)
}

/// A set whose labels are wrong in known ways. Of its 7 objects 6 are found and 5 named right, and there is one scrap.
fn bench_with_set() -> Bench {
    let bench = Bench::new();
    let turn = |step: usize| {
        let ids = if step.is_multiple_of(2) { vec![1, 3] } else { vec![2, 4] };
        (shot(&ids, 15.0 * step as f32), ids)
    };
    write_scene(&bench.path("set/teach/000001"), &(0..24).map(turn).collect::<Vec<_>>());
    write_scene(
        &bench.path("set/test/000001"),
        &[(shot(&[1, 3], 10.0), vec![1, 3]), (shot(&[2, 4], 20.0), vec![2, 4])],
    );
    // The ball is said to be the box and has a ghost beside it. In the next frame it is not labelled at all.
    let mut haunted = shot(&[3], 0.0);
    haunted.labels =
        Image::from_fn(560, 300, |x, y| if x < 40 && y < 40 { 2 } else { haunted.labels[(x, y)] });
    write_scene(&bench.path("set/test/a b#"), &[(haunted, vec![2, 1]), (shot(&[1, 3], 40.0), vec![1])]);
    let entry = |(id, (name, category)): (usize, (&str, &str))| {
        (id.to_string(), json!({"name": name, "category": category}))
    };
    let objects: serde_json::Map<_, _> = (1..).zip(OBJECTS).map(entry).collect();
    fs::write(bench.path("set/objects.json"), Value::from(objects).to_string()).unwrap();
    bench
}

fn figures(bench: &Bench, set: &str, flags: &[&str]) -> Value {
    bench.json(&[&["eval", set, "--protocol", "scenes"], flags].concat()).remove(0)
}

#[test]
fn the_figures_and_the_report_tell_of_each_fault_and_the_library_is_left_alone() {
    let bench = bench_with_set();
    assert_eq!(
        figures(&bench, "set", &["--report", "out"]),
        json!({"objects": 7, "found": 85.7, "extra_per_frame": 0.2, "first_right": 71.4, "named_right": 71.4, "wrong_of_names": 28.6})
    );
    assert!(!bench.data().exists());
    let results: Value = serde_json::from_slice(&fs::read(bench.path("out/results.json")).unwrap()).unwrap();
    let counts = ["right", "misnamed", "missed", "scrap"].map(|verdict| &results["counts"][verdict]);
    assert_eq!(counts, [5, 1, 1, 1]);
    let page = fs::read_to_string(bench.path("out/index.html")).unwrap();
    assert!(
        page.contains("&lt;b&gt;mug") && !page.contains("<b>mug") && page.contains("a%20b%23-000001.png")
    );
    let picture = png::decode_rgb(&fs::read(bench.path("out/a b#-000000.png")).unwrap()).unwrap();
    assert_eq!(picture[(39, 30)], whatsit::drawing::BLUE, "the ghost has its outline");
}

#[test]
fn objects_can_be_left_untaught_ruled_out_and_taught_under_other_names() {
    let bench = bench_with_set();
    let named = |figures: Value| json!([figures["strangers_named"], figures["twins_named"]]);
    // The box has no taught relative, but its label is also on a taught ball.
    assert_eq!(named(figures(&bench, "set", &["--half-taught"])), json!([50.0, 0.0]));
    let reckless = ["--untaught", "box", "purple ball", "--min-confidence", "0"];
    assert_eq!(named(figures(&bench, "set", &reckless)), json!([100.0, 100.0]));
    assert_eq!(figures(&bench, "set", &["--among", "purple ball"])["named_right"], 14.3);

    fs::write(bench.path("names.json"), r#"{"box": "orange ball", "orange ball": "box"}"#).unwrap();
    let swapped = figures(&bench, "set", &["--names", "names.json", "--teach", "set/teach"]);
    assert_eq!(swapped["named_right"], 57.1);
    let nearest = figures(&bench, "set", &["--method", "idl", "--lambda", "1"]);
    assert_eq!(nearest["named_right"], nearest["first_right"], "the papers' methods always name");
}

#[test]
fn a_bad_set_or_call_is_refused_with_its_fault() {
    let bench = bench_with_set();
    let fails = |flags: &[&str], code: i32, words: &[&str]| {
        bench.fails(&[&["eval", "set", "--protocol", "scenes"], flags].concat(), code, words);
    };
    fails(&["--untaught", "teapot"], 1, &["objects.json", "\"teapot\""]);
    fails(&["--among", "teapot"], 2, &["\"teapot\""]);
    fails(&["--method", "all"], 2, &["more than one method"]);
    fails(&["--teach", &crate::bench::fixture("desk")], 1, &["which object it shows"]);
    bench.fails(
        &["eval", "set", "--protocol", "open-set", "--half-taught"],
        2,
        &["are for --protocol scenes"],
    );

    let small_mask = png::encode_mask(&Image::filled(4, 4, true));
    /// A file, what it becomes if it is not removed, and what the error says.
    type Damage<'a> = (&'a str, Option<&'a [u8]>, &'a [&'a str]);
    let damages: [Damage; 7] = [
        ("objects.json", None, &["objects.json", "missing"]),
        ("objects.json", Some(b"[]"), &["objects.json", "expected JSON like"]),
        ("objects.json", Some(br#"{"1": {"name": "mug"}}"#), &["scene_gt.json", "object 3"]),
        ("test/000001/scene_gt.json", None, &["000001/scene_gt.json"]),
        ("test/000001/rgb/000001.png", None, &["image 1 has no picture"]),
        ("test/000001/mask_visib/000000_000001.png", None, &["image 0 shows 2 objects", "for 1"]),
        ("test/000001/mask_visib/000000_000001.png", Some(&small_mask), &["000000_000001.png", "4×4"]),
    ];
    for (file, content, words) in damages {
        let path = bench.path("set").join(file);
        let whole = fs::read(&path).unwrap();
        content.map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content)).unwrap();
        fails(&[], 1, words);
        fs::write(path, whole).unwrap();
    }
    fs::remove_dir_all(bench.path("set/teach")).unwrap();
    fails(&[], 2, &["--teach"]);
}

/// Teaches and classifies as a user would, and has the script score that.
fn agrees_with_the_script(bench: &Bench, set: &str, untaught: &[&str]) {
    bench.json(&["teach", &format!("{set}/teach")]);
    bench.json(&[&["objects", "remove"], untaught].concat());
    for trade in [&[][..], &["--min-confidence", "0.05"]] {
        let answers = bench.run(&[&["--json", "classify", &format!("{set}/test")], trade].concat());
        fs::write(bench.path("answers.jsonl"), answers.stdout).unwrap();
        let script = Command::new(std::env::var("WHATSIT_PYTHON").unwrap())
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/score_scenes.py"))
            .args([set, "answers.jsonl", "--untaught"])
            .args(untaught)
            .current_dir(bench.path(""))
            .output()
            .unwrap();
        assert!(script.status.success(), "{}", String::from_utf8_lossy(&script.stderr));
        let theirs: Value = serde_json::from_slice(&script.stdout).unwrap();
        assert_eq!(figures(bench, set, &[trade, &["--untaught"], untaught].concat()), theirs);
    }
}

#[test]
#[ignore = "needs scipy and pillow in the Python that WHATSIT_PYTHON names"]
fn the_figures_are_those_of_the_script_on_simulated_scenes() {
    agrees_with_the_script(&bench_with_set(), "set", &["box", "purple ball"]);
}

#[test]
#[ignore = "needs the datasets, and scipy and pillow in the Python that WHATSIT_PYTHON names"]
fn the_figures_are_those_of_the_script_on_real_scenes() {
    agrees_with_the_script(&Bench::new(), &dataset("scenes/hots"), &["banana", "book_blue", "pen_red"]);
}

/// Holds each of some figures of `eval --protocol scenes` between two bounds.
fn scores_within(flags: &[&str], arguments: &[&str], bounds: &[(&str, f64, f64)]) -> bool {
    let bench = Bench::new();
    bench.configure(&format!("model.folder = '{}'", installed_model().display()));
    let figures = bench.json(&[&["eval", "--protocol", "scenes"], arguments, flags].concat()).remove(0);
    println!("{arguments:?} {flags:?}: {figures}");
    bounds.iter().all(|&(key, least, most)| (least..=most).contains(&figures[key].as_f64().unwrap()))
}

/// `least_named` is for `hots` and for `ycbv`.
fn names_real_things(flags: &[&str], least_named: [f64; 2]) {
    let (hots, ycbv) = (dataset("scenes/hots"), dataset("scenes/ycbv"));
    let (renders, names) = (dataset("views/ycb-turntable"), dataset("scenes/ycbv/turntable_names.json"));
    let whole = [
        ("found", 88.0, 100.0),
        ("extra_per_frame", 0.0, 1.5),
        ("named_right", least_named[0], 100.0),
        ("wrong_of_names", 0.0, 6.0),
    ];
    let half = [("strangers_named", 0.0, 4.0), ("twins_named", 0.0, 15.0)];
    let outcomes = [
        scores_within(flags, &[&hots], &whole),
        scores_within(flags, &[&hots, "--half-taught"], &half),
        scores_within(
            flags,
            &[&ycbv, "--teach", &renders, "--names", &names],
            &[("named_right", least_named[1], 100.0)],
        ),
    ];
    assert_eq!(outcomes, [true; 3]);
}

#[test]
#[ignore = "needs the datasets and the model"]
fn real_things_are_named_without_the_model() {
    names_real_things(&["--no-model"], [60.0, 40.0]);
}

#[test]
#[ignore = "needs the datasets and the model"]
fn real_things_are_named_with_the_model() {
    // The goal for `hots` is 75. This only keeps the figure of docs/accuracy.md from falling.
    names_real_things(&[], [65.0, 60.0]);
}
