use std::sync::Arc;

use clap::Args;
use parking_lot::Mutex;

use super::Context;
use super::serve::{DaemonFlags, serve};
use crate::camera::Simulated;
use crate::capture::{Bench, Job, Request, capture};
use crate::library::{Library, Store};
use crate::progress::Progress;
use crate::sim::{Angle, Model, catalogue, show};
use crate::turntable::{Drive, Kind, Settings, State};

/// This one is never taught, to show what a stranger gets.
const STRANGER: &str = "coffee can";
/// The show holds still for this long after the turntable was last used, so that the dashboard can capture.
const HOLD_SECS: f32 = 60.0;
const ELEVATIONS_DEG: [f32; 2] = [35.0, 58.0];
const VIEWS_A_TURN: usize = 10;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    daemon: DaemonFlags,
}

/// The show's own time, which stands still while the turntable is in use.
#[derive(Default)]
struct ShowClock {
    show_secs: f32,
    last_secs: f32,
    held_until_secs: f32,
}

impl ShowClock {
    /// The show's time when the camera's is `secs`.
    fn advance(&mut self, secs: f32, is_turning: bool) -> f32 {
        if is_turning {
            self.held_until_secs = secs + HOLD_SECS;
        }
        if secs > self.held_until_secs {
            self.show_secs += secs - self.last_secs;
        }
        self.last_secs = secs;
        self.show_secs
    }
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
    output.catch_signals()?;
    output.begin("Capturing", models.len() * ELEVATIONS_DEG.len());
    // One waits for its motor or the disk while another computes.
    std::thread::scope(|scope| {
        let captures: Vec<_> =
            models.iter().map(|model| scope.spawn(|| capture_model(&store, model, output))).collect();
        captures.into_iter().try_for_each(|capture| capture.join().expect("a capture does not panic"))
    })?;
    Library::load(&store, context.recipe(&daemon.method).method()?, output)?;
    output.end_stage();
    tracing::info!("taught {} objects; the {STRANGER} is a stranger", models.len());
    let (angle, clock, stranger) =
        (Angle::default(), Mutex::new(ShowClock::default()), catalogue::any(STRANGER));
    let drive = Arc::new(simulated_drive(&angle, 60.0)?);
    let watched = drive.clone();
    let camera = Simulated::new(move |secs| {
        let show_secs = clock.lock().advance(secs, watched.status().state == State::Moving);
        show::with_guest(&stranger, show_secs, angle.degrees() as f32)
    });
    // Simulated objects have no place in a shared library.
    serve(context, daemon, store, Box::new(camera), Some(drive), None, listener)
}

fn simulated_drive(angle: &Angle, degrees_per_second: f64) -> anyhow::Result<Drive> {
    Ok(Drive::new(Kind::Sim, &Settings { degrees_per_second, ..Settings::default() }, None, angle.clone())?)
}

/// One pass for each height of the camera.
fn capture_model(store: &Store, model: &Model, progress: &dyn Progress) -> anyhow::Result<()> {
    for elevation_deg in ELEVATIONS_DEG {
        let (angle, shown) = (Angle::default(), model.clone());
        let drive = simulated_drive(&angle, 720.0)?;
        let bench = show::bench().seen_from(0.8, elevation_deg, 0.0).with_lens([360, 330], 570.0);
        let mut camera =
            Simulated::new(move |_| show::on_platter(bench.clone(), &shown, angle.degrees() as f32))
                .hurried();
        let request = Request {
            views: Some(VIEWS_A_TURN),
            ..Request::new(model.name.parse()?, Some(model.category.parse()?))
        };
        let bench = Bench { store, camera: &mut camera, drive: Some(&drive), segment: &Default::default() };
        capture(&Job::new(request)?, bench, &|| progress.is_cancelled())?;
        progress.advance(1);
    }
    Ok(())
}
