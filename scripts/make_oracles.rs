//! Keeps what PCL, VLFeat, SPAMS, CVXPY and PyTorch make of simulated views in `fixtures/oracles.safetensors`, so
//! that the tests can hold whatsit against them without having them.
//!
//!     cargo run --release --example make_oracles

#[path = "../benches/peers/programs.rs"]
mod programs;

use anyhow::Context;
use whatsit::describe::{
    Dino, FEATURES, Portrait, SIFT_LENGTH, SPIN_LENGTH, SpinPoints, features, sift_picture, visual_covariance,
};
use whatsit::formats;
use whatsit::frame::{Rect, View};
use whatsit::methods::{Cues, Distances, Trained};
use whatsit::segment::Segmenter;
use whatsit::sim::{catalogue, show};
use whatsit::sparse::{Dictionary, Hinge, Side};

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
    oracles.extend(
        local_features(&peers, &view)?
            .into_iter()
            .chain(objectives(&peers)?)
            .map(|(name, matrix)| (name.into(), matrix)),
    );
    Ok(std::fs::write(
        fixtures.join("oracles.safetensors"),
        Trained::from_iter(oracles).to_bytes(&Default::default()),
    )?)
}

/// Spin images and SIFT, with what they were made of.
fn local_features(peers: &programs::Peers, view: &View) -> anyhow::Result<[(&'static str, Dictionary); 5]> {
    let mut points = SpinPoints::of(view).context("the mug has a surface")?;
    points.about = points.about.into_iter().step_by(10).collect();
    let about = points.about.iter().flat_map(|(point, normal)| point.iter().chain(normal)).copied().collect();
    let support = points.support.iter().flatten().copied().collect();
    // Its sides are no whole numbers of cells.
    let picture = sift_picture(view).crop(Rect { x: 10, y: 20, width: 43, height: 34 });
    Ok([
        ("pcl.spin.about", Dictionary::new(6, about)),
        ("pcl.spin.support", Dictionary::new(3, support)),
        ("pcl.spin.images", Dictionary::new(SPIN_LENGTH, peers.pcl_spin_images(&[points])?.0)),
        ("vlfeat.picture", Dictionary::new(picture.width(), picture.pixels().to_vec())),
        ("vlfeat.sift", Dictionary::new(SIFT_LENGTH, peers.vlfeat_sift(&[picture])?.0)),
    ])
}

/// Distances from 120 views to the first four, and problems on them. A problem's row has CVXPY's objective, λ, how
/// many of the columns it uses, the length of a group, and each view's sign.
fn objectives(peers: &programs::Peers) -> anyhow::Result<[(&'static str, Dictionary); 2]> {
    let views =
        (0..30).flat_map(|number| show::true_views(&catalogue::random(number / 5 + 51 * (number % 5)), 4));
    let descriptors: Vec<Vec<f32>> = views.filter_map(|view| features(&view)).collect();
    let table = Distances::among(&descriptors.iter().map(Vec::as_slice).collect::<Vec<_>>(), Cues::Both)
        .to(0..4, 0.25);
    let (all, mut problems) = (4 * FEATURES, Vec::new());
    // idl and idl-sparse for an instance and for its category, and a step of eb-local.
    for (near, far, columns, group_length) in [
        (4, 4, all, all),
        (20, 20, all, all),
        (4, 4, all, FEATURES),
        (20, 20, all, FEATURES),
        (11, 20, FEATURES, FEATURES),
    ] {
        let side = |view: usize| {
            [Side::Near, Side::Ignored, Side::Far][usize::from(view >= near) + usize::from(view >= far)]
        };
        let sides: Vec<Side> = (0..descriptors.len()).map(side).collect();
        let rows: Vec<f32> = table.chunks(all).flat_map(|row| &row[..columns]).copied().collect();
        for lambda in [0.01, 0.1, 1.0, 10.0] {
            let (objective, _) =
                peers.cvxpy_solve(&Hinge { rows: &rows, sides: &sides, lambda, group_length })?;
            problems.extend([objective as f32, lambda, columns as f32, group_length as f32]);
            problems.extend(sides.iter().map(|side| side.sign() as f32));
        }
    }
    Ok([
        ("cvxpy.rows", Dictionary::new(all, table)),
        ("cvxpy.problems", Dictionary::new(4 + descriptors.len(), problems)),
    ])
}
