use clap::Args;

use super::Context;
use super::serve::{DaemonFlags, serve};
use crate::camera::Simulated;
use crate::capture::{Contenders, pick};
use crate::frame::View;
use crate::library::{Library, Store};
use crate::progress::Progress;
use crate::segment::Segmenter;
use crate::sim::{Model, catalogue, show};

/// This one is never taught, to show what a stranger gets.
const STRANGER: &str = "coffee can";
const ELEVATIONS_DEG: [f32; 2] = [35.0, 58.0];
const VIEWS_A_TURN: usize = 12;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    daemon: DaemonFlags,
}

/// The library is a temporary one unless `--data` names a folder.
pub(super) fn run(
    context: &Context,
    Arguments { daemon }: &Arguments,
    is_data_named: bool,
) -> anyhow::Result<()> {
    let output = &context.output;
    let listener = daemon.bind(context)?;
    let temporary = tempfile::Builder::new().prefix("whatsit-demo-").tempdir()?;
    let store = if is_data_named { context.store()? } else { Store::open(temporary.path())? };
    let mut models = catalogue::objects();
    models.retain(|model| model.name != STRANGER);
    output.begin("Capturing", models.len());
    for model in &models {
        store.teach(&model.name.parse()?, Some(&model.category.parse()?), &capture(model))?;
        output.advance(1);
    }
    Library::load(&store, context.recipe(&daemon.method).method()?, output)?;
    output.end_stage();
    tracing::info!("taught {} objects; the {STRANGER} is a stranger", models.len());
    serve(context, daemon, store, Box::new(Simulated::new(show::at)), None, listener)
}

/// One turn on the platter for each height of the camera.
fn capture(model: &Model) -> Vec<View> {
    let turn = |elevation_deg: f32| {
        let mut segmenter = Segmenter::default();
        let stop = |index: usize| {
            let scene = show::on_platter(
                show::bench().seen_from(0.8, elevation_deg, 0.0),
                model,
                360.0 * index as f32 / VIEWS_A_TURN as f32,
            );
            let frame = scene.shoot(index as u64).frame;
            Contenders::of(&frame, &segmenter.segment(&frame))
        };
        pick((0..VIEWS_A_TURN).map(stop).collect())
    };
    ELEVATIONS_DEG.into_iter().flat_map(turn).flatten().collect()
}
