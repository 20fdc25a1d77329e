//! Pairs true boxes with found ones.

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use whatsit_core::frame::Rect;

/// The usual limit for a detection, as in PASCAL VOC.
const LEAST_IOU: f64 = 0.5;
/// The solver takes whole numbers. With this many steps, it ranks as it would on the fractions.
const IOU_STEPS: f64 = 1e14;

fn iou(a: &Rect, b: &Rect) -> f64 {
    let shared = a.overlap(b);
    shared as f64 / (a.area() + b.area() - shared).max(1) as f64
}

/// For each true box, the index of the found one. They pair one to one, for the greatest sum of intersections over
/// unions, and pairs that overlap too little are then undone. A wholly hidden object has no box.
pub(super) fn pair_up(truths: &[Option<Rect>], found: &[Rect]) -> Vec<Option<usize>> {
    let overlap = |truth: usize, other: usize| match (&truths[truth], found.get(other)) {
        (Some(truth), Some(other)) => iou(truth, other),
        _ => 0.0,
    };
    if truths.is_empty() {
        return Vec::new();
    }
    // The solver wants a column for every row.
    let columns = found.len().max(truths.len());
    let weights =
        Matrix::from_fn(truths.len(), columns, |(truth, other)| (overlap(truth, other) * IOU_STEPS) as i64);
    let (_, partners) = kuhn_munkres(&weights);
    let is_close = |(truth, other): (usize, usize)| (overlap(truth, other) >= LEAST_IOU).then_some(other);
    partners.into_iter().enumerate().map(is_close).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strip(x: usize, width: usize) -> Rect {
        Rect { x, y: 0, width, height: 10 }
    }

    #[test]
    fn the_best_pair_is_given_up_when_that_makes_two() {
        // The first found box fits the first truth best, but is the only one that fits the second.
        let truths = [Some(strip(30, 100)), Some(strip(60, 100))];
        assert_eq!(pair_up(&truths, &[strip(40, 100), strip(10, 100)]), [Some(1), Some(0)]);
    }

    #[test]
    fn half_an_overlap_is_enough_and_a_box_serves_once() {
        let truths = [Some(strip(0, 100)), Some(strip(0, 101)), None, Some(strip(200, 101))];
        assert_eq!(pair_up(&truths, &[strip(0, 50), strip(200, 50)]), [Some(0), None, None, None]);
        assert_eq!(pair_up(&truths, &[]), [None; 4]);
        assert_eq!(pair_up(&[], &[strip(0, 50)]), []);
    }
}
