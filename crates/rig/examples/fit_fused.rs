//! Fits the constants of the `fused` method. It needs the model, and takes about three minutes of one core.
//!
//!     cargo run -p whatsit-rig --example fit_fused -- YCB_TURNTABLE_DIR crates/core/src/methods/fused/fitted.safetensors

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use whatsit_core::frame::View;
use whatsit_core::methods::{Fitted, Specimen};
use whatsit_rig::formats::{self, Input};
use whatsit_rig::model;

/// The objects of YCB-Video, on whose real frames the method is tested.
const HELD_OUT: &str = "\
    bottle_1 bottle_2 bowl_1 box_1 box_2 box_3 box_4 can_1 can_2 can_3 can_4 clamp_1 clamp_2 \
    foam_brick_1 fruit_2 large_marker_1 mug_1 pitcher_base_1 power_drill_1 scissors_1 wood_block_1";

/// Every order of red, green and blue but the usual one.
const CHANNEL_ORDERS: [[usize; 3]; 5] = [[1, 2, 0], [2, 0, 1], [0, 2, 1], [2, 1, 0], [1, 0, 2]];

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [views, output] = arguments.as_slice() else { bail!("usage: fit_fused VIEWS_DIR OUTPUT") };
    let model = model::Settings::default().load()?.context("run `whatsit model fetch` first")?;
    let mut objects = BTreeMap::<String, Specimen>::new();
    for input in formats::scan(views.as_ref())? {
        let Input::View(files) = input else { bail!("{views} holds whole frames") };
        let label = files.label.clone().context("a view is not named as the Washington layout has it")?;
        if !HELD_OUT.split_whitespace().any(|name| name == label.instance) {
            objects.entry(label.instance).or_default().push((label.video, files.load()?));
        }
    }
    // The set is mostly red and yellow. So every other view of an object goes to a copy of it in other colours.
    let mut specimens = Vec::new();
    for (views, order) in objects.values().zip(CHANNEL_ORDERS.into_iter().cycle()) {
        specimens.push(views.iter().step_by(2).cloned().collect());
        let repainted =
            views.iter().skip(1).step_by(2).map(|(height, view)| Ok((*height, repainted(view, order)?)));
        specimens.push(repainted.collect::<anyhow::Result<Specimen>>()?);
    }
    Ok(std::fs::write(output, Fitted::fit(&specimens, &model).to_bytes())?)
}

fn repainted(view: &View, order: [usize; 3]) -> anyhow::Result<View> {
    let rgb = view.rgb().map(|pixel| order.map(|channel| pixel[channel]));
    let corner = [view.bbox_px().x, view.bbox_px().y];
    Ok(View::new(rgb, view.depth().clone(), view.mask().clone(), corner, *view.intrinsics())?)
}
