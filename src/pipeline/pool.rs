//! Thread pools for work beside the frame loop.

/// Threads that give way to the frame loop.
pub(crate) fn background_pool(name: &'static str, niceness: i32) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .thread_name(move |index| format!("{name}-{index}"))
        // On Linux this concerns the calling thread alone.
        .start_handler(move |_| _ = rustix::process::nice(niceness))
        .build()
        .expect("threads can be started")
}
