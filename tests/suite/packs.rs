//! `objects export` and `objects import`.

use std::fs;

use serde_json::{Value, json};
use whatsit::library::{Pack, Store};
use whatsit::sim::{catalogue, show};

use crate::bench::{Bench, DESK, fixture, installed_model, names};

fn candidates(bench: &Bench, method: &str) -> Value {
    let answer = &bench.json(&["classify", &fixture("desk/rgb/0.png"), "--method", method])[0];
    answer["objects"]
        .as_array()
        .unwrap()
        .iter()
        .map(|object| json!([object["name"], object["candidates"]]))
        .collect()
}

fn exported(home: &Bench, flags: &[&str]) -> Vec<String> {
    let folder = home.path(&format!("packs{}", flags.len()));
    let packs = home.json(&[&["objects", "export", "--out", folder.to_str().unwrap()], flags].concat());
    packs.iter().map(|pack| pack["path"].as_str().unwrap().into()).collect()
}

fn import(bench: &Bench, paths: &[String]) -> Vec<Value> {
    bench.json(&[&["objects", "import"], &paths.iter().map(String::as_str).collect::<Vec<_>>()[..]].concat())
}

#[test]
fn an_imported_object_scores_as_at_home_with_or_without_its_views() {
    let home = Bench::taught();
    for flags in [&[][..], &["--no-views"]] {
        let (away, packs) = (Bench::new(), exported(&home, flags));
        let folder = std::path::Path::new(&packs[0]).parent().unwrap();
        fs::write(folder.join("._stray.safetensors"), "").unwrap();
        let imported = import(&away, &[folder.to_str().unwrap().into()]);
        assert!(
            imported.len() == 3
                && imported
                    .iter()
                    .all(|object| object["outcome"] == "added" && (object["views"] == 0) != flags.is_empty())
        );
        for method in ["fused", "covariance"] {
            assert_eq!(candidates(&away, method), candidates(&home, method), "{method} {flags:?}");
        }
        let answer = &away.json(&["classify", &fixture("tea-box/rgb/0.png"), "--method", "covariance"])[0];
        assert_eq!(answer["objects"][0]["category"], "box");
        assert_eq!(import(&away, &packs[..1])[0]["outcome"], "unchanged");
    }
}

#[test]
fn an_object_without_views_learns_more_and_takes_its_views_later() {
    let (home, away) = (Bench::taught(), Bench::new());
    import(&away, &exported(&home, &["--no-views"]));
    // The new views are of another thing, so that it shows that both count.
    let store = Store::open(away.data()).unwrap();
    store
        .teach(
            &"blue mug".parse().unwrap(),
            None,
            &show::true_views(&catalogue::object("purple ball").unwrap(), 6),
        )
        .unwrap();
    let ball = whatsit::sim::Scene::table()
        .with(&catalogue::object("purple ball").unwrap(), [0.0; 3], 0.0)
        .shoot(1)
        .frame;
    whatsit::formats::recording::write_frame(&away.path("ball"), "0", &ball).unwrap();
    assert_eq!(names(&away.json(&["classify", "ball"])[0]), ["blue mug"]);
    assert_eq!(names(&away.json(&["classify", &fixture("desk/rgb/0.png")])[0]), DESK);
    let updated = &import(&away, &exported(&home, &[]))[0];
    assert_eq!((&updated["outcome"], &updated["views_elsewhere"]), (&json!("updated"), &json!(0)));
}

#[test]
fn a_pack_never_overwrites_and_a_bad_one_is_refused_with_the_reason() {
    let (home, away) = (Bench::taught(), Bench::new());
    let own = &away.json(&["teach", &fixture("tea-box"), "--name", "blue mug"])[0];
    let (whole, bare) = (exported(&home, &[]), exported(&home, &["--no-views"]));
    assert_eq!(import(&away, &whole[..1])[0]["name"], "blue mug (2)");
    assert_eq!(away.json(&["objects", "show", "blue mug"])[0]["id"], own["id"]);

    let changed = |path: &str, change: &dyn Fn(&mut Pack)| {
        let mut pack = Pack::from_bytes(&fs::read(path).unwrap()).unwrap();
        change(&mut pack);
        pack.to_bytes()
    };
    let outdate = |pack: &mut Pack| pack.header.methods.values_mut().for_each(|version| version.push('0'));
    let swap = |pack: &mut Pack| {
        _ = pack.dictionaries.insert("fused".into(), pack.dictionaries["covariance"].clone())
    };
    let mut flipped = fs::read(&bare[1]).unwrap();
    *flipped.last_mut().unwrap() ^= 1;
    for (bytes, words) in [
        (flipped[..999].to_vec(), "not a whole safetensors"),
        (flipped, "checksum"),
        (fs::read(fixture("oracles.safetensors")).unwrap(), "no pack"),
        (changed(&bare[1], &swap), "\"fused\""),
    ] {
        fs::write(away.path("bad.safetensors"), bytes).unwrap();
        away.fails(&["objects", "import", "bad.safetensors"], 1, &["bad.safetensors", words]);
    }
    fs::write(away.path("old.safetensors"), changed(&whole[1], &outdate)).unwrap();
    import(&away, &["old.safetensors".into()]);
    assert!(names(&away.json(&["classify", &fixture("desk/rgb/0.png")])[0]).contains(&"orange ball"));
}

#[test]
#[ignore = "needs the model, and safetensors in the Python that WHATSIT_PYTHON names"]
fn a_pack_with_the_model_is_under_100_kb_and_opens_in_python() {
    let (home, away) = (Bench::new(), Bench::new());
    let views: Vec<_> = (0..40).flat_map(|number| show::true_views(&catalogue::random(number), 1)).collect();
    Store::open(home.data()).unwrap().teach(&"many things".parse().unwrap(), None, &views).unwrap();
    [&home, &away]
        .iter()
        .for_each(|bench| bench.configure(&format!("model.folder = {:?}", installed_model())));
    let bare = exported(&home, &["--no-views"]);
    assert!(fs::metadata(&bare[0]).unwrap().len() < 100_000);
    import(&away, &bare);
    assert_eq!(candidates(&away, "fused"), candidates(&home, "fused"));
    [&home, &away].iter().for_each(|bench| bench.configure(""));
    assert_eq!(
        candidates(&away, "fused"),
        candidates(&home, "fused"),
        "a station without the model uses the rest"
    );

    let script = "import sys, safetensors.numpy as s; t = s.load_file(sys.argv[1]); print(t['fused/model'].shape, t['views/19/rgb'].ndim)";
    home.configure(&format!("model.folder = {:?}", installed_model()));
    let output = std::process::Command::new(std::env::var("WHATSIT_PYTHON").unwrap())
        .args(["-c", script, &exported(&home, &[])[0]])
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout).trim(),
        "(11, 768) 3",
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn exports_say_that_views_are_on_another_station() {
    let away = Bench::new();
    import(&away, &exported(&Bench::taught(), &["--no-views"]));
    let warning = ["\"blue mug\" has", "on another station"];
    away.fails(&["dataset", "export", "out", "--format", "coco"], 1, &warning);
    away.fails(&["objects", "export", "--out", "packs"], 0, &warning);
}
