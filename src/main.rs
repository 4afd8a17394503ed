//! The `layerguard` program.

/// The system's allocator hands a net's large buffers back after each run, and every page must then be faulted in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    layerguard::cli::main(std::env::args_os(), &layerguard::devices::Linux)
}
