//! Makes the recordings under `fixtures/` from the simulated rig.
//!
//!     cargo run --release --example make_fixtures

use std::path::Path;

use anyhow::Context;
use whatsit::formats::recording::write_frame;
use whatsit::sim::{Scene, catalogue, show};

const TAUGHT: [&str; 3] = ["blue mug", "tea box", "orange ball"];
const STRANGER: &str = "soup can";

fn main() -> anyhow::Result<()> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let object = |name: &str| catalogue::object(name).context("not in the catalogue");
    for name in TAUGHT {
        for stop in 0..12 {
            let scene = show::on_platter(
                show::bench().with_lens([256, 192], 570.0),
                &object(name)?,
                30.0 * stop as f32,
            );
            write_frame(&fixtures.join(name.replace(' ', "-")), &stop.to_string(), &scene.shoot(stop).frame)?;
        }
    }
    let mut desk = Scene::table().with_wall(0.45).seen_from(0.85, 45.0, 0.0);
    for (name, x) in TAUGHT.into_iter().chain([STRANGER]).zip([-0.06, 0.1, -0.2, 0.23]) {
        desk = desk.with(&object(name)?, [x, 0.0, 0.0], 40.0);
    }
    for frame in 0..2 {
        write_frame(&fixtures.join("desk"), &frame.to_string(), &desk.shoot(100 + frame).frame)?;
    }
    Ok(())
}
