//! Writes simulated views in the Washington layout, for trying `teach` and `eval` at any size.
//!
//!     cargo run --release --example make_views DIR OBJECTS CATEGORIES VIEWS_AN_OBJECT

#[path = "simulated_views.rs"]
mod simulated_views;

use anyhow::{bail, ensure};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, objects, categories, views] = &arguments[..] else {
        bail!("usage: make_views DIR OBJECTS CATEGORIES VIEWS_AN_OBJECT");
    };
    let categories = categories.parse()?;
    ensure!((1..=51).contains(&categories), "the simulator has up to 51 categories");
    Ok(simulated_views::write(folder.as_ref(), objects.parse()?, categories, views.parse()?)?)
}
