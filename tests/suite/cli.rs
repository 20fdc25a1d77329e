use serde_json::json;
use whatsit::formats::recording::write_frame;
use whatsit::formats::{self, png};
use whatsit::sim::{Scene, catalogue, show};

use crate::bench::{Bench, Outcome, copy_folder, fixture, names};

#[test]
fn taught_objects_are_named_on_a_desk_and_the_stranger_is_not() {
    let answers = Bench::taught().json(&["classify", &fixture("desk")]);
    assert_eq!(answers.len(), 2);
    assert_eq!(answers[1]["source"], fixture("desk/rgb/1.png"));
    assert_eq!(names(&answers[1]), ["?", "blue mug", "orange ball", "tea box"]);
    for object in answers[1]["objects"].as_array().unwrap() {
        let scores: Vec<f64> = object["candidates"]
            .as_array()
            .unwrap()
            .iter()
            .map(|candidate| candidate["score"].as_f64().unwrap())
            .collect();
        assert!(scores.len() == 3 && scores.is_sorted_by(|a, b| a >= b), "{object}");
        match object["name"].as_str() {
            None => assert_eq!(
                (&object["reason"], &object["id"], &object["confidence"]),
                (&json!("stranger"), &json!(null), &json!(null))
            ),
            Some("tea box") => {
                let truth = Scene::table().seen_from(0.85, 45.0, 0.0).in_camera([0.1, 0.0, 0.035]);
                for (axis, side_m) in [0.12, 0.07, 0.07].into_iter().enumerate() {
                    assert!((object["size_m"][axis].as_f64().unwrap() - side_m).abs() < 0.008, "{object}");
                    assert!(
                        (object["position_m"][axis].as_f64().unwrap() - f64::from(truth[axis])).abs() < 0.005,
                        "{object}"
                    );
                }
                assert!(
                    object["category"] == "box" && object["confidence"].as_f64().unwrap() > 0.8,
                    "{object}"
                );
            }
            Some(_) => assert!(object["reason"].is_null()),
        }
    }
}

#[test]
fn the_papers_method_learns_from_the_same_views_and_names_everything() {
    let bench = Bench::taught();
    for rule in ["votes", "lowest-loss"] {
        bench.configure(&format!("[covariance]\ncategory_rule = '{rule}'"));
        let answer = &bench.json(&["classify", &fixture("desk/rgb/0.png"), "--method", "covariance"])[0];
        let mut objects = answer["objects"].as_array().unwrap().clone();
        objects.sort_by_key(|object| object["bbox_px"][0].as_u64());
        let labels: Vec<_> = objects
            .iter()
            .map(|object| (object["name"].as_str().unwrap(), object["category"].as_str().unwrap()))
            .collect();
        assert_eq!(labels[..3], [("orange ball", "ball"), ("blue mug", "mug"), ("tea box", "box")]);
        assert!(objects.len() == 4 && objects[3]["confidence"].is_null());
    }
}

#[test]
fn objects_can_be_listed_renamed_and_removed() {
    let bench = Bench::taught();
    let again = &bench.json(&["teach", &fixture("blue-mug"), "--name", " blue mug "])[0];
    assert_eq!(
        (&again["views"], &again["added"], &again["revision"], &again["category"]),
        (&json!(12), &json!(0), &json!(1), &json!("mug"))
    );

    let renamed = &bench.json(&["objects", "rename", "Blue Mug", "../Müsli 碗"])[0];
    assert_eq!((&renamed["id"], &renamed["revision"]), (&again["id"], &json!(2)));
    bench.fails(&["objects", "rename", "tea box", "../Mu\u{308}sli 碗"], 1, &["already called"]);
    bench.fails(&["objects", "remove", "tea box", "teapot"], 1, &["no object \"teapot\""]);
    assert_eq!(
        bench.json(&["objects", "show", again["id"].as_str().unwrap()])[0]["view_keys"]
            .as_array()
            .unwrap()
            .len(),
        12
    );

    bench.json(&["objects", "remove", "tea box"]);
    let table = bench.run(&["objects", "list"]).stdout;
    assert!(
        table.contains("../Müsli 碗") && table.contains("orange ball") && !table.contains("tea box"),
        "{table}"
    );
    assert_eq!(bench.data().join("trash").read_dir().unwrap().count(), 1);
    assert_eq!(
        names(&bench.json(&["classify", &fixture("desk")])[0]),
        ["../Müsli 碗", "?", "?", "orange ball"]
    );
}

