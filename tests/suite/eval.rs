//! `whatsit eval`, on simulated datasets.

#[path = "../../scripts/simulated_views.rs"]
mod simulated_views;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use whatsit::formats::washington::INTRINSICS;

use crate::bench::{Bench, copy_folder, fixture};

/// A home with a dataset in `views`.
pub fn simulated(objects: u64, categories: u64, views: u64) -> Bench {
    let bench = Bench::new();
    simulated_views::write(&bench.path("views"), objects, categories, views).unwrap();
    bench
}

fn words(flags: &str) -> Vec<&str> {
    ["eval", "views"].into_iter().chain(flags.split_whitespace()).collect()
}

fn read(bench: &Bench, name: &str) -> String {
    fs::read_to_string(bench.path(name)).unwrap()
}

/// What `results.json` holds after a run with these flags.
fn report(bench: &Bench, flags: &str) -> Value {
    bench.json(&words(&format!("{flags} --report out")));
    serde_json::from_str(&read(bench, "out/results.json")).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

/// The different values that some views have under `keys`.
fn distinct(report: &Value, views: &Value, keys: &[&str]) -> BTreeSet<String> {
    let of = |view: &Value| {
        let view = &report["views"][view.as_u64().unwrap() as usize];
        keys.iter().map(|key| view[key].to_string().replace('"', "")).collect::<Vec<_>>().join(" ")
    };
    items(views).iter().map(of).collect()
}

#[test]
fn every_protocol_divides_the_views_as_it_says() {
    let bench = simulated(7, 4, 18);
    let protocols = "leave-sequence-out,alternating-frames,leave-instance-out,random-views,open-set";
    let report = report(&bench, &format!("--protocol {protocols} --trials 3"));
    // Views in training and in the test, and objects in each.
    let expected = [[84, 42, 7, 7], [98, 28, 7, 7], [72, 54, 4, 3], [98, 28, 7, 7], [48, 42, 4, 7]];
    for (index, experiment) in items(&report["experiments"]).iter().enumerate() {
        let splits = items(&experiment["splits"]);
        assert!(if index == 0 {
            splits.len() == 1
        } else {
            splits.len() == 3 && splits.iter().any(|split| *split != splits[0])
        });
        for split in splits {
            let sides = |keys: &[&str]| ["train", "test"].map(|side| distinct(&report, &split[side], keys));
            let ([train, test], [taught, tested]) = (sides(&["source"]), sides(&["object"]));
            assert!(train.is_disjoint(&test));
            assert_eq!(
                [train.len(), test.len(), taught.len(), tested.len()],
                expected[index],
                "{experiment}"
            );
            match index {
                0 | 4 => assert_eq!(sides(&["video"]).map(Vec::from_iter), [vec!["1", "4"], vec!["2"]]),
                // A part is frames 1 and 2, 3 and 4, or 5 and 6.
                1 => assert!(items(&split["test"]).chunks(2).all(
                    |part| part[0].as_u64().unwrap() % 2 == 0 && part[1] == part[0].as_u64().unwrap() + 1
                )),
                2 => assert!(taught.is_disjoint(&tested) && sides(&["category"])[1].len() == 3),
                _ => {}
            }
        }
    }
    for result in items(&report["results"]) {
        let first: Vec<_> = items(&result["predictions"]).iter().filter(|view| view["trial"] == 1).collect();
        let right = first.iter().filter(|view| view["answer"] == view["truth"]).count();
        assert!(
            (result["per_view"]["trials"][0].as_f64().unwrap() - 100.0 * right as f64 / first.len() as f64)
                .abs()
                < 1e-9
        );
    }
    let open = &report["results"][4];
    assert!(
        open["strangers_named"]["mean"].as_f64().unwrap() < 20.0
            && open["taught_named_right"]["mean"].as_f64().unwrap() > 50.0
    );
    assert_eq!(
        self::report(&bench, "--protocol random-views --every 2")["views"].as_array().unwrap().len(),
        63
    );
}

#[test]
fn a_seed_gives_the_same_predictions_on_any_number_of_threads() {
    let bench = simulated(6, 2, 9);
    let predictions = |threads: &str, seed: &str| {
        let flags = format!(
            "--protocol leave-instance-out,random-views --method all --trials 1 --category-atoms 16 --seed {seed} --report out"
        );
        let output = bench.command(&words(&flags)).env("RAYON_NUM_THREADS", threads).output().unwrap();
        let table = String::from_utf8(output.stdout).unwrap();
        for method in ["fused", "covariance", "log-euclidean", "nic", "eb-local", "idl", "idl-sparse"] {
            assert_eq!(table.matches(&format!(" {method} ")).count(), 2, "{table}");
        }
        read(&bench, "out/predictions.csv")
    };
    let first = predictions("1", "7");
    assert_eq!(first, predictions("5", "7"));
    assert_ne!(first, predictions("2", "8"));
}

#[test]
fn nothing_is_learned_or_chosen_on_test_views() {
    let bench = simulated(6, 2, 18);
    let flags = "--protocol leave-sequence-out --method idl-sparse";
    let before = report(&bench, flags);
    for (frame, part) in
        (1..=6).flat_map(|frame| ["crop.png", "depthcrop.png", "maskcrop.png"].map(|part| (frame, part)))
    {
        let path =
            |kind: u8| bench.path(&format!("views/kind{kind}/kind{kind}_1/kind{kind}_1_2_{frame}_{part}"));
        fs::copy(path(1), path(0)).unwrap();
    }
    let after = report(&bench, flags);
    let [before, after] = [&before, &after].map(|report| &report["results"][0]);
    assert_eq!([&before["lambdas"], &before["key_views"]], [&after["lambdas"], &after["key_views"]]);
    let others = |result: &Value| items(&result["predictions"])[6..].to_vec();
    assert_eq!(others(before), others(after));
    // The picture decides, and not the file's name.
    assert_eq!(
        [&before["predictions"][0]["answer"], &after["predictions"][0]["answer"]],
        ["kind0_1", "kind1_1"]
    );
}

#[test]
fn each_paper_has_its_rows_and_its_curves() {
    let bench = simulated(9, 3, 33);
    let rows = |report: &Value| -> Vec<String> {
        let row = |row: &Value| {
            format!(
                "{} {} {} {}",
                row["method"],
                row["cues"],
                items(&row["per_view"]["trials"]).len(),
                row["paper"]
            )
        };
        items(&report["results"]).iter().map(|result| row(result).replace('"', "")).collect()
    };
    let trials = rows(&report(&bench, "--paper covariance --method nic --study cues"));
    assert_eq!(
        [&trials[0], &trials[4], &trials[8]],
        ["nic shape 1 null", "nic vision 10 null", "nic both 10 null"]
    );
    let covariance = report(&bench, "--paper covariance --trials 1 --object-atoms 32 --category-atoms 32");
    assert_eq!(items(&covariance["views"]).len(), 9 * 9);
    let own: Vec<_> = rows(&covariance).into_iter().step_by(2).collect();
    assert_eq!(own, ["covariance both 1 93.7", "covariance both 1 96.9", "covariance both 1 85.7"]);
    let curves = items(&covariance["curves"]);
    assert_eq!(
        curves.iter().map(|curve| &curve["name"]).collect::<Vec<_>>(),
        ["PNkK", "PCIMD", "PCIMDnKk", "PNkK+PCIMD"]
    );
    // With all three categories, the two sets are the method itself.
    assert_eq!(curves[3]["points"][1]["per_view"], covariance["results"][4]["per_view"]);
    assert_eq!(read(&bench, "out/index.html").matches("PCIMDnKk\n</text>").count(), 2);

    let distance = report(&bench, "--paper distance --every 4 --trials 2 --lambda idl=0.5");
    let expected = [
        "nic both 2 51.5",
        "eb-local both 2 80.0",
        "idl shape 2 71.6",
        "idl vision 2 73.6",
        "idl both 2 84.0",
        "idl-sparse both 2 85.2",
    ];
    assert_eq!((&rows(&distance)[..6], rows(&distance).len()), (&expected.map(String::from)[..], 12));
    assert_eq!(distance["results"][4]["lambdas"], json!([0.5, 0.5]));
    assert_ne!(distance["results"][2]["predictions"], distance["results"][3]["predictions"]);
    let kept: Vec<f64> =
        items(&distance["curves"][0]["points"]).iter().map(|point| point["x"].as_f64().unwrap()).collect();
    assert!(0.0 < kept[0] && kept[0] < kept[kept.len() - 1] && kept[kept.len() - 1] < 100.0, "{kept:?}");
    let page = read(&bench, "out/index.html");
    assert!(
        ["Confusion", "Views kept", "Worst mistakes", "data:image/png"]
            .iter()
            .all(|part| page.contains(part))
    );
    assert_eq!(page.matches(" src=").count(), page.matches(" src=\"data:").count());
}

#[test]
fn the_datasets_own_splits_are_followed() {
    let bench = simulated(6, 2, 3);
    let list = |text: &str| fs::write(bench.path("views/testinstance_ids.txt"), text).unwrap();
    let flags = "--protocol leave-instance-out";
    list(
        "\u{feff}****** trial 1 ******\r\nkind0_2\r\nKind1_3 \r\napple_1\r\n\r\n****** trial 2 ******\r\nkind0_1\r\n",
    );
    let report = report(&bench, flags);
    let held_out = items(&report["experiments"][0]["splits"])
        .iter()
        .map(|split| Vec::from_iter(distinct(&report, &split["test"], &["object"])));
    assert_eq!(held_out.collect::<Vec<_>>(), [vec!["kind0_2", "kind1_3"], vec!["kind0_1"]]);
    bench.fails(&words(flags), 0, &["lacks 1 of the objects", "apple_1"]);
    bench.fails(&words(&format!("{flags} --trials 3")), 2, &["more than the 2"]);
    for (text, why) in [
        ("trial 1\napple_1", "trial 1 names no object"),
        ("trial 1\nkind0_1\nkind0_2\nkind0_3", "no object of kind0 to train on"),
        ("kind0_1", "line 1 should be a heading"),
    ] {
        list(text);
        bench.fails(&words(flags), 1, &["testinstance_ids.txt", why]);
    }
}

#[test]
fn what_does_not_fit_says_why() {
    let bench = simulated(2, 2, 6);
    for (flags, code, why) in [
        ("--protocol leave-instance-out", 1, "no category has two objects"),
        ("--protocol alternating-frames", 1, "fewer than three views"),
        ("--protocol leave-sequence-out --test-video 3", 1, "only {1, 2, 4}"),
        ("--paper covariance", 0, "alternating-frames does not fit"),
        ("--protocol random-views --report views/kind0/kind0_1/kind0_1_1_1_loc.txt", 1, "cannot write to"),
        ("", 2, "--protocol"),
        ("--protocol random-views --trials 0", 2, "--trials"),
        ("--protocol random-views --method idl --lambda 0", 2, "λ is a number"),
        ("--protocol random-views --method nic --lambda 1", 2, "no method that is run"),
        ("--protocol random-views --study categories", 2, "needs --protocol leave-instance-out"),
        ("--protocol random-views --cues shape", 2, "the papers' methods"),
    ] {
        bench.fails(&words(flags), code, &[why]);
    }
    bench.fails(&["eval", &fixture("desk"), "--protocol", "open-set"], 1, &["whole frames"]);
    bench.fails(&["eval", "views/kind0", "--protocol", "open-set"], 1, &["only one object"]);
    copy_folder(bench.path("views/kind0"), bench.path("views/copy"));
    bench.fails(&words("--protocol open-set"), 1, &["the same frame of the same object"]);
}

#[test]
fn a_view_without_its_mask_is_counted_and_a_broken_one_is_named() {
    let bench = simulated(2, 2, 9);
    fs::remove_file(bench.path("views/kind0/kind0_1/kind0_1_2_1_maskcrop.png")).unwrap();
    let report = report(&bench, "--protocol leave-sequence-out");
    assert_eq!((&report["without_mask"], items(&report["results"][0]["predictions"]).len()), (&json!(1), 5));
    fs::write(bench.path("views/kind1/kind1_1/kind1_1_2_2_crop.png"), "not a picture").unwrap();
    let outcome = bench.fails(&words("--protocol leave-sequence-out"), 1, &["kind1_1_2_2_crop.png"]);
    assert!(
        outcome.stdout.contains("1 skipped for want of a mask; 1 unreadable")
            && outcome.stdout.contains("100.0")
    );
}

#[test]
fn objects_stay_apart_if_only_a_space_or_their_category_tells_them_apart() {
    let bench = simulated(3, 3, 9);
    for (kind, (name, category)) in [("mug 1", "cups"), ("mug1", "cups"), ("mug1", "pots")].iter().enumerate()
    {
        let stem = |index: usize| format!("kind{kind}_1_{}_{}", [1, 2, 4][index % 3], index / 3 + 1);
        let views: Value = (0..9).map(|index| (stem(index), json!({"intrinsics": INTRINSICS}))).collect();
        let sidecar = json!({"name": name, "category": category, "views": views});
        fs::write(bench.path(&format!("views/kind{kind}/kind{kind}_1/views.json")), sidecar.to_string())
            .unwrap();
    }
    let outcome = bench.run(&words("--protocol leave-sequence-out"));
    assert!(outcome.stdout.contains("Views: 27, objects: 3, categories: 2."), "{}", outcome.stderr);
}

#[test]
fn names_stay_text_in_the_page_and_in_spreadsheets() {
    let bench = simulated(2, 2, 6);
    for file in bench.path("views/kind0/kind0_1").read_dir().unwrap().map(Result::unwrap) {
        let name = file.file_name().to_string_lossy().replace("kind0", "=1,\"<q>");
        fs::rename(file.path(), bench.path("views").join(name)).unwrap();
    }
    report(&bench, "--protocol leave-sequence-out --method idl-sparse --descriptors out");
    let page = read(&bench, "out/index.html");
    assert!(page.contains("&lt;q&gt;") && !page.contains("<q>"));
    for name in ["predictions", "splits", "views"] {
        let mut table = csv::Reader::from_path(bench.path(&format!("out/{name}.csv"))).unwrap();
        let cells: Vec<String> = table
            .records()
            .flat_map(|row| row.unwrap().iter().map(String::from).collect::<Vec<_>>())
            .collect();
        assert!(
            cells.iter().any(|cell| cell.starts_with("'=1,\"<q>"))
                && !cells.iter().any(|cell| cell.starts_with('='))
        );
    }
}

#[test]
fn the_baseline_can_be_worked_out_from_the_exported_descriptors() {
    let bench = simulated(4, 2, 9);
    let report = report(&bench, "--protocol leave-sequence-out --method log-euclidean --descriptors out");
    let file = npyz::NpyFile::new(fs::File::open(bench.path("out/covariance.npy")).unwrap()).unwrap();
    assert_eq!(
        (file.shape(), read(&bench, "out/views.csv").lines().count()),
        (&[36, 15 * 15 + 9 * 9][..], 37)
    );
    let values: Vec<f32> = file.into_vec().unwrap();
    let visual = |view: &Value| {
        nalgebra::DVector::from_column_slice(&values[306 * view.as_u64().unwrap() as usize..][..225])
    };
    for prediction in items(&report["results"][0]["predictions"]) {
        let train = items(&report["experiments"][0]["splits"][0]["train"]).iter();
        let distances = train.map(|view| ((visual(view) - visual(&prediction["view"])).norm(), view));
        let (distance, nearest) = distances.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        assert_eq!(prediction["answer"], report["views"][nearest.as_u64().unwrap() as usize]["object"]);
        assert!((prediction["score"].as_f64().unwrap() + f64::from(distance)).abs() < 1e-3);
    }
}
