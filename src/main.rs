//! The `layerguard` program.

fn main() -> std::process::ExitCode {
    layerguard::cli::main()
}
