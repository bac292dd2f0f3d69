//! Reading refs while git may be packing them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use gix_ref::file::Store;

use super::{ATTEMPTS, hash_of};
use crate::{Error, ErrorKind, Id, Listing};

/// The direct refs under `prefix`, which ends in `/`, by their names without it.
pub(crate) fn list(git_dir: &Path, prefix: &str) -> Listing<(String, Id)> {
    let again = |listing: Listing<_>, _| {
        if listing.problems.is_empty() { listing } else { list_once(git_dir, prefix) }
    };
    (1..ATTEMPTS).fold(list_once(git_dir, prefix), again)
}

/// Git writes `packed-refs` before it deletes the loose files. Reading in the opposite order
/// therefore finds a ref that is being packed in one place or the other, and never an old value.
fn list_once(git_dir: &Path, prefix: &str) -> Listing<(String, Id)> {
    let store = Store::at(git_dir.to_owned(), hash_of(git_dir));
    let mut refs = BTreeMap::new();
    let mut problems = Vec::new();
    let mut keep = |found: Result<(String, Id), String>| match found {
        Ok((name, id)) => {
            if let Some(name) = name.strip_prefix(prefix) {
                refs.entry(name.to_owned()).or_insert(id);
            }
        }
        Err(why) => {
            let message = format_args!("a ref under {prefix} cannot be read: {why}");
            problems.push(Error::new(ErrorKind::Malformed, git_dir, message));
        }
    };
    for source in [loose, packed] {
        if let Err(why) = source(&store, prefix, &mut keep) {
            keep(Err(why));
        }
    }
    Listing { items: refs.into_iter().collect(), problems }
}

type Sink<'a> = &'a mut dyn FnMut(Result<(String, Id), String>);

fn loose(store: &Store, prefix: &str, keep: Sink<'_>) -> Result<(), String> {
    // Under a folder that does not exist, gix would walk every sibling in search of the prefix.
    if !store.git_dir().join(prefix).is_dir() {
        return Ok(());
    }
    for found in store.iter_prefixed_packed(prefix.try_into().map_err(text)?, None).map_err(text)? {
        match found {
            Ok(found) => {
                if let Some(id) = found.target.try_id() {
                    keep(Ok((found.name.to_string(), Id(id.to_owned()))));
                }
            }
            Err(error) => keep(Err(text(error))),
        }
    }
    Ok(())
}

fn packed(store: &Store, prefix: &str, keep: Sink<'_>) -> Result<(), String> {
    let path = store.packed_refs_path();
    if !path.is_file() {
        return Ok(());
    }
    if let Some(buffer) = store.open_packed_buffer().map_err(text)? {
        for found in buffer.iter_prefixed(prefix.into()).map_err(text)? {
            keep(found.map(|found| (found.name.to_string(), Id(found.target()))).map_err(text));
        }
    }
    Ok(())
}

fn text(error: impl fmt::Display) -> String {
    error.to_string()
}
