//! Keeps what PCL, SPAMS and PyTorch make of simulated views in `fixtures/oracles.safetensors`, so that the
//! tests can hold whatsit against them without having them.
//!
//!     cargo run --release --example make_oracles

#[path = "../benches/peers/programs.rs"]
mod programs;

use anyhow::Context;
use whatsit::describe::{Dino, Portrait, visual_covariance};
use whatsit::formats;
use whatsit::methods::Trained;
use whatsit::segment::Segmenter;
use whatsit::sim::{catalogue, show};
use whatsit::sparse::Dictionary;

fn main() -> anyhow::Result<()> {
    let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let peers = programs::Peers::set_up()?;
    let mut oracles = Vec::<(String, Dictionary)>::new();

    let signals: Vec<Vec<Vec<f32>>> = catalogue::objects()[..6]
        .iter()
        .map(|model| {
            show::true_views(model, 12)
                .iter()
                .filter_map(|view| Some(visual_covariance(view)?.logarithm()))
                .collect()
        })
        .collect();
    let mut dictionaries = Vec::new();
    for (index, views) in signals[..4].iter().enumerate() {
        let (dictionary, _) = peers.spams_train(&views.iter().map(Vec::as_slice).collect::<Vec<_>>(), 64)?;
        oracles.push((format!("spams.signals.{index}"), Dictionary::new(views[0].len(), views.concat())));
        oracles.push((format!("spams.dictionary.{index}"), dictionary.clone()));
        dictionaries.push(dictionary);
    }
    let queries: Vec<&[f32]> = signals.iter().flat_map(|views| &views[..3]).map(Vec::as_slice).collect();
    let (losses, _) = peers.spams_match(&queries, &dictionaries.iter().collect::<Vec<_>>())?;
    oracles.push(("spams.queries".into(), Dictionary::new(queries[0].len(), queries.concat())));
    oracles.push((
        "spams.losses".into(),
        Dictionary::new(dictionaries.len(), losses.concat().iter().map(|&loss| loss as f32).collect()),
    ));

    // The mask is kept too, so that the oracle outlives a change to the segmentation.
    let frame = formats::scan_frames(&fixtures.join("blue-mug"))?[0].load()?;
    let view = Segmenter::default().segment(&frame).views(&frame).pop().context("the fixture shows a mug")?;
    let (bbox, surface) = (view.bbox_px(), peers.pcl_surface(&view)?);
    let rows = surface.iter().enumerate().filter(|(_, row)| row.iter().all(|value| value.is_finite()));
    let rows = rows.flat_map(|(pixel, row)| {
        [(bbox.x + pixel % bbox.width) as f32, (bbox.y + pixel / bbox.width) as f32].into_iter().chain(*row)
    });
    oracles.push(("pcl.surface".into(), Dictionary::new(7, rows.collect())));

    let whole = frame.cut(&frame.depth().map(|_| 1), 1, bbox)?;
    let (embeddings, _) = peers.torch_embed(&[Portrait::of(&whole, Dino::SIDE_PX).on_grey()])?;
    oracles.push((
        "torch.bbox".into(),
        Dictionary::new(4, <[usize; 4]>::from(bbox).map(|value| value as f32).into()),
    ));
    oracles.push(("torch.embedding".into(), Dictionary::new(Dino::LENGTH, embeddings.concat())));
    Ok(std::fs::write(
        fixtures.join("oracles.safetensors"),
        Trained::from_iter(oracles).to_bytes(&Default::default()),
    )?)
}
