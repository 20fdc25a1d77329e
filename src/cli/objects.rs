use clap::Subcommand;
use serde::Serialize;

use super::Context;
use super::output::{or_dash, table};
use crate::library::{Edit, Library, MethodName, Object, Recipe, Store, Summary, ViewKey};
use crate::name::Name;

#[derive(Subcommand)]
pub(super) enum Command {
    /// List the taught objects
    List,
    /// Show one object, where its views are, and which are its key views
    Show {
        /// Its name or its id
        object: String,
        /// With idl-sparse, learn the key views if they are not up to date
        #[arg(long)]
        method: Option<MethodName>,
    },
    /// Write objects as packs, one .safetensors file each, for another station
    Export(super::packs::Export),
    /// Add objects from packs. Nothing is overwritten
    Import {
        /// Packs, or folders of them
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<std::path::PathBuf>,
    },
    /// Give an object another name, another category, or both
    Rename {
        /// Its name or its id
        object: String,
        /// The name that it is to have
        #[arg(required_unless_present_any = ["category", "no_category"])]
        new_name: Option<Name>,
        /// The category that it is to have
        #[arg(long)]
        category: Option<Name>,
        /// Take its category away
        #[arg(long, conflicts_with = "category")]
        no_category: bool,
    },
    /// Move objects to the data folder's trash
    Remove {
        /// Their names or ids
        #[arg(required = true)]
        objects: Vec<String>,
    },
}

#[derive(Serialize)]
struct Details<'a> {
    #[serde(flatten)]
    object: Summary,
    folder: String,
    view_keys: &'a [ViewKey],
    /// Those that `idl-sparse` keeps, if it has learned the library as it is.
    key_views: Option<Vec<ViewKey>>,
}

fn views_of(object: &Summary) -> String {
    match object.views_elsewhere {
        0 => object.views.to_string(),
        elsewhere => format!(
            "{} and {elsewhere} elsewhere{}",
            object.views,
            if object.needs_views { ", which it needs" } else { "" }
        ),
    }
}

fn key_views(
    context: &Context,
    store: &Store,
    object: &Object,
    asked: Option<MethodName>,
) -> anyhow::Result<Option<Vec<ViewKey>>> {
    let sparse = Recipe { name: MethodName::IdlSparse, ..context.config.recipe() }.method()?;
    if asked.unwrap_or(context.config.method) == MethodName::IdlSparse {
        Library::empty(sparse.clone()).with_current_objects(store, &context.output)?;
        context.output.end_stage();
    }
    Ok(Library::key_views(store, &*sparse, object)?)
}

pub(super) fn run(context: &Context, command: Command) -> anyhow::Result<()> {
    let (output, store) = (&context.output, context.store()?);
    match command {
        Command::List => {
            let objects: Vec<Summary> = store.objects()?.iter().map(|object| object.summary()).collect();
            let row = |object: &Summary| {
                [
                    object.name.to_string(),
                    or_dash(object.category.as_ref()),
                    views_of(object),
                    object.id.to_string(),
                ]
            };
            output.either(&objects, table(["NAME", "CATEGORY", "VIEWS", "ID"], objects.iter().map(row)))?;
        }
        Command::Show { object, method } => {
            let object = store.find(&object)?;
            let folder = store.object_folder(object.id).to_string_lossy().into_owned();
            let key_views = key_views(context, &store, &object, method)?;
            let marked = key_views.as_ref().map_or("not learned; add --method idl-sparse".into(), |keys| {
                let files = keys.iter().map(|key| format!("\nviews/{key}.rgb.png"));
                format!("{} of {}{}", keys.len(), object.views.len(), files.collect::<String>())
            });
            let rows = [
                ("category", or_dash(object.category.as_ref())),
                ("id", object.id.to_string()),
                ("revision", object.revision.to_string()),
                ("created", format!("{:.0}", jiff::Timestamp::try_from(object.created)?)),
                ("views", views_of(&object.summary())),
                ("folder", folder.clone()),
                ("key views", marked),
            ];
            let text = table(["name", object.name.as_str()], rows.map(|(key, value)| [key.into(), value]));
            output.either(
                &Details { object: object.summary(), folder, view_keys: &object.views, key_views },
                text,
            )?;
        }
        Command::Export(arguments) => super::packs::export(context, &arguments)?,
        Command::Import { paths } => super::packs::import(context, &paths)?,
        Command::Rename { object, new_name, category, no_category } => {
            let old = store.find(&object)?;
            let new = store.edit(
                old.id,
                Edit { name: new_name, category: (no_category || category.is_some()).then_some(category) },
            )?;
            let category = new
                .category
                .as_ref()
                .map_or("no category".into(), |category| format!("the category {:?}", category.as_str()));
            output.either(
                &new.summary(),
                format!("{:?} is now {:?}, in {category}", old.name.as_str(), new.name.as_str()),
            )?;
        }
        Command::Remove { objects } => {
            // One wrong name removes nothing.
            let mut objects =
                objects.iter().map(|object| store.find(object)).collect::<Result<Vec<_>, _>>()?;
            objects.sort_by_key(|object| object.id);
            objects.dedup();
            for object in objects {
                let grave = store.remove(object.id)?;
                output.either(
                    &object.summary(),
                    format!("{:?} is removed; its files are in {}", object.name.as_str(), grave.display()),
                )?;
            }
        }
    }
    Ok(())
}
