//! Times whatsit beside PCL, VLFeat, SPAMS, CVXPY and PyTorch, on the same input and threads, and checks that they
//! agree. With `distance` it prints only the rows of sparse distance learning.
//!
//!     WHATSIT_DATASETS=DIR cargo bench --bench peers [distance]

mod distance;
mod programs;

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use programs::{Peers, number};
use rayon::prelude::*;
use whatsit::describe::{Dino, Portrait, SHAPE_FEATURES, VISUAL_FEATURES, surface_points};
use whatsit::formats::{self, Input, png, recording};
use whatsit::frame::{Frame, Vec3, View};
use whatsit::library::{Library, Store};
use whatsit::methods::{Covariance, Fused, Method};
use whatsit::pipeline::classify_frame;
use whatsit::segment::Segmenter;
use whatsit::sim::{catalogue, show};
use whatsit::sparse::{Dictionary, Lasso, learn, lowest_losses};

const OBJECTS: usize = 300;
const CATEGORIES: usize = 51;
const LAMBDA: f32 = 0.15;
const VISUAL: usize = VISUAL_FEATURES * VISUAL_FEATURES;

/// The mean time for an item in the middle one of three passes.
fn mean_ms<T, U>(items: &[T], work: impl Fn(&T) -> U) -> f64 {
    let mut passes = [(); 3].map(|()| {
        let start = Instant::now();
        items.iter().for_each(|item| _ = black_box(work(item)));
        start.elapsed().as_secs_f64() * 1000.0 / items.len() as f64
    });
    passes.sort_by(f64::total_cmp);
    passes[1]
}

fn print_row(step: &str, peer: &str, peer_ms: f64, our_ms: f64, agreement: &str) {
    println!("| {step} | {peer} | {peer_ms:.2} | {our_ms:.2} | {:.1} × | {agreement} |", peer_ms / our_ms);
}

fn views_by_object(folder: &Path) -> Result<BTreeMap<String, Vec<View>>> {
    let mut objects = BTreeMap::<_, Vec<_>>::new();
    for input in formats::scan(folder)? {
        let Input::View(files) = input else { continue };
        objects
            .entry(files.label.clone().context("an unnamed view")?.instance)
            .or_default()
            .push(files.load()?);
    }
    Ok(objects)
}

fn main() -> Result<()> {
    let datasets = PathBuf::from(
        std::env::var_os("WHATSIT_DATASETS").context("WHATSIT_DATASETS names the folder of the datasets")?,
    );
    let peers = Peers::set_up()?;
    let files = formats::scan_frames(&datasets.join("frames/osd"))?;
    let frames: Vec<Frame> = files.iter().map(recording::FrameFiles::load).collect::<Result<_, _>>()?;
    let on_tables: Vec<Vec<View>> =
        frames.iter().map(|frame| Segmenter::default().segment(frame).views(frame)).collect();
    let taught = views_by_object(&datasets.join("views/ycb-turntable"))?;
    let moved = views_by_object(&datasets.join("views/ycb-moved"))?;
    // Unseen views of taught objects, and as many strangers.
    let strangers = on_tables.iter().filter_map(|views| views.first()).take(moved.len());
    let queries: Vec<&View> = moved.values().map(|views| &views[0]).chain(strangers).collect();

    println!("{} threads, {}\n", rayon::current_num_threads(), whatsit::simd::name());
    println!("| Step | Peer | Peer, ms | whatsit, ms | Ratio | Agreement |\n|---|---|--:|--:|--:|---|");
    distance::compare_features(&peers, &queries)?;
    distance::compare_solver(&peers, &taught.values().step_by(7).collect::<Vec<_>>())?;
    if std::env::args().any(|argument| argument == "distance") {
        return Ok(());
    }
    let store = paper_sized_store(&peers, &taught)?;
    let library = Library::load(&store, Arc::new(Covariance::default()), &())?;
    let (pcl_ms, objects_a_frame) =
        compare_with_pcl(&peers, &datasets.join("frames/osd"), &files, &frames, &on_tables)?;
    let spams_ms = compare_matching(&peers, &library, &queries)?;
    compare_training(&peers, &taught)?;
    let peers_frame_ms = pcl_ms + objects_a_frame * spams_ms;
    for library in [library, Library::load(&store, Arc::new(Fused::new(None)), &())?] {
        let our_ms = mean_ms(&frames, |frame| classify_frame(frame, &Segmenter::default(), &library));
        print_row(
            &format!("Whole frame, `{}`", library.method().name()),
            "PCL and SPAMS",
            peers_frame_ms,
            our_ms,
            "",
        );
    }
    compare_model(&peers, &queries[..40])
}

