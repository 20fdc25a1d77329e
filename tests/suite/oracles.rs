//! Holds whatsit against what PCL, VLFeat, SPAMS, CVXPY and PyTorch made of the same input.
//! `scripts/make_oracles.rs` keeps that.

use whatsit::describe::{Dino, Portrait, dense_sift, spin_images, surface_points};
use whatsit::frame::{Image, Rect, Vec3};
use whatsit::methods::{Covariance, Trained};
use whatsit::sim::{catalogue, show};
use whatsit::sparse::{Dictionary, Hinge, Lasso, Side, learn, lowest_losses};

use crate::bench::{first_frame, fixture, installed_model};

fn oracle(name: &str) -> Dictionary {
    Trained::from_bytes(&std::fs::read(fixture("oracles.safetensors")).unwrap())
        .unwrap()
        .0
        .get(name)
        .unwrap()
        .clone()
}

fn rows(matrix: &Dictionary) -> impl Iterator<Item = &[f32]> {
    matrix.values().chunks(matrix.dimension())
}

fn loss(dictionary: &Dictionary, signals: &[f32]) -> f64 {
    Lasso::new(0.15).mean_loss(dictionary, signals, f64::INFINITY).unwrap()
}

#[test]
fn losses_and_winners_agree_with_spams() {
    let dictionaries: Vec<_> = (0..4).map(|index| oracle(&format!("spams.dictionary.{index}"))).collect();
    for (signals, theirs) in rows(&oracle("spams.queries")).zip(rows(&oracle("spams.losses"))) {
        for (dictionary, &theirs) in dictionaries.iter().zip(theirs) {
            assert!((loss(dictionary, signals) / f64::from(theirs) - 1.0).abs() < 1e-4);
        }
        let winner = lowest_losses(&dictionaries.iter().collect::<Vec<_>>(), signals, 0.15, 1)[0].0;
        assert!(theirs.iter().all(|&other| other >= theirs[winner]));
    }
}

#[test]
fn training_comes_within_a_percent_of_spams() {
    for index in 0..4 {
        let signals = oracle(&format!("spams.signals.{index}"));
        let ours = loss(&learn(signals.values(), 15, &Covariance::default().schedule(64)), signals.values());
        let theirs = loss(&oracle(&format!("spams.dictionary.{index}")), signals.values());
        assert!(ours < 1.01 * theirs, "{ours} against {theirs}");
    }
}

#[test]
fn normals_and_curvatures_agree_with_pcl() {
    let (frame, table) = (first_frame("blue-mug"), oracle("pcl.surface"));
    let mut theirs = Image::filled(frame.depth().width(), frame.depth().height(), None);
    rows(&table).for_each(|row| theirs[(row[0] as usize, row[1] as usize)] = Some(&row[2..]));
    let labels = theirs.map(|row| u16::from(row.is_some()));
    let bbox = theirs.map(Option::is_some).bounds().unwrap();
    let points = surface_points(&frame.cut(&labels, 1, bbox).unwrap());
    let median = |measure: &dyn Fn(&whatsit::describe::SurfacePoint, &[f32]) -> f32| {
        let mut values: Vec<f32> = points
            .iter()
            .map(|point| measure(point, theirs[(bbox.x + point.pixel[0], bbox.y + point.pixel[1])].unwrap()))
            .collect();
        values.sort_by(f32::total_cmp);
        values[values.len() / 2]
    };
    assert!(points.len() > 800);
    // PCL uses every pixel and we use one in four, so the camera's noise falls differently.
    let angle_deg =
        median(&|point, theirs| point.normal.angle(&Vec3::from_column_slice(&theirs[..3])).to_degrees());
    let [first, second] =
        [0, 1].map(|which| median(&|point, theirs| (point.curvatures[which] / theirs[3 + which]).ln().abs()));
    assert!(
        angle_deg < 2.5 && first < 0.2 && second < 0.5,
        "{angle_deg}°, curvatures off by {first} and {second}"
    );
}

