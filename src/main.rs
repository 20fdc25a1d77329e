fn main() -> std::process::ExitCode {
    whatsit::cli::main()
}
