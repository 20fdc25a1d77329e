//! Keeps the station's library in step with the data folder, the model and what is asked of names.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Station, background_pool};
use crate::library::{Generation, Library};
use crate::progress::Progress;
use crate::segment::Segmenter;

const POLL: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(5);

struct Log<'a>(&'a Station);

impl Progress for Log<'_> {
    fn begin(&self, stage: &str, steps: usize) {
        tracing::info!(steps, "{}", stage.to_lowercase());
    }

    fn is_cancelled(&self) -> bool {
        self.0.is_stopping()
    }
}

pub(super) fn run(station: &Station, mut library: Library) {
    let pool = background_pool("library", 5);
    let (mut done, mut failed_at) = (None, None::<Instant>);
    while !station.is_stopping() {
        let wanted = (station.store.generation(), station.recipe.uses_model(), station.naming());
        if done.as_ref() != Some(&wanted) || failed_at.is_some_and(|time| time.elapsed() > RETRY) {
            let outcome = pool
                .install(|| catch_up(station, &mut library, &wanted.0))
                .map_err(|error| error.to_string());
            (done, failed_at) = (Some(wanted), outcome.is_err().then(Instant::now));
            let before = std::mem::replace(&mut *station.library_error.lock(), outcome.clone().err());
            if let Some(error) =
                outcome.err().filter(|error| before.as_ref() != Some(error) && !station.is_stopping())
            {
                tracing::error!("the library is out of date: {error}");
            }
        }
        std::thread::sleep(POLL);
    }
}

fn catch_up(station: &Station, library: &mut Library, generation: &Generation) -> anyhow::Result<()> {
    let Station { store, recipe, .. } = station;
    let background = store
        .background()
        .inspect_err(|error| tracing::warn!("the background is left out: {error}"))
        .ok()
        .flatten();
    // A request may set the workspace meanwhile.
    station.segmenter.rcu(|current| {
        let mut segmenter = Segmenter::clone(current);
        if segmenter.set_background(background.as_ref()) { Arc::new(segmenter) } else { current.clone() }
    });

    let is_same_method = library.method().has_slow_part() == recipe.uses_model();
    if !is_same_method {
        *library = Library::empty(recipe.method()?);
    }
    *library = library.with_naming(station.naming()).with_current_objects(store, &Log(station))?;
    // Categories can take far longer, so new objects are recognised meanwhile.
    if is_same_method && station.library.borrow().is_some() {
        station.library.send_replace(Some(Arc::new(library.clone())));
    }
    *library = library.with_current_categories(store, &Log(station))?;
    tracing::info!(
        objects = library.objects().len(),
        method = library.method().variant(),
        "the library is ready"
    );
    if let Some(gap) = library.gap(store)? {
        tracing::warn!("{gap}");
    }
    if let Err(fault) = library.naming().check(&**library.method(), &store.labels()?) {
        tracing::warn!("{fault}");
    }
    station.library.send_replace(Some(Arc::new(library.clone())));
    station.generation.send_replace(Some(generation.clone()));
    Ok(())
}