/// The most by which two values in one place differ.
fn greatest_difference(ours: &[f32], theirs: &Dictionary) -> f32 {
    assert_eq!(ours.len(), theirs.values().len());
    ours.iter()
        .zip(theirs.values())
        .map(|(ours, theirs)| (ours - theirs).abs())
        .max_by(f32::total_cmp)
        .unwrap()
}

#[test]
fn spin_images_agree_with_pcl() {
    let about = oracle("pcl.spin.about");
    let about: Vec<_> = rows(&about)
        .map(|row| (Vec3::from_column_slice(&row[..3]), Vec3::from_column_slice(&row[3..])))
        .collect();
    let support: Vec<_> = rows(&oracle("pcl.spin.support")).map(Vec3::from_column_slice).collect();
    let difference = greatest_difference(&spin_images(&about, &support), &oracle("pcl.spin.images"));
    assert!(difference < 1e-4, "{difference}");
}

#[test]
fn dense_sift_agrees_with_vlfeat() {
    let picture = oracle("vlfeat.picture");
    let ours = dense_sift(&Image::new(picture.dimension(), picture.atom_count(), picture.values().to_vec()));
    // Each side has an arctangent of its own, good to a few thousandths.
    let difference = greatest_difference(&ours.descriptors, &oracle("vlfeat.sift"));
    assert!(difference < 0.01, "{difference}");
}

#[test]
fn distance_learning_comes_within_a_thousandth_of_cvxpy() {
    let table = oracle("cvxpy.rows");
    for problem in rows(&oracle("cvxpy.problems")) {
        let (&[theirs, lambda, columns, group_length], signs) = problem.split_first_chunk().unwrap();
        let (columns, group_length) = (columns as usize, group_length as usize);
        let sides: Vec<Side> =
            signs.iter().map(|sign| [Side::Near, Side::Ignored, Side::Far][(sign + 1.0) as usize]).collect();
        let rows: Vec<f32> = rows(&table).flat_map(|row| &row[..columns]).copied().collect();
        let ours =
            Hinge { rows: &rows, sides: &sides, lambda, group_length }.solve(vec![0.1; columns]).objective;
        assert!((ours / f64::from(theirs) - 1.0).abs() < 1e-3, "{ours} against {theirs}, at λ {lambda}");
    }
}

#[test]
#[ignore = "needs the model"]
fn embeddings_agree_with_pytorch() {
    let model = Dino::new(&std::fs::read(installed_model().join("model.safetensors")).unwrap()).unwrap();
    let [x, y, width, height] = [0, 1, 2, 3].map(|index| oracle("torch.bbox").values()[index] as usize);
    let frame = first_frame("blue-mug");
    let view = frame.cut(&frame.depth().map(|_| 1), 1, Rect { x, y, width, height }).unwrap();
    let ours = model.embed(&Portrait::of(&view, Dino::SIDE_PX).on_grey());
    let cosine = cosine(ours, oracle("torch.embedding").values().to_vec());
    assert!(cosine > 0.99, "cosine {cosine}");
}

#[test]
#[ignore = "needs the model"]
fn leaving_out_blank_patches_hardly_changes_an_embedding() {
    let model = Dino::new(&std::fs::read(installed_model().join("model.safetensors")).unwrap()).unwrap();
    for object in catalogue::objects() {
        let picture = Portrait::of(&show::true_views(&object, 1)[0], Dino::SIDE_PX).on_grey();
        let with_none_blank = picture.map(|pixel| pixel.map(|value| value + 1e-5));
        let cosine = cosine(model.embed(&picture), model.embed(&with_none_blank));
        assert!(cosine > 0.99, "{}: cosine {cosine}", object.name);
    }
}

fn cosine(a: Vec<f32>, b: Vec<f32>) -> f32 {
    nalgebra::DVector::from(a).normalize().dot(&nalgebra::DVector::from(b).normalize())
}
