//! `whatsit classify`.

mod pictures;

use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use super::inputs::{LensFlags, Loaded, load, scan_all};
use super::naming::NamingFlags;
use super::output::{or_dash, table};
use super::{Context, MethodFlags, Usage};
use crate::library::Library;
use crate::pipeline::{Answer, Found, classify_frame, classify_view};
use crate::progress::Progress;
use pictures::{PictureFlags, Targets};

/// This many inputs are read at once.
const BATCH: usize = 16;

#[derive(Args)]
pub(super) struct Arguments {
    /// Files or folders of frames or views
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    naming: NamingFlags,
    #[command(flatten)]
    pictures: PictureFlags,
    #[command(flatten)]
    lens: LensFlags,
}

/// A line of `--json`.
#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    answer: Answer,
    #[serde(flatten)]
    files: &'a Targets,
}

pub(super) fn run(context: &Context, arguments: &Arguments) -> anyhow::Result<()> {
    let (output, store) = (&context.output, context.store()?);
    let inputs = scan_all(&arguments.paths, &arguments.lens, output)?;
    let segmenter = context.segmenter(&store)?;
    let method = context.recipe(&arguments.method).method()?;
    let naming = arguments.naming.over(context.config.naming());
    naming.check(&*method, &store.labels()?).map_err(Usage::from)?;
    let targets = arguments.pictures.targets(&inputs)?;
    let library = Library::load(&store, method, output)?.with_naming(naming);
    if let Some(gap) = library.gap(&store)? {
        output.warn(gap);
    } else if library.objects().is_empty() {
        output.warn(format_args!(
            "nothing has been taught in {}, so nothing can be named; see `whatsit teach`",
            store.root().display()
        ));
    }
    output.begin("Classifying", inputs.len());
    let mut rows = Vec::new();
    for (batch, targets) in inputs.chunks(BATCH).zip(targets.chunks(BATCH)) {
        let loaded: Vec<_> = batch.par_iter().map(load).collect();
        // One at a time, so that `timing_ms` is each input's own.
        for ((input, loaded), files) in batch.iter().zip(loaded).zip(targets) {
            output.advance(1);
            let Some(loaded) = output.or_report(loaded) else { continue };
            let source = input.source().to_string_lossy().into_owned();
            let (answer, picture) = match &loaded {
                Loaded::Frame(frame) => (classify_frame(frame, &segmenter, &library), frame.rgb()),
                Loaded::View(view) => (classify_view(view, &library), view.rgb()),
            };
            files.write(picture, &answer)?;
            if output.is_json {
                output.json(&Line { answer: Answer { source: Some(source), ..answer }, files })?;
            } else if answer.objects.is_empty() {
                let note = if answer.surface_found {
                    "no object on a table"
                } else {
                    "no surface was found, so objects may have gone unseen"
                };
                rows.push([&source, "-", "-", "-", "-", note].map(String::from));
            } else {
                rows.extend(answer.objects.iter().map(|found| row(&source, found)));
            }
        }
    }
    output.end_stage();
    if !rows.is_empty() {
        output.line(table(["SOURCE", "NAME", "CATEGORY", "CONFIDENCE", "BOX", "NOTE"], rows))?;
    }
    Ok(())
}

fn row(source: &str, Found { identity, bbox_px, .. }: &Found) -> [String; 6] {
    let nearest =
        identity.candidates.first().map(|first| format!("; nearest is {}", first.name)).unwrap_or_default();
    [
        source.into(),
        or_dash(identity.name.as_ref()),
        or_dash(identity.category.as_ref()),
        or_dash(identity.confidence.map(|confidence| format!("{confidence:.2}"))),
        format!("{}×{} at {},{}", bbox_px.width, bbox_px.height, bbox_px.x, bbox_px.y),
        identity.reason.map(|reason| format!("{reason}{nearest}")).unwrap_or_default(),
    ]
}
