//! Setting aside what an archive has, before a rewritten original takes its place.
//!
//! The old file is always kept. If a session would lose calls, all of its inputs are kept too, as
//! a home that is read along with the archive.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use jiff::Timestamp;

use super::inputs::Input;
use super::walk::files_under;
use super::{Step, layout};
use crate::model::Depth;
use crate::records::Version;
use crate::work::{Length, Work};
use crate::{Catalog, Environment, Scope, SessionRef, map_parallel};

/// The steps to take before the copies of `lossy` are replaced.
pub(super) fn steps(catalog: &Catalog, lossy: &[&Input], archive: &Path) -> Vec<Step> {
    let each =
        lossy.iter().map(|input| set_aside(layout::REPLACED, vec![input.to.clone()], archive));
    let mut steps = Vec::from_iter(each);
    let mut rest = lossy.to_vec();
    while let Some(&Input { agent, home, .. }) = rest.first() {
        let is_alike =
            |input: &mut &Input| input.agent == *agent && input.home.home() == home.home();
        let copies =
            HashSet::from_iter(rest.extract_if(.., is_alike).map(|it| archive.join(&it.to)));
        let catalog = catalog.clone().with_agents(|other| other == *agent);
        let inputs = endangered(&catalog, home, &copies, archive);
        let within = inputs.iter().filter_map(|input| input.strip_prefix(archive).ok());
        let files = within.flat_map(|input| files_under(archive, input).unwrap_or_default());
        let files = Vec::from_iter(BTreeSet::from_iter(files));
        steps.extend((!files.is_empty()).then(|| set_aside(layout::EARLIER, files, archive)));
    }
    steps
}

/// The inputs of the archived sessions that need one of `copies`, and have work which `home` lacks.
fn endangered(
    catalog: &Catalog,
    home: &Environment,
    copies: &HashSet<PathBuf>,
    archive: &Path,
) -> BTreeSet<PathBuf> {
    let sessions_in = |home: &Environment| {
        catalog.with_environment(home.clone()).discover_in_one(&Scope::All).sessions
    };
    let mut archived = sessions_in(&home.beside(archive));
    archived.retain(|found| {
        let inputs = found.recording().known_inputs();
        found.files().iter().chain(&inputs).any(|input| copies.contains(input))
    });
    let current = if archived.is_empty() { Vec::new() } else { sessions_in(home) };
    let is_superseded = |old: &SessionRef| {
        current.iter().filter(|new| new.id == old.id).any(|new| {
            let (old, new) = (old.read(Depth::Totals), new.read(Depth::Totals));
            Length::of(&new) >= Length::of(&old) && !Work::of(&new).lacks_calls_of(&old)
        })
    };
    let each =
        map_parallel(&archived, |old| if is_superseded(old) { Vec::new() } else { old.inputs() });
    each.into_iter().flatten().collect()
}

/// The folder is named after the files' versions, so that one state is set aside only once.
fn set_aside(within: &str, files: Vec<PathBuf>, archive: &Path) -> Step {
    let versions = Vec::from_iter(files.iter().map(|file| Version::at(&archive.join(file)).ok()));
    let latest = versions.iter().flatten().map(|version| version.modified).max();
    let latest = latest.and_then(|it| Timestamp::try_from(it).ok()).unwrap_or_default();
    let hash = foldhash::quality::FixedState::default().hash_one((&files, &versions));
    let name = format!("{}-{hash:016x}", latest.strftime("%Y-%m-%dT%H%M%SZ"));
    Step::SetAside { to: Path::new(within).join(name), files }
}