#[test]
fn teaching_one_object_leaves_the_scores_of_the_others_alone() {
    let bench = Bench::taught();
    let scores = || {
        let candidates =
            bench.json(&["classify", &fixture("blue-mug/rgb/0.png")])[0]["objects"][0]["candidates"].clone();
        candidates
            .as_array()
            .unwrap()
            .iter()
            .filter(|candidate| candidate["name"] != "tea box")
            .cloned()
            .collect::<Vec<_>>()
    };
    let before = scores();
    bench.json(&["objects", "remove", "tea box"]);
    assert_eq!((scores(), before.len()), (before, 2));
}

#[test]
fn a_twin_gets_a_warning_and_then_an_ambiguous_answer() {
    let bench = Bench::taught();
    let outcome = bench.run(&["teach", &fixture("tea-box"), "--name", "twin"]);
    assert!(
        outcome.stderr.contains("\"twin\" is hard to tell from \"tea box\"")
            && !outcome.stderr.contains("mug"),
        "{}",
        outcome.stderr
    );
    let object = &bench.json(&["classify", &fixture("tea-box/rgb/0.png")])[0]["objects"][0];
    assert_eq!((&object["name"], &object["reason"]), (&json!(null), &json!("ambiguous")));
}

#[test]
fn a_closed_stderr_changes_neither_the_result_nor_the_exit_code() {
    let bench = Bench::new();
    let run = |arguments: &[&str]| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Outcome::from(bench.command(arguments).stderr(writer).output().unwrap())
    };
    // It warns that nothing has been taught.
    let answered = run(&["classify", &fixture("desk"), "--json"]);
    assert_eq!((answered.code, answered.lines().len()), (Some(0), 2));
    assert_eq!(run(&["classify", "absent"]).code, Some(1));
}

#[test]
fn a_new_mug_is_a_mug_but_none_that_is_known() {
    let bench = Bench::taught();
    let mug = catalogue::mug(
        "",
        0.084,
        0.092,
        whatsit::sim::Paint::new(
            [30, 130, 60],
            [236, 234, 226],
            whatsit::sim::Pattern::Stripes { period_m: 0.026 },
        ),
    );
    write_frame(&bench.path("new"), "0", &show::on_platter(show::bench(), &mug, 15.0).shoot(1).frame)
        .unwrap();
    let object = &bench.json(&["classify", "new"])[0]["objects"][0];
    assert_eq!(
        (&object["name"], &object["category"], &object["reason"]),
        (&json!(null), &json!("mug"), &json!("stranger")),
        "{object}"
    );
}

#[test]
fn a_rejection_says_whether_the_object_is_cut_off_or_too_small() {
    let bench = Bench::taught();
    let scene = Scene::table().with(&catalogue::object("tea box").unwrap(), [0.47, 0.0, 0.0], 0.0);
    write_frame(&bench.path("edge"), "0", &scene.shoot(1).frame).unwrap();
    assert_eq!(bench.json(&["classify", "edge"])[0]["objects"][0]["reason"], "cut_off");

    let speck = show::true_views(&catalogue::ball("", 0.007, whatsit::sim::Paint::plain([200; 3])), 1);
    crate::store::write_washington(&bench.path("speck"), "speck_1_1_1", &speck[0]);
    assert_eq!(bench.json(&["classify", "speck"])[0]["objects"][0]["reason"], "too_small");
}

#[test]
fn teaching_from_frames_keeps_to_one_object_and_says_what_it_left_out() {
    let bench = Bench::new();
    let [mug, can, ball] =
        ["blue mug", "soup can", "purple ball"].map(|name| catalogue::object(name).unwrap());
    let cluttered = || Scene::table().with(&ball, [0.16, 0.05, 0.0], 0.0);
    let mut scenes: Vec<Scene> =
        (0..6).map(|stop| cluttered().with(&mug, [0.0; 3], 60.0 * stop as f32)).collect();
    // The mug strays so far that the ball is nearer the middle; then it is swapped, then gone.
    scenes.extend([
        cluttered().with(&mug, [-0.22, 0.0, 0.0], 0.0),
        cluttered().with(&can, [0.0; 3], 0.0),
        Scene::table(),
        Scene::void(),
    ]);
    for (index, scene) in scenes.iter().enumerate() {
        write_frame(&bench.path("mixed"), &index.to_string(), &scene.shoot(index as u64).frame).unwrap();
    }
    let report = &bench.json(&["teach", "mixed", "--name", "mug"])[0];
    assert_eq!(report["views"], 7);
    let expected = json!([
        {"source": "mixed/rgb/7.png", "reason": "it does not show the object that the other frames show"},
        {"source": "mixed/rgb/8.png", "reason": "nothing stands on the table"},
        {"source": "mixed/rgb/9.png", "reason": "no table was found"},
    ]);
    assert_eq!(report["left_out"], expected);
    assert_eq!(names(&bench.json(&["classify", "mixed/rgb/6.png"])[0]), ["?", "mug"]);
}

