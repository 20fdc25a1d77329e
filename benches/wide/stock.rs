//! The scenes and the libraries that are timed.

use std::path::PathBuf;

use rayon::prelude::*;
use whatsit::formats::recording::write_frame;
use whatsit::library::Store;
use whatsit::sim::{Model, Scene, catalogue, show};

use crate::bench::Bench;

const FIRST_OBJECT: u64 = 700_000;
pub const VIEWS: usize = 6;

pub fn object(number: usize) -> Model {
    catalogue::random(FIRST_OBJECT + number as u64)
}

/// The first `count` objects in rows on a table, moved aside by `shift_m`.
pub fn table(count: usize, shift_m: f32) -> Scene {
    let columns = (count as f32 * 1.3).sqrt().ceil() as usize;
    let (rows, pitch_m) = (count.div_ceil(columns), 0.145);
    let place = |scene: Scene, number: usize| {
        let along_m = |index: usize, all: usize| pitch_m * (index as f32 - (all - 1) as f32 / 2.0);
        scene.with(
            &object(number),
            [along_m(number % columns, columns) + shift_m, along_m(number / columns, rows), 0.0],
            67.0 * number as f32,
        )
    };
    (0..count).fold(Scene::table(), place).seen_from((0.165 * columns as f32).max(0.8), 55.0, 0.0)
}

pub fn record(bench: &Bench, name: &str, scenes: impl IntoIterator<Item = Scene>) {
    for (number, scene) in (0..).zip(scenes) {
        write_frame(&bench.path(name), &number.to_string(), &scene.shoot(9000 + number).frame).unwrap();
    }
}

/// A data folder with `count` distinct objects in up to 51 categories.
pub fn library(count: usize) -> String {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("wide/{count}"));
    let store = Store::open(&folder).unwrap();
    let known: std::collections::BTreeSet<String> =
        store.objects().unwrap().iter().map(|object| object.name.to_string()).collect();
    for numbers in Vec::from_iter(0..count).chunks(64) {
        let missing =
            numbers.par_iter().map(|&number| object(number)).filter(|model| !known.contains(&model.name));
        for (views, model) in
            missing.map(|model| (show::true_views(&model, VIEWS), model)).collect::<Vec<_>>()
        {
            store
                .teach(&model.name.parse().unwrap(), Some(&model.category.parse().unwrap()), &views)
                .unwrap();
        }
    }
    folder.to_str().unwrap().into()
}
