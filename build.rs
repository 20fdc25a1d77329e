//! Tells the compiler of the dashboard's files, and links the camera drivers.

fn main() {
    // The dashboard is built into the program, and the compiler does not watch a folder.
    println!("cargo::rerun-if-changed=src/http/dashboard");
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_FEATURE_KINECT").is_some() {
        // `src/bin/kinect.rs` says why.
        println!("cargo::rustc-link-arg-bin=whatsit-kinect=-Wl,--wrap=freenect_open_device");
    }
    if std::env::var_os("CARGO_FEATURE_REALSENSE").is_some() {
        // Debian has no librealsense, so the package keeps its own beside the driver.
        println!("cargo::rustc-link-arg-bin=whatsit-realsense=-Wl,-rpath,$ORIGIN");
    }
}