#[test]
fn a_dataset_gives_its_own_names_and_categories() {
    let bench = Bench::new();
    for (stem, name) in
        [("coffee_mug_1", "blue mug"), ("coffee_mug_2", "spotted mug"), ("ball_1", "orange ball")]
    {
        for (frame, view) in show::true_views(&catalogue::object(name).unwrap(), 12).iter().enumerate() {
            crate::store::write_washington(
                &bench.path("views").join(stem),
                &format!("{stem}_1_{}", frame + 1),
                view,
            );
        }
    }
    std::fs::remove_file(bench.path("views/ball_1/ball_1_1_3_maskcrop.png")).unwrap();
    let taught: Vec<_> = bench
        .json(&["teach", "views"])
        .iter()
        .map(|report| json!([report["name"], report["category"], report["views"]]))
        .collect();
    assert_eq!(
        taught,
        [
            json!(["ball_1", "ball", 11]),
            json!(["coffee_mug_1", "coffee_mug", 12]),
            json!(["coffee_mug_2", "coffee_mug", 12])
        ]
    );
    assert_eq!(
        names(&bench.json(&["classify", "views/coffee_mug_2/coffee_mug_2_1_5_depthcrop.png"])[0]),
        ["coffee_mug_2"]
    );
}

#[test]
fn segment_writes_a_label_image_for_each_frame_and_spares_the_recording() {
    let bench = Bench::new();
    copy_folder(fixture("desk"), bench.path("desk"));
    bench.json(&["segment", "desk", "--out", "labels"]);
    for name in ["0.png", "1.png"] {
        let labels = formats::read(&bench.path("labels").join(name), png::decode_labels).unwrap();
        assert_eq!((labels.size(), labels.pixels().iter().max()), ([640, 480], Some(&4)));
    }
    bench.fails(&["segment", "desk", "--out", "desk/depth"], 2, &["would replace"]);
    assert!(!bench.data().exists(), "reading creates no data folder");
}

#[test]
fn a_background_and_a_workspace_each_narrow_what_is_reported() {
    let bench = Bench::taught();
    let clutter = Scene::table().with(&catalogue::object("spotted mug").unwrap(), [0.2, 0.0, 0.0], 0.0);
    write_frame(&bench.path("before"), "0", &clutter.shoot(1).frame).unwrap();
    write_frame(
        &bench.path("after"),
        "0",
        &clutter.with(&catalogue::object("blue mug").unwrap(), [-0.05, 0.0, 0.0], 0.0).shoot(2).frame,
    )
    .unwrap();
    let seen = || names(&bench.json(&["classify", "after"])[0]).join(", ");
    bench.json(&["background", "set", "before"]);
    assert_eq!(seen(), "blue mug");
    assert_eq!(bench.json(&["teach", "before", "--name", "clutter"])[0]["views"], 1);
    bench.json(&["objects", "remove", "clutter"]);
    bench.json(&["background", "clear"]);
    assert_eq!(seen(), "?, blue mug");
    std::fs::rename(bench.path("before/camera.json"), bench.path("lens.json")).unwrap();
    bench.fails(&["background", "set", "before"], 1, &["--intrinsics"]);
    bench.json(&["background", "set", "before", "--intrinsics", "lens.json"]);
    assert_eq!(seen(), "blue mug");
    bench.json(&["background", "clear"]);
    bench.configure("[segment.workspace]\nmin_m = [0.1, -1, 0]\nmax_m = [1, 1, 2]");
    assert_eq!(seen(), "?");
}

#[test]
fn a_recording_as_people_keep_it_gives_the_same_answers() {
    let bench = Bench::taught();
    let folder = bench.path("Mein Schreibtisch é");
    for (from, to) in [
        ("rgb/0.png", "RGB/2.PNG"),
        ("depth/0.png", "Depth/2.png"),
        ("rgb/1.png", "RGB/10.png"),
        ("depth/1.png", "Depth/10.PNG"),
    ] {
        std::fs::create_dir_all(folder.join(to).parent().unwrap()).unwrap();
        std::fs::copy(fixture(&format!("desk/{from}")), folder.join(to)).unwrap();
    }
    let camera = std::fs::read_to_string(fixture("desk/camera.json")).unwrap().replace(',', " ,\r\n");
    std::fs::write(folder.join("Camera.JSON"), format!("\u{feff}{camera}\r\n")).unwrap();
    for stray in [".DS_Store", "RGB/._2.PNG", "RGB/Thumbs.db", "Depth/notes.txt"] {
        std::fs::write(folder.join(stray), "stray").unwrap();
    }
    let objects = |path: &str| {
        bench.json(&["classify", path]).iter().map(|answer| answer["objects"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(objects("Mein Schreibtisch é"), objects(&fixture("desk")));
    assert_eq!(objects("Mein Schreibtisch é/RGB/"), objects(&fixture("desk")));
}