/// The real objects, and simulated ones to make up the paper's numbers.
fn paper_sized_store(peers: &Peers, real: &BTreeMap<String, Vec<View>>) -> Result<Store> {
    let store = Store::open(peers.scratch.path().join("library"))?;
    let simulated =
        (real.len()..OBJECTS).map(|number| show::true_views(&catalogue::random(number as u64), 36));
    for (number, views) in real.values().cloned().chain(simulated).enumerate() {
        store.teach(
            &format!("{number}").parse()?,
            Some(&format!("{}", number % CATEGORIES).parse()?),
            &views,
        )?;
    }
    Ok(store)
}

/// Returns PCL's time for a frame, and how many objects it finds in one.
fn compare_with_pcl(
    peers: &Peers,
    osd: &Path,
    files: &[recording::FrameFiles],
    frames: &[Frame],
    views: &[Vec<View>],
) -> Result<(f64, f64)> {
    let [theirs, ours] = ["pcl", "whatsit"].map(|name| peers.scratch.path().join(name));
    let names: Vec<_> = files.iter().filter_map(|files| files.rgb.file_name()).collect();
    let depths: Vec<PathBuf> = names.iter().map(|name| osd.join("depth").join(name)).collect();
    let report = peers.pcl("lccp", &theirs, frames[0].intrinsics(), &depths)?;
    let (segment_ms, shape_ms) = (number(&report, "segment_ms")?, number(&report, "shape_ms")?);
    std::fs::create_dir(&ours)?;
    let mut their_objects = 0.0;
    for (name, frame) in names.iter().zip(frames) {
        std::fs::write(ours.join(name), png::encode_labels(&Segmenter::default().segment(frame).labels))?;
        their_objects += f64::from(
            formats::read(&theirs.join(name), png::decode_labels)?
                .pixels()
                .iter()
                .copied()
                .max()
                .unwrap_or(0),
        );
    }
    let overlap = |labels: &PathBuf| {
        number(&peers.python("score_masks.py", &[&osd.join("label"), labels])?, "overlap_f")
    };
    let quality = format!("overlap F {:.1} against {:.1}", overlap(&ours)?, overlap(&theirs)?);
    print_row(
        "Segmentation",
        "PCL LCCP",
        segment_ms,
        mean_ms(frames, |frame| Segmenter::default().segment(frame)),
        &quality,
    );

    let mut angles_deg = Vec::new();
    for view in views.iter().step_by(8).flatten() {
        let oracle = peers.pcl_surface(view)?;
        let angle_deg = |point: whatsit::describe::SurfacePoint| {
            point
                .normal
                .angle(&Vec3::from_column_slice(
                    &oracle[point.pixel[1] * view.mask().width() + point.pixel[0]][..3],
                ))
                .to_degrees()
        };
        angles_deg.extend(surface_points(view).into_iter().map(angle_deg).filter(|angle| angle.is_finite()));
    }
    angles_deg.sort_by(f32::total_cmp);
    let agreement = format!(
        "median angle {:.1}°, 95% within {:.1}°",
        angles_deg[angles_deg.len() / 2],
        angles_deg[angles_deg.len() * 95 / 100]
    );
    let our_ms = mean_ms(views, |views| views.par_iter().map(surface_points).collect::<Vec<_>>());
    print_row("Normals and curvatures", "PCL", shape_ms, our_ms, &agreement);
    Ok((segment_ms + shape_ms, their_objects / frames.len() as f64))
}

