//! Searching a session that is too large to hold, while it is read.
//!
//! Every reader passes its texts through [`Depth::keep`], which shows the long ones to the scanner
//! of the current thread and keeps only their start.

use std::cell::RefCell;
use std::collections::HashMap;

use super::{Match, Search};
use crate::SessionRef;
use crate::model::{Depth, Session, Text};
use crate::stop::Finally;

/// A smaller session is held whole, which is quicker.
const LARGE_BYTES: u64 = 16 << 20;

thread_local! {
    static SCANNER: RefCell<Option<(Search, Scanned)>> = const { RefCell::new(None) };
}

/// The matches in texts that were cut, by their fingerprints.
#[derive(Debug, Default)]
pub(super) struct Scanned {
    pub is_used: bool,
    pub as_text: HashMap<u64, Match>,
    pub as_arguments: HashMap<u64, Match>,
}

/// Reads a session for `search`.
pub(super) fn read(search: &Search, found: &SessionRef) -> (Session, Scanned) {
    let sizes = found.files().iter().filter_map(|file| file.metadata().ok()).map(|file| file.len());
    if sizes.sum::<u64>() >= LARGE_BYTES {
        SCANNER.set(Some((search.clone(), Scanned { is_used: true, ..Scanned::default() })));
    }
    let _reset = Finally(|| SCANNER.set(None));
    let session = found.read(Depth::Full);
    (session, SCANNER.take().map(|(_, scanned)| scanned).unwrap_or_default())
}

/// If this thread is scanning, searches `text` and gives the start of it.
pub(crate) fn scan(text: &str) -> Option<Text> {
    SCANNER.with(|scanner| {
        // It is in use while `keep` is called from here.
        let mut scanner = scanner.try_borrow_mut().ok()?;
        let (search, scanned) = scanner.as_mut()?;
        let start = Depth::Outline.keep(None, text);
        let key = start.fingerprint();
        scanned.as_text.extend(search.find(text).map(|found| (key, found)));
        if text.starts_with('{') {
            let found = search.find(&crate::arguments::values(text));
            scanned.as_arguments.extend(found.map(|found| (key, found)));
        }
        Some(start)
    })
}
