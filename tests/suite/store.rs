use std::fs;
use std::path::Path;
use std::process::Stdio;

use whatsit::formats::png;
use whatsit::frame::View;
use whatsit::library::Store;
use whatsit::sim::{catalogue, show};

use crate::bench::{Bench, fixture, names};

/// Writes a view as the Washington dataset would, placed near the middle of that camera's frame.
pub fn write_washington(folder: &Path, stem: &str, view: &View) {
    let location = format!("{},{}\n", view.bbox_px().x + 241, view.bbox_px().y + 161).into_bytes();
    let parts = [
        ("crop.png", png::encode_rgb(view.rgb())),
        ("depthcrop.png", png::encode_depth(view.depth())),
        ("maskcrop.png", png::encode_mask(view.mask())),
        ("loc.txt", location),
    ];
    fs::create_dir_all(folder).unwrap();
    parts
        .iter()
        .for_each(|(suffix, bytes)| fs::write(folder.join(format!("{stem}_{suffix}")), bytes).unwrap());
}

fn files_ending_in(folder: &Path, suffix: &str) -> Vec<std::path::PathBuf> {
    let paths =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.to_string_lossy().ends_with(suffix)).collect()
}

#[test]
fn views_come_back_as_they_went_in() {
    let bench = Bench::new();
    let views = show::true_views(&catalogue::object("teal bowl").unwrap(), 4);
    let taught = Store::open(bench.data())
        .unwrap()
        .teach(&"bowl".parse().unwrap(), None, &[views.clone(), views.clone()].concat())
        .unwrap();
    let store = Store::open(bench.data()).unwrap();
    let object = store.find("bowl").unwrap();
    assert_eq!(object, taught.object);
    assert_eq!(
        object.views.iter().map(|&key| store.read_view(object.id, key).unwrap()).collect::<Vec<_>>(),
        views
    );
}

#[test]
fn commands_that_teach_one_name_at_once_lose_nothing() {
    let bench = Bench::new();
    let teach = |frame: usize| {
        bench
            .command(&["teach", &fixture(&format!("blue-mug/rgb/{frame}.png")), "--name", "mug"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = (0..8).map(teach).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    let objects = Store::open(bench.data()).unwrap().objects().unwrap();
    assert_eq!((objects.len(), objects[0].views.len(), objects[0].revision), (1, 8, 8));
}

#[test]
fn damaged_or_missing_derived_files_are_rebuilt_to_the_same_answers() {
    let bench = Bench::taught();
    let answer = || bench.json(&["classify", &fixture("desk/rgb/0.png")])[0]["objects"].clone();
    let before = answer();
    for (index, path) in files_ending_in(&bench.data(), ".safetensors").iter().enumerate() {
        let mut bytes = fs::read(path).unwrap();
        match index % 3 {
            0 => *bytes.last_mut().unwrap() ^= 1,
            1 => bytes.truncate(100),
            _ => bytes.clear(),
        }
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(answer(), before);
    files_ending_in(&bench.data(), ".safetensors").iter().for_each(|path| fs::remove_file(path).unwrap());
    assert_eq!(answer(), before);
}

#[test]
fn a_damaged_view_is_named_and_the_rest_is_learned() {
    let bench = Bench::taught();
    let victim = &files_ending_in(&bench.data(), ".depth.png")[0];
    fs::write(victim, "torn").unwrap();
    let outcome = bench.run(&["classify", &fixture("desk"), "--method", "covariance", "--json"]);
    assert!(outcome.stderr.contains(victim.to_str().unwrap()), "{}", outcome.stderr);
    assert!(
        ["blue mug", "orange ball", "tea box"].iter().all(|name| names(&outcome.lines()[0]).contains(name))
    );
}

#[test]
fn a_newer_data_folder_is_refused_untouched() {
    let bench = Bench::new();
    fs::create_dir_all(bench.data()).unwrap();
    fs::write(bench.data().join("whatsit.json"), r#"{"format": 2}"#).unwrap();
    bench.fails(&["teach", &fixture("blue-mug"), "--name", "mug"], 1, &["format 2", "upgrade"]);
    assert_eq!(bench.data().read_dir().unwrap().count(), 1);
}
