use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context as _;
use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use super::inputs::{LensFlags, lone_object};
use super::output::table;
use super::{Context, Usage};
use crate::formats;
use crate::formats::png;
use crate::formats::recording::FrameFiles;
use crate::progress::Progress;

#[derive(Args)]
pub(super) struct Arguments {
    /// A recording, or one of its frames
    path: PathBuf,
    /// Where to write NAME.png for each frame: 0 is background, and objects count from 1
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    lens: LensFlags,
}

#[derive(Serialize)]
struct Report {
    source: String,
    labels: String,
    has_table: bool,
    objects: usize,
    segment_ms: f32,
}

pub(super) fn run(context: &Context, Arguments { path, out, lens }: &Arguments) -> anyhow::Result<()> {
    let output = &context.output;
    let frames = formats::scan_frames_with(path, &lens.lens())?;
    let target =
        |files: &FrameFiles| out.join(files.rgb.file_name().unwrap_or_default()).with_extension("png");
    let mut sources = BTreeMap::new();
    for files in &frames {
        if let Some(other) = sources.insert(target(files), &files.rgb) {
            anyhow::bail!(Usage(format!(
                "{} and {} would get the same label image; segment one recording at a time",
                other.display(),
                files.rgb.display()
            )));
        }
        if files.lies_in(out) {
            anyhow::bail!(Usage(format!(
                "label images in {} would replace the recording's own; name another folder",
                out.display()
            )));
        }
    }
    let segmenter = context.segmenter(&context.store()?)?;
    std::fs::create_dir_all(out).with_context(|| out.display().to_string())?;
    output.begin("Segmenting", frames.len());
    let segment = |files: &FrameFiles| {
        let frame = files.load()?;
        let start = std::time::Instant::now();
        let segmentation = segmenter.clone().segment(&frame);
        let segment_ms = start.elapsed().as_micros() as f32 / 1000.0;
        let is_lone = files.is_cloud() && lone_object(&frame).is_some();
        let image =
            if is_lone { frame.depth().map(|&depth| u16::from(depth != 0)) } else { segmentation.labels };
        let labels = target(files).to_string_lossy().into_owned();
        std::fs::write(target(files), png::encode_labels(&image))
            .map_err(|cause| anyhow::anyhow!("{labels}: {cause}"))?;
        output.advance(1);
        let source = files.rgb.to_string_lossy().into_owned();
        anyhow::Ok(Report {
            source,
            labels,
            has_table: !is_lone && segmentation.surface.is_some(),
            objects: if is_lone { 1 } else { segmentation.segments.len() },
            segment_ms,
        })
    };
    let reports: Vec<Report> =
        frames.par_iter().filter_map(|files| output.or_report(segment(files))).collect();
    output.end_stage();
    if output.is_json {
        return Ok(reports.iter().try_for_each(|report| output.json(report))?);
    }
    let row = |report: Report| {
        [
            report.source,
            if report.has_table || report.objects > 0 {
                report.objects.to_string()
            } else {
                "no table".into()
            },
            report.labels,
        ]
    };
    Ok(output.line(table(["SOURCE", "OBJECTS", "LABELS"], reports.into_iter().map(row)))?)
}
