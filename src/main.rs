//! The `whatsit` program. The library does the work.

fn main() -> std::process::ExitCode {
    whatsit::cli::main()
}
