//! The distance methods, as `teach`, `classify`, `serve` and `objects` use them.

use serde_json::Value;
use whatsit::methods::{Contrastive, DistanceSettings, Learned, Learner, Member, Method, NearestInstance};
use whatsit::sim::{catalogue, show};

use crate::bench::{Bench, fixture, names};
use crate::eval::simulated;

fn labels(bench: &Bench, path: &str, method: &str) -> Vec<[String; 2]> {
    let label =
        |answer: &Value| ["name", "category"].map(|key| answer["objects"][0][key].as_str().unwrap().into());
    bench.json(&["classify", path, "--method", method]).iter().map(label).collect()
}

#[test]
fn each_names_objects_and_categories_and_forgets_a_removed_object() {
    let bench = Bench::taught();
    let methods = ["nic", "eb-local", "idl", "idl-sparse"];
    for method in methods {
        for (name, category) in [("blue mug", "mug"), ("tea box", "box"), ("orange ball", "ball")] {
            let found = labels(&bench, &fixture(&name.replace(' ', "-")), method);
            assert!(found.iter().all(|label| *label == [name, category]), "{method}: {found:?}");
        }
    }
    // The last object has no negatives.
    bench.json(&["objects", "remove", "blue mug", "tea box"]);
    for method in methods {
        assert_eq!(labels(&bench, &fixture("blue-mug"), method)[0], ["orange ball", "ball"], "{method}");
    }
}

#[test]
fn the_daemon_learns_again_when_an_object_goes() {
    let bench = Bench::taught();
    let daemon = bench.daemon(&["serve", "--source", &fixture("desk"), "--method", "idl-sparse"]);
    // The desk has a stranger too, which gets one of the names.
    let mut seen = names(&daemon.get("scene?after=now")).into_iter().map(String::from).collect::<Vec<_>>();
    seen.dedup();
    assert_eq!(seen, ["blue mug", "orange ball", "tea box"]);
    bench.json(&["objects", "remove", "tea box", "blue mug"]);
    daemon.sees(&["orange ball"; 4]);
}

#[test]
fn show_marks_a_few_key_views_while_they_are_up_to_date() {
    let bench = simulated(4, 2, 24);
    let shown = |flags: &[&str]| bench.json(&[&["objects", "show", "kind0_1"], flags].concat()).remove(0);
    bench.json(&["teach", "views"]);
    assert!(shown(&[])["key_views"].is_null());
    let object = shown(&["--method", "idl-sparse"]);
    let (keys, all) = (object["key_views"].as_array().unwrap(), object["view_keys"].as_array().unwrap());
    assert!((1..12).contains(&keys.len()) && keys.iter().all(|key| all.contains(key)), "{object}");
    let text = bench.run(&["objects", "show", "kind0_1"]).stdout;
    assert!(
        text.contains(&format!("{} of 24", keys.len())) && text.contains(keys[0].as_str().unwrap()),
        "{text}"
    );
    bench.json(&["objects", "remove", "kind1_1"]);
    assert!(shown(&[])["key_views"].is_null());
}

#[test]
fn more_views_are_learned_from_where_the_weights_stood() {
    let bench = simulated(6, 3, 24);
    let late = bench.path("late");
    std::fs::create_dir(&late).unwrap();
    for part in ["crop.png", "depthcrop.png", "maskcrop.png", "loc.txt"] {
        let name = format!("kind0_1_2_3_{part}");
        std::fs::rename(bench.path("views/kind0/kind0_1").join(&name), late.join(name)).unwrap();
    }
    // The solver's steps and its objectives, summed over the objects.
    let effort = |arguments: &[&str]| {
        let mut command = bench.command(&[arguments, &["--method", "idl-sparse"]].concat());
        let log =
            String::from_utf8(command.env("RUST_LOG", "whatsit=debug").output().unwrap().stderr).unwrap();
        ["separator.steps=", "separator.objective="].map(|key| {
            log.split_whitespace().filter_map(|word| word.strip_prefix(key)?.parse::<f64>().ok()).sum::<f64>()
        })
    };
    effort(&["teach", "views"]);
    let [warm_steps, warm_objective] = effort(&["teach", "late"]);
    assert_eq!(effort(&["classify", "late"]), [0.0; 2]);
    for entry in walkdir::WalkDir::new(bench.data()).into_iter().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().ends_with("idl-sparse.safetensors") {
            std::fs::remove_file(entry.path()).unwrap();
        }
    }
    let [cold_steps, cold_objective] = effort(&["classify", "late"]);
    assert!(0.0 < warm_steps && warm_steps < 0.6 * cold_steps, "{warm_steps} against {cold_steps}");
    assert!(
        (warm_objective / cold_objective - 1.0).abs() < 0.01,
        "{warm_objective} against {cold_objective}"
    );
}

fn described(method: &dyn Method, number: u64, views: usize) -> Vec<Vec<f32>> {
    show::true_views(&catalogue::random(number), views)
        .iter()
        .map(|view| method.describe(view).unwrap())
        .collect()
}

#[test]
fn a_larger_lambda_keeps_fewer_views() {
    let sparse = |lambda| {
        Learned(
            Learner::IdlSparse,
            DistanceSettings { idl_sparse_lambda: Some(lambda), ..Default::default() },
        )
    };
    let objects = [0, 51, 102].map(|number| described(&sparse(1.0), number, 16));
    let classes = objects.each_ref().map(|views| vec![views.iter().map(Vec::as_slice).collect::<Vec<_>>()]);
    let kept = [0.01, 3.0, 1e4].map(|lambda| {
        let trained = sparse(lambda).train(&classes, &[], &()).unwrap();
        trained
            .iter()
            .zip(&classes)
            .map(|(trained, class)| sparse(lambda).key_views(trained, &class[0]).len())
            .sum::<usize>()
    });
    assert!(kept[0] > kept[1] && kept[1] >= 3 && kept[2] == 0, "{kept:?}");
}

#[test]
fn two_near_instances_outvote_the_nearest() {
    let nic = |k: usize| {
        NearestInstance(DistanceSettings { nic_instances: k.try_into().unwrap(), ..Default::default() })
    };
    let objects = [0, 1, 52].map(|number| described(&nic(1), number, 3));
    let trained = objects.each_ref().map(|views| nic(1).train_object(views));
    let members = trained.each_ref().map(|trained| Member { trained, descriptors: &[] });
    let categories = [&members[..1], &members[1..]].map(|members| nic(1).train_category(members).into());
    assert_eq!([1, 3].map(|k| nic(k).score(&objects[0][0], &[], &categories).categories[0].0), [0, 1]);
}

#[test]
fn a_setting_that_is_not_positive_is_refused() {
    let bench = Bench::new();
    for (line, words) in [
        ("idl_lambda = 0", "above zero"),
        ("eb_local_lambda = nan", "above zero"),
        ("nic_instances = 0", "nonzero"),
    ] {
        bench.configure(&format!("[distance]\n{line}"));
        bench.fails(&["objects", "list"], 1, &["line 2", words]);
    }
}
