//! Fits the constants of the `fused` method. It needs the model.
//!
//!     cargo run --release --example fit_fused -- YCB_TURNTABLE_DIR src/methods/fused/fitted.safetensors

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use whatsit::formats::{self, Input};
use whatsit::methods::{Fitted, Specimen};
use whatsit::model;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [views, output] = arguments.as_slice() else { bail!("usage: fit_fused VIEWS_DIR OUTPUT") };
    let model = model::Settings::default().load()?.context("run `whatsit model fetch` first")?;
    let mut specimens = BTreeMap::new();
    for input in formats::scan(views.as_ref())? {
        let Input::View(files) = input else { bail!("{views} holds whole frames") };
        let label = files.label.clone().context("a view is not named as the Washington layout has it")?;
        let height =
            [1, 2, 4].iter().position(|&video| video == label.video).context("videos are 1, 2 and 4")?;
        let specimen =
            || Specimen { category: label.category.unwrap_or_default(), views: Default::default() };
        specimens.entry(label.instance).or_insert_with(specimen).views[height].push(files.load()?);
    }
    let fitted = Fitted::fit(&specimens.into_values().collect::<Vec<_>>(), &model);
    Ok(std::fs::write(output, fitted.to_bytes())?)
}
