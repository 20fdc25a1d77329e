use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;

use super::inputs::{LensFlags, Loaded, load, scan_all};
use super::output::{or_dash, table};
use super::{Context, MethodFlags};
use crate::library::Library;
use crate::pipeline::{Answer, Found, classify_frame, classify_view};
use crate::progress::Progress;

#[derive(Args)]
pub(super) struct Arguments {
    /// Files or folders of frames or views
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    lens: LensFlags,
}

pub(super) fn run(context: &Context, arguments: &Arguments) -> anyhow::Result<()> {
    let (output, store) = (&context.output, context.store()?);
    let inputs = scan_all(&arguments.paths, &arguments.lens, output)?;
    let segmenter = context.segmenter(&store)?;
    let library = Library::load(&store, context.recipe(&arguments.method).method()?, output)?;
    if library.objects().is_empty() {
        output.warn(format_args!(
            "nothing has been taught in {}, so nothing can be named; see `whatsit teach`",
            store.root().display()
        ));
    }
    let classify = |loaded: &Loaded| match loaded {
        Loaded::Frame(frame) => classify_frame(frame, &segmenter, &library),
        Loaded::View(view) => classify_view(view, &library),
    };
    output.begin("Classifying", inputs.len());
    let mut rows = Vec::new();
    for batch in inputs.chunks(16) {
        let loaded: Vec<_> = batch.par_iter().map(load).collect();
        // One at a time, so that `timing_ms` is each input's own.
        for (input, loaded) in batch.iter().zip(loaded) {
            output.advance(1);
            let Some(loaded) = output.or_report(loaded) else { continue };
            let source = input.source().to_string_lossy().into_owned();
            let answer = classify(&loaded);
            if output.is_json {
                output.json(&Answer { source: Some(source), ..answer })?;
            } else if answer.objects.is_empty() {
                rows.push([
                    source,
                    "-".into(),
                    "-".into(),
                    "-".into(),
                    "-".into(),
                    "no object on a table".into(),
                ]);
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
