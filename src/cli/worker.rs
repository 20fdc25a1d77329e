use std::time::Duration;

use super::{Context, MethodFlags, Usage};
use crate::camera::Pushed;
use crate::fleet::{Fleet, Role};
use crate::library::Library;
use crate::pipeline::{Pipeline, Station};
use crate::progress::Progress;

/// A worker is a station without a camera: it follows the shared library, and answers for views.
pub(super) fn run(context: &Context, flags: &MethodFlags) -> anyhow::Result<()> {
    let settings = context
        .config
        .fleet
        .as_ref()
        .ok_or_else(|| Usage("a worker needs a [fleet] table in the config".into()))?;
    let recipe = context.recipe(flags);
    let library = Library::empty(recipe.method()?);
    let station = Station::new(context.store()?, recipe, Default::default(), &Pushed::default(), None);
    context.output.catch_signals()?;
    let mut pipeline = Pipeline::without_camera(&station, library)?;
    Fleet::join(settings, Role::Worker, &station, &mut pipeline)?;
    while !context.output.is_cancelled() && !station.is_stopping() {
        std::thread::sleep(Duration::from_millis(50));
    }
    anyhow::ensure!(pipeline.stop(), "a thread of the worker failed; the log above says why");
    Ok(())
}
