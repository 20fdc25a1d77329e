//! `objects export` and `objects import`.

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::Args;
use rayon::prelude::*;
use serde_json::json;

use super::output::{or_dash, table};
use super::{Context, MethodFlags};
use crate::library::{Imported, Outcome, Pack, Recipe, packed_methods};
use crate::progress::Progress;
use crate::{durable, formats};

/// Some 20,000 views.
const LARGEST_PACK_BYTES: u64 = 2 << 30;

#[derive(Args)]
pub(super) struct Export {
    /// Their names or ids [default: all]
    objects: Vec<String>,
    /// The folder for the packs
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write only the dictionaries, which are small. The receiver cannot learn them again
    #[arg(long)]
    no_views: bool,
    #[command(flatten)]
    method: MethodFlags,
}

pub(super) fn export(
    context: &Context,
    Export { objects, out, no_views, method }: &Export,
) -> anyhow::Result<()> {
    let (output, store) = (&context.output, context.store()?);
    let (objects, recipe) =
        (store.select(objects)?, Recipe { name: Default::default(), ..context.recipe(method) });
    let methods = packed_methods(&recipe.method()?, &recipe);
    std::fs::create_dir_all(out).with_context(|| out.display().to_string())?;
    output.begin("Exporting", objects.len());
    let written = objects.par_iter().map(|object| {
        let (path, bytes) =
            (out.join(object.pack_file_name()), store.pack(object, &methods, !no_views)?.to_bytes());
        durable::replace(&path, &bytes).with_context(|| path.display().to_string())?;
        output.advance(1);
        Ok((object, path.to_string_lossy().into_owned(), bytes.len()))
    });
    let written: Vec<_> = written.collect::<anyhow::Result<_>>()?;
    output.end_stage();
    objects
        .iter()
        .filter(|_| !no_views)
        .filter_map(|object| object.absence())
        .for_each(|absence| output.warn(absence));
    if output.is_json {
        return Ok(written.iter().try_for_each(|(object, path, bytes)| {
            output.json(&json!({"id": object.id, "name": object.name, "path": path, "bytes": bytes}))
        })?);
    }
    let rows = written
        .into_iter()
        .map(|(object, path, bytes)| [object.name.to_string(), bytes.div_ceil(1000).to_string(), path]);
    Ok(output.line(table(["NAME", "KB", "FILE"], rows))?)
}

pub(super) fn import(context: &Context, paths: &[PathBuf]) -> anyhow::Result<()> {
    let (output, store) = (&context.output, context.store()?);
    let files = paths
        .iter()
        .map(|path| formats::files_ending_in(path, ".safetensors"))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    output.begin("Importing", files.len());
    let import = |path: &Path| -> anyhow::Result<Imported> {
        anyhow::ensure!(
            path.metadata()?.len() <= LARGEST_PACK_BYTES,
            "a pack may be {} GB at most",
            LARGEST_PACK_BYTES >> 30
        );
        let pack = Pack::from_bytes(&std::fs::read(path)?)?;
        let (name, imported) = (pack.header.name.clone(), store.import(pack)?);
        if imported.outcome == Outcome::Renamed {
            output.warn(format_args!(
                "another object is called {:?}, so this one is {:?}",
                name.as_str(),
                imported.object.name.as_str()
            ));
        }
        if imported.object.needs_views {
            let state =
                if imported.object.views == 0 { "cannot be recognised" } else { "is only partly known" };
            output.warn(format_args!(
                "{:?} is kept, but {state} until its views come: the pack is from a release with other \
                 descriptors. Import it again with its views, or teach it",
                imported.object.name.as_str()
            ));
        }
        Ok(imported)
    };
    let outcomes = files
        .iter()
        .inspect(|_| output.advance(1))
        .map(|path| import(path).map_err(|error| format!("{}: {error}", path.display())));
    let imported: Vec<Imported> = outcomes.filter_map(|outcome| output.or_report(outcome)).collect();
    output.end_stage();
    if output.is_json || imported.is_empty() {
        return Ok(imported.iter().try_for_each(|imported| output.json(imported))?);
    }
    let row = |Imported { object, outcome }: &Imported| {
        [
            object.name.to_string(),
            or_dash(object.category.as_ref()),
            object.views.to_string(),
            format!("{outcome:?}").to_lowercase(),
        ]
    };
    Ok(output.line(table(["NAME", "CATEGORY", "VIEWS", "OUTCOME"], imported.iter().map(row)))?)
}
