//! Everything that differs between operating systems.

#[cfg(target_os = "linux")]
mod linux;
pub(crate) mod paths;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite_lock;

#[cfg(target_os = "linux")]
pub use linux::SystemProbe;
#[cfg(not(target_os = "linux"))]
pub use portable::SystemProbe;

/// Opens `path` for reading. Opening a FIFO in the usual way waits for a writer.
pub(crate) fn open_without_blocking(path: &std::path::Path) -> std::io::Result<std::fs::File> {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, nix::libc::O_NONBLOCK);
    options.read(true).open(path)
}
