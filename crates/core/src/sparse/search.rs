//! The dictionaries with the lowest loss, without solving for the rest.

use parking_lot::Mutex;
use rayon::prelude::*;

use super::lasso::TOLERANCE;
use super::{Dictionary, Lasso};

/// The `count` dictionaries under which `signals` have the lowest mean loss: index and loss, lowest first.
///
/// The answer is exact. Dictionaries are tried in the order of a quick bound, and each is dropped as soon as
/// its own dual bound passes the worst loss that is still in the running.
pub fn lowest_losses(
    dictionaries: &[&Dictionary],
    signals: &[f32],
    lambda: f32,
    count: usize,
) -> Vec<(usize, f64)> {
    let mut queue: Vec<(usize, f64)> = dictionaries
        .par_iter()
        .with_min_len(16)
        .map_init(|| Lasso::new(lambda), |lasso, dictionary| lasso.mean_loss_bound(dictionary, signals))
        .enumerate()
        .collect();
    queue.sort_by(|a, b| a.1.total_cmp(&b.1));

    let best = Mutex::new(Vec::<(usize, f64)>::with_capacity(count + 1));
    let queue = Mutex::new(queue.into_iter());
    let workers = rayon::current_num_threads().min(dictionaries.len().div_ceil(8));
    (0..workers).into_par_iter().for_each(|_| {
        let mut lasso = Lasso::new(lambda);
        while let Some((index, bound)) = { queue.lock().next() } {
            let worst = best.lock().get(count.saturating_sub(1)).map_or(f64::INFINITY, |&(_, loss)| loss);
            let ceiling = worst * (1.0 + 2.0 * TOLERANCE);
            if bound > ceiling {
                break;
            }
            if let Some(loss) = lasso.mean_loss(dictionaries[index], signals, ceiling) {
                let mut best = best.lock();
                let place = best.partition_point(|&(other, other_loss)| (other_loss, other) < (loss, index));
                best.insert(place, (index, loss));
                best.truncate(count);
            }
        }
    });
    best.into_inner()
}
