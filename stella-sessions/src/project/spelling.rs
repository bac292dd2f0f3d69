//! One folder, as different systems spell it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// A recorded path as this system spells it. Off Windows, a drive is where WSL mounts it and a path
/// into WSL is Linux's own. Any other path stays as it is.
///
/// ```
/// # #[cfg(unix)] {
/// use std::path::Path;
/// use stella_sessions::native_path;
///
/// assert_eq!(native_path(Path::new(r"D:\shop\src")), Path::new("/mnt/d/shop/src"));
/// assert_eq!(native_path(Path::new(r"\\wsl.localhost\Ubuntu\srv")), Path::new("/srv"));
/// # }
/// ```
pub fn native_path(recorded: &Path) -> Cow<'_, Path> {
    let converted = recorded.to_str().filter(|_| !cfg!(windows)).and_then(from_windows);
    converted.map_or(Cow::Borrowed(recorded), |path| Cow::Owned(path.into()))
}

fn from_windows(path: &str) -> Option<String> {
    let path = path.strip_prefix(r"\\?\").unwrap_or(path);
    if let [drive, b':', b'\\' | b'/', ..] = path.as_bytes()
        && drive.is_ascii_alphabetic()
    {
        let drive = char::from(drive.to_ascii_lowercase());
        return Some(format!("/mnt/{drive}{}", path[2..].replace('\\', "/")));
    }
    let share = [r"\\", r"UNC\", "//"].iter().find_map(|start| path.strip_prefix(start))?;
    let share = share.replace('\\', "/");
    let (host, rest) = share.split_once('/')?;
    if ["wsl$", "wsl.localhost"].iter().any(|wsl| host.eq_ignore_ascii_case(wsl)) {
        return Some(format!("/{}", rest.split_once('/').map_or("", |(_distribution, path)| path)));
    }
    Some(format!("//{share}"))
}

/// As [`native_path`], and Git Bash's `/d/shop` too, unless this machine has a `/d`.
pub(crate) fn native_folder(recorded: &Path) -> Cow<'_, Path> {
    match recorded.to_str().map(|text| (text, text.as_bytes())) {
        Some((text, [b'/', b'c'..=b'z', b'/', ..])) if !Path::new(&text[..2]).exists() => {
            let windows = format!("{}:{}", text[1..2].to_uppercase(), &text[2..]);
            Cow::Owned(native_path(Path::new(&windows)).into_owned())
        }
        _ => native_path(recorded),
    }
}

/// `path` with its accents composed, and then decomposed, if it has any letter beyond ASCII.
pub(crate) fn normal_forms(path: &Path) -> Option<[PathBuf; 2]> {
    let text = path.to_str().filter(|text| !text.is_ascii())?;
    Some([text.nfc().collect::<String>().into(), text.nfd().collect::<String>().into()])
}

/// What all spellings of a located folder have in common: its accents are composed, and on a drive
/// of Windows its letters are small.
pub(super) fn key(folder: &Path) -> PathBuf {
    let Some(text) = folder.to_str() else { return folder.to_owned() };
    let composed: String = text.nfc().collect();
    let is_on_drive = matches!(text.as_bytes(), [b'/', b'm', b'n', b't', b'/', _, b'/', ..]);
    if cfg!(windows) || is_on_drive { composed.to_lowercase().into() } else { composed.into() }
}

/// Whether `folder` holds a person's unrelated folders: a home on any machine, a folder above one,
/// or the temporary folder.
pub(super) fn is_common_ground(folder: &Path, home: &Path) -> bool {
    let names = names_on_drive(folder);
    home.starts_with(folder)
        || is_named_as_home(folder)
        || matches!(names.as_str(), "" | "tmp" | "private/tmp" | "home" | "users")
}

/// Whether `folder` is where some system puts a person's home.
pub(crate) fn is_named_as_home(folder: &Path) -> bool {
    let names = names_on_drive(folder);
    matches!(Vec::from_iter(names.split('/'))[..], ["root"] | ["home" | "users", _])
}

/// The way to `folder` from the top of its drive, in lower case.
fn names_on_drive(folder: &Path) -> String {
    let text = key(folder).to_string_lossy().replace('\\', "/").to_lowercase();
    let names: Vec<_> = text.split('/').filter(|name| !name.is_empty()).collect();
    match &names[..] {
        ["mnt", drive, rest @ ..] if drive.len() == 1 => rest.join("/"),
        [drive, rest @ ..] if drive.ends_with(':') => rest.join("/"),
        all => all.join("/"),
    }
}
