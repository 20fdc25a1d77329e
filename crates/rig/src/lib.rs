//! Where frames come from: cameras and their drivers, turntables, files and the simulator.

pub mod camera;
pub mod devices;
pub mod drawing;
pub mod durable;
pub mod formats;
pub mod model;
pub mod recipe;
pub mod sim;
pub mod turntable;
