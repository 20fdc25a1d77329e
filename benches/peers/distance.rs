//! The parts of sparse distance learning beside PCL, VLFeat and CVXPY.

use anyhow::{Result, ensure};
use whatsit::describe::{
    FEATURES, SIFT_LENGTH, SPIN_LENGTH, SpinPoints, dense_sift, features, sift_picture, spin_images,
};
use whatsit::frame::View;
use whatsit::methods::{Cues, Distances};
use whatsit::sparse::{Hinge, Side};

use crate::programs::Peers;
use crate::{mean_ms, print_row};

/// Of the least cosine between two descriptors of one place. Those of a flat patch have no direction.
fn agreement(ours: &[f32], theirs: &[f32], length: usize) -> Result<String> {
    ensure!(ours.len() == theirs.len(), "{} values against {}", ours.len(), theirs.len());
    let cosine = |(ours, theirs): (&[f32], &[f32])| {
        let [ours, theirs] =
            [ours, theirs].map(|values| nalgebra::DVector::from_column_slice(values).try_normalize(0.01));
        Some(ours?.dot(&theirs?))
    };
    let mut cosines: Vec<f32> = ours.chunks(length).zip(theirs.chunks(length)).filter_map(cosine).collect();
    cosines.sort_by(f32::total_cmp);
    Ok(format!("cosine at least {:.4}, and {:.4} for 99.9%", cosines[0], cosines[cosines.len() / 1000]))
}

/// Both sides have one thread, and the same points or picture.
pub fn compare_features(peers: &Peers, views: &[&View]) -> Result<()> {
    let points: Vec<SpinPoints> = views.iter().filter_map(|view| SpinPoints::of(view)).collect();
    let spin = |points: &SpinPoints| spin_images(&points.about, &points.support);
    let (theirs, pcl_ms) = peers.pcl_spin_images(&points)?;
    let agreed = agreement(&points.iter().flat_map(spin).collect::<Vec<_>>(), &theirs, SPIN_LENGTH)?;
    print_row("Spin images of a view", "PCL", pcl_ms, mean_ms(&points, spin), &agreed);

    let pictures: Vec<_> = views.iter().map(|view| sift_picture(view)).collect();
    let (theirs, vlfeat_ms) = peers.vlfeat_sift(&pictures)?;
    let mut ours = Vec::new();
    for sift in pictures.iter().map(dense_sift) {
        // In a patch that is flat but for rounding, VLFeat takes the slopes for zero.
        let descriptors = sift.descriptors.chunks(SIFT_LENGTH).zip(sift.contrasts);
        ours.extend(descriptors.flat_map(|(values, contrast)| {
            values.iter().map(move |value| value * f32::from(contrast > 0.01))
        }));
    }
    let agreed = agreement(&ours, &theirs, SIFT_LENGTH)?;
    print_row("Dense SIFT of a view", "VLFeat", vlfeat_ms, mean_ms(&pictures, dense_sift), &agreed);
    Ok(())
}

/// The first object against all the others.
pub fn compare_solver(peers: &Peers, objects: &[&Vec<View>]) -> Result<()> {
    let descriptors: Vec<Vec<f32>> = objects.iter().copied().flatten().filter_map(features).collect();
    let own = objects[0].len();
    let rows = Distances::among(&descriptors.iter().map(Vec::as_slice).collect::<Vec<_>>(), Cues::Both)
        .to(0..own, 1.0 / own as f32);
    let sides: Vec<Side> =
        (0..descriptors.len()).map(|view| if view < own { Side::Near } else { Side::Far }).collect();
    for (method, group_length) in [("idl", own * FEATURES), ("idl-sparse", FEATURES)] {
        let problem = Hinge { rows: &rows, sides: &sides, lambda: 0.1, group_length };
        let solve = |(): &()| problem.solve(vec![0.1; own * FEATURES]);
        let (objective, cvxpy_ms) = peers.cvxpy_solve(&problem)?;
        let agreed = format!("objective {:+.3}% off", 100.0 * (solve(&()).objective / objective - 1.0));
        print_row(
            &format!("Solving for one object, `{method}`"),
            "CVXPY",
            cvxpy_ms,
            mean_ms(&[()], solve),
            &agreed,
        );
    }
    Ok(())
}
