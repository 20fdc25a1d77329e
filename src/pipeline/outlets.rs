//! The camera thread's end of the taps.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};
use parking_lot::Mutex;

use crate::frame::Frame;

/// One second. A reader that falls further behind loses frames, and is told.
const QUEUE: usize = 30;

struct Outlet {
    frames: Sender<Arc<Frame>>,
    lost: Arc<AtomicU64>,
}

#[derive(Default)]
pub(super) struct Outlets(Mutex<Vec<Outlet>>);

impl Outlets {
    /// A new queue of frames, and the count of those that did not fit into it.
    pub fn open(&self) -> (Receiver<Arc<Frame>>, Arc<AtomicU64>) {
        let ((frames, queue), lost) = (bounded(QUEUE), Arc::<AtomicU64>::default());
        self.0.lock().push(Outlet { frames, lost: lost.clone() });
        (queue, lost)
    }

    /// It never waits, and forgets the queues that nobody reads any more.
    pub fn feed(&self, frame: &Arc<Frame>) {
        self.0.lock().retain(|Outlet { frames, lost }| match frames.try_send(frame.clone()) {
            Ok(()) => true,
            Err(TrySendError::Full(_)) => {
                lost.fetch_add(1, Ordering::Relaxed);
                true
            }
            Err(TrySendError::Disconnected(_)) => false,
        });
    }
}
