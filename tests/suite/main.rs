//! Tests through the built program and the public library. Those marked `ignore` need what their reason names;
//! `.ci/run` provides it.

mod accuracy;
mod bad_input;
mod bench;
mod cli;
mod daemon;
mod model;
mod oracles;
mod real_frames;
mod segmentation;
mod store;
mod tracking;
