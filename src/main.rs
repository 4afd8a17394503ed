//! The `layerguard` program.

fn main() -> std::process::ExitCode {
    layerguard::cli::main(std::env::args_os(), &layerguard::devices::Linux)
}
