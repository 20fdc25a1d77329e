//! The files that an evaluation leaves: a page, CSV and JSON, and descriptors for NumPy.

mod charts;
pub(crate) mod page;
mod records;
mod tables;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use clap::ValueEnum;
use npyz::WriterBuilder;
pub use tables::Table;

use super::{Descriptors, Error, Evaluation};

/// What a value is called on the command line.
fn keyword(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("none is hidden").get_name().into()
}

pub(crate) fn write(
    folder: &Path,
    name: &str,
    content: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Error> {
    let path = folder.join(name);
    let written = File::create(&path)
        .map(BufWriter::new)
        .and_then(|mut file| content(&mut file).and_then(|()| file.flush()));
    written.map_err(|cause| Error::Io { path, cause })
}

/// A row for each view; that of a view without a descriptor is not a number.
fn write_matrix(descriptors: &Descriptors, file: &mut impl Write) -> io::Result<()> {
    let views = 0..descriptors.of_views.len();
    let missing =
        vec![f32::NAN; views.clone().find_map(|view| descriptors.get(view)).map_or(0, <[f32]>::len)];
    let shape = [views.len() as u64, missing.len() as u64];
    let mut matrix = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
    matrix.extend(views.flat_map(|view| descriptors.get(view).unwrap_or(&missing)).copied())?;
    matrix.finish()
}

impl Evaluation<'_> {
    /// Writes into a folder that exists. `seed` is the one that the splits were drawn with.
    pub fn write_report(&self, folder: &Path, seed: u64) -> Result<(), Error> {
        write(folder, "index.html", |file| file.write_all(page::page(self, seed).into_string().as_bytes()))?;
        write(folder, "results.json", |file| records::json(self, seed, file))?;
        write(folder, "results.csv", |file| records::results(self, file))?;
        write(folder, "curves.csv", |file| records::curves(self, file))?;
        write(folder, "splits.csv", |file| records::splits(self, file))?;
        write(folder, "predictions.csv", |file| records::predictions(self, file))
    }

    /// Writes `views.csv`, and an `.npy` file with the same rows for each kind of descriptor.
    pub fn write_descriptors(&self, folder: &Path) -> Result<(), Error> {
        write(folder, "views.csv", |file| records::views(self.dataset, file))?;
        (self.descriptors.iter()).try_for_each(|(kind, descriptors)| {
            write(folder, &format!("{kind}.npy"), |file| write_matrix(descriptors, file))
        })
    }
}
