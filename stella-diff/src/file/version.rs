//! One side of a file's change.

/// The largest content that is diffed: 64 MiB a side. A larger file is only listed.
pub const MAX_FILE_SIZE: usize = 64 << 20;

/// How far git looks for a NUL.
const BINARY_PROBE: usize = 8000;

/// The kinds of file that git tells apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FileMode {
    /// `100644`.
    #[default]
    Regular,
    /// `100755`.
    Executable,
    /// `120000`. The content is the link's target.
    Symlink,
    /// `160000`. Git shows the content as `Subproject commit ID` and an LF.
    Submodule,
}

impl FileMode {
    /// The number that git records, such as `0o100644`.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Regular => 0o100_644,
            Self::Executable => 0o100_755,
            Self::Symlink => 0o120_000,
            Self::Submodule => 0o160_000,
        }
    }

    /// The mode for a number from git or `stat`. `None` for a directory or a special file.
    pub const fn from_bits(bits: u32) -> Option<Self> {
        match bits & !0o7777 {
            0o100_000 if bits & 0o100 == 0 => Some(Self::Regular),
            0o100_000 => Some(Self::Executable),
            0o120_000 => Some(Self::Symlink),
            0o160_000 => Some(Self::Submodule),
            _ => None,
        }
    }

    /// The mode with the executable bit left out.
    pub(super) fn kind(self) -> Self {
        if self == Self::Executable { Self::Regular } else { self }
    }
}

/// A file as it was at one moment. Paths are relative and use `/`.
#[derive(Clone, Copy, Debug)]
pub struct FileVersion<'a> {
    pub(super) path: &'a [u8],
    /// `None` when it was left unread.
    pub(super) content: Option<&'a [u8]>,
    pub(super) mode: FileMode,
    pub(super) id: Option<&'a str>,
}

impl<'a> FileVersion<'a> {
    /// A regular file with this content.
    pub fn new(
        path: &'a (impl AsRef<[u8]> + ?Sized),
        content: &'a (impl AsRef<[u8]> + ?Sized),
    ) -> Self {
        Self { content: Some(content.as_ref()), ..Self::too_large(path) }
    }

    /// A regular file over [`MAX_FILE_SIZE`] that was left unread. It counts as changed unless
    /// both sides have the same [id](Self::with_id).
    pub fn too_large(path: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { path: path.as_ref(), content: None, mode: FileMode::Regular, id: None }
    }

    /// The same file with another mode.
    #[must_use]
    pub const fn with_mode(self, mode: FileMode) -> Self {
        Self { mode, ..self }
    }

    /// The same file with its blob id in hex, which the `index` line prints as it is given.
    #[must_use]
    pub const fn with_id(self, id: &'a str) -> Self {
        Self { id: Some(id), ..self }
    }

    /// The content, unless it is over the limit.
    pub(super) fn diffable(&self) -> Option<&'a [u8]> {
        self.content.filter(|content| content.len() <= MAX_FILE_SIZE)
    }

    pub(super) fn same_content(&self, other: &Self) -> bool {
        match (self.content, other.content) {
            (Some(own), Some(other)) => own == other,
            _ => self.id.is_some() && self.id == other.id,
        }
    }
}

pub(super) fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(BINARY_PROBE)].contains(&0)
}