/// Returns SPAMS's time for a view.
fn compare_matching(peers: &Peers, library: &Library, queries: &[&View]) -> Result<f64> {
    let descriptors: Vec<Vec<f32>> =
        queries.iter().filter_map(|view| library.method().describe(view)).collect();
    let [objects, categories] = library.trained();
    let sets = [
        (objects, "visual", 0..VISUAL),
        (categories, "visual", 0..VISUAL),
        (categories, "shape", VISUAL..VISUAL + SHAPE_FEATURES.pow(2)),
    ];
    let (mut spams_ms, mut five_ms, mut wrong_winners, mut excesses) = (0.0, 0.0, 0, Vec::new());
    for (trained, name, span) in sets {
        let dictionaries: Vec<&Dictionary> = trained.iter().filter_map(|trained| trained.get(name)).collect();
        let signals: Vec<&[f32]> = descriptors.iter().map(|descriptor| &descriptor[span.clone()]).collect();
        let (oracle, ms) = peers.spams_match(&signals, &dictionaries)?;
        spams_ms += ms;
        five_ms += mean_ms(&signals, |signals| lowest_losses(&dictionaries, signals, LAMBDA, 5));
        let mut lasso = Lasso::new(LAMBDA);
        for (signals, oracle) in signals.iter().zip(oracle) {
            let winner = lowest_losses(&dictionaries, signals, LAMBDA, 5)[0].0;
            wrong_winners += usize::from(oracle.iter().any(|&loss| loss < oracle[winner]));
            for (dictionary, theirs) in dictionaries.iter().zip(oracle) {
                excesses.push(
                    lasso.mean_loss(dictionary, signals, f64::INFINITY).context("no ceiling")? / theirs - 1.0,
                );
            }
        }
    }
    // Both losses are those of actual codes, so the higher one is the one that missed the minimum.
    let (worst, spams_misses) = (
        excesses.iter().copied().fold(0.0, f64::max),
        excesses.iter().filter(|&&excess| excess < -1e-4).count(),
    );
    let agreement = format!(
        "{wrong_winners} of {} winners differ; of {} losses none is over {worst:.0e} above SPAMS's, and SPAMS misses {spams_misses}",
        3 * descriptors.len(),
        excesses.len()
    );
    print_row("Matching, best five of each set", "SPAMS", spams_ms, five_ms, &agreement);
    ensure!(worst < 1e-4, "a loss differs from SPAMS's");
    Ok(spams_ms)
}

fn compare_training(peers: &Peers, objects: &BTreeMap<String, Vec<View>>) -> Result<()> {
    let method = Covariance::default();
    let (mut spams_ms, mut our_ms, mut worst) = (Vec::new(), Vec::new(), f64::MIN);
    for views in objects.values().step_by(10) {
        let descriptors: Vec<Vec<f32>> = views.iter().filter_map(|view| method.describe(view)).collect();
        let signals: Vec<&[f32]> = descriptors.iter().map(|descriptor| &descriptor[..VISUAL]).collect();
        let (_, report) = peers.spams_train(&signals, 64)?;
        let signals = signals.concat();
        let train = |(): &()| learn(&signals, VISUAL_FEATURES, &method.schedule(64));
        spams_ms.push(1000.0 * number(&report, "seconds")?);
        our_ms.push(mean_ms(&[()], train));
        let loss =
            Lasso::new(LAMBDA).mean_loss(&train(&()), &signals, f64::INFINITY).context("no ceiling")?;
        worst = worst.max(loss / number(&report, "mean_loss")? - 1.0);
    }
    let mean = |times: Vec<f64>| times.iter().sum::<f64>() / times.len() as f64;
    print_row(
        "Training one dictionary",
        "SPAMS",
        mean(spams_ms),
        mean(our_ms),
        &format!("loss at most {:+.2}% off", 100.0 * worst),
    );
    Ok(())
}

fn compare_model(peers: &Peers, views: &[&View]) -> Result<()> {
    let model =
        whatsit::model::Settings::default().load()?.context("the last row needs `whatsit model fetch`")?;
    let pictures: Vec<_> = views.iter().map(|view| Portrait::of(view, Dino::SIDE_PX).on_grey()).collect();
    let (oracle, [torch_ms, onnx_ms]) = peers.torch_embed(&pictures)?;
    let cosine = |(picture, theirs): (_, Vec<f32>)| {
        let [ours, theirs] = [model.embed(picture), theirs]
            .map(|vector| nalgebra::DVector::from(vector).cast::<f64>().normalize());
        ours.dot(&theirs)
    };
    let least = pictures.iter().zip(oracle).map(cosine).fold(1.0, f64::min);
    let our_ms = mean_ms(&pictures, |picture| model.embed(picture));
    print_row("DINOv2, one view", "PyTorch", torch_ms, our_ms, &format!("cosine at least {least:.4}"));
    print_row("DINOv2, one view", "ONNX Runtime", onnx_ms, our_ms, "");
    Ok(())
}
