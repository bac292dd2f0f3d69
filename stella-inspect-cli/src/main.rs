//! The `inspect` command, with the readers that are built in.

mod allocator;

fn main() -> std::process::ExitCode {
    allocator::configure();
    stella_inspect_cli::run(stella_sessions::Catalog::new)
}
