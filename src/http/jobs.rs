//! Long work of one kind, of which one runs at a time and the latest are remembered.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use uuid::Uuid;

use super::problem::Problem;
use crate::capture;

const KEPT: usize = 100;

pub(super) trait Job {
    /// What messages call it.
    const KIND: &str;

    fn id(&self) -> Uuid;

    /// Once it is, it stays so.
    fn is_over(&self) -> bool;
}

impl Job for capture::Job {
    const KIND: &str = "capture";

    fn id(&self) -> Uuid {
        self.report().id
    }

    fn is_over(&self) -> bool {
        self.report().state.is_over()
    }
}

pub(super) struct Jobs<J>(Mutex<VecDeque<Arc<J>>>);

impl<J> Default for Jobs<J> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<J: Job> Jobs<J> {
    /// Refuses it while another runs.
    pub fn add(&self, job: J) -> Result<Arc<J>, Problem> {
        let (mut jobs, job) = (self.0.lock(), Arc::new(job));
        if jobs.front().is_some_and(|latest| !latest.is_over()) {
            return Err(Problem::conflict(format!("a {} is already running", J::KIND)));
        }
        jobs.push_front(job.clone());
        jobs.truncate(KEPT);
        Ok(job)
    }

    /// Newest first.
    pub fn all(&self) -> Vec<Arc<J>> {
        self.0.lock().iter().cloned().collect()
    }

    pub fn find(&self, id: Uuid) -> Result<Arc<J>, Problem> {
        let job = self.0.lock().iter().find(|job| job.id() == id).cloned();
        job.ok_or_else(|| Problem::not_found(format!("there is no {} {id}", J::KIND)))
    }

    pub fn forget(&self, id: Uuid) {
        self.0.lock().retain(|job| job.id() != id);
    }
}
