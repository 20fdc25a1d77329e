//! How long work says how far it has come, and learns that it should stop.

/// Whoever waits for long work. The unit type ignores all of it.
pub trait Progress: Sync {
    /// A stage of `steps` steps begins.
    fn begin(&self, _stage: &str, _steps: usize) {}

    /// So many more steps are done. Any thread may call it.
    fn advance(&self, _steps: usize) {}

    /// Whether the work should stop as soon as it can.
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Progress for () {}
