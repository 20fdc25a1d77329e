//! Tests through the built program and the public library. Those marked `ignore` need what their reason names;
//! `.ci/run` provides it.

#![expect(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

mod accuracy;
mod api;
mod bad_input;
mod bench;
mod cameras;
mod capture;
mod cli;
mod daemon;
mod datasets;
mod descriptors;
mod distance;
mod eval;
mod faults;
mod files;
mod firmware;
mod fleet;
mod fused;
mod model;
mod naming;
mod nats;
mod oracles;
mod packs;
mod poses;
mod real_frames;
mod releases;
mod rig;
mod scenes;
mod sdk;
mod segmentation;
mod service;
mod store;
mod tracking;
mod turntables;
