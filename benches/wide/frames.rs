//! One frame: by its size and by how much is in it, and by method.

use whatsit::formats::png;
use whatsit::library::{Library, MethodName, Recipe, Store};
use whatsit::pipeline::classify_frame;
use whatsit::segment::Segmenter;
use whatsit::sim::{Scene, catalogue};

use crate::bench::Bench;
use crate::{heading, ms, row, stock};

fn load(data: &str, name: MethodName, has_model: bool) -> Library {
    let model = whatsit::model::Settings { enabled: has_model, ..Default::default() };
    Library::load(
        &Store::open(data).unwrap(),
        Recipe { name, model, ..Recipe::default() }.method().unwrap(),
        &(),
    )
    .unwrap()
}

pub fn run() {
    let (bench, data) = (Bench::new(), stock::library(300));
    let (library, daemon) = (
        load(&data, MethodName::Fused, false),
        bench.daemon(&["--data", &data, "serve", "--source", "push"]),
    );
    let filling = Scene::table()
        .with(&catalogue::object("cereal box").unwrap(), [0.0; 3], 10.0)
        .seen_from(0.52, 30.0, 0.0)
        .with_lens([1280, 720], 1100.0);
    heading(&["A frame, 300 objects taught; ms", "Found", "Segment", "Library", "HTTP", "Command"]);
    for (label, scene) in [
        ("1 object, 640×480", stock::table(1, 0.0)),
        ("5 objects", stock::table(5, 0.0)),
        ("50 objects", stock::table(50, 0.0)),
        ("5 objects, 1280×720", stock::table(5, 0.0).with_lens([1280, 720], 920.0)),
        ("50 objects, 1280×720", stock::table(50, 0.0).with_lens([1280, 720], 920.0)),
        ("A cereal box that fills it", filling),
    ] {
        stock::record(&bench, label, [scene.clone()]);
        let frame = scene.shoot(9000).frame;
        let (rgb, depth, camera) = (
            png::encode_rgb(frame.rgb()),
            png::encode_depth(frame.depth()),
            serde_json::to_vec(frame.intrinsics()).unwrap(),
        );
        row(
            label,
            [
                Segmenter::default().segment(&frame).segments.len() as f64,
                ms(|| Segmenter::default().segment(&frame)),
                ms(|| classify_frame(&frame, &Segmenter::default(), &library)),
                ms(|| {
                    daemon.upload("classify", &[("rgb", &rgb), ("depth", &depth), ("camera", &camera)]).json()
                }),
                ms(|| bench.json(&["--data", &data, "classify", label])),
            ],
        );
    }

    let frame = stock::table(5, 0.0).shoot(9000).frame;
    heading(&["A frame of 5 objects, by the library; ms", "10 taught", "100 taught"]);
    let methods = <MethodName as clap::ValueEnum>::value_variants().iter().map(|&name| (name, false));
    for (name, has_model) in
        methods.chain(whatsit::model::Settings::default().is_installed().then_some((MethodName::Fused, true)))
    {
        let libraries = [10, 100].map(|count| load(&stock::library(count), name, has_model));
        row(
            &format!("`{}`", libraries[0].method().variant()),
            libraries.iter().map(|library| ms(|| classify_frame(&frame, &Segmenter::default(), library))),
        );
    }
}
