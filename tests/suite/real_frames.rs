//! Segmentation and recognition in real frames, through the built program.

use std::path::Path;

use whatsit::formats::{self, png};
use whatsit::frame::LabelImage;

use crate::bench::{Bench, dataset, eventually, match_labels};

/// The name and the labels of each frame of a recording.
fn segmented(recording: &str) -> Vec<(String, LabelImage)> {
    let bench = Bench::new();
    let reports = bench.json(&["segment", &dataset(recording), "--out", "labels"]);
    let read = |report: &serde_json::Value| {
        let path = bench.path(report["labels"].as_str().unwrap());
        (
            path.file_name().unwrap().to_str().unwrap().into(),
            formats::read(&path, png::decode_labels).unwrap(),
        )
    };
    reports.iter().map(read).collect()
}

fn truth(recording: &str, name: &str) -> LabelImage {
    formats::read(&Path::new(&dataset(recording)).join("label").join(name), png::decode_labels).unwrap()
}

fn labelled(labels: &LabelImage) -> usize {
    labels.map(|&label| label != 0).count()
}

#[test]
#[ignore = "needs the datasets"]
fn overlap_on_osd() {
    let overlap = |(name, found): &(String, LabelImage)| {
        let truth = truth("frames/osd", name);
        200.0 * match_labels(&truth, found).iter().map(|&(_, shared)| shared).sum::<usize>() as f64
            / (labelled(&truth) + labelled(found)) as f64
    };
    let frames = segmented("frames/osd");
    let mean = frames.iter().map(overlap).sum::<f64>() / frames.len() as f64;
    println!("osd: overlap F {mean:.1}");
    assert!(frames.len() == 76 && mean > 96.0);
}

#[test]
#[ignore = "needs the datasets"]
fn the_apple_on_the_raised_platter_is_one_segment_and_is_the_one_that_is_taught() {
    for video in [1, 2, 4] {
        let recording = format!("frames/turntable-apple_1-video{video}");
        let frames = segmented(&recording);
        let least = frames
            .iter()
            .map(|(name, found)| match_labels(&truth(&recording, name), found)[0].0)
            .fold(1.0, f64::min);
        println!("{recording}: least F {least:.3}");
        assert!(least > 0.9);

        let bench = Bench::new();
        assert_eq!(bench.json(&["teach", &dataset(&recording), "--name", "apple"])[0]["views"], frames.len());
        let answer = &bench.json(&["classify", &dataset(&format!("{recording}/rgb/001.png"))])[0];
        let named: Vec<_> =
            answer["objects"].as_array().unwrap().iter().filter(|object| object["name"] == "apple").collect();
        let apple = truth(&recording, "001.png").map(|&label| label != 0).bounds().unwrap();
        assert!(
            named.len() == 1 && named[0]["bbox_px"][0].as_u64().unwrap().abs_diff(apple.x as u64) < 8,
            "{named:?}"
        );
    }
}

/// These recordings have no labels. `column` runs down the object, and `around` is a box that it never leaves.
fn is_whole_and_alone(
    recording: &str,
    column: usize,
    rows: [usize; 3],
    around: [usize; 4],
    least_pixels: usize,
) {
    let frames = segmented(recording);
    for (name, found) in &frames {
        let label = found[(column, rows[0])];
        assert!(label != 0 && rows.iter().all(|&row| found[(column, row)] == label), "{name} is not whole");
        let (mask, [left, top, right, bottom]) = (found.map(|&pixel| pixel == label), around);
        let bbox = mask.bounds().unwrap();
        assert!(
            bbox.x >= left && bbox.y >= top && bbox.columns().end <= right && bbox.rows().end <= bottom,
            "{name}: {bbox:?}"
        );
        assert!(mask.count() > least_pixels, "{name}: {} pixels", mask.count());
        let is_piece = |other: u16| {
            found
                .map(|&pixel| pixel == other)
                .bounds()
                .is_some_and(|piece| piece.overlap(&bbox) == piece.area())
        };
        assert!(!(1..30).any(|other| other != label && is_piece(other)), "{name} has a loose piece");
    }
    assert_eq!(Bench::new().json(&["teach", &dataset(recording), "--name", "it"])[0]["views"], frames.len());
}

#[test]
#[ignore = "needs the datasets"]
fn the_realsense_box_and_toy_come_out_whole_and_alone() {
    is_whole_and_alone("frames/d415-castard", 370, [110, 250, 400], [235, 35, 480, 465], 20_000);
    is_whole_and_alone("frames/d435-turntable", 365, [100, 170, 230], [250, 55, 460, 310], 17_000);
}

#[test]
#[ignore = "needs the datasets"]
fn the_desk_recording_is_served_with_seventy_objects_taught() {
    let bench = Bench::new();
    assert_eq!(bench.json(&["teach", &dataset("views/ycb-turntable")]).len(), 70);
    let daemon = bench.daemon(&["serve", "--source", &dataset("frames/desk")]);
    eventually("ninety frames had passed", || {
        (daemon.get("status")["frames_processed"].as_u64()? > 90).then_some(())
    });
    let scene = daemon.get("scene");
    let objects = scene["objects"].as_array().unwrap();
    assert!(
        objects.len() >= 4 && objects.iter().all(|object| object["name"].is_null()),
        "none of these was taught: {scene}"
    );
}

/// The `objects` of each frame of a recording, with nothing taught.
fn objects_in(recording: &str) -> Vec<Vec<serde_json::Value>> {
    let answers = Bench::new().json(&["classify", &dataset(recording)]);
    answers.iter().map(|answer| answer["objects"].as_array().unwrap().clone()).collect()
}

fn size_m(object: &serde_json::Value) -> [f64; 3] {
    serde_json::from_value(object["size_m"].clone()).unwrap()
}

#[test]
#[ignore = "needs the datasets"]
fn the_surface_is_the_one_that_things_stand_on() {
    assert_eq!(objects_in("frames/ycb-video-floor")[0].len(), 3, "two cans and a bowl on a small desk");
    for objects in objects_in("frames/d435-bin") {
        let parts = objects.iter().filter(|object| (0.085..0.13).contains(&size_m(object)[0])).count();
        assert!(parts >= 5 && objects.iter().all(|object| size_m(object)[0] < 0.2), "{objects:?}");
    }
    // Neither the platter nor the backdrop is reported, so nothing is larger than the bowl.
    for objects in objects_in("frames/turntable-bowl_1-video1") {
        let wide: Vec<_> = objects.iter().map(size_m).filter(|size_m| size_m[1] > 0.1).collect();
        assert!(wide.len() == 1 && (0.18..0.215).contains(&wide[0][0]), "{wide:?}");
    }
    for objects in
        [1, 2, 4].iter().flat_map(|video| objects_in(&format!("frames/turntable-apple_1-video{video}")))
    {
        assert!(objects.iter().all(|object| size_m(object)[1] < 0.15), "{objects:?}");
    }
}

#[test]
#[ignore = "needs the datasets"]
fn the_box_of_a_turned_carton_is_never_as_wide_as_its_diagonal() {
    let widths_m: Vec<f64> =
        objects_in("frames/d415-castard-all").iter().map(|objects| size_m(&objects[0])[1]).collect();
    println!("d415-castard-all: widths {widths_m:.3?}");
    assert!(widths_m.iter().all(|&width_m| width_m < widths_m[0] + 0.008));
}
