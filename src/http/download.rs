//! The model's download, beside the requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::pipeline::Station;
use crate::progress::Progress;

#[derive(Default)]
pub(super) struct Download {
    is_running: AtomicBool,
    is_cancelled: AtomicBool,
    done_bytes: AtomicUsize,
    all_bytes: AtomicUsize,
    failure: parking_lot::Mutex<Option<String>>,
}

impl Download {
    /// It does nothing while one is running.
    pub fn start(self: &Arc<Self>, station: &Arc<Station>) {
        if self.is_running.swap(true, Ordering::SeqCst) {
            return;
        }
        self.done_bytes.store(0, Ordering::Relaxed);
        self.is_cancelled.store(false, Ordering::SeqCst);
        let (download, station) = (self.clone(), station.clone());
        // Not a task, for which the daemon would wait when it stops.
        std::thread::spawn(move || {
            let failure = match station.contain(|| station.recipe.model.download(&*download)) {
                Some(outcome) => outcome.err().map(|error| error.to_string()),
                None => Some("the download failed; the log says why".into()),
            };
            *download.failure.lock() = failure;
            download.is_running.store(false, Ordering::SeqCst);
        });
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
    }

    pub fn is_running(&self) -> bool {
        self.is_running.load(Ordering::SeqCst)
    }

    pub fn share_done(&self) -> f32 {
        self.done_bytes.load(Ordering::Relaxed) as f32 / self.all_bytes.load(Ordering::Relaxed).max(1) as f32
    }

    /// Why the last one failed.
    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }
}

impl Progress for Download {
    fn begin(&self, _: &str, steps: usize) {
        self.all_bytes.store(steps, Ordering::Relaxed);
    }

    fn advance(&self, steps: usize) {
        self.done_bytes.fetch_add(steps, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }
}
