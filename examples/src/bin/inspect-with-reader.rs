//! The whole of `inspect`, with one more agent than it is built with.

#[path = "outside-reader/parrot.rs"]
mod parrot;

fn main() -> std::process::ExitCode {
    stella_inspect_cli::run(|environment| {
        stella_sessions::Catalog::new(environment).with_reader(parrot::ParrotReader)
    })
}
